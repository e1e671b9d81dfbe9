"""The command `check`."""

from __future__ import annotations

from typing import Any

import click

from bayesnet.cli import BAD_INPUT, UNMET, complain, error_json
from bayesnet.cli.options import adjusted, json_option, limit_options, print_json
from bayesnet.display import counted, printable
from bayesnet.errors import BayesNetError
from bayesnet.scenario import Scenario, load_scenario


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option(
    "--against",
    type=click.Choice(["pgmpy"], case_sensitive=False),
    help="Also compare the answers with another engine's.",
)
@limit_options
@json_option
def check(files: tuple[str, ...], against: str | None, as_json: bool, **limits: Any) -> None:
    """Check that each FILE is a valid network, that its questions can be answered, and each expect.

    It goes on to the next file after a fault, and writes nothing. The exit status is 2 if a file is
    invalid, and otherwise 1 if an expect is unmet or the other engine disagrees.

    \b
      bayesnet check scenarios/*.yaml
      bayesnet check taxi --against pgmpy
    """
    if against and as_json:
        raise click.UsageError("--against prints text. Leave out --json.")
    if against:
        from bayesnet.cli.against import against_pgmpy
    status = 0
    reports: list[dict[str, Any]] = []
    for file in files:
        try:
            scenario = load_scenario(file)
            scenario = scenario.with_network(adjusted(scenario.network, **limits))
            summary, unmet = _examine(scenario)
            reports.append({"file": file, "ok": not unmet, "unmet": unmet})
            if not as_json:
                click.echo("\n  ".join([f"{printable(file)}: {summary}", *unmet]))
            if (against and not against_pgmpy(scenario)) or unmet:
                status = max(status, UNMET)
        except BayesNetError as error:
            complain(error)
            reports.append({"line": None, **error_json(error), "file": file})
            status = BAD_INPUT
    if as_json:
        print_json({"ok": not status, "files": reports})
    raise click.exceptions.Exit(status)


def _examine(scenario: Scenario) -> tuple[str, list[str]]:
    """A summary, and a line for each unmet expectation."""
    answers = scenario.run() if scenario.questions else []
    checks = [(number, each) for number, answer in enumerate(answers) for each in answer.checks]
    unmet = [
        f"{scenario.place(number, 'expect', each.expected.variable, each.expected.state)}: {each}"
        for number, each in checks
        if not each.ok
    ]
    counts = [counted(len(scenario.network.variables), "variable"), counted(len(answers), "question")]
    if checks:
        counts.append(f"{len(checks) - len(unmet):,} of {counted(len(checks), 'expectation')} met")
    return f"{'FAILED' if unmet else 'ok'} ({', '.join(counts)})", unmet
