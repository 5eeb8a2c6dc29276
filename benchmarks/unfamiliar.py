"""How often `is_unfamiliar` flags texts like the training table's, and texts that are not.

    python benchmarks/unfamiliar.py CORPORA [--features KIND...]

docs/classifier.md gives the protocol. The detector's constants were chosen on Banking77, SMS,
scipy-docs and Reuters, against German and Russian, so none of those is used here.
"""

import argparse
import string
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from fewlabels.config.settings import Config
from fewlabels.features import embeddings, lexical, tfidf
from fewlabels.features.assembly import Features
from fewlabels.features.counts import TermFilter
from fewlabels.features.sentence_model import ENGLISH_MODEL
from fewlabels.labelling.classification import DRIFT_SAMPLE_SIZE
from fewlabels.models.familiarity import Familiarity
from harness import PUBLISHED_DIRECTORY, ROOT

SEED = 2027
TABLE_SIZES = (100, 300, 1000)
FEATURE_KINDS = ("tfidf", "lsa", "embeddings", "combined")
SAMPLE_SIZE, MIN_HELD_OUT_COUNT, OTHER_TEXT_COUNT = 1600, 250, 200
FILE_SIZES, FILES_PER_SIZE = (1, 3, 10, 30, 100, 250), 20
OTHER_FILE_SIZE, MIN_CLASS_FILE_SIZE = 100, 20
# Each corpus's file, text columns and label column.
CORPORA = {
    "HWU64": ("hwu64/train.csv", ["text"], "intent"),
    "politeness": ("politeness/requests.csv", ["text"], "label"),
    "stance": ("stance/sentences.csv", ["text"], "label"),
    "Nagtegaal": ("nagtegaal-2019/records.csv", ["title", "abstract"], "label_abstract_screening"),
    "German news": ("gnad10k/test.csv", ["text"], "section"),
}
CORPORA_WITH_WITHHELD_CLASSES = ("HWU64", "German news")
OTHER_LANGUAGES = ("zho_Hans", "arb_Arab", "swh_Latn")


def read_corpus(directory, name):
    """Return the labels by text of a random sample of the corpus, and texts of withheld classes."""
    path, text_columns, label_column = CORPORA[name]
    frame = pd.read_csv(directory / path, dtype=str, keep_default_na=False)
    frame["text"] = frame[text_columns].agg("\n".join, axis=1).str.strip()
    frame = frame[~frame.text.str.casefold().duplicated()].sample(frac=1, random_state=SEED)
    frame["is_withheld"] = False
    if name in CORPORA_WITH_WITHHELD_CLASSES:
        labels = frame[label_column]
        frame["is_withheld"] = labels.isin(sorted(labels.unique())[1::4])
    withheld = frame.text[frame.is_withheld].tolist()[:OTHER_TEXT_COUNT]
    sample = frame[~frame.is_withheld][:SAMPLE_SIZE]
    return dict(zip(sample.text, sample[label_column], strict=True)), withheld


def generate_gibberish(rng):
    """Return texts of one to five words of random letters."""
    letters = list(string.ascii_lowercase)
    return [
        " ".join("".join(rng.choice(letters, rng.integers(4, 9))) for _ in range(word_count))
        for word_count in rng.integers(1, 6, OTHER_TEXT_COUNT)
    ]


def build_test_sets(directory, corpora, name):
    """Return the texts that differ from the corpus `name`, by the kind of difference."""
    count = OTHER_TEXT_COUNT // 4
    other_language = [
        text
        for language in OTHER_LANGUAGES
        for text in pd.read_csv(directory / "sib200" / f"{language}.csv").text[::20]
    ]
    english = [other for other in CORPORA if other not in (name, "German news")]
    other_subject = [text for other in english for text in list(corpora[other][0])[:count]]
    if name == "German news":
        other_language, other_subject = other_language + other_subject[::4], []
    else:
        other_language += list(corpora["German news"][0])[:count]
    test_sets = {
        "other language": other_language,
        "gibberish": generate_gibberish(np.random.default_rng(SEED)),
        "other subject": other_subject,
        "withheld class": corpora[name][1],
    }
    return {difference: texts for difference, texts in test_sets.items() if texts}


def draw_files(test_sets, rng):
    """Return random files for each test set, as arrays of indices into it."""
    return {
        difference: [
            rng.permutation(len(texts))[:size]
            for size in (
                (*FILE_SIZES, len(texts)) if difference == "same source" else (OTHER_FILE_SIZE,)
            )
            for _ in range(FILES_PER_SIZE)
        ]
        for difference, texts in test_sets.items()
    }


def list_class_files(labels):
    """Return a file of indices into `labels` for each class that has enough texts."""
    files = (np.flatnonzero(np.array(labels) == label) for label in sorted(set(labels)))
    return [rows[:OTHER_FILE_SIZE] for rows in files if len(rows) >= MIN_CLASS_FILE_SIZE]


def compute_report_rate(familiarity, texts, novelty, files):
    """Return the share of `files` that `predict --model` would report, or NaN if there is none."""

    @cache
    def is_reported(rows):
        flags = novelty[np.array(rows)]
        sampled_rows = np.random.default_rng(0).permutation(rows)[:DRIFT_SAMPLE_SIZE]
        return familiarity.is_different_population(
            flags.is_unfamiliar, flags.is_atypical, [texts[row] for row in sampled_rows]
        )

    return np.mean([is_reported(tuple(sorted(rows))) for rows in files]) if files else np.nan


def evaluate_table(kind, table, test_sets, files, embed_texts):
    """Return the rates of flagged texts and of reported files for one training table."""
    # Familiarity depends on the sources of the features only, so no view or classifier is fitted.
    source_module = {"tfidf": tfidf, "lsa": lexical, "combined": lexical}.get(kind)
    sources = [source_module.fit(table, Config(), TermFilter())[0]] if source_module else []
    has_embeddings = kind in ("embeddings", "combined")
    familiarity = Familiarity.fit(
        Features(kind, sources, None, ""), table, embed_texts(table) if has_embeddings else None
    )
    result = {}
    for difference, texts in test_sets.items():
        novelty = familiarity.assess_texts(texts, embed_texts(texts) if has_embeddings else None)
        result[difference] = novelty.is_unfamiliar.mean()
        for name in [difference, "one class"] if difference == "same source" else [difference]:
            result[f"file: {name}"] = compute_report_rate(familiarity, texts, novelty, files[name])
    return result


def evaluate_corpus(name, label_by_text, test_sets, split_count, selected_kinds):
    """Yield the result of `evaluate_table` for each split, table size and kind of features."""
    rng, texts = np.random.default_rng(SEED), list(label_by_text)
    # The rows with embeddings are those of the English model.
    kinds = FEATURE_KINDS[:2] if name == "German news" else FEATURE_KINDS
    embedding_by_text = {}
    if {"embeddings", "combined"}.intersection(kinds, selected_kinds):
        all_texts = [*texts, *(text for others in test_sets.values() for text in others)]
        cache_directory = ROOT / "results" / "unfamiliar" / name
        config = Config(embedding_model=ENGLISH_MODEL.name)
        vectors = embeddings.fit([], all_texts, config, cache_directory)[1].dense
        embedding_by_text = dict(zip(all_texts, vectors, strict=True))

    def embed_texts(some_texts):
        return np.array([embedding_by_text[text] for text in some_texts])

    for _ in range(split_count):
        for size in TABLE_SIZES:
            shuffled = [texts[index] for index in rng.permutation(len(texts))]
            row_count = min(size, len(texts) - MIN_HELD_OUT_COUNT)
            table, held_out = shuffled[:row_count], {"same source": shuffled[row_count:]}
            class_files = list_class_files([label_by_text[text] for text in shuffled[row_count:]])
            for kind in kinds:
                # Files are drawn for every kind, so that `selected_kinds` changes no result.
                files = draw_files(held_out | test_sets, rng) | {"one class": class_files}
                if kind in selected_kinds:
                    result = evaluate_table(kind, table, held_out | test_sets, files, embed_texts)
                    yield {"corpus": name, "features": kind, "rows": size} | result


def update_published_table(name, table):
    """Replace the published rows of the features in `table`, and keep the other rows."""
    path = PUBLISHED_DIRECTORY / f"{name}.csv"
    published = pd.read_csv(path, dtype=str)
    kept = published[~published.features.isin(table.index.get_level_values("features"))]
    rows = pd.concat([table.reset_index(), kept]).fillna("not measured")
    rows = rows.sort_values("features", key=lambda c: c.map(FEATURE_KINDS.index), kind="stable")
    rows.to_csv(path, index=False)


def write_tables(results):
    groups = results.drop(columns="corpus").groupby(["features", "rows"])
    means = groups.mean()
    differences = ["other language", "gibberish", "other subject", "withheld class"]
    texts = means[differences].map("{:.0%}".format)
    texts.insert(0, "same source", means["same source"].map("{:.1%}".format))
    texts.insert(1, "same source, worst table", groups["same source"].max().map("{:.1%}".format))
    files = means.filter(like="file: ").rename(columns=lambda name: name.removeprefix("file: "))
    files = files.groupby("features", sort=False).mean()
    false_alarms = files["same source"].map("{:.1%}".format)
    files = pd.concat(
        [false_alarms, files[[*differences, "one class"]].map("{:.0%}".format)], axis=1
    )
    update_published_table("unfamiliar", texts)
    update_published_table("unfamiliar_files", files)
    by_corpus = results.pivot_table(
        ["same source", "file: same source", "file: one class"],
        "corpus",
        "features",
        ["mean", "max"],
    )
    print(texts.to_string(), files.to_string(), by_corpus.round(3).to_string(), sep="\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="laid out as in data/README.md")
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--features", nargs="+", choices=FEATURE_KINDS, default=FEATURE_KINDS)
    arguments = parser.parse_args()
    corpora = {name: read_corpus(arguments.corpora, name) for name in CORPORA}
    results = []
    for name, (label_by_text, _) in corpora.items():
        test_sets = build_test_sets(arguments.corpora, corpora, name)
        results += evaluate_corpus(
            name, label_by_text, test_sets, arguments.splits, arguments.features
        )
    write_tables(pd.DataFrame(results))


if __name__ == "__main__":
    main()
