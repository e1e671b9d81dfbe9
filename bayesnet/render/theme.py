"""The look that all pictures share, and the ways to put users' text into DOT."""

from __future__ import annotations

import html
import re
import textwrap

import graphviz

from bayesnet.display import printable

# These have the same widths, so text fits in whichever of them a reader's machine has.
FONT = "Helvetica,Arial,sans-serif"

PAPER = "#ffffff"
INK = "#1c2530"
MUTED = "#5b6775"
LINE = "#7b8694"
BORDER = "#b4bdc8"
TRACK = "#e9edf2"
PRIOR = "#9aa5b2"
# Each hue comes dark enough for text, and as a tint to go behind that text.
BLUE, BLUE_TINT = "#1d5fb4", "#e8f1fc"
AMBER, AMBER_TINT = "#a35200", "#fff4e0"
GREEN, GREEN_TINT = "#00725a", "#e3f6f0"
PURPLE, PURPLE_TINT = "#85399c", "#f6ecfa"
GOLD = "#e69f00"
SLATE = "#56718f"


class _Wrapper(textwrap.TextWrapper):
    """Breaks `snake_case` and `camelCase` between their words, as well as at spaces."""

    wordsep_re = re.compile(r"(?<=[_\-/.,:])(?=\S)|(?<=[a-z])(?=[A-Z])|(\s+)")


def wrap(text: str, width: int, most: int = 8) -> list[str]:
    """Text as at most `most` lines of `width` characters.

    >>> wrap("left_ventricular_failure_risk", 20)
    ['left_ventricular_', 'failure_risk']
    """
    text = printable(text)
    if len(text) <= width:
        return [text]
    return _Wrapper(width, max_lines=most, placeholder="…").wrap(text[: 2 * width * most]) or [" "]


def escape(text: str) -> str:
    r"""Text for an HTML-like label, where Graphviz would read tags, entities and escapes such as `\N`."""
    return html.escape(printable(text)).replace("\\", "\\\\").replace("]", "&#93;")


def tooltip(text: str) -> str:
    """Text for a `tooltip` attribute, whose backslashes Graphviz reads twice."""
    return escape(" ".join(text.split())[:500]).replace("\\", "\\\\")


def styled(text: str | list[str], size: float = 12, colour: str = INK, bold: bool = False) -> str:
    """A line, or several, as markup for an HTML-like label."""
    # Graphviz drops the whole label if a font tag is empty.
    markup = "<br/>".join(escape(line) or " " for line in ([text] if isinstance(text, str) else text))
    return f'<font point-size="{size:g}" color="{colour}">{f"<b>{markup}</b>" if bold else markup}</font>'


def digraph(name: str, **attributes: str) -> graphviz.Digraph:
    """An empty graph in the shared style. Its opaque paper keeps it legible on a dark page."""
    return graphviz.Digraph(
        name,
        graph_attr={"bgcolor": PAPER, "fontname": FONT, "labelloc": "t", "pad": "0.2", **attributes},
        node_attr={
            "shape": "box",
            "style": "rounded,filled",
            "color": BORDER,
            "fillcolor": PAPER,
            "fontname": FONT,
            "fontcolor": INK,
        },
        edge_attr={"color": LINE, "arrowsize": "0.8", "fontname": FONT, "fontcolor": MUTED, "fontsize": "10"},
    )
