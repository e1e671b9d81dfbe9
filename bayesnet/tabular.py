"""Results as plain data and as frames."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from importlib import import_module
from os import PathLike, fspath
from typing import Any

from bayesnet.display import quoted
from bayesnet.errors import BayesNetError

Columns = Mapping[str, Sequence[Any]]


class Tabular:
    """A result that has `to_dict` and `to_frame`."""

    __slots__ = ()

    def to_dict(self) -> dict[str, Any]:
        """Plain data, as `--json` prints it."""
        raise NotImplementedError

    def to_frame(self, backend: str = "polars") -> Any:
        """Its main table, as a polars, pandas or pyarrow frame."""
        return frame_of(self._frame_columns(), backend)

    def _frame_columns(self) -> Columns:
        raise NotImplementedError


class Record(Tabular):
    """A result whose public attributes make one row."""

    __slots__ = ()

    def to_dict(self) -> dict[str, Any]:
        return plain({name: value for name, value in vars(self).items() if not name.startswith("_")})  # type: ignore[no-any-return]

    def _frame_columns(self) -> Columns:
        return {name: [value] for name, value in self.to_dict().items()}


def frame_of(columns: Columns, backend: str) -> Any:
    library = frame_library(backend)
    if backend == "polars":
        return library.DataFrame(columns, strict=False)
    return library.DataFrame(columns) if backend == "pandas" else library.table(columns)


def frame_library(backend: str) -> Any:
    if backend not in ("polars", "pandas", "pyarrow"):
        raise BayesNetError(f'The backend is {quoted(backend)}. Choose "polars", "pandas" or "pyarrow".')
    try:
        return import_module(backend)
    except ImportError as error:
        remedy = 'Install the extra from a bayesnet checkout: pip install ".[data]"'
        remedy = remedy if backend == "polars" else f"Run: pip install {backend}"
        raise BayesNetError(
            f"This needs {backend}, which could not be imported ({error}). {remedy}"
        ) from error


def columns_of(records: Iterable[Mapping[str, Any]], names: Sequence[str] = ()) -> dict[str, list[Any]]:
    """Rows as columns, which start with `names` even if there is no row. A row may lack some."""
    rows = [*records]
    keys = dict.fromkeys([*names, *(key for row in rows for key in row)])
    return {key: [plain(row.get(key), finite=False) for row in rows] for key in keys}


def spare(name: str, taken: Iterable[str]) -> str:
    """A name for a column that is none of those `taken`."""
    others = set(taken)
    while name in others:
        name += "_"
    return name


def nearest_float(value: Fraction | float) -> float:
    """As `float`, but what is below 1 stays below it."""
    return min(float(value), math.nextafter(1, 0)) if value < 1 else float(value)


def plain(value: Any, finite: bool = True) -> Any:
    """Data for strict JSON: Fractions become floats and, if it must be `finite`, other floats None."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) or not finite else None
    if isinstance(value, Fraction):
        return nearest_float(value) if abs(value) < 1e308 else None
    if isinstance(value, Mapping):
        return {key: plain(item, finite) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, finite) for item in value]
    if isinstance(value, PathLike):
        return fspath(value)
    return plain(value.tolist(), finite) if hasattr(value, "tolist") else value
