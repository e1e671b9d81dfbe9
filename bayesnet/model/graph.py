"""The variables of a network, numbered, with the arrows between them."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from heapq import heappop, heappush
from itertools import accumulate
from typing import Any

from bayesnet.display import printable, quoted
from bayesnet.errors import InvalidNetworkError, UnknownNameError
from bayesnet.model.labels import Labels
from bayesnet.model.recipes import Recipe
from bayesnet.model.time import Time, previous
from bayesnet.model.utilities import Term, Utility
from bayesnet.model.values import is_several
from bayesnet.model.variable import Declaration, Variable


@dataclass(eq=False, repr=False)
class Model:
    """A network's content. The layers above know a variable by its position in `variables`.

    Builders check each variable first; nothing changes a model afterwards, and
    `dataclasses.replace` makes a new one.
    """

    variables: tuple[Variable, ...]
    title: str = ""
    description: str = ""
    source: str = ""
    parameters: Mapping[str, Fraction] = field(default_factory=dict)
    written_parameters: Mapping[str, Any] = field(default_factory=dict)
    questions: tuple[Any, ...] = ()  # as the file wrote them; scenario.py checks and answers them
    # A model made for one question has `added` variables at the end: one for each of its `expressions`,
    # and any that those need.
    expressions: tuple[str, ...] = ()
    added: int = 0
    utilities: tuple[Utility, ...] = ()
    time: Time | None = None  # a temporal model ends with a stand-in for each of `time.earlier`
    recipe: Recipe | None = None  # if it was learnt from data
    steps: Mapping[str, int] = field(default_factory=dict)  # in an unrolled model, the step of each name

    def __post_init__(self) -> None:
        self.labels = Labels(variable.name for variable in self.variables)
        positions = self.labels.positions
        self.parents = tuple(tuple([positions[name] for name in v.parents]) for v in self.variables)
        # How many are the network's own.
        self.own = len(self.variables) - self.added - (len(self.time.earlier) if self.time else 0)
        chosen = {v for v, variable in enumerate(self.variables) if variable.is_decision}
        self.order = parents_first(self.parents, self.labels.names, chosen)
        # In the order that the arrows force, and otherwise as declared.
        self.decisions = tuple(filter(chosen.__contains__, self.order)) if chosen else ()
        self.sizes = tuple([len(variable.states) for variable in self.variables])
        # Where each variable's states start in a flat list of all states; the last entry is its length.
        self.offsets = (0, *accumulate(self.sizes))

    @cached_property
    def children(self) -> list[list[int]]:
        return _children(self.parents)

    @property
    def unit(self) -> str:
        """That of the total utility, if the utilities that name one agree."""
        units = {utility.unit for utility in self.utilities} - {""}
        return units.pop() if len(units) == 1 else ""

    @property
    def terms(self) -> list[Term]:
        """Those of all the utilities."""
        return [term for utility in self.utilities for term in utility.terms]

    @property
    def utility_parents(self) -> tuple[int, ...]:
        return self.positions([name for utility in self.utilities for name in utility.parents])

    def declarations(self) -> list[Declaration]:
        """Those of the variables and the utilities that have one. Copies repeat theirs."""
        found = [own.declaration for own in self.variables] + [own.declaration for own in self.utilities]
        if self.time:
            found += [own.declaration for own in self.time.first.values()]
            found += [own.declaration for own in self.time.first_utilities.values()]
        return [*filter(None, found)]

    @property
    def stand_ins(self) -> dict[int, int]:
        """For each variable that is a parent at the next step, the position of its stand-in."""
        positions, earlier = self.labels.positions, self.time.earlier if self.time else ()
        return {positions[name]: positions[previous(name)] for name in earlier}

    def labelled[Labelled: (Variable, Utility)](self, own: Labelled) -> Labelled:
        """One of its variables or utilities, made able to print its table."""
        parents = tuple([self.variables[self.labels.positions[name]].states for name in own.parents])
        object.__setattr__(own, "parent_states", parents)
        return own

    def first_step(self) -> Model:
        """A temporal model's step 1, as an ordinary model with the same positions; any other model itself."""
        return self._first_step if self.time else self

    @cached_property
    def _first_step(self) -> Model:
        assert self.time is not None
        variables = tuple(self.time.first.get(v.name, v) for v in self.variables[: self.own])
        utilities = tuple(self.time.first_utilities.get(own.name, own) for own in self.utilities)
        return replace(self, variables=variables, utilities=utilities, time=None)

    def without_expressions(self) -> Model:
        return replace(self, variables=self.variables[: self.own], expressions=(), added=0)

    @cached_property
    def spare_prefix(self) -> str:
        """A start for the names of extra variables. It is longer than any name in use, so none can clash."""
        return "#" * (1 + max(map(len, (*self.labels.names, *self._utility_labels.names))))

    def position(self, name: object) -> int:
        """The position of the variable that `name` names. Raises UnknownNameError."""
        position = self.labels.find(name)
        if position is None:
            raise self.unknown(name)
        return position

    def unknown(self, name: object) -> UnknownNameError:
        error = Labels(self.labels.names[: self.own]).unknown(name, "a variable")
        if self.utility(name):
            error.remedy = (
                f"It is a utility, and has no states. Ask about it, or compare it: {printable(str(name))} > 0"
            )
        elif isinstance(name, Mapping):
            error.remedy = "Name one here. Evidence goes in given=, and probability(event) takes a mapping."
        elif f"{name}_1" in self.steps:
            error.remedy = f"It has a value at each step: name one, such as {printable(str(name))}_1."
        elif isinstance(name, str) and f"{name}_1" in self.labels.positions:
            error.remedy = (
                f"It has only its copies: name one, such as {printable(name)}_1, or use an aggregate."
            )
        elif is_several(name):
            error.remedy = (
                "Name one here. For several, use marginals([...]) for each, or joint([...]) together."
            )
        return error

    def utility(self, name: object) -> Utility | None:
        """The utility that `name` names, unless it names a variable."""
        position = self._utility_labels.find(name) if self.labels.find(name) is None else None
        return None if position is None else self.utilities[position]

    @cached_property
    def _utility_labels(self) -> Labels:
        return Labels(utility.name for utility in self.utilities)

    def positions(self, names: str | Iterable[str]) -> tuple[int, ...]:
        """The positions of one variable or several, each once, in the order named."""
        several = isinstance(names, Iterable) and not isinstance(names, str)
        return tuple(dict.fromkeys(map(self.position, names if several else [names])))

    def ancestors(self, variables: Iterable[int], cut: Iterable[int] = ()) -> set[int]:
        """`variables` and everything upstream, without passing through the variables in `cut`."""
        found, cut = set(variables), set(cut)
        waiting = list(found)
        for variable in waiting:
            if variable not in cut:
                for parent in self.parents[variable]:
                    if parent not in found:
                        found.add(parent)
                        waiting.append(parent)
        return found


def _children(parents: Sequence[Sequence[int]]) -> list[list[int]]:
    children: list[list[int]] = [[] for _ in parents]
    for child, own in enumerate(parents):
        for parent in own:
            children[parent].append(child)
    return children


def parents_first(
    parents: Sequence[Sequence[int]], names: Sequence[str], decisions: Container[int] = ()
) -> tuple[int, ...]:
    """An order in which each variable follows its parents. A cycle raises InvalidNetworkError.

    A decision waits until only decisions can follow, and then the first declared goes first.
    """
    missing, children = [len(own) for own in parents], _children(parents)
    roots = [variable for variable, count in enumerate(missing) if not count]
    order, ready = [v for v in roots if v not in decisions], [v for v in roots if v in decisions]
    if ready and not order:
        order.append(heappop(ready))
    for variable in order:
        for child in children[variable]:
            missing[child] -= 1
            if not missing[child]:
                if child in decisions:
                    heappush(ready, child)
                else:
                    order.append(child)
        if ready and variable == order[-1]:
            order.append(heappop(ready))
    if len(order) == len(parents):
        return tuple(order)

    # Every variable left over has a parent left over, so walking upstream must come round.
    walk: dict[int, int] = {}
    variable = next(variable for variable, count in enumerate(missing) if count)
    while variable not in walk:
        walk[variable] = len(walk)
        variable = next(parent for parent in parents[variable] if missing[parent])
    members = [variable, *reversed(list(walk)[walk[variable] + 1 :])]
    first = next((place for place, member in enumerate(members) if member in decisions), 0)
    cycle = [names[member] for member in (*members[first:], *members[: first + 1])]
    path = printable(" → ".join(cycle if len(cycle) <= 30 else [*cycle[:15], "…", *cycle[-15:]]))
    problem, remedy, key = f"the arrows form a cycle: {path}", "Remove one of these parents.", "parents"
    if members[first] in decisions:
        problem = f"{quoted(cycle[0])} cannot know {quoted(cycle[-2])}, which it causes: {path}"
        remedy, key = (
            "A decision knows only what comes before it. Add a later decision that knows it.",
            "knowing",
        )
    raise InvalidNetworkError(problem, remedy, value=tuple(cycle), path=("variables", cycle[0], key))
