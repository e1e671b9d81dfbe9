"""Which arrows data can orient."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bayesnet.model.graph import parents_first


def unoriented(parents: Sequence[Sequence[int]]) -> list[tuple[int, int]]:
    """The arrows that point the other way in some graph with the same independences (Chickering, 1995)."""
    order = parents_first(parents, [""] * len(parents))
    places, compelled, free = np.argsort(order), [set[int]() for _ in parents], []
    for v in order:
        if own := set(parents[v]):
            last = max(own, key=places.__getitem__)
            if compelled[last] - own or own - {last, *parents[last]}:
                compelled[v] = own
            else:
                compelled[v] = compelled[last].copy()
                free += [(parent, v) for parent in own - compelled[v]]
    return sorted(free)
