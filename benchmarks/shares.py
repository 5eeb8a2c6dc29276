"""Measure the coverage of the class shares' intervals, and the labels that they save.

    python benchmarks/shares.py CORPORA

docs/guesses-and-shares.md gives the protocol.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.stats import norm

from fewlabels import Labeller
from fewlabels.learning.shares import Population, estimate_shares, plan_audit_sizes
from harness import ROOT, create_parser, publish_table
from simulated_jobs import SEED, read_labelled_texts

MAX_ROW_COUNT, MAX_TEXT_LENGTH, BATCH_SIZE, FOLD_COUNT = 6000, 600, 50, 4
# The number of training labels. No constant was chosen on the first four corpora.
LABEL_COUNTS = {
    "HWU64": 800, "German news": 200, "Politeness": 200, "NLU++": 400,
    "SMS": 100, "Reuters": 100, "Banking77": 800, "Stance": 200,
}  # fmt: skip
HELD_OUT_COUNT = 4
GROUP_SHARES = np.array([0.005, 0.02, 0.075, 0.15, 0.25, 0.5])
POOR_GROUPS = (1, 3)
# Of more classes, this many are scored, at even steps from the largest to the rarest.
MAX_SCORED_CLASS_COUNT = 10
AUDIT_SIZE, PLANNED_MARGINS = 200, (0.05, 0.02)
SAVING_AUDIT_SIZE, LARGE_AUDIT_SIZE, LARGE_TABLE_FACTOR = 500, 1500, 10
CRITICAL_Z = norm.ppf(0.975)


@dataclass(frozen=True)
class SimulatedJob:
    """A fitted model, from which any number of audits can be drawn."""

    population: Population
    """Its labelled documents are the training set, in the order of labelling."""
    truth: np.ndarray
    accuracy: float


def fit_job(corpora_directory, name):
    """Label the suggested documents of a corpus, and return the job."""
    examples = read_labelled_texts(corpora_directory, name)
    rows = np.random.default_rng(SEED).permutation(len(examples))[:MAX_ROW_COUNT]
    texts = [examples[row][0][:MAX_TEXT_LENGTH] for row in rows]
    labels = [examples[row][1] for row in rows]
    if is_multi_label := isinstance(labels[0], frozenset):
        labels = list(map(sorted, labels))
    indicators = pd.get_dummies(pd.Series(labels).explode()).groupby(level=0).max()
    labeller = Labeller(
        texts,
        classes=list(indicators),
        multi_label=is_multi_label,
        cache=ROOT / "results" / "simulated-jobs" / f"shares-{name}",
    )
    while len(labeller.labels) < LABEL_COUNTS[name]:
        labeller.teach({row: labels[row] for row in labeller.suggest(BATCH_SIZE)})
    fit = labeller._fit_model()
    pool, trained = fit.index.pool, fit.training_set.documents
    truth = indicators[fit.training_set.class_names].to_numpy(np.int8)[pool.document_rows]
    probabilities = fit.compute_probabilities(np.arange(len(truth)))
    distance = fit.learner.assess_pool().distance.copy()
    # A stale audit takes some documents that were picked later. The model would not know those.
    for fold in range(FOLD_COUNT):
        documents = trained[fold::FOLD_COUNT]
        rows = [pool.document_rows[document] for document in documents]
        labeller.withdraw(np.flatnonzero(np.isin(pool.document_by_row, documents)).tolist())
        fit = labeller._fit_model()
        probabilities[documents] = fit.compute_probabilities(documents)
        distance[documents] = fit.learner.assess_pool().distance[documents]
        labeller.teach({row: labels[row] for row in rows})
    population = Population(
        documents=pool.document_by_row[pool.rows],
        groups=np.full(len(pool.rows), -1),
        group_count=0,
        labelled=trained,
        labels=truth[trained],
        is_audited=np.zeros(len(trained), bool),
        compute_probabilities=probabilities.__getitem__,
        distance=distance,
        cohorts=np.zeros(len(truth), int),
        is_multi_label=is_multi_label,
    )
    threshold = 0.5 if is_multi_label else probabilities.max(axis=1, keepdims=True)
    is_correct = ((probabilities >= threshold) == truth).all(axis=1)
    return SimulatedJob(population, truth, np.delete(is_correct, trained).mean())


def select_scored_classes(job):
    """Return the job with at most MAX_SCORED_CLASS_COUNT classes, the largest first."""
    order = np.argsort(-job.truth.sum(axis=0), kind="stable")
    steps = np.linspace(0, len(order) - 1, min(len(order), MAX_SCORED_CLASS_COUNT))
    columns = order[steps.astype(int)]
    probabilities = job.population.compute_probabilities(np.arange(len(job.truth)))[:, columns]
    population = replace(
        job.population,
        compute_probabilities=probabilities.__getitem__,
        is_multi_label=job.population.is_multi_label or len(columns) < len(order),
    )
    return replace(job, population=population, truth=job.truth[:, columns])


def enlarge_table(job):
    """Return the job with LARGE_TABLE_FACTOR times the rows. The new documents have no labels."""
    population, count = job.population, len(job.truth)
    originals = np.tile(np.arange(count), LARGE_TABLE_FACTOR)
    documents = np.add.outer(count * np.arange(LARGE_TABLE_FACTOR), population.documents).ravel()
    population = replace(
        population,
        documents=documents,
        groups=np.full(len(documents), -1),
        compute_probabilities=population.compute_probabilities(originals).__getitem__,
        distance=population.distance[originals],
        cohorts=population.cohorts[originals],
    )
    return replace(job, population=population, truth=job.truth[originals])


def add_groups(job, rng):
    """Return the job with groups of GROUP_SHARES, in which the classes have different shares."""
    documents = job.population.documents
    weights = rng.gamma(3, size=(job.truth.shape[1], len(GROUP_SHARES))) * GROUP_SHARES
    bounds = (weights / weights.sum(axis=1, keepdims=True)).cumsum(axis=1)[:, :-1]
    groups = (rng.random((len(documents), 1)) > bounds[job.truth.argmax(axis=1)[documents]]).sum(1)
    population = replace(job.population, groups=groups, group_count=len(GROUP_SHARES))
    return replace(job, population=population)


def shuffle_poor_groups(job, rng):
    """Return the job with the true labels of POOR_GROUPS shuffled, unknown to the model."""
    documents = np.unique(job.population.documents[np.isin(job.population.groups, POOR_GROUPS)])
    truth = job.truth.copy()
    truth[documents] = truth[rng.permutation(documents)]
    return replace(job, truth=truth)


def simulate_audits(job, audit_size, run_count, rng, *, is_stale=False):
    """Return each interval's coverage and mean width. A stale audit precedes all training."""
    population, is_open = job.population, np.ones(len(job.truth), bool)
    is_open[population.labelled] = is_stale
    true_shares, coverage, width = compute_true_shares(job), 0, 0
    for _ in range(run_count):
        order = pd.unique(rng.permutation(population.documents))
        sample = order[is_open[order]][:audit_size]
        labelled = np.union1d(population.labelled, sample)
        audited = replace(
            population,
            labelled=labelled,
            labels=job.truth[labelled],
            is_audited=np.isin(labelled, sample),
        )
        _, low, high = estimate_shares(audited)
        coverage += (low <= true_shares) & (true_shares <= high)
        width += high - low
    return coverage / run_count, width / run_count


def compute_true_shares(job):
    row_counts = job.population.row_counts
    return row_counts @ job.truth / row_counts.sum(axis=1)[:, None]


def compute_audit_only_widths(job, audit_size, rng):
    """Return the mean width of Wilson's interval from random rows alone, by group and class."""
    group_shares = job.population.row_counts.sum(axis=1) / len(job.population.documents)
    sizes = rng.binomial(audit_size, group_shares[:, None], (1000, len(group_shares), 1))
    counts = rng.binomial(sizes, compute_true_shares(job))
    deviations = np.sqrt(counts * (sizes - counts) / sizes.clip(1) + CRITICAL_Z**2 / 4)
    return (2 * CRITICAL_Z * deviations / (sizes + CRITICAL_Z**2)).mean(axis=0)


def compute_savings(job, audit_size, rng):
    """Return, by class, the size of a simple random sample of equal width over all labels used."""
    width, share = simulate_audits(job, audit_size, 50, rng)[1][0], compute_true_shares(job)[0]
    size = share * (1 - share) * (2 * CRITICAL_Z / width) ** 2
    # That sample is drawn from the same table, without replacement.
    size /= 1 + size / len(job.population.documents)
    return size / (len(job.population.labelled) + audit_size)


def measure_savings(job, rng):
    """Return the labels saved, and the widest margin of error at each planned audit size."""
    cells = {"rows": f"{len(job.population.documents):,}"}
    cells |= {"training labels": len(job.population.labelled), "accuracy": f"{job.accuracy:.0%}"}
    scored = select_scored_classes(job)
    for name, variant, size in (
        ("saving", scored, SAVING_AUDIT_SIZE),
        ("saving, large table", enlarge_table(scored), LARGE_AUDIT_SIZE),
    ):
        savings = compute_savings(variant, size, rng)
        cells[name] = f"{savings[0]:.1f}× / {np.median(savings):.1f}×"
    sizes = plan_audit_sizes(job.population, PLANNED_MARGINS)
    for margin, size in zip(PLANNED_MARGINS, sizes, strict=True):
        reached = simulate_audits(job, size, 20, rng)[1].max() / 2
        cells[f"plan for ±{100 * margin:g}"] = f"{size:,}: ±{100 * reached:.1f}"
    return cells


def measure_coverage(job, run_count, rng):
    """Return each scenario's lowest coverage, and the widths relative to the audit alone."""
    job, cells, ratios = add_groups(select_scored_classes(job), rng), {}, []
    for scenario, variant, is_stale in (
        ("fresh audit", job, False),
        ("stale audit", job, True),
        ("poor groups", shuffle_poor_groups(job, rng), False),
    ):
        coverage, width = simulate_audits(variant, AUDIT_SIZE, run_count, rng, is_stale=is_stale)
        cells[scenario] = f"{coverage.min():.1%}"
        ratios.append(width / compute_audit_only_widths(variant, AUDIT_SIZE, rng))
    cells["width: table"] = f"{np.median(ratios[0][0]):.2f}×"
    cells["width: groups"] = f"{np.median(ratios[0][1:]):.2f}×"
    return cells | {"width: worst": f"{np.max(ratios):.2f}×"}


def main():
    parser = create_parser(__doc__)
    parser.add_argument("--runs", type=int, default=1000, help="the audits of each scenario")
    arguments, coverage, savings = parser.parse_args(), [], []
    for index, name in enumerate(LABEL_COUNTS):
        job, rng = fit_job(arguments.corpora_directory, name), np.random.default_rng(SEED)
        title = {"corpus": f"{name} (held-out)" if index < HELD_OUT_COUNT else name}
        coverage.append(title | measure_coverage(job, arguments.runs, rng))
        savings.append(title | measure_savings(job, rng))
    publish_table("shares_coverage", pd.DataFrame(coverage))
    publish_table("shares_savings", pd.DataFrame(savings))


if __name__ == "__main__":
    main()
