"""`Labeller` and the commands resolve the same labels in the same way."""

import contextlib
import tempfile
from pathlib import Path

import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from fewlabels import Labeller, load_model
from tests.support.data import write_csv
from tests.support.labelling import ROWS, fill_batch, read_frame, run_command, run_suggest

TEXTS = [text for _, text, _ in ROWS[:30]]
FIXED_ROWS = [(text, label) for _, text, label in ROWS[30:45]]
# Few texts, so that copies with equal, different and missing labels are common.
extra_rows = st.lists(
    st.tuples(
        st.sampled_from([*TEXTS[:4], TEXTS[0].upper(), f" {TEXTS[1]}", ""]),
        st.sampled_from(["sport", "food", "rare", ""]),
    ),
    max_size=10,
)
batch_answers = st.lists(st.sampled_from(["sport", "FOOD", "new", "skip"]), min_size=4, max_size=4)


@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(
    extra_rows, batch_answers, st.lists(st.sampled_from(["sport", "food"]), min_size=3, max_size=3)
)
def test_a_table_a_batch_and_an_audit_give_the_same_results(rows, answers, audit_answers):
    rows = [*FIXED_ROWS, *rows, *((text, "") for text in TEXTS)]
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        write_csv(Path("t.csv"), [[f"r{n}", *row] for n, row in enumerate(rows)])
        labeller = Labeller.from_frame(read_frame("t.csv"), "text", "label", "id", features="tfidf")

        run_suggest("-m", "4", "--out", "b.csv")
        picks = labeller.suggest(4)
        assert read_frame("b.csv").id.tolist() == picks
        fill_batch("b.csv", answers)
        labeller.teach({key: a for key, a in zip(picks, answers, strict=True) if a != "skip"})
        labeller.skip([key for key, a in zip(picks, answers, strict=True) if a == "skip"])

        run_suggest("--audit", "3", "--out", "a.csv")
        sample = labeller.audit_sample(3)
        assert read_frame("a.csv").id.tolist() == sample
        fill_batch("a.csv", audit_answers)
        labeller.teach(dict(zip(sample, audit_answers, strict=True)))

        assert str(labeller.status()) in run_command("predict", "t.csv", "--out", "p.parquet")
        expected = labeller.predict()
        actual = pd.read_parquet("p.parquet").set_index("id")[expected.columns]
        pd.testing.assert_frame_equal(
            actual.fillna({"label": ""}),
            expected,
            check_dtype=False,
            check_names=False,
            check_index_type=False,
        )
        run_command("train", "t.csv")
        assert load_model("t.model").label_counts == labeller.model().label_counts
