"""The workflow as a `module` of another one."""

import subprocess
import sys

import pandas as pd
import yaml

from tests.support.data import ROOT
from tests.support.pipeline import NOTHING, read_result

SNAKEFILE = f"""
configfile: "config.yaml"

module fewlabels:
    snakefile: {str(ROOT / "Snakefile")!r}
    config: config["active_learning"]
    PREFIX

use rule * from fewlabels as fewlabels_*

rule all:
    default_target: True
    input: rules.fewlabels_all.input
"""


def run_parent_workflow(study, prefix, *arguments):
    config = {"samples": ["not a key of ours"], "trials": 99, "active_learning": study.config}
    (study.directory / "config.yaml").write_text(yaml.safe_dump(config))
    directive = f"prefix: {prefix!r}" if prefix else ""
    (study.directory / "Snakefile").write_text(SNAKEFILE.replace("PREFIX", directive))
    command = [sys.executable, "-m", "snakemake", "--cores", "2", *arguments]
    process = subprocess.run(command, cwd=study.directory, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout + process.stderr


def test_a_module_plans_the_study_of_its_config_and_a_corpus_keeps_its_own_keys(study):
    study.config["corpora"] = {"a": {"m_values": [6]}}
    output = run_parent_workflow(study, None, "--dry-run")
    assert "output: results/small/a/trials/sport/tfidf/svm/random/m6.parquet" in output
    assert "m4.parquet" not in output
    assert "reuters" not in output


def test_a_module_with_a_prefix_gives_the_same_results_and_reruns_what_changed(
    study, finished_study
):
    study.config, study.results = dict(finished_study.config), study.directory / "al/results/small"
    output = run_parent_workflow(study, "al", "--force-use-threads", "--logger", "fewlabels")
    assert output.endswith("The report is al/results/small/report.html.\n")
    assert not (study.directory / "results").exists()
    pd.testing.assert_frame_equal(read_result(study), read_result(finished_study))
    assert NOTHING in run_parent_workflow(study, "al")

    # Without --force-use-threads each job starts another Snakemake, as on a cluster.
    study.config["C"], mtimes = 0.01, study.get_mtimes("trials")
    cell = "trials/sport/tfidf/svm/uncertainty/m4.parquet"
    run_parent_workflow(study, "al", f"al/results/small/{cell}")
    assert [name for name, _ in mtimes.items() - study.get_mtimes("trials").items()] == [cell]
