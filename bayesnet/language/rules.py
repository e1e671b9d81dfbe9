"""The tables that `uniform_where` and `equals` describe."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from bayesnet.display import listed, quoted
from bayesnet.errors import InvalidNetworkError
from bayesnet.language.gates import YES_NO
from bayesnet.language.rule_syntax import FUNCTIONS, TRUTHS, Rule, Word, refusal
from bayesnet.language.rule_values import (
    Fault,
    Grid,
    arithmetic,
    as_number,
    as_truth,
    choice,
    constant,
    equality,
    label_of,
    mapped,
    numeral,
    whole,
)
from bayesnet.language.tables import Axis
from bayesnet.model.conditionals import Array, combination
from bayesnet.model.domains import Domain, domain_of
from bayesnet.model.labels import Labels, loose

MAX_RULE_WORK = 1_000_000_000

_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_TRUE, _FALSE = constant(True), constant(False)


def uniform_where(rule: Rule, own: Axis, parents: Sequence[Axis]) -> Array:
    """Rows that are uniform over the states of `own` that satisfy the rule."""
    walker = _Walker(rule, [*parents, own])
    result = walker.spread(walker.condition(rule.tree))
    allowed = result.where(lambda value: value is True).reshape(-1, len(own.domain.names))
    counts = allowed.sum(axis=1, keepdims=True)
    if not counts.all():
        where = _case(parents, int(counts.argmin()))
        raise refusal(rule.text, f"leaves {quoted(own.name)} no state{where}", "Loosen it, or add a state.")
    rows: Array = allowed / counts
    return rows


def equals(rule: Rule, name: str, domain: Domain | None, parents: Sequence[Axis]) -> tuple[Domain, Array]:
    """The states, declared or found, and the position of the one that each row makes certain."""
    walker = _Walker(rule, parents)
    values, codes = walker.spread(walker.value(rule.tree))
    first = np.full(len(values), len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    occurring = [code for code in np.argsort(first).tolist() if first[code] < len(codes)]
    domain = domain or domain_of(tuple(_states_of([values[code] for code in occurring])))
    by_number = {numeral(state): position for position, state in enumerate(domain.names)}
    positions = np.zeros(len(values), dtype=np.intp)
    for code in occurring:
        value = values[code]
        position = domain.find(label_of(value))
        if position is None and (position := by_number.get(as_number(value))) is None:  # type: ignore[arg-type]
            remedy = domain.unknown(label_of(value), "").remedy
            if isinstance(value, bool):
                remedy = "Leave out states to get yes and no, or write 'one' if condition else 'other'."
            problem = f"gives {quoted(label_of(value))}{_case(parents, int(first[code]))}"
            raise refusal(rule.text, f"{problem}, which is not a state of {quoted(name)}", remedy)
        positions[code] = position
    return domain, positions[codes]


def _states_of(results: list[Any]) -> Sequence[str]:
    if any(isinstance(r, bool) for r in results) and all(loose(label_of(r)) in TRUTHS for r in results):
        return YES_NO
    numbers: list[Any] = [as_number(result) for result in results]
    if any(isinstance(number, Fault) for number in numbers):
        return list(dict.fromkeys(map(label_of, results)))
    names = {n: label_of(r if isinstance(r, str) else n) for n, r in zip(numbers, results, strict=True)}
    return [names[number] for number in sorted(names)]


def _case(axes: Sequence[Axis], number: int) -> str:
    """` when A = x, B = y`, for the combination of states with this number."""
    parts = [f"{name} = {state}" for name, state in combination(axes, number)]
    return f" when {listed(parts)}" if parts else ""


class _Walker:
    """Works out a rule over every combination of the states of `axes`."""

    def __init__(self, rule: Rule, axes: Sequence[Axis]) -> None:
        self.rule, self.axes = rule, axes
        self.names = Labels(axis.name for axis in axes)
        self.work = 0
        # Variables with one state take no axis, as NumPy has only 64.
        self.shape = [len(axis.domain.names) for axis in axes if len(axis.domain.names) > 1]
        self.grids: list[Grid] = []
        later = len(self.shape)
        for _, domain in axes:
            size = len(domain.names)
            later -= size > 1
            codes = np.arange(size, dtype=np.int32).reshape([size] + [1] * later if size > 1 else [])
            self.grids.append(Grid(list(domain.names), codes))

    def spread(self, grid: Grid) -> Grid:
        """The grid with a code for each combination, in table order. Raises any fault in it."""
        grid = Grid(grid.values, np.broadcast_to(grid.codes, self.shape).ravel())
        faulty = grid.where(lambda value: isinstance(value, Fault))
        if faulty.any():
            case = int(faulty.argmax())
            fault = grid.values[grid.codes[case]]
            raise refusal(self.rule.text, fault.problem + _case(self.axes, case), fault.remedy)
        return grid

    def value(self, node: ast.expr) -> Grid:
        match node:
            case ast.Name() if node.id not in FUNCTIONS:
                return self._leaf(node)
            case ast.BoolOp(ast.And(), parts):
                return self._all([self.condition(part) for part in parts])
            case ast.BoolOp(_, parts):
                return self._any([self.condition(part) for part in parts])
            case ast.UnaryOp(ast.Not(), operand):
                return mapped(operator.not_, self.condition(operand))
            case ast.UnaryOp(sign, operand):
                operation = operator.sub if isinstance(sign, ast.USub) else operator.add
                return self._step(arithmetic(operation, constant(0), self.value(operand)))
            case ast.BinOp(left, sign, right):
                return self._step(arithmetic(_OPERATORS[type(sign)], self.value(left), self.value(right)))
            case ast.IfExp(test, body, other):
                return self._step(choice(self.condition(test), self.value(body), self.value(other)))
            case ast.Compare(left, signs, rights):
                return self._all(list(map(self._compare, [left, *rights], signs, rights)))
            case ast.Call(ast.Name("abs"), [argument], []):
                return mapped(abs, mapped(as_number, self.value(argument)))
            case ast.Call(ast.Name("min" | "max" as name), [ast.List(parts) | ast.Tuple(parts)], []) if parts:
                return self._extreme(name, parts)
            case ast.Call(ast.Name("min" | "max" as name), [_, _, *_] as parts, []):
                return self._extreme(name, parts)
        raise refusal(self.rule.text, "cannot be read")

    def condition(self, node: ast.expr) -> Grid:
        if not isinstance(leaf := self._written(node), Word | None):
            remedy = "Write out each comparison, as in Name == 'a' or Name == 'b'."
            raise refusal(self.rule.text, f"uses {quoted(str(leaf))} as true or false", remedy)
        return mapped(as_truth, self.value(node))

    def _step(self, grid: Grid) -> Grid:
        """Count the work of making a grid towards the limit, and return the grid."""
        self.work += grid.codes.size + 400 * len(grid.values)
        if self.work > MAX_RULE_WORK:
            problem = f"takes more than {MAX_RULE_WORK:,} steps to work out"
            raise refusal(self.rule.text, problem, "Split it between variables.")
        return grid

    def _all(self, tests: list[Grid]) -> Grid:
        return reduce(lambda left, right: self._step(choice(left, right, _FALSE)), tests)

    def _any(self, tests: list[Grid]) -> Grid:
        return reduce(lambda left, right: self._step(choice(left, _TRUE, right)), tests)

    def _extreme(self, name: str, parts: Sequence[ast.expr]) -> Grid:
        pick = min if name == "min" else max
        return reduce(lambda left, right: self._step(arithmetic(pick, left, right)), map(self.value, parts))

    def _written(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Name) and node.id[0] == "_":
            return self.rule.leaves[int(node.id[1:])]
        return None

    def _leaf(self, node: ast.Name) -> Grid:
        leaf = self._written(node)
        if not isinstance(leaf, Word):
            return constant(whole(leaf))
        if (position := self.names.find(leaf.text)) is not None:
            return self.grids[position]
        if loose(leaf.text) in TRUTHS:
            return constant(TRUTHS[loose(leaf.text)])
        error = self.names.unknown(leaf.text, "among the parents that the rule can use")
        remedy = f"{error.remedy.removesuffix('.')}. If it is another variable, add it to parents."
        if any(axis.domain.find(leaf.text) is not None for axis in self.axes):
            remedy = f"To name the state, put it in quotes: {quoted(leaf.text)}."
        raise InvalidNetworkError(error.problem, remedy, value=leaf.text)

    def _compare(self, left: ast.expr, sign: ast.cmpop, right: ast.expr) -> Grid:
        if type(sign) in _OPERATORS:
            return self._step(arithmetic(_OPERATORS[type(sign)], self.value(left), self.value(right)))
        others = [right]
        if isinstance(sign, ast.In | ast.NotIn):
            if not isinstance(right, ast.List | ast.Tuple | ast.Set) or not right.elts:
                raise refusal(self.rule.text, "has no list after in", "Write it like Name in ['a', 'b'].")
            others = right.elts
        grid = self.value(left)
        same = self._any([self._step(self._equal(left, grid, other, self.value(other))) for other in others])
        return same if isinstance(sign, ast.Eq | ast.In) else mapped(operator.not_, same)

    def _equal(self, left_node: ast.expr, left: Grid, right_node: ast.expr, right: Grid) -> Grid:
        if self._is_constant(left_node) and not self._is_constant(right_node):
            left_node, left, right_node, right = right_node, right, left_node, left
        word = self._written(left_node)
        subject = quoted(word.text) if isinstance(word, Word) else "what it is compared with"
        if self._is_constant(right_node):
            return self._has(left, right.values[0], subject)
        # Letter case is ignored unless it is all that tells two states of one side apart.
        sides = (left, right)
        alike = all(len(set(map(_loose_key, g.values))) == len(set(map(_key, g.values))) for g in sides)
        key = _loose_key if alike else _key
        keys = [set(map(key, side.values)) for side in sides]
        if keys[0].isdisjoint(keys[1]) and any(isinstance(k, str) for k in keys[0] | keys[1]):
            states = "; ".join(listed(side.labels()) for side in sides)
            remedy = "Give them the same states, or put a state's name in quotes."
            raise refusal(self.rule.text, f"compares things with no state in common ({states})", remedy)
        return equality(left, right, key)

    def _is_constant(self, node: ast.expr) -> bool:
        leaf = self._written(node)
        return self.names.find(leaf.text) is None if isinstance(leaf, Word) else leaf is not None

    def _has(self, grid: Grid, wanted: Any, subject: str) -> Grid:
        """Where the grid equals a constant. A state that it never has is an error, being likely misspelt."""
        domain = Domain(dict.fromkeys(grid.labels()))
        if isinstance(wanted, str | bool) and (position := domain.find(wanted)) is not None:
            return mapped(lambda value: label_of(value) == domain.names[position], grid)
        numbers = [as_number(value) for value in grid.values]
        if (isinstance(wanted, str) and domain.names) or all(isinstance(n, Fault) for n in numbers):
            error = domain.unknown(label_of(wanted), f"a state of {subject}")
            raise InvalidNetworkError(error.problem, error.remedy, value=label_of(wanted))
        return mapped(lambda value: as_number(value) == wanted, grid)


def _key(value: Any) -> object:
    number = as_number(value)
    return value if isinstance(number, Fault) else number


def _loose_key(value: Any) -> object:
    key = _key(value)
    return TRUTHS.get(loose(key), loose(key)) if isinstance(key, str) else key
