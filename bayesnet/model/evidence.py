"""What is observed, suspected or forced, checked against a model."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from typing import Any, NamedTuple, TypeVar

from bayesnet.display import listed, percent, printable, quoted, significant
from bayesnet.errors import BayesNetError, InvalidNetworkError
from bayesnet.model.graph import Model
from bayesnet.model.labels import loose
from bayesnet.model.numbers import to_fraction
from bayesnet.model.values import PANDAS_BLANKS, is_missing, is_several
from bayesnet.model.variable import Variable

ByName = Mapping[str, Any]
Allowed = int | tuple[int, ...]
Forced = int | tuple[Fraction, ...]  # one state, or a probability for each state, two or more of them above 0
Value = TypeVar("Value")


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
    do: dict[int, Forced]

    def forced_states(self) -> dict[int, int]:
        """The interventions that leave their variable one state."""
        return {v: forced for v, forced in self.do.items() if isinstance(forced, int)}

    def findings(self, model: Model) -> list[Finding]:
        """The observations, then the likelihoods. An intervention is no finding."""
        observed = [
            Finding(v, tuple(Fraction(s in states_of(allowed)) for s in range(model.sizes[v])), False)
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
            given[variable] = _allowed(set(states_of(allowed)) & set(states_of(given.get(variable, allowed))))
        return Evidence(given, self.likelihood, self.do)


NO_EVIDENCE = Evidence({}, {}, {})


def states_of(allowed: Allowed) -> tuple[int, ...]:
    return (allowed,) if isinstance(allowed, int) else allowed


def distribution_of(forced: Forced, size: int) -> tuple[Fraction, ...]:
    """The probability that an intervention gives to each of a variable's `size` states."""
    return tuple(Fraction(state == forced) for state in range(size)) if isinstance(forced, int) else forced


def describe_forced(variable: Variable, forced: Forced) -> str:
    """`Jam = yes`, or `Jam = yes 75% / no 25%`."""
    if isinstance(forced, int):
        return printable(f"{variable.name} = {variable.states[forced]}")
    parts = [f"{state} {percent(p)}" for state, p in zip(variable.states, forced, strict=True) if p]
    return printable(f"{variable.name} = {' / '.join(parts)}")


def timing_note(model: Model, evidence: Evidence) -> str:
    """A sentence on the findings that an intervention can affect; nothing if there are none.

    Such findings are easily meant as what happened without the intervention, which is another question.
    """
    findings = {**evidence.given, **evidence.likelihood} if evidence.do else {}
    affected = downstream(model, evidence.do) if findings else set()
    late = [model.labels.names[variable] for variable in findings if variable in affected]
    if not late:
        return ""
    subject = f"The finding{'s' * (len(late) > 1)} on {listed(late, 6)}"
    return f"{subject} came after the intervention, so this is not a counterfactual."


def downstream(model: Model, variables: Iterable[int]) -> set[int]:
    """`variables` and their descendants."""
    found = set(variables)
    for variable in model.order:
        if not found.isdisjoint(model.parents[variable]):
            found.add(variable)
    return found


def read_evidence(
    model: Model, given: ByName | None = None, likelihood: ByName | None = None, do: ByName | None = None
) -> Evidence:
    """Evidence from names. A blank in `given` is unobserved.

    Raises UnknownNameError for a wrong name, BayesNetError for a wrong shape.
    """
    evidence = Evidence(_read(model, given, "given", _read_observed) if given is not None else {}, {}, {})
    if likelihood is not None:
        for variable, weights in _by_position(model, likelihood, "likelihood").items():
            evidence.likelihood[variable] = _weights(model.variables[variable], weights)
    if do is not None:
        evidence.do.update(_read(model, do, "do", _read_forced))
    return evidence


def read_event(model: Model, event: ByName, argument: str = "given") -> dict[int, Allowed]:
    """The state, or states, that `event` allows each of its variables. A blank is refused."""
    return _read(model, event, argument, _read_states)


def _read(
    model: Model, values: ByName, argument: str, read: Callable[[Variable, Any], Value | None]
) -> dict[int, Value | int]:
    """What `read` makes of each variable's value, unless that is None."""
    positions, variables = model.labels.positions, model.variables
    try:
        # Exact names are the common case, and this is on the path of every query.
        return {
            (v := positions[name]): variables[v].labels.positions[state] for name, state in values.items()
        }
    except (KeyError, TypeError, AttributeError):
        pass
    written = _by_position(model, values, argument)
    return {v: found for v, value in written.items() if (found := read(variables[v], value)) is not None}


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


def _is_blank(variable: Variable, value: Any) -> bool:
    """Whether a value is empty text, None, or the missing value of NumPy or pandas."""
    if isinstance(value, str):
        return not value.strip() and variable.labels.find(value) is None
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
    return _allowed(states)


def _read_forced(variable: Variable, value: Any) -> Forced:
    if hasattr(value, "items"):
        return _read_distribution(variable, value)
    states = list(value) if is_several(value) else [value]
    if len(states) > 1 and len({variable.labels.find(state) for state in states} - {None}) != 1:
        raise BayesNetError(
            f"do sets {quoted(variable.name)} to several states. Name one, or write each state with its "
            f"probability, like {printable(variable.states[0])}: 75%."
        )
    return states_of(_read_states(variable, states))[0]


def _read_distribution(variable: Variable, written: Any) -> Forced:
    """The probabilities, written like a row of a table."""
    from bayesnet.model.fields import plain_copy
    from bayesnet.model.parameters import Numbers, exact
    from bayesnet.model.rows import is_keyword, read_row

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
        row = [*map(exact, read_row(plain_copy(written), variable.name, variable.labels, Numbers({})))]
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
