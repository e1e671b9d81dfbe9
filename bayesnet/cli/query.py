"""The commands `query` and `plan`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from fractions import Fraction
from itertools import islice
from typing import Any

import click

from bayesnet.cli.arguments import EvidenceCommand
from bayesnet.cli.options import (
    evidence_options,
    exact_option,
    json_option,
    json_text,
    print_json,
    read_pairs,
    variables_argument,
)
from bayesnet.display import Probability, bar, listed, percent, printable, significant, text_table
from bayesnet.inference.listing import listing
from bayesnet.inference.results import Assignment, Joint, Marginals
from bayesnet.network import Network, engine_of
from bayesnet.scenario import describe_had, evidence_chance


@click.command(cls=EvidenceCommand)
@variables_argument
@evidence_options
@click.option(
    "--had", multiple=True, metavar="NAME=STATE", help="Give what would have been under this change: A=no."
)
@click.option("--joint", is_flag=True, help="Give each combination of the variables' states.")
@click.option("--most-probable", is_flag=True, help="Give the single best combination of states.")
@exact_option
@json_option
def query(
    net: Network,
    variables: tuple[str, ...],
    evidence: dict[str, Any],
    had: tuple[str, ...],
    joint: bool,
    most_probable: bool,
    exact: bool,
    as_json: bool,
) -> None:
    """Print the posterior of each VARIABLE, or of them all.

    --given, --likelihood, --do, --had and --set can be repeated.

    \b
      bayesnet query taxi Taxi --given Witness=blue
      bayesnet query monty_hall Win --do Strategy=switch --exact
      bayesnet query taxi Taxi Witness --joint
      bayesnet query firing_squad Dead --given Dead=yes --had A=no
    """
    if joint and not variables:
        raise click.UsageError("--joint needs the variables to combine. Name them after FILE.")
    if had and (joint or most_probable):
        raise click.UsageError(
            f"--had does not work with {'--joint' if joint else '--most-probable'}. "
            "To ask about variables together, name an expression, like 'A and B'."
        )
    if exact:
        sys.set_int_max_str_digits(0)
    names = variables or None
    # Everything is computed before anything is printed, so that a refusal never follows half an answer.
    marginals, changes = None, read_pairs(net, had, "--had")
    if changes:
        from bayesnet.analysis.counterfactuals import counterfactual

        asked = variables or tuple(net.variables)
        marginals = counterfactual(engine_of(net), asked, changes, **evidence).marginals(exact)
    elif as_json or not (joint or most_probable):
        marginals = net.marginals(names, **evidence, exact=exact)
    combinations = net.joint(variables, **evidence, exact=exact) if joint else None
    best = net.most_probable(over=names, **evidence, exact=exact) if most_probable else None
    note = next(result.note for result in (marginals, combinations, best) if result is not None)
    if as_json and marginals is not None:
        pieces = _json(marginals, combinations, best, note, changes)
    else:
        if changes:
            click.echo(f"Had {listed(describe_had(engine_of(net).model, changes))}\n")
        observed = bool(evidence["given"]) and not evidence["likelihood"]
        pieces = _text(marginals, observed, combinations, best, note)
    for piece in pieces:
        click.echo(piece, nl=False)
    click.echo()


def _text(
    marginals: Marginals | None, observed: bool, joint: Joint | None, best: Assignment | None, note: str
) -> Iterator[str]:
    if marginals is not None:
        yield "\n".join(_marginal_lines(marginals))
        if observed:
            yield f"\n\nProbability of the evidence: {evidence_chance(marginals)}"
    if joint is not None:
        from bayesnet.cli.joint import joint_text

        yield from joint_text(joint, _cells)
    if best is not None:
        shown = percent(best.probability, best.log_probability)
        fraction = best.probability if isinstance(best.probability, Fraction) else ""
        yield "\n\n" * (joint is not None) + f"Most probable: {shown} {fraction}".rstrip()
        yield "".join(f"\n  {line}" for line in text_table(best.states.items(), "<<").splitlines())
    if note:
        yield f"\n\n{note}"


def _marginal_lines(marginals: Marginals) -> Iterator[str]:
    """One table for all the variables, with each one's notes below its rows."""
    from rich.cells import cell_len

    listings = {name: listing(each.variable, each.values()) for name, each in marginals.items()}
    cells = (
        ["" if number else name, label, *(("", "") if p is None else _cells(p)[:2]), drawn]
        for name, own in listings.items()
        for number, (label, p, drawn) in enumerate(own.rows)
    )
    lines = iter(text_table(cells, "<<><<").split("\n"))
    indent = " " * (max((cell_len(printable(name)) for name in listings), default=0) + 2)
    for rows, notes in listings.values():
        yield from islice(lines, len(rows))
        yield from (indent + printable(note) for note in notes)


def _json(
    marginals: Marginals, joint: Joint | None, best: Assignment | None, note: str, had: dict[str, Any]
) -> Iterator[str]:
    data = marginals.to_dict()
    if had:
        data["had"] = had
    if best is not None:
        data["most_probable"] = best.to_dict()
    if note:
        data["note"] = note
    # The object is left open so that a joint, which may be huge, can be added to it in pieces.
    yield json_text(data).removesuffix("\n}")
    if joint is not None:
        from bayesnet.cli.joint import joint_json

        yield ',\n  "joint": '
        yield from joint_json(joint)
    yield "\n}"


@click.command(cls=EvidenceCommand)
@variables_argument
@evidence_options
@json_option
def plan(net: Network, variables: tuple[str, ...], evidence: dict[str, Any], as_json: bool) -> None:
    """Print what the same query would cost: order, work, largest table and memory. Nothing is computed.

    \b
      bayesnet plan monty_hall Win --given Host=B
    """
    cost = net.plan(variables or None, **evidence)
    if as_json:
        print_json(cost.to_dict())
    else:
        click.echo(repr(cost))


def _cells(probability: Probability) -> list[str]:
    """A probability as a percentage, as a number and as a bar."""
    # Six digits would round a near certainty to 1.
    in_full = isinstance(probability, Fraction) or 0.9999994999995 <= probability < 1
    number = str(probability) if in_full else f"{significant(probability, 6):.6g}"
    return [percent(probability), number, bar(probability)]
