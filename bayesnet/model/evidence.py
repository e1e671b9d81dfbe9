"""What is observed, suspected or forced, checked against a model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import repeat
from operator import mul
from typing import NamedTuple

from bayesnet.display import listed, percent, printable, significant
from bayesnet.model.domains import YES_NO
from bayesnet.model.graph import Model
from bayesnet.model.variable import Variable

Allowed = int | tuple[int, ...]
Forced = int | tuple[Fraction, ...]  # one state, or a probability for each state, two or more of them above 0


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
        return describe_states(
            model, self.variable, [state for state, weight in enumerate(self.weights) if weight]
        )


class Evidence(NamedTuple):
    """Evidence by position, in the order given. The dictionaries are never changed."""

    given: dict[int, Allowed]  # one state, or the states that remain
    likelihood: dict[int, tuple[Fraction, ...]]  # no weight is above 1
    do: dict[int, Forced]

    def applied(self, sizes: Sequence[int]) -> tuple[dict[int, int], dict[int, tuple[Fraction, ...]]]:
        """The variables that it fixes at one state, and a weight for each state of the others that it names.

        A variable is in both if it is fixed and also has a likelihood, or is both forced and observed.
        """
        given, likelihood, do = self
        if not likelihood and not do and tuple not in map(type, given.values()):
            return given, {}  # type: ignore[return-value]
        fixed, weights = self.forced_states(), dict(likelihood)
        for variable, forced in do.items():
            if not isinstance(forced, int):
                weights[variable] = tuple(map(mul, forced, weights.get(variable, repeat(1)), strict=False))
        for variable, allowed in given.items():
            if isinstance(allowed, int) and variable not in fixed:
                fixed[variable] = allowed
            else:
                kept, before = (
                    set(states_of(allowed)),
                    weights.get(variable, (Fraction(1),) * sizes[variable]),
                )
                weights[variable] = tuple(weight * (state in kept) for state, weight in enumerate(before))
        return fixed, weights

    def named(self) -> set[int]:
        """The variables that are observed, suspected or forced."""
        return {*self.given, *self.likelihood, *self.do}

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
            given[variable] = allowed_of(
                set(states_of(allowed)) & set(states_of(given.get(variable, allowed)))
            )
        return Evidence(given, self.likelihood, self.do)


NO_EVIDENCE = Evidence({}, {}, {})


@dataclass(eq=False, repr=False)
class TwinModel(Model):
    """The model of a counterfactual. Its findings are known to be on the actual world, so need no note."""

    twins: Mapping[str, str] = field(default_factory=dict)  # the name of each variable's twin


def states_of(allowed: Allowed) -> tuple[int, ...]:
    return (allowed,) if isinstance(allowed, int) else allowed


def allowed_of(states: set[int]) -> Allowed:
    return min(states) if len(states) == 1 else tuple(sorted(states))


def distribution_of(forced: Forced, size: int) -> tuple[Fraction, ...]:
    """The probability that an intervention gives to each of a variable's `size` states."""
    return tuple(Fraction(state == forced) for state in range(size)) if isinstance(forced, int) else forced


def describe_states(model: Model, position: int, states: Sequence[int]) -> str:
    """`Car = A or C`; many states as `Die ≠ 1` or `Sum ≥ 9` where they can be; an event as it was written."""
    variable = model.variables[position]
    name, names, domain = variable.name, variable.states, variable.domain
    if position >= model.own and names == YES_NO and len(states) == 1:
        return printable(f"not ({name})" if states[0] else name)
    if 3 < len(states) == len(names) - 1 and not domain.bins:
        return printable(f"{name} ≠ {names[sum(range(len(names))) - sum(states)]}")
    ranks = domain.ranks if (1 if domain.bins else 3) < len(states) < len(names) else None
    if not ranks or max(own := [ranks[state] for state in states]) - min(own) >= len(states):
        return printable(f"{name} = " + " or ".join(names[state] for state in states))
    low, high, signs = names[ranks.index(min(own))], names[ranks.index(max(own))], "≤≤"
    if bins := domain.bins:
        ends = min(own), max(own) + 1
        low, high = (f"{float(bins.edges[end]):.10g}" for end in ends)
        signs = "".join("≤" if bins.at_edges[end] in states else "<" for end in ends)
    if max(own) == len(names) - 1:
        return printable(f"{name} {'≥' if signs[0] == '≤' else '>'} {low}")
    return printable(f"{low} {signs[0]} " * (min(own) > 0) + f"{name} {signs[1]} {high}")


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
    # What is seen after a decision is taken comes after it as a matter of course.
    affected = downstream(model, evidence.do.keys() - model.decisions) if findings else set()
    late = [model.labels.names[variable] for variable in findings if variable in affected]
    if not late or isinstance(model, TwinModel):
        return ""
    subject = f"The finding{'s' * (len(late) > 1)} on {listed(late, 6)}"
    return f"{subject} came after the intervention, so this is not a counterfactual. For one, use `had`."


def downstream(model: Model, variables: Iterable[int]) -> set[int]:
    """`variables` and their descendants."""
    found = set(variables)
    for variable in model.order:
        if not found.isdisjoint(model.parents[variable]):
            found.add(variable)
    return found
