"""Opening a job's store from a table and options, and creating its state directory if needed."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from fewlabels.base.errors import UserError
from fewlabels.base.files import remove_temporary_files
from fewlabels.base.limits import check_label_limits
from fewlabels.base.names import make_label_key
from fewlabels.labelling.annotations.log import LOG_NAME, EventLog
from fewlabels.labelling.job import recovery
from fewlabels.labelling.job.class_list import import_table, read_class_list
from fewlabels.labelling.job.column_change import move_answers
from fewlabels.labelling.job.options import (
    DEFAULT_SKIP_WORD,
    DEFERRED_KEYS,
    find_changed_options,
    has_new_label_column,
)
from fewlabels.labelling.job.settings import SETTINGS_NAME, JobSettings
from fewlabels.labelling.spreadsheets import table_import
from fewlabels.labelling.spreadsheets.files import find_batch_copies, is_replaceable
from fewlabels.labelling.store import JobStore
from fewlabels.labelling.table import SourceTable, build_table_config
from fewlabels.tables import DEFAULT_LABEL_COLUMN

STATE_SUFFIX = ".fewlabels"
TEMPORARY_FILE_AGE_SECONDS = 24 * 3600
MIN_ID_COUNT, MIN_ID_SHARE = 8, 0.9


class NoLabelsError(UserError):
    """A command needs labels, but the table has none and no job."""


def get_state_directory(table_path: Path, state: Path | None = None) -> Path:
    return state or table_path.with_name(table_path.name + STATE_SUFFIX)


def has_job(table_path: Path, state: Path | None = None) -> bool:
    directory = get_state_directory(table_path, state)
    return any((directory / name).exists() for name in (SETTINGS_NAME, LOG_NAME))


def is_id_like(distinct_count: int, row_count: int) -> bool:
    """Return whether a column with `distinct_count` values is too varied to hold classes."""
    return distinct_count >= max(MIN_ID_COUNT, MIN_ID_SHARE * row_count)


def check_not_renamed(table_path: Path) -> None:
    """Refuse to start a job beside the state directory that the table had under another name."""
    for directory in sorted(table_path.parent.glob(f"?*{STATE_SUFFIX}")):
        old_path = directory.with_suffix("")
        if not old_path.exists() and _is_job_of_table(directory, table_path):
            expected = get_state_directory(table_path)
            raise UserError(
                f"{directory} holds the labelling job of {old_path}, which is gone, and "
                f"{table_path} has the same texts. To go on with that job, rename the directory to "
                f'{expected}. To start a new one, pass --state "{expected}" once.'
            )


def open_store(
    table_path: Path, state: Path | None, given: Mapping[str, Any], *, needs_labels: bool
) -> tuple[JobStore, dict[str, Any], list[str]]:
    """Return the store, all of the options, and notes. After an error, no job has been created.

    A column that is given as "" is reset to its default. Other columns are refused once anyone has
    answered, unless `given` has `move_answers`, which keeps the answers with their rows.
    """
    directory, is_new = get_state_directory(table_path, state), not has_job(table_path, state)
    if is_new and state is None:
        check_not_renamed(table_path)
    stored = JobSettings.read_file(directory)
    options, log, notes = stored.options | dict(given), EventLog(directory), []
    may_move = options.pop("move_answers", False)
    options = {k: v for k, v in options.items() if v or not k.endswith("_column")}
    changed = find_changed_options(stored.options, options) if stored.options else {}
    if stored.format == 1 or recovery.has_format_1_log(log):
        old_options = stored.options if changed else options
        notes += recovery.migrate_format_1(_create_store(table_path, log, old_options))
    old_store = _load_store(table_path, directory, stored.options) if changed else None
    if old_store:
        _check_no_answers(old_store, changed, may_move=may_move)
    classes = read_class_list(log, options, notes, is_given="classes" in given)
    store = _load_store(table_path, directory, options, classes or ())
    table = store.table
    if needs_labels and is_new and not (classes or table.row_labels or table.implied_classes):
        raise NoLabelsError(
            f"{table_path} has no labels and no labelling job. To label it, run `fewlabels label` "
            "or `fewlabels suggest`."
        )
    old_column = make_label_key(stored.options.get("label_column") or DEFAULT_LABEL_COLUMN)
    is_other_column = has_new_label_column(stored.options or options, options)
    if not needs_labels and (is_new or is_other_column):
        _check_not_ids(table, classes or ())
    _check_table(store, options, classes or ())
    options["text_columns"] = list(options.get("text_columns") or table.documents.text_columns)
    if table.documents.indicator_columns:
        options["label_column"] = table.documents.label_setting
    if is_new:
        notes.append(f"Starting a labelling job, whose labels will be kept in {directory}.")
    notes += table.documents.notes

    with store.begin_transaction():
        settings = JobSettings.read_file(directory)
        notes += recovery.merge_diverged_logs(store)
        notes += recovery.recover_lost_batches(store, settings)
        if old_store and may_move:
            move_answers(store, old_store.index)
        # An empty column in place of the old one is that column under another name.
        has_old_column = old_column in map(make_label_key, table.documents.table.frame.columns)
        is_new_column = is_other_column and (has_old_column or bool(table.row_labels))
        notes += import_table(store, classes, is_new_column=is_new_column)
        _check_label_counts(store)
        settings.options = {k: v for k, v in settings.options.items() if k in DEFERRED_KEYS}
        settings.options |= {k: v for k, v in options.items() if k not in DEFERRED_KEYS}
        settings.write_file(directory)
    remove_temporary_files(directory, TEMPORARY_FILE_AGE_SECONDS)
    return store, options, notes


def _create_store(
    table_path: Path, log: EventLog, options: Mapping[str, Any], classes: Iterable[str] = ()
) -> JobStore:
    table = SourceTable(build_table_config(table_path, options), list(classes))
    return JobStore(log, table, options.get("skip_label", DEFAULT_SKIP_WORD))


def _load_store(
    table_path: Path, directory: Path, options: Mapping[str, Any], classes: Iterable[str] = ()
) -> JobStore:
    """Read the log before the table, in which a known class must not be parsed as a list."""
    log = EventLog(directory)
    events = log.read_new_events()
    known_classes = sorted(set(classes).union(*(event.class_names for event in events)))
    store = _create_store(table_path, log, options, known_classes)
    store.state.apply_events(events)
    return store


def _is_job_of_table(directory: Path, table_path: Path) -> bool:
    """Return whether the table has at least half of the documents that the job has recorded."""
    with suppress(UserError):
        log, options = EventLog(directory), JobSettings.read_file(directory).options
        if recovery.has_format_1_log(log):  # Its digests cannot be compared before the migration.
            return bool(_create_store(table_path, log, options))
        store = _load_store(table_path, directory, options)
        items = (item for event in store.state.events for item in event.items)
        digests = {item.digest for item in items if not item.is_external}
        return 2 * sum(digest in store.index for digest in digests) >= len(digests) > 0
    return False


def _check_no_answers(store: JobStore, changed: dict[str, str], *, may_move: bool) -> None:
    """Refuse the `changed` options if anyone has answered. `store` has the old options."""
    state = store.state
    answers = [a for history in state.history.values() for a in history if a.author is not None]
    for key, labels in (("skip_label", None), ("none_label", ())):
        if all(annotation.item.labels != labels for annotation in answers):
            changed = {other: value for other, value in changed.items() if other != key}
    may_move = may_move and "multi_label" not in changed
    copies = find_batch_copies(store, state.last_batch_by_file)
    paths = [store.log.get_path(name) for names in copies.values() for name in names]
    has_edited_batch = not all(is_replaceable(store, path) for path in paths)
    # A batch that has given no labels yet can be read as either kind of job reads it.
    has_edited_batch = has_edited_batch and set(changed) != {"multi_label"}
    if changed and (has_edited_batch or (answers and not may_move)):
        raise UserError(
            f"The labels in {store.log.directory} were given {next(iter(changed.values()))}. Keep "
            "to that, or start another job with --state DIRECTORY, which --labels FILE gives any "
            "labels that still hold."
        )


def _check_table(store: JobStore, options: Mapping[str, Any], classes: Iterable[str]) -> None:
    table = store.table
    table_import.check_skip_word(store)
    if make_label_key(store.skip_word) in map(make_label_key, classes):
        raise table_import.create_skip_word_error("The list of classes", store.skip_word)
    none_key = make_label_key(table.config.none_label)
    if store.is_multi_label and none_key in map(make_label_key, [store.skip_word, *classes]):
        raise UserError(
            f'"{table.config.none_label}" means that no class applies, so it cannot name a class '
            "or set a document aside. Choose another word for that with --none-label."
        )
    check_label_limits(len(table.class_names), len(table.labelled_rows))
    if options.get("vectors") and not table.has_ids:
        raise UserError(
            "Your own vectors need --id-column: row numbers change when a table is edited."
        )


def _check_label_counts(store: JobStore) -> None:
    """Refuse to read a ledger of label sets as single labels, as after losing the settings."""
    if not store.is_multi_label and any(len(labels) != 1 for labels in store.state.labels.values()):
        raise UserError(
            f"The job in {store.log.directory} has several labels a document. Pass --multi-label."
        )


def _check_not_ids(table: SourceTable, classes: Iterable[str]) -> None:
    """Refuse a label column that has another value in nearly every row, unless `classes` has it."""
    values = {*map(make_label_key, table.class_names)} - {*map(make_label_key, classes)}
    if is_id_like(len(values), row_count := len(table.documents.labels)):
        raise UserError(
            f'{table.path}: the column "{table.label_column}" has {len(values):,} different values '
            f"in {row_count:,} rows, so it holds ids or texts and not classes. Choose another "
            "label column. If they are classes, list them."
        )
