"""An engine's programs, and when to compile one: once the time spent without it would have paid for it.

There is an account for each question, whose program is pruned to it, and one for the whole network, whose
program answers any question. This module loads Numba only when it builds something.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bayesnet.errors import OpenDecisionError, TooLargeError
from bayesnet.inference.cache import Cache
from bayesnet.inference.compiled.circuit import Circuit, CircuitKey, flat_tables
from bayesnet.inference.factors import Factors
from bayesnet.inference.planning.planner import Goal, Planner
from bayesnet.inference.problem import upstream
from bayesnet.model.conditionals import Array
from bayesnet.model.evidence import Evidence

if TYPE_CHECKING:
    from bayesnet.inference.compiled.case_plan import CasePlan
    from bayesnet.inference.compiled.program import Program, Worker

_FEWEST_CALLS = 12  # a few slow questions are no loop
_CACHED_BYTES = 1 << 29
_MOST_BATCH_PRODUCTS = 20_000_000


@dataclass
class _Account:
    spent: float = 0.0  # modelled seconds that a program could have saved
    calls: int = 0
    price: float = 0.0  # of building it, as far as that is known


class Runner(NamedTuple):
    """A way to run a batch."""

    worker: Callable[[float], Worker]  # makes one for a thread that has so many bytes
    seconds: float  # for one case
    bytes: float
    block: int  # it is quickest on a multiple of this many cases


class Programs:
    """Engines that differ only in their numbers share the accounts and the circuits."""

    def __init__(self, factors: Factors, planner: Planner, like: Programs | None = None) -> None:
        self._factors, self._planner, self.timing = factors, planner, planner.timing
        self.sizes, self.has_helpers = factors.model.sizes, bool(factors.helpers)
        self._everything, self._unplanned = range(len(factors.scopes)), self.timing.unplanned(1)
        self._accounts: Cache[_Account] = like._accounts if like else Cache(100_000)
        self._circuits: Cache[Any] = like._circuits if like else Cache(_CACHED_BYTES)  # and case plans
        self._bound: Cache[Program] = Cache(_CACHED_BYTES)
        self.prepared = False
        self.whole: Program | None = None  # made by `prepare`, and never dropped
        self._follows_prepared: bool = bool(like and (like.prepared or like._follows_prepared))

    def prepare(self) -> None:
        """Build the program for any question without an intervention, if that is within the limits."""
        key = self._whole_key(frozenset())
        self._compile(key, _Account(math.inf), uses=1000)
        self.whole, self.prepared = self._built(key), True
        if self.whole:
            self.whole.run(self.whole.evidence({}, {}))  # loads the kernels

    def asked_for(self) -> Program | None:
        """The whole network's program, if `prepare` made it, here or for other numbers."""
        return self.whole or (self._built(self._whole_key(frozenset())) if self._follows_prepared else None)

    def find(self, goal: Goal, evidence: Evidence) -> Program | None:
        """The program for this question if there is one, or else the whole network's."""
        whole = None if evidence.do else self.whole
        if whole and whole.seconds < self.timing.planning and len(goal.kept) < 2:
            return whole  # too quick to be worth a look for a better one
        if not self._circuits:
            return whole
        own = None if goal.marginals == self._everything else self._built(self._own_key(goal, evidence))
        return own or whole or self._built(self._whole_key(frozenset(evidence.do)))

    def is_quicker(
        self, seconds: float, asked: Collection[int], evidence: Evidence, by_numpy: float = 0
    ) -> bool:
        """Whether a program that takes this long beats NumPy's time, or else the time to make a plan."""
        if by_numpy:
            return seconds < by_numpy
        variables, model = seconds / self._unplanned, self._factors.model
        # Counting the variables upstream takes a walk, which a quick program should not wait for.
        return variables < len(evidence.given) or variables < len(upstream(model, evidence, asked))

    def charge(self, goal: Goal, evidence: Evidence, seconds: float, by_program: bool = False) -> None:
        """Note the time of an answer by NumPy, or by the whole network's program. Compile what is now due."""
        if not self._accounts:  # one question is no loop, and its answer should not wait for accounting
            self._account(None, 0)
            return
        if goal.marginals != self._everything:
            self._charge(self._own_key(goal, evidence), seconds, 1, uses=100)
        if not by_program:
            self._charge(self._whole_key(frozenset(evidence.do)), seconds, 1, uses=100)

    def prepare_batch(self, goal: Goal, columns: Sequence[int], codes: Array, distinct: int) -> Runner | None:
        """Compile what these cases repay, and give the quickest way to run them. None is one by one."""
        key, timing = CircuitKey(goal, tuple(columns), frozenset(), _MOST_BATCH_PRODUCTS), self.timing
        seconds = timing.unplanned(len(key.variables(self._factors)) + 2)
        account = self._account((key, "case plan"), len(columns))
        account.spent += distinct * seconds
        if account.spent < self._loading() + 2 * seconds:
            return None
        positions, found = np.array(columns, np.int64), None
        program = self._built(key)
        if not program or program.case_seconds > len(columns) * timing.case_step:
            plan = self._case_plan(key, frozenset(positions[codes.min(axis=1) >= 0].tolist()), codes.shape[1])
            if plan and (own := plan.seconds(columns, codes)) < seconds:
                found = Runner(partial(plan.worker, self._factors, positions), own, plan.case_bytes, 1)
                seconds = own
            self._charge(key, codes.shape[1] * seconds, _FEWEST_CALLS, uses=max(codes.shape[1], 100))
            program = self._built(key)
        if program and program.case_seconds < seconds:
            return Runner(partial(program.worker, positions), program.case_seconds, program.case_bytes, 64)
        return found

    def _case_plan(self, key: CircuitKey, always: frozenset[int], cases: int) -> CasePlan | None:
        from bayesnet.inference.compiled.case_plan import CasePlan

        known: CasePlan | None = self._circuits.get((key, always))
        try:
            plan = known or CasePlan(self._planner, self._factors, key, always, cases)
        except TooLargeError:
            return None
        self._circuits.put((key, always), plan, plan.bytes)
        return plan if plan.case_bytes < self._planner.limits.memory else None

    def _whole_key(self, forced: frozenset[int]) -> CircuitKey:
        return CircuitKey(Goal(marginals=self._everything), self._everything, forced)

    def _own_key(self, goal: Goal, evidence: Evidence) -> CircuitKey:
        return CircuitKey(goal, frozenset(evidence.named()), frozenset(evidence.do))

    def _loading(self) -> float:
        return 0.0 if "bayesnet.inference.compiled.kernels" in sys.modules else self.timing.numba

    def _account(self, key: object, size: int) -> _Account:
        return self._accounts.get(key) or self._accounts.put(key, _Account(), 20 + min(size, 20_000))

    def _charge(self, key: CircuitKey, seconds: float, calls: int, uses: float) -> None:
        account = self._account(key, len(key.observed))
        account.spent += seconds
        account.calls += calls
        if account.calls >= _FEWEST_CALLS and account.spent > self._loading() + account.price:
            account.price = max(account.price, len(key.variables(self._factors)) * self.timing.tracing)
            if account.spent > self._loading() + account.price and not self._built(key):
                self._compile(key, account, uses)

    def _compile(self, key: CircuitKey, account: _Account, uses: float) -> None:
        """Trace the circuit, unless its plan shows that the account cannot pay for that yet."""
        from bayesnet.inference.compiled.tracing import Tracer

        account.price = math.inf  # other threads go on without it; a refusal is final
        try:
            tracer = Tracer(self._planner, self._factors, key, uses)
            timing = self.timing
            price = len(tracer.owners) * timing.tracing + sum(tracer.plan.entries) * timing.tracing_entry
            if price <= account.spent:
                circuit = tracer.trace()
                self._circuits.put(key, circuit, circuit.bytes)
                account.spent, account.calls = 0.0, 0
            account.price = price
        except TooLargeError, OpenDecisionError:
            pass

    def _built(self, key: CircuitKey) -> Program | None:
        """The program, if its circuit has been traced and holds every entry that these tables use."""
        program = self._bound.get(key)
        circuit: Circuit | None = None if program else self._circuits.get(key)
        if circuit and not (flat := flat_tables(self._factors, circuit.owners))[circuit.zeros].any():
            from bayesnet.inference.compiled.program import Program

            program = Program(circuit, flat[circuit.sources], self.timing)
            self._bound.put(key, program, circuit.bytes)
        return program
