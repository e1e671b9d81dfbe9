"""The result of a sensitivity analysis."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import accumulate, islice, repeat
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bayesnet import tabular
from bayesnet.analysis.formatting import chance, decimal, figure, for_json, told_apart
from bayesnet.analysis.report import Block, Heading, Report, Table
from bayesnet.display import Probability, encodable, quoted
from bayesnet.errors import BayesNetError, InvalidNetworkError, TooLargeError
from bayesnet.language.numbers import to_fraction
from bayesnet.model.conditionals import Array
from bayesnet.model.graph import Model
from bayesnet.model.variable import Variable

if TYPE_CHECKING:
    from bayesnet.render.charts import Bar, Chart

MOST_BARS = 100
MOST_SHOWN = 10
_FIELDS = ("value", "derivative", "low", "high", "low_at", "high_at")


class Swing(NamedTuple):
    """How far each number moves either way: by `size`, or if `relative` by that share of its smaller side.

    The smaller side of a probability p is p or 1 - p, whichever is less.
    """

    size: Fraction
    relative: bool

    def __str__(self) -> str:
        if self.relative:
            return f"{figure(100 * self.size)}% of its distance from the nearer limit"
        return f"{figure(self.size)} either way"


def read_swing(written: object, relative: bool) -> Swing:
    try:
        size = to_fraction(written)
    except InvalidNetworkError as error:
        raise BayesNetError(f"swing: {error}") from None
    if not 0 < size <= 1:
        raise BayesNetError(f'swing is {quoted(written)}. Give more than 0 and at most 1, such as "10%".')
    return Swing(size, relative)


def check_bars(most: int | None) -> int:
    """How many bars a tornado is to have."""
    if (most or 0) > MOST_BARS:
        raise TooLargeError(f"A tornado has at most {MOST_BARS} bars. Ask for fewer.", most or 0, MOST_BARS)
    return most or MOST_SHOWN


class Columns:
    """The numbers behind the items: an array for each of their fields, and one of their smaller sides.

    Each array has the parameters first, then the entries of the variables in `order`. Entries that are `tied`
    to a parameter are not `listed`. Names are made on demand, as few are ever read.
    """

    def __init__(
        self,
        model: Model,
        order: list[int],
        tied: dict[int, list[int]],
        swing: Swing,
        numbers: list[Array],
        no_derivative: dict[str, str],
    ) -> None:
        self._model, self._order, self.swing = model, order, swing
        self.parameters, self.no_derivative = tuple(model.parameters), no_derivative
        self.numbers = dict(zip((*_FIELDS, "side"), numbers, strict=True))
        sizes = (model.variables[v].rows.size for v in order)
        self._starts = list(accumulate(sizes, initial=len(self.parameters)))
        self.listed = np.ones(self._starts[-1], bool)
        for position, start in zip(order, self._starts, strict=False):
            self.listed[start:][tied.get(position, [])] = False

    def ranking(self) -> Array:
        """The listed items, largest derivative first. A relative swing multiplies it by the smaller side."""
        values, sizes = self.numbers["value"], abs(self.numbers["derivative"])
        items = np.flatnonzero(self.listed)
        if self.swing.relative:
            # An entry above 1/2 can tie with the rest of its row. It goes second, even after rounding.
            larger = 2 * values > 1
            items = items[np.argsort(larger[items], kind="stable")]
            sizes = sizes * self.numbers["side"] * (1 if values.dtype == object else 1 - 1e-9 * larger)
        moving, idle = items[sizes[items] != 0], items[sizes[items] == 0]
        return np.concatenate([moving[np.argsort(-sizes[moving], kind="stable")], np.sort(idle)])

    def is_mirror(self, index: int) -> bool:
        """Whether it is the second entry of a two-state row, or for a relative swing the larger one."""
        variable, _, column = self.entry(index)
        other = index + 1 - 2 * column
        if len(variable.states) != 2 or not self.listed[other]:
            return False
        own, others = self.numbers["value"][[index, other]]
        return bool(own > others if self.swing.relative and own != others else column)

    def unmoved_parameters(self) -> list[str]:
        """The parameters that have a derivative, yet a range of a single point."""
        items = map(Sensitivity, repeat(self), range(len(self.parameters)))
        return [item.name for item in items if item.derivative and item.low_at == item.high_at]

    def entry(self, index: int) -> tuple[Variable, int, int]:
        """An entry's variable, row and column."""
        place = bisect_right(self._starts, index) - 1
        variable = self._model.variables[self._order[place]]
        return variable, *divmod(index - self._starts[place], len(variable.states))

    def name(self, index: int) -> str:
        if index < len(self.parameters):
            return self.parameters[index]
        return entry_name(self._model, *self.entry(index))


def entry_name(model: Model, variable: Variable, row: int, column: int) -> str:
    parents = [model.variables[v] for v in model.positions(variable.parents)]
    condition = variable.conditional.condition(row, parents)
    return f"P({variable.name}={variable.states[column]}{' | ' if condition else ''}{condition})"


class _Number:
    """A field of an item, read from its column."""

    def __set_name__(self, _owner: type, name: str) -> None:
        self._name = name

    def __get__(self, item: Sensitivity, _owner: type) -> Probability:
        number: Probability = item._columns.numbers[self._name].item(item._index)
        return number


class Sensitivity:
    """A parameter or table entry: its `value`, and the posterior's `derivative` with respect to it.

    Over the swing the posterior runs from `low` to `high`, reached at the values `low_at` and `high_at`.
    Where no derivative exists it is None, and `no_derivative` says why.
    """

    __slots__ = ("_columns", "_index")

    value = _Number()
    low = _Number()
    high = _Number()
    low_at = _Number()
    high_at = _Number()

    def __init__(self, columns: Columns, index: int) -> None:
        self._columns = columns
        self._index = index

    @property
    def derivative(self) -> Probability | None:
        return None if self.no_derivative else self._columns.numbers["derivative"].item(self._index)

    @property
    def no_derivative(self) -> str:
        """A sentence on why a parameter has no derivative; otherwise empty."""
        if self._index >= len(self._columns.parameters) or self.name not in self._columns.no_derivative:
            return ""
        why = self._columns.no_derivative[self.name]
        return f"No derivative exists for {self.name}: {why}. Use sweep to follow it."

    @property
    def name(self) -> str:
        """A parameter's own name, or for an entry the likes of `P(Witness=blue | Taxi=green)`."""
        return self._columns.name(self._index)

    @property
    def variable(self) -> str | None:
        """The variable whose table holds the entry; None for a parameter."""
        if self._index < len(self._columns.parameters):
            return None
        return self._columns.entry(self._index)[0].name

    def to_dict(self) -> dict[str, Any]:
        return item_json(self)

    def __repr__(self) -> str:
        change = f"derivative {_derivative(self, 4)}, {chance(self.low)} to {chance(self.high)}"
        return encodable(f"<{self.name!r} = {figure(self.value)}: {change}>")


class Sensitivities(Report, list[Sensitivity]):
    """A list of the parameters and table entries, by the size of the derivative times the swing.

    It leaves out the entries of rules, formulas and distributions, and those that a parameter sets.
    `posterior` is the present answer, and `parameters` holds the parameters' items by name.
    """

    def __init__(
        self, columns: Columns, posterior: Probability, subject: str, fixed: list[str], note: str
    ) -> None:
        order = columns.ranking()
        super().__init__(map(Sensitivity, repeat(columns), order.tolist()))
        places = np.flatnonzero(order < len(columns.parameters)).tolist()
        self.parameters = {self[place].name: self[place] for place in places}
        self.posterior, self.note = posterior, note
        self._columns, self._swing, self._subject, self._fixed = columns, columns.swing, subject, fixed

    def blocks(self, most: int | None = None) -> Iterator[Block]:
        most = most or MOST_SHOWN
        yield f"What the answer depends on: {self._subject}"
        yield (
            f"The chance is {chance(self.posterior)}. A derivative is how fast it changes with a number. "
            f"Lowest and highest are its range as that number moves by {self._swing}, within what is valid."
        )
        parameters, entries = list(self.parameters.values()), self._entries(most + 1)
        yield from item_tables(parameters, entries, most, _row)
        for item in parameters[:most]:
            if item.no_derivative:
                ends = told_apart(sorted({item.low_at, item.high_at})).values()
                where = f" Lowest and highest are at {' and '.join(ends)}." if item.low != item.high else ""
                yield item.no_derivative + where
            if item.name in self._fixed:
                yield f"{item.name} cannot change alone; its derivative is for rows rescaled to sum to 1."
        if not entries and not any(item.derivative != 0 or item.low != item.high for item in parameters):
            yield "No table entry changes it."

    def chart(self, most: int | None = None) -> Chart:
        """A tornado: the `most` widest ranges, one bar each. Needs the extra `plots`."""
        from bayesnet.render.charts import tornado

        most = check_bars(most)
        items = [*self.parameters.values(), *self._entries(len(self))]
        widest = sorted(items, key=lambda item: item.low - item.high)[:most]
        bars = [bar_of(item, item.name + " (no derivative)" * bool(item.no_derivative)) for item in widest]
        moves = f"each number moved by {self._swing}"
        moves += ", or by a step" if any(item.no_derivative for item in widest) else ""
        return tornado(self._subject, moves, self.posterior, bars)

    def _frame_columns(self) -> tabular.Columns:
        return item_columns(self)

    def to_dict(self, most: int | None = None) -> dict[str, Any]:
        return {
            **for_json(posterior=self.posterior),
            "swing": float(self._swing.size),
            "relative": self._swing.relative,
            "items": [item.to_dict() for item in self[:most]],
            **self._note_json(),
        }

    def _entries(self, most: int) -> list[Sensitivity]:
        """The leading entries that have an effect. Of a two-state row, only one is needed."""
        moving = (item for item in self if item.low != item.high and item.variable is not None)
        return list(islice((item for item in moving if not self._columns.is_mirror(item._index)), most))


def item_json(item: Any) -> dict[str, Any]:
    """An item of a posterior's sensitivity or of the expected utility's, as `--json` prints it."""
    numbers = for_json(**{field: own for field in _FIELDS if (own := getattr(item, field)) is not None})
    lacking = {"derivative": None, "no_derivative": item.no_derivative} if item.no_derivative else {}
    return {"name": item.name, "variable": item.variable, **numbers, **lacking}


def item_columns(items: Sequence[Any]) -> tabular.Columns:
    names = ("name", "variable", *_FIELDS)
    return tabular.columns_of(({name: getattr(item, name) for name in names} for item in items), names)


def item_tables(
    parameters: Sequence[Any], entries: Sequence[Any], most: int, row: Callable[[Any], list[str]]
) -> Iterator[Block]:
    """A table of the first `most` items of each kind that has any."""
    for title, items in ("Parameters", parameters), ("Table entries", entries):
        if items:
            yield Heading(title if len(items) <= most else f"{title}: the {most} that matter most")
            header = ["derivative", "lowest", "highest", "value", "of"]
            yield Table([header, *map(row, items[:most])], ">>>><")


def bar_of(item: Any, name: str) -> Bar:
    from bayesnet.render.charts import Bar, End

    ends = (item.low, item.low_at), (item.high, item.high_at)
    texts = told_apart([item.value, item.low_at, item.high_at], decimal)
    return Bar(name, *(End(end, texts[at], at > item.value) for end, at in ends))


def _derivative(item: Sensitivity, digits: int) -> str:
    return "none" if item.derivative is None else decimal(item.derivative, digits)


def _row(item: Sensitivity) -> list[str]:
    """The name comes last, as an entry's may be very long."""
    return [_derivative(item, 3), chance(item.low), chance(item.high), figure(item.value), item.name]
