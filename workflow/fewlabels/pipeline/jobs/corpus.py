"""Jobs that download and read the corpus, and list its classes."""

import dataclasses
import importlib
import json
import sys
from pathlib import Path

from fewlabels.base import archive
from fewlabels.base.errors import UserError, raise_validation_errors
from fewlabels.base.names import format_class_text, make_label_key
from fewlabels.config.settings import CLASSES_FROM_LABELS, READER_MODULES, Config
from fewlabels.corpus import reuters_files, store
from fewlabels.corpus.documents import Corpus, compute_canonical_order, select_classes
from fewlabels.corpus.download import fetch_table
from fewlabels.corpus.index import LabelIndex
from fewlabels.pipeline.jobs.job import Job


def download_corpus(job: Job) -> None:
    config = job.config
    # Only a verified copy gets this name, so a forced run need not download it again.
    if job.output["file"].exists():
        job.output["file"].touch()
    elif config.is_table:
        job.write_output("file", fetch_table(config))
    else:
        job.write_output("file", reuters_files.fetch_archive(config.reuters_mirrors))


def load_corpus(config: Config, source: Path) -> Corpus:
    """Read the corpus from the file `source`, with the reader that `config.corpus` selects."""
    reader = importlib.import_module(
        f"fewlabels.corpus.{READER_MODULES.get(config.corpus, 'table')}"
    )
    corpus: Corpus = reader.read_corpus(config.copy_with(corpus=str(source)))
    return corpus


def read_corpus(job: Job) -> None:
    config = job.config
    source = next(iter(job.input.get_all("source")), Path(config.corpus))
    corpus = load_corpus(config, source)
    expected = json.loads(job.input["settings"].read_bytes()).get("file")
    if expected and expected not in corpus.hashes.values():
        remedy = "Remove it, and run again." if config.url else "Run again."
        raise UserError(f"{source} changed after it was checked. {remedy}")
    order = compute_canonical_order([document.id for document in corpus.documents])
    corpus = dataclasses.replace(corpus, documents=[corpus.documents[i] for i in order])
    index = LabelIndex.from_documents(corpus.documents, is_multi_label=config.multi_label)
    summary = index.describe_rows(corpus.excluded_counts)
    print(f"{config.corpus}: {summary}", *corpus.notes, sep="\n", file=sys.stderr)
    # The checks affect no result, and importing them by name keeps them out of the code digest.
    raise_validation_errors(
        importlib.import_module("fewlabels.pipeline.checks").check_against_corpus(config, index)
    )
    if config.selected_classes:
        selected = select_classes(corpus.documents, config.selected_classes)
        index = LabelIndex.from_documents(selected, is_multi_label=True)
    store.save_corpus(corpus, job.output["documents"])
    archive.write_archive(job.output["labels"], index)


def list_classes(job: Job) -> None:
    """Write the text of each class: first the corpus's classes, then listed ones that it lacks."""
    from fewlabels.tables import read_classes

    index = LabelIndex.load(job.input["labels"])
    listed = dict.fromkeys(index.names if job.config.classes == CLASSES_FROM_LABELS else [], "")
    if path := job.config.class_list_path:
        listed = read_classes(path)
    if index.is_multi_label:  # The label matrix has no column for any other class.
        listed = {name: listed[name] for name in listed if index.find_label(name) is not None}
    declared = {
        make_label_key(name): format_class_text(name, details) for name, details in listed.items()
    }
    texts = {make_label_key(name): format_class_text(name) for name in index.names} | declared
    indices = [number for number, key in enumerate(texts) if key in declared]
    job.write_output(
        "classes", json.dumps({"texts": list(texts.values()), "declared": indices}, indent=1)
    )
