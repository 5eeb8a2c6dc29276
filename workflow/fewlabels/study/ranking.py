"""Methods compared across corpora, with the corpus as the sampling unit (Demšar 2006, JMLR 7)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from fewlabels.base.arrays import Floats
from fewlabels.study import budget
from fewlabels.study.curves import Method, Study, get_overall_topic
from fewlabels.study.inference import ALPHA, adjust_p_values, compute_mean_columns, estimate_mean

METHOD_COLUMNS = list(Method._fields)
OTHER_METHOD_COLUMNS = [f"other_{name}" for name in METHOD_COLUMNS]
OUTCOME_COLUMNS = ["wins", "ties", "losses"]
_SAVING_HEADINGS_WITH_NAMES = {
    "saving": "Saving, both with names",
    "saving_baseline_unnamed": "Saving, baseline without names",
    "saving_both_unnamed": "Saving, both without names",
}


@dataclass(frozen=True)
class Comparison:
    """The results of the same methods on several corpora."""

    studies: dict[str, Study]
    baseline: Method

    @property
    def saving_headings(self) -> dict[str, str]:
        """The heading of each saving column. There are three if any study has class names."""
        has_names = any(study.without_names is not None for study in self.studies.values())
        return _SAVING_HEADINGS_WITH_NAMES if has_names else {"saving": "Saving"}

    def format_method(self, row: Any) -> str:
        """Name a Method or a table's row, as in "lsa + auto" if every classifier is the SVM."""
        if set(self.by_corpus.classifier) == {"svm"}:
            return f"{row.features} + {row.strategy}"
        return f"{row.features} + {row.classifier} + {row.strategy}"

    @cached_property
    def by_corpus(self) -> pd.DataFrame:
        """Each method's results on each corpus, with intervals over the trials."""
        table = pd.DataFrame(row for name in self.studies for row in self._summarize_corpus(name))
        ranks = table.area.round(12).groupby([table.corpus, table.m]).rank(ascending=False)
        table.insert(5, "rank", ranks)
        return table

    @cached_property
    def groups(self) -> dict[str, pd.DataFrame]:
        """The rows that are ranked together: those of each m, or all if each corpus has one m."""
        table = self.by_corpus
        if table.groupby("corpus").m.nunique().max() == 1:
            return {" or ".join(map(str, sorted(set(table.m)))): table}
        return {str(m): rows for m, rows in table.groupby("m")}

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """A row for each ordered pair of methods. The pairs of one m form a Holm family."""
        rows = []
        for m, group in self.groups.items():
            areas = _get_areas_by_method(group)
            pairs = list(combinations(areas, 2))
            p_values = [_compute_wilcoxon_p(areas[a] - areas[b]) for a, b in pairs]
            for pair, p, p_holm in zip(pairs, p_values, adjust_p_values(p_values), strict=True):
                for method, other in (pair, pair[::-1]):
                    differences = areas[method] - areas[other]
                    outcomes = _count_outcomes(differences).values()
                    rows.append((*method, m, *other, *outcomes, differences.mean(), p, p_holm))
        columns = [*METHOD_COLUMNS, "m", *OTHER_METHOD_COLUMNS, *OUTCOME_COLUMNS]
        table = pd.DataFrame(rows, columns=[*columns, "difference", "p", "p_holm"])
        return table.assign(different=table.p_holm < ALPHA)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """A row for each m and method, best first. The tests of one m form a Holm family."""
        rows = [row for m, group in self.groups.items() for row in self._rank_methods(m, group)]
        # Only the baseline's row is certain to have every column.
        columns = next(list(row) for row in rows if row["verdict"] == "baseline")
        return pd.DataFrame(rows, columns=columns)

    @property
    def min_corpus_count(self) -> int:
        """The fewest corpora for which winning on all (p = 2 / 2ⁿ) passes Holm's correction."""
        test_count = self.by_corpus.groupby(METHOD_COLUMNS).ngroups - 1
        return math.floor(math.log2(2 * test_count / ALPHA)) + 1

    def _rank_methods(self, m: str, group: pd.DataFrame) -> list[dict[str, Any]]:
        areas, rows = _get_areas_by_method(group), []
        others = [method for method in areas if method != self.baseline]
        p_values = [_compute_wilcoxon_p(areas[other] - areas[self.baseline]) for other in others]
        p_holm = dict(zip(others, adjust_p_values(p_values), strict=True))
        for method in areas:
            results = group[(group[METHOD_COLUMNS] == list(method)).all(axis=1)]
            row = method._asdict() | {"m": m, "corpora": len(results)}
            row |= {"mean_rank": results["rank"].mean(), "area": results.area.mean()}
            row["final_f1"] = results.final_f1.mean()
            for column in self.saving_headings:
                if results[column].notna().all():
                    row |= _average_savings(column, results)
            differences, p = areas[method] - areas[self.baseline], p_holm.get(method, np.nan)
            row |= _count_outcomes(differences)
            rows.append(row | {"p_holm": p, "verdict": self._get_verdict(differences, p)})
        return sorted(rows, key=lambda row: (row["mean_rank"], -row["area"]))

    def _get_verdict(self, differences: Floats, p: float) -> str:
        if np.isnan(p):
            return "baseline"
        if p < ALPHA:
            return "better" if np.median(differences) > 0 else "worse"
        return "too few corpora" if len(differences) < self.min_corpus_count else "unsure"

    def _summarize_corpus(self, corpus: str) -> Iterator[dict[str, Any]]:
        named, unnamed = self.studies[corpus].cells, self.studies[corpus].cells_without_names
        # The cells of the method and of the baseline, for each saving column.
        sources = (named, named), (named, unnamed), (unnamed, unnamed)
        for cell in (cell for cell in named if cell.topic == get_overall_topic(named)):
            curve, baseline = named[cell], cell._replace(**self.baseline._asdict())
            final_f1 = curve["f1"][:, -1]
            row = {"corpus": corpus, **cell.method._asdict(), "m": cell.m}
            row |= compute_mean_columns("area", curve.compute_areas("f1"))
            row |= compute_mean_columns("final_f1", final_f1)
            row |= compute_mean_columns("final_lead", final_f1 - named[baseline]["f1"][:, -1])
            row["fall"] = curve.compute_largest_fall("f1")
            if "f1_no_labels" in curve.columns:
                row["no_labels_f1"] = curve["f1_no_labels"].mean()
                row["first_batch_f1"] = curve["f1"][:, 0].mean()
            if unnamed is not named and cell in unnamed:
                row["shortfall"] = curve.compute_largest_shortfall(unnamed[cell], "f1")
            for name, (cells, others) in zip(self.saving_headings, sources, strict=False):
                if cell in cells:
                    row |= budget.compute_saving_columns(
                        name, cells[cell], others[baseline], cell.m
                    )
            yield row


def compute_ranking_tables(comparison: Comparison) -> dict[str, pd.DataFrame]:
    return {
        "ranking": comparison.ranking,
        "ranking_by_corpus": comparison.by_corpus,
        "ranking_pairs": comparison.pairs,
    }


def _get_areas_by_method(group: pd.DataFrame) -> dict[Method, Floats]:
    table: Any = group.pivot_table("area", METHOD_COLUMNS, "corpus")
    return dict(zip(map(Method._make, table.index), table.to_numpy(), strict=True))


def _count_outcomes(differences: Floats) -> dict[str, int]:
    """Count wins, ties and losses from each corpus's difference in mean area."""
    wins = int(np.sum(differences > budget.F1_TOLERANCE))
    losses = int(np.sum(differences < -budget.F1_TOLERANCE))
    return {"wins": wins, "ties": len(differences) - wins - losses, "losses": losses}


def _compute_wilcoxon_p(differences: Floats) -> float:
    # The import takes half a second, and the report of a single corpus does not need it.
    from scipy.stats import wilcoxon

    nonzero = differences[np.abs(differences) > 1e-12]
    return float(wilcoxon(nonzero).pvalue) if len(nonzero) > 1 else 1.0


def _average_savings(column: str, rows: pd.DataFrame) -> dict[str, Any]:
    """Return the geometric mean of `column` over the corpora, with its t-interval, as columns.

    If the goal is not reached on some corpus, the saving there is only an upper bound. It may be
    as low as zero, and so may the mean, which is therefore NaN.
    """
    saving = budget.Interval(*np.exp(estimate_mean(np.log(rows[column].to_numpy()))[:3]))
    unreached_count = int(rows[f"{column}_is_upper_bound"].sum())
    if unreached_count:
        saving = budget.Interval(low=0.0)
    return saving.to_columns(column) | {
        f"{column}_is_upper_bound": unreached_count > 0,
        f"{column}_corpora_not_reached": unreached_count,
    }
