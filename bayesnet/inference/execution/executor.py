"""Running a plan with NumPy: forward for the total, backward for its gradients, down for an assignment.

The backward pass is reverse-mode differentiation (Darwiche, "A differential approach to inference in
Bayesian networks"): at any node, value times gradient is the joint of its scope and the evidence.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from bayesnet.inference.numbers import Arithmetic, Scaled, combined, in_proportion
from bayesnet.inference.planning.plan import Operand, Plan
from bayesnet.model.conditionals import Array

# The operands of the steps that will be visited again, by the node that each step makes.
Tape = dict[int, tuple[Scaled, Scaled]]
Tick = Callable[[int], None] | None


def forward(
    plan: Plan,
    inputs: Sequence[Scaled],
    arithmetic: Arithmetic,
    taped: Container[int] = (),
    tick: Tick = None,
) -> tuple[Scaled, Tape]:
    """The plan's result, and the operands of the steps that make the nodes in `taped`."""
    ones = {shape: (np.ones(shape, arithmetic.dtype), 1.0, 0) for shape in set(plan.units)}
    tables: list[Any] = [*inputs, *map(ones.__getitem__, plan.units)]
    tape: Tape = {}
    for node, (left, right, _, shape, maximise) in enumerate(plan.steps, len(tables)):
        source, _, axes, stacked = left
        (array, least, exponent), tables[source] = tables[source], None
        a = (array.transpose(axes) if axes else array).reshape(stacked), least, exponent
        source, _, axes, stacked = right
        (array, least, exponent), tables[source] = tables[source], None
        b = (array.transpose(axes) if axes else array).reshape(stacked), least, exponent
        if node in taped:
            tape[node] = a, b
        array, least, exponent = arithmetic.contract(a, b, maximise)
        tables.append((array.reshape(shape), least, exponent))
        if tick:
            tick(a[0].size + b[0].size)
    return tables[-1], tape


def weighted_sum(plan: Plan, tape: Tape, terms: Mapping[int, Scaled], arithmetic: Arithmetic) -> Scaled:
    """The plan's result with each case weighted by the sum of the `terms`, which stand at inputs of ones.

    That is the derivative at t = 0 of the result with 1 + t × term at each, so it follows the product rule.
    """
    found, inputs = dict(terms), plan.inputs
    for node, (a, b) in tape.items():
        left, right, _, shape, _ = plan.steps[node - inputs]
        total = None
        for operand in left, right:
            if operand.node in found:
                array, least, exponent = found.pop(operand.node)
                own = (array.transpose(operand.axes) if operand.axes else array).reshape(operand.shape)
                pair = ((own, least, exponent), b) if operand is left else (a, (own, least, exponent))
                array, least, exponent = arithmetic.contract(*pair)
                part = array.reshape(shape), least, exponent
                total = combined(np.add, total, part) if total else part
        if total:
            found[node] = total
    return found[len(plan.scopes) - 1]


def backward(
    plan: Plan,
    tape: Tape,
    arithmetic: Arithmetic,
    taped: Container[int],
    tick: Tick = None,
    weights: Scaled | None = None,
) -> Iterator[tuple[Operand, Scaled, Scaled]]:
    """Each node in `taped` with its value and gradient, laid out as an operand. Uses up the tape.

    The gradient is that of the sum of the result's entries, times their `weights` if they have any.
    """
    inputs, contract = plan.inputs, arithmetic.contract
    gradients = {len(plan.scopes) - 1: weights or (np.ones(plan.entries[-1], arithmetic.dtype), 1.0, 0)}
    while tape:
        node, (a, b) = tape.popitem()
        left, right, _, _, _ = plan.steps[node - inputs]
        array, least, exponent = gradients.pop(node)
        above = array.reshape(left.shape[0], left.shape[1], right.shape[2]), least, exponent
        for operand in left, right:
            if operand.node in taped:
                if operand is left:
                    value, gradient = a, contract(above, (b[0].mT, b[1], b[2]))
                else:
                    value, gradient = b, contract((a[0].mT, a[1], a[2]), above)
                yield operand, value, gradient
                if operand.node >= inputs:
                    if operand.axes is not None:
                        shape = plan.steps[operand.node - inputs].shape
                        gradient = restored(operand, gradient[0], shape), gradient[1], gradient[2]
                    gradients[operand.node] = gradient
        if tick:
            tick(a[0].size + b[0].size)


def restored(operand: Operand, array: Array, shape: Sequence[int]) -> Array:
    """An array laid out as `operand`, back in the axes and `shape` of the node itself."""
    axes = operand.axes
    if axes is None:
        return array.reshape(shape)
    return array.reshape([shape[axis] for axis in axes]).transpose([*map(axes.index, range(len(axes)))])


def descend(
    plan: Plan,
    tape: Tape,
    sizes: Sequence[int],
    arithmetic: Arithmetic,
    choose: Callable[[Array], Any],
    kept: Mapping[int, Any] | None = None,
) -> dict[int, Any]:
    """States for the variables that the taped steps eliminate, the last to go first.

    `choose` picks a position along the last axis of the terms of a sum. It may pick many at once.
    `kept` has the states of the result's variables.
    """
    states: dict[int, Any] = dict(kept or {})
    for node in reversed(tape):
        left, right, summed, _, _ = plan.steps[node - plan.inputs]
        if not summed:
            continue
        row = column = 0
        for variable in left.scope[: -len(summed)]:
            row = row * sizes[variable] + states[variable]
        for variable in right.scope:
            if variable not in summed:
                column = column * sizes[variable] + states[variable]
        (a, a_least, _), (b, b_least, _) = tape[node]
        batch, row = divmod(row, left.shape[1])
        ours, theirs = (a[batch, row], a_least, 0), (b.mT[batch, column % right.shape[2]], b_least, 0)
        chosen = choose(in_proportion(arithmetic.times(ours, theirs)))
        for variable in reversed(summed):
            chosen, states[variable] = divmod(chosen, sizes[variable])
    return states
