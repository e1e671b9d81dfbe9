"""A model from the data of a scenario file."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from bayesnet.errors import InvalidNetworkError
from bayesnet.language.assembly import Builder
from bayesnet.language.declarations import (
    OWN_KEYS,
    TIME_KEYS,
    outdented,
)
from bayesnet.language.fields import (
    as_key,
    at,
    is_empty,
    known_keys,
    mapping,
    plain_copy,
    text,
    wrong_shape,
)
from bayesnet.language.parameters import read_parameters
from bayesnet.model.graph import Model
from bayesnet.model.labels import Labels
from bayesnet.model.time import PREVIOUS

FORMAT_VERSION = 1

SCENARIO_KEYS = Labels(
    ["bayesnet", "title", "description", "source", "parameters", "variables", "questions", "learnt"]
)


def build_model(data: Any) -> Model:
    """Check the data and make a model that shares nothing with it. Raises InvalidNetworkError."""
    fields = _scenario_fields(plain_copy(data))
    with at("parameters"):
        written = mapping(fields.get("parameters"), "a number for each name", "{accuracy: 80%}")
    parameters = read_parameters(written)
    with at("variables"):
        declared = mapping(
            fields.get("variables"), "each variable under its name", "Rain: {probability: 30%}"
        )
        if not declared:
            remedy = "Indent at least one under the key variables, like Rain: {probability: 30%}"
            raise InvalidNetworkError("there are no variables", remedy)
    questions = fields.get("questions")
    if not isinstance(questions, list) and not is_empty(questions):
        with at("questions"):
            raise wrong_shape(questions, "a list of questions", "Start each with a dash: - ask: Name")
    if _has_time(declared):
        from bayesnet.language.temporal import TemporalBuilder

        variables, utilities, time = TemporalBuilder(declared, parameters).built_in_time()
    else:
        (variables, utilities), time = Builder(declared, parameters).built(), None
    title, description, source = (text(fields, key) for key in ("title", "description", "source"))
    asked = tuple(questions or ())
    model = Model(
        variables, title, description, source, parameters, written, asked, utilities=utilities, time=time
    )
    if not is_empty(fields.get("learnt")):
        from bayesnet.language.recipes import read_recipe

        with at("learnt"):
            model.recipe = read_recipe(fields["learnt"], model.labels)
    return checked(model)


def _has_time(declared: Mapping[str, Any]) -> bool:
    """Whatever uses `previous` needs a `first`, except for a decision."""
    bodies = [body for body in declared.values() if isinstance(body, dict)]
    keys = {key: as_key(key) for key in set().union(*bodies)}
    known = [body.get(key) for key, own in keys.items() if own == "knowing" for body in bodies]
    return not set(keys.values()).isdisjoint(TIME_KEYS) or bool(known and PREVIOUS.search(str(known)))


def _scenario_fields(data: Any) -> dict[str, Any]:
    if not isinstance(data, dict):
        raise wrong_shape(data, "a scenario", "It needs the key variables; `bayesnet new` writes an example.")
    data.pop("$schema", None)
    # The version comes first, since a later format may have keys that this one lacks.
    version = next((value for key, value in data.items() if key.lower() == "bayesnet"), FORMAT_VERSION)
    if not np.isscalar(version) or str(version) not in (f"{FORMAT_VERSION}", f"{FORMAT_VERSION}.0"):
        with at("bayesnet"):
            remedy = f"Upgrade bayesnet to read a later format, or write bayesnet: {FORMAT_VERSION}"
            raise wrong_shape(version, f"format version {FORMAT_VERSION}", remedy)
    if "variables" in data and (stray := next((key for key in data if key in OWN_KEYS), None)):
        raise outdented(stray, stray)
    return known_keys(data, SCENARIO_KEYS, "a scenario")


def checked(model: Model) -> Model:
    """The model, unless too much of some variable falls outside its states or bins."""
    if model.time:
        checked(model.first_step())
    doubtful = {id(own): v for v in model.variables if (own := v.declaration) and own.overflow}
    if doubtful:
        from bayesnet.language.lowering.outside import check_outside

        check_outside(model, doubtful.values())
    return model
