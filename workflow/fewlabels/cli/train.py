"""`fewlabels train`: save the job's classifier in one file."""

from argparse import Namespace

from fewlabels.base.formatting import format_count
from fewlabels.cli.common import open_job, print_lines, print_status
from fewlabels.tables import get_table_stem


def main(arguments: Namespace) -> None:
    output_path = arguments.out or arguments.file.parent / f"{get_table_stem(arguments.file)}.model"
    job = open_job(arguments, needs_labels=True)
    model = job.model.save_classifier(output_path)
    print_status(job)
    label_count_text = format_count(model.label_count, "label")
    print_lines(
        f"Wrote {output_path}, a model of {len(model.classes_):,} classes from {label_count_text}.",
        f"To classify another table: fewlabels predict TABLE --model {output_path}",
    )
