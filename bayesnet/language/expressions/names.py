"""Binding the words of an expression to parameters and variables, and working out its constant parts."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import count, takewhile
from typing import Any

from bayesnet.display import quoted
from bayesnet.errors import InvalidNetworkError, warn
from bayesnet.language.expressions.arithmetic import ARITHMETIC, TRUTHS, as_number, calculate
from bayesnet.language.expressions.syntax import AGGREGATES, Expression, Node, constant
from bayesnet.language.fields import find_variable
from bayesnet.model.labels import Labels, loose
from bayesnet.model.time import previous, within_previous
from bayesnet.model.values import whole

MAX_TERMS = 2_000_000
OWN = -1  # the slot of the variable that is being defined

NO_VARIABLES = Labels(())
_JOINED_BY = {"sum": "+", "count": "+", "any": "or", "all": "and", "min": "min", "max": "max"}


def copies_of(variables: Labels, name: str) -> list[str]:
    """`Die_1`, `Die_2` and so on for `Die`, if that is no variable itself."""
    if name not in variables.positions and (inner := within_previous(name)):
        own = [name for name in map(within_previous, variables.names) if name]
        return [*map(previous, copies_of(Labels(own), inner))] if variables.find(name) is None else []
    first = None if name in variables.positions else variables.find(f"{name}_1")
    if first is None or variables.find(name) is not None:
        return []
    stem = variables.names[first][:-1]
    return list(takewhile(variables.positions.__contains__, (f"{stem}{number}" for number in count(1))))


class Names:
    """The parameters and variables that expressions may use.

    It notes the parameters `used`, and gives each variable that is named the next of the `slots`.
    """

    def __init__(self, values: Mapping[str, Any], variables: Labels = NO_VARIABLES) -> None:
        self.values, self.labels, self.variables = values, Labels(values), variables
        self.start()

    def start(self, name: str = "", parents: Sequence[str] = ()) -> None:
        """Begin the declaration of `name`. The `parents` that it lists take the first slots."""
        self.name, self.used = name, set[str]()
        self.slots = {parent: slot for slot, parent in enumerate(parents)} if parents else {}

    def bound(
        self,
        expression: Expression,
        *,
        with_own: bool = False,
        closed: bool = False,
        by_spelling: bool = False,
    ) -> Expression:
        """The expression with slots and constants for its words. Raises InvalidNetworkError.

        It may name the variable being declared if `with_own`, and no variable that lacks a slot if `closed`.
        A name that fits both is a parameter in a number, and a variable in a rule. With `by_spelling`, one
        that differs from either in letter case is the other.
        """
        binder = _Binder(self, expression, with_own, Labels(self.slots) if closed else None, by_spelling)
        return Expression(expression.text, binder.bound(expression.tree, None), expression.is_rule)


class _Binder:
    def __init__(
        self, names: Names, expression: Expression, with_own: bool, parents: Labels | None, by_spelling: bool
    ) -> None:
        self.names, self.expression, self.with_own, self.by_spelling = (
            names,
            expression,
            with_own,
            by_spelling,
        )
        self.variables, self.is_closed = names.variables if parents is None else parents, parents is not None
        self.copies: dict[str, list[str]] = {}
        self.aggregates: dict[int, Node] = {}
        self.terms = 0

    def bound(self, node: Node, copy: int | None) -> Node:
        """`copy` says which copy a repeated variable stands for, inside an aggregate."""
        op = node.op
        if op == "constant":
            return node
        if op == "word":
            return self._word(node.value, copy)
        if op == "list":
            raise self.expression.refusal("cannot be read", "A list belongs after in, or in an aggregate.")
        if op in AGGREGATES and not (copy is not None and _is_pairwise(node)):
            if id(node) not in self.aggregates:
                self.aggregates[id(node)] = self._aggregate(node)
            return self.aggregates[id(node)]
        parts = [self.bound(part, copy) for part in node.parts]
        if op == "ratio":
            if parts[0].slots or isinstance(parts[1].value, str):
                remedy = "Write it like Name in ['a', 'b'], or divide with /."
                raise self.expression.refusal("has no list after in", remedy)
            op, parts = "*", [parts[0], _folded("inv", parts[1:])]
        return _folded(op, parts, node.value)

    def _aggregate(self, node: Node) -> Node:
        terms = []
        for part in node.parts:
            counts = {len(self._copies(word)): word for word in _words(part) if self._copies(word)}
            if len(counts) > 1:
                sizes = " and ".join(f"{size:,} of {quoted(word)}" for size, word in counts.items())
                raise self.expression.refusal(f"pairs the copies {sizes}", "Repeat them equally often.")
            self.terms += part.size * max(counts, default=1)
            if self.terms > MAX_TERMS:
                raise self.expression.refusal(f"has more than {MAX_TERMS:,} terms", "Use fewer copies.")
            terms += [self.bound(part, copy) for copy in range(max(counts, default=1))]
        if node.op == "count":
            terms = [Node("truth", [term]) for term in terms]
        if len(terms) == 1 and node.op not in ("min", "max"):
            terms.append(constant(node.op == "all" if node.op in ("any", "all") else 0))
        return terms[0] if len(terms) == 1 else _folded(_JOINED_BY[node.op], terms)

    def _copies(self, word: str) -> list[str]:
        if word not in self.copies:
            is_other = word in self.names.values or (self.with_own and word == self.names.name)
            self.copies[word] = [] if is_other else copies_of(self.variables, word)
        return self.copies[word]

    def _word(self, word: str, copy: int | None) -> Node:
        if copy is not None and (copies := self._copies(word)):
            return self._variable(copies[copy])
        names, is_rule = self.names, self.expression.is_rule
        is_settled = word in names.values and not is_rule
        variable, parameter = None if is_settled else self._variable_named(word), names.labels.find(word)
        parameter_name = None if parameter is None else names.labels.names[parameter]
        if variable is not None and parameter_name is not None:
            winner, loser = (variable, parameter_name) if is_rule else (parameter_name, variable)
            if word == loser != winner and self.by_spelling:
                is_rule = not is_rule
            elif word == loser != winner:
                warn(
                    f"In {quoted(self.expression.text)}, {quoted(word)} is read as the "
                    f"{'variable' if is_rule else 'parameter'} {quoted(winner)}. Rename one of the two."
                )
        if variable is not None and (is_rule or parameter_name is None):
            return self._variable(variable)
        # A number that is just yes or no is more likely a state in the wrong place.
        is_truth = loose(word) in TRUTHS and (is_rule or self.expression.tree.op != "word")
        if is_truth and (is_rule or parameter_name is None):
            return constant(TRUTHS[loose(word)])
        if parameter_name is None:
            raise self._unknown(word)
        names.used.add(parameter_name)
        return constant(whole(names.values[parameter_name]))

    def _variable_named(self, word: str) -> str | None:
        own, variables = self.names.name, self.variables
        if not variables.names and not self.with_own:
            return None
        is_own = word == own or (word not in variables.positions and loose(word) == loose(own))
        if is_own and (self.with_own or not self.is_closed):
            return own if self.with_own else None
        position = variables.find(word)
        return None if position is None else variables.names[position]

    def _variable(self, name: str) -> Node:
        slots = self.names.slots
        return Node("variable", (), OWN if name == self.names.name else slots.setdefault(name, len(slots)))

    def _unknown(self, word: str) -> InvalidNetworkError:
        names, text = self.names, self.expression.text
        if loose(word) == loose(names.name):
            remedy = "To give each of its states a number by a formula, write weight."
            return InvalidNetworkError(f"{quoted(word)} cannot depend on itself", remedy, value=word)
        near = names.labels.unknown(word, "a parameter")
        try:
            find_variable(names.variables, word)
            problem = f"{quoted(word)} is not among the parents that the rule can use"
            return InvalidNetworkError(
                problem, "If it is a state, put it in quotes, or else add it to parents.", value=word
            )
        except InvalidNetworkError as error:
            if within_previous(word):
                return error
            is_near = copies_of(names.variables, word) or error.remedy.startswith("Did you mean")
            if self.expression.is_rule:
                remedy = near.remedy if near.suggestions and not is_near else error.remedy
                error.remedy = "If it is a state, put it in quotes. " * (not self._copies(word)) + remedy
                return error
            remedy = "Write a number such as 0.85 or 85%, or declare the name under parameters."
            if re.search(r"[=!]=|≠|\bin\b *[\[(]", text):
                remedy = "If it is a state, put it in quotes. If it is a number, declare it under parameters."
            remedy = near.remedy if near.suggestions else error.remedy if is_near else remedy
        if loose(word) == "rest":
            remedy = "rest stands alone, for one entry of a row."
        return InvalidNetworkError(f"{quoted(word)} is neither a number nor a parameter", remedy, value=text)


def _is_pairwise(node: Node) -> bool:
    """Inside an aggregate, `min(Loss, cap)` is about one copy at a time, and `min(Loss)` about them all."""
    return node.op in ("min", "max") and len(node.parts) > 1


def _words(node: Node) -> Iterator[str]:
    """The words that are not inside an aggregate of their own."""
    waiting = [node]
    for own in waiting:
        if own.op == "word":
            yield own.value
        elif own.op not in AGGREGATES or _is_pairwise(own):
            waiting += own.parts


def _folded(op: str, parts: Sequence[Node], value: Any = None) -> Node:
    """The node, or its result if it is arithmetic on constants."""
    own = "**" if op == "^" else op
    if own not in ARITHMETIC or any(part.op != "constant" for part in parts):
        return Node(op, parts, value)
    numbers = [as_number(part.value) for part in parts]
    if len(numbers) == 1:
        return constant(calculate(own, numbers[0]))
    return constant(reduce(lambda left, right: calculate(own, left, right), numbers))
