"""Compare our strategies with those of small-text and scikit-activeml, on Reuters.

    ./run --group peers python benchmarks/peers.py

Both sides get the same pool, starting documents and SVM. F1 comes from each side's own trials. In
every round of the peer's trial, our strategy also picks twice, which gives its overlap with the
peer and with itself.
"""

from dataclasses import replace
from time import process_time

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import peer_strategies as peer
from fewlabels.config.settings import Config
from fewlabels.corpus import reuters, reuters_files
from fewlabels.corpus.index import LabelIndex
from fewlabels.corpus.splits import split_corpus
from fewlabels.features import tfidf
from fewlabels.strategies.loading import Strategy, load_strategy
from fewlabels.study.trial import Task, run_trial
from harness import publish_table

CONFIG = Config(start="balanced")
TOPICS = ("earn", "acq", "money-fx", "grain", "crude")
TRIALS_PER_TOPIC = 4
BATCH_SIZE = 10
NO_MODEL_SUFFIX = ", no model"
COMPARISONS = [
    ("uncertainty", "small-text BreakingTies", peer.query_breaking_ties),
    ("uncertainty", "scikit-activeml UncertaintySampling", peer.query_margin_sampling),
    (
        "information_density",
        "scikit-activeml UncertaintySampling, weighted",
        peer.query_weighted_entropy,
    ),
    ("coreset", "small-text greedy_coreset", peer.query_small_text_coreset),
    ("coreset", "scikit-activeml CoreSet", peer.query_activeml_coreset),
    ("diverse_minibatch", "scikit-activeml Clue, prefiltered", peer.query_clue),
    ("badge", "scikit-activeml Badge", peer.query_badge),
    ("typiclust", "scikit-activeml TypiClust", peer.query_typiclust),
    ("uncertainty_herding" + NO_MODEL_SUFFIX, "scikit-activeml MaxHerding", peer.query_max_herding),
]


def generate_tasks():
    """Yield a task for each trial, with its own split so that trials are independent."""
    documents = reuters.parse_archive(reuters_files.fetch_archive(CONFIG.reuters_mirrors)).documents
    _, features = tfidf.fit([d.text for d in documents], CONFIG)
    index = LabelIndex.from_documents(documents)
    for trial, topic in enumerate(TOPICS * TRIALS_PER_TOPIC):
        pool, test = split_corpus(index.first_copy, CONFIG, trial)
        labels = index.compute_targets(topic)
        yield Task(topic, trial, features[pool], labels[pool], features[test], labels[test])


def project_onto_span(pool):
    """Return `pool` in a basis of its own span: dense, as the peers need, with few columns.

    Every length, distance and inner product is unchanged.
    """
    eigenvalues, eigenvectors = np.linalg.eigh(pool.gram(pool))
    return eigenvectors * np.sqrt(eigenvalues.clip(min=0))


def load_our_strategy(name):
    function = load_strategy(name.removesuffix(NO_MODEL_SUFFIX)).function
    if name.endswith(NO_MODEL_SUFFIX):
        return lambda state: function(replace(state, model=None))
    if name == "uncertainty":
        # The learner scores the pool beforehand. The peers' time includes that, so ours must.
        return lambda state: function(
            replace(state, distance=state.model.classify(state.features)[1])
        )
    return function


def time_call(function, *arguments):
    """Return the result of the call, and its CPU time in milliseconds."""
    start = process_time()
    return function(*arguments), 1000 * (process_time() - start)


def compute_overlap(first, second, x):
    """Return the share of the batch `first` that is in `second`. Duplicate texts are equal."""
    return np.mean((x[first] @ x[second].T).max(axis=1) > 1 - 1e-9)


def measure_mean_f1(task, function):
    trial = run_trial(task, Strategy("compared", function), BATCH_SIZE, CONFIG)
    return np.mean([point.f1 for _, point in trial])


def compare_strategies(task, x, our_strategy, peer_strategy):
    round_records = []

    def pick_and_compare(state):
        picks, their_ms = time_call(peer_strategy, state, x)
        our_picks, our_ms = time_call(our_strategy, state)
        repeated_picks = our_strategy(state)
        round_records.append(
            {
                "overlap": compute_overlap(our_picks, picks, x),
                "self_overlap": compute_overlap(our_picks, repeated_picks, x),
                "our_ms": our_ms,
                "their_ms": their_ms,
            }
        )
        return picks

    scores = {
        "our_f1": measure_mean_f1(task, our_strategy),
        "their_f1": measure_mean_f1(task, pick_and_compare),
    }
    return scores | pd.DataFrame(round_records).mean().to_dict()


def main():
    rows = []
    for task in generate_tasks():
        x = project_onto_span(task.pool)
        for name, peer_name, peer_strategy in COMPARISONS:
            result = compare_strategies(task, x, load_our_strategy(name), peer_strategy)
            rows.append({"ours": name, "peer": peer_name} | result)
    trials = pd.DataFrame(rows).eval("f1_difference = our_f1 - their_f1")
    groups = trials.groupby(["ours", "peer"], sort=False)
    mean, standard_error = groups.mean(), groups.f1_difference.sem()
    table = pd.DataFrame(
        {
            "overlap": mean.overlap.map("{:.0%}".format),
            "with itself": mean.self_overlap.map("{:.0%}".format),
            "our F1": mean.our_f1.map("{:.3f}".format),
            "their F1": mean.their_f1.map("{:.3f}".format),
            "difference": mean.f1_difference.map("{:z.3f}".format)
            + standard_error.map(" ± {:.3f}".format),
            "our ms": mean.our_ms.map("{:.1f}".format),
            "their ms": mean.their_ms.map("{:.1f}".format),
        }
    )
    publish_table("peers", table.reset_index())


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
