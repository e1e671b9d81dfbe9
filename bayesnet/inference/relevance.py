"""Dropping the evidence that cannot bear on a question, where it is plainly possible."""

from __future__ import annotations

from bayesnet.inference.factors import Factors, Scope, Setting
from bayesnet.inference.routes import Planner


def relevant(planner: Planner, asked: Scope) -> Setting:
    """A setting with the same posteriors for `asked`, though not the same probability.

    Factors that share no free variable with the question only scale its answer. They can go if none
    of them holds a zero; otherwise they must be summed, as the evidence might be impossible.
    """
    factors, setting = planner.factors, planner.setting
    fixed, weights, cut = setting
    parents = factors.model.parents
    owners = [owner for owner in planner.owners(asked) if owner not in cut]
    children: dict[int, list[int]] = {}
    for owner in owners:
        for parent in parents[owner]:
            children.setdefault(parent, []).append(owner)

    seen: set[int] = set()

    def part(starts: list[int]) -> list[int]:
        """The owners whose tables are joined to those of `starts` by free variables."""
        seen.update(starts)
        for owner in starts:
            joined = [p for p in parents[owner] if p not in fixed]
            for other in joined if owner in fixed else joined + children.get(owner, []):
                if other not in seen:
                    seen.add(other)
                    starts.append(other)
        return starts

    part([variable for variable in asked if variable not in fixed])
    idle: set[int] = set()
    for owner in owners:
        if owner not in seen and _positive(factors, setting, members := part([owner])):
            idle.update(members)
    if not idle:
        return setting
    forced = {variable: fixed[variable] for variable in idle if variable in fixed}
    return Setting(fixed, {v: own for v, own in weights.items() if v not in idle}, {**cut, **forced})


def _positive(factors: Factors, setting: Setting, owners: list[int]) -> bool:
    for owner in owners:
        weights = setting.weights.get(owner, (1,))
        if not (
            weights[setting.fixed[owner]]
            if owner in setting.weights and owner in setting.fixed
            else any(weights)
        ):
            return False
        if not factors.model.variables[owner].rows.all():
            return False
    return True
