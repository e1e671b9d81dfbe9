"""Columns as whole numbers, which is all that scoring and learning need of a table."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from bayesnet.model.conditionals import Array

BLANK = -1

Place = Callable[[int], str]  # how a message names the row at this position


class Dataset(NamedTuple):
    """For each column: its name, its distinct values, and each row's position among those, or BLANK."""

    names: Sequence[Any]
    states: Sequence[Sequence[Any]]
    codes: Sequence[Array]
    place: Place


def code_type(states: int) -> np.dtype[Any]:
    """The smallest integer type that holds BLANK and a position among this many states."""
    return np.min_scalar_type(-max(states, 1))


def recoded(codes: Array, new: Sequence[int]) -> Array:
    """`codes` with `new[i]` in place of each i."""
    if list(new) == list(range(len(new))):
        return codes
    # As an index, BLANK takes the last entry.
    return np.array([*new, BLANK], code_type(max(new) + 1)).take(codes)


def joined(pieces: Iterable[Dataset]) -> Dataset:
    """One or more datasets with the same columns, one below the other."""
    parts = list(pieces)
    states, codes = [], []
    for column in range(len(parts[0].names)):
        known: dict[Any, int] = {}
        renumbered = [[known.setdefault(state, len(known)) for state in p.states[column]] for p in parts]
        own = list(map(recoded, (part.codes[column] for part in parts), renumbered, strict=True))
        codes.append(own[0] if len(own) == 1 else np.concatenate(own))
        states.append(tuple(known))
    places = [part.place for part in parts]
    starts = list(accumulate((len(part.codes[0]) for part in parts if part.codes), initial=0))

    def place(row: int) -> str:
        piece = bisect_right(starts, row) - 1
        return places[piece](row - starts[piece])

    return Dataset(parts[0].names, states, codes, place)
