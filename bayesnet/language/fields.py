"""The plain data of a scenario: copying it, checking its keys, and saying where a fault lies."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from bayesnet.display import quoted
from bayesnet.errors import BayesNetError, InvalidNetworkError, UnknownNameError
from bayesnet.model.conditionals import Array
from bayesnet.model.domains import YES_NO, domain_of
from bayesnet.model.labels import Labels, loose
from bayesnet.model.time import ONE_STEP_BACK, previous, within_previous
from bayesnet.model.values import Missing, name_of

MAX_NESTING = 200

_SCALARS = {str, float, int, bool, Fraction, type(None)}
# What textbooks and other tools call the same keys.
_OTHER_WORDS = {
    **dict.fromkeys(["cpt", "cpd", "probabilities"], "table"),
    **dict.fromkeys(["evidence", "observed"], "given"),
    **dict.fromkeys(["values", "outcomes"], "states"),
    **dict.fromkeys(["query", "target"], "ask"),
    **dict.fromkeys(["choices", "options", "actions"], "decision"),
    **dict.fromkeys(["payoff", "payoffs", "reward", "utilities"], "utility"),
    "nodes": "variables",
    "queries": "questions",
    "depends_on": "parents",
    "weights": "weight",
    "units": "unit",
    **dict.fromkeys(["initial", "initially", "start"], "first"),
}
_NEEDS_SPACE = re.compile(r"\w:[^\s/]")


class at:
    """Puts `path` in front of the place of any fault found inside a `with` block."""

    __slots__ = ("path",)

    def __init__(self, *path: str | int) -> None:
        self.path = path

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if isinstance(error, BayesNetError):
            raise placed(error, *self.path) from None


def placed(error: BayesNetError, *path: str | int) -> InvalidNetworkError:
    """The error as a fault in the scenario, under the keys in `path`."""
    if isinstance(error, InvalidNetworkError):
        error.path = (*path, *error.path)
        return error
    if isinstance(error, UnknownNameError):
        return InvalidNetworkError(error.problem, error.remedy, path=path)
    return InvalidNetworkError(str(error).removesuffix("."), path=path)


def too_deep(line: int | None = None) -> InvalidNetworkError:
    return InvalidNetworkError(
        f"the data nests more than {MAX_NESTING} levels deep, or contains itself",
        "A table needs only one level per parent.",
        line=line,
    )


def plain_copy(data: Any) -> Any:
    """A deep copy as dicts with text keys, lists and arrays. A part that is shared is copied only once."""
    copies: dict[int, Any] = {}
    originals = []  # kept alive, so that no id is used twice

    def copy(value: Any, depth: int) -> Any:
        if id(value) in copies:
            return copies[id(value)]
        if depth > MAX_NESTING:
            raise too_deep()
        depth += 1
        result: Any
        # A data frame's items are its columns, so reading one as a table would transpose it.
        if hasattr(value, "columns"):
            raise InvalidNetworkError("a data frame is not a table", "Pass an array with a row per line.")
        if type(value) is list:
            result = [item if type(item) in _SCALARS else copy(item, depth) for item in value]
        elif hasattr(value, "items"):
            result = {name_of(k): v if type(v) in _SCALARS else copy(v, depth) for k, v in value.items()}
            if len(result) < len(value):
                keys = [name_of(key) for key, _ in value.items()]
                raise twice(repeated(keys), "key")
        elif isinstance(value, np.ndarray):
            numeric = value.ndim > 0 and value.dtype.kind in "fiu"
            result = np.array(value) if numeric else copy(_items(value), depth)
        elif isinstance(value, str | bytes | set | frozenset) or not hasattr(value, "__iter__"):
            return str(value) if isinstance(value, str) else value
        elif hasattr(value, "__len__"):
            # Iterating over a polars or pyarrow column would widen a float32 0.1 to 0.10000000149011612.
            narrow = hasattr(value, "__array__") and np.asarray(value).dtype in (np.float16, np.float32)
            result = copy(np.asarray(value) if narrow else list(value), depth - 1)
        else:
            return value
        copies[id(value)] = result
        originals.append(value)
        return result

    return copy(data, 0)


def _items(array: Array) -> Any:
    """As `tolist`, which would widen narrow floats and turn nanoseconds into bare counts."""
    return list(array) if array.ndim and array.dtype.kind in "fmM" else array.tolist()


def repeated(names: Iterable[str]) -> str:
    """The first name that comes a second time."""
    seen: set[str] = set()
    for name in names:
        if name in seen:
            break
        seen.add(name)
    return name


def twice(name: str, kind: str, *path: str) -> InvalidNetworkError:
    return InvalidNetworkError(f"the {kind} {quoted(name)} appears twice", "Keep one.", value=name, path=path)


def distinct(names: Sequence[str], kind: str) -> tuple[str, ...]:
    """The names, unless one comes twice. `kind` reads like "state"."""
    if len(set(names)) < len(names):
        raise twice(repeated(names), kind)
    return tuple(names)


def described(value: object) -> str:
    """A value in an error message. A list or mapping may be vast, so only its kind is named."""
    if isinstance(value, Mapping):
        return "a mapping"
    if isinstance(value, list | tuple | np.ndarray):
        return "a list"
    return "an empty value" if value is None or value == "" else quoted(value)


def wrong_shape(value: object, wanted: str, remedy: str) -> InvalidNetworkError:
    """The error for finding `value` in the place of something else."""
    if isinstance(value, str) and _NEEDS_SPACE.search(value):
        remedy = f"Put a space after each colon. {remedy}"
    return InvalidNetworkError(f"expected {wanted}, found {described(value)}", remedy, value=value)


def is_empty(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value)


def any_nested(values: Iterable[Any]) -> bool:
    return any(isinstance(value, dict | list) for value in values)


def mapping(value: Any, wanted: str, example: str) -> dict[str, Any]:
    """`value` if it is a mapping; nothing at all counts as an empty one."""
    if isinstance(value, dict):
        return value
    if is_empty(value):
        return {}
    raise wrong_shape(value, wanted, f"Write it like {example}")


def find(names: Labels, name: object, kind: str, *path: str) -> int:
    """The position of a name that the scenario uses. `kind` reads like "a state of Taxi"."""
    position = names.find(name)
    if position is None:
        error = names.unknown(name, kind)
        raise InvalidNetworkError(error.problem, error.remedy, value=name, path=path)
    return position


def find_variable(names: Labels, name: str, *path: str | int) -> int:
    """As `find`, with a remedy for the usual slips in naming variables."""
    position = names.find(name)
    if position is not None:
        return position
    if inner := within_previous(name):
        return _find_previous(names, inner, path)
    if names.find(f"{name}_1") is not None:
        one, every = quoted(f"{name}_1"), quoted(f"sum({name})")
        remedy = f"A repeated variable has only its copies: name one, such as {one}, or all, as in {every}."
    elif re.search("[,;]", name):
        remedy = "Write several names as a list, with commas: [First, Second]."
    else:
        remedy = names.unknown(name, "a variable").remedy
    raise InvalidNetworkError(f"{quoted(name)} is not a variable", remedy, value=name, path=path)


def _find_previous(names: Labels, name: str, path: tuple[str | int, ...]) -> int:
    if within_previous(name):
        raise InvalidNetworkError("previous reaches only one step back", ONE_STEP_BACK, value=name, path=path)
    written = previous(names.names[find_variable(names, name, *path)])
    if written not in names.positions:
        raise no_first(written, *path)
    return names.positions[written]


def no_first(parent: str, *path: str | int) -> InvalidNetworkError:
    return InvalidNetworkError(
        f"{quoted(parent)} has no value at step 1",
        "Give the variable that uses it a definition for that step under first, "
        "as in first: {probability: 1/2} or first: {prior: uniform}.",
        value=parent,
        path=path,
    )


def as_key(written: str) -> str:
    """A key in the format's own spelling: lower case, with underscores for spaces and dashes."""
    return re.sub("[ -]", "_", loose(written))


def known_keys(written: dict[str, Any], keys: Labels, owner: str) -> dict[str, Any]:
    """The mapping under the format's own spelling of its keys, whatever their letter case."""
    if written.keys() <= keys.positions.keys():
        return written
    fields: dict[str, Any] = {}
    for key, value in written.items():
        spelt = as_key(key)
        if spelt not in keys.positions:
            error = keys.unknown(key, f"a key of {owner}", most=len(keys.names))
            hint = "" if error.suggestions else "Is it indented correctly? "
            if spelt in ("decisions", "utilities", "costs") and "variables" in keys.positions:
                hint, error.remedy = (
                    "",
                    "Declare each under variables, with the key decision, utility or cost.",
                )
            if _OTHER_WORDS.get(spelt, "") in keys.positions:
                hint, error.remedy = "", f"Write {_OTHER_WORDS[spelt]}."
            raise InvalidNetworkError(error.problem, hint + error.remedy, value=key, path=(key,))
        if spelt in fields:
            raise twice(spelt, "key", key)
        fields[spelt] = value
    return fields


def text(fields: dict[str, Any], key: str) -> str:
    """An optional piece of prose, such as a title."""
    value = fields.get(key)
    if isinstance(value, dict | list | np.ndarray):
        raise placed(wrong_shape(value, "text", "Put it in quotes."), key)
    return "" if value is None else str(value).strip()


def flag(fields: dict[str, Any], key: str) -> bool:
    """An optional yes or no."""
    if key not in fields:
        return False
    state = domain_of(YES_NO).find(fields[key]) if np.isscalar(fields[key]) else None
    if state is None:
        raise placed(wrong_shape(fields[key], "yes or no", f"Write {key}: yes, or leave it out."), key)
    return state == 0


def name_list(
    value: Any, kind: str, may_repeat: Callable[[str], bool] = lambda _name: False
) -> tuple[str, ...]:
    """Distinct names from a list, or from one name alone."""
    if isinstance(value, np.ndarray):
        value = _items(value)
    if not isinstance(value, list):
        if not isinstance(value, str | None):
            raise wrong_shape(value, f"a list of {kind} names", "Write it like [first, second].")
        return (value,) if value else ()
    for number, name in enumerate(value):
        if not name if isinstance(name, str) else isinstance(name, dict | list | np.ndarray):
            remedy = "Put a name in quotes if it has a colon or brackets."
            raise placed(wrong_shape(name, f"the name of a {kind}", remedy), number)
    names = none_missing(tuple(map(name_of, value)), kind)
    if len(set(names)) < len(names):
        distinct([name for name in names if not may_repeat(name)], kind)
    return names


def none_missing(names: tuple[str, ...], kind: str) -> tuple[str, ...]:
    """The names, unless one was made from a missing value."""
    for name in names:
        if isinstance(name, Missing):
            raise InvalidNetworkError(
                f"{name} is a missing value, not the name of a {kind}",
                "Leave it out, as column.dropna().unique() does: a blank in a case means unobserved. "
                f"For a {kind} of that name, write the text {quoted(name)}.",
                value=str(name),
            )
    return names
