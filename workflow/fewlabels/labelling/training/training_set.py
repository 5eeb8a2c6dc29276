"""The resolved labels in the learner's terms: pool indices, class indices and rounds."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fewlabels.base.arrays import Indices, LabelMatrix, Mask
from fewlabels.base.names import make_label_key
from fewlabels.labelling.annotations.events import LabelSet
from fewlabels.labelling.annotations.label_matrix import ClassTimeline, build_label_matrix
from fewlabels.labelling.annotations.resolution import Annotation
from fewlabels.labelling.annotations.state import AnnotationState
from fewlabels.labelling.documents import DocumentIndex
from fewlabels.models.guesses import Guesses

# One label seldom moves even a poor model, so the page's labels are grouped into rounds.
PAGE_ROUND_SIZE = 10


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """A snapshot of an AnnotationState. A document is an index into the pool."""

    is_multi_label: bool
    class_names: list[str]
    """The name of each class index: the classes that are declared or have training labels."""
    declared: dict[str, str]
    """The description of each declared class."""
    documents: Indices
    """The documents that train the model, round after round."""
    class_indices: Indices | LabelMatrix
    """The class of each of `documents` or, if `is_multi_label`, its row of a LabelMatrix."""
    round_sizes: list[int]
    labels: dict[int, LabelSet]
    """The labels of each training or audit document."""
    unknown_classes: dict[int, frozenset[str]]
    """If `is_multi_label`, the classes added since each document was labelled, where any were."""
    guesses: Guesses | None
    """Spelled as the classes are now, after any renames."""
    label_counts: dict[str, int]
    audit_documents: list[int]
    """The documents of the audit that have a label."""
    is_skipped: Mask
    is_disputed: Mask
    is_open: Mask
    """Neither labelled nor skipped."""
    is_available: Mask
    """Open, and not pending in an audit."""


def build_training_set(
    state: AnnotationState,
    index: DocumentIndex,
    pending_audit: Iterable[str],
    *,
    is_multi_label: bool,
) -> TrainingSet:
    """`pending_audit` has the digests that were drawn for an audit and may lack a label yet."""
    by_digest, declared, counts = (
        index.pool.document_by_digest,
        state.classes.declared,
        state.label_counts,
    )
    labels = {by_digest[digest]: label_set for digest, label_set in state.labels.items()}
    rounds = [sorted(map(by_digest.__getitem__, digests)) for digests in _group_by_round(state)]
    documents = [document for documents in rounds for document in documents]
    class_names = sorted({*counts, *declared}, key=make_label_key)
    label_sets, unknown_classes = [labels[document] for document in documents], {}
    class_indices: Indices | LabelMatrix
    if is_multi_label:
        find_unknowns = ClassTimeline(state).find_document_unknowns
        unknown_classes = {by_digest[d]: names for d in state.labels if (names := find_unknowns(d))}
        unknown_sets = [unknown_classes.get(document, frozenset()) for document in documents]
        class_indices = build_label_matrix(class_names, label_sets, unknown_sets)
    else:
        class_index = {name: i for i, name in enumerate(class_names)}
        class_indices = np.array([class_index[name] for (name,) in label_sets], np.intp)
    is_skipped = index.build_mask(state.skipped)
    is_open = ~index.build_mask(state.labels) & ~is_skipped
    return TrainingSet(
        is_multi_label=is_multi_label,
        class_names=class_names,
        declared=declared,
        documents=np.array(documents, np.intp),
        class_indices=class_indices,
        round_sizes=list(map(len, rounds)),
        labels=labels,
        unknown_classes=unknown_classes,
        guesses=index.guesses and index.guesses.rename_values(state.classes.resolve_label),
        label_counts=counts,
        audit_documents=sorted(map(by_digest.__getitem__, state.audited)),
        is_skipped=is_skipped,
        is_disputed=index.build_mask(state.disputed),
        is_open=is_open,
        is_available=is_open & ~index.build_mask(pending_audit),
    )


def _group_by_round(state: AnnotationState) -> Iterable[list[str]]:
    """A round is a batch, one import, one call of `teach`, or some labels from the page."""
    first = {d: _get_first_annotation(state, d) for d in state.labels if d not in state.audited}
    rounds: dict[str | int, list[str]] = {}
    page_label_count = 0
    for digest in sorted(first, key=lambda digest: first[digest].event.position):
        event, item, _ = first[digest]
        key: str | int = item.batch_id or event.id
        if event.kind not in ("table", "read", "teach"):
            key, page_label_count = page_label_count // PAGE_ROUND_SIZE, page_label_count + 1
        rounds.setdefault(key, []).append(digest)
    return rounds.values()


def _get_first_annotation(state: AnnotationState, digest: str) -> Annotation:
    """Return the annotation that sets the document's round. A correction keeps the round."""
    if len(history := state.history[digest]) == 1:
        return history[0]
    annotations = state.get_annotations(digest)
    withdrawals = [annotation for annotation in annotations if annotation.item.mode == "withdraw"]
    return next(
        annotation
        for annotation in annotations
        if annotation.item.labels is not None
        and not any(
            annotation.is_replaced_by(w)
            for w in withdrawals
            if w.event.position > annotation.event.position
        )
    )
