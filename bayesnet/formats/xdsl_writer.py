"""Writing GeNIe's XDSL."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterator

import numpy as np

from bayesnet.display import listed, quoted
from bayesnet.errors import warn
from bayesnet.formats.markup import DECLARATION, XML_NAMES, attribute, content
from bayesnet.formats.writing import IDENTIFIER, check_names, escaped, is_wide, row_texts
from bayesnet.formats.xdsl_time import as_plate, slices_of
from bayesnet.model.conditionals import Array
from bayesnet.model.gates import NoisyMax
from bayesnet.model.graph import Model
from bayesnet.model.time import previous
from bayesnet.model.utilities import Utility
from bayesnet.model.variable import Variable

_NODE_NAMES = (r"[^\W\d]\w*", "a name there is letters, digits and _, and starts with no digit")
_CARD_WIDTH, _CARD_HEIGHT, _GAP = 120, 50, 40


def write(model: Model) -> Iterator[str]:
    time, slices = model.time, slices_of(model)
    model, later = as_plate(model) if time else (model, [])
    check_names(model, "XDSL", _NODE_NAMES, XML_NAMES)
    for variable in model.variables:
        if unusual := [state for state in variable.states if not re.fullmatch(_NODE_NAMES[0], state)]:
            warn(
                f"GeNIe itself may reject states that are not identifiers, such as {quoted(unusual[0])} of "
                f"{quoted(variable.name)}. They were written unchanged; .net has no such rule."
            )
            break
    gates = {variable.name: gate for variable in model.variables if (gate := _gate(variable))}
    turned = dict.fromkeys(name for name, gate in gates.items() if gate.absent < gate.rows.shape[1] - 1)
    if turned:
        warn(f"The states of {listed(list(turned))} were reversed: a `noisymax` has its absent state last.")
    # GeNIe needs each node to follow its parents. Either order keeps that of the decisions.
    declared = all(parent < child for child, own in enumerate(model.parents) for parent in own)
    order = range(len(model.variables)) if declared else model.order
    identifier = model.title if IDENTIFIER.fullmatch(model.title) else "unknown"
    yield f'{DECLARATION}\n<smile version="1.0" id="{identifier}" numsamples="10000">\n  <nodes>'
    for position in order:
        variable = model.variables[position]
        is_in_plate = time is not None and variable.name not in time.constants
        yield from _node(variable, variable.name in gates, turned, is_in_plate)
    for utility in model.utilities:
        yield f'    <utility id="{utility.name}">'
        yield from _parents(utility)
        amounts = _turned(utility.table[:, None], utility.parent_sizes, _steps(utility, turned))
        yield f"      <utilities>{' '.join(row_texts(amounts))}</utilities>\n    </utility>"
    yield "  </nodes>"
    if time:
        yield f'  <dynamic numslices="{slices}">'
        for variable, before in later:
            steps = _steps(variable, [*turned, *map(previous, turned)])
            table = _turned(variable.table, variable.conditional.parent_sizes, steps)
            yield f'    <cpt id="{variable.name}" order="1">\n      <parents>{" ".join(before)}</parents>'
            yield f"      <probabilities>{' '.join(row_texts(table))}</probabilities>\n    </cpt>"
        yield "  </dynamic>"
    yield "  <extensions>"
    yield f'    <genie version="1.0" app="bayesnet" name={attribute(model.title or "unknown")}>'
    yield from _comment("      ", model.description)
    yield from _cards(model, time.constants if time else None)
    yield "    </genie>\n  </extensions>\n</smile>"


def _gate(variable: Variable) -> NoisyMax | None:
    """Its gate, if that is wide and a `noisymax` can hold it. Every reader understands a table."""
    gate = variable.conditional
    if not isinstance(gate, NoisyMax) or not is_wide(variable):
        return None
    # GeNIe needs each cause to have a state in which it does nothing.
    acts = np.delete(gate.rows, gate.absent, axis=1).sum(axis=1)
    return None if any(acts[cause].all() for cause in gate.blocks()[1:]) else gate


def _node(variable: Variable, is_gate: bool, turned: Collection[str], is_in_plate: bool) -> Iterator[str]:
    """The variables in `turned` have their states in reverse, in their own nodes and in their children's."""
    tag = "noisymax" if is_gate else "decision" if variable.is_decision else "cpt"
    step, steps = -1 if variable.name in turned else 1, _steps(variable, turned)
    yield f'    <{tag} id="{variable.name}"' + ' dynamic="plate"' * is_in_plate + ">"
    yield from (f"      <state id={attribute(state)} />" for state in variable.states[::step])
    yield from _parents(variable)
    if is_gate:
        leak, *causes = (variable.rows[block, ::step] for block in variable.conditional.blocks())
        yield from _parameters(leak, [cause[::own] for cause, own in zip(causes, steps, strict=True)])
    elif not variable.is_decision:
        table = _turned(variable.table, variable.conditional.parent_sizes, steps)
        yield f"      <probabilities>{' '.join(row_texts(table))}</probabilities>"
    yield f"    </{tag}>"


def _parents(node: Variable | Utility) -> list[str]:
    return [f"      <parents>{' '.join(node.parents)}</parents>"] if node.parents else []


def _steps(node: Variable | Utility, turned: Collection[str]) -> list[int]:
    return [-1 if parent in turned else 1 for parent in node.parents]


def _parameters(leak: Array, causes: list[Array]) -> Iterator[str]:
    """Each cause's states, strongest first, and their rows in that order."""
    orders = [np.argsort(-cause[:, :-1].sum(axis=1), kind="stable").tolist() for cause in causes]
    rows = np.concatenate([*(cause[order] for cause, order in zip(causes, orders, strict=True)), leak])
    yield f"      <strengths>{' '.join(str(state) for order in orders for state in order)}</strengths>"
    yield f"      <parameters>{' '.join(row_texts(rows))}</parameters>"


def _turned(table: Array, sizes: tuple[int, ...], steps: list[int]) -> Array:
    """The table, with the states of each parent whose step is -1 in reverse."""
    for axis, step in enumerate(steps):
        if step < 0:
            table = table.reshape(math.prod(sizes[:axis]), sizes[axis], -1)[:, ::-1].reshape(table.shape)
    return table


def _cards(model: Model, constants: Collection[str] | None) -> Iterator[str]:
    """Each node's title, comment and position. Without positions, GeNIe draws them all in one place.

    In a temporal network, the `constants` stand above the plate.
    """
    depth: dict[str, int] = {}
    filled: dict[int, int] = {}
    nodes: list[Variable | Utility] = [*map(model.variables.__getitem__, model.order), *model.utilities]
    nodes.sort(key=lambda node: node.name not in (constants or ()))
    places, floor = {}, 0
    for variable in nodes:
        is_constant = variable.name in (constants or ())
        row = max([0 if is_constant else floor, *(depth[parent] + 1 for parent in variable.parents)])
        depth[variable.name], floor = row, max(floor, row + 2) if is_constant else floor
        column = filled[row] = filled.get(row, -1) + 1 + (constants is not None and row not in filled)
        places[variable.name] = _GAP + column * (_CARD_WIDTH + _GAP), _GAP + row * (_CARD_HEIGHT + _GAP)
    if constants is not None:
        right, bottom = (max(own) for own in zip(*places.values(), strict=True))
        top = floor * (_CARD_HEIGHT + _GAP)
        corners = f"0 {top} {right + 2 * _CARD_WIDTH + _GAP} {bottom + _CARD_HEIGHT + _GAP}"
        yield f'      <plate leftwidth="{_CARD_WIDTH}" rightwidth="{_CARD_WIDTH}">{corners}</plate>'
    for variable in nodes:
        left, top = places[variable.name]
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
