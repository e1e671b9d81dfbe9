"""The arrows of a diagram, and the hints that keep Graphviz's layout compact and quick."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations, pairwise
from typing import Literal, NamedTuple

import graphviz

from bayesnet.display import quoted
from bayesnet.errors import BayesNetError, TooLargeError
from bayesnet.model.graph import Model
from bayesnet.render import theme

DIRECTIONS = {"down": "TB", "right": "LR", "up": "BT", "left": "RL"}
MAX_CARDS = 3_000
MAX_ARROWS = 5_000
MAX_TIERS_CROSSED = 50_000
_MOST_TIERS = 6
_TANGLED = 3_000
_MOST_FULLY_LINKED = 4


class Arrow(NamedTuple):
    parent: int
    child: int
    # A known one points into a decision. An indirect one stands for a path through hidden variables, and a
    # shared one for a hidden cause of both.
    kind: Literal["direct", "known", "indirect", "shared"]
    tiers: int = 1  # the fewest that it spans

    @property
    def heads(self) -> tuple[int, ...]:
        """The variables that it points into. An intervention on one of them cuts it."""
        return (self.parent, self.child) if self.kind == "shared" else (self.child,)


class Layout:
    """The shown part of a network as a bare graph. Raises BayesNetError and TooLargeError.

    `named` are the variables with evidence, and `forced` those of them that an intervention sets.
    """

    def __init__(
        self,
        model: Model,
        shown: Sequence[int],
        named: Collection[int],
        forced: Collection[int],
        direction: str | None,
    ) -> None:
        _check(len(shown), MAX_CARDS, "variables")
        self.shown = shown
        self.ids = {v: _identifier(model.variables[v].name, v) for v in shown}
        self._place = place = {v: number for number, v in enumerate(model.order)}
        # A shared cause's link points from the earlier variable to the later, and sets tiers as any arrow
        # does, because Graphviz can crash on edges that do not constrain the tiers.
        links = {tuple(sorted(ends, key=place.__getitem__)) for ends in _links(model, shown, named, forced)}
        arrows = _arrows(model, shown, named) + [Arrow(a, b, "shared") for a, b in sorted(links)]
        arrows.sort(key=lambda arrow: place[arrow.child])
        depth = _depths(shown, arrows)
        self.degree = Counter(v for arrow in arrows for v in (arrow.parent, arrow.child))
        crowd = Counter(depth[v] for v in self.degree)  # the number of connected variables in each tier
        self.flow = _flow(direction, crowd)
        self.arrows = self._staggered(arrows, depth, crowd)
        self._steps = _steps(model, shown)
        if self._steps:  # each step is one tier
            tiers = {step: tier for tier, step in enumerate(sorted({*self._steps.values()}))}
            depth = {v: tiers[step] for v, step in self._steps.items()}
            self.flow, self.arrows = self.flow if direction else "LR", arrows
        self._names = {v: model.labels.names[v] for v in self._steps}
        # Graphviz's running time grows with the number of tiers that the arrows cross.
        self.crossed = sum(
            depth[child] - depth[parent] + tiers - 1 for parent, child, _, tiers in self.arrows
        )
        _check(len(arrows), MAX_ARROWS, "arrows")
        _check(self.crossed, MAX_TIERS_CROSSED, "stretches of arrow from one tier to the next")

    def graph(self, **attributes: str) -> graphviz.Digraph:
        """An empty graph with the settings that suit this many variables."""
        count = len(self.shown)
        gap = 0.5 if count < 20 else 0.8 if self.flow in ("TB", "BT") else 1.8
        settings = {"rankdir": self.flow, "nodesep": "0.3", "ranksep": str(gap)}
        if self.crossed > _TANGLED:
            # Graphviz would spend minutes on straightening arrows that nobody can follow at this size.
            settings |= {"nslimit": "0.5", "mclimit": "0.1", "splines": "line", "outputorder": "edgesfirst"}
        if self._steps:
            settings |= {"ranksep": "0.7", "nodesep": "0.4"}
        elif count - len(self.degree) > 4:
            settings |= {"pack": "20", "packmode": "array_i"}
        graph = theme.digraph("network", **settings, **attributes)
        self._line_up(graph)
        return graph

    def is_through_time(self, arrow: Arrow) -> bool:
        return 0 < self._steps.get(arrow.parent, 0) < self._steps[arrow.child] if self._steps else False

    def _line_up(self, graph: graphviz.Digraph) -> None:
        """Put each step in one tier, and each variable in line with its copies."""
        columns: dict[int, list[int]] = {}
        for v in sorted(self._steps, key=self._place.__getitem__):
            columns.setdefault(self._steps[v], []).append(v)
        before, joined = dict[str, int](), {(arrow.parent, arrow.child) for arrow in self.arrows}
        for step, column in sorted(columns.items()):
            with graph.subgraph(graph_attr={"rank": "same"}) as tier:
                for v in column:
                    tier.node(self.ids[v])
            for a, b in pairwise(column):
                if (a, b) not in joined:
                    graph.edge(self.ids[a], self.ids[b], style="invis")
            own = {self._names[v].removesuffix(f"_{step}"): v for v in column}
            pairs = [(before[name], own[name], "50") for name in own if name in before and step]
            for a, b, weight in pairs or [(v, column[0], "0") for v in [*before.values()][:1]]:
                graph.edge(self.ids[a], self.ids[b], style="invis", weight=weight)
            before = own

    def connect(self, graph: graphviz.Digraph, arrow: Arrow, **attributes: str) -> None:
        """Add an arrow to a graph."""
        if arrow.kind == "known":
            attributes = {"style": "dashed", "arrowhead": "empty", "color": theme.INK, **attributes}
        elif arrow.kind != "direct":
            attributes = {"style": "dotted", "penwidth": "1.5", **attributes}
        if self.is_through_time(arrow):
            attributes = {"color": theme.BLUE, "penwidth": "2.2"} | attributes
        if arrow.kind == "shared":
            attributes["dir"] = "both"
        if arrow.tiers > 1:
            attributes["minlen"] = str(arrow.tiers)
        graph.edge(self.ids[arrow.parent], self.ids[arrow.child], **attributes)

    def _staggered(self, arrows: Sequence[Arrow], depth: dict[int, int], crowd: Counter[int]) -> list[Arrow]:
        """Spread a crowded tier's variables that have only one arrow over several tiers.

        Otherwise the children of a hub would make one very long row.
        """
        room = max(6, math.isqrt(len(depth))) * (2 if self.flow in ("LR", "RL") else 1)
        seen: Counter[int] = Counter()
        staggered = []
        for arrow in arrows:
            end = next((v for v in (arrow.child, arrow.parent) if self.degree[v] == 1), None)
            if end is not None:
                tier = depth[end]
                arrow = arrow._replace(tiers=1 + seen[tier] % min(math.ceil(crowd[tier] / room), _MOST_TIERS))
                seen[tier] += 1
            staggered.append(arrow)
        return staggered


def _steps(model: Model, shown: Sequence[int]) -> dict[int, int]:
    """In an unrolled model, the step of each card. An expression goes with the last that it reads."""
    steps: dict[int, int] = {}
    for v in model.order if model.steps else ():
        steps[v] = model.steps.get(model.labels.names[v], max([0, *map(steps.__getitem__, model.parents[v])]))
    return {v: steps[v] for v in shown} if steps else {}


def _check(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise TooLargeError(
            f"The diagram would have {count:,} {things}, and the limit is {limit:,}. "
            'Draw a smaller neighbourhood: focus="NAME", or --focus NAME.',
            count,
            limit,
        )


def _identifier(name: str, position: int) -> str:
    """The name itself, which suits whoever edits the DOT, unless it has signs that DOT or XML would read."""
    return name if re.fullmatch(r"\w([\w .]{0,200}\w)?", name) else f"#{position}"


def _arrows(model: Model, shown: Sequence[int], named: Collection[int]) -> list[Arrow]:
    """The arrows among `shown`, and one for each hidden path that the others do not already imply.

    A path through a variable with evidence implies nothing, since the evidence may block it.
    """
    visible = set(shown)
    nearest: dict[int, set[int]] = {}  # for each variable, the first shown one on each path upstream
    upstream: dict[int, set[int]] = {}
    arrows = []
    for child in model.order:
        parents = model.parents[child]
        distant = {v for parent in parents if parent not in visible for v in nearest[parent]}
        nearest[child] = distant.union(visible.intersection(parents))
        if child in visible:
            is_decision = model.variables[child].is_decision
            arrows += [
                Arrow(parent, child, "known" if is_decision else "direct")
                for parent in parents
                if parent in visible
            ]
            if len(visible) < len(model.variables):
                implied = {v for near in nearest[child] for v in upstream[near]}
                upstream[child] = set() if child in named else implied | nearest[child]
                arrows += [Arrow(v, child, "indirect") for v in sorted(distant - implied - set(parents))]
    return arrows


def _links(
    model: Model, shown: Sequence[int], named: Collection[int], forced: Collection[int]
) -> Iterator[tuple[int, int]]:
    """The pairs of shown variables that one hidden variable reaches through hidden ones alone."""
    visible = set(shown)
    reach: dict[int, set[int]] = {v: set() for v in model.order if v not in visible}
    for child in reversed(model.order):
        for parent in reach.keys() & model.parents[child]:
            reach[parent] |= reach.get(child, {child})
    for cause, effects in reach.items():
        if not visible.issuperset(model.parents[cause]):
            continue  # its hidden parent reaches all that it does
        if len(effects) <= _MOST_FULLY_LINKED:
            yield from combinations(effects, 2)
        else:  # every pair would bury the cards, so each is linked to one, without evidence if possible
            hub = min(effects, key=lambda v: (v in forced, v in named, v))
            yield from ((hub, v) for v in effects - {hub})


def _depths(shown: Sequence[int], arrows: Sequence[Arrow]) -> dict[int, int]:
    """An estimate of the tier that Graphviz will put each variable in. `arrows` must be parents first."""
    depth = dict.fromkeys(shown, 0)
    for arrow in arrows:
        depth[arrow.child] = max(depth[arrow.child], depth[arrow.parent] + 1)
    # A root sits just above its highest child.
    lowered: dict[int, int] = {}
    for parent, child, *_ in arrows:
        if not depth[parent]:
            lowered[parent] = min(lowered.get(parent, depth[child]), depth[child] - 1)
    return depth | lowered


def _flow(direction: str | None, crowd: Counter[int]) -> str:
    if direction is None:
        # Cards are wider than tall, so a broad network is far more compact on its side.
        return "LR" if max(crowd.values(), default=0) > max(8, 1.5 * len(crowd)) else "TB"
    flows = {**DIRECTIONS, **{flow.lower(): flow for flow in DIRECTIONS.values()}}
    if str(direction).lower() not in flows:
        raise BayesNetError(f"{quoted(direction)} is no direction. Choose from: {', '.join(DIRECTIONS)}")
    return flows[direction.lower()]
