import os
from pathlib import Path

import pytest

from tests.support.study import Study

pytest_plugins = ["pytester", "tests.support.code", "tests.support.skips"]


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path)


def get_directory_or_skip(variable, contents):
    if not os.environ.get(variable):
        pytest.skip(f"needs {contents}: set {variable}")
    return Path(os.environ[variable])


@pytest.fixture(scope="session")
def reuters():
    """Return the directory with the SGML files of Reuters-21578."""
    return get_directory_or_skip("FEWLABELS_REUTERS", "Reuters-21578")


@pytest.fixture(scope="session")
def corpora():
    """Return the directory of corpora that data/README.md describes."""
    return get_directory_or_skip("FEWLABELS_CORPORA", "the public tables")
