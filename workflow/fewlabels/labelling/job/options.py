"""A job's options: those remembered, overridden by a study's config, overridden by those given."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fewlabels.base.errors import UserError
from fewlabels.base.names import make_label_key
from fewlabels.base.plugins import get_entry_name
from fewlabels.config.loading import read_config_file, validate_config
from fewlabels.config.settings import METHOD_KEYS, TABLE_KEYS, Config
from fewlabels.models.catalogue import BUILT_IN_CLASSIFIERS
from fewlabels.tables import DEFAULT_LABEL_COLUMN, is_column_selector, read_documents, read_table

TRAINER_KEYS = (*METHOD_KEYS, "features", "strategy", "classifier")
# These options are remembered only after a fit has worked with them.
DEFERRED_KEYS = frozenset(TRAINER_KEYS) - {"multi_label"}
DEFAULT_SKIP_WORD, DEFAULT_BATCH_SIZE = "skip", 10
DEFAULT_NONE_WORD: str = Config.model_fields["none_label"].default


def merge_options(study: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Return `given` over `study`, without None values and with absolute plug-in paths."""
    options = {key: value for key, value in (*study.items(), *given.items()) if value is not None}
    for key in ("strategy", "classifier"):
        if ":" in options.get(key, ""):
            options[key] = str(Path(options[key]).absolute())
    if not options.get("skip_label", DEFAULT_SKIP_WORD).strip():
        raise UserError("--skip-label needs a word.")
    if not options.get("none_label", DEFAULT_NONE_WORD).strip():
        raise UserError("--none-label needs a word.")
    return options


def has_new_label_column(before: Mapping[str, Any], after: Mapping[str, Any]) -> bool:
    """Return whether the labels come from another column. More indicator columns are not one."""
    old, new = (values.get("label_column") or DEFAULT_LABEL_COLUMN for values in (before, after))
    if after.get("multi_label") and is_column_selector(old) and is_column_selector(new):
        return False
    return make_label_key(old) != make_label_key(new) or (
        make_label_key(old) == make_label_key(after.get("guess_column") or "")
        and make_label_key(old) != make_label_key(before.get("guess_column") or "")
    )


def find_changed_options(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, str]:
    """Describe the old value of each changed option that defines what the labels mean."""
    flags = {"text_columns": "--text-column", "id_column": "--id-column"}
    if before.get("label_column") and has_new_label_column(before, after):
        flags |= {"label_column": "--label-column"}
    flags |= {"skip_label": "--skip-label"}
    changed = {}
    if (was_multi_label := bool(before.get("multi_label"))) != bool(after.get("multi_label")):
        changed["multi_label"] = f"{'with' if was_multi_label else 'without'} --multi-label"
    elif was_multi_label:
        flags |= {"none_label": "--none-label"}
    defaults = {"skip_label": DEFAULT_SKIP_WORD, "none_label": DEFAULT_NONE_WORD}
    before, after = ({**defaults, **values} for values in (before, after))
    for key, flag in flags.items():
        old, new = (
            value if isinstance(value, list | tuple) else [value or ""]
            for value in (before.get(key), after.get(key))
        )
        if list(map(make_label_key, old)) != list(map(make_label_key, new)):
            changed[key] = f"with {flag} {' '.join(old)}" if any(old) else f"without {flag}"
    return changed


def read_study_options(config_path: Path, table_path: Path) -> tuple[dict[str, Any], list[str]]:
    """Return the options that a study's config sets, and notes. Of several methods, its winner."""
    values, notes, directory = read_config_file(config_path), [], config_path.parent
    config = validate_config(values)
    results_directory = directory / "results" / config.study
    if config.corpora:
        name = _find_corpus_name(config, config_path, table_path)
        values = {k: v for k, v in values.items() if k != "corpora"} | config.corpora[name]
        config, results_directory = validate_config(values), results_directory / name
    keys = {*TABLE_KEYS, *METHOD_KEYS}
    options = {k: v for k, v in config.model_dump().items() if k in values and k in keys}
    if "m_values" in values:
        options["m"] = max(config.m_values)
    corpus = directory / config.corpus
    if config.vectors and corpus.resolve() != table_path.resolve():
        raise UserError(
            f"The vectors in {config_path} belong to {config.corpus}, not to {table_path}."
        )
    if config.classes == "labels":
        if corpus.is_file() and not config.topics:
            labels = read_documents(config.copy_with(corpus=str(corpus))).labels
            options["classes"] = sorted(set().union(*labels), key=make_label_key)
    elif config.classes:
        options["classes"] = directory / config.classes

    path = results_directory / "tables" / "recommendation.csv"
    winner = read_table(path, ["strategy"]).frame.iloc[0].to_dict() if path.exists() else {}
    axes = {"features": "features", "strategies": "strategy", "classifiers": "classifier"}
    for key, option in axes.items():
        entries: tuple[str, ...] = getattr(config, key) if key in values else ()
        entry_by_name = {get_entry_name(entry): entry for entry in entries}
        if len(entries) == 1:
            options[option] = entries[0]
        elif winner.get(option) in entry_by_name:
            options[option] = entry_by_name[winner[option]]
    if "classifier" in options and options["classifier"] not in BUILT_IN_CLASSIFIERS:
        notes.append(
            f"The study's classifier, {options.pop('classifier')}, is your own. Labelling keeps to "
            "the built-in ones, whose models can be saved."
        )
    for option in ("strategy", "embedding_model", "vectors"):
        value = options.get(option) or ""
        if value and (directory / (value.rpartition(":")[0] or value)).exists():
            options[option] = str((directory / value).absolute())
    return options, notes


def _find_corpus_name(config: Config, config_path: Path, table_path: Path) -> str:
    for name, values in config.corpora.items():
        corpus = config_path.parent / values.get("corpus", config.corpus)
        if corpus.resolve() == table_path.resolve():
            return name
    raise UserError(
        f"{config_path} studies several corpora, and {table_path} is none of them. Name the method "
        "with --features, --strategy and --classifier."
    )
