"""How much memory and work one question may take."""

from __future__ import annotations

import math
import os
import re
from typing import NamedTuple

from bayesnet.display import quoted
from bayesnet.errors import BayesNetError, TooLargeError

_SIZE = re.compile(r"\s*(\d+\.?\d*(?:e\+?\d+)?)\s*(?:([kmgt])(i?))?b?\s*", re.ASCII | re.IGNORECASE)


class Limits(NamedTuple):
    memory: float = 4 * 2**30  # bytes
    work: float = 1e12  # multiply-adds: some minutes

    def changed(self, memory: float | str | None = None, work: float | str | None = None) -> Limits:
        """These limits, with those that are given replaced."""
        return Limits(
            self.memory if memory is None else _amount(memory, "memory", 'bytes, or a size such as "8 GiB"'),
            self.work if work is None else _amount(work, "work", "a number of multiply-adds, such as 1e13"),
        )

    def refusal(self, memory: float, work: float, at_least: bool = False) -> TooLargeError:
        """The error for a question that needs this much in one piece, and cannot be sliced to fit."""
        how = "Raise the limits with net.with_limits(memory=..., work=...) or --memory-limit and --work-limit"
        about = "more than" if at_least else "about"
        if memory <= self.memory:
            needs = f"{work:.2g} multiply-adds, and the work limit is {self.work:.2g}"
            return TooLargeError(f"An exact answer needs {about} {needs}. {how}.", work, self.work)
        return TooLargeError(
            f"An exact answer needs {about} {byte_size(memory)} of memory and {work:.2g} multiply-adds. "
            f"It cannot be sliced to fit the memory limit of {byte_size(self.memory)} within the work limit "
            f"of {self.work:.2g}. {how}, observe more variables, or ask about fewer.",
            memory,
            self.memory,
        )


def _amount(written: float | str, name: str, remedy: str) -> float:
    amount = math.nan
    if isinstance(written, str):
        if match := _SIZE.fullmatch(written):
            power = "kmgt".index(match[2].lower()) + 1 if match[2] else 0
            amount = float(match[1]) * (1024 if match[3] else 1000) ** power
    elif hasattr(written, "__float__"):
        amount = float(written)
    if not amount >= 1:
        raise BayesNetError(f"{quoted(written)} is no {name} limit. Give {remedy}.")
    return amount


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def byte_size(count: float) -> str:
    """A number of bytes for people.

    >>> byte_size(800), byte_size(4 * 2**30), byte_size(1e25)
    ('800 bytes', '4 GiB', '1e+25 bytes')
    """
    for power, unit in enumerate(["bytes", "KiB", "MiB", "GiB", "TiB", "PiB"]):
        if count < 999.5 * 1024**power:
            return f"{count / 1024**power:.3g} {unit}"
    return f"{count:.2g} bytes"
