"""The static diagram: a card per variable, with its posterior drawn against its prior."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from bayesnet.display import html_text, listed, printable
from bayesnet.errors import BayesNetError
from bayesnet.inference.engine import Engine
from bayesnet.model.evidence import NO_EVIDENCE, Evidence
from bayesnet.render import caption, cards, folding, theme, utilities
from bayesnet.render.expressions import rewired
from bayesnet.render.layout import Layout
from bayesnet.render.picture import Picture
from bayesnet.render.tables import Table, amounts_of, table_of
from bayesnet.render.view import View, baseline, shown_variables, views_of

if TYPE_CHECKING:
    from bayesnet.render.page import Page

MAX_PREVIEW_VARIABLES = 80
_PREVIEW_WORK = 5e7
_KEYS = {
    "known": "dashed: known when deciding",
    "indirect": "dotted: by way of others",
    "shared": "two heads: a hidden shared cause",
}
_THROUGH_TIME = "thick blue arrow: through time"
_WORTH = "EU: expected utility if that choice is always taken"
_CUT = {"style": "dashed", "color": theme.PURPLE, "arrowhead": "tee", "fontcolor": theme.PURPLE}


class Subject(NamedTuple):
    """The arguments of `build_page`, kept so that a diagram can make its page later."""

    engine: Engine
    view: View
    ask: Sequence[int]
    title: str
    layout: Layout
    tables: bool


class Diagram(Picture):
    """A network drawn under some evidence. `.save` writes SVG, PNG, PDF, DOT or the page as HTML."""

    formats = (*Picture.formats, "html")

    def __init__(self, dot: str, subject: Subject) -> None:
        super().__init__(dot, printable(subject.title))
        self._subject = subject

    def page(self) -> Page:
        """The same diagram as a page that can be clicked. Raises TooLargeError."""
        from bayesnet.render.page import build_page

        return build_page(*self._subject)

    def _render(self, form: str) -> bytes:
        return self.page().html.encode() if form == "html" else super()._render(form)


def draw_series(
    engine: Engine,
    evidences: Sequence[Evidence],
    *,
    ask: Sequence[int] = (),
    exact: bool | None = None,
    titles: Sequence[str] | None = None,
    focus: Sequence[int] = (),
    tables: bool = False,
    direction: str | None = None,
    recall: bool = True,
) -> list[Diagram]:
    """A diagram per evidence, all in one layout. The thin bars of each are the thick bars of the one before.

    With `exact` as None, a small network gets fractions.
    """
    model = rewired(engine.model)
    ask = [*ask, *focus]
    titles = [model.title] * len(evidences) if titles is None else [str(title) for title in titles]
    named = set().union(*map(Evidence.named, evidences))
    shown = shown_variables(model, focus, ask, named)
    amounts = {
        len(model.variables) + place: place for place in utilities.shown_utilities(model, focus, shown)
    }
    layout = Layout(utilities.with_utilities(model), [*shown, *amounts], named, evidences[0].do, direction)
    views = views_of(engine, evidences, shown, [*amounts.values()], exact, recall)
    evidences = [view.evidence for view in views]  # a choice that was given is now fixed

    own = sum(v < model.own for v in shown)
    notes = [f"{own:,} of {model.own:,} variables"] * (own < model.own)
    notes += [caption.BINNED] * caption.has_bins(model, shown)
    notes += [key for kind, key in _KEYS.items() if any(arrow.kind == kind for arrow in layout.arrows)]
    notes += [_THROUGH_TIME] * any(map(layout.is_through_time, layout.arrows))
    notes += [_WORTH] * any(view.prospects and view.prospects.options for view in views)
    first = "before"
    if evidences[0].do:
        kept = baseline(evidences[0]).do
        first += " the findings, with the intervention" if kept else ", and without the intervention"
    captions = [
        caption.caption(model, view, title, "the step before" if number else first, notes)
        for number, (view, title) in enumerate(zip(views, titles, strict=True))
    ]
    graphs = [layout.graph(label=caption.label(each, captions, len(shown))) for each in captions]

    moved = [view.moved_most() for view in views]
    for v in shown:
        variable = model.variables[v]
        lines = folding.lines(variable.domain, v, views, 12 if v in ask or len(shown) <= 8 else 6)
        series = [
            cards.card(variable, v, lines, view, v in ask, v in most)
            for view, most in zip(views, moved, strict=True)
        ]
        has_table = tables and v < model.own and not variable.is_decision
        table = table_of(model, v) if has_table else None
        if has_table and all(v in evidence.do for evidence in evidences):
            table = Table("its table is cut out", [], 0)
        about = ": ".join(filter(None, [variable.title or variable.name, variable.description]))
        for graph, card in zip(graphs, series, strict=True):
            graph.node(
                layout.ids[v],
                cards.label(card, series, table),
                color=card.look.border,
                fillcolor=card.look.fill,
                penwidth=f"{card.look.pen:g}",
                tooltip=theme.tooltip(about) if about != layout.ids[v] else None,
                style="filled" if variable.is_decision else None,
            )
    for v, place in amounts.items():
        utility = model.utilities[place]
        table = amounts_of(model, utility) if tables else None
        about = theme.tooltip(": ".join(filter(None, [utility.title or utility.name, utility.description])))
        for graph, view in zip(graphs, views, strict=True):
            label = utilities.label(utility, place, view, views, table)
            graph.node(layout.ids[v], label, tooltip=about, **utilities.LOOK)

    for arrow in layout.arrows:
        cut = [not evidence.do.keys().isdisjoint(arrow.heads) for evidence in evidences]
        word = {"label": " shared cause"} if arrow.kind == "shared" else {}
        if any(cut):  # an invisible label where it is not cut keeps the layout the same in every diagram
            word = {"label": " cut", "fontcolor": "transparent"}
        ends = {"arrowtail": "tee"} if arrow.kind == "shared" else {}
        for graph, is_cut in zip(graphs, cut, strict=True):
            layout.connect(graph, arrow, **(word | _CUT | ends if is_cut else word))
    return [
        Diagram(graph.source, Subject(engine, view, ask, title, layout, tables))
        for graph, view, title in zip(graphs, views, titles, strict=True)
    ]


def preview(engine: Engine) -> dict[str, str]:
    """A network's display in a notebook: its diagram if that is quick to make, and otherwise a summary."""
    model = engine.model
    arrows = sum(map(len, model.parents))
    if len(model.variables) <= MAX_PREVIEW_VARIABLES and arrows <= 2 * MAX_PREVIEW_VARIABLES:
        quick = Engine(model, engine.limits.changed(None, min(engine.limits.work, _PREVIEW_WORK)))
        # A failure falls back on the summary. It suggests `.draw()`, which will show the error.
        with suppress(BayesNetError):
            return {"image/svg+xml": draw_series(quick, [NO_EVIDENCE])[0].svg}
    summary = f"{len(model.variables):,} variables and {arrows:,} arrows: {listed(model.labels.names)}"
    return {
        "text/html": f"<p><b>{html_text(model.title or 'Network')}</b> {html_text(summary)}</p>"
        '<p><code>.draw()</code> shows them all, and <code>.draw(focus="NAME")</code> one neighbourhood.</p>'
    }
