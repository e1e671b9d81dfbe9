"""Following long work: a function to tell, and a bar that is shown only on a terminal."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[float], object]  # takes the share of a job that is done


def unwatched(_share: float) -> None:
    """The Progress of a job that nobody follows."""


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """The Progress of the part of a job that lies between these shares of it."""
    return lambda share: progress(start + share * (end - start))


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """A Progress that draws a bar if standard error is a terminal."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield unwatched
        return
    from rich.console import Console
    from rich.progress import Progress as Bar

    with Bar(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=1)
        yield lambda share: bar.update(task, completed=share)
