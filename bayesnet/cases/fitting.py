"""Learning a network's tables from cases: by counting if they are complete, and otherwise by EM."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

from bayesnet.cases.arguments import reading_options
from bayesnet.cases.counting import Counter, Tallied, Tallier, total
from bayesnet.cases.em import Climb
from bayesnet.cases.estimating import Settings, estimate
from bayesnet.cases.fit_report import FitReport
from bayesnet.cases.matching import Matcher, texts
from bayesnet.cases.weights import SHARES, Weights, are_shares
from bayesnet.data.frames import Table, is_a, is_in_memory, table_of
from bayesnet.data.reading import read_tables
from bayesnet.display import quoted
from bayesnet.errors import BayesNetError, warn
from bayesnet.inference.engine import Engine
from bayesnet.language.expressions.names import copies_of
from bayesnet.language.expressions.syntax import NAME
from bayesnet.model.graph import Model
from bayesnet.model.labels import loose
from bayesnet.model.time import needs_time
from bayesnet.model.variable import Variable
from bayesnet.progress import Progress

_ASKING = ("ask", "given", "likelihood", "hypothesis", "versus")  # their expressions may name parameters


class Source(NamedTuple):
    """A frame or a file of cases, and how to read it."""

    cases: Any
    weights: Any
    blank: Any
    ignore: Any
    progress: Progress
    layout: Mapping[str, Any]
    by: Any = None


def wanted_names(model: Model, only: Any, updates: bool = False) -> set[str] | None:
    """The variables to learn, or None for all. An update is for those that have counts."""
    first = model.first_step()
    versions = [*zip(model.variables, first.variables, strict=False)]
    if updates:
        if not (names := {own.name for pair in versions for own in pair if own.counts is not None}):
            raise BayesNetError(
                "This network has no counts to add to, since it was not fitted, or was saved without them. "
                "Use fit. To let the present tables count as some number of cases, give prior_weight."
            )
        return names
    if only is None:
        return None
    named = [own for name in texts(only) for own in copies_of(first.labels, name) or [name]]
    for v in first.positions(named):
        if not any(own.conditional.estimated for own in versions[v]):
            variable = model.variables[v]
            raise BayesNetError(
                f"{quoted(variable.name)} is a {variable.kind}, which has no numbers to learn. "
                "Leave it out of only, or give it a table first."
            )
    return {first.labels.names[v] for v in first.positions(named)}


def fit(engine: Engine, source: Source, settings: Settings, only: Any = None) -> tuple[Engine, FitReport]:
    """An engine for the learnt network, and the report."""
    model, skipped = engine.model, list[str]()
    wanted = wanted_names(model, only, settings.updates)
    if source.by and not model.time:
        raise needs_time("by")
    options = reading_options(model, source.layout, source.by)
    distributed = is_a(source.cases, "dask.dataframe", "DataFrame") and not model.time
    tables = read_tables(
        source.cases._meta if distributed else source.cases, options, skipped, source.progress
    )
    tables = chain([first := next(tables)], tables)
    if model.time:
        engine, report = _from_steps(engine, first, tables, source, settings, wanted)
    else:
        reader = _Reader(engine, first, source, wanted)
        tallied = reader.on_dask(source.cases) if distributed else total(map(reader, tables))
        reader.matcher.warn()
        is_swamped = settings.pseudocount != 0 and not settings.updates
        if is_swamped and source.weights is not None and are_shares(tallied.weight, tallied.rows):
            warn(f"{SHARES} As they are, the prior counts outweigh them.")
        engine, report = fitted(engine, reader.tallier, tallied, settings, source.progress)
        report = replace(report, unused_columns=reader.unused)
    return engine, replace(report, skipped=tuple(skipped))


class _Reader:
    """Tallies tables that have the columns of `first`."""

    def __init__(self, engine: Engine, first: Table, source: Source, wanted: set[str] | None) -> None:
        self._weights = Weights(source.weights, first, is_in_memory(source.cases))
        self.matcher = Matcher(
            engine.model, first, source.blank, [*texts(source.ignore), *self._weights.names]
        )
        self.unused = tuple(name for name in self.matcher.unused if name not in self._weights.names)
        self.tallier = Tallier(engine, [*self.matcher.columns], wanted)

    def __call__(self, table: Table) -> Tallied:
        return self.tallier(self.matcher.dataset(table).codes, self._weights.of(table), table.place)

    def on_dask(self, frame: Any) -> Tallied:
        """Each partition is tallied where it is, and only its tally travels."""
        from dask import compute, delayed

        shared = delayed(self, traverse=False)
        return total(compute(*(delayed(_tally_partition)(own, shared) for own in frame.to_delayed())))


def _tally_partition(partition: Any, reader: _Reader) -> Tallied:
    return reader(table_of(partition))


def fitted(
    engine: Engine, tallier: Tallier, tallied: Tallied, settings: Settings, progress: Progress
) -> tuple[Engine, FitReport]:
    """As `fit`, for cases that have been tallied."""
    model, (tallier, tallied) = engine.model, tallier.narrowed(tallied)
    hidden = tuple(model.labels.names[v] for v in tallier.relevant if v not in tallier.observed)
    report = FitReport(
        rows=tallied.rows, weight=tallied.weight, impossible_rows=tallied.impossible, hidden=hidden
    )
    if tallied.impossible:
        broken = f"{tallied.impossible:,} of {tallied.rows:,} rows break a rule of this network"
        warn(f"{broken}, or a table that is kept, and were left out. The first: {tallied.first_impossible}.")
    if not tallier.relevant:
        return _finished(engine, report, None, {}, {})
    counter = Counter(tallier, tallied)
    found = estimate(counter, settings, tallied.weight, progress)
    variables = (
        counter.flat.variable_with(v, found.top.entries, found.top.support) for v in counter.flat.tables
    )
    report = replace(report, method="EM" if counter.needs_inference else "counting")
    return _finished(engine, report, found, {own.name: own for own in variables}, {})


def _from_steps(
    engine: Engine,
    first: Table,
    tables: Iterable[Table],
    source: Source,
    settings: Settings,
    wanted: set[str] | None,
) -> tuple[Engine, FitReport]:
    from bayesnet.cases.step_counting import StepCounter
    from bayesnet.cases.steps import StepReader

    if source.weights is not None:
        raise BayesNetError(
            "A step cannot be weighted, since it is no case by itself. Repeat whole sequences."
        )
    reader = StepReader(engine.model, first, source.by, source.blank, source.ignore)
    steps = reader.read(tables).steps
    reader.matcher.warn()
    report = FitReport(rows=len(steps.firsts), weight=len(steps.firsts), unused_columns=reader.unused)
    if not steps.codes:
        return _finished(engine, report, None, {}, {})
    counter = StepCounter(engine, steps, wanted)
    found = estimate(counter, settings, report.rows, source.progress)
    hidden = tuple(engine.model.labels.names[v] for v in counter.relevant if v not in steps.codes)
    report = replace(report, method="EM" if counter.needs_inference else "counting", hidden=hidden)
    return _finished(engine, report, found, *counter.learnt(found.top.entries, found.top.support))


def _finished(
    engine: Engine,
    report: FitReport,
    found: Climb | None,
    learnt: Mapping[str, Variable],
    first: Mapping[str, Variable],
) -> tuple[Engine, FitReport]:
    model = engine.model
    kept = tuple(name for name in model.labels.names[: model.own] if name not in learnt and name not in first)
    report = replace(report, kept=kept)
    if found:
        report = replace(
            report,
            iterations=len(found.objectives) - 1,
            converged=found.converged,
            log_likelihood=found.top.log_likelihood,
            objectives=found.objectives,
        )
    if not report.converged:
        warn(f"EM had not converged after {report.iterations} iterations. Allow more, or a wider tolerance.")
    return engine.with_model(_with_learnt(model, learnt, first)), report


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
