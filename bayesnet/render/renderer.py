"""Running Graphviz: the copy inside pygraphviz, or else the system's `dot`."""

from __future__ import annotations

import os
import re
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import graphviz

from bayesnet.errors import BayesNetError

# The library keeps its state in globals.
_ONE_AT_A_TIME = threading.Lock()
_CHATTER = re.compile(rb"^(Warning: |Fontconfig |in label of |\n\(.*Pango-WARNING).*\n", re.MULTILINE)


def render(dot: str, form: str, layout: str = "dot") -> bytes:
    """DOT as one of Graphviz's output formats. Raises BayesNetError if there is no Graphviz."""
    try:
        import pygraphviz
    except ImportError as error:
        return _render_by_program(dot, form, layout, error)
    with _ONE_AT_A_TIME, _without_chatter():
        graph = pygraphviz.AGraph().from_string(dot)
        # Naming the layout as `prog` would print a remark about any graph of over 1,000 nodes.
        graph.has_layout = True
        try:
            output: bytes = graph.draw(format=form, args=f"-K{layout}")
        except ValueError as error:
            raise _failed(form, error) from None
        finally:
            graph.close()
    return output


def _render_by_program(dot: str, form: str, layout: str, cause: ImportError) -> bytes:
    program, keep = ("neato", 2) if layout == "nop2" else (layout, None)
    try:
        output: bytes = graphviz.pipe(program, form, dot.encode(), neato_no_op=keep, quiet=True)
    except graphviz.ExecutableNotFound:
        raise BayesNetError(
            f"Drawing needs Graphviz, but pygraphviz could not be imported ({cause}) and there is no "
            "`dot` on the PATH. Install Graphviz: `apt install graphviz`, `brew install graphviz` or "
            "`winget install graphviz`. A .dot file can be saved without it."
        ) from None
    except graphviz.CalledProcessError as error:
        raise _failed(form, error) from None
    return output


def _failed(form: str, error: Exception) -> BayesNetError:
    return BayesNetError(f"Graphviz could not make the {form.upper()} ({error}). Try SVG, or draw less.")


@contextmanager
def _without_chatter() -> Iterator[None]:
    """Drop the remarks that Graphviz and its font libraries write straight to standard error.

    Whatever else arrives meanwhile, such as another thread's message, is passed on.
    """
    try:
        descriptor = os.dup(2)
    except OSError:  # standard error is closed, as in a daemon, so there is nothing to filter
        yield
        return
    with open(descriptor, "wb", buffering=0) as terminal, tempfile.TemporaryFile() as captured:
        os.dup2(captured.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(descriptor, 2)
            captured.seek(0)
            with suppress(OSError):  # a failure to pass messages on must not lose the picture
                terminal.write(_CHATTER.sub(b"", captured.read()))
