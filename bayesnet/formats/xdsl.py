"""Reading GeNIe's XDSL, with its tables, gates, decisions and utilities."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from decimal import Decimal
from fractions import Fraction

import numpy as np

from bayesnet.display import quoted
from bayesnet.formats.draft import Draft, Node
from bayesnet.formats.findings import Findings
from bayesnet.formats.markup import Element, parse_xml
from bayesnet.formats.scanner import unescaped
from bayesnet.formats.writing import MAX_EXPANDED_ENTRIES
from bayesnet.model.conditionals import Table
from bayesnet.model.gates import FallingNoisyMax, NoisyOr
from bayesnet.model.labels import Labels

_LAST_MISORDERING_AGRUM = (3, 3, 1)
_KINDS = ("cpt", "deterministic", "noisymax", "decision", "utility", "mau")
_UNMODELLED = {"equation": "an equation node"}


def read(text: str) -> Draft:
    return from_element(parse_xml(text))


def from_element(root: Element) -> Draft:
    draft = Draft()
    if root.tag != "smile":
        problem = f"the root element is {quoted(root.tag)}, so this is not XDSL"
        raise draft.error(problem, "Check that the extension names the format.", root.line)
    elements = root.one("nodes").children
    for element in elements:
        name = element.get("id")
        if element.tag not in _KINDS:
            kind = _UNMODELLED.get(element.tag, f"a node of the type {quoted(element.tag)}")
            draft.unmodelled(name, kind, element.line)
        elif element.tag != "mau":
            draft.declare_as(
                element.tag, name, [state.get("id") for state in element.all("state")], element.line
            )
        elif element.all("expression"):
            draft.unmodelled(name, "a multi-attribute utility (mau) node with an expression", element.line)
    draft.refuse_unmodelled()
    sums = [element for element in elements if element.tag == "mau"]
    for element in elements:
        if element.tag != "mau":
            _table(draft, element, element.attributes["id"], element.optional("parents").split())
    if root.all("dynamic") or any("dynamic" in element.attributes for element in elements):
        from bayesnet.formats.xdsl_time import later_definitions

        for definition in later_definitions(draft, root, elements):
            _table(draft, *definition)
    if sums:
        _weigh(draft, sums)
    cases = [case for cases in root.all("cases") for case in cases.all("case")]
    if cases and draft.finish:
        draft.doubts.append("the saved cases of a temporal network were left out. Track them as a table.")
    draft.cases += [_case(draft, case) for case in cases if not draft.finish]
    draft.title = root.get("id")
    for extensions in root.all("extensions"):
        for genie in extensions.all("genie"):
            draft.title = genie.get("name") or draft.title
            draft.description = unescaped(genie.optional("comment"))
            _describe(draft, genie)
            _allow_for_agrum(draft, genie.get("app"))
    return draft


def _case(draft: Draft, case: Element) -> Findings:
    """A case that GeNIe's Case Manager saved."""
    findings = Findings(case.get("name"), " ".join(case.texts("comment")))
    for evidence in case.all("evidence"):
        name, state = evidence.get("node"), evidence.get("state")
        findings.observe(name, draft.nodes[name].domain if name in draft.nodes else Labels([]), state)
    return findings


def _describe(draft: Draft, group: Element) -> None:
    for element in group.all("node"):
        if node := draft.nodes.get(element.get("id")):
            node.title, node.description = element.optional("name"), unescaped(element.optional("comment"))
    for submodel in group.all("submodel"):
        _describe(draft, submodel)


def _allow_for_agrum(draft: Draft, app: str) -> None:
    if version := re.match(r"aGrUM (\d{1,4})\.(\d{1,4})\.(\d{1,4})", app):
        if tuple(map(int, version.groups())) <= _LAST_MISORDERING_AGRUM:
            draft.undo_agrum_order()
        elif any(len(node.parents) > 1 for node in draft.nodes.values()):
            draft.doubts.append(
                f"{version[0]} wrote this file, and it was read in GeNIe's order of rows. Earlier versions "
                "wrote another order: check one table that has two parents, or export BIF."
            )


def _table(draft: Draft, element: Element, name: str, parents: list[str]) -> None:
    if element.tag == "noisymax":
        _noisy_max(draft, element, name, parents)
        return
    node = draft.link(name, parents, element.line)
    if node.role == "decision" or (
        node.is_certain and not any(element.texts("probabilities", "resultingstates"))
    ):
        return
    if element.tag != "deterministic":
        table = element.one("utilities" if node.role == "utility" else "probabilities")
        node.rows = draft.table(node, draft.numbers(table.text, table.line), table.line)
    else:
        results = element.one("resultingstates")
        states = [draft.state(node, state, results.line) for state in results.text.split()]
        node.rows = draft.certain(node, states, results.line)


def _weigh(draft: Draft, elements: list[Element]) -> None:
    """Multiply each utility by its weight in the `mau` nodes, whose sums may be summed in turn."""
    utilities = {name: node for name, node in draft.nodes.items() if node.role == "utility"}
    made = {name: {name: Fraction(1)} for name in utilities}  # the weight of each utility in each node
    used = set[str]()
    for element in elements:
        name, parents, line = element.get("id"), element.optional("parents").split(), element.line
        if name in made or name in draft.nodes:
            raise draft.error(f"{quoted(name)} is declared twice", "Give each node its own name.", line, name)
        if odd := [parent for parent in parents if parent not in made]:
            problem = f"the mau node {quoted(name)} has the parent {quoted(odd[0])}"
            raise draft.error(
                problem, "It can weigh only utilities, and the mau nodes above it.", line, odd[0]
            )
        numbers = draft.numbers(element.optional("weights"), line)
        draft.counted(
            numbers[np.isfinite(numbers)], len(parents), f"<weights> of {quoted(name)}", line, "parent"
        )
        made[name] = defaultdict(Fraction)
        for parent, weight in zip(parents, numbers.tolist(), strict=False):
            for utility, inner in made[parent].items():
                made[name][utility] += Fraction(repr(weight)) * inner
        used.update(parents)
    totals = defaultdict[str, Fraction](Fraction)
    for name in made.keys() - used:
        for utility, share in made[name].items():
            totals[utility] += share
    for name, node in utilities.items():
        if node.rows is not None and totals[name] != 1:
            # In decimals, so that 0.1 × 3 is 0.3 and exact answers stay short.
            weight = Decimal(totals[name].numerator) / totals[name].denominator
            node.rows = np.array([[float(weight * Decimal(repr(n)))] for n in node.rows.ravel().tolist()])


def _noisy_max(draft: Draft, element: Element, name: str, parents: list[str]) -> None:
    sizes = [len(draft.node(parent, element.line).states) for parent in parents]
    width = len(draft.nodes[name].states)
    gate = NoisyOr if width == 2 else FallingNoisyMax
    # A narrow one becomes a table, which `fit` can learn.
    wide = width * math.prod(sizes) > MAX_EXPANDED_ENTRIES
    node = draft.link(name, parents, element.line, gate if wide else Table)

    listed = element.one("parameters")
    numbers = draft.numbers(listed.text, listed.line)
    draft.counted(numbers, (sum(sizes) + 1) * width, f"<parameters> of {quoted(name)}", listed.line)
    # Checked before they are multiplied, since a product of faulty rows can look sound.
    written = Node(name, node.states, node.domain, listed.line, height=sum(sizes) + 1, table_at=listed.line)
    parameters = draft.checked(numbers.reshape(-1, width), [written])

    *blocks, leak = np.split(parameters, np.cumsum(sizes, dtype=int))
    orders = _strengths(draft, element, name, sizes)
    causes = [block[np.argsort(order)] for block, order in zip(blocks, orders, strict=True)]
    rows = np.concatenate([leak, *causes])
    node.rows = rows if wide else gate(rows, tuple(sizes)).table()


def _strengths(draft: Draft, element: Element, name: str, sizes: list[int]) -> list[list[float]]:
    """For each parent, the state that owns each of its rows of parameters."""
    if not element.all("strengths"):
        return [list(range(size)) for size in sizes]
    listed = element.one("strengths")
    numbers = draft.numbers(listed.text, listed.line)
    draft.counted(numbers, sum(sizes), f"<strengths> of {quoted(name)}", listed.line)
    orders = [order.tolist() for order in np.split(numbers, np.cumsum(sizes, dtype=int))[:-1]]
    if any(sorted(order) != list(range(len(order))) for order in orders):
        problem = f"<strengths> of {quoted(name)} does not list each state of each parent once"
        raise draft.error(problem, "Number each parent's states from 0.", listed.line)
    return orders
