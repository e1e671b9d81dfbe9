"""Engines that send questions down one path each, and can show that they did."""

import math
from collections import Counter

import bayesnet as bn
from bayesnet.inference.engine import Engine
from bayesnet.inference.limits import Limits
from bayesnet.inference.numbers import SAFE, Arithmetic
from bayesnet.inference.timing import Timing
from bayesnet.network import engine_of

# Compiling is free, and NumPy so slow that any program beats it.
EAGER = Timing(planning=1.0, numba=0, tracing=0, tracing_entry=0)
BATCH_TIMINGS = {
    "one by one": EAGER._replace(tracing=1e9, case_step=1e9),
    "case plan": EAGER._replace(tracing=1e9),
    "circuit": EAGER._replace(lane_product=1e-15),
}
WARMING_CALLS = 26  # enough for the whole network's circuit to be traced, and then a question's own


class Executor:
    """Plain floats. `seen` counts what has run, and `needs` names what must have by the end of a test."""

    needs, most_wide = ("plain",), 2000
    safe, timing, exact, tiny = SAFE, Timing(numba=1e9, tracing=1e9), False, False

    def __init__(self):
        self.seen = Counter()

    def network(self, net):
        seen, adjusted = self.seen, self.schedule

        class Floats(Arithmetic):
            def contract(self, left, right, maximise=False):
                result = super().contract(left, right, maximise)
                kind = "lossy" if math.isnan(result[1]) else "scaled" if result[2] else "plain"
                seen[kind if result[1] else "wide"] += 1
                return result

        class Watched(Engine):
            def schedule(self, problem, goal):
                seen["exact" if problem.arithmetic.dtype is object else "planned"] += 1
                return adjusted(self, problem, goal, super().schedule(problem, goal))

        return bn.Network(
            Watched(engine_of(net).model, Limits(), self.timing, Floats(self.safe, self.most_wide))
        )

    def schedule(self, engine, problem, goal, usual):
        return usual

    def ask(self, net, method, *arguments, **evidence):
        return getattr(net, method)(*arguments, **evidence, exact=self.exact)


class Exact(Executor):
    needs, exact = ("exact",), True


class Scaled(Executor):
    needs, safe = ("scaled",), 0.03


class Wide(Executor):
    needs, safe = ("wide",), 2.0


class Underflowing(Executor):
    needs, tiny = ("plain", "scaled", "wide"), True


class Lossy(Underflowing):
    """Even small steps let entries underflow, and go wide only if that shows in the answer."""

    needs, most_wide = ("lossy", "wide"), 5


class Sliced(Executor):
    needs = ("sliced",)

    def schedule(self, engine, problem, goal, usual):
        bytes_each = problem.arithmetic.price(problem.unit)[0]
        planner = engine.planner._replace(limits=Limits(usual.memory * 0.6), bytes=bytes_each)
        try:
            sliced = planner.schedule(problem.scopes, goal)
        except bn.TooLargeError:
            return usual
        self.seen["sliced"] += bool(sliced.sliced)
        return sliced


class SlicedExact(Sliced):
    needs, exact = ("sliced", "exact"), True


class SlicedLossy(Sliced):
    needs, tiny, most_wide = ("sliced", "lossy", "wide"), True, 5


class Compiled(Executor):
    """After `compile()`. Only the questions that it answers without any plan are counted."""

    needs, timing, warming = ("compiled",), EAGER, 0

    def network(self, net):
        net = super().network(net)
        engine_of(net).programs.prepare()
        self.seen["dense"] += bool(engine_of(net).programs.whole.circuit.dense)
        return net

    def ask(self, net, method, *arguments, **evidence):
        for _ in range(self.warming):
            getattr(net, method)(*arguments, **evidence)
        before = self.seen["planned"]
        found = getattr(net, method)(*arguments, **evidence)
        self.seen["compiled"] += self.seen["planned"] == before
        return found


class CompiledDense(Compiled):
    needs, timing = ("compiled", "dense"), EAGER._replace(product=4e-7)


class AllDense(Compiled):
    timing = EAGER._replace(product=1.0)


class CompiledUnderflowing(Compiled):
    tiny = True


class DenseUnderflowing(CompiledDense):
    tiny = True


class CompiledByLoop(Compiled):
    """A question's own circuit, with any intervention, which a loop has paid for."""

    timing, warming = EAGER._replace(planning=1e-9, step=1.0), WARMING_CALLS

    def network(self, net):
        return Executor.network(self, net)


WITH_NUMPY = [Executor, Exact, Scaled, Wide, Underflowing, Lossy, Sliced, SlicedExact, SlicedLossy]
WITH_KERNELS = [Compiled, CompiledDense, CompiledUnderflowing, DenseUnderflowing]
