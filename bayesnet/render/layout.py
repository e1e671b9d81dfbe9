"""The arrows of a diagram, and the hints that keep Graphviz's layout compact and quick."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import graphviz

from bayesnet.display import quoted
from bayesnet.errors import BayesNetError
from bayesnet.model.graph import Model
from bayesnet.render import theme

DIRECTIONS = {"down": "TB", "right": "LR", "up": "BT", "left": "RL"}
_MOST_TIERS = 8


class Arrow(NamedTuple):
    parent: int
    child: int
    direct: bool  # otherwise it stands for a path through variables that are not shown
    tiers: int


class Layout:
    """The shown part of a network as a bare graph. Raises BayesNetError for an unknown direction."""

    def __init__(self, model: Model, shown: Sequence[int], direction: str) -> None:
        flows = {**DIRECTIONS, **{flow.lower(): flow for flow in DIRECTIONS.values()}}
        if str(direction).lower() not in flows:
            raise BayesNetError(f"{quoted(direction)} is no direction. Choose from: {', '.join(DIRECTIONS)}")
        self.flow = flows[direction.lower()]
        self.shown = shown
        self.ids = {v: _identifier(model.variables[v].name, v) for v in shown}
        self.arrows = _staggered(model, shown, _arrows(model, shown), self.flow in ("LR", "RL"))

    def graph(self, **attributes: str) -> graphviz.Digraph:
        """An empty graph with the settings that suit this many variables."""
        count = len(self.shown)
        settings = {"rankdir": self.flow, "nodesep": "0.3", "ranksep": "0.5" if count < 20 else "0.8"}
        if count > 200 or len(self.arrows) > 400:
            # Graphviz would spend minutes on straightening edges that nobody can follow at this size.
            settings |= {"nslimit": "1", "mclimit": "0.3", "splines": "line", "outputorder": "edgesfirst"}
        if count - len({v for arrow in self.arrows for v in arrow[:2]}) > 4:
            settings |= {"pack": "20", "packmode": "node"}
        return theme.digraph("network", **settings, **attributes)

    def connect(self, graph: graphviz.Digraph, arrow: Arrow, **attributes: str) -> None:
        """Add an arrow to a graph."""
        if not arrow.direct:
            attributes = {"style": "dotted", "penwidth": "1.5", **attributes}
        if arrow.tiers > 1:
            attributes["minlen"] = str(arrow.tiers)
        graph.edge(self.ids[arrow.parent], self.ids[arrow.child], **attributes)


def _identifier(name: str, position: int) -> str:
    """The name itself, which suits whoever edits the DOT, unless it has signs that DOT or XML would read."""
    return name if re.fullmatch(r"\w([\w .]{0,200}\w)?", name) else f"#{position}"


def _arrows(model: Model, shown: Sequence[int]) -> list[Arrow]:
    """The arrows among `shown`, and one for each hidden path that the others do not already imply."""
    visible = set(shown)
    nearest: dict[int, set[int]] = {}  # for each variable, the first shown ones on the ways upstream
    upstream: dict[int, set[int]] = {}
    arrows = []
    for child in model.order:
        parents = model.parents[child]
        distant = {v for parent in parents if parent not in visible for v in nearest[parent]}
        nearest[child] = distant.union(visible.intersection(parents))
        if child in visible:
            arrows += [Arrow(parent, child, True, 1) for parent in parents if parent in visible]
            if len(visible) < len(model.variables):
                implied = {v for near in nearest[child] for v in upstream[near]}
                upstream[child] = implied | nearest[child]
                arrows += [Arrow(v, child, False, 1) for v in sorted(distant - implied - set(parents))]
    return arrows


def _staggered(model: Model, shown: Sequence[int], arrows: list[Arrow], sideways: bool) -> list[Arrow]:
    """Spread the loose ends of a crowded tier over several, or a hub's children make one endless row."""
    depth = dict.fromkeys(shown, 0)
    for arrow in arrows:
        depth[arrow.child] = max(depth[arrow.child], depth[arrow.parent] + 1)
    children = Counter(arrow.parent for arrow in arrows)
    # A root with one child sits just above it, wherever that is.
    for arrow in arrows:
        if not depth[arrow.parent] and children[arrow.parent] == 1:
            depth[arrow.parent] = depth[arrow.child] - 1
    roots = set(shown) - {arrow.child for arrow in arrows}
    crowd = Counter(depth.values())
    room = max(5, math.isqrt(len(shown))) * (2 if sideways else 1)
    seen: Counter[int] = Counter()
    extra: dict[int, int] = {}
    staggered = []
    for arrow in arrows:
        lone_root = arrow.parent in roots and children[arrow.parent] == 1
        end = arrow.parent if lone_root else None if children[arrow.child] else arrow.child
        if end is not None and end not in extra:
            extra[end] = seen[depth[end]] % min(math.ceil(crowd[depth[end]] / room), _MOST_TIERS)
            seen[depth[end]] += 1
        staggered.append(arrow if end is None else arrow._replace(tiers=1 + extra[end]))
    return staggered
