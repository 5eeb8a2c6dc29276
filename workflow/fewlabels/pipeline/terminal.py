"""The Snakemake logger plugin that both profiles select: brief progress, then findings or errors.

Snakemake's own detail goes to .snakemake/log/, and with -n, -p or --verbose to the terminal too.
"""

import logging
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent

MAX_ERROR_COUNT = 5
PROGRESS_INTERVAL_SECONDS = 60
CLUSTER_LOG_LINE_COUNT = 12
_DETAIL_EVENTS = {
    LogEvent.WORKFLOW_STARTED, LogEvent.RESOURCES_INFO, LogEvent.JOB_INFO, LogEvent.JOB_STARTED,
    LogEvent.JOB_FINISHED, LogEvent.JOB_ERROR, LogEvent.GROUP_INFO, LogEvent.GROUP_ERROR,
}  # fmt: skip
_NO_CAUSE_MESSAGE = (
    "No job left a cause, so Slurm may have refused a submission. Check the account and the "
    "partition's limits; --verbose shows each sbatch call, and --cores caps its CPUs."
)


@dataclass
class RunSummary:
    """What the rules want printed after Snakemake's last line."""

    findings_paths: set[Path] = field(default_factory=set)
    """Printed if the run succeeds."""
    errors: list[str] = field(default_factory=list)
    """The messages of the jobs that failed in this process."""


summary = RunSummary()


class LogHandler(LogHandlerBase):
    writes_to_stream = True
    writes_to_file = False
    # With False, Snakemake adds its own filter, which implements --quiet, and its own formatter.
    has_filter = False
    has_formatter = False
    needs_rulegraph = False

    def __post_init__(self) -> None:
        options = self.common_settings
        self._is_brief = not (options.dryrun or options.printshellcmds or options.verbose)
        self._is_executing = self._has_jobs = self._has_failed = self._has_failed_group = False
        self._start_time = self._progress_time = time.time()
        self._progress_tenths = 0
        self._job_errors: list[str] = []
        self._cluster_errors: list[str] = []

    def filter(self, record: logging.LogRecord) -> bool:
        """Track the run's state from every record, even one that --quiet hides."""
        event, details = getattr(record, "event", None), vars(record)
        self._is_executing |= event == LogEvent.WORKFLOW_STARTED
        self._has_jobs |= event == LogEvent.RUN_INFO
        self._has_failed |= record.levelno >= logging.ERROR
        if event == LogEvent.JOB_ERROR:
            self._collect_errors(details["log"][:1], details["log"][1:], details["rule_msg"])
        elif event == LogEvent.GROUP_ERROR:
            # A JOB_ERROR follows for each job of the group.
            self._collect_errors([], details["aux_logs"], None)
            self._has_failed_group = True
        return bool(super().filter(record)) and not (self._is_brief and self._is_detail(record))

    def emit(self, record: logging.LogRecord) -> None:
        stream = sys.stdout if self.common_settings.stdout else sys.stderr
        if text := self.format(record):
            print(text, file=stream, flush=True)

    def close(self) -> None:
        """Print the summary. Snakemake calls this after its last message, and `logging` at exit."""
        if self._is_executing and not self.common_settings.dryrun:
            self._is_executing = False
            if self._has_failed:
                errors = summary.errors or self._job_errors or self._cluster_errors
                if not errors and self._has_failed_group:
                    errors = [_NO_CAUSE_MESSAGE]
                paragraphs = list(dict.fromkeys(errors))[:MAX_ERROR_COUNT]
            else:
                paths = filter(Path.exists, sorted(summary.findings_paths))
                paragraphs = [path.read_text("utf-8") for path in paths]
            for paragraph in paragraphs:
                print(f"\n{paragraph}", file=sys.stderr)
        super().close()

    def _is_detail(self, record: logging.LogRecord) -> bool:
        event, details = getattr(record, "event", None), vars(record)
        if event == LogEvent.PROGRESS:
            tenths = 10 * details["done"] // details["total"]
            is_overdue = time.time() > self._progress_time + PROGRESS_INTERVAL_SECONDS
            if tenths <= self._progress_tenths and not is_overdue:
                return True
            self._progress_tenths, self._progress_time = tenths, time.time()
            return False
        if event == LogEvent.ERROR:
            # The summary has the job's message, without the traceback of the rule.
            return details.get("exception") == "RuleException" and bool(summary.errors)
        if event is None:
            # Once jobs run, the informational messages are the scheduler's.
            return self._is_executing and self._has_jobs and record.levelno == logging.INFO
        return event in _DETAIL_EVENTS

    def _collect_errors(
        self, job_logs: list[str], cluster_logs: list[str], executor_message: str | None
    ) -> None:
        """Collect the causes of a failure in another process, such as a Slurm job."""
        for log in map(Path, job_logs):
            # A job that never started still has the log of an earlier run.
            with suppress(OSError):
                text = log.read_text("utf-8", "replace")
                if text and log.stat().st_mtime >= self._start_time:
                    self._job_errors.append(text.partition("\n\nTraceback")[0])
        if executor_message:
            # The sbatch call that follows a refusal is in .snakemake/log/.
            self._cluster_errors.append(executor_message.partition("sbatch call:")[0].strip())
        for log in map(Path, cluster_logs):
            with suppress(OSError):
                lines = log.read_text("utf-8", "replace").splitlines()[-CLUSTER_LOG_LINE_COUNT:]
                self._cluster_errors.append("\n".join([f"The end of {log}:", *lines]))
