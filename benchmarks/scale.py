"""Time each strategy at one pool size and kind of features. speed.py runs this as a subprocess.

    python benchmarks/scale.py FEATURES POOL_SIZE OUTPUT.json

The texts are generated, with 60 words each, and random vectors replace the sentence model's.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np

from fewlabels.config.settings import Config
from fewlabels.features.assembly import Features
from fewlabels.strategies.catalogue import BUILT_IN_STRATEGIES
from fewlabels.strategies.loading import load_strategy
from fewlabels.study.trial import Task, run_trial
from synthetic import generate_table

ROUND_COUNT, BATCH_SIZE = 3, 10


def main(feature_kind, pool_size, output_path):
    table = generate_table(pool_size, word_count=60)
    labels = (table.label == "class 0").to_numpy(int)
    vectors = np.random.default_rng(0).standard_normal((pool_size, 384), np.float32)
    vectors[:, 0] += 2 * labels
    vectors_path = output_path.with_suffix(".npz")
    np.savez(vectors_path, ids=table.id.tolist(), vectors=vectors)
    del vectors
    config = Config(
        features=(feature_kind,), vectors=str(vectors_path), start="balanced", rounds=ROUND_COUNT
    )
    start = time.perf_counter()
    _, pool = Features.fit(table.id.tolist(), table.text.tolist(), config, feature_kind)
    seconds = {"(features)": time.perf_counter() - start}
    for name in BUILT_IN_STRATEGIES:
        strategy = load_strategy(name)
        # The first, small run loads the compiled functions.
        for subset in (pool[:100], pool):
            start = time.perf_counter()
            task = Task("topic", 0, subset, labels[: len(subset)], pool[:100], labels[:100])
            list(run_trial(task, strategy, BATCH_SIZE, config))
        seconds[name] = time.perf_counter() - start
    output_path.write_text(json.dumps(seconds))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
