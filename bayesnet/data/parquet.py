"""Reading a Parquet file, or all those in and under a folder."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import polars as pl

from bayesnet.data.frames import Table, batches_of
from bayesnet.display import listed, printable
from bayesnet.errors import BayesNetError, reason_of
from bayesnet.progress import Progress

PARQUET = (".parquet", ".pq", ".parq")
_OTHER_DATA = re.compile(r"(?i)\.(parquet|pq|parq|csv|tsv|xls.?|gz|zip|zst|arrow|feather|orc|avro|jsonl)\b")
_CELLS_AT_ONCE = 2**22
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


class Part(NamedTuple):
    """A Parquet file, and the columns that its folders' names (`ward=east/`) stand for."""

    path: Path
    shown: str
    constants: dict[str, str | None]

    def empty(self) -> pl.DataFrame:
        """A frame with its columns."""
        with self._scanning() as scan:
            return pl.DataFrame(schema=scan.collect_schema())

    def length(self) -> int:
        with self._scanning() as scan:
            return int(scan.select(pl.len()).collect().item())

    def tables(self, names: list[str]) -> Iterator[Table]:
        """The rows, which must have the columns `names`."""
        with self._scanning() as scan:
            if differing := sorted(set(names) ^ set(own := scan.collect_schema().names())):
                raise BayesNetError(
                    f"{self.shown} differs from the folder's first file in the columns {listed(differing)}. "
                    "Give all the files the same columns."
                )
            positions = {name: n for n, name in enumerate(own)}
            ordered = scan.select(pl.nth([positions[name] for name in names]))
            yield from batches_of(ordered, self.shown, max(1024, _CELLS_AT_ONCE // len(names)))

    @contextmanager
    def _scanning(self) -> Iterator[pl.LazyFrame]:
        try:
            scan = pl.scan_parquet(self.path, glob=False, hive_partitioning=False)
            missing = [key for key in self.constants if key not in scan.collect_schema()]
            yield scan.with_columns(pl.lit(self.constants[key], pl.String).alias(key) for key in missing)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            reason = printable(reason_of(error))
            raise BayesNetError(
                f"{self.shown} cannot be read as Parquet ({reason}). Export it again."
            ) from None


def read_parts(parts: list[Part], progress: Progress) -> Iterator[Table]:
    """The rows of all the parts. A column whose type differs between them gets one that holds them all."""
    empties = [part.empty() for part in parts]
    try:
        kinds = pl.concat(empties, how="diagonal_relaxed").dtypes
    except pl.exceptions.PolarsError as error:
        reason = printable(reason_of(error))
        raise BayesNetError(f"The files' columns differ in type ({reason}). Export them alike.") from None
    for number, part in enumerate(parts):
        rows, length = 0, max(1, part.length())
        for table in part.tables(empties[0].columns):
            if table.frame.dtypes != kinds:
                columns = [own.cast(kind) for own, kind in zip(table.frame, kinds, strict=False)]
                table.frame = pl.DataFrame(columns)
            yield table
            rows += len(table.frame)
            progress((number + rows / length) / len(parts))


def is_parquet(path: Path) -> bool:
    """Whether it is a file with a Parquet extension, or with Parquet's mark at its start and end."""
    if not path.is_file():
        return False
    if path.suffix.lower() in PARQUET:
        return True
    if path.stat().st_size < 8:
        return False
    with path.open("rb") as file:
        return file.read(4) == b"PAR1" and file.seek(-4, os.SEEK_END) > 0 and file.read() == b"PAR1"


def parquet_parts(path: Path, skipped: list[str]) -> list[Part]:
    """The Parquet files in and under a folder, with part 2 before part 10; or just the one file."""
    parts = [Part(path.absolute(), printable(str(path)), {})] if is_parquet(path) else []
    for file in _files(path, {path.resolve()}, skipped) if path.is_dir() else ():
        shown = printable(str(file))
        if is_parquet(file):
            pairs = (unquote(step).split("=", 1) for step in file.relative_to(path).parts[:-1] if "=" in step)
            constants = {key: None if value == _HIVE_NULL else value for key, value in pairs}
            parts.append(Part(file.absolute(), shown, constants))
        elif _OTHER_DATA.search(file.name) or not file.exists():
            raise BayesNetError(
                f"{shown} may hold cases, but cannot be read as Parquet. Move it out of the folder."
            )
        else:
            skipped.append(f"{shown}, which is not Parquet")
    if not parts:
        raise BayesNetError(f"There is no Parquet file at {printable(str(path))}. Give a folder of them.")
    return parts


def _files(folder: Path, seen: set[Path], skipped: list[str]) -> Iterator[Path]:
    """The files under a folder. Links are followed, and whatever two of them lead to is given once."""
    for entry in sorted(folder.iterdir(), key=_natural):
        # Writers keep their bookkeeping and unfinished files under names that start with _ or a dot.
        if entry.name[0] in "._" and "=" not in entry.name:
            if entry.is_dir() or entry.suffix.lower() in PARQUET:
                skipped.append(f"{printable(str(entry))}, whose name starts with {entry.name[0]}")
        elif (real := Path(os.path.realpath(entry))) in seen:
            skipped.append(f"{printable(str(entry))}, which was read under another name")
        else:
            seen.add(real)
            yield from _files(entry, seen, skipped) if entry.is_dir() else [entry]


def _natural(path: Path) -> list[str | int]:
    return [int(run) if number % 2 else run for number, run in enumerate(re.split(r"([0-9]+)", path.name))]
