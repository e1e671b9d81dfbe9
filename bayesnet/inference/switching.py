"""When to compile: as soon as the time spent without a program would have paid for one.

Times are modelled, not measured, so the same calls always take the same path. There is one account for
each question as it is pruned, and one for the whole network, whose program answers any question.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bayesnet.errors import TooLargeError
from bayesnet.inference.cache import Cache
from bayesnet.inference.factors import Factors, Scope, Setting
from bayesnet.inference.limits import Limits
from bayesnet.inference.routes import PLANNING_SECONDS

if TYPE_CHECKING:
    from bayesnet.inference.circuit import Circuit, Request
    from bayesnet.inference.program import Program

_NUMBA_SECONDS = 0.6
_TRACING_SECONDS = 400e-6  # per variable
_TRACING_ENTRY_SECONDS = 50e-9
_FRESH_SECONDS = 3 * PLANNING_SECONDS  # per variable, to plan a question and answer it without a program
_FEWEST_CALLS = 12  # a few slow questions are no loop
_CACHED_BYTES = 1 << 29


@dataclass
class _Account:
    variables: int
    spent: float = 0.0
    calls: int = 0
    price: float = 0.0  # of tracing the tables, once a plan has shown their size

    def pay(self, seconds: float) -> None:
        self.spent += seconds
        self.calls += 1

    @property
    def paid(self) -> bool:
        loading = 0 if "bayesnet.inference.kernels" in sys.modules else _NUMBA_SECONDS
        return self.spent > loading + self.variables * _TRACING_SECONDS + self.price


class Switch:
    """Hands out the programs of one engine. Engines that differ only in numbers share the circuits."""

    def __init__(self, factors: Factors, limits: Limits, like: Switch | None = None) -> None:
        self.prepared = False
        self._factors, self._limits = factors, limits
        self._accounts: Cache[_Account] = like._accounts if like else Cache(100_000)
        self._circuits: Cache[Circuit] = like._circuits if like else Cache(_CACHED_BYTES)
        self._programs: Cache[Program] = Cache(_CACHED_BYTES)
        self._whole: Program | None = None  # without interventions; never dropped

    def prepare(self) -> None:
        """Build the whole network's program now, and run it once so that Numba has loaded."""
        nothing, paid_up = Setting({}, {}, {}), _Account(0, math.inf)
        self._whole = self._build(self._key(nothing, None), self._request(nothing, None), paid_up, uses=1000)
        if self._whole:
            self._whole.answer(nothing)
        self.prepared = True

    def program(self, setting: Setting, asked: Scope | None) -> tuple[Program | None, bool]:
        """The best program for a question, and whether it is too quick for planning to be worth a look."""
        whole = None if setting.cut else self._whole
        if asked is None or (whole and whole.seconds < PLANNING_SECONDS / 2):
            whole = whole or self._due(setting, None)
            return whole, whole is not None and whole.seconds < len(self._factors.scopes) * _FRESH_SECONDS
        narrow = self._due(setting, asked)
        program = narrow or whole or self._due(setting, None)
        if program is None:
            return None, False
        account = self._account(setting, asked)
        decided = program.seconds < account.variables * _FRESH_SECONDS
        if decided and not narrow:
            account.pay(program.seconds)
        return program, decided

    def charge(self, setting: Setting, asked: Scope | None, variables: int, seconds: float) -> None:
        """Note that a question over so many variables was answered without a program."""
        seconds += variables * PLANNING_SECONDS / 4
        self._account(setting, None).pay(seconds)
        if asked is not None:
            self._account(setting, asked, variables).pay(seconds)

    def for_batch(self, request: Request, cases: int) -> Program | None:
        """The program for a batch of so many distinct cases, if one is worth it and possible."""
        known = self._accounts.get(request)
        account = known or self._accounts.put(request, _Account(len(request.owners)), len(request.owners))
        account.pay(cases * (account.variables + 2) * 2 * PLANNING_SECONDS)
        known_program = self._known(request)
        if known_program or not account.paid:
            return known_program
        return self._build(request, request, account, uses=max(cases, 100))

    @staticmethod
    def _key(setting: Setting, asked: Scope | None) -> Hashable:
        cut = frozenset(setting.cut)
        return cut if asked is None else (cut, asked, frozenset(setting.fixed), frozenset(setting.weights))

    def _owners(self, setting: Setting, asked: Scope | None) -> Collection[int]:
        model = self._factors.model
        if asked is None:
            return range(len(model.sizes))
        return model.ancestors([*asked, *setting.fixed, *setting.weights], setting.cut)

    def _account(self, setting: Setting, asked: Scope | None, variables: int = 0) -> _Account:
        key = self._key(setting, asked)
        return self._accounts.get(key) or self._accounts.put(
            key,
            _Account(variables or len(self._owners(setting, asked))),
            20 + (0 if asked is None else min(len(setting.fixed), 20_000)),
        )

    def _request(self, setting: Setting, asked: Scope | None) -> Request:
        from bayesnet.inference.circuit import Request

        owners = tuple(sorted(self._owners(setting, asked)))
        observed = owners if asked is None else (*setting.fixed, *setting.weights)
        return Request(owners, frozenset(setting.cut), observed, owners if asked is None else asked)

    def _due(self, setting: Setting, asked: Scope | None) -> Program | None:
        key = self._key(setting, asked)
        if program := self._known(key):
            return program
        account = self._accounts.get(key)
        if account and account.calls >= _FEWEST_CALLS and account.paid:
            return self._build(key, self._request(setting, asked), account)
        return None

    def _known(self, key: Hashable) -> Program | None:
        program = self._programs.get(key)
        if program is None and (circuit := self._circuits.get(key)):
            from bayesnet.inference.program import bind

            if program := bind(circuit, self._factors):
                self._programs.put(key, program, circuit.bytes)
        return program

    def _build(self, key: Hashable, request: Request, account: _Account, uses: float = 100) -> Program | None:
        from bayesnet.inference.circuit import plan_circuit
        from bayesnet.inference.tracing import trace

        account.price = math.inf  # other threads go on without it, and a refusal is final
        try:
            outline = plan_circuit(self._factors, request, self._limits, uses)
            price = sum(outline.plan.entries) * _TRACING_ENTRY_SECONDS
            if price > account.spent:
                account.price = price
                return None
            circuit = trace(self._factors, outline, self._limits)
        except TooLargeError:
            return None
        account.spent, account.calls, account.price = 0.0, 0, price
        self._circuits.put(key, circuit, circuit.bytes)
        return self._known(key)
