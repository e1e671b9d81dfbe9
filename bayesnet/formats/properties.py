"""Titles, descriptions and findings in the free-form properties of BIF and XMLBIF."""

from __future__ import annotations

import re
from collections.abc import Iterable
from urllib.parse import unquote

from bayesnet.formats.draft import Draft, Node

_NOTE = re.compile(r"(?is)(title|label|description|detailed|source|observed)(_encoded)?\b\s*+=?\s*+(.*)")
_SYNONYMS = {"label": "title", "detailed": "description"}


def notes_in(properties: Iterable[str]) -> dict[str, str]:
    """The title, description, source and observed state; each is empty unless a property gives it.

    >>> notes_in(["position = (1, 2)", "label = Rain", "description_encoded = a%0Ab"])
    {'title': 'Rain', 'description': 'a\\nb', 'source': '', 'observed': ''}
    """
    notes = dict.fromkeys(("title", "description", "source", "observed"), "")
    for note in filter(None, map(_NOTE.match, properties)):
        name = note[1].lower()
        notes[_SYNONYMS.get(name, name)] = unquote(note[3]) if note[2] else note[3]
    return notes


def annotate(draft: Draft, node: Node, properties: Iterable[str]) -> None:
    """Take a variable's title, description and saved finding from its properties."""
    notes = notes_in(properties)
    node.title, node.description = notes["title"], notes["description"]
    if notes["observed"]:
        draft.saved.observe(node.name, node.domain, notes["observed"])
