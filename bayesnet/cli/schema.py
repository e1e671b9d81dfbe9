"""The JSON Schema of scenario files.

An editor's YAML parser gives scalars types, where bayesnet reads them all as text, so a name may be
any scalar here.
"""

from __future__ import annotations

from typing import Any

from bayesnet.analysis.explanation import SECTIONS
from bayesnet.language.builder import FORMAT_VERSION
from bayesnet.language.declarations import KINDS, MAX_VARIABLES
from bayesnet.language.families import FAMILIES

Schema = dict[str, Any]

_TEXT: Schema = {"type": ["string", "number", "boolean", "null"]}
_NUMBER: Schema = {"type": ["string", "number"], "minimum": 0}
_RANGE: Schema = {"type": "string", "pattern": r"\.\.|…"}
_TABLE: Schema = {"$ref": "#/definitions/table"}
_AMOUNTS: Schema = {"$ref": "#/definitions/amounts"}
_FLAG: Schema = {"type": ["boolean", "string"]}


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

_SIGNED: Schema = {"type": ["string", "number"]}
_EVENT = _any({"type": "string"}, _each(_NAMES), _list(_any({"type": "string"}, _each(_NAMES))))
_FORCED = _each(_any(_TEXT, _each(_NUMBER)))
_STATES = _any(_list(_TEXT) | {"minItems": 1}, _RANGE)

_NOISY_OR = _record(
    causes=(_each(_any(_NUMBER, _each(_NUMBER))), "The chance that each cause alone produces the effect."),
    leak=(_NUMBER, "The chance of the effect with no cause active."),
    effect=(_TEXT, "The first of the states, if they are not yes and no."),
) | {"required": ["causes"]}

_NOISY_MAX = _record(
    causes=(_each(_TABLE), "For each cause and each of its active states, the chance of each level."),
    leak=(_any(_TABLE), "The chance of each level with no cause active."),
    absent=(_TEXT, "The last of the states, if they run from the most severe down."),
) | {"required": ["causes"]}

_RANKED = _record(
    weights=(_each(_SIGNED), "How much each parent counts. A negative weight reverses its scale."),
    spread=(_NUMBER, "The sd around the parents' weighted mean, on a scale from 0 to 1."),
) | {"required": ["weights", "spread"]}

_VARIABLE = _record(
    states=(_STATES, "The states in order, or a range such as 1..doors or 0..1 by 0.01."),
    scale=(_STATES, "In place of states: ordered states, from the lowest up."),
    bins=(_any(_list(_SIGNED) | {"minItems": 1}, _RANGE), "The edges of the bins, or a range of them."),
    unit=(_TEXT, "The unit of the numbers or bins."),
    truncated=(_FLAG, "Rescale, however much falls outside the states or bins."),
    parents=(_NAMES, "The variables that this one depends on, in the order of the table's levels."),
    prior=(_any(_TEXT, _WEIGHTS), "A row, for a variable with no parents."),
    probability=(
        _any(_TABLE),
        "The chance of yes: a number, a formula, or one for each state of the parents.",
    ),
    table=(_any(_TABLE), "One level per parent, down to a row. The key otherwise covers unlisted states."),
    uniform_where=(_TEXT, "A rule: the variable is uniform over its states that satisfy it."),
    equals=(_TEXT, "A rule that gives the variable's state from its parents."),
    weight=(_SIGNED, "A relative weight for each state, by a formula in the variable and its parents."),
    distribution=(
        {
            "type": "string",
            "pattern": r"\(",
            "examples": [f"{n}({', '.join(f.arguments)})" for n, f in FAMILIES.items()],
        },
        "A named distribution, whose arguments are formulas.",
    ),
    noisy_or=(_NOISY_OR, "Causes that each produce the effect independently."),
    noisy_max=(_NOISY_MAX, "Causes that each produce a level independently, of which the highest counts."),
    ranked=(_RANKED, "A state of a scale, near the weighted mean of the parents' places on theirs."),
    decision=(_STATES, "The choices of a decision, or a range of them."),
    knowing=(_NAMES, "The variables that are known when this decision is taken."),
    utility=(_any(_AMOUNTS), "An amount to maximise: a formula, or one for each state of the parents."),
    cost=(_any(_AMOUNTS), "A utility with its sign reversed."),
    repeat=(
        {"type": ["integer", "string"], "minimum": 1, "maximum": MAX_VARIABLES},
        "Declares this many copies, named Name_1, Name_2 and so on.",
    ),
    counts=(
        _any(_AMOUNTS),
        "The cases behind each row, to which update adds. fit writes them.",
    ),
    first=(_any(_TEXT, {"type": "object"}), "The definition at step 1, where previous(Name) has no value."),
    constant=(_FLAG, "In a network that changes over time, it has one value for all steps."),
    title=(_TEXT, "A longer name."),
    description=(_TEXT, "What the variable stands for."),
) | {"oneOf": [{"required": [kind]} for kind in KINDS]}

_SECTION: Schema = {"enum": list(SECTIONS)}
_QUESTION = _record(
    title=(_TEXT, "The heading of the answer."),
    description=(_TEXT, "A note to print with the answer."),
    ask=(_NAMES, "The variables or expressions to answer for."),
    given=(_EVENT, "An observed state per variable, or a list of those that remain; or an expression."),
    likelihood=(_each(_WEIGHTS), "An uncertain observation: a relative weight for every state."),
    do=(
        _FORCED,
        "An intervention: a variable's table is replaced by one state, or by a probability for each.",
    ),
    had=(_FORCED, "A change, written like do. The answer is what would have been, given what happened."),
    set=(_each({"type": ["string", "number"]}), "Parameter values for this question alone."),
    expect=(
        _any(_NUMBER, _each(_any(_TEXT, _list(_NUMBER), _each(_any(_SIGNED, _each(_SIGNED)))))),
        "Probabilities, figures, a utility or a choice to check. A decimal is met to the digits written.",
    ),
    steps=({"type": ["integer", "string"], "minimum": 1}, "Unroll over so many steps: Name_1, Name_2, ..."),
    decide=(_FLAG, "Find the best policy, and answer the rest under it."),
    recall=(_FLAG, "With no, each decision knows only what it lists under knowing."),
    show=(_any(_SECTION, _list(_SECTION)), "The reasoning to print with the answer."),
    hypothesis=(_EVENT, "What show explains."),
    versus=(_EVENT, "What the odds are against; by default, the opposite of the hypothesis."),
)


def scenario_schema() -> Schema:
    scenario = _record(
        bayesnet=({"enum": [FORMAT_VERSION, str(FORMAT_VERSION)]}, "The version of the format."),
        title=(_TEXT, "The scenario's name."),
        description=(_TEXT, "The story behind it."),
        source=(_TEXT, "Where its numbers come from."),
        parameters=(_each({"type": ["string", "number"]}), "Named numbers."),
        variables=(_each(_VARIABLE) | {"minProperties": 1}, "Each variable under its name, in any order."),
        learnt=(
            {"type": "object"},
            "How `bayesnet learn` made it, so that `evaluate --folds` can do the same.",
        ),
        questions=(_list(_QUESTION), "What `bayesnet run` answers."),
    )
    scenario["properties"]["$schema"] = {"type": "string"}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "bayesnet scenario",
        **scenario,
        "required": ["variables"],
        "definitions": {
            "table": _any(_TEXT | {"minimum": 0}, _list(_TABLE), _each(_TABLE)),
            "amounts": _any(_SIGNED, _list(_AMOUNTS), _each(_AMOUNTS)),
        },
    }
