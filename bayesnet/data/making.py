"""Making frames: from codes, and lazily."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesnet.data.dataset import BLANK
from bayesnet.data.encoding import enum_of
from bayesnet.extras import require
from bayesnet.model.conditionals import Array
from bayesnet.tabular import frame_library

if TYPE_CHECKING:
    import polars as pl


def _gaps(codes: Array) -> Array:
    return np.flatnonzero(codes == BLANK) if codes.min(initial=0) == BLANK else codes[:0]


def lazily(frames: Callable[[int | None], Iterable[pl.DataFrame]], schema: Any) -> pl.LazyFrame:
    """A lazy frame of the `frames`, which are told how many rows are wanted, if not all."""
    from polars.io.plugins import register_io_source

    def batches(columns: list[str] | None, predicate: Any, most: int | None, _size: object) -> Iterator[Any]:
        for frame in frames(most):
            frame = frame if most is None else frame.head(most)
            frame = frame if predicate is None else frame.filter(predicate)
            yield frame if columns is None else frame[:, columns]

    return register_io_source(batches, schema=schema)


def frame_maker(backend: str, states: Mapping[str, tuple[str, ...] | Array]) -> Callable[[Any], Any]:
    """A function from codes to a frame of this library. Labels make a categorical column.

    Numbers do not, and BLANK makes a null.
    """
    if backend == "polars":
        pl = require("polars", "data")
        kinds = {
            n: pl.Series(s, dtype=enum_of(s) if isinstance(s, tuple) else None) for n, s in states.items()
        }
        return lambda codes: pl.DataFrame(
            {
                name: kind[own].scatter(gaps, None) if len(gaps := _gaps(own)) else kind[own]
                for (name, kind), own in zip(kinds.items(), codes, strict=True)
            }
        )
    library = frame_library(backend)
    if backend == "pandas":
        make, categorical = partial(library.DataFrame, copy=False), library.Categorical.from_codes

        def numbers(own: Array, values: Array) -> Any:
            return library.array(values).take(own, allow_fill=True) if len(_gaps(own)) else values.take(own)
    else:
        make = library.table

        def categorical(own: Array, values: list[str]) -> Any:
            return library.DictionaryArray.from_arrays(own, values, mask=own == BLANK)

        def numbers(own: Array, values: Array) -> Any:
            return library.array(values.take(own), mask=own == BLANK)

    return lambda codes: make(
        {
            name: categorical(own, list(values)) if isinstance(values, tuple) else numbers(own, values)
            for (name, values), own in zip(states.items(), codes, strict=True)
        }
    )
