"""The frequency tree: a population split by what is true, and then by the evidence."""

from __future__ import annotations

import re
from collections.abc import Sequence

from bayesnet.render import theme
from bayesnet.render.picture import Picture
from bayesnet.render.theme import styled, wrap

_NAME_WIDTH = 30


def frequency_tree(
    groups: Sequence[tuple[str, int, int]],
    evidence: str,
    conclusion: Sequence[str],
    notes: Sequence[str],
    matching_only: bool,
) -> Picture:
    """Each group is a name, its cases, and those of them with the evidence; the hypothesis comes first.

    A box at the foot adds up the cases with the evidence. With `matching_only`, every case has the evidence,
    so the groups are not split.
    """
    lines = [styled(wrap(clause, 80), 14, bold=True) for clause in conclusion]
    lines += [styled(wrap(note, 90), 11, theme.MUTED) for note in notes if note]
    rows = "".join(f"<tr><td>{line}</td></tr>" for line in [*lines, styled("", 4)])
    graph = theme.digraph(
        "frequencies",
        label=f'<<table border="0" cellspacing="0">{rows}</table>>',
        ordering="out",
        nodesep="0.25",
        ranksep="0.4",
    )
    graph.edge_attr["arrowhead"] = "none"

    def box(node: str, cases: int, words: str, colour: str = theme.INK, tint: str = theme.PAPER) -> None:
        cells = styled(f"{cases:,}", 18, colour, bold=True), styled(_lines(words), 11, colour)
        table = "".join(f"<tr><td>{cell}</td></tr>" for cell in cells)
        label = f'<<table border="0" cellspacing="0" cellpadding="1">{table}</table>>'
        graph.node(node, label, color=theme.BORDER if tint == theme.PAPER else colour, fillcolor=tint)

    population = f"cases with {evidence}" if matching_only and evidence else "cases"
    box("all", sum(cases for _, cases, _ in groups), population)
    for number, (name, cases, matching) in enumerate(groups):
        group, seen, unseen = (f"{part}{number}" for part in ("group", "with", "without"))
        box(group, cases, name, *(() if number else (theme.BLUE, theme.BLUE_TINT)))
        graph.edge("all", group)
        if not matching_only:
            box(seen, matching, f"with {evidence}", theme.AMBER, theme.AMBER_TINT)
            box(unseen, cases - matching, "without", theme.MUTED)
            graph.edge(group, seen)
            graph.edge(group, unseen)
            graph.edge(seen, "matching", color=theme.AMBER, arrowhead="normal")
    if not matching_only:
        total = sum(matching for _, _, matching in groups)
        box("matching", total, f"with {evidence}", theme.AMBER, theme.AMBER_TINT)
    return Picture(graph.source, " ".join(conclusion))


def _lines(words: str) -> list[str]:
    """Each finding on a line of its own."""
    return [line for part in re.split(" (?=and )", words, maxsplit=5) for line in wrap(part, _NAME_WIDTH, 3)]
