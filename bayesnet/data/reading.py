"""The way in: any frame or file as tables, or as one Dataset."""

from __future__ import annotations

from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any

from bayesnet.data.dataset import Dataset, joined
from bayesnet.data.frames import Table, tables_of
from bayesnet.data.options import LAYOUT, Options, flag
from bayesnet.display import printable
from bayesnet.errors import BayesNetError, reason_of
from bayesnet.extras import require
from bayesnet.progress import Progress, unwatched

_ROWS = ("header_row", "first_row", "last_row", "empty_rows")


def read_dataset(source: Any, options: Options, skipped: list[str]) -> Dataset:
    """Every column of a frame or a file, with the states that occur in it."""
    return joined(
        table.dataset(dict.fromkeys(range(len(table.names + table.index_names)), ()))
        for table in read_tables(source, options, skipped, unwatched)
    )


def read_tables(source: Any, options: Options, skipped: list[str], progress: Progress) -> Iterator[Table]:
    """At least one table, all with the same columns. What is left out is described in `skipped`."""
    if not isinstance(source, str | PathLike):
        check_options(options, "a frame")
        yield from tables_of(source)
        return
    require("polars", "data")
    from bayesnet.data import delimited, parquet

    path = Path(source)
    file, suffix = printable(str(path)), path.suffix.lower()
    try:
        if not path.is_file() and not path.is_dir():
            reason = "is not an ordinary file" if path.exists() else "does not exist"
            raise BayesNetError(f"{file} {reason}. Give the path of a CSV, TSV, Parquet or xlsx file.")
        if path.is_dir() or parquet.is_parquet(path):
            check_options(options, "Parquet")
            yield from parquet.read_parts(parquet.parquet_parts(path, skipped), progress)
        elif suffix in (".xlsx", ".xlsm"):
            check_options(options, "a workbook", *_ROWS, "sheet")
            from bayesnet.data.workbook import read_workbook

            yield from read_workbook(path, file, options, skipped)
        elif suffix in (".xls", ".ods", ".numbers"):
            raise BayesNetError(f"{file} is a kind of workbook that is not read. Save it as xlsx or CSV.")
        else:
            check_options(options, "a text file", *_ROWS, "encoding", "quotes")
            yield from delimited.read_delimited(path, file, options, skipped, progress)
    except OSError as error:
        name = printable(str(error.filename or path))
        raise BayesNetError(f"{name} cannot be read ({reason_of(error)}). Check the path.") from error


def check_options(options: Options, kind: str, *allowed: str) -> None:
    """Refuse an option that would have no effect on this kind of source."""
    for name in LAYOUT:
        if getattr(options, name) is not None and name not in allowed:
            raise BayesNetError(f"{flag(name)} does not apply to {kind}. Leave it out.")
