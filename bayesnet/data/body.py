"""The rows below a header. A row that cannot be a case is left out, and a doubtful one is refused."""

from __future__ import annotations

import re
from collections.abc import Iterator

import polars as pl

from bayesnet.data.frames import Table
from bayesnet.data.header import Cells, Head, filled_cells
from bayesnet.data.options import ID, NUMBER, flag, looks_missing
from bayesnet.display import counted, quoted
from bayesnet.errors import BayesNetError

# The readers' frames hold text in columns named by position, and then this one, which counts from 1.
ROW = "row"

ADVICE = "If the row is no case, say where the table is with --header-row, --first-row or --last-row."

_TIME = re.compile(r"(?i)t|step|period|(date)?[ _]?time(stamp)?|date|year|month|week|day|hour|minute")
_TOTAL = re.compile(r"(?i)((grand\s+)?totals?|sum)\s*:?")
_DIGIT = re.compile("[0-9]")
_BARE_UNIT = re.compile(r"[^0-9<>~≈≤≥+.-].*|-")
_BRACKETED = re.compile(r"[(\[]([^0-9].*)[)\]]")


class Body:
    """Takes the rows of one sheet, a frame at a time, and describes in `skipped` those it leaves out."""

    def __init__(self, head: Head, file: str, skipped: list[str], has_lines: bool = True) -> None:
        head.check(file)
        self._head, self._file, self._skipped = head, file, skipped
        self._names: dict[int, str] | None = None
        self._last = head.row + 1  # the last row seen
        self._empty = self._repeats = self._outside = self._strays = 0
        if title := sum(map(bool, head.rows[: head.row])):
            skipped.append(f"{counted(title, 'row')} above the header, which is row {head.row + 1}")

        options, start = head.options, max(head.row + 2, head.options.first_row or 0)
        numbers = [number for number, row in enumerate(head.rows, 1) if row and number >= start]
        rows, self._units = [head.rows[number - 1] for number in numbers], None
        if rows and options.first_row is None:
            self._units = numbers[0] if _is_units(head, rows[0], rows[1:]) else None
            # Under a header of two rows, pandas gives the name of its index a row of its own.
            is_label = all(
                not head.names[c] and not NUMBER.match(cell)
                for c, cell in rows[0].items()
                if c < len(head.names)
            )
            if is_label and head.row and head.rows[head.row - 1]:
                raise self._doubt(numbers[0], "this may be part of the header", "first_row", numbers[0] + 1)
        self._ids = _ids(head, rows[1:] if self._units else rows)
        # Text tells an empty line from a row of blank cells. In a workbook, an empty row could be either.
        usual = options.usual_empty_rows or ("keep" if has_lines else None)
        self._empty_rows = options.empty_rows or ("skip" if self._ids else usual)

    def cases(self, frames: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """The frames without the rows that are no cases. There must be one frame at least."""
        held = self._kept(next(frames))
        for frame in map(self._kept, frames):
            # Only the last filled row can hold totals, so a frame is held back until a filled row follows.
            if len(_blank_rows(frame)) < len(frame):
                yield held
                held = frame
            else:
                held = held.vstack(frame)
        yield held if self._head.options.last_row else self._without_totals(held)
        counts = {"empty row": self._empty, "repeated header": self._repeats, "remark": self._strays}
        self._skipped += [counted(count, kind) for kind, count in counts.items() if count]
        if self._outside:
            self._skipped.append(f"{counted(self._outside, 'row')} outside the first and last row given")

    def table(self, frame: pl.DataFrame, commas: bool = False) -> Table:
        """The frame under the header's names, less any column that has neither a name nor content."""
        *columns, rows = frame.get_columns()
        self._names = self._names or self._column_names(columns)
        for number, column in enumerate(columns):
            if number not in self._names and len(stray := _filled(column).arg_true()):
                raise BayesNetError(
                    f"{self._file}, row {rows[stray[0]]}: {quoted(column[stray[0]])} is in a column without "
                    "a name. Name the column, or put quotes around text that holds the separator."
                )
        named = pl.DataFrame({name: columns[number] for number, name in self._names.items()})
        return Table(named, lambda row: f"{self._file}, row {rows[row]}", ADVICE, commas)

    def _kept(self, frame: pl.DataFrame) -> pl.DataFrame:
        first, last = self._head.options.first_row, self._head.options.last_row
        if first or last:
            inside = frame.filter(frame[ROW].is_between(first or 0, last or 2**62))
            self._outside += len(frame) - len(inside)
            frame, self._last = inside, max(self._last, (first or 0) - 1)
        if not len(frame):
            return frame
        blank = [] if self._empty_rows == "keep" else _blank_rows(frame)
        repeats = self._repeated_headers(frame)
        if blank and self._empty_rows is None and blank[0] <= frame[ROW][-1] - len(blank):
            raise BayesNetError(
                f"{self._file}, row {blank[0]}: this empty row may be a space, or an all-blank case. "
                f"Say which with {flag('empty_rows', 'skip or keep')}."
            )
        # The reader has left out the empty lines, and so their numbers are missing.
        self._empty += frame[ROW][-1] - self._last - len(frame) + len(blank)
        self._last, self._repeats = frame[ROW][-1], self._repeats + len(repeats)
        left_out = [*blank, *repeats, *(strays := self._no_steps(frame))]
        self._strays += len(strays)
        if self._units and frame[ROW][0] <= self._units <= self._last:
            self._skipped.append(f"row {self._units}, which holds units")
            left_out.append(self._units)
        return frame.filter(~pl.col(ROW).is_in(left_out)) if left_out else frame

    def _no_steps(self, frame: pl.DataFrame) -> list[int]:
        """In a table of numbered steps, the rows that have words for a number, and observe nothing."""
        numbered = [
            c for c, ids in self._ids.items() if 2 * sum(bool(_DIGIT.search(own)) for own in ids) > len(ids)
        ]
        if not self._head.options.usual_empty_rows or not numbered:
            return []
        for column in numbered:
            frame = frame.filter(~(own := frame.to_series(column)).str.contains("[0-9]") & _filled(own))
        for column in self._head.variables:
            frame = frame.filter(~_filled(frame.to_series(column)))
        return [row for row in frame[ROW] if row != self._units]

    def _repeated_headers(self, frame: pl.DataFrame) -> list[int]:
        """The rows that say what the header says, as where files were joined."""
        head = self._head
        names = head.rows[head.row]
        if head.variables and all(head.options.is_state(v, head.names[c]) for c, v in head.variables.items()):
            return []
        for column, name in names.items():
            whole_cell = rf"(?i)^[\s\ufeff]*{pl.escape_regex(name)}\s*$"
            if not len(frame := frame.filter(frame.to_series(column).str.contains(whole_cell))):
                break
        return frame[ROW].to_list()

    def _without_totals(self, frame: pl.DataFrame) -> pl.DataFrame:
        last = frame.filter(~pl.col(ROW).is_in(_blank_rows(frame))).tail(1)
        if not len(last):
            return frame
        *cells, number = last.row(0)
        row, head = filled_cells(cells), self._head
        label = row[column := min(row)]
        is_state = {c: head.options.is_state(v, row[c]) for c, v in head.variables.items() if c in row}
        is_category = any(above.get(column) == label for above in head.rows[head.row + 1 : number - 1])
        is_sums = all(NUMBER.fullmatch(row[c]) for c in is_state if c != column)
        if not _TOTAL.fullmatch(label) or is_state.get(column) or is_category or not is_sums:
            return frame
        lacks_id = any(
            c not in row or (c == column and all(map(_DIGIT.search, ids))) for c, ids in self._ids.items()
        )
        if all(is_state.values()) and (is_state or not lacks_id):
            raise self._doubt(number, f"{quoted(label)} may be a line of totals", "last_row", number - 1)
        self._skipped.append(f"row {number}, which holds totals")
        self._empty += int((frame[ROW] > number).sum())
        return frame.filter(frame[ROW] < number)

    def _doubt(self, row: int, problem: str, option: str, without: int) -> BayesNetError:
        return BayesNetError(
            f"{self._file}, row {row}: {problem}, or a case. Give {flag(option, without)} to leave it out, "
            f"or {row} to keep it."
        )

    def _column_names(self, columns: list[pl.Series]) -> dict[int, str]:
        names: dict[str, int] = {}
        for number, (name, column) in enumerate(zip(self._head.names, columns, strict=True)):
            if not name and not _filled(column).any():
                continue
            if name in names and number in self._head.variables:
                raise BayesNetError(
                    f"{self._file} has two columns named {quoted(name)}. Rename or remove one."
                )
            if not name or name in names:
                name = f"{name or 'column'}_{number + 1}"
                while name in names or name in self._head.names:
                    name += "_"
            names[name] = number
        return {number: name for name, number in names.items()}


def _is_id(head: Head, name: str) -> bool:
    return bool(ID.fullmatch(name) or (head.options.usual_empty_rows and _TIME.fullmatch(name)))


def _ids(head: Head, rows: list[Cells]) -> dict[int, list[str]]:
    """The cells of each column that is named as an id and is always filled. A row without one is no case."""
    rows = [row for row in rows if row != head.rows[head.row] and not _TOTAL.fullmatch(row[min(row)])]
    named = (c for c, name in enumerate(head.names) if c not in head.variables and _is_id(head, name))
    return {c: [row[c] for row in rows] for c in named if rows and all(c in row for row in rows)}


def _is_units(head: Head, row: Cells, below: list[Cells]) -> bool:
    """Whether a row holds only units: bracketed text or, in a row without an id, words above numbers.

    In a row that has its ids, at least one of the units must stand above a column of numbers.
    """
    lacks_id, has_measure = not _ids(head, below).keys() <= row.keys(), False
    for column, cell in row.items():
        bracketed = _BRACKETED.fullmatch(cell)
        unit, variable = bracketed[1] if bracketed else cell, head.variables.get(column)
        if variable is not None and any(head.options.is_state(variable, text) for text in (cell, unit)):
            return False
        values = [cells[column] for cells in below if column in cells]
        is_measure = variable is None or head.options.states[variable].bins is not None
        above_numbers = is_measure and bool(values) and all(map(NUMBER.fullmatch, values))
        is_unit = bracketed or (lacks_id and above_numbers and _BARE_UNIT.fullmatch(cell))
        if not is_unit or (looks_missing(unit) and unit != "-"):
            return False
        has_measure |= above_numbers
    return lacks_id or has_measure


def _blank_rows(frame: pl.DataFrame) -> list[int]:
    """The numbers of the rows that have no filled cell."""
    *columns, rows = frame.get_columns()
    blank = pl.int_range(len(frame), eager=True)
    for column in columns:
        if not len(blank := blank.filter(~_filled(column.gather(blank)))):
            break
    return rows.gather(blank).to_list()


def _filled(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column.is_not_null()
    return column.str.contains(r"\S").fill_null(False)
