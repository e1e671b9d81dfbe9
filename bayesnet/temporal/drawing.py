"""Drawing a sequence. Each factor of a step, in order, gives some variables from those already drawn."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bayesnet.inference.compiled import draw_loops
from bayesnet.inference.compiled.choosing import loops_for
from bayesnet.inference.factors import Factors
from bayesnet.model.conditionals import Array, Table
from bayesnet.model.evidence import Forced
from bayesnet.model.graph import Model

_UNIFORMS_AT_ONCE = 1 << 20


def drawn_steps(
    model: Model, count: int, forced: Mapping[int, Forced], random: np.random.Generator, kind: Any
) -> Iterator[Array]:
    """The codes of a sequence, a block at a time; at least one block. `forced` holds at every step."""
    assert model.time is not None
    constants = model.positions(model.time.constants)
    first, later = (Factors(_with_forced(own, forced)) for own in (model.first_step(), model))
    stand_ins = np.array([*model.stand_ins.items()], np.int64).reshape(-1, 2)
    states = np.zeros(max(len(first.sizes), len(later.sizes)), np.int64)
    links = _links(first, set()), _links(later, {*constants, *model.stand_ins.values()})
    loops, done = loops_for(draw_loops, 10 * count * len(states)), 0
    if not count:
        yield np.empty((model.own, 0), kind)
    while done < count:
        own = links[done > 0]
        steps = min(count - done, _UNIFORMS_AT_ONCE // len(states) + 1) if done else 1
        out = np.empty((model.own, steps), kind)
        loops.draw_steps(own, stand_ins, states, random.random((steps, len(own[0]))), out)
        done += steps
        yield out


def _with_forced(model: Model, forced: Mapping[int, Forced]) -> Model:
    variables = [*model.variables]
    for v, to in forced.items():
        row = np.arange(model.sizes[v]) == to if isinstance(to, int) else to
        variables[v] = replace(variables[v], parents=(), conditional=Table(np.array([row], float)))
    return replace(model, variables=tuple(variables))


def _links(factors: Factors, known: set[int]) -> tuple[Array, Array, Array]:
    """As `draw_steps` takes them. The `known` variables are not drawn."""
    spans, members, totals, start = [], list[tuple[int, int]](), [np.empty(0)], 0
    for scope, (table, _, _) in factors.of([v for v in factors.model.order if v not in known]):
        if drawn := [v for v in scope if v not in known]:
            given, width = [v for v in scope if v in known], math.prod(factors.sizes[v] for v in drawn)
            running = table.transpose([*map(scope.index, given + drawn)]).reshape(-1, width).cumsum(axis=1)
            # Dividing makes the last possible state end at exactly 1, so rounding never picks a later one.
            totals.append((running / np.where(running[:, -1:] > 0, running[:, -1:], 1)).ravel())
            spans.append([start, width, len(members), len(members) + len(given), len(members) + len(scope)])
            members += [(v, factors.sizes[v]) for v in given + drawn]
            start += table.size
            known.update(drawn)
    return (
        np.array(spans, np.int64).reshape(-1, 5),
        np.array(members, np.int64).reshape(-1, 2),
        np.concatenate(totals),
    )
