"""Reading a user's file as text."""

from __future__ import annotations

import gzip
import os
import re
import zlib
from os import PathLike

from bayesnet.display import quoted
from bayesnet.errors import InvalidNetworkError, reason_of

MAX_FILE_BYTES = 256 * 2**20
_CODECS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
# Matches the encoding that an XML file declares, unless it is Unicode, ASCII or Latin-1. Tools declare
# those whatever they really write, so the encoding of such a file is detected instead.
_XML_ENCODING = re.compile(
    rb"""\s*+<\?xml\s[^>]*?encoding\s*+=\s*+["'](?!utf|us-ascii|iso-8859-1\b|windows-1252)([\w.:-]+)""",
    re.IGNORECASE,
)


def encoding_of(content: bytes | bytearray) -> str | None:
    """The codec of some text: Unicode, or else Windows-1252."""
    from charset_normalizer import from_bytes

    # chunk_size=0 turns the library's statistical guessing off. The first codec that can decode the
    # content wins, so UTF-8 is never misread.
    match = from_bytes(
        content, steps=1, chunk_size=0, cp_isolation=_CODECS, preemptive_behaviour=False
    ).best()
    return match.encoding if match else None


def read_text(path: str | PathLike[str]) -> str:
    """The text of a file, gzipped or not, with Unix line ends. Raises InvalidNetworkError."""
    file = os.fspath(path)
    text = _decoded(_read_bytes(file), file)
    if text is None or "\0" in text:
        problem = "this is a binary file, or text in an unknown encoding"
        raise InvalidNetworkError(problem, "Save it as UTF-8 text.", file=file)
    if not text or text.isspace():
        raise InvalidNetworkError("the file is empty", "`bayesnet new` writes one to start from.", file=file)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _decoded(content: bytearray, file: str) -> str | None:
    declared = _XML_ENCODING.match(content)
    if not declared or content.isascii():
        encoding = encoding_of(content)
        return encoding and content.decode(encoding).removeprefix("\ufeff")
    encoding = declared[1].decode()
    try:
        return content.decode(encoding)
    except (LookupError, UnicodeError) as error:
        fault = "is unknown" if isinstance(error, LookupError) else "its text is not in"
        raise InvalidNetworkError(
            f"the file declares the encoding {quoted(encoding)}, which {fault}",
            "Save it as UTF-8, and declare that.",
            value=encoding,
            file=file,
            line=1,
        ) from None


def _read_bytes(file: str) -> bytearray:
    content = bytearray()
    try:
        with open(file, "rb") as raw:
            stream = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
            while len(content) <= MAX_FILE_BYTES and (chunk := stream.read(2**20)):
                content += chunk
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InvalidNetworkError(
            f"the gzipped file is damaged ({error})", "Fetch or compress it again.", file=file
        ) from None
    except (OSError, ValueError) as error:
        raise InvalidNetworkError(
            f"the file cannot be read ({reason_of(error)})", "Check the path.", file=file
        ) from error
    if len(content) > MAX_FILE_BYTES:
        raise InvalidNetworkError(
            f"the file holds more than the limit of {MAX_FILE_BYTES >> 20} MiB of text",
            "Build a network of this size in Python, with Network.from_dict.",
            file=file,
        )
    return content
