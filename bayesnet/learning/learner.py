"""From a table of cases to a whole network: states, arrows, and then tables as `fit` learns them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bayesnet.cases.arguments import whole_number
from bayesnet.cases.counting import Tallier, weighted_logs
from bayesnet.cases.estimating import Settings
from bayesnet.cases.fit_report import FitReport
from bayesnet.cases.fitting import Source, fitted
from bayesnet.display import quoted
from bayesnet.errors import BayesNetError, InvalidNetworkError, TooLargeError
from bayesnet.inference.engine import Engine
from bayesnet.learning.binning import medians
from bayesnet.learning.columns import Column
from bayesnet.learning.equivalence import unoriented
from bayesnet.learning.filling import Parents, filled
from bayesnet.learning.survey import surveyed
from bayesnet.model.conditionals import MAX_TABLE_ENTRIES, Array, Table
from bayesnet.model.graph import Model, parents_first
from bayesnet.model.labels import Labels
from bayesnet.model.recipes import Pairs, Recipe, about_arrows
from bayesnet.model.values import is_several
from bayesnet.model.variable import Variable
from bayesnet.progress import Progress, part_of, unwatched

_NAIVE = "The arrows are those of naive Bayes: they are assumed, and do not show cause."


class Asked(NamedTuple):
    """The arguments of `learn` that concern the network, as they were given."""

    arrows: Any = None
    target: Any = None
    search: Any = None
    require: Any = ()
    forbid: Any = ()
    max_parents: Any = None
    bins: Any = None
    seed: Any = 0


def learn(source: Source, asked: Asked) -> tuple[Engine, FitReport]:
    _method(asked)  # a slip in the arguments should not wait for a long file
    survey = surveyed(source._replace(progress=part_of(source.progress, 0, 0.2)), asked.bins, asked.target)
    progress = part_of(source.progress, 0.2, 1)
    engine, report = from_columns(survey.columns, survey.weights, asked, survey.counts, progress)
    return engine, replace(report, unused_columns=survey.unused, skipped=survey.skipped)


def from_columns(
    columns: Sequence[Column], weights: Array | None, asked: Asked, counts: dict[str, int], progress: Progress
) -> tuple[Engine, FitReport]:
    """`counts` has the number of bins that was asked for each column whose edges were learnt."""
    names = Labels(own.name for own in columns)
    middles = {
        own.name: medians(own.numbers, own.codes, weights, len(own.domain.names))
        for own in columns
        if own.numbers is not None
    }
    recipe = _recipe(asked, names)._replace(bins=counts, medians=middles)
    if recipe.arrows:
        parents = arrows_for(columns, weights, recipe, part_of(progress, 0, 0.85))
    else:
        parents = _parents(_pairs(asked.arrows, names, "arrows"), names, "arrows")
    description = _NAIVE if recipe.arrows == "naive" else ""
    if is_learnt := recipe.arrows not in ("", "naive"):
        pairs = ((names.names[a], names.names[b]) for a, b in unoriented(parents))
        recipe = recipe._replace(unoriented=tuple(pair for pair in pairs if pair not in recipe.require))
        description = about_arrows(recipe.unoriented)
    model = Model(uniform_variables(columns, parents), description=description, recipe=recipe)

    engine = Engine(model)
    tallier = Tallier(engine, range(len(columns)), None)
    tallied = tallier([own.codes for own in columns], weights, str)
    engine, report = fitted(engine, tallier, tallied, Settings(seed=recipe.seed), part_of(progress, 0.9, 1))
    flat, log_likelihood = tallier.flat, report.log_likelihood
    if report.method == "counting":  # the BIC is that of the counts themselves, without the prior ones
        log_likelihood = weighted_logs(tallied.direct, flat.normalised(tallied.direct, flat.uniform()))
    free = sum(rows.size - len(rows) for rows in flat.tables.values())
    return engine, replace(
        report,
        score=log_likelihood - math.log(max(report.weight, 1)) / 2 * free,
        arrows=tuple((parent, own.name) for own in model.variables for parent in own.parents),
        unoriented=recipe.unoriented if is_learnt else None,
        binned=tuple(own.name for own in columns if own.numbers is not None),
    )


def uniform_variables(columns: Sequence[Column], parents: Parents) -> tuple[Variable, ...]:
    variables, sizes = [], [len(own.domain.names) for own in columns]
    for column, own, width in zip(columns, parents, sizes, strict=True):
        shape = tuple([sizes[parent] for parent in own])
        if (entries := math.prod(shape) * width) > MAX_TABLE_ENTRIES:
            problem = (
                f"The {len(own)} parents of {quoted(column.name)} make a table of over "
                f"{MAX_TABLE_ENTRIES:,} entries"
            )
            raise TooLargeError(f"{problem}. Give it fewer arrows.", entries, MAX_TABLE_ENTRIES)
        table = Table(np.full((entries // width, width), 1 / width), shape)
        variables.append(Variable(column.name, column.domain, tuple(columns[v].name for v in own), table))
    return tuple(variables)


def arrows_for(
    columns: Sequence[Column], weights: Array | None, recipe: Recipe, progress: Progress
) -> Parents:
    """Each column's parents, found as the recipe says."""
    names, sizes = Labels(own.name for own in columns), [len(own.domain.names) for own in columns]
    target = names.positions[recipe.target] if recipe.target else None
    if recipe.arrows == "naive":
        return [[] if v == target else [names.positions[recipe.target]] for v in range(len(columns))]
    from bayesnet.learning.scores import Scores
    from bayesnet.learning.search import Limits, searched, tree

    required = _parents(recipe.require, names, "require")
    limits = Limits(required, _parents(recipe.forbid, names, ""), recipe.max_parents)

    def found(codes: Sequence[Array], method: str, progress: Progress = unwatched) -> Parents:
        if recipe.arrows == "tree":
            return tree(Scores(codes, sizes, weights, penalised=False), target)
        return searched(Scores(codes, sizes, weights), limits, method, recipe.seed, progress)

    codes = filled(
        [own.codes for own in columns], sizes, weights, lambda own: found(own, "greedy"), recipe.seed
    )
    return found(codes, recipe.arrows, progress)


def _method(asked: Asked) -> str:
    """One of METHODS, or empty if the arrows are given."""
    if asked.arrows is None:
        methods = Labels(["thorough", "greedy"])
        return methods.names[0 if asked.search is None else methods.position(asked.search, "a search")]
    limits = {
        "search": asked.search,
        "require": asked.require,
        "forbid": asked.forbid,
        "max_parents": asked.max_parents,
    }
    for name, value in limits.items():
        if value is not None and not (isinstance(value, tuple | list) and not value):
            raise BayesNetError(
                f"{name} is for a search, and with arrows there is none. Leave out one of the two."
            )
    if not isinstance(asked.arrows, str):
        return ""
    methods = Labels(["naive", "tree"])
    method = methods.names[methods.position(asked.arrows, "a kind of arrows")]
    if method == "naive" and asked.target is None:
        raise BayesNetError("Naive Bayes needs a target: the column that all the others depend on. Name it.")
    return method


def _recipe(asked: Asked, names: Labels) -> Recipe:
    target = (
        "" if asked.target is None else names.names[names.position(asked.target, "a column that has states")]
    )
    require, forbid = _pairs(asked.require, names, "require"), _pairs(asked.forbid, names, "forbid")
    most = None if asked.max_parents is None else whole_number(asked.max_parents, "max_parents")
    if both := next((pair for pair in require if pair in forbid), None):
        raise BayesNetError(
            f"The arrow from {quoted(both[0])} to {quoted(both[1])} is required and forbidden. Keep one."
        )
    for name, own in zip(names.names, _parents(require, names, "require"), strict=True):
        if most is not None and len(own) > most:
            raise BayesNetError(
                f"{quoted(name)} has {len(own)} required parents, and max_parents is {most}. Raise it."
            )
    return Recipe(_method(asked), target, require, forbid, most, whole_number(asked.seed, "seed"))


def _pairs(written: Any, names: Labels, argument: str) -> Pairs:
    pairs = (
        [[*own] if is_several(own) else [] for own in written]
        if is_several(written)
        else [[]] * (written is not None)
    )
    if any(len(pair) != 2 for pair in pairs):
        raise BayesNetError(
            f"{argument} takes pairs of columns, each from a parent to its child: [('A', 'B')]"
        )
    found = (
        [names.names[names.position(name, "a column that has states")] for name in pair] for pair in pairs
    )
    return tuple(dict.fromkeys((parent, child) for parent, child in found))


def _parents(pairs: Pairs, names: Labels, acyclic: str) -> Parents:
    """`acyclic` names the argument, if its arrows may form no cycle."""
    parents: Parents = [[] for _ in names.names]
    for parent, child in pairs:
        parents[names.positions[child]].append(names.positions[parent])
    try:
        parents_first(parents if acyclic else (), names.names)
    except InvalidNetworkError as cycle:
        raise InvalidNetworkError(
            f"In {acyclic}, {cycle.problem}", "Remove one of them.", value=cycle.value
        ) from None
    return parents
