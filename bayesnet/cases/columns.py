"""Pairing a table's columns with a network's variables by name, and noticing names that nearly pair."""

from __future__ import annotations

import re
from functools import lru_cache

from bayesnet.data.options import find_label
from bayesnet.display import listed, quoted
from bayesnet.errors import BayesNetError, UnknownNameError
from bayesnet.model.labels import Labels, loose

Numbered = tuple[tuple[int, str], ...]  # names with their positions
_SHORTEST = 4  # a shorter name is one typing slip away from too many others


def paired(variables: Labels, columns: dict[int, str]) -> dict[int, int]:
    """The column of each variable that has one. Raises if none has, or if one has two."""
    found: dict[int, int] = {}
    spellings = set(map(loose, variables.names))
    for column, name in columns.items():
        variable = find_label(variables, name)
        if variable in found:
            raise BayesNetError(
                f"The table has two columns for the variable {quoted(variables.names[variable])}: "
                f"{quoted(columns[found[variable]])} and {quoted(name)}. Rename or remove one."
            )
        if variable is not None:
            found[variable] = column
        elif loose(name) in spellings:
            raise variables.unknown(name, "the exact name of a variable, and as a column fits several")
    if not found:
        names = [name[:60] for name in columns.values()]
        near = tuple({s: None for name in names[:12] for s in variables.unknown(name, "").suggestions})
        hint = f"Did you mean {' or '.join(map(quoted, near))}? " if near else ""
        raise UnknownNameError(
            f"The table has no column that is a variable. Its columns: {listed(names) or 'none'}",
            f"{hint}Name them after the variables: {listed(variables.names)}",
            suggestions=near,
        )
    return found


@lru_cache(maxsize=16)  # a service scores many small frames with the same columns
def nearly_paired(variables: Numbered, columns: Numbered) -> tuple[tuple[int, int, bool], ...]:
    """The (variable, column, is_slip) for each column that may have been meant as a variable.

    Its name is a slip (one wrong letter) from the variable's, or starts with that, or has it as a word.

    >>> nearly_paired(((0, "Fever"), (1, "Test_1")), tuple(enumerate(["Fevr", "hasFever", "Test_2", "id"])))
    ((0, 0, True), (0, 1, False))
    """
    by_name: dict[str, list[int]] = {}
    by_slip: dict[str, list[int]] = {}
    for variable, name in variables if columns else ():
        by_name.setdefault(_squeezed(name), []).append(variable)
        for slip in _slips(_squeezed(name)):
            by_slip.setdefault(slip, []).append(variable)
    pairs = []
    for column, name in columns:
        own = _squeezed(name)
        starts = [own[:end] for end in range(_SHORTEST, len(own)) if not own[end - 1 : end + 1].isdigit()]
        words = map(loose, re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", name))
        near = {variable: False for part in (*starts, *words) if part for variable in by_name.get(part, ())}
        near |= {variable: True for slip in _slips(own) for variable in by_slip.get(slip, ())}
        if own and "=" not in name:  # a name with = in it is a result of scoring
            pairs += [(variable, column, is_slip) for variable, is_slip in near.items()]
    return tuple(pairs)


def _squeezed(name: str) -> str:
    return re.sub(r"[\W_]", "", loose(name[:100]))


def _slips(name: str) -> set[str]:
    """The name, and the name less each letter. Two names that are one slip apart share one of these."""
    letters = [n for n, sign in enumerate(name) if sign.isalpha() and len(name) >= _SHORTEST]
    return {name, *(name[:n] + name[n + 1 :] for n in letters)}
