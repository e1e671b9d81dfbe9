"""The command `show`."""

from __future__ import annotations

from typing import Any

import click

from bayesnet.cli.options import NetworkCommand, json_option, print_json, variables_argument
from bayesnet.language.expressions.names import copies_of
from bayesnet.model.grids import MOST_ROWS
from bayesnet.network import Network, engine_of


@click.command(cls=NetworkCommand)
@variables_argument
@click.option(
    "--all", "is_whole", is_flag=True, help=f"Print every row and state, not just {MOST_ROWS} rows."
)
@json_option
def show(net: Network, variables: tuple[str, ...], is_whole: bool, as_json: bool) -> None:
    """Print the table of each VARIABLE, or of all, with its labels.

    \b
      bayesnet show taxi Witness
    """
    model = engine_of(net).model
    first = model.first_step()
    nodes: dict[str, Any] = {**net.variables, **net.utilities}
    named = [own for name in variables for own in copies_of(first.labels, name) or [name]]
    names = [(first.utility(name) or first.variables[first.position(name)]).name for name in named] or [
        *nodes
    ]
    firsts = net.first if model.time else {}
    if as_json:
        data = {name: nodes[name].to_dict() for name in names}
        print_json(
            {
                name: own | ({"first": firsts[name].to_dict()} if name in firsts else {})
                for name, own in data.items()
            }
        )
        return
    for number, name in enumerate(names):
        text = nodes[name].text(is_whole)
        if name in firsts:
            text = f"At step 1: {firsts[name].text(is_whole)}\nAfter it: {text}"
        click.echo("\n" * bool(number) + text)
