"""Runs commands, and studies with the real Snakemake."""

import os
import subprocess
import sys

import pandas as pd
import yaml

from tests.support.data import ROOT, generate_rows, write_csv

SNAKEMAKE_COMMAND = [sys.executable, "-m", "snakemake", "--snakefile", ROOT / "Snakefile"]
FEWLABELS_COMMAND = [sys.executable, "-m", "fewlabels"]
COMMAND_TIMEOUT_SECONDS = 1800


def run_command(command, directory, environment=None, *, fails=False, **options):
    """Return the stdout and stderr of `command`. Its exit status must match `fails`.

    `fails=None` accepts any status. `options` go to `subprocess.run`.
    """
    process = subprocess.run(
        list(map(str, command)),
        cwd=directory,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **{"timeout": COMMAND_TIMEOUT_SECONDS} | options,
    )
    assert fails is None or (process.returncode != 0) == fails, process.stdout
    return process.stdout


class Study:
    """A small study of a generated table, which `command` runs in `directory`.

    `config` overrides keys of the default config. `environment` replaces `os.environ`.
    """

    def __init__(self, directory, command=None, environment=None, row_count=300, **config):
        directory.mkdir(exist_ok=True)
        self.directory = directory
        self.command = command or [*SNAKEMAKE_COMMAND, "--cores", "2"]
        self.environment = environment or os.environ
        self.results = directory / "results" / "small"
        write_csv(directory / "table.csv", generate_rows(row_count))
        self.config = {
            "study": "small",
            "corpus": "table.csv",
            "text_columns": ["text"],
            "label_column": "label",
            "id_column": "id",
            "topics": ["sport"],
            "strategies": ["random", "uncertainty"],
            "m_values": [4],
            "trials": 3,
            "rounds": 3,
            "pool_size": 120,
            "test_size": 100,
        } | config

    def build_command(self, *arguments):
        """Write `self.config` to a file, and return the command that uses it."""
        config_file = self.directory / "study.yaml"
        config_file.write_text(yaml.safe_dump(self.config))
        paths = ["--configfile", config_file, "--directory", self.directory]
        return [*self.command, *paths, *arguments]

    def run(self, *arguments, fails=False, **environment):
        """Return the command's output. Its exit status must match `fails`, with no traceback."""
        command = self.build_command(*arguments)
        output = run_command(command, self.directory, self.environment | environment, fails=fails)
        assert "Traceback" not in output, output
        return output

    def start(self):
        """Start the command in a new process group, and return its process."""
        return subprocess.Popen(
            self.build_command(),
            cwd=self.directory,
            env=self.environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def get_mtimes(self, directory_name):
        """Return the modification time of each data file under the directories of that name."""
        return {
            path.relative_to(self.results).as_posix(): path.stat().st_mtime_ns
            for path in self.results.glob(f"**/{directory_name}/**/*")
            if path.suffix in (".npz", ".parquet")
        }

    def read_tables(self):
        """Return the Parquet and CSV result tables, by file name."""
        tables = {path.name: pd.read_parquet(path) for path in self.results.glob("*.parquet")}
        return tables | {path.name: pd.read_csv(path) for path in self.results.glob("tables/*.csv")}


def assert_tables_equal(actual, expected, **tolerances):
    """Compare two results of `Study.read_tables`, exactly unless `rtol` or `atol` is given."""
    assert "curves.parquet" in expected
    assert actual.keys() == expected.keys()
    for name, table in expected.items():
        pd.testing.assert_frame_equal(
            actual[name], table, check_exact=not tolerances, obj=name, **tolerances
        )
