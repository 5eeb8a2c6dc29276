"""The error that users see, without a traceback."""

import difflib
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from fewlabels.base.formatting import format_truncated_list


class UserError(Exception):
    """An error in the user's input or environment, whose message gives the cause and remedy."""


# A config key, and a message that says what is wrong with its value.
type ValidationIssue = tuple[str, str]


def raise_validation_errors(
    issues: Iterable[ValidationIssue], subject: str = "The config has"
) -> None:
    """Raise one `UserError` that lists all `issues`, if there are any."""
    if lines := [f"\n  {key}: {message}" for key, message in issues]:
        summary = "a mistake" if len(lines) == 1 else f"{len(lines)} mistakes"
        raise UserError(f"{subject} {summary}:{''.join(lines)}")


@contextmanager
def exit_on_user_error() -> Iterator[None]:
    """Exit with the message and no traceback on a `UserError` or an `OSError`."""
    try:
        yield
    except (UserError, OSError) as error:
        sys.exit(str(error))


def format_suggestion(name: str, known_names: Iterable[str]) -> str:
    """Return a sentence that suggests the closest of `known_names`, or else lists the first 15."""
    by_casefold = {candidate.casefold(): candidate for candidate in known_names}
    matches = difflib.get_close_matches(name.casefold(), by_casefold, n=1)
    if matches:
        return f'Did you mean "{by_casefold[matches[0]]}"?'
    return f"Choose from: {format_truncated_list(by_casefold.values(), 15)}."
