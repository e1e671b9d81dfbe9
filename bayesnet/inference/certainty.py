"""A float probability is 1 only for what is certain, and its log is 0 only then.

Rounding can turn 1 - 1e-17 into 1, and a true 1 into a little less. It never turns a posterior into 0,
so near 1 the answer is settled by asking which states are possible.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from bayesnet.errors import TooLargeError
from bayesnet.inference.numbers import BELOW_ONE, Chance
from bayesnet.model.conditionals import Array
from bayesnet.model.evidence import Evidence, states_of

# A log probability below this is too far from 0 for rounding to be the cause.
NEAR_CERTAIN = -1e-9

_LOG_BELOW_ONE = math.log(BELOW_ONE)

# Gives the states that each of some variables can take. It may raise TooLargeError.
Possible = Callable[[Sequence[int]], Mapping[int, Sequence[int]]]


def rounded(probability: float, certain: bool) -> float:
    """Exactly 1 if `certain`, and otherwise less."""
    return 1.0 if certain else min(probability, BELOW_ONE)


def settled(chance: Chance, event: Evidence, possible: Possible) -> Chance:
    """The `chance` of the findings in `event`: 1 if no possible state counts against them, else less."""
    if chance.log < NEAR_CERTAIN:
        return chance
    given, likelihood, _ = event
    if not isinstance(chance.value, float):
        gap = 1 - chance.value  # the log of a Fraction goes through a float, which may be 1
        return Chance(chance.value, min(math.log1p(-gap), -math.ulp(0)) if gap else 0.0)
    variables = [*{**given, **likelihood}]
    states = _possible_states(possible, variables)
    if (
        len(states) == len(variables)
        and all(set(states_of(allowed)).issuperset(states[v]) for v, allowed in given.items())
        and all(weights[state] == 1 for v, weights in likelihood.items() for state in states[v])
    ):
        return Chance(1.0, 0.0)
    return Chance(min(chance.value, BELOW_ONE), min(chance.log, _LOG_BELOW_ONE))


def settle_cases(logs: Array, columns: Sequence[int], codes: Array, possible: Possible) -> None:
    """The same for the log probabilities of many cases, in place. A code of -1 is a blank."""
    near = np.flatnonzero(logs >= NEAR_CERTAIN)
    if not len(near):
        return
    seen = {v: own for v, own in zip(columns, codes[:, near] >= 0, strict=True) if own.any()}
    states = _possible_states(possible, [*seen])
    uncertain = np.zeros(len(near), bool)
    for variable, rows in seen.items():
        # These cases can happen, so a variable with one possible state is seen in that state.
        if len(states.get(variable, ())) != 1:
            uncertain |= rows
    logs[near] = np.where(uncertain, np.minimum(logs[near], _LOG_BELOW_ONE), 0.0)


def _possible_states(possible: Possible, variables: Sequence[int]) -> Mapping[int, Sequence[int]]:
    """Nothing if finding out is past the limits: the answer stands, and is not called certain."""
    try:
        return possible(variables) if variables else {}
    except TooLargeError:
        return {}
