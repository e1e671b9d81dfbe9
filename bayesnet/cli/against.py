"""`bayesnet check --against pgmpy`: the same questions, answered by both engines."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from typing import Any

import click
import numpy as np

from bayesnet.analysis.indicators import Extension
from bayesnet.display import listed, printable
from bayesnet.errors import BayesNetError
from bayesnet.extras import require
from bayesnet.formats.pgmpy import to_pgmpy
from bayesnet.language.posing import posed
from bayesnet.language.questions import Question
from bayesnet.model.conditionals import Array
from bayesnet.model.evidence import Evidence
from bayesnet.model.graph import Model
from bayesnet.model.time import DRAWN_STEPS
from bayesnet.network import engine_of
from bayesnet.scenario import Scenario

TOLERANCE = 1e-9
_SAMPLED_VARIABLES = 12


def against_pgmpy(scenario: Scenario) -> bool:
    """Print a line for each question, and return whether the engines agree on them all."""
    # Importing pgmpy warns of deprecations in parts of it that are not used here.
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        require("pgmpy.inference", "pgmpy")
    agreed = True
    if scenario.network.is_temporal and not scenario.questions:
        scenario = scenario.with_network(scenario.network.unroll(DRAWN_STEPS))
    for number, question in enumerate(scenario.questions or _sample_questions(scenario), 1):
        if question.had or question.decide:
            title, key = question.title or listed(question.ask), "had" if question.had else "decide"
            click.echo(printable(f"  {number}. {title or key}: skipped, since pgmpy has nothing like {key}"))
            continue
        network = scenario.network.with_parameters(question.set) if question.set else scenario.network
        network = network.unroll(question.steps) if question.steps else network
        names = question.needed
        ours = network.marginals(names, **question.evidence)
        engine, evidence = posed(engine_of(network), **question.evidence, names=names)
        model = engine.model
        gap, verdict = 0.0, ""
        for name in names:
            theirs = _pgmpy_posterior(model, model.position(name), evidence)
            for (state, our), their in zip(ours[name].items(), theirs.tolist(), strict=True):
                gap = max(gap, abs(our - their))
                if not verdict and not abs(our - their) <= TOLERANCE:  # a NaN differs too
                    verdict = (
                        f"DIFFERS from pgmpy: {name} = {state} is {our:.12g} here and {their:.12g} there"
                    )
        agreed = agreed and not verdict
        verdict = verdict or f"agrees with pgmpy (largest difference {gap:.1g})"
        click.echo(printable(f"  {number}. {question.title or listed(names)}: {verdict}"))
    return agreed


def _sample_questions(scenario: Scenario) -> Iterator[Question]:
    """For a file without questions: evenly spaced variables, before and after observing a childless one."""
    model = engine_of(scenario.network).model
    if model.decisions:
        yield Question(decide=True)
        return
    names = model.labels.names
    ask = names[:: -(-len(names) // _SAMPLED_VARIABLES)]
    yield Question(title=f"Priors of {len(ask)} of the {len(names):,} variables", ask=ask)
    leaf = names[model.order[-1]]
    prior = scenario.network.query(leaf)
    state = max(prior, key=prior.__getitem__)
    yield Question(title=f"The same given {leaf} = {state}", ask=ask, given={leaf: state})


def _pgmpy_posterior(model: Model, target: int, evidence: Evidence) -> Array:
    """The posterior of `target` by pgmpy's variable elimination.

    pgmpy lacks or mishandles some kinds of evidence, so those are built into the network.
    """
    extension = Extension(model)
    observed = dict(extension.observations(evidence, unobserved=target))
    extended = extension.model()
    variables = extended.variables
    needed = Model(tuple(variables[v] for v in sorted(extended.ancestors([target, *observed]))))
    named = {variables[v].name: variables[v].states[state] for v, state in observed.items()}
    return _eliminate(to_pgmpy(needed), variables[target].name, named)


def _eliminate(network: Any, name: str, observed: dict[str, str]) -> Array:
    elimination = require("pgmpy.inference", "pgmpy").VariableElimination
    try:
        with np.errstate(all="ignore"):
            return np.asarray(elimination(network).query([name], observed, show_progress=False).values)
    except Exception as error:  # whatever goes wrong inside another library, the user gets one line
        reason = printable(f"{type(error).__name__}: {error}"[:200])
        raise BayesNetError(f"pgmpy could not answer for {printable(name)} ({reason}).") from error
