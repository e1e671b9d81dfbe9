"""Each option's expected utility as one parameter varies, and the values at which the best choice flips."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple

from bayesnet.analysis.flips import Curve
from bayesnet.analysis.formatting import for_json, fraction_text, told_apart, with_evidence
from bayesnet.analysis.parameters import Dial
from bayesnet.analysis.report import Block, Table
from bayesnet.analysis.sweeping import MOST_STATES, Sweeping, swept
from bayesnet.analysis.wording import Wording
from bayesnet.decisions.solving import Worth, before_deciding, leaders, solve
from bayesnet.decisions.value import open_decision_named
from bayesnet.display import Probability
from bayesnet.inference.engine import Engine
from bayesnet.model.evidence import Evidence
from bayesnet.tabular import Columns, columns_of

if TYPE_CHECKING:
    from bayesnet.render.charts import Chart

_BEST = "best policy"


class _Answer(NamedTuple):
    best: Worth
    options: dict[str, Worth]


class _OptionCurve(Curve):
    """Without a decision, the one state is the expected utility."""

    def __init__(self, dial: Dial, decision: str | None, wording: Wording, exact: bool, recall: bool) -> None:
        super().__init__(dial, [decision] if decision else [], wording, exact)
        self._recall, self._scale = recall, 0

    def _ask(self, value: Fraction, engine: Engine, evidence: Evidence) -> None:
        solution, options = solve(engine, evidence, self._exact, self._recall), dict[str, Worth]()
        for v in engine.model.positions(self._names):
            options |= zip(engine.model.variables[v].states, solution.options(v), strict=True)
        rivals = options or {_BEST: solution.worth}
        self._scale = self._scale or abs(solution.worth.value)
        heights, answer = {name: own.value for name, own in rivals.items()}, _Answer(solution.worth, options)
        self._keep(value, heights, leaders([*rivals.values()]), int(self._exact), answer)

    def _share(self, rivals: Any, leaders: Any) -> Any:
        # Rounding errors on a flat stretch must not look like peaks.
        shares = (1 + (rivals - leaders) / (self._scale or 1)) / 2
        return shares if self._exact else shares.round(10)

    def _margin(self, first: Any, second: Any) -> float:
        return float(first - second)


@dataclass(frozen=True, repr=False)
class OptionSweep(Sweeping):
    """At each of the `values`: the `options` of the `decision`, and the best of all `expected_utilities`.

    Both are None where the evidence would be impossible, or the value has one of the `problems`.
    """

    decision: str | None
    _answers: list[_Answer | None]
    _subject: str = field(compare=False)
    _unit: str = field(compare=False)
    note = ""

    @property
    def options(self) -> list[dict[str, Probability] | None]:
        return [own and {name: worth.value for name, worth in own.options.items()} for own in self._answers]

    @property
    def expected_utilities(self) -> list[Probability | None]:
        return [own and own.best.value for own in self._answers]

    @property
    def _tells_flips(self) -> bool:
        return self.decision is not None and super()._tells_flips

    @property
    def _policy_gains(self) -> bool:
        """Whether going by what it knows is ever worth more to the decision than any one choice."""
        return any(leaders([own.best, *own.options.values()]) == [0] for own in self._answers if own)

    def blocks(self) -> Iterator[Block]:
        yield f"How {self.parameter}, now {self._texts()[self.present]}, affects {self._subject}"
        choices, places = [*self._shown().values()] if self.decision else [], self._places()
        labels, gains = told_apart(self.values[place] for place in places), self._policy_gains
        rows = [[self.parameter, *choices, *[_BEST] * gains]]
        for place in places:
            cells = ["impossible"] * (len(choices) + gains)
            if own := self._answers[place]:
                cells = [
                    own.options[name].brief() if name in own.options else "no such choice" for name in choices
                ]
                cells += [own.best.brief()] * gains
            rows.append([labels[self.values[place]], *cells])
        yield Table(rows, ">" * len(rows[0]))
        yield from self._problem_blocks()
        if self.decision:
            if gains:
                yield "Each choice is taken whatever is seen before it. The best policy goes by what is seen."
            yield from self._flip_blocks("best fixed choice" if gains else "best choice")

    def _shown(self) -> dict[int, str]:
        """Of many choices that each lead somewhere, a few from across their range."""
        leading = sorted({state for point in self._search[0] for state in point.leaders})
        if len(leading) <= MOST_STATES:
            return super()._shown()
        names, step = [*self._curve.states], (len(leading) - 1) / (MOST_STATES - 1)
        return {(state := leading[round(step * own)]): names[state] for own in range(MOST_STATES)}

    def chart(self) -> Chart:
        """A curve per option, with the flips marked. Needs the extra `plots`."""
        from bayesnet.render.charts import curves

        title, axis = self._subject[0].upper() + self._subject[1:], f"expected utility ({self._unit})"
        return curves(title, self._across(), self._lines(), self._marks(), None, axis.removesuffix(" ()"))

    def _frame_columns(self) -> Columns:
        return columns_of(
            {self.parameter: value, "expected utility": best}
            | {f"{self.decision}={choice}": own for choice, own in (options or {}).items()}
            for value, best, options in zip(self.values, self.expected_utilities, self.options, strict=True)
        )

    def to_dict(self) -> dict[str, Any]:
        points = []
        for value, best, options in zip(self.values, self.expected_utilities, self.options, strict=True):
            point = for_json(value=value) if best is None else for_json(value=value, expected_utility=best)
            if options and "fractions" in point:
                point["fractions"]["options"] = {
                    name: fraction_text(Fraction(own)) for name, own in options.items()
                }
            point.setdefault("expected_utility", None)
            point["options"] = options and {name: float(own) for name, own in options.items()}
            points.append(point | ({"problem": self.problems[value]} if value in self.problems else {}))
        return {
            "parameter": self.parameter,
            "decision": self.decision,
            "points": points,
            "flips": self._flips_json(),
        }


def option_sweep(
    engine: Engine,
    parameter: str,
    decision: str | None,
    values: Iterable[Any] | None,
    exact: bool,
    recall: bool,
    wording: Wording,
) -> OptionSweep:
    """The problem is solved anew at each value. Raises ImpossibleEvidenceError."""
    engine, evidence = wording.posed(engine, [])
    model, dial = engine.model, Dial(engine, parameter)
    evidence = before_deciding(model, evidence)
    if decision is not None or {*model.decisions} - evidence.do.keys():
        decision = model.labels.names[open_decision_named(model, evidence, decision)]
    fields, answers = swept(dial, _OptionCurve(dial, decision, wording, exact, recall), values, exact)
    subject = f"the expected utility of each choice of {decision}" if decision else "the expected utility"
    subject = with_evidence(subject, model, evidence)
    return OptionSweep(**fields, decision=decision, _answers=answers, _subject=subject, _unit=model.unit)
