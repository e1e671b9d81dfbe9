"""The loop that draws one step of a sequence after another, as plain Python. `kernels.py` compiles it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayesnet.model.conditionals import Array

NUMBA_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}


def draw_steps(links: Any, stand_ins: Array, states: Array, uniforms: Array, out: Array) -> None:
    """Fill a column of `out` for each row of `uniforms`, going on from the `states` of the step before.

    A link is a table of running totals. Its row in `spans` has where that starts, its width, and where its
    given variables start, its drawn ones start and those end in `members`, which has positions and sizes.
    """
    spans, members, totals = links
    for t in range(len(uniforms)):
        for pair in range(len(stand_ins)):
            states[stand_ins[pair, 1]] = states[stand_ins[pair, 0]]
        for link in range(len(spans)):
            row, width = 0, spans[link, 1]
            for member in range(spans[link, 2], spans[link, 3]):
                row = row * members[member, 1] + states[members[member, 0]]
            start, drawn = spans[link, 0] + row * width, 0
            while width > 1:
                half = width // 2
                drawn += half * (totals[start + drawn + half - 1] <= uniforms[t, link])
                width -= half
            for member in range(spans[link, 4] - 1, spans[link, 3], -1):
                drawn, states[members[member, 0]] = divmod(drawn, members[member, 1])
            states[members[spans[link, 3], 0]] = drawn
        for v in range(len(out)):
            out[v, t] = states[v]
