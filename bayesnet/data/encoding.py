"""A column of polars or pandas as its distinct values, and a code for each row."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import lru_cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesnet.data.dataset import BLANK, code_type
from bayesnet.display import quoted
from bayesnet.errors import BayesNetError
from bayesnet.extras import require
from bayesnet.model.conditionals import Array

if TYPE_CHECKING:
    import polars as pl


_MOST_CAST = 4096  # different texts; more are hashed


Encoded = tuple[Sequence[Any], Array]  # a column's distinct values, and its codes


@lru_cache(maxsize=4096)
def enum_of(states: tuple[str, ...]) -> Any:
    return require("polars", "data").Enum(states)


def distinct_texts(cells: Sequence[pl.Series], columns: Sequence[int]) -> dict[int, tuple[str, ...]]:
    """What to expect in each of these columns that holds text: its categories, or what occurs in it."""
    import polars as pl

    found = {c: tuple(kind.categories) for c in columns if isinstance(kind := cells[c].dtype, pl.Enum)}
    if texts := [cells[c] for c in columns if isinstance(cells[c].dtype, pl.String | pl.Categorical)]:
        distinct = pl.all().drop_nulls().unique(maintain_order=True).head(_MOST_CAST).implode()
        lists = pl.DataFrame(texts).select(distinct).row(0, named=True)
        found |= {int(name): tuple(own) for name, own in lists.items() if len(own) < _MOST_CAST}
    return found


def cast_codes(cells: Any, states: tuple[str, ...]) -> Any:
    """The codes of a column or an expression, with BLANK for any other text."""
    return cells.cast(enum_of(states), strict=False).to_physical().cast(_signed(states)).fill_null(BLANK)


def cast_alone(cells: pl.Series, states: tuple[str, ...]) -> Any:
    if (found := cells.cast(enum_of(states), strict=False)).null_count():
        return cast_codes(found, states).to_numpy()
    return found.to_physical().to_numpy().astype(code_type(len(states)))


def _few_integers(values: Array) -> Encoded | None:
    """Whole numbers that lie close together need no hashing."""
    if values.dtype.kind not in "iu" or not len(values):
        return None
    low, high = int(values.min()), int(values.max())
    if high - low > len(values) or high >= 2**63:
        return None
    offsets = np.subtract(values, low, dtype=np.intp, casting="unsafe")
    found = np.bincount(offsets) > 0
    kind = code_type(int(found.sum()))
    codes = offsets.astype(kind) if found.all() else (found.cumsum() - 1).astype(kind).take(offsets)
    return (np.flatnonzero(found) + low).tolist(), codes


def _signed(states: Sequence[Any]) -> Any:
    return getattr(sys.modules["polars"], code_type(len(states)).name.title())


def factorized(column: pl.Series, name: str) -> Encoded:
    import polars as pl

    if column.null_count() == len(column):
        return (), np.full(len(column), BLANK, np.int8)
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
        raise BayesNetError(
            f"The column {quoted(name)} holds {column.dtype}. Give one state in each cell, "
            "as text, a number or a boolean."
        )
    if (
        column.dtype.is_integer()
        and column.dtype.base_type() not in (pl.Int128, pl.UInt128)
        and not column.null_count()
        and (found := _few_integers(column.to_numpy()))
    ):
        return found
    column = column.fill_nan(None) if column.dtype.is_float() else column
    distinct = column.unique(maintain_order=True).drop_nulls()
    # NumPy's floats print as they were typed, whatever their width.
    states = list(distinct.to_numpy()) if column.dtype.is_float() else distinct.to_list()
    codes = column.replace_strict(distinct, range(len(states)), default=BLANK, return_dtype=_signed(states))
    return states, codes.to_numpy()


def readable(column: Any) -> Any:
    import pandas as pd

    if str(column.dtype).startswith("string_view"):  # which pandas can hold, but hardly read
        return pd.Series(import_module("pyarrow").array(column.array).to_pylist(), dtype=object)
    return column


def pandas_factorized(column: Any, expected: tuple[str, ...]) -> Encoded:
    import pandas as pd

    column = readable(column)
    if column.dtype == "category":
        states = tuple(np.asarray(column.array.categories))
        return expected if states == expected else states, column.array.codes
    if isinstance(column.dtype, np.dtype) and (found := _few_integers(column.to_numpy())):
        return found
    try:
        codes, distinct = column.array.factorize()
        mixed = column.dtype == object and not all(isinstance(value, str) for value in distinct)
    except TypeError, NotImplementedError:
        mixed = True
    if mixed:
        # Python holds True and 1 equal, though they are different labels, and cannot hash a list.
        cells = pd.Series(list(column.array), dtype=object)
        codes, distinct = cells.map(str, na_action="ignore").array.factorize()
    states = tuple(np.asarray(distinct))
    order = expected if set(states) == set(expected) else states
    positions = {state: position for position, state in enumerate(order)}
    return order, np.array([*map(positions.get, states), BLANK], code_type(len(order))).take(codes)
