"""Rows of a table that are no cases: the units under its header, and its totals."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

import polars as pl

from bayesnet.cases.frames import numbered
from bayesnet.cases.matching import BLANK, Place, cell_code
from bayesnet.display import quoted
from bayesnet.errors import BayesNetError
from bayesnet.model.variable import Variable

_TOTALS = r"(?i)^\s*(?:(?:grand\s+)?totals?|sum)\s*:?\s*$"
_NUMBER = re.compile(r"\s*[+-]?[0-9][0-9., ]*%?\s*")
_UNIT = re.compile(r"\s*(?:\([^0-9].*\)|\[[^0-9].*\])\s*")
_SAMPLE = 100  # rows


def remarks(
    frame: pl.DataFrame,
    variables: Mapping[int, Variable],
    blanks: Collection[str],
    place: Place,
    under_header: bool,
) -> Iterator[tuple[int, str]]:
    """Each such row's position, and what it holds. `variables` are keyed by column."""
    if not len(frame):
        return

    def observed(cells: Sequence[str | None]) -> list[tuple[str, bool]]:
        """The filled cells of the variables, and whether each is a state."""
        texts = [(cells[column] or "", variable) for column, variable in variables.items()]
        codes = [(text, cell_code(variable, text, blanks)) for text, variable in texts]
        return [(text, code is not None) for text, code in codes if code != BLANK]

    columns = numbered(frame)
    if under_header and not any(is_state for _, is_state in observed(frame.row(0))):
        filled = {n: column for n, column in enumerate(columns) if _is_filled(column[0])}
        if all(_starts_with_unit(column, bare=n not in variables) for n, column in filled.items()):
            yield 0, "units"

    labels = columns[0]
    # A word that recurs is a category.
    if labels.dtype != pl.String or len(labelled := labels.str.contains(_TOTALS).arg_true()) != 1:
        return
    row = labelled[0]
    if 0 in variables and cell_code(variables[0], labels[row]) is not None:
        return
    sums = observed([None, *frame.row(row)[1:]])
    if not all(_NUMBER.fullmatch(text) for text, _ in sums):
        return
    if not sums or 0 in variables or not all(is_state for _, is_state in sums):
        yield row, "totals"
    elif row == len(frame) - 1:
        raise BayesNetError(
            f"{place(row)}: {quoted(labels[row])} may be a line of totals, though its numbers are also "
            "states. Delete the row or, if it is a case, give it another label."
        )


def _is_filled(cell: object) -> bool:
    return cell is not None and bool(str(cell).strip())


def _starts_with_unit(column: pl.Series, bare: bool) -> bool:
    """Text in brackets is a unit; if it may be `bare`, so is text without digits above numbers."""
    first, *below = map(str, filter(_is_filled, column.head(_SAMPLE)))
    if _UNIT.fullmatch(first):
        return True
    numeric = bool(below) and all(map(_NUMBER.fullmatch, below))
    return bare and numeric and not re.search("[0-9]", first)
