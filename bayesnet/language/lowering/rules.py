"""The conditional that `equals` describes, and the states that it implies."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from bayesnet.display import quoted
from bayesnet.errors import InvalidNetworkError
from bayesnet.language.expressions.arithmetic import (
    TRUTHS,
    UNDEFINED,
    Fault,
    Rounded,
    as_number,
    label_of,
    settled,
)
from bayesnet.language.expressions.grids import Grid, as_floats
from bayesnet.language.expressions.syntax import Expression, Node
from bayesnet.language.lowering.links import Lowering
from bayesnet.language.lowering.mesh import Shares, Source
from bayesnet.language.lowering.outside import inside, overflow
from bayesnet.language.lowering.reduction import reduced
from bayesnet.language.lowering.spreading import (
    blurred,
    certain_values,
    fitting_bins,
    is_continuous,
    is_linear,
)
from bayesnet.language.tables import Axis, Built
from bayesnet.model.bins import OUTSIDE
from bayesnet.model.conditionals import MAX_TABLE_ENTRIES, Array, RuleTable
from bayesnet.model.domains import YES_NO, Domain, domain_of
from bayesnet.model.labels import loose
from bayesnet.model.values import numeral

_QUESTION_BINS = 200
_PROBED, _PROBE = 20_000, 2_000  # rows


def equals(
    rule: Expression, name: str, domain: Domain | None, parents: Sequence[Axis], has_bins: bool
) -> Built:
    """`has_bins` makes a result with bins a number. Without a `domain`, bins are then chosen for it."""
    lowering = Lowering(rule, parents)
    is_copy = rule.tree.op == "variable" and domain in (None, parents[rule.tree.value].domain)
    whole = lowering.marked(rule.tree, has_bins and not is_copy)
    if is_continuous(whole) and not (domain.bins if domain else has_bins):
        problem = f"varies across the bins of its variables, but {quoted(name)} has no bins"
        raise rule.refusal(problem, "Give it some, as in bins: 0..100 by 5.")
    (tree,) = reduced(lowering, [whole])
    if is_continuous(tree):
        cells = lowering.cells(tree, lowering.inputs)
        if domain is None:
            _refuse_undefined(lowering, Shares(np.isnan(cells.low) * 1, cells.rows[-1] + 1, cells.rows), 1)
            bins = fitting_bins(cells, 1 if is_linear(tree) else _QUESTION_BINS // 2, _QUESTION_BINS)
            domain = domain_of(bins.labels(), False, bins)
        assert domain.bins
        shares = lowering.binned(cells, domain.bins)
        _refuse_undefined(lowering, shares, len(domain.names) + 2)
        built = _in_bins(
            lowering, shares._replace(codes=np.minimum(shares.codes, len(domain.names) + 1)), domain
        )
        return built._replace(doubt=blurred(name, domain, certain_values(cells), False))

    _probe(rule, name, domain, lowering, has_bins)
    source, shares = lowering.outcomes(tree, lowering.inputs)
    values = source.values
    lowering.refuse(shares.rows_with(np.array([isinstance(v, Fault) for v in values])), values.__getitem__)
    inexact = any(isinstance(value, Rounded) and settled(value) != settled(value, 11) for value in values)
    domain = domain or source.scale or domain_of(tuple(_states_of(_results(lowering, whole, source, shares))))
    positions = _positions(values, domain)

    def unknown(code: int) -> tuple[str, str]:
        remedy = domain.unknown(label_of(values[code]), "").remedy
        if isinstance(values[code], bool):
            remedy = "Leave out states to get yes and no, or write 'one' if condition else 'other'."
        elif domain.numbers and type(values[code]) in (int, Fraction):
            low, high = min(domain.numbers), max(domain.numbers)
            if not low <= values[code] <= high:
                remedy = f"Widen the states, or keep it within them, as in max({low}, min({high}, ...))."
        return f"gives {quoted(label_of(values[code]))}", remedy

    lowering.refuse(shares.rows_with(positions < 0), unknown, f", which is not a state of {quoted(name)}")
    shares, width = shares.recoded(np.maximum(positions, 0)), len(domain.names)
    numbers = [value for value in values if type(value) in (int, Fraction)]
    doubt = blurred(name, domain, numbers, all(type(n) is int for n in numbers)) if has_bins else ""
    if positions.max() >= width:
        return _in_bins(lowering, shares, domain)._replace(doubt=doubt)
    lowering.check_size(shares.height, width)
    inexact = inexact and not domain.bins
    return Built(domain, lowering.conditional(lambda sizes: shares.table(width, sizes, inexact)), None, doubt)


def _refuse_undefined(lowering: Lowering, shares: Shares, code: int) -> None:
    lowering.refuse(shares.rows_with(np.arange(code + 1) == code), lambda _code: UNDEFINED)


def _in_bins(lowering: Lowering, shares: Shares, domain: Domain) -> Built:
    lowering.check_size(shares.height, len(domain.names))
    numbers, written = shares.numbers(len(domain.names) + 2)
    rows, inexact = inside(numbers, domain), shares.rows is not None and written is None
    written = None if written is None else inside(written, domain)
    table = lowering.conditional(lambda sizes: RuleTable(rows, sizes, written, inexact))
    return Built(domain, table, overflow(lowering, numbers))


def _probe(rule: Expression, name: str, domain: Domain | None, lowering: Lowering, has_bins: bool) -> None:
    """Try a large table on a few states of each parent, since working it all out may take seconds."""
    rows = math.prod(map(lowering.size, lowering.inputs))
    lowering.check_size(rows, len(domain.names) if domain else 2)
    if rows <= _PROBED or lowering.links or lowering.has_bins:
        return
    count = max(int(_PROBE ** (1 / len(lowering.parents))), 2)
    few = [Axis(own, Domain(d.names[:: -(-len(d.names) // count)], d.ordered)) for own, d in lowering.parents]
    if math.prod(len(axis.domain.names) for axis in few) > _PROBED:
        return
    try:
        found = equals(rule, name, domain, few, has_bins).domain
    except InvalidNetworkError as error:
        if " when " in error.problem:  # any other fault may come from the states that were left out
            raise
    else:
        lowering.check_size(rows, len(found.names))


def _results(lowering: Lowering, whole: Node, source: Source, shares: Shares) -> list[Any]:
    """The results that occur; names in the order in which the rows of the whole table first give them."""
    is_named = any(isinstance(value, str) and numeral(value) is None for value in source.values)
    parents = range(len(lowering.parents))
    if lowering.links and is_named and math.prod(map(lowering.size, parents)) <= MAX_TABLE_ENTRIES // 2:
        source, shares = lowering.outcomes(whole, parents)
        occurs = np.bincount(shares.codes, minlength=len(source.values)) > 0
    else:
        occurs = lowering.occurring(shares, len(source.values))
    order = np.flatnonzero(occurs).tolist()
    if is_named:
        first = np.full(len(occurs), len(shares.codes))
        np.minimum.at(first, shares.codes, np.arange(len(shares.codes)))
        order.sort(key=first.__getitem__)
    return [source.values[code] for code in order if not isinstance(source.values[code], Fault)]


def _states_of(results: list[Any]) -> Sequence[str]:
    if any(isinstance(r, bool) for r in results) and all(loose(label_of(r)) in TRUTHS for r in results):
        return YES_NO
    numbers: list[Any] = [numeral(r) if isinstance(r, str) else settled(as_number(r), 12) for r in results]
    if None in numbers:
        return list(dict.fromkeys(map(label_of, results)))
    names = {n: label_of(r if isinstance(r, str) else n) for n, r in zip(numbers, results, strict=True)}
    return [names[number] for number in sorted(names)]


def _positions(values: Sequence[Any], domain: Domain) -> Array:
    """The state of each value, or -1. A number outside the bins has one of two positions after the states."""
    positions, others = np.full(len(values), -1), np.arange(len(values))
    if domain.bins:
        numbers = as_floats(Grid([UNDEFINED if isinstance(v, str | bool) else v for v in values], others))
        found, beyond = domain.bins.locate(numbers), len(domain.names) + (numbers > domain.bins.edges[0])
        positions = np.where(np.isnan(numbers), -1, np.where(found == OUTSIDE, beyond, found))
    by_number = {numeral(state): position for position, state in enumerate(domain.names)}
    for code in np.flatnonzero(positions < 0).tolist():
        if not isinstance(value := values[code], Fault):
            position = domain.find(label_of(value))
            positions[code] = by_number.get(as_number(value), -1) if position is None else position  # type: ignore[arg-type]
    return positions
