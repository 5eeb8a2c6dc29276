"""envs/fewlabels.yaml holds what the jobs import, at versions that conda-forge has."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import yaml
from packaging.version import Version

from fewlabels.features.catalogue import SOURCES_BY_KIND
from tests.support.data import ROOT

PACKAGE = ROOT / "workflow" / "fewlabels"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
ENVIRONMENT = yaml.safe_load((ROOT / "envs" / "fewlabels.yaml").read_text("utf-8"))
PYPI_NAMES = {"matplotlib-base": "matplotlib"}
# These run with the Python that started Snakemake.
RUN_OUTSIDE_CONDA = {
    "pipeline/jobs/corpus.py",
    "pipeline/jobs/embeddings.py",
    "features/embeddings.py",
}
# These are installed with a listed library, or used only by jobs outside the environment.
NOT_LISTED = {"llvmlite", "pydantic-core", "python-calamine", "huggingface-hub"}


def parse_bounds(requirements):
    pairs = (
        re.fullmatch(r"([\w-]+)(.*)", line).groups() for line in requirements if ";" not in line
    )
    return {PYPI_NAMES.get(name, name): versions for name, versions in pairs}


def list_imports(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def list_module_files(name):
    """Yield the files that importing `name` executes: each package's, and the module's."""
    path = PACKAGE
    for part in name.split(".")[1:]:
        path /= part
        yield from filter(Path.is_file, (path / "__init__.py", path.with_suffix(".py")))


def find_job_libraries():
    # Jobs load their source of features and their strategy by name.
    sources = [
        PACKAGE / "features" / f"{name}.py" for names in SOURCES_BY_KIND.values() for name in names
    ]
    entries = [*PACKAGE.glob("pipeline/jobs/*.py"), *PACKAGE.glob("strategies/*.py"), *sources]
    pending = [
        file for file in entries if file.relative_to(PACKAGE).as_posix() not in RUN_OUTSIDE_CONDA
    ]
    seen, libraries = set(pending), set()
    while pending:
        for name in list_imports(pending.pop()):
            libraries.add(name.partition(".")[0])
            if name.startswith("fewlabels."):
                pending += set(list_module_files(name)) - seen
                seen.update(pending)
    distributions = metadata.packages_distributions()
    names = libraries - sys.stdlib_module_names - {"fewlabels"}
    return {distributions.get(name, [name])[0].lower().replace("_", "-") for name in names}


def test_no_lower_bound_is_above_the_projects():
    project = parse_bounds([f"python{PROJECT['requires-python']}", *PROJECT["dependencies"]])
    environment = parse_bounds(ENVIRONMENT["dependencies"])
    for name, bound in environment.items():
        assert Version(bound.removeprefix(">=")) <= Version(project[name].removeprefix(">="))


def test_it_holds_what_the_jobs_import_and_no_more():
    listed = set(parse_bounds(ENVIRONMENT["dependencies"])) - {"python"}
    assert listed == find_job_libraries() - NOT_LISTED


def test_jobs_in_it_start_without_the_libraries_that_it_lacks():
    modules = ", ".join(
        f"fewlabels.pipeline.jobs.{name}" for name in ("features", "paper", "report")
    )
    missing = "python_calamine", "huggingface_hub", "snakemake"
    script = f"import sys; sys.modules.update(dict.fromkeys({missing})); import {modules}"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_conda_forge_is_the_only_channel():
    assert ENVIRONMENT["channels"] == ["conda-forge"]
