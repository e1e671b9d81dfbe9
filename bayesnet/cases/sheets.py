"""A look inside an xlsx file for two things that its reader, calamine, handles badly.

It makes room for every cell up to the farthest, so one stray cell can take all the memory. And it
reads a cell that shows an error as blank, which would pass for "unobserved".
"""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

import polars as pl

from bayesnet.display import printable
from bayesnet.errors import BayesNetError
from bayesnet.model.labels import Labels

MAX_UNPACKED_BYTES = 2 * 2**30
MAX_SPANNED_CELLS = 100_000_000
# Past this span, a sheet may not be ten times the size of the rows and columns that hold something.
_SMALL_SPAN = 2_000_000
_BLOCK = 2**22

_FILLED_CELL = r"""<(?:\w+:)?c\s(?:[^>]*\s)?r=["'][A-Z]{1,3}[0-9]{1,9}["'](?:[^>]*[^/>])?>\s*<[^/]"""
_REFERENCE = r"""\sr=["'](?<column>[A-Z]+)(?<row>[0-9]+)"""
_ERROR_CELL = re.compile(rb"""(<(?:\w+:)?c\s(?:[^>]*\s)?t=)["']e["']""")


def prepared(path: Path, file: str, wanted: str | None) -> tuple[bytes, list[str]]:
    """The workbook with its errors as text, and the sheets to read: the `wanted` one, or all."""
    with ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise BayesNetError(f"{file} unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB. Save it as CSV.")
        members = dict(_members(archive))
        sheets = list(members)
        if wanted is not None:
            sheets = [sheets[Labels(sheets).position(wanted, f"a sheet of {file}")]]
        with_errors = {
            members[sheet]
            for sheet in sheets
            if _survey(archive, members[sheet], f"{file}, sheet {printable(sheet)}")
        }
        if not with_errors:
            return path.read_bytes(), sheets
        content = io.BytesIO()
        with ZipFile(content, "w") as copy:
            for member in archive.namelist():
                xml = archive.read(member)
                copy.writestr(member, _ERROR_CELL.sub(rb'\1"str"', xml) if member in with_errors else xml)
        return content.getvalue(), sheets


def _members(archive: ZipFile) -> Iterator[tuple[str, str]]:
    """Each worksheet's name, and the member of the archive that holds its cells."""
    members = {name.lower(): name for name in archive.namelist()}

    def parsed(name: str) -> ElementTree.Element:
        return ElementTree.fromstring(archive.read(members[name]) if name in members else "")

    links = parsed("xl/_rels/workbook.xml.rels")
    targets = {
        link.get("Id"): link.get("Target", "")
        for link in links
        if link.get("Type", "").endswith("/worksheet")
    }
    for sheet in parsed("xl/workbook.xml").iterfind(".//{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        target = "xl/" + targets.get(link, "").lower().removeprefix("/").removeprefix("xl/")
        if target in members:
            yield sheet.get("name", ""), members[target]


def _survey(archive: ZipFile, member: str, shown: str) -> bool:
    """Refuse a sheet that spans too much; say whether it has a cell that shows an error."""
    rows: set[int] = set()
    columns: set[str] = set()
    has_errors = False
    with archive.open(member) as stream:
        overlap = b""
        while block := stream.read(_BLOCK):
            xml, overlap = overlap + block, block[-1000:]
            has_errors |= b't="e"' in xml or b"t='e'" in xml
            tags = pl.Series([xml.decode("latin_1")]).str.extract_all(_FILLED_CELL)[0]
            cells = tags.str.extract_groups(_REFERENCE).struct.unnest()
            rows.update(cells["row"].cast(pl.Int64).unique())
            columns.update(cells["column"].unique())
    last_row, last_column = max(rows, default=0), max(columns, key=_number, default="")
    span = last_row * _number(last_column)
    if span > MAX_SPANNED_CELLS or span > max(_SMALL_SPAN, 10 * len(rows) * len(columns)):
        raise BayesNetError(
            f"{shown} reaches to row {last_row} and column {last_column}, which spans {span:,} cells. "
            "Delete any stray cell out there, or save the table as CSV."
        )
    return has_errors


def _number(column: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(column)))
