"""A look at the XML inside an xlsx file, for what its reader, calamine, drops or handles badly.

calamine allocates every cell up to the farthest, so one stray cell can take all the memory. It gives a
blank for an error, for a formula without a value and for most of a merged cell, and a blank would pass
for "unobserved". When it reads numbers as text, it rounds them to nine decimals.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile

import polars as pl

from bayesnet.errors import BayesNetError

MAX_SPANNED_CELLS = 100_000_000
# Past this span, a sheet may not be ten times the size of the rows and columns that hold something.
_SMALL_SPAN = 2_000_000
_BLOCK = 2**22

_XML = pl.col("xml")
_CELL = r"(?s)<(?:\w+:)?c(?:\s[^>]*[^/>])?>\s*<[^/].*?</(?:\w+:)?c>"
_LETTERS, _ROW = r"""\sr=["']([A-Z]{1,3})[0-9]""", r"""\sr=["'][A-Z]{1,3}([0-9]{1,9})"""
_VALUE = r"<(?:\w+:)?v(?:\s[^>]*)?>([^<]+)"
_FORMULA, _KIND = r"<(?:\w+:)?f[\s/>]", r"""^[^>]*\st=["'](\w+)"""
_SPECIAL = rf"""{_FORMULA}|\st=["']e["']|v>-?(?:[0-9]*\.[0-9]{{10}}|[0-9]{{7,}}\.|[0-9.]+[eE]-)"""
_MERGED = re.compile(r"""mergeCell\s[^>]*ref=["']([A-Z]{1,3})([0-9]{1,9}):([A-Z]{1,3})([0-9]{1,9})""")


class Survey(NamedTuple):
    """Rows count from 1 and columns from 0."""

    valued: pl.DataFrame  # row and column of the first cells that hold a value
    # Row, column, letters and value of the cells that calamine may misread. An uncomputed value is null.
    lost: pl.DataFrame
    merged: list[tuple[int, int, int, int]]  # top, left, bottom, right


def worksheets(archive: ZipFile) -> tuple[dict[str, str], bool]:
    """The member of the archive that holds each sheet, and whether formulas were ever calculated."""
    members = {name.lower(): name for name in archive.namelist()}

    def parsed(name: str) -> ElementTree.Element:
        return ElementTree.fromstring(archive.read(members[name]) if name in members else "")

    links, book, sheets = parsed("xl/_rels/workbook.xml.rels"), parsed("xl/workbook.xml"), {}
    targets = {e.get("Id"): e.get("Target", "") for e in links if e.get("Type", "").endswith("/worksheet")}
    for sheet in book.iterfind(".//{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        target = "xl/" + targets.get(link, "").lower().removeprefix("/").removeprefix("xl/")
        if target in members:
            sheets[sheet.get("name", "")] = members[target]
    # Libraries that cannot calculate ask the spreadsheet to, and meanwhile store 0 or nothing.
    return sheets, not any(e.get("fullCalcOnLoad") in ("1", "true") for e in book.iterfind("{*}calcPr"))


def survey(archive: ZipFile, member: str, calculated: bool, shown: str) -> Survey:
    """Raises BayesNetError for a sheet that spans too much."""
    rows: set[int] = set()
    columns: set[str] = set()
    valued, lost, merged = pl.DataFrame(), [], []
    for block, cells in _parsed(_blocks(archive, member)):
        rows.update(cells["row"].drop_nulls().unique())
        columns.update(cells["letters"].drop_nulls().unique())
        if valued.is_empty():
            valued = cells.head(10_000).filter(_XML.str.contains(f"{_VALUE}|is>")).drop_nulls()
        lost.append(_lost(cells, calculated))
        if "mergeCell" in block:
            merged += [(int(t), _number(a), int(b), _number(z)) for a, t, z, b in _MERGED.findall(block)]
    last_row, last_column = max(rows, default=0), max(columns, key=_number, default="")
    span = last_row * (_number(last_column) + 1)
    if span > MAX_SPANNED_CELLS or span > max(_SMALL_SPAN, 10 * len(rows) * len(columns)):
        raise BayesNetError(
            f"{shown} reaches to row {last_row} and column {last_column}, which spans {span:,} cells. "
            "Delete any stray cell out there, or save the table as CSV."
        )
    return Survey(valued, pl.concat(lost), merged)


def _parsed(blocks: Iterator[str]) -> Iterator[tuple[str, pl.DataFrame]]:
    """Each block with its cells. A few are searched at once, as one search uses only one core."""
    with ThreadPoolExecutor() as pool:
        while some := list(islice(blocks, 4)):
            yield from zip(some, pool.map(_cells, some), strict=True)


def _cells(block: str) -> pl.DataFrame:
    """The XML of each cell that holds something, with its column's letters and number, and its row."""
    xml: pl.Series = pl.Series([block]).str.extract_all(_CELL)[0].alias("xml")
    cells = xml.to_frame().select(
        letters=_XML.str.extract(_LETTERS), row=_XML.str.extract(_ROW).cast(pl.Int64)
    )
    numbers = {letters: _number(letters) for letters in cells["letters"].drop_nulls().unique()}
    return cells.with_columns(
        xml, column=cells["letters"].replace_strict(numbers, default=None, return_dtype=pl.Int64)
    )


def _lost(cells: pl.DataFrame, calculated: bool) -> pl.DataFrame:
    """The errors, the numbers with many decimals and the formulas without a value."""
    value, kind = _XML.str.extract(_VALUE), _XML.str.extract(_KIND).fill_null("n")
    # A spreadsheet program stores the empty text that a formula gave as no value, but says that it is text.
    no_value = value.is_null() & (kind != "str") if calculated else value.fill_null("0") == "0"
    uncomputed = _XML.str.contains(_FORMULA) & no_value
    special = cells.filter(_XML.str.contains(_SPECIAL)).filter(uncomputed | kind.is_in(["e", "n"]))
    shortest = value.cast(pl.Float64, strict=False).cast(pl.String).str.strip_suffix(".0").fill_null(value)
    return special.select("row", "column", "letters", value=pl.when(~uncomputed).then(shortest))


def _blocks(archive: ZipFile, member: str) -> Iterator[str]:
    """The XML, cut between rows."""
    rest = b""
    with archive.open(member) as stream:
        while block := stream.read(_BLOCK):
            whole, end, rest = (rest + block).rpartition(b"row>")
            yield (whole + end).decode("latin_1")
    yield rest.decode("latin_1")


def _number(column: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(column))) - 1
