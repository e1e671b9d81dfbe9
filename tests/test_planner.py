"""The planner, on factors that come from no network, against plain NumPy."""

import random

import numpy as np
import pytest

from bayesnet.errors import TooLargeError
from bayesnet.inference.execution.passes import run
from bayesnet.inference.limits import Limits
from bayesnet.inference.numbers import FLOATS, measured
from bayesnet.inference.planning.plan import Phase
from bayesnet.inference.planning.planner import Goal, Planner
from bayesnet.inference.planning.refining import refined
from bayesnet.inference.problem import Problem
from bayesnet.inference.timing import Timing


def random_problem(seed, variables=8, factors=9, widest=3):
    """A problem in which every variable has a factor."""
    generator, rng = random.Random(seed), np.random.default_rng(seed)
    sizes = [generator.randint(2, 3) for _ in range(variables)]
    scopes = [tuple(generator.sample(range(variables), generator.randint(0, widest))) for _ in range(factors)]
    scopes += [(v,) for v in range(variables) if not any(v in scope for scope in scopes)]
    tables = [measured(np.array(rng.random([sizes[v] for v in scope]) / 3)) for scope in scopes]
    return Problem(sizes, tuple(scopes), tuple(tables), FLOATS, 1.0, {}, (), {}), generator


def product(problem, variables):
    """The product of the factors, summed down to these variables."""
    operands = [
        part
        for (array, _, _), scope in zip(problem.tables, problem.scopes, strict=True)
        for part in (array, scope)
    ]
    return np.einsum(*operands, list(variables), optimize="greedy")


def planner(problem, limits=Limits()):  # noqa: B008
    return Planner(problem.sizes, limits, Timing())


def test_a_plan_sums_each_variable_once_and_uses_each_node_once():
    for seed in range(100):
        problem, _ = random_problem(seed, 20, 18, 4)
        plan = planner(problem).plan(problem.scopes, Goal(), 100, 1)
        assert sorted(v for step in plan.steps for v in step.summed) == list(range(20))
        used = [operand.node for step in plan.steps for operand in (step.left, step.right)]
        assert sorted(used) == list(range(len(plan.scopes) - 1))
        assert plan == planner(problem).plan(problem.scopes, Goal(), 100, 1)


@pytest.mark.parametrize("slicing", [False, True])
def test_any_number_of_sum_and_max_phases(slicing):
    checked = 0
    for seed in range(200):
        problem, generator = random_problem(seed)
        stages = [generator.randrange(6) for _ in problem.sizes]  # 0 is summed first, and 5 is kept
        groups = [tuple(v for v, own in enumerate(stages) if own == stage) for stage in range(6)]
        phases = tuple(Phase(group, generator.random() < 0.6) for group in groups[1:5])
        goal = Goal(groups[5], phases)
        schedule = planner(problem).schedule(problem.scopes, goal)
        if slicing:
            try:
                schedule = planner(problem, Limits(schedule.memory * 0.8)).schedule(problem.scopes, goal)
            except TooLargeError:
                continue
            assert schedule.sliced
        expected = product(problem, range(len(problem.sizes)))
        for group, maximise in (Phase(groups[0]), *phases):
            expected = (np.max if maximise else np.sum)(expected, axis=group, keepdims=True)
        array, _, exponent = run(problem, schedule).result
        found = np.ldexp(array, exponent).transpose(np.argsort(schedule.plan.scopes[-1]))
        assert found == pytest.approx(expected.squeeze(), rel=1e-12)
        checked += 1
    assert checked > 100


def test_a_refined_plan_costs_less_and_gives_the_same_table():
    improved = 0
    for seed in range(12):
        problem, _ = random_problem(seed, 24, 26, 4)
        schedule = planner(problem).unsliced(problem.scopes, Goal((0,)))
        plan = refined(schedule.plan, problem.sizes, 1, uses=5e6 / schedule.plan.work)
        improved += sum(plan.entries) + plan.work < sum(schedule.plan.entries) + schedule.plan.work
        array, _, exponent = run(problem, schedule._replace(plan=plan)).result
        assert np.ldexp(array, exponent) == pytest.approx(product(problem, [0]), rel=1e-12)
    assert improved > 6
