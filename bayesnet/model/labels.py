"""Finding a name among others the way people mean it: by label, never by position."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from functools import cached_property, lru_cache
from heapq import nlargest
from itertools import pairwise

from bayesnet.display import listed, quoted
from bayesnet.errors import UnknownNameError

_NUMERAL = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d{1,4})?", re.ASCII)
_TRUTH = {"true": "yes", "false": "no"}


def loose(text: str) -> str:
    """Text without its letter case, outer spaces or choice of accent encoding."""
    return unicodedata.normalize("NFC", text.strip().casefold())


def _meaning(text: str) -> object:
    """What makes `1` the same as `1.0`, and `true` the same as `yes`."""
    return Decimal(text) if _NUMERAL.fullmatch(text) else _TRUTH.get(text, text)


class Labels:
    """Distinct names in order.

    >>> Labels(["TRUE", "FALSE"]).find(True), Labels(["1", "0"]).find(1.0), Labels(["a", "b"]).find(0)
    (0, 0, None)
    """

    def __init__(self, names: Iterable[str]) -> None:
        self.names = tuple(names)
        self.positions = {name: position for position, name in enumerate(self.names)}

    @cached_property
    def _alike(self) -> tuple[dict[object, list[int]], dict[object, list[int]]]:
        by_spelling: dict[object, list[int]] = {}
        by_meaning: dict[object, list[int]] = {}
        for position, name in enumerate(self.names):
            by_spelling.setdefault(loose(name), []).append(position)
            by_meaning.setdefault(_meaning(loose(name)), []).append(position)
        return by_spelling, by_meaning

    def _candidates(self, value: object) -> list[int]:
        text = str(value)
        if text in self.positions:
            return [self.positions[text]]
        by_spelling, by_meaning = self._alike
        return by_spelling.get(loose(text)) or by_meaning.get(_meaning(loose(text)), [])

    def find(self, value: object) -> int | None:
        """The position of the exact match, or else of the only loose one."""
        candidates = self._candidates(value)
        return candidates[0] if len(candidates) == 1 else None

    def position(self, value: object, kind: str) -> int:
        """As `find`, but a miss raises UnknownNameError. `kind` reads like "a state of Taxi"."""
        position = self.find(value)
        if position is None:
            raise self.unknown(value, kind)
        return position

    def unknown(self, value: object, kind: str) -> UnknownNameError:
        """The error for a value that matches no name, or several."""
        from difflib import get_close_matches

        positions = self._candidates(value)
        if not positions:
            by_spelling, text = self._alike[0], loose(str(value))[:200]
            # difflib is slow on thousands of names, and a slip leaves most pairs of letters in place.
            pairs = set(pairwise(text))
            likely = nlargest(
                300, map(str, by_spelling), lambda n: -len(pairs.symmetric_difference(pairwise(n)))
            )
            for spelling in get_close_matches(text, likely, n=1):
                positions = by_spelling[spelling]
        near = tuple(self.names[position] for position in positions)
        remedy = f"Did you mean {' or '.join(map(quoted, near))}? " if near else ""
        remedy += f"Choose from: {listed(self.names)}" if self.names else "There are none."
        return UnknownNameError(f"{quoted(value)} is not {kind}", remedy, suggestions=near)


@lru_cache(maxsize=4096)
def shared_labels(names: tuple[str, ...]) -> Labels:
    """One `Labels` for all the variables that have these states."""
    return Labels(names)
