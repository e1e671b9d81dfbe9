"""A progress bar for long work, shown only on a terminal."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from bayesnet.inference.executor import Tick

LONG_SECONDS = 2.0


@contextmanager
def progress(total: float) -> Iterator[Tick]:
    """Gives a function to call with each amount done, or None where nobody is watching."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Eliminating variables", total=total)
        yield lambda amount: bar.advance(task, amount)
