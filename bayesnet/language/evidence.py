"""Evidence and events as people write them, checked against a model."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any

from bayesnet.display import listed, printable, quoted
from bayesnet.errors import BayesNetError, InvalidNetworkError
from bayesnet.language.fields import plain_copy
from bayesnet.language.numbers import NumberReader, exact, to_fraction
from bayesnet.language.rows import is_keyword, read_row
from bayesnet.model.evidence import Allowed, Evidence, Forced, allowed_of, states_of
from bayesnet.model.graph import Model
from bayesnet.model.labels import loose
from bayesnet.model.values import PANDAS_BLANKS, is_missing, is_several
from bayesnet.model.variable import Variable

ByName = Mapping[str, Any]
Event = ByName | str | Sequence[ByName | str]  # text is an expression, and the parts of a list all hold


def read_evidence(
    model: Model, given: ByName | None = None, likelihood: ByName | None = None, do: ByName | None = None
) -> Evidence:
    """Evidence from names. A blank in `given` is unobserved.

    Raises UnknownNameError for a wrong name, BayesNetError for a wrong shape.
    """
    observed = {} if given is None else _read(model, given, "given", _read_observed)
    weights = {}
    if likelihood is not None:
        for variable, written in _by_position(model, likelihood, "likelihood").items():
            weights[variable] = _weights(model.variables[variable], written)
    return Evidence(observed, weights, {} if do is None else _read(model, do, "do", _read_forced))


def read_event(model: Model, event: ByName, argument: str = "given") -> dict[int, Allowed]:
    """The state, or states, that `event` allows each of its variables. A blank is refused."""
    return _read(model, event, argument, _read_states)


def _read[Value](
    model: Model, values: ByName, argument: str, read: Callable[[Variable, Any], Value | None]
) -> dict[int, Value | int]:
    """Each variable's value as `read` gives it, by position. A variable is left out if that is None."""
    positions, variables = model.labels.positions, model.variables
    try:
        # Exact names are the common case, and this is on the path of every query.
        return {
            (v := positions[name]): variables[v].domain.positions[state] for name, state in values.items()
        }
    except KeyError, TypeError, AttributeError:
        pass
    written = _by_position(model, values, argument)
    return {v: found for v, value in written.items() if (found := read(variables[v], value)) is not None}


def _by_position(model: Model, values: ByName, argument: str) -> dict[int, Any]:
    if not hasattr(values, "items"):
        raise BayesNetError(f"{argument} is {quoted(values)}. Give a mapping: {{variable: state}}.")
    found: dict[int, Any] = {}
    for name, value in values.items():
        variable = model.position(name)
        if variable in found:
            raise BayesNetError(f"{argument} names {quoted(model.labels.names[variable])} twice. Keep one.")
        found[variable] = value
    return found


def _is_blank(variable: Variable, value: Any) -> bool:
    """Whether a value is empty text, None, or the missing value of NumPy or pandas."""
    if isinstance(value, str):
        return not value.strip() and variable.domain.find(value) is None
    return not is_several(value) and is_missing(value)


def _read_observed(variable: Variable, value: Any) -> Allowed | None:
    if not _is_blank(variable, value):
        return _read_states(variable, value)
    for state in () if isinstance(value, str) else variable.states:
        if state in PANDAS_BLANKS or loose(state) == loose(str(value)):
            raise BayesNetError(
                f"{quoted(variable.name)} is given as {value}, which could mean unobserved or its state "
                f"{quoted(state)}. Leave it out if it is unobserved, or name the state as text."
            )
    return None


def _read_states(variable: Variable, value: Any) -> Allowed:
    name = quoted(variable.name)
    if isinstance(value, Mapping):
        raise BayesNetError(
            f"{name} is given weights in place of a state. "
            "Pass them as likelihood for an uncertain observation, or as do to set its distribution."
        )
    states = set()
    for state in value if is_several(value) else [value]:
        if _is_blank(variable, state):
            raise BayesNetError(
                f"{name} has a blank, {quoted(state)}, in place of a state. "
                f"Leave it out, or name one of these as text: {listed(variable.states)}"
            )
        states.add(variable.state(state))
    if not states:
        raise BayesNetError(f"{name} is given no states. Name at least one of: {listed(variable.states)}")
    return allowed_of(states)


def _read_forced(variable: Variable, value: Any) -> Forced:
    if hasattr(value, "items"):
        return _read_distribution(variable, value)
    states = list(value) if is_several(value) else [value]
    if len(states) > 1 and len({variable.domain.find(state) for state in states} - {None}) != 1:
        raise BayesNetError(
            f"do sets {quoted(variable.name)} to several states. Name one, or write each state with its "
            f"probability, like {printable(variable.states[0])}: 75%."
        )
    return states_of(_read_states(variable, states))[0]


def _read_distribution(variable: Variable, written: Any) -> Forced:
    """The probabilities, written like a row of a table."""
    for state, chance in written.items():
        variable.state(state)  # a wrong name is an UnknownNameError, as in any other evidence
        if is_several(chance):
            raise BayesNetError(
                f"do gives {quoted(state)} of {quoted(variable.name)} several numbers. "
                "Give each state one probability: an intervention does not depend on the parents."
            )
    try:
        for _, chance in written.items():
            if not is_keyword(chance, "rest"):
                to_fraction(chance)  # refuses a parameter, which sweep and sensitivity could not follow here
        row = [*map(exact, read_row(plain_copy(written), variable.name, variable.domain, NumberReader({})))]
    except InvalidNetworkError as fault:
        raise BayesNetError(
            f"do sets {quoted(variable.name)} to no distribution: {fault.problem}. {fault.remedy}"
        ) from None
    possible, total = [state for state, chance in enumerate(row) if chance], sum(row)
    return possible[0] if len(possible) == 1 else tuple(chance / total for chance in row)


def _weights(variable: Variable, written: Any) -> tuple[Fraction, ...]:
    subject = f"The likelihood of {quoted(variable.name)}"
    if hasattr(written, "items"):
        pairs = [(variable.state(state), weight) for state, weight in written.items()]
    else:
        pairs = list(enumerate(written)) if is_several(written) and not isinstance(written, set) else []
    if sorted(state for state, _ in pairs) != list(range(len(variable.states))):
        raise BayesNetError(f"{subject} needs one weight for each of its states: {listed(variable.states)}")
    try:
        weights = [to_fraction(weight) for _, weight in sorted(pairs, key=lambda pair: pair[0])]
    except InvalidNetworkError as error:
        raise BayesNetError(f"{subject}: {error}") from None
    if min(weights) < 0:
        raise BayesNetError(f"{subject} has the negative weight {float(min(weights)):g}. Use 0 or more.")
    scale = max(*weights, Fraction(1))
    return tuple(weight / scale for weight in weights)
