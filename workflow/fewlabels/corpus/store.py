"""Store a corpus's ids, texts and provenance in one Parquet file."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from fewlabels.base.files import guard_computed_file, write_atomically
from fewlabels.corpus.documents import Corpus


def save_corpus(corpus: Corpus, path: Path) -> None:
    provenance = {
        "hashes": corpus.hashes,
        "left_out": corpus.excluded_counts,
        "notes": corpus.notes,
    }
    columns = {
        "doc_id": pa.array([document.id for document in corpus.documents], pa.large_string()),
        "text": pa.array([document.text for document in corpus.documents], pa.large_string()),
    }
    with write_atomically(path) as temporary_path:
        pq.write_table(
            pa.table(columns, metadata={"about": json.dumps(provenance)}), temporary_path
        )


def read_column(path: Path, name: str) -> pa.Array:
    with guard_computed_file(path):
        return pq.ParquetFile(path).read([name])[name].combine_chunks()


def read_provenance(path: Path) -> dict[str, Any]:
    with guard_computed_file(path):
        return dict(json.loads(pq.read_schema(path).metadata[b"about"]))


def concatenate_tables(paths: Iterable[Path]) -> pa.Table:
    """Return the concatenated rows of Parquet files that the pipeline has written."""
    tables = []
    for path in paths:
        with guard_computed_file(path):
            tables.append(pq.ParquetFile(path).read())
    return pa.concat_tables(tables)
