"""Headings, sentences and tables, written once and shown as text or in a notebook."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from bayesnet.display import encodable, html_table, html_text, printable, text_table
from bayesnet.tabular import Tabular

_WIDTH = 92
_SIGN = re.compile(" ([=≠×/]) ")


class Heading(NamedTuple):
    text: str


class Table(NamedTuple):
    """The first row is the header; `align` has a `<` or `>` per column."""

    rows: Sequence[Sequence[str]]
    align: str


Block = Heading | Table | str


def as_text(blocks: Iterable[Block]) -> str:
    """Whatever follows a heading is indented under it."""
    lines: list[str] = []
    indent = ""
    for block in blocks:
        if isinstance(block, Heading):
            lines += ["", printable(block.text)]
            indent = "  "
        elif isinstance(block, Table):
            lines += textwrap.indent(text_table(*block), indent + "  ").splitlines()
        else:
            # NUL, which printable text never holds, replaces the spaces around a sign so no line ends there.
            wrapped = textwrap.wrap(
                _SIGN.sub("\0\\1\0", printable(block)),
                _WIDTH - len(indent),
                break_long_words=False,
                break_on_hyphens=False,
            )
            lines += [indent + line.replace("\0", " ") for line in wrapped]
    return encodable("\n".join(lines).lstrip("\n"))


def as_html(blocks: Iterable[Block]) -> str:
    def element(block: Block) -> str:
        if isinstance(block, Heading):
            return f"<h4>{html_text(block.text)}</h4>"
        return html_table(*block, header=True) if isinstance(block, Table) else f"<p>{html_text(block)}</p>"

    return f"<div>{''.join(map(element, blocks))}</div>"


class Report(Tabular):
    """A result that shows its `blocks` wherever it is displayed."""

    note: str  # a sentence that names any findings that came after an intervention; otherwise empty

    def blocks(self) -> Iterable[Block]:
        raise NotImplementedError

    def _note_json(self) -> dict[str, Any]:
        return {"note": self.note} if self.note else {}

    def __repr__(self) -> str:
        return as_text(self.blocks())

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(repr(self))

    def _repr_html_(self) -> str:
        return as_html(self.blocks())
