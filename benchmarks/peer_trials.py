"""One uncertainty trial in small-text and in scikit-activeml, as their documentation runs one.

Both take SciPy CSR features, labels 0 and 1 and the initially labelled rows, and return the test
accuracy of rounds 0 to `round_count`. Both fit liblinear's SVM, their fastest.
"""

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import expit
from skactiveml.classifier import SklearnClassifier
from skactiveml.pool import UncertaintySampling
from sklearn.svm import LinearSVC
from small_text import (
    ConfidenceEnhancedLinearSVC,
    LeastConfidence,
    PoolBasedActiveLearner,
    SklearnClassifierFactory,
    SklearnDataset,
)

C = 10


class SigmoidSVC(LinearSVC):
    """A LinearSVC with `predict_proba`, which both libraries need for ranking.

    It is faster than small-text's ConfidenceEnhancedLinearSVC, which loops over the documents
    in Python, and than SVC(probability=True), which cross-validates.
    """

    def predict_proba(self, X):
        positive = expit(self.decision_function(X))
        return np.column_stack([1 - positive, positive])


def run_small_text_trial(
    x_pool, y_pool, x_test, y_test, initial_rows, m, round_count, *, use_own_svm=False
):
    """Run a trial. `use_own_svm` selects small-text's slower classifier, with equal results."""
    options = {"C": C, "random_state": 0}
    svm = ConfidenceEnhancedLinearSVC(options) if use_own_svm else SigmoidSVC(**options)
    classes = np.arange(2)
    pool = SklearnDataset(csr_matrix(x_pool), y_pool, target_labels=classes)
    test = SklearnDataset(csr_matrix(x_test), y_test, target_labels=classes)
    factory = SklearnClassifierFactory(svm, len(classes))
    learner = PoolBasedActiveLearner(factory, LeastConfidence(), pool)
    learner.initialize_data(initial_rows, y_pool[initial_rows])
    accuracies = [float(np.mean(learner.classifier.predict(test) == y_test))]
    for _ in range(round_count):
        learner.update(y_pool[learner.query(num_samples=m)])
        accuracies.append(float(np.mean(learner.classifier.predict(test) == y_test)))
    return accuracies


def run_activeml_trial(x_pool, y_pool, x_test, y_test, initial_rows, m, round_count):
    # scikit-activeml takes only dense features. Terms absent from the pool get no weight, and the
    # wrapped SVM scores the test set as it is, sparse.
    term_indices = np.unique(x_pool.indices)
    pool, test = x_pool[:, term_indices].toarray(), x_test[:, term_indices]
    y_known = np.full(len(y_pool), np.nan)
    y_known[initial_rows] = y_pool[initial_rows]
    classifier = SklearnClassifier(SigmoidSVC(C=C, random_state=0), classes=[0, 1])
    strategy = UncertaintySampling(method="least_confident", random_state=0)
    accuracies = []
    for round_index in range(round_count + 1):
        if round_index:
            picks = strategy.query(pool, y_known, classifier, fit_clf=False, batch_size=m)
            y_known[picks] = y_pool[picks]
        classifier.fit(pool, y_known)
        accuracies.append(float(np.mean(classifier.estimator_.predict(test) == y_test)))
    return accuracies
