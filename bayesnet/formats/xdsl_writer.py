"""Writing GeNIe's XDSL."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np

from bayesnet.display import quoted
from bayesnet.errors import warn
from bayesnet.formats.markup import DECLARATION, XML_NAMES, attribute, content
from bayesnet.formats.writing import IDENTIFIER, check_names, escaped, is_wide_gate, row_texts
from bayesnet.model.graph import Model
from bayesnet.model.variable import Variable

_NODE_NAMES = (r"[^\W\d]\w*", "a name there is letters, digits and _, and starts with no digit")
_CARD_WIDTH, _CARD_HEIGHT, _GAP = 120, 50, 40


def write(model: Model) -> Iterator[str]:
    check_names(model, "XDSL", _NODE_NAMES, XML_NAMES)
    for variable in model.variables:
        if unusual := [state for state in variable.states if not re.fullmatch(_NODE_NAMES[0], state)]:
            warn(
                f"GeNIe itself may reject states that are not identifiers, such as {quoted(unusual[0])} of "
                f"{quoted(variable.name)}. They were written unchanged; .net has no such rule."
            )
            break
    # GeNIe needs each node to follow its parents.
    declared = all(parent < child for child, own in enumerate(model.parents) for parent in own)
    order = range(len(model.variables)) if declared else model.order
    identifier = model.title if IDENTIFIER.fullmatch(model.title) else "unknown"
    yield f'{DECLARATION}\n<smile version="1.0" id="{identifier}" numsamples="10000">\n  <nodes>'
    for position in order:
        yield from _node(model.variables[position])
    yield "  </nodes>\n  <extensions>"
    yield f'    <genie version="1.0" app="bayesnet" name={attribute(model.title or "unknown")}>'
    yield from _comment("      ", model.description)
    yield from _cards(model)
    yield "    </genie>\n  </extensions>\n</smile>"


def _node(variable: Variable) -> Iterator[str]:
    strengths = _strengths(variable)
    tag = "noisymax" if strengths else "cpt"
    yield f'    <{tag} id="{variable.name}">'
    yield from (f"      <state id={attribute(state)} />" for state in variable.states)
    if variable.parents:
        yield f"      <parents>{' '.join(variable.parents)}</parents>"
    if strengths:
        causes = [
            variable.rows[rows][order]
            for rows, order in zip(variable.conditional.blocks()[1:], strengths, strict=True)
        ]
        yield f"      <strengths>{' '.join(str(state) for order in strengths for state in order)}</strengths>"
        parameters = np.concatenate([*causes, variable.rows[:1]])
        yield f"      <parameters>{' '.join(row_texts(parameters))}</parameters>"
    else:
        yield f"      <probabilities>{' '.join(row_texts(variable.table))}</probabilities>"
    yield f"    </{tag}>"


def _strengths(variable: Variable) -> list[list[int]]:
    """Each cause's states, strongest first, if this is a wide gate that a `noisymax` can hold.

    Narrow gates are written as tables, which every reader understands.
    """
    if not is_wide_gate(variable):
        return []
    chances = [variable.rows[rows, 0] for rows in variable.conditional.blocks()[1:]]
    if any(chance.min() > 0 for chance in chances):
        return []  # GeNIe needs a state in which the cause does nothing
    return [np.argsort(-chance, kind="stable").tolist() for chance in chances]


def _cards(model: Model) -> Iterator[str]:
    """Each node's title, comment and position. Without positions, GeNIe draws them all in one place."""
    depth: dict[int, int] = {}
    filled: dict[int, int] = {}
    for position in model.order:
        variable = model.variables[position]
        row = depth[position] = max((depth[parent] + 1 for parent in model.parents[position]), default=0)
        column = filled[row] = filled.get(row, -1) + 1
        left, top = _GAP + column * (_CARD_WIDTH + _GAP), _GAP + row * (_CARD_HEIGHT + _GAP)
        yield f'      <node id="{variable.name}">'
        yield f"        <name>{content(variable.title or variable.name)}</name>"
        yield '        <interior color="e5f6f7" />\n        <outline color="000080" />'
        yield '        <font color="000000" name="Arial" size="8" />'
        yield f"        <position>{left} {top} {left + _CARD_WIDTH} {top + _CARD_HEIGHT}</position>"
        yield from _comment("        ", variable.description)
        yield "      </node>"


def _comment(indent: str, text: str) -> Iterator[str]:
    if text:
        yield f"{indent}<comment>{content(escaped(text))}</comment>"
