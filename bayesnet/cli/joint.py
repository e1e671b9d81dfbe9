"""Printing a joint distribution a block of rows at a time, as its text is far larger than its numbers."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import product

import numpy as np

from bayesnet.display import Probability, printable
from bayesnet.inference.certainty import nearest_float
from bayesnet.inference.results import Joint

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
    for chances, rows in _blocks(joint, [column[1:] for column in columns]):
        found = {chance: cells(chance) for chance in set(chances)}
        # The columns only ever widen, which spares a pass over all the rows to measure them.
        left = max(left, *(len(own[0]) for own in found.values()))
        right = max(right, *(len(own[1]) for own in found.values()))
        ends = {chance: f"{a:>{left}}  {b:<{right}}  {c}".rstrip() for chance, (a, b, c) in found.items()}
        yield "".join([f"\n{states}{ends[chance]}" for chance, states in zip(chances, rows, strict=False)])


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
    for chances, rows in _blocks(joint, columns):
        ends = {chance: _json_fields(chance) for chance in set(chances)}
        pairs = zip(chances, rows, strict=False)
        yield before + ",".join([f'\n    {{"states": {{{states}}}, {ends[p]}}}' for p, states in pairs])
        before = ","
    yield "\n  ]"


def _json_fields(chance: Probability) -> str:
    if type(chance) is Fraction:
        return f'"probability": {nearest_float(chance)!r}, "fraction": "{chance}"'
    return f'"probability": {chance!r}'


def _blocks(
    joint: Joint, columns: Iterable[Sequence[str]]
) -> Iterator[tuple[list[Probability], Iterator[str]]]:
    """Each block's probabilities, and the text of the combinations from there on."""
    rows = map("".join, product(*columns))
    chances = np.asarray(joint)
    for start in range(0, len(chances), _ROWS_AT_ONCE):
        yield chances[start : start + _ROWS_AT_ONCE].tolist(), rows
