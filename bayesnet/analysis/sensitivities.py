"""The result of a sensitivity analysis."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import accumulate, islice, repeat
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bayesnet.analysis.report import Block, Heading, Report, Table
from bayesnet.analysis.wording import chance, decimal, figure, for_json
from bayesnet.display import Probability
from bayesnet.errors import TooLargeError
from bayesnet.model.graph import Model
from bayesnet.model.variable import Array, Variable

if TYPE_CHECKING:
    from bayesnet.render.charts import Chart

MOST_BARS = 100
_MOST_SHOWN = 10
_FIELDS = ("value", "derivative", "low", "high", "low_at", "high_at")


class Swing(NamedTuple):
    """How far each number moves either way: by `size`, or if `relative` by that share of itself."""

    size: Fraction
    relative: bool

    def step(self, values: Any, exact: bool) -> Any:
        size = self.size if exact else float(self.size)
        return size * abs(values) if self.relative else size

    def __str__(self) -> str:
        if self.relative:
            return f"{figure(100 * self.size)}% of its value either way"
        return f"{figure(self.size)} either way"


class Columns:
    """The numbers of every item, the parameters first. Names are made on demand, as few are ever read."""

    def __init__(self, model: Model, order: Sequence[int], *numbers: Array) -> None:
        self.parameters = tuple(model.parameters)
        self.numbers = dict(zip(_FIELDS, numbers, strict=True))
        self._model = model
        self._order = order
        self._starts = list(
            accumulate((model.variables[v].rows.size for v in order), initial=len(self.parameters))
        )

    def entry(self, index: int) -> tuple[Variable, int, int]:
        """An entry's variable, row and column."""
        place = bisect_right(self._starts, index) - 1
        variable = self._model.variables[self._order[place]]
        return variable, *divmod(index - self._starts[place], len(variable.states))

    def name(self, index: int) -> str:
        if index < len(self.parameters):
            return self.parameters[index]
        variable, row, column = self.entry(index)
        condition = self._condition(variable, row)
        return f"P({variable.name}={variable.states[column]}{' | ' if condition else ''}{condition})"

    def _condition(self, variable: Variable, row: int) -> str:
        model = self._model
        parents = [model.variables[model.labels.positions[name]] for name in variable.parents]
        if variable.kind == "noisy_or":
            causes = (f"{parent.name}={state} alone" for parent in parents for state in parent.states)
            return next(islice(causes, row - 1, None)) if row else "leak"
        parts = []
        for parent in reversed(parents):
            row, state = divmod(row, len(parent.states))
            parts.append(f"{parent.name}={parent.states[state]}")
        return ", ".join(reversed(parts))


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
    """

    __slots__ = ("_columns", "_index")

    value = _Number()
    derivative = _Number()
    low = _Number()
    high = _Number()
    low_at = _Number()
    high_at = _Number()

    def __init__(self, columns: Columns, index: int) -> None:
        self._columns = columns
        self._index = index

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
        numbers = for_json(**{field: getattr(self, field) for field in _FIELDS})
        return {"name": self.name, "variable": self.variable, **numbers}

    def __repr__(self) -> str:
        change = f"derivative {decimal(self.derivative)}, {chance(self.low)} to {chance(self.high)}"
        return f"<{self.name!r} = {figure(self.value)}: {change}>"


class Sensitivities(Report, list[Sensitivity]):
    """A list of every parameter and table entry, by the size of its derivative times its swing.

    `posterior` is the present answer, and `parameters` holds the parameters' items by name.
    """

    def __init__(self, columns: Columns, posterior: Probability, swing: Swing, subject: str) -> None:
        numbers = columns.numbers
        sizes = abs(numbers["derivative"] * numbers["value"] if swing.relative else numbers["derivative"])
        felt = np.flatnonzero(sizes)
        order = np.concatenate([felt[np.argsort(-sizes[felt], kind="stable")], np.flatnonzero(sizes == 0)])
        super().__init__(map(Sensitivity, repeat(columns), order.tolist()))
        places = np.flatnonzero(order < len(columns.parameters)).tolist()
        self.parameters = {self[place].name: self[place] for place in places}
        self.posterior = posterior
        self._swing = swing
        self._subject = subject

    def blocks(self, most: int | None = None) -> Iterator[Block]:
        most = most or _MOST_SHOWN
        yield f"What the answer depends on: {self._subject}"
        yield (
            f"The chance is {chance(self.posterior)}. A derivative is how fast it changes with a number. "
            f"Lowest and highest are its range as that number moves by {self._swing}, within what is valid."
        )
        parameters, entries = list(self.parameters.values()), self._entries(most + 1)
        for title, items in ("Parameters", parameters), ("Table entries", entries):
            if items:
                yield Heading(title if len(items) <= most else f"{title}: the {most} that matter most")
                header = ["derivative", "lowest", "highest", "value", "of"]
                yield Table([header, *map(_row, items[:most])], ">>>><")
        for item in parameters[:most]:
            if item.derivative and item.value and item.low_at == item.high_at:
                yield f"{item.name} cannot change alone; its derivative is for rows rescaled to sum to 1."
        if not entries:
            yield "No table entry changes it."

    def chart(self, most: int | None = None) -> Chart:
        """A tornado: the `most` widest ranges, one bar each. Needs the extra `plots`."""
        from bayesnet.render.charts import Bar, End, tornado

        most = most or _MOST_SHOWN
        if most > MOST_BARS:
            raise TooLargeError(f"A tornado has at most {MOST_BARS} bars. Ask for fewer.", most, MOST_BARS)
        items = [*self.parameters.values(), *self._entries(len(self))]
        widest = sorted(items, key=lambda item: item.low - item.high)[:most]
        bars = []
        for item in widest:
            ends = (item.low, item.low_at), (item.high, item.high_at)
            bars.append(Bar(item.name, *(End(end, decimal(at), at > item.value) for end, at in ends)))
        return tornado(self._subject, f"each number moved by {self._swing}", self.posterior, bars)

    def to_dict(self, most: int | None = None) -> dict[str, Any]:
        return {
            **for_json(posterior=self.posterior),
            "swing": float(self._swing.size),
            "relative": self._swing.relative,
            "items": [item.to_dict() for item in self[:most]],
        }

    def _entries(self, most: int) -> list[Sensitivity]:
        """The leading entries that have an effect. In a row of two, the second only mirrors the first."""

        def shown(item: Sensitivity) -> bool:
            if item.low == item.high or item.variable is None:
                return False
            variable, _, column = item._columns.entry(item._index)
            return self._swing.relative or (len(variable.states), column) != (2, 1)

        return list(islice(filter(shown, self), most))


def _row(item: Sensitivity) -> list[str]:
    """The name comes last, as an entry's may be very long."""
    return [decimal(item.derivative, 3), chance(item.low), chance(item.high), figure(item.value), item.name]
