"""Learning a network's tables from cases: by counting if they are complete, and otherwise by EM."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from bayesnet.cases.arguments import amount, reading_options, whole_number
from bayesnet.cases.choices import Choices
from bayesnet.cases.counting import Counter
from bayesnet.cases.em import Climb, Counts, climb, evaluate
from bayesnet.cases.matching import Matcher
from bayesnet.data.dataset import Dataset, Place, joined
from bayesnet.data.reading import read_tables
from bayesnet.display import counted, encodable, listed
from bayesnet.errors import warn
from bayesnet.inference.engine import Engine
from bayesnet.inference.problem import upstream
from bayesnet.language.expressions.syntax import NAME
from bayesnet.model.conditionals import Array
from bayesnet.model.evidence import NO_EVIDENCE
from bayesnet.model.graph import Model
from bayesnet.model.labels import loose
from bayesnet.model.time import needs_time
from bayesnet.model.variable import Variable
from bayesnet.progress import Progress

if TYPE_CHECKING:
    from bayesnet.temporal.sequences import Steps

# The random share of EM's starting tables. Without it, hidden states stay alike and zeros stay zero.
_JITTER = 0.1
_ASKING = ("ask", "given", "likelihood", "hypothesis", "versus")  # their expressions may name parameters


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
    skipped: tuple[str, ...]  # the rows, sheets and files that held no cases

    def __str__(self) -> str:
        outcome = "converged" if self.converged else "had not converged"
        steps = f", which {outcome} after {counted(self.iterations, 'iteration')}"
        used = self.rows - self.impossible_rows
        lines = [
            f"Learnt from {counted(used, 'row')} by {self.method}{steps * (self.method == 'EM')}.",
            f"Log-likelihood: {self.log_likelihood:,.3f}",
        ]
        groups = {
            "Hidden": self.hidden,
            "Kept as declared": self.kept,
            "Columns not used": self.unused_columns,
        }
        lines += [f"{label}: {listed(names)}" for label, names in groups.items() if names]
        return encodable("\n".join(lines + [f"Skipped {what}" for what in self.skipped]))


class Settings(NamedTuple):
    pseudocount: float | None  # None: each row gets one count per state, split by its present probabilities
    prior_weight: float
    seed: int
    max_iterations: int
    tolerance: float


def read_settings(
    pseudocount: float | None, prior_weight: float, seed: int, max_iterations: int, tolerance: float
) -> Settings:
    """The arguments of `fit`, checked."""
    weight = amount(prior_weight, "prior_weight")
    return Settings(
        (0.0 if weight else None) if pseudocount is None else amount(pseudocount, "pseudocount"),
        weight,
        whole_number(seed, "seed"),
        whole_number(max_iterations, "max_iterations", least=1),
        amount(tolerance, "tolerance"),
    )


def fit(
    engine: Engine,
    cases: Any,
    settings: Settings,
    blank: Any,
    ignore: Any,
    by: Any,
    progress: Progress,
    layout: Mapping[str, Any],
) -> tuple[Engine, FitReport]:
    """An engine for the learnt network, and the report. Holds a few bytes per cell."""
    model = engine.model
    if by and not model.time:
        raise needs_time("by")
    skipped: list[str] = []
    tables = read_tables(cases, reading_options(model, layout, by), skipped, progress)
    tables = chain([first := next(tables)], tables)
    if model.time:
        from bayesnet.cases.steps import StepReader

        matcher = (reader := StepReader(model, first, by, blank, ignore)).matcher
        found, unused = _from_steps(engine, reader.read(tables).steps, settings, progress), reader.unused
    else:
        matcher = Matcher(model, first, blank, ignore)
        found = _from_cases(engine, joined(map(matcher.dataset, tables)), settings, progress)
        unused = matcher.unused

    names = model.labels.names[: model.own]
    report = FitReport(
        method="EM" if found.by_em else "counting",
        rows=found.rows,
        impossible_rows=found.impossible,
        iterations=len(found.objectives) - 1,
        converged=found.converged,
        log_likelihood=found.log_likelihood,
        objectives=found.objectives,
        hidden=tuple(names[v] for v in found.hidden),
        kept=tuple(name for name in names if name not in found.variables and name not in found.first),
        unused_columns=unused,
        skipped=tuple(skipped),
    )
    matcher.warn()
    if found.impossible:
        broken = f"{found.impossible:,} of {report.rows:,} rows break a rule or a gate of this network"
        warn(f"{broken}, and were left out. The first: {found.first_impossible}.")
    if not found.converged:
        warn(f"EM had not converged after {report.iterations} iterations. Allow more, or a wider tolerance.")
    return engine.with_model(_with_learnt(model, found.variables, found.first)), report


class _Learnt(NamedTuple):
    """By default, what rows that say nothing give."""

    rows: int
    variables: Mapping[str, Variable] = {}
    first: Mapping[str, Variable] = {}  # the definitions at step 1
    hidden: Sequence[int] = ()
    by_em: bool = False
    log_likelihood: float = 0.0
    objectives: tuple[float, ...] = (0.0,)
    converged: bool = True
    impossible: int = 0
    first_impossible: str = ""


def _from_cases(engine: Engine, cases: Dataset, settings: Settings, progress: Progress) -> _Learnt:
    observed, codes, place = _observed(engine.model, cases)
    choices, rows = Choices(engine), codes.shape[1]
    lots = choices.lot_logs(observed, codes, (), place)
    # The cases say nothing about a variable that has nothing observed at or below it.
    if not (relevant := upstream(choices.engine.model, NO_EVIDENCE, observed)):
        return _Learnt(rows)
    counter = _counter(choices.engine, relevant, observed, codes)
    top, objectives, converged = _learn(counter, settings, settings.tolerance * rows, progress)
    variables, impossible = (
        [counter.flat.variable_with(v, top.entries) for v in counter.flat.tables],
        counter.impossible,
    )
    return _Learnt(
        rows,
        {variable.name: variable for variable in variables},
        {},
        sorted(set(relevant).difference(observed)),
        counter.needs_inference,
        top.log_likelihood - float(lots.sum() - lots[impossible].sum()),
        objectives,
        converged,
        len(impossible),
        place(int(impossible[0])) if len(impossible) else "",
    )


def _from_steps(engine: Engine, steps: Steps, settings: Settings, progress: Progress) -> _Learnt:
    from bayesnet.cases.step_counting import StepCounter

    if not (rows := len(steps.firsts)) or not steps.codes:
        return _Learnt(rows)
    counter = StepCounter(engine, steps)
    top, objectives, converged = _learn(counter, settings, settings.tolerance * rows, progress)
    hidden = [v for v in counter.relevant if v not in steps.codes]
    later, first = counter.learnt(top.entries)
    return _Learnt(
        rows, later, first, hidden, counter.needs_inference, top.log_likelihood, objectives, converged
    )


def _observed(model: Model, cases: Dataset) -> tuple[list[int], Array, Place]:
    """The variables that are ever observed, their codes, and the rows' names."""
    codes = np.stack(cases.codes)
    filled = codes.max(axis=1, initial=-1) >= 0
    observed = [model.labels.positions[name] for name, used in zip(cases.names, filled, strict=True) if used]
    return observed, codes if filled.all() else codes[filled], cases.place


def _counter(engine: Engine, relevant: Sequence[int], observed: list[int], codes: Array) -> Counter:
    """A counter for the network of just the `relevant` variables, which are in rising order."""
    model = engine.model
    if len(relevant) < len(model.variables):
        engine = Engine(replace(model, variables=tuple(model.variables[v] for v in relevant)), engine.limits)
    return Counter(engine, np.searchsorted(relevant, observed).tolist(), codes)


@np.errstate(under="ignore")
def _learn(counter: Counts, settings: Settings, enough: float, progress: Progress) -> Climb:
    flat = counter.flat
    present = flat.joined(flat.tables)
    if settings.pseudocount is None:
        prior = present * flat.row_totals(np.ones_like(present))
    else:
        prior = np.full(len(present), settings.pseudocount)
    if settings.prior_weight:
        prior += counter.imagined(settings.prior_weight)
    if not counter.needs_inference:
        top = evaluate(counter, prior, flat.normalised(counter.direct + prior, present))
        return Climb(top, (top.objective,), True)

    noise = flat.normalised(np.random.default_rng(settings.seed).exponential(size=len(present)), present)
    # The jittered present row weighs as one case, so it only matters in rows that few cases show directly.
    start = flat.normalised(counter.visible + (1 - _JITTER) * present + _JITTER * noise, present)
    result = climb(counter, prior, evaluate(counter, prior, start), settings.max_iterations, enough, progress)
    declared = evaluate(counter, prior, present)
    if declared.objective > result.top.objective:
        # The random start ended below the declared tables' objective, so start again from those.
        return climb(counter, prior, declared, settings.max_iterations, enough, progress)

    # A row that no case affects would keep its random start, so it gets its present numbers back.
    top = result.top
    unmoved = flat.row_totals(np.abs(top.entries - start)) < 1e-9
    idle = (flat.row_totals(counter.visible + prior) == 0) & (unmoved | (top.support < 1e-9))
    return result._replace(top=top._replace(entries=np.where(idle, present, top.entries)))


def _updated(variables: Collection[Variable], learnt: Mapping[str, Variable]) -> list[Variable]:
    """The copies of a `repeat` lose their declaration together."""
    outdated = {v.declaration.name for v in variables if v.declaration and v.name in learnt}
    return [
        learnt.get(v.name)
        or (replace(v, declaration=None) if v.declaration and v.declaration.name in outdated else v)
        for v in variables
    ]


def _with_learnt(model: Model, learnt: Mapping[str, Variable], first: Mapping[str, Variable]) -> Model:
    """The model with its new tables, and without the declarations, parameters and answers they outdate."""
    if not learnt and not first:
        return model
    time = model.time
    if time:
        # Copies that no longer share their first definition cannot share a declaration either.
        later = {
            v.name: replace(v, declaration=None)
            for v in model.variables
            if v.name in first and v.declaration and "repeat" in v.declaration.body
        }
        learnt = {**later, **learnt}
        time = time._replace(first={own.name: own for own in _updated(time.first.values(), first)})
    variables = tuple(_updated(model.variables, learnt))
    asked = [
        value
        for q in model.questions
        if isinstance(q, Mapping)
        for key, value in q.items()
        if loose(key) in _ASKING
    ]
    is_asked = any(word in model.parameters for word in NAME.findall(str(asked)))
    model = replace(model, variables=variables, time=time)
    if not is_asked and not any(own.parameters for own in model.declarations()):
        model = replace(model, parameters={}, written_parameters={})
    questions = tuple(
        {key: value for key, value in question.items() if loose(str(key)) != "expect"}
        for question in model.questions
        if isinstance(question, Mapping) and (model.parameters or "set" not in map(loose, map(str, question)))
    )
    return replace(model, questions=questions)
