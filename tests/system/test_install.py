"""Installs the package as a user would, and runs it outside the checkout.

These tests need uv, git, Chromium, and Python 3.14 and 3.15. The git URL gives the last commit,
and the other sources give the working tree.
"""

import json
import os
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest

from tests.support.data import ROOT, generate_rows, write_csv
from tests.support.study import run_command

pytestmark = [pytest.mark.install, pytest.mark.xdist_group("install")]
UV = os.environ.get("UV", "uv")
VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
COLUMN_OPTIONS = ["--text-column", "text", "--label-column", "label", "--id-column", "id"]
ROW_COUNT, LABELLED_COUNT, BATCH_SIZE = 200, 30, 7
ROWS = generate_rows(ROW_COUNT)
PARTLY_LABELLED_ROWS = ROWS[:LABELLED_COUNT] + [[*row[:2], ""] for row in ROWS[LABELLED_COUNT:]]


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    """Return one path for all installations, so that their dependencies are compiled once."""
    return tmp_path_factory.mktemp("installation") / "venv"


@pytest.fixture
def user_environment(tmp_path, venv):
    """Return environment variables with no active virtual environment and an empty cache.

    Bytecode goes outside `venv`, so that any change inside it is the package's doing.
    """
    excluded_prefixes = ("PYTHON", "VIRTUAL", "NUMBA")
    return {k: v for k, v in os.environ.items() if not k.startswith(excluded_prefixes)} | {
        "PATH": os.defpath,
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
        "PYTHONPYCACHEPREFIX": str(venv.parent / "bytecode"),
    }


def install_package(source, venv):
    # This runs outside the checkout, so that the project's uv settings do not apply.
    run_command([UV, "venv", "--clear", "--python", sys.executable, venv], venv.parent)
    run_command([UV, "pip", "install", "--python", venv, source], venv.parent)
    assert not list(venv.glob("lib/*/site-packages/onnxruntime"))


def snapshot_directory(directory):
    """Return each path's mode, size and mtime. A directory's mtime also shows temporary files."""
    stats = {path: path.lstat() for path in [directory, *directory.rglob("*")]}
    return {path: (stat.st_mode, stat.st_size, stat.st_mtime_ns) for path, stat in stats.items()}


def assert_commands_work(executable, directory, environment):
    def run_fewlabels(*arguments):
        return run_command([executable, *arguments], directory, environment)

    def read_table(name):
        return pd.read_csv(directory / name, dtype=str, encoding="utf-8-sig")

    assert run_fewlabels("--version").strip() == f"fewlabels {VERSION}"

    write_csv(directory / "tickets.csv", ROWS)
    run_fewlabels("init", "tickets.csv", *COLUMN_OPTIONS)
    assert "report.html" in run_fewlabels("run", "--config", "trials=3", "rounds=3")
    assert (directory / "results" / "tickets" / "report.html").is_file()

    write_csv(directory / "new.csv", PARTLY_LABELLED_ROWS)
    run_fewlabels("suggest", "new.csv", *COLUMN_OPTIONS, "-m", BATCH_SIZE, "--out", "batch.csv")
    unlabelled_ids = {row[0] for row in ROWS[LABELLED_COUNT:]}
    assert len(set(read_table("batch.csv").id) & unlabelled_ids) == BATCH_SIZE

    run_fewlabels("predict", "new.csv", "--out", "predicted.csv")
    assert len(read_table("predicted.csv")) == ROW_COUNT

    run_fewlabels("train", "new.csv", "--out", "tickets.model")
    run_fewlabels("predict", "tickets.csv", "--model", "tickets.model", "--out", "classified.csv")
    assert read_table("classified.csv").probability.count() == ROW_COUNT


def test_a_wheel_works_and_leaves_its_installation_unchanged(tmp_path, venv, user_environment):
    run_command([UV, "build", "--wheel", "--out-dir", tmp_path / "dist", ROOT], tmp_path)
    install_package(next(tmp_path.glob("dist/*.whl")), venv)
    executable, snapshot = venv / "bin" / "fewlabels", snapshot_directory(venv)
    assert_commands_work(executable, tmp_path, user_environment)

    # The browser test fails if the wheel lacks a template or a static file.
    run_command(
        [
            sys.executable,
            "-m",
            "pytest",
            "-n0",
            "--no-skips",
            "tests/web/test_browser.py",
            "-kfresh",
        ],
        ROOT,
        user_environment | {"FEWLABELS_COMMAND": str(executable), "PATH": os.environ["PATH"]},
    )
    assert snapshot_directory(venv) == snapshot


def test_a_git_installation_works_and_reports_its_commit(tmp_path, venv, user_environment):
    commit = run_command(["git", "rev-parse", "HEAD"], ROOT).strip()
    install_package(f"git+{ROOT.as_uri()}@{commit}", venv)
    snapshot = snapshot_directory(venv)
    assert_commands_work(venv / "bin" / "fewlabels", tmp_path, user_environment)
    assert commit in (tmp_path / "results" / "tickets" / "report.html").read_text("utf-8")
    assert snapshot_directory(venv) == snapshot


def test_uv_tool_install_gives_the_sentence_model_when_the_default_python_is_3_15(
    tmp_path, user_environment
):
    def find_python(*request, environment=None):
        command = [UV, "python", "find", "--system", "--no-config", *request]
        return Path(run_command(command, tmp_path, environment).splitlines()[-1])

    bin_directory = tmp_path / "bin"
    bin_directory.mkdir()
    for name, version in {"python3": "3.15", "python3.14": "3.14"}.items():
        (bin_directory / name).symlink_to(find_python(version))
    environment = {k: v for k, v in os.environ.items() if k not in ("VIRTUAL_ENV", "UV_PYTHON")} | {
        "PATH": f"{bin_directory}{os.pathsep}{os.environ['PATH']}",
        "UV_PYTHON_PREFERENCE": "system",
        "UV_TOOL_DIR": str(tmp_path / "tools"),
        "UV_TOOL_BIN_DIR": str(bin_directory),
    }
    assert "3.15" in run_command([find_python(environment=environment), "--version"], tmp_path)

    run_command([UV, "tool", "install", "--python", "3.14", ".[embeddings]"], ROOT, environment)
    write_csv(tmp_path / "new.csv", PARTLY_LABELLED_ROWS)
    command = [bin_directory / "fewlabels", "suggest", "new.csv", *COLUMN_OPTIONS]
    run_command(command, tmp_path, user_environment)
    settings = json.loads((tmp_path / "new.csv.fewlabels" / "settings.json").read_bytes())
    assert settings["options"]["features"] == "combined"
