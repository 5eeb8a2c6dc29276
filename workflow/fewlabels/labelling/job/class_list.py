"""Recording a job's class list, which the user gives or the table implies, with the table."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from fewlabels.base.formatting import format_truncated_list
from fewlabels.base.names import make_label_key
from fewlabels.labelling.annotations.classes import parse_class_list
from fewlabels.labelling.annotations.events import Event
from fewlabels.labelling.annotations.log import EventLog
from fewlabels.labelling.annotations.state import AnnotationState
from fewlabels.labelling.spreadsheets import table_import
from fewlabels.labelling.store import JobStore
from fewlabels.tables import read_classes

MAX_CLASSES_SHOWN = 8
IMPLIED_LIST_MARK = "table"


def read_class_list(
    log: EventLog, options: dict[str, Any], notes: list[str], *, is_given: bool
) -> dict[str, str] | None:
    """Return the class list, or None to keep the ledger's. `options` keeps only a file's name."""
    classes = options.pop("classes", None)
    if not isinstance(classes, str | Path):
        return None if classes is None else parse_class_list(classes)
    path = Path(classes) if is_given else log.get_path(str(classes))
    options["classes"] = log.get_stored_name(path)
    if is_given or path.exists():
        return parse_class_list(read_classes(path))
    notes.append(f"{path} is gone. The classes that it listed stay.")
    return None


def import_table(
    store: JobStore, classes: dict[str, str] | None, *, is_new_column: bool
) -> Iterator[str]:
    """Record the changes to the table's labels and to the class list, and yield notes."""
    state, event_count = store.state, len(store.state.events)
    # The list comes first, so that its classes count as absent from the table's new labels.
    yield from _update_class_list(store, classes)
    yield from table_import.import_table_labels(store, is_new_column=is_new_column)
    declared = state.classes.declared
    unlisted = [name for name in state.class_names if name not in declared]
    if declared and unlisted and len(state.events) > event_count and not _is_list_implied(state):
        yield (
            f"Some labels are not in the list of classes: {_format_names(unlisted)}. They stay; "
            "`fewlabels rename` mends a slip."
        )


def _update_class_list(store: JobStore, classes: dict[str, str] | None) -> Iterator[str]:
    """Record `classes` or, if the user has never given a list, those that the table implies."""
    state, mark = store.state, ""
    last = _get_last_class_list(state)
    if classes is None and (_is_list_implied(state) or not last.classes):
        names = (name for name in store.table.implied_classes if store.parse_skip((name,)))
        classes, mark = parse_class_list(sorted(names, key=make_label_key)), IMPLIED_LIST_MARK
    if classes is None:
        return
    if list(classes.items()) != list(last.classes.items()) or (classes and mark != last.mark):
        store.append_event(Event("classes", classes=classes, mark=mark))
        if classes:
            origin = "classes in the table" if mark else "listed classes"
            yield f"The {origin} are {_format_names(classes)}."


def _get_last_class_list(state: AnnotationState) -> Event:
    return next((e for e in reversed(state.events) if e.kind == "classes"), Event("classes"))


def _is_list_implied(state: AnnotationState) -> bool:
    return _get_last_class_list(state).mark == IMPLIED_LIST_MARK


def _format_names(names: Iterable[str]) -> str:
    return format_truncated_list((f'"{name}"' for name in names), MAX_CLASSES_SHOWN)
