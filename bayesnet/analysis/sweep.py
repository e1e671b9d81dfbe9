"""A posterior as one parameter varies, and the values at which the most probable state flips."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bayesnet.analysis.formatting import chance, for_json, fraction_text, told_apart, with_evidence
from bayesnet.analysis.parameters import Dial
from bayesnet.analysis.posterior_curve import PosteriorCurve
from bayesnet.analysis.report import Block, Table
from bayesnet.analysis.sweeping import MOST_STATES, Sweeping, swept
from bayesnet.analysis.wording import Wording
from bayesnet.display import Probability, figure
from bayesnet.inference.engine import Engine
from bayesnet.inference.results import Distribution
from bayesnet.inference.summary import Summary, is_numeric
from bayesnet.model.evidence import Evidence, timing_note
from bayesnet.tabular import Columns, columns_of

if TYPE_CHECKING:
    from bayesnet.render.charts import Chart

_FIGURES = ("mean", "sd", "5%", "95%")


@dataclass(frozen=True, repr=False)
class Sweep(Sweeping):
    """The target's posterior at each of the `values`; None where the evidence would be impossible.

    It is None too at a value that has one of the `problems`.
    """

    target: str
    posteriors: list[Distribution | None]
    note: str
    _subject: str = field(compare=False)

    @cached_property
    def means(self) -> list[Probability | None]:
        """The mean of a numeric or binned target at each value, or None where it has none."""
        return [own.get("mean") for own in self._figures]

    @cached_property
    def _figures(self) -> list[dict[str, Any]]:
        found = (
            Summary(own.variable, own.values()).to_dict() if own and is_numeric(own.variable.domain) else {}
            for own in self.posteriors
        )
        return [{**own, **own.get("quantiles", {})} for own in found]

    @cached_property
    def _by_figures(self) -> bool:
        """Whether the target is binned, or is a number with too many states to follow each."""
        states = {state for own in self.posteriors for state in own or ()}
        numeric = [own for own in self._figures if own]
        is_many = len(states) > MOST_STATES or any(own["binned"] for own in numeric)
        return bool(numeric) and (is_many or self._states_move)

    @property
    def _tells_flips(self) -> bool:
        return not self._by_figures and super()._tells_flips

    def blocks(self) -> Iterator[Block]:
        yield f"How {self.parameter}, now {self._texts()[self.present]}, affects {self._subject}"
        yield self._table()
        yield from self._problem_blocks()
        if any(own.get("binned") for own in self._figures):
            yield "These figures are only as fine as the bins."
        if self._tells_flips:
            yield from self._flip_blocks("most probable state")

    def _table(self) -> Table:
        states = [] if self._by_figures else [*self._shown().values()]
        figures = _FIGURES if self._by_figures else _FIGURES[:1] if any(self._figures) else ()
        unit = next((f" ({own['unit']})" for own in self._figures if own.get("unit")), "")
        places = self._places()
        labels = told_apart(self.values[place] for place in places)
        rows = [[self.parameter, *(name + unit * (name == "mean") for name in figures), *states]]
        for place in places:
            posterior, own = self.posteriors[place], self._figures[place]
            cells = ["impossible"] * (len(rows[0]) - 1)
            if posterior:
                chances = dict(posterior)
                cells = [
                    "none" if own.get(name) is None else figure(own[name], own["sd"] or 0) for name in figures
                ]
                cells += [chance(chances[state]) if state in chances else "no such state" for state in states]
            rows.append([labels[self.values[place]], *cells])
        return Table(rows, ">" * len(rows[0]))

    def chart(self) -> Chart:
        """A curve per state, with the flips marked; for a number, its mean. Needs the extra `plots`."""
        from bayesnet.render.charts import curves, mean_curve

        figures = [[own.get(name) for own in self._figures] for name in ("mean", "5%", "95%")]
        unit = next((own["unit"] for own in self._figures if own), "")
        if self._by_figures:
            return mean_curve(self._subject, self._across(), unit, *figures)
        means = figures[0] if any(self._figures) else None
        return curves(self._subject, self._across(), self._lines(), self._marks(), means)

    def _frame_columns(self) -> Columns:
        points = zip(self.values, self.posteriors, self.means, strict=True)
        return columns_of(
            {self.parameter: value}
            | {f"{self.target}={state}": chance for state, chance in (posterior or {}).items()}
            | ({} if mean is None else {f"mean({self.target})": mean})
            for value, posterior, mean in points
        )

    def to_dict(self) -> dict[str, Any]:
        points = list(map(_point_json, self.values, self.posteriors, self._figures, strict=True))
        for value, point in zip(self.values, points, strict=True):
            if value in self.problems:
                point["problem"] = self.problems[value]
        return {
            "parameter": self.parameter,
            "target": self.target,
            "points": points,
            "flips": self._flips_json() if self._tells_flips else None,
            **self._note_json(),
        }


def _point_json(
    value: Probability, posterior: Distribution | None, figures: dict[str, Any]
) -> dict[str, Any]:
    data = {**for_json(value=value), "posterior": posterior and {s: float(p) for s, p in posterior.items()}}
    if figures:
        data |= {name: None if figures[name] is None else float(figures[name]) for name in ("mean", "sd")}
    if posterior and "fractions" in data:
        data["fractions"]["posterior"] = {s: fraction_text(Fraction(p)) for s, p in posterior.items()}
        if figures.get("mean") is not None:
            data["fractions"]["mean"] = fraction_text(Fraction(figures["mean"]))
    return data


def sweep(
    engine: Engine,
    parameter: str,
    target: int,
    evidence: Evidence,
    values: Iterable[Any] | None,
    exact: bool,
    wording: Wording,
) -> Sweep:
    """One run serves all the values, unless they change the structure. Raises ImpossibleEvidenceError."""
    dial, model = Dial(engine, parameter), engine.model
    curve, name = PosteriorCurve(dial, target, evidence, wording, exact), model.variables[target].name
    fields, posteriors = swept(dial, curve, values, exact)
    note, subject = timing_note(model, evidence), with_evidence(name, model, evidence)
    return Sweep(**fields, target=name, posteriors=posteriors, note=note, _subject=subject)
