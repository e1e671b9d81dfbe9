"""The key `learnt`, under which `learn` records how it went about it."""

from __future__ import annotations

import sys
from typing import Any

from bayesnet.language.declarations import read_count
from bayesnet.language.fields import at, find, find_variable, known_keys, mapping, name_list, wrong_shape
from bayesnet.language.numbers import NumberReader
from bayesnet.model.labels import Labels
from bayesnet.model.recipes import METHODS, Pairs, Recipe
from bayesnet.model.values import numeral

_LARGEST = sys.float_info.max
_KEYS = Labels(Recipe._fields)


def read_recipe(written: Any, variables: Labels) -> Recipe:
    """Raises InvalidNetworkError."""
    fields, reader = (
        known_keys(mapping(written, "what learn recorded", "{arrows: greedy}"), _KEYS, "learnt"),
        NumberReader({}),
    )
    found: dict[str, Any] = {}

    def name(value: Any) -> str:
        return variables.names[find_variable(variables, str(value))]

    def pairs(value: Any) -> Pairs:
        lists = [name_list(pair, "variable") for pair in value] if isinstance(value, list) else [()]
        if any(len(pair) != 2 for pair in lists):
            raise wrong_shape(value, "pairs of variables", "Write them like [[A, B], [B, C]].")
        return tuple((name(a), name(b)) for a, b in lists)

    for key, value in fields.items():
        with at(key):
            if key == "arrows":
                found[key] = METHODS[find(Labels(METHODS), value, "a way to learn arrows")]
            elif key == "target":
                found[key] = name(value)
            elif key == "bins":
                counts = mapping(value, "a number of bins for each variable", "{Age: 5}")
                found[key] = {name(own): read_count(count, own, reader) for own, count in counts.items()}
            elif key == "medians":
                lists = mapping(value, "a list of numbers for each variable", "{Age: [12, 40, 71]}")
                found[key] = {name(own): _numbers(numbers) for own, numbers in lists.items()}
            elif key in ("max_parents", "seed"):
                found[key] = 0 if str(value) == "0" else read_count(value, key, reader)
            else:
                found[key] = pairs(value)
    return Recipe(**found)


def _numbers(written: Any) -> list[float]:
    numbers = [numeral(str(own)) for own in written] if isinstance(written, list) else [None]
    if not all(own is not None and -_LARGEST <= own <= _LARGEST for own in numbers):
        raise wrong_shape(written, "a list of numbers", "Write it like [12, 40, 71].")
    return [*map(float, numbers)]  # type: ignore[arg-type]
