"""Times one trial in fewlabels, in the single script's loop and in two libraries."""

import time
from collections import defaultdict
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

import single_script
from fewlabels.base.vectors import Vectors
from fewlabels.config.settings import Config
from fewlabels.strategies.loading import load_strategy
from fewlabels.study.trial import Task, run_trial
from peer_trials import run_activeml_trial, run_small_text_trial

TRIAL_COUNT = 4


def measure_trial_seconds(reuters_directory):
    """Return a trial's mean seconds by (strategy, implementation), over five topics and both m.

    Every implementation gets the single script's matrix and splits.
    """
    texts, topics = single_script.read_stories(reuters_directory)
    x = single_script.vectorize_texts(texts)
    x.sort_indices()
    vectors, config = Vectors.from_matrix(x), Config(start="balanced")

    def run_fewlabels(y, strategy, m, trial):
        pool, test, _, _ = single_script.draw_split(y, m, trial)
        task = Task("topic", trial, vectors[pool], y[pool], vectors[test], y[test])
        list(run_trial(task, load_strategy(strategy), m, config))

    def run_peer(run_peer_trial, y, strategy, m, trial, **options):
        pool, test, initial_rows, _ = single_script.draw_split(y, m, trial)
        run_peer_trial(
            x[pool], y[pool], x[test], y[test], initial_rows, m, config.rounds, **options
        )

    run_script = partial(single_script.run_trial, x)
    run_small_text = partial(run_peer, run_small_text_trial)
    runners = {
        ("uncertainty", "fewlabels"): run_fewlabels,
        ("uncertainty", "the script's loop"): run_script,
        ("uncertainty", "small-text, its own classifier"): partial(
            run_small_text, use_own_svm=True
        ),
        ("uncertainty", "small-text, a quicker classifier"): run_small_text,
        ("uncertainty", "scikit-activeml"): partial(run_peer, run_activeml_trial),
        ("representative", "fewlabels"): run_fewlabels,
        ("representative", "the script's loop"): run_script,
    }
    seconds = defaultdict(list)
    with threadpool_limits(1):
        for topic in single_script.TOPICS:
            y = np.array([topic in names for names in topics], int)
            for m in single_script.M_VALUES:
                for (strategy, implementation), run in runners.items():
                    run(y, strategy, m, TRIAL_COUNT)  # An untimed warm-up.
                    start = time.perf_counter()
                    for trial in range(TRIAL_COUNT):
                        run(y, strategy, m, trial)
                    elapsed_seconds = time.perf_counter() - start
                    seconds[strategy, implementation].append(elapsed_seconds / TRIAL_COUNT)
    return {key: np.mean(values) for key, values in seconds.items()}
