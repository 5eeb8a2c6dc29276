"""`fewlabels estimate`: each class's share of a table's rows, as a table and a chart."""

from argparse import Namespace

from fewlabels.base.formatting import format_count
from fewlabels.base.texts import coerce_text
from fewlabels.cli.common import open_job, print_lines
from fewlabels.labelling.job.shares import CHART_SUFFIX
from fewlabels.labelling.share_chart import format_share, measure_width, shorten_text
from fewlabels.labelling.shares import ShareReport
from fewlabels.tables import check_format, get_table_stem

MAX_PRINTED_ROWS, MAX_CELL_WIDTH = 80, 36


def main(arguments: Namespace) -> None:
    table_path = arguments.file
    output_path = arguments.out or table_path.with_name(f"{get_table_stem(table_path)}-shares.csv")
    check_format(output_path)
    paths = output_path, output_path.with_suffix(CHART_SUFFIX)
    job = open_job(arguments, needs_labels=True)
    grouping = job.shares.build_grouping(arguments.group_column)
    for path in paths:
        job.shares.check_output_path(path)
    report = job.shares.build_report(grouping)
    for path in paths:
        job.shares.save_report(report, path)
    print_lines(*job.queries.describe_unused_labels(), report.summary)
    print_lines(*format_table(report), *report.notes)
    if not report.has_intervals:
        print("To draw an audit, run `fewlabels suggest` with --audit N.")
    print(f"Wrote the shares to {paths[0]}, and their chart to {paths[1]}.")


def format_table(report: ShareReport) -> list[str]:
    """Return the aligned lines of the report's first MAX_PRINTED_ROWS rows."""
    frame, columns = report.frame.iloc[:MAX_PRINTED_ROWS], []
    if report.grouping.name:
        columns.append(_pad_cells([report.grouping.name, *map(coerce_text, frame.group)]))
        columns.append(_pad_cells(["rows", *map("{:,}".format, frame.row_count)], is_number=True))
    columns.append(_pad_cells(["label", *frame.label]))
    columns.append(_pad_cells(["share", *map(format_share, frame.share)], is_number=True))
    if report.has_intervals:
        bounds = zip(frame.share_low, frame.share_high, strict=True)
        intervals = (f"{format_share(low):>6} to {format_share(high):>6}" for low, high in bounds)
        columns.append(_pad_cells(["95% interval", *intervals], is_number=True))
    lines = ["  " + "  ".join(cells) for cells in zip(*columns, strict=True)]
    if omitted_count := len(report.frame) - len(frame):
        lines.append(f"  The file has {format_count(omitted_count, 'more row')}.")
    return lines


def _pad_cells(cells: list[str], *, is_number: bool = False) -> list[str]:
    if is_number:
        return [cell.rjust(max(map(len, cells))) for cell in cells]
    cells = [shorten_text(cell, MAX_CELL_WIDTH) for cell in cells]
    width = max(map(measure_width, cells))
    return [cell + " " * (width - measure_width(cell)) for cell in cells]
