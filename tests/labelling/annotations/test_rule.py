"""The rule for which label counts, checked against plain dicts while a careless team works."""

import itertools
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from fewlabels.labelling.job.job import LabellingJob
from tests.support.data import write_csv
from tests.support.labelling import ROWS, read_frame, write_frame

TEXTS = [text for _, text, _ in ROWS[:9]]
OPTIONS = {"text_columns": ["text"], "features": "tfidf", "strategy": "random", "overlap": 0.5}
TABLE, EVERYONE, SKIP = object(), object(), "skip"
annotators, texts = st.sampled_from(["", "ann", "bob"]), st.sampled_from(TEXTS)
classes = st.sampled_from(["a", "b", "-ve", "账单", "[1]"])
answers = classes | st.just(SKIP)
has_batches = precondition(lambda self: self.batches)


@dataclass
class BatchFile:
    annotator: str
    is_settlement: bool
    last_labels: dict = field(default_factory=dict)


class LabellingMachine(RuleBasedStateMachine):
    """`expected` has, for each text, the pairs of author and label that should be active."""

    def __init__(self):
        super().__init__()
        self.directory = Path(tempfile.mkdtemp())
        self.table_path = self.directory / "t.csv"
        self.expected = {text: [] for text in TEXTS}
        self.batches, self.cells, self.last_table_labels, self.new_names = {}, {}, {}, {}
        self.file_numbers = itertools.count()
        self.rows = [[f"0{n}", text] for n, text in enumerate([*TEXTS, TEXTS[0].upper()])]

    def teardown(self):
        shutil.rmtree(self.directory)

    def write_table(self):
        write_csv(self.table_path, [[*row, self.cells.get(row[1], "")] for row in self.rows])

    def draw_batch_path(self, data):
        return self.directory / data.draw(st.sampled_from(list(self.batches)), label="batch")

    def add_expected(self, text, author, label, *, replaced_authors=()):
        if replaced_authors is EVERYONE:
            replaced_authors = [pair[0] for pair in self.expected[text]]
        pairs = self.expected[text]
        self.expected[text] = [p for p in pairs if p[0] not in replaced_authors] + [(author, label)]

    def resolve_label(self, label):
        return self.new_names.get(label, label)

    def get_expected_labels(self, text):
        return {self.resolve_label(label) for _, label in self.expected[text]}

    def check_job(self, *label_files):
        self.job = LabellingJob.open(self.table_path, self.options)
        self.job.import_label_files(label_files)
        queries, names = self.job.queries, {t: self.get_expected_labels(t) - {SKIP} for t in TEXTS}
        labels = {queries.get_text(key).lower(): o.label for key, o in queries.get_labels().items()}
        assert labels == {text: min(found) for text, found in names.items() if len(found) == 1}
        disputed = {queries.get_text(key).lower() for key in queries.get_disagreements()}
        assert disputed == {text for text, found in names.items() if len(found) > 1}
        skipped = {queries.get_text(key).lower() for key in queries.get_skipped_ids()}
        assert skipped == {text for text in TEXTS if self.get_expected_labels(text) == {SKIP}}

    @initialize(has_ids=st.booleans(), annotator=annotators)
    def start_job(self, has_ids, annotator):
        self.options = OPTIONS | {"id_column": "id" if has_ids else None}
        self.write_table()
        self.check_job()
        self.job.editor.add_class("[1]")
        self.request_batch(annotator, ".csv", "batch")

    @rule(
        annotator=annotators,
        suffix=st.sampled_from([".csv", ".xlsx"]),
        purpose=st.sampled_from(["batch", "audit", "settle"]),
    )
    def request_batch(self, annotator, suffix, purpose):
        path = self.directory / f"b{next(self.file_numbers)}{suffix}"
        if batch := self.job.dispatcher.create_batch(purpose, 4, annotator, path):
            self.batches[batch.path.name] = BatchFile(annotator, purpose == "settle")

    @has_batches
    @rule(data=st.data())
    def fill_correct_or_empty_cells(self, data):
        path = self.draw_batch_path(data)
        batch, frame = self.batches[path.name], read_frame(path)
        cells = st.dictionaries(
            st.sampled_from(list(frame.text)), answers | st.just(""), min_size=1
        )
        for text, label in data.draw(cells, label="cells").items():
            frame.loc[frame.text == text, "label"] = label
            previous = batch.last_labels.get(text := text.lower())
            if label and self.resolve_label(label) != self.resolve_label(previous):
                authors = [batch.annotator] if previous else []
                replaced = EVERYONE if batch.is_settlement else authors
                self.add_expected(text, batch.annotator, label, replaced_authors=replaced)
            batch.last_labels[text] = label or previous
        write_frame(frame, path)
        self.check_job()

    @has_batches
    @rule(data=st.data(), drops_row=st.booleans(), has_numeric_ids=st.booleans())
    def sort_and_save_batch(self, data, drops_row, has_numeric_ids):
        path = self.draw_batch_path(data)
        frame = read_frame(path).sort_values("text").assign(note="seen")
        if has_numeric_ids:
            frame["id"] = frame.id.astype(int)
        write_frame(frame.iloc[int(drops_row and len(frame) > 1) :, ::-1], path)
        self.check_job()

    @has_batches
    @rule(data=st.data(), keeps_stem=st.booleans())
    def save_under_another_name(self, data, keeps_stem):
        path = self.draw_batch_path(data)
        keeps_stem = keeps_stem and not path.stem.startswith("done")
        stem = path.stem if keeps_stem else f"done{next(self.file_numbers)}"
        new_path = self.directory / (stem + (".XLSX" if path.suffix.lower() == ".csv" else ".CSV"))
        write_frame(read_frame(path), new_path)
        path.unlink()
        self.batches[new_path.name] = self.batches.pop(path.name)
        self.check_job(*([] if keeps_stem else [new_path]))

    @has_batches
    @rule(data=st.data(), is_reused=st.booleans())
    def delete_batch_and_let_another_job_reuse_the_name(self, data, is_reused):
        path = self.draw_batch_path(data)
        path.unlink()
        del self.batches[path.name]
        if is_reused:
            other = LabellingJob.open(self.table_path, self.options, state=self.directory / "other")
            path = path.with_suffix(path.suffix.lower())
            if batch := other.dispatcher.create_batch("audit", 4, output_path=path):
                write_frame(read_frame(batch.path).assign(label="b"), batch.path)
            shutil.rmtree(other.state_directory)
        self.check_job()

    @rule(text=texts, label=classes | st.just(""), data=st.data())
    def edit_and_reorder_table(self, text, label, data):
        previous = self.last_table_labels.get(text)
        if label and self.resolve_label(label) != self.resolve_label(previous):
            self.add_expected(text, TABLE, label, replaced_authors=[TABLE])
        self.cells[text], self.last_table_labels[text] = label, label or previous
        self.rows = data.draw(st.permutations(self.rows), label="rows")
        self.write_table()
        self.check_job()

    @rule(
        text=texts, annotator=annotators, label=answers, settles=st.booleans(), undoes=st.booleans()
    )
    def answer_on_page(self, text, annotator, label, settles, undoes):
        row, editor = [row[1] for row in self.rows].index(text), self.job.editor
        key = self.rows[row][0] if self.options["id_column"] else str(row + 1)
        if settles:
            action = editor.settle_document(key, None if label == SKIP else label, annotator)
        elif label == SKIP:
            action = editor.skip_document(key, annotator)
        else:
            action = editor.label_document(key, label, annotator)
        if action and undoes:
            assert editor.undo_action(action.event_id, annotator) == action
        elif action:
            replaced = EVERYONE if settles else [annotator]
            self.add_expected(text, annotator, label, replaced_authors=replaced)
        self.check_job()

    @precondition(lambda self: len(self.job.queries.get_label_counts()) > 1)
    @rule(text=texts, label=answers)
    def correct_one_prediction(self, text, label):
        path = self.directory / f"p{next(self.file_numbers)}.csv"
        self.job.model.write_predictions(path)
        frame = read_frame(path)
        frame.loc[frame.text == text, ["label", "label_source"]] = label, "person"
        write_frame(frame, path)
        if label == SKIP or self.get_expected_labels(text) - {SKIP} != {self.resolve_label(label)}:
            self.add_expected(text, "", label, replaced_authors=EVERYONE)
        self.check_job(path)

    @precondition(lambda self: not self.new_names)
    @rule(data=st.data(), new_name=classes | st.just("z"))
    def rename_class(self, data, new_name):
        old_name = data.draw(st.sampled_from(self.job.queries.get_class_names()), label="class")
        if self.job.editor.rename_class(old_name, new_name):
            self.new_names[old_name] = new_name
        self.check_job()


TestLabellingMachine = LabellingMachine.TestCase
TestLabellingMachine.settings = settings(
    max_examples=20,
    stateful_step_count=25,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
