"""Putting values into some cells of a frame. A column keeps its type, if that can hold them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from bayesnet.data.dataset import BLANK
from bayesnet.data.frames import Table
from bayesnet.model.conditionals import Array

# By column: some values, and for each row the position of its new value, or BLANK to leave it.
Changes = Mapping[int, tuple[list[Any], Array]]


def filled(table: Table, changes: Changes) -> Any:
    """The frame with these changes. Its types follow from the values alone, so all its partitions agree."""
    frame, kinds = table.frame, table.kinds()
    if table.library == "pandas":
        frame = frame.copy(deep=False)
        for column, (values, picks) in changes.items():
            frame.isetitem(column, _in_pandas(frame.iloc[:, column], kinds[column], values, picks))
        return frame
    for column, (values, picks) in changes.items():
        cells = _in_polars(table.column(column).frame.to_series(), values, picks)
        if table.library == "polars":
            frame = frame.clone().replace_column(column, cells)
        else:
            old, new = frame.schema.field(column), cells.to_arrow()
            is_alike = cells.dtype.base_type() == table.column(column).frame.dtypes[0].base_type()
            new = new.cast(old.type) if is_alike else new
            frame = frame.set_column(column, old.with_type(new.type), new)
    return frame


def _in_polars(cells: Any, values: list[Any], picks: Array) -> Any:
    import polars as pl

    kind = cells.dtype
    new = pl.Series(values, strict=False)
    if isinstance(kind, pl.Enum):
        kind = pl.Enum([*dict.fromkeys([*kind.categories, *new])])
    elif kind == pl.Null or (kind.is_numeric() and new.dtype == pl.String):
        kind, cells = new.dtype, cells.fill_nan(None) if kind.is_float() else cells
    elif kind.is_integer() and (new.dtype.is_float() or new.cast(kind, strict=False).null_count()):
        kind = new.dtype
    return (
        new.cast(kind)[np.maximum(picks, 0)]
        .zip_with(pl.Series(picks != BLANK), cells.cast(kind))
        .alias(cells.name)
    )


def _in_pandas(cells: Any, kind: str, values: list[Any], picks: Array) -> Any:
    import pandas as pd

    if kind == "category":
        cells = cells.cat.add_categories(
            [own for own in dict.fromkeys(values) if own not in cells.cat.categories]
        )
    elif kind in ("float", "integer") and any(isinstance(own, str) for own in values):
        cells = cells.astype(object)
    elif kind == "integer" and any(isinstance(own, float) for own in values):
        cells = cells.astype("Float64")
    array, rows = cells.array.copy(), np.flatnonzero(picks != BLANK)
    array[rows] = pd.array(values, dtype=cells.dtype).take(picks[rows])
    return pd.Series(array, cells.index, cells.dtype)
