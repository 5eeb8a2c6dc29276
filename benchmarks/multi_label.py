"""Compare multi-label methods from a cold start, and publish multi_label.csv.

    ./run --group peers python benchmarks/multi_label.py CORPORA

Within a trial, all methods get the same pool and test set. No test text was used in development.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix
from scipy.special import expit
from small_text.query_strategies.multi_label import CategoryVectorInconsistencyAndRanking

from corpora import read_documents
from fewlabels.base.arrays import UNKNOWN_LABEL
from fewlabels.base.names import format_class_text
from fewlabels.config.settings import Config
from fewlabels.features import embeddings, lexical
from fewlabels.features.assembly import Features
from fewlabels.features.views import fit_view
from fewlabels.learning.learner import Learner
from fewlabels.learning.metrics import compute_macro_and_micro_f1
from fewlabels.models import svm
from fewlabels.models.binary_relevance import BinaryRelevanceClassifier
from fewlabels.models.catalogue import make_classifier
from fewlabels.models.classifier import ClassNames
from fewlabels.models.examples import KernelCache
from fewlabels.strategies.loading import Strategy, load_strategy
from fewlabels.study.budget import F1_TOLERANCE, find_crossings
from harness import ROOT, create_parser, publish_table

CONFIG = Config(multi_label=True, seed=2027)
TRIAL_COUNT, BATCH_SIZE, BATCH_COUNT = 5, 20, 12
REPORTED_LABEL_COUNTS = (20, 60, 240)


class Corpus(NamedTuple):
    """The first `test_size` shuffled texts are the test set, and pools come from the next ones."""

    class_count: int | None
    test_size: int
    pool_size: int
    sample_size: int


# Development used the NLU++ texts after the test set, and Reuters stories after the sample.
CORPORA = {
    "NLU++": Corpus(None, 647, 1300, 2047),
    "Reuters": Corpus(30, 1800, 2000, 4000),
    "HWU64": Corpus(None, 1800, 2000, 4000),
}


class Method(NamedTuple):
    features: str
    strategy: str
    has_names: bool
    is_plain: bool = True


# The first is the baseline of the savings.
METHODS = {
    "usual practice": Method("embeddings", "uncertainty", False),
    "the same with `combined`": Method("combined", "uncertainty", False),
    "usual practice with names": Method("embeddings", "uncertainty", True),
    "small-text": Method("embeddings", "small-text", False),
    "small-text with names": Method("embeddings", "small-text", True),
    "fewlabels, no list": Method("combined", "auto", False, is_plain=False),
    "fewlabels": Method("combined", "auto", True, is_plain=False),
}


class FittedClassifier(NamedTuple):
    """Gives small-text the round's probabilities. Its data set is an array of pool indices."""

    state: object

    def predict_proba(self, rows):
        return expit(self.state.model.scores(self.state.features[rows]))


def query_small_text(state):
    """Run the only multi-label strategy of small-text 1.4.1 (Reyes et al. 2018)."""
    if state.model is None or len(state.labelled) == 0:
        return state.sample(state.unlabelled, state.m)
    rows, labels = np.arange(len(state.features)), csr_matrix(state.labels, dtype=int)
    return CategoryVectorInconsistencyAndRanking(pbar=None).query(
        FittedClassifier(state), rows, state.unlabelled, state.labelled, labels, n=state.m
    )


def read_sample(corpora_directory, name):
    """Return the shuffled texts, their LabelMatrix and the class names."""
    documents, corpus = read_documents(corpora_directory, name), CORPORA[name]
    # An HWU64 intent such as alarm_query is a scenario and an action.
    label_sets = [d.labels[0].split("_", 1) if name == "HWU64" else d.labels for d in documents]
    counts = Counter(label for label_set in label_sets for label in label_set)
    classes = [label for label, _ in counts.most_common(corpus.class_count)]
    rows = np.random.default_rng(CONFIG.seed).permutation(len(documents))[: corpus.sample_size]
    labels = np.array([[label in label_sets[row] for label in classes] for row in rows], np.int8)
    return [documents[row].text.strip() for row in rows], labels, classes


def fit_svm(examples):
    return svm.fit(examples.documents, examples.labels, examples.kernel, CONFIG.C, CONFIG.bias)


def run_method(method, trial, pool, labels, test, test_labels, name_vectors):
    """Return the macro-F1 and the micro-F1 after each batch."""
    names = ClassNames(name_vectors, np.arange(len(name_vectors) if method.has_names else 0))
    if method.is_plain:
        classifier = BinaryRelevanceClassifier(fit_svm, KernelCache(pool), names)
    else:
        classifier = make_classifier("svm", pool, CONFIG, names)
    if method.strategy == "small-text":
        strategy = Strategy(method.strategy, query_small_text)
    else:
        strategy = load_strategy(method.strategy)
    learner, scores = Learner(pool, CONFIG, (trial,), classifier), []
    for _ in range(BATCH_COUNT):
        picks = learner.select_batch(strategy, BATCH_SIZE)
        answers = labels[picks]
        if not (method.is_plain or method.has_names):
            # As in a labelling job, a class is unknown until the batch in which it is first used.
            answers[:, ~labels[np.append(learner.labelled, picks)].any(axis=0)] = UNKNOWN_LABEL
        learner.teach(picks, answers)
        scores.append(compute_macro_and_micro_f1(test_labels, learner.predict(test)))
    return scores


def measure_corpus(corpora_directory, name):
    """Return the scores, with the shape (trials, methods, batches, 2)."""
    corpus, (texts, labels, classes) = CORPORA[name], read_sample(corpora_directory, name)
    cache_directory = ROOT / "results" / "multi-label" / name
    fitted = lexical.fit(texts, CONFIG), embeddings.fit([], texts, CONFIG, cache_directory)
    sources, blocks = zip(*fitted, strict=True)
    name_blocks = [source.transform(list(map(format_class_text, classes))) for source in sources]
    test, scores = np.arange(corpus.test_size), []
    for trial in range(TRIAL_COUNT):
        rng = np.random.default_rng([CONFIG.seed, trial])
        pool = rng.permutation(np.arange(corpus.test_size, len(texts)))[: corpus.pool_size]
        features = Features("combined", sources, fit_view(blocks, pool, CONFIG.seed, trial), "")
        vectors_by_kind = {
            "embeddings": (blocks[1], name_blocks[1]),
            "combined": (features.join_blocks(blocks), features.join_blocks(name_blocks)),
        }
        scores.append([])
        for method in METHODS.values():
            vectors, names = vectors_by_kind[method.features]
            task = vectors[pool], labels[pool], vectors[test], labels[test], names
            scores[-1].append(run_method(method, trial, *task))
    return np.array(scores)


def summarise_scores(name, scores):
    """Yield a table row for each method."""
    label_counts = BATCH_SIZE * np.arange(1, BATCH_COUNT + 1)
    macro_f1, micro_f1 = scores.mean(axis=0).transpose(2, 0, 1)
    goals = np.full(len(METHODS), macro_f1[0, -1] - F1_TOLERANCE)
    crossings = find_crossings(label_counts, macro_f1, goals)
    errors = scores[:, :, -1, 0].std(axis=0, ddof=1) / np.sqrt(TRIAL_COUNT)
    for index, title in enumerate(METHODS):
        curve = dict(zip(label_counts, 100 * macro_f1[index], strict=True))
        saving = crossings[0] / crossings[index]
        yield {
            "corpus": name,
            "method": title,
            **{f"{count} labels": f"{curve[count]:.1f}" for count in REPORTED_LABEL_COUNTS},
            "±": f"{100 * errors[index]:.1f}",
            "final micro-F1": f"{100 * micro_f1[index, -1]:.1f}",
            "saving": f"{saving:.1f}×" if saving else "not reached",
        }


def main():
    directory = create_parser(__doc__).parse_args().corpora_directory
    rows = [
        row for name in CORPORA for row in summarise_scores(name, measure_corpus(directory, name))
    ]
    publish_table("multi_label", pd.DataFrame(rows))


if __name__ == "__main__":
    main()
