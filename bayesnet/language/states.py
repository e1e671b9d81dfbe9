"""What the states and bins of a declaration mean: a range to fill in, a list that lacks its commas, or names.

A name may have any punctuation, so a name that a row or rule uses as a state is always taken literally.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise
from typing import Any

import numpy as np

from bayesnet.display import printable, quoted
from bayesnet.errors import InvalidNetworkError, warn
from bayesnet.language.declarations import FORMULAS, Signature, states_key
from bayesnet.language.expressions.arithmetic import settled
from bayesnet.language.fields import at, distinct, wrong_shape
from bayesnet.language.numbers import NumberReader, exact
from bayesnet.language.ranges import expanded, has_dots, is_short
from bayesnet.model.bins import Bins, Edge
from bayesnet.model.domains import Domain, domain_of
from bayesnet.model.values import name_of

# Each child, with the variable's place among its parents.
Children = Sequence[tuple[Signature, int]]

_OTHER_COMMA = re.compile(r"[;；，、\t] *\S|^\d+( \d\d?)+$", re.MULTILINE)
# If a variable has only one state, even a space or a dash in it suggests that several were meant.
_SEPARATOR = re.compile(r"[\s,;；，、|/:·]|\w[-–]\d")


def meant_domain(own: Signature, children: Children, reader: NumberReader) -> Domain | None:
    """The states and any bins. Raises InvalidNetworkError, and warns of a missing comma."""
    domain, listing = own.domain, states_key(own.body)
    if domain is not None and listing in own.body and own.key not in ("probability", "noisy_or"):
        with at(listing):
            domain = _meant_states(own, domain, children, reader)
    if "bins" not in own.body:
        return domain_of(domain.names, True) if domain and listing == "scale" else domain
    with at("bins"):
        bins = read_bins(own.body["bins"], domain is not None, reader)
        if domain and len(domain.names) != len(bins.states):
            problem = (
                f"{len(bins.edges):,} edges make {len(bins.states):,} bins, for {len(domain.names):,} states"
            )
            raise InvalidNetworkError(problem, "Give one more edge than there are states.")
    return domain_of(domain.names if domain else bins.labels(), listing == "scale", bins)


def read_bins(written: Any, may_fall: bool, reader: NumberReader) -> Bins:
    items: list[Any] = [*written] if isinstance(written, list | np.ndarray) else [written]
    if all(np.isscalar(item) or item is ... for item in items) and is_short(names := [*map(name_of, items)]):
        items = expanded(names, reader)
    else:  # a range may stand among other edges
        items = [own for item in items for own in (expanded([item], reader) if _is_range(item) else [item])]
    if len(items) < 2:
        raise wrong_shape(written, "the edges of the bins", "Write them like [0, 2, 5, 10] or 0..100 by 5.")
    edges: list[Edge] = []
    for place, item in enumerate(items):
        with at(place):
            endless = re.fullmatch(r"([+-]?)(\.?inf(inity)?|∞)", str(item).strip().lower().replace("−", "-"))
            edges.append(
                float(f"{endless[1]}inf") if endless else Fraction(settled(exact(reader.constant(item)), 12))
            )
    falls = may_fall and edges[0] > edges[-1]
    for place, (a, b) in enumerate(pairwise(edges), 1):
        is_point = a == b and math.isfinite(a) and edges[place - 2 : place - 1] != [a] and len(edges) > 2
        if not (a > b if falls else a < b) and not is_point:
            problem = f"the edges are out of order: {float(b):.10g} follows {float(a):.10g}"
            remedy = "List them from the lowest up. In [ ] a comma ends a number, so write 1000 for 1,000."
            raise InvalidNetworkError(problem, remedy, value=items[place], path=(place,))
    return Bins.between(sorted(edges), falls)


def _is_range(item: Any) -> bool:
    return isinstance(item, str) and is_short([item])


def _meant_states(own: Signature, domain: Domain, children: Children, reader: NumberReader) -> Domain:
    names = domain.names
    if is_short(names) and not _has_dotted_state(own, names, children, reader):
        return domain_of(distinct(expanded(names, reader), "state"))
    distinct(names, "state")
    fused = next(filter((_SEPARATOR if len(names) == 1 else _OTHER_COMMA).search, names), None)
    if fused and not _is_used(fused, own, children) and not (len(names) > 1 and _has_row_of(len(names), own)):
        warn(
            f"variables.{printable(own.name)}.{states_key(own.body)}: {quoted(fused)} is one state. "
            "Is a comma missing? Write [heads, tails] or [1..6]. If it is one state, name it in a row."
        )
    return domain


def _has_dotted_state(own: Signature, names: Sequence[str], children: Children, reader: NumberReader) -> bool:
    if any(_is_used(name, own, children) for name in filter(has_dots, names)):
        return True
    if not _has_row_of(len(names), own):
        return False
    with suppress(InvalidNetworkError):
        return len(expanded(names, reader)) != len(names)
    return True


def _is_used(state: str, own: Signature, children: Children) -> bool:
    """Whether a row or rule of the variable, or of a child, names the state."""
    for user, depth in [(own, len(own.parents)), *children]:
        written = user.body[user.key]
        if user.key in FORMULAS:
            used = any(f"{quote}{state}{quote}" in str(written) for quote in "'\"")
        else:
            used = user.key != "decision" and any(
                state in node if isinstance(node, dict) else isinstance(node, str) and node == state
                for level, node in _nodes(written)
                if level == depth
            )
        if used:
            return True
    return False


def _has_row_of(length: int, own: Signature) -> bool:
    """Whether the variable has a row that is a list of this length."""
    for _, node in () if own.key == "decision" else _nodes(own.body[own.key]):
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
