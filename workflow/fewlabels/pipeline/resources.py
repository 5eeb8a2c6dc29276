"""The memory and run time that a cluster should grant each job.

The constants are at least twice what `benchmarks/speed.py` measures. A local run ignores them.
"""

import math
from pathlib import Path

from fewlabels.config.settings import Config
from fewlabels.pipeline import grid

# Reuters is the largest of the public corpora.
PUBLIC_CORPUS_MB = 10
COMPRESSED_SUFFIXES = (".parquet", ".pq", ".xlsx", ".xlsm", ".gz", ".bz2", ".xz", ".zst")
# For each kind of job, the MB of memory and the seconds that each MB of text takes.
COST_PER_TEXT_MB = {
    "features": (120, 3),
    "embeddings": (120, 240),
    "trials": (60, 1),
    "results": (10, 0),
}


def _estimate_text_mb(config: Config) -> float:
    if config.url or not config.is_table:
        return PUBLIC_CORPUS_MB
    path = Path(config.corpus)
    return path.stat().st_size / 1e6 * (5 if path.suffix.lower() in COMPRESSED_SUFFIXES else 1)


def _count_result_rows(config: Config) -> int:
    axes = config.tasks, config.features, config.classifiers, config.strategies
    label_count = math.prod(map(len, axes)) * (config.rounds + 1) * sum(config.m_values)
    return config.trials * (label_count + config.pool_size)


def estimate_memory_mb(kind: str, config: Config) -> int:
    working_mb = 0.05 * config.pool_size if kind == "trials" else _count_result_rows(config) / 2000
    base_mb = 2000 if kind == "embeddings" else 1000
    return math.ceil(base_mb + COST_PER_TEXT_MB[kind][0] * _estimate_text_mb(config) + working_mb)


def estimate_minutes(kind: str, config: Config) -> int:
    seconds = COST_PER_TEXT_MB[kind][1] * _estimate_text_mb(config)
    if kind == "trials":
        round_count = len(grid.parse_span(grid.list_spans(config)[0])) * (config.rounds + 1)
        # This assumes the slowest strategy and, without topics, the 77 classes of Banking77.
        if config.has_topics:
            seconds += round_count * (0.1 + 3e-5 * config.pool_size)
        else:
            seconds += round_count * (1 + 5e-5 * config.pool_size)
    else:
        seconds += _count_result_rows(config) / 20_000 + 2 * len(config.tasks)
    return 5 + math.ceil(seconds / 60)
