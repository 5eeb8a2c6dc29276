"""Excerpts of the documents that each strategy picked."""

from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.base.formatting import format_excerpt

EXAMPLES_PER_STRATEGY, EXCERPT_LENGTH = 4, 180


def select_examples(
    picks: pd.DataFrame, topic: str, ids: pa.Array, texts: pa.Array
) -> dict[str, Any]:
    """Return the keys of one round of trial 0, and under "picks" each strategy's first picks."""
    rows = picks[(picks.topic == topic) & (picks.trial == 0) & (picks.m == picks.m.max())]
    keys = {name: rows[name].iloc[0] for name in ("topic", "features", "classifier", "m")}
    keys["round"] = 2 * rows["round"].max() // 3
    rows = rows[(rows[list(keys)] == list(keys.values())).all(axis=1)]
    rows = rows.groupby("strategy").head(EXAMPLES_PER_STRATEGY)
    indices = pc.index_in(pa.array(rows.doc_id.tolist(), ids.type), ids)
    rows = rows.assign(
        text=[format_excerpt(t, EXCERPT_LENGTH) for t in texts.take(indices).to_pylist()]
    )
    return keys | {"picks": {name: list(g.itertuples()) for name, g in rows.groupby("strategy")}}
