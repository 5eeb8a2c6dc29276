"""Runs a study on a temporary one-node Slurm cluster, and compares it with a local run.

apt-get install slurmctld slurmd slurm-client munge
./run --extra slurm pytest -m slurm
"""

import re
import shutil
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.support.data import ROOT
from tests.support.slurm import is_slurm_installed, list_jobs, run_cluster
from tests.support.study import (
    FEWLABELS_COMMAND,
    SNAKEMAKE_COMMAND,
    Study,
    assert_tables_equal,
    run_command,
)

pytestmark = [
    pytest.mark.slurm,
    pytest.mark.xdist_group("slurm"),
    pytest.mark.skipif(not is_slurm_installed(), reason="needs Slurm and MUNGE"),
    pytest.mark.skipif(
        not find_spec("snakemake_executor_plugin_slurm"), reason="needs the extra slurm"
    ),
]
POLLING_OPTIONS = [
    *("--slurm-status-command", "squeue"),
    *("--slurm-init-seconds-before-status-checks", "2"),
    *("--seconds-between-status-checks", "2"),
]
# At this size, the four trials of a cell are split into two jobs.
POOL_SIZE = 8000
FAULTY_STRATEGIES = """\
import os


def raise_error(state):
    raise RuntimeError("this strategy is faulty")


def kill_process(state):
    os.kill(os.getpid(), 9)
"""


class ClusterRun(NamedTuple):
    """A study that finished on the cluster, Snakemake's output, and Slurm's job records."""

    study: Study
    output: str
    jobs: list[dict[str, str]]


def create_study(directory, command=None, environment=None):
    return Study(
        directory,
        command,
        environment,
        row_count=POOL_SIZE + 200,
        pool_size=POOL_SIZE,
        trials=4,
        features=["tfidf", "lsa"],
        strategies=["random", "representative"],
    )


@pytest.fixture(scope="module")
def cluster_environment():
    # Other users cannot enter pytest's temporary directories, so munged would refuse them.
    with tempfile.TemporaryDirectory() as directory, run_cluster(Path(directory)) as environment:
        yield environment


@pytest.fixture(scope="module")
def cluster_run(tmp_path_factory, cluster_environment):
    study = create_study(tmp_path_factory.mktemp("cluster"), SNAKEMAKE_COMMAND, cluster_environment)
    output = study.run(
        "--printshellcmds", *POLLING_OPTIONS, "--workflow-profile", ROOT / "profiles" / "slurm"
    )
    return ClusterRun(study, output, list_jobs(cluster_environment))


@pytest.fixture
def study(tmp_path, cluster_run, cluster_environment):
    """Return a copy of the finished study, which `fewlabels run` submits to the cluster."""
    study = create_study(
        tmp_path,
        [*FEWLABELS_COMMAND, "run", *POLLING_OPTIONS, "--workflow-profile", "slurm"],
        cluster_environment,
    )
    shutil.copytree(cluster_run.study.directory, tmp_path, dirs_exist_ok=True)
    return study


def test_tables_equal_those_of_a_local_run(cluster_run, tmp_path):
    local = create_study(tmp_path)
    local.run()
    assert_tables_equal(cluster_run.study.read_tables(), local.read_tables())


def test_only_short_rules_run_on_the_login_node(cluster_run):
    local_rules = set(re.findall(r"^localrule (\w+):", cluster_run.output, re.MULTILINE))
    assert local_rules == {"read_corpus", "join_trials", "all"}
    assert {(job["JobState"], job["BatchFlag"]) for job in cluster_run.jobs} == {("COMPLETED", "1")}


def test_each_submission_requests_memory_and_time(cluster_run):
    # The cluster's defaults are the whole node's memory and unlimited time.
    for job in cluster_run.jobs:
        assert job["MinMemoryNode"] not in ("0", "16000M")
        assert re.fullmatch(r"[\d:]+", job["TimeLimit"])


def test_trials_are_split_into_jobs_that_share_submissions(cluster_run):
    results = cluster_run.study.results
    assert len(list(results.glob("parts/sport/lsa/svm/random/m4/*"))) > 1
    groups = [job for job in cluster_run.jobs if "run_some_trials" in job["Comment"]]
    assert 0 < len(groups) <= len(list(results.glob("parts/**/*.parquet"))) / 2
    # A group's jobs run sequentially, so it needs one CPU and more time than a single short job.
    shortest_time_limit = min(job["TimeLimit"] for job in cluster_run.jobs)
    for group in groups:
        assert group["NumCPUs"] == "1"
        assert group["TimeLimit"] > shortest_time_limit


def test_fewlabels_run_submits_jobs_only_after_a_config_change(study):
    job_count = len(list_jobs(study.environment))
    study.run()
    assert len(list_jobs(study.environment)) == job_count
    study.config |= {"features": ["tfidf"], "strategies": ["random", "uncertainty"]}
    output = study.run()
    assert len(list_jobs(study.environment)) > job_count
    assert "The report is" in output[-300:]


@pytest.mark.parametrize(
    ("function_name", "expected"),
    [("raise_error", "this strategy is faulty"), ("kill_process", "SIGKILL")],
)
def test_the_output_ends_with_the_cause_of_a_failed_job(study, function_name, expected):
    (study.directory / "faulty.py").write_text(FAULTY_STRATEGIES)
    study.config |= {"features": ["tfidf"], "strategies": f"faulty.py:{function_name}"}
    output = run_command(study.build_command(), study.directory, study.environment, fails=True)
    assert expected in output[-600:], output


def test_the_output_ends_with_the_reason_why_sbatch_refused_a_job(study):
    study.config |= {"features": ["tfidf"], "stemmer": "none"}
    command = study.build_command("--default-resources", "slurm_partition=missing")
    output = run_command(command, study.directory, study.environment, fails=True)
    assert "invalid partition" in output[-600:], output
