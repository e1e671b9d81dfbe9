"""Following long work: a function to tell, and a bar that is shown only on a terminal."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bayesnet.inference.executor import Tick

LONG_SECONDS = 2.0

Progress = Callable[[float], object]  # takes the share of a job that is done


def unwatched(_share: float) -> None:
    """The Progress of a job that nobody follows."""


@contextmanager
def progress(total: float) -> Iterator[Tick]:
    """Gives a function to call with each amount done, or None where nobody is watching."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress as Bar

    with Bar(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Eliminating variables", total=total)
        yield lambda amount: bar.advance(task, amount)
