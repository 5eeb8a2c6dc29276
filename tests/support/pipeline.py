"""Helpers for the tests that run Snakemake on a `Study`."""

import json

import pandas as pd

NOTHING = "Nothing to be done"
# Makes each worker append to key_reads.jsonl the config keys that each of its jobs reads.
SITECUSTOMIZE = """
import json, sys

if "serve_requests" in " ".join(sys.orig_argv):
    from fewlabels.pipeline.jobs import job

    keys, fields, execute_request = set(), set(job.Config.model_fields), job.execute_request

    class RecordingConfig(job.Config):
        def __getattribute__(self, name):
            keys.add(name)
            return super().__getattribute__(name)

    def execute_and_record(request):
        keys.clear()
        message = execute_request(request)
        entry = request["function"], request["input"].get("settings"), list(keys & fields)
        with open("key_reads.jsonl", "a") as file:
            file.write(json.dumps(entry) + "\\n")
        return message

    job.Config, job.execute_request = RecordingConfig, execute_and_record
"""
# These only look up a job's wildcards, or a derived key such as `balanced_start` covers them.
LOOKUP_KEYS = {
    "trials:run_trials": {"topics", "classifiers", "strategies", "trials", "start"},
    "trials:fit_references": {"classifiers", "trials", "start"},
    "features:fit_views": {"topics", "multi_label", "trials"},
}


def read_result(study, name="curves"):
    return pd.read_parquet(study.results / f"{name}.parquet")


def run_to_curves(study, **options):
    return study.run("results/small/curves.parquet", **options)


def record_key_reads(study):
    """Return the environment variables with which a run records the keys that its jobs read."""
    directory = study.directory / "instrumentation"
    directory.mkdir(exist_ok=True)
    (directory / "sitecustomize.py").write_text(SITECUSTOMIZE)
    (study.directory / "key_reads.jsonl").unlink(missing_ok=True)
    return {"PYTHONPATH": str(directory)}


def assert_read_keys_are_declared(study, expected_function):
    lines = (study.directory / "key_reads.jsonl").read_text().splitlines()
    entries = list(map(json.loads, lines))
    assert any(function == expected_function and keys for function, _, keys in entries)
    for function, settings_path, keys in entries:
        # read_corpus also validates the whole config, which affects no result.
        if function != "corpus:read_corpus":
            declared = json.loads((study.directory / settings_path).read_text())
            assert set(keys) <= {*declared, *LOOKUP_KEYS.get(function, ())}, function
