"""Input sizes above which fewlabels fails immediately. docs/performance.md lists them."""

from fewlabels.base.errors import UserError

MAX_DOCUMENT_COUNT = 2_000_000
MAX_FILE_BYTES = 2 * 1024**3
MAX_TEXT_CHARACTERS = 5_000_000
MAX_CLASS_COUNT = 1_000
MAX_LABEL_COUNT = 200_000
MAX_JOB_COUNT = 2_000
MAX_TRIAL_COUNT = 200_000
MAX_RESULT_ROWS = 50_000_000


def check_label_limits(class_count: int, label_count: int = 0) -> None:
    """Raise a `UserError` if `class_count` or `label_count` exceeds its limit."""
    if class_count > MAX_CLASS_COUNT:
        raise UserError(f"There are {class_count:,} classes; the limit is {MAX_CLASS_COUNT:,}.")
    if label_count > MAX_LABEL_COUNT:
        raise UserError(
            f"There are {label_count:,} labels; the limit is {MAX_LABEL_COUNT:,}. Train on a "
            "random sample "
            "of them, and classify the rest with the saved model (`fewlabels predict --model`)."
        )
