"""A chart of belief against time."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from bayesnet.extras import require
from bayesnet.model.conditionals import Array
from bayesnet.model.variable import Variable
from bayesnet.render import theme
from bayesnet.render.charts import CURVE_COLOURS, CURVE_DASHES, Chart, canvas, panel, percent_axis, wrapped

MOST_SEQUENCES = 6
_MOST_POINTS, _MOST_MARKERS, _MOST_TICKS = 1000, 30, 12


def timeline(variable: Variable, sequences: Mapping[str, Array], note: str) -> Chart:
    """A panel for each sequence, which has a row per state and a column per step.

    A few states are lines, and many are shades.
    """
    title = f"{variable.title or variable.name}, step by step"
    figure, first = canvas(title, 1.4 + (2.6 if len(sequences) == 1 else 1.7 * len(sequences)))
    first.remove()
    is_few, notes = len(variable.states) <= len(CURVE_COLOURS), {note}
    for number, (name, chances) in enumerate(sequences.items(), 1):
        axes, count = panel(figure, len(sequences), 1, number), chances.shape[1]
        starts = np.arange(0, count, width := -(-count // _MOST_POINTS))
        lengths = np.diff(starts, append=count)
        means = np.add.reduceat(chances, starts, axis=1) / lengths
        notes.add("long runs of steps are averaged" * (width > 1))
        drawn = (
            _lines(axes, starts + (lengths + 1) / 2, means)
            if is_few
            else _shades(axes, variable, means, count)
        )
        axes.set_title(wrapped(name, 60, 1), loc="left", color=theme.INK, fontsize=10)
        axes.set_xlim(0.5, count + 0.5)
        axes.locator_params("x", integer=True, min_n_ticks=1)
        axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.set_xlabel(" · ".join(["step", *sorted(filter(None, notes))]), color=theme.MUTED)
    if is_few:
        names = [wrapped(state, 20, 2) for state in variable.states]
        figure.legend(
            drawn, names[: len(drawn)], loc="outside right center", frameon=False, labelcolor=theme.INK
        )
    else:
        bar = figure.colorbar(drawn, ax=figure.axes, aspect=30, format=lambda share, _: f"{share:.0%}")
        bar.outline.set_visible(False)
    return Chart(figure, title)


def _lines(axes: Any, steps: Array, chances: Array) -> list[Any]:
    percent_axis(axes.yaxis)
    axes.set_ylim(0, 1)
    is_short = len(steps) <= _MOST_MARKERS
    style = {
        "marker": "o" * is_short,
        "markersize": 4,
        "linewidth": 2 if len(steps) < 200 else 1,
        "clip_on": False,
    }
    # The second of two states is only the first upside down.
    shown = zip(chances[:1] if len(chances) == 2 else chances, CURVE_COLOURS, CURVE_DASHES, strict=False)
    return [axes.plot(steps, own, color=colour, linestyle=dash, **style)[0] for own, colour, dash in shown]


def _shades(axes: Any, variable: Variable, chances: Array, count: int) -> Any:
    colours = require("matplotlib.colors", "plots").LinearSegmentedColormap.from_list(
        "", [theme.PAPER, theme.BLUE]
    )
    ticks = range(0, len(chances), -(-len(chances) // _MOST_TICKS))
    axes.set_yticks(ticks, [wrapped(variable.states[state], 20, 1) for state in ticks])
    extent = 0.5, count + 0.5, -0.5, len(chances) - 0.5
    return axes.imshow(
        chances, colours, aspect="auto", origin="lower", extent=extent, vmin=0, interpolation="nearest"
    )
