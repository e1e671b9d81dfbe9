"""Looking up many cases at once in a variable's table or gate."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from bayesnet.model.variable import Array, Variable


def flat_positions(states: Iterable[Array], sizes: Iterable[int], cases: int) -> Array:
    """Each case's position among all combinations of the states, the last changing fastest."""
    positions = np.zeros(cases, np.intp)
    for own, size in zip(states, sizes, strict=True):
        positions *= size
        positions += own
    return positions


def gate_log_absent(gate: Variable, parent_states: Iterable[Array], cases: int) -> Array:
    """The log of each case's chance that a noisy-OR stays off. Linear in the number of causes."""
    present, absent = gate.rows.T
    with np.errstate(divide="ignore"):
        # Whichever of the two chances is the smaller holds the precision.
        logs = np.where(present < 0.5, np.log1p(-present), np.log(absent))
    total = np.full(cases, logs[0])
    for rows, states in zip(gate.cause_rows(), parent_states, strict=True):
        total += logs[rows].take(states)
    return total
