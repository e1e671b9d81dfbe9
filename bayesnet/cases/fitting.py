"""Learning a network's tables from cases: by counting if they are complete, and otherwise by EM."""

from __future__ import annotations

import warnings
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np

from bayesnet.cases.counting import Counter
from bayesnet.cases.em import Advance, Climb, climb, evaluate
from bayesnet.cases.frames import PolarsCases, parts_of
from bayesnet.cases.matching import Place, match_columns
from bayesnet.cases.sampling import whole_number
from bayesnet.display import listed, quoted
from bayesnet.errors import BayesNetError, BayesNetWarning
from bayesnet.inference.engine import Engine
from bayesnet.model.graph import Model
from bayesnet.model.labels import loose
from bayesnet.model.variable import Array, Variable

# How much of EM's starting tables is random: enough to tell hidden states apart and to lift zeros.
_JITTER = 0.1


@dataclass(frozen=True)
class FitReport:
    """How learning went. `objectives` has EM's objective at the start and after each iteration."""

    method: Literal["counting", "EM"]
    rows: int
    impossible_rows: int  # they break a rule or a gate, and were left out
    iterations: int
    converged: bool
    log_likelihood: float
    objectives: tuple[float, ...] = field(repr=False)
    hidden: tuple[str, ...]  # never observed, but upstream of something that is
    kept: tuple[str, ...]  # rules, gates, and tables that the cases say nothing about
    unused_columns: tuple[str, ...]

    def __str__(self) -> str:
        outcome = "converged" if self.converged else "had not converged"
        steps = f", which {outcome} after {self.iterations} iteration{'s' * (self.iterations != 1)}"
        used = self.rows - self.impossible_rows
        lines = [
            f"Learnt from {used:,} row{'s' * (used != 1)} by {self.method}{steps * (self.method == 'EM')}.",
            f"Log-likelihood: {self.log_likelihood:,.3f}",
        ]
        groups = {
            "Hidden": self.hidden,
            "Kept as declared": self.kept,
            "Columns not used": self.unused_columns,
        }
        return "\n".join(lines + [f"{label}: {listed(names)}" for label, names in groups.items() if names])


class Settings(NamedTuple):
    pseudocount: float
    prior_weight: float
    seed: int
    max_iterations: int
    tolerance: float


def read_settings(
    pseudocount: float | None, prior_weight: float, seed: int, max_iterations: int, tolerance: float
) -> Settings:
    """The arguments of `fit`, checked."""
    weight = _amount(prior_weight, "prior_weight")
    return Settings(
        float(not weight) if pseudocount is None else _amount(pseudocount, "pseudocount"),
        weight,
        whole_number(seed, "seed"),
        whole_number(max_iterations, "max_iterations", least=1),
        _amount(tolerance, "tolerance"),
    )


def fit(
    engine: Engine,
    frame: Any,
    pseudocount: float | None,
    prior_weight: float,
    seed: int,
    max_iterations: int,
    tolerance: float,
) -> tuple[Engine, FitReport]:
    """An engine for the learnt network, and the report. Holds a byte or two per cell."""
    settings = read_settings(pseudocount, prior_weight, seed, max_iterations, tolerance)
    return fit_parts(engine, parts_of(frame), settings)


def fit_parts(
    engine: Engine, parts: Iterable[PolarsCases], settings: Settings, advance: Advance = lambda _share: None
) -> tuple[Engine, FitReport]:
    """As `fit`, on the pieces of one table. `advance` is told what share of EM's iterations is used."""
    model = engine.model
    observed, codes, place, unused = _gathered(model, parts)
    # The cases say nothing about a variable that has nothing observed at or below it.
    upstream = sorted(model.ancestors(observed))
    learnt: dict[str, Variable] = {}
    impossible, inferred = np.empty(0, int), False
    log_likelihood, converged = 0.0, True
    objectives: tuple[float, ...] = (0.0,)
    if upstream:
        counter = _counter(engine, upstream, observed, codes)
        impossible, inferred = counter.impossible, bool(len(counter.weights))
        top, objectives, converged = _learn(counter, settings, settings.tolerance * codes.shape[1], advance)
        log_likelihood = top.log_likelihood
        layout = counter.layout
        learnt = {layout.model.labels.names[v]: layout.variable_with(v, top.entries) for v in layout.tables}

    seen = set(observed)
    report = FitReport(
        method="EM" if inferred else "counting",
        rows=codes.shape[1],
        impossible_rows=len(impossible),
        iterations=len(objectives) - 1,
        converged=converged,
        log_likelihood=log_likelihood,
        objectives=objectives,
        hidden=tuple(model.labels.names[v] for v in upstream if v not in seen),
        kept=tuple(name for name in model.labels.names if name not in learnt),
        unused_columns=unused,
    )
    if len(impossible):
        _warn(
            f"{len(impossible):,} of {report.rows:,} rows break a rule or a gate of this network, and were "
            f"left out. The first: {place(int(impossible[0]))}."
        )
    if not converged:
        _warn(f"EM had not converged after {report.iterations} iterations. Allow more, or a wider tolerance.")
    return engine.with_model(_with_learnt(model, learnt)), report


def _warn(message: str) -> None:
    warnings.warn(message, BayesNetWarning, stacklevel=5)


def _amount(value: object, name: str) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1e100:
        raise BayesNetError(f"{name} is {quoted(value)}. Give a finite number, 0 or more.")
    return float(value)


def _gathered(model: Model, parts: Iterable[PolarsCases]) -> tuple[list[int], Array, Place, tuple[str, ...]]:
    """The variables that are ever observed, their codes, the rows' names and the unused columns."""
    pieces, places, starts, columns = [], [], [0], None
    for cases in parts:
        columns = columns or match_columns(model, cases.names)
        pieces.append(cases.codes(model, columns.of))
        places.append(cases.place)
        starts.append(starts[-1] + pieces[-1].shape[1])

    def place(row: int) -> str:
        piece = bisect_right(starts, row) - 1
        return places[piece](row - starts[piece])

    assert columns is not None
    codes = pieces[0] if len(pieces) == 1 else np.concatenate(pieces, axis=1)
    filled = codes.max(axis=1, initial=-1) >= 0
    observed = [v for v, used in zip(columns.of, filled, strict=True) if used]
    return observed, codes if filled.all() else codes[filled], place, columns.unused


def _counter(engine: Engine, upstream: list[int], observed: list[int], codes: Array) -> Counter:
    """A counter for the part of the network that is `upstream`."""
    model = engine.model
    if len(upstream) < len(model.variables):
        engine = Engine(replace(model, variables=tuple(model.variables[v] for v in upstream)), engine.limits)
    return Counter(engine, [engine.model.labels.positions[model.labels.names[v]] for v in observed], codes)


def _learn(counter: Counter, settings: Settings, enough: float, advance: Advance) -> Climb:
    layout, engine = counter.layout, counter.declared
    present = layout.flat(layout.tables)
    prior = np.full(len(present), settings.pseudocount)
    if settings.prior_weight:
        from bayesnet.inference.batch import expected_counts

        # What that many cases would have counted, had they followed the present network exactly.
        blank = np.empty((0, 1), np.int8)
        prior += layout.flat(expected_counts(engine, (), blank, np.array([settings.prior_weight]))[0])
    if not len(counter.weights):
        top = evaluate(counter, prior, layout.normalised(counter.direct + prior, present))
        return Climb(top, (top.objective,), True)

    noise = layout.normalised(np.random.default_rng(settings.seed).exponential(size=len(present)), present)
    visible = counter.visible
    # The guess weighs as one case, so it only matters in rows of which little is seen directly.
    start = layout.normalised(visible + (1 - _JITTER) * present + _JITTER * noise, present)
    result = climb(counter, prior, evaluate(counter, prior, start), settings.max_iterations, enough, advance)
    declared = evaluate(counter, prior, present)
    if declared.objective > result.top.objective:
        # The seeded start led to a lower peak than the tables were on already.
        return climb(counter, prior, declared, settings.max_iterations, enough, advance)

    # A row that no case bears on has only the jitter in it, which must not outlast the search.
    top = result.top
    unmoved = layout.row_totals(np.abs(top.entries - start)) < 1e-9
    idle = (layout.row_totals(visible + prior) == 0) & (unmoved | (top.support < 1e-9))
    return result._replace(top=top._replace(entries=np.where(idle, present, top.entries)))


def _with_learnt(model: Model, learnt: Mapping[str, Variable]) -> Model:
    """The model with its new tables, less whatever was only true of the old ones."""
    if not learnt:
        return model
    outdated = {v.declaration.name for v in model.variables if v.declaration and v.name in learnt}
    variables = tuple(
        learnt.get(v.name)
        or (replace(v, declaration=None) if v.declaration and v.declaration.name in outdated else v)
        for v in model.variables
    )
    if not any(v.declaration and v.declaration.parameters for v in variables):
        model = replace(model, parameters={}, written_parameters={})
    questions = tuple(
        {key: value for key, value in question.items() if loose(str(key)) != "expect"}
        for question in model.questions
        if isinstance(question, Mapping) and (model.parameters or "set" not in map(loose, map(str, question)))
    )
    return replace(model, variables=variables, questions=questions)
