"""A reference implementation of the paper's loop, with dense arrays and scikit-learn's classes."""

import numpy as np
from sklearn.metrics import accuracy_score, f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC


def find_medoids(x, seed_indices, spherical):
    """Run Lloyd's algorithm to convergence, and return the index of each cluster's medoid."""
    centers, assignments, clusters = x[seed_indices], None, range(len(seed_indices))
    while True:
        if spherical:
            similarity = x @ (centers / np.linalg.norm(centers, axis=1, keepdims=True)).T
        else:
            similarity = -((x[:, None] - centers) ** 2).sum(axis=2) / 2
        if assignments is not None and (similarity.argmax(axis=1) == assignments).all():
            break
        assignments = similarity.argmax(axis=1)
        centers = np.array([x[assignments == c].mean(axis=0) for c in clusters])
    similarity = similarity.round(9)
    return [np.where(assignments == c, similarity[:, c], -np.inf).argmax() for c in clusters]


def run_trial(x, y, x_test, y_test, start, strategy, m, rounds, get_round_rng):
    """Return each round's set of picks, accuracy, F1 and in-margin count. Round 0 picks `start`."""
    labelled, picks, margin_counts, switched, results = [], start, [], False, []
    for round_index in range(rounds + 1):
        labelled += sorted(picks)
        model = OneVsRestClassifier(SVC(kernel="linear", C=10, tol=1e-8))
        scores = model.fit(x[labelled], y[labelled]).decision_function(x)
        if scores.ndim == 1:
            distances = abs(scores)
        else:
            distances = (np.sort(scores)[:, -1] - np.sort(scores)[:, -2]) / 2
        unlabelled = [i for i in range(len(x)) if i not in labelled]
        in_margin = [i for i in unlabelled if distances[i] < 1]
        predicted = model.predict(x_test)
        f1 = f1_score(y_test, predicted, average="binary" if y.max() == 1 else "macro")
        results.append((set(picks), accuracy_score(y_test, predicted), f1, len(in_margin)))

        margin_counts.append(len(in_margin))
        falls = -np.diff(margin_counts)
        if strategy == "hybrid" and len(falls) > 1 and falls[-1] <= max(0, *falls[:-1]) / 2:
            switched = True
        rng = get_round_rng(round_index + 1)
        if strategy == "random":
            picks = rng.choice(unlabelled, m, replace=False)
        elif strategy == "uncertainty" or switched or len(in_margin) <= m:
            picks = sorted(unlabelled, key=lambda i: distances[i])[:m]
        else:
            seed_indices = rng.choice(len(in_margin), m, replace=False)
            picks = [in_margin[i] for i in find_medoids(x[in_margin], seed_indices, spherical=True)]
    return results
