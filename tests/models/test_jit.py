"""Compiled functions run whether or not their machine code can be cached."""

import os
import subprocess
import sys

import numba
import pytest

from fewlabels.models.jit import enable_slp_vectorizer

SCRIPT = """
from fewlabels.models.jit import compile_function

@compile_function()
def add_one(value):
    return value + 1

print(add_one(2))
"""


def run_script(directory, home_directory):
    (directory / "script.py").write_text(SCRIPT)
    environment = os.environ | {"HOME": str(home_directory), "XDG_CACHE_HOME": str(home_directory)}
    environment.pop("NUMBA_CACHE_DIR", None)
    command = [sys.executable, directory / "script.py"]
    return subprocess.check_output(command, env=environment, text=True)


def test_a_function_runs_when_no_cache_directory_is_writable(tmp_path):
    # A file in place of a directory blocks writing even for root, which permissions do not.
    (tmp_path / "home").touch()
    (tmp_path / "__pycache__").touch()
    assert run_script(tmp_path, tmp_path / "home") == "3\n"


def test_machine_code_is_cached_in_the_users_cache_directory(tmp_path):
    assert run_script(tmp_path, tmp_path / "home") == "3\n"
    (index_file,) = tmp_path.rglob("*.nbi")
    assert index_file.is_relative_to(tmp_path / "home")


def test_the_slp_vectorizer_is_enabled_only_during_the_call():
    configured = numba.config.SLP_VECTORIZE
    assert enable_slp_vectorizer(lambda: numba.config.SLP_VECTORIZE)() == 1
    with pytest.raises(ZeroDivisionError):
        enable_slp_vectorizer(divmod)(1, 0)
    assert configured == numba.config.SLP_VECTORIZE
