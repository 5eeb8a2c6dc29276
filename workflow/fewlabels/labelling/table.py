"""The table that a job labels. It is never written."""

from collections.abc import Collection, Mapping
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any

from fewlabels.base.errors import UserError
from fewlabels.base.files import get_file_version
from fewlabels.base.names import make_label_key
from fewlabels.config.loading import OPTIONS_ERROR_PREFIX, validate_config
from fewlabels.config.settings import TABLE_KEYS, Config
from fewlabels.labelling.documents import DocumentIndex, RowGuesses
from fewlabels.tables import DEFAULT_LABEL_COLUMN, Documents, make_unique_name, read_documents

READER_KEYS = (*TABLE_KEYS, "multi_label")


def build_table_config(table_path: Path, options: Mapping[str, Any]) -> Config:
    given = {k: v for k, v in options.items() if k in READER_KEYS and v is not None}
    return validate_config({"corpus": str(table_path)} | given, OPTIONS_ERROR_PREFIX)


def get_row_labels(documents: Documents, config: Config) -> dict[int, tuple[str, ...]]:
    """Return the labels of each labelled row. Several in a row need `config.multi_label`."""
    row_labels = dict(compress(enumerate(documents.labels), documents.is_labelled))
    for row, labels in () if config.multi_label else row_labels.items():
        if len(labels) > 1:
            raise UserError(
                f"{documents.table.path}, {documents.table.format_location(row)} has several "
                "labels. To give a document several, add --multi-label. If the "
                "cell is one class, list it with --classes."
            )
    return row_labels


def check_output_path(path: Path, table_path: Path, *, may_replace: bool = False) -> None:
    """Refuse to overwrite the table or, unless `may_replace`, any other file."""
    if path.exists() and path.samefile(table_path):
        raise UserError(f"{path} is the table itself, which is never changed. Name another --out.")
    if path.exists() and not may_replace:
        raise UserError(
            f"{path} exists and may hold your own work. Remove it, or name another --out."
        )


class SourceTable:
    def __init__(self, config: Config, known_classes: Collection[str] = ()) -> None:
        self.path, self.config = Path(config.corpus), config
        self.version = get_file_version(self.path)
        documents = read_documents(config, require_labels=False, known_classes=known_classes)
        self.documents, self.row_labels = documents, get_row_labels(documents, config)
        self.has_ids = documents.id_column is not None
        new_column = None if documents.indicator_columns else config.label_column
        self.label_column = documents.label_column or make_unique_name(
            new_column or DEFAULT_LABEL_COLUMN, list(documents.table.frame.columns)
        )

        # A batch's columns are named like the table's, if the table has a header.
        text_columns, label_column = list(documents.text_columns), self.label_column
        id_column = documents.id_column
        if not documents.table.has_header:
            text_columns = ["text", *(f"text {n + 1}" for n in range(1, len(text_columns)))]
            label_column, id_column = DEFAULT_LABEL_COLUMN, None
        self.batch_text_columns, self.batch_label_column = text_columns, label_column
        self.batch_id_column = id_column or make_unique_name("id", [*text_columns, label_column])

    @cached_property
    def index(self) -> DocumentIndex:
        documents, guesses = self.documents, None
        if documents.guesses is not None:
            guesses = RowGuesses(list(map("".join, documents.guesses)), documents.guess_confidences)
        return DocumentIndex(documents.texts, documents.ids, row_guesses=guesses)

    @cached_property
    def labelled_rows(self) -> dict[str, dict[tuple[str, ...], int]]:
        """For each labelled document's digest, the first row of each label set that it has."""
        rows: dict[str, dict[tuple[str, ...], int]] = {}
        for row, labels in self.row_labels.items():
            rows.setdefault(self.index.digests[row], {}).setdefault(labels, row)
        rows.pop("", None)
        return rows

    @cached_property
    def class_names(self) -> set[str]:
        """The names that the label cells use."""
        return set().union(*set(self.row_labels.values()))

    @property
    def implied_classes(self) -> list[str]:
        """The classes that the table names without labels, in its guesses or its columns."""
        if guesses := self.index.guesses:
            return guesses.find_classes()
        none_key = make_label_key(self.config.none_label)
        names = self.documents.indicator_columns.values()
        return [name for name in names if make_label_key(name) != none_key]

    def format_location(self, row: int) -> str:
        return f"{self.path}, {self.documents.table.format_location(row)}"
