"""Measure whether the words of an explanation decide the label, and whether its caveat is right.

    python benchmarks/explanations.py CORPORA

Each model has LABEL_COUNT random labels, and explains TEST_SIZE new texts. The words that it shows
are deleted, and so are as many random other words; only `predict` judges the result. With guesses,
the job is run again without the guesses of the explained rows.
"""

import json

import numpy as np
import pandas as pd
import regex

from fewlabels import Labeller
from harness import ROOT, create_parser, publish_table

POOL_SIZE, LABEL_COUNT, TEST_SIZE = 800, 300, 200
# The path, the label column and the features. The method was chosen on other corpora.
CORPORA = {
    "HWU64": ("hwu64/train.csv", "intent", ["tfidf", "lsa", "embeddings", "combined"]),
    "Stance": ("stance/sentences.csv", "label", ["combined"]),
    "German news": ("gnad10k/test.csv", "section", ["lsa"]),
    "SIB-200, Chinese": ("sib200/zho_Hans.csv", "label", ["lsa"]),
    "NLU++, several labels": ("nlupp-banking/requests.csv", "labels", ["combined"]),
}
GUESS_CORPORA = {"Stance": "stance/sentences.csv", "Politeness": "politeness/requests.csv"}
CACHE_DIRECTORY = ROOT / "results" / "explanations"


def read_sample(path):
    return pd.read_csv(path).sample(POOL_SIZE + TEST_SIZE, random_state=0, ignore_index=True)


def delete_words(text, words):
    for word in words:
        boundary = "" if regex.match(r"\p{Han}", word) else r"\b"
        pattern = f"{boundary}{regex.escape(word)}{boundary}"
        text = regex.sub(pattern, " ", text, flags=regex.IGNORECASE)
    return text.strip() or "."


def draw_other_words(text, words, rng):
    others = sorted(set(regex.findall(r"\p{Han}{2}|[^\W\p{Han}]+", delete_words(text, words))))
    # Two characters of Chinese count as a word.
    count = sum(len(word) // 2 if regex.match(r"\p{Han}{2}", word) else 1 for word in words)
    return rng.permutation(others)[:count].tolist()


def measure_words(table, label_column, features, cache_directory):
    is_multi_label = label_column == "labels"
    labels = table[label_column].map(json.loads) if is_multi_label else table[label_column]
    labeller = Labeller(
        table.text[:POOL_SIZE], features=features, cache=cache_directory, multi_label=is_multi_label
    )
    labeller.teach(labels[:LABEL_COUNT].to_dict())
    model, texts, rng = labeller.model(), table.text[POOL_SIZE:], np.random.default_rng(0)
    cases = []
    for text, row in zip(texts, model.explain_predictions(texts).itertuples(), strict=True):
        words_by_class = row.words if is_multi_label else {row.label: row.words}
        sentences = row.explanation.split("Words for ")[1:]
        for (name, words), sentence in zip(words_by_class.items(), sentences, strict=False):
            others = draw_other_words(text, words, rng)
            variants = delete_words(text, words), delete_words(text, others)
            cases.append((name, "explain little" in sentence, *variants))
    names, has_caveat, *variants = map(np.array, zip(*cases, strict=True))
    is_lost, is_lost_at_random = (
        np.array(
            [
                name not in label if is_multi_label else name != label
                for name, label in zip(names, model.classify(list(variant)).label, strict=True)
            ]
        )
        for variant in variants
    )
    return {
        "label lost without the words": format_share(is_lost),
        "without as many others": format_share(is_lost_at_random),
        '"explain little"': format_share(has_caveat),
        "lost with that caveat": format_share(is_lost[has_caveat]),
        "lost without it": format_share(is_lost[~has_caveat]),
    }


def measure_guesses(table, cache_directory):
    frames = []
    for guesses in (table.guess, table.guess.where(table.index < POOL_SIZE)):
        labeller = Labeller(table.text, features="combined", cache=cache_directory, guesses=guesses)
        labeller.teach(table.label[:LABEL_COUNT].to_dict())
        frames.append(labeller.predict(explain=not frames)[POOL_SIZE:])
    has_caveat = frames[0].explanation.str.contains("the guess decided").to_numpy()
    is_changed = (frames[0].label != frames[1].label).to_numpy()
    return {
        '"the guess decided"': format_share(has_caveat),
        "label lost without the guess, with that caveat": format_share(is_changed[has_caveat]),
        "without it": format_share(is_changed[~has_caveat]),
    }


def format_share(flags):
    return f"{flags.mean():.0%}" if len(flags) else "no case"


def main():
    directory = create_parser(__doc__).parse_args().corpora_directory
    records = [
        {"corpus": name, "features": f"`{features}`"}
        | measure_words(read_sample(directory / path), column, features, CACHE_DIRECTORY / name)
        for name, (path, column, kinds) in CORPORA.items()
        for features in kinds
    ]
    publish_table("explanations", pd.DataFrame(records))
    records = [
        {"corpus": name} | measure_guesses(read_sample(directory / path), CACHE_DIRECTORY / name)
        for name, path in GUESS_CORPORA.items()
    ]
    publish_table("explanations-guesses", pd.DataFrame(records))


if __name__ == "__main__":
    main()
