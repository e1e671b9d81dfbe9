"""Utilities in a diagram. The layout takes each for one more variable, after all the others."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayesnet.model.conditionals import Table
from bayesnet.model.domains import domain_of
from bayesnet.model.graph import Model
from bayesnet.model.utilities import Utility
from bayesnet.model.variable import Variable
from bayesnet.render import tables, theme
from bayesnet.render.cards import BARE, grid, room
from bayesnet.render.theme import styled, wrap
from bayesnet.render.view import View

NAME_WIDTH = 16
LOOK = {
    "shape": "diamond",
    "style": "filled",
    "color": theme.GREEN,
    "fillcolor": theme.GREEN_TINT,
    "margin": "0",
}


def shown_utilities(model: Model, focus: Sequence[int], shown: Sequence[int]) -> list[int]:
    """The places of all the utilities, or of those that depend on a variable in `focus`.

    In an unrolled model, the steps that are not `shown` have none.
    """
    names, steps = (
        {model.labels.names[v] for v in focus},
        {model.steps.get(model.labels.names[v]) for v in shown},
    )
    return [
        place
        for place, own in enumerate(model.utilities)
        if (not focus or not names.isdisjoint(own.parents)) and model.steps.get(own.name) in {*steps, 0}
    ]


def with_utilities(model: Model) -> Model:
    """The model for a layout. Only the names and parents of the variables that it adds mean anything."""
    if not model.utilities:
        return model
    # A question about a utility adds a variable of the same name.
    names = (model.spare_prefix * (own.name in model.labels.positions) + own.name for own in model.utilities)
    nothing = Table(np.ones((1, 1)))
    added = (
        Variable(n, domain_of(("",)), own.parents, nothing)
        for n, own in zip(names, model.utilities, strict=True)
    )
    return replace(model, variables=(*model.variables, *added))


def label(
    utility: Utility, place: int, view: View, series: Sequence[View], table: tables.Table | None
) -> str:
    """Its name and expected amount. It is as large as any in its `series`."""

    def amount(own: View) -> str:
        assert own.prospects
        return f"{own.prospects.utilities[place].brief()} {utility.unit[:20]}".rstrip()

    width = room(map(amount, series), 12) if len(series) > 1 else 0
    cells = [
        styled(wrap(utility.name, NAME_WIDTH, 4), 14, theme.GREEN, bold=True),
        styled(amount(view), 12),
        *([grid(table) if table.rows else styled(table.heading, 10, theme.MUTED)] if table else []),
    ]
    rows = "".join(f'<tr><td width="{width}">{cell}</td></tr>' for cell in cells)
    return f"<<table {BARE}>{rows}</table>>"
