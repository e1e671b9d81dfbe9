"""A scenario's questions, checked against its model."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from bayesnet.errors import BayesNetError, InvalidNetworkError
from bayesnet.language.declarations import read_count
from bayesnet.language.evidence import ByName, read_event, read_evidence
from bayesnet.language.expectations import (
    Expectation,
    Expected,
    read_choice,
    read_expectations,
    read_options,
    read_total,
)
from bayesnet.language.expressions.syntax import NAME
from bayesnet.language.fields import (
    any_nested,
    as_key,
    at,
    find_variable,
    flag,
    is_empty,
    known_keys,
    mapping,
    name_list,
    text,
    twice,
    wrong_shape,
)
from bayesnet.language.numbers import NumberReader
from bayesnet.language.posing import as_mapping
from bayesnet.language.rebuilding import parameter_name, with_parameters
from bayesnet.model.evidence import Forced
from bayesnet.model.graph import Model
from bayesnet.model.labels import Labels
from bayesnet.model.variable import Variable

_EVENT_KEYS = ("given", "likelihood", "do", "had", "hypothesis", "versus")


@dataclass(frozen=True)
class Question:
    """What to `ask`, under which evidence and parameter values, and what to `expect` and `show`.

    With `had`, it asks what would have been under that change. With `decide`, it asks for the best policy,
    and anything else is answered under that. A temporal network is first unrolled over `steps`.
    """

    title: str = ""
    description: str = ""
    ask: tuple[str, ...] = ()
    given: ByName = field(default_factory=dict)
    likelihood: ByName = field(default_factory=dict)
    do: ByName = field(default_factory=dict)
    set: ByName = field(default_factory=dict)
    expect: tuple[Expected, ...] = ()
    show: tuple[str, ...] = ()
    hypothesis: ByName = field(default_factory=dict)
    versus: ByName = field(default_factory=dict)
    had: ByName = field(default_factory=dict)
    decide: bool = False
    recall: bool = True
    steps: int | None = None

    @property
    def evidence(self) -> dict[str, Any]:
        """`given`, `likelihood` and `do`, as keyword arguments for any query."""
        return {"given": self.given, "likelihood": self.likelihood, "do": self.do}

    @property
    def needed(self) -> list[str]:
        """The variables that are asked for, or of which probabilities or figures are expected."""
        return [*dict.fromkeys([*self.ask, *_expected_variables(self.expect)])]


QUESTION_KEYS = Labels(Question.__annotations__)


def read_question(model: Model, written: Any) -> Question:
    """Raises InvalidNetworkError. Without `ask`, it asks for what is expected, or else for everything."""
    if not isinstance(written, dict):
        raise wrong_shape(written, "a question", "Write it like {ask: Taxi, given: {Witness: blue}}")
    fields = known_keys(written, QUESTION_KEYS, "a question")
    settings, model = _settings(model, fields.get("set"))
    steps, model = _steps(model, fields)
    reader = _Reader(model)
    with at("ask"):
        asked = [reader.variable(name).name for name in name_list(fields.get("ask"), "variable")]
    events = {key: reader.evidence(fields, key) for key in _EVENT_KEYS}
    decide, recall = _deciding(model, fields)
    with at("expect"):
        if decide:
            fixed = {*events["do"], *events["given"]}
            expect = tuple(reader.of_decisions(fields.get("expect"), fixed))
        else:
            expect = reader.expectations(fields.get("expect"), asked)
    with at("show"):
        show = name_list(fields.get("show"), "section")
    if show and (events["had"] or decide):
        problem = f"show cannot explain a question with {'decide' if decide else 'had'}"
        raise InvalidNetworkError(problem, "Remove show.", path=("show",))
    ask = tuple(dict.fromkeys(asked or _expected_variables(expect) or events["hypothesis"]))
    if show and not events["hypothesis"]:
        events["hypothesis"] = reader.default_hypothesis(ask, expect)
    title, description = text(fields, "title"), text(fields, "description")
    ask = ask if decide else ask or model.labels.names
    return Question(
        title,
        description,
        ask,
        set=settings,
        expect=expect,
        show=show,
        decide=decide,
        recall=recall,
        steps=steps,
        **events,
    )


def _steps(model: Model, fields: dict[str, Any]) -> tuple[int | None, Model]:
    """The number under `steps`, and the model unrolled over them."""
    if "steps" not in fields:
        if model.time:
            problem = "this network has a value at each step, and the question has no steps"
            raise InvalidNetworkError(problem, "Add steps: 3, and name each variable's step, as in Name_2.")
        return None, model
    from bayesnet.language.unrolling import unrolled

    with at("steps"):
        steps = read_count(fields["steps"], "steps", NumberReader(model.parameters))
        return steps, unrolled(model, steps)


def _expected_variables(expect: Iterable[Expected]) -> list[str]:
    return [each.variable for each in expect if isinstance(each, Expectation)]


def _deciding(model: Model, fields: dict[str, Any]) -> tuple[bool, bool]:
    """The keys `decide` and `recall`."""
    decide = flag(fields, "decide")
    if "recall" in fields and not decide:
        raise InvalidNetworkError("recall has no effect without decide", "Add decide: yes.", path=("recall",))
    if decide and fields.get("had"):
        raise InvalidNetworkError("a question cannot both decide and have had", "Keep one.", path=("had",))
    if decide and not model.utilities:
        remedy = "Add a variable with utility or cost."
        raise InvalidNetworkError("there is nothing to decide by", remedy, path=("decide",))
    return decide, "recall" not in fields or flag(fields, "recall")


def read_had(model: Model, had: ByName) -> dict[int, Forced]:
    """The change of a counterfactual, by position. It is written like `do`."""
    try:
        return read_evidence(model, do=had).do
    except BayesNetError as error:
        if not str(error).startswith("do "):
            raise
        raise BayesNetError("had" + str(error).removeprefix("do")) from None


def _settings(model: Model, written: Any) -> tuple[dict[str, Any], Model]:
    """The mapping under `set`, and the model with it applied."""
    with at("set"):
        settings = mapping(written, "a value for each parameter", "{accuracy: 70%}")
        for name in settings:
            with at(name):
                parameter_name(model, name)
    try:
        return settings, with_parameters(model, settings) if settings else model
    except BayesNetError as fault:
        # The fault is found in a table, but `set` caused it, so the error points at `set`.
        raise InvalidNetworkError(str(fault).removesuffix("."), value=settings, path=("set",)) from None


class _Reader:
    """Checks each part of a question alone, so that a fault has a line."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._extended: dict[str, Model] = {}

    def variable(self, name: str, *path: str) -> Variable:
        model = self._having(name, *path)
        return model.variables[find_variable(model.labels, name, *path)]

    def _having(self, name: str, *path: str) -> Model:
        """The model, with a variable for `name` if that is an expression."""
        if self.model.labels.find(name) is not None or (
            NAME.fullmatch(name) and not self.model.utility(name)
        ):
            return self.model
        if name not in self._extended:
            from bayesnet.language.events import extended

            with at(*path):
                self._extended[name] = extended(self.model, [name])
        return self._extended[name]

    def evidence(self, fields: Mapping[str, Any], key: str) -> dict[str, Any]:
        """The mapping under `key`, by the variables' own names."""
        example = "{Test: {positive: 0.8, negative: 0.2}}" if key == "likelihood" else "{Witness: blue}"
        written, checked = fields.get(key), dict[str, Any]()
        with at(key):
            is_event = key not in ("likelihood", "do", "had")
            # Text with a colon outside quotes is a mapping that lacks a space.
            is_text = isinstance(written, str) and ":" not in written.split("'")[0]
            if is_event and written and (is_text or isinstance(written, list)):
                written = as_mapping(self.model, written, key)
            for name, value in mapping(written, "an entry for each variable", example).items():
                model = self.model if key in ("do", "had") else self._having(name, name)
                own = model.labels.names[find_variable(model.labels, name, name)]
                if own in checked:
                    raise twice(own, "variable", name)
                with at(name):
                    if isinstance(value, list) and any_nested(value):
                        raise wrong_shape(value, "states or numbers", f"Write it like {example}")
                    if is_event:  # in a file, a blank is a state that was forgotten
                        read_event(model, {own: value})
                    elif key == "had":
                        read_had(model, {own: value})
                    else:
                        read_evidence(model, **{key: {own: value}})
                checked[own] = value
        return checked

    def expectations(self, written: Any, asked: list[str]) -> tuple[Expected, ...]:
        reader, found = NumberReader(self.model.parameters), list[Expectation]()
        if len(asked) == 1 and not isinstance(written, dict) and not is_empty(written):
            return tuple(read_expectations(self.variable(asked[0]), written, reader))
        for name, row in mapping(written, "probabilities for each variable", "{Taxi: {blue: 68/71}}").items():
            if self.model.utilities and self._keyword(name):
                remedy = "Add decide: yes."
                raise InvalidNetworkError(f"only a question that decides has {name}", remedy, path=(name,))
            variable = self.variable(name, name)
            is_amount = self.model.utility(name) and not isinstance(row, dict | list)
            with at(name):
                found += read_expectations(variable, {"mean": row} if is_amount else row, reader)
        return tuple(found)

    def of_decisions(self, written: Any, fixed: Container[str]) -> Iterator[Expected]:
        """As `expectations`, for a question that decides. `choice` and `options` are the first open one's."""
        model, reader = self.model, NumberReader(self.model.parameters)
        decisions = {own.name: own for own in map(model.variables.__getitem__, model.decisions)}
        first = next((own for name, own in decisions.items() if name not in fixed), None)
        for name, row in mapping(written, "a utility or a choice", "{utility: 22.5, Test: yes}").items():
            keyword, position = self._keyword(name), model.labels.find(name)
            decision = (
                first
                if keyword
                else None
                if position is None
                else decisions.get(model.labels.names[position])
            )
            if not keyword and (not decision or isinstance(row, dict | list)):
                yield from self.expectations({name: row}, [])
                continue
            with at(name):
                if keyword == "utility":
                    yield from read_total(row, reader)
                elif not decision:
                    raise InvalidNetworkError("no decision is left open", "Expect the utility.")
                elif keyword == "options":
                    yield from read_options(decision, row, reader)
                else:
                    yield read_choice(decision, row)

    def _keyword(self, name: str) -> str:
        """The word of a decision's `expect` that this is, unless it is a declared name."""
        word, model = as_key(name).removeprefix("expected_"), self.model
        is_declared = name in model.labels.positions or any(name == own.name for own in model.utilities)
        return word if word in ("utility", "options", "choice") and not is_declared else ""

    def default_hypothesis(self, ask: tuple[str, ...], expect: tuple[Expected, ...]) -> dict[str, Any]:
        """The first variable asked, in the first state that is expected of it, or else its own first."""
        if not ask:
            remedy = "Add ask, or hypothesis: {Name: state}."
            raise InvalidNetworkError("show has nothing to explain", remedy, path=("show",))
        chances = [each for each in expect if isinstance(each, Expectation) and not each.is_figure]
        states = [each.state for each in chances if each.variable == ask[0]]
        return {ask[0]: (states or self.variable(ask[0]).states)[0]}
