"""Dropping the evidence that cannot bear on a question, where it is plainly possible."""

from __future__ import annotations

from bayesnet.inference.factors import Scope, Setting
from bayesnet.model.graph import Model


def relevant(model: Model, setting: Setting, asked: Scope) -> Setting:
    """A setting with the same posteriors for `asked`, though not the same probability.

    Tables that no free variable ties to the question only scale its answer. They can go if none of
    them holds a zero; otherwise they must be summed, as the evidence might be impossible.
    """
    fixed, weights, cut = setting
    parents, count = model.parents, len(model.sizes)
    # Walk upstream from the question, then from each finding. Walks that meet belong to one part.
    part_of: dict[int, int] = {}
    joined_to: list[int] = []

    def leader(part: int) -> int:
        while joined_to[part] != part:
            joined_to[part] = joined_to[joined_to[part]]
            part = joined_to[part]
        return part

    findings = [v for v in (*fixed, *weights) if v < count and v not in cut]
    for part, walk in enumerate([[v for v in asked if v not in fixed], *([v] for v in findings)]):
        joined_to.append(part)
        for variable in walk:
            if variable not in part_of:
                part_of[variable] = part
                for parent in parents[variable]:
                    if parent not in fixed:
                        walk.append(parent)
            elif part_of[variable] != part:
                ours, theirs = leader(part), leader(part_of[variable])
                joined_to[max(ours, theirs)] = min(ours, theirs)

    leaders = [*map(leader, range(len(joined_to)))]
    if not any(leaders):
        return setting
    needed = {0}
    for variable, part in part_of.items():
        if leaders[part] not in needed and not _positive(model, setting, variable):
            needed.add(leaders[part])
    idle = {variable for variable in findings if leaders[part_of[variable]] not in needed}
    forced = {variable: fixed[variable] for variable in idle if variable in fixed}
    return Setting(fixed, {v: own for v, own in weights.items() if v not in idle}, {**cut, **forced})


def _positive(model: Model, setting: Setting, variable: int) -> bool:
    weights = setting.weights.get(variable)
    if weights and not (weights[setting.fixed[variable]] if variable in setting.fixed else any(weights)):
        return False
    return bool(model.variables[variable].rows.all())
