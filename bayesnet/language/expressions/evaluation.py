"""Working out a bound expression over every combination of its variables' states."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from bayesnet.display import listed, quoted
from bayesnet.errors import InvalidNetworkError
from bayesnet.language.expressions import grids
from bayesnet.language.expressions.arithmetic import TRUTHS, Fault, as_number, as_truth, label_of, settled
from bayesnet.language.expressions.grids import Grid, Result, as_grid, choice, mapped, single
from bayesnet.language.expressions.syntax import ORDERINGS, Expression, Node
from bayesnet.model.domains import Domain
from bayesnet.model.labels import loose
from bayesnet.model.values import numeral

MAX_WORK = 1_000_000_000


_TRUE, _FALSE = single(True), single(False)
_NEED_PRECISION = (*ORDERINGS, "//", "%", "floor", "ceil", "choose")


class Operand(NamedTuple):
    """A variable, as an expression meets it. One with bins has `amounts`: points across them."""

    name: str
    domain: Domain | None  # None for a helper
    states: Grid
    amounts: Result | None = None


class Evaluator:
    """Evaluates parts of one expression, and counts their work towards the limit."""

    def __init__(self, expression: Expression) -> None:
        self.refusal = expression.refusal
        self.operands: Mapping[int, Operand] = {}  # by slot
        self._work = 0

    def value(self, node: Node, precise: bool = True) -> Result:
        """Unless it is to be `precise`, a result with very many values is left to floats."""
        op, parts = node.op, node.parts
        if op == "constant":
            return single(node.value)
        if op in ("variable", "amount"):
            _, _, states, amounts = self.operands[node.value]
            return states if op == "variable" or amounts is None else amounts
        if op == "lookup":
            return self._lookup(node)
        if op in ("and", "or"):
            return self._joined(op, map(self.condition, parts))
        if op in ("not", "truth"):
            return mapped(lambda holds: holds == (op == "truth"), self.condition(parts[0]))
        if op == "in":
            left = self.value(parts[0])
            return self._joined("or", (self._equal(parts[0], left, other) for other in parts[1:]))
        if op == "if":
            chosen, other = self.value(parts[0], precise), self.value(parts[2], precise)
            return self._counted(choice(self.condition(parts[1]), chosen, other))
        precise = precise or op in _NEED_PRECISION
        result = self.value(parts[0], precise)
        if len(parts) == 1:
            return self._counted(grids.function(op, result, precise))
        for part in parts[1:]:
            result = self._counted(self._arithmetic(op, result, self.value(part, precise), precise))
        return result

    def condition(self, node: Node) -> Grid:
        return mapped(as_truth, as_grid(self.value(node)))

    def _counted[Counted: Result](self, result: Counted) -> Counted:
        self._work += (
            result.codes.size + 400 * len(result.values) if isinstance(result, Grid) else result.size
        )
        if self._work > MAX_WORK:
            raise self.refusal(
                f"takes more than {MAX_WORK:,} steps to work out", "Split it between variables."
            )
        return result

    def _lookup(self, node: Node) -> Result:
        """Its `value` has a result for each combination of its variables' states."""
        positions: Any = np.zeros((), np.intp)
        for part in node.parts:
            states = self.operands[part.value].states
            positions = positions * len(states.values) + states.codes
        if type(node.value[0]) is float:
            return np.asarray(np.array(node.value)[positions])
        return grids.grid_of(node.value, positions)

    def _joined(self, op: str, tests: Iterable[Grid]) -> Grid:
        def join(left: Grid, right: Grid) -> Grid:
            sides = (right, _FALSE) if op == "and" else (_TRUE, right)
            return as_grid(self._counted(choice(left, *sides)))

        return reduce(join, tests)

    def _arithmetic(self, op: str, left: Result, right: Result, precise: bool) -> Result:
        if isinstance(left, Grid) and isinstance(right, Grid):
            if op == "^" and all(loose(label) in TRUTHS for side in (left, right) for label in side.labels()):
                raise self.refusal("uses ^ on yes and no", "For one or the other but not both, write !=.")
            if (scale := left.scale or right.scale) and op in (*ORDERINGS, "min", "max"):
                found = as_grid(
                    grids.arithmetic(op, self._ranks(left, scale), self._ranks(right, scale), True)
                )
                return (
                    found if op in ORDERINGS else mapped(scale.names.__getitem__, found)._replace(scale=scale)
                )
        return grids.arithmetic("**" if op == "^" else op, left, right, precise)

    def _ranks(self, grid: Grid, scale: Domain) -> Grid:
        if grid.scale and grid.scale.names != scale.names:
            scales = "; ".join(listed(own.names) for own in (scale, grid.scale))
            raise self.refusal(f"compares two different scales ({scales})", "Give both the same scale.")
        return mapped(lambda value: _state(scale, label_of(value), "the scale"), grid)

    def _equal(self, node: Node, grid: Result, other_node: Node) -> Grid:
        other = self.value(other_node)
        if not isinstance(grid, Grid) or not isinstance(other, Grid):
            return as_grid(grids.arithmetic("==", grid, other, precise=True))
        if node.op == "constant" != other_node.op:
            node, grid, other_node, other = other_node, other, node, grid
        if other_node.op == "constant" and not isinstance(other_node.value, Fault):
            return self._has(
                grid, other_node.value, self.operands[node.value] if node.op == "variable" else None
            )
        # Letter case is ignored unless it is all that tells two states of one side apart.
        sides, loose_key = (grid, other), partial(_key, is_loose=True)
        alike = all(len(set(map(loose_key, g.values))) == len(set(map(_key, g.values))) for g in sides)
        key = loose_key if alike else _key
        keys = [set(map(key, side.values)) for side in sides]
        if keys[0].isdisjoint(keys[1]) and any(isinstance(k, str) for k in keys[0] | keys[1]):
            states = "; ".join(listed(side.labels()) for side in sides)
            remedy = "Give them the same states, or put a state's name in quotes."
            raise self.refusal(f"compares things with no state in common ({states})", remedy)
        return self._counted(grids.equality(grid, other, key))

    def _has(self, grid: Grid, wanted: Any, variable: Operand | None) -> Grid:
        """Where the grid equals a constant. A state that it never has is an error, being likely misspelt."""
        domain = (variable and variable.domain) or grid.scale or Domain(dict.fromkeys(grid.labels()))
        subject = quoted(variable.name) if variable and variable.domain else "what it is compared with"
        numbers = [settled(as_number(value)) for value in grid.values]
        has_numbers = not all(isinstance(number, Fault) for number in numbers)
        if isinstance(wanted, bool) and has_numbers and domain.find(wanted) is None:
            wanted = int(wanted)
        if domain.names and (isinstance(wanted, str | bool) or not has_numbers):
            state = domain.names[_state(domain, label_of(wanted), subject)]
            return mapped(lambda value: label_of(value) == state, grid)
        return mapped(lambda value: settled(as_number(value)) == settled(wanted), grid)


def _state(domain: Domain, label: str, subject: str) -> int:
    position = domain.find(label)
    if position is None:
        error = domain.unknown(label, f"a state of {subject}")
        raise InvalidNetworkError(error.problem, error.remedy, value=label)
    return position


def _key(value: Any, is_loose: bool = False) -> object:
    if not isinstance(value, str):
        return settled(value)
    if not is_loose:
        return value if (number := numeral(value)) is None else number
    return loose(value) if isinstance(number := as_number(value), Fault) else number  # type: ignore[assignment]
