"""Measure how much of a table is right after some labels, starting from a column of guesses.

    ./run --group peers python benchmarks/guesses.py CORPORA

fewlabels runs through `Labeller`, with the class list. The alternatives correct the rows in a fixed
order, or ignore the guesses. The saved model is scored on the texts left out of the
table. No constant was chosen on the cases marked as held out.
"""

import tempfile
from itertools import pairwise

import numpy as np
import pandas as pd
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from threadpoolctl import threadpool_limits

from corpora import read_documents
from fewlabels import Labeller
from harness import create_parser, publish_table

# Each case's corpus, whether keyword rules make its guesses, and its number of trials.
CASES = {
    "Politeness, GPT-4o (held out)": ("Politeness", False, 4),
    "Stance, GPT-4o": ("Stance", False, 4),
    "HWU64, keyword rules (held out)": ("HWU64", True, 2),
    "SMS, keyword rules": ("SMS", True, 2),
}
# A trial samples at most this many texts, of which the table gets this share.
SAMPLE_SIZE, TABLE_SHARE = 2500, 0.8
LABEL_COUNTS = (0, 10, 20, 40, 60, 100, 150, 200, 300, 400)
PUBLISHED_COUNTS = ["0", "20", "100", "200", "400"]
# Batches grow from 10 to 20 at this many labels. The saved models have SAVED_LABEL_COUNT.
LARGER_BATCH_START, SAVED_LABEL_COUNT = 200, 200
KEYWORD_COUNT = 4
OURS, IGNORING, SHUFFLED = "fewlabels", "ignore the guesses", "fewlabels, guesses shuffled"


def guess_by_keywords(texts, examples):
    """Return the class of the first rule that matches each text, or "".

    A class's rule matches its KEYWORD_COUNT most typical words among the labelled `examples`.
    """
    vectorizer = CountVectorizer(binary=True, stop_words="english")
    example_terms, terms = vectorizer.fit_transform(examples.text), vectorizer.transform(texts)
    totals, guesses = example_terms.sum(axis=0).A1, np.full(len(texts), "", object)
    for name in examples.label.value_counts(ascending=True).index:
        counts = example_terms[(examples.label == name).to_numpy()].sum(axis=0).A1
        keywords = np.argsort(-(counts**2) / (totals + 2), kind="stable")[:KEYWORD_COUNT]
        guesses[(terms[:, keywords].sum(axis=1).A1 > 0) & (guesses == "")] = name
    return guesses


def split_sample(documents, has_rules, trial):
    """Return a trial's table and its test texts."""
    rows = [(d.text, d.labels[0], d.guess or "", d.guess_confidence) for d in documents]
    corpus = pd.DataFrame(rows, columns=["text", "label", "guess", "confidence"])
    corpus = corpus.drop_duplicates("text").sample(frac=1, random_state=0)
    sample = corpus[:SAMPLE_SIZE].sample(frac=1, random_state=trial, ignore_index=True)
    if has_rules:
        examples = corpus[SAMPLE_SIZE:].sample(300, random_state=trial)
        sample["guess"] = guess_by_keywords(sample.text, examples)
    size = int(TABLE_SHARE * len(sample))
    return sample[:size].astype({"confidence": float}), sample[size:]


def run_job(labeller, table, test):
    """Return the share of `table` that is right at LABEL_COUNTS, and the saved model's accuracy."""
    shares, saved = [], None
    for start, stop in pairwise((0, *LABEL_COUNTS)):
        size = 10 if start < LARGER_BATCH_START else 20
        for _ in range(start, stop, size):
            labeller.teach(table.label[labeller.suggest(size)])
        shares.append(np.mean(labeller.predict().label == table.label))
        if stop == SAVED_LABEL_COUNT:
            saved = np.mean(labeller.model().predict(test.text) == test.label)
    return shares, saved


def predict_guesses(vectors, guesses):
    """Return the probabilities of a logistic regression on the guesses, by five folds."""
    names = np.unique(guesses[guesses != ""])
    probabilities = np.zeros((len(guesses), len(names)))
    for training, held_out in KFold(5).split(vectors):
        training = training[guesses[training] != ""]
        model = LogisticRegression(alpha=0.1, max_iter=300).fit(
            vectors[training], guesses[training]
        )
        columns = names.searchsorted(model.classes_)
        probabilities[np.ix_(held_out, columns)] = model.predict_proba(vectors[held_out])
    return names, probabilities


def run_corrections(table, vectors):
    """Return the curves of the methods that correct rows in a fixed order, by method.

    A row with no guess gets the class of the model of the guesses, with confidence 0.
    """
    guesses = table.guess.to_numpy(object)
    names, probabilities = predict_guesses(vectors, guesses)
    guesses = np.where(guesses == "", names[probabilities.argmax(axis=1)], guesses)
    indices = names.searchsorted(guesses)
    is_issue = find_label_issues(indices, probabilities, n_jobs=1)
    priorities = {
        "correct the least confident guesses": table.confidence.fillna(1) * (table.guess != ""),
        "correct those that a model of the guesses doubts": probabilities[table.index, indices],
        "correct those that cleanlab finds": get_label_quality_scores(
            indices, probabilities, method="normalized_margin"
        )
        - is_issue,
    }
    is_wrong = guesses != table.label.to_numpy(object)
    return {
        method: [
            1 - is_wrong[np.argsort(np.array(values), kind="stable")][count:].sum() / len(table)
            for count in LABEL_COUNTS
        ]
        for method, values in priorities.items()
    }


def run_trial(table, test, cache):
    """Return the curves by method, and the results on the test texts by column."""
    classes = sorted(set(table.label))
    options = {"classes": classes, "features": "combined", "cache": cache}
    shuffled = table.sample(frac=1, random_state=0)
    labeller = Labeller(
        table.text, guesses=table.guess, guess_confidences=table.confidence, **options
    )
    labellers = {
        IGNORING: Labeller(table.text, **options),
        SHUFFLED: Labeller(
            table.text, guesses=shuffled.guess, guess_confidences=shuffled.confidence, **options
        ),
        OURS: labeller,
    }
    jobs = {method: run_job(job, table, test) for method, job in labellers.items()}
    raw = Labeller(table.text, **options)
    raw.teach(table.guess)
    raw_model = raw.model()
    curves = run_corrections(table, raw_model.features.transform(table.text.tolist()).dense)
    results = {
        "raw guesses": np.mean(raw_model.predict(test.text) == test.label),
        "labels alone": jobs[IGNORING][1],
        "corrected rows": jobs[OURS][1],
    }
    return curves | {method: shares for method, (shares, _) in jobs.items()}, results


def count_labels_needed(shares, target):
    """Return the label count at which the curve first reaches `target`, or NaN if it never does."""
    for (start, low), (stop, high) in pairwise(zip(LABEL_COUNTS, shares, strict=True)):
        if high >= target:
            return np.interp(target, [low, high], [start, stop])
    return np.nan


def main():
    directory = create_parser(__doc__).parse_args().corpora_directory
    curve_tables, summaries = [], []
    for case, (corpus, has_rules, trial_count) in CASES.items():
        documents = read_documents(directory, corpus)
        with tempfile.TemporaryDirectory() as cache, threadpool_limits(1):
            trials = [
                run_trial(*split_sample(documents, has_rules, trial), cache)
                for trial in range(trial_count)
            ]
        labels = list(map(str, LABEL_COUNTS))
        curves = 100 * sum(pd.DataFrame(curves, labels).T for curves, _ in trials) / trial_count
        print(case, curves.round(1).to_string(), sep="\n", flush=True)
        target = curves.drop([OURS, SHUFFLED]).iloc[:, -1].max()
        needed = count_labels_needed(curves.loc[OURS], target)
        saved = 100 * pd.DataFrame([results for _, results in trials]).mean()
        saving = {"labels needed": f"{needed:.0f}", "saving": f"{LABEL_COUNTS[-1] / needed:.1f}×"}
        if np.isnan(needed):
            saving = {"labels needed": "not reached", "saving": "none"}
        summaries.append({"case": case} | saving | saved.round(1).to_dict())
        curves = curves[PUBLISHED_COUNTS].round(1).reset_index(names="method")
        curves.insert(0, "case", [case] + [""] * (len(curves) - 1))
        curve_tables.append(curves)
    summary = pd.DataFrame(summaries)
    publish_table("guesses", pd.concat(curve_tables))
    publish_table("guess_savings", summary[["case", "labels needed", "saving"]])
    publish_table("guess_saved_models", summary.drop(columns=["labels needed", "saving"]))


if __name__ == "__main__":
    main()
