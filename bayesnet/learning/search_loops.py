"""The loops that score families and search among orders of the variables, as plain Python for Numba.

A *family* is a variable with its parents, and a graph's score is the sum of its families'. Each variable
takes its parents from those before it in an order. The search slides one variable along the order to its best
place, as in BOSS (Andrews and others, 2023), and mends the parents of the two that swap at each step.

- `data` has the codes, the rows' weights (none if all are 1), a bit set of the rows for each state, each
  variable's first state and number of states, and the penalty for a free parameter. The last variable has one
  state, so adding it to a family changes nothing.
- `cache` has two random keys for each variable, the keys and scores of known families, and room to count in.
- `rules` has whether each arrow is required or forbidden, each variable's likeliest parents, the most
  parents, and the least gain that counts.
- A row of `graph` has a variable's place, the variable at that row's place, its number of parents, and those.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from bayesnet.model.conditionals import Array

NUMBA_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}

REQUIRED, FORBIDDEN = 1, 2
PLACE, AT, COUNT, PARENTS = range(4)
WORDS, MOST_MASKS = 512, 128  # the rows are counted so many words at a time, which stay in the cache
MOST_CELLS = 1 << 20
_MOST_BIT_COUNTS = 256  # for a word; past that it is quicker to count row by row


def _bit_count(word: Any) -> Any:
    """See `vectors.py`."""
    return int(word).bit_count()


def _count_bits(data: Any, cache: Any, members: Array, extras: Array, starts: Array) -> None:
    """For each of the `extras`, the rows in each combination of the members' states and its own."""
    (_, _, bits, firsts, sizes, _), (_, _, _, cells, masks, _, _) = data, cache
    for start in range(0, bits.shape[1], WORDS):
        words, count = np.uint64(min(WORDS, bits.shape[1] - start)), 1
        masks[0, :words] = bits[-1, start : start + words]
        for v in members:
            for mask in range(count - 1, -1, -1):
                for state in range(sizes[v] - 1, -1, -1):
                    old, new, own = (
                        masks[mask],
                        masks[mask * sizes[v] + state],
                        bits[firsts[v] + state, start:],
                    )
                    for word in range(words):
                        new[word] = old[word] & own[word]
            count *= sizes[v]
        for mask in range(count):
            rows, total = masks[mask], np.uint64(0)
            for word in range(words):
                total += _bit_count(rows[word])
            for number in range(len(extras) if total else 0):
                size, left = sizes[extras[number]], total
                for state in range(size - 1):
                    own, found = bits[firsts[extras[number]] + state, start:], np.uint64(0)
                    for word in range(words):
                        found += _bit_count(rows[word] & own[word])
                    cells[starts[number] + mask * size + state] += found
                    left -= found
                cells[starts[number] + mask * size + size - 1] += left


def _count_rows(data: Any, cache: Any, members: Array, extras: Array, starts: Array) -> None:
    """The same, a row at a time."""
    (codes, weights, _, _, sizes, _), (_, _, _, cells, _, places, _) = data, cache
    for start in range(0, codes.shape[1], len(places)):
        rows = np.uint64(min(len(places), codes.shape[1] - start))
        places[:] = 0
        for v in members:
            own, size = codes[v, start:], np.uint32(sizes[v])
            for row in range(rows):
                places[row] = places[row] * size + own[row]
        for number in range(len(extras)):
            own, size, found = (
                codes[extras[number], start:],
                np.uint32(sizes[extras[number]]),
                cells[starts[number] :],
            )
            shares = weights[start:]
            for row in range(rows):
                found[places[row] * size + own[row]] += shares[row] if len(shares) else 1.0


def _x_log_x(count: float, known: Array) -> float:
    return known[int(count)] if count < len(known) else count * math.log(count) if count else 0.0


def family_scores(data: Any, cache: Any, child: int, parents: Array, extras: Array, out: Array) -> None:
    """The child's score with these parents and each one of the `extras`."""
    (_, weights, _, _, sizes, penalty), (marks, keys, scores, cells, _, _, known) = data, cache
    key, height, width = marks[child, 1], 1, sizes[child]
    for v in parents:
        key, height = key ^ marks[v, 0], height * sizes[v]
    members, missing, starts = np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.int64)
    count = used = longest = 0
    for number in range(len(extras) + 1):
        size = sizes[extras[number]] if number < len(extras) else 0
        if count and (not size or used + height * width * size > len(cells)):
            cells[:used], wanted = 0.0, extras[missing[:count]]
            if (
                len(weights)
                or height * width > MOST_MASKS
                or height * width * longest > _MOST_BIT_COUNTS * count
            ):
                _count_rows(data, cache, members, wanted, starts)
            else:
                _count_bits(data, cache, members, wanted, starts)
            for done in range(count):
                score = _log_likelihood(cells[starts[done] :], height, width, sizes[wanted[done]], known)
                own = key ^ marks[wanted[done], 0]
                out[missing[done]] = score - penalty * height * sizes[wanted[done]] * (width - 1)
                keys[own % np.uint64(len(keys))], scores[own % np.uint64(len(keys))] = own, out[missing[done]]
            count = used = longest = 0
        if not size:
            break
        own = key ^ marks[extras[number], 0]
        slot = own & np.uint64(len(keys) - 1)
        if keys[slot] == own:
            out[number] = scores[slot]
        elif height * width * size > MOST_CELLS:
            out[number] = -math.inf
        else:
            if not len(members):
                members, missing = np.empty(len(parents) + 1, np.int32), np.empty(len(extras), np.int32)
                starts, members[-1] = np.empty(len(extras), np.int64), child
                for at in range(len(parents)):
                    members[at] = parents[at]
            missing[count], starts[count] = number, used
            count, used, longest = count + 1, used + height * width * size, longest + size - 1


def _log_likelihood(cells: Array, height: int, width: int, size: int, known: Array) -> float:
    """Of the middle variable given the other two, from counts of that shape."""
    total = 0.0
    for row in range(height):
        for extra in range(size):
            cases = 0.0
            for state in range(width):
                count = cells[(row * width + state) * size + extra]
                cases, total = cases + count, total + _x_log_x(count, known)
            total -= _x_log_x(cases, known)
    return total


def _score(data: Any, cache: Any, child: int, parents: Array, extra: int) -> float:
    key = cache[0][child, 1] ^ cache[0][extra, 0]
    for v in parents:
        key ^= cache[0][v, 0]
    slot = key & np.uint64(len(cache[1]) - 1)
    if cache[1][slot] == key:
        return cache[2][slot]  # type: ignore[no-any-return]
    out = np.empty(1)
    family_scores(data, cache, child, parents, np.full(1, extra, np.int32), out)
    return out[0]  # type: ignore[no-any-return]


def _parents(graph: Array, v: int) -> Array:
    return graph[v, PARENTS : PARENTS + graph[v, COUNT]]


def _has(graph: Array, v: int, parent: int) -> bool:
    found = False
    for at in range(graph[v, COUNT]):
        found |= graph[v, PARENTS + at] == parent
    return found


def _add(graph: Array, v: int, parent: int) -> None:
    graph[v, PARENTS + graph[v, COUNT]] = parent
    graph[v, COUNT] += 1


def _remove(graph: Array, v: int, parent: int) -> None:
    graph[v, COUNT] -= 1
    for at in range(PARENTS, PARENTS + graph[v, COUNT]):
        if graph[v, at] == parent:
            graph[v, at] = graph[v, PARENTS + graph[v, COUNT]]


def _best_extra(data: Any, cache: Any, rules: Any, graph: Array, v: int, among: Array) -> tuple[float, int]:
    """The best score with one more parent, and which that is."""
    extras, count = np.empty(len(among), np.int32), 0
    for own in among:
        if graph[own, PLACE] < graph[v, PLACE] and rules[0][own, v] != FORBIDDEN and not _has(graph, v, own):
            extras[count], count = own, count + 1
    scores, best, chosen = np.empty(count), -math.inf, -1
    family_scores(data, cache, v, _parents(graph, v), extras[:count], scores)
    for at in range(count):
        if scores[at] > best + rules[3]:
            best, chosen = scores[at], extras[at]
    return best, chosen


def mend(data: Any, cache: Any, rules: Any, graph: Array, v: int, among: Array) -> float:
    """Add or drop a parent, or at the limit swap one, while that raises the score. Gives the score."""
    arrows, _, most, least_gain = rules
    score, nothing = _score(data, cache, v, _parents(graph, v), len(graph)), len(graph)
    while True:
        is_full = graph[v, COUNT] >= most
        best, added, dropped = -math.inf, -1, -1
        if not is_full:
            best, added = _best_extra(data, cache, rules, graph, v, among)
        for parent in _parents(graph, v).copy() if best <= score + least_gain else among[:0].copy():
            if arrows[parent, v] != REQUIRED:
                _remove(graph, v, parent)
                own, other = _score(data, cache, v, _parents(graph, v), nothing), -1
                if is_full and own <= score + least_gain:
                    own, other = _best_extra(data, cache, rules, graph, v, among)
                _add(graph, v, parent)
                if own > best:
                    best, added, dropped = own, other, parent
        if not best > score + least_gain:
            return score
        if dropped >= 0:
            _remove(graph, v, dropped)
        if added >= 0:
            _add(graph, v, added)
        score = best


def _slide(
    data: Any, cache: Any, rules: Any, graph: Array, scores: Array, v: int, end: Any, floor: float
) -> Any:
    """Move a variable toward the place `end`, until its gain is below `floor`. Gives the best of each."""
    (arrows, likely, most, least_gain), step = rules, 1 if end > graph[v, PLACE] else -1
    gain, best, best_place = 0.0, 0.0, graph[v, PLACE]
    while graph[v, PLACE] != end and gain > floor:
        place = min(graph[v, PLACE], graph[v, PLACE] + step)
        first, second = graph[place, AT], graph[place + 1, AT]
        if arrows[first, second] == REQUIRED:
            break
        graph[place, AT], graph[place + 1, AT] = second, first
        graph[second, PLACE], graph[first, PLACE] = place, place + 1
        gain -= scores[first] + scores[second]
        was_parent = _has(graph, second, first)
        if was_parent:
            _remove(graph, second, first)
            scores[second] = mend(data, cache, rules, graph, second, likely[second])
        if arrows[second, first] != FORBIDDEN:
            if graph[first, COUNT] >= most:
                scores[first] = mend(data, cache, rules, graph, first, likely[first])
            elif _score(data, cache, first, _parents(graph, first), second) > scores[first] + least_gain:
                _add(graph, first, second)
                scores[first] = mend(data, cache, rules, graph, first, likely[first])
            elif was_parent:
                scores[first] = mend(data, cache, rules, graph, first, likely[first])
        gain += scores[first] + scores[second]
        if gain > best + least_gain:
            best, best_place = gain, graph[v, PLACE]
    return best_place, best


def _copy(graph: Array, scores: Array, into: Array, into_scores: Array) -> None:
    for v in range(len(graph)):
        into_scores[v] = scores[v]
        for at in range(PARENTS + graph[v, COUNT]):
            into[v, at] = graph[v, at]


def _mark_changes(graph: Array, scores: Array, old: Array, old_scores: Array, waiting: Array) -> None:
    for v in range(len(graph)):
        if scores[v] != old_scores[v]:
            waiting[v] = True
            for own in (graph, old):
                for parent in _parents(own, v):
                    waiting[parent] = True


def settle(
    data: Any, cache: Any, rules: Any, graph: Array, scores: Array, waiting: Array, turns: Array, floor: float
) -> None:
    """Move each variable that is `waiting`, in `turns`, to its best place. Those it affects then wait."""
    trial, trial_scores = graph.copy(), scores.copy()
    for v in turns:
        if waiting[v]:
            waiting[v], best, place = False, 0.0, graph[v, PLACE]
            for end in (0, len(graph) - 1):
                _copy(graph, scores, trial, trial_scores)
                own_place, gain = _slide(data, cache, rules, trial, trial_scores, v, end, floor)
                if gain > best:
                    best, place = gain, own_place
            if best:
                _copy(graph, scores, trial, trial_scores)
                _slide(data, cache, rules, graph, scores, v, np.int64(place), -math.inf)
                _mark_changes(graph, scores, trial, trial_scores, waiting)


def shake(
    data: Any, cache: Any, rules: Any, graph: Array, scores: Array, draws: Array, turns: Array, floor: float
) -> None:
    """For each row of `draws`, throw a few neighbours out of place and settle. What is no worse is kept."""
    trial, trial_scores, waiting, count = (
        graph.copy(),
        scores.copy(),
        np.zeros(len(graph), np.bool_),
        len(graph),
    )
    for row in draws:
        _copy(graph, scores, trial, trial_scores)
        v = int(row[0] * count)
        for at in range(1, len(row), 2):
            near = [own for own in range(count) if _has(trial, v, own) or _has(trial, own, v)]
            other = near[int(row[at] * len(near))] if near else int(row[at] * count)
            _slide(data, cache, rules, trial, trial_scores, v, np.int64(trial[other, PLACE]), -math.inf)
            v = other if row[at + 1] < 0.5 else v
        _mark_changes(trial, trial_scores, graph, scores, waiting)
        while waiting.any():
            turns = np.roll(turns, v + 1)
            settle(data, cache, rules, trial, trial_scores, waiting, turns, floor)
        if trial_scores.sum() > scores.sum() - rules[3]:
            _copy(trial, trial_scores, graph, scores)


# A climb over all arrows, which finds those that run against the order.


def _changes(data: Any, cache: Any, rules: Any, graph: Array, v: int, gains: Array) -> float:
    """Fill in what a variable gains if each other becomes its parent, or stops being one. Gives its score."""
    arrows, nothing = rules[0], len(graph)
    score, extras, count = _score(data, cache, v, _parents(graph, v), nothing), np.empty(nothing, np.int32), 0
    for own in range(nothing):
        gains[own] = -math.inf
        if (
            own != v
            and arrows[own, v] != FORBIDDEN
            and graph[v, COUNT] < rules[2]
            and not _has(graph, v, own)
        ):
            extras[count], count = own, count + 1
    found = np.empty(count)
    family_scores(data, cache, v, _parents(graph, v), extras[:count], found)
    for at in range(count):
        gains[extras[at]] = found[at] - score
    for parent in _parents(graph, v).copy():
        if arrows[parent, v] != REQUIRED:
            _remove(graph, v, parent)
            gains[parent] = _score(data, cache, v, _parents(graph, v), nothing) - score
            _add(graph, v, parent)
    return score


def _put_in_order(graph: Array, above: Array) -> None:
    """Move parents up to just before their children where needed. `above` gets each variable's ancestors."""
    old, stack, count = graph[:, AT].copy(), np.empty(len(graph), np.int32), 0
    graph[:, PLACE] = -1
    for root in old:
        stack[0], depth = root, int(graph[root, PLACE] < 0)
        while depth:
            v, waiting = stack[depth - 1], -1
            for parent in _parents(graph, v):
                waiting = parent if graph[parent, PLACE] < 0 else waiting
            if waiting >= 0:
                stack[depth], depth = waiting, depth + 1
                continue
            graph[v, PLACE], graph[count, AT], count, depth = count, v, count + 1, depth - 1
            above[v] = False
            for parent in _parents(graph, v):
                own, theirs = above[v], above[parent]
                for at in range(len(own)):
                    own[at] |= theirs[at]
                own[parent] = True


def climb(
    data: Any, cache: Any, rules: Any, graph: Array, scores: Array, gains: Array, waiting: Array
) -> None:
    """Add, drop or reverse the arrow that gains most, while any does. `gains` is as `_changes` leaves it."""
    count = len(graph)
    above = np.empty((count, count), np.bool_)
    for v in range(count):
        scores[v] = _changes(data, cache, rules, graph, v, gains[v])
    while True:
        _put_in_order(graph, above)
        best, child, parent, turns = 0.0, -1, -1, False
        # In a tie the arrow follows the order of the columns, which people often make that of time.
        for v in range(count - 1, -1, -1):
            for own in range(count):
                if gains[v, own] > best + rules[3] and not above[own, v]:
                    best, child, parent, turns = gains[v, own], v, own, False
            for own in _parents(graph, v):
                is_free = gains[v, own] + gains[own, v] > best + rules[3]
                for other in _parents(graph, v):
                    is_free &= not above[other, own]
                if is_free:
                    best, child, parent, turns = gains[v, own] + gains[own, v], v, own, True
        if child < 0:
            return
        if _has(graph, child, parent):
            _remove(graph, child, parent)
        else:
            _add(graph, child, parent)
        if turns:
            _add(graph, parent, child)
            scores[parent] = _changes(data, cache, rules, graph, parent, gains[parent])
        scores[child] = _changes(data, cache, rules, graph, child, gains[child])
        waiting[child] = waiting[parent] = True
