"""The summary after a job fails on a cluster. test_pipeline.py covers local runs."""

import logging
import os
from types import SimpleNamespace

import pytest
from snakemake_interface_logger_plugins.common import LogEvent

from fewlabels.pipeline.terminal import LogHandler


@pytest.mark.parametrize(
    ("job_log", "job_log_age", "cluster_log", "expected"),
    [
        ("Strategy failed.\n\nTraceback ...", -5, "noise", "\nStrategy failed.\n"),
        ("From an earlier run.", 1000, "CANCELLED DUE TO TIME LIMIT", "DUE TO TIME LIMIT\n"),
        ("", -5, None, "--cores caps its CPUs.\n"),
    ],
)
def test_the_last_lines_give_the_cause(
    tmp_path, capsys, job_log, job_log_age, cluster_log, expected
):
    options = dict.fromkeys(["dryrun", "printshellcmds", "verbose", "stdout"], False)
    handler = LogHandler(SimpleNamespace(**options), None)
    log, slurm_log = tmp_path / "job.log", tmp_path / "slurm.log"
    log.write_text(job_log)
    os.utime(log, (0, log.stat().st_mtime - job_log_age))
    if cluster_log:
        slurm_log.write_text(cluster_log)
    for event, level, details in [
        (LogEvent.WORKFLOW_STARTED, logging.INFO, {}),
        (LogEvent.GROUP_ERROR, logging.ERROR, {"aux_logs": [str(slurm_log)]}),
        (LogEvent.JOB_ERROR, logging.ERROR, {"log": [str(log)], "rule_msg": None}),
    ]:
        handler.handle(logging.makeLogRecord({"event": event, "levelno": level, **details}))
    handler.close()
    output = capsys.readouterr().err
    assert output.endswith(expected)
    assert "earlier run" not in output
