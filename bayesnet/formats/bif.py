"""Reading BIF, in the dialects of bnlearn, JavaBayes, aGrUM and pgmpy."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from bayesnet.display import printable, quoted
from bayesnet.errors import InvalidNetworkError
from bayesnet.formats.draft import Draft, Node, parse_numbers
from bayesnet.formats.properties import annotate, notes_in
from bayesnet.formats.scanner import C_COMMENT, URL_TAIL, Scanner
from bayesnet.model.conditionals import Array

_BLOCK = re.compile(r"[\s;]*+(?:((?a:network|variable|probability))\b([^{};]*+)\{|\Z)", re.IGNORECASE)
# A property that lacks its semicolon ends where a line starts something else.
_PROPERTY = r"property\b(?P<property>(?:[^;\n]++|\n\s*+(?![}(]|(?:property|type|table|default)\b))*+)"
_TYPE = r"type\s++discrete\s*+(?:\[\s*+(?P<count>\d{1,9})\s*+\])?\s*+\{(?P<states>[^{};]*+)\}"
_ENTRIES = r"(?P<rows>(?:\([^;]*+;\s*+)++)|table\b(?P<table>[^;}]*+)|default\b(?P<default>[^;}]*+)"
_STATEMENTS = {
    keyword: (re.compile(rf"[\s;]*+(?:(?P<end>\}})|{pattern})", re.IGNORECASE), expected)
    for keyword, pattern, expected in [
        ("network", _PROPERTY, "`property ...;` or `}`"),
        ("variable", f"{_TYPE}|{_PROPERTY}", "`type discrete [ 2 ] { yes, no };` or `}`"),
        ("probability", f"{_ENTRIES}|{_PROPERTY}", "`(states) numbers;`, `table numbers;` or `}`"),
    ]
}
_OTHER_TYPE = re.compile(r"[\s;]*+type\s++(?!discrete)(\w+)", re.IGNORECASE)
# pgmpy quotes no state, so commas also lie inside names: within brackets, or with no space after them.
_BRACKETED = r"[(\[][^()\[\]]*+[)\[\]]"
_NAMES_WITH_COMMAS = (
    re.compile(rf"(?:{_BRACKETED}|[^,])++"),
    re.compile(rf"(?:{_BRACKETED}|[^,]|,(?!\s))++"),
)
_ROW_END = np.float64("inf").tobytes()


class _Block(NamedTuple):
    header: str
    at: int
    statements: list[re.Match[str]]


def read(text: str) -> Draft:
    return _Reader(text).read()


def _split(text: str, count: int | None) -> list[str]:
    """The names in a list: between commas if that gives `count` of them, or else between spaces.

    >>> _split("(0, 40], over 40", 2), _split("yes no", 2)
    (['(0, 40]', ' over 40'], ['yes', 'no'])
    """
    names = text.split(",")
    if count is None and len(names) > 1:
        return _NAMES_WITH_COMMAS[0].findall(text)
    if len(names) == count:
        return names
    for pattern in _NAMES_WITH_COMMAS:
        if len(names := pattern.findall(text)) == count:
            return names
    return text.replace(",", " ").split()


class _Reader:
    def __init__(self, text: str) -> None:
        self.scanner = Scanner(text, "/", f"{URL_TAIL}|{C_COMMENT}", r'"[^"\n]*+"')
        self.draft = Draft(self.scanner.line_at)
        # Large networks repeat a few patterns of row labels many times over.
        self.known_labels: dict[tuple[object, ...], Array | None] = {}
        self.miscount = ""

    def read(self) -> Draft:
        tables = []
        for keyword, block in self._blocks():
            if keyword == "variable":
                self._variable(block)
            elif keyword == "probability":
                tables.append(block)
            else:
                notes = notes_in(self._properties(block))
                self.draft.title = notes["title"] or self.scanner.string(block.header)
                self.draft.description, self.draft.source = notes["description"], notes["source"]
        try:
            for block in tables:
                self._table(block)
        except InvalidNetworkError as error:
            if self.miscount:
                error.remedy += f" {self.miscount}: put double quotes round any state that holds a comma."
            raise
        if self.miscount:
            self.draft.doubts.append(f"{self.miscount}; the list was used.")
        return self.draft

    def _blocks(self) -> Iterator[tuple[str, _Block]]:
        text, at = self.scanner.text, 0
        while (start := _BLOCK.match(text, at)) and start[1]:
            keyword, at = start[1].lower(), start.end()
            block = _Block(start[2], start.start(1), [])
            pattern, expected = _STATEMENTS[keyword]
            while (statement := pattern.match(text, at)) and statement.lastgroup != "end":
                block.statements.append(statement)
                at = statement.end()
            if not statement:
                if other := _OTHER_TYPE.match(text, at):
                    kind = f"a node of the type {quoted(other[1])}"
                    self.draft.unmodelled(self.scanner.string(block.header), kind, other.start(1))
                    self.draft.refuse_unmodelled()
                raise self.scanner.unexpected(expected, at + text.startswith(";", at))
            at = statement.end()
            yield keyword, block
        if not start:
            raise self.scanner.unexpected("a `network`, `variable` or `probability` block", at)

    def _properties(self, block: _Block) -> list[str]:
        properties = [found["property"] for found in block.statements if found.lastgroup == "property"]
        return list(map(self.scanner.string, properties))

    def _names(self, text: str, count: int | None) -> list[str]:
        return list(map(self.scanner.string if "\0" in text else str.strip, _split(text, count)))

    def _variable(self, block: _Block) -> None:
        name = self.scanner.string(block.header)
        types = [statement for statement in block.statements if statement.lastgroup == "states"]
        if len(types) != 1:
            problem = f"{quoted(name)} lists its states {len(types)} times"
            raise self.draft.error(problem, "Give it one `type discrete [ 2 ] { yes, no };`.", block.at)
        listed, count = types[0]["states"], int(types[0]["count"]) if types[0]["count"] else None
        states = self._names(listed, count)
        # A wrong count is only a warning, because the tables are checked against the listed states.
        if count is not None and count != len(states) and not self.miscount:
            self.miscount = f"{quoted(name)} declares {count} states and lists {len(states)}"
        node = self.draft.declare(name, states, block.at)
        if len(block.statements) > 1:
            annotate(self.draft, node, self._properties(block))

    def _family(self, block: _Block) -> Node:
        header = block.header.strip()
        child, bar, parents = header[1:-1].partition("|")
        if bar or child.strip() in self.draft.nodes:
            names = [self.scanner.string(child), *self._names(parents, None)]
            if parents.strip() in self.draft.nodes:
                names[1:] = [parents.strip()]
        else:
            names = self._names(child, 0)
        if not names or header[0] + header[-1] != "()":
            raise self.scanner.unexpected("`probability ( Child | Parent, Parent ) {`", block.at)
        return self.draft.link(names[0], names[1:], block.at)

    def _table(self, block: _Block) -> None:
        node, draft = self._family(block), self.draft
        runs: list[tuple[Array, Array]] = []
        whole: dict[str, Array] = {}
        for statement in block.statements:
            kind = statement.lastgroup or ""
            text, at = statement[kind], statement.start(kind)
            if kind == "rows":
                runs.append(self._rows_at_once(node, text) or self._rows_one_by_one(node, text, at))
                node.row_at = partial(self._row_at, node, block)
            elif kind == "property":
                words = self.scanner.string(text).lower().replace("=", " ").split()
                if words[:1] == ["function"] and len(words) == 2:
                    function = quoted(" ".join(words))
                    problem = f"{quoted(node.name)} is given as {function} (a noisy-MAX or the like)"
                    remedy = "BIF leaves the meaning of its rows open: export the full table."
                    raise draft.error(problem, remedy, at)
            elif kind in whole:
                raise draft.error(f"{quoted(node.name)} has `{kind}` twice", "Remove one.", at)
            elif kind == "table":
                whole[kind] = draft.table(node, draft.numbers(text, at), at, child_slowest=True)
            else:
                what = f"the default row of {quoted(node.name)}"
                whole[kind] = draft.counted(draft.numbers(text, at), len(node.states), what, at)
        if runs or whole:
            node.rows = self._merged(node, whole.get("table", whole.get("default")), runs)

    def _merged(self, node: Node, rest: Array | None, runs: list[tuple[Array, Array]]) -> Array:
        """The labelled rows in their places, and `rest` in the others."""
        if not runs and rest is not None and rest.ndim == 2:
            return rest
        rows = np.empty((node.height, len(node.states)))
        if rest is not None:
            rows[:] = rest
        labelled = []
        for positions, numbers in runs:
            rows[positions] = numbers
            labelled += positions.tolist()
        given = set(labelled)
        if len(given) < len(labelled):
            twice = int(np.bincount(labelled).argmax())
            problem = f"{node.row_name(twice)} is given twice"
            raise self.draft.error(problem, "Remove one.", node.place_of(twice))
        if rest is None and len(given) < node.height:
            missing = next(row for row in range(node.height) if row not in given)
            problem = f"{node.row_name(missing)} is missing"
            raise self.draft.error(problem, "Add it, or a `default` row.", node.table_at)
        return rows

    def _rows_at_once(self, node: Node, text: str) -> tuple[Array, Array] | None:
        """The positions and numbers of a run of rows, or None if anything about it is unusual."""
        parts = text.replace(")", ";").split(";")
        labels, width = "".join(parts[::2]), len(node.states)
        key = (labels, *[parent.domain for parent in node.parents])
        if key not in self.known_labels:
            self.known_labels[key] = self._positions(node, labels)
        positions = self.known_labels[key]
        if positions is None or len(parts) != 2 * len(positions) + 1:
            return None
        # An infinity is put after each row. The rows have the right length if those land in the last column.
        numbers = parse_numbers(" inf ".join(parts[1::2]) + " inf")
        if numbers is None or len(numbers) != len(positions) * (width + 1):
            return None
        if numbers[width :: width + 1].tobytes() != _ROW_END * len(positions):
            return None
        return positions, numbers.reshape(-1, width + 1)[:, :width]

    def _positions(self, node: Node, labels: str) -> Array | None:
        words = labels.replace(",", " ").replace("(", " ( ").split()
        step = len(node.parents) + 1
        count = len(words) // step
        if len(words) % step or words[::step].count("(") != count:
            return None
        positions = np.zeros(count, dtype=np.intp)
        for number, parent in enumerate(node.parents, 1):
            column, states = words[number::step], parent.domain.positions
            try:
                if "\0" in labels:
                    states = {word: states[self.scanner.string(word)] for word in set(column)}
                positions *= len(parent.states)
                positions += np.fromiter(map(states.__getitem__, column), np.intp, count)
            except KeyError:
                return None
        return positions

    def _each_row(self, node: Node, text: str, at: int) -> Iterator[tuple[int, str, int]]:
        """The position, numbers and place of each row in a run."""
        for row in re.finditer(r"\(([^;]*+);", text):
            place = at + row.start()
            label, closed, numbers = row[1].rpartition(")")
            names = self._names(label, len(node.parents))
            if not closed or len(names) != len(node.parents):
                expected = f"a row, as `({printable(', '.join(p.states[0] for p in node.parents))}) numbers;`"
                raise self.scanner.unexpected(expected, place)
            position = 0
            for parent, name in zip(node.parents, names, strict=True):
                position = position * len(parent.states) + self.draft.state(parent, name, place)
            yield position, numbers, place

    def _rows_one_by_one(self, node: Node, text: str, at: int) -> tuple[Array, Array]:
        positions, rows = [], []
        for position, entries, place in self._each_row(node, text, at):
            positions.append(position)
            rows.append(self.draft.numbers(entries, place))
            if len(rows[-1]) != len(node.states):
                self.draft.counted(rows[-1], len(node.states), node.row_name(position), place)
        return np.array(positions), np.array(rows)

    def _row_at(self, node: Node, block: _Block, row: int) -> int:
        runs = [(run["rows"], run.start("rows")) for run in block.statements if run.lastgroup == "rows"]
        places = {position: place for run in runs for position, _, place in self._each_row(node, *run)}
        return places.get(row, node.table_at)
