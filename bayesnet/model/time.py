"""What a temporal network has besides its variables, which are as they are from step 2 on."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from bayesnet.errors import BayesNetError
from bayesnet.model.conditionals import RuleTable
from bayesnet.model.utilities import Utility
from bayesnet.model.variable import Variable

PREVIOUS = re.compile(r"\bprevious\s*\(\s*`?(.+?)`?\s*\)", re.IGNORECASE)
DRAWN_STEPS = 2  # enough to show every arrow
ONE_STEP_BACK = "To look further back, declare Before: {equals: previous(Name)} and use previous(Before)."


class Time(NamedTuple):
    """Each of the `earlier` variables is a parent at the next step. It has a `stand_in` for that."""

    earlier: tuple[str, ...]
    constants: frozenset[str]  # variables and utilities that have one value for all steps
    first: Mapping[str, Variable]  # the definitions at step 1, where they differ
    first_utilities: Mapping[str, Utility]


def previous(name: str) -> str:
    return f"previous({name})"


def within_previous(name: str) -> str | None:
    """`Rain` for `previous(Rain)`, and None for any other name."""
    match = PREVIOUS.fullmatch(name.strip())
    return match[1] if match else None


def stand_in(variable: Variable) -> Variable:
    """The variable at the step before. Its table is never used."""
    size = len(variable.states)
    table = RuleTable(np.full((1, size), 1 / size))
    return Variable(previous(variable.name), variable.domain, (), table, unit=variable.unit)


def needs_steps() -> BayesNetError:
    """The error for a question that takes a temporal network for an ordinary one."""
    return BayesNetError(
        "This network has a value at each step, so the question needs a number of steps. Write steps: 10 in "
        "a question, --unroll 10 in a command or net.unroll(10) in Python, and name a step, as in Name_2. "
        "For a table with a row per step, use filter or smooth, or the command track."
    )


def needs_time(what: str) -> BayesNetError:
    return BayesNetError(
        f"{what} is for a network that changes over time, and nothing in this one uses previous. "
        "For rows that are separate cases, use score."
    )
