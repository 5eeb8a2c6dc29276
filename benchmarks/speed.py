"""Measure the commands, trials and pool sizes of docs/performance.md.

    ./run --group peers python benchmarks/speed.py CORPORA [PART ...]

A named part replaces only its own rows of results/published/speed.csv.
"""

import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from fewlabels import Labeller
from fewlabels.features.catalogue import SOURCES_BY_KIND
from harness import (
    FEWLABELS_COMMAND,
    PUBLISHED_DIRECTORY,
    ROOT,
    Measurement,
    create_parser,
    measure_command,
    measure_study,
)
from synthetic import generate_table

COLUMN_OPTIONS = ["--text-column", "text", "--label-column", "label", "--id-column", "id"]
COMMAND_TABLE_SIZES = (10_000, 200_000, 1_000_000)
LABELLER_TABLE_SIZES = (10_000, 200_000)
POOL_SIZES = (1_000, 10_000, 100_000)
ROUND_COUNT = 6


def create_row(task, measurement, baseline=None, baseline_seconds=None):
    return {
        "work": task,
        **measurement._asdict(),
        "against": baseline,
        "their_seconds": baseline_seconds,
    }


def measure_fewlabels(directory, *arguments):
    return measure_command([*FEWLABELS_COMMAND, *arguments], directory)


def measure_paper(directory, corpora_directory):
    """Yield medians of three interleaved runs. Nothing is cached, not even Numba's functions."""
    script_command = [sys.executable, ROOT / "benchmarks" / "single_script.py"]
    script_command += [corpora_directory / "reuters21578", "script", os.process_cpu_count()]
    measurements = {"script": [], "figures": [], "all": []}
    for repetition in range(3):
        measurements["script"].append(measure_command(script_command, directory))
        for target in ("figures", "all"):
            study_directory = directory / f"{target}-{repetition}"
            numba_cache = str(study_directory / "numba")
            measurements[target].append(
                measure_study(study_directory, {}, target, NUMBA_CACHE_DIR=numba_cache)
            )
    script, figures, full_run = map(statistics.median, measurements.values())
    baseline = "the single script", script.seconds
    yield create_row("Table 1 and Figures 1 to 8, nothing cached", figures, *baseline)
    yield create_row("The full default run, with its report", full_run, *baseline)
    yield create_row("A rerun with nothing to do", measure_study(study_directory, {}))
    yield create_row(
        "`sensitivity`, after the default run", measure_study(study_directory, {}, "sensitivity")
    )
    yield create_row(
        "The offline example",
        measure_fewlabels(directory, "run", "--configfile", ROOT / "examples" / "scipy-docs.yaml"),
    )


def measure_trials(directory, corpora_directory):
    from trial_times import measure_trial_seconds  # Only this part needs the group `peers`.

    seconds = measure_trial_seconds(corpora_directory / "reuters21578")
    for (strategy, implementation), baseline_seconds in seconds.items():
        if implementation != "fewlabels":
            measurement = Measurement(seconds[strategy, "fewlabels"], None)
            yield create_row(f"One {strategy} trial", measurement, implementation, baseline_seconds)


def measure_many_classes(directory, corpora_directory):
    table_path = corpora_directory / "banking77" / "train.csv"
    yield create_row("`init` on Banking77", measure_fewlabels(directory, "init", table_path))
    yield create_row(
        "`run` on that config: 77 classes, pool 5,000, m = 50, 20 rounds, 10 trials, 3 strategies",
        measure_fewlabels(directory, "run"),
    )


def measure_labelling_commands(directory, corpora_directory):
    yield create_row("`--help`", measure_fewlabels(directory, "--help"))
    for size in COMMAND_TABLE_SIZES:
        table, file_name = generate_table(size, seed=size), f"{size}.csv"
        table.assign(label="").to_csv(directory / file_name, index=False)
        measurements = []
        for round_index in range(ROUND_COUNT):
            batch_path = directory / f"{size}-{round_index}.csv"
            options = [*COLUMN_OPTIONS, "--features", "lsa", "--out", batch_path]
            measurements.append(measure_fewlabels(directory, "suggest", file_name, *options))
            batch = pd.read_csv(batch_path)
            batch.assign(label=table.label[batch.id].tolist()).to_csv(batch_path, index=False)
        yield create_row(f"`suggest`, first call, {size:,} texts", measurements[0])
        yield create_row(f"`suggest`, sixth round, {size:,} texts", measurements[-1])
        yield create_row(
            f"`predict`, {size:,} texts", measure_fewlabels(directory, "predict", file_name)
        )


def measure_labeller(directory, corpora_directory):
    """Yield the time of the last round for each table size."""
    for size in LABELLER_TABLE_SIZES:
        table = generate_table(size, seed=size + 1)
        labeller = Labeller(table.text, features="lsa")
        for _ in range(ROUND_COUNT):
            start = time.perf_counter()
            labeller.teach(table.label[labeller.suggest(10)].to_dict())
            labeller.status()
        yield create_row(
            f"`Labeller`: `suggest`, `teach` and `status`, {size:,} texts",
            Measurement(time.perf_counter() - start, None),
        )


def measure_large_table(directory, corpora_directory):
    size = COMMAND_TABLE_SIZES[-1]
    generate_table(size).to_csv(directory / "t.csv", index=False)
    yield create_row(
        f"`init`, {size:,} texts", measure_fewlabels(directory, "init", "t.csv", *COLUMN_OPTIONS)
    )
    yield create_row("`run` on that config", measure_fewlabels(directory, "run"))


def measure_large_pool(directory, corpora_directory):
    pool_size = POOL_SIZES[-1]
    row_count = pool_size + 2_000
    generate_table(row_count, word_count=60).to_csv(directory / "t.csv", index=False)
    vectors = np.random.default_rng(0).standard_normal((row_count, 384), np.float32)
    np.savez(directory / "vectors.npz", ids=np.arange(1, row_count + 1), vectors=vectors)
    config = {
        "corpus": "t.csv",
        "text_columns": "text",
        "label_column": "label",
        "vectors": "vectors.npz",
        "topics": "class 0",
        "features": "combined",
        "strategies": ["random", "auto"],
        "trials": 2,
        "pool_size": pool_size,
    }
    yield create_row(
        f"A study of 2 trials at a pool of {pool_size:,}, 60 words a text, `combined`",
        measure_study(directory, config),
    )


def measure_pool_sizes(directory, corpora_directory):
    """Write scale.csv, and return no rows for speed.csv."""
    rows, output_path = [], directory / "seconds.json"
    for kind in SOURCES_BY_KIND:
        for size in POOL_SIZES:
            command = [sys.executable, ROOT / "benchmarks" / "scale.py", kind, size, output_path]
            measurement = measure_command(
                command, directory, OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1"
            )
            rows.append(
                {"features": kind, "pool": size, "peak_mb": measurement.peak_mb}
                | json.loads(output_path.read_text())
            )
    pd.DataFrame(rows).to_csv(PUBLISHED_DIRECTORY / "scale.csv", index=False, float_format="%.4g")
    return []


PARTS = {
    "paper": measure_paper,
    "trials": measure_trials,
    "classes": measure_many_classes,
    "labelling": measure_labelling_commands,
    "python": measure_labeller,
    "million": measure_large_table,
    "large_pool": measure_large_pool,
    "pools": measure_pool_sizes,
}


def main():
    parser = create_parser(__doc__)
    parser.add_argument("parts", nargs="*", choices=PARTS, help="the default is all parts")
    arguments = parser.parse_args()
    os.environ["FEWLABELS_REUTERS"] = str(arguments.corpora_directory / "reuters21578")
    path = PUBLISHED_DIRECTORY / "speed.csv"
    tables = dict(list(pd.read_csv(path).groupby("part"))) if path.exists() else {}
    for name in arguments.parts or PARTS:
        with tempfile.TemporaryDirectory() as directory:
            rows = PARTS[name](Path(directory), arguments.corpora_directory)
            tables[name] = pd.DataFrame(rows).assign(part=name)
        print(tables[name].to_string(), flush=True)
        table = pd.concat([tables[part] for part in PARTS if part in tables])
        table = table.astype({"peak_mb": float, "their_seconds": float})
        table.to_csv(path, index=False, float_format="%.4g")


if __name__ == "__main__":
    main()
