"""Charts in the diagrams' colours, drawn by matplotlib: belief by step, the tornado and the sweep."""

from __future__ import annotations

import io
import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from bayesnet.display import Probability, percent, printable
from bayesnet.extras import require
from bayesnet.render import theme
from bayesnet.render.picture import Picture

_WIDTH = 7.5
_MOST_LABELLED_STEPS = 12
_MOST_MARKERS = 14
CURVE_COLOURS = (theme.BLUE, theme.GREEN, theme.AMBER, theme.PURPLE, theme.SLATE, theme.GOLD)
# Curves differ by dash as well as by colour.
CURVE_DASHES = ("-", (0, (5, 2)), (0, (1, 1.5)), (0, (6, 2, 1, 2)), (0, (9, 3)), (0, (3, 3)))


class Chart(Picture):
    """A chart that saves and displays as the diagrams do. `figure` is its matplotlib Figure."""

    formats = ("svg", "png", "pdf")

    def __init__(self, figure: Any, summary: str) -> None:
        super().__init__("", printable(summary))
        self.figure = figure

    def _render(self, form: str) -> bytes:
        # Without dates and random ids, the same chart gives the same file.
        metadata = {
            "svg": dict.fromkeys(("Date", "Creator", "Format", "Type")),
            "pdf": {"CreationDate": None},
        }
        output = io.BytesIO()
        settings = {"svg.fonttype": "none", "svg.hashsalt": "bayesnet"}
        with require("matplotlib", "plots").rc_context(settings), warnings.catch_warnings():
            if form == "svg":  # its text is drawn by the reader's fonts
                warnings.filterwarnings("ignore", "Glyph .* missing from")
            self.figure.savefig(output, format=form, dpi=160, metadata=metadata.get(form))
        return output.getvalue()


class End(NamedTuple):
    """One end of a tornado's bar: the posterior, the value that gives it, and whether that is a rise."""

    posterior: Probability
    value: str
    raised: bool


class Bar(NamedTuple):
    name: str
    low: End
    high: End


class Across(NamedTuple):
    """A sweep's horizontal axis. It spans `values`, which get markers if they are few."""

    parameter: str
    values: Sequence[Probability]
    now: tuple[Probability, str]
    whole: bool
    by_ratio: bool


def step_chart(
    title: str, labels: Sequence[str], beliefs: Sequence[Probability], texts: Sequence[str]
) -> Chart:
    """Belief before any finding and after each."""
    figure, axes = canvas(title, 4)
    heights = [float(belief) for belief in beliefs]
    few = len(labels) <= _MOST_LABELLED_STEPS
    axes.plot(heights, color=theme.BLUE, linewidth=2, marker="o" if few else "", clip_on=False)
    percent_axis(axes.yaxis)
    axes.set_ylim(0, 1)
    if few:
        width = max(12, 84 // len(labels))
        crowded = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if len(labels) > 6 else {}
        axes.set_xticks(
            range(len(labels)), [wrapped(label, 30 if crowded else width) for label in labels], **crowded
        )
        axes.set_xlim(-0.4, len(labels) - 0.6)
        backing = {"color": theme.PAPER, "pad": 1}
        for step, (height, text) in enumerate(zip(heights, texts, strict=True)):
            _note(
                axes, text, step, height, (0, 10), ha="center", color=theme.BLUE, weight="bold", bbox=backing
            )
    else:
        axes.set_xlabel("findings so far", color=theme.MUTED)
        axes.locator_params("x", integer=True)
    return Chart(figure, title)


def tornado(subject: str, swing: str, posterior: Probability, bars: Sequence[Bar], now: str = "") -> Chart:
    """A bar per number, each end labelled with the value that gives it.

    If the answer is an amount and not a probability, `now` has it in words.
    """
    names = [wrapped(bar.name, 44, 8) for bar in bars]
    lines = max([2, *(name.count("\n") + 1 for name in names)])
    figure, axes = canvas(subject if now else f"Chance of {subject}", 2.1 + (0.1 + 0.16 * lines) * len(bars))
    centre = float(posterior)
    for row, bar in enumerate(bars):
        for (end, text, raised), side in (bar.low, -1), (bar.high, 1):
            axes.barh(row, float(end) - centre, 0.6, centre, color=theme.BLUE if raised else theme.GOLD)
            align = "left" if side > 0 else "right"
            _note(axes, text, float(end), row, (4 * side, 0), ha=align, va="center", color=theme.MUTED)
    axes.axvline(centre, color=theme.INK, linewidth=1)
    axes.set_yticks(range(len(bars)), names)
    axes.set_ylim(max(len(bars), 1) - 0.5, -0.5)
    low = min([centre, *(float(bar.low.posterior) for bar in bars)])
    high = max([centre, *(float(bar.high.posterior) for bar in bars)])
    margin = 0.2 * (high - low) or 0.05
    axes.set_xlim(low - margin, high + margin)
    if now:
        axes.xaxis.grid(color=theme.TRACK)
    else:
        percent_axis(axes.xaxis)
        ticks = axes.get_xticks()
        axes.set_xticks([tick for tick in ticks if max(low - margin, 0) <= tick <= min(high + margin, 1)])
    axes.set_xlabel(
        wrapped(f"now {now or percent(posterior)}; {swing}", 45 if now else 80), color=theme.MUTED
    )
    patch = require("matplotlib.patches", "plots").Patch
    keys = [patch(color=theme.GOLD, label="number lowered"), patch(color=theme.BLUE, label="number raised")]
    figure.legend(handles=keys, loc="outside lower right", ncols=2, frameon=False, labelcolor=theme.INK)
    return Chart(figure, subject)


def curves(
    subject: str,
    across: Across,
    posteriors: Mapping[str, Mapping[Any, Probability]],
    flips: Sequence[tuple[Probability, str]],
    means: Sequence[Probability | None] | None = None,
    quantity: str = "",
) -> Chart:
    """Each state's posterior by the parameter's value, with a line at each flip and at the present value.

    Any `means` are drawn against a second axis. If the curves are no probabilities, `quantity` names them.
    """
    figure, axes = canvas(subject, 4.4)
    asked = set(map(float, across.values))
    lines = []
    for curve, colour, dash in zip(posteriors.values(), CURVE_COLOURS, CURVE_DASHES, strict=False):
        xs, ys = list(map(float, curve)), list(map(float, curve.values()))
        dots = [x in asked and len(asked) <= _MOST_MARKERS for x in xs]
        style = {"marker": "o" if any(dots) else "", "markevery": dots, "linestyle": dash, "linewidth": 2}
        lines += axes.plot(xs, ys, color=colour, clip_on=bool(quantity), **style)
    _mark(axes, across, flips)
    if quantity:
        # An option that falls far behind must not flatten the others.
        best = np.max([line.get_ydata() for line in lines], axis=0)
        if (span := np.ptp(best)) and axes.get_ylim()[0] < best.min() - 3 * span:
            axes.set_ylim(best.min() - span, best.max() + span / 10)
        axes.set_ylabel(wrapped(quantity, 40), color=theme.INK)
        axes.yaxis.grid(color=theme.TRACK)
    else:
        percent_axis(axes.yaxis)
        axes.set_ylim(0, 1)
    names = [wrapped(state, 20, 2) for state in posteriors]
    if means is not None:
        second = axes.twinx()
        lines += second.plot(*_in_order(across.values, means), color=theme.INK, linewidth=3)
        second.set_frame_on(False)
        second.margins(x=0)
        second.tick_params(color=theme.BORDER, labelcolor=theme.INK, labelsize=9)
        names.append("mean (right axis)")
    figure.legend(lines, names, loc="outside right center", frameon=False, labelcolor=theme.INK)
    return Chart(figure, subject)


def mean_curve(subject: str, across: Across, unit: str, *figures: Sequence[Probability | None]) -> Chart:
    """A number's mean by the parameter's value, in a band. `figures` are the means and its two edges."""
    figure, axes = canvas(subject, 4.4)
    xs, means, lows, highs = _in_order(across.values, *figures)
    marker = "o" if len(xs) <= _MOST_MARKERS else ""
    axes.plot(xs, means, color=theme.BLUE, linewidth=2, marker=marker, clip_on=False, label="mean")
    axes.fill_between(xs, lows, highs, color=theme.BLUE, alpha=0.15, linewidth=0, label="5% to 95%")
    _mark(axes, across, [])
    axes.set_ylabel(wrapped(unit, 40), color=theme.INK)
    axes.yaxis.grid(color=theme.TRACK)
    figure.legend(loc="outside right center", frameon=False, labelcolor=theme.INK)
    return Chart(figure, subject)


def _in_order(*columns: Sequence[Probability | None]) -> Any:
    """The columns as floats, sorted by the first. None becomes NaN, which leaves a gap in a line."""
    table = np.array(columns, float)
    return table[:, table[0].argsort()]


def _mark(axes: Any, across: Across, flips: Sequence[tuple[Probability, str]]) -> None:
    """Scale and name the horizontal axis, and draw a line at each flip and at the present value."""
    low, high, now = float(min(across.values)), float(max(across.values)), across.now
    marks = [(*flip, theme.INK) for flip in flips] + [(*now, theme.MUTED)] * (low <= float(now[0]) <= high)
    notable = [value for value, _ in flips] + [
        min(filter(None, across.values), default=0) * 10
    ] * across.by_ratio
    stretched = not across.whole and _stretch_ends(axes, low, high, [*map(float, notable)])
    # To avoid collisions, two labels are aligned away from each other, and more are spread over three lines.
    for rank, (value, text, colour) in enumerate(sorted(marks)):
        axes.axvline(float(value), color=colour, linewidth=1, linestyle="-" if colour == theme.INK else ":")
        align = "center" if len(marks) != 2 else ("right", "left")[rank]
        lift = 4 + 11 * (rank % 3) * (len(marks) > 2)
        where = axes.get_xaxis_transform()
        _note(axes, text, float(value), 1, (0, lift), ha=align, color=colour, xycoords=where)
    axes.margins(x=0)
    if across.whole:
        axes.locator_params("x", integer=True)
    axes.set_xlabel(wrapped(across.parameter + " (log scale)" * stretched, 70), color=theme.INK)


def _stretch_ends(axes: Any, low: float, high: float, flips: Sequence[float]) -> bool:
    """Switch to a log scale if a flip is too near 0 or 1 to see on a linear one. Returns whether it did."""
    crowded = (high - low) / 100
    for end, sign, room in (0, 1, low), (1, -1, 1 - high):
        nearest = min((sign * (flip - end) for flip in flips), default=0)
        if room >= 0 and 0 < nearest < crowded:
            break
    else:
        return False
    # The scale is linear within `unit` of the end, since a pure log scale could not show the end itself.
    unit = 10.0 ** math.floor(math.log10(nearest) - 1)
    functions = (lambda x: np.arcsinh((x - end) / unit), lambda y: end + unit * np.sinh(y))
    axes.set_xscale("function", functions=functions)
    powers = range(math.ceil(math.log10(high - low)), round(math.log10(unit)), -1)
    ticks = [end, *(end + sign * 10.0**power for power in powers[:: len(powers) // 6 + 1])]
    ticks = [tick for tick in ticks if low <= tick <= high]
    axes.set_xticks(ticks, [f"{tick:.15g}" for tick in ticks])
    return True


def canvas(title: str, height: float) -> tuple[Any, Any]:
    """A figure made without pyplot, so that no window opens and no global state is kept."""
    figure = require("matplotlib.figure", "plots").Figure(
        figsize=(_WIDTH, height), layout="constrained", facecolor=theme.PAPER
    )
    figure.get_layout_engine().set(w_pad=0.12, h_pad=0.1)
    figure.suptitle(wrapped(title, 66, 3), color=theme.INK, fontweight="bold", fontsize=12)
    return figure, panel(figure)


def panel(figure: Any, *place: int) -> Any:
    axes = figure.add_subplot(*place, facecolor=theme.PAPER, axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(theme.BORDER)
    axes.tick_params(color=theme.BORDER, labelcolor=theme.INK, labelsize=9)
    return axes


def percent_axis(axis: Any) -> None:
    axis.set_major_formatter(lambda share, _place: f"{100 * share:.10g}%")
    axis.grid(color=theme.TRACK)


def _note(axes: Any, text: str, x: float, y: float, offset: tuple[int, int], **style: Any) -> None:
    axes.annotate(wrapped(text, 40), (x, y), offset, textcoords="offset points", fontsize=9, **style)


def wrapped(text: str, width: int, most: int = 4) -> str:
    """Wrapped, and with no `$` for matplotlib to read as a formula."""
    return "\n".join(theme.wrap(text, width, most)).replace("$", r"\$")
