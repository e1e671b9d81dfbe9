"""Testing a network on cases: as it is, or learnt anew for each fold from the other folds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from bayesnet.cases.arguments import reading_options, whole_number
from bayesnet.cases.choices import Choices
from bayesnet.cases.counting import Tallier
from bayesnet.cases.estimating import Settings
from bayesnet.cases.fitting import Source, fitted
from bayesnet.cases.flat_tables import FlatTables
from bayesnet.cases.matching import Matcher, texts
from bayesnet.cases.weights import Weights
from bayesnet.data.dataset import BLANK, Dataset, Place, joined
from bayesnet.data.frames import is_in_memory
from bayesnet.data.reading import read_tables
from bayesnet.display import listed, quoted
from bayesnet.errors import BayesNetError, warn
from bayesnet.inference.batch import case_posteriors
from bayesnet.inference.engine import Engine
from bayesnet.learning.binning import binned
from bayesnet.learning.columns import Column, coded
from bayesnet.learning.evaluation import Evaluation
from bayesnet.learning.learner import arrows_for, uniform_variables
from bayesnet.model.conditionals import Array, Table
from bayesnet.model.graph import Model
from bayesnet.progress import part_of, unwatched

Observed = dict[int, Column]


def evaluate(engine: Engine, source: Source, target: int, folds: int | None, seed: int) -> Evaluation:
    model, skipped = engine.model, list[str]()
    folds = None if folds is None else whole_number(folds, "folds", least=2)
    reading = source._replace(progress=part_of(source.progress, 0, 0.1 if folds else 1))
    columns, given, place = _read(model, reading, target, bool(folds), skipped)
    truth = columns[target].codes
    weights = np.ones(len(truth)) if given is None else given
    if not (labelled := (truth > BLANK) & (weights > 0)).any():
        raise BayesNetError(
            f"No row has a state of {quoted(columns[target].name)} to compare with. Fill in its column."
        )
    if folds and folds > max(labelled.sum(), weights[labelled].sum()):
        raise BayesNetError(
            f"{folds:,} folds need as many rows, and there are {labelled.sum():,}. Ask for fewer."
        )
    parts = []
    random = np.random.default_rng(whole_number(seed, "seed"))
    for number, tested in enumerate(
        _folds(truth, weights * labelled, folds, random) if folds else [weights * labelled]
    ):
        own, seen = _relearnt(engine, columns, weights - tested, target) if folds else (engine, columns)
        rows = np.flatnonzero(tested)
        parts.append((rows, _posteriors(own, seen, target, rows, place), tested[rows]))
        source.progress(0.1 + 0.9 * (number + 1) / (folds or 1))
    rows, posteriors, shares = (np.concatenate(own, axis=-1) for own in zip(*parts, strict=True))
    if len(impossible := np.unique(rows[np.isnan(posteriors[0])])):
        warn(
            f"{len(impossible):,} rows cannot happen in this network, and count as wrong. The first: "
            f"{place(int(impossible[0]))}."
        )
    about = {
        "rows": int(labelled.sum()),
        "folds": folds,
        "unlabelled_rows": int((truth == BLANK).sum()),
        "impossible_rows": len(impossible),
        "is_fitted": any(own.counts is not None for own in model.variables),
        "skipped": skipped,
        "relearnt": _parts(model, columns) if folds else [],
        "rows_were_split": bool(folds) and _are_several(weights * labelled),
    }
    return Evaluation(model.variables[target], truth[rows], posteriors, shares, about)


def _parts(model: Model, columns: Observed) -> list[str]:
    """What each fold learns anew."""
    has_bins = any(own.numbers is not None for own in columns.values())
    return ["bins"] * has_bins + ["arrows"] * bool(model.recipe and model.recipe.arrows) + ["tables"]


def _are_several(weights: Array) -> bool:
    """Whether the rows stand for several cases, which may part ways."""
    return bool(weights.max() > 1 and not (weights % 1).any())


def _read(
    model: Model, source: Source, target: int, rebins: bool, skipped: list[str]
) -> tuple[Observed, Array | None, Place]:
    """If it `rebins`, a column whose edges were learnt keeps its numbers, unless it holds labels."""
    tables = read_tables(source.cases, reading_options(model, source.layout), skipped, source.progress)
    weighing = Weights(source.weights, first := next(tables), is_in_memory(source.cases))
    matcher = Matcher(model, first, source.blank, [*texts(source.ignore), *weighing.names])
    if target not in matcher.columns:
        raise BayesNetError(
            f"The table has no column {quoted(model.labels.names[target])} to compare with. Add it."
        )
    numbers: dict[int, list[Array]] = {
        v: [] for v in matcher.columns if rebins and v != target and _has_learnt_edges(model, v)
    }
    parts, weights = list[Dataset](), []
    for table in chain([first], tables):
        parts.append(matcher.dataset(table))
        weights.append(weighing.of(table))
        for v, own in numbers.items():
            own.append(table.numbers(matcher.columns[v], model.variables[v].domain.bins))
    matcher.warn()
    cases, columns = joined(parts), {}
    for v, codes in zip(matcher.columns, cases.codes, strict=True):
        cells = np.where(codes == BLANK, np.nan, np.concatenate(numbers[v])) if v in numbers else None
        has_labels = cells is not None and np.isnan(cells[codes > BLANK]).any()
        columns[v] = Column(
            model.labels.names[v], model.variables[v].domain, codes, None if has_labels else cells
        )
    return columns, None if weights[0] is None else np.concatenate(weights), cases.place  # type: ignore[arg-type]


def _has_learnt_edges(model: Model, v: int) -> bool:
    """And whether all that reads them is a learnt table, which can be learnt for other edges."""
    family = [model.variables[own] for own in (v, *model.children[v])]
    is_learnt = all(own.conditional.counted and own.counts is not None for own in family)
    return bool(model.recipe and family[0].name in model.recipe.bins and family[0].domain.bins and is_learnt)


def _folds(truth: Array, weights: Array, count: int, random: np.random.Generator) -> Iterator[Array]:
    """The weight of each row that each fold tests. Each state is spread evenly over the folds."""
    if _are_several(weights):
        left = weights.astype(np.int64)
        for folds_left in range(count, 0, -1):
            left = left - (taken := random.binomial(left, 1 / folds_left))
            yield taken.astype(float)
        return
    rows = random.permutation(np.flatnonzero(weights))
    rows = rows[truth[rows].argsort(kind="stable")]
    for fold in range(count):
        tested = np.zeros(len(weights))
        tested[rows[fold::count]] = weights[rows[fold::count]]
        yield tested


def _relearnt(engine: Engine, columns: Observed, weights: Array, target: int) -> tuple[Engine, Observed]:
    """A network that knows only of the cases that have `weights`, and all the rows in its bins."""
    model, recipe, columns, rows = engine.model, engine.model.recipe, dict(columns), np.flatnonzero(weights)
    shares = None if (weights[rows] == 1).all() else weights[rows]
    for v, own in columns.items():
        if recipe and own.numbers is not None:
            domain = binned(own.numbers[rows], shares, recipe.bins[own.name])
            columns[v] = own._replace(domain=domain, codes=coded(domain, own.numbers))
    training = {v: own._replace(codes=own.codes[rows]) for v, own in sorted(columns.items())}
    if recipe and recipe.arrows:
        if absent := [name for v, name in enumerate(model.labels.names) if v not in columns]:
            raise BayesNetError(
                f"Each fold learns the arrows anew, so it needs every column. Add: {listed(absent)}"
            )
        parents = arrows_for([*training.values()], shares, recipe, unwatched)
        model, wanted = Model(uniform_variables([*training.values()], parents)), None
    else:
        wanted = {own.name for own in model.variables if own.counts is not None} or None
        model = _forgetting(model, wanted or set(), columns)
    engine = Engine(model, engine.limits)
    tallier = Tallier(engine, [*training], wanted)
    tallied = tallier([own.codes for own in training.values()], shares, lambda _: "a row of a fold")
    return fitted(engine, tallier, tallied, Settings(), unwatched)[0], columns


def _forgetting(model: Model, learnt: set[str], columns: Observed) -> Model:
    """The model with uniform numbers in the place of the `learnt` ones, and the columns' bins."""
    flat, variables = FlatTables(model, learnt), [*model.variables]
    domains = [columns[v].domain if v in columns else own.domain for v, own in enumerate(variables)]
    for v in flat.tables:
        variables[v] = flat.variable_with(v, flat.uniform())
        if variables[v].conditional.counted:
            shape, width = tuple(len(domains[p].names) for p in model.parents[v]), len(domains[v].names)
            table = Table(np.full((int(np.prod(shape)), width), 1 / width), shape)
            variables[v] = replace(variables[v], domain=domains[v], conditional=table)
    return replace(model, variables=tuple(variables))


def _posteriors(engine: Engine, columns: Observed, target: int, rows: Array, place: Place) -> Array:
    observed: Sequence[int] = tuple(v for v in columns if v != target)
    codes = (
        np.stack([columns[v].codes[rows] for v in observed])
        if observed
        else np.empty((0, len(rows)), np.int8)
    )
    choices = Choices(engine)
    choices.lot_logs(observed, codes, [target], lambda row: place(int(rows[row])))
    return case_posteriors(choices.engine, observed, codes, [target])[0]
