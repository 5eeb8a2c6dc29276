"""Time sentence embedding against sentence-transformers, and in `fewlabels suggest`.

./run --group setfit python benchmarks/embedding.py CORPORA
"""

import tempfile
import time
from functools import partial
from pathlib import Path

import pandas as pd

from fewlabels.config.settings import Config
from fewlabels.features import embeddings
from fewlabels.features.sentence_model import ENGLISH_MODEL
from harness import FEWLABELS_COMMAND, create_parser, measure_command, publish_table


def time_encoder(encode, texts):
    """Return the seconds that `encode` takes for `texts`, after a warm-up call."""
    encode(texts[:20])
    start = time.perf_counter()
    encode(texts)
    return time.perf_counter() - start


def time_suggest(directory, texts):
    """Write `texts` to the table in `directory`, and return the seconds that `suggest` takes."""
    directory.mkdir(exist_ok=True)
    pd.DataFrame({"id": range(len(texts)), "text": texts}).to_csv(directory / "t.csv", index=False)
    options = ["--text-column", "text", "--id-column", "id", "--features", "combined"]
    return measure_command([*FEWLABELS_COMMAND, "suggest", "t.csv", *options], directory).seconds


def format_row(task, seconds, baseline=None, baseline_seconds=None):
    row = {"work": task, "seconds": f"{seconds:.1f}"}
    if baseline:
        row["compared with"] = baseline
        row["its seconds"] = f"{baseline_seconds:.1f}"
        row["times as fast"] = f"{baseline_seconds / seconds:.1f}"
    return row


def measure_rows(corpora_directory, directory):
    from sentence_transformers import SentenceTransformer

    questions = pd.read_csv(corpora_directory / "banking77" / "train.csv").text
    abstracts = pd.read_csv(corpora_directory / "nagtegaal-2019" / "records.csv").abstract
    questions, abstracts = questions.drop_duplicates().tolist(), abstracts.dropna().tolist()
    encode = partial(embeddings.fit, [], config=Config(embedding_model=ENGLISH_MODEL.name))
    peer = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    for kind, texts in ("short questions", questions[::3][:3000]), ("abstracts", abstracts[:200]):
        yield format_row(
            f"Embedding {len(texts):,} {kind}",
            time_encoder(encode, texts),
            "sentence-transformers",
            time_encoder(peer.encode, texts),
        )

    for kind, texts in ("short questions", questions[:9800]), ("abstracts", abstracts[:1000]):
        first_seconds = time_suggest(directory / kind, texts)
        yield format_row(f"A first `suggest`, {len(texts):,} {kind}", first_seconds)
    yield format_row(
        "`suggest` after adding 20 abstracts to those",
        time_suggest(directory / "abstracts", abstracts[:1020]),
        "the first call",
        first_seconds,
    )


def main():
    corpora_directory = create_parser(__doc__).parse_args().corpora_directory
    with tempfile.TemporaryDirectory() as directory:
        publish_table("embedding", pd.DataFrame(measure_rows(corpora_directory, Path(directory))))


if __name__ == "__main__":
    main()
