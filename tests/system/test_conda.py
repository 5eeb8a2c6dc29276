"""Runs a study with `--sdm conda`, and compares it with a local run.

These tests need conda on the PATH, or else micromamba to install it in a temporary directory.
They download the environment (250 MB) and the sentence model.
"""

import json
import os
import shutil
import sys

import numpy as np
import pytest

from tests.support.data import ROOT
from tests.support.study import Study, assert_tables_equal, run_command

pytestmark = [pytest.mark.conda, pytest.mark.xdist_group("conda")]
CONDA_OPTIONS = ["--sdm", "conda"]
STRATEGIES = ["random", "uncertainty", "representative"]
# The Python that started Snakemake writes these, so they do not depend on the conda environment.
HOST_OUTPUT_PREFIXES = ("documents", "labels.npz", "embeddings.", "texts-embedded")


@pytest.fixture(scope="module")
def conda_environment(tmp_path_factory):
    """Return environment variables under which conda is found and uses only conda-forge."""
    environment = os.environ | {"CONDA_CHANNELS": "conda-forge", "CONDA_REGISTER_ENVS": "false"}
    if not shutil.which("conda"):
        if not shutil.which("micromamba"):
            pytest.skip("needs conda or micromamba on the PATH")
        prefix = tmp_path_factory.mktemp("conda") / "base"
        channel_options = ["--override-channels", "--channel", "conda-forge"]
        command = ["micromamba", "create", "--yes", "--prefix", prefix, *channel_options, "conda"]
        run_command(command, prefix.parent)
        environment["PATH"] += f"{os.pathsep}{prefix / 'condabin'}"
    return environment


@pytest.fixture(scope="module")
def workflow_copy(tmp_path_factory):
    """Return a copy of the workflow, whose environment file a test may edit."""
    directory = tmp_path_factory.mktemp("workflow")
    for name in ("Snakefile", "envs", "profiles", "workflow"):
        (ROOT / name).copy_into(directory)
    return directory


@pytest.fixture(scope="module")
def run_studies(tmp_path_factory, conda_environment, workflow_copy):
    """Return a function that runs a study of the given features locally and with conda."""
    command = [sys.executable, "-m", "snakemake", "-s", workflow_copy / "Snakefile", "-c", "2"]
    local, conda = (
        Study(tmp_path_factory.mktemp(name), command, conda_environment, strategies=STRATEGIES)
        for name in ("local", "study")
    )

    def run(*features):
        local.config["features"] = conda.config["features"] = list(features)
        local.run()
        conda.run(*CONDA_OPTIONS)
        return local, conda

    return run


def list_planned_outputs(study, *arguments):
    return {
        study.directory / path.strip()
        for line in study.run("--dry-run", *arguments).splitlines()
        if line.startswith("    output:")
        for path in line.partition(":")[2].split(",")
    }


def test_tfidf_tables_equal_those_of_a_local_run(run_studies):
    local, conda = run_studies("tfidf")
    assert_tables_equal(conda.read_tables(), local.read_tables(), rtol=1e-6, atol=1e-9)


def test_jobs_use_packages_from_conda_forge_and_the_report_lists_them(run_studies):
    _, conda = run_studies("tfidf")
    paths = conda.directory.glob(".snakemake/conda/*/conda-meta/*.json")
    packages = {record["name"]: record for record in (json.loads(p.read_bytes()) for p in paths)}
    assert [name for name, record in packages.items() if "conda-forge" not in record["url"]] == []
    report = (conda.results / "report.html").read_text("utf-8")
    for name in ("python", "scikit-learn", "scipy"):
        assert packages[name]["version"] in report


@pytest.mark.onnxruntime
def test_dense_features_differ_from_a_local_run_only_by_rounding(run_studies):
    local, conda = run_studies("tfidf", "lsa", "combined")
    view_paths = list(local.results.glob("views/*/*.npz"))
    assert view_paths
    for path in view_paths:
        conda_path = conda.results / path.relative_to(local.results)
        with np.load(path) as expected, np.load(conda_path) as actual:
            for key in expected:
                np.testing.assert_allclose(actual[key], expected[key], atol=1e-4)

    # Another BLAS rounds differently, and a near tie may then change the rest of a trial.
    local_picks, conda_picks = (study.read_tables()["picks.parquet"] for study in (local, conda))
    picks = local_picks.assign(is_equal=local_picks.doc_id == conda_picks.doc_id)
    trials = picks.query("features != 'tfidf' and strategy != 'random'").groupby(
        ["features", "strategy", "trial"], observed=True
    )
    assert trials.is_equal.all().mean() >= 2 / 3


@pytest.mark.onnxruntime
def test_a_change_of_environment_reruns_every_job_that_used_it(run_studies, workflow_copy):
    _, conda = run_studies("tfidf", "lsa", "combined")
    outputs = {
        path
        for path in conda.results.rglob("*")
        if path.suffix in (".npz", ".parquet", ".csv", ".png", ".html")
        and not path.name.startswith(HOST_OUTPUT_PREFIXES)
    }
    assert not list_planned_outputs(conda, *CONDA_OPTIONS)
    assert outputs <= list_planned_outputs(conda)

    environment_file = workflow_copy / "envs" / "fewlabels.yaml"
    original = environment_file.read_text()
    environment_file.write_text(original.replace("- scipy", "- six\n  - scipy"))
    try:
        assert outputs <= list_planned_outputs(conda, *CONDA_OPTIONS)
        shutil.rmtree(conda.directory / ".snakemake" / "metadata")
        assert outputs <= list_planned_outputs(conda, *CONDA_OPTIONS)
    finally:
        environment_file.write_text(original)
