"""What a job with guesses reports about them, and the model that it saves."""

import numpy as np
import pandas as pd
import pytest

from fewlabels import Labeller, load_model
from fewlabels.labelling.job.job import LabellingJob
from tests.support.data import generate_rows, write_csv

IDS, TEXTS, LABELS = map(np.array, zip(*generate_rows(400), strict=True))
# The guesses take every text with the word "oven" for sport, and every tenth one is missing.
GUESSES = np.where(np.char.find(TEXTS, "oven") >= 0, "sport", LABELS)
GUESSES[::10] = ""


@pytest.fixture(scope="module")
def labeller():
    labeller = Labeller(TEXTS[:300], guesses=np.char.upper(GUESSES[:300]), features="lsa")
    labeller.teach(dict(enumerate(LABELS[:100])))
    labeller.teach({row: LABELS[row] for row in labeller.audit_sample(80)})
    return labeller


def test_the_audit_scores_the_guesses_beside_the_model(labeller):
    audit, sample = labeller.status().audit, list(labeller.audit_labels)
    expected = np.mean(GUESSES[sample] == LABELS[sample])
    assert audit.guesses.value == pytest.approx(expected, abs=0.03)
    assert audit.accuracy.value > audit.guesses.value
    assert str(audit.guesses) in str(audit)


def test_the_status_counts_the_guesses_that_the_model_overrules(labeller):
    status, frame = labeller.status(), labeller.predict()
    has_guess = (frame.label_source == "model") & (GUESSES[:300] != "")
    assert status.guess_count == has_guess.sum()
    assert status.overruled_count == (frame.label.str.lower() != GUESSES[:300])[has_guess].sum() > 0


def test_the_saved_model_needs_no_guess_and_has_its_own_audited_quality(labeller, tmp_path):
    labeller.model().save(tmp_path / "m.model")
    model, sample = load_model(tmp_path / "m.model"), list(labeller.audit_labels)
    predicted = np.char.lower(model.predict(TEXTS).astype(str))
    assert np.mean(predicted[300:] == LABELS[300:]) > 0.85
    expected = np.mean(predicted[sample] == LABELS[sample])
    assert model.quality["new_texts"]["value"] == pytest.approx(expected, abs=0.02)


def test_predict_says_how_many_guesses_it_overruled(tmp_path):
    given = np.where(np.arange(400) < 100, LABELS, "")
    rows = zip(IDS, TEXTS, given, GUESSES, strict=True)
    table_path = write_csv(tmp_path / "t.csv", rows, ["id", "text", "label", "llm"])
    job = LabellingJob.open(table_path, {"guess_column": "llm", "features": "lsa"})
    notes = job.model.write_predictions(tmp_path / "p.csv").notes
    frame = pd.read_csv(tmp_path / "p.csv").dropna(subset="llm")
    counts = frame[frame.label != frame.llm].label_source.value_counts()
    expected = f"the model overruled {counts['model']} and people's labels {counts['person']}."
    assert f"Of 360 guesses, {expected}" in notes


def test_an_audit_is_reported_if_every_row_has_one_class():
    labeller = Labeller(TEXTS[:60], classes=["a", "b"], guesses=["a"] * 60, features="tfidf")
    labeller.teach(dict.fromkeys(labeller.audit_sample(20), "a"))
    assert labeller.status().audit.guesses.value == 1
