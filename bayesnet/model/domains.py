"""A variable's domain: its states, and which of them a value from outside stands for.

Evidence, rules and tables of cases all go through `find`, so a domain with another way to read a value,
such as a number that falls in a bin, needs only a subclass.
"""

from __future__ import annotations

from functools import lru_cache

from bayesnet.model.labels import Labels, loose
from bayesnet.model.values import meaning, name_of

_COUNTERPARTS: dict[object, object] = {"yes": 1, "no": 0, 1: "yes", 0: "no"}


class Domain(Labels):
    """States that are names, with no order among them.

    >>> Domain(["yes", "no"]).find(0), Domain(["0", "1"]).find(True), Domain(["1", "2", "3"]).find(True)
    (1, 1, None)
    """

    def find(self, value: object) -> int | None:
        """As `spelt`. Where the only two states are yes and no, 1 and 0 find them too, and the reverse."""
        position = self.spelt(value)
        if position is None and len(self.names) == 2:
            pair = self._grouped(meaning)
            if pair.keys() in ({"yes", "no"}, {0, 1}):
                counterpart = _COUNTERPARTS.get(meaning(loose(name_of(value))))
                return pair[counterpart][0] if counterpart in pair else None
        return position


@lru_cache(maxsize=4096)
def domain_of(states: tuple[str, ...]) -> Domain:
    """One domain for all the variables that have these states."""
    return Domain(states)
