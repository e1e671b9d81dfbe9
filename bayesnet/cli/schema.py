"""The JSON Schema of scenario files.

An editor's YAML parser gives scalars types, where bayesnet reads them all as text, so a name may be
any scalar here.
"""

from __future__ import annotations

from typing import Any

from bayesnet.analysis.explanation import SECTIONS
from bayesnet.language.builder import FORMAT_VERSION
from bayesnet.language.declarations import KINDS, MAX_VARIABLES

Schema = dict[str, Any]

_TEXT: Schema = {"type": ["string", "number", "boolean", "null"]}
_NUMBER: Schema = {"type": ["string", "number"], "minimum": 0}
_RANGE: Schema = {"type": "string", "pattern": r"\.\.|…"}
_TABLE: Schema = {"$ref": "#/definitions/table"}


def _list(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def _each(value: Schema) -> Schema:
    return {"type": "object", "additionalProperties": value}


def _any(*choices: Schema) -> Schema:
    return {"anyOf": list(choices)}


def _record(**keys: tuple[Schema, str]) -> Schema:
    properties = {key: {**schema, "description": about} for key, (schema, about) in keys.items()}
    return {"type": "object", "properties": properties, "additionalProperties": False}


_NAMES = _any(_TEXT, _list(_TEXT))
_WEIGHTS = _any(_each(_NUMBER), _list(_NUMBER))

_GATE = _record(
    causes=(_each(_any(_NUMBER, _each(_NUMBER))), "The chance that each cause alone produces the effect."),
    leak=(_NUMBER, "The chance of the effect with no cause active."),
    effect=(_TEXT, "The first of the states, if they are not yes and no."),
) | {"required": ["causes"]}

_VARIABLE = _record(
    states=(_any(_list(_TEXT) | {"minItems": 1}, _RANGE), "The states in order, or a range such as 1..6."),
    parents=(_NAMES, "The variables that this one depends on, in the order of the table's levels."),
    prior=(_any(_TEXT, _WEIGHTS), "A row, for a variable with no parents."),
    probability=(_NUMBER, "The chance of yes, for a variable with no parents and the states yes and no."),
    table=(_any(_TABLE), "One level per parent, down to a row. The key otherwise covers unlisted states."),
    uniform_where=(_TEXT, "A rule: the variable is uniform over its states that satisfy it."),
    equals=(_TEXT, "A rule that gives the variable's state from its parents."),
    noisy_or=(_GATE, "Causes that each produce the effect independently."),
    repeat=(
        {"type": ["integer", "string"], "minimum": 1, "maximum": MAX_VARIABLES, "pattern": "^[0-9]+$"},
        "Declares this many copies, named Name_1, Name_2 and so on.",
    ),
    title=(_TEXT, "A longer name."),
    description=(_TEXT, "What the variable stands for."),
) | {"oneOf": [{"required": [kind]} for kind in KINDS]}

_SECTION: Schema = {"enum": list(SECTIONS)}
_QUESTION = _record(
    title=(_TEXT, "The heading of the answer."),
    description=(_TEXT, "A note to print with the answer."),
    ask=(_NAMES, "The variables to answer for."),
    given=(_each(_NAMES), "An observed state per variable, or a list of the states that remain."),
    likelihood=(_each(_WEIGHTS), "An uncertain observation: a relative weight for every state."),
    do=(
        _each(_any(_TEXT, _each(_NUMBER))),
        "An intervention: a variable's table is replaced by one state, or by a probability for each.",
    ),
    set=(_each({"type": ["string", "number"]}), "Parameter values for this question alone."),
    expect=(_each(_WEIGHTS), "Probabilities to check. A decimal or percentage is met to the digits written."),
    show=(_any(_SECTION, _list(_SECTION)), "The reasoning to print with the answer."),
    hypothesis=(_each(_NAMES), "What show explains."),
    versus=(_each(_NAMES), "What the odds are against; by default, the opposite of the hypothesis."),
)


def scenario_schema() -> Schema:
    scenario = _record(
        bayesnet=({"enum": [FORMAT_VERSION, str(FORMAT_VERSION)]}, "The version of the format."),
        title=(_TEXT, "The scenario's name."),
        description=(_TEXT, "The story behind it."),
        source=(_TEXT, "Where its numbers come from."),
        parameters=(_each({"type": ["string", "number"]}), "Named numbers."),
        variables=(_each(_VARIABLE) | {"minProperties": 1}, "Each variable under its name, in any order."),
        questions=(_list(_QUESTION), "What `bayesnet run` answers."),
    )
    scenario["properties"]["$schema"] = {"type": "string"}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "bayesnet scenario",
        **scenario,
        "required": ["variables"],
        "definitions": {"table": _any(_TEXT | {"minimum": 0}, _list(_TABLE), _each(_TABLE))},
    }
