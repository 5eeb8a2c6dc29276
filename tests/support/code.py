import shutil

import pytest

from fewlabels.base import code


def clear_digest_caches():
    for function in vars(code).values():
        if hasattr(function, "cache_clear"):
            function.cache_clear()


@pytest.fixture
def edit_package(tmp_path, monkeypatch):
    """Return a function that makes digests read a copy of the package with one file edited."""

    def append_line(file, addition):
        copy = shutil.copytree(code.PACKAGE_DIRECTORY, tmp_path / "fewlabels")
        with (copy / file).open("a") as edited:
            edited.write(f"\n{addition}\n")
        monkeypatch.setattr(code, "PACKAGE_DIRECTORY", copy)
        clear_digest_caches()

    yield append_line
    clear_digest_caches()
