"""The diagram that can be clicked: one HTML file that needs no server and makes no requests."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from bayesnet.display import encodable, printable, quoted
from bayesnet.errors import BayesNetError, InvalidNetworkError, TooLargeError
from bayesnet.inference.engine import Engine
from bayesnet.language.evidence import read_evidence
from bayesnet.language.questions import Question, read_question
from bayesnet.model.evidence import Evidence
from bayesnet.model.graph import Model
from bayesnet.outputs import AnyPath, whole
from bayesnet.render.circuits import Circuits
from bayesnet.render.layout import Layout
from bayesnet.render.page_cards import scene, text
from bayesnet.render.view import View

MAX_PAGE_STATES = 20_000
_SCRIPTS = ("wording.js", "circuit.js", "evidence.js", "viewport.js", "page.js")


class Page:
    """A self-contained page. `html` is the document; a notebook runs it in the cell."""

    def __init__(self, html: str, title: str) -> None:
        self.html = html
        self._title = title

    def save(self, path: AnyPath) -> None:
        """Write the page, whole or not at all."""
        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise BayesNetError(f"{quoted(str(path))} does not end in .html. For a picture, use draw().save.")
        with whole(path) as temporary:
            temporary.write_bytes(self.html.encode())

    def _repr_html_(self) -> str:
        # The frame keeps the notebook's styles and scripts apart from the page's.
        return (
            f'<iframe title="{text(self._title)}" sandbox="allow-scripts" '
            f'style="width:100%;height:680px;border:1px solid #b4bdc8" srcdoc="{escape(self.html)}"></iframe>'
        )

    def __repr__(self) -> str:
        return encodable(f"<Page: {printable(self._title)}>")


def build_page(
    engine: Engine, view: View, ask: Sequence[int], title: str, layout: Layout, tables: bool
) -> Page:
    """The page that opens on `view`, with the model's questions as presets. Raises TooLargeError."""
    model = engine.model
    title = title or "Bayesian network"
    if (states := sum(model.sizes[v] for v in layout.shown)) > MAX_PAGE_STATES:
        raise TooLargeError(
            f"The page would have {states:,} states to click, and the limit is {MAX_PAGE_STATES:,}. "
            "Save a static diagram instead: .svg, .png or .pdf.",
            states,
            MAX_PAGE_STATES,
        )
    circuits = Circuits(engine)
    start = _opening(circuits.setting({}, view.evidence.do), view.evidence, ask)
    questions = list(_questions(model))
    presets = [_preset(model, circuits, question) for question in questions]
    data = {
        "variables": [
            {"name": printable(v.name), "states": [*map(printable, v.states)]} for v in model.variables
        ],
        "circuits": circuits.circuits,
        "settings": circuits.settings,
        "presets": presets,
        "start": start,
    }
    html = Template(_asset("page.html")).substitute(
        scene(model, layout, view, tables),
        title=text(title),
        note=_note(model, layout),
        story=_story(model, questions),
        # Without `<`, no name can end the script element or open a comment in it.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        style=_asset("page.css"),
        script="\n".join(map(_asset, _SCRIPTS)),
    )
    return Page(html.encode(errors="backslashreplace").decode(), title)


def _asset(name: str) -> str:
    return (files("bayesnet.render") / "assets" / name).read_text(encoding="utf-8")


def _note(model: Model, layout: Layout) -> str:
    """The sentences that explain a focused page's hidden variables."""
    note, hidden = "", len(model.variables) - len(layout.shown)
    if hidden == 1:
        note = " 1 more variable counts, but is not shown; dotted arrows pass through it."
    elif hidden:
        note = f" {hidden:,} more variables count, but are not shown; dotted arrows pass through them."
    return note + " Two heads mark a shared cause." * any(arrow.kind == "shared" for arrow in layout.arrows)


def _opening(setting: int, evidence: Evidence, ask: Sequence[int]) -> dict[str, Any]:
    """What the page shows on loading, or after a click on a preset."""
    return {
        "setting": setting,
        "given": [
            (v, [states] if isinstance(states, int) else states) for v, states in evidence.given.items()
        ],
        "likelihood": [(v, [*map(float, weights)]) for v, weights in evidence.likelihood.items()],
        "ask": list(dict.fromkeys(ask)),
    }


def _questions(model: Model) -> Iterator[Question]:
    for number, written in enumerate(model.questions, 1):
        try:
            yield read_question(model, written)
        except InvalidNetworkError as error:
            raise InvalidNetworkError(
                f"question {number} cannot become a button on the page: {error.problem}",
                error.remedy,
                value=error.value,
                path=("questions", number - 1, *error.path),
            ) from None


def _preset(model: Model, circuits: Circuits, question: Question) -> dict[str, Any]:
    evidence = read_evidence(model, **question.evidence)
    ask = model.positions(question.ask) if len(question.ask) < len(model.variables) else ()
    return _opening(circuits.setting(question.set, evidence.do), evidence, ask)


def _story(model: Model, questions: Sequence[Question]) -> str:
    parts = [_paragraphs(model.description), "<h2>Questions</h2>" * bool(questions)]
    for number, question in enumerate(questions, 1):
        title = text(question.title or f"Question {number}")
        parts.append(f'<button class="preset" type="button">{title}</button>')
        parts.append(f'<div class="remark">{_paragraphs(question.description)}</div>')
    return "".join(parts)


def _paragraphs(prose: str) -> str:
    paragraphs = (" ".join(part.split()) for part in re.split(r"\n\s*\n", prose))
    return "".join(f"<p>{text(paragraph)}</p>" for paragraph in paragraphs if paragraph)
