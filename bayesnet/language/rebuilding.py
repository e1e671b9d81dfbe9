"""The same model under other values of its parameters."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from bayesnet.errors import BayesNetError
from bayesnet.language.assembly import Builder, made
from bayesnet.language.builder import checked
from bayesnet.language.declarations import signature
from bayesnet.language.expressions.syntax import Expression
from bayesnet.language.fields import at, plain_copy
from bayesnet.language.kinds import Kinds
from bayesnet.language.numbers import NumberReader, read_number, words_in
from bayesnet.language.parameters import read_parameters
from bayesnet.model.graph import Model
from bayesnet.model.labels import Labels
from bayesnet.model.utilities import Utility
from bayesnet.model.variable import Declaration, Variable

_NOTES = ("title", "description")


def parameter_name(model: Model, name: object) -> str:
    """The parameter that `name` names. Raises UnknownNameError."""
    labels = Labels(model.parameters)
    return labels.names[labels.position(name, "a parameter")]


def with_followers(model: Model, name: str) -> set[str]:
    """The parameter, and those that are written in terms of it, directly or not."""
    labels, found = Labels(model.parameters), [name]
    needs = {
        own: {labels.find(word) for word in words_in(number.tree)}
        for own, written in model.written_parameters.items()
        if isinstance(number := read_number(written), Expression)
    }
    for leader in found:
        found += [own for own, used in needs.items() if labels.positions[leader] in used and own not in found]
    return set(found)


def with_parameters(model: Model, values: Mapping[str, Any]) -> Model:
    """The model under other values. Variables that the change does not reach are shared with it."""
    named = {parameter_name(model, name): plain_copy(value) for name, value in values.items()}
    if len(named) < len(values):
        raise BayesNetError("A parameter is set twice, under two spellings. Keep one.")
    written = {**model.written_parameters, **named}
    parameters = read_parameters(written)
    changed = {name for name, value in parameters.items() if value != model.parameters[name]}
    if is_reshaped(model, changed) or model.time:
        if model.added:
            from bayesnet.language.events import extended

            return extended(with_parameters(model.without_expressions(), values), model.expressions)
        new = _rebuilt(model, parameters, changed)
        new.parameters, new.written_parameters = parameters, written
        return checked(new)
    # A shallow copy keeps the names, arrows and order.
    new, found, shared = copy.copy(model), list(model.variables), dict[str, Declaration]()
    for positions, variable in reread(model, parameters, changed):
        for position in positions:
            old, own = found[position], variable.declaration
            assert old.declaration and own
            declaration = old.declaration._replace(parameters=own.parameters, overflow=own.overflow)
            found[position] = old.with_conditional(
                variable.conditional, shared.setdefault(old.declaration.name, declaration)
            )
    new.variables, new.parameters, new.written_parameters = tuple(found), parameters, written
    new.utilities = tuple(
        reread_utility(model, u, parameters) if u.declaration and changed & u.declaration.parameters else u
        for u in model.utilities
    )
    return checked(new) if changed else new


def _rebuilt(model: Model, parameters: Mapping[str, Any], changed: set[str]) -> Model:
    declared = {
        (own.name if (own := v.declaration) else v.name): dict(own.body) if own else v
        for v in model.variables[: model.own]
    }
    declared |= {own.name: dict(own.body) for utility in model.utilities if (own := utility.declaration)}
    if not model.time:
        variables, utilities = Builder(declared, parameters, model, changed).built()
        return replace(model, variables=variables, utilities=utilities)
    from bayesnet.language.temporal import TemporalBuilder

    variables, utilities, time = TemporalBuilder(declared, parameters, model, changed).built_in_time()
    return replace(model, variables=variables, utilities=utilities, time=time)


def is_reshaped(model: Model, changed: set[str]) -> bool:
    """Whether these parameters can change which variables and states there are."""
    return any(not changed.isdisjoint(own.shaping) for own in model.declarations())


def users(model: Model, changed: set[str], among: Iterable[int] | None = None) -> list[list[int]]:
    """The variables that name a `changed` parameter, in groups that are declared alike."""
    groups: dict[Any, list[int]] = {}
    texts: dict[int, str] = {}
    for position in range(len(model.variables)) if among is None else among:
        variable = model.variables[position]
        if (own := variable.declaration) and not changed.isdisjoint(own.parameters):
            if id(own) not in texts:
                texts[id(own)] = repr([item for item in own.body.items() if item[0] not in _NOTES])
            # The parts of a fault tree are many, and few of them differ in more than their names.
            groups.setdefault((texts[id(own)], variable.parents, variable.states), []).append(position)
    return [*groups.values()]


def reread(
    model: Model, values: Mapping[str, Any], changed: set[str], among: Iterable[int] | None = None
) -> Iterator[tuple[list[int], Variable]]:
    """Each group of `users`, and one of its variables anew. The parameters must not reshape them."""
    kinds = _kinds(model, values)
    for positions in users(model, changed, among):
        first = model.variables[positions[0]]
        own = first.declaration
        assert own is not None
        with at("variables", own.name):
            found = signature(own.name, dict(own.body), kinds.reader)
        yield positions, made(found, first.domain, kinds, own.shaping, own.parameters)


def reread_utility(model: Model, utility: Utility, values: Mapping[str, Any]) -> Utility:
    """A utility that has a declaration, under these values of the parameters."""
    from bayesnet.language.utilities import read_utility

    own, kinds = utility.declaration, _kinds(model, values)
    assert own is not None
    found = read_utility(signature(own.name, dict(own.body), kinds.reader), kinds, own.shaping)
    return replace(found, name=utility.name)


def _kinds(model: Model, values: Mapping[str, Any]) -> Kinds:
    reader = NumberReader(values, model.labels)
    return Kinds(reader, lambda name: model.variables[model.labels.positions[name]].domain)
