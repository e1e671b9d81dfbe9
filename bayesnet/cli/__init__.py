"""The `bayesnet` command. Each subcommand's module is imported only when it runs."""

from __future__ import annotations

import io
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from itertools import takewhile
from typing import Any, NamedTuple

import click

from bayesnet import __version__
from bayesnet.display import STAND_INS, printable
from bayesnet.errors import BayesNetError
from bayesnet.model.labels import Labels

UNMET = 1
BAD_INPUT = 2
INTERRUPTED = 130
PIPE_CLOSED = 141

_WANTS_JSON = "bayesnet.json"
_ERROR_FIELDS = ("file", "line", "path", "remedy", "suggestions", "findings", "estimate", "limit")


class Entry(NamedTuple):
    module: str
    attribute: str
    summary: str


COMMANDS = {
    "run": Entry("run", "run", "Answer a file's questions, check each expect, draw each."),
    "query": Entry("query", "query", "Print posteriors, a joint or the most probable states."),
    "decide": Entry("decide", "decide", "Find the best policy and its expected utility."),
    "draw": Entry("draw", "draw", "Draw the network with its posteriors."),
    "explain": Entry("analysis", "explain", "Show why: Bayes' theorem, odds, frequencies, steps."),
    "next": Entry("analysis", "next_observations", "Rank what to observe next."),
    "sensitivity": Entry("analysis", "sensitivity", "Rank the numbers that an answer depends on."),
    "sweep": Entry("analysis", "sweep", "Follow an answer as one parameter varies."),
    "independent": Entry("analysis", "independent", "Say whether the arrows make variables independent."),
    "plan": Entry("query", "plan", "Print what a query would cost, without running it."),
    "score": Entry("cases", "score", "Add posteriors to each row of a file of cases."),
    "track": Entry("cases", "track", "Filter, smooth or forecast a file with a row per step."),
    "sample": Entry("cases", "sample", "Draw random cases."),
    "fit": Entry("cases", "fit", "Learn the tables from cases."),
    "learn": Entry("learning", "learn", "Learn a whole network from cases: states, arrows, tables."),
    "evaluate": Entry("learning", "evaluate", "Measure how well a network predicts one variable."),
    "show": Entry("show", "show", "Print tables with their labels."),
    "convert": Entry("convert", "convert", "Write a network in another format."),
    "check": Entry("check", "check", "Check that files are valid and each expect holds."),
    "list": Entry("starting", "list_scenarios", "List the bundled scenarios."),
    "new": Entry("starting", "new", "Write a starter scenario to edit."),
    "schema": Entry("starting", "schema", "Print a JSON Schema of scenario files, for editors."),
}


def complain(message: object, kind: str = "Error") -> None:
    """Print one message on standard error."""
    click.echo(f"{kind}: " + "\n".join(map(printable, str(message).split("\n"))), err=True)


def error_json(error: BaseException) -> dict[str, Any]:
    """An error as `--json` prints it: the message, its class, and those of its fields that have a value."""
    message = error.format_message() if isinstance(error, click.ClickException) else str(error)
    kind = "UsageError" if isinstance(error, click.ClickException) else type(error).__name__
    fields = {name: value for name in _ERROR_FIELDS if (value := getattr(error, name, None))}
    return {"ok": False, "error": message, "kind": kind, **fields}


@contextmanager
def _errors_as_json(wanted: bool) -> Iterator[None]:
    try:
        yield
    except (BayesNetError, click.ClickException) as error:
        if wanted:
            from bayesnet.cli.options import print_json

            print_json(error_json(error))
        raise


@contextmanager
def _system_errors() -> Iterator[None]:
    """Turns a MemoryError or an OSError, other than a closed pipe, into a BayesNetError."""
    try:
        yield
    except MemoryError:
        raise BayesNetError("The machine ran out of memory. Ask for less, or lower --memory-limit.") from None
    except BrokenPipeError:
        raise
    except OSError as error:
        raise BayesNetError(f"{error.filename}: {error.strerror}" if error.filename else error) from error


class _Terminated(KeyboardInterrupt):
    """A signal to stop, which unwinds the command as Ctrl-C does. Its argument is the signal's number."""


def _terminate(number: int, _frame: object) -> None:
    # `timeout` sends its signal twice, and the second must not cut the cleaning up short.
    if not isinstance(sys.exception(), KeyboardInterrupt):
        raise _Terminated(number)


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Makes SIGTERM and SIGHUP stop the command as Ctrl-C does, so that temporary files are removed.

    Only the main thread can handle signals. One that is already handled or ignored, as by nohup, stays so.
    """
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    in_main = threading.current_thread() is threading.main_thread()
    ours = [number for number in numbers if in_main and signal.getsignal(number) == signal.SIG_DFL]
    try:
        for number in ours:
            signal.signal(number, _terminate)
        yield
    finally:
        for number in ours:
            signal.signal(number, signal.SIG_DFL)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            if ctx.resilient_parsing:
                return None
            ctx.fail(str(Labels(COMMANDS).unknown(cmd_name, "a command")))
        module, attribute, _ = COMMANDS[cmd_name]
        command: click.Command = getattr(import_module(f"{__name__}.{module}"), attribute)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, entry.summary) for name, entry in COMMANDS.items()])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Look for --json in the raw arguments, since a usage error is raised before options are parsed.
        ctx.meta[_WANTS_JSON] = "--json" in takewhile(lambda word: word != "--", args)
        with _errors_as_json(ctx.meta[_WANTS_JSON]):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        _never_fail_to_encode()
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_where, **_named: complain(message, "Warning")
            try:
                with _unwinding_on_signals(), _errors_as_json(ctx.meta[_WANTS_JSON]), _system_errors():
                    return super().invoke(ctx)
            except BayesNetError as error:
                complain(error)
                status = BAD_INPUT
            except BrokenPipeError:
                # The reader has gone, as `head` does. Python would fail again on flushing at exit.
                sys.stdout = io.StringIO()
                status = PIPE_CLOSED
            except _Terminated as stop:
                status = 128 + stop.args[0]
            except KeyboardInterrupt:
                status = INTERRUPTED
        raise click.exceptions.Exit(status)


def _never_fail_to_encode() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.encoding.lower().startswith("utf"):
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors=STAND_INS)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="bayesnet")
def main() -> None:
    """Exact answers from discrete Bayesian networks.

    A command's FILE is a network in any supported format, or a bundled scenario's name. Try:

    \b
      bayesnet run taxi
      bayesnet query monty_hall Car --given Pick=A --given Host=B
      bayesnet new my.yaml

    The exit status is 0, or 1 for an unmet expect, or 2 for bad input.
    """
