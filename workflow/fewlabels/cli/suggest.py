"""`fewlabels suggest`: import the labels from filled batches, and write the next batch."""

from argparse import Namespace

from fewlabels.base.formatting import format_count
from fewlabels.cli.common import open_job, print_lines
from fewlabels.labelling.annotations.events import BatchPurpose
from fewlabels.labelling.spreadsheets.files import BATCH_FORMATS
from fewlabels.tables import check_format


def main(arguments: Namespace) -> None:
    if arguments.out:
        check_format(arguments.out, BATCH_FORMATS)
    job = open_job(arguments)
    if arguments.overlap and not arguments.by:
        print(f"--overlap {arguments.overlap:g} is between named people: pass --by NAME each time.")
    print_lines(*job.queries.describe_unused_labels(), *job.queries.compute_agreement())
    purpose: BatchPurpose = (
        "settle" if arguments.settle else "audit" if arguments.audit else "batch"
    )
    print(status := job.model.compute_status())

    batch = job.dispatcher.create_batch(
        purpose, arguments.audit or job.batch_size, arguments.by, arguments.out
    )
    if purpose == "batch":
        if job.is_multi_label and (missing := {d.id for d in job.model.find_missing_labels()}):
            print(
                f"{format_count(len(missing), 'labelled document')} may have a class that was "
                "added later. To check, pass --settle."
            )
        if audit_ids := job.dispatcher.get_pending_audit(arguments.by):
            print(f"Your audit is still waiting for {format_count(len(audit_ids), 'label')}.")
        elif batch and status.has_model and job.queries.get_label_count() and not status.audit:
            print("To estimate the quality, label a random sample: --audit 100")
    if batch is None:
        if arguments.settle:
            print("There is nothing to settle.")
        elif status.unlabelled:
            print(f"No document is left to suggest. Handed out or disputed: {status.unlabelled:,}.")
        else:
            print("No document is left to suggest.")
        return
    column = job.label_column
    if not batch.is_new:
        print(f'{batch.path} is still waiting: {len(batch.ids):,} rows have no "{column}".')
        return
    selection = {
        "batch": f"picked by {job.model.describe_method()}",
        "audit": "drawn at random",
        "settle": "with the labels given so far",
    }[purpose]
    hint = f'"{job.skip_word}" sets one aside'
    if job.is_multi_label:
        hint = (
            f'every class that applies, with "{job.label_separator}" between them, or '
            f'"{job.none_word}"; {hint}'
        )
    print_lines(
        *batch.notes,
        f"Wrote {format_count(len(batch.ids), 'document')} to {batch.path}, {selection}.",
        f'Fill in the column "{column}" ({hint}), save, and run this again.',
    )
