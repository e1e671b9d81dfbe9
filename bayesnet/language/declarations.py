"""What each variable's declaration says before its numbers are read: its copies, parents and states."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from bayesnet.display import listed, printable, quoted
from bayesnet.errors import InvalidNetworkError
from bayesnet.language.expressions.arithmetic import settled
from bayesnet.language.expressions.names import copies_of
from bayesnet.language.expressions.syntax import NAME, Expression, parse
from bayesnet.language.fields import (
    any_nested,
    as_key,
    at,
    described,
    distinct,
    find_variable,
    is_empty,
    known_keys,
    mapping,
    name_list,
    none_missing,
    wrong_shape,
)
from bayesnet.language.gates import NO_CAUSES, Causes, read_causes
from bayesnet.language.numbers import NumberReader, exact
from bayesnet.language.ranges import has_dots, is_short
from bayesnet.model.domains import YES_NO, Domain, domain_of
from bayesnet.model.labels import Labels
from bayesnet.model.time import PREVIOUS, previous

MAX_VARIABLES = 1_000_000

RULES = ("uniform_where", "equals")
FORMULAS = (*RULES, "weight", "distribution")  # the keys whose value is one expression
GATES = ("noisy_or", "noisy_max")
UTILITIES = ("utility", "cost")
KINDS = ("prior", "probability", "table", *FORMULAS, *GATES, "ranked", "decision", *UTILITIES)
_SHAPES = ("states", "scale", "bins", "parents", "knowing", *KINDS, "repeat")
TIME_KEYS = ("first", "constant")
STATE_KEYS = ("states", "scale", "bins")
SHARED_KEYS = (*STATE_KEYS, "truncated", "unit", "title", "description")  # `first` takes these over
FIRST_KEYS = Labels(["parents", "knowing", "counts", *(key for key in KINDS if key != "decision")])
OWN_KEYS = frozenset(_SHAPES)  # those that only a variable has
VARIABLE_KEYS = Labels([*_SHAPES, "truncated", "counts", "unit", "title", "description", *TIME_KEYS])
INDENT_FURTHER = "Indent it further than its variable's name, in line with that variable's other keys."


class MissingStates(InvalidNetworkError):
    """A declaration neither lists its states nor implies them."""


class Signature(NamedTuple):
    """A checked declaration. `key` is the one of `KINDS` that gives its probabilities.

    `domain` has the states as written, with no range filled in; it is None if they follow from the rest.
    A table has a level for each of `levels`. A formula in it may name more variables than `parents` has.
    """

    name: str
    body: dict[str, Any]
    key: str
    parents: tuple[str, ...]
    levels: tuple[str, ...]
    domain: Domain | None
    expression: Expression | None = None
    causes: Causes = NO_CAUSES


def read_body(name: str, written: Any) -> dict[str, Any]:
    # A variable may be called parents or weight, if it has a variable's keys.
    if name in OWN_KEYS and not (isinstance(written, dict) and OWN_KEYS & set(map(as_key, written))):
        raise outdented(name)
    body = mapping(written, "a variable's keys", "{probability: 30%} or {prior: {low: 80%, high: 20%}}")
    return known_keys(body, VARIABLE_KEYS, "a variable")


def outdented(key: str, *path: str) -> InvalidNetworkError:
    return InvalidNetworkError(f"{quoted(key)} belongs to a variable", INDENT_FURTHER, value=key, path=path)


def copy_names(name: str, body: dict[str, Any], room: int, reader: NumberReader) -> list[str]:
    """The variables that a declaration makes: itself, or those of its `repeat`. At most `room` fit."""
    if not name.strip():
        raise InvalidNetworkError("a variable has no name", "Give it one.", value=name)
    if "repeat" not in body and room:
        return [name]
    with at("repeat"):
        repeat = body.get("repeat", 1)
        count = read_count(repeat, "repeat", reader)
        if count > room:
            problem = f"the network would have more than {MAX_VARIABLES:,} variables"
            raise InvalidNetworkError(problem, "Lower repeat, or declare fewer.", value=repeat)
    return [f"{name}_{number}" for number in range(1, count + 1)]


def read_count(written: Any, key: str, reader: NumberReader) -> int:
    """A whole number of 1 or more, which may be a formula of parameters."""
    is_number = np.isscalar(written) and not is_empty(written) and not isinstance(written, bool)
    count = settled(exact(reader.constant(written))) if is_number else 0
    if count < 1 or count.denominator > 1:
        error = wrong_shape(written, "a whole number of 1 or more", f"Write it like {key}: 3")
        error.problem += reader.context([written] if is_number else [])
        raise error
    return int(count)


def signature(name: str, body: dict[str, Any], reader: NumberReader) -> Signature:
    """Raises InvalidNetworkError. The parameters that an expression names are left in `reader.used`."""
    key, names = _kind(name, body), reader.variables
    parents: tuple[str, ...] = ()
    _check_keys(name, key, body)
    if (listing := "knowing" if key == "decision" else "parents") in body:
        with at(listing):
            written = name_list(body[listing], "parent")
            found = [
                copies_of(names, own) or [names.names[find_variable(names, own, n)]]
                for n, own in enumerate(written)
            ]
            parents = distinct([parent for own in found for parent in own], "parent")
    reader.start(name, parents)
    if key == "decision":
        return Signature(name, body, key, parents, parents, _states(name, body, key, 0, NO_CAUSES))
    if key in UTILITIES:
        is_table = isinstance(body[key], dict | list | np.ndarray)
        if is_table and not parents:
            remedy = (
                "Name the variables that it depends on, as in parents: [Name], or write a formula in quotes."
            )
            raise InvalidNetworkError(f"{quoted(name)} has a table, but no parents", remedy, path=(key,))
        return Signature(name, body, key, parents, parents if is_table else (), None)
    expression, causes = None, NO_CAUSES
    if key in FORMULAS:
        with at(key):
            expression = _expression(key, body, reader)
        parents = tuple(reader.slots)
    elif key in (*GATES, "ranked"):
        causes, parents = read_causes(key, body[key], names, parents)
    levels = () if parents and key not in GATES and _is_one_row(key, body, parents) else parents
    if levels and key == "prior":
        problem = f"{quoted(name)} has parents, so it cannot have a prior"
        raise InvalidNetworkError(problem, "Write table, with a row for each parent state.", path=(key,))
    if not parents and isinstance(body[key], dict) and any_nested(body[key].values()):
        remedy = "Name the variables that it depends on, as in parents: [Name], and give it a table."
        problem = f"the {key} of {quoted(name)} has several rows, but it has no parents"
        raise InvalidNetworkError(problem, remedy, path=(key,))
    domain = _states(name, body, key, len(levels), causes)
    return Signature(name, body, key, parents, levels, domain, expression, causes)


def _kind(name: str, body: dict[str, Any]) -> str:
    keys = [key for key in body if key in KINDS]
    if len(keys) > 1:
        problem = f"{quoted(name)} has both {keys[0]} and {keys[1]}"
        remedy = "Keep one."
        if len(amounts := {*keys[:2]}.intersection(UTILITIES)) == 1:
            remedy = (
                f"Declare the {amounts.pop()} under a name of its own, with parents: [{printable(name)}]."
            )
        raise InvalidNetworkError(problem, remedy, value=keys[1], path=(keys[1],))
    if not keys or is_empty(body[keys[0]]):
        remedy = f"Give it one of these, indented under its name: {', '.join(KINDS)}"
        if keys:
            remedy = f"Fill in {keys[0]}; lines that belong to it are indented further."
        raise InvalidNetworkError(f"{quoted(name)} has no probabilities", remedy, value=name)
    return keys[0]


def _check_keys(name: str, key: str, body: dict[str, Any]) -> None:
    """Refuse a key that this kind of declaration would otherwise ignore."""
    remedies = {"knowing": "Only a decision has it. Write parents."}
    if key == "decision":
        remedies = dict.fromkeys(["states", "scale"], "List the choices under decision: [yes, no].")
        remedies["parents"] = "List what is known when it is taken under knowing."
    elif key in UTILITIES:
        remedies |= dict.fromkeys(["states", "scale", "bins", "truncated"], "Leave it out: it is an amount.")
    for odd in remedies:
        if odd in body:
            problem = f"{quoted(name)} has both {key} and {odd}"
            raise InvalidNetworkError(problem, remedies[odd], value=odd, path=(odd,))


def _expression(key: str, body: dict[str, Any], reader: NumberReader) -> Expression:
    written = body[key]
    if key == "distribution":
        from bayesnet.language.families import read_call

        return reader.bound(read_call(written), by_spelling=True)
    if not np.isscalar(written):
        raise wrong_shape(
            written,
            "one expression",
            'Put the whole of it in "double quotes". For a list of rows, write prior or table.',
        )
    is_rule = key in RULES
    return reader.bound(
        parse(str(written), is_rule),
        with_own=key != "equals",
        closed=is_rule and "parents" in body,
        by_spelling=not is_rule,
    )


def _is_one_row(key: str, body: dict[str, Any], parents: tuple[str, ...]) -> bool:
    """Whether it is a single row of formulas, so that the parents are no levels of a table."""
    written = body[key]
    if key == "probability" or not isinstance(written, dict | list):
        return key == "probability" and not isinstance(written, dict | list | np.ndarray)
    cells = [*(written.values() if isinstance(written, dict) else written)]
    if not all(np.isscalar(cell) for cell in cells):
        return False
    # A table may give each row as one state, and a state may have a parent's name.
    states = body.get(states_key(body))
    rows = Labels(["uniform", *map(str, states if isinstance(states, list) else ())])
    return any(rows.find(cell) is None and _names_in(str(cell)) & set(parents) for cell in cells)


def _names_in(text: str) -> set[str]:
    return {*NAME.findall(text), *map(previous, PREVIOUS.findall(text))}


def states_key(body: dict[str, Any]) -> str:
    return "scale" if "scale" in body else "decision" if "decision" in body else "states"


def _states(name: str, body: dict[str, Any], key: str, depth: int, causes: Causes) -> Domain | None:
    declared, listing = None, states_key(body)
    if listing == "scale" and "states" in body:
        raise InvalidNetworkError(f"{quoted(name)} has both states and scale", "Keep one.", path=("scale",))
    if listing in body:
        with at(listing):
            declared = _declared_states(body[listing], listing)
        if not isinstance(body[listing], str):
            # The body is what gets saved, and a value such as 1.0 would be written under another name.
            body[listing] = list(declared.names)
    if key in ("probability", "noisy_or"):
        return _gate_states(body, key, declared, causes)
    if declared or key in ("equals", "distribution") or "bins" in body:
        return declared
    row = _first_row(body[key], depth) if depth else body[key]
    if (
        key in ("prior", "table")
        and isinstance(row, dict)
        and row
        and all(row)
        and not any_nested(row.values())
    ):
        with at(key):
            return domain_of(none_missing(tuple(row), "state"))
    remedy = f"Add them, as in {'scale' if key in ('noisy_max', 'ranked') else 'states'}: [low, high]."
    if key != "weight" and np.isscalar(row) and str(row)[:1].isdigit():
        remedy = "A row has a number per state, like {yes: 30%, no: rest}."
        remedy += " For the chance of yes alone, write probability in place of prior." * (key == "prior")
    raise MissingStates(f"the states of {quoted(name)} are not given", remedy, value=name)


def _first_row(table: Any, depth: int) -> Any:
    """The first row that is more than one word, since `uniform` or a certain state cannot list the states."""
    waiting, seen = [(table, depth)], set()
    while waiting:
        node, levels = waiting.pop()
        if not levels and not (isinstance(node, str) and node[:1].isalpha()):
            return node
        if isinstance(node, dict) and id(node) not in seen:
            seen.add(id(node))
            # A key such as "yes, no" stands for all the levels that are left.
            is_flat = 0 < levels - 1 <= max((key.count(",") for key in node), default=0) and not any(
                isinstance(row, dict) and any_nested(row.values()) for row in node.values()
            )
            waiting += [(part, 0 if is_flat else levels - 1) for part in reversed(node.values())]
    return None


def _declared_states(written: Any, key: str) -> Domain:
    written = written.strip("[]") if isinstance(written, str) and has_dots(written) else written
    bare = isinstance(written, str) and ("," in written or not is_short([written]))
    if bare or not (states := name_list(written, "state", may_repeat=has_dots)):
        raise wrong_shape(written, "a list of one or more states", f"Write it like {key}: [low, high].")
    return domain_of(states)


def _gate_states(body: dict[str, Any], key: str, declared: Domain | None, causes: Causes) -> Domain:
    """Two states. The chances are those of the first, so it must be yes or the state named as `effect`."""
    domain, effect = declared or domain_of(YES_NO), causes.fields.get("effect", "yes")
    if "bins" in body:
        raise InvalidNetworkError(
            f"a {key} gives yes or no, which have no bins", "Write a distribution.", path=("bins",)
        )
    if len(domain.names) == 2 and np.isscalar(effect) and domain.find(effect) == 0:
        return domain
    remedy = "Leave out states to get yes and no, or write a prior."
    if key == "noisy_or":
        remedy = "For other names, list the effect first and name it beside causes, as in effect: present."
    problem = f"a {key} has two states with {described(effect)} first, not {listed(domain.names)}"
    raise InvalidNetworkError(problem, remedy, value=domain.names, path=(states_key(body),))
