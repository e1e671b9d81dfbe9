"""The commands `query` and `plan`."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any

import click

from bayesnet.cli.options import evidence_options, exact_option, json_option, network_options, print_json
from bayesnet.display import Probability, bar, from_log, percent, significant, text_table
from bayesnet.inference.results import Distribution, Marginals
from bayesnet.network import Network
from bayesnet.scenario import evidence_chance

_variables_argument = click.argument("variables", nargs=-1, metavar="[VARIABLE]...")


@click.command()
@network_options
@_variables_argument
@evidence_options
@click.option("--joint", is_flag=True, help="Give each combination of the variables' states.")
@click.option("--most-probable", is_flag=True, help="Give the single best combination of states.")
@exact_option
@json_option
def query(
    net: Network,
    variables: tuple[str, ...],
    evidence: dict[str, Any],
    joint: bool,
    most_probable: bool,
    exact: bool,
    as_json: bool,
) -> None:
    """Print the posterior of each VARIABLE, or of them all.

    --given, --likelihood, --do and --set can be repeated.

    \b
      bayesnet query taxi Taxi --given Witness=blue
      bayesnet query monty_hall Win --do Strategy=switch --exact
      bayesnet query taxi Taxi Witness --joint
    """
    if joint and not variables:
        raise click.UsageError("--joint needs the variables to combine. Name them after FILE.")
    if exact:
        sys.set_int_max_str_digits(0)
    names = variables or None
    data: dict[str, Any] = {}
    parts = []
    if as_json or not (joint or most_probable):
        marginals = net.marginals(names, **evidence, exact=exact)
        if as_json:
            data = marginals_json(marginals)
        else:
            parts.append(_table(row for each in marginals.values() for row in _rows(each)))
            if evidence["given"] and not evidence["likelihood"]:
                parts.append(f"Probability of the evidence: {evidence_chance(marginals)}")
    if joint:
        combinations = net.joint(variables, **evidence, exact=exact)
        heading = [variable.name for variable in combinations.variables]
        if as_json:
            data["joint"] = [
                {"states": dict(zip(heading, states, strict=True)), **_chance_json(chance)}
                for states, chance in combinations.items()
            ]
        else:
            rows = [[*states, *_cells(chance)] for states, chance in combinations.items()]
            parts.append(_table([[*heading, "", "", ""], *rows]))
    if most_probable:
        best = net.most_probable(over=names, **evidence, exact=exact)
        chance = _chance_json(best.probability)
        data["most_probable"] = {"states": best.states, **chance, "log_probability": best.log_probability}
        shown = percent(best.probability) if best.probability > 1e-300 else from_log(best.log_probability)
        parts.append(f"Most probable: {shown} {chance.get('fraction', '')}".rstrip())
        parts[-1] += "".join(f"\n  {line}" for line in text_table(best.states.items(), "<<").splitlines())
    if as_json:
        print_json(data)
    else:
        click.echo("\n\n".join(parts))


@click.command()
@network_options
@_variables_argument
@evidence_options
@json_option
def plan(net: Network, variables: tuple[str, ...], evidence: dict[str, Any], as_json: bool) -> None:
    """Print what the same query would cost: order, work, largest table and memory. Nothing is computed.

    \b
      bayesnet plan monty_hall Win --given Host=B
    """
    cost = net.plan(variables or None, **evidence)
    if as_json:
        print_json(vars(cost))
    else:
        click.echo(repr(cost))


def marginals_json(marginals: Marginals) -> dict[str, Any]:
    """Floats under `marginals`; an exact answer also has its `fractions`, as text."""
    values: Mapping[str, Any] = {name: dict(each) for name, each in marginals.items()}
    data = {"marginals": values, "log_probability": marginals.log_probability}
    if isinstance(marginals.probability, Fraction):
        data["fractions"] = {name: {s: str(p) for s, p in each.items()} for name, each in values.items()}
    return data


def _chance_json(chance: Probability) -> dict[str, Any]:
    return {"probability": chance, **({"fraction": str(chance)} if isinstance(chance, Fraction) else {})}


def _cells(chance: Probability) -> list[str]:
    if isinstance(chance, Fraction):
        return [percent(chance), str(chance), bar(chance)]
    # Six digits would round a near certainty to 1.
    digits = repr(chance) if 0.9999994999995 <= chance < 1 else f"{significant(chance, 6):.6g}"
    return [percent(chance), digits, bar(chance)]


def _rows(distribution: Distribution) -> Iterable[list[str]]:
    for number, (state, chance) in enumerate(distribution.items()):
        yield ["" if number else distribution.variable.name, state, *_cells(chance)]


def _table(rows: Iterable[list[str]]) -> str:
    cells = list(rows)
    return text_table(cells, "<" * (len(cells[0]) - 3) + "><<")
