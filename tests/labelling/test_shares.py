"""`Labeller.estimate_shares`, and the chart of its result."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from fewlabels import Labeller
from fewlabels.base.errors import UserError
from fewlabels.labelling.groups import Grouping
from fewlabels.labelling.share_chart import render_chart
from fewlabels.labelling.shares import ShareReport
from tests.support.data import generate_rows

_, TEXTS, LABELS = map(list, zip(*generate_rows(300), strict=True))
SVG = "{http://www.w3.org/2000/svg}"


def teach_rows(labeller, rows, labels=LABELS):
    labeller.teach({row: labels[row] for row in rows})
    return labeller


def select_group(frame, group):
    return frame[frame.group == group].set_index("label")


def assert_covered(frame, labels):
    expected = pd.Series(labels).explode().value_counts() / len(labels)
    assert set(frame.index) == set(expected.index)
    assert expected[frame.index].between(frame.share_low, frame.share_high).all()


def test_an_audit_gives_intervals_and_a_labelled_group_is_exact(caplog):
    labeller = teach_rows(Labeller(TEXTS, features="tfidf"), range(40))
    frame = labeller.estimate_shares()
    assert list(frame) == ["group", "label", "row_count", "share", "share_low", "share_high"]
    assert frame.share_low.isna().all()
    assert "documents for ±5 points" in caplog.text
    teach_rows(labeller, labeller.audit_sample(80))
    frame = labeller.estimate_shares([1] * 40 + [2] * 250 + [None] * 10)
    row_counts = dict(zip(frame.group, frame.row_count, strict=True))
    assert row_counts == {"(all)": 300, 1: 40, 2: 250, "(missing)": 10}
    assert_covered(select_group(frame, "(all)"), LABELS)
    assert_covered(select_group(frame, 2), LABELS[40:290])
    exact = select_group(frame, 1)
    assert_covered(exact, LABELS[:40])
    assert (exact.share_low == exact.share_high).all()


def test_copies_disputed_rows_and_rows_with_no_text_count_by_their_own_labels():
    labeller = Labeller([TEXTS[0]] * 2 + [TEXTS[1]] * 3 + ["", ""], features="tfidf")
    labeller.teach({0: "x", 1: "y", 2: "x", 5: "z"})
    frame = labeller.estimate_shares(["kept"] * 6 + ["empty"])
    assert set(frame.group) == {"(all)", "kept"}
    assert_covered(select_group(frame, "kept"), list("xyxxxz"))
    assert (frame.share_low == frame.share_high).all()


def test_an_audit_alone_gives_intervals_for_the_classes_that_it_found():
    labeller = Labeller(TEXTS, features="tfidf")
    with pytest.raises(UserError):
        labeller.estimate_shares()
    teach_rows(labeller, labeller.audit_sample(100))
    assert_covered(labeller.estimate_shares().set_index("label"), LABELS)


def test_an_audit_does_not_speak_for_rows_that_were_excluded_from_it():
    labels = LABELS[:200] + ["food"] * 100
    labeller = teach_rows(Labeller(TEXTS, features="tfidf"), range(40))
    teach_rows(labeller, labeller.audit_sample(100, exclude=range(200, 300)))
    assert_covered(labeller.estimate_shares().set_index("label"), labels)


def test_with_several_labels_each_class_has_a_share_of_its_own():
    labels = [[name for name in ("goal", "bank", "city") if name in text] for text in TEXTS]
    labeller = Labeller(TEXTS, features="tfidf", multi_label=True)
    teach_rows(labeller, range(60), labels)
    teach_rows(labeller, labeller.audit_sample(100), labels)
    frame = labeller.estimate_shares().set_index("label")
    assert_covered(frame, labels)
    assert frame.share.sum() < 0.95


def create_report(groups, class_names):
    grouping = Grouping.from_values(groups and groups * 2, 2 * len(groups or "x"))
    index = pd.MultiIndex.from_product([grouping.values, class_names], names=["group", "label"])
    share = np.linspace(0.1, 0.5, len(index))
    columns = {"row_count": 9, "share": share, "share_low": share / 2, "share_high": share * 2}
    return ShareReport(pd.DataFrame(columns, index).reset_index(), grouping, 4, 2, [])


@pytest.mark.parametrize("groups", [None, ["<i>&", "b\0"], [1, 2, 3, 4, None]])
def test_the_chart_keeps_names_as_text(groups):
    names = ["<script>x</script>", "$a^2$ & {{ 1 }}", "天気", "عربي"]
    root = ElementTree.fromstring(render_chart(create_report(groups, names)))
    assert set(names) <= {element.text for element in root.iter(f"{SVG}text")}


def test_the_charts_dots_and_bars_are_at_the_shares_on_its_axis():
    root = ElementTree.fromstring(render_chart(create_report(None, ["a", "b"])))
    ticks = {text.text: text.get("x") for text in root.iter(f"{SVG}text")}
    half_width = float(ticks["50%"]) - float(ticks["0%"])
    row = root.findall(f".//{SVG}circle/..")[1]
    assert float(row.find(f"{SVG}circle").get("cx")) == pytest.approx(half_width, abs=0.2)
    bar = map(float, row.find(f"{SVG}path").get("d")[1:].split(" 0H"))
    assert list(bar) == pytest.approx([half_width / 2, 2 * half_width], abs=0.2)


def test_the_chart_says_which_of_many_groups_and_classes_it_shows():
    groups = [first + second for first in "abcdefgh" for second in "abcdefgh"]
    chart = render_chart(create_report(groups, list("abcdefghijklmnop")))
    assert "the 40 largest of 64 groups and the 12 largest of 16 classes" in chart
    assert chart.count("<circle") == 12 * 41
