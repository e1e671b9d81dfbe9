"""How a posterior depends on every table entry, from two backward passes.

When one entry moves and the rest of its row follows in proportion, P(hypothesis, evidence) and
P(opposite, evidence) are both straight lines in that entry. Their gradients therefore give the
posterior at any value of it, and not just its slope. All entries are handled at once, in flat arrays of
floats or of Fractions.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from bayesnet.display import Probability
from bayesnet.inference.numbers import SAFE
from bayesnet.model.conditionals import Array
from bayesnet.model.graph import Model
from bayesnet.model.variable import Variable

# A difference this small, beside the numbers subtracted, is rounding.
_NOISE = 1e-13

Gradients = Mapping[int, Array]


class _Line(NamedTuple):
    """A weight as each entry runs from 0 to 1, in units of the present probability of the evidence."""

    at_zero: Array
    at_one: Array
    slope: Array
    size: Array  # of the terms whose difference is the slope

    def at(self, values: Array, remainders: Array) -> Array:
        weights: Array = remainders * self.at_zero + values * self.at_one
        return weights


class _Runs:
    """A flat array's division into consecutive runs."""

    def __init__(self, lengths: Array) -> None:
        self.lengths = lengths
        self.starts = np.cumsum(lengths) - lengths

    def totals(self, values: Array) -> Array:
        totals: Array = np.add.reduceat(values, self.starts)
        return totals

    def spread(self, totals: Array) -> Array:
        return np.repeat(totals, self.lengths)

    def others(self, values: Array) -> Array:
        """The sum of the rest of each value's run. Subtracting would lose it beside a dominant value."""
        totals = self.spread(self.totals(values))
        dominant = 2 * values > totals
        return np.where(dominant, self.spread(self.totals(np.where(dominant, 0, values))), totals - values)


class Entries:
    """The entries of some variables, in order, each row by row."""

    def __init__(self, model: Model, positions: Sequence[int], exact: bool) -> None:
        self._model = model
        self._exact = exact
        self._variables = {position: model.variables[position] for position in positions}
        self.values = flat_entries(list(self._variables.values()), exact)
        heights, widths = zip(*(variable.rows.shape for variable in self._variables.values()), strict=True)
        self._rows = _Runs(np.repeat(widths, heights))
        self._blocks_of = {v: variable.conditional.blocks() for v, variable in self._variables.items()}
        self._blocks = _Runs(np.array([b.stop - b.start for own in self._blocks_of.values() for b in own]))
        self.remainders = self._rows.others(self.values)
        self.movable = self._rows.spread(self._rows.lengths > 1)

    def response(
        self, posterior: Fraction, true: Gradients | None, false: Gradients | None, total: Gradients
    ) -> Response:
        """From log gradients with the hypothesis true and false. `total` serves for an impossible side."""
        shares: list[Probability] = [posterior, 1 - posterior]
        if not self._exact:
            # Raising a smaller posterior to SAFE keeps its digits, and the error is negligible.
            shares = [max(float(share), SAFE) if share else 0.0 for share in shares]
        sides = zip((true, false), shares, strict=True)
        lines = [self._line(gradients, share) for gradients, share in sides if gradients is not None]
        if len(lines) == 1:
            lines.insert(0 if true is None else 1, self._rest(self._line(total, 1), lines[0]))
        (p, q), (first, second) = shares, lines
        derivatives = self._denoised(q * first.slope - p * second.slope, q * first.size + p * second.size)
        return Response(first, second, np.where(self.movable, derivatives, 0 * p))

    def _line(self, gradients: Gradients, share: Any) -> _Line:
        own = np.concatenate(
            [
                gradients[position].ravel() if position in gradients else np.zeros(variable.rows.size, int)
                for position, variable in self._variables.items()
            ]
        )
        masses = own * self.values
        # The rest of the row shares what is left in proportion, or equally if it is all zeros.
        alone = np.flatnonzero(self.remainders == 0)
        parts, wholes = self._rows.others(masses), self.remainders.copy()
        if len(alone):
            parts[alone] = self._rows.others(own)[alone]
            wholes[alone] += np.maximum(self._rows.spread(self._rows.lengths)[alone] - 1, 1).tolist()
        own, rest = share * own, share * (parts / wholes)
        bypassing = self._blocks.spread(self._bypassing(gradients, masses))
        elsewhere = self._rows.spread(share * (bypassing + self._blocks.others(self._rows.totals(masses))))
        return _Line(elsewhere + rest, elsewhere + own, own - rest, own + rest)

    def _bypassing(self, gradients: Gradients, masses: Array) -> Array:
        """For each block, the share of the evidence's probability in which none of its rows is used."""
        firing = self._blocks.totals(masses[self._rows.starts])
        shares = np.zeros_like(firing)
        first = 0
        for position, blocks in self._blocks_of.items():
            count = len(blocks)
            if position not in gradients:
                shares[first : first + count] = 1
            elif count > 1:
                # The engine tries the leak, then the causes by position, and stops at one that fires.
                chain = first + np.argsort([-1, *self._model.parents[position]])
                shares[chain[1:]] = np.cumsum(firing[chain[:-1]])
            first += count
        return shares

    def _rest(self, whole: _Line, part: _Line) -> _Line:
        at_zero = self._denoised(whole.at_zero - part.at_zero, whole.at_zero)
        at_one = self._denoised(whole.at_one - part.at_one, whole.at_one)
        return _Line(at_zero, at_one, at_one - at_zero, at_one + at_zero)

    def _denoised(self, differences: Array, sizes: Array) -> Array:
        return differences if self._exact else np.where(abs(differences) > _NOISE * sizes, differences, 0.0)


class Response(NamedTuple):
    """The posterior as a function of each entry."""

    true: _Line
    false: _Line
    derivatives: Array

    def posteriors(self, values: Array, remainders: Array, present: Any) -> Array:
        """The posterior with each entry in turn at its value in `values`.

        `remainders` are 1 minus the values, which floats could not work out for a value near 1.
        With no slope it is constant, which also covers an end at which the evidence becomes impossible.
        """
        true, false = self.true.at(values, remainders), self.false.at(values, remainders)
        moves = (self.derivatives != 0) & (true + false > 0)
        return np.where(moves, true / np.where(moves, true + false, 1), present)


def flat_entries(variables: Sequence[Variable], exact: bool) -> Array:
    tables = [
        (variable.conditional.exact_rows() if exact else variable.rows).ravel() for variable in variables
    ]
    return np.concatenate(tables) if tables else np.zeros(0)
