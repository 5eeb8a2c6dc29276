"""Jobs that join the trials into the study's tables, and compute its statistics and figures."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fewlabels.base.arrays import Indices
from fewlabels.base.files import guard_computed_file, write_atomically
from fewlabels.config.settings import ALL_CLASSES, Config
from fewlabels.corpus import store
from fewlabels.corpus.index import LabelIndex
from fewlabels.corpus.splits import split_corpus
from fewlabels.pipeline.jobs.job import Job
from fewlabels.strategies.switch import find_switch_point
from fewlabels.study.curves import Cell, Study
from fewlabels.tables.writing import write_table

CELL_COLUMNS = list(Cell._fields)


def collect_trials(job: Job) -> None:
    config, index = job.config, LabelIndex.load(job.input["labels"])
    ids = pd.array(store.read_column(job.input["documents"], "doc_id"), dtype="str")
    curves = join_curves(job.input.get_all("trials"), config)
    picked = curves.pop("picks")
    _write_parquet(curves, job.output["curves"])

    documents = np.concatenate(picked.tolist())
    picks = curves[[*CELL_COLUMNS, "trial", "round"]].take(
        np.arange(len(curves)).repeat(picked.map(len))
    )
    picks = picks.assign(doc_id=ids.take(documents), label=_get_labels(index, picks, documents))
    _write_parquet(picks, job.output["picks"])

    splits = [
        pd.DataFrame({"trial": trial, "doc_id": ids.take(rows), "part": part})
        for trial in range(config.trials)
        for part, rows in zip(
            ("pool", "test"), split_corpus(index.first_copy, config, trial), strict=True
        )
    ]
    _write_parquet(pd.concat(splits), job.output["splits"])
    _write_parquet(_read_sorted(job.input.get_all("references")), job.output["references"])
    topics = pd.DataFrame(index.count_documents(config.topics), columns=["topic", "documents"])
    topics["visibility"] = (100 * topics.documents / len(index)).round(1)
    write_table(topics, job.output["topics"])


def _get_labels(index: LabelIndex, picks: pd.DataFrame, documents: Indices) -> Any:
    """Return the label of each of `documents` for the topic in that row of `picks`."""
    if index.is_multi_label:
        matrix = index.compute_targets(ALL_CLASSES)
        label_sets = {i: list(compress(index.names, matrix[i])) for i in set(documents.tolist())}
        return [label_sets[i] for i in documents.tolist()]
    labels = np.empty(len(picks), np.intp)
    for topic, rows in picks.groupby("topic").indices.items():
        labels[rows] = index.compute_targets(str(topic))[documents[rows]]
    names = index.names if picks.topic.iloc[0] == ALL_CLASSES else ["negative", "positive"]
    return pd.array(names, dtype="str").take(labels)


def _read_sorted(files: Sequence[Path]) -> pd.DataFrame:
    frame: pd.DataFrame = store.concatenate_tables(files).to_pandas()
    keys = [key for key in (*CELL_COLUMNS, "reference", "trial", "round") if key in frame]
    return frame.sort_values(keys, kind="stable", ignore_index=True)


def join_curves(cells: Sequence[Path], config: Config) -> pd.DataFrame:
    """Join the trials of `cells` and add `switch_round`, the hybrid's first uncertainty round."""
    curves = _read_sorted(cells)
    switches = np.full(len(curves), np.nan)
    hybrid = curves[curves.strategy == "hybrid"]
    rounds, counts, has_model = (
        curves[column].to_numpy() for column in ("round", "n_in_margin", "has_model")
    )
    for positions in hybrid.groupby([*CELL_COLUMNS, "trial"]).indices.values():
        rows = hybrid.index.to_numpy()[positions]
        # Nothing is picked after the last round, so its count cannot cause a switch.
        fitted_rows = rows[:-1][has_model[rows[:-1]]]
        point = find_switch_point(counts[fitted_rows].tolist(), config.hybrid_threshold)
        if point is not None:
            switches[rows] = rounds[fitted_rows[point]] + 1
    return curves.assign(switch_round=pd.Series(switches).astype("Int64"))


def _write_parquet(frame: pd.DataFrame, path: Path) -> None:
    with write_atomically(path) as temporary_path:
        frame.to_parquet(temporary_path, index=False)


def read_parquet(path: Path) -> pd.DataFrame:
    with guard_computed_file(path):
        return pd.read_parquet(path)


def load_study(job: Job) -> Study:
    optional = {
        name: read_parquet(path)
        for name in ("picks", "without_names")
        for path in job.input.get_all(name)
    }
    curves, references = read_parquet(job.input["curves"]), read_parquet(job.input["references"])
    return Study(job.config, curves, references, **optional)


def write_tables(job: Job, tables: dict[str, pd.DataFrame]) -> None:
    for path in job.output.get_all("tables"):
        write_table(tables[path.stem], path)


def compute_statistics(job: Job) -> None:
    from fewlabels.study.tables import compute_study_tables

    write_tables(job, compute_study_tables(load_study(job)))


def measure_names(job: Job) -> None:
    from fewlabels.study.summary import compute_class_name_gain

    curves = join_curves(job.input.get_all("trials"), job.config).drop(columns="picks")
    _write_parquet(curves, job.output["curves"])
    write_table(
        compute_class_name_gain(replace(load_study(job), without_names=curves)), job.output["table"]
    )


def draw_figure(job: Job) -> None:
    from fewlabels.paper.plot_specs import list_plots
    from fewlabels.study import figures, style

    (plot,) = (plot for plot in list_plots(job.config) if plot.name == job.wildcards["figure"])
    style.save_figure(figures.draw_plot(plot, load_study(job)), job.output["png"])
