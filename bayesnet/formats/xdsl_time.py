"""The temporal part of XDSL. A plate node has its own definition at step 1, and a later one in `<dynamic>`.

That lists only the parents at the step before. Its table runs over those at the same step first.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bayesnet.display import quoted
from bayesnet.errors import InvalidNetworkError, TooLargeError
from bayesnet.formats.draft import Draft
from bayesnet.formats.markup import Element
from bayesnet.model.conditionals import MAX_TABLE_ENTRIES, Table, flat_positions
from bayesnet.model.graph import Model
from bayesnet.model.time import Time, previous, stand_in
from bayesnet.model.variable import Variable

_LATER = " after step 1"  # no XDSL name has a space
_USUAL_SLICES, _MOST_ASKED = 10, 1000
_UNROLL = "Unroll the network in GeNIe, and save the result."


def later_definitions(
    draft: Draft, root: Element, elements: Sequence[Element]
) -> Iterator[tuple[Element, str, list[str]]]:
    """Each later definition, with the name of a new node for it and all its parents. Sets `draft.finish`."""
    places = {
        own.get("id"): own.attributes.get("dynamic", "").replace("anchor", "init")
        for own in elements
        if own.tag != "mau"
    }
    later = [own for dynamic in root.all("dynamic") for own in dynamic.children]
    _check(draft, places, later, any(own.tag == "mau" for own in elements))
    if "plate" not in places.values():
        return
    earlier = list[str]()
    for element in later:
        first, before = draft.nodes[element.get("id")], element.optional("parents").split()
        for name in before:
            if name not in earlier:
                earlier.append(name)
                size = len(states := draft.nodes[name].states)
                draft.declare(previous(name), states, element.line)
                draft.link(previous(name), [], element.line).rows = np.full((1, size), 1 / size)
        name = draft.declare_as(first.role, first.name + _LATER, first.states, element.line).name
        # An initial condition acts on step 1 alone.
        yield (
            element,
            name,
            [p.name for p in first.parents if places[p.name] != "init"] + [*map(previous, before)],
        )
    slices = next((own.get("numslices") for own in root.all("dynamic")), "")
    steps = int(slices) if slices.isdecimal() and len(slices) < 9 else 0
    constants = frozenset(name for name, place in places.items() if place != "plate")
    draft.finish = partial(_in_time, earlier, constants, steps)


def _check(draft: Draft, places: dict[str, str], later: Sequence[Element], has_sums: bool) -> None:
    defined = {own.get("id") for own in later}
    for name, place in places.items():
        node = draft.nodes[name]
        if place not in ("", "plate", "init"):
            problem = f"{quoted(name)} is a temporal node of the type {quoted(place)}, which is not read"
            raise draft.error(problem, _UNROLL, node.at, name)
        for parent in node.parents:
            if places[parent.name] == "plate" != place:
                problem = (
                    f"{quoted(name)} is outside the plate, but depends on {quoted(parent.name)} inside it"
                )
                raise draft.error(problem, _UNROLL, node.at, name)
            if place == "plate" and places[parent.name] == "init" and name not in defined:
                problem = f"{quoted(name)} depends on an initial condition, and has no table for later steps"
                raise draft.error(problem, _UNROLL, node.at, name)
    for element in later:
        name, order = draft.node(element.get("id"), element.line).name, element.get("order").strip()
        if order != "1":
            problem = (
                f"{quoted(name)} has a temporal definition of order {quoted(order)}, and only order 1 is read"
            )
            remedy = f"Carry the older value in a node of its own, one step at a time. Or: {_UNROLL}"
            raise draft.error(problem, remedy, element.line, name)
        for own in (name, *element.optional("parents").split()):
            if places[draft.node(own, element.line).name] != "plate":
                problem = f"{quoted(own)} is in a temporal definition, but not in the plate"
                raise draft.error(problem, 'Give it dynamic="plate".', element.line, own)
        role = element.tag if element.tag in ("decision", "utility") else "chance"
        is_known = (
            element.tag in (role, "cpt", "deterministic", "noisymax") and role == draft.nodes[name].role
        )
        if not is_known or (has_sums and role == "utility"):
            problem = (
                f"{quoted(name)} has a temporal {quoted(element.tag)}, which bayesnet does not model here"
            )
            raise draft.error(problem, _UNROLL, element.line, name)


def _in_time(earlier: Sequence[str], constants: frozenset[str], steps: int, flat: Model) -> Model:
    """The temporal model, from one that has the later definitions and the stand-ins as ordinary nodes."""
    found: dict[str, Any] = {own.name: own for own in flat.variables} | {
        own.name: own for own in flat.utilities
    }
    first = {name: own for name, own in found.items() if name + _LATER in found}
    for name, own in first.items():
        found[name] = replace(
            found.pop(name + _LATER), name=name, title=own.title, description=own.description
        )
    for name in earlier:
        found[previous(name)] = stand_in(found[name])
    time = Time(
        tuple(earlier),
        constants,
        {name: own for name, own in first.items() if isinstance(own, Variable)},
        {name: own for name, own in first.items() if not isinstance(own, Variable)},
    )
    variables = tuple(own for own in found.values() if isinstance(own, Variable))
    utilities = tuple(own for own in found.values() if not isinstance(own, Variable))
    asked = {"steps": steps} | ({"decide": "yes"} if utilities else {})
    questions = (asked,) * (0 < steps * len(found) <= _MOST_ASKED)
    return replace(flat, variables=variables, utilities=utilities, time=time, questions=questions)


def as_plate(model: Model) -> tuple[Model, list[tuple[Variable, list[str]]]]:
    """Step 1, and each later definition with its earlier parents. Both have the same other parents."""
    assert model.time is not None
    if model.decisions or model.utilities:
        raise InvalidNetworkError(
            "XDSL cannot hold decisions or utilities in time", "Save as .yaml, or unroll it."
        )
    sizes, variables, later = dict(zip(model.labels.names, model.sizes, strict=True)), [], []
    earlier = {previous(name): name for name in model.time.earlier}
    for own in model.variables[: model.own]:
        if not (first := model.time.first.get(own.name)):
            variables.append(own)
            continue
        same = [*dict.fromkeys(parent for parent in (*first.parents, *own.parents) if parent not in earlier)]
        # Only an arrow through time makes room for a later definition, so one without effect may be needed.
        before = [earlier[parent] for parent in own.parents if parent in earlier] or [own.name]
        sizes |= {previous(name): sizes[name] for name in before}
        variables.append(_over(first, same, sizes))
        later.append((_over(own, [*same, *map(previous, before)], sizes), before))
    try:
        return replace(model, variables=tuple(variables), time=None), later
    except InvalidNetworkError as cycle:
        problem = f"XDSL has the same arrows at every step, and with those of step 1 {cycle.problem}"
        raise InvalidNetworkError(problem, "Save as .yaml, or unroll it.") from None


def _over(variable: Variable, parents: list[str], sizes: dict[str, int]) -> Variable:
    """The variable with a table over these parents, which include its own."""
    shape, width = [sizes[parent] for parent in parents], len(variable.states)
    if (entries := width * math.prod(shape)) > MAX_TABLE_ENTRIES:
        problem = f"In XDSL, {quoted(variable.name)} would need more than {MAX_TABLE_ENTRIES:,} entries"
        raise TooLargeError(f"{problem}. Save as .yaml.", entries, MAX_TABLE_ENTRIES)
    states = (
        dict(zip(parents, np.unravel_index(np.arange(entries // width), shape), strict=True))
        if parents
        else {}
    )
    own = [states[parent] for parent in variable.parents]
    rows = variable.table[flat_positions(own, variable.conditional.parent_sizes, entries // width)]
    return replace(variable, parents=tuple(parents), conditional=Table(rows, tuple(shape)))


def slices_of(model: Model) -> int:
    """How many steps GeNIe is to show: the most that a question asks for."""
    written = [str(own.get("steps")) for own in model.questions if isinstance(own, dict)]
    return max([2, *map(int, filter(str.isdecimal, written))]) if written else _USUAL_SLICES
