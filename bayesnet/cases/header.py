"""Finding the table in a sheet of text: its header, below any title, and its rows."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

import polars as pl

from bayesnet.cases.frames import PolarsCases, numbered
from bayesnet.cases.matching import BLANK, Place, cell_code, find_label
from bayesnet.cases.remarks import remarks
from bayesnet.display import quoted
from bayesnet.errors import BayesNetError
from bayesnet.model.graph import Model

HEAD_ROWS = 200  # how far down the header may be

Rows = Sequence[Sequence[str]]


class Piece(NamedTuple):
    """Some consecutive rows of a file."""

    cases: PolarsCases
    done: float  # the share of the file read so far
    empty_rows: int = 0  # skipped
    remarks: tuple[str, ...] = ()  # the other rows that were skipped, and what they hold


class Header(NamedTuple):
    """A candidate for the header. The better of two compares as greater."""

    confirmed: bool  # it names a variable, and the first cell below that name is one of its states
    variables: int
    filled: int
    height: int  # minus the row's position, so that the upper one wins a tie

    @property
    def row(self) -> int:
        return -self.height


def find_header(model: Model, rows: Rows, blanks: Collection[str]) -> Header:
    """The first confirmed row; failing that, the one that names most variables, or else the widest.

    A title may well mention a variable, but has no state of it underneath.
    """
    best = Header(False, 0, 0, 0)
    for number, row in enumerate(rows):
        filled = {column: cell for column, cell in enumerate(row) if cell.strip()}
        named = {c: v for c, cell in filled.items() if (v := find_label(model.labels, cell)) is not None}
        for column, v in named.items():
            below = (cells[column] for cells in rows[number + 1 :] if column < len(cells))
            codes = (cell_code(model.variables[v], cell, blanks) for cell in below)
            if next((code for code in codes if code != BLANK), None) is not None:
                return Header(True, len(named), len(filled), -number)
        best = max(best, Header(False, len(named), len(filled), -number))
    return best


class Body:
    """Turns the rows below a header, a frame of text at a time, into cases."""

    def __init__(
        self, model: Model, file: str, header: Sequence[str], first_row: int, blanks: Collection[str]
    ) -> None:
        self.file, self.header, self.blanks = file, [cell.strip() for cell in header], blanks
        self.next_row = first_row  # counted from 1, as a spreadsheet shows it
        self._model, self._under_header = model, True
        self._names: dict[int, str] | None = None

    def piece(self, frame: pl.DataFrame, done: float) -> Piece:
        """The next rows, less those that are no cases, and any column with neither name nor content."""
        rows = pl.int_range(self.next_row, self.next_row + len(frame), dtype=pl.UInt32, eager=True)
        self.next_row += len(frame)
        columns = numbered(frame)
        if self._names is None:
            self._names = self._column_names(columns)
        for number, column in enumerate(columns):
            if number not in self._names and len(stray := _filled(column).arg_true()):
                raise BayesNetError(
                    f"{self.file}, row {rows[stray[0]]}: {quoted(column[stray[0]])} is in a column without "
                    "a name. Name the column, or put quotes around text that holds the separator."
                )
        frame = pl.DataFrame({name: columns[number] for number, name in self._names.items()})

        empty = pl.int_range(len(frame), eager=True)
        for column in columns:
            if not len(empty := empty.filter(~_filled(column.gather(empty)))):
                break
        else:
            frame, rows = _without(empty, frame, rows)

        named = (find_label(self._model.labels, name) for name in frame.columns)
        variables = {column: self._model.variables[v] for column, v in enumerate(named) if v is not None}
        found = dict(remarks(frame, variables, self.blanks, self._place(rows), self._under_header))
        self._under_header &= not len(frame)
        skipped = tuple(f"row {rows[row]}, which holds {what}" for row, what in found.items())
        if found:
            frame, rows = _without(list(found), frame, rows)
        return Piece(PolarsCases(frame, self._place(rows), self.blanks), done, len(empty), skipped)

    def _place(self, rows: pl.Series) -> Place:
        return lambda row: f"{self.file}, row {rows[row]}"

    def _column_names(self, columns: Sequence[pl.Series]) -> dict[int, str]:
        names: dict[int, str] = {}
        taken, given = set(self.header), set()
        for number, (name, column) in enumerate(zip(self.header, columns, strict=True)):
            if not name and not _filled(column).any():
                continue
            if not name or name in given:
                name = f"{name or 'column'}_{number + 1}"
                while name in taken:
                    name += "_"
            names[number] = name
            taken.add(name)
            given.add(name)
        return names


def _without(
    positions: pl.Series | list[int], frame: pl.DataFrame, rows: pl.Series
) -> tuple[pl.DataFrame, pl.Series]:
    keep = pl.repeat(True, len(frame), eager=True).scatter(positions, False)
    return frame.filter(keep), rows.filter(keep)


def _filled(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column.is_not_null()
    return column.str.contains(r"\S").fill_null(False)
