"""Networks in files: a module per format, chosen by extension and imported when first needed."""

from __future__ import annotations

import gzip
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from os import PathLike

from bayesnet import files, outputs
from bayesnet.display import printable, quoted
from bayesnet.errors import BayesNetError, InvalidNetworkError, warn
from bayesnet.model.graph import Model

LineOf = Callable[[tuple[str | int, ...]], int | None]

SCENARIO_EXTENSIONS = (".yaml", ".yml", ".json")
# Each of these modules has `read(text) -> Draft`.
_READERS = {
    ".bif": "bif",
    ".xml": "xmlbif",
    ".xmlbif": "xmlbif",
    ".bifxml": "xmlbif",
    ".net": "hugin",
    ".hugin": "hugin",
    ".oobn": "hugin",
    ".xdsl": "xdsl",
    ".dne": "netica",
    ".dnet": "netica",
    ".uai": "uai",
}
READ_EXTENSIONS = (*SCENARIO_EXTENSIONS, *_READERS)
# Each of these has `write(model) -> Iterator[str]`, which yields lines.
_WRITERS = {
    ".yaml": "yaml_writer",
    ".yml": "yaml_writer",
    ".json": "json_writer",
    ".bif": "bif_writer",
    ".xml": "xmlbif",
    ".xmlbif": "xmlbif",
    ".bifxml": "xmlbif",
    ".net": "hugin",
    ".xdsl": "xdsl_writer",
}


@dataclass(frozen=True)
class Document:
    """A model, and the way back to the lines of its file."""

    model: Model
    file: str
    line_of: LineOf

    def locating(self) -> AbstractContextManager[None]:
        """Fills in the file and line of an InvalidNetworkError raised inside the block."""
        return _locating(self.file, self.line_of)


@contextmanager
def _locating(file: str, line_of: LineOf) -> Iterator[None]:
    try:
        yield
    except InvalidNetworkError as error:
        if error.file is None:
            error.file = file
            error.line = error.line or (line_of(error.path) if error.path else None)
        raise


def extension_of(path: str | PathLike[str]) -> str:
    """The extension that names a file's format.

    >>> extension_of("nets/Alarm.BIF.gz")
    '.bif'
    """
    return os.path.splitext(os.fspath(path).lower().removesuffix(".gz"))[1]


def read(path: str | PathLike[str]) -> Document:
    """The network in a file. Raises InvalidNetworkError."""
    file, extension = printable(os.fspath(path)), extension_of(path)
    # A path without an extension, such as a pipe, is a scenario.
    known = extension in ("", *READ_EXTENSIONS)
    if not known and os.path.isfile(path):
        raise InvalidNetworkError(
            f"the extension {quoted(extension)} names no format that bayesnet reads",
            f"Use one of {_choices({**_WRITERS, **_READERS})}.",
            value=extension,
            file=file,
        )
    text = files.read_text(path)
    return (
        _read_import(text, file, _READERS[extension]) if extension in _READERS else _read_scenario(text, file)
    )


def _read_scenario(text: str, file: str) -> Document:
    from bayesnet.formats.yaml_reader import line_of, parse
    from bayesnet.language.builder import build_model

    lines = partial(line_of, text)
    with _locating(file, lines):
        return Document(build_model(parse(text)), file, lines)


def _read_import(text: str, file: str, module: str) -> Document:
    with _locating(file, lambda _path: None):
        draft = import_module(f"{__name__}.{module}").read(text)
    with _locating(file, draft.line_of):
        model = draft.build()
    for doubt in draft.doubts:
        warn(f"{file}: {doubt}")
    return Document(model, file, draft.line_of)


def write(model: Model, path: str | PathLike[str]) -> None:
    """Save a model, whole or not at all, in the format that the extension names. Raises BayesNetError."""
    file, extension = printable(os.fspath(path)), extension_of(path)
    if extension not in _WRITERS:
        raise BayesNetError(f"{file} names no format that bayesnet writes. Use one of {_choices(_WRITERS)}.")
    content = bytearray()
    with _locating(file, lambda _path: None):
        for line in import_module(f"{__name__}.{_WRITERS[extension]}").write(model):
            content += f"{line}\n".encode()
            if len(content) > files.MAX_FILE_BYTES:
                raise InvalidNetworkError(
                    f"the file would pass the limit of {files.MAX_FILE_BYTES >> 20} MiB and not load again",
                    "Scenario YAML keeps rules and gates short; any network can be pickled.",
                )
    with outputs.whole(path) as temporary:
        zipped = file.lower().endswith(".gz")
        temporary.write_bytes(gzip.compress(content, compresslevel=6, mtime=0) if zipped else content)


def _choices(extensions: Mapping[str, str]) -> str:
    return f"{', '.join(extensions)}, with or without .gz"
