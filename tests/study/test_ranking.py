"""The ranking of methods across corpora."""

import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import scipy.stats

from fewlabels.study.curves import Method
from fewlabels.study.ranking import Comparison
from fewlabels.study.report import findings, latex, pages
from tests.support.simulated import (
    LINEAR_CURVE,
    build_study,
    generate_curves,
    generate_study,
)

BASELINE = Method("tfidf", "svm", "random")


def build_comparison(leads, m_values=None, **options):
    """Return a Comparison. `leads` maps each strategy to its lead over random on each corpus."""
    studies = {}
    for i, row in enumerate(pd.DataFrame(leads).to_dict("records")):
        means = {"random": LINEAR_CURVE} | {name: LINEAR_CURVE + lead for name, lead in row.items()}
        m = m_values[i] if m_values else 10
        studies[f"c{i}"] = generate_study(means, trials=2, m=m, noise=0, **options)
    return Comparison(studies, BASELINE)


def compute_expected_saving(lead):
    """Return the saving of LINEAR_CURVE + `lead` over LINEAR_CURVE, for the goal 0.895."""
    return (10 + 275 * 0.395) / np.maximum(10 + 275 * (0.395 - np.asarray(lead)), 10)


def get_findings_text(comparison):
    return " ".join(findings.format_findings(findings.describe_comparison(comparison)).split())


def test_ranks_records_and_savings_on_a_worked_example():
    comparison = build_comparison({"a": [0.2, 0.1, 0.0], "b": [0.1, 0.103, -0.1]})
    table = comparison.ranking.set_index("strategy")
    assert table.mean_rank.to_dict() == pytest.approx({"a": 1.5, "b": 2, "random": 2.5})
    assert table.saving["a"] == pytest.approx(
        compute_expected_saving([0.2, 0.1, 0]).prod() ** (1 / 3)
    )
    assert table[["wins", "ties", "losses"]].to_numpy().tolist() == [
        [2, 1, 0],
        [2, 0, 1],
        [0, 3, 0],
    ]
    assert "single corpora range from 1.0× to 1.9×" in get_findings_text(comparison)
    pairs = comparison.pairs.set_index(["strategy", "other_strategy"])[["wins", "ties", "losses"]]
    assert (pairs.loc["a", "b"].tolist(), pairs.loc["b", "a"].tolist()) == ([2, 1, 0], [0, 1, 2])


def test_a_method_that_never_reaches_the_goal_has_only_an_upper_bound():
    row = build_comparison({"a": [0.1, -0.1]}).ranking.set_index("strategy").loc["a"]
    assert (row.saving_is_upper_bound, row.saving_low) == (True, 0)
    assert (np.isnan(row.saving), row.saving_corpora_not_reached) == (True, 1)
    assert findings.format_saving(row) == "not reached on 1 of 2"


def test_a_bound_is_never_shown_as_a_factor_beside_the_saving_of_a_better_method():
    """The bound of "erratic" is the cube root of 11.9 × 0.99², well above the 1.3 of "steady"."""
    comparison = build_comparison({"steady": [0.1] * 3, "erratic": [0.5, -0.1, -0.1]})
    assert comparison.ranking.strategy[0] == "steady"
    assert comparison.ranking.saving.idxmax() == 0
    page = pages.render_comparison_report(comparison, "all", {}, pages.Provenance("", {}, ""))
    for text in (latex.format_ranking_table(comparison), page.replace("\n<td", "<td")):
        line = next(line for line in text.splitlines() if "erratic" in line)
        assert "not reached on 2 of 3" in line
        assert not re.search("×|times", line)
    cells = map(findings.format_saving, comparison.by_corpus.itertuples())
    assert list(cells).count("not reached") == 2


def test_the_findings_name_the_corpus_on_which_the_best_method_falls_short():
    text = get_findings_text(build_comparison({"a": [0.5, 0.5, -0.1]}))
    assert "does not reach the baseline's final F1 on c2" in text
    assert "×" not in text


@pytest.mark.parametrize("corpus_count", [2, 3, 8])
def test_the_findings_and_the_tables_give_the_same_interval_and_name_it(corpus_count):
    leads = np.linspace(0.05, 0.3, corpus_count)
    comparison, logs = build_comparison({"a": leads}), np.log(compute_expected_saving(leads))
    low, high = np.exp(scipy.stats.ttest_1samp(logs, 0).confidence_interval())
    interval, table = f"{low:.1f} to {high:.1f}", latex.format_ranking_table(comparison)
    assert f"95% interval over the corpora of {interval};" in get_findings_text(comparison)
    assert f"({interval})" in table
    # A LaTeX comment would be missing from the printed table.
    assert re.search(r"^[^%\n]*95\\% interval over the corpora", table, re.MULTILINE)


def test_a_saving_counts_at_least_one_batch():
    assert build_comparison({"a": [0.5]}).ranking.saving[0] == pytest.approx(118.625 / 10)


def test_corpora_with_one_batch_size_each_are_ranked_together():
    table = build_comparison({"a": [0.1, 0.1, 0.1]}, [20, 10, 20]).ranking
    assert table[["m", "corpora"]].to_numpy().tolist() == [["10 or 20", 3]] * 2
    assert table.saving[0] == pytest.approx(compute_expected_saving(0.1))


def test_several_batch_sizes_are_ranked_separately():
    rng, means = np.random.default_rng(0), {"random": LINEAR_CURVE, "a": LINEAR_CURVE + 0.1}
    studies = {
        name: build_study(pd.concat(generate_curves(rng, means, 2, m=m) for m in sizes))
        for name, sizes in {"x": [4, 10], "y": [10]}.items()
    }
    table = Comparison(studies, BASELINE).ranking
    assert list(zip(table.m, table.corpora, strict=True)) == [("4", 1)] * 2 + [("10", 2)] * 2


@pytest.mark.parametrize(("strategy_count", "minimum"), [(1, 6), (2, 7), (4, 8)])
def test_the_stated_minimum_of_corpora_is_the_fewest_that_can_be_significant(
    strategy_count, minimum
):
    def build_wins(corpus_count):
        return build_comparison(
            {f"s{i}": np.linspace(0.1, 0.2, corpus_count) for i in range(strategy_count)}
        )

    assert "too few corpora to conclude" in get_findings_text(build_wins(minimum - 1))
    assert f"at least {minimum}." in get_findings_text(build_wins(minimum - 1))
    assert set(build_wins(minimum).ranking.verdict) == {"better", "baseline"}
    assert "is clear across corpora" in get_findings_text(build_wins(minimum))


def test_a_method_that_loses_everywhere_is_worse():
    comparison = build_comparison({"a": np.linspace(-0.2, -0.1, 6)})
    assert comparison.ranking.verdict.tolist() == ["baseline", "worse"]
    assert "the baseline, tfidf + random, has the best mean rank" in get_findings_text(comparison)


def test_with_names_the_saving_is_given_over_the_baseline_with_and_without_them():
    means = {"random": LINEAR_CURVE - 0.1, "a": LINEAR_CURVE}
    unnamed = generate_curves(np.random.default_rng(0), means, 2, noise=0)
    table = build_comparison({"a": [0.2], "b": [0.1]}, without_names=unnamed).ranking.set_index(
        "strategy"
    )
    columns = ["saving", "saving_baseline_unnamed", "saving_both_unnamed"]
    assert table.loc["a", columns].tolist() == pytest.approx(
        compute_expected_saving([0.2, 0.3, 0.1])
    )
    assert table.loc["random", columns].tolist() == pytest.approx(
        compute_expected_saving([0, 0.1, 0])
    )
    assert np.isnan(table.saving_both_unnamed["b"])


def test_intervals_and_verdicts_take_the_corpus_as_their_unit():
    """Trials have no noise here, so a test over trials would find any difference significant."""
    rng = np.random.default_rng(0)
    expected = np.exp(np.log(compute_expected_saving(np.linspace(0.05, 0.3, 999))).mean())
    table = build_comparison({f"s{i}": rng.uniform(0.05, 0.3, 5) for i in range(100)}).ranking[:-1]
    assert np.mean((table.saving_low < expected) & (expected < table.saving_high)) > 0.87
    tables = (build_comparison({"a": rng.normal(0, 0.05, 7)}).ranking for _ in range(10))
    assert sum("unsure" in set(table.verdict) for table in tables) >= 9


def test_a_corpus_on_which_nothing_is_learned_is_reported():
    assert "On c0, no classifier is clearly better" in get_findings_text(
        build_comparison({"a": [0.1]}, whole_pool=0.3)
    )


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_table_compiles_and_fits_in_14_cm_whatever_the_characters_of_names(tmp_path):
    names = ["my_rule", "top 5%", r"a&b#c$d{e\f^g~h<ü"]
    unnamed = generate_curves(np.random.default_rng(0), {"random": LINEAR_CURVE - 0.1}, 2)
    comparison = build_comparison({name: [0.1, -0.1] for name in names}, without_names=unnamed)
    table = latex.format_ranking_table(comparison)
    assert r"tfidf + my\_rule &" in table
    assert r"tfidf + top 5\% &" in table
    (tmp_path / "ranking.tex").write_text(table, "utf-8")
    document = r"\documentclass{article}\setlength{\textwidth}{14cm}"
    document += r"\begin{document}\noindent\input{ranking}\end{document}"
    (tmp_path / "paper.tex").write_text(document)
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    assert result.returncode == 0, result.stdout
    assert b"Overfull" not in result.stdout
