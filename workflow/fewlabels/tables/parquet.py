"""Read a Parquet file."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fewlabels.base.errors import UserError
from fewlabels.tables.cells import convert_to_python
from fewlabels.tables.decoding import open_bytes
from fewlabels.tables.table import Table, build_table, check_size


def read_parquet(path: Path) -> Table:
    try:
        with open_bytes(path) as stream:
            file = pq.ParquetFile(stream)
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            check_size(path, file.metadata.num_rows, sum(group.total_byte_size for group in groups))
            data = pa.Table.from_batches(file.iter_batches(use_threads=False), file.schema_arrow)
        cells = data.to_pandas(types_mapper=pd.ArrowDtype)
        cells = cells.reset_index(drop=not any(cells.index.names), allow_duplicates=True)
        for column, names in _read_class_names(data.schema).items():
            if list(cells.columns).count(column) == 1:
                labels = [_decode_class(code, names) for code in convert_to_python(cells[column])]
                cells[column] = pd.Series(labels, dtype=object)
        return build_table(path, cells.set_axis(cells.index + 1), "row", [])
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise UserError(
            f"{path} is damaged or is not a Parquet file ({str(error).strip()}). Export it again."
        ) from error


def _read_class_names(schema: pa.Schema) -> dict[str, list[str]]:
    """Return the class names of each column that Hugging Face's metadata declares a ClassLabel."""
    features = {}
    with suppress(KeyError, TypeError, ValueError):
        features = dict(json.loads(schema.metadata[b"huggingface"])["info"]["features"])
    class_names = {}
    for column, feature in features.items():
        match feature:
            case (
                {"names": list(names)}
                | {"feature": {"names": list(names)}}
                | [{"names": list(names)}]
            ):
                class_names[column] = names
    return class_names


def _decode_class(code: Any, names: list[str]) -> Any:
    """Return the name for a ClassLabel value, or for each in a list. -1 means not labelled."""
    if isinstance(code, list):
        return [_decode_class(item, names) for item in code]
    if isinstance(code, int) and code in range(len(names)):
        return names[code]
    return None if code == -1 else code
