"""A plug-in's digest changes with all that the plug-in reads, and with nothing else."""

import py_compile
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

from fewlabels import Labeller
from fewlabels.base import dependencies
from fewlabels.base.errors import UserError
from fewlabels.base.plugins import Plugin, digest_plugin
from tests.support.data import generate_rows

ENTRY = "mine.py:mine"
RECORD = Path("results/record")


@pytest.fixture(autouse=True)
def _isolate_plugin_state(tmp_path, monkeypatch):
    (tmp_path / "study").mkdir()
    monkeypatch.chdir(tmp_path / "study")
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(dependencies, "_file_digests", {})
    yield
    for name in list(sys.modules):
        if name.partition(".")[0] in ("pack", "helper"):
            del sys.modules[name]


def write_files(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def run_plugin(body, header=""):
    """Run a plug-in and return its digest, which the run itself must not change."""
    Path("mine.py").write_text(f"{header}\ndef mine():\n    {body}\n")
    before, plugin = digest_plugin(ENTRY, RECORD), Plugin("Strategy", ENTRY)
    plugin.guard_call()(plugin.load())()
    dependencies.save_dependencies(RECORD)
    assert digest_plugin(ENTRY, RECORD) == before
    return before


@pytest.mark.parametrize(
    ("header", "body", "files"),
    [
        (
            "from pack import x",
            "pass",
            {"pack/__init__.py": "from .a import x", "pack/a.py": "x=1"},
        ),
        ("import pack.a.b", "pass", {"pack/a/b.py": "from ..c import *", "pack/c.py": ""}),
        ("", "import helper", {"helper.py": ""}),
        ("import importlib", "importlib.import_module('hel' + 'per')", {"helper.py": ""}),
        ("with open('a.txt') as file: file.read()", "pass", {"a.txt": "1"}),
        ("import numpy", "numpy.loadtxt('../outside.txt')", {"../outside.txt": "1"}),
        ("import pandas", "pandas.read_csv('data/a.csv')", {"data/a.csv": "x\n1"}),
        ("import sqlite3", "sqlite3.connect('a.db').close()", {"a.db": ""}),
        ("DATA_FILES = ['a.bin']", "pass", {"a.bin": "1"}),
        ("DATA_FILES = 'model'", "pass", {"model/weights/a.bin": "1"}),
    ],
)
def test_a_change_to_a_dependency_changes_the_digest_until_it_is_reverted(header, body, files):
    write_files(files)
    before, last = run_plugin(body, header), Path(list(files)[-1])
    last.write_text("x = 2")
    assert digest_plugin(ENTRY, RECORD) != before
    write_files(files)
    assert digest_plugin(ENTRY, RECORD) == before


@pytest.mark.parametrize("is_imported", [False, True])
def test_a_module_is_watched_if_it_has_bytecode_or_is_already_imported(is_imported):
    write_files({"helper.py": ""})
    py_compile.compile("helper.py")
    if is_imported:
        sys.path.append(str(Path.cwd()))
        __import__("helper")
    before = run_plugin("import helper")
    write_files({"helper.py": "x = 2"})
    assert digest_plugin(ENTRY, RECORD) != before


@pytest.mark.parametrize("path", ["'a.parquet'", "Path(__file__).parent / 'a.parquet'"])
def test_a_file_that_compiled_code_opens_is_watched_if_the_source_names_it(path):
    pd.DataFrame({"x": [1]}).to_parquet("a.parquet")
    before = run_plugin(f"pandas.read_parquet({path})", "import pandas\nfrom pathlib import Path")
    pd.DataFrame({"x": [2]}).to_parquet("a.parquet")
    assert digest_plugin(ENTRY, RECORD) != before


def test_a_file_that_was_missing_is_watched():
    before = run_plugin("with suppress(OSError): open('a.txt')", "from contextlib import suppress")
    write_files({"a.txt": ""})
    assert digest_plugin(ENTRY, RECORD) != before


def test_what_libraries_open_and_what_the_plug_in_writes_is_not_a_dependency():
    before = run_plugin(
        "Path('log.txt').write_text('a'); Path('log.txt').read_text(); threadpool_info()",
        "import wave\nfrom pathlib import Path\nfrom threadpoolctl import threadpool_info",
    )
    write_files({"log.txt": "b", "unrelated.txt": ""})
    assert digest_plugin(ENTRY, RECORD) == before


def test_a_copy_of_the_directory_watches_its_own_files(tmp_path, monkeypatch):
    write_files({"a.txt": "1"})
    before = run_plugin("open('a.txt').close()")
    monkeypatch.chdir(shutil.copytree(Path.cwd(), tmp_path / "copy"))
    assert digest_plugin(ENTRY, RECORD) == before
    write_files({"a.txt": "2"})
    assert digest_plugin(ENTRY, RECORD) != before


def test_a_declared_file_must_exist():
    with pytest.raises(UserError, match=r"DATA_FILES in mine\.py lists .*gone\.txt"):
        run_plugin("pass", "DATA_FILES = ['gone.txt']")


def test_a_labellers_cached_fits_are_dropped_when_its_classifiers_data_file_changes():
    _, texts, labels = zip(*generate_rows(60), strict=True)
    source = (
        "from pathlib import Path\nfrom sklearn.naive_bayes import MultinomialNB\n"
        "def mine():\n    return MultinomialNB(alpha=float(Path('alpha' + '.txt').read_text()))\n"
    )

    def list_cached_fits(alpha):
        write_files({"mine.py": source, "alpha.txt": alpha})
        labeller = Labeller(texts, features="tfidf", classifier=ENTRY, cache="cache")
        for start in (0, 20):
            labeller.teach({index: labels[index] for index in range(start, start + 20)})
            labeller.status()
        return {path.name for path in Path("cache").glob("fits-*")}

    before = list_cached_fits("1")
    assert before
    assert list_cached_fits("1") == before
    assert list_cached_fits("9").isdisjoint(before)
