"""Read-only views of a job's annotations, by the table's ids. Any thread may use them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fewlabels.base.formatting import format_count, format_excerpt, truncate_lines
from fewlabels.labelling.annotations.agreement import Agreement, compute_agreement
from fewlabels.labelling.annotations.events import LabelSet, format_labels
from fewlabels.labelling.annotations.label_matrix import ClassTimeline
from fewlabels.labelling.annotations.resolution import Annotation
from fewlabels.labelling.job.orphans import find_orphaned_labels, get_manual_annotations
from fewlabels.labelling.store import JobStore

PAGE_LOCATION = "the page"


@dataclass(frozen=True)
class AnnotationView:
    """An annotation as it is shown to a user."""

    labels: LabelSet | None
    annotator: str
    location: str
    is_audit: bool
    position: int
    """The position of its event in the log."""

    @property
    def label(self) -> str:
        """The labels as they are shown. It is empty for a skip."""
        return format_labels(self.labels)

    def __str__(self) -> str:
        author = f" by {self.annotator}" if self.annotator else ""
        preposition = "on" if self.location == PAGE_LOCATION else "in"
        return f'"{self.label or "(skipped)"}"{author} {preposition} {self.location}'


def find_disputed_classes(views: Sequence[AnnotationView]) -> list[str]:
    """Return the classes that some of one document's answers have, and others lack."""
    label_sets = [set(view.labels) for view in views if view.labels is not None]
    return sorted(set[str].union(*label_sets) - set[str].intersection(*label_sets))


class JobQueries:
    def __init__(self, store: JobStore) -> None:
        self._store, self._state = store, store.state
        self._disputes: dict[str, list[AnnotationView]] = {}
        self._dispute_version = 0

    def get_text(self, document_id: str) -> str:
        return self._store.get_text(self._store.get_digest(document_id))

    def get_text_parts(self, document_id: str) -> list[tuple[str, str]]:
        """Return the name and cell of each text column that is not empty, if there are several.

        Otherwise the one part is the whole text, and its name is "".
        """
        table, text = self._store.table, self.get_text(document_id)
        row = self._store.index.row_by_id.get(document_id)
        if row is None or len(table.documents.text_columns) == 1:
            return [("", text)]
        frame = table.documents.table.frame
        cells = (frame[name].iloc[row].strip() for name in table.documents.text_columns)
        return [part for part in zip(table.batch_text_columns, cells, strict=True) if part[1]]

    def get_log_position(self) -> int:
        return len(self._state.events)

    def has_renames_since(self, position: int) -> bool:
        """Return whether a rename was made or undone after the event at `position`."""
        return self._state.last_rename_position > position

    def resolve_label(self, label: str) -> str:
        """Return the current name of the class that `label` means, or `label` if it is unknown."""
        with self._store.mutex:
            return self._state.classes.resolve_label(label)

    def get_aliases(self) -> dict[str, list[str]]:
        """Return the former names of each renamed or merged class, in lower case."""
        aliases: dict[str, list[str]] = {}
        with self._store.mutex:
            for key, name in self._state.classes.aliases.items():
                aliases.setdefault(name, []).append(key)
        return aliases

    def get_unused_class_names(self) -> list[str]:
        with self._store.mutex:
            used_names = self._state.used_class_names
            return [name for name in self._state.class_names if name not in used_names]

    def get_class_names(self) -> list[str]:
        with self._store.mutex:
            return self._state.class_names

    def get_label_count(self) -> int:
        """Return the number of documents that train the model."""
        with self._store.mutex:
            return len(self._state.labels) - len(self._state.audited)

    def get_label_counts(self) -> dict[str, int]:
        with self._store.mutex:
            return self._state.label_counts

    def get_labels(self) -> dict[str, AnnotationView]:
        """Return the last annotation behind each document's label, oldest first."""
        store, rows = self._store, self._store.index.first_row_by_digest
        with store.mutex:
            last = {digest: self._get_answers(digest)[-1] for digest in self._state.labels}
            order = sorted(last, key=lambda d: (last[d].event.position, rows.get(d, 0)))
            return {store.get_id(d): self._create_view(d, last[d]) for d in order}

    def get_confirmations(self) -> dict[str, int]:
        """Return the log position at which each confirmed document's label was confirmed."""
        with self._store.mutex:
            last = {d: self._state.get_confirmation(d) for d in self._state.confirmations}
            return {self._store.get_id(d): a.event.position for d, a in last.items() if a}

    def get_unknown_classes(self, document_id: str) -> frozenset[str]:
        """Return the classes that were added after the document got its set of labels."""
        digest = self._store.get_digest(document_id)
        with self._store.mutex:
            if not (self._store.is_multi_label and digest in self._state.labels):
                return frozenset()
            return ClassTimeline(self._state).find_document_unknowns(digest)

    def get_skipped_ids(self) -> list[str]:
        with self._store.mutex:
            return sorted(map(self._store.get_id, self._state.skipped))

    def get_active_annotations(self, document_id: str) -> list[AnnotationView]:
        """Return the document's active annotations. An open document has none."""
        digest = self._store.get_digest(document_id)
        with self._store.mutex:
            active = self._state.active_annotations.get(digest, [])
            return [self._create_view(digest, annotation) for annotation in active]

    def get_disagreements(self) -> dict[str, list[AnnotationView]]:
        """Return the documents to settle: the disputed ones, then those whose text was edited."""
        store = self._store
        with store.mutex:
            views = dict(self._get_disputes())
            for digest, row in find_orphaned_labels(store, skip_moved=True).edited.items():
                annotations = get_manual_annotations(store, digest)
                new_id = store.get_id(store.index.digests[row])
                views[new_id] = [self._create_view(digest, a) for a in annotations]
            return views

    def compute_agreement(self) -> list[Agreement]:
        with self._store.mutex:
            return compute_agreement(self._state, is_multi_label=self._store.is_multi_label)

    def describe_unused_labels(self) -> list[str]:
        """Return lines that name every label that is left out of training, and the remedy."""
        with self._store.mutex:
            return [*self._describe_disputes(), *self._describe_orphans()]

    def _get_answers(self, digest: str) -> list[Annotation]:
        return [a for a in self._state.active_annotations[digest] if a.item.labels is not None]

    def _get_disputes(self) -> dict[str, list[AnnotationView]]:
        """The result is cached, since every screen shows the number of disputes."""
        if self._dispute_version != self._state.dispute_version:
            rows = self._store.index.first_row_by_digest
            self._disputes = {
                self._store.get_id(d): [self._create_view(d, a) for a in self._get_answers(d)]
                for d in sorted(self._state.disputed, key=lambda d: (rows.get(d, -1), d))
            }
            self._dispute_version = self._state.dispute_version
        return self._disputes

    def _create_view(self, digest: str, annotation: Annotation) -> AnnotationView:
        (event, item, _), state, table = annotation, self._state, self._store.table
        if annotation.author is None:
            rows = table.labelled_rows.get(digest, {})
            row = next((rows[k] for k in rows if state.has_labels(annotation, k)), None)
            location = str(table.path) if row is None else table.format_location(row)
        elif event.file:
            location = f"{self._store.log.get_path(event.file)}, {item.location}".rstrip(", ")
        else:
            location = PAGE_LOCATION
        labels, is_audit = state.get_labels(annotation), digest in state.audited
        return AnnotationView(labels, item.annotator, location, is_audit, event.position)

    def _describe_disputes(self) -> Iterator[str]:
        lines = []
        for document_id, views in self._get_disputes().items():
            count = len({view.label for view in views})
            number, labels = "two" if count == 2 else count, ", and ".join(map(str, views))
            lines.append(f'  Document "{document_id}" has {number} labels: {labels}.')
            if self._store.is_multi_label:
                lines[-1] += f" They differ in {', '.join(find_disputed_classes(views))}."
        if lines:
            yield (
                f"Labels disagree on {format_count(len(lines), 'document')}, left out of training "
                "for now. Correct a label where it was given, or decide in a batch with --settle."
            )
            yield from truncate_lines(lines)

    def _describe_orphans(self) -> Iterator[str]:
        orphans = find_orphaned_labels(self._store)
        if orphans.edited:
            yield (
                f"The text has changed under {format_count(len(orphans.edited), 'label')}, left "
                "out of "
                "training for now. If all still hold, pass --keep-labels; or decide in a batch "
                "with --settle."
            )
            yield from truncate_lines(
                [self._describe_change(*pair) for pair in orphans.edited.items()]
            )
        if orphans.moved:
            yield (
                "Some ids now mean other texts, and labels have stayed with their texts. If that "
                "is right, pass --keep-labels; otherwise restore the table."
            )
            yield from truncate_lines(
                [self._describe_change(*pair) for pair in orphans.moved.items()]
            )
        if orphans.removed:
            example = self._state.last_shown[orphans.removed[0]]
            yield (
                f"{self._store.table.path} no longer has "
                f"{format_count(len(orphans.removed), 'labelled document')}, such as id "
                f'{example.document_id} ("{format_excerpt(example.text)}"). Their labels are kept, '
                "unused."
            )

    def _describe_change(self, digest: str, row: int) -> str:
        shown = self._state.last_shown[digest]
        labels = self._state.get_labels(get_manual_annotations(self._store, digest)[-1])
        return (
            f'  {self._store.table.format_location(row)}: the text of id "{shown.document_id}" is '
            f'not the one that was labelled "{format_labels(labels)}" '
            f'("{format_excerpt(shown.text)}").'
        )
