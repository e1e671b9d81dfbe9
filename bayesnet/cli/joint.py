"""Printing a joint distribution a block of rows at a time, as its text is far larger than its numbers."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import product

import numpy as np

from bayesnet.display import Probability, printable
from bayesnet.inference.results import Joint
from bayesnet.tabular import nearest_float

_ROWS_AT_ONCE = 2048


def joint_text(joint: Joint, cells: Callable[[Probability], Sequence[str]]) -> Iterator[str]:
    """A table in pieces. `cells` gives a probability's percentage, number and bar."""
    from rich.cells import cell_len

    columns = []
    for variable in joint.variables:
        labels = [*map(printable, (variable.name, *variable.states))]
        width = max(map(cell_len, labels)) + 2
        columns.append([label + " " * (width - cell_len(label)) for label in labels])
    yield "".join(column[0] for column in columns).rstrip()
    left = right = 0
    for probabilities, rows in _blocks(joint, [column[1:] for column in columns]):
        found = {p: cells(p) for p in set(probabilities)}
        # Columns widen as wider numbers turn up, because measuring all the rows first would take a pass.
        left = max(left, *(len(own[0]) for own in found.values()))
        right = max(right, *(len(own[1]) for own in found.values()))
        ends = {p: f"{a:>{left}}  {b:<{right}}  {c}".rstrip() for p, (a, b, c) in found.items()}
        yield "".join([f"\n{states}{ends[p]}" for p, states in zip(probabilities, rows, strict=False)])


def joint_json(joint: Joint) -> Iterator[str]:
    """A JSON list in pieces, with a combination on each line."""
    columns = [
        [
            f"{', ' * bool(number)}{json.dumps(variable.name)}: {json.dumps(state)}"
            for state in variable.states
        ]
        for number, variable in enumerate(joint.variables)
    ]
    before = "["
    for probabilities, rows in _blocks(joint, columns):
        ends = {p: _json_fields(p) for p in set(probabilities)}
        pairs = zip(probabilities, rows, strict=False)
        yield before + ",".join([f'\n    {{"states": {{{states}}}, {ends[p]}}}' for p, states in pairs])
        before = ","
    yield "\n  ]"


def _json_fields(probability: Probability) -> str:
    if type(probability) is Fraction:
        return f'"probability": {nearest_float(probability)!r}, "fraction": "{probability}"'
    return f'"probability": {probability!r}'


def _blocks(
    joint: Joint, columns: Iterable[Sequence[str]]
) -> Iterator[tuple[list[Probability], Iterator[str]]]:
    """Each block's probabilities, with one shared iterator over the text of the rows' states."""
    rows = map("".join, product(*columns))
    probabilities = np.asarray(joint)
    for start in range(0, len(probabilities), _ROWS_AT_ONCE):
        yield probabilities[start : start + _ROWS_AT_ONCE].tolist(), rows
