"""What the caller knows about a file: the options that settle its layout, and the words to expect in it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from bayesnet.data.numbers import with_point
from bayesnet.model.domains import Domain
from bayesnet.model.labels import Labels, loose

# Written before text in a CSV file that a spreadsheet would otherwise run as a formula.
TEXT_MARK = "'"
NUMBER = re.compile(r"[+-]?[0-9][0-9.,\s]*(?:[eE][+-]?[0-9]+)?%?")
ID = re.compile(r"(?i:(.*[ _.-])?(id|no\.?|nr\.?|#)|case|patient|record|subject|)|.*[a-z](Id|ID)")
_MISSING = re.compile(r"n/?a|nan|none|null|missing|unknown|blank|[?.-]|#[a-z/0]+[!?]?")


def find_label(labels: Labels, value: object) -> int | None:
    """The label that a cell or a column's name spells, with or without TEXT_MARK."""
    position = labels.find(value)
    if position is None and isinstance(value, str) and value.startswith(TEXT_MARK):
        return labels.find(value[1:])
    return position


def looks_missing(value: object) -> bool:
    """Whether people write this for "not known", as they do NA, or a spreadsheet shows it for an error."""
    return bool(_MISSING.fullmatch(loose(str(value))))


class Options(NamedTuple):
    """`variables` and their `states` help to tell a header from a title, and may be empty."""

    variables: Labels = Labels(())
    states: Sequence[Domain] = ()
    usual_empty_rows: str | None = None  # what `empty_rows` is if neither the caller nor an id column says
    sheet: str | None = None
    header_row: int | None = None  # rows count from 1, as in a spreadsheet
    first_row: int | None = None
    last_row: int | None = None
    empty_rows: str | None = None  # "keep" or "skip" the rows whose cells are all blank
    encoding: str | None = None
    quotes: bool | None = None  # whether quotes enclose cells; if so, they are trusted

    def is_state(self, variable: int, cell: str) -> bool:
        return any(
            find_label(self.states[variable], text) is not None for text in {cell, with_point(cell) or cell}
        )

    def is_value(self, variable: int, cell: str) -> bool:
        """Whether a case could have this in the variable's column."""
        if self.states[variable].bins and NUMBER.fullmatch(cell.strip()):
            return True
        return self.is_state(variable, cell) or looks_missing(cell) or not cell.strip()


LAYOUT = Options._fields[3:]


def flag(name: str, value: object = "") -> str:
    """An option as a message names it, for the command and for Python."""
    return f"--{name.replace('_', '-')} {value}".rstrip() + f" ({name}= in Python)"
