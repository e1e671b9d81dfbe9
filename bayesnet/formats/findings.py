"""Findings that another tool saved in a network's file. They become questions, and change no table."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from bayesnet.display import listed
from bayesnet.model.labels import Labels


@dataclass
class Findings:
    """One set of findings, in the shape of a question. `lost` has those that do not fit the network."""

    title: str
    description: str = ""
    given: dict[str, str | list[str]] = field(default_factory=dict)
    likelihood: dict[str, dict[str, float]] = field(default_factory=dict)
    lost: list[str] = field(default_factory=list)

    def observe(self, name: str, domain: Labels, state: str) -> None:
        position = domain.find(state)
        if position is None:
            self.lost.append(f"{name} = {state[:80]}")
        else:
            self.given[name] = domain.names[position]

    def weigh(self, name: str, domain: Labels, weights: Sequence[float]) -> None:
        """Add a likelihood. Weights of 0 and 1 only rule states out, so they become an observation."""
        sound = len(weights) == len(domain.names) and all(0 <= weight < math.inf for weight in weights)
        if not sound or not any(weights):
            self.lost.append(f"the likelihood of {name}")
        elif not set(weights) <= {0, 1}:
            self.likelihood[name] = dict(zip(domain.names, weights, strict=True))
        elif not all(weights):
            left = [state for state, weight in zip(domain.names, weights, strict=True) if weight]
            self.given[name] = left if len(left) > 1 else left[0]

    def question(self) -> dict[str, Any]:
        """As a scenario file would write it. With no `ask`, it asks for every variable."""
        keys = ("title", "description", "given", "likelihood")
        return {key: value for key in keys if (value := getattr(self, key))}

    def described(self) -> list[str]:
        given = [f"{name} = {s if isinstance(s, str) else ' or '.join(s)}" for name, s in self.given.items()]
        return given + [f"the likelihood of {name}" for name in self.likelihood]


def kept_and_lost(cases: Sequence[Findings]) -> list[str]:
    """The one warning about a file's findings, or none if it has no findings."""
    sentences = []
    if kept := list(dict.fromkeys(finding for case in cases for finding in case.described())):
        sentences.append(
            f"Kept as a question, and not applied: {listed(kept)}. "
            "`bayesnet run` and load_scenario answer the file's questions."
        )
    if lost := [finding for case in cases for finding in case.lost]:
        sentences.append(f"Left out, for not fitting the network's variables and states: {listed(lost)}.")
    return [" ".join(["the file holds saved findings.", *sentences])] if sentences else []
