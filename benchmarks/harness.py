"""What the benchmarks share: paths, arguments, measurement and publishing."""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import yaml

ROOT = Path(__file__).resolve().parents[1]
PUBLISHED_DIRECTORY = ROOT / "results" / "published"
FEWLABELS_COMMAND = [sys.executable, "-m", "fewlabels"]

# A child inherits its parent's peak memory, so a small process in between takes the measurements.
MEASURING_SCRIPT = """import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)"""


class Measurement(NamedTuple):
    """A command's wall-clock time, and the peak resident memory of its largest process."""

    seconds: float
    peak_mb: float


def create_parser(description):
    """Return an argument parser that takes the directory of corpora."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "corpora_directory",
        metavar="CORPORA",
        type=lambda path: Path(path).resolve(),
        help="the directory of corpora; see data/README.md",
    )
    return parser


def publish_table(name, table):
    """Print `table`, and write it without its index to results/published/NAME.csv."""
    print(table.to_string(index=False))
    table.to_csv(PUBLISHED_DIRECTORY / f"{name}.csv", index=False)


def measure_command(command, directory, **environment):
    """Run `command` in `directory` and return its Measurement. Exit with its output if it fails."""
    process = subprocess.run(
        [sys.executable, "-c", MEASURING_SCRIPT, *map(str, command)],
        cwd=directory,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    if process.returncode:
        sys.exit(f"{command} failed:\n{process.stderr[-3000:]}")
    seconds, max_rss = map(float, process.stdout.split())
    return Measurement(seconds, max_rss / (1e6 if sys.platform == "darwin" else 1e3))


def measure_study(directory, config, *arguments, **environment):
    """Write `config` to `directory`, and return the Measurement of `fewlabels run` there."""
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "config.yaml").write_text(yaml.safe_dump(config))
    return measure_command([*FEWLABELS_COMMAND, "run", *arguments], directory, **environment)
