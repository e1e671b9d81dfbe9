"""`bayesnet convert`."""

from __future__ import annotations

import click

from bayesnet.cli.options import adjusted, protect, set_option, unroll_option
from bayesnet.display import printable
from bayesnet.errors import warn
from bayesnet.formats import SCENARIO_EXTENSIONS, extension_of
from bayesnet.formats.bundled import resolve
from bayesnet.formats.hugin import interval_edges
from bayesnet.formats.writing import spells_bins
from bayesnet.network import engine_of, load


@click.command()
@click.argument("file", metavar="IN")
@click.argument("output", metavar="OUT")
@set_option
@unroll_option
def convert(file: str, output: str, settings: tuple[str, ...], unroll: int | None) -> None:
    """Save the network IN in the format that OUT's extension names.

    \b
    IN   .yaml .json .bif .xml .net .oobn .xdsl .dne .uai, or a bundled scenario
    OUT  .yaml .json .bif .xml .net .xdsl

    Either may end in .gz. YAML and JSON keep a scenario's fractions, parameters, rules, gates, bins
    and questions; the other formats hold its tables.
    """
    net = adjusted(load(resolve(file)), settings)
    net = net.unroll(unroll) if unroll else net
    protect([output])
    net.save(output)
    model = engine_of(net).model
    extension = extension_of(output)
    rules = any(not own.conditional.estimated and not own.is_decision for own in net.variables.values())
    bins = not all(spells_bins(v) or (extension == ".net" and interval_edges(v)) for v in model.variables)
    parts = {"parameters": model.parameters, "rules": rules, "bins": bins, "questions": model.questions}
    lost = " or ".join(name for name, present in parts.items() if present)
    if lost and extension not in SCENARIO_EXTENSIONS:
        warn(f"{printable(output)} holds the tables, but not the {lost}. YAML keeps those.")
    click.echo(f"Wrote {printable(output)}")
