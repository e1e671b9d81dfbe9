"""What the arrows alone imply: d-separation and Markov blankets."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from bayesnet.errors import BayesNetError
from bayesnet.model.evidence import ByName, read_evidence
from bayesnet.model.graph import Model

Names = str | Iterable[str]


def independent(
    model: Model,
    a: Names,
    b: Names,
    given: Names | ByName | None,
    likelihood: Names | ByName | None,
    do: Names | ByName | None,
) -> bool:
    """Whether the evidence blocks every path between `a` and `b`.

    An uncertain finding, or one that leaves several states, acts as an observed child of its variable:
    it blocks no path, and opens those that meet above it. A variable of known state depends on nothing.
    """
    import networkx as nx

    first, second = set(model.positions(a)), set(model.positions(b))
    if not first or not second:
        raise BayesNetError("Independence is between two sides. Name at least one variable on each.")
    written = given, likelihood, do
    evidence = read_evidence(model, *(part if isinstance(part, Mapping) else None for part in written))
    seen, hinted, forced = (set(model.positions(() if part is None else part)) for part in written)
    hinted |= {variable for variable, allowed in evidence.given.items() if not isinstance(allowed, int)}
    known = forced | {variable for variable in seen if isinstance(evidence.given.get(variable, 0), int)}
    first, second = first - known, second - known
    if first & second:
        return False

    graph = _graph(model, forced)
    reports = {variable: ("report", variable) for variable in hinted}
    graph.add_edges_from(reports.items())
    return not (first and second) or bool(
        nx.is_d_separator(graph, first, second, {*known, *reports.values()})
    )


def markov_blanket(model: Model, variable: int) -> tuple[str, ...]:
    """The variable's parents, its children and their other parents, in the order declared."""
    graph = _graph(model, set())
    children = set(graph.successors(variable))
    parents = (parent for member in (variable, *children) for parent in graph.predecessors(member))
    return tuple(model.labels.names[member] for member in sorted({*children, *parents} - {variable}))


def _graph(model: Model, cut: set[int]) -> Any:
    import networkx as nx

    graph = nx.DiGraph()
    graph.add_nodes_from(range(len(model.variables)))
    graph.add_edges_from(
        (parent, child) for child, own in enumerate(model.parents) if child not in cut for parent in own
    )
    return graph
