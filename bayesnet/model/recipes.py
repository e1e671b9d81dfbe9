"""How a network was learnt from data: what cross-validation must do again in each fold."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from bayesnet.display import listed

METHODS = ("thorough", "greedy", "naive", "tree")

Pairs = tuple[tuple[str, str], ...]


class Recipe(NamedTuple):
    """`arrows` is one of METHODS, or empty if they were given. `bins` has the count asked of each column."""

    arrows: str = ""
    target: str = ""
    require: Pairs = ()
    forbid: Pairs = ()
    max_parents: int | None = None
    seed: int = 0
    bins: Mapping[str, int] = {}
    unoriented: Pairs = ()
    medians: Mapping[str, Sequence[float]] = {}  # of the cases in each learnt bin

    def written(self) -> dict[str, Any]:
        """The keys that differ from their defaults."""
        return {key: value for key, value in self._asdict().items() if value != self._field_defaults[key]}


def about_arrows(unoriented: Sequence[Sequence[str]], most: int = 10_000) -> str:
    """What to keep in mind about learnt arrows."""
    pairs = listed([f"{a} – {b}" for a, b in unoriented], most)
    which = f"The data cannot orient these: {pairs}." if unoriented else "The data can orient each of them."
    return f"The arrows were learnt from data: they show dependence, not cause. {which}"
