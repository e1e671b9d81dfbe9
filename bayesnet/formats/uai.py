"""Reading the format of the UAI competitions. Variables and states are named by their index, from 0."""

from __future__ import annotations

import re
from itertools import islice

from bayesnet.display import quoted
from bayesnet.errors import InvalidNetworkError
from bayesnet.formats.draft import Draft
from bayesnet.model.conditionals import Array

_COMMENT = re.compile(r"#[^\n]*+|^c [^\n]*+", re.MULTILINE)
# This marks a file from aGrUM: no other known tool follows each scope with three spaces and a comment.
_AGRUM_SCOPE = re.compile(r"\d   # \S")
_CUT_SHORT = "It may have been cut short."


class _Cursor:
    """Hands out the file's numbers in turn. A place is the index of a word, the header being word 0."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.values = Draft().numbers(text, 1)
        self.at = 1

    def line_at(self, at: int) -> int:
        word = next(islice(re.finditer(r"[^\s,()]+", self.text), min(at, len(self.values) - 1), None))
        return self.text.count("\n", 0, word.start()) + 1

    def take(self, count: int, what: str) -> Array:
        if self.at + count > len(self.values):
            line = self.line_at(len(self.values))
            raise InvalidNetworkError(f"the file ends before {what}", _CUT_SHORT, line=line)
        self.at += count
        return self.values[self.at - count : self.at]

    def integers(self, count: int, what: str) -> list[int]:
        start, values = self.at, self.take(count, what).tolist()
        for offset, value in enumerate(values):
            if not (value >= 0 and value.is_integer()):
                problem = f"{value:.9g} stands where {what} should be"
                remedy = "Write a whole number, or check the counts before it."
                raise InvalidNetworkError(problem, remedy, value=value, line=self.line_at(start + offset))
        return list(map(int, values))

    def integer(self, what: str) -> int:
        return self.integers(1, what)[0]


def read(text: str) -> Draft:
    plain = _COMMENT.sub("", text) if "#" in text or "c" in text else text
    cursor = _Cursor(plain.replace(_header(plain), "0", 1))
    draft = Draft(cursor.line_at)

    sizes = cursor.integers(cursor.integer("the number of variables"), "the numbers of states")
    if sum(sizes) > len(cursor.values):
        raise draft.error("the file is too short for the states that it declares", _CUT_SHORT, 2)
    states = {size: tuple(map(str, range(size))) for size in set(sizes)}
    for variable, size in enumerate(sizes):
        draft.declare(str(variable), states[size], 2 + variable)

    nodes = []
    for _ in range(cursor.integer("the number of tables")):
        at = cursor.at
        size = cursor.integer("the size of a scope")
        scope = list(map(str, cursor.integers(size, "a scope's variables")))
        if not scope:
            raise draft.error("a scope is empty", "List the parents and then the child.", at)
        nodes.append(draft.link(scope[-1], scope[:-1], at))
    for node in nodes:
        at, what = cursor.at, f"the table of variable {node.name}"
        size = cursor.integer(f"the size of {what}")
        node.rows = draft.table(node, cursor.take(size, f"the end of {what}"), at)
    if cursor.at < len(cursor.values):
        raise draft.error("numbers follow the last table", "Remove them, or correct the counts.", cursor.at)
    if "#" in text and len(_AGRUM_SCOPE.findall(text)) == len(nodes):
        draft.undo_agrum_order()
    return draft


def _header(text: str) -> str:
    """The first word, which must be BAYES in any letter case."""
    word = re.search(r"\S+", text)
    header, line = (word[0], text.count("\n", 0, word.start()) + 1) if word else ("", 1)
    if header.upper() == "BAYES":
        return header
    problem, remedy = f"the file starts with {quoted(header)}", "A UAI Bayesian network starts with BAYES."
    if header.upper() == "MARKOV":
        problem = "this is a MARKOV file: a Markov network, which bayesnet does not model"
        remedy = (
            "If its tables are conditional probabilities, put each child last in its scope and write BAYES."
        )
    raise InvalidNetworkError(problem, remedy, value=header, line=line)
