"""Reading Netica's text format, DNET-1, as written by Netica, GeNIe and CaMML."""

from __future__ import annotations

import re
from bisect import bisect_right
from itertools import pairwise

import numpy as np

from bayesnet.display import printable, quoted
from bayesnet.formats.draft import Draft, Node, parse_numbers
from bayesnet.formats.scanner import C_COMMENT, ESCAPED_STRING, Block, Field, Scanner, Syntax, unescaped
from bayesnet.model.variable import Array

MAX_INHERITED = 10_000_000

_SYNTAX = Syntax("/", C_COMMENT, ESCAPED_STRING, unescaped)
_UNMODELLED = {
    "DECISION": "a decision node",
    "UTILITY": "a utility node",
    "DISCONNECTED": "a disconnected link",
    "ASSUME": "an assumption node",
}
_INNERMOST = re.compile(r"\([^()]*+\)")
_INDEX = re.compile(r"#(\d{1,9})")
_UNDEFINED = re.compile(r"@\w+|\*")


def read(text: str) -> Draft:
    return _Reader(text).read()


class _Reader:
    def __init__(self, text: str) -> None:
        self.scanner = Scanner(text, _SYNTAX)
        self.draft = Draft(self.scanner.line_at)
        self.classes: dict[str, Block] = {}
        self.inherited = 0
        # Each state needs a number or a level, so this bounds what `numstates` may ask for.
        self.spare_states = len(text)

    def read(self) -> Draft:
        scanner, draft = self.scanner, self.draft
        top = scanner.outline().blocks
        nets = [block for block in top if block.header.lower().startswith("bnet")]
        if len(nets) != 1:
            problem = f"the file has {len(nets)} `bnet` blocks"
            raise draft.error(
                problem, "A Netica file to be read holds one network.", nets[-1].at if nets else 0
            )
        net = nets[0]
        draft.title = scanner.value(net, "title") or " ".join(scanner.words(net.header)[1:])
        draft.description = scanner.value(net, "comment")
        declared = [(self._declare(block), block) for block in (*top, *net.blocks)]
        draft.refuse_unmodelled()
        for name, block in declared:
            if name:
                self._table(draft.link(name, scanner.items(block, "parents"), block.at), block)
        return draft

    def _declare(self, block: Block) -> str:
        """The name of the variable that a block declares; empty for layout, classes and notes."""
        scanner, draft = self.scanner, self.draft
        words = scanner.words(block.header)
        if words[:2] == ["define", "node"] and len(words) > 2:
            self.classes[words[2]] = self._inherit(block, words[3:])
            return ""
        if not words or words[0].lower() not in ("node", "param"):
            if block.fields.keys() & {"kind", "states", "probs", "functable"}:
                raise scanner.unexpected("`node Name {`", block.at)
            return ""
        if len(words) < 2:
            raise scanner.unexpected("`node Name {`", block.at)
        name, kind = words[1], scanner.value(self._inherit(block, words[2:]), "kind").upper()
        for inner in block.blocks:
            if scanner.words(inner.header)[:1] == ["node"]:
                raise scanner.unexpected("the `};` that ends the node before", inner.at)
        if kind == "CONSTANT":
            return ""  # a note on the canvas, or a number that equations have already put into tables
        if unmodelled := self._unmodelled(kind, block):
            draft.unmodelled(name, unmodelled, block.at)
            return ""
        title, description = scanner.value(block, "title"), scanner.value(block, "comment")
        return draft.declare(name, self._states(name, block), block.at, title, description).name

    def _unmodelled(self, kind: str, block: Block) -> str:
        if kind not in ("NATURE", ""):
            return f"{_UNMODELLED.get(kind, 'an unknown node')} (kind = {printable(kind[:40])})"
        if any(delay.strip("0.") for delay in self.scanner.items(block, "delays")):
            return "a temporal node (it has `delays`)"
        if self._continuous(block) and not block.fields.keys() & {"levels", "states"}:
            return (
                f"a continuous {'equation node' if 'equation' in block.fields else 'node'} without `levels`"
            )
        return ""

    def _inherit(self, block: Block, classes: list[str]) -> Block:
        for name in classes:
            if name not in self.classes or len(classes) > 1:
                raise self.scanner.unexpected("a node with at most one class, defined above it,", block.at)
            inherited = self.classes[name].fields
            self.inherited += sum(len(key) + len(field.text) for key, field in inherited.items())
            if self.inherited > MAX_INHERITED:
                problem = f"the nodes inherit more than {MAX_INHERITED:,} characters from their classes"
                raise self.draft.error(problem, "Save the file again from Netica.", block.at)
            block.fields = inherited | block.fields
        return block

    def _continuous(self, block: Block) -> bool:
        return self.scanner.value(block, "discrete").upper() == "FALSE"

    def _states(self, name: str, block: Block) -> list[str]:
        scanner = self.scanner
        if states := scanner.items(block, "states"):
            return states
        levels = scanner.items(block, "levels")
        if self._continuous(block):
            levels = [low if low == high else f"{low} to {high}" for low, high in pairwise(levels)]
        titles = scanner.items(block, "statetitles")
        if all(titles) and len(set(titles)) == len(titles) >= max(len(levels), 1):
            return titles
        if levels or not re.fullmatch("[0-9]{1,9}", count := scanner.value(block, "numstates")):
            return levels
        self.spare_states -= int(count)
        if self.spare_states < 0:
            raise self.draft.error(
                f"the file is too short for the {count} states of {quoted(name)}",
                "Correct `numstates`.",
                block.at,
            )
        return list(map(str, range(int(count))))

    def _table(self, node: Node, block: Block) -> None:
        field = block.fields.get("probs") or block.fields.get("functable")
        if field is None:
            if "equation" in block.fields:
                problem = f"{quoted(node.name)} is given by an equation without a table"
                raise self.draft.error(problem, "Use Netica's Equation to Table, and save again.", block.at)
        elif ("@" in field.text or "*" in field.text) and (gap := _UNDEFINED.search(field.text)):
            problem = f"the table of {quoted(node.name)} has an undefined entry, {quoted(gap[0])}"
            raise self.draft.error(problem, "Fill it in.", field.at + gap.start())
        elif "probs" in block.fields and "#" not in field.text:
            node.rows = self._probabilities(node, field)
        else:
            words = self.scanner.words(field.text)
            levels = parse_numbers(block.fields["levels"].text) if "levels" in block.fields else None
            values = [] if levels is None else levels.tolist()
            results = {word: self._result(node, word, values, field.at) for word in dict.fromkeys(words)}
            node.rows = self.draft.certain(node, [results[word] for word in words], field.at)

    def _probabilities(self, node: Node, field: Field) -> Array:
        numbers, given = self.draft.numbers(*field), len(node.states) - 1
        if len(numbers) == node.height * given:
            # Early Netica leaves out each row's last entry. Rows must then be bracketed one by one,
            # or a table that has lost some rows could pass for this.
            rows = _INNERMOST.findall(field.text)
            if len(rows) == node.height and all(len(self.scanner.words(row)) == given for row in rows):
                first = numbers.reshape(node.height, given)
                with np.errstate(over="ignore", invalid="ignore"):
                    last = np.maximum(np.round(1 - first.sum(axis=1), 15), 0)
                numbers = np.column_stack([first, last]).ravel()
        return self.draft.table(node, numbers, field.at)

    def _result(self, node: Node, word: str, levels: list[float], at: int) -> int:
        """The state that an entry of a function table stands for: `#2`, a value, or a name."""
        count = len(node.states)
        if (index := _INDEX.fullmatch(word)) and int(index[1]) < count:
            return int(index[1])
        if not word[:1].isalpha() and (number := parse_numbers(word)) is not None and len(number) == 1:
            value = float(number[0])
            if len(levels) == count and value in levels:
                return levels.index(value)
            if len(levels) == count + 1 and (state := _interval(levels, value)) is not None:
                return state
        return self.draft.state(node, word, at)


def _interval(levels: list[float], value: float) -> int | None:
    """The interval that holds a value. Each includes its lower bound, and the highest both bounds."""
    rising = levels if levels[0] <= levels[-1] else levels[::-1]
    if not rising[0] <= value <= rising[-1]:
        return None
    last = len(levels) - 2
    interval = min(bisect_right(rising, value) - 1, last)
    if interval > 0 and rising[interval - 1] == value:
        interval -= 1  # a repeated level makes a state of that one value
    return interval if rising is levels else last - interval
