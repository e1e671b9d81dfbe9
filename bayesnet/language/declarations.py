"""What each variable's declaration says before its numbers are read: its copies, parents and states."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from bayesnet.display import listed, quoted
from bayesnet.errors import InvalidNetworkError
from bayesnet.language.fields import (
    any_nested,
    at,
    distinct,
    find_variable,
    is_empty,
    known_keys,
    mapping,
    name_list,
    none_missing,
    wrong_shape,
)
from bayesnet.language.gates import YES_NO, gate_fields
from bayesnet.language.numbers import described
from bayesnet.language.ranges import has_dots, is_short
from bayesnet.language.rule_syntax import TRUTHS, Rule, parse_rule
from bayesnet.model.domains import Domain, domain_of
from bayesnet.model.labels import Labels, loose

MAX_VARIABLES = 1_000_000

KINDS = ("prior", "probability", "table", "uniform_where", "equals", "noisy_or")
RULES = ("uniform_where", "equals")
VARIABLE_KEYS = Labels(["states", "parents", *KINDS, "repeat", "title", "description"])
OWN_KEYS = frozenset(["states", "parents", *KINDS, "repeat"])  # those that only a variable has
INDENT_FURTHER = "Indent it further than its variable's name, in line with that variable's other keys."


class Signature(NamedTuple):
    """A checked declaration. `key` is the one of `KINDS` that gives its probabilities.

    `domain` has the states as written, with no range filled in. It is None for an `equals` that lists none.
    """

    name: str
    body: dict[str, Any]
    key: str
    parents: tuple[str, ...]
    domain: Domain | None


def read_body(name: str, written: Any) -> dict[str, Any]:
    # A variable may be called parents or table, if it has a variable's keys.
    if name in OWN_KEYS and not (isinstance(written, dict) and OWN_KEYS & set(map(loose, written))):
        raise outdented(name)
    body = mapping(written, "a variable's keys", "{probability: 30%} or {prior: {low: 80%, high: 20%}}")
    return known_keys(body, VARIABLE_KEYS, "a variable")


def outdented(key: str, *path: str) -> InvalidNetworkError:
    return InvalidNetworkError(f"{quoted(key)} belongs to a variable", INDENT_FURTHER, value=key, path=path)


def copy_names(name: str, body: dict[str, Any], room: int) -> list[str]:
    """The variables that a declaration makes: itself, or those of its `repeat`. At most `room` fit."""
    if not name.strip():
        raise InvalidNetworkError("a variable has no name", "Give it one.", value=name)
    if "repeat" not in body and room:
        return [name]
    repeat = body.get("repeat", 1)
    count = str(repeat).strip() if np.isscalar(repeat) else ""
    if not (count.isascii() and count.isdigit() and count.strip("0")):
        with at("repeat"):
            raise wrong_shape(repeat, "a whole number of 1 or more", "Write it like repeat: 3")
    if len(count) > 20 or int(count) > room:
        problem = f"the network would have more than {MAX_VARIABLES:,} variables"
        raise InvalidNetworkError(problem, "Lower repeat, or declare fewer.", value=count, path=("repeat",))
    return [f"{name}_{number}" for number in range(1, int(count) + 1)]


def signature(name: str, body: dict[str, Any], names: Labels) -> Signature:
    """Raises InvalidNetworkError. `names` are those of all the variables."""
    keys = [key for key in KINDS if key in body]
    if len(keys) > 1:
        problem = f"{quoted(name)} has both {keys[0]} and {keys[1]}"
        raise InvalidNetworkError(problem, "Keep one.", value=keys[1], path=(keys[1],))
    if not keys or is_empty(body[keys[0]]):
        remedy = f"Give it one of these, indented under its name: {listed(KINDS)}"
        if keys:
            remedy = f"Fill in {keys[0]}; lines that belong to it are indented further."
        raise InvalidNetworkError(f"{quoted(name)} has no probabilities", remedy, value=name)
    parents = _parents(name, body, keys[0], names)
    return Signature(name, body, keys[0], parents, _states(name, body, keys[0], len(parents)))


def rule_of(body: dict[str, Any], key: str) -> Rule:
    if not np.isscalar(body[key]):
        raise wrong_shape(body[key], "a rule", 'Put the whole rule in "double quotes".')
    return parse_rule(str(body[key]))


def _variables(written: tuple[str, ...], names: Labels) -> tuple[str, ...]:
    found = [names.names[find_variable(names, name, number)] for number, name in enumerate(written)]
    return distinct(found, "parent")


def _parents(name: str, body: dict[str, Any], key: str, names: Labels) -> tuple[str, ...]:
    parents: tuple[str, ...] = ()
    if "parents" in body:
        with at("parents"):
            parents = _variables(name_list(body["parents"], "parent"), names)
    if parents and key in ("prior", "probability"):
        problem = f"{quoted(name)} has parents, so it cannot have a {key}"
        raise InvalidNetworkError(problem, "Write table, with a row for each parent state.", path=(key,))
    if key == "noisy_or":
        return _causes(body, parents, names)
    if key in RULES and "parents" not in body:
        with at(key):
            return _named_in(rule_of(body, key), name, names)
    if not parents and isinstance(body[key], dict) and any_nested(body[key].values()):
        remedy = "Name the variables that it depends on, as in parents: [Name], and give it a table."
        problem = f"the {key} of {quoted(name)} has several rows, but it has no parents"
        raise InvalidNetworkError(problem, remedy, path=(key,))
    return parents


def _named_in(rule: Rule, own: str, names: Labels) -> tuple[str, ...]:
    """The parents of a rule that lists none: the other variables that it names."""
    found = []
    for word in rule.words():
        is_own = word == own or (word not in names.positions and loose(word) == loose(own))
        if not is_own and (names.find(word) is not None or loose(word) not in TRUTHS):
            try:
                found.append(names.names[find_variable(names, word)])
            except InvalidNetworkError as error:
                error.remedy = f"If it is a state, put it in quotes. {error.remedy}"
                raise
    return tuple(dict.fromkeys(found))


def _causes(body: dict[str, Any], parents: tuple[str, ...], names: Labels) -> tuple[str, ...]:
    with at("noisy_or"):
        written = tuple(gate_fields(body["noisy_or"])["causes"])
        try:
            causes = _variables(written, names)
        except InvalidNetworkError as error:
            error.path = ("causes", str(error.value))
            raise
    if odd := parents and sorted(set(parents) ^ set(causes)):
        problem = f"the parents and the causes differ in {listed(odd)}"
        remedy = "Leave out parents: the causes are the parents."
        raise InvalidNetworkError(problem, remedy, path=("parents",))
    return parents or causes


def _states(name: str, body: dict[str, Any], key: str, depth: int) -> Domain | None:
    declared = None
    if "states" in body:
        with at("states"):
            declared = _declared_states(body["states"])
        # The body is what gets saved, and a value such as 1.0 would be written under another name.
        body["states"] = list(declared.names)
    if key in ("probability", "noisy_or"):
        return _gate_states(body, key, declared)
    if declared or key == "equals":
        return declared
    row = _first_row(body[key], depth) if depth else body[key]
    if isinstance(row, dict) and row and all(row) and not any_nested(row.values()):
        with at(key):
            return domain_of(none_missing(tuple(row), "state"))
    remedy = "Add them, as in states: [low, high]."
    if np.isscalar(row) and str(row)[:1].isdigit():
        remedy = "A row has a number per state, like {yes: 30%, no: rest}."
        remedy += " For the chance of yes alone, write probability in place of prior." * (key == "prior")
    raise InvalidNetworkError(f"the states of {quoted(name)} are not given", remedy, value=name)


def _first_row(table: Any, depth: int) -> Any:
    """The first row that is more than one word, since `uniform` or a certain state cannot list the states."""
    waiting, seen = [(table, depth)], set()
    while waiting:
        node, levels = waiting.pop()
        if not levels and not (isinstance(node, str) and node[:1].isalpha()):
            return node
        if isinstance(node, dict) and id(node) not in seen:
            seen.add(id(node))
            waiting += [(part, levels - 1) for part in reversed(node.values())]
    return None


def _declared_states(written: Any) -> Domain:
    bare = isinstance(written, str) and ("," in written or not is_short([written]))
    if bare or not (states := name_list(written, "state", may_repeat=has_dots)):
        raise wrong_shape(written, "a list of one or more states", "Write it like states: [low, high].")
    return domain_of(states)


def _gate_states(body: dict[str, Any], key: str, declared: Domain | None) -> Domain:
    """Two states. The chances are those of the first, so it must be yes or the state named as `effect`."""
    domain = declared or domain_of(YES_NO)
    effect = gate_fields(body[key]).get("effect", "yes") if key == "noisy_or" else "yes"
    if len(domain.names) == 2 and np.isscalar(effect) and domain.find(effect) == 0:
        return domain
    remedy = "Leave out states to get yes and no, or write a prior."
    if key == "noisy_or":
        remedy = "For other names, list the effect first and name it beside causes, as in effect: present."
    problem = f"a {key} has two states with {described(effect)} first, not {listed(domain.names)}"
    raise InvalidNetworkError(problem, remedy, value=domain.names, path=("states",))
