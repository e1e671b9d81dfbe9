"""Natural frequencies: Bayes' theorem as a count of whole cases.

Gigerenzer and Hoffrage, "How to improve Bayesian reasoning without instruction" (1995).
"""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from bayesnet.analysis.formatting import ROUNDING
from bayesnet.tabular import columns_of, frame_of

# Populations to try: powers of ten, and multiples of them in which thirds or sevenths are whole.
_ROUND: list[int] = sorted(
    population
    for factor in range(1, 100)
    for zeros in range(1, 8)
    if factor % 2 and factor % 5 and (population := factor * 10**zeros) <= 10**7
)
# Rounded counts need this many cases with the evidence to give the posterior to a percent.
_ENOUGH = 100
_LARGEST = 10**12
_MATCHING_ONLY = 1000


class Group(NamedTuple):
    """The `cases` in which one possibility is true, and how many of them are `matching` the evidence."""

    name: str
    cases: int
    matching: int


class Frequencies(NamedTuple):
    """A population split by what is true, the hypothesis first, and then by the evidence.

    Evidence too rare for any population that people can picture has `matching_only` set: the
    population is then just cases that match it.
    """

    groups: tuple[Group, ...]
    rounded: bool
    matching_only: bool = False

    @property
    def population(self) -> int:
        return sum(group.cases for group in self.groups)

    @property
    def matching(self) -> int:
        return sum(group.matching for group in self.groups)

    def to_frame(self, backend: str = "polars") -> Any:
        return frame_of(columns_of((group._asdict() for group in self.groups), Group._fields), backend)

    def to_dict(self) -> dict[str, Any]:
        groups = [group._asdict() for group in self.groups]
        return {"population": self.population, "matching": self.matching, **self._asdict(), "groups": groups}


def count(
    names: Sequence[str], priors: Sequence[Fraction], joints: Sequence[Fraction], exact: bool
) -> Frequencies:
    """The smallest round population that makes every count whole, or else one large enough to round.

    >>> count(["a", "b"], [Fraction(1, 3), Fraction(2, 3)], [Fraction(1, 6), Fraction(2, 9)], True).groups
    (Group(name='a', cases=30, matching=15), Group(name='b', cases=60, matching=20))
    """
    total = sum(joints)
    matching_only = total * _LARGEST < _ENOUGH
    if matching_only:
        priors = joints = [joint / total for joint in joints]
    shares = [share for share in (*priors, *joints) if share]
    whole = _whole_population(shares, exact)
    population = whole or (_MATCHING_ONLY if matching_only else _ample_population(shares, Fraction(total)))
    # Rounding the cells together keeps every row and column adding up.
    rests = [max(prior - joint, Fraction(0)) for prior, joint in zip(priors, joints, strict=True)]
    cells = _apportioned([*joints, *rests], population)
    groups = (Group(name, cells[i] + cells[len(names) + i], cells[i]) for i, name in enumerate(names))
    return Frequencies(tuple(groups), whole is None, matching_only)


def _whole_population(shares: list[Fraction], exact: bool) -> int | None:
    if min(shares) * 2 * _ROUND[-1] < 1:
        return None
    floats = [float(share) for share in shares]
    for population in _ROUND:
        counts = (share * population for share in floats)
        if all(abs(cases - round(cases)) <= ROUNDING * cases for cases in counts) and (
            not exact or all(population % share.denominator == 0 for share in shares)
        ):
            return population
    return None


def _ample_population(shares: list[Fraction], total: Fraction) -> int:
    """A power of ten with enough matching cases. It grows up to 1,000-fold if that leaves no count at 0."""
    population = _ENOUGH
    while population * total < _ENOUGH:
        population *= 10
    larger = (population * 10**zeros for zeros in range(4))
    return next((size for size in larger if size * min(shares) >= 1 and size <= _LARGEST), population)


def _apportioned(shares: list[Fraction], population: int) -> list[int]:
    """Whole numbers that sum to `population`, by largest remainder."""
    scale = population / sum(shares, Fraction(0))
    parts = [divmod(share * scale, 1) for share in shares]
    counts = [whole for whole, _ in parts]
    for cell in sorted(range(len(parts)), key=lambda cell: -parts[cell][1])[: population - sum(counts)]:
        counts[cell] += 1
    return counts
