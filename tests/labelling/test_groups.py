import datetime as dt

import numpy as np
import pandas as pd
import pytest

from fewlabels.base.errors import UserError
from fewlabels.labelling.groups import Grouping


@pytest.mark.parametrize(
    "expected",
    [
        ["January", "February", "April", "December"],
        ["Nov 2024", "Dec 2024", "Jan 2025", "Feb 2025"],
        ["Nov-24", "Dec-24", "Jan-25"],
        ["2024-9", "2024-10", "2025-1"],
        ["11/2024", "12/2024", "01/2025"],
        ["11.2024", "12.2024", "01.2025"],
        ["30.12.2024", "02.01.2025", "01.02.2025"],
        ["12/30/2024", "1/2/2025", "2/1/2025"],
        ["Q4 2024", "Q1 2025", "Q2 2025"],
        ["week 2", "week 10", "week 11"],
        ["Mon", "Tue", "Fri"],
        ["-1", "2", "2.5", "10"],
        [1, 2, 10],
        [dt.date(2024, 12, 1), dt.date(2025, 1, 1)],
        list(pd.period_range("2024-11", periods=4, freq="M")),
    ],
    ids=str,
)
def test_a_sequence_is_in_order_and_keeps_its_values(expected):
    values = [*expected[::-1], None, *expected]
    grouping = Grouping.from_values(values, len(values))
    assert grouping.values == ["(all)", *expected, "(missing)"]
    assert grouping.ordered_count == len(expected)
    assert [grouping.values[i + 1] for i in grouping.indices] == [v or "(missing)" for v in values]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["März", "März", "Juni", "Dezember"], ["(all)", "März", "Juni", "Dezember"]),
        (["b", "C", "a", " b "], ["(all)", "a", "b", "C"]),
        (pd.Series(pd.Categorical(["hi", "lo"], ["lo", "hi"], True)), ["(all)", "lo", "hi"]),
        (["(all)", "(missing)", ""], ["(all)_", "(all)", "(missing)", "(missing)_"]),
        ([np.nan, pd.NA, pd.NaT, " "], ["(all)", "(missing)"]),
    ],
)
def test_other_values_get_distinct_names_in_a_natural_order(values, expected):
    assert Grouping.from_values(values, len(values)).values == expected


@pytest.mark.parametrize("values", ["month", 3, [1, 2], range(200), [[1]] * 200])
def test_values_that_cannot_group_the_rows_are_refused(values):
    with pytest.raises(UserError):
        Grouping.from_values(values, 200)
