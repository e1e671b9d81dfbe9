"""What a diagram says, before anything is drawn: which variables it shows, and their probabilities."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import TYPE_CHECKING

from bayesnet.display import Probability
from bayesnet.errors import OpenDecisionError, TooLargeError
from bayesnet.inference import queries
from bayesnet.inference.certainty import rounded
from bayesnet.inference.cost import exact_is_cheap
from bayesnet.inference.engine import Engine
from bayesnet.model.evidence import NO_EVIDENCE, Evidence
from bayesnet.model.graph import Model

if TYPE_CHECKING:
    from bayesnet.decisions.prospects import Prospects

# Among more variables than this, few fractions are short enough for a card to show.
_EXACT_VARIABLES = 14
_MOST_STEPS = 24

Beliefs = dict[int, Sequence[Probability]]


@dataclass(frozen=True)
class View:
    """Beliefs under some evidence. `before` is None without evidence, or if it is too costly to compute."""

    evidence: Evidence
    now: Beliefs
    before: Beliefs | None
    probability: Probability
    log_probability: float
    prospects: Prospects | None = None  # in a network with utilities

    def moved_most(self) -> set[int]:
        """Of the variables without evidence, the few whose beliefs changed most, by total variation."""
        free = self.now.keys() - self.evidence.named()
        if self.before is None or len(free) < 7:
            return set()
        shift = {}
        for v in free:
            gaps = [abs(float(p) - float(q)) for p, q in zip(self.now[v], self.before[v], strict=True)]
            shift[v] = round(sum(gaps) / 2, 12)
        # Variables that tie at the cut-off are all left out, as a choice among them would be arbitrary.
        cut_off = sorted(shift.values(), reverse=True)[math.isqrt(len(free))]
        return {v for v in free if shift[v] > max(cut_off, 0.05)}


def shown_variables(model: Model, focus: Sequence[int], ask: Iterable[int], named: set[int]) -> list[int]:
    """What is asked, with the network's own variables: all, or those `named` and the blankets of `focus`."""
    own = range(model.own)
    if not focus and max(model.steps.values(), default=0) > _MOST_STEPS:
        return sorted({*ask, *_telling_steps(model, {*ask, *named})})
    if not focus:
        return sorted({*own, *ask})
    families, centre = [(child, *model.parents[child]) for child in own], set(focus)
    families += [model.positions(utility.parents) for utility in model.utilities]
    near = (v for family in families if centre.intersection(family) for v in family)
    return sorted({*ask, *named.intersection(own), *near})


def _telling_steps(model: Model, named: set[int]) -> list[int]:
    """Of a long unrolling: the constants, the first two steps, the last, and any with something named."""
    steps = [model.steps[name] for name in model.labels.names[: model.own]]
    kept = {0, 1, 2, max(steps), *(steps[v] for v in named if v < model.own)}
    return [v for v, step in enumerate(steps) if step in kept]


def views_of(
    engine: Engine,
    evidences: Sequence[Evidence],
    shown: Sequence[int],
    utilities: Sequence[int],
    exact: bool | None,
    recall: bool,
) -> list[View]:
    """A view for each evidence in turn, set against the one before it, and the first against its baseline.

    Open decisions follow the policies that are best under that evidence.
    """
    if exact is None and not engine.model.utilities:
        plain = evidences[0].only([]) if engine.model.decisions else NO_EVIDENCE
        exact = exact_is_cheap(engine, plain, range(len(engine.model.sizes)), _EXACT_VARIABLES)

    def view(evidence: Evidence, exact: bool | None, with_prospects: bool = True) -> View:
        own, expected = engine, None
        if engine.model.utilities:
            from bayesnet.decisions.prospects import prospects
            from bayesnet.decisions.solving import solve_readably

            solution = solve_readably(engine, evidence, exact, recall, _EXACT_VARIABLES)
            own, evidence, exact = solution.followed, solution.evidence, solution.exact
            expected = prospects(solution, shown, utilities) if with_prospects else None
        now, chance = queries.posteriors(own, evidence, shown, bool(exact))
        return View(evidence, now, None, *queries.settled(own, chance, evidence, evidence.only([])), expected)

    found = [view(evidence, exact) for evidence in evidences]
    before = None
    if found[0].evidence.named():
        # The prior can be past the limits when the posterior is not, or depend on a decision that do fixes.
        with suppress(TooLargeError, OpenDecisionError):
            before = view(baseline(found[0].evidence), exact, with_prospects=False).now
    return [
        replace(own, before=last)
        for own, last in zip(found, [before, *(own.now for own in found)], strict=False)
    ]


def baseline(evidence: Evidence) -> Evidence:
    """The evidence of the thin bars: the interventions alone if there are findings, and otherwise none."""
    return evidence.only([]) if evidence.given or evidence.likelihood else NO_EVIDENCE


def share(belief: Sequence[Probability], states: Iterable[int]) -> Probability:
    """The probability of some states together: 1 if, and only if, the others are ruled out."""
    chosen = [belief[state] for state in states]
    certain = sum(map(bool, chosen)) == sum(map(bool, belief))
    total = sum(chosen)
    return total if isinstance(total, Fraction) and not certain else rounded(float(total), certain)
