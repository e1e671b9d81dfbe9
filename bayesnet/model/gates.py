"""Gates: causes that act independently, so that no whole table is needed."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, ClassVar

import numpy as np

from bayesnet.model.conditionals import Array, Conditional, Sampler, Scope, logs


class NoisyMax(Conditional):
    """The most severe of the outcomes of a leak and of each cause. The first state is absent.

    The first row is the leak. Then each state of each parent has a row: its outcomes, if it acts alone.
    Chances are only added and multiplied, since taking one from 1 would lose the digits of small ones.

    Its factors are a chain, linear in the causes. Each helper is the most severe outcome so far.
    The causes come in the order of their positions, which keeps gates that share them cheap.
    """

    __slots__ = ()
    kind = "noisy_max"
    # Turns the order of the states into that of the levels, which rise from absent; and back again.
    _RISING: ClassVar[slice] = slice(None)

    @property
    def absent(self) -> int:
        """The state that the variable has when nothing acts."""
        return self._levels()[0]

    def table(self) -> Array:
        chances = self.rows.T[self._RISING, :, None]
        at_most = chances.cumsum(axis=0)
        at_most[-1] = 1
        table = chances[:, :1]
        # Starting with the last cause keeps the long axis innermost, which is quicker.
        for cause in self.blocks()[:0:-1]:
            # A level results if the others give it and this cause no more, or this one does and they less.
            longer = at_most[:, cause] * table
            longer[1:] += chances[1:, cause] * table[:-1].cumsum(axis=0)
            table = longer.reshape(len(table), 1, -1)
        return np.stack(list(table[self._RISING, 0]), axis=1)

    def free_rows(self) -> Array:
        """The leak, and the states in which a cause acts. That the others do nothing is part of its form."""
        acts = np.delete(self.rows, self.absent, axis=1).sum(axis=1) > 0
        return np.flatnonzero(acts | (np.arange(len(acts)) == 0))

    def blocks(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise(accumulate((0, 1, *self.parent_sizes)))]

    def condition(self, row: int, parents: Sequence[Any]) -> str:
        for parent, block in zip(parents, self.blocks()[1:], strict=True):
            if block.start <= row < block.stop:
                return f"{parent.name}={parent.states[row - block.start]} alone"
        return "leak"

    def log_chances(self, parent_states: Sequence[Array], states: Array) -> Array:
        belows = self._log_below(parent_states)
        *at_most, absent = accumulate(belows, initial=np.zeros(()))
        found = np.broadcast_to(absent, states.shape)
        for state, bound, below in zip(self._levels()[:0:-1], at_most, belows, strict=True):
            found = np.where(states == state, bound + logs(-np.expm1(below)), found)
        return found

    def sampler(self) -> Sampler:
        def draw(parent_states: Sequence[Array], uniforms: Array) -> Array:
            states = np.zeros(len(uniforms), np.min_scalar_type(-self.rows.shape[1]))
            for below in accumulate(self._log_below(parent_states)):
                reached = uniforms < -np.expm1(below)
                states += ~reached if self.absent else reached
            return states

        return draw

    def _log_below(self, parent_states: Sequence[Array]) -> list[Array]:
        """For each level from the top down, except absent: log P(below it | not above it) in each case."""
        chances = self.rows.T[self._RISING]
        at_most = chances.cumsum(axis=0)
        totals = np.where(at_most > 0, at_most, 1)[1:]
        at, below = chances[1:] / totals, at_most[:-1] / totals
        # Whichever of the two chances is the smaller holds the precision.
        levels = np.where(at < 0.5, np.log1p(-np.minimum(at, 0.5)), logs(below))
        causes = list(zip(self.blocks()[1:], parent_states, strict=True))
        return [sum((own[block].take(states) for block, states in causes), own[0]) for own in levels[::-1]]

    def helper_sizes(self) -> Sequence[int]:
        return self.rows.shape[1:] * len(self.parent_sizes)

    def scopes(self, parents: Scope, own: int, helpers: Sequence[int]) -> Sequence[Scope]:
        links = [*helpers, own]
        return [(links[0],), *zip(sorted(parents), links, links[1:], strict=False)]

    def factors(self, parents: Scope, rows: Array, one: Any) -> Sequence[Array]:
        # By row, level before and level after. A cause raises the level, or else leaves it as it was.
        chances, levels = rows[..., self._RISING], np.arange(rows.shape[-1])
        links = np.where(levels[:, None] < levels, chances[..., None, :], 0)
        links[..., levels, levels] = chances.cumsum(axis=-1)
        links[..., -1, -1] = one
        links = np.ascontiguousarray(links[..., self._RISING, self._RISING])
        return [rows[..., 0, :], *(links[..., block, :, :] for block in self._chain(parents))]

    def gradient(self, parents: Scope, gradients: Sequence[Array]) -> Array:
        width, by_parent = self.rows.shape[1], dict(zip(sorted(parents), gradients[1:], strict=True))
        # The leak has no link, so zeros hold its place.
        flat = np.concatenate([np.zeros(width**2, int), *map(by_parent.__getitem__, parents)], axis=None)
        links = flat.astype(gradients[0].dtype).reshape(-1, width, width)[:, self._RISING, self._RISING]
        # A chance counts where it raises a lower level, and where it leaves a level that is no lower.
        rows: Array = np.triu(links, 1).sum(axis=1)
        rows[:, -2::-1] += links.diagonal(axis1=1, axis2=2)[:, -2::-1].cumsum(axis=1)
        rows = rows[:, self._RISING]
        rows[0] = gradients[0]
        return rows

    def uses(self, parents: Scope, masses: Sequence[Array]) -> Array:
        """An entry of a link is a sum of chances, which share its mass."""
        links = self.factors(parents, self.rows, 1.0)
        gradients = [
            mass.reshape(own.shape) / np.where(own, own, 1) for mass, own in zip(masses, links, strict=True)
        ]
        return np.asarray(self.rows * self.gradient(parents, gradients))

    def bypassed(self, parents: Scope, masses: Array) -> Array:
        """For each block, the probability that the chain is at the top level before it, and so uses no row.

        `masses` is `rows` times `gradient`. The gradient could count this share in every entry of a row,
        but the differences between them would then lose digits when the top level is nearly certain.
        """
        reaching = np.add.reduceat(masses[:, self._levels()[-1]], [block.start for block in self.blocks()])
        chain, shares = np.argsort([-1, *parents]), np.zeros_like(reaching)
        shares[chain[1:]] = reaching[chain[:-1]].cumsum()
        return shares

    def implied(self, state: int) -> int | None:
        return state if state == self.absent else None

    def _levels(self) -> range:
        """The states, from absent to the most severe."""
        return range(self.rows.shape[1])[self._RISING]

    def _chain(self, parents: Scope) -> list[slice]:
        return [block for _, block in sorted(zip(parents, self.blocks()[1:], strict=True))]


class FallingNoisyMax(NoisyMax):
    """The first state is the most severe and the last is absent, as GeNIe orders them."""

    __slots__ = ()
    _RISING = slice(None, None, -1)


class NoisyOr(FallingNoisyMax):
    """Two states: the effect, and its absence."""

    __slots__ = ()
    kind = "noisy_or"
