"""Each of the paper's claims can be supported or contradicted, and the report states which."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fewlabels.base.arrays import create_rng
from fewlabels.config.settings import Config
from fewlabels.paper import findings, verdicts
from tests.support.simulated import (
    LINEAR_CURVE,
    generate_cells,
    generate_curves,
)

PAPER = Config(topics=("acq", "earn"))
ROUNDS = np.arange(12)
STEADY, FAST_THEN_SLOW = 900 - 60.0 * ROUNDS, 300 + 600 * 0.6**ROUNDS


def simulate_tables(counts=None, gain_per_document=0.0002, final_lead=0.2):
    """Return the paper's tables for curves as section 4.3 describes them.

    `counts` overrides in-margin counts by topic. Accuracy rises by `gain_per_document` as the count
    falls. On acq and grain, uncertainty sampling ends `final_lead` above representative sampling.
    """
    rng, frames = np.random.default_rng(0), []
    shapes = {"earn": STEADY, "acq": FAST_THEN_SLOW, "grain": FAST_THEN_SLOW} | (counts or {})
    for topic, shape in shapes.items():
        in_margin = shape + rng.normal(0, 15, (30, 12))
        representative = 0.7 + gain_per_document * (900 - in_margin)
        lead = -0.03 if topic == "earn" else final_lead
        uncertainty = representative + np.interp(ROUNDS, [3, 11], [-0.05, lead])
        means = {
            "random": representative - 0.1,
            "uncertainty": uncertainty,
            "representative": representative,
            "hybrid": np.maximum(representative, uncertainty) + 0.01,
        }
        frame = generate_curves(rng, means, topic=topic, noise=0.3)
        frames.append(frame.assign(n_in_margin=np.resize(in_margin, len(frame))))
    return verdicts.compute_paper_tables(pd.concat(frames), Config(topics=tuple(shapes)))


def test_curves_shaped_as_the_paper_says_support_every_claim():
    tables = simulate_tables()
    claims = tables["claims"]
    assert findings.aggregate_verdicts(claims).to_dict() == dict.fromkeys(range(1, 10), "supported")
    summary, main = findings.describe_outcome(tables)
    assert summary.startswith("The paper replicates: of the 9 claims tested on 30 trials, 9 are")
    assert "leads in the first rounds, is supported." in main


@pytest.mark.parametrize(
    ("change", "contradicted"),
    [
        ({"final_lead": -0.03}, [4, 6]),
        ({"counts": {"earn": FAST_THEN_SLOW}}, [7]),
        ({"counts": {"grain": STEADY}}, [7]),
        ({"gain_per_document": -0.0002}, [8]),
    ],
)
def test_one_changed_shape_contradicts_just_its_claims(change, contradicted):
    tables = simulate_tables(**change)
    claims = tables["claims"]
    assert claims.claim[claims.verdict != "supported"].tolist() == contradicted
    assert set(claims.verdict) == {"supported", "contradicted"}
    assert findings.describe_outcome(tables)[0].startswith("The paper replicates only in part")


def test_claims_without_their_curves_are_left_out():
    means = dict.fromkeys(["random", "uncertainty", "representative"], LINEAR_CURVE)
    cells = generate_cells(np.random.default_rng(4), means, topic="earn")
    assert set(verdicts.compute_claim_tables(cells)["claims"].claim) == {1, 2, 3, 4, 5, 8}


def test_equal_strategies_rarely_get_a_verdict():
    rng, names = np.random.default_rng(2), ["random", "uncertainty", "representative", "hybrid"]
    studies = (generate_cells(rng, dict.fromkeys(names, LINEAR_CURVE)) for _ in range(200))
    has_verdict = [
        (verdicts.run_claim_tests(cells).verdict != "inconclusive").any() for cells in studies
    ]
    assert np.mean(has_verdict) < 0.08


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (
            [(2, 4, "supported"), (2, 10, "inconclusive"), (8, 4, "contradicted")],
            "The paper is not confirmed: of the 2 claims tested, "
            "1 is supported only at some m and 1 is contradicted. "
            "The data contradict the claim that the fall of the in-margin count indicates "
            "accuracy. That representative sampling beats random sampling is supported at m = 4 "
            "and inconclusive at m = 10.",
        ),
        (
            [(1, 4, "supported"), (9, 4, "contradicted")],
            "The paper replicates only in part: of the 2 claims tested, 1 is supported and 1 is "
            "contradicted. It holds that uncertainty sampling beats random sampling. The data "
            "contradict the claim that the hybrid beats both its parts.",
        ),
    ],
)
def test_the_outcome_states_no_more_than_the_verdicts(rows, expected):
    claims = pd.DataFrame(rows, columns=["claim", "m", "verdict"])
    assert findings.describe_outcome({"claims": claims, "early_leads": pd.DataFrame()}) == [
        expected
    ]


def test_an_inconclusive_main_claim_is_stated_with_the_lead_that_the_data_rule_out():
    means = dict.fromkeys(["random", "representative"], LINEAR_CURVE)
    means["uncertainty"] = LINEAR_CURVE - 0.05 * (ROUNDS == 1)
    curves = generate_curves(np.random.default_rng(1), means, topic="acq")
    scores = 100 * curves.pivot(index="trial", columns=["strategy", "round"], values="accuracy")
    leads = (scores["representative"] - scores["random"])[[1, 2, 3]].mean(axis=1)
    bound = stats.ttest_1samp(leads, 0).confidence_interval().high
    first_lead = (scores["representative"] - scores["uncertainty"])[1].mean()

    summary, main = findings.describe_outcome(verdicts.compute_paper_tables(curves, PAPER))
    assert "does not replicate" not in summary
    assert "is inconclusive." in main
    assert f"rule out more than {np.ceil(100 * bound) / 100:.2f}." in main
    assert f"over uncertainty sampling is {first_lead:+.1f} points" in main


def generate_grid(topics, m_values):
    """Return curves on which representative sampling leads only on trade and at m = 6."""
    frames = []
    for topic, m in product(topics, m_values):
        means = dict.fromkeys(["random", "uncertainty"], LINEAR_CURVE)
        means["representative"] = LINEAR_CURVE + 0.1 * (topic == "trade" or m == 6)
        frames.append(generate_curves(create_rng(topic, m), means, topic=topic, m=m))
    return pd.concat(frames, ignore_index=True)


@pytest.mark.parametrize(
    ("topics", "m_values", "added_m_values"),
    [((), (), set()), (("trade",), (), {4, 10}), ((), (6,), {6}), (("trade",), (6,), {4, 6, 10})],
)
def test_added_topics_and_m_values_change_no_verdict(topics, m_values, added_m_values):
    expected = verdicts.compute_paper_tables(generate_grid(PAPER.topics, PAPER.m_values), PAPER)
    config = PAPER.copy_with(topics=PAPER.topics + topics, m_values=PAPER.m_values + m_values)
    curves = generate_grid(config.topics, config.m_values)
    for name, table in verdicts.compute_paper_tables(curves, config).items():
        pd.testing.assert_frame_equal(table, expected[name])
    added = verdicts.compute_added_claims(curves, config)
    assert set(added.m[(added.claim == 3) & (added.verdict == "supported")]) == added_m_values


def test_on_another_corpus_every_topic_and_m_counts():
    config = Config(corpus="t.csv", topics=("trade",), m_values=(6,))
    curves = generate_grid(config.topics, config.m_values)
    assert set(verdicts.compute_paper_tables(curves, config)["claims"].m) == {6}
    assert verdicts.compute_added_claims(curves, config).empty


def test_a_margin_fraction_keeps_representative_sampling_out_of_the_verdicts():
    curves, config = generate_grid(PAPER.topics, (4,)), PAPER.copy_with(margin_fraction=0.3)
    assert set(verdicts.compute_paper_tables(curves, config)["claims"].claim) == {1}
    assert 3 in set(verdicts.compute_added_claims(curves, config).claim)
