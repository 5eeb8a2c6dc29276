"""Measure the pinned sentence models: by language, by how much of a text they read, and in speed.

    OMP_NUM_THREADS=1 ./run --group setfit python benchmarks/languages.py CORPORA [--tables NAME...]

Embeddings are cached between runs. Only the table `encoder_speed` needs sentence-transformers.
"""

import string
import time
from collections import Counter
from itertools import batched

import numpy as np
import pandas as pd

from corpora import read_documents
from fewlabels.base.names import format_class_text
from fewlabels.base.vectors import Vectors, normalise_rows
from fewlabels.config.settings import Config
from fewlabels.features import embeddings, lexical
from fewlabels.features.languages import choose_embedding_weight, choose_sentence_model
from fewlabels.features.recommended import recommend_config
from fewlabels.features.sentence_model import ENGLISH_MODEL, MULTILINGUAL_MODEL, PINNED_MODELS
from harness import ROOT, create_parser, publish_table
from sentence_models import measure_f1_curve

CACHE_DIRECTORY = ROOT / "results" / "languages"
BATCH_SIZE, TRIAL_COUNT, SIB_TEST_SIZE = 10, 20, 304
LANGUAGES = ("English", "German", "Russian", "Arabic", "Chinese", "Swahili")
MODEL_TITLES = {ENGLISH_MODEL.name: "English", MULTILINGUAL_MODEL.name: "multilingual"}
ENGLISH_ORIGINAL = "sentence-transformers/all-MiniLM-L6-v2"
# For each corpus of long texts, about as many words as its sentence model reads.
WORDS_PER_PIECE = {"Reuters": 180, "Nagtegaal": 180, "German news": 70}
LONG_TRIAL_COUNT, LONG_SAMPLE_SIZE, MAX_PIECE_COUNT = 10, 1000, 3
REUTERS_CLASS_COUNT, MAX_REUTERS_CLASS_SIZE = 10, 120


def embed_texts(texts, model_name, cache_name):
    directory = CACHE_DIRECTORY / cache_name / MODEL_TITLES[model_name]
    return embeddings.fit([], texts, Config(embedding_model=model_name), directory)[1].dense


def measure_curves(texts, labels, model_name, vectors, trial_count, **options):
    """Return the trials-by-batches macro-F1 of `combined`, or of `lsa` if `vectors` is None."""
    class_indices, classes = pd.factorize(pd.Series(labels), sort=True)
    class_texts = list(map(format_class_text, classes))
    source, text_block = lexical.fit(texts, Config())
    text_blocks, name_blocks = [text_block], [source.transform(class_texts)]
    if vectors is not None:
        text_blocks.append(Vectors.from_matrix(vectors))
        name_blocks.append(Vectors.from_matrix(embed_texts(class_texts, model_name, "names")))
        options["weight"] = choose_embedding_weight(PINNED_MODELS[model_name], texts)
    return pd.DataFrame(
        measure_f1_curve(text_blocks, name_blocks, class_indices, BATCH_SIZE, trial, **options)
        for trial in range(trial_count)
    )


def encipher_texts(texts):
    """Substitute the letters of `texts`, which gives a language that no model knows."""
    letters = string.ascii_lowercase
    table = str.maketrans(letters, "".join(np.random.default_rng(0).permutation(list(letters))))
    return [text.lower().translate(table) for text in texts]


def measure_languages(corpora_directory):
    documents = {name: read_documents(corpora_directory, f"SIB-200 {name}") for name in LANGUAGES}
    texts = {name: [document.text for document in documents[name]] for name in LANGUAGES}
    texts["cipher"] = encipher_texts(texts["English"])
    labels = [document.labels[0] for document in documents["English"]]
    # Each table takes every sentence once, from these languages in turn.
    tables = {name: [name] for name in LANGUAGES} | {
        "the first five, mixed": LANGUAGES[:5],
        "half German": ["English", "German"],
        "a tenth German": ["English"] * 9 + ["German"],
        "English in a cipher": ["cipher"],
    }
    for title, languages in tables.items():
        sources = list(enumerate(np.resize(languages, len(labels)).tolist()))
        table = [texts[language][row] for row, language in sources]
        chosen = recommend_config(Config(), table)[0].embedding_model
        result = {"texts": title, "the default": MODEL_TITLES.get(chosen, "`lsa`")}
        for model_name in None, *MODEL_TITLES:
            if model_name == ENGLISH_MODEL.name and "English" not in languages:
                continue
            vectors = None
            if model_name:
                embedded = {name: embed_texts(texts[name], model_name, name) for name in languages}
                vectors = np.array([embedded[language][row] for row, language in sources])
            options = {"has_list": True, "test_size": SIB_TEST_SIZE}
            f1 = measure_curves(table, labels, model_name, vectors, TRIAL_COUNT, **options).mean()
            result[MODEL_TITLES.get(model_name, "`lsa`")] = f"{f1.iloc[0]:.1f} / {f1.iloc[-1]:.1f}"
        print(result, flush=True)
        yield result


def sample_long_texts(corpora_directory, name):
    """Return the texts and labels of a sample. Of Reuters, it has the largest single topics."""
    documents = [d for d in read_documents(corpora_directory, name) if len(d.labels) == 1]
    frame = pd.DataFrame([(d.text, d.labels[0]) for d in documents], columns=["text", "label"])
    frame = frame.drop_duplicates("text").sample(frac=1, random_state=0)
    if name == "Reuters":
        largest = dict(Counter(frame.label).most_common(REUTERS_CLASS_COUNT))
        frame = frame[frame.label.isin(largest)].groupby("label").head(MAX_REUTERS_CLASS_SIZE)
    return frame.text[:LONG_SAMPLE_SIZE].tolist(), frame.label[:LONG_SAMPLE_SIZE].tolist()


def measure_text_lengths(corpora_directory):
    for name, word_count in WORDS_PER_PIECE.items():
        texts, labels = sample_long_texts(corpora_directory, name)
        model_name = choose_sentence_model("auto", texts)
        start_vectors = embed_texts(texts, model_name, name)
        pieces = [
            (row, words)
            for row, text in enumerate(texts)
            for words in list(batched(text.split(), word_count, strict=False))[1:MAX_PIECE_COUNT]
        ]
        piece_texts, totals = [" ".join(words) for _, words in pieces], start_vectors.copy()
        piece_vectors = embed_texts(piece_texts, model_name, f"{name} pieces")
        for (row, words), vector in zip(pieces, piece_vectors, strict=True):
            totals[row] += len(words) / word_count * vector
        variants = {"no model (`lsa`)": None, "the start": start_vectors}
        variants["three times as much"] = normalise_rows(totals)
        result = {"texts": name, "model": MODEL_TITLES[model_name]}
        for title, vectors in variants.items():
            has_list = name != "Nagtegaal"  # Its classes are named 0 and 1.
            curves = measure_curves(
                texts, labels, model_name, vectors, LONG_TRIAL_COUNT, has_list=has_list
            )
            areas = curves.mean(axis=1)
            result[title] = f"{areas.mean():.1f} ± {areas.sem():.1f}"
            print(name, title, curves.mean().round(1).tolist(), flush=True)
        yield result


def time_encoder(encode, texts):
    """Return the vectors of `texts` and the CPU milliseconds a text, after a warm-up call."""
    encode(texts[:2])
    start = time.process_time()
    return encode(texts), 1000 * (time.process_time() - start) / len(texts)


def measure_encoder_speed(corpora_directory):
    from sentence_transformers import SentenceTransformer

    def read_texts(name, step):
        return [document.text for document in read_documents(corpora_directory, name)[::step]]

    sentences = [text for name in LANGUAGES for text in read_texts(f"SIB-200 {name}", 25)]
    for model, original_name, title, texts in (
        (MULTILINGUAL_MODEL, None, "sentences in six languages", sentences),
        (MULTILINGUAL_MODEL, None, "German articles", read_texts("German news", 32)),
        (ENGLISH_MODEL, ENGLISH_ORIGINAL, "English abstracts", read_texts("Nagtegaal", 63)),
    ):
        peer = SentenceTransformer(original_name or model.name, device="cpu")
        expected, peer_time = time_encoder(peer.encode, texts)
        actual, own_time = time_encoder(embeddings.Embeddings(model).transform, texts)
        cosines = (actual.dense * normalise_rows(expected)).sum(axis=1)
        yield {
            "model": MODEL_TITLES[model.name],
            "texts": f"{len(texts)} {title}",
            "CPU ms a text": f"{own_time:.0f}",
            "sentence-transformers": f"{peer_time:.0f}",
            "times as fast": f"{peer_time / own_time:.1f}",
            "mean cosine": f"{cosines.mean():.3f}",
            "lowest cosine": f"{cosines.min():.3f}",
        }


def main():
    tables = {"languages": measure_languages, "text_lengths": measure_text_lengths}
    tables["encoder_speed"] = measure_encoder_speed
    parser = create_parser(__doc__)
    parser.add_argument("--tables", nargs="+", choices=tables, default=list(tables))
    arguments = parser.parse_args()
    for name in arguments.tables:
        rows = pd.DataFrame(tables[name](arguments.corpora_directory))
        publish_table(name, rows.fillna("not measured"))


if __name__ == "__main__":
    main()
