"""A chart of how often each state was true, against the probability that it was given."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from bayesnet.render import theme
from bayesnet.render.charts import CURVE_COLOURS, CURVE_DASHES, Chart, canvas, percent_axis, wrapped

Bands = Sequence[Mapping[str, float]]


def calibration(target: str, states: Mapping[str, Bands]) -> Chart:
    """A curve for each of the commonest states. A dot's area shows the cases behind it."""
    title = f"Do the probabilities of {target} come true?"
    figure, axes = canvas(title, 5)
    lines = axes.plot([0, 1], [0, 1], color=theme.MUTED, linewidth=1, linestyle=":")
    names = ["perfect"]
    common = sorted(states, key=lambda state: -sum(own["cases"] * own["observed"] for own in states[state]))
    shown = [state for state in states if state in common[: len(CURVE_COLOURS)]]
    most = max((own["cases"] for state in shown for own in states[state]), default=1)
    for state, colour, dash in zip(shown, CURVE_COLOURS, CURVE_DASHES, strict=False):
        xs, ys, cases = ([own[key] for own in states[state]] for key in ("predicted", "observed", "cases"))
        lines += axes.plot(xs, ys, color=colour, linestyle=dash, linewidth=1.2, clip_on=False)
        axes.scatter(
            xs, ys, [10 + math.ceil(260 * count / most) for count in cases], colour, clip_on=False, alpha=0.8
        )
        names.append(wrapped(state, 20, 2))
    for axis in axes.xaxis, axes.yaxis:
        percent_axis(axis)
    axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    axes.set_xlabel("the probability given · a larger dot has more cases", color=theme.INK)
    axes.set_ylabel("how often it was true", color=theme.INK)
    figure.legend(lines, names, loc="outside right center", frameon=False, labelcolor=theme.INK)
    return Chart(figure, title)
