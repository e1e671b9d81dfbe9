"""Another tool's network on its way to a model. Each reader fills in a `Draft`, which checks it."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import zip_longest
from operator import lt
from typing import Literal

import numpy as np

from bayesnet.display import listed, quoted
from bayesnet.errors import InvalidNetworkError, warn
from bayesnet.formats.findings import Findings, kept_and_lost
from bayesnet.language.fields import repeated
from bayesnet.model.bins import Bins
from bayesnet.model.conditionals import (
    MAX_TABLE_ENTRIES,
    ROW_TOLERANCE,
    Array,
    Conditional,
    Table,
    combination,
    rescaled,
)
from bayesnet.model.decisions import Choice
from bayesnet.model.domains import Domain, domain_of
from bayesnet.model.graph import Model
from bayesnet.model.labels import Labels
from bayesnet.model.utilities import MAX_UTILITY, Amounts, Term, Utility
from bayesnet.model.variable import Variable

# Tools that print two or three digits leave rows this far from 1.
ROUNDING_TOLERANCE = 0.01 + 1e-12
# What tools write when a network has no name.
_UNTITLED = {"unknown", "unnamed", "unnamedbn", "anonymousbn", "no_name", "none"}


@dataclass(slots=True)
class Node:
    """A variable while its file is being read. `Draft.line_at` turns `at` and `table_at` into lines."""

    name: str
    states: tuple[str, ...]
    domain: Domain
    at: int
    title: str = ""
    description: str = ""
    unit: str = ""
    parents: tuple[Node, ...] = ()
    height: int = 0  # the number of rows that the parents call for
    rows: Array | None = None
    kind: type[Conditional] = Table
    table_at: int = 0
    row_at: Callable[[int], int] | None = None
    role: Literal["chance", "decision", "utility"] = "chance"  # a utility has one column, of amounts

    @property
    def is_certain(self) -> bool:
        """Whether it is a variable with one state, which needs no table."""
        return len(self.states) == 1 and self.role != "utility"

    def set_bins(self, edges: Sequence[float]) -> None:
        """Make its states the bins between these edges, if there is one for each and all rise or all fall."""
        if len(edges) != len(self.states) + 1:
            return
        falling = edges[0] > edges[-1]
        rising = edges[::-1] if falling else edges
        # An edge that comes twice is a bin by itself.
        if (
            rising == sorted(rising)
            and rising[0] < rising[-1]
            and all(map(lt, rising, rising[2:], strict=False))
        ):
            exact = [edge if math.isinf(edge) else Fraction(repr(edge)) for edge in rising]
            self.domain = domain_of(self.states, False, Bins.between(exact, falling))

    def place_of(self, row: int) -> int:
        """The place of a row, or of its table if the reader does not record where rows are."""
        return self.row_at(row) if self.row_at else self.table_at

    def row_name(self, row: int) -> str:
        """A row as messages name it."""
        given = combination(self.parents if self.kind is Table else (), row)
        condition = listed([f"{name}={state}" for name, state in given], 30)
        return f"the row of {quoted(self.name)}" + (f" given {condition}" if given else "")


def parse_numbers(text: str) -> Array | None:
    """The numbers between spaces, commas and parentheses, in one call; None if a word is no number."""
    text = text.replace(",", " ").replace("(", " ").replace(")", " ").replace("\xa0", " ")
    try:
        # Before version 2.3, NumPy stops at a word with only a warning. The added NaN marks the end.
        numbers = np.fromstring(f"{text} nan", sep=" ")
    except ValueError, DeprecationWarning:
        return None
    return numbers[:-1] if len(numbers) and np.isnan(numbers[-1]) else None


def filled_names(names: Sequence[str], fallbacks: Sequence[str]) -> list[str]:
    """`names`, with the fallback at the same position for each that is blank or missing.

    >>> filled_names(["", "Summer"], ["0", "1", "2"])
    ['0', 'Summer', '2']
    """
    return [name or fallback for name, fallback in zip_longest(names, fallbacks, fillvalue="")]


def is_uniform(rows: Array) -> bool:
    """Whether there are several states and every row is uniform, as in a table not yet filled in."""
    return rows.shape[1] > 1 and bool((rows == rows[:, :1]).all())


class Draft:
    """The nodes that a reader has found. `line_at` turns the reader's places into line numbers."""

    def __init__(self, line_at: Callable[[int], int | None] = lambda at: at or None) -> None:
        self.line_at = line_at
        self.nodes: dict[str, Node] = {}
        self.title = self.description = self.source = ""
        self.doubts: list[str] = []  # each becomes a warning once the whole file has been accepted
        self.saved = Findings("Saved findings")
        self.cases = [self.saved]  # a format that saves several sets of findings adds the others
        self.checks: list[Callable[[Model], None]] = []  # checks that need the finished model
        self.finish: Callable[[Model], Model] | None = None  # makes it a temporal model
        self._entries = 0
        self._unmodelled: dict[str, tuple[str, int]] = {}
        self._worst = ROW_TOLERANCE, ""

    def error(self, problem: str, remedy: str, at: int, value: object = None) -> InvalidNetworkError:
        return InvalidNetworkError(problem, remedy, value=value, line=self.line_at(at))

    def unmodelled(self, name: str, kind: str, at: int) -> None:
        """Note a node of a kind that bayesnet lacks. One refusal then names every kind found."""
        self._unmodelled.setdefault(kind, (name, at))

    def refuse_unmodelled(self) -> None:
        """Raise if `unmodelled` was called. Readers call this between the nodes and the tables."""
        if self._unmodelled:
            found = [f"{quoted(name)} is {kind}" for kind, (name, _) in self._unmodelled.items()]
            raise self.error(
                f"{' and '.join(found[:6])}, which bayesnet does not model",
                "Only discrete variables, decisions and utilities can be read: convert or remove the rest.",
                min(at for _, at in self._unmodelled.values()),
            )

    def line_of(self, path: tuple[str | int, ...]) -> int | None:
        """The line of the variable that an error's path leads to."""
        node = self.nodes.get(str(path[1])) if len(path) > 1 and path[0] == "variables" else None
        return (
            self.line_at(node.table_at if path[-1] in ("parents", "knowing") else node.at) if node else None
        )

    def declare(
        self, name: str, states: Sequence[str], at: int, title: str = "", description: str = ""
    ) -> Node:
        """Add a variable."""
        if not name.strip():
            raise self.error("a variable has no name", "Give it one.", at)
        if name in self.nodes:
            problem = f"{quoted(name)} is declared twice"
            raise self.error(problem, "Give each variable its own name.", at, name)
        if not states or "" in states:
            problem = "a state without a name" if states else "no states"
            raise self.error(f"{quoted(name)} has {problem}", "Name each of its states.", at, name)
        domain = domain_of(tuple(states))
        if len(domain.positions) < len(states):
            state = repeated(states)
            problem = f"{quoted(name)} has the state {quoted(state)} twice"
            raise self.error(problem, "Give each state its own name.", at, state)
        node = self.nodes[name] = Node(name, domain.names, domain, at, title, description)
        return node

    def declare_as(self, role: str, name: str, states: Sequence[str], at: int, *notes: str) -> Node:
        """As `declare`, where `role` may be `decision` or `utility`. The states of a utility are not read."""
        node = self.declare(name, ("amount",) if role == "utility" else states, at, *notes)
        node.role = "utility" if role == "utility" else "decision" if role == "decision" else "chance"
        return node

    def node(self, name: str, at: int) -> Node:
        """The variable declared with exactly this name."""
        if name not in self.nodes:
            unknown = Labels(self.nodes).unknown(name, "a declared variable")
            raise self.error(unknown.problem, unknown.remedy, at, name)
        return self.nodes[name]

    def state(self, node: Node, name: str, at: int) -> int:
        """The position of a state in its variable."""
        position = node.domain.spelt(name)
        if position is None:
            unknown = node.domain.unknown(name, f"a state of {quoted(node.name)}")
            raise self.error(unknown.problem, unknown.remedy, at, name)
        return position

    def link(self, name: str, parents: Sequence[str], at: int, kind: type[Conditional] = Table) -> Node:
        """Give a variable its parents, and check the size of its table before anything is allocated."""
        node = self.node(name, at)
        if node.height:
            raise self.error(f"{quoted(name)} has two tables", "Remove one.", at, name)
        if len(set(parents)) < len(parents):
            raise self.error(f"{quoted(name)} has the same parent twice", "List each parent once.", at, name)
        node.parents = tuple([self.node(parent, at) for parent in parents])
        node.table_at, node.kind, node.height = at, kind, 1
        for parent in node.parents:
            if parent.role == "utility":
                problem = f"{quoted(parent.name)} is a utility, and nothing can depend on one"
                raise self.error(problem, f"Remove it from the parents of {quoted(name)}.", at, parent.name)
        if node.role == "decision":
            return node
        for parent in node.parents:
            size = len(parent.states)
            node.height = min(node.height * size if kind is Table else node.height + size, 2**62)
        # Each row of a gate becomes a square in its factors.
        self._entries += node.height * len(node.states) ** (1 if kind is Table else 2)
        if self._entries > MAX_TABLE_ENTRIES:
            raise self.error(
                f"with {quoted(name)}, the tables pass the limit of {MAX_TABLE_ENTRIES:,} entries",
                "Give it fewer parents or states.",
                at,
            )
        return node

    def numbers(self, text: str, at: int) -> Array:
        """The numbers in `text`, which starts at the place `at`."""
        numbers = parse_numbers(text)
        if numbers is not None:
            return numbers
        word = next(w for w in re.finditer(r"[^ \t\n\f\v\xa0,()]+", text) if _is_no_number(w[0]))
        shown = "quoted text" if "\0" in word[0] else quoted(word[0])
        error = self.error(f"{shown} is not a number", "Write each entry like 0.25 or 1e-5.", at, word[0])
        error.line = error.line and error.line + text.count("\n", 0, word.start())
        raise error

    def counted(
        self, numbers: Array, count: int, what: str, at: int, each: str = "state, in each row"
    ) -> Array:
        """`numbers`, if there are `count` of them. `what` reads like "the table of 'Rain'"."""
        if len(numbers) != count:
            commas = " Decimals take a point, not a comma." if len(numbers) > count else ""
            raise self.error(
                f"{what} has {len(numbers):,} numbers where {count:,} are needed",
                f"Give one for each {each}.{commas}",
                at,
            )
        return numbers

    def table(self, node: Node, numbers: Array, at: int, *, child_slowest: bool = False) -> Array:
        """A whole table as rows. The last parent changes fastest."""
        width = len(node.states)
        if node.is_certain and not len(numbers):
            numbers = np.ones(node.height)
        self.counted(numbers, node.height * width, f"the table of {quoted(node.name)}", at)
        node.table_at = at
        return numbers.reshape(width, -1).T.copy() if child_slowest else numbers.reshape(-1, width)

    def certain(self, node: Node, results: Sequence[int], at: int) -> Array:
        """The rows of a function of the parents, from the position of its result in each."""
        if len(results) != node.height:
            raise self.error(
                f"{quoted(node.name)} has {len(results):,} results where {node.height:,} are needed",
                "Name one state for each combination of its parents' states.",
                at,
            )
        rows = np.zeros((node.height, len(node.states)))
        rows[np.arange(node.height), results] = 1.0
        return rows

    def undo_agrum_order(self) -> None:
        """Reorder tables that aGrUM wrote with the first parent changing fastest, in place of the last."""
        changed = False
        for node in self.nodes.values():
            sizes = [len(parent.states) for parent in node.parents if len(parent.states) > 1]
            if node.rows is not None and node.kind is Table and len(sizes) > 1:
                rows = node.rows[np.arange(node.height).reshape(sizes[::-1]).T.ravel()]
                changed, node.rows = changed or not np.array_equal(rows, node.rows), rows
        if changed:
            self.doubts.append(
                "aGrUM wrote this file with its rows in another order than the format's, and they were read "
                "in aGrUM's order. Other tools may misread it; BIF has no such doubt."
            )

    def build(self, prefix: str) -> Model:
        """The model. Each doubt is issued as a warning that starts with `prefix`."""
        if all(node.role == "utility" for node in self.nodes.values()):
            raise InvalidNetworkError("no variable is declared", "Check that the extension names the format.")
        by_width: dict[int, list[tuple[Node, Array]]] = {}
        variables, utilities = dict[str, Variable](), list[Utility]()
        for node in self.nodes.values():
            if node.role == "decision":
                node.kind = Choice
                variables[node.name] = _variable(node, np.zeros((1, len(node.states))), None)
                continue
            if node.rows is None and node.is_certain:
                node.height = node.height or 1
                node.rows = np.ones((node.height, 1))
            if node.rows is None:
                problem = f"{quoted(node.name)} has no table"
                remedy = f"Give its {'amounts' if node.role == 'utility' else 'probabilities'}."
                raise self.error(problem, remedy, node.at, node.name)
            if node.role == "utility":
                utilities.append(self._utility(node, node.rows.ravel()))
            else:
                by_width.setdefault(len(node.states), []).append((node, node.rows))

        # For speed, rows are checked and rescaled in one batch per number of states.
        for group in by_width.values():
            written = np.concatenate([rows for _, rows in group])
            written += 0.0  # -0.0 would print as a negative probability
            rows, start = self.checked(written, [node for node, _ in group]), 0
            for node, _ in group:
                part, start = slice(start, start + node.height), start + node.height
                variables[node.name] = _variable(node, rows[part], None if rows is written else written[part])
        if worst_row := self._worst[1]:
            self.doubts.append(f"rows that do not sum to 1 were rescaled. The worst: {worst_row}.")
        self.doubts += kept_and_lost(self.cases)
        ordered = tuple([variables[name] for name in self.nodes if name in variables])
        title = "" if self.title.lower() in _UNTITLED else self.title
        deciding = {"decide": "yes"} if utilities else {}
        questions = tuple(case.question() | deciding for case in self.cases if case.given or case.likelihood)
        model = Model(
            ordered, title, self.description, self.source, questions=questions, utilities=tuple(utilities)
        )
        model = self.finish(model) if self.finish else model
        for check in self.checks:
            check(model)
        for doubt in self.doubts:
            warn(prefix + doubt)
        return model

    def _utility(self, node: Node, amounts: Array) -> Utility:
        if not (fits := np.abs(amounts) <= MAX_UTILITY).all():
            problem = f"{node.row_name(row := int(fits.argmin()))} holds {amounts[row]:.9g}"
            raise self.error(problem, f"Keep amounts within ±{MAX_UTILITY:g}.", node.place_of(row))
        names, sizes = tuple(own.name for own in node.parents), tuple(len(own.states) for own in node.parents)
        return Utility(
            node.name, names, sizes, [Term(names, Amounts(amounts))], *_notes(node), unit=node.unit
        )

    def checked(self, rows: Array, nodes: Sequence[Node]) -> Array:
        """The rows of these nodes, one after another, rescaled. The worst is remembered for the warning."""
        if not rows.min() >= 0:
            # Subtracting from 1 in single precision leaves entries like -1.19e-7.
            rows[(rows < 0) & (rows >= -ROW_TOLERANCE)] = 0.0
        with np.errstate(over="ignore", invalid="ignore"):
            gaps = np.abs(rows.sum(axis=1) - 1)
        sound = gaps.max() <= ROUNDING_TOLERANCE and rows.min() >= 0
        # The row to report is the first faulty one, or else the one whose sum is furthest from 1.
        row = int(gaps.argmax() if sound else np.argmin((gaps <= ROUNDING_TOLERANCE) & (rows >= 0).all(1)))
        gap, entries = float(gaps[row]), rows[row].tolist()
        for node in nodes:
            if row < node.height:
                break
            row -= node.height
        description = f"{node.row_name(row)} sums to {sum(entries):.9g}"
        if sound:
            if gap > self._worst[0]:
                self._worst = gap, description
            return rescaled(rows)
        at = node.place_of(row)
        for entry in entries:
            if not 0 <= entry < math.inf:
                problem = f"{node.row_name(row)} holds {entry:.9g}"
                raise self.error(problem, "A probability lies between 0 and 1.", at, entry)
        remedy = "Make it sum to 1." if any(entries) else "Fill in this all-zero row, so that it sums to 1."
        raise self.error(description, remedy, at, sum(entries))


def _is_no_number(word: str) -> bool:
    numbers = parse_numbers(word)
    return numbers is None or len(numbers) != 1


def _variable(node: Node, rows: Array, written: Array | None) -> Variable:
    return Variable(
        node.name,
        node.domain,
        tuple([parent.name for parent in node.parents]),
        node.kind(rows, tuple([len(parent.states) for parent in node.parents]), written),
        *_notes(node),
        unit=node.unit,
    )


def _notes(node: Node) -> tuple[str, str]:
    """Its title and description, which many tools fill with its name."""
    return node.title * (node.title != node.name), node.description * (node.description != node.name)
