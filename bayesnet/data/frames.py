"""What differs between polars, pandas and pyarrow: reading cells and adding columns."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesnet.data.dataset import BLANK, Dataset, Place
from bayesnet.data.encoding import (
    Encoded,
    cast_alone,
    cast_codes,
    distinct_texts,
    factorized,
    pandas_factorized,
    readable,
)
from bayesnet.data.making import frame_maker
from bayesnet.data.numbers import comma_numbers, pandas_numbers, polars_numbers
from bayesnet.display import quoted
from bayesnet.errors import BayesNetError
from bayesnet.extras import require
from bayesnet.model.bins import Bins
from bayesnet.model.conditionals import Array

if TYPE_CHECKING:
    import polars as pl


_KINDS = {  # by how the three libraries print their types
    "category": "categor|enum|dictionary",
    "text": r"(large_)?str(ing)?(?![a-z])|object",
    "float": "float|double|halffloat",
    "integer": r"u?int\d",
    "truth": "bool",
    "empty": "null",
}

_WORTH_THREADS = 20_000  # rows

Wanted = Mapping[int, tuple[str, ...]]  # columns by position, each with the states to expect, if any


def is_a(frame: object, module: str, *classes: str) -> bool:
    """Whether `frame` is of one of a library's classes, without importing a library that is not in use."""
    library = sys.modules.get(module)
    return library is not None and isinstance(frame, tuple(getattr(library, name) for name in classes))


def numbered(frame: pl.DataFrame) -> list[pl.Series]:
    """The columns, named by position, since polars takes a name such as `^a$` for a pattern."""
    return [column.alias(str(number)) for number, column in enumerate(frame.get_columns())]


@lru_cache(maxsize=256)
def _kind(name: str) -> str:
    return next((kind for kind, start in _KINDS.items() if re.match(start, name, re.IGNORECASE)), "other")


def _rows_from(start: int, file: str = "") -> Place:
    """Numbers a file's rows from 1, and a frame's from 0."""
    return lambda row: f"{file}, row {start + row + 1}" if file else f"row {start + row} (counting from 0)"


class Table:
    """Rows in a polars DataFrame. The other libraries' frames offer the same methods."""

    library = "polars"

    def __init__(
        self, frame: Any, place: Place | None = None, advice: str = "", commas: bool = False
    ) -> None:
        self.frame, self.place = frame, place or _rows_from(0)
        self.advice = advice  # what to do about a row that turns out to be no case
        self.commas = commas  # whether it is text in which a comma may be a decimal mark
        self.names: list[Any] = list(self._names())
        self.index_names: list[Any] = []  # these are read as further columns, after the last

    def slice(self, start: int, rows: int) -> Table:
        """Some of the rows, which keep their names."""
        frame = self.frame.slice(start, rows)
        return type(self)(frame, lambda row: self.place(start + row), self.advice, self.commas)

    def column(self, column: int, rows: Array | None = None) -> Table:
        """One column as a table: whole, or just the `rows` at these positions, which keep their names."""
        cells = self._cells(column)
        if rows is None:
            return Table(cells.to_frame(), self.place, self.advice, self.commas)
        frame = cells.gather(rows).to_frame()
        return Table(frame, lambda row: self.place(int(rows[row])), self.advice, self.commas)

    def numbers(self, column: int, bins: Bins | None = None) -> Array:
        """The number in each cell, or NaN. The `bins` help to tell decimals from thousands."""
        cells = self._cells(column)
        return comma_numbers(cells, bins, self.place) if self.commas else polars_numbers(cells)

    def text_columns(self) -> set[int]:
        return {n for n, kind in enumerate(self.kinds()) if kind in ("text", "category")}

    def kinds(self) -> list[str]:
        """For each column, one of the keys of `_KINDS`, or `other`."""
        names = (type(own).__name__ if hasattr(own, "base_type") else str(own) for own in self._types())
        return [_kind(name[:20]) for name in names]

    def orders(self, columns: Sequence[int]) -> list[str]:
        """For each, `categories` if it lists its values in an order, `scale` if that ranks them, or empty."""
        levels = range(len(self.names), len(self.names + self.index_names))
        kinds = [*self._types(), *(self._cells(level).dtype for level in levels)]
        declared = {c: str(kinds[c])[:10].startswith(("category", "dictionary", "Enum")) for c in columns}
        return [
            "scale" if getattr(kinds[c], "ordered", False) else "categories" * declared[c] for c in columns
        ]

    def dataset(self, wanted: Wanted) -> Dataset:
        """The wanted columns. The expected states are only a hint for speed: other values are kept too."""
        names, encoded = self.names + self.index_names, self._encoded(wanted) if wanted else []
        states, codes = [states for states, _ in encoded], [codes for _, codes in encoded]
        return Dataset([names[column] for column in wanted], states, codes, self.place)

    def _cells(self, column: int) -> Any:
        return self.frame.to_series(column)

    def _names(self) -> Any:
        return self.frame.columns

    def _types(self) -> Any:
        return self.frame.dtypes

    def _encoded(self, wanted: Wanted) -> list[Encoded]:
        import polars as pl

        cells = numbered(self.frame)
        wanted = {
            **wanted,
            **distinct_texts(cells, [column for column, states in wanted.items() if not states]),
        }
        # Text that spells the expected states exactly is the common case, and a cast settles it.
        texts = {
            column: states
            for column, states in wanted.items()
            if states and isinstance(cells[column].dtype, pl.String | pl.Categorical | pl.Enum)
        }
        if len(texts) > 1:  # one parallel pass, which takes longer to start
            exact = pl.DataFrame(cells).select(
                cast_codes(pl.nth(column), own) for column, own in texts.items()
            )
            found = {int(codes.name): codes.to_numpy() for codes in exact.get_columns()}
        else:
            found = {column: cast_alone(cells[column], own) for column, own in texts.items()}
        return [
            (states, found[column])
            if column in found and np.count_nonzero(found[column] == BLANK) == cells[column].null_count()
            else factorized(cells[column], self.names[column])
            for column, states in wanted.items()
        ]

    def extended(self, names: Sequence[Any], added: Mapping[str, Array]) -> Any:
        """The frame with its columns called `names`, and more after them. NaN becomes null."""
        import polars as pl

        return self._beside(names, [pl.Series(name, own, nan_to_null=True) for name, own in added.items()])

    def with_states(self, names: Sequence[Any], states: Mapping[str, Any], codes: Sequence[Array]) -> Any:
        """The same with more columns of states, as `frame_maker` makes them."""
        return self._beside(names, frame_maker(self.library, states)(codes)) if states else self.frame

    def emptied(self, count: int, kept: Sequence[int], rows: Array) -> Table:
        """So many blank rows, except that the `kept` columns have the cells of these `rows`."""
        cells = enumerate(self.frame.get_columns())
        return Table(
            type(self.frame)([own.gather(rows) if c in kept else own.clear(count) for c, own in cells])
        )

    def _beside(self, names: Sequence[Any], more: Any) -> Any:
        renamed = {old: new for old, new in zip(self.names, names, strict=True) if old != new}
        frame = self.frame.rename(renamed) if renamed else self.frame
        return frame.hstack(more) if self.names else type(frame)(more)


class ArrowTable(Table):
    """A pyarrow Table or RecordBatch."""

    library = "pyarrow"

    def _cells(self, column: int) -> Any:
        return require("polars", "data").from_arrow(self.frame.select([column])).to_series()

    def _names(self) -> Any:
        return self.frame.column_names

    def _types(self) -> Any:
        return self.frame.schema.types

    def _encoded(self, wanted: Wanted) -> list[Encoded]:
        frame = require("polars", "data").from_arrow(self.frame.select(list(wanted)))
        # polars forgets the order of a dictionary.
        expected = [states or self._dictionary(column) for column, states in wanted.items()]
        return Table(frame)._encoded(dict(enumerate(expected)))

    def _dictionary(self, column: int) -> tuple[str, ...]:
        cells = self.frame.column(column)
        chunks = getattr(cells, "chunks", [cells]) if hasattr(cells.type, "ordered") else ()
        values = dict.fromkeys(value for chunk in chunks for value in chunk.dictionary.to_pylist())
        return tuple(value for value in values if isinstance(value, str))

    def extended(self, names: Sequence[Any], added: Mapping[str, Array]) -> Any:
        import pyarrow as pa

        return self._beside(names, pa.table({n: pa.array(own, from_pandas=True) for n, own in added.items()}))

    def emptied(self, count: int, kept: Sequence[int], rows: Array) -> Table:
        import pyarrow as pa

        cells = enumerate(self.frame.columns)
        arrays = [own.take(rows) if c in kept else pa.nulls(count, own.type) for c, own in cells]
        return ArrowTable(type(self.frame).from_arrays(arrays, schema=self.frame.schema))

    def _beside(self, names: Sequence[Any], more: Any) -> Any:
        import pyarrow as pa

        fields = [field.with_name(name) for field, name in zip(self.frame.schema, names, strict=True)]
        arrays = [*self.frame.columns, *(own.combine_chunks() for own in more.columns)]
        schema = pa.schema([*fields, *more.schema], self.frame.schema.metadata)
        return type(self.frame).from_arrays(arrays, schema=schema)


class PandasTable(Table):
    """A pandas DataFrame, whose rows are known by their index."""

    library = "pandas"

    def __init__(self, frame: Any) -> None:
        index = frame.index
        super().__init__(frame, lambda row: f"row {quoted(index[row : row + 1].tolist()[0])} (by index)")
        self._levels = [n for n, name in enumerate(index.names) if name not in (None, *self.names)]
        self.index_names = [index.names[level] for level in self._levels]

    def slice(self, start: int, rows: int) -> Table:
        return PandasTable(self.frame.iloc[start : start + rows])

    def column(self, column: int, rows: Array | None = None) -> Table:
        cells = self._cells(column)
        return PandasTable((cells if rows is None else cells.iloc[rows]).to_frame())

    def numbers(self, column: int, bins: Bins | None = None) -> Array:
        return pandas_numbers(readable(self._cells(column)))

    def _cells(self, column: int) -> Any:
        if column < len(self.names):
            return self.frame.iloc[:, column]
        index = self.frame.index
        return index.get_level_values(self._levels[column - len(self.names)]).to_series(index)

    def _encoded(self, wanted: Wanted) -> list[Encoded]:
        cells = [column for _, column in self.frame.items()]
        cells += map(self.frame.index.get_level_values, self._levels)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            hashed = sum(cells[column].dtype != "category" for column in wanted)
            each = pool.map if len(self.frame) >= _WORTH_THREADS and hashed > 1 else map
            return list(each(pandas_factorized, [cells[column] for column in wanted], wanted.values()))

    def extended(self, names: Sequence[Any], added: Mapping[str, Array]) -> Any:
        import pandas as pd

        return self._beside(names, pd.DataFrame(added, copy=False))

    def emptied(self, count: int, kept: Sequence[int], rows: Array) -> Table:
        import pandas as pd

        # The rows are numbered on from the last, unless the index tells the sequences apart.
        frame = self.frame.iloc[:0].reset_index(drop=True).reindex(pd.RangeIndex(count) + len(self.frame))
        for column in kept:
            if column < len(self.names):
                frame.isetitem(column, self._cells(column).array.take(rows))
        if levels := [self._cells(column).iloc[rows] for column in kept if column >= len(self.names)]:
            frame = frame.set_index(levels)
        return PandasTable(frame)

    def _beside(self, names: Sequence[Any], more: Any) -> Any:
        import pandas as pd

        frame = self.frame if list(names) == self.names else self.frame.set_axis(names, axis=1)
        more.index = frame.index
        joined = pd.concat([frame, more], axis=1)
        joined.attrs = frame.attrs
        return joined.rename_axis(columns=frame.columns.name)


def is_in_memory(frame: Any) -> bool:
    return not (
        isinstance(frame, str | os.PathLike)
        or is_a(frame, "polars", "LazyFrame")
        or is_a(frame, "dask.dataframe", "DataFrame")
    )


def table_of(frame: Any) -> Table:
    """A frame that is in memory, behind the methods that all libraries share."""
    if is_a(frame, "polars", "DataFrame"):
        return Table(frame)
    if is_a(frame, "pandas", "DataFrame"):
        return PandasTable(frame)
    if is_a(frame, "pyarrow", "Table", "RecordBatch"):
        return ArrowTable(frame)
    for_files = " For a file, call score_file or track_file." * isinstance(frame, str | os.PathLike)
    raise BayesNetError(
        f"The cases are a {type(frame).__name__}. Give a pandas, polars or pyarrow frame, such as "
        f"polars.DataFrame(rows).{for_files}"
    )


def batches_of(frame: pl.LazyFrame, file: str = "", rows: int | None = None) -> Iterator[Table]:
    """A lazy frame in tables of about so many `rows`; one empty table if it has none."""
    start = 0
    for batch in frame.collect_batches(chunk_size=rows):
        yield Table(batch, _rows_from(start, file))
        start += len(batch)
    if not start:
        yield Table(frame.clear().collect())


def tables_of(frame: Any) -> Iterator[Table]:
    """Any frame, a piece at a time if it is lazy. There is always a piece, if only an empty one."""
    if is_a(frame, "polars", "LazyFrame"):
        yield from batches_of(frame)
    elif is_a(frame, "dask.dataframe", "DataFrame"):
        for partition in frame.partitions:
            yield PandasTable(partition.compute())
    else:
        yield table_of(frame)
