"""Running a plan with NumPy: forward for the total, backward for its gradients, down for an assignment.

The backward pass is reverse-mode differentiation (Darwiche, "A differential approach to inference in
Bayesian networks"): at any node, value times gradient is the joint of its scope and the evidence.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Sequence
from typing import Any

import numpy as np

from bayesnet.inference.arithmetic import Arithmetic
from bayesnet.inference.plan import Operand, Plan
from bayesnet.model.conditionals import Array

# The operands of the steps that will be visited again, by the node that each step makes.
Tape = dict[int, tuple[Array, Array]]
Tick = Callable[[int], None] | None


def forward(
    plan: Plan,
    inputs: Sequence[Array],
    arithmetic: Arithmetic,
    taped: Container[int] = (),
    maximise: bool = False,
    tick: Tick = None,
) -> tuple[Array, Tape]:
    """The plan's result, and the operands of the steps that make the nodes in `taped`."""
    ones = {shape: np.full(shape, arithmetic.one, arithmetic.dtype) for shape in set(plan.units)}
    values: list[Any] = [*inputs, *map(ones.__getitem__, plan.units)]
    contract, switch = arithmetic.contract, len(values) + plan.sums if maximise else -1
    tape: Tape = {}
    for node, (left, right, _, shape) in enumerate(plan.steps, len(values)):
        source, _, axes, stacked = left
        a, values[source] = values[source], None
        a = (a.transpose(axes) if axes else a).reshape(stacked)
        source, _, axes, stacked = right
        b, values[source] = values[source], None
        b = (b.transpose(axes) if axes else b).reshape(stacked)
        if node in taped:
            tape[node] = a, b
        if node == switch:
            contract = arithmetic.maximise
        values.append(contract(a, b).reshape(shape))
        if tick:
            tick(a.size + b.size)
    return values[-1], tape


def backward(
    plan: Plan, tape: Tape, arithmetic: Arithmetic, visited: Container[int], tick: Tick = None
) -> Iterator[tuple[Operand, Array, Array]]:
    """Each node in `visited` with its value and gradient, laid out as an operand. Uses up the tape."""
    inputs, contract = plan.inputs, arithmetic.contract
    gradients = {len(plan.scopes) - 1: np.full(1, arithmetic.one, arithmetic.dtype)}
    while tape:
        node, (a, b) = tape.popitem()
        left, right, _, _ = plan.steps[node - inputs]
        above = gradients.pop(node).reshape(left.shape[0], left.shape[1], right.shape[2])
        for operand, value in ((left, a), (right, b)):
            if operand.node in visited:
                gradient = contract(above, b.mT) if operand is left else contract(a.mT, above)
                yield operand, value, gradient
                if operand.node >= inputs:
                    if operand.axes is not None:
                        gradient = restored(operand, gradient, plan.steps[operand.node - inputs].shape)
                    gradients[operand.node] = gradient
        if tick:
            tick(a.size + b.size)


def restored(operand: Operand, array: Array, shape: Sequence[int]) -> Array:
    """An array laid out as `operand`, back in the axes and `shape` of the node itself."""
    axes = operand.axes
    if axes is None:
        return array.reshape(shape)
    return array.reshape([shape[axis] for axis in axes]).transpose([*map(axes.index, range(len(axes)))])


def descend(
    plan: Plan, tape: Tape, sizes: Sequence[int], arithmetic: Arithmetic, choose: Callable[[Array], Any]
) -> dict[int, Any]:
    """States for the variables that the taped steps eliminate, the last to go first.

    `choose` picks a position along the last axis of the terms of a sum. It may pick many at once.
    """
    states: dict[int, Any] = {}
    for node in reversed(tape):
        left, right, summed, _ = plan.steps[node - plan.inputs]
        if not summed:
            continue
        row = column = 0
        for variable in left.scope[: -len(summed)]:
            row = row * sizes[variable] + states[variable]
        for variable in right.scope:
            if variable not in summed:
                column = column * sizes[variable] + states[variable]
        a, b = tape[node]
        batch, row = divmod(row, left.shape[1])
        chosen = choose(arithmetic.times(a[batch, row], b.mT[batch, column % right.shape[2]]))
        for variable in reversed(summed):
            chosen, states[variable] = divmod(chosen, sizes[variable])
    return states
