"""What the writers of other tools' formats share."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator

from bayesnet.display import quoted
from bayesnet.errors import InvalidNetworkError
from bayesnet.model.bins import Bins
from bayesnet.model.conditionals import Array, Table
from bayesnet.model.graph import Model
from bayesnet.model.variable import Variable

IDENTIFIER = re.compile(r"[A-Za-z_]\w*", re.ASCII)
# A gate or function whose table would have more entries than this is not expanded, if that can be avoided.
MAX_EXPANDED_ENTRIES = 2**17
_BATCH = 4096


def is_wide(variable: Variable) -> bool:
    """Whether it has no table of its own, and that table would be large."""
    entries = len(variable.states) * math.prod(variable.conditional.parent_sizes)
    return not isinstance(variable.conditional, Table) and entries > MAX_EXPANDED_ENTRIES


def spells_bins(variable: Variable) -> bool:
    """Whether the names of its states say all that there is to say about its bins."""
    return variable.domain.bins == Bins.named(variable.states) or has_plain_bins(variable)


def has_plain_bins(variable: Variable) -> bool:
    """Whether it has rising bins, under the names that a scenario gives to them."""
    bins = variable.domain.bins
    return bins is not None and bins == Bins.between(bins.edges) and bins.labels() == variable.states


def check_names(model: Model, form: str, variables: tuple[str, str], states: tuple[str, str]) -> None:
    """Refuse a name that the format cannot hold. Each rule is a pattern and its description."""
    refuse_time(model, form)
    named = [(own.name, own.states) for own in model.variables] + [(own.name, ()) for own in model.utilities]
    for owner, own in named:
        for names, (pattern, rule) in (((owner,), variables), (own, states)):
            for name in names:
                if not re.fullmatch(pattern, name):
                    what = f"state {quoted(name)} of" if names is own else "variable name"
                    raise InvalidNetworkError(
                        f"{form} cannot hold the {what} {quoted(owner)}: {rule}",
                        "Rename it, or save as .yaml.",
                        value=name,
                    )


def refuse_time(model: Model, form: str) -> None:
    if model.time:
        raise InvalidNetworkError(
            f"{form} cannot hold a network that changes over time",
            "Save as .yaml or .xdsl, or unroll it first: net.unroll(10), or --unroll 10.",
        )


def refuse_decisions(model: Model, form: str) -> None:
    """For a format that has only chance variables."""
    refuse_time(model, form)
    found = [f"the decision {quoted(model.labels.names[v])}" for v in model.decisions[:1]]
    if found := found + [f"the utility {quoted(utility.name)}" for utility in model.utilities[:1]]:
        raise InvalidNetworkError(
            f"{form} cannot hold {' or '.join(found)}",
            "Save as .yaml, .xml, .net or .xdsl. In Python, decide().network is an ordinary network.",
        )


def row_lists(rows: Array) -> Iterator[list[float]]:
    """Rows as Python floats, a batch at a time so that a large table is not held twice."""
    for start in range(0, len(rows), _BATCH):
        yield from rows[start : start + _BATCH].tolist()


def row_texts(rows: Array, separator: str = " ") -> Iterator[str]:
    """Each row in the fewest digits that read back as the same floats."""
    return (separator.join(map(repr, row)) for row in row_lists(rows))


def escaped(text: str) -> str:
    """Text on one line, with the backslash escapes that Hugin and GeNIe use."""
    return text.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", "\\r")


def without_controls(text: str) -> str:
    """A title or description with a replacement mark for each character that no text file holds."""
    return re.sub("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", "\ufffd", text)
