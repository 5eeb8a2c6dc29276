"""The start screen's form, which asks for a table's columns and a new job's classes."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from werkzeug.datastructures import MultiDict

from fewlabels.base.errors import UserError
from fewlabels.labelling.job.opening import is_id_like
from fewlabels.labelling.table import READER_KEYS, build_table_config
from fewlabels.tables import DEFAULT_LABEL_COLUMN, extract_documents, read_table
from fewlabels.tables.columns import find_label_columns
from fewlabels.tables.structure import parse_structure
from fewlabels.tables.suspects import find_joined_label
from fewlabels.tables.table import Table, normalize_name

SAMPLE_ROW_COUNT, SAMPLE_VALUE_COUNT = 200, 3
LABEL_SET_SAMPLE_ROW_COUNT = 2000
OPTIONAL_COLUMN_KEYS = ("label_column", "id_column", "guess_column", "guess_confidence_column")
NEW_LABEL_COLUMNS = ("new_label", "assigned_class", "fewlabels_annotation")


@dataclass(frozen=True)
class StartForm:
    sample_values: dict[str, list[str]]
    """A few values of each column, keyed by its name."""
    defaults: dict[str, Any]
    """The preselected columns, keyed by the name of the job option."""
    needs_classes: bool
    table: Table
    given_label_column: str
    """The job's or the command line's, which the table need not have; or ""."""
    separators: dict[str, str]
    """For each column that plainly has several labels a cell, their separator; "" for lists."""
    has_given_separator: bool
    indicator_selector: str | None
    """The value of `label_column` that reads one 0/1 column a class, if the table has those."""

    def resolve_options(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Return the job options for the submitted `values`."""
        if not values["text_columns"]:
            raise UserError("Tick the column that holds the text.")
        if values.get("label_column") != "":
            separator = values.get("multi_label") and self.separators.get(
                values.get("label_column", "")
            )
            if separator and not self.has_given_separator:
                return {**values, "label_separator": separator}
            return dict(values)
        # A job reads a column called "label" by default, so "none" needs a name that matches none.
        used = (*values["text_columns"], *map(values.get, OPTIONAL_COLUMN_KEYS))
        unused = [name for name in self.table.frame.columns if name not in used]
        for name in (self.given_label_column, "", *NEW_LABEL_COLUMNS):
            options = {"multi_label": values.get("multi_label"), "label_column": name or None}
            config = build_table_config(self.table.path, options)
            with suppress(UserError):
                if not any(find_label_columns(self.table, config, unused, (), is_required=False)):
                    return {**values, "label_column": name}
        raise UserError("Choose a label column, which may be an empty one.")


def build_start_form(table_path: Path, options: Mapping[str, Any]) -> StartForm:
    """Read the table and detect the columns that `options` do not name."""
    defaults = {key: value for key, value in options.items() if key in READER_KEYS}
    config = build_table_config(table_path, defaults)
    table = read_table(table_path, config.text_columns, **config.file_options)
    separators = _find_separators(table)
    if "multi_label" not in options and not config.guess_column:
        keys = [normalize_name(config.label_column)] if config.label_column else ["label", "labels"]
        if name := next((name for name in separators if normalize_name(name) in keys), None):
            defaults |= {"label_column": name, "multi_label": True}
            if separators[name]:
                defaults.setdefault("label_separator", separators[name])
    try:
        documents = extract_documents(
            table, build_table_config(table_path, defaults), require_labels=False
        )
        defaults |= {"text_columns": documents.text_columns, "id_column": documents.id_column}
        is_selector = documents.indicator_columns
        defaults["label_column"] = (
            documents.label_setting if is_selector else documents.label_column
        )
    except UserError:
        # The form is still shown. If the error persists, submitting the form reports it.
        if DEFAULT_LABEL_COLUMN in table.frame:
            defaults.setdefault("label_column", DEFAULT_LABEL_COLUMN)
    name = defaults.get("label_column")
    if (
        name in table.frame
        and name not in separators
        and is_id_like(table.frame[name].nunique(), len(table.frame))
    ):
        defaults["label_column"] = None
    sample_values = {
        str(name): [value for value in column.unique() if value][:SAMPLE_VALUE_COUNT]
        for name, column in table.frame.head(SAMPLE_ROW_COUNT).items()
    }
    needs_classes = "classes" not in options
    return StartForm(
        sample_values,
        defaults,
        needs_classes,
        table,
        config.label_column or "",
        separators,
        bool(config.label_separator),
        _find_indicator_selector(table, defaults),
    )


def _find_indicator_selector(table: Table, defaults: Mapping[str, Any]) -> str | None:
    options = {"multi_label": True, "label_column": defaults.get("label_column")}
    config = build_table_config(table.path, options)
    with suppress(UserError):
        columns = list(table.frame.columns)
        return find_label_columns(table, config, columns, (), is_required=False).selector
    return None


def _find_separators(table: Table) -> dict[str, str]:
    separators = {}
    for name, column in table.frame.head(LABEL_SET_SAMPLE_ROW_COUNT).items():
        values = column.unique().tolist()
        lists = (items for items in map(parse_structure, values) if isinstance(items, list))
        if any(len(items) > 1 and isinstance(items[0], str | int) for items in lists):
            separators[str(name)] = ""
        elif joined := find_joined_label(values, ()):
            separators[str(name)] = joined[1]
    return separators


def parse_start_form(form: MultiDict[str, str]) -> dict[str, Any]:
    """Return the values of the submitted `form`, in which "" means no column."""
    options: dict[str, Any] = {"text_columns": form.getlist("text_columns")}
    options |= {key: form[key] for key in OPTIONAL_COLUMN_KEYS if key in form}
    if "multi_label" in form:
        # An empty hidden field precedes the checkbox, which is not submitted unless ticked.
        options["multi_label"] = any(form.getlist("multi_label"))
    text = form.get("classes", "").strip()
    # A job needs two classes, so the commas in a single line must be separators.
    parts = text.splitlines() if "\n" in text else text.split(",")
    if class_names := [part.strip() for part in parts if part.strip()]:
        options["classes"] = class_names
    return options
