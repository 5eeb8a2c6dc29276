"""The `fewlabels` command. A subcommand's module is imported only when it runs."""

import argparse
import gc
import importlib
import io
import re
import sys
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from fewlabels.base.errors import exit_on_user_error
from fewlabels.config.interface import use_interface


def _parse_positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _parse_share(text: str) -> float:
    """Parse a fraction from 0 to 1, written as "0.2" or "20%"."""
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = -1
    if not 0 <= share <= 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a share from 0 to 1, such as 0.2")
    return share


def _parse_public_url(text: str) -> str:
    """Return the origin as a browser would send it. An empty `text` removes the public URL."""
    match = re.fullmatch(r"(https?)://([a-z0-9.-]+)(:\d{1,5})?/?", text.lower())
    if text and not match:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not an address with no path, such as https://labels.example.org"
        )
    if match and match[1] == "http" and match[2] not in ("localhost", "127.0.0.1"):
        raise argparse.ArgumentTypeError(f"{text!r} would expose the links and texts: use https")
    default_port = ":443" if text.lower().startswith("https") else ":80"
    return text.lower().removesuffix("/").removesuffix(default_port)


def _parse_port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to 65535")
    return int(text)


class _WaivePositionals(argparse.Action):
    """A flag that makes the positional arguments in `const` optional.

    Declaring them with nargs="?" would make argparse drop those that follow an option.
    """

    def __call__(self, parser: object, namespace: argparse.Namespace, *_: Any, **__: Any) -> None:
        setattr(namespace, self.dest, True)
        for action in self.const:
            action.required = False


def _add_table_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", type=Path, help="a CSV, TSV, JSON, Parquet or xlsx table, or a text a line"
    )
    add_option = parser.add_argument_group("reading the table").add_argument
    add_option(
        "--text-column",
        dest="text_columns",
        action="extend",
        nargs="+",
        metavar="NAME",
        help="one or several; numbers from 1 if there is no header",
    )
    add_option("--label-column", metavar="NAME", help="an empty cell means not labelled")
    add_option("--id-column", metavar="NAME", help="default: the data row's number")
    add_option(
        "--missing-label",
        dest="missing_labels",
        action="append",
        metavar="WORD",
        help="a word that means not labelled, as in --missing-label=-1",
    )
    add_option(
        "--multi-label",
        action=argparse.BooleanOptionalAction,
        help="a document has any number of classes",
    )
    add_option(
        "--label-separator",
        metavar="TEXT",
        help="between a cell's several labels; with --multi-label, the default is ;",
    )
    add_option(
        "--none-label",
        metavar="WORD",
        help="with --multi-label, the word for no class; default: none",
    )
    add_option(
        "--guess-column", metavar="NAME", help="unverified labels, from a language model or rules"
    )
    add_option("--guess-confidence-column", metavar="NAME", help="how sure each guess is")
    add_option("--encoding", help="default: utf-8")
    add_option("--delimiter", help="default: found from the file")
    add_option(
        "--header", action=argparse.BooleanOptionalAction, help="default: found from the file"
    )
    add_option("--sheet", help="which sheet of a workbook")


def _add_job_options(parser: argparse.ArgumentParser) -> None:
    _add_table_options(parser)
    parser.epilog = "Options that describe the job are remembered: later calls need only the file."
    add_option = parser.add_argument_group("the labelling job").add_argument
    file_option: dict[str, Any] = {"type": Path, "metavar": "FILE"}
    file_list_option: dict[str, Any] = {**file_option, "action": "append", "default": []}
    add_option(
        "--classes", **file_option, help="a class a line, or a table of names and descriptions"
    )
    add_option(
        "--by", default="", metavar="NAME", help="who is labelling; each gets other documents"
    )
    add_option(
        "--labels",
        **file_list_option,
        help="also read a renamed batch, corrected predictions or old labels",
    )
    add_option("--forget", **file_list_option, help="take back the labels that came from this file")
    add_option(
        "--keep-labels", action="store_true", help="keep the labels of texts that were edited"
    )
    add_option("--features", help="tfidf, lsa, embeddings or combined; default: the best at hand")
    add_option("--classifier", choices=("svm", "logistic"), help="default: svm")
    add_option(
        "--config", "--configfile", **file_option, help="a study's config: use its recommendation"
    )
    add_option(
        "--skip-label", metavar="WORD", help="the label that sets a document aside; default: skip"
    )
    add_option(
        "--state",
        type=Path,
        metavar="DIRECTORY",
        help="where labels are kept; default: FILE.fewlabels",
    )


def _add_selection_options(parser: argparse.ArgumentParser) -> None:
    _add_job_options(parser)
    add_option = parser.add_argument
    add_option("--strategy", help="a built-in name or file.py:function; default: auto")
    add_option(
        "--overlap",
        type=_parse_share,
        metavar="SHARE",
        help="the share of each person's documents that another labels too, such as 0.2",
    )


def _add_output_option(parser: argparse.ArgumentParser, help_text: str) -> None:
    parser.add_argument("--out", type=Path, metavar="FILE", help=help_text)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="fewlabels",
        description="Which documents should I label to train a text classifier, and how many?",
    )
    parser.add_argument(
        "--version", action="version", version=f"fewlabels {metadata.version('fewlabels')}"
    )
    subparsers = parser.add_subparsers(dest="command", required=True)

    def add_command(name: str, summary: str) -> argparse.ArgumentParser:
        return subparsers.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    init = add_command("init", "Look at a labelled table and write a config.yaml that fits it.")
    _add_table_options(init)
    init.epilog = "`fewlabels init scipy-docs` writes a study that needs no file and no download."

    run = add_command("run", "Run the study in config.yaml or, with none, the paper's.")
    run.epilog = "All other arguments go to Snakemake, such as --cores 4, -n or sensitivity."

    label = add_command("label", "Label documents on a page in your browser.")
    _add_selection_options(label)
    label.add_argument(
        "--port", type=_parse_port, default=0, metavar="N", help="default: a free one"
    )
    label.add_argument(
        "--annotators", nargs="*", metavar="NAME", help="give each of these people a private link"
    )
    label.add_argument(
        "--public-url",
        type=_parse_public_url,
        metavar="URL",
        help="the address of a reverse proxy or tunnel in front of the page",
    )
    label.add_argument("--no-browser", action="store_true", help="only print the page's address")

    suggest = add_command(
        "suggest", "Read back filled batches and write the next documents to label."
    )
    _add_selection_options(suggest)
    _add_output_option(suggest, "the new batch, .csv or .xlsx; a filled one is never overwritten")
    suggest.add_argument(
        "-m", type=_parse_positive_integer, help="documents in a batch; default: 10"
    )
    add_exclusive_option = suggest.add_mutually_exclusive_group().add_argument
    add_exclusive_option(
        "--audit",
        type=_parse_positive_integer,
        metavar="N",
        help="write N random documents instead, to estimate quality",
    )
    add_exclusive_option(
        "--settle",
        action="store_true",
        help="write the documents whose labels disagree, or may lack a class that was added later",
    )

    rename = add_command("rename", "Rename a class, or merge it into another.")
    _add_job_options(rename)
    name_arguments = (
        rename.add_argument("old", help="the class's name; put -- first if a name begins with -"),
        rename.add_argument("new", help="its new name, or the class to merge it into"),
    )
    rename.add_argument(
        "--undo",
        action=_WaivePositionals,
        nargs=0,
        const=name_arguments,
        help="take back the last renaming",
    )

    predict = add_command("predict", "Write every row with its label and how sure that is.")
    _add_job_options(predict)
    _add_output_option(predict, ".csv, .tsv, .xlsx, .parquet or .jsonl")
    predict.add_argument(
        "--model", type=Path, metavar="FILE", help="classify with this saved model, and no job"
    )
    predict.add_argument(
        "--explain",
        action="store_true",
        help="add a column with the words that speak most for the model's label and, in a job, the "
        "most similar labelled texts",
    )

    estimate = add_command("estimate", "Estimate each class's share of the rows, with an interval.")
    _add_job_options(estimate)
    estimate.add_argument(
        "--group-column", metavar="NAME", help="also estimate for each of its values, such as month"
    )
    _add_output_option(estimate, ".csv, .tsv, .xlsx, .parquet or .jsonl; the chart's ends in .svg")

    train = add_command("train", "Save the classifier in one file, to classify other tables.")
    _add_job_options(train)
    _add_output_option(train, "default: the table's name, ending in .model")
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    argv = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # On Windows, redirected output has a legacy code page, which cannot encode every label.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Most objects live until exit, and collecting cycles among them slows the start by 10%.
    gc.set_threshold(200_000)
    parser = build_parser()
    arguments, unknown_arguments = parser.parse_known_args(argv)
    if unknown_arguments and arguments.command != "run":
        parser.error(f"unrecognized arguments: {' '.join(unknown_arguments)}")
    arguments.snakemake_arguments = unknown_arguments
    try:
        with (
            exit_on_user_error(),
            use_interface("config" if arguments.command == "run" else "command line"),
        ):
            importlib.import_module(f"fewlabels.cli.{arguments.command}").main(arguments)
    except KeyboardInterrupt:
        sys.exit("Interrupted. Nothing is lost; run the same command to go on.")
    except MemoryError:
        sys.exit("Out of memory. Use a random sample of the rows, or `--features tfidf`.")
