"""The significance tests of the paper's claims, and the verdicts that follow from them."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pandas as pd

from fewlabels.config.settings import REUTERS, Config
from fewlabels.paper.claims import CLAIMS, Case, MissingCurveError
from fewlabels.paper.leads import tabulate_early_leads
from fewlabels.paper.scope import HYBRID, RANDOM, REPRESENTATIVE, UNCERTAINTY, restrict_to_paper
from fewlabels.study.curves import Cells, group_curves
from fewlabels.study.inference import ALPHA, adjust_p_values, estimate_mean

SUPPORTED, CONTRADICTED, INCONCLUSIVE = "supported", "contradicted", "inconclusive"
VERDICT_ORDER = [CONTRADICTED, INCONCLUSIVE, SUPPORTED]  # Weakest first.
# A claim has a verdict for each case, which is a combination of these columns.
_CASE_COLUMNS = ["features", "classifier", "m"]
_TEST_COLUMNS = ["test", "unit", "effect", "low", "high", "p"]


def select_paper_rows(table: pd.DataFrame, config: Config) -> pd.DataFrame:
    """Return the rows of a study's curves or picks that belong to the paper's experiment."""
    paper = restrict_to_paper(config)
    is_selected = table.m.isin(paper.m_values) & table.strategy.isin(paper.strategies)
    if config.corpus == REUTERS:
        is_selected &= table.topic.isin(paper.topics) & table.features.isin(paper.features)
        is_selected &= table.classifier.isin(paper.classifiers)
    return table[is_selected]


def compute_paper_tables(curves: pd.DataFrame, config: Config) -> dict[str, pd.DataFrame]:
    """Return the verdicts, their tests and the early leads, for the paper's part of `curves`."""
    cells = group_curves(select_paper_rows(curves, config))
    return compute_claim_tables(cells) | {"early_leads": tabulate_early_leads(cells)}


def compute_added_claims(curves: pd.DataFrame, config: Config) -> pd.DataFrame:
    """Return the verdicts of every case that has curves beyond the paper's, with all its curves.

    An added topic changes the mean over topics, so it affects every case.
    """
    curves = curves[curves.strategy.isin([RANDOM, UNCERTAINTY, REPRESENTATIVE, HYBRID])]
    added = curves.drop(select_paper_rows(curves, config).index)
    added_curves = curves.merge(added[_CASE_COLUMNS].drop_duplicates())
    return compute_claim_tables(group_curves(added_curves))["claims"]


def compute_claim_tables(cells: Cells) -> dict[str, pd.DataFrame]:
    tests = run_claim_tests(cells)
    return {"claim_tests": tests, "claims": select_weakest_tests(tests)}


def run_claim_tests(cells: Cells, claims: Iterable[int] = CLAIMS) -> pd.DataFrame:
    """Test each of `claims` whose curves are in `cells`. All the tests form one Holm family."""
    rows = []
    for claim in claims:
        statement, compute_tests = CLAIMS[claim]
        for case in sorted({(cell.features, cell.classifier, cell.m) for cell in cells}):
            with suppress(MissingCurveError):
                for test in compute_tests(Case(cells, *case)):
                    statistics = map(float, estimate_mean(test.effects))
                    rows.append((claim, statement, *case, test.description, test.unit, *statistics))
    return add_verdicts(
        pd.DataFrame(rows, columns=["claim", "statement", *_CASE_COLUMNS, *_TEST_COLUMNS])
    )


def add_verdicts(tests: pd.DataFrame) -> pd.DataFrame:
    """Return `tests`, one Holm family of `effect` and `p`, with `p_holm` and `verdict` added."""
    table = tests.assign(p_holm=adjust_p_values(tests.p))
    table["verdict"] = [
        INCONCLUSIVE if p >= ALPHA else SUPPORTED if effect > 0 else CONTRADICTED
        for p, effect in zip(table.p_holm, table.effect, strict=True)
    ]
    return table


def select_weakest_tests(tests: pd.DataFrame) -> pd.DataFrame:
    """Return the weakest test of each claim and case, whose verdict is the claim's.

    One significant negative effect contradicts a claim. Support needs every test to be in favour.
    """
    keys = ["claim", *_CASE_COLUMNS]
    passed = tests.assign(passed=tests.verdict == SUPPORTED).groupby(keys).passed
    ranked = tests.assign(
        rank=tests.verdict.map(VERDICT_ORDER.index),
        strength=(1 - tests.p) * np.sign(tests.effect),
        tests=passed.transform("size"),
        tests_passed=passed.transform("sum"),
    )
    weakest = ranked.sort_values([*keys, "rank", "strength", "effect"]).drop_duplicates(keys)
    columns = ["claim", "statement", *_CASE_COLUMNS, "verdict", *_TEST_COLUMNS, "p_holm"]
    return weakest[[*columns, "tests", "tests_passed"]].reset_index(drop=True)


def format_cases(claims: pd.DataFrame) -> pd.Series[str]:
    """Return a label such as "m = 4" for each row, after its features and classifier if varied."""
    names = "m = " + claims.m.astype("str")
    for column in ("classifier", "features"):
        if claims[column].nunique() > 1:
            names = claims[column] + ", " + names
    return names
