"""Reading the table in a spreadsheet workbook. A sheet is read whole."""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

import numpy as np
import polars as pl

from bayesnet.data.body import ROW, Body
from bayesnet.data.frames import Table, numbered
from bayesnet.data.header import Head
from bayesnet.data.options import Options
from bayesnet.data.sheet_xml import Survey, survey, worksheets
from bayesnet.display import listed, printable
from bayesnet.errors import BayesNetError, reason_of
from bayesnet.extras import require
from bayesnet.model.labels import Labels

MAX_UNPACKED_BYTES = 2 * 2**30
_SAVE_AGAIN = "Open the file in a spreadsheet program, and save it again."
_UNCOMPUTED = f"its formula has no stored value. {_SAVE_AGAIN}"
_MERGED_ROW = "all its cells are merged with the row above, so it may or may not be a case. Unmerge them."


class _Sheet(NamedTuple):
    name: str
    text: pl.DataFrame
    head: Head
    faults: dict[int, str]  # why a row cannot be read as a case


def read_workbook(path: Path, file: str, options: Options, skipped: list[str]) -> Iterator[Table]:
    """The table on the named sheet, or on the only one that has cases."""
    fastexcel = require("fastexcel", "data")
    try:
        with ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise BayesNetError(f"{file} unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB. Save it as CSV.")
            members, calculated = worksheets(archive)
            names = list(members)
            if options.sheet is not None:
                names = [names[Labels(names).position(options.sheet, f"a sheet of {file}")]]
            surveys = {
                n: survey(archive, members[n], calculated, f"{file}, sheet {printable(n)}") for n in names
            }
        book = fastexcel.read_excel(path)
        sheet = _chosen([_sheet(book, name, surveys[name], options) for name in names], file, skipped)
        file += f", sheet {printable(sheet.name)}" * (len(members) > 1)
        body = Body(sheet.head, file, skipped, has_lines=False)
        rows = pl.int_range(1, len(sheet.text) + 1, eager=True).alias(ROW)
        (frame,) = body.cases(iter([sheet.text.hstack([rows])[sheet.head.row + 1 :]]))
        # A row below the last value can only hold formulas without one, and the reader leaves it out.
        read = {0, sheet.head.row + 1, *frame[ROW]} if sheet.faults else set()
        last = options.last_row or math.inf
        if faulty := [row for row in sheet.faults if row in read or len(sheet.text) < row <= last]:
            raise BayesNetError(f"{file}, {sheet.faults[min(faulty)]}")
        with suppress(fastexcel.FastExcelError):  # it refuses some mixtures of kinds, which then stay text
            frame = _with_types(book, sheet, frame)
        yield body.table(frame)
    except (BadZipFile, zlib.error, ParseError, fastexcel.FastExcelError) as error:
        raise BayesNetError(
            f"{file} cannot be read as a workbook ({printable(reason_of(error))}). "
            "Save it as xlsx, without a password, or as CSV."
        ) from None


def _chosen(sheets: list[_Sheet], file: str, skipped: list[str]) -> _Sheet:
    filled = [sheet for sheet in sheets if any(sheet.head.rows)]
    tables = [sheet for sheet in filled if sheet.head.has_cases() or not sheet.head.options.states]
    if len(tables) == 1:
        tables = [sheet for sheet in filled if sheet is tables[0] or _is_rival(sheet.head, tables[0].head)]
    if len(tables) > 1:
        names = listed([sheet.name for sheet in tables])
        raise BayesNetError(f"{file} has cases on several sheets. Choose one with --sheet: {names}")
    if not filled:
        raise BayesNetError(f"{file} holds no table. It needs a header, then a row per case.")
    chosen = max(tables or filled, key=lambda sheet: sheet.head.rank)
    skipped += [f"the sheet {printable(sheet.name)}" for sheet in filled if sheet is not chosen]
    return chosen


def _is_rival(other: Head, found: Head) -> bool:
    """Whether another sheet may be cases with misspelt names: it is as long, and holds their states."""
    words = {cell for row in other.rows for cell in row.values() if cell[0].isalpha()}
    states = {found.options.states[variable] for variable in found.variables.values()}
    as_long = len(other.rows) - other.row >= len(found.rows) - found.row
    return as_long and any(own.find(word) is not None for own in states for word in words)


def _sheet(book: Any, name: str, found: Survey, options: Options) -> _Sheet:
    text = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
    text = pl.DataFrame(numbered(text))
    uncomputed = found.lost.filter(pl.col("value").is_null()).reverse().select("row", "letters")
    faults = {row: f"cell {letters}{row}: {_UNCOMPUTED}" for row, letters in uncomputed.iter_rows()}
    if found.lost["row"].has_nulls():
        faults[0] = f"some cells do not say where they are. {_SAVE_AGAIN}"
    if text.width and (len(found.lost) or found.merged):
        before, text = text, _restored(text, found)
        if found.merged:
            empty = pl.all_horizontal(pl.all().is_null())
            copies = (before.select(empty).to_series() & ~text.select(empty).to_series()).arg_true() + 1
            faults = {row: f"row {row}: {_MERGED_ROW}" for row in copies} | faults
    return _Sheet(name, text, Head(text.iter_rows(), options), faults)


def _restored(text: pl.DataFrame, found: Survey) -> pl.DataFrame:
    """The sheet with what calamine lost put back. A merged cell's value stands in all that it covers."""
    (height, width), left = text.shape, _first_column(text, found.valued)
    lost = found.lost.filter(pl.col("column").is_between(left, left + width - 1), pl.col("row") <= height)
    lost = lost.sort("column", "row")
    cells = pl.concat(text.get_columns(), rechunk=True)
    places = (lost["column"] - left) * height + lost["row"] - 1
    shown = cells.gather(places)
    is_date = shown.str.contains(":").fill_null(False)
    cells = cells.scatter(places, shown.zip_with(is_date, lost["value"].fill_null("0")))
    source = np.arange(height * width).reshape(width, height)
    for top, start, bottom, end in found.merged:
        if 0 <= start - left < width and top <= height:
            source[start - left : end - left + 1, top - 1 : bottom] = source[start - left, top - 1]
    return pl.DataFrame([cells.gather(own).alias(str(number)) for number, own in enumerate(source)])


def _first_column(text: pl.DataFrame, valued: pl.DataFrame) -> int:
    """Which of the sheet's columns the frame starts with, since calamine leaves out empty ones."""
    for (row,), cells in valued.group_by("row", maintain_order=True):
        own = [column for column, cell in enumerate(text.row(row - 1)) if cell is not None]
        if len(own) == len(cells):
            return int(cells["column"][0]) - own[0]
    return 0


def _with_types(book: Any, sheet: _Sheet, frame: pl.DataFrame) -> pl.DataFrame:
    """Numbers, dates and booleans stay such in the columns that are no variables, unless kinds are mixed."""
    # A column that shows an error is text, and older versions of fastexcel fail to guess its type.
    others = [
        column
        for column, cells in enumerate(sheet.text)
        if column not in sheet.head.variables and not cells.str.starts_with("#").any()
    ]
    if not others or not len(frame):
        return frame
    first, last = frame[ROW][0], frame[ROW][-1]
    typed = book.load_sheet(
        sheet.name,
        header_row=None,
        skip_rows=first - 1,
        n_rows=last - first + 1,
        schema_sample_rows=None,
        use_columns=[f"__UNNAMED__{column}" for column in others],
    ).to_polars()[frame[ROW] - first]
    return frame.with_columns(map(_as_typed, map(frame.to_series, others), typed, strict=True))


def _as_typed(text: pl.Series, typed: pl.Series) -> pl.Series:
    if typed.null_count() != text.null_count() or typed.dtype in (pl.Null, pl.String):
        return text
    if typed.dtype.is_float():
        if text.is_in(["true", "false"]).any():
            return text
        if ((typed == typed.floor()) & (typed.abs() < 2**53)).all():
            typed = typed.cast(pl.Int64)
    elif typed.dtype == pl.Datetime and (typed.dt.year() < 1900).all():
        # A time without a date is stored on the day before a spreadsheet's first.
        typed = typed.dt.time()
    elif typed.dtype == pl.Datetime and (typed == typed.dt.truncate("1d")).all():
        typed = typed.dt.date()
    return typed.alias(text.name)
