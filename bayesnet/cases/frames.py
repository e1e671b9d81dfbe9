"""What differs between polars, pandas and pyarrow: reading cells, adding columns, making a frame."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesnet.cases.matching import BLANK, Place, code_type, distinct_codes
from bayesnet.display import quoted
from bayesnet.errors import BayesNetError
from bayesnet.extras import require
from bayesnet.model.graph import Model
from bayesnet.model.variable import Array, Variable

if TYPE_CHECKING:
    import polars as pl

_WORTH_THREADS = 20_000  # rows


def is_a(frame: object, module: str, *classes: str) -> bool:
    """Whether `frame` is of one of a library's classes, without importing a library that is not in use."""
    library = sys.modules.get(module)
    return library is not None and isinstance(frame, tuple(getattr(library, name) for name in classes))


def numbered(frame: pl.DataFrame) -> list[pl.Series]:
    """The columns, named by position, since polars takes a name such as `^a$` for a pattern."""
    return [column.alias(str(number)) for number, column in enumerate(frame.get_columns())]


@lru_cache(maxsize=4096)
def _enum(states: tuple[str, ...]) -> Any:
    return require("polars", "data").Enum(states)


def by_position(start: int = 0) -> Place:
    """Names rows as Python counts them."""
    return lambda row: f"row {start + row} (counting from 0)"


class PolarsCases:
    """A polars DataFrame. The other libraries' frames offer the same methods."""

    def __init__(self, frame: Any, place: Place | None = None, blanks: Collection[str] = ()) -> None:
        self.frame = frame
        self.place = place or by_position()
        self.blanks = blanks

    @property
    def names(self) -> list[Any]:
        return list(self.frame.columns)

    def slice(self, start: int, rows: int) -> PolarsCases:
        """Some of a polars frame's rows, which keep their names."""
        return PolarsCases(self.frame.slice(start, rows), lambda row: self.place(start + row), self.blanks)

    def codes(self, model: Model, columns: Mapping[int, int]) -> Array:
        """The states in these columns, keyed by variable. An unknown value raises UnknownNameError."""
        import polars as pl

        names, cells = self.names, numbered(self.frame)
        codes = np.empty((len(columns), len(self.frame)), code_type(model))
        # Text that spells a state exactly is the common case, and one parallel pass settles it.
        texts = {
            column: _enum(model.variables[v].states)
            for v, column in columns.items()
            if isinstance(cells[column].dtype, pl.String | pl.Categorical | pl.Enum)
        }
        signed = pl.Series(codes[:0].ravel()).dtype
        exact = pl.DataFrame(cells).select(
            pl.nth(column).cast(states, strict=False).to_physical().cast(signed).fill_null(BLANK)
            for column, states in texts.items()
        )
        for out, (v, column) in zip(codes, columns.items(), strict=True):
            if column in texts:
                out[:] = exact.get_column(str(column)).to_numpy()
            if column not in texts or np.count_nonzero(out == BLANK) > cells[column].null_count():
                out[:] = self._matched(cells[column], model.variables[v], names[column]).to_numpy()
        return codes

    def _matched(self, column: pl.Series, variable: Variable, name: str) -> pl.Series:
        import polars as pl

        if column.null_count() == len(column):
            return pl.repeat(BLANK, len(column), eager=True)
        if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
            raise BayesNetError(
                f"The column {quoted(name)} holds {column.dtype}. Give one state in each cell, "
                "as text, a number or a boolean."
            )
        first = column.arg_unique()
        first = first.filter(column.gather(first).is_not_null())
        distinct = column.gather(first)
        # NumPy's floats print as they were typed, whatever their width.
        values = distinct.to_numpy() if column.dtype.is_float() else distinct.to_list()
        codes = distinct_codes(variable, values, lambda i: self.place(first[i]), name, self.blanks)
        return column.replace_strict(distinct, codes, default=BLANK, return_dtype=pl.Int32)

    def extended(self, names: Sequence[Any], added: Mapping[str, Array]) -> Any:
        """The frame with its columns called `names`, and more after them. NaN becomes null."""
        import polars as pl

        frame = self.frame.rename(
            {old: new for old, new in zip(self.names, names, strict=True) if old != new}
        )
        return frame.hstack([pl.Series(name, values, nan_to_null=True) for name, values in added.items()])


class ArrowCases(PolarsCases):
    """A pyarrow Table or RecordBatch."""

    @property
    def names(self) -> list[Any]:
        return list(self.frame.column_names)

    def codes(self, model: Model, columns: Mapping[int, int]) -> Array:
        if not columns:
            return np.empty((0, len(self.frame)), code_type(model))
        frame = require("polars", "data").from_arrow(self.frame.select(list(columns.values())))
        return PolarsCases(frame).codes(model, {variable: i for i, variable in enumerate(columns)})

    def extended(self, names: Sequence[Any], added: Mapping[str, Array]) -> Any:
        import pyarrow as pa

        fields = [field.with_name(name) for field, name in zip(self.frame.schema, names, strict=True)]
        fields += [pa.field(name, pa.float64()) for name in added]
        arrays = [*self.frame.columns, *(pa.array(values, from_pandas=True) for values in added.values())]
        return type(self.frame).from_arrays(arrays, schema=pa.schema(fields, self.frame.schema.metadata))


class PandasCases(PolarsCases):
    """A pandas DataFrame, whose rows are known by their index."""

    def __init__(self, frame: Any) -> None:
        index = frame.index
        super().__init__(frame, lambda row: f"row {quoted(index[row : row + 1].tolist()[0])} (by index)")

    def codes(self, model: Model, columns: Mapping[int, int]) -> Array:
        codes = np.empty((len(columns), len(self.frame)), code_type(model))
        cells = [column for _, column in self.frame.items()]

        def fill(out: Array, variable: int, column: int) -> None:
            which, found = self._factorized(cells[column], model.variables[variable])
            # A missing value is numbered -1, and so takes the last entry.
            np.array([*found, BLANK], codes.dtype).take(which, out=out)

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            each = pool.map if len(self.frame) >= _WORTH_THREADS else map
            list(each(fill, codes, columns, columns.values()))
        return codes

    def _factorized(self, column: Any, variable: Variable) -> tuple[Array, list[int]]:
        if column.dtype == "category" and tuple(column.array.categories) == variable.states:
            return column.array.codes, list(range(len(variable.states)))
        try:
            which, distinct = column.array.factorize()
            mixed = column.dtype == object and not all(isinstance(value, str) for value in distinct)
        except (TypeError, NotImplementedError):
            mixed = True
        if mixed:
            # Python holds True and 1 equal, though they are different labels, and cannot hash a list.
            which, distinct = column.astype(object).map(str, na_action="ignore").array.factorize()
        values = np.asarray(distinct)
        return which, distinct_codes(
            variable, values, lambda i: self.place(int((which == i).argmax())), column.name
        )

    def extended(self, names: Sequence[Any], added: Mapping[str, Array]) -> Any:
        import pandas as pd

        frame = self.frame if list(names) == self.names else self.frame.set_axis(names, axis=1)
        joined = pd.concat([frame, pd.DataFrame(added, index=frame.index, copy=False)], axis=1)
        joined.attrs = frame.attrs
        return joined.rename_axis(columns=frame.columns.name)


def cases_of(frame: Any) -> PolarsCases:
    """A frame that is in memory, behind the methods that all libraries share."""
    if is_a(frame, "polars", "DataFrame"):
        return PolarsCases(frame)
    if is_a(frame, "pandas", "DataFrame"):
        return PandasCases(frame)
    if is_a(frame, "pyarrow", "Table", "RecordBatch"):
        return ArrowCases(frame)
    raise BayesNetError(
        f"The cases are a {type(frame).__name__}. Give a pandas, polars or pyarrow frame, such as "
        'polars.DataFrame(rows) or polars.read_csv("cases.csv", infer_schema=False).'
    )


def parts_of(frame: Any) -> Iterator[PolarsCases]:
    """Any frame, a piece at a time if it is lazy. There is always a piece, if only an empty one."""
    if is_a(frame, "polars", "LazyFrame"):
        yield PolarsCases(frame.clear().collect())
        start = 0
        for batch in frame.collect_batches():
            yield PolarsCases(batch, by_position(start))
            start += len(batch)
    elif is_a(frame, "dask.dataframe", "DataFrame"):
        for partition in frame.partitions:
            yield PandasCases(partition.compute())
    else:
        yield cases_of(frame)


def frame_maker(backend: str, variables: Sequence[Variable]) -> Callable[[Array], Any]:
    """A function from codes to a frame of this library, with a categorical column per variable."""
    if backend == "polars":
        pl = require("polars", "data")
        kinds = {
            variable.name: pl.Series(variable.states, dtype=_enum(variable.states)) for variable in variables
        }
        return lambda codes: pl.DataFrame(
            {name: states.gather(own) for (name, states), own in zip(kinds.items(), codes, strict=True)}
        )
    if backend not in ("pandas", "pyarrow"):
        raise BayesNetError(f'The backend is {quoted(backend)}. Choose "polars", "pandas" or "pyarrow".')
    try:
        library = import_module(backend)
    except ImportError as error:
        raise BayesNetError(
            f"{backend} could not be imported ({error}). Run: pip install {backend}"
        ) from error
    if backend == "pandas":
        make, column = library.DataFrame, library.Categorical.from_codes
    else:
        make, column = library.table, library.DictionaryArray.from_arrays
    return lambda codes: make(
        {v.name: column(own, list(v.states)) for v, own in zip(variables, codes, strict=True)}
    )
