"""From a table's cells to a network's states, with a check on the columns that are passed over."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from bayesnet.cases.columns import nearly_paired, paired
from bayesnet.data.dataset import BLANK, Dataset, code_type, recoded
from bayesnet.data.frames import PandasTable, Table
from bayesnet.data.numbers import located, with_point
from bayesnet.data.options import NUMBER, find_label, flag, looks_missing
from bayesnet.display import listed, quoted
from bayesnet.errors import BayesNetError, UnknownNameError, warn
from bayesnet.model.bins import OUTSIDE, Bins
from bayesnet.model.conditionals import Array
from bayesnet.model.graph import Model
from bayesnet.model.labels import Labels, loose
from bayesnet.model.values import PANDAS_BLANKS, is_missing, is_several, numeral
from bayesnet.model.variable import Variable

_UNKNOWN = -2
_SAMPLE = 100  # rows


class Matcher:
    """Reads tables that have the columns of `first`. The columns of `targets` are never read.

    `columns` has the position of each variable's column, and `unused` the names of the other columns.
    """

    def __init__(
        self, model: Model, first: Table, blank: Any, ignore: Any, targets: Sequence[int] = ()
    ) -> None:
        self._model = model
        self._blanks = None if blank is None else {"", *map(loose, texts(blank))}
        names = Labels(map(str, first.names + first.index_names))
        ignored = {names.names[names.position(name, "a column to ignore")] for name in texts(ignore)}
        others = {column: name for column, name in enumerate(names.names) if name not in ignored}
        found = paired(model.labels, others)
        for column in found.values():
            del others[column]
        self.columns = {v: column for v, column in found.items() if v not in targets}
        self.unused = tuple(name for column, name in others.items() if column < len(first.names))

        absent = {v: name for v, name in enumerate(model.labels.names) if v not in found and v not in targets}
        self._misspelt = nearly_paired(tuple(absent.items()), tuple(others.items()))
        doubtful = {column for _, column, is_slip in self._misspelt if is_slip}
        doubtful.update(self._with_states(first, others, absent) if absent and others else ())
        self._doubtful = [others[column] for column in sorted(doubtful)]

    def warn(self) -> None:
        if self._doubtful:
            warn(
                "Some columns look like evidence but name no variable, and were not used: "
                f"{listed(self._doubtful)}. Rename any that is evidence. "
                f"For the others, give {flag('ignore')}."
            )

    def dataset(self, table: Table) -> Dataset:
        """The table's evidence, with the names and states of the variables in `columns`."""
        for v, column, is_slip in self._misspelt:
            self._refuse_misspelt(table, column, self._model.variables[v], 0 if is_slip else 0.5)
        variables = {column: self._model.variables[v] for v, column in self.columns.items()}
        codes = self._labelled(table, {c: own for c, own in variables.items() if not own.domain.bins})
        for column, variable in variables.items():
            if bins := variable.domain.bins:
                codes[column] = self._binned(table, column, variable, bins)
        names, states = [own.name for own in variables.values()], [own.states for own in variables.values()]
        return Dataset(names, states, [codes[column] for column in variables], table.place)

    def _labelled(self, table: Table, variables: dict[int, Variable]) -> dict[int, Array]:
        """The codes of these columns, by matching each distinct value."""
        found = table.dataset({column: variable.states for column, variable in variables.items()})
        codes = {c: self._codes(found, n, own, table) for n, (c, own) in enumerate(variables.items())}
        if isinstance(table, PandasTable) and self._blanks is None:
            for number, variable in enumerate(variables.values()):
                _refuse_lost_state(found, number, variable)
        return codes

    def _binned(self, table: Table, column: int, variable: Variable, bins: Bins) -> Array:
        """The codes of a column whose numbers are binned all at once. Its other cells are labels."""
        numbers = table.numbers(column, bins)
        others = np.isnan(numbers)
        if others.all():
            return self._labelled(table.column(column), {0: variable})[0]
        codes = located(bins, numbers).astype(code_type(len(variable.states)))
        outside = (codes == OUTSIDE) & ~others
        # A code such as -999 that means blank, and then a state that is named by a number, win over a bin.
        for text, code in [
            *((word, BLANK) for word in self._blanks or ()),
            *variable.domain.positions.items(),
        ]:
            number = numeral((table.commas and with_point(text)) or text)
            if number is not None and -1e38 < number < 1e38:
                same = numbers == float(number)
                codes[same], outside[same] = code, False
        if outside.any():
            raise _outside(table, column, variable, bins, int(outside.argmax()), numbers)
        if len(rows := np.flatnonzero(others)):
            codes[rows] = self._labelled(table.column(column, rows), {0: variable})[0]
        return codes

    def _codes(self, found: Dataset, column: int, variable: Variable, table: Table) -> Array:
        if (values := found.states[column]) is variable.states:
            return found.codes[column]
        states = [self._state(variable, value, table.commas) for value in values]
        codes = recoded(found.codes[column], states)
        # A category that no row has does no harm.
        if _UNKNOWN not in states or not len(rows := np.flatnonzero(codes == _UNKNOWN)):
            return codes
        value = values[found.codes[column][rows[0]]]
        value = value.item() if isinstance(value, np.number | np.bool_) else value
        error = variable.domain.unknown(value, f"a state of {quoted(variable.name)}")
        error.problem = f"{found.place(int(rows[0]))}, column {quoted(found.names[column])}: {error.problem}"
        if variable.domain.bins:
            error.remedy += ". Or give a plain number, such as -1.5"
        if looks_missing(value):
            option = flag("blank", quoted(value))
            error.remedy += f". If it means unobserved, empty the cell, or give {option}."
        elif (variable.domain.bins or variable.domain.numbers) and _has_marks(value):
            error.remedy = "Write numbers with a decimal point, and with nothing between the thousands."
        elif self._model.recipe and variable.domain.numbers and numeral(str(value)) is not None:
            error.remedy += (
                f". For it to take any number, learn it with {flag('bins', f'{variable.name}=4')}."
            )
        elif table.advice and not error.suggestions:
            error.remedy += f". {table.advice}"
        raise error

    def _state(self, variable: Variable, value: object, commas: bool = False) -> int:
        if not isinstance(value, str) and is_missing(value):
            return BLANK
        # A state wins over a word that means blank.
        if (state := find_label(variable.domain, value)) is not None:
            return state
        if loose(str(value)) in (self._blanks or {""}):
            return BLANK
        return self._state(variable, number) if commas and (number := with_point(value)) else _UNKNOWN

    def _holds_states(self, column: Dataset, variable: Variable, share: float = 0.5) -> bool:
        """Whether some of a column's filled cells, and at least this share, are states of the variable."""
        if len(values := column.states[0]) > len(variable.states) + _SAMPLE:
            return False
        found = ((self._state(variable, value, commas=True), value) for value in values)
        states = [BLANK if state == _UNKNOWN and looks_missing(value) else state for state, value in found]
        codes = recoded(column.codes[0], states)
        return bool(np.count_nonzero(codes >= 0) >= max(1, share * np.count_nonzero(codes != BLANK)))

    def _refuse_misspelt(self, table: Table, column: int, variable: Variable, share: float) -> None:
        if variable.domain.bins:  # its numbers may all differ, and so be too many to match one by one
            table = table.slice(0, _SAMPLE)
        if (found := _column(table, column)) and self._holds_states(found, variable, share):
            name, meant = quoted(found.names[0]), quoted(variable.name)
            raise UnknownNameError(
                f"The column {name} is no variable, but holds states of {meant}",
                f"Did you mean {meant}? Rename it, or give {flag('ignore', name)}.",
                suggestions=(variable.name,),
            )

    def _with_states(self, table: Table, columns: dict[int, str], absent: Iterable[int]) -> Iterator[int]:
        """The columns of text that hold states of an absent variable."""
        sample = table.slice(0, _SAMPLE) if len(table.frame) > _SAMPLE else table
        wordy = sorted(columns.keys() & sample.text_columns())
        variables = [self._model.variables[v] for v in absent] if wordy else []
        by_word = {loose(s): variable for variable in variables for s in variable.states if s[:1].isalpha()}
        for column in wordy:
            if found := _column(sample, column):
                variable = next(filter(None, (by_word.get(loose(str(v))) for v in found.states[0])), None)
                if variable and self._holds_states(found, variable):
                    yield column


def texts(values: Any) -> list[str]:
    """One value or several, as text."""
    return [] if values is None else list(map(str, values if is_several(values) else [values]))


def _column(table: Table, column: int) -> Dataset | None:
    with suppress(BayesNetError):  # it holds lists or the like, and so no states
        return table.dataset({column: ()})
    return None


def _has_marks(value: object) -> bool:
    """Whether it is a number but for its commas, points or spaces."""
    return bool(NUMBER.fullmatch(text := str(value).strip())) and numeral(text.removesuffix("%")) is None


def _outside(
    table: Table, column: int, variable: Variable, bins: Bins, row: int, numbers: Array
) -> Exception:
    name, number = (table.names + table.index_names)[column], str(numbers[row]).removesuffix(".0")
    low, high = (f"{float(bins.edges[end]):.15g}" for end in (0, -1))
    on_edge = f", and leave out {number} itself" if float(number) in map(float, bins.edges) else ""
    return UnknownNameError(
        f"{table.place(row)}, column {quoted(name)}: {number} lies in none of the bins of "
        f"{quoted(variable.name)}, which run from {low} to {high}{on_edge}",
        f"Correct it, or widen the bins. If it means unobserved, give {flag('blank', number)}.",
    )


def _refuse_lost_state(found: Dataset, column: int, variable: Variable) -> None:
    """Refuse blanks that may have been a state such as None before pandas read them from a file."""
    suspects = {s for s in variable.states if not PANDAS_BLANKS.isdisjoint((s, s.title(), s.upper()))}
    if not suspects or found.codes[column].min(initial=0) != BLANK:
        return
    values = {str(found.states[column][code]) for code in np.unique(found.codes[column])[1:]}
    # If the file spells the other states differently, it may have had `None` for the state `none` too.
    lost = suspects & PANDAS_BLANKS if values <= set(variable.states) else suspects
    if lost and set(map(loose, values)).isdisjoint(map(loose, lost)):
        raise BayesNetError(
            f"The column {quoted(found.names[column])} has blanks and never the state {quoted(min(lost))}, "
            "which pandas turns into a blank when it reads a file. Read the file with keep_default_na=False. "
            'If the blanks do mean unobserved, pass blank="".'
        )
