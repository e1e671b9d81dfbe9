"""Reading a frame or a file whose variables are not known yet. It holds a byte for most cells."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from bayesnet.cases.arguments import layout_options, whole_number
from bayesnet.cases.fitting import Source
from bayesnet.cases.matching import texts
from bayesnet.cases.weights import SHARES, Weights, are_shares
from bayesnet.data.dataset import BLANK, Place
from bayesnet.data.frames import Table, is_in_memory
from bayesnet.data.options import flag
from bayesnet.data.reading import read_tables
from bayesnet.display import quoted
from bayesnet.errors import BayesNetError, InvalidNetworkError
from bayesnet.language.numbers import NumberReader
from bayesnet.language.states import read_bins
from bayesnet.learning.binning import usual_count, with_edges
from bayesnet.learning.columns import (
    MOST_STATES,
    Column,
    Labelled,
    Reading,
    column_of,
    no_number,
    no_variable,
)
from bayesnet.model.conditionals import Array
from bayesnet.model.domains import Domain
from bayesnet.model.labels import Labels, loose
from bayesnet.model.values import is_several, numeral

MOST_COLUMNS = 2000
_SAMPLE, _MOST_CODED = 1000, 200  # past so many different numbers in so many rows, they are held as numbers
_MOST_CLASSES = 100


class Survey(NamedTuple):
    columns: list[Column]
    weights: Array | None
    place: Place
    counts: dict[str, int]  # of the bins that were asked for, where their edges were learnt
    unused: tuple[str, ...]
    skipped: tuple[str, ...]


def surveyed(source: Source, bins: Any, target: Any) -> Survey:
    """Raises BayesNetError."""
    skipped: list[str] = []
    tables = read_tables(source.cases, layout_options(source.layout), skipped, source.progress)
    first = next(tables)
    weighing = Weights(source.weights, first, is_in_memory(source.cases))
    # An index mostly names the rows, but that of `groupby(...).size()` holds the cases themselves.
    is_grouped = [*map(str, first.names)] == weighing.names
    names = _names(first.names + first.index_names * is_grouped)
    ignored = {names.position(name, "a column to ignore") for name in texts(source.ignore)}
    used = [c for c, name in enumerate(names.names) if c not in ignored and name not in weighing.names]
    if len(used) > MOST_COLUMNS:
        raise BayesNetError(
            f"The table has {len(used):,} columns, and the limit is {MOST_COLUMNS:,}. Choose fewer."
        )
    blanks = None if source.blank is None else frozenset(map(loose, texts(source.blank)))
    count, asked = _asked_bins(bins, names)
    gatherer, weights = _Gatherer(used, blanks, {c for c, own in asked.items() if own == 0}), []
    for table in chain([first], tables):
        gatherer.add(table)
        weights.append(weighing.of(table))
    joined: Array | None = None if weights[0] is None else np.concatenate(weights)  # type: ignore[arg-type]
    if joined is not None and are_shares(joined.sum(), np.count_nonzero(joined)):
        raise BayesNetError(SHARES)
    if not is_in_memory(source.cases) and not any(map(source.layout.get, ("header_row", "first_row"))):
        gatherer.refuse_second_header()
    count = count or usual_count(gatherer.rows if joined is None else joined.sum())
    columns, counts = [], {}
    for c, order in zip(used, first.orders(used), strict=True):
        name, keeps = names.names[c], _MOST_CLASSES * (target is not None and names.find(target) == c)
        reading = Reading(
            name, gatherer.place, joined, blanks, first.commas, order, asked.get(c), count, keeps
        )
        if column := column_of(gatherer.parts.pop(c), reading):
            columns.append(column)
            if column.numbers is not None:
                counts[name] = own if isinstance(own := asked.get(c), int) else count
    if not columns or (joined is not None and not joined.any()):
        raise BayesNetError("The table has no case to learn from. Give it a column and a row at least.")
    kept = {own.name for own in columns}.union(weighing.names)
    unused = tuple(
        name for name in dict.fromkeys([*names.names, *map(str, first.index_names)]) if name not in kept
    )
    return Survey(columns, joined, gatherer.place, counts, unused, tuple(skipped))


def _names(written: list[Any]) -> Labels:
    names = [str(name).strip() for name in written]
    for name, count in Counter(names).items():
        if count > 1 or not name:
            problem = f"has {count} columns named {quoted(name)}" if name else "has a column without a name"
            raise BayesNetError(f"The table {problem}. Give each its own name.")
    return Labels(names)


def _asked_bins(written: Any, names: Labels) -> tuple[int, dict[int, int | Domain]]:
    """The count for all columns, or 0; and what is asked for each."""

    def count(value: Any) -> int:
        if (found := whole_number(value, "A number of bins", least=2)) > MOST_STATES:
            raise BayesNetError(f"{found:,} bins are too many. The limit is {MOST_STATES:,}.")
        return found

    if not hasattr(written, "items"):
        if is_several(written):
            raise BayesNetError(
                "bins takes a count, or a count or edges for each column: {'Age': [0, 18, 65, 120]}"
            )
        return 0 if written is None else count(written), {}
    found: dict[int, int | Domain] = {}
    for name, own in written.items():
        column = names.position(name, "a column to put into bins")
        try:
            is_edges = is_several(own) or isinstance(own, str)
            edges = (
                is_edges and read_bins(own if isinstance(own, str) else [*own], False, NumberReader({})).edges
            )
        except InvalidNetworkError as error:
            raise BayesNetError(f"The bins of {quoted(name)}: {error.problem}. {error.remedy}") from None
        found[column] = with_edges([*edges]) if edges else 0 if own == 0 else count(own)
    return 0, found


class _Gatherer:
    """Keeps each table's part of some columns: as labels and codes or, if they are many numbers, as those."""

    def __init__(self, columns: list[int], blanks: frozenset[str] | None, as_states: set[int]) -> None:
        self._as_states = as_states
        self.parts: dict[int, list[Labelled | Array]] = {column: [] for column in columns}
        self._blanks, self._dense, self.rows = blanks or frozenset(), set[int](), 0
        self._starts, self._places = list[int](), list[Place]()

    def place(self, row: int) -> str:
        piece = bisect_right(self._starts, row) - 1
        return self._places[piece](row - self._starts[piece])

    def add(self, table: Table) -> None:
        if not self.rows and len(table.frame) > _MOST_CODED:
            sample, kinds = table.slice(0, _SAMPLE), table.kinds()
            numeric = (
                c
                for c in self.parts
                if c < len(kinds) and kinds[c] in ("float", "integer") and c not in self._as_states
            )
            self._dense.update(c for c in numeric if len(np.unique(sample.numbers(c))) > _MOST_CODED)
        coded = [column for column in self.parts if column not in self._dense]
        found = table.dataset(dict.fromkeys(coded, ()))
        for column, values, codes in zip(coded, found.states, found.codes, strict=True):
            if len(values) <= (
                MOST_STATES if not table.commas else _MOST_CODED // 10
            ) or not self._has_numbers(table, column, values):
                self.parts[column].append(Labelled(values, codes))
            else:
                self._dense.add(column)
        for column in self._dense:
            self.parts[column].append(self._numbers(table, column))
        self._starts.append(self.rows)
        self._places.append(table.place)
        self.rows += len(table.frame)

    def refuse_second_header(self) -> None:
        """A first row of words that never come again is one of units or questions, and no case."""
        firsts = [own[0] for own in self.parts.values()]
        coded = [
            own for own in firsts if isinstance(own, Labelled) and len(own.values) * 4 <= len(own.codes) >= 20
        ]
        filled = [own for own in coded if own.codes[0] != BLANK]
        if filled[1:] and all(
            np.count_nonzero(own.codes == own.codes[0]) == 1
            and numeral(str(own.values[own.codes[0]])) is None
            for own in filled
        ):
            raise BayesNetError(
                f"{self.place(0)} looks like a second row of the header, since no other row has any of its "
                f"values. Say where the cases start, with {flag('first_row')}."
            )

    def _has_numbers(self, table: Table, column: int, values: Any) -> bool:
        has_numbers = (
            column not in self._as_states
            and np.count_nonzero(~np.isnan(table.numbers(column))) > len(values) / 2
        )
        if not has_numbers and len(values) > MOST_STATES:
            raise no_variable(str(table.names[column]), f"has over {MOST_STATES:,} different values")
        return bool(has_numbers)

    def _numbers(self, table: Table, column: int) -> Array:
        numbers = table.numbers(column)
        if len(rows := np.flatnonzero(np.isnan(numbers))):
            others = table.column(column, rows).dataset({0: ()})
            for code in np.unique(others.codes[0]).tolist():
                word = "" if code == BLANK else loose(str(others.states[0][code]))
                if word and word not in self._blanks:
                    place = others.place(int((others.codes[0] == code).argmax()))
                    raise no_number(place, str(table.names[column]), others.states[0][code])
        for word in self._blanks:
            with suppress(TypeError, OverflowError):
                numbers = np.where(numbers == float(numeral(word)), np.nan, numbers)  # type: ignore[arg-type]
        return numbers
