"""What is observed, suspected or forced, checked against a model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

from bayesnet.display import listed, printable, quoted, significant
from bayesnet.errors import BayesNetError, InvalidNetworkError
from bayesnet.model.graph import Model
from bayesnet.model.numbers import to_fraction
from bayesnet.model.variable import Variable

ByName = Mapping[str, Any]
Allowed = int | tuple[int, ...]


class Finding(NamedTuple):
    """One piece of evidence, as a weight on each state of a variable."""

    variable: int
    weights: tuple[Fraction, ...]
    uncertain: bool

    def describe(self, model: Model) -> str:
        """`Host = B`, `Car = A or C`, or `Test ~ positive 0.8 : negative 0.2`."""
        variable = model.variables[self.variable]
        pairs = list(zip(variable.states, self.weights, strict=True))
        if self.uncertain:
            return printable(
                f"{variable.name} ~ " + " : ".join(f"{s} {significant(w, 3):.3g}" for s, w in pairs)
            )
        return printable(f"{variable.name} = " + " or ".join(state for state, weight in pairs if weight))


class Evidence(NamedTuple):
    """Evidence by position, in the order given. The dictionaries are never changed."""

    given: dict[int, Allowed]  # one state, or the states that remain
    likelihood: dict[int, tuple[Fraction, ...]]  # no weight is above 1
    do: dict[int, int]

    def findings(self, model: Model) -> list[Finding]:
        """The observations, then the likelihoods. An intervention is no finding."""
        observed = [
            Finding(v, tuple(Fraction(s in _states(allowed)) for s in range(model.sizes[v])), False)
            for v, allowed in self.given.items()
        ]
        return observed + [Finding(v, weights, True) for v, weights in self.likelihood.items()]

    def only(self, findings: Iterable[Finding]) -> Evidence:
        """The same interventions with just these of the findings."""
        kept = Evidence({}, {}, self.do)
        for finding in findings:
            if finding.uncertain:
                kept.likelihood[finding.variable] = finding.weights
            else:
                kept.given[finding.variable] = self.given[finding.variable]
        return kept

    def also(self, event: Mapping[int, Allowed]) -> Evidence:
        """This evidence and an event together. A contradiction leaves a variable no state: probability 0."""
        given = dict(self.given)
        for variable, allowed in event.items():
            given[variable] = _allowed(set(_states(allowed)) & set(_states(given.get(variable, allowed))))
        return Evidence(given, self.likelihood, self.do)


NO_EVIDENCE = Evidence({}, {}, {})


def read_evidence(
    model: Model, given: ByName | None = None, likelihood: ByName | None = None, do: ByName | None = None
) -> Evidence:
    """Evidence from names. Raises UnknownNameError for a wrong name, BayesNetError for a wrong shape."""
    evidence = Evidence(read_event(model, given) if given is not None else {}, {}, {})
    if likelihood is not None:
        for variable, weights in _by_position(model, likelihood, "likelihood").items():
            evidence.likelihood[variable] = _weights(model.variables[variable], weights)
    if do is not None:
        for variable, allowed in read_event(model, do, "do").items():
            if not isinstance(allowed, int):
                name = quoted(model.variables[variable].name)
                raise BayesNetError(f"do sets {name} to several states. Name one.")
            evidence.do[variable] = allowed
    return evidence


def read_event(model: Model, event: ByName, argument: str = "given") -> dict[int, Allowed]:
    """The state, or states, that `event` allows each of its variables."""
    positions, variables = model.labels.positions, model.variables
    try:
        # Exact names are the common case, and this is on the path of every query.
        return {(v := positions[name]): variables[v].labels.positions[state] for name, state in event.items()}
    except (KeyError, TypeError, AttributeError):
        pass
    return {v: _read_states(variables[v], value) for v, value in _by_position(model, event, argument).items()}


def _states(allowed: Allowed) -> tuple[int, ...]:
    return (allowed,) if isinstance(allowed, int) else allowed


def _allowed(states: set[int]) -> Allowed:
    return min(states) if len(states) == 1 else tuple(sorted(states))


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


def _is_several(value: object) -> bool:
    return (
        isinstance(value, Iterable) and not isinstance(value, str | bytes) and getattr(value, "ndim", 1) > 0
    )


def _read_states(variable: Variable, value: Any) -> Allowed:
    name = quoted(variable.name)
    if value is None:
        raise BayesNetError(f"{name} is given as None. Leave it out if unknown, or name a state as text.")
    if isinstance(value, Mapping):
        raise BayesNetError(f"{name} is given weights in place of a state. Pass them as likelihood.")
    states = {variable.state(state) for state in (value if _is_several(value) else [value])}
    if not states:
        raise BayesNetError(f"{name} is given no states. Name at least one of: {listed(variable.states)}")
    return _allowed(states)


def _weights(variable: Variable, written: Any) -> tuple[Fraction, ...]:
    subject = f"The likelihood of {quoted(variable.name)}"
    if hasattr(written, "items"):
        pairs = [(variable.state(state), weight) for state, weight in written.items()]
    else:
        pairs = list(enumerate(written)) if _is_several(written) and not isinstance(written, set) else []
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
