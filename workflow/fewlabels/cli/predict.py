"""`fewlabels predict`: write every row of a table with a person's label or the model's."""

from argparse import Namespace

from fewlabels.base.errors import UserError
from fewlabels.base.progress import ProgressBar
from fewlabels.cli.common import get_job_options, open_job, print_lines, print_status
from fewlabels.labelling.classification import classify_table
from fewlabels.labelling.job.opening import NoLabelsError
from fewlabels.models.saved import load_model
from fewlabels.tables import AmbiguousColumnError, check_format, get_table_stem

JOB_ONLY_OPTIONS = (
    "classes", "features", "classifier", "config", "labels", "forget", "keep_labels", "state",
    "guess_column", "guess_confidence_column",
)  # fmt: skip


def main(arguments: Namespace) -> None:
    table_path = arguments.file
    output_path = arguments.out or table_path.with_name(
        f"{get_table_stem(table_path)}-predictions.csv"
    )
    check_format(output_path)
    if arguments.model:
        if given := [key for key in JOB_ONLY_OPTIONS if getattr(arguments, key)]:
            option = "--" + given[0].replace("_", "-")
            raise UserError(f"{option} is for a labelling job, not for --model.")
        model = load_model(arguments.model)
        result = classify_table(
            model,
            table_path,
            output_path,
            get_job_options(arguments),
            ProgressBar(),
            explain=arguments.explain,
        )
        if not model.label_count:
            print_lines(
                "The model was saved with no labels, and rests on the names of the classes alone."
            )
    else:
        try:
            job = open_job(arguments, needs_labels=True)
        except (NoLabelsError, AmbiguousColumnError) as error:
            raise UserError(f"{error} To use a saved model, pass --model NAME.model.") from error
        result = job.model.write_predictions(output_path, explain=arguments.explain)
        print_status(job)
    sources = ", ".join(f"{name} {count:,}" for name, count in result.source_counts.items())
    print_lines(
        *result.notes,
        f"Wrote {result.row_count:,} rows to {output_path}. Labels by source: {sources}.",
    )
    if result.confidence.row_count:
        print_lines(result.confidence)
