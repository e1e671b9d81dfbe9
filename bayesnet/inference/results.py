"""The answers to queries: read-only, and readable in a terminal or a notebook."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np

from bayesnet.display import (
    Probability,
    bar,
    encodable,
    html_table,
    html_text,
    percent,
    printable,
    quoted,
    short_fraction,
    text_table,
)
from bayesnet.errors import BayesNetError, UnknownNameError
from bayesnet.model.conditionals import Array
from bayesnet.model.evidence import Evidence, timing_note
from bayesnet.model.graph import Model
from bayesnet.model.variable import Variable
from bayesnet.tabular import Columns, Tabular, columns_of, plain, spare

if TYPE_CHECKING:
    from bayesnet.inference.summary import Summary


_MOST_PRINTED = 200


class _Shown(Tabular):
    """A result that prints as its text wherever it is displayed."""

    __slots__ = ()

    @property
    def note(self) -> str:
        """A sentence that names any findings that came after an intervention; otherwise empty."""
        # `_note` is set only under an intervention, and is a function so that queries do not pay for it.
        return getattr(self, "_note", str)()

    def noting(self, model: Model, evidence: Evidence) -> Self:
        """The result, with the `note` that this evidence calls for."""
        if evidence.given or evidence.likelihood:
            setattr(self, "_note", partial(timing_note, model, evidence))  # noqa: B010
        return self

    def _text(self) -> str:
        raise NotImplementedError

    def _html(self) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        return encodable(f"{self._text()}\n{self.note}" if self.note else self._text())

    def _repr_html_(self) -> str:
        return f"{self._html()}<p>{html_text(self.note)}</p>" if self.note else self._html()

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(repr(self))


class _Probabilities[Key](_Shown, Mapping[Key, Probability]):
    __slots__ = ()

    @property
    def best(self) -> Key:
        """The most probable key; the first, in a tie."""
        return max(self, key=self.__getitem__)

    def _layout(self) -> tuple[str, list[list[str]], str, list[str]]:
        """The heading, the rows, their alignment, and the lines below them."""
        raise NotImplementedError

    def _text(self) -> str:
        heading, rows, align, notes = self._layout()
        return "\n  ".join([printable(heading), *text_table(rows, align).split("\n"), *map(printable, notes)])

    def _html(self) -> str:
        heading, rows, align, notes = self._layout()
        below = f"<p>{'<br>'.join(map(html_text, notes))}</p>" if notes else ""
        return html_table(rows, align, heading) + below


class Distribution(_Probabilities[str]):
    """One variable's probability for each of its states."""

    __slots__ = ("_note", "_start", "_values", "variable")
    _note: Callable[[], str]

    def __init__(self, variable: Variable, values: Sequence[Probability], start: int = 0) -> None:
        self.variable = variable
        self._values = values
        self._start = start

    def __getitem__(self, state: object) -> Probability:
        try:
            return self._values[self._start + self.variable.domain.positions[state]]  # type: ignore[index]
        except KeyError, TypeError:
            return self._values[self._start + self.variable.state(state)]

    def __iter__(self) -> Iterator[str]:
        return iter(self.variable.states)

    def __len__(self) -> int:
        return len(self.variable.states)

    @property
    def mean(self) -> float | Fraction:
        """The expected value: a Fraction if the answer is exact. Yes is 1, and a bin is spread evenly.

        Raises BayesNetError if the states are other names, or an infinite bin is possible.
        """
        return self._summary().mean()

    @property
    def sd(self) -> float:
        """The standard deviation, on the same terms as `mean`."""
        return self._summary().sd()

    def quantile(self, q: float | Fraction | str) -> int | float | Fraction:
        """The smallest possible value whose cumulative probability reaches `q`, such as 0.9 or "90%".

        Inside a bin it is interpolated. Raises BayesNetError if that bin is infinite.
        """
        return self._summary().quantile(q)

    def to_dict(self) -> dict[str, Any]:
        """Each state's probability, as a float."""
        return {state: plain(chance) for state, chance in self.items()}

    def _frame_columns(self) -> Columns:
        return {"state": [*self], "probability": [*self.to_dict().values()]}

    def _summary(self) -> Summary:
        from bayesnet.inference.summary import Summary

        return Summary(self.variable, self.values())

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        # pandas lines up the columns of a frame by their keys only if `isinstance` calls them dicts.
        # Filling a real dict would double the time that it takes to read all marginals.
        return _AS_DICT

    def __reduce__(self) -> tuple[Any, ...]:
        state = (None, {"_note": self._note}) if hasattr(self, "_note") else None
        return Distribution, (self.variable, list(self.values())), state

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(list(self.values()), dtype, copy=copy)

    def _layout(self) -> tuple[str, list[list[str]], str, list[str]]:
        from bayesnet.inference.listing import listing

        rows, notes = listing(self.variable, self.values())
        cells = [
            [label, "", "", ""] if p is None else [label, percent(p), short_fraction(p), drawn]
            for label, p, drawn in rows
        ]
        return self.variable.name, cells, "<>><", notes


# What a Distribution gives as its `__class__`. IPython looks there for the way to print it.
_AS_DICT = type("Distribution", (_Shown, dict), {})


class Joint(_Probabilities[tuple[str, ...]]):
    """The probability of each combination of states, keyed by a tuple in the order asked."""

    __slots__ = ("_note", "_values", "variables")
    _note: Callable[[], str]

    def __init__(self, variables: Sequence[Variable], values: Array) -> None:
        self.variables = tuple(variables)
        self._values = values

    def __getitem__(self, states: object) -> Probability:
        key = states if isinstance(states, tuple | list) else (states,)
        if len(key) != len(self.variables):
            names = ", ".join(quoted(variable.name) for variable in self.variables)
            raise UnknownNameError(f"{quoted(states)} is no combination", f"Give one state each of {names}.")
        position = 0
        for variable, state in zip(self.variables, key, strict=True):
            position = position * len(variable.states) + variable.state(state)
        value: Probability = self._values.item(position)
        return value

    def __iter__(self) -> Iterator[tuple[str, ...]]:
        return itertools.product(*(variable.states for variable in self.variables))

    def __len__(self) -> int:
        return self._values.size

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        values = self._values.view()
        values.setflags(write=False)
        return np.array(values, dtype, copy=copy)

    def to_dict(self) -> dict[str, Any]:
        names = [variable.name for variable in self.variables]
        return {
            "joint": [
                {"states": dict(zip(names, own, strict=True)), **_chance(p)}
                for own, p in zip(self, self._values.ravel().tolist(), strict=True)
            ]
        }

    def _frame_columns(self) -> Columns:
        positions = np.unravel_index(np.arange(len(self)), [len(own.states) for own in self.variables])
        columns = {
            own.name: np.array(own.states, object)[at].tolist()
            for own, at in zip(self.variables, positions, strict=True)
        }
        return columns | {spare("probability", columns): plain(self._values.ravel())}

    def _layout(self) -> tuple[str, list[list[str]], str, list[str]]:
        names = [variable.name for variable in self.variables]
        shown = itertools.islice(self.items(), _MOST_PRINTED)
        rows = [[*states, percent(p), short_fraction(p), bar(p)] for states, p in shown]
        if len(self) > len(rows):
            rows.append([f"… {len(self) - len(rows):,} more"] + [""] * (len(names) + 2))
        return ", ".join(names), rows, "<" * len(names) + ">><", []


def _chance(probability: Probability) -> dict[str, Any]:
    exact = {"fraction": str(probability)} if isinstance(probability, Fraction) else {}
    return {"probability": plain(probability), **exact}


def marginals_dict(
    marginals: Mapping[str, Distribution], log_probability: float, exact: bool
) -> dict[str, Any]:
    """Floats under `marginals`. An exact answer also has `fractions`, and numeric variables `summaries`."""
    from bayesnet.inference.summary import Summary, is_numeric

    found = dict(marginals.items())
    data = {
        "marginals": {name: own.to_dict() for name, own in found.items()},
        "log_probability": plain(log_probability),
    }
    if exact:
        data["fractions"] = {name: {s: str(p) for s, p in own.items()} for name, own in found.items()}
    if numeric := {name: own for name, own in found.items() if is_numeric(own.variable.domain)}:
        data["summaries"] = {
            name: plain(Summary(d.variable, d.values()).to_dict()) for name, d in numeric.items()
        }
    return data


def marginals_columns(marginals: Mapping[str, Distribution]) -> Columns:
    names = ("variable", "state", "probability")
    rows = ((name, *pair) for name, own in marginals.items() for pair in own.items())
    return columns_of((dict(zip(names, row, strict=True)) for row in rows), names)


class Marginals(_Shown, Mapping[str, Distribution]):
    """Each variable's distribution, and the `probability` and `log_probability` of the evidence."""

    __slots__ = ("_model", "_note", "_starts", "_values", "log_probability", "probability")
    _note: Callable[[], str]

    def __init__(
        self,
        model: Model,
        starts: Mapping[str, tuple[Variable, int]],
        values: Sequence[Probability],
        probability: Probability,
        log_probability: float,
    ) -> None:
        self._model = model
        self._starts = starts
        self._values = values
        self.probability = probability
        self.log_probability = log_probability

    def __getitem__(self, name: str) -> Distribution:
        try:
            variable, start = self._starts[name]
        except KeyError, TypeError:
            exact_name = self._model.labels.names[self._model.position(name)]
            if exact_name not in self._starts:
                raise UnknownNameError(f"{quoted(name)} was not asked for", "Add it to the list.") from None
            variable, start = self._starts[exact_name]
        return Distribution(variable, self._values, start)

    def __iter__(self) -> Iterator[str]:
        return iter(self._starts)

    def __len__(self) -> int:
        return len(self._starts)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NoReturn:
        # Without this, NumPy and pandas would make a table of the variables' names.
        raise BayesNetError(
            "Marginals are no single array. Use pd.DataFrame(dict(marginals)), or np.array(marginals[name])."
        )

    def to_dict(self) -> dict[str, Any]:
        data = marginals_dict(self, self.log_probability, isinstance(self.probability, Fraction))
        return data | ({"note": self.note} if self.note else {})

    def _frame_columns(self) -> Columns:
        return marginals_columns(self)

    def _printed(self) -> tuple[list[Distribution], list[str]]:
        rest = [f"… {len(self) - _MOST_PRINTED:,} more"] if len(self) > _MOST_PRINTED else []
        return list(itertools.islice(self.values(), _MOST_PRINTED)), rest

    def _text(self) -> str:
        shown, rest = self._printed()
        return "\n".join([*map(repr, shown), *rest])

    def _html(self) -> str:
        shown, rest = self._printed()
        return "".join([*(distribution._repr_html_() for distribution in shown), *rest])


@dataclass(frozen=True, repr=False)
class Assignment(_Shown):
    """The most probable `states`, with their probability given the evidence."""

    states: dict[str, str]
    probability: Probability
    log_probability: float
    note: str = field(default="", compare=False)

    def to_dict(self) -> dict[str, Any]:
        return {
            "states": dict(self.states),
            **_chance(self.probability),
            "log_probability": plain(self.log_probability),
        }

    def _frame_columns(self) -> Columns:
        return {"variable": [*self.states], "state": [*self.states.values()]}

    def _heading(self) -> str:
        chance = percent(self.probability, self.log_probability)
        return f"Most probable: {chance} {short_fraction(self.probability)}".rstrip()

    def _text(self) -> str:
        rows = text_table(self.states.items(), "<<").splitlines()
        return "\n  ".join([self._heading(), *rows])

    def _html(self) -> str:
        return html_table(self.states.items(), "<<", self._heading())
