"""Cases from a file of any kind, or from a folder of Parquet files, a piece at a time."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import polars as pl

from bayesnet.cases.delimited import read_delimited
from bayesnet.cases.frames import PolarsCases
from bayesnet.cases.header import Piece
from bayesnet.cases.matching import Place, match_columns
from bayesnet.cases.workbook import read_workbook
from bayesnet.display import listed, printable
from bayesnet.errors import BayesNetError
from bayesnet.model.graph import Model

PARQUET = (".parquet", ".pq", ".parq")
_WORKBOOKS = (".xlsx", ".xlsm")
_CELLS_AT_ONCE = 2**22


class ParquetPart(NamedTuple):
    """A Parquet file, and the columns that its folders' names (`ward=east/`) stand for."""

    path: Path
    shown: str
    constants: dict[str, str | None]


def read_cases(
    path: Path, model: Model, blanks: Collection[str] = (), sheet: str | None = None
) -> Iterator[Piece]:
    """At least one piece, all with the same columns. `blanks` are words that mean unobserved."""
    file, suffix = printable(str(path)), path.suffix.lower()
    if not path.is_file() and not path.is_dir():
        reason = "is not an ordinary file" if path.exists() else "does not exist"
        raise BayesNetError(f"{file} {reason}. Give the path of a CSV, TSV, Parquet or xlsx file.")
    if sheet is not None and suffix not in _WORKBOOKS:
        raise BayesNetError(f"{file} is no xlsx workbook, and so has no sheets. Leave out --sheet.")
    if path.is_dir() or suffix in PARQUET:
        parts = parquet_parts(path)
        names = column_names(parts[0], model)
        for number, part in enumerate(parts):
            for piece in read_parquet(part, names, blanks):
                yield piece._replace(done=(number + piece.done) / len(parts))
    elif suffix in _WORKBOOKS:
        yield from read_workbook(path, file, model, blanks, sheet)
    elif suffix in (".xls", ".ods", ".numbers"):
        raise BayesNetError(f"{file} is a kind of workbook that is not read. Save it as xlsx or CSV.")
    else:
        yield from read_delimited(path, file, model, blanks)


def parquet_parts(path: Path) -> list[ParquetPart]:
    """The Parquet files in and under a folder, with part 2 before part 10; or just the one file."""
    if path.is_file() and path.suffix.lower() in PARQUET:
        return [ParquetPart(path.absolute(), printable(str(path)), {})]
    parts = []
    for file in sorted(path.rglob("*"), key=_natural):
        steps = file.relative_to(path).parts
        # Writers keep their bookkeeping and unfinished files under names that start with _ or a dot.
        if (
            file.suffix.lower() in PARQUET
            and file.is_file()
            and not any(s[0] in "._" and "=" not in s for s in steps)
        ):
            pairs = (unquote(step).split("=", 1) for step in steps[:-1] if "=" in step)
            constants = {
                key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs
            }
            parts.append(ParquetPart(file.absolute(), printable(str(file)), constants))
    if not parts:
        raise BayesNetError(
            f"There is no Parquet file at {printable(str(path))}. Give a folder of .parquet files."
        )
    return parts


def column_names(part: ParquetPart, model: Model) -> list[str]:
    """The columns of a part, of which at least one is a variable."""
    try:
        names = _scan(part).collect_schema().names()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise _unreadable(part, error) from None
    match_columns(model, names, part.shown)
    return names


def read_parquet(part: ParquetPart, names: list[str], blanks: Collection[str]) -> Iterator[Piece]:
    """The rows of a part, which must have the columns `names`."""
    try:
        scan = _scan(part)
        if differing := sorted(set(names) ^ set(scan.collect_schema().names())):
            raise BayesNetError(
                f"{part.shown} differs from the folder's first file in the columns {listed(differing)}. "
                "Give all the files the same columns."
            )
        scan, start, total = (
            scan.select(pl.selectors.by_name(names)),
            0,
            scan.select(pl.len()).collect().item(),
        )
        if not total:
            yield Piece(PolarsCases(scan.collect()), 1.0)
        for batch in scan.collect_batches(chunk_size=max(1024, _CELLS_AT_ONCE // len(names))):
            cases = PolarsCases(batch, _rows_from(start + 1, part.shown), blanks)
            start += len(batch)
            yield Piece(cases, start / total)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise _unreadable(part, error) from None


def _rows_from(first: int, file: str) -> Place:
    return lambda row: f"{file}, row {first + row}"


def _scan(part: ParquetPart) -> pl.LazyFrame:
    scan = pl.scan_parquet(part.path, glob=False, hive_partitioning=False)
    stored = scan.collect_schema()
    return scan.with_columns(
        pl.lit(value, pl.String).alias(key) for key, value in part.constants.items() if key not in stored
    )


def _unreadable(part: ParquetPart, error: BaseException) -> BayesNetError:
    reason = printable(str(error).partition("\n")[0])
    return BayesNetError(f"{part.shown} cannot be read as Parquet ({reason}). Export it again.")


def _natural(path: Path) -> list[str | int]:
    return [int(run) if number % 2 else run for number, run in enumerate(re.split(r"([0-9]+)", str(path)))]
