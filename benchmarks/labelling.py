"""Time `fewlabels suggest` with many labels, classes or rounds.

./run python benchmarks/labelling.py [--only WORD]
"""

import argparse
import hashlib
import json
import os
import tempfile
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from harness import FEWLABELS_COMMAND, measure_command, publish_table
from synthetic import generate_table

SUGGEST_COMMAND = [*FEWLABELS_COMMAND, "suggest", "t.csv", "--features", "lsa"]
SUGGEST_COMMAND += ["--text-column", "text", "--id-column", "id"]
UNLABELLED_COUNT, BATCH_SIZE = 5_000, 10


class Case(NamedTuple):
    name: str
    label_count: int
    class_count: int
    round_count: int
    """The number of batches that gave the last labels. With 0, the job's first call is timed."""
    has_warm_up: bool = False
    """Whether an untimed round comes first, so that the timed call reads only one new batch."""


CASES = [
    Case("A round with 15,000 labels in 20 classes", 15_000, 20, 5),
    Case("A round with 30,000 labels in 4 classes", 30_000, 4, 5),
    Case("The first call with 3,000 labels in 300 classes", 3_000, 300, 0),
    Case("The first call with 5,000 labels in 300 classes", 5_000, 300, 0),
    Case("A round after 500 rounds of 10 labels", 5_000, 4, 500, has_warm_up=True),
    Case("A round after those 5,000 labels in the table", 5_000, 4, 1, has_warm_up=True),
]


def write_table(directory, table, label_count):
    """Write `table` with only its first `label_count` labels."""
    labels = table.label.where(table.index < label_count, "")
    table.assign(label=labels).to_csv(directory / "t.csv", index=False)


def write_rounds(directory, table, case):
    """Write the table, the filled batches, and a state that has read all batches but the last.

    The state has format 1, which is the simplest to generate without running every round.
    """
    initial_count = case.label_count - BATCH_SIZE * case.round_count
    write_table(directory, table, initial_count)
    entries, file_digests = [], {}
    for number in range(1, case.round_count + 1):
        batch = table[initial_count + BATCH_SIZE * (number - 1) :][:BATCH_SIZE]
        file_name = f"t-batch-{number}.csv"
        batch.to_csv(directory / file_name, index=False)
        file_digests[f"../{file_name}"] = "outdated"
        entries += [
            {
                "batch": number,
                "file": f"../{file_name}",
                "id": document_id,
                "label": label if number < case.round_count else "",
                "audit": False,
                "text": text[:200],
                "digest": hashlib.sha256(text.encode()).hexdigest()[:16],
            }
            for document_id, text, label in batch.itertuples(index=False)
        ]
    state_directory = directory / "t.csv.fewlabels"
    (state_directory / "labels.jsonl").write_text("\n".join(map(json.dumps, entries)) + "\n")
    options = {"text_columns": ["text"], "id_column": "id", "features": "lsa"}
    settings = {"format": 1, "options": options, "written": file_digests}
    (state_directory / "settings.json").write_text(json.dumps(settings))


def get_child_cpu_seconds():
    times = os.times()
    return times.children_user + times.children_system


def measure_case(case):
    """Return the published row of `case`, with its wall-clock time and CPU time."""
    table = generate_table(case.label_count + UNLABELLED_COUNT, class_count=case.class_count)
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        write_table(directory, table, 0 if case.round_count else case.label_count)
        if case.round_count:
            measure_command(SUGGEST_COMMAND, directory)  # This caches the features.
            write_rounds(directory, table, case)
        if case.has_warm_up:
            measure_command([*SUGGEST_COMMAND, "--out", "last.csv"], directory)
            batch = pd.read_csv(directory / "last.csv", dtype=str)
            batch["label"] = batch.id.map(table.set_index("id").label)
            batch.to_csv(directory / "last.csv", index=False)
        cpu_start = get_child_cpu_seconds()
        seconds = measure_command(SUGGEST_COMMAND, directory).seconds
        cpu_seconds = get_child_cpu_seconds() - cpu_start
    return {"work": case.name, "time": f"{seconds:.1f} s", "CPU time": f"{cpu_seconds:.1f} s"}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", default="", help="print the cases with this word; publish none")
    word = parser.parse_args().only
    measure_case(Case("Fill Numba's cache", 3_100, 4, 0))
    table = pd.DataFrame(measure_case(case) for case in CASES if word in case.name)
    if word:
        print(table.to_string(index=False))
    else:
        publish_table("labelling", table)


if __name__ == "__main__":
    main()
