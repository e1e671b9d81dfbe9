"""A change of belief in odds form: prior odds × likelihood ratio = posterior odds."""

from __future__ import annotations

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import Any, Literal, NamedTuple

from bayesnet.analysis.formatting import Ratio, chance, for_json, plain
from bayesnet.display import Probability, encodable, log_of

# A log likelihood ratio smaller than this is rounding error, which grows with the number of findings.
_NO_EFFECT = 1e-10


class Belief(NamedTuple):
    """P(x and evidence), where x is the hypothesis, its opposite, and the `rival` in its odds."""

    hypothesis: Fraction
    opposite: Fraction
    rival: Fraction

    @property
    def probability(self) -> Fraction:
        return self.hypothesis / (self.hypothesis + self.opposite)

    @property
    def odds(self) -> Ratio:
        return Ratio(self.hypothesis, self.rival)


class Update:
    """From one belief to the next. Odds and ratios are `math.inf` if infinite and `math.nan` if undefined."""

    _NUMBERS: tuple[str, ...] = (
        *("prior", "posterior", "prior_odds", "likelihood_ratio", "posterior_odds"),
        *("log_likelihood_ratio", "log_posterior_odds"),
    )

    def __init__(self, before: Belief, after: Belief, exact: bool) -> None:
        self.before, self.after, self.exact = before, after, exact
        self.ratio = Ratio(after.hypothesis * before.rival, after.rival * before.hypothesis)

    @property
    def prior(self) -> Probability:
        return plain(self.before.probability, self.exact)

    @property
    def posterior(self) -> Probability:
        return plain(self.after.probability, self.exact)

    @property
    def prior_odds(self) -> Probability:
        return self.before.odds.number(self.exact)

    @property
    def likelihood_ratio(self) -> Probability:
        return self.ratio.number(self.exact)

    @property
    def posterior_odds(self) -> Probability:
        return self.after.odds.number(self.exact)

    @property
    def log_likelihood_ratio(self) -> float:
        """The natural log of the ratio, right even where the ratio is beyond a float."""
        return self.ratio.log

    @property
    def log_posterior_odds(self) -> float:
        return self.after.odds.log

    @property
    def direction(self) -> Literal["for", "against", "neither"]:
        """Which way the evidence moves the odds."""
        top, bottom = self.ratio
        if top == bottom or (not self.exact and abs(self.ratio.log) < _NO_EFFECT):
            return "neither"
        return "for" if top > bottom else "against"

    def to_dict(self) -> dict[str, Any]:
        """The fields, ready for JSON."""
        numbers = for_json(**{name: getattr(self, name) for name in self._NUMBERS})
        return {**numbers, "direction": self.direction}


class Step(Update):
    """The change of belief that one finding causes, given the findings before it."""

    def __init__(self, variable: str, finding: str, before: Belief, after: Belief, exact: bool) -> None:
        super().__init__(before, after, exact)
        self.variable, self.finding = variable, finding

    def to_dict(self) -> dict[str, Any]:
        return {"variable": self.variable, "finding": self.finding, **super().to_dict()}

    def __repr__(self) -> str:
        change = f"{chance(self.before.probability)} → {chance(self.after.probability)}"
        return encodable(f"<{self.finding}: {change}, likelihood ratio {self.ratio.factor()}>")


class Influence(Step):
    """A finding taken last, after all the others."""

    _NUMBERS = ("without", *Update._NUMBERS)

    @property
    def without(self) -> Probability:
        """The posterior with this finding left out."""
        return self.prior


def ranked(influences: Iterable[Influence]) -> list[Influence]:
    """Sorted by how far each moves the posterior, and then by how far it moves the odds; largest first."""

    def size(influence: Influence) -> tuple[Probability, float]:
        before, after = influence.before.probability, influence.after.probability
        shift = abs(after - before)
        strength = 0.0 if influence.direction == "neither" else round(abs(influence.ratio.log), 9)
        if influence.exact:
            return shift, strength
        # Rounding keeps equal findings in the order given.
        moves = shift > min(after, 1 - after) * Fraction(_NO_EFFECT)
        return round(log_of(shift), 9) if moves else -math.inf, strength

    return sorted(influences, key=size, reverse=True)
