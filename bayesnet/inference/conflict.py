"""Naming the findings that make evidence impossible (Junker, "QuickXplain")."""

from __future__ import annotations

import math

from bayesnet.display import listed
from bayesnet.errors import ImpossibleEvidenceError, TooLargeError
from bayesnet.inference.engine import Engine
from bayesnet.inference.execution.passes import run
from bayesnet.inference.planning.planner import Goal
from bayesnet.inference.problem import pose, upstream
from bayesnet.model.evidence import Evidence, Finding, describe_forced, timing_note
from bayesnet.model.graph import Model


def impossible(engine: Engine, evidence: Evidence) -> ImpossibleEvidenceError:
    """The error for evidence of probability zero. Without any one finding it names, the rest can happen."""
    model = engine.model

    def conflicts(findings: list[Finding]) -> bool:
        problem = pose(engine.factors, evidence.only(findings), (), engine.floats)
        try:
            total = run(problem, engine.schedule(problem, Goal())).result
        except TooLargeError:
            return False  # less evidence can cost more; the set stays a conflict, if not the smallest
        return engine.floats.chance(total, problem.unit).log == -math.inf

    def needed(kept: list[Finding], candidates: list[Finding], grown: bool) -> list[Finding]:
        if grown and conflicts(kept):
            return []
        if len(candidates) == 1:
            return candidates
        first, second = candidates[: len(candidates) // 2], candidates[len(candidates) // 2 :]
        from_second = needed(kept + first, second, True)
        return needed(kept + from_second, first, bool(from_second)) + from_second

    findings = needed([], _suspects(model, evidence), False)
    described = listed([finding.describe(model) for finding in findings])
    above = model.ancestors([finding.variable for finding in findings], evidence.do)
    forced = [describe_forced(model.variables[v], to) for v, to in evidence.do.items() if v in above]
    under = f" under do({listed(forced)})" if forced else ""
    if len(findings) == 1:
        message = f"{described} cannot happen{under}. Remove it, or check the zeros in the tables."
    else:
        message = f"{described} cannot happen together{under}. Remove one, or check the zeros in the tables."
    names = tuple(dict.fromkeys(model.variables[finding.variable].name for finding in findings))
    note = timing_note(model, evidence.only(findings))
    return ImpossibleEvidenceError(f"The evidence is impossible: {message} {note}".rstrip(), names)


def _suspects(model: Model, evidence: Evidence) -> list[Finding]:
    """A variable whose tables have no zero can take any state, so observing it conflicts with nothing."""
    bound = {*evidence.do, *evidence.likelihood}
    for v in upstream(model, evidence, ()):
        if model.variables[v].conditional.has_zeros:
            bound.update((v, *model.parents[v]))
    return [found for found in evidence.findings(model) if found.variable in bound or not any(found.weights)]
