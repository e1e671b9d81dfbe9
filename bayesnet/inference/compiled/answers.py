"""Putting a question to a compiled program. Each function gives None where NumPy must answer it instead.

`by_numpy` is the time that NumPy would take, once a plan has shown that.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Mapping, Sequence

from bayesnet.inference.compiled.programs import Programs
from bayesnet.inference.numbers import FLOATS, Chance, measured, summed
from bayesnet.inference.planning.planner import Goal
from bayesnet.model.conditionals import Array, Scope
from bayesnet.model.evidence import Evidence

Positions = Sequence[int] | Mapping[int, int]  # a number for each of some variables
Best = tuple[Positions, Chance]


def posteriors(
    programs: Programs, goal: Goal, asked: Collection[int], evidence: Evidence, by_numpy: float = 0
) -> tuple[list[float], Positions, Chance] | None:
    """The posteriors end to end, where each variable's start, and the chance of the evidence."""
    program = programs.find(goal, evidence)
    if program is None or not programs.is_quicker(program.seconds, asked, evidence, by_numpy):
        return None
    out = program.run(program.evidence(*evidence.applied(programs.sizes)))
    if out is None:
        return None
    if program.seconds > programs.timing.planning and program.circuit.goal != goal:
        programs.charge(goal, evidence, program.seconds, by_program=True)
    values = out.ravel().tolist()
    exponent = int(values.pop())
    return values, program.starts, Chance.of(values.pop(), exponent)


def joint(programs: Programs, goal: Goal, evidence: Evidence) -> tuple[Array, Scope] | None:
    """The joint posterior, all 0 if the evidence is impossible, and the variables along its axes."""
    program, sizes = programs.find(goal, evidence), programs.sizes
    if program is None or not goal.kept:
        return None
    fixed, weights = evidence.applied(sizes)
    if program.circuit.goal == goal:
        out, axes = program.run(program.evidence(fixed, weights)), program.circuit.kept
        return None if out is None else (out[:-2].reshape([sizes[v] for v in axes]), axes)

    # The whole network's program gives the largest variable's posterior for each combination of the others.
    free = sorted([v for v in goal.kept if v not in fixed and sizes[v] > 1], key=sizes.__getitem__)
    shape = [sizes[v] for v in free]
    seconds = program.seconds * math.prod(shape[:-1])
    if not free or not programs.is_quicker(seconds, goal.kept, evidence):
        return None
    cases = [[*fixed.values(), *states] for states in itertools.product(*map(range, shape[:-1]))]
    out = program.run(program.cases([*fixed, *free[:-1]], cases, weights), only=range(free[-1], free[-1] + 1))
    if out is None:
        return None
    programs.charge(goal, evidence, seconds, by_program=True)
    table = FLOATS.times(measured(out[:-2]), measured(out[-2], out[-1]))
    return FLOATS.shares(table, summed(table)).T.reshape(shape), tuple(free)


def best(programs: Programs, evidence: Evidence, by_numpy: float = 0) -> Best | None:
    """Every variable's state in the most probable assignment, and its chance given the evidence.

    Only the program from `compile()` is used. It may break a tie differently from NumPy, and an answer
    should not change because a loop has compiled the network. It cannot sum out a gate's helpers first.
    """
    program = programs.asked_for()
    if program is None or evidence.do or programs.has_helpers:
        return None
    if not programs.is_quicker(program.seconds, range(len(programs.sizes)), evidence, by_numpy):
        return None
    loaded = program.evidence(*evidence.applied(programs.sizes))
    out = program.run(loaded, only=range(0))
    if loaded is None or out is None or not out[0, 0]:
        return None
    states, found = program.best(loaded)
    return states, found.given(Chance.of(out.item(0), int(out.item(1))))
