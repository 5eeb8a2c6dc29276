"""Studies with several labels a document, and with guesses, through the real Snakemake."""

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from tests.support.data import generate_rows
from tests.support.pipeline import assert_read_keys_are_declared, read_result, record_key_reads
from tests.support.study import Study

CLASSES = ["food", "sport"]


@pytest.fixture(scope="module")
def rows():
    frame = pd.DataFrame(generate_rows(), columns=["id", "text", "label"]).set_index("id")
    other = pd.DataFrame(generate_rows(seed=1), frame.index, ["id", "text", "label"])
    is_right = np.random.default_rng(0).random(len(frame)) < 0.6
    return frame.assign(
        both_texts=frame.text + " " + other.text,
        both_labels=frame.label + ";" + other.label,
        guess=frame.label.where(is_right, other.label).mask(np.arange(len(frame)) % 20 == 0, ""),
    )


@pytest.fixture(scope="module")
def study(tmp_path_factory, rows):
    study = Study(tmp_path_factory.mktemp("study"), stemmer="none", stop_words="none", trials=2)
    rows.assign(guess=rows.guess.str.title() + ".").to_csv(study.directory / "table.csv")
    study.config["corpora"] = {
        "sets": {
            "multi_label": True,
            "text_columns": ["both_texts"],
            "label_column": "both_labels",
            "topics": CLASSES,
        },
        "guessed": {"guess_column": "guess", "topics": []},
    }
    targets = [f"results/small/{name}/tables/areas.csv" for name in study.config["corpora"]]
    study.run(*targets, "results/small/sets/figures/picked.png", **record_key_reads(study))
    return study


def get_parts(study, name):
    return read_result(study, f"{name}/splits").query("trial == 1").groupby("part").doc_id.agg(list)


def test_one_pick_buys_all_of_a_documents_selected_classes(study, rows):
    picks = read_result(study, "sets/picks")
    expected = [[c for c in CLASSES if c in cell] for cell in rows.both_labels[picks.doc_id]]
    assert list(map(list, picks.label)) == expected
    assert {0, 1, 2} == set(map(len, expected))


def test_label_sets_are_scored_as_scikit_learn_scores_them(study, rows):
    x = pd.DataFrame(TfidfVectorizer().fit_transform(rows.both_texts).toarray(), rows.index)
    y, condition = (
        rows.both_labels.str.get_dummies(";")[CLASSES],
        "strategy == 'random' and trial == 1",
    )
    labelled, test = (
        read_result(study, "sets/picks").query(condition).doc_id,
        get_parts(study, "sets")["test"],
    )
    model = OneVsRestClassifier(SVC(kernel="linear", C=10)).fit(x.loc[labelled], y.loc[labelled])
    predicted = model.predict(x.loc[test])
    point = read_result(study, "sets/curves").query(condition).iloc[-1]
    expected = [f1_score(y.loc[test], predicted, average=mean) for mean in ("macro", "micro")]
    assert [point.f1, point.micro_f1] == pytest.approx(expected)
    assert point.accuracy == (y.loc[test] == predicted).all(axis=1).mean()


def test_the_guesses_alone_are_a_reference(study, rows):
    parts, is_right = get_parts(study, "guessed"), rows.guess == rows.label
    (row,) = (
        read_result(study, "guessed/references")
        .query("reference == 'guesses' and trial == 1")
        .itertuples()
    )
    assert row.accuracy == is_right[parts["test"]].mean()
    assert row.pool_accuracy == is_right[parts["pool"]].mean()
    areas = pd.read_csv(study.results / "guessed" / "tables" / "areas.csv")
    assert set(areas.metric) == {"accuracy", "f1", "pool_accuracy"}
    # Four labels alone would score far lower.
    first_round = read_result(study, "guessed/curves").query("round == 0")
    assert first_round.accuracy.mean() >= is_right.mean() - 0.05


def test_each_job_declares_the_keys_that_it_reads(study):
    assert_read_keys_are_declared(study, "trials:run_trials")
