"""A network as a networkx graph."""

from __future__ import annotations

import math
from typing import Any

from bayesnet.formats.writing import MAX_EXPANDED_ENTRIES, is_wide, refuse_time
from bayesnet.model.gates import NoisyMax
from bayesnet.model.graph import Model


def to_networkx(model: Model) -> Any:
    """A DiGraph whose nodes have `states`, `parents`, `table`, `kind`, `title` and `description`.

    `table` has a row per combination of parent states, the last parent changing fastest. It is None for a
    wide gate or rule, and for a decision. A noisy-OR or noisy-MAX also has `gate`, its `Variable.rows`.
    A utility has no states, and an amount for each row.
    """
    import networkx

    refuse_time(model, "A DiGraph")
    graph = networkx.DiGraph(name=model.title, description=model.description)
    for variable in model.variables:
        graph.add_node(
            variable.name,
            states=variable.states,
            parents=variable.parents,
            table=None if variable.is_decision or is_wide(variable) else variable.table,
            kind=variable.kind,
            title=variable.title,
            description=variable.description,
            **({"gate": variable.rows} if isinstance(variable.conditional, NoisyMax) else {}),
        )
    for utility in model.utilities:
        table = utility.table if math.prod(utility.parent_sizes) <= MAX_EXPANDED_ENTRIES else None
        notes = {"title": utility.title, "description": utility.description}
        graph.add_node(utility.name, states=(), parents=utility.parents, table=table, kind="utility", **notes)
        graph.add_edges_from((parent, utility.name) for parent in utility.parents)
    for variable in model.variables:
        graph.add_edges_from((parent, variable.name) for parent in variable.parents)
    return graph
