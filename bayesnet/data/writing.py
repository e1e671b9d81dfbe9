"""Writing cases to CSV, TSV or Parquet a frame at a time, whole or not at all."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, takewhile
from pathlib import Path
from typing import IO

import polars as pl
from polars.io.plugins import register_io_source

from bayesnet.data.frames import numbered
from bayesnet.data.options import TEXT_MARK
from bayesnet.data.parquet import PARQUET
from bayesnet.display import printable, quoted
from bayesnet.errors import BayesNetError, reason_of
from bayesnet.outputs import whole

SEPARATORS = {".csv": ",", ".tsv": "\t"}
_FORMULA = r"^(?:[\t\r]|\s*[=+@＝＋－＠-])"
# What a spreadsheet shows as it is: a number in any country's notation, or a sign on its own.
_HARMLESS = r"^ *[+-](?:[0-9.,]*[0-9][0-9.,]*(?:[eE][+-]?[0-9]+)?%?|inf)? *$"


def write_cases(frames: Iterable[pl.DataFrame], path: Path) -> None:
    """Write one frame or more, all alike, in the format that the extension names."""
    suffix = path.suffix.lower()
    if suffix not in (*SEPARATORS, *PARQUET):
        raise BayesNetError(
            f"Cases cannot be written to {printable(str(path))}. End it in .csv, .tsv or .parquet."
        )
    with whole(path) as temporary, temporary.open("wb") as out:
        if suffix in SEPARATORS:
            write_text(frames, out, SEPARATORS[suffix])
        else:
            write_parquet(frames, out)


def write_text(frames: Iterable[pl.DataFrame], out: IO[bytes], separator: str = ",") -> None:
    """Write CSV in which no text is a formula."""
    for number, frame in enumerate(frames):
        if not number:
            out.write(_header(frame, separator).encode())
        columns = numbered(frame)
        # One parallel pass finds the few columns of text that need a closer look.
        risky = pl.DataFrame(columns).select(pl.col(pl.String).str.contains(_FORMULA).any())
        plain = {column.name for column in risky.get_columns() if not column[0]}
        frame = pl.DataFrame(
            [c if c.name in plain else _safe(c, n) for c, n in zip(columns, frame.columns, strict=True)]
        )
        try:
            frame.write_csv(out, include_header=False, separator=separator)
        except pl.exceptions.PolarsError as error:
            reason = printable(reason_of(error))
            raise BayesNetError(f"CSV cannot hold one of the columns ({reason}). Write Parquet.") from None


def _header(frame: pl.DataFrame, separator: str) -> str:
    for name, kind in frame.schema.items():
        if kind.is_nested() or kind in (pl.Binary, pl.Duration):
            raise BayesNetError(f"CSV cannot hold the {kind} in column {quoted(name)}. Write Parquet.")
    names = _as_text(pl.Series(frame.columns, dtype=pl.String))
    return pl.DataFrame([names.to_list()], orient="row").write_csv(include_header=False, separator=separator)


def write_parquet(
    frames: Iterable[pl.DataFrame], out: IO[bytes], metadata: dict[str, str] | None = None
) -> None:
    """Write the frames as they come, holding only a few at once. Raises OSError if the disk fails."""
    rest = iter(frames)
    first = next(rest)
    failures: list[BaseException] = []

    def source(*_pushdowns: object) -> Iterator[pl.DataFrame]:
        try:
            yield from takewhile(lambda _frame: not failures, chain([first], rest))
        except Exception as error:  # polars would hide it inside one of its own
            failures.append(error)

    # Python acts on a signal only in its main thread, and only if that is not inside polars.
    with ThreadPoolExecutor(1) as pool:
        try:
            lazy = register_io_source(source, schema=first.schema)
            pool.submit(lazy.sink_parquet, out, metadata=metadata).result()
        except pl.exceptions.PolarsError as error:
            failures.append(OSError(reason_of(error)))
        except BaseException as error:
            failures.append(error)
    if failures:
        raise failures[0]


def _safe(column: pl.Series, name: str) -> pl.Series:
    if isinstance(column.dtype, pl.Enum):
        labels = _as_text(column.dtype.categories)
        if labels.is_duplicated().any():
            raise BayesNetError(
                f"Two states of {quoted(name)} differ only by a leading {TEXT_MARK}, which CSV "
                "needs for marking text. Write Parquet."
            )
        return labels.gather(column.to_physical()).alias(column.name)
    return _as_text(column.cast(pl.String)) if column.dtype in (pl.String, pl.Categorical) else column


def _as_text(cells: pl.Series) -> pl.Series:
    """The cells, with TEXT_MARK before each that a spreadsheet would run."""
    risky = cells.str.contains(_FORMULA)
    if not risky.any():
        return cells
    marked = (TEXT_MARK + cells).zip_with(risky & ~cells.str.contains(_HARMLESS), cells)
    return marked.alias(cells.name)
