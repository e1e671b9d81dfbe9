"""Reading the format of the UAI competitions. Variables and states are named by their index, from 0."""

from __future__ import annotations

import re
from itertools import islice

from bayesnet.display import quoted
from bayesnet.errors import InvalidNetworkError
from bayesnet.formats.draft import Draft
from bayesnet.model.conditionals import Array

_COMMENT = re.compile(r"#[^\n]*+|^c [^\n]*+", re.MULTILINE)
# aGrUM, and nothing else that we know, follows each scope with the child's name in just this way.
_AGRUM_SCOPE = re.compile(r"\d   # \S")


class _Numbers:
    """The file's numbers in turn. A place is the index of a word, the header being word 0."""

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
            raise InvalidNetworkError(
                f"the file ends before {what}", "It may have been cut short.", line=line
            )
        self.at += count
        return self.values[self.at - count : self.at]

    def integers(self, count: int, what: str) -> list[int]:
        values = self.take(count, what).tolist()
        for offset, value in enumerate(values):
            if not (value >= 0 and value.is_integer()):
                raise InvalidNetworkError(
                    f"{value:.9g} stands where {what} should be",
                    "Write a whole number, or check the counts before it.",
                    value=value,
                    line=self.line_at(self.at - count + offset),
                )
        return list(map(int, values))

    def integer(self, what: str) -> int:
        return self.integers(1, what)[0]


def read(text: str) -> Draft:
    plain = _COMMENT.sub("", text) if "#" in text or "c" in text else text
    header = re.search(r"\S+", plain)
    if not header or header[0].upper() != "BAYES":
        raise _wrong_header(
            header[0] if header else "", plain.count("\n", 0, header.start() if header else 0) + 1
        )
    numbers = _Numbers(plain.replace(header[0], "0", 1))
    draft = Draft(numbers.line_at)

    sizes = numbers.integers(numbers.integer("the number of variables"), "the numbers of states")
    if sum(sizes) > len(numbers.values):
        raise draft.error(
            "the file is too short for the states that it declares", "It may have been cut short.", 2
        )
    states = {size: tuple(map(str, range(size))) for size in set(sizes)}
    for variable, size in enumerate(sizes):
        draft.declare(str(variable), states[size], 2 + variable)

    nodes = []
    for _ in range(numbers.integer("the number of tables")):
        at = numbers.at
        scope = list(
            map(str, numbers.integers(numbers.integer("the size of a scope"), "a scope's variables"))
        )
        if not scope:
            raise draft.error("a scope is empty", "List the parents and then the child.", at)
        nodes.append(draft.link(scope[-1], scope[:-1], at))
    for node in nodes:
        at, what = numbers.at, f"the table of variable {node.name}"
        node.rows = draft.table(
            node, numbers.take(numbers.integer(f"the size of {what}"), f"the end of {what}"), at
        )
    if numbers.at < len(numbers.values):
        raise draft.error("numbers follow the last table", "Remove them, or correct the counts.", numbers.at)
    if "#" in text and len(_AGRUM_SCOPE.findall(text)) == len(nodes):
        draft.undo_agrum_order()
    return draft


def _wrong_header(header: str, line: int) -> InvalidNetworkError:
    if header.upper() == "MARKOV":
        problem = "this is a MARKOV file: a Markov network, which bayesnet does not model"
        remedy = (
            "If its tables are conditional probabilities, put each child last in its scope and write BAYES."
        )
    else:
        problem, remedy = (
            f"the file starts with {quoted(header)}",
            "A UAI Bayesian network starts with BAYES.",
        )
    return InvalidNetworkError(problem, remedy, value=header, line=line)
