"""Labelling from Python."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from fewlabels import Labeller, UserError
from fewlabels.labelling.training import trainer
from fewlabels.models.probabilities import ConfidenceSummary
from tests.support.data import ROOT, WORDS_BY_CLASS, generate_rows

IDS, TEXTS, TRUE_LABELS = map(list, zip(*generate_rows(), strict=True))


def label_rounds(labeller, truth, rounds, m=10):
    for _ in range(rounds):
        labeller.teach({key: truth[key] for key in labeller.suggest(m)})
    return labeller


def create_labeller(count, texts=TEXTS, **options):
    labeller = Labeller(texts, **{"features": "tfidf"} | options)
    labeller.teach(dict(enumerate(TRUE_LABELS[:count])))
    return labeller


@pytest.fixture
def fit_sizes(monkeypatch):
    """The number of labels of each fit."""
    sizes, make = [], trainer.make_classifier

    def make_recording_classifier(*arguments):
        classifier = make(*arguments)
        fit = classifier.fit
        classifier.fit = lambda rows, labels: sizes.append(len(rows)) or fit(rows, labels)
        return classifier

    monkeypatch.setattr(trainer, "make_classifier", make_recording_classifier)
    return sizes


def test_a_frame_with_some_labels_is_completed():
    frame = pd.DataFrame(
        {"text": [*TEXTS, None], "label": TRUE_LABELS[:60] + [np.nan] * 241}, [*IDS, "x"]
    )
    result = Labeller.from_frame(frame, "text", "label", features="tfidf").predict()
    assert result.index.equals(frame.index)
    assert result.label_source.tolist() == ["person"] * 60 + ["model"] * 240 + ["no text"]
    assert (result.label[:300] == TRUE_LABELS).mean() > 0.8


def test_labels_that_differ_in_case_are_one_and_a_second_label_corrects_the_first():
    labeller = Labeller(TEXTS, features="tfidf")
    labeller.teach({0: "Sport", 1: " sport ", 2: "food", 3: ""})
    labeller.teach({2: 7.0})
    assert labeller.labels == {0: "Sport", 1: "Sport", 2: "7"}


def test_skipped_and_audited_documents_are_never_suggested_and_audits_never_train():
    labeller = label_rounds(Labeller(TEXTS, features="tfidf"), TRUE_LABELS, 3)
    before, skipped = labeller.predict().label, labeller.suggest(5)
    labeller.skip(skipped)
    audit = labeller.audit_sample(80)
    labeller.teach({key: TRUE_LABELS[key] for key in audit})
    status = labeller.status()
    assert sum(status.counts.values()) == 30
    assert status.audit.accuracy.value == sum(before[key] == TRUE_LABELS[key] for key in audit) / 80
    assert set(labeller.suggest(1000)) == set(range(300)) - {*skipped, *labeller.labels, *audit}
    assert (len(labeller.labels), list(labeller.audit_labels)) == (30, audit)


def test_no_quality_is_claimed_without_an_audit_and_an_easy_job_comes_to_a_stop():
    texts = [f"{label} {label} {text}" for label, text in zip(TRUE_LABELS, TEXTS, strict=True)]
    labeller = label_rounds(Labeller(texts, features="tfidf"), TRUE_LABELS, 1)
    assert labeller.status().worthwhile
    status = label_rounds(labeller, TRUE_LABELS, 20).status()
    assert not status.worthwhile
    assert "ccuracy" not in str(status)


def test_skipping_withdraws_a_label():
    labeller = label_rounds(Labeller(TEXTS, features="tfidf"), TRUE_LABELS, 1)
    labeller.skip(list(labeller.labels)[:3])
    assert sum(labeller.status().counts.values()) == 7


def test_a_withdrawn_label_or_skip_leaves_no_trace():
    labeller, plain = create_labeller(30), create_labeller(30)
    batch = labeller.suggest(6)
    labeller.teach(dict.fromkeys(batch[:3], "mistake"))
    labeller.skip(batch[3:])
    assert "mistake" in labeller.predict().label.tolist()
    labeller.withdraw(batch)
    assert labeller.suggest(6) == batch
    pd.testing.assert_frame_equal(labeller.predict(), plain.predict())


def test_excluded_documents_are_neither_suggested_nor_audited():
    labeller = create_labeller(30)
    assert set(labeller.suggest(300, exclude=range(100))) == set(range(100, 300))
    assert set(labeller.audit_sample(300, exclude=range(200))) == set(range(200, 300))


def test_saved_labels_give_the_same_audit_back_even_a_stale_one():
    labeller = create_labeller(20)
    labeller.teach({key: TRUE_LABELS[key] for key in labeller.audit_sample(80)})
    audit = label_rounds(labeller, TRUE_LABELS, 6).status().audit
    again = Labeller(TEXTS, features="tfidf")
    again.teach(labeller.labels)
    again.teach(labeller.audit_labels, audit=True)
    for figure in ("accuracy", "new_texts"):
        expected = getattr(audit, figure).interval
        assert getattr(again.status().audit, figure).interval == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize("strategy", ["auto", "hybrid"])
def test_a_round_takes_one_fit_even_in_a_new_process(fit_sizes, tmp_path, strategy):
    rounds = [dict(enumerate(TRUE_LABELS[:20]))]
    for _ in range(12):
        labeller = Labeller(TEXTS, features="tfidf", strategy=strategy, cache=tmp_path)
        for labels in rounds:
            labeller.teach(labels)
        status = labeller.status()
        rounds.append({key: TRUE_LABELS[key] for key in labeller.suggest(10)})
    assert list(filter(None, fit_sizes)) == list(range(20, 140, 10))
    assert [step.labels for step in status.progress] == list(range(30, 140, 10))
    assert status.progress[-1].changed == status.changed


def test_a_few_more_labels_do_not_repeat_the_audits_held_out_fits(fit_sizes):
    labeller = create_labeller(200)
    labeller.teach({key: TRUE_LABELS[key] for key in labeller.audit_sample(40)})
    labeller.status()
    fit_sizes.clear()
    label_rounds(labeller, TRUE_LABELS, 1, m=2).status()
    assert fit_sizes == [202]


def test_a_renamed_class_is_not_mistaken_for_the_remembered_one(tmp_path):
    def compute_scores(name, cache):
        rows = generate_rows(700)
        labeller = Labeller([row[1] for row in rows], features="lsa", cache=cache)
        labeller.teach({i: row[2].replace("sport", name) for i, row in enumerate(rows[:520])})
        return labeller.predict().score

    compute_scores("team coach", tmp_path)
    assert compute_scores("tax profit", tmp_path).equals(compute_scores("tax profit", None))


def test_copies_of_a_text_are_suggested_once_and_share_its_label():
    texts = [*TEXTS[:100], *(f" {text.upper()}" for text in TEXTS[:100])]
    labeller = create_labeller(30, texts)
    assert sorted(key % 100 for key in labeller.suggest(200)) == list(range(30, 100))
    assert sorted(key % 100 for key in labeller.audit_sample(200)) == list(range(30, 100))
    labeller.teach({0: "rare"})
    result = labeller.predict()
    assert result.iloc[100:].reset_index(drop=True).equals(result.iloc[:100])
    assert (result.label[100], result.label_source[100]) == ("rare", "person")


def test_copies_with_different_labels_are_disputed_until_one_label_is_withdrawn():
    texts = [*TEXTS, "zebra", "zebra", "zebra"]
    labeller, plain = create_labeller(60, texts), create_labeller(60, texts)
    labeller.teach({300: "food", 301: "money"})
    result, status = labeller.predict(), labeller.status()
    assert result.label[300:302].tolist() == ["food", "money"]
    assert result.label_source[300:].tolist() == ["disputed", "disputed", "model"]
    assert result.score[:300].equals(plain.predict().score[:300])
    assert (status.disputed, sum(status.counts.values())) == (1, 60)
    assert not {300, 301, 302} & {*labeller.suggest(1000), *labeller.audit_sample(1000)}
    labeller.withdraw([300])
    assert labeller.predict().label[300:].tolist() == ["money"] * 3


def test_label_counts_are_of_documents():
    labeller = Labeller(["goal", "GOAL", "oven", "", "match"], features="tfidf")
    labeller.teach({0: "sport", 1: "sport", 2: "food", 3: "food"})
    assert labeller.status().counts == labeller.model().label_counts == {"sport": 1, "food": 1}


def test_a_withdrawn_spelling_does_not_outlive_its_label():
    labeller = Labeller(TEXTS, features="tfidf")
    labeller.teach({0: "SPORT"})
    labeller.withdraw([0])
    labeller.teach({1: "sport"})
    labeller.teach({2: "SPORT"})
    assert labeller.labels == {1: "sport", 2: "sport"}


@pytest.mark.parametrize("features", ["tfidf", "lsa"])
def test_described_classes_give_a_model_before_any_label(features):
    classes = {name: " ".join(words.split()[:5]) for name, words in WORDS_BY_CLASS.items()}
    labeller = Labeller(TEXTS, classes=classes, features=features)
    assert (labeller.predict().label == TRUE_LABELS).mean() > 0.6
    assert "only the names" in str(labeller.status())
    assert labeller.status().worthwhile
    labeller.teach({0: "SPORT", 1: "weather"})
    assert labeller.status().counts == {"sport": 1, "weather": 1, "food": 0, "money": 0}
    assert labeller.classes == ["sport", "food", "money", "weather"]


def test_the_model_gives_the_jobs_own_predictions():
    labeller = create_labeller(60, features="lsa")
    result, model = labeller.predict()[60:], labeller.model()
    probabilities = model.predict_proba(TEXTS[60:])
    assert model.predict(TEXTS[60:]).tolist() == result.label.tolist()
    assert probabilities.max(axis=1) == pytest.approx(result.probability.to_numpy(), abs=1e-5)
    assert model.classes_[probabilities.argsort()[:, -2]].tolist() == result.second_label.tolist()
    assert vars(labeller.trust()) == pytest.approx(
        vars(ConfidenceSummary.from_probabilities(result.probability.values, 60))
    )


def test_a_label_that_the_model_disputes_has_its_own_low_probability():
    labeller = create_labeller(100)
    (key,) = labeller.audit_sample(1)
    guess = labeller.predict().loc[key]
    labeller.teach({key: guess.second_label})
    row = labeller.predict().loc[key]
    assert (row.second_label, row.score) == (guess.label, -guess.score)
    assert 0 < row.probability < 0.5


@pytest.mark.parametrize("classifier", ["logistic", "{directory}/own.py:tree"])
def test_other_classifiers_get_honest_probabilities_too(tmp_path, classifier):
    (tmp_path / "own.py").write_text(
        "from sklearn.tree import DecisionTreeClassifier\n"
        "def tree():\n    return DecisionTreeClassifier(random_state=0)\n"
    )
    result = create_labeller(150, classifier=classifier.format(directory=tmp_path)).predict()[150:]
    accuracy = (result.label == TRUE_LABELS[150:]).mean()
    assert result.probability.mean() == pytest.approx(accuracy, abs=0.1)
    assert (
        len(
            create_labeller(
                20, TEXTS[:20], classifier=classifier.format(directory=tmp_path)
            ).doubts()
        )
        == 20
    )


def test_planted_wrong_labels_are_the_most_doubted():
    labeller = create_labeller(200)
    wrong = {key: "food" if TRUE_LABELS[key] == "sport" else "sport" for key in range(0, 200, 20)}
    labeller.teach(wrong)
    doubts = labeller.doubts()
    assert sorted(doubt.id for doubt in doubts) == list(range(200))
    found = [doubt for doubt in doubts[:20] if doubt.id in wrong]
    assert len(found) >= 8
    assert sum(doubt.guess == TRUE_LABELS[doubt.id] for doubt in found) >= 7


def test_search_finds_all_the_words_in_any_script_and_case():
    texts = ["Die STRASSE ist sehr lang und alt", "lang: Straße", "我要退款", "Straße \ud83d", None]
    labeller = Labeller(texts, features="tfidf")
    assert labeller.search("straße Lang") == [1, 0]
    assert labeller.search("退款") == [2]
    assert labeller.search("(") == labeller.search(" ") == []


def test_search_by_meaning_finds_texts_without_the_word():
    found = Labeller(TEXTS, features="lsa").search("garlic", 100, by="meaning")
    others = [key for key in found if "garlic" not in TEXTS[key]]
    assert np.mean([TRUE_LABELS[key] == "food" for key in others]) > 0.45


@pytest.mark.parametrize("labels", [["a", "b"], ["a", "a", "b"], ["a", "b", "c", "c", "d"]])
@pytest.mark.parametrize("more", [0, 1, 4])
def test_everything_answers_on_a_tiny_table(labels, more):
    labeller = Labeller(TEXTS[: len(labels) + more], features="lsa")
    labeller.teach(dict(enumerate(labels)))
    labeller.teach(dict.fromkeys(labeller.audit_sample(2), "z"))
    assert labeller.predict().probability.between(0, 1).all()
    assert len(labeller.doubts()) == len(labels)
    assert "nan" not in f"{labeller.status()} {labeller.trust()}"


def test_the_labeller_prints_nothing(capfd, tmp_path):
    steps = []
    labeller = create_labeller(
        30, features="lsa", cache=tmp_path, progress=lambda *step: steps.append(step)
    )
    labeller.predict()
    assert steps
    assert capfd.readouterr() == ("", "")


def test_the_cache_notices_a_changed_text_and_survives_damage(tmp_path):
    def compute_scores(texts):
        labeller = Labeller(texts, features="tfidf", cache=tmp_path)
        labeller.teach(dict(enumerate(TRUE_LABELS[:20])))
        return labeller.predict().score

    first = compute_scores(TEXTS)
    assert compute_scores([*TEXTS[:-1], "garlic sauce"])[299] != first[299]
    compute_scores(TEXTS)
    for cached in tmp_path.iterdir():
        cached.write_bytes(b"PK")
    assert compute_scores(TEXTS).equals(first)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Labeller(["a b", "c d"], [1, 1]), "id 1 is repeated"),
        (lambda: Labeller(["", None]), "Every text is empty"),
        (lambda: Labeller(TEXTS, features="tfidf").teach(["a"]), "dict from id"),
        (lambda: Labeller(TEXTS, features="tfidf").skip(5), "list of ids"),
        (lambda: Labeller(TEXTS, vectors=np.eye(2)), "vectors"),
        (lambda: Labeller("one text"), "list of texts"),
        (lambda: Labeller(TEXTS, features="tfidf", stemer="none"), '"stemmer"'),
        (lambda: Labeller(TEXTS, features="tfidf", strategy="uncertain"), '"uncertainty"'),
        (lambda: Labeller(TEXTS, features="tfidf").teach({"3": "x"}), "No document has the id '3'"),
        (lambda: Labeller(TEXTS, features="tfidf").suggest(0), "above 0"),
        (lambda: Labeller(TEXTS, features="tfidf").predict(), "two classes"),
        (lambda: Labeller(TEXTS, features="tfidf").model(), "two classes"),
        (lambda: Labeller(TEXTS, features="tfidf", classes="a,b"), "list of names"),
        (lambda: Labeller(TEXTS, features="tfidf", classifier="logistc"), '"logistic"'),
        (lambda: Labeller(TEXTS, features="tfidf").suggest(exclude=[999]), "the id 999"),
        (lambda: Labeller(TEXTS, features="tfidf").search("a", by="sense"), '"meaning"'),
    ],
)
def test_a_mistake_names_its_cause(call, message):
    with pytest.raises(UserError, match=message):
        call()


def test_the_example_in_the_docs_runs(tmp_path, monkeypatch):
    page = (ROOT / "docs" / "classifier.md").read_text("utf-8")
    (code,) = re.findall(r"```python\n(.*?)```", page, re.S)
    names = {"texts": TEXTS, "ask": dict(zip(TEXTS, TRUE_LABELS, strict=True)).get}
    monkeypatch.chdir(tmp_path)
    exec(code, names)
    assert (names["result"].label == TRUE_LABELS).mean() > 0.8
    assert names["guesses"].tolist() == ["sport"]
    assert 0.7 < names["low"] < names["high"]


def test_labelling_the_sms_corpus_from_nothing_beats_random_labelling(corpora, tmp_path):
    lines = (corpora / "sms-spam" / "sms.tsv").read_text("utf-8").splitlines()
    truth, texts = zip(*(line.split("\t") for line in lines), strict=True)

    def measure_f1(strategy):
        labeller = Labeller(texts[:2000], features="lsa", strategy=strategy, cache=tmp_path)
        predicted = label_rounds(labeller, truth, 8).model().predict(texts[2000:])
        return f1_score(truth[2000:], predicted, pos_label="spam")

    assert measure_f1("auto") > measure_f1("random")
