"""`bayesnet convert`."""

from __future__ import annotations

import click

from bayesnet.cli.guard import protect
from bayesnet.cli.options import adjusted, set_option
from bayesnet.display import printable
from bayesnet.errors import warn
from bayesnet.formats import SCENARIO_EXTENSIONS, extension_of, read
from bayesnet.formats.bundled import resolve
from bayesnet.inference.engine import Engine
from bayesnet.model.conditionals import RuleTable
from bayesnet.model.graph import Model
from bayesnet.network import Network


@click.command()
@click.argument("file", metavar="IN")
@click.argument("target", metavar="OUT")
@set_option
def convert(file: str, target: str, settings: tuple[str, ...]) -> None:
    """Save the network IN in the format that OUT's extension names.

    \b
    IN   .yaml .json .bif .xml .net .oobn .xdsl .dne .uai, or a bundled scenario
    OUT  .yaml .json .bif .xml .net .xdsl

    Either may end in .gz. YAML and JSON keep a scenario's fractions, parameters, rules, gates and
    questions; the other formats hold its tables.
    """
    model = read(resolve(file)).model
    net = adjusted(Network(Engine(model)), settings, None, None)
    protect([target])
    net.save(target)
    if extension_of(target) not in SCENARIO_EXTENSIONS and (lost := _only_in_scenarios(model)):
        message = f"{printable(target)} holds the tables, but not the {' or '.join(lost)}. YAML keeps those."
        warn(message)
    click.echo(f"Wrote {printable(target)}")


def _only_in_scenarios(model: Model) -> list[str]:
    rules = any(isinstance(variable.conditional, RuleTable) for variable in model.variables)
    parts = {"parameters": model.parameters, "rules": rules, "questions": model.questions}
    return [name for name, present in parts.items() if present]
