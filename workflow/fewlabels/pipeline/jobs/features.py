"""Jobs that turn documents and class names into vectors."""

import json

import numpy as np

from fewlabels.base import archive
from fewlabels.base.arrays import Floats
from fewlabels.base.files import guard_computed_file, write_atomically
from fewlabels.base.progress import ProgressBar
from fewlabels.base.vectors import Vectors
from fewlabels.corpus import store
from fewlabels.corpus.index import LabelIndex
from fewlabels.corpus.splits import split_corpus
from fewlabels.features.assembly import fit_source, import_source_module
from fewlabels.features.views import fit_view
from fewlabels.pipeline.jobs.job import Job


def compute_features(job: Job) -> None:
    """Fit the source of features that the output is named after, such as tfidf."""
    path = job.output["vectors"]
    documents = job.input["documents"]
    ids, texts = (store.read_column(documents, name).to_pylist() for name in ("doc_id", "text"))
    bar = ProgressBar(delay=15, mininterval=30, disable=False)
    # With the cache, a corpus that has changed has only its new texts embedded.
    fitted, vectors = fit_source(path.stem, ids, texts, job.config, path.parent / "cache", bar)
    archive.write_archive(path, vectors)
    archive.write_archive(job.output["fitted"], fitted)


def compute_name_vectors(job: Job) -> None:
    with guard_computed_file(job.input["classes"]) as path:
        texts = json.loads(path.read_bytes())["texts"]
    source = import_source_module(job.wildcards["source"]).restore(
        **archive.load_computed(job.input["fitted"])
    )
    archive.write_archive(job.output["vectors"], source.transform(texts))


def fit_views(job: Job) -> None:
    first_copy = LabelIndex.load(job.input["labels"]).first_copy
    sources = list(map(Vectors.load, job.input.get_all("vectors")))
    names = list(map(Vectors.load, job.input.get_all("names")))
    weights = [archive.load_computed(path)["weight"] for path in job.input.get_all("embeddings")]
    arrays: dict[str, Floats] = {}
    for trial in job.iterate_trials():
        pool, test = split_corpus(first_copy, job.config, trial)
        view = fit_view(sources, pool, job.config.seed, trial, *weights)
        arrays |= {
            f"pool{trial}": view.transform(sources, pool),
            f"test{trial}": view.transform(sources, test),
        }
        if names:
            arrays[f"names{trial}"] = view.transform(names, np.arange(len(names[0])))
    with write_atomically(job.output["views"]) as temporary_path:
        np.savez(temporary_path, allow_pickle=False, **arrays)
