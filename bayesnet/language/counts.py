"""The key `counts`. It names its rows as a table or gate does, so states may be put in another order."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from bayesnet.errors import InvalidNetworkError
from bayesnet.language.declarations import GATES, Signature
from bayesnet.language.fields import at, known_keys, mapping, wrong_shape
from bayesnet.language.numbers import NumberReader
from bayesnet.language.rows import Amount, as_rows
from bayesnet.language.tables import AMOUNTS, Axis, read_table
from bayesnet.model.conditionals import Array, Conditional
from bayesnet.model.labels import Labels

_REMEDY = "Leave out counts, or fit the network again."
_GATE = "{leak: 50, causes: {Flu: {yes: 20, no: 0}}}"


def read_counts(own: Signature, conditional: Conditional, parents: Sequence[Axis]) -> Array:
    """The cases behind each row. One number stands for them all."""
    written = own.body["counts"]
    with at("variables", own.name, "counts"):
        if not conditional.estimated:
            raise InvalidNetworkError(
                f"a {conditional.kind} is not learnt, so it has no counts", "Leave them out."
            )
        if not isinstance(written, dict | list | np.ndarray):
            return _numbers(written, ()).repeat(len(conditional.rows))
        if own.key not in GATES:
            return _numbers(written, parents)
        fields = known_keys(mapping(written, "leak and causes", _GATE), Labels(["leak", "causes"]), "counts")
        causes = mapping(fields.get("causes"), "an entry for each cause", _GATE)
        if causes.keys() != {parent.name for parent in parents}:
            raise wrong_shape(causes, "an entry for each cause", _REMEDY)
        parts = [_numbers(fields.get("leak"), ())]
        for parent in parents:
            with at("causes", parent.name):
                parts.append(_numbers(causes[parent.name], [parent]))
        return np.concatenate(parts)


def _numbers(written: Any, parents: Sequence[Axis]) -> Array:
    rows = as_rows(written, bool(parents), Amount)
    counts = read_table(rows, Axis("counts", AMOUNTS), parents, NumberReader({})).floats[:, 0]
    if not (counts >= 0).all():
        raise wrong_shape(written, "a number of cases, 0 or more, for each row", _REMEDY)
    return counts
