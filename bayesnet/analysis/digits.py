"""Numbers that are shown side by side."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from bayesnet.analysis.formatting import decimal, figure
from bayesnet.display import Probability


def told_apart(
    values: Iterable[Probability], write: Callable[[Probability], str] = figure
) -> dict[Probability, str]:
    """The text of each value, with more digits than `write` gives if two would look the same.

    >>> list(told_apart([0.5, 0.99981234, 0.99984321]).values())
    ['0.5', '0.99981', '0.99984']
    """
    texts = {value: write(value) for value in values}
    for digits in range(5, 17):
        if len(set(texts.values())) == len(texts):
            break
        texts = {value: decimal(value, digits) for value in texts}
    return texts
