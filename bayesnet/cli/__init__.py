"""The `bayesnet` command. Each subcommand's module is imported only when it runs."""

from __future__ import annotations

import errno
import io
import sys
import warnings
from importlib import import_module
from typing import Any, NamedTuple

import click

from bayesnet import __version__
from bayesnet.display import printable
from bayesnet.errors import BayesNetError
from bayesnet.model.labels import Labels

UNMET = 1
BAD_INPUT = 2
INTERRUPTED = 130
PIPE_CLOSED = 141


class Entry(NamedTuple):
    module: str
    attribute: str
    summary: str


COMMANDS = {
    "run": Entry("run", "run", "Answer a file's questions, check each expect, draw each."),
    "query": Entry("query", "query", "Print posteriors, a joint or the most probable states."),
    "draw": Entry("draw", "draw", "Draw the network with its posteriors."),
    "explain": Entry("analysis", "explain", "Show why: Bayes' theorem, odds, frequencies, steps."),
    "next": Entry("analysis", "next_observations", "Rank what to observe next."),
    "sensitivity": Entry("analysis", "sensitivity", "Rank the numbers that an answer depends on."),
    "sweep": Entry("analysis", "sweep", "Follow an answer as one parameter varies."),
    "independent": Entry("analysis", "independent", "Say whether the arrows make variables independent."),
    "plan": Entry("query", "plan", "Print what a query would cost, without running it."),
    "score": Entry("cases", "score", "Add posteriors to each row of a file of cases."),
    "sample": Entry("cases", "sample", "Draw random cases."),
    "fit": Entry("cases", "fit", "Learn the tables from cases."),
    "convert": Entry("convert", "convert", "Write a network in another format."),
    "check": Entry("check", "check", "Check that files are valid and each expect holds."),
    "list": Entry("starting", "list_scenarios", "List the bundled scenarios."),
    "new": Entry("starting", "new", "Write a starter scenario to edit."),
    "schema": Entry("starting", "schema", "Print a JSON Schema of scenario files, for editors."),
}


def complain(message: object, kind: str = "Error") -> None:
    """Print one message on standard error."""
    click.echo(f"{kind}: " + "\n".join(map(printable, str(message).split("\n"))), err=True)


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

    def invoke(self, ctx: click.Context) -> Any:
        _never_fail_to_encode()
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_where, **_named: complain(message, "Warning")
            try:
                return super().invoke(ctx)
            except BayesNetError as error:
                complain(error)
            except MemoryError:
                complain("The machine ran out of memory. Ask for less, or lower --memory-limit.")
            except OSError as error:
                if error.errno == errno.EPIPE:
                    # The reader has gone, as `head` does. Python would fail again on flushing at exit.
                    sys.stdout = io.StringIO()
                    ctx.exit(PIPE_CLOSED)
                complain(f"{error.filename}: {error.strerror}" if error.filename else error)
            except KeyboardInterrupt:
                ctx.exit(INTERRUPTED)
        raise click.exceptions.Exit(BAD_INPUT)


def _never_fail_to_encode() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.encoding.lower().startswith("utf"):
        from bayesnet.cli.plain import ERRORS

        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors=ERRORS)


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
