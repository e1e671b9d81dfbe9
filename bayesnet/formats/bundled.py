"""The scenarios that ship with the package."""

from __future__ import annotations

import os
from pathlib import Path

from bayesnet.display import quoted
from bayesnet.errors import BayesNetError
from bayesnet.model.labels import Labels

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel has them inside the package, and a checkout beside it.
_FOLDER = _PACKAGE / "scenarios" if (_PACKAGE / "scenarios").is_dir() else _PACKAGE.parent / "scenarios"


def bundled_names() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.yaml"))


def bundled_path(name: str) -> Path:
    """The file of the bundled scenario with this name. Raises UnknownNameError."""
    names = Labels(bundled_names())
    return _FOLDER / f"{names.names[names.position(_spelt(name), 'a bundled scenario')]}.yaml"


def resolve(file: str | os.PathLike[str]) -> Path:
    """The path, unless no file is there and it is the bare name of a bundled scenario."""
    path = Path(file)
    if os.path.isfile(path) or path.suffix or path.name != os.fspath(file):
        return path
    names = Labels(bundled_names())
    if names.find(_spelt(path.name)) is not None:
        return bundled_path(path.name)
    if os.path.exists(path):
        return path
    remedy = names.unknown(path.name, "").remedy
    raise BayesNetError(f"{quoted(path.name)} is neither a file nor a bundled scenario. {remedy}")


def _spelt(name: object) -> str:
    return str(name).strip().replace("-", "_").replace(" ", "_")
