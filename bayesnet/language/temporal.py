"""The declarations of a temporal network: `previous`, `first` and `constant`."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from bayesnet.display import printable, quoted
from bayesnet.errors import InvalidNetworkError
from bayesnet.language.assembly import Builder, made
from bayesnet.language.declarations import (
    FIRST_KEYS,
    KINDS,
    SHARED_KEYS,
    STATE_KEYS,
    UTILITIES,
    MissingStates,
    Signature,
    signature,
)
from bayesnet.language.expressions.arithmetic import TRUTHS
from bayesnet.language.fields import as_key, at, flag, is_empty, known_keys, mapping, no_first
from bayesnet.model.decisions import Choice
from bayesnet.model.domains import YES_NO, Domain
from bayesnet.model.graph import Model, parents_first
from bayesnet.model.labels import Labels, loose
from bayesnet.model.time import Time, previous, stand_in
from bayesnet.model.utilities import Utility
from bayesnet.model.variable import Variable


class TemporalBuilder(Builder):
    """Builds the steps from 2 on, in which `previous(X)` has the states of X, and then each `first`."""

    def __init__(
        self,
        declared: Mapping[str, Any],
        parameters: Mapping[str, Any],
        before: Model | None = None,
        changed: Container[str] = (),
    ) -> None:
        self.firsts: dict[str, Any] = {}  # by declaration: a body, or a Variable to keep
        self.constants: set[str] = set()
        self.earlier: dict[str, str] = {}  # X, by the name previous(X)
        super().__init__(declared, parameters, before, changed)
        for own in self.signatures:
            self._check(own.name, own.parents, own.key == "decision")
        self._settle_states()

    def built_in_time(self) -> tuple[tuple[Variable, ...], tuple[Utility, ...], Time]:
        variables, utilities = self.built()
        by_name = {variable.name: variable for variable in variables}
        by_utility = {utility.name: utility for utility in utilities}
        first, first_utilities = dict[str, Variable](), dict[str, Utility]()
        for number, own in enumerate(self.signatures):
            copies = self.copies[number]
            later = by_name.get(copies[0]) or by_utility[copies[0]]
            # A formula in a table shows its parents only once it has been read.
            self._check(own.name, later.parents, own.key == "decision")
            if isinstance(later, Utility) and own.name in self.firsts:
                utility = self._first_utility(number)
                first_utilities |= {copy: replace(utility, name=copy) for copy in copies}
            elif isinstance(later, Variable) and (variable := self._first(number, later)):
                first |= {copy: variable.renamed(copy) for copy in copies}
        used = {parent for own in (*by_name.values(), *utilities) for parent in own.parents}  # type: ignore[attr-defined]
        earlier = tuple(name for written, name in self.earlier.items() if written in used)
        constants = frozenset(
            copy
            for own, copies in zip(self.signatures, self.copies, strict=True)
            if own.name in self.constants
            for copy in copies
        )
        stand_ins = (stand_in(by_name[name]) for name in earlier)
        return (*variables, *stand_ins), utilities, Time(earlier, constants, first, first_utilities)

    def _declare(self, name: str, written: Any) -> Any:
        body = super()._declare(name, written)
        if self.previous and (time := self.previous.time):
            old = name if isinstance(body, Variable) or "repeat" not in body else f"{name}_1"
            if old in time.constants:
                self.constants.add(name)
            if first := time.first.get(old) or time.first_utilities.get(old):
                self.firsts[name] = dict(first.declaration.body) if first.declaration else first
            return body
        with at("variables", name):
            if flag(body, "constant"):
                self.constants.add(name)
            if "first" in body and name in self.constants:
                problem = f"{quoted(name)} is constant, so it has no first step"
                raise InvalidNetworkError(problem, "Keep one of constant and first.", path=("first",))
            if "first" in body:
                with at("first"):
                    self.firsts[name] = _first_body(body)
        return {key: value for key, value in body.items() if key not in ("first", "constant")}

    def _labels(self) -> Labels:
        self.earlier = {previous(name): name for name in self.owners if previous(name) not in self.owners}
        self.owners |= {written: self.owners[name] for written, name in self.earlier.items()}
        return Labels(self.owners)

    def _signature(self, name: str, body: Any) -> Signature:
        try:
            return super()._signature(name, body)
        except MissingStates:
            if not isinstance(self.firsts.get(name), dict):
                raise
            try:
                domain = signature(name, dict(self.firsts[name]), self.reader).domain
            except InvalidNetworkError:
                domain = None
            if domain is None:
                raise
        return super()._signature(name, {"states": list(domain.names), **body})

    def _upstream(self, own: Signature) -> list[int]:
        return [self.owners[parent] for parent in own.parents if parent not in self.earlier]

    def _check(self, name: str, parents: Iterable[str], is_decision: bool) -> None:
        path = ("variables", name)
        for parent in parents:
            is_constant = self.signatures[self.owners[parent]].name in self.constants
            if parent in self.earlier and is_constant:
                own = self.earlier[parent]
                problem = f"{quoted(own)} is constant, so it has no previous value"
                raise InvalidNetworkError(problem, f"Write {printable(own)} alone.", value=parent, path=path)
            if name in self.constants and not is_constant:
                problem = f"{quoted(name)} is constant, but depends on {quoted(parent)}, which changes"
                remedy = "Make both constant, or neither."
                raise InvalidNetworkError(problem, remedy, value=parent, path=path)
            if parent in self.earlier and name not in self.firsts and not is_decision:
                raise no_first(parent, *path)

    def _settle_states(self) -> None:
        """Find the states that expressions imply. If the next step uses them, they follow `first`."""
        carried = {self.owners[p] for own in self.signatures for p in own.parents if p in self.earlier}
        sources: dict[int, Signature] = {}
        for number, own in enumerate(self.signatures):
            if self.domains[number] is None and own.key not in UTILITIES:
                first = self.firsts.get(own.name) if number in carried else None
                if isinstance(first, Variable):
                    self.domains[number] = first.domain
                else:
                    sources[number] = own if first is None else self._first_signature(number, None)
        numbers = [*sources]
        places = {number: place for place, number in enumerate(numbers)}
        needs = [
            [places[self.owners[p]] for p in own.parents if self.owners[p] in places]
            for own in sources.values()
        ]
        parents_first([*map(self._upstream, self.signatures)], [own.name for own in self.signatures])
        try:
            order = parents_first(needs, [own.name for own in sources.values()])
        except InvalidNetworkError as cycle:
            name = str(cycle.path[1])
            problem, remedy = f"the states of {quoted(name)} are not given", "Add them, as in states: 0..10."
            raise InvalidNetworkError(problem, remedy, value=name, path=("variables", name)) from None
        for number in map(numbers.__getitem__, order):
            own = sources[number]
            with _under_first(own is not self.signatures[number]):
                found = made(own, own.domain, self.kinds, self.shaping[number], self.used[number])
            assert found.declaration is not None
            self.domains[number] = found.domain
            self.shaping[number] |= found.declaration.shaping

    def _first_signature(self, number: int, domain: Domain | None) -> Signature:
        later = self.signatures[number]
        body = {**self.firsts[later.name], **{k: v for k, v in later.body.items() if k in SHARED_KEYS}}
        if later.key == "decision":
            body["decision"] = later.body["decision"]
        elif not domain and body.keys().isdisjoint(STATE_KEYS) and loose(str(body.get("prior"))) in TRUTHS:
            body["states"] = list(YES_NO)
        elif domain and later.key and later.body.keys().isdisjoint(STATE_KEYS):
            body = {key: value for key, value in body.items() if key not in STATE_KEYS}
            body["scale" if domain.ordered else "states"] = list(domain.names)
        with at("variables", later.name, "first"):
            key = next((key for key in self.firsts[later.name] if key in KINDS), later.key)
            if any((key in kinds) != (later.key in kinds) for kinds in (UTILITIES, ("decision",))):
                problem = f"{quoted(later.name)} has {key} at step 1, and {later.key} after it"
                remedy = "Keep it a chance variable, a decision or a utility at every step."
                raise InvalidNetworkError(problem, remedy, path=(key,))
            own = signature(later.name, body, self.reader)
            self._refuse_previous(own.parents)
        return own

    def _refuse_previous(self, parents: Sequence[str], *path: str) -> None:
        if parent := next(filter(self.earlier.__contains__, parents), None):
            problem = f"first is the definition at step 1, where there is no {printable(parent)}"
            raise InvalidNetworkError(problem, "Leave it out of first.", value=parent, path=path)

    def _first(self, number: int, later: Variable) -> Variable | None:
        name = self.signatures[number].name
        first = self.firsts.get(name)
        if later.is_decision and not isinstance(first, dict):  # it knows what there is to know
            known = tuple(parent for parent in later.parents if parent not in self.earlier)
            choice = Choice.among(len(later.states), tuple(len(self._domain_of(p).names) for p in known))
            return None if known == later.parents else replace(later.with_conditional(choice), parents=known)
        if not isinstance(first, dict):
            if first and not first.domain.is_like(later.domain):
                problem = f"the first table of {quoted(name)} was learnt for other states"
                remedy = "Change the parameter first, and then fit."
                raise InvalidNetworkError(problem, remedy, path=("variables", name))
            return first
        own = self._first_signature(number, later.domain)
        with _under_first():
            if not own.expression and own.key not in ("ranked", "decision") and own.levels == own.parents:
                with at("variables", name, own.key):
                    self._count(self.kinds.entries(own, later.domain), number)
            variable = made(own, later.domain, self.kinds, self.shaping[number], self.reader.used)
            self._refuse_previous(variable.parents, "variables", name)
        return variable

    def _first_utility(self, number: int) -> Utility:
        from bayesnet.language.utilities import read_utility

        own = self._first_signature(number, None)
        with _under_first():
            utility = read_utility(own, self.kinds, frozenset(self.shaping[number]))
            self._refuse_previous(utility.parents, "variables", own.name)
        return utility


def _first_body(body: Mapping[str, Any]) -> dict[str, Any]:
    """What stands under `first`. A state alone is certain, and a number alone is a utility's amount."""
    written = body["first"]
    if np.isscalar(written) and not is_empty(written):
        return {next((key for key in UTILITIES if key in body), "prior"): written}
    example = "{probability: 1/2} or {prior: {new: 90%, worn: 10%}}"
    first = mapping(written, "the definition at step 1", example)
    if shared := next((key for key in first if as_key(key) in SHARED_KEYS), None):
        remedy = "Write it beside first, not under it."
        raise InvalidNetworkError(f"{shared} is the same at every step", remedy, value=shared, path=(shared,))
    try:
        return known_keys(first, FIRST_KEYS, "first")
    except InvalidNetworkError as error:
        error.remedy = f"Write it like first: {example}. {error.remedy}"
        raise


@contextmanager
def _under_first(applies: bool = True) -> Iterator[None]:
    """Moves the place of a fault from a variable to its `first`."""
    try:
        yield
    except InvalidNetworkError as error:
        if applies:
            error.path = (*error.path[:2], "first", *error.path[2:])
        raise
