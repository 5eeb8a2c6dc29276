"""Labelling jobs on public corpora, in which the corpus's labels simulate the annotator."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from operator import itemgetter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd

from corpora import read_documents
from fewlabels import Labeller
from fewlabels.base.vectors import Vectors
from fewlabels.config.settings import Config
from fewlabels.features import embeddings
from fewlabels.features.recommended import recommend_config
from harness import ROOT, create_parser

SEED = 2027
POOL_SIZE, TEST_SIZE = 2000, 2000
CACHE_DIRECTORY = ROOT / "results" / "simulated-jobs"
REUTERS_CLASS_COUNT, REUTERS_TOPIC_COUNT = 8, 30
# No constant was tuned on the last four.
CORPUS_NAMES = [
    "Banking77", "scipy-docs", "Reuters", "SMS", "Nagtegaal", "Stance",
    "HWU64", "Politeness", "German news", "SIB-200 Russian",
]  # fmt: skip
# No constant was tuned on the last one.
MULTI_LABEL_CORPUS_NAMES = ["NLU++", "Reuters topics", "HWU64 parts"]


@dataclass
class Split:
    """A pool of texts to label, and a test set that no part of fewlabels is fitted on.

    A label is a class name or, in a multi-label corpus, a frozenset of names.
    """

    index: int
    texts: np.ndarray
    labels: np.ndarray
    test_texts: np.ndarray
    test_labels: np.ndarray
    config: Config
    """It has the default features and sentence model for the corpus."""
    cache_directory: Path
    test_vectors: dict = field(default_factory=dict)
    """The result of `transform_texts` for the test set, by the digest of the features."""

    @property
    def is_multi_label(self):
        return isinstance(self.labels[0], frozenset)

    @cached_property
    def classes(self):
        labels = {*self.labels, *self.test_labels}
        return sorted(set().union(*labels) if self.is_multi_label else labels)

    def create_labeller(self, **options):
        defaults = {
            "features": self.config.features[0],
            "embedding_model": self.config.embedding_model,
            "cache": self.cache_directory,
            "seed": self.index,
        }
        return Labeller(self.texts, multi_label=self.is_multi_label, **defaults | options)

    def convert_labels(self, column):
        """Return a column of predicted labels in the format of `labels`."""
        return (column.map(frozenset) if self.is_multi_label else column).to_numpy()

    def label_until(self, labeller, label_count, labels=None):
        """Label suggested batches until `labeller` has `label_count` labels, and return it.

        A batch has 20 texts up to 200 labels, and then 50. `labels` replaces the true labels.
        """
        labels = self.labels if labels is None else labels
        while (count := len(labeller.labels)) < label_count:
            batch = labeller.suggest(min(20 if count < 200 else 50, label_count - count))
            labeller.teach({row: labels[row] for row in batch})
        return labeller

    def evaluate_model(self, model):
        """Return the result of `classify` on the test set, with a column `is_correct`."""
        if (digest := model.features.digest) not in self.test_vectors:
            sources = [
                _attach_cache(source, self.cache_directory)
                if isinstance(source, embeddings.Embeddings)
                else source
                for source in model.features.sources
            ]
            cached_model = replace(model, features=replace(model.features, sources=sources))
            self.test_vectors[digest] = cached_model.transform_texts(list(self.test_texts))
        predictions = pd.DataFrame(model.predictor.compute_columns(*self.test_vectors[digest]))
        is_correct = self.convert_labels(predictions.label) == self.test_labels
        return predictions.assign(is_correct=is_correct)


def add_label_noise(labels, rate, rng):
    """Return a copy of `labels` with a share `rate` of them made wrong.

    A wrong name is that of a random text of another class. A wrong set has lost a class or, as
    often, gained one of a random text.
    """
    noisy, is_multi_label = labels.copy(), isinstance(labels[0], frozenset)
    names = [name for label in labels for name in sorted(label)] if is_multi_label else []
    for row in np.flatnonzero(rng.random(len(labels)) < rate):
        if not is_multi_label:
            noisy[row] = rng.choice(labels[labels != labels[row]])
        elif labels[row] and rng.random() < 0.5:
            noisy[row] -= {str(rng.choice(sorted(labels[row])))}
        else:
            noisy[row] |= {str(rng.choice([name for name in names if name not in labels[row]]))}
    return noisy


def _attach_cache(source, cache_directory):
    def transform(texts):
        return Vectors.from_matrix(source.load_fitted_embeddings(texts, cache_directory))

    return SimpleNamespace(transform=transform)


def read_labelled_texts(corpora_directory, name):
    """Return the text and the label of each document of a corpus in either list of names.

    "Reuters" has the single-topic stories of the largest topics, and "Reuters topics" has all
    stories. In "HWU64 parts" an intent such as alarm_set is two classes, a subject and an action.
    """
    documents = read_documents(corpora_directory, re.sub(" (topics|parts)$", "", name))
    texts, labels = [d.text.strip() for d in documents], [d.labels for d in documents]
    if name == "Reuters":
        counts = Counter(names for names in labels if len(names) == 1)
        largest = dict(counts.most_common(REUTERS_CLASS_COUNT))
        return [(t, names[0]) for t, names in zip(texts, labels, strict=True) if names in largest]
    if name == "Reuters topics":
        largest = dict(Counter(chain(*labels)).most_common(REUTERS_TOPIC_COUNT))
        labels = [largest.keys() & names for names in labels]
    elif name == "HWU64 parts":
        labels = [intent.split("_", 1) for (intent,) in labels]
    convert = frozenset if name in MULTI_LABEL_CORPUS_NAMES else itemgetter(0)
    return list(zip(texts, map(convert, labels), strict=True))


def sample_corpus(corpora_directory, name, rng, size=POOL_SIZE + TEST_SIZE):
    """Return arrays of the texts and the labels of at most `size` random documents."""
    documents = read_labelled_texts(corpora_directory, name)
    sample = [documents[row] for row in rng.permutation(len(documents))[:size]]
    return [np.fromiter(values, object) for values in zip(*sample, strict=True)]


def generate_splits(corpora_directory, name, split_count):
    """Yield `split_count` random splits of one sample of the corpus `name`."""
    rng = np.random.default_rng(SEED)
    texts, labels = sample_corpus(corpora_directory, name, rng)
    config, _ = recommend_config(Config(), list(texts))
    cache_directory = CACHE_DIRECTORY / name
    if config.features[0] == "combined":
        embeddings.fit([], list(texts), config, cache_directory)
    for index in range(split_count):
        pool, test = np.split(rng.permutation(len(texts)), [min(POOL_SIZE, len(texts) // 2)])
        yield Split(
            index, texts[pool], labels[pool], texts[test], labels[test], config, cache_directory
        )


def measure_corpora(description, measure_split):
    """Parse the command line, and return the records of `measure_split` for every corpus."""
    parser = create_parser(description)
    parser.add_argument("--splits", type=int, default=2, help="the number of splits of each corpus")
    arguments = parser.parse_args()
    return pd.DataFrame(
        {"corpus": name} | record
        for name in CORPUS_NAMES + MULTI_LABEL_CORPUS_NAMES
        for split in generate_splits(arguments.corpora_directory, name, arguments.splits)
        for record in measure_split(split)
    )
