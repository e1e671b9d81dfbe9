"""Arrows from cases that have blanks, by structural EM (Friedman, 1998) with draws for expectations.

The blanks are filled at random, arrows are found, and the blanks are drawn again under those. The draws serve
only to choose arrows: the tables are then fitted exactly.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from bayesnet.model.conditionals import Array, flat_positions

Parents = list[list[int]]

_ROUNDS, _SWEEPS = 5, 3


def filled(
    columns: Sequence[Array],
    sizes: Sequence[int],
    weights: Array | None,
    arrows_of: Callable[[Sequence[Array]], Parents],
    seed: int,
) -> Sequence[Array]:
    """The columns, with a plausible state in each blank."""
    blanks = {v: rows for v, own in enumerate(columns) if len(rows := np.flatnonzero(own < 0))}
    codes, random = (
        [own.copy() if v in blanks else own for v, own in enumerate(columns)],
        np.random.default_rng(seed),
    )
    for v, rows in blanks.items():
        seen = codes[v] >= 0
        shares = np.bincount(codes[v][seen], None if weights is None else weights[seen], sizes[v]) + 1e-9
        codes[v][rows] = random.choice(sizes[v], len(rows), p=shares / shares.sum())
    for _ in range(_ROUNDS if blanks else 0):
        families = [(*own, v) for v, own in enumerate(arrows_of(codes))]
        for _ in range(_SWEEPS):
            tables = [_log_table(family, codes, sizes, weights) for family in families]
            for v, rows in blanks.items():
                # A Gibbs step: the largest of the logs, each with Gumbel noise, is a draw.
                logs = random.gumbel(size=(len(rows), sizes[v]))
                for family, table in zip(families, tables, strict=True):
                    if v in family:
                        others = tuple(codes[own][rows] for own in family if own != v)
                        logs += np.moveaxis(table, family.index(v), -1)[others]
                codes[v][rows] = logs.argmax(axis=1)
    return codes


def _log_table(
    family: Sequence[int], codes: Sequence[Array], sizes: Sequence[int], weights: Array | None
) -> Array:
    shape = [sizes[v] for v in family]
    entries = flat_positions([codes[v] for v in family], shape, len(codes[0]))
    counts = np.bincount(entries, weights, math.prod(shape)).reshape(shape) + 1 / shape[-1]
    return np.asarray(np.log(counts / counts.sum(axis=-1, keepdims=True)))
