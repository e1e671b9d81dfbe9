"""Titles and descriptions in the free-form properties of BIF and XMLBIF."""

from __future__ import annotations

import re
from collections.abc import Iterable
from urllib.parse import unquote

_NOTE = re.compile(r"(title|label|description|detailed|source)(_encoded)?\b\s*+=?\s*+(.*)", re.I | re.DOTALL)
_SYNONYMS = {"label": "title", "detailed": "description"}


def notes_in(properties: Iterable[str]) -> dict[str, str]:
    """The title, description and source; each is empty unless a property gives it.

    >>> notes_in(["position = (1, 2)", "label = Rain", "description_encoded = a%0Ab"])
    {'title': 'Rain', 'description': 'a\\nb', 'source': ''}
    """
    notes = dict.fromkeys(("title", "description", "source"), "")
    for note in filter(None, map(_NOTE.match, properties)):
        name = note[1].lower()
        notes[_SYNONYMS.get(name, name)] = unquote(note[3]) if note[2] else note[3]
    return notes
