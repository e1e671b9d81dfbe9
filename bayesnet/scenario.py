"""A scenario: a network with its questions, and their answers."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple

from bayesnet.display import (
    counted,
    encodable,
    html_text,
    listed,
    percent,
    printable,
    short_fraction,
)
from bayesnet.errors import BayesNetError, ImpossibleEvidenceError, InvalidNetworkError, TooLargeError
from bayesnet.inference import queries
from bayesnet.inference.engine import Engine
from bayesnet.inference.results import Distribution, Marginals, marginals_columns
from bayesnet.language.evidence import ByName, read_evidence
from bayesnet.language.posing import posed
from bayesnet.model.evidence import describe_forced
from bayesnet.model.graph import Model
from bayesnet.model.labels import Labels
from bayesnet.network import Network, engine_of
from bayesnet.tabular import Columns, Tabular, columns_of, plain

if TYPE_CHECKING:
    from bayesnet.analysis.counterfactuals import Counterfactual
    from bayesnet.analysis.explanation import Explanation
    from bayesnet.analysis.strategy import Strategy
    from bayesnet.formats import Document
    from bayesnet.language.expectations import Expected
    from bayesnet.language.questions import Question
    from bayesnet.render.diagram import Diagram
    from bayesnet.render.picture import Picture

_EXACT_VARIABLES = 200
_MOST_MARKED = 12
_WIDTH = 96
_USUAL_STEPS = 3


class Check(NamedTuple):
    """An expectation beside the number or choice that was found."""

    expected: Expected
    found: Any

    @property
    def ok(self) -> bool:
        return self.expected.is_met_by(self.found)

    def __str__(self) -> str:
        claim = printable(self.expected.claim)
        if self.ok:
            return encodable(f"as expected: {claim} is {printable(self.expected.written)}")
        found = f"'{printable(self.found)}'" if isinstance(self.found, str) else f"{float(self.found):.12g}"
        found = f"{fraction} = {found}" if (fraction := short_fraction(self.found)) else found
        return encodable(f"UNMET: {claim} is {found}, but {printable(self.expected.written)} was expected")


@dataclass(frozen=True, eq=False, repr=False)
class Answer(Tabular, Mapping[str, Distribution]):
    """The posterior of each variable that a question asks for. `network` has its `set` and `steps` applied.

    A question that decides has its `strategy`, and its posteriors follow that.
    """

    question: Question
    network: Network
    marginals: Marginals
    checks: tuple[Check, ...]
    explanation: Explanation | None
    strategy: Strategy | None = None

    def __getitem__(self, name: str) -> Distribution:
        return self.marginals[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.marginals)

    def __len__(self) -> int:
        return len(self.marginals)

    @property
    def ok(self) -> bool:
        """Whether every `expect` is met."""
        return all(check.ok for check in self.checks)

    @property
    def title(self) -> str:
        if self.strategy is not None:
            return self.question.title or "What to do"
        everything = len(self.question.ask) > 1 and self.network.variables.keys() == set(self.question.ask)
        return self.question.title or ("Every variable" if everything else listed(self.question.ask))

    @property
    def note(self) -> str:
        """A sentence that names any findings that came after an intervention; otherwise empty."""
        return self.marginals.note

    def to_dict(self) -> dict[str, Any]:
        question = self.question
        data = {"title": self.title, "ok": self.ok, **question.evidence, "set": question.set}
        data |= {key: value for key in ("steps", "had") if (value := getattr(question, key))}
        data |= self.marginals.to_dict()
        if self.strategy is not None:
            data["strategy"] = self.strategy.to_dict()
        data["expect"] = [
            {"variable": wanted.variable, "state": wanted.state, "expected": wanted.written, "found": found}
            | {"ok": wanted.is_met_by(found)}
            for wanted, found in self.checks
        ]
        if self.explanation is not None:
            data["explanation"] = self.explanation.to_dict(question.show)
        return dict(plain(data))

    def _frame_columns(self) -> Columns:
        return marginals_columns(self)

    def draw(self, **options: Any) -> Diagram | Picture:
        """The diagram of this question. It takes the options of `Network.draw`.

        With `had` it shows both worlds, and has no page: they are joined only as these findings require.
        """
        ask = self.question.ask
        marked = ask if len(ask) < _MOST_MARKED and self.network.variables.keys() != set(ask) else None
        title = self.question.title or None
        if self.question.had:
            return self._draw_worlds(bool(marked), **{"title": title, **options})
        options = {"title": title, "recall": self.question.recall, **self.question.evidence, **options}
        return self.network.draw(marked, **options)

    def _draw_worlds(self, marked: bool, title: str | None, focus: Any = None, **options: Any) -> Picture:
        from bayesnet.render.diagram import draw_series
        from bayesnet.render.picture import Picture

        worlds = _counterfactual(self.network, self.question, self.question.ask)
        title = self.network.title if title is None else title
        (diagram,) = draw_series(
            worlds.engine,
            [worlds.evidence],
            ask=[*worlds.asked.values()] if marked else (),
            titles=[title],
            focus=worlds.engine.model.positions(focus or ()),
            **options,
        )
        return Picture(diagram.dot, printable(title))

    def _conditions(self) -> list[str]:
        question = self.question
        engine, evidence = posed(engine_of(self.network), **question.evidence)
        model = engine.model
        findings = [finding.describe(model) for finding in evidence.findings(model)]
        forced = [describe_forced(model.variables[v], to) for v, to in evidence.do.items()]
        had = describe_had(model, question.had)
        settings = [f"{name} = {value}" for name, value in question.set.items()]
        # Likelihoods are only relative weights, so evidence that includes one has no probability to show.
        chance = "" if question.likelihood else f", which has probability {evidence_chance(self.marginals)}"
        parts = [("With", settings, ""), ("Do", forced, ""), ("Given", findings, chance), ("Had", had, "")]
        return [f"{word} {listed(items)}{end}" for word, items, end in parts if items]

    def __repr__(self) -> str:
        lines = [
            line for prose in (self.question.description, *self._conditions()) for line in wrapped(prose)
        ]
        if self.strategy is not None:
            lines += [self.strategy.text(), ""]
        lines += [*[repr(self.marginals)] * bool(self.marginals), *map(str, self.checks)]
        if self.explanation is not None:
            lines += ["", self.explanation.text(self.question.show)]
        return encodable(printable(self.title) + "\n" + textwrap.indent("\n".join(lines), "   "))

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(repr(self))

    def _repr_html_(self) -> str:
        def paragraphs(*lines: str) -> str:
            return "".join(f"<p>{html_text(line)}</p>" for line in lines if line)

        return (
            f"<h3>{html_text(self.title)}</h3>"
            + paragraphs(" ".join(self.question.description.split()), *self._conditions())
            + (self.strategy.html() if self.strategy is not None else "")
            + self.marginals._repr_html_()
            + paragraphs(*map(str, self.checks))
            + (self.explanation.html(self.question.show) if self.explanation is not None else "")
        )


class Answers(Tabular, list[Answer]):
    """An answer per question, in order."""

    @property
    def ok(self) -> bool:
        """Whether every `expect` is met."""
        return all(answer.ok for answer in self)

    def to_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, "questions": [answer.to_dict() for answer in self]}

    def _frame_columns(self) -> Columns:
        rows = (
            {"question": number, "variable": name, "state": state, "probability": chance}
            for number, answer in enumerate(self, 1)
            for name, own in answer.items()
            for state, chance in own.items()
        )
        return columns_of(rows, ("question", "variable", "state", "probability"))

    def __repr__(self) -> str:
        return "\n\n".join(f"{number}. {answer!r}" for number, answer in enumerate(self, 1))

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(repr(self))

    def _repr_html_(self) -> str:
        return "".join(answer._repr_html_() for answer in self)


@dataclass(frozen=True, repr=False)
class Scenario:
    """A file's `network` and `questions`. Make one with `load_scenario`.

    >>> answers = load_scenario("taxi").run()
    >>> answers.ok, answers[1]["Taxi"]["blue"]
    (True, Fraction(68, 71))
    """

    network: Network
    questions: tuple[Question, ...]
    document: Document

    def run(self, exact: bool | None = None) -> Answers:
        """Answer each question; a file without any gets the prior of every variable, or the best policy.

        With `exact` as None, answers are Fractions where that is cheap. An unmet `expect` raises
        nothing: see `ok` and each answer's `checks`.
        """
        from bayesnet.language.fields import placed

        answers = Answers()
        for number, question in enumerate(self.questions or [_usual(self.network)]):
            try:
                answers.append(_answer(self.network, question, exact))
            except (ImpossibleEvidenceError, TooLargeError) as error:
                error.args = (f"{self.place(number)}: {error}",)
                raise
            except BayesNetError as error:
                with self.document.locating():
                    raise placed(error, "questions", number) from None
        return answers

    def with_network(self, network: Network) -> Scenario:
        """The same questions, put to a network with other parameters, limits or tables."""
        return self if network is self.network else _scenario(network, self.document)

    def place(self, number: int, *keys: str) -> str:
        """The file and line of the question at this position, or of `keys` in it."""
        line = self.document.line_of(("questions", number, *keys)) if self.questions else None
        return self.document.file + (f", line {line}" if line else "")

    def __repr__(self) -> str:
        name = printable(self.network.title) or self.document.file
        return encodable(f"<Scenario {name}: {counted(len(self.questions), 'question')}>")


def load_scenario(path: str | PathLike[str]) -> Scenario:
    """The network and questions of a file, or of a bundled scenario by name. Raises InvalidNetworkError."""
    from bayesnet.formats import read
    from bayesnet.formats.bundled import resolve

    document = read(resolve(path))
    return _scenario(Network(Engine(document.model)), document)


def _scenario(network: Network, document: Document) -> Scenario:
    from bayesnet.language.fields import at

    questions = []
    with document.locating():
        for number, written in enumerate(document.model.questions):
            with at("questions", number):
                questions.append(_question(engine_of(network).model, written))
    return Scenario(network, tuple(questions), document)


def _question(model: Model, written: Any) -> Question:
    from bayesnet.language.fields import find
    from bayesnet.language.questions import read_question

    question = read_question(model, written)
    if question.show:
        from bayesnet.analysis.explanation import SECTIONS

        for section in question.show:
            find(Labels(SECTIONS), section, "something that show knows", "show")
    elif question.hypothesis or question.versus:
        key = "hypothesis" if question.hypothesis else "versus"
        raise InvalidNetworkError(f"{key} has no effect without show", "Add show: [odds].", path=(key,))
    return question


def _usual(network: Network) -> Question:
    """What to answer for a file without questions."""
    from bayesnet.language.questions import Question

    steps = _USUAL_STEPS if network.is_temporal else None
    if network.utilities:
        return Question(decide=True, steps=steps)
    return Question(ask=tuple((network.unroll(steps) if steps else network).variables), steps=steps)


def _answer(network: Network, question: Question, exact: bool | None) -> Answer:
    network = network.with_parameters(question.set) if question.set else network
    network = network.unroll(question.steps) if question.steps else network
    if question.decide:
        return _decided(network, question, exact)
    evidence, needed = question.evidence, question.needed
    worlds = _counterfactual(network, question, needed) if question.had else None
    if exact is None:
        from bayesnet.inference.cost import exact_is_cheap

        if worlds:
            engine, findings, asked = worlds.engine, worlds.evidence, tuple(worlds.asked.values())
        else:
            names = [*needed, *question.hypothesis, *question.versus]
            engine, findings = posed(engine_of(network), **evidence, names=names)
            asked = engine.model.positions(names)
        exact = exact_is_cheap(engine, findings, asked, _EXACT_VARIABLES)
    found = worlds.marginals(exact) if worlds else network.marginals(needed, **evidence, exact=exact)
    checks = tuple(Check(each, each.found_in(found[each.variable])) for each in question.expect)
    explanation = None
    if question.show:
        versus = question.versus or None
        explanation = network.explain(question.hypothesis, versus=versus, **evidence, exact=exact)
    return Answer(question, network, found, checks, explanation)


def _decided(network: Network, question: Question, exact: bool | None) -> Answer:
    from bayesnet.analysis.strategy import Strategy
    from bayesnet.decisions.solving import solve_readably
    from bayesnet.language.expectations import Expectation

    engine, evidence = posed(engine_of(network), **question.evidence, names=question.needed)
    solution = solve_readably(engine, evidence, exact, question.recall, _EXACT_VARIABLES)
    strategy, asked = Strategy(solution, Network), engine.model.positions(question.needed)
    found = queries.marginals(solution.followed, solution.evidence, asked, solution.exact)
    checks = tuple(
        Check(
            each,
            each.found_in(found[each.variable]) if isinstance(each, Expectation) else each.found_in(strategy),
        )
        for each in question.expect
    )
    return Answer(question, network, found, checks, None, strategy)


def _counterfactual(network: Network, question: Question, names: Sequence[str]) -> Counterfactual:
    from bayesnet.analysis.counterfactuals import counterfactual

    return counterfactual(engine_of(network), names, question.had, **question.evidence)


def describe_had(model: Model, had: ByName) -> list[str]:
    """Each change of a counterfactual, for people."""
    return [describe_forced(model.variables[v], to) for v, to in read_evidence(model, do=had).do.items()]


def evidence_chance(marginals: Marginals) -> str:
    """The probability of the evidence, for people."""
    fraction = short_fraction(marginals.probability)
    return percent(marginals.probability, marginals.log_probability) + (f" ({fraction})" if fraction else "")


def wrapped(prose: str) -> list[str]:
    """A description as printable lines that fit a terminal."""
    return textwrap.wrap(printable(" ".join(prose.split())), _WIDTH, break_on_hyphens=False)
