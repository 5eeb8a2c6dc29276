"""Measure the macro-F1 that tripling the labels adds after the advice to stop.

    python benchmarks/stopping.py CORPORA

A trial takes about two minutes. Embeddings are cached between runs.
"""

import os
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np
import pandas as pd

import simulated_jobs
from fewlabels.base.arrays import create_rng
from fewlabels.base.names import format_class_text
from fewlabels.base.texts import make_text_key
from fewlabels.config.settings import ALL_CLASSES, Config
from fewlabels.corpus.documents import find_first_copies
from fewlabels.features import embeddings, lexical
from fewlabels.features.assembly import get_embedding_weight
from fewlabels.features.catalogue import VIEW_SHARE
from fewlabels.features.views import fit_view
from fewlabels.learning.learner import Learner
from fewlabels.learning.stopping import get_stopping_advice
from fewlabels.models.classifier import ClassNames
from fewlabels.strategies.loading import load_strategy
from fewlabels.study.trial import Task
from harness import create_parser, publish_table

# The rule's constants were tuned on other seeds, and on no corpus that simulated_jobs.py holds out.
CONFIG = Config(seed=2028, features=["combined"])
TEST_SIZE, NOISE_RATE, SMALL_POOL_SIZE = 3000, 0.1, 300
# The topics of the binary tasks: their names, or how many of the largest to take.
TOPICS = {
    "Reuters topics": ["earn", "acq", "money-fx", "grain", "crude"],
    "SMS": ["spam"],
    "Banking77": 5,
    "Nagtegaal": ["1"],
    "scipy-docs": ["stats", "optimize", "signal", "sparse"],
}
RARE_CLASS_CORPUS_NAMES = ["Banking77", "HWU64"]
MULTICLASS_POOL_SIZES = {
    "Stance": 1000,
    "Politeness": 1000,
    "German news": 600,
    "SIB-200 Russian": 600,
    "scipy-docs": 1500,
    "Banking77": 2000,
    "HWU64": 2000,
}
MULTI_LABEL_POOL_SIZES = {"NLU++": 1200, "Reuters topics": 2000, "HWU64 parts": 2000}


class EncodedCorpus(NamedTuple):
    """The labels of a corpus's distinct texts, its fitted feature sources, and their vectors."""

    name: str
    labels: np.ndarray
    sources: tuple
    blocks: tuple

    def factorize_labels(self):
        """Return the sorted class names, and the class index of each text."""
        return np.unique(self.labels, return_inverse=True)

    def draw_split(self, trial, pool_size):
        """Return the rows of the pool and those of the test set."""
        order = create_rng(CONFIG.seed, self.name, trial).permutation(len(self.labels))
        return order[:pool_size], order[pool_size : pool_size + TEST_SIZE]


def encode_corpus(corpora_directory, name):
    rng = np.random.default_rng(simulated_jobs.SEED)
    options = {"size": None} if name in RARE_CLASS_CORPUS_NAMES else {}
    texts, labels = simulated_jobs.sample_corpus(corpora_directory, name, rng, **options)
    distinct_rows = np.unique(find_first_copies(map(make_text_key, texts)))
    texts, labels = texts[distinct_rows].tolist(), labels[distinct_rows]
    cache_directory = simulated_jobs.CACHE_DIRECTORY / name
    sources, blocks = zip(
        lexical.fit(texts, CONFIG), embeddings.fit([], texts, CONFIG, cache_directory), strict=True
    )
    return EncodedCorpus(name, labels, sources, blocks)


def create_tasks(corpus, trial, pool, test, targets, class_names=None):
    """Return a task for each array of class indices or label matrix in `targets`.

    A multi-label task has a class list. In another, a name is used once its class has a label.
    """
    view = fit_view(corpus.blocks, pool, CONFIG.seed, trial, get_embedding_weight(corpus.sources))

    def build_vectors(blocks, rows):
        return blocks[0][rows].append_dense_block(
            view.transform(blocks, rows), VIEW_SHARE["combined"]
        )

    names = None
    if class_names:
        class_texts = list(map(format_class_text, class_names))
        name_blocks = [source.transform(class_texts) for source in corpus.sources]
        name_vectors = build_vectors(name_blocks, np.arange(len(class_names)))
        names = ClassNames(name_vectors, np.arange(len(class_names) if targets[0].ndim == 2 else 0))
    x_pool, x_test = build_vectors(corpus.blocks, pool), build_vectors(corpus.blocks, test)
    return [Task(ALL_CLASSES, trial, x_pool, y[pool], x_test, y[test], names) for y in targets]


def create_binary_tasks(corpus, trial):
    topics = TOPICS[corpus.name]
    if isinstance(topics, int):
        topics = [topic for topic, _ in Counter(corpus.labels).most_common(topics)]
    label_sets = [label if isinstance(label, frozenset) else {label} for label in corpus.labels]
    targets = [np.array([topic in names for names in label_sets], np.intp) for topic in topics]
    return create_tasks(corpus, trial, *corpus.draw_split(trial, 1000), targets)


def create_multiclass_task(corpus, trial, pool_size):
    names, classes = corpus.factorize_labels()
    pool, test = corpus.draw_split(trial, pool_size)
    return create_tasks(corpus, trial, pool, test, [classes], names.tolist())[0]


def create_multi_label_task(corpus, trial, pool_size, noise_rate=0):
    names, (pool, test) = sorted(set().union(*corpus.labels)), corpus.draw_split(trial, pool_size)
    labels, rng = corpus.labels.copy(), create_rng(CONFIG.seed, "noise", trial)
    labels[pool] = simulated_jobs.add_label_noise(labels[pool], noise_rate, rng)
    matrix = np.array([[name in label for name in names] for label in labels], np.int8)
    return create_tasks(corpus, trial, pool, test, [matrix], names)[0]


def create_rare_class_tasks(corpus, trial):
    """Return three binary tasks on a pool of 2,000, each with 30 positives from four intents."""
    _, intents = corpus.factorize_labels()
    rng = create_rng(CONFIG.seed, corpus.name, "rare", trial)
    intent_groups = rng.permutation(intents.max() + 1)[:12].reshape(3, 4)
    order = rng.permutation(len(intents))
    positives = [order[np.isin(intents[order], group)] for group in intent_groups]
    negatives = order[~np.isin(intents[order], intent_groups)]
    pool = rng.permutation(np.concatenate([negatives[:1910], *(rows[:30] for rows in positives)]))
    test = np.concatenate([negatives[1910 : 4 * 1910], *(rows[30:120] for rows in positives)])
    targets = [np.isin(intents, group).astype(np.intp) for group in intent_groups]
    return create_tasks(corpus, trial, pool, test, targets, ["no", "yes"])


def add_label_noise(task):
    """Return `task` with a share NOISE_RATE of its pool labels changed to another class."""
    labels, rng = task.pool_labels, create_rng(CONFIG.seed, "noise", task.trial)
    class_count = labels.max() + 1
    wrong_labels = (labels + rng.integers(1, class_count, len(labels))) % class_count
    is_wrong = rng.random(len(labels)) < NOISE_RATE
    return replace(task, pool_labels=np.where(is_wrong, wrong_labels, labels))


def measure_stop(task, initial_count=0):
    """Return the label count and macro-F1 at the first advice to stop, and the gain of tripling."""
    strategy, pool_size = load_strategy("auto"), len(task.pool)
    config = CONFIG.copy_with(multi_label=task.is_multi_label)
    learner = Learner(task.pool, config, (task.trial,), task.create_classifier(None, config))

    def label_rows(rows):
        learner.teach(rows, task.pool_labels[rows])

    label_rows(np.arange(initial_count))
    while get_stopping_advice(learner).worthwhile:
        label_rows(
            learner.select_batch(strategy, max(10, learner.cumulative_label_counts[-1] // 10))
        )
    label_count, f1 = (
        learner.cumulative_label_counts[-1],
        task.score_predictions(learner.predict(task.test))[1],
    )
    if 3 * label_count >= pool_size:
        label_rows(np.flatnonzero(learner.assess_pool().is_unlabelled))
    while remaining_count := min(3 * label_count, pool_size) - learner.cumulative_label_counts[-1]:
        label_rows(
            learner.select_batch(
                strategy, min(remaining_count, learner.cumulative_label_counts[-1] // 8)
            )
        )
    gain = task.score_predictions(learner.predict(task.test))[1] - f1
    return {"pool_size": pool_size, "label_count": label_count, "f1": 100 * f1, "gain": 100 * gain}


def measure_cases(corpora, trial):
    """Yield the name of a case and the result of `measure_stop`, for each task of one trial."""
    for name in TOPICS:
        tasks = create_binary_tasks(corpora[name], trial)
        for task in tasks:
            yield f"Two classes: {name.removesuffix(' topics')}", measure_stop(task)
        noisy_task = add_label_noise(tasks[trial % len(tasks)])
        yield "10% wrong labels: two classes", measure_stop(noisy_task)
    for name in RARE_CLASS_CORPUS_NAMES:
        for task in create_rare_class_tasks(corpora[name], trial):
            yield f"30 positives from four intents: {name}", measure_stop(task)
    for name, pool_size in MULTICLASS_POOL_SIZES.items():
        task = create_multiclass_task(corpora[name], trial, pool_size)
        yield f"All classes: {name}", measure_stop(task)
        yield "10% wrong labels: all classes", measure_stop(add_label_noise(task))
    task = create_multiclass_task(corpora["Banking77"], trial, 8000)
    yield "2,000 labels at the start: Banking77", measure_stop(task, initial_count=2000)
    for name, pool_size in MULTI_LABEL_POOL_SIZES.items():
        for case, arguments in {
            f"Several labels: {name}": [pool_size],
            "Several labels: small tables": [SMALL_POOL_SIZE],
            "10% wrong labels: several labels": [pool_size // 2, NOISE_RATE],
        }.items():
            yield case, measure_stop(create_multi_label_task(corpora[name], trial, *arguments))


def summarise_cases(results):
    """Yield a published row for each case in `results`, with the noisy cases last."""
    table = pd.DataFrame(result | {"case": case} for case, result in results)
    table = table.sort_values("case", key=lambda case: case.str.contains("wrong"), kind="stable")
    for case, runs in table.groupby("case", sort=False):
        pool_sizes = sorted({runs.pool_size.min(), runs.pool_size.max()})
        stopped_share = (runs.label_count < runs.pool_size).mean()
        yield {
            "case": case,
            "documents": " to ".join(f"{size:,}" for size in pool_sizes),
            "runs": len(runs),
            "stopped before the documents ran out": f"{stopped_share:.0%}",
            "labels": f"{runs.label_count.mean():,.0f}",
            "macro-F1": f"{runs.f1.mean():.1f}",
            "points added by tripling": f"{runs.gain.mean():.1f}",
            "runs with under 3 points added": f"{(runs.gain < 3).mean():.0%}",
        }


def main():
    parser = create_parser(__doc__)
    parser.add_argument("--trials", type=int, default=10, help="the number of runs of each task")
    arguments = parser.parse_args()
    names = TOPICS | MULTICLASS_POOL_SIZES | MULTI_LABEL_POOL_SIZES
    corpora = {name: encode_corpus(arguments.corpora_directory, name) for name in names}
    results = [r for trial in range(arguments.trials) for r in measure_cases(corpora, trial)]
    publish_table("when_to_stop", pd.DataFrame(summarise_cases(results)))


if __name__ == "__main__":
    main()
