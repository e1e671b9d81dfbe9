"""Reading the numbers in a column at once, where they are too many to look at one by one."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesnet.data.dataset import Place
from bayesnet.display import quoted
from bayesnet.errors import BayesNetError
from bayesnet.model.bins import OUTSIDE, Bins
from bayesnet.model.conditionals import Array

if TYPE_CHECKING:
    import polars as pl

# The mark in 1,234 or 1.234 may set off decimals or thousands.
_DOUBTFUL = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_WITH_COMMA = r"[+-]?[0-9]*,[0-9]+([eE][+-]?[0-9]+)?%?"


def with_point(cell: object) -> str | None:
    """A cell such as `2,5` as `2.5`, if its comma can only be a decimal mark."""
    text = str(cell).strip()
    is_decimal = re.fullmatch(_WITH_COMMA, text) and not re.match(_DOUBTFUL, text)
    return text.replace(",", ".") if is_decimal else None


def polars_numbers(cells: pl.Series) -> Array:
    """The number in each cell, or NaN. Floats keep their width."""
    import polars as pl

    if cells.dtype.is_float():
        return cells.to_numpy()
    if isinstance(cells.dtype, pl.Enum) and np.isnan(polars_numbers(cells.dtype.categories)).all():
        return np.full(len(cells), np.nan)
    if isinstance(cells.dtype, pl.String | pl.Categorical | pl.Enum | pl.Decimal):
        cells = cells.cast(pl.String).str.strip_chars()
    elif not cells.dtype.is_integer():
        return np.full(len(cells), np.nan)
    return cells.cast(pl.Float64, strict=False).to_numpy()


def pandas_numbers(cells: Any) -> Array:
    """As `polars_numbers`."""
    import pandas as pd

    cells = pd.Series(cells).infer_objects()
    if cells.dtype.kind in "fiu":
        own = getattr(cells.dtype, "numpy_dtype", getattr(cells.dtype, "subtype", cells.dtype))
        return np.asarray(cells.to_numpy(own if own.kind == "f" else float, na_value=np.nan))
    # As text, True is no number and a float32 is the decimal that it prints as.
    codes, distinct = (cells.astype(str) if cells.dtype == object else cells).array.factorize()
    texts = np.asarray(distinct).astype(str).astype(object)
    # to_numeric may get the last digit wrong, so it only picks out the numbers.
    texts[np.isnan(pd.to_numeric(texts, errors="coerce").astype(float))] = np.nan
    return np.asarray(np.append(texts.astype(float), np.nan).take(codes))


def comma_numbers(cells: pl.Series, bins: Bins | None, place: Place) -> Array:
    """As `polars_numbers`, for text whose decimal mark may be a comma.

    A doubtful cell is refused if the others have the other mark, or if they have none and it could be
    thousands within any `bins`.
    """
    cells = cells.str.strip_chars()
    numbers = polars_numbers(cells.str.replace(",", ".", literal=True))
    doubtful = cells.str.contains(_DOUBTFUL).fill_null(False).to_numpy()
    has = {mark: cells.str.contains(mark, literal=True).fill_null(False).to_numpy() for mark in ",."}
    shown = {mark for mark in has if (has[mark] & ~doubtful & ~np.isnan(numbers)).any()}
    for mark in has:
        rows = np.flatnonzero(doubtful & has[mark] & (shown != {mark}))
        if not shown and bins:
            rows = rows[bins.locate(np.round(1000 * numbers[rows])) != OUTSIDE]
        if len(rows):
            cell, name = cells[int(rows[0])], "comma" if mark == "," else "point"
            raise BayesNetError(
                f"{place(int(rows[0]))}, column {quoted(cells.name)}: the {name} in {quoted(cell)} may be a "
                f"decimal {name}, or set off thousands. Write {cell}0 for the first, or "
                f"{cell.replace(mark, '')} for the second, and the column's other numbers likewise."
            )
    return numbers


def located(bins: Bins, numbers: Array) -> Array:
    """The state of each number, or OUTSIDE. A float32 0.3 is on the edge 0.3: the edges are rounded alike."""
    with np.errstate(over="ignore"):
        edges = np.array(bins.edges, float).astype(numbers.dtype)
    return bins._replace(edges=tuple(edges.tolist())).locate(numbers)
