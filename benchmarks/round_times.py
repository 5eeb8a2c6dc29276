"""Measure each strategy's CPU seconds a round, on the first trial of the strategies' benchmark.

    python benchmarks/round_times.py

Run examples/benchmark-strategies.yaml first, since this reads that study's features. A round is
picking a batch, refitting the classifier, and scoring the pool and the test set, on one thread.
"""

import time

import pandas as pd
from threadpoolctl import threadpool_limits

from fewlabels.base.plugins import get_entry_name
from fewlabels.config.settings import ALL_CLASSES
from fewlabels.pipeline import grid
from fewlabels.pipeline.jobs.job import Job, NamedFiles
from fewlabels.pipeline.jobs.trials import generate_tasks
from fewlabels.pipeline.studies import load_studies
from fewlabels.strategies.loading import load_strategy
from fewlabels.study.trial import run_trial
from harness import ROOT, publish_table

CONFIG_PATHS = [ROOT / "examples" / f"benchmark{suffix}.yaml" for suffix in ("", "-strategies")]


def load_first_task(directory, config):
    """Return the first trial's task with `combined` features, from the study in `directory`."""
    paths = {
        "labels": "corpus/labels.npz",
        "classes": "corpus/classes.json",
        "vectors": "features/lexical.npz",
        "names": "names/lexical.npz",
        "views": f"views/combined/{grid.list_spans(config)[0]}.npz",
    }
    inputs = NamedFiles({name: str(directory / path) for name, path in paths.items()})
    job = Job(inputs, NamedFiles({}), {"features": "combined"}, config)
    _, task = next(generate_tasks(job, [ALL_CLASSES]))
    return task


def measure_round_seconds(task, strategy, config):
    (m,) = config.m_values
    start = time.process_time()
    round_count = len(list(run_trial(task, strategy, m, config)))
    return (time.process_time() - start) / round_count


def main():
    _, studies = load_studies(CONFIG_PATHS, {})
    rows = []
    for index, (name, config) in enumerate(studies.items()):
        directory = ROOT / "results" / name
        for entry in config.strategies:
            strategy = load_strategy(entry)
            with threadpool_limits(1):
                if index == 0:  # An untimed run imports libraries and loads compiled functions.
                    task = load_first_task(directory, config)
                    measure_round_seconds(task, strategy, config.copy_with(rounds=1))
                # A new task has none of the values that the previous strategy cached.
                task = load_first_task(directory, config)
                seconds = measure_round_seconds(task, strategy, config)
            rows.append((directory.name, get_entry_name(entry), round(seconds, 4)))
            print(*rows[-1], flush=True)
    publish_table("round_times", pd.DataFrame(rows, columns=["corpus", "strategy", "seconds"]))


if __name__ == "__main__":
    main()
