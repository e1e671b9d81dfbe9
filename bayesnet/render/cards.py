"""One variable's card: what it says, and that as a Graphviz HTML-like label."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

from bayesnet.display import Probability, percent
from bayesnet.inference.summary import Summary, is_numeric
from bayesnet.model.variable import Variable
from bayesnet.render import theme
from bayesnet.render.folding import Line
from bayesnet.render.tables import Table
from bayesnet.render.theme import styled, wrap
from bayesnet.render.view import View, share

if TYPE_CHECKING:
    from bayesnet.decisions.prospects import Prospects

NAME_WIDTH = 28
STATE_WIDTH = 22
NOTE_WIDTH = 64
_BAR = 100
_MOST_CLAUSES = 5
BARE = 'border="0" cellspacing="0" cellpadding="0"'


class Look(NamedTuple):
    text: str
    bar: str
    border: str
    fill: str
    pen: float = 1.6


PLAIN = Look(theme.INK, theme.SLATE, theme.BORDER, theme.PAPER, 1)
# The first of a card's roles in this order sets its look.
LOOKS = {
    "intervened": Look(theme.PURPLE, theme.PURPLE, theme.PURPLE, theme.PURPLE_TINT),
    "observed": Look(theme.AMBER, theme.GOLD, theme.AMBER, theme.AMBER_TINT),
    "partly observed": Look(theme.AMBER, theme.GOLD, theme.AMBER, theme.AMBER_TINT),
    "uncertain": Look(theme.GREEN, theme.GREEN, theme.GREEN, theme.GREEN_TINT),
    "asked": Look(theme.BLUE, theme.BLUE, theme.BLUE, theme.BLUE_TINT, 2),
    "decision": Look(theme.INK, theme.INK, theme.INK, theme.PAPER),
    "moved most": Look(theme.INK, theme.INK, theme.INK, theme.PAPER, 3),
    "unchanged": Look(theme.MUTED, theme.SLATE, theme.BORDER, theme.PAPER, 1),
}


class Row(NamedTuple):
    name: str
    now: Probability
    before: Probability | None
    value: str
    fraction: str
    was: str
    best: bool
    worth: str = ""  # of a choice


class Card(NamedTuple):
    name: str
    roles: list[str]
    rows: list[Row]
    figures: str
    policy: Sequence[str] = ()

    @property
    def look(self) -> Look:
        return LOOKS[self.roles[0]] if self.roles else PLAIN


def figures(variable: Variable, belief: Sequence[Probability]) -> str:
    """The mean and sd of a numeric variable, or else just its unit."""
    found = Summary(variable, belief).lines() if is_numeric(variable.domain) else []
    return wrap(found[0] if found else variable.unit and f"in {variable.unit}", NOTE_WIDTH, 1)[0]


def card(own: Variable, variable: int, shown: Sequence[Line], view: View, asked: bool, moved: bool) -> Card:
    """What the card of `variable` says in one view."""
    now, before = view.now[variable], view.before[variable] if view.before else None
    evidence = view.evidence
    observed = isinstance(evidence.given.get(variable), int)
    forced = isinstance(evidence.do.get(variable), int)
    settled = observed or forced
    is_open = own.is_decision and variable not in evidence.do
    unchanged = before is not None and not settled and all(map(_same, now, before, strict=True))
    roles = {
        "intervened": variable in evidence.do,
        "observed": observed,
        "partly observed": variable in evidence.given and not observed,
        "uncertain": variable in evidence.likelihood,
        "asked": asked,
        "decision": is_open,
        "moved most": moved,
        "unchanged": unchanged and not is_open,
    }
    top = max(now)
    leaders = [state for state, p in enumerate(now) if _same(p, top)]
    rows = []
    for line in shown:
        p, q = share(now, line.states), None if before is None else share(before, line.states)
        value = percent(p) if p else "" if settled else "never" if is_open else "ruled out"
        # The thin bars may include the intervention. Calling the forced state "unchanged" would mislead.
        was = "" if q is None or unchanged or not value or (forced and q == 1) else _was(p, q)
        rows.append(
            Row(line.name, p, q, value, _fraction(p), was, line.states == leaders and len(leaders) == 1)
        )
    found = Card(own.name, [role for role, holds in roles.items() if holds], rows, figures(own, now))
    return _with_prospects(found, variable, shown, view.prospects) if is_open and view.prospects else found


def _with_prospects(own: Card, decision: int, shown: Sequence[Line], prospects: Prospects) -> Card:
    """An open decision's card, with what each choice is worth, and any policy of more than one choice."""
    from bayesnet.decisions.policy import Policy

    options, policy = prospects.options.get(decision), Policy(prospects.solution, decision)
    clauses = policy.clauses() if policy.depends_on or len(policy.to_dict()["rows"][0]["best"]) > 1 else []
    rows = [
        row._replace(
            worth="EU " + "≤ " * (len(line.states) > 1) + max(options[s] for s in line.states).brief(),
            best=row.now == 1,
        )
        if options
        else row
        for row, line in zip(own.rows, shown, strict=True)
    ]
    clauses = [*clauses[:_MOST_CLAUSES], *["…"] * (len(clauses) > _MOST_CLAUSES)]
    lines = [line for clause in clauses for line in wrap(clause, NOTE_WIDTH * 3 // 4, 3)]
    return own._replace(rows=rows, policy=lines)


def label(own: Card, series: Sequence[Card], table: Table | None) -> str:
    """The card as a label. It is as large as any in its `series`, so that all steps get the same layout."""
    look = own.look
    rows = [row for other in series for row in other.rows]
    reserve = len(series) > 1
    columns = [
        (field, size, room((getattr(row, field) for row in rows), size) if reserve else 0)
        for field, size in (("value", 12), ("fraction", 10), ("was", 10), ("worth", 12))
        if any(getattr(row, field) for row in rows)
    ]
    compared = any(row.before is not None for row in rows)
    roles_room = room((", ".join(other.roles) for other in series), 10) if reserve else 0
    heading = (
        f'<table {BARE}><tr><td align="left" balign="left">'
        f"{styled(wrap(own.name, NAME_WIDTH), 14, look.text, bold=True)}</td>"
        f'<td align="right" width="{roles_room}">{styled(" " + ", ".join(own.roles), 10, look.text)}</td>'
        "</tr></table>"
    )
    span = f'colspan="{2 + len(columns)}"'
    markup = [f"<tr><td {span}>{heading}</td></tr>"]
    for row in own.rows:
        name = styled(wrap(row.name, STATE_WIDTH), 12, theme.INK if row.now else theme.MUTED)
        cells = [f'<td align="left" balign="left">{name}</td>', f"<td>{_bars(row, look, compared)}</td>"]
        for field, size, width in columns:
            colour = theme.INK if (row.now and field != "was") or field == "worth" else theme.MUTED
            text = styled(getattr(row, field), size, colour, bold=row.best and field in ("value", "worth"))
            cells.append(f'<td align="right" width="{width}" height="22">{text}</td>')
        markup.append(f"<tr>{''.join(cells)}</tr>")
    if any(other.figures for other in series):
        width = room((other.figures for other in series), 11) if reserve else 0
        markup.append(
            f'<tr><td {span} align="left" width="{width}" height="20">{styled(own.figures, 11)}</td></tr>'
        )
    for number in range(max(len(other.policy) for other in series)):
        width = room((line for other in series for line in other.policy), 12) if reserve else 0
        line = styled("".join(own.policy[number : number + 1]), 12, bold=True)
        markup.append(f'<tr><td {span} align="left" width="{width}" height="20">{line}</td></tr>')
    if table is not None:
        markup.append(f'<tr><td {span} align="left">{styled(table.heading, 10, theme.MUTED)}</td></tr>')
        if table.rows:
            markup.append(f"<tr><td {span}>{grid(table)}</td></tr>")
    return f'<<table border="0" cellspacing="0" cellpadding="3">{"".join(markup)}</table>>'


def room(texts: Iterable[str], size: float) -> int:
    """A width in points that holds the longest of the texts, even in a broad font."""
    return math.ceil(size * (0.65 * max(map(len, texts)) + 1.2))


def _was(now: Probability, before: Probability) -> str:
    """The note on the earlier value. It is empty if rounding hides the change, to avoid "5% was 5%"."""
    if _same(now, before):
        return "unchanged"
    return "" if percent(now) == percent(before) else f"was {percent(before)}"


def _same(p: Probability, q: Probability) -> bool:
    if isinstance(p, Fraction) and isinstance(q, Fraction):
        return p == q
    return math.isclose(p, q, rel_tol=1e-10)


def _fraction(p: Probability) -> str:
    """The exact value, where it is short and the percentage is rounded."""
    return str(p) if isinstance(p, Fraction) and p.denominator < 1000 and 1000 % p.denominator else ""


def _bars(row: Row, look: Look, compared: bool) -> str:
    track = theme.TRACK if look.fill == theme.PAPER else theme.PAPER
    bars = [_bar(row.now, 10, look.bar, track)]
    if compared:
        bars += [_bar(0, 1, "none", "none"), _bar(row.before or 0, 3, theme.PRIOR, "none")]
    stack = "".join(f"<tr><td>{bar}</td></tr>" for bar in bars)
    height = 14 if compared else 10
    return f'<table {BARE} fixedsize="true" width="{_BAR}" height="{height}">{stack}</table>'


def _bar(p: Probability, height: int, colour: str, track: str) -> str:
    # Only what is impossible has no bar, and only what is certain a full one.
    filled = min(max(round(_BAR * p), 1 if p else 0), _BAR if p == 1 else _BAR - 1)
    cells = (
        f'<td width="{width}" height="{height}"'
        + ("></td>" if fill == "none" else f' bgcolor="{fill}"></td>')
        for width, fill in ((filled, colour), (_BAR - filled, track))
        if width
    )
    return f"<table {BARE}><tr>{''.join(cells)}</tr></table>"


def grid(table: Table) -> str:
    rows = []
    for number, row in enumerate(table.rows):
        cells = (
            f'<td align="{"left" if column < table.conditions else "right"}" '
            f'bgcolor="{theme.PAPER if number else theme.TRACK}">'
            f"{styled(wrap(text, STATE_WIDTH), 10, bold=not number)}</td>"
            for column, text in enumerate(row)
        )
        rows.append(f"<tr>{''.join(cells)}</tr>")
    return (
        f'<table border="0" cellborder="1" cellspacing="0" cellpadding="3" color="{theme.BORDER}">'
        f"{''.join(rows)}</table>"
    )
