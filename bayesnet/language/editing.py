"""Changing a scenario's data. The result is built, and so checked, as a file would be."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

from bayesnet.display import listed, quoted
from bayesnet.errors import BayesNetError, InvalidNetworkError, warn
from bayesnet.language.builder import build_model
from bayesnet.language.declarations import KINDS, STATE_KEYS, read_body
from bayesnet.language.expressions.names import copies_of
from bayesnet.language.fields import as_key, at, mapping, plain_copy
from bayesnet.language.questions import read_question
from bayesnet.language.renaming import RenamedBody, renamed_words
from bayesnet.model.graph import Model
from bayesnet.model.labels import Labels
from bayesnet.model.recipes import Recipe, about_arrows
from bayesnet.model.time import previous
from bayesnet.model.utilities import Utility
from bayesnet.model.variable import Variable

Data = dict[str, Any]

_NOTES = ("title", "description", "unit")
_NAMING = ("ask", "given", "likelihood", "do", "had", "hypothesis", "versus", "expect")


def with_variables(model: Model, data: Data, changes: Any) -> Model:
    """Each of `changes` is a declaration to add, or to put in the place of one."""
    with at("variables"):
        written = mapping(plain_copy(changes), "each variable under its name", "{Rain: {probability: 30%}}")
    declared, inherited = data["variables"], {}
    for name, body in written.items():
        if name not in declared and name in model.labels.positions:
            _declaration(model, declared, name)
        with at("variables", name):
            body, old = read_body(name, body), declared.get(name, {})
        if body.keys().isdisjoint(KINDS):  # only its states, notes or the like change
            body = {
                key: value
                for key, value in old.items()
                if key not in STATE_KEYS or body.keys().isdisjoint(STATE_KEYS)
            } | body
        elif old:
            inherited[name] = _shape(model, name, old, body)
            body = {key: old[key] for key in _NOTES if key in old} | body
        declared[name] = body
    while True:
        try:
            return _with_valid_recipe(model, _with_valid_questions(model, data))
        except InvalidNetworkError as error:
            # A table that makes no sense alone is meant for the parents and states that were there.
            name = str(error.path[1]) if len(error.path) > 1 else ""
            if not (shape := inherited.pop(name, None)):
                raise
            declared[name] = shape | declared[name]


def _shape(model: Model, name: str, old: Data, new: Data) -> Data:
    own = _node(model, name)
    shape = {key: old[key] for key in (*STATE_KEYS, "first") if key in old}
    if not new.keys().isdisjoint(STATE_KEYS):
        shape = {key: value for key, value in shape.items() if key == "first"}
    elif (
        isinstance(own, Variable) and shape.keys().isdisjoint(STATE_KEYS) and new.keys() & {"table", "prior"}
    ):
        shape["states"] = list(own.states)
    if own.parents and any(
        isinstance(new.get(key), dict | list) or hasattr(new.get(key), "shape")
        for key in ("table", "probability", "utility", "cost")
    ):
        shape["parents"] = list(own.parents)
    return {key: value for key, value in shape.items() if key not in new}


def without(model: Model, data: Data, names: Iterable[Any]) -> Model:
    gone = {_declaration(model, data["variables"], name) for name in names}
    owners = {own.name: _stem(own) for own in _nodes(model)}
    owners |= {previous(name): stem for name, stem in owners.items()}
    for own in _nodes(model):
        if _stem(own) not in gone and (needed := [p for p in own.parents if owners[p] in gone]):
            raise InvalidNetworkError(
                f"{quoted(_stem(own))} depends on {listed(needed)}",
                "Remove it too, or first give it a definition without that, by with_variables.",
                value=needed[0],
                path=("variables", _stem(own)),
            )
    data["variables"] = {name: body for name, body in data["variables"].items() if name not in gone}
    _rename_recipe(data, {name: name for name in model.labels.names if name not in gone})
    return _with_valid_questions(model, data)


def renamed(model: Model, data: Data, changes: Any) -> Model:
    if not hasattr(changes, "items") or not all(isinstance(new, str) for _, new in changes.items()):
        raise BayesNetError(
            f"renamed takes a new name for each old one, like {{'A': 'B'}}, not {quoted(changes)}."
        )
    declared = data["variables"]
    stems = {name: name for name in declared} | {
        _declaration(model, declared, old): new for old, new in changes.items()
    }
    if len(set(stems.values())) < len(stems):
        taken = next(new for old, new in stems.items() if old != new and [*stems.values()].count(new) > 1)
        raise InvalidNetworkError(
            f"two variables would be called {quoted(taken)}", "Choose another name.", value=taken
        )
    names = stems | {own.name: stems[_stem(own)] + own.name[len(_stem(own)) :] for own in _nodes(model)}
    names |= {previous(old): previous(new) for old, new in names.items() if model.time}
    labels, bodies = Labels(names), {}
    for name, body in declared.items():
        own = _node(model, name)
        domain = own.domain if isinstance(own, Variable) else None
        first = model.time and (model.time.first.get(own.name) or model.time.first_utilities.get(own.name))
        bodies[stems[name]] = new = dict(RenamedBody(body, _parameters(own), domain, names, labels))
        if first and "first" in body:
            new["first"] = dict(RenamedBody(body["first"], _parameters(first), domain, names, labels))
    data["variables"] = bodies
    data["questions"] = [_renamed_question(own, names, labels, model) for own in data.get("questions", ())]
    _rename_recipe(data, names)
    new_model = _with_valid_questions(model, data)
    for old, own in zip(_nodes(model), _nodes(new_model), strict=True):
        if tuple(map(names.get, old.parents)) != own.parents:
            problem = f"with these names, the definition of {quoted(own.name)} would mean something else"
            raise InvalidNetworkError(problem, "Choose names that no parameter or state has.", value=own.name)
    return new_model


def _renamed_question(question: Any, names: Mapping[str, str], labels: Labels, model: Model) -> Any:
    def meant(word: str) -> list[str]:
        stem, step = (
            (match[1], match[2])
            if model.time and (match := re.fullmatch(r"(.+)(_\d+)", word))
            else (word, "")
        )
        for old, ending in (word, ""), (stem, step):
            if (found := labels.find(old)) is not None and (old in names or word not in model.parameters):
                own = labels.names[found]
                return [names[own] + ending] if names[own] != own else []
        return []

    def changed(part: Any) -> Any:
        if isinstance(part, dict):
            return {changed(key): value for key, value in part.items()}
        if isinstance(part, list):
            return [*map(changed, part)]
        return (meant(part) or [renamed_words(part, meant)])[0] if isinstance(part, str) else part

    if not isinstance(question, dict):
        return question
    # Under one variable that is asked for, `expect` may hold just a number.
    return {
        key: changed(value)
        if as_key(key) in _NAMING and (as_key(key) != "expect" or isinstance(value, dict))
        else value
        for key, value in question.items()
    }


def _rename_recipe(data: Data, names: Mapping[str, str]) -> None:
    """Variables that are not among the `names` are forgotten."""
    if not (recipe := data.get("learnt")):
        return
    before = about_arrows(recipe.get("unoriented", ()))
    for key in recipe.keys() & {"require", "forbid", "unoriented"}:
        recipe[key] = [[names[a], names[b]] for a, b in recipe[key] if a in names and b in names]
    for key in recipe.keys() & {"bins", "medians"}:
        recipe[key] = {names[name]: value for name, value in recipe[key].items() if name in names}
    if target := names.get(recipe.pop("target", "")):
        recipe["target"] = target
    elif recipe.get("arrows") == "naive":
        del recipe["arrows"]
    data["description"] = data.get("description", "").replace(
        before, about_arrows(recipe.get("unoriented", ()))
    )


def _with_valid_recipe(old: Model, new: Model) -> Model:
    """Folds must not learn again what has been set by hand: edges, or the arrows of an edited network."""
    if recipe := new.recipe:
        before = {own.name: own for own in old.variables}
        alike = {
            own.name for own in new.variables if own.name in before and _has_states_of(own, before[own.name])
        }
        is_learnt = not new.utilities and all(
            own.name in alike and own.counts is not None and own.parents == before[own.name].parents
            for own in new.variables
        )
        bins, medians = (
            {name: own[name] for name in own if name in alike} for own in (recipe.bins, recipe.medians)
        )
        new.recipe = (recipe if is_learnt else Recipe())._replace(bins=bins, medians=medians)  # type: ignore[arg-type]
    return new


def _has_states_of(one: Variable, other: Variable) -> bool:
    return {*one.states} == {*other.states}


def _with_valid_questions(old: Model, data: Data) -> Model:
    """A question that the change has made invalid is dropped, with a warning."""
    model, kept = build_model(data), []
    for number, (before, question) in enumerate(zip(old.questions, model.questions, strict=True), 1):
        if (fault := _fault(model, question)) and not _fault(old, before):
            warn(f"Question {number} no longer fits the network, and was dropped: {fault}")
        else:
            kept.append(question)
    model.questions = tuple(kept)
    return model


def _fault(model: Model, question: Any) -> str:
    try:
        read_question(model, question)
    except BayesNetError as error:
        return str(error)
    return ""


def _nodes(model: Model) -> list[Variable | Utility]:
    """The definitions, with those of step 1 at the end."""
    first = [*model.time.first.values(), *model.time.first_utilities.values()] if model.time else []
    return [*model.variables[: model.own], *model.utilities, *first]  # type: ignore[list-item]


def _node(model: Model, declared: str) -> Variable | Utility:
    name = (copies_of(model.labels, declared) or [declared])[0]
    found = model.utility(name) or (
        model.utility(f"{name}_1") if name not in model.labels.positions else None
    )
    return found or model.variables[model.position(name)]


def _stem(own: Variable | Utility) -> str:
    return own.declaration.name if own.declaration else own.name


def _parameters(own: Variable | Utility) -> frozenset[str]:
    return own.declaration.parameters if own.declaration else frozenset()


def _declaration(model: Model, declared: Mapping[str, Any], name: Any) -> str:
    """The name of the declaration that is meant."""
    if name in declared:
        return str(name)
    labels = Labels(declared)
    if labels.find(name) is None and (position := model.first_step().labels.find(name)) is not None:
        stem = quoted(_stem(model.variables[position]))
        raise BayesNetError(f"{quoted(name)} is one copy of {stem}, and copies change together. Name {stem}.")
    return labels.names[labels.position(name, "a variable")]
