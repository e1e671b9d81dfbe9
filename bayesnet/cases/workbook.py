"""Reading cases from a spreadsheet workbook. A sheet is read whole."""

from __future__ import annotations

import zipfile
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import polars as pl

from bayesnet.cases.header import HEAD_ROWS, Body, Header, Piece, find_header
from bayesnet.cases.matching import match_columns
from bayesnet.cases.sheets import prepared
from bayesnet.display import listed, printable
from bayesnet.errors import BayesNetError
from bayesnet.extras import require
from bayesnet.model.graph import Model


def read_workbook(
    path: Path, file: str, model: Model, blanks: Collection[str], sheet: str | None
) -> Iterator[Piece]:
    """The cases on the named sheet, or on the only one that has any."""
    fastexcel = require("fastexcel", "data")
    try:
        content, sheets = prepared(path, file, sheet)
        book = fastexcel.read_excel(content)
        sheet, header, text = _choose_sheet(book, sheets, file, model, blanks)
        if len(book.sheet_names) > 1:
            file += f", sheet {printable(sheet)}"
        names = [cell or "" for cell in text.row(header.row)]
        variables = match_columns(model, names, file).of.values()
        below = text.slice(header.row + 1)
        others = [column for column in range(len(names)) if column not in variables]
        if others and len(below):
            typed = book.load_sheet(sheet, header_row=None, skip_rows=header.row + 1, schema_sample_rows=None)
            columns = typed.to_polars().get_columns()
            below = below.with_columns(
                _as_typed(below.to_series(column), columns[column]) for column in others
            )
    except (zipfile.BadZipFile, zlib.error, ParseError, fastexcel.FastExcelError) as error:
        reason = printable(str(error).partition("\n")[0])
        raise BayesNetError(
            f"{file} cannot be read as a workbook ({reason}). Save it as xlsx, without a password, or as CSV."
        ) from None
    yield Body(model, file, names, header.row + 2, blanks).piece(below, 1.0)


def _choose_sheet(
    book: Any, names: list[str], file: str, model: Model, blanks: Collection[str]
) -> tuple[str, Header, pl.DataFrame]:
    sheets = []
    for name in names:
        text = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
        head = [[cell or "" for cell in row] for row in text.head(HEAD_ROWS).rows()]
        sheets.append((name, find_header(model, head, blanks), text))
    if len(tables := [name for name, header, _ in sheets if header.confirmed]) > 1:
        raise BayesNetError(f"{file} has cases on several sheets. Choose one with --sheet: {listed(tables)}")
    if not any(header.filled for _, header, _ in sheets):
        raise BayesNetError(
            f"{file} holds no table. It needs a header that names variables, then a row per case."
        )
    return max(sheets, key=lambda sheet: sheet[1])


def _as_typed(text: pl.Series, typed: pl.Series) -> pl.Series:
    """A column that passes through: numbers, dates and booleans stay such, unless it mixes kinds."""
    if typed.null_count() != text.null_count() or typed.dtype == pl.Null:
        return text
    if typed.dtype.is_float():
        if text.is_in(["true", "false"]).any():
            return text
        if ((typed == typed.floor()) & (typed.abs() < 2**53)).all():
            typed = typed.cast(pl.Int64)
    elif typed.dtype == pl.Datetime and (typed == typed.dt.truncate("1d")).all():
        typed = typed.dt.date()
    return typed.alias(text.name)
