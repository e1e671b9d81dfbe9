"""The cards and arrows of the page as HTML, at the places that Graphviz gives them."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from html import escape
from typing import Any, NamedTuple

from rich.cells import cell_len

from bayesnet.display import Probability, html_table, listed, percent, printable
from bayesnet.inference.summary import is_numeric
from bayesnet.model.graph import Model
from bayesnet.model.utilities import Utility
from bayesnet.model.variable import Variable
from bayesnet.render import utilities
from bayesnet.render.cards import NAME_WIDTH, STATE_WIDTH, figures
from bayesnet.render.layout import Arrow, Layout
from bayesnet.render.renderer import render
from bayesnet.render.tables import Table, amounts_of, table_of
from bayesnet.render.theme import wrap
from bayesnet.render.view import Beliefs
from bayesnet.tabular import nearest_float

_MARGIN = 24
_MOST_ROWS = 12


class _Card(NamedTuple):
    width: int
    height: int
    style: str
    content: str
    attributes: str


def scene(model: Model, layout: Layout, beliefs: Beliefs, tables: bool) -> dict[str, int | str]:
    """The fields of the page's template: its `cards` and `arrows`, and their `width` and `height` in pixels.

    The cards show `beliefs` from the start, for readers who run no script. One without any starts hidden.
    """
    count = len(model.variables)
    cards = {v: _card(model, v, beliefs.get(v), tables and v < model.own) for v in layout.shown if v < count}
    cards |= {v: _diamond(model, v - count, tables) for v in layout.shown if v >= count}
    graph = layout.graph()
    for v, card in cards.items():
        inches = {"width": f"{card.width / 72:.3f}", "height": f"{card.height / 72:.3f}"}
        graph.node(
            layout.ids[v], "", fixedsize="true", id=str(v), shape="box" if v < count else "diamond", **inches
        )
    for number, arrow in enumerate(layout.arrows):
        layout.connect(graph, arrow, id=str(number), arrowsize="1")
    placed = json.loads(render(graph.source, "json0"))
    left, bottom, right, top = map(float, placed["bb"].split(","))

    def point(text: str) -> complex:
        x, y = map(float, text.split(",")[-2:])
        return complex(x - left + _MARGIN, top - y + _MARGIN)

    centres = {int(node["id"]): point(node["pos"]) for node in placed["objects"] if "pos" in node}
    busiest = max(beliefs, key=lambda v: (v < model.own, layout.degree[v]))
    markup = []
    # The keyboard, screen readers and the list view follow the order of the markup, so parents come first.
    for v in filter(cards.__contains__, (*model.order, *range(count, count + len(model.utilities)))):
        card = cards[v]
        x, y = centres[v].real - card.width / 2, centres[v].imag - card.height / 2
        marks = f"{' data-busiest' * (v == busiest)}{' hidden' * (v < count and v not in beliefs)}"
        markup.append(
            f'<section {card.attributes} role="group" aria-labelledby="v{v}" data-position="{v}"{marks} '
            f'style="--x:{x:.0f}px;--y:{y:.0f}px;--w:{card.width}px;'
            f'--h:{card.height}px;{card.style}">{card.content}</section>'
        )
    edges: list[dict[str, Any]] = [edge for edge in placed.get("edges", []) if edge.get("style") != "invis"]
    curves = ((layout.arrows[int(edge["id"])], [*map(point, edge["pos"].split())]) for edge in edges)
    arrows = (
        _arrow(arrow, points, arrow.child < count and arrow.child not in beliefs) for arrow, points in curves
    )
    width, height = (math.ceil(side) + 2 * _MARGIN for side in (right - left, top - bottom))
    return {"width": width, "height": height, "cards": "\n".join(markup), "arrows": "".join(arrows)}


def variable_data(variable: Variable) -> dict[str, Any]:
    """What the script needs to know of a variable. `spans` has each state's ends, with None for infinity."""
    domain = variable.domain
    data: dict[str, Any] = {"name": printable(variable.name), "states": [*map(printable, domain.names)]}
    if variable.is_decision:
        data["decision"] = True
    if domain.in_order:
        data |= {"ordered": True, "unit": printable(variable.unit)}
    if is_numeric(domain):
        spans = domain.bins.spans() if domain.bins else [(number, number) for number in domain.numbers or ()]
        data["spans"] = [[float(end) if math.isfinite(end) else None for end in span] for span in spans]
    return data


def text(words: str) -> str:
    """Users' text as the content of an element or attribute."""
    return escape(printable(words))


def _card(model: Model, v: int, belief: Sequence[Probability] | None, tables: bool) -> _Card:
    variable = model.variables[v]
    heading, names = wrap(variable.name, NAME_WIDTH), [wrap(s, STATE_WIDTH, 3) for s in variable.states]
    name_width = _pixels([line for lines in names for line in lines], 13)
    row_height = max(24, 14 * max(map(len, names)) + 6)
    scrolls = len(names) > _MOST_ROWS
    # The last visible row is cut in half, to show that the list scrolls.
    rows_height = int(row_height * (_MOST_ROWS - 1.5 if scrolls else len(names)))
    width = max(name_width + 310 + 12 * scrolls, _pixels(heading, 16.5) + 130)
    height = 20 + 18 * len(heading) + rows_height

    rows = []
    for state, lines, p in zip(variable.states, names, belief or [0.0] * len(names), strict=True):
        rows.append(
            f'<button class="state" type="button" data-variable="{escape(variable.name)}" '
            f'data-state="{escape(state)}" data-probability="{nearest_float(p)!r}">'
            f'<span class="name">{_escaped(lines)}</span>'
            f'<span class="bars" style="background-size:{float(p):.1%} 11px,0,100% 11px"></span>'
            f'<span class="value">{escape(percent(p))}</span><span class="was"></span></button>'
        )
    about = _about(variable)
    title = f'<h2 id="v{v}" title="{about}">{_escaped(heading)}</h2>'
    content = f'<div class="heading">{title}<span class="role"></span></div>'
    if variable.parents:
        link = "knows" if variable.is_decision else "depends on"
        content += f'<p class="parents">{link} {text(listed(variable.parents))}</p>'
    content += f'<div class="{"scrolls" * scrolls}">{"".join(rows)}</div>'
    if is_numeric(variable.domain):
        content += f'<p class="figures">{escape(figures(variable, belief)) if belief else ""}</p>'
        height += 22
    if tables and not variable.is_decision:
        grid, room, more = _table(table_of(model, v))
        content, width, height = content + grid, max(width, room), height + more
    style = f"--name:{name_width}px;--row:{row_height}px;--rows:{rows_height}px"
    return _Card(width, height, style, content, f'class="card{" decision" * variable.is_decision}"')


def _diamond(model: Model, place: int, tables: bool) -> _Card:
    utility = model.utilities[place]
    heading = wrap(utility.name, utilities.NAME_WIDTH, 4)
    width, height = max(_pixels(heading, 16.5), 70 + _pixels([utility.unit[:20]], 13)), 22 + 18 * len(heading)
    content = f'<h2 id="v{len(model.variables) + place}" title="{_about(utility)}">{_escaped(heading)}</h2>'
    if utility.parents:
        content += f'<p class="parents">depends on {text(listed(utility.parents))}</p>'
    content += '<span class="amount"></span>'
    if tables:
        grid, room, more = _table(amounts_of(model, utility))
        content, width, height = content + grid, max(width, room), height + more
    attributes = f'class="utility" data-utility="{place}" data-unit="{text(utility.unit[:20])}"'
    # A diamond holds a box of half its width and height.
    return _Card(2 * width, 2 * height, "", content, attributes)


def _about(node: Variable | Utility) -> str:
    return text(": ".join(filter(None, [node.title or node.name, " ".join(node.description.split())])))


def _table(table: Table) -> tuple[str, int, int]:
    """Its markup, width and height."""
    columns = list(zip(*table.rows, strict=True))
    align = "<" * table.conditions + ">" * (len(columns) - table.conditions)
    markup = f'<div class="table">{text(table.heading)}{html_table(table.rows, align, header=True)}</div>'
    width = max(_pixels([table.heading], 12), sum(_pixels(list(column), 13) + 9 for column in columns))
    return markup, 22 + width, 24 + 19 * len(table.rows)


def _escaped(lines: list[str]) -> str:
    return "\n".join(map(escape, lines))


def _pixels(lines: list[str], size: float) -> int:
    """About the width of the longest line. Capitals are the wide letters."""
    return math.ceil(
        size * max(0.56 * cell_len(line) + 0.17 * sum(map(str.isupper, line)) + 0.5 for line in lines)
    )


def _arrow(arrow: Arrow, points: list[complex], absent: bool) -> str:
    """Graphviz lists the tips of the heads first, then the control points of the curve."""
    count = len(arrow.heads)
    tips, curve = points[:count], points[count:]
    middle = (curve[(len(curve) - 1) // 2] + curve[len(curve) // 2]) / 2

    def places(*points: complex) -> str:
        return " ".join(f"{point.real:.0f},{point.imag:.0f}" for point in points)

    def head(tip: complex, base: complex) -> str:
        wing = (tip - base) * 0.4j
        return f'<polygon points="{places(tip, base + wing, base - wing)}"/>'

    return (
        f'<g class="{arrow.kind}{" absent" * absent}" '
        f'data-parent="{arrow.parent}" data-child="{arrow.child}">'
        f'<path d="M{places(curve[0])}C{places(*curve[1:])}"/>'
        f"{''.join(map(head, reversed(tips), (curve[-1], curve[0]), strict=False))}"
        f'<text x="{middle.real:.0f}" y="{middle.imag + 4:.0f}">cut</text></g>'
    )
