"""Measure the macro-F1 and the embedding time of several sentence models.

    ./run --group setfit python benchmarks/sentence_models.py CORPORA

Embeddings are cached between runs.
"""

import os
import time

os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np
import pandas as pd

from fewlabels.base.names import format_class_text
from fewlabels.config.settings import ALL_CLASSES, Config
from fewlabels.features import embeddings, lexical
from fewlabels.features.catalogue import VIEW_SHARE
from fewlabels.features.sentence_model import ENGLISH_MODEL
from fewlabels.features.views import EMBEDDING_WEIGHT, fit_view
from fewlabels.models.classifier import ClassNames
from fewlabels.strategies.loading import load_strategy
from fewlabels.study.trial import Task, run_trial
from harness import ROOT, create_parser, publish_table

CACHE_DIRECTORY = ROOT / "results" / "sentence-models"
TRIAL_COUNT, BATCH_COUNT, SAMPLE_SIZE, TIMED_TEXT_COUNT = 10, 12, 3000, 100
# Each corpus's path, batch size and sentence models. None means `lsa` features, with no model.
CORPORA = {
    "Banking77": (
        "banking77/train.csv",
        20,
        [
            None,
            ENGLISH_MODEL.name,
            "sentence-transformers/all-MiniLM-L6-v2",
            "intfloat/e5-small-v2",
            "sentence-transformers/all-mpnet-base-v2",
        ],
    ),
}
MODEL_TITLES = {None: "none (`lsa`)", ENGLISH_MODEL.name: "the English model"}


def measure_f1_curve(
    text_blocks,
    name_blocks,
    labels,
    m,
    trial,
    *,
    has_list=False,
    test_size=None,
    weight=EMBEDDING_WEIGHT,
):
    """Return the macro-F1 on `test_size` texts, or a third, after each batch from the rest."""
    order = np.random.default_rng(trial).permutation(len(labels))
    test, pool = map(np.sort, np.split(order, [test_size or len(order) // 3]))
    feature_kind = "combined" if len(text_blocks) > 1 else "lsa"
    config = Config(start="cold", rounds=BATCH_COUNT - 1, features=[feature_kind])
    view = fit_view(text_blocks, pool, config.seed, trial, weight)

    def build_vectors(blocks, rows):
        return blocks[0][rows].append_dense_block(
            view.transform(blocks, rows), VIEW_SHARE[feature_kind]
        )

    name_vectors = build_vectors(name_blocks, np.arange(len(name_blocks[0])))
    task = Task(
        ALL_CLASSES,
        trial,
        build_vectors(text_blocks, pool),
        labels[pool],
        build_vectors(text_blocks, test),
        labels[test],
        ClassNames(name_vectors, np.arange(len(name_vectors) if has_list else 0)),
    )
    return [100 * point.f1 for _, point in run_trial(task, load_strategy("auto"), m, config)]


def time_embedding(source, texts):
    """Return the CPU seconds that `source` takes for 1,000 texts, after a warm-up call."""
    source.transform(texts[:1])
    start = time.process_time()
    source.transform(texts[:TIMED_TEXT_COUNT])
    return (time.process_time() - start) * 1000 / TIMED_TEXT_COUNT


def measure_rows(corpora_directory):
    for corpus, (path, m, models) in CORPORA.items():
        table = pd.read_csv(corpora_directory / path, keep_default_na=False).drop_duplicates("text")
        table = table.sample(min(SAMPLE_SIZE, len(table)), random_state=0)
        texts, (labels, classes) = table.text.tolist(), pd.factorize(table.iloc[:, 1], sort=True)
        class_texts = list(map(format_class_text, classes))
        for model in models:
            fits, seconds = [lexical.fit(texts, Config())], 0
            if model:
                config = Config(embedding_model=model)
                source, vectors = embeddings.fit(
                    [], texts, config, CACHE_DIRECTORY / corpus / model
                )
                fits.append((source, vectors))
                seconds = time_embedding(source, texts)
            text_blocks = [vectors for _, vectors in fits]
            name_blocks = [source.transform(class_texts) for source, _ in fits]
            f1 = pd.Series(
                measure_f1_curve(text_blocks, name_blocks, labels, m, trial)[-1]
                for trial in range(TRIAL_COUNT)
            )
            decimal_count = 1 if 0 < seconds < 10 else 0
            yield {
                "texts": f"{corpus}, {BATCH_COUNT * m} labels",
                "sentence model": MODEL_TITLES.get(model, f"`{model}`"),
                "macro-F1 ± standard error": f"{f1.mean():.1f} ± {f1.sem():.1f}",
                "CPU seconds to embed 1,000 texts": f"{seconds:.{decimal_count}f}",
            }


def main():
    corpora_directory = create_parser(__doc__).parse_args().corpora_directory
    publish_table("sentence_models", pd.DataFrame(measure_rows(corpora_directory)))


if __name__ == "__main__":
    main()
