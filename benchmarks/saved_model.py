"""Measure the file size, the speed and the memory use of a saved model on Banking77.

    python benchmarks/saved_model.py CORPORA [ROW_COUNT]

ROW_COUNT texts are classified with `lsa` features, and a hundredth as many with `combined`.
"""

import json
import sys
import tempfile
from pathlib import Path

import pandas as pd

from fewlabels import Labeller
from harness import create_parser, measure_command, publish_table

PREDICTION_SCRIPT = """import json, pathlib, statistics, sys, time
start = time.perf_counter()
from fewlabels import load_model
model = load_model("m.model")
times = [time.perf_counter()]
questions = json.loads(pathlib.Path("questions.json").read_text())
for text in questions[:100]:
    model.predict([text])
    times.append(time.perf_counter())
latency = statistics.median(b - a for a, b in zip(times, times[1:]))
model.classify(f"{questions[n % len(questions)]} Order {n}" for n in range(int(sys.argv[1])))
seconds = times[0] - start, latency, time.perf_counter() - times[-1]
pathlib.Path("seconds.json").write_text(json.dumps(seconds))"""


def measure_model(table, features, row_count, directory):
    """Train on 1,000 rows of `table`, and time the saved model in a new process."""
    labeller = Labeller(table.text, features=features)
    labeller.teach(table.category.sample(1000, random_state=0).to_dict())
    labeller.model().save(directory / "m.model")
    (directory / "questions.json").write_text(json.dumps(table.text.tolist()))
    measurement = measure_command([sys.executable, "-c", PREDICTION_SCRIPT, row_count], directory)
    load_seconds, latency, batch_seconds = json.loads((directory / "seconds.json").read_text())
    return {
        "features": features,
        "file": f"{(directory / 'm.model').stat().st_size / 1e6:.0f} MB",
        "importing and loading": f"{load_seconds:.1f} s",
        "one text": f"{latency * 1000:.1f} ms",
        "many texts": f"{row_count:,} in {batch_seconds:.0f} s",
        "peak memory": f"{measurement.peak_mb:,.0f} MB",
    }


def main():
    parser = create_parser(__doc__)
    parser.add_argument("row_count", metavar="ROW_COUNT", type=int, nargs="?", default=1_000_000)
    arguments = parser.parse_args()
    table = pd.read_csv(arguments.corpora_directory / "banking77" / "train.csv")
    with tempfile.TemporaryDirectory() as directory:
        rows = [
            measure_model(table, "lsa", arguments.row_count, Path(directory)),
            measure_model(table, "combined", arguments.row_count // 100, Path(directory)),
        ]
    publish_table("saved_model", pd.DataFrame(rows))


if __name__ == "__main__":
    main()
