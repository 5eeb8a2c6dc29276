"""Scores by round, areas under the curves, and paired comparisons of methods."""

from collections import defaultdict
from itertools import combinations

import pandas as pd

from fewlabels.study import budget
from fewlabels.study.curves import Cells, Method, Study
from fewlabels.study.inference import ALPHA, adjust_p_values, compute_mean_columns, estimate_mean


def tabulate_rounds(cells: Cells) -> pd.DataFrame:
    tables = []
    for cell, curve in cells.items():
        columns = cell._asdict() | {"round": range(len(curve.n_labels)), "n_labels": curve.n_labels}
        for metric in curve.metrics:
            columns |= compute_mean_columns(metric, curve[metric])
            references = curve.compute_reference_means(metric)
            columns |= {f"{metric}_{name}": score for name, score in references.items()}
        columns |= compute_mean_columns("n_in_margin", curve["n_in_margin"])
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def tabulate_areas(cells: Cells) -> pd.DataFrame:
    return pd.DataFrame(
        cell._asdict()
        | {"metric": metric}
        | compute_mean_columns("area", curve.compute_areas(metric))
        | compute_mean_columns("final", curve[metric][:, -1])
        | curve.compute_reference_means(metric)
        for cell, curve in cells.items()
        for metric in curve.metrics
    )


def compare_methods(cells: Cells) -> pd.DataFrame:
    """Test each pair of methods of a topic and m. Each metric and measure forms a Holm family."""
    groups = defaultdict(list)
    for cell, curve in cells.items():
        for metric in curve.metrics:
            groups[cell.topic, cell.m, metric, "area"].append((cell, curve.compute_areas(metric)))
            groups[cell.topic, cell.m, metric, "final"].append((cell, curve[metric][:, -1]))
    rows = [
        (*key, *cell.method, *other.method, *map(float, estimate_mean(sample - other_sample)))
        for key, group in groups.items()
        for (cell, sample), (other, other_sample) in combinations(group, 2)
    ]
    columns = ["topic", "m", "metric", "measure", *Method._fields]
    columns += [*(f"other_{name}" for name in Method._fields), "difference", "low", "high", "p"]
    table = pd.DataFrame(rows, columns=columns)
    table["p_holm"] = table.groupby(["metric", "measure"]).p.transform(adjust_p_values)
    return table.assign(different=table.p_holm < ALPHA)


def compute_class_name_gain(study: Study) -> pd.DataFrame:
    """Compare the curves with and without class names, for each method that ran both ways."""
    rows = []
    for cell, unnamed_curve in study.cells_without_names.items():
        curve = study.cells[cell]
        areas, unnamed_areas = curve.compute_areas("f1"), unnamed_curve.compute_areas("f1")
        rows.append(
            cell._asdict()
            | {"area": areas.mean(), "area_without_names": unnamed_areas.mean()}
            | compute_mean_columns("gain", areas - unnamed_areas)
            | budget.compute_saving_columns("saving", curve, unnamed_curve, cell.m)
        )
    return pd.DataFrame(rows)
