"""Jobs that run the trials of a cell, and score the references that they are compared with."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from fewlabels.base.arrays import Indices
from fewlabels.base.files import guard_computed_file, write_atomically
from fewlabels.base.vectors import Vectors
from fewlabels.corpus import store
from fewlabels.corpus.index import LabelIndex
from fewlabels.corpus.splits import split_corpus
from fewlabels.features.catalogue import VIEW_SHARE
from fewlabels.models.classifier import ClassNames
from fewlabels.pipeline import grid
from fewlabels.pipeline.jobs.job import Job
from fewlabels.strategies.loading import load_strategy
from fewlabels.study.references import compute_reference_scores
from fewlabels.study.trial import Task, run_trial


def run_trials(job: Job) -> None:
    config, cell, m = job.config, job.wildcards, int(job.wildcards["m"])
    topic = grid.get_topic_directories(config)[cell["topic"]]
    classifier = grid.find_entry(cell["classifier"], config.classifiers)
    strategy = load_strategy(grid.find_entry(cell["strategy"], config.strategies))
    keys = {"topic": topic, **{key: cell[key] for key in ("features", "classifier", "strategy")}}
    rows = [
        {**keys, "m": m, "trial": task.trial, **point.to_columns(), "picks": pool[picks]}
        for pool, task in generate_tasks(job, [topic])
        for picks, point in run_trial(task, strategy, m, config, classifier)
    ]
    _write_parquet(pa.Table.from_pylist(rows), job.output["trials"])


def fit_references(job: Job) -> None:
    config, keys = job.config, {key: job.wildcards[key] for key in ("features", "classifier")}
    tasks = (task for _, task in generate_tasks(job, config.tasks))
    scored = compute_reference_scores(
        tasks, config, grid.find_entry(keys["classifier"], config.classifiers)
    )
    rows = [
        {"topic": row.topic, **keys} | {k: v for k, v in row._asdict().items() if v is not None}
        for row in scored
    ]
    _write_parquet(pa.Table.from_pylist(rows), job.output["references"])


def join_trials(job: Job) -> None:
    _write_parquet(store.concatenate_tables(job.input.get_all("parts")), job.output["trials"])


def _write_parquet(table: pa.Table, path: Path) -> None:
    with write_atomically(path) as temporary_path:
        pq.write_table(table, temporary_path)


def generate_tasks(job: Job, topics: Sequence[str]) -> Iterator[tuple[Indices, Task]]:
    """Yield the corpus indices of the pool and the task, for each trial and topic."""
    index = LabelIndex.load(job.input["labels"])
    classes = {topic: index.compute_targets(topic) for topic in topics}
    vectors, names = Vectors.load(job.input.get_all("vectors")[0]), None
    if name_paths := job.input.get_all("names"):
        with guard_computed_file(job.input["classes"]) as classes_path:
            declared = np.array(json.loads(classes_path.read_bytes())["declared"], np.intp)
        names = Vectors.load(name_paths[0])

    def append_view(part: str, sparse: Vectors) -> Vectors:
        if not job.input.get_all("views"):
            return sparse
        with guard_computed_file(job.input["views"]) as path, np.load(path) as views:
            return sparse.append_dense_block(views[part], VIEW_SHARE[job.wildcards["features"]])

    for trial in job.iterate_trials():
        pool, test = split_corpus(index.first_copy, job.config, trial)
        pool_vectors = append_view(f"pool{trial}", vectors[pool])
        test_vectors = append_view(f"test{trial}", vectors[test])
        class_names = (
            None if names is None else ClassNames(append_view(f"names{trial}", names), declared)
        )
        for topic, labels in classes.items():
            task = Task(
                topic, trial, pool_vectors, labels[pool], test_vectors, labels[test], class_names
            )
            yield pool, _add_guesses(task, index, np.concatenate([pool, test]))


def _add_guesses(task: Task, index: LabelIndex, documents: Indices) -> Task:
    """Return `task` with any guesses that the corpus has for its pool and test `documents`."""
    if index.guesses is None:
        return task
    from fewlabels.study.guesses import GuessTask

    confidences = None if index.guess_confidences is None else index.guess_confidences[documents]
    values = [index.guesses[document] for document in documents.tolist()]
    return GuessTask.from_task(task, values, confidences, index.names)
