"""Helpers shared by the labelling commands: opening the job, and printing its status."""

from argparse import Namespace
from typing import Any

from fewlabels.base.formatting import format_count
from fewlabels.base.progress import ProgressBar, ProgressCallback
from fewlabels.labelling.job.job import LabellingJob
from fewlabels.labelling.table import READER_KEYS

JOB_KEYS = ("classes", "m", "overlap", "skip_label", "features", "strategy", "classifier")


def get_job_options(arguments: Namespace) -> dict[str, Any]:
    """Return the job options that were given on the command line."""
    keys = (*READER_KEYS, *JOB_KEYS, "move_answers")
    return {key: value for key in keys if (value := getattr(arguments, key, None)) is not None}


def open_job(
    arguments: Namespace, *, needs_labels: bool = False, progress: ProgressCallback | None = None
) -> LabellingJob:
    """Open the job, apply --forget, --labels and --keep-labels, import batches and print notes.

    With `needs_labels`, a new job that would have no labels raises NoLabelsError.
    """
    job = LabellingJob.open(
        arguments.file,
        get_job_options(arguments),
        state=arguments.state,
        config=arguments.config,
        progress=progress or ProgressBar(),
        needs_labels=needs_labels and not arguments.labels,
    )
    print_lines(*job.notes)
    for path in arguments.forget:
        job.editor.forget_file(path)
        print(f"The labels from {path} are taken back.")
    print_lines(*job.import_label_files(arguments.labels, arguments.by))
    if arguments.keep_labels:
        kept_count = job.editor.move_orphaned_labels(arguments.by)
        print(f"Kept {format_count(kept_count, 'label')} whose text or id has changed.")
    return job


def print_status(job: LabellingJob) -> None:
    print_lines(
        *job.queries.describe_unused_labels(),
        *job.queries.compute_agreement(),
        job.model.compute_status(),
    )


def print_lines(*lines: object) -> None:
    for line in lines:
        print(line)
