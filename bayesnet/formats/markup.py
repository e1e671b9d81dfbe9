"""XML for XMLBIF and XDSL: elements that know their lines, and no entities but XML's own five."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from html import escape
from xml.parsers import expat

from bayesnet.display import quoted
from bayesnet.errors import InvalidNetworkError
from bayesnet.formats.scanner import MAX_DEPTH, check_parts
from bayesnet.formats.writing import without_controls

DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'
XML_NAMES = (
    "(?!\\s)[^\0-\x1f\ud800-\udfff\ufffe\uffff]+(?<!\\s)",
    "a name there holds no control character, and neither starts nor ends with a space",
)
# The text is already decoded, so the parser never sees the declaration. JavaBayes writes it in capitals.
_DECLARED = re.compile(r"\s*+<\?xml\s[^>]*+>", re.IGNORECASE)


@dataclass(slots=True)
class Element:
    """The tag and the names of attributes are in lower case, and the tag has no namespace prefix."""

    tag: str
    attributes: dict[str, str]
    line: int
    children: list[Element] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    def get(self, attribute: str) -> str:
        return self.attributes.get(attribute, "")

    def all(self, *tags: str) -> list[Element]:
        return [child for child in self.children if child.tag in tags]

    def texts(self, *tags: str) -> list[str]:
        return [child.text.strip() for child in self.children if child.tag in tags]

    def optional(self, tag: str) -> str:
        """The text of a child that may be absent, but not repeated."""
        return self.one(tag).text.strip() if self.all(tag) else ""

    def one(self, tag: str) -> Element:
        found = self.all(tag)
        if len(found) != 1:
            problem = f"<{self.tag}> has {len(found) or 'no'} <{tag}> elements"
            raise InvalidNetworkError(problem, "It needs exactly one.", line=self.line)
        return found[0]


def parse_xml(text: str) -> Element:
    """The root element. Nothing is fetched, and a file that declares an entity is refused."""
    check_parts(text.count("<") - text.count("</"), "elements")
    parser = expat.ParserCreate()
    open_elements = [Element("", {}, 0)]

    def start(tag: str, attributes: dict[str, str]) -> None:
        if len(open_elements) > MAX_DEPTH:
            problem = f"elements nest more than {MAX_DEPTH} deep"
            raise InvalidNetworkError(problem, "Close each element.", line=parser.CurrentLineNumber)
        if attributes:
            attributes = {name.lower(): value for name, value in attributes.items()}
        element = Element(tag.rpartition(":")[2].lower(), attributes, parser.CurrentLineNumber)
        open_elements[-1].children.append(element)
        open_elements.append(element)

    def refuse_entity(name: str, *_details: object) -> None:
        raise InvalidNetworkError(
            f"the file uses the XML entity {quoted(name)}, and entities are never expanded",
            "Write its text in place.",
            value=name,
            line=parser.CurrentLineNumber,
        )

    parser.buffer_text = True
    parser.specified_attributes = True  # a DTD's defaults would be copied into every element
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _tag: open_elements.pop()
    parser.CharacterDataHandler = lambda piece: open_elements[-1].pieces.append(piece)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    if declared := _DECLARED.match(text):
        text = "\n" * declared[0].count("\n") + text[declared.end() :]
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        line = text.split("\n", error.lineno)[: error.lineno][-1]
        excerpt = line[max(error.offset - 20, 0) : error.offset + 40].strip()
        near = f", near {quoted(excerpt)}" if excerpt else ""
        raise InvalidNetworkError(
            f"this is malformed XML: {expat.ErrorString(error.code)}{near}",
            "Correct it, or export the file again.",
            line=error.lineno,
        ) from None
    return open_elements[0].children[0]


def content(text: str) -> str:
    """Text as it goes between tags."""
    return escape(without_controls(text), quote=False).replace("\r", "&#13;")


def attribute(text: str) -> str:
    """Text as the value of an attribute, with its quotes."""
    return '"' + content(text).replace('"', "&quot;").replace("\n", "&#10;").replace("\t", "&#9;") + '"'
