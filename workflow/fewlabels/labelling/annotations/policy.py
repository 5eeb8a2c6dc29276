"""Whether a changed cell adds an annotation or replaces others. docs/labelling.md has the rule.

Filling an empty cell adds an annotation. Changing a filled cell replaces its author's annotations,
and the table is an author too. A corrected prediction or a settlement replaces everyone's.
"""

from collections.abc import Callable

from fewlabels.labelling.annotations.events import EventItem, UpdateMode
from fewlabels.labelling.annotations.resolution import Annotation
from fewlabels.labelling.annotations.state import AnnotationState


def choose_prediction_mode(
    state: AnnotationState,
    item: EventItem,
    previous: list[Annotation],
    *,
    was_annotated: bool,
    is_own_file: bool,
) -> UpdateMode:
    """Return the mode of a label in a predictions file, whose cell last held `previous`.

    `was_annotated` is whether the document had an annotation when the predictions were written.
    """
    if _is_unchanged(state, item, previous):
        return "repeat"
    # A file under another name may be an older output, whose row is stale and not corrected.
    history = state.history.get(item.digest, [])
    is_stale = not is_own_file and any(state.has_labels(a, item.labels) for a in history)
    return "settle" if previous or (was_annotated and not is_stale) else "add"


def choose_cell_mode(
    state: AnnotationState,
    item: EventItem,
    previous: list[Annotation],
    file_exists: Callable[[str], bool],
) -> UpdateMode:
    """Return the mode of a label in a batch or another file, whose cell last held `previous`."""
    if _is_unchanged(state, item, previous):
        return "repeat"
    is_settlement = bool(item.batch_id) and state.batches[item.batch_id].purpose == "settle"
    correction: UpdateMode = "settle" if is_settlement else "correct"
    # The batch may exist in several files, such as a CSV file and a workbook saved from it.
    from_batch = [
        annotation
        for annotation in state.history.get(item.digest, ())
        if annotation.event.kind == "read" and annotation.item.batch_id == item.batch_id != ""
    ]
    agrees = [state.has_labels(annotation, item.labels) for annotation in from_batch]
    is_active = any(own is a for own in previous for a in state.active_annotations[item.digest])
    if from_batch and agrees[-1] and not is_active:
        return "repeat"
    if previous or (is_settlement and not from_batch):
        return correction
    if not from_batch or any(agrees):
        return "add"
    is_renamed = not any(file_exists(annotation.event.file) for annotation in from_batch)
    return correction if is_renamed else "add"


def _is_unchanged(state: AnnotationState, item: EventItem, previous: list[Annotation]) -> bool:
    return len(previous) == 1 and state.has_labels(previous[0], item.labels)
