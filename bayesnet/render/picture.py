"""A graph in DOT that can be saved in several formats or shown in a notebook."""

from __future__ import annotations

import math
import re
from functools import cached_property
from pathlib import Path

from bayesnet.display import encodable, quoted
from bayesnet.errors import BayesNetError, warn
from bayesnet.outputs import AnyPath, whole
from bayesnet.render.renderer import render

MAX_PNG_PIXELS = 64_000_000
MAX_PNG_SIDE = 30_000  # Cairo stops at 32,767
MAX_PDF_INCHES = 199  # PDF readers stop at 200
_PIXELS_PER_POINT = 2
_LEGIBLE_PIXELS_PER_POINT = 0.7


class Picture:
    """A drawing, laid out when first needed. `dot` is its source."""

    formats: tuple[str, ...] = ("svg", "png", "pdf", "dot")

    def __init__(self, dot: str, summary: str = "") -> None:
        self.dot = dot
        self._summary = summary

    @cached_property
    def svg(self) -> str:
        """The SVG document. The same input gives the same text."""
        drawn = self._render("svg").decode()
        # The preamble names a DTD on the web, and would be in the way inside an HTML page.
        return drawn[drawn.index("<svg") :]

    def save(self, path: AnyPath) -> None:
        """Write the picture, whole or not at all, in the format that the extension names."""
        form = self.format_of(path)
        content = self.svg.encode() if form == "svg" else self._render(form)
        with whole(Path(path)) as temporary:
            temporary.write_bytes(content)

    @classmethod
    def format_of(cls, path: AnyPath) -> str:
        """The format that a file's extension names. Raises BayesNetError if it is none of `formats`."""
        extension = Path(path).suffix[1:].lower()
        form = {"gv": "dot", "htm": "html"}.get(extension, extension)
        if form not in cls.formats:
            endings = ", ".join(f".{known}" for known in cls.formats)
            raise BayesNetError(f"{quoted(str(path))} names no picture format. End it with one of: {endings}")
        return form

    def _render(self, form: str) -> bytes:
        if form == "png":
            return self._png()
        if form == "pdf":
            return render(_with_attribute(self.dot, f'size="{MAX_PDF_INCHES}"'), "pdf")
        return render(self.dot, "svg") if form == "svg" else self.dot.encode()

    def _png(self) -> bytes:
        placed = render(self.dot, "dot").decode()
        corner = re.findall(r'\bbb="[^,]+,[^,]+,([^,]+),([^",]+)"', placed)[0]
        width, height = (float(side) + 72 for side in corner)  # with room for the padding
        scale = min(
            _PIXELS_PER_POINT, MAX_PNG_SIDE / max(width, height), math.sqrt(MAX_PNG_PIXELS / (width * height))
        )
        if scale < _LEGIBLE_PIXELS_PER_POINT:
            warn(
                f"The PNG is shrunk to {width * scale:,.0f} × {height * scale:,.0f} pixels, where its text "
                "is too small to read. Save it as SVG or PDF, or focus on a few variables."
            )
        return render(_with_attribute(placed, f'dpi="{72 * scale:.3f}"'), "png", layout="nop2")

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return encodable(f"<{type(self).__name__}{': ' if self._summary else ''}{self._summary}>")


def _with_attribute(dot: str, attribute: str) -> str:
    return f"{dot[: dot.rindex('}')]}\t{attribute}\n}}\n"
