"""The check that every command makes before it writes anything."""

from __future__ import annotations

from collections.abc import Iterable

import click

from bayesnet.formats.bundled import resolve
from bayesnet.outputs import AnyPath, protect_inputs


def protect(outputs: Iterable[AnyPath], *inputs: AnyPath) -> None:
    """Refuse an output that would replace the running command's network files, or one of `inputs`."""
    arguments = click.get_current_context().params
    networks = arguments.get("files") or [arguments["file"]]
    protect_inputs(outputs, [*map(resolve, networks), *inputs])
