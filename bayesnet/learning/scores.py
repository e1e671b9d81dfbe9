"""The BIC of families, from complete cases. The counting is in `search_loops.py`."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from bayesnet.inference.compiled.kernels import compiled
from bayesnet.learning import search_loops
from bayesnet.learning.search_loops import MOST_CELLS, MOST_MASKS, WORDS
from bayesnet.model.conditionals import Array

LOOPS = compiled(search_loops)

_KNOWN_LOGS = 1 << 15
_ROWS_AT_ONCE = 1 << 12
_FEWEST_SLOTS, _MOST_SLOTS = 1 << 12, 1 << 23


class Scores:
    """`data` and `cache` are as the loops take them. Without `penalised`, a score is a log-likelihood."""

    def __init__(
        self, columns: Sequence[Array], sizes: Sequence[int], weights: Array | None, penalised: bool = True
    ) -> None:
        count, rows = len(columns), len(columns[0])
        self.rows, self._weights = rows, weights
        self.weight = float(rows if weights is None else weights.sum())
        codes = np.zeros((count + 1, rows), np.uint8 if max(sizes) <= 256 else np.uint16)
        for v, own in enumerate(columns):
            codes[v] = own
        self.sizes = np.array([*sizes, 1], np.int64)
        firsts = self.sizes.cumsum() - self.sizes
        # A variable with many states is counted by rows anyway.
        in_bits = weights is None and self.sizes.sum() <= 64 * len(self.sizes)
        weights = np.empty(0) if in_bits else np.ones(rows) if weights is None else np.array(weights, float)
        bits = np.zeros((firsts[-1] + 1 if in_bits else 0, -(-rows // 64)), np.uint64)
        for v in range(count + 1 if in_bits else 0):
            for state in range(self.sizes[v]):
                bits[firsts[v] + state].view(np.uint8)[: -(-rows // 8)] = np.packbits(codes[v] == state)
        penalty = math.log(max(self.weight, 1)) / 2 * penalised
        self.data = codes, weights, bits, firsts, self.sizes, penalty

        marks = np.random.default_rng(0).integers(1, 2**63, (count + 1, 2), np.uint64)
        marks[-1] = 0
        slots = min(max(1 << (64 * count**2).bit_length(), _FEWEST_SLOTS), _MOST_SLOTS)
        counts = np.arange(min(rows + 1, _KNOWN_LOGS) if in_bits else 0.0, dtype=float)
        self.cache = (
            marks,
            np.zeros(slots, np.uint64),
            np.empty(slots),
            np.empty(MOST_CELLS),
            np.empty((MOST_MASKS, WORDS), np.uint64),
            np.empty(_ROWS_AT_ONCE, np.uint32),
            counts * np.log(np.maximum(counts, 1)),
        )

    def of_sample(self, count: int, random: np.random.Generator) -> Scores:
        """The scores from so many of the rows."""
        rows = np.sort(random.choice(self.rows, count, replace=False))
        weights = None if self._weights is None else self._weights[rows]
        return Scores([own[rows] for own in self.data[0][:-1]], self.sizes[:-1].tolist(), weights)

    def with_each(self, child: int, parents: Sequence[int], extras: Sequence[int] | Array) -> Array:
        """The child's score with these parents and each one of the `extras`, among which -1 is none."""
        out, among = np.empty(len(extras)), np.array(extras, np.int32) % len(self.sizes)
        LOOPS.family_scores(
            self.data, self.cache, child, np.array(parents, np.int32), among.astype(np.int32), out
        )
        return out

    def gains(self, given: Sequence[int] = ()) -> Array:
        """What each variable gains from each other as a parent, beside those `given`. It is symmetric."""
        count = len(self.sizes) - 1
        found, free = np.zeros((count, count)), np.setdiff1d(np.arange(count), given)
        for number, v in enumerate(free.tolist()):
            scores = self.with_each(v, given, np.append(free[:number], -1))
            found[v, free[:number]] = found[free[:number], v] = scores[:-1] - scores[-1]
        return found
