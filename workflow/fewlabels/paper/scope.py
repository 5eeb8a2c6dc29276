"""The part of a study that is the paper's experiment, and the experiments that are added to it."""

from typing import NamedTuple

from fewlabels.config.settings import REUTERS, Config

RANDOM, UNCERTAINTY, REPRESENTATIVE, HYBRID = "random", "uncertainty", "representative", "hybrid"
PAPER_GRID: dict[str, tuple[object, ...]] = {
    "topics": ("acq", "crude", "earn", "grain", "money-fx"),
    "m_values": (4, 10),
    "features": ("tfidf",),
    "classifiers": ("svm",),
}
# The five most frequent topics after the paper's.
HELD_OUT_TOPICS = ("corn", "interest", "ship", "trade", "wheat")
MARGIN_FRACTIONS = (1.0, 0.6, 0.3, 0.1, 0.03)


class Sample(NamedTuple):
    """The topics and the seed on which the diagnosis is measured."""

    seed_offset: int
    held_out_topics: tuple[str, ...] = ()
    """These replace the study's topics."""


def is_paper_task(config: Config) -> bool:
    """Return whether the paper's claims apply: one label a document, learned without guesses."""
    return not (config.multi_label or config.guess_column)


def restrict_to_paper(config: Config) -> Config:
    """Return `config` with only the part of its grid that counts for the verdicts.

    On Reuters an axis may become empty. On other corpora only the strategies are restricted.
    """
    strategies = [RANDOM, UNCERTAINTY]
    if config.margin_fraction == 1:
        strategies += [REPRESENTATIVE, HYBRID]
    allowed = {"strategies": strategies, **(PAPER_GRID if config.corpus == REUTERS else {})}
    return config.copy_with(
        **{
            key: tuple(value for value in getattr(config, key) if value in values)
            for key, values in allowed.items()
        }
    )


def get_experiment_config(config: Config) -> Config:
    """Return the config from which the multiverse and the diagnosis start.

    They always use the paper's features, classifier and method. On Reuters they use the study's
    share of the paper's topics and m values, or all of those if it has none.
    """
    changes = {"features": ("tfidf",), "classifiers": ("svm",), "margin_fraction": 1.0}
    if config.corpus == REUTERS:
        for key in ("topics", "m_values"):
            changes[key] = (
                tuple(value for value in getattr(config, key) if value in PAPER_GRID[key])
                or PAPER_GRID[key]
            )
    return config.copy_with(**changes)


def list_samples(config: Config) -> dict[str, Sample]:
    """Return the samples of the diagnosis by name, the one that it was found on first."""
    samples = {"original": Sample(0), "new-seed": Sample(1)}
    if config.corpus == REUTERS:
        samples["new-topics"] = Sample(1, HELD_OUT_TOPICS)
    return samples


def count_phase_rounds(round_count: int) -> int:
    """Return the length of the first and of the last phase: a quarter of the rounds, rounded up."""
    return -(-round_count // 4)
