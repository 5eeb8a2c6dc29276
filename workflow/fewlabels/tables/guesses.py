"""Parse unverified labels, as language models and rules write them, into class names."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from fewlabels.base.formatting import format_count, format_excerpt, format_truncated_list
from fewlabels.base.names import make_label_key
from fewlabels.base.texts import format_cell_value
from fewlabels.config.settings import Config
from fewlabels.tables.fasttext import LABEL_PREFIX
from fewlabels.tables.labels import choose_spelling
from fewlabels.tables.structure import parse_structure

ANSWER_KEYS = r"(?:label|class|category|classification|answer|topic|intent|sentiment|stance)s?"
ANSWER_PREFIX = re.compile(rf"(?i)^\W*(?:final |predicted )?{ANSWER_KEYS}\W*:\s*")
CODE_FENCE = re.compile(r"^```(?:json)?|```$")
DECORATION = " \t\r\n\"'`*.!,;:“”‘’„«»。"
# What separates an answer from the explanation after it.
ANSWER_END = re.compile(r"\n|[.:] | [-–—] | \(|,? because ")
NO_ANSWER = re.compile(
    r"#?n/?a|<na>|nan|null|[?-]+|error|refused|refusal"
    r"|(sorry\b|as an ai\b|unable to|cannot |error:|i(['’]m| am) (sorry|unable|not)"
    r"|i (can ?not|can['’]t|apologi[sz]e|do not|don['’]t|won['’]t)).*",
    re.DOTALL,
)
MAX_NAME_WORDS, MAX_NAMES_SHOWN = 6, 5


def parse_guesses(
    cells: Sequence[str], config: Config, known_classes: Collection[str] = ()
) -> tuple[list[str], list[str]]:
    """Return the guess in each of `cells`, or "" for an empty cell or a refusal, and notes.

    A guess is spelled as in `known_classes` where it matches one, and is kept where it does not.
    """
    counts, known = Counter(cells), set(known_classes)
    classes = {
        key(name): name for key in (_make_loose_key, make_label_key) for name in sorted(known)
    }
    missing_keys = set(map(make_label_key, config.missing_labels))
    names = {cell: _parse_guess(cell, classes, missing_keys) for cell in counts}
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for cell, name in names.items():
        spellings[_make_loose_key(name)][name] += counts[cell]
    for cell, name in names.items():
        if name not in known:
            group = spellings[_make_loose_key(name)]
            is_prose = group.total() == 1 and len(name.split()) > MAX_NAME_WORDS
            names[cell] = "" if is_prose else choose_spelling(group)
    notes = []
    if unusable := [cell for cell in counts if not names[cell] and cell.strip()]:
        notes.append(
            f"Read as no guess: {format_count(sum(counts[cell] for cell in unusable), 'cell')} "
            f'such as "{format_excerpt(unusable[0])}".'
        )
    guesses = [names[cell] for cell in cells]
    if known and (unknown := Counter(name for name in guesses if name and name not in known)):
        shown = (f'"{format_excerpt(name)}" ({count:,})' for name, count in unknown.most_common())
        notes.append(
            f"Guesses that name no known class: {format_truncated_list(shown, MAX_NAMES_SHOWN)}."
        )
    return guesses, notes


def _parse_guess(cell: str, classes: dict[str, str], missing_keys: set[str]) -> str:
    """Return the name in `cell`, or "". `classes` has each class by its exact and loose keys."""
    if make_label_key(cell) in missing_keys:
        return ""
    answer = _extract_answer(cell)
    for candidate in (cell, answer, ANSWER_END.split(answer, maxsplit=1)[0]):
        for key in (make_label_key(candidate), _make_loose_key(candidate)):
            if key in classes:
                return classes[key]
    key = make_label_key(answer)
    return "" if key in missing_keys or NO_ANSWER.fullmatch(key) else answer


def _extract_answer(cell: str) -> str:
    """Return `cell` without decoration, a prefix such as "Label:", or an enclosing structure."""
    text = CODE_FENCE.sub("", cell.strip()).strip()
    values = parse_structure(text)
    if isinstance(values, dict):
        keys = [key for key in values if re.fullmatch(ANSWER_KEYS, str(key), re.IGNORECASE)]
        values = [values[key] for key in keys or values]
    if values is not None:
        return _extract_answer(format_cell_value(values[0])) if len(values) == 1 else ""
    return ANSWER_PREFIX.sub("", text).removeprefix(LABEL_PREFIX).strip(DECORATION)


def _make_loose_key(name: str) -> str:
    """Return a key that equates card_arrival and "Card arrival.", and 1 and 1.0."""
    key = re.sub(r"(?<=\d)\.0$", "", make_label_key(name.strip(DECORATION) or name))
    return re.sub(r"(?<=\w)[\s_-]+(?=\w)", " ", key)
