"""An independent oracle: seeded random networks, answered by enumeration in Fractions."""

import dataclasses
import itertools
import math
import random
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import bayesnet as bn
from bayesnet.inference.engine import Engine
from bayesnet.model.gates import FallingNoisyMax, NoisyMax
from bayesnet.network import engine_of

SHARED = Path(__file__).resolve().parents[2] / "shared"


def shared(relative):
    """A path in the reference data beside the checkout; skips the test where that is absent."""
    if not (SHARED / relative).exists():
        pytest.skip("the reference data is absent")
    return SHARED / relative


def changed(net, **variables):
    """The network with other fields in some variables, which then have no declaration."""
    model = engine_of(net).model
    own = [
        dataclasses.replace(v, declaration=None, **variables[v.name]) if v.name in variables else v
        for v in model.variables
    ]
    return bn.Network(Engine(dataclasses.replace(model, variables=tuple(own))))


def gate_of(kind, rows, sizes):
    """A gate from its rows in Fractions."""
    return kind(np.array(rows, float), tuple(sizes), np.array(rows, object))


def most_severe(rows, states):
    """The chance that each state is the latest in `states` among one draw from each row."""
    chances = dict.fromkeys(states, Fraction(0))
    for draws in itertools.product(states, repeat=len(rows)):
        chances[max(draws, key=states.index)] += math.prod(map(dict.get, rows, draws, strict=True))
    return chances


class RandomNetwork:
    """A small network with zeros, one-state variables, unconnected parts and, if asked, noisy-OR gates.

    With `tiny`, some entries and weights are so small that two or three of them underflow together.
    With `maxima`, many variables are noisy-MAX gates, which `data` has as tables.
    """

    def __init__(self, seed, most=7, gates=True, zeros=True, tiny=False, maxima=False):
        self.tiny = tiny
        self.maxima = {}  # each noisy-MAX's kind, and its rows by the conditions that name them
        self.random = random.Random(seed)
        self.states, self.parents, self.rows, declared = {}, {}, {}, {}
        for number in range(self.random.randint(2, most)):
            name = f"V{number}"
            self.parents[name] = self.random.sample(list(self.states), self.random.randint(0, min(3, number)))
            gate = gates and self.parents[name] and self.random.random() < 0.25
            if maxima and self.parents[name] and self.random.random() < 0.6:
                declared[name] = self._noisy_max(name, zeros)
            else:
                declared[name] = self._gate(name) if gate else self._table(name, zeros)
        names = self.random.sample(list(declared), len(declared))
        self.data = {"variables": {name: declared[name] for name in names}}
        self.net = bn.Network.from_dict(self.data)
        for name, (kind, rows) in self.maxima.items():
            sizes = [len(self.states[parent]) for parent in self.parents[name]]
            gate = gate_of(kind, [list(row.values()) for row in rows.values()], sizes)
            self.net = changed(self.net, **{name: {"conditional": gate}})

    def _scale(self):
        return Fraction(1, 10 ** self.random.choice([0, 90, 160, 290])) if self.tiny else 1

    def _combinations(self, name):
        return itertools.product(*(self.states[parent] for parent in self.parents[name]))

    def _states(self):
        return [f"s{i}" for i in range(self.random.choice([1, 2, 2, 2, 3, 3, 4]))]

    def _row(self, states, zeros):
        weights = [self.random.choice([0, 0, 1, 2, 3, 7][0 if zeros else 2 :]) for _ in states]
        weights = [weight * self._scale() for weight in weights]
        weights[self.random.randrange(len(states))] += 1
        return [Fraction(weight, sum(weights)) for weight in weights]

    def _table(self, name, zeros):
        states = self.states[name] = self._states()
        self.rows[name], table = {}, {}
        for combination in self._combinations(name):
            row = self._row(states, zeros)
            self.rows[name][combination] = dict(zip(states, row, strict=True))
            if not combination:
                return {"states": states, "prior": row}
            level = table
            for state in combination[:-1]:
                level = level.setdefault(state, {})
            level[combination[-1]] = row
        return {"states": states, "parents": self.parents[name], "table": table}

    def _gate(self, name):
        self.states[name], self.rows[name] = ["yes", "no"], {}
        leak = Fraction(self.random.randint(0, 2), 10)
        causes = {
            parent: {self.random.choice(self.states[parent]): Fraction(self.random.randint(1, 5), 5)}
            for parent in self.parents[name]
        }
        for combination in self._combinations(name):
            fails = (1 - causes[p].get(s, 0) for p, s in zip(causes, combination, strict=True))
            absent = (1 - leak) * math.prod(fails)
            self.rows[name][combination] = {"yes": 1 - absent, "no": absent}
        return {"noisy_or": {"causes": causes, "leak": leak}}

    def _noisy_max(self, name, zeros):
        states = self.states[name] = self._states()
        causes = [f"{parent}={state} alone" for parent in self.parents[name] for state in self.states[parent]]
        rows = {key: dict(zip(states, self._row(states, zeros), strict=True)) for key in ("leak", *causes)}
        self.maxima[name] = self.random.choice([NoisyMax, FallingNoisyMax]), rows
        self.rows[name] = self.expanded(name, rows)
        # Rounded, because the language limits the digits of a number. The gate takes this table's place.
        table = [[float(row[state]) for state in states] for row in self.rows[name].values()]
        return {"states": states, "parents": self.parents[name], "table": table}

    def expanded(self, name, rows):
        """The table of a noisy-MAX, if it had these rows."""
        rising, table = self.states[name][:: 1 if self.maxima[name][0] is NoisyMax else -1], {}
        for combination in self._combinations(name):
            causes = (f"{p}={s} alone" for p, s in zip(self.parents[name], combination, strict=True))
            chances = most_severe([rows[key] for key in ("leak", *causes)], rising)
            table[combination] = {state: chances[state] for state in self.states[name]}
        return table

    def evidence(self, plain=False, distributions=False):
        """Random keyword arguments for a query; they may well be impossible."""
        evidence = {"given": {}, "likelihood": {}, "do": {}}
        for name, states in self.states.items():
            if self.random.random() < 0.25:
                several = not plain and len(states) > 2 and self.random.random() < 0.4
                evidence["given"][name] = (
                    self.random.sample(states, 2) if several else self.random.choice(states)
                )
            if not plain and self.random.random() < 0.12:
                evidence["likelihood"][name] = {
                    s: Fraction(self.random.randint(0, 5), 5) * self._scale() for s in states
                }
            if not plain and self.random.random() < 0.12:
                evidence["do"][name] = self.random.choice(states)
            elif distributions and self.random.random() < 0.2:
                evidence["do"][name] = self.distribution(name)
        return evidence

    def distribution(self, name):
        """Random probabilities for two or more of the variable's states, or else its only state."""
        states = self.states[name]
        if len(states) == 1:
            return states[0]
        chosen = self.random.sample(states, self.random.randint(2, len(states)))
        weights = {state: self.random.randint(1, 6) for state in chosen}
        return {state: Fraction(weight, sum(weights.values())) for state, weight in weights.items()}

    def worlds(self, given=None, likelihood=None, do=None):
        """Each assignment that has any weight under the evidence, with that weight."""
        found = [({}, Fraction(1))]
        for name in self.states:
            longer = []
            for world, weight in found:
                row = self.rows[name][tuple(world[parent] for parent in self.parents[name])]
                row = (do or {}).get(name, row)
                for state, chance in ({row: 1} if isinstance(row, str) else row).items():
                    chance *= (likelihood or {}).get(name, {}).get(state, 1)
                    if chance and matches({name: state}, given or {}):
                        longer.append(({**world, name: state}, weight * chance))
            found = longer
        return found

    def total(self, event=None, **evidence):
        """P(event and evidence)."""
        return sum((w for world, w in self.worlds(**evidence) if matches(world, event or {})), Fraction(0))

    def joint(self, names, **evidence):
        """The posterior of each combination of states."""
        worlds = self.worlds(**evidence)
        total = sum(weight for _, weight in worlds)
        joint = dict.fromkeys(itertools.product(*(self.states[name] for name in names)), Fraction(0))
        for world, weight in worlds:
            joint[tuple(world[name] for name in names)] += weight / total
        return joint

    def marginal(self, name, **evidence):
        return {states[0]: chance for states, chance in self.joint([name], **evidence).items()}


def matches(world, event):
    return all(
        world[name] in ([allowed] if isinstance(allowed, str) else allowed)
        for name, allowed in event.items()
        if name in world
    )
