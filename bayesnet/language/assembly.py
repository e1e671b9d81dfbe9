"""A scenario's declarations, together, as variables and utilities."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from typing import Any

from bayesnet.display import listed, printable, quoted
from bayesnet.errors import InvalidNetworkError, warn
from bayesnet.language.counts import read_counts
from bayesnet.language.declarations import (
    MAX_VARIABLES,
    UTILITIES,
    Signature,
    copy_names,
    read_body,
    signature,
)
from bayesnet.language.fields import at, flag, text
from bayesnet.language.kinds import Kinds
from bayesnet.language.numbers import NumberReader
from bayesnet.language.states import meant_domain
from bayesnet.model.domains import Domain
from bayesnet.model.graph import Model, parents_first
from bayesnet.model.labels import Labels
from bayesnet.model.utilities import Utility
from bayesnet.model.variable import Declaration, Variable

MAX_NETWORK_ENTRIES = 200_000_000


def made(
    own: Signature,
    domain: Domain | None,
    kinds: Kinds,
    shaping: Iterable[str],
    used: Iterable[str],
    warns: bool = False,
) -> Variable:
    """A declaration's variable, under the declaration's own name.

    `shaping` has the parameters that set its copies and states, and `used` those that its expression names.
    """
    with at("variables", own.name):
        with at(own.key):
            built, parents = kinds.built(own, domain)
        overflow = None if flag(own.body, "truncated") else built.overflow
        title, description, unit = (
            text(own.body, "title"),
            text(own.body, "description"),
            text(own.body, "unit"),
        )
    if warns and built.doubt and "bins" in own.body:
        warn(f"variables.{printable(own.name)}.bins: {built.doubt}")
    parameters = frozenset([*shaping, *used, *kinds.reader.used])
    declaration = Declaration(
        own.name, own.body, parameters, frozenset(shaping) if domain else parameters, overflow
    )
    counts = read_counts(own, built.conditional, kinds.axes(parents)) if "counts" in own.body else None
    notes = title, description, declaration, unit, counts
    return Variable(own.name, built.domain, parents, built.conditional, *notes)


class Builder:
    """Settles every name and size before it fills any written table, so that an oversized one fails at once.

    A value of `declared` may be a finished Variable, which is kept. Given the `previous` model, so is any
    variable whose parents are as they were and that names no `changed` parameter.
    """

    def __init__(
        self,
        declared: Mapping[str, Any],
        parameters: Mapping[str, Any],
        previous: Model | None = None,
        changed: Container[str] = (),
    ) -> None:
        self.reader = reader = NumberReader(parameters)
        self.previous, self.changed, self.entries = previous, changed, 0
        self.owners: dict[str, int] = {}  # the declaration that makes each variable
        self.copies: list[list[str]] = []
        self.shaping: list[set[str]] = []
        bodies = [self._declare(name, written) for name, written in declared.items()]
        reader.variables = self._labels()
        self.signatures: list[Signature] = []
        self.used: list[set[str]] = []
        for name, body in zip(declared, bodies, strict=True):
            with at("variables", name):
                self.signatures.append(self._signature(name, body))
            self.used.append(reader.used)
        children: list[list[tuple[Signature, int]]] = [[] for _ in self.signatures]
        for own in self.signatures:
            for place, parent in enumerate(own.parents):
                self._refuse_utility(parent, "variables", own.name)
                children[self.owners[parent]].append((own, place))
        self.domains: list[Any] = []
        for own, users, shaping in zip(self.signatures, children, self.shaping, strict=True):
            reader.used = shaping
            with at("variables", own.name):
                self.domains.append(meant_domain(own, users, reader))
        self.kinds = Kinds(reader, self._domain_of)

    def _labels(self) -> Labels:
        """The names that a declaration may use."""
        return Labels(self.owners)

    def _signature(self, name: str, body: Any) -> Signature:
        if isinstance(body, Variable):
            return Signature(name, {}, "", (), (), body.domain)
        return signature(name, body, self.reader)

    def _upstream(self, own: Signature) -> list[int]:
        """The declarations that must come before this one."""
        return [self.owners[parent] for parent in own.parents]

    def _domain_of(self, name: str) -> Domain:
        domain: Domain = self.domains[self.owners[name]]
        if domain is None:
            self._refuse_utility(name)
        return domain

    def _refuse_utility(self, parent: str, *path: str) -> None:
        if (key := self.signatures[self.owners[parent]].key) in UTILITIES:
            raise InvalidNetworkError(
                f"{quoted(parent)} is a {key}, and nothing can depend on one",
                "Utilities add up by themselves. To use its amount, make it a variable with equals, "
                "and name that in both places.",
                value=parent,
                path=path,
            )

    def _declare(self, name: str, written: Any) -> Any:
        self.reader.used = shaping = set[str]()
        with at("variables", name):
            is_kept = isinstance(written, Variable) and self.previous is not None
            body = written if is_kept else read_body(name, written)
            copies = (
                [name] if is_kept else copy_names(name, body, MAX_VARIABLES - len(self.owners), self.reader)
            )
            for copy in copies:
                if self.owners.setdefault(copy, len(self.copies)) != len(self.copies):
                    problem = f"{quoted(copy)} is declared, and is also made by a repeat"
                    raise InvalidNetworkError(problem, "Rename one of them.", value=copy)
        self.copies.append(copies)
        self.shaping.append(shaping)
        return body

    def built(self) -> tuple[tuple[Variable, ...], tuple[Utility, ...]]:
        signatures = self.signatures
        upstream = [*map(self._upstream, signatures)]
        decisions = {number for number, own in enumerate(signatures) if own.key == "decision"}
        found: dict[int, Variable] = {}
        for number in parents_first(upstream, [own.name for own in signatures], decisions):
            own, domain = signatures[number], self.domains[number]
            if own.key in UTILITIES or own.key == "decision":
                continue
            if domain is None:  # its states follow from its expression
                found[number] = self._made(number)
                self.domains[number] = found[number].domain
            elif own.key and not own.expression and own.key != "ranked" and own.levels == own.parents:
                with at("variables", own.name, own.key):
                    self._count(self.kinds.entries(own, domain), number)
        variables, utilities = list[Variable](), list[Utility]()
        for number, copies in enumerate(self.copies):
            if signatures[number].key in UTILITIES:
                utilities += self._utilities(number)
            else:
                first = found.get(number) or self._made(number)
                variables += [first if copy == first.name else first.renamed(copy) for copy in copies]
        if not variables:
            remedy = "Add a decision or a variable for them to depend on."
            raise InvalidNetworkError("there are only utilities", remedy, path=("variables",))
        if (
            len(units := [*dict.fromkeys(own.unit for own in utilities if own.unit)]) > 1
            and not self.previous
        ):
            warn(f"Utilities in different units are added as they are: {listed(units)}. Convert them to one.")
        return tuple(variables), tuple(utilities)

    def _utilities(self, number: int) -> list[Utility]:
        from bayesnet.language.utilities import read_utility

        own = self.signatures[number]
        first = read_utility(own, self.kinds, frozenset(self.shaping[number]))
        with at("variables", own.name, own.key):
            self._count(sum(len(term.amounts.values) for term in first.terms), number)
        return [replace(first, name=copy) for copy in self.copies[number]]

    def _count(self, entries: int, number: int) -> None:
        self.entries += entries * len(self.copies[number])
        if self.entries > MAX_NETWORK_ENTRIES:
            problem = f"the tables together have more than {MAX_NETWORK_ENTRIES:,} entries"
            raise InvalidNetworkError(problem, "Use fewer parents, states or copies.", value=entries)

    def _made(self, number: int) -> Variable:
        own = self.signatures[number]
        if self.previous and (old := self._unchanged(own, self.previous, self.copies[number][0])):
            return old
        variable = made(
            own, self.domains[number], self.kinds, self.shaping[number], self.used[number], not self.previous
        )
        if not variable.conditional.estimated:
            with at("variables", own.name, own.key):
                self._count(variable.conditional.entries, number)
        return variable

    def _unchanged(self, own: Signature, previous: Model, name: str) -> Variable | None:
        if name not in previous.labels.positions:
            return None
        old = previous.variables[position := previous.labels.positions[name]]
        parents = [previous.variables[parent] for parent in previous.parents[position]]
        altered = [
            p.name
            for p in parents
            if p.name not in self.owners or not p.domain.is_like(self.kinds.domain_of(p.name))
        ]
        if old.declaration is None and altered:
            problem = f"the table of {quoted(name)} was learnt for other states of {quoted(altered[0])}"
            raise InvalidNetworkError(
                problem, "Change the parameter first, and then fit.", path=("variables", name)
            )
        if old.declaration is None:
            return old
        is_changed = any(parameter in self.changed for parameter in old.declaration.parameters)
        # A formula in a table finds its parents only as it is read, and a repeat may have changed them.
        is_settled = own.parents == old.parents and (own.expression or old.conditional.estimated)
        return old if is_settled and not is_changed and not altered else None
