"""What a list of states means: a range to fill in, a list that lacks its commas, or just those names.

A name may have any punctuation, so a name that a row or rule uses as a state is always taken literally.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from bayesnet.display import printable, quoted
from bayesnet.errors import InvalidNetworkError, warn
from bayesnet.language.declarations import RULES, Signature
from bayesnet.language.fields import distinct
from bayesnet.language.ranges import expanded, has_dots, is_short
from bayesnet.model.domains import Domain, domain_of

# Each child, with the variable's place among its parents.
Children = Sequence[tuple[Signature, int]]

_OTHER_COMMA = re.compile(r"[;；，、\t] *\S|^\d+( \d\d?)+$", re.MULTILINE)
# If a variable has only one state, even a space or a dash in it suggests that several were meant.
_SEPARATOR = re.compile(r"[\s,;；，、|/:·]|\w[-–]\d")


def meant_states(own: Signature, children: Children) -> Domain | None:
    """The states, with any range filled in. Raises InvalidNetworkError, and warns of a missing comma."""
    if own.domain is None or "states" not in own.body or own.key in ("probability", "noisy_or"):
        return own.domain
    names = own.domain.names
    if is_short(names) and not _has_dotted_state(own, names, children):
        return domain_of(distinct(expanded(names), "state"))
    distinct(names, "state")
    fused = next(filter((_SEPARATOR if len(names) == 1 else _OTHER_COMMA).search, names), None)
    if fused and not _is_used(fused, own, children) and not (len(names) > 1 and _has_row_of(len(names), own)):
        warn(
            f"variables.{printable(own.name)}.states: {quoted(fused)} is one state. Is a comma missing? "
            "Write [heads, tails] or [1..6]. If it is one state, name it in a row."
        )
    return own.domain


def _has_dotted_state(own: Signature, names: Sequence[str], children: Children) -> bool:
    if any(_is_used(name, own, children) for name in filter(has_dots, names)):
        return True
    if not _has_row_of(len(names), own):
        return False
    with suppress(InvalidNetworkError):
        return len(expanded(names)) != len(names)
    return True


def _is_used(state: str, own: Signature, children: Children) -> bool:
    """Whether a row or rule of the variable, or of a child, names the state."""
    for user, depth in [(own, len(own.parents)), *children]:
        written = user.body[user.key]
        if user.key in RULES:
            used = any(f"{quote}{state}{quote}" in str(written) for quote in "'\"")
        else:
            used = any(
                state in node if isinstance(node, dict) else isinstance(node, str) and node == state
                for level, node in _nodes(written)
                if level == depth
            )
        if used:
            return True
    return False


def _has_row_of(length: int, own: Signature) -> bool:
    """Whether the variable has a row that is a list of this length."""
    for _, node in _nodes(own.body[own.key]):
        if isinstance(node, np.ndarray):
            return bool(node.shape[-1] == length)
        if isinstance(node, list) and node and np.isscalar(node[0]):
            return len(node) == length
    return False


def _nodes(table: Any) -> Iterator[tuple[int, Any]]:
    """Each part of a table with its depth. A part that aliases repeat comes once."""
    waiting, seen = [(0, table)], set()
    for depth, node in waiting:
        yield depth, node
        if isinstance(node, dict | list) and (id(node), depth) not in seen:
            seen.add((id(node), depth))
            waiting += [(depth + 1, part) for part in (node.values() if isinstance(node, dict) else node)]
