"""The belief in a hypothesis under chosen subsets of the findings."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import compress, islice

import numpy as np

from bayesnet.analysis.hypothesis import Possibility, weigh
from bayesnet.analysis.indicators import NO, YES, Extension
from bayesnet.analysis.updates import Belief
from bayesnet.data.dataset import BLANK
from bayesnet.errors import TooLargeError
from bayesnet.inference.engine import Engine
from bayesnet.inference.numbers import SAFE, Chance
from bayesnet.model.conditionals import Array
from bayesnet.model.evidence import Evidence, Finding

# With this many findings or more, planning each subset costs more than starting the batch executor.
_MANY_FINDINGS = 100
_CELLS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Inquiry:
    """A hypothesis, the `alternatives` that make up its opposite, and the evidence about it."""

    engine: Engine
    hypothesis: Possibility
    alternatives: list[Possibility]
    versus: Possibility | None
    evidence: Evidence
    exact: bool

    @cached_property
    def findings(self) -> list[Finding]:
        return self.evidence.findings(self.engine.model)

    def weights(self, evidence: Evidence) -> list[Fraction]:
        """P(possibility and evidence) for the hypothesis, each alternative, and `versus` if there is one."""
        possibilities = [self.hypothesis, *self.alternatives, *filter(None, [self.versus])]
        return weigh(self.engine, possibilities, evidence, self.exact)

    def belief(self, weights: list[Fraction]) -> Belief:
        opposite = sum(weights[1 : 1 + len(self.alternatives)], Fraction(0))
        return Belief(weights[0], opposite, weights[-1] if self.versus else opposite)

    def after_each(self) -> list[Belief]:
        """The belief after the first finding, the first two, and so on up to all but the last."""
        return self._beliefs(np.less, range(1, len(self.findings)))

    def without_each(self) -> list[Belief]:
        return self._beliefs(np.not_equal, range(len(self.findings)))

    def _beliefs(self, keeps: np.ufunc, numbers: range) -> list[Belief]:
        """For each number, the belief under the findings whose place `keeps(place, number)`."""
        places = np.arange(len(self.findings))
        if len(places) >= _MANY_FINDINGS and not self.exact and self._fits_floats():
            # One plan for all subsets cannot slice out what each observes, so it may be too large.
            with suppress(TooLargeError):
                return list(self._as_batch(keeps(places, number) for number in numbers))
        subsets = (compress(self.findings, keeps(places, number)) for number in numbers)
        return [self.belief(self.weights(self.evidence.only(subset))) for subset in subsets]

    def _fits_floats(self) -> bool:
        rows = [*self.evidence.likelihood.values(), *self.evidence.do.values()]
        return all(not w or w > SAFE for row in rows if isinstance(row, tuple) for w in row)

    def _as_batch(self, subsets: Iterable[Array]) -> Iterator[Belief]:
        """Scores each subset as cases with blanks: hypothesis true, hypothesis false, and `versus` true."""
        from bayesnet.inference.batch import case_posteriors

        extension = Extension(self.engine.model)
        columns, states = map(list, zip(*extension.observations(self.evidence), strict=True))
        columns += [extension.indicator(side.events[0]) for side in (self.hypothesis, self.versus) if side]
        sides = np.array([[YES, NO, BLANK], [BLANK, BLANK, YES]] if self.versus else [[YES, NO]], np.int32)
        engine = Engine(extension.model(), self.engine.limits)

        waiting = iter(subsets)
        while chunk := list(islice(waiting, max(1, _CELLS_AT_ONCE // (len(columns) * sides.shape[1])))):
            seen = np.where(chunk, np.array(states, np.int32), BLANK).T
            codes = np.vstack([np.repeat(seen, sides.shape[1], axis=1), np.tile(sides, len(chunk))])
            for logs in case_posteriors(engine, columns, codes, ())[1].reshape(len(chunk), -1).tolist():
                weights = [Chance(0.0, log).as_fraction() for log in logs]
                yield Belief(weights[0], weights[1], weights[-1])
