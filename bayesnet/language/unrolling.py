"""A temporal model over a number of steps, as an ordinary model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bayesnet.display import quoted
from bayesnet.errors import BayesNetError, TooLargeError
from bayesnet.language.declarations import MAX_VARIABLES
from bayesnet.language.fields import as_key
from bayesnet.language.renaming import RenamedBody
from bayesnet.model.graph import Model
from bayesnet.model.time import needs_time, previous
from bayesnet.model.utilities import Utility
from bayesnet.model.variable import Variable


def unrolled(model: Model, steps: int) -> Model:
    """The constants, and then each step's variables: `Rain_1`, `Rain_2` and so on. Tables are shared.

    It keeps the questions that have just so many steps.
    """
    if not (time := model.time):
        raise needs_time("unroll")
    later: list[Any] = [*model.variables[: model.own], *model.utilities]
    changing = [own for own in later if own.name not in time.constants]
    if (count := steps * len(changing)) > MAX_VARIABLES:
        raise TooLargeError(
            f"{steps:,} steps would make more than {MAX_VARIABLES:,} variables. Unroll fewer, or use filter "
            "or smooth, which take any number.",
            count,
            MAX_VARIABLES,
        )
    names = {name: name for name in time.constants}
    made = [_copy(own, names) for own in later if own.name in time.constants]
    columns = dict.fromkeys(names, 0)
    for step in range(1, steps + 1):
        names |= {own.name: f"{own.name}_{step}" for own in changing}
        names |= {previous(name): f"{name}_{step - 1}" for name in time.earlier}
        for own in changing:
            first = step == 1 and (time.first.get(own.name) or time.first_utilities.get(own.name))
            made.append(_copy(first or own, names))
            if columns.setdefault(name := names[own.name], step) != step or name in model.parameters:
                raise BayesNetError(
                    f"{quoted(name)} is declared, and is also {quoted(own.name)} at step {step}. Rename one."
                )
    variables = tuple(own for own in made if isinstance(own, Variable))
    utilities = tuple(own for own in made if isinstance(own, Utility))
    asked = [
        {as_key(key): value for key, value in own.items()} for own in model.questions if isinstance(own, dict)
    ]
    questions = tuple(own for own in asked if str(own.pop("steps", "")) == str(steps))
    return replace(
        model, variables=variables, utilities=utilities, time=None, steps=columns, questions=questions
    )


def _once(body: Mapping[str, Any]) -> Mapping[str, Any]:
    return {key: value for key, value in body.items() if key != "repeat"} if "repeat" in body else body


def _copy(own: Variable | Utility, names: dict[str, str]) -> Variable | Utility:
    name, parents = names[own.name], tuple([names[parent] for parent in own.parents])
    if declaration := own.declaration:
        used = dict(zip((declaration.name, *own.parents), (name, *parents), strict=True))
        body = RenamedBody(
            _once(declaration.body),
            declaration.parameters,
            own.domain if isinstance(own, Variable) else None,
            used,
        )
        declaration = declaration._replace(name=name, body=body)
    if isinstance(own, Variable):
        notes = own.title, own.description
        return Variable(name, own.domain, parents, own.conditional, *notes, declaration, own.unit, own.counts)
    terms = [replace(term, parents=tuple([names[parent] for parent in term.parents])) for term in own.terms]
    return replace(own, name=name, parents=parents, terms=terms, declaration=declaration)
