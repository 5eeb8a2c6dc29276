"""Recovering the label that a person typed from a cell that a spreadsheet may have altered."""

import difflib
from collections.abc import Collection, Sequence
from decimal import Decimal

from fewlabels.base.errors import UserError
from fewlabels.base.names import make_label_key
from fewlabels.labelling.annotations.events import LabelSet
from fewlabels.labelling.spreadsheets.cells import ENCODING_ADVICE, is_garbled, normalize_cell
from fewlabels.labelling.spreadsheets.reader import LabelledRow
from fewlabels.labelling.store import JobStore


class LabelParser:
    """Parses the label cells of one file."""

    def __init__(
        self, store: JobStore, rows: Sequence[LabelledRow], *, has_garbled_texts: bool
    ) -> None:
        self._store, self._classes = store, store.state.classes
        self._class_names = store.state.class_names
        self._reported_keys = set(map(make_label_key, self._class_names))
        self._has_garbled_texts = has_garbled_texts
        # A spreadsheet shortens 01 and 1.10 throughout a file, so one such cell shows it did not.
        self._preserves_numbers = any(_can_be_shortened(n) for row in rows for n in row.labels)
        self._name_by_number = {
            normalize_cell(name): name for name in self._class_names if _can_be_shortened(name)
        }

    def parse_labels(self, row: LabelledRow, previous_labels: Collection[str]) -> LabelSet | None:
        """Return the row's labels, or None for a skip. Its cell last held `previous_labels`."""
        labels = self._store.parse_skip(row.labels)
        return labels and tuple(self._parse_label(label, previous_labels) for label in labels)

    def _parse_label(self, label: str, previous_labels: Collection[str]) -> str:
        if label in previous_labels or label in self._classes:
            return label
        if self._is_garbled(label):
            raise UserError(
                f'the label "{label}" has lost its letters to a narrow code page. Type it again. '
                + ENCODING_ADVICE
            )
        number = normalize_cell(label)
        if isinstance(number, Decimal) and not _can_be_shortened(label):
            if originals := [cell for cell in previous_labels if self.is_shortened(label, cell)]:
                return originals[0]
            # A job may have both 1.1 and 1.10 as classes, but not both 1 and 01.
            if number == number.to_integral_value():
                return self._name_by_number.get(number, label)
        return label

    def is_shortened(self, label: str, original: str) -> bool:
        """Return whether a spreadsheet may have turned the number `original` into `label`."""
        is_equal = normalize_cell(label) == normalize_cell(original)
        return is_equal and not self._preserves_numbers and len(label) < len(original)

    def describe_new_label(self, label: str) -> str | None:
        """Return a note the first time that the file uses a name that may be a typing error."""
        if not self._class_names or make_label_key(label) in self._reported_keys:
            return None
        self._reported_keys.add(make_label_key(label))
        if make_label_key(name := self._classes.resolve_label(label)) != make_label_key(label):
            return f'"{label}" is read as "{name}", to which it was renamed.'
        finding = "is not in the list of classes" if self._classes.declared else "is a new label"
        close = difflib.get_close_matches(label, self._class_names, n=1, cutoff=0.75)
        if similar := self._name_by_number.get(normalize_cell(label), "".join(close)):
            return (
                f'"{label}" {finding}. Did you mean "{similar}"? If so, correct it there, or merge '
                "the two with `fewlabels rename`."
            )
        return f'"{label}" {finding}. If it is a slip, correct it there.'

    def _is_garbled(self, label: str) -> bool:
        if "??" in label or "\ufffd" in label or ("?" in label and self._has_garbled_texts):
            return True
        names = (*self._class_names, self._store.skip_word)
        return any(len(label) >= len(name) and is_garbled(label, name) for name in names)


def _can_be_shortened(label: str) -> bool:
    number = normalize_cell(label)
    return isinstance(number, Decimal) and len(f"{float(number):.15g}") < len(label)
