"""From the columns of a table to variables: their states or bins, and each row's code."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from bayesnet.data.dataset import BLANK, Place, code_type, recoded
from bayesnet.data.numbers import located, with_point
from bayesnet.data.options import ID, NUMBER, TEXT_MARK, flag
from bayesnet.display import listed, quoted
from bayesnet.errors import BayesNetError, warn
from bayesnet.learning.binning import binned
from bayesnet.model.bins import OUTSIDE
from bayesnet.model.conditionals import Array
from bayesnet.model.domains import Domain, domain_of
from bayesnet.model.labels import loose
from bayesnet.model.values import is_missing, meaning, name_of, numeral

MOST_STATES = 1000
_FEW, _FEW_WHOLE = 10, 20  # so many different numbers, or whole numbers, are states
_MANY = 100  # states
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}")
_MISSING = re.compile(r"n/?a|nan|null|\?|#[a-z/0]+[!?]?")


class Labelled(NamedTuple):
    """Part of a column, as its distinct values and each row's position among them."""

    values: Sequence[Any]
    codes: Array


class Column(NamedTuple):
    """A variable's codes. One that was put into bins keeps its `numbers`, with NaN for a blank."""

    name: str
    domain: Domain
    codes: Array
    numbers: Array | None = None


class Reading(NamedTuple):
    """What is known of a column besides its cells."""

    name: str
    place: Place
    weights: Array | None
    blanks: frozenset[str] | None  # the words that mean unobserved, if any were given
    commas: bool
    order: str  # `categories` or `scale` if its values were declared in their order; otherwise empty
    bins: int | Domain | None  # what was asked for this column; 0 makes each value a state
    usual: int  # the number of bins, if it needs them and none was asked
    keeps: int = 0  # so many whole numbers are states in any event


def column_of(parts: Sequence[Labelled | Array], reading: Reading) -> Column | None:
    """None if it is all blank. Raises BayesNetError if it looks like an id or free text."""
    labelled = [own for own in parts if isinstance(own, Labelled)]
    labels: dict[Any, str] = {value: _label(value, reading) for own in labelled for value in own.values}
    names = [name for name in dict.fromkeys(labels.values()) if name]
    numbers = {name: _number(name) for name in names}
    words = [name for name in names if math.isnan(numbers[name])]
    is_dense = len(labelled) < len(parts)
    if not is_dense and (not names or all(own.codes.max(initial=BLANK) == BLANK for own in labelled)):
        return None
    is_plain = reading.bins is None and not reading.order
    is_numeric = is_dense or reading.bins or (is_plain and _mostly_numbers(names, words, reading))
    if reading.bins == 0 and not reading.order and not words:
        return _with_states(labelled, labels, sorted(names, key=lambda name: (numbers[name], name)), reading)
    if not is_numeric:
        return _with_states(labelled, labels, _in_order(names, reading), reading)
    if words:
        raise _stray(parts, labels, words[0], reading)
    if not is_dense and reading.bins is None and _are_few([*numbers.values()], parts, reading):
        same: dict[Any, list[str]] = {}
        for name in sorted(names, key=lambda name: (len(name), name)):
            same.setdefault(numeral(name) or numbers[name], []).append(name)  # 1 and 1.0 are one state
        if twins := next((own for number, own in same.items() if own[1:] and number % 1), None):
            warn(
                f"In the column {quoted(reading.name)}, these became one state: {listed(twins)}. "
                f"If they are different codes, give {_as_states(reading.name)}."
            )
        first = {name: own[0] for own in same.values() for name in own}
        labels = {value: name and first[name] for value, name in labels.items()}
        return _with_states(labelled, labels, [same[number][0] for number in sorted(same)], reading)
    cells = [
        np.array([*(numbers.get(labels[v], math.nan) for v in own.values), math.nan]).take(own.codes)
        if isinstance(own, Labelled)
        else own
        for own in parts
    ]
    return _with_bins(cells[0] if len(cells) == 1 else np.concatenate(cells), reading)


def _label(value: Any, reading: Reading) -> str:
    """A cell as the name of a state, or empty for a blank."""
    if not isinstance(value, str):
        is_whole = (
            isinstance(value, float | np.floating)
            and float(value).is_integer()
            and -(2**53) < float(value) < 2**53
        )
        text = "" if is_missing(value) else name_of(int(value) if is_whole else value)
    else:
        text = value.strip()
        text = text[1:] if re.match(f"{TEXT_MARK}[=+@-]", text) else text
    text = (reading.commas and with_point(text)) or text
    return "" if loose(text) in (reading.blanks or ()) else text


def _number(name: str) -> float:
    """NaN for a word, and for a code such as 007."""
    if re.fullmatch(r"[+-]?inf", name):
        return float(name)
    number = None if name[0] == "0" and name[1:2].isdigit() else numeral(name)
    return float(number) if number is not None and -1e308 < number < 1e308 else math.nan


def _mostly_numbers(names: Sequence[str], words: Sequence[str], reading: Reading) -> bool:
    """Whether any `words` among the names are more likely slips in a column of numbers than states."""
    if not words or (reading.blanks is None and all(_MISSING.fullmatch(loose(word)) for word in words)):
        return len(words) < len(names)
    others = [word for word in words if not NUMBER.fullmatch(word)]
    has_codes = any(word.isdigit() for word in words)
    return len(names) > _FEW_WHOLE and len(others) <= len(names) / 10 and not has_codes


def _are_few(numbers: list[float], parts: Sequence[Any], reading: Reading) -> bool:
    is_whole, rows = all(map(float.is_integer, numbers)), sum(len(own.codes) for own in parts)
    if is_whole and len(numbers) == rows > 5 and ID.fullmatch(reading.name):
        return False
    if is_whole and len(numbers) <= max(_FEW, reading.keeps):
        return True
    cases = rows if reading.weights is None else reading.weights.sum()
    return len(numbers) <= max(2, min(_FEW_WHOLE if is_whole else _FEW, cases / 2)) and all(
        map(math.isfinite, numbers)
    )


def _in_order(names: list[str], reading: Reading) -> list[str]:
    """The states. Unless they were declared, their order does not depend on that of the rows."""
    if reading.order:
        return names
    if {meaning(loose(name)) for name in names} <= {"yes", "no"}:
        return sorted(names, key=lambda name: (meaning(loose(name)) == "no", name))
    if (bins := Domain(names).bins) is not None:
        return [names[state] for state in bins.states]
    if reading.blanks is None and (odd := [name for name in names if _MISSING.fullmatch(loose(name))]):
        warn(
            f"In the column {quoted(reading.name)}, {quoted(odd[0])} became a state. If it means "
            f"unobserved, give {flag('blank', quoted(odd[0]))}."
        )
    return sorted(
        names,
        key=lambda name: (
            [own.zfill(20) if own.isdigit() else own for own in re.split(r"(\d+)", loose(name))],
            name,
        ),
    )


def _with_states(
    parts: Sequence[Labelled], labels: Mapping[Any, str], names: list[str], reading: Reading
) -> Column:
    _check_states(parts, names, reading)
    # Yes and yes are one answer. Other letters may differ for a reason, as in the genotypes Aa and AA.
    spellings: dict[object, list[str]] = {}
    for name in names:
        spellings.setdefault(_plain(name), []).append(name)
    is_truth = spellings.keys() <= {"yes", "no"} and not reading.order
    states = [max(own) for own in spellings.values()] if is_truth else names
    positions = (
        {name: states.index(max(spellings[_plain(name)])) for name in names}
        if is_truth
        else {name: state for state, name in enumerate(names)}
    )
    if (
        not is_truth
        and not reading.order
        and reading.bins is None
        and (twins := next((own for own in spellings.values() if own[1:]), None))
    ):
        warn(
            f"In the column {quoted(reading.name)}, these became different states: {listed(twins)}. "
            "If they are one, spell them alike."
        )
    codes = [
        recoded(own.codes, [positions.get(labels[value], BLANK) for value in own.values]) for own in parts
    ]
    joined = codes[0] if len(codes) == 1 else np.concatenate(codes)
    return Column(
        reading.name,
        domain_of(tuple(states), reading.order == "scale"),
        joined.astype(code_type(len(states)), copy=False),
    )


def _plain(name: str) -> object:
    return meaning(" ".join(loose(name).split()))


def _check_states(parts: Sequence[Labelled], names: list[str], reading: Reading) -> None:
    count, name, rows = len(names), reading.name, sum(len(own.codes) for own in parts)
    cases = rows if reading.weights is None else max(rows, reading.weights.sum())
    if count > MOST_STATES:
        raise no_variable(name, f"has {count:,} different values in {rows:,} rows")
    if reading.keeps or reading.bins == 0 or count <= 8:
        return
    if reading.order and count > cases / 2:  # too many, unless some are categories that no row has
        count = len({own.values[code] for own in parts for code in np.unique(own.codes) if code != BLANK})
    if not reading.order and count > _FEW_WHOLE and all(map(_DATE.match, names)):
        raise BayesNetError(
            f"The column {quoted(name)} has {count:,} different dates, and a later date would be none of its "
            "states. Turn it into a weekday, month or age, or leave it out with "
            f"{flag('ignore', quoted(name))}."
        )
    if count == cases > 8 or count > max(_FEW_WHOLE, cases / 2):
        raise no_variable(name, f"has {count:,} different values in {rows:,} rows")
    if count > _MANY and not reading.order:
        warn(
            f"The column {quoted(name)} became a variable with {count:,} states. If it is an id or free "
            f"text, give {flag('ignore', quoted(name))}. If not, {_as_states(name)} says so."
        )


def _as_states(name: str) -> str:
    return flag("bins", f"{name}=0")


def _with_bins(numbers: Array, reading: Reading) -> Column | None:
    filled = numbers[~np.isnan(numbers)]
    if not len(filled):
        return None
    if reading.bins is None and (filled[:100] == filled[:100].round()).all():
        steps, remedy = np.diff(filled), f"If it is a quantity, give it {flag('bins')}."
        if (len(steps) > _FEW_WHOLE and (steps > 0).all()) or (
            len(steps) and (np.diff(np.sort(filled)) == 1).all()
        ):
            raise no_variable(reading.name, "numbers its rows", remedy)
        if ID.fullmatch(reading.name) or reading.name.startswith("Unnamed: "):
            raise no_variable(reading.name, "has whole numbers under such a name", remedy)
    domain = (
        reading.bins
        if isinstance(reading.bins, Domain)
        else binned(numbers, reading.weights, reading.bins or reading.usual)
    )
    codes = coded(domain, numbers)
    if (outside := (codes == OUTSIDE) & ~np.isnan(numbers)).any():
        row = int(outside.argmax())
        raise BayesNetError(
            f"{reading.place(row)}, column {quoted(reading.name)}: {numbers[row]:.15g} lies in none "
            "of its bins. "
            "Widen them. An edge may be -inf or inf."
        )
    return Column(reading.name, domain, codes, None if domain is reading.bins else numbers)


def coded(domain: Domain, numbers: Array) -> Array:
    """The bin of each number. NaN is outside them all, and so a blank."""
    assert domain.bins is not None and OUTSIDE == BLANK
    return located(domain.bins, numbers).astype(code_type(len(domain.names)))


def no_variable(name: str, why: str, otherwise: str = "") -> BayesNetError:
    return BayesNetError(
        f"The column {quoted(name)} {why}, so it looks like an id or free text, from which nothing can be "
        f"learnt. Leave it out with {flag('ignore', quoted(name))}. {otherwise}".rstrip()
    )


def _stray(
    parts: Sequence[Labelled | Array], labels: Mapping[Any, str], word: str, reading: Reading
) -> BayesNetError:
    """The error for a word among numbers."""
    start, row = 0, 0
    for own in parts:
        if isinstance(own, Labelled):
            found = np.isin(
                own.codes, [code for code, value in enumerate(own.values) if labels[value] == word]
            )
            if found.any():
                row = start + int(found.argmax())
                break
        start += len(own.codes if isinstance(own, Labelled) else own)
    return no_number(reading.place(row), reading.name, word)


def no_number(place: str, name: str, word: object) -> BayesNetError:
    return BayesNetError(
        f"{place}, column {quoted(name)}: {quoted(word)} is no number, in a column of numbers. Correct it. "
        f"If it means unobserved, give {flag('blank', quoted(word))}. If the column holds codes, each "
        f"of them a state, give {_as_states(name)}."
    )
