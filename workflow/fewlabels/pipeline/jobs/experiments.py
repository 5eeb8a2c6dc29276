"""Jobs that run the trials of the multiverse and of the diagnosis.

One job runs several cells, because a cell of a few rounds takes less time than its scheduling.
"""

from collections.abc import Iterator, Sequence
from itertools import product

import pyarrow as pa
import pyarrow.parquet as pq

from fewlabels.base.files import write_atomically
from fewlabels.base.vectors import Vectors
from fewlabels.config.settings import Config
from fewlabels.corpus.index import LabelIndex
from fewlabels.corpus.splits import split_corpus
from fewlabels.paper import scope
from fewlabels.paper.scope import RANDOM, REPRESENTATIVE, UNCERTAINTY
from fewlabels.paper.variants import sample_combinations
from fewlabels.pipeline.jobs.job import Job
from fewlabels.strategies.loading import load_strategy
from fewlabels.study.trial import Task, run_trial


def run_combination(job: Job) -> None:
    """Run the first phase of the three strategies that the main claim compares."""
    config = scope.get_experiment_config(job.config).copy_with(
        rounds=scope.count_phase_rounds(job.config.rounds),
        **sample_combinations()[int(job.wildcards["combination"])],
    )
    _write_curves(job, config, [(RANDOM, 1.0), (UNCERTAINTY, 1.0), (REPRESENTATIVE, 1.0)])


def run_margin_fractions(job: Job) -> None:
    sample = scope.list_samples(job.config)[job.wildcards["sample"]]
    config = scope.get_experiment_config(job.config)
    config = config.copy_with(
        seed=config.seed + sample.seed_offset,
        topics=sample.held_out_topics or config.topics,
        m_values=(int(job.wildcards["batch_size"]),),
    )
    fractions = [(REPRESENTATIVE, fraction) for fraction in scope.MARGIN_FRACTIONS]
    _write_curves(job, config, [(RANDOM, 1.0), (UNCERTAINTY, 1.0), *fractions])


def _write_curves(job: Job, config: Config, methods: Sequence[tuple[str, float]]) -> None:
    """Run `methods`, pairs of a strategy and a `margin_fraction`, on every topic, m and trial."""
    rows = []
    for task in generate_tasks(job, config):
        for m, (name, fraction) in product(config.m_values, methods):
            keys = {"topic": task.topic, "features": "tfidf", "classifier": "svm", "strategy": name}
            points = run_trial(
                task, load_strategy(name), m, config.copy_with(margin_fraction=fraction)
            )
            rows += [
                {
                    **keys,
                    "margin_fraction": fraction,
                    "m": m,
                    "trial": task.trial,
                    **point.to_columns(),
                }
                | {"positive_share": (task.pool_labels[picks] == 1).mean()}
                for picks, point in points
            ]
    with write_atomically(job.output["curves"]) as temporary_path:
        pq.write_table(pa.Table.from_pylist(rows), temporary_path)


def generate_tasks(job: Job, config: Config) -> Iterator[Task]:
    """Yield the task of each trial and topic of `config`, which may differ from the job's."""
    index, vectors = LabelIndex.load(job.input["labels"]), Vectors.load(job.input["vectors"])
    targets = {topic: index.compute_targets(topic) for topic in config.tasks}
    for trial in range(config.trials):
        pool, test = split_corpus(index.first_copy, config, trial)
        pool_vectors, test_vectors = vectors[pool], vectors[test]
        for topic, labels in targets.items():
            yield Task(topic, trial, pool_vectors, labels[pool], test_vectors, labels[test])
