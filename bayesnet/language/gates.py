"""The variables that are `yes` or `no` by a chance: `probability` and `noisy_or`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from bayesnet.display import listed, quoted
from bayesnet.errors import InvalidNetworkError
from bayesnet.language.fields import at, known_keys, mapping, wrong_shape
from bayesnet.language.numbers import in_range
from bayesnet.language.parameters import NumberReader, exact
from bayesnet.language.rows import by_state, negative
from bayesnet.language.tables import Axis, Written
from bayesnet.model.labels import Labels

YES_NO = ("yes", "no")
GATE_KEYS = Labels(["causes", "leak", "effect"])

_EXAMPLE = "{causes: {Flu: 0.8, Cold: 0.4}, leak: 0.01}"


def read_chance(written: object, reader: NumberReader) -> list[Any]:
    """The row for `yes` with this probability, else `no`."""
    if isinstance(written, dict | list):
        raise wrong_shape(written, "one number", "Write it like 30%. A number per state is a prior.")
    chance = reader.read(written)
    if float(chance) < 0:
        raise negative(written, float(chance))
    left = in_range(1 - exact(chance), written)
    if float(left) < 0:
        hint = f" For a percentage, write {float(chance):g}%." if 2 <= float(chance) <= 100 else ""
        problem = f"{quoted(written)} is more than 1{reader.context([written])}"
        raise InvalidNetworkError(problem, f"A probability lies between 0 and 1.{hint}", value=written)
    return [chance, left]


def gate_fields(written: Any) -> dict[str, Any]:
    """A noisy-OR's `leak` and its `causes`, of which there is at least one."""
    fields = known_keys(mapping(written, "causes and a leak", _EXAMPLE), GATE_KEYS, "noisy_or")
    with at("causes"):
        if not mapping(fields.get("causes"), "a chance for each cause", "{Flu: 0.8, Cold: 0.4}"):
            raise InvalidNetworkError("the noisy_or has no causes", f"Write it like {_EXAMPLE}")
    return fields


def read_gate(written: Any, parents: Sequence[Axis], reader: NumberReader) -> Written:
    """The leak's row, then a row for each state of each cause. `parents` are the causes, in any order."""
    fields = gate_fields(written)
    with at("leak"):
        cells = read_chance(fields.get("leak", 0.0), reader)
    names = Labels(parent.name for parent in parents)
    keys = {names.find(key): key for key in fields["causes"]}
    for position, parent in enumerate(parents):
        with at("causes", keys[position]):
            cells += _cause(fields["causes"][keys[position]], parent, reader)
    return Written.of(cells, 2)


def _cause(written: Any, parent: Axis, reader: NumberReader) -> list[Any]:
    cells = [0.0, 1.0] * len(parent.domain.names)
    if isinstance(written, dict) and written:
        for state, key in by_state(written, parent.name, parent.domain).items():
            with at(key):
                cells[2 * state : 2 * state + 2] = read_chance(written[key], reader)
        return cells
    active = parent.domain.find("yes")
    if active is None:
        raise InvalidNetworkError(
            f"{quoted(parent.name)} has no state yes or true in which to be active",
            f"Name the active state, like {{{listed(parent.domain.names[:1])}: 0.3}}. "
            f"Choose from: {listed(parent.domain.names)}",
            value=parent.name,
        )
    cells[2 * active : 2 * active + 2] = read_chance(written, reader)
    return cells
