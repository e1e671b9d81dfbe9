"""Seeded random decision problems, answered by trying every policy in Fractions."""

import itertools
import math
import random
from collections import Counter
from fractions import Fraction as F

import bayesnet as bn
from bayesnet.formats.yaml_reader import parse

MOST_STRATEGIES = 2100


def network(text, **parameters):
    return bn.Network.from_dict({"parameters": parameters, "variables": parse(text)})


class RandomProblem:
    """Few distinct numbers and many zeros, so that ties and impossible rows are common."""

    def __init__(self, seed, recall, ties=True):
        self._fineness = 1 if ties else 1000
        self.random, self.recall = random.Random(seed), recall
        self._draw()
        while math.prod(len(self.states[d]) ** len(self.rows(d)) for d in self.decisions) > MOST_STRATEGIES:
            self._draw()
        self.net = bn.Network.from_dict({"variables": self.declared})

    def _draw(self):
        pick = self.random
        names = [f"V{number}" for number in range(pick.randint(4, 7))]
        self.decisions = sorted(pick.sample(names, pick.randint(1 if self.recall else 2, 3)))
        self.states, self.parents, self.tables, self.amounts, self.declared = {}, {}, {}, {}, {}
        for number, name in enumerate(names):
            states = self.states[name] = ["a", "b", "c"][: pick.choice([1, 2, 2, 2, 2, 2, 3])]
            parents = self.parents[name] = pick.sample(names[:number], min(number, pick.randint(0, 2)))
            if name in self.decisions:
                self.declared[name] = {"decision": states, "knowing": parents}
                continue
            rows = self.tables[name] = {key: self._row(states) for key in self._keys(parents)}
            table = [[*row.values()] for row in rows.values()]
            written = {"parents": parents, "table": table} if parents else {"prior": table[0]}
            self.declared[name] = {"states": states, **written}
        for number in range(pick.randint(1, 3)):
            parents = self.parents[f"U{number}"] = pick.sample(names, pick.randint(1, 3))
            amounts = {
                key: F(
                    pick.randint(-4 * self._fineness, 6 * self._fineness),
                    self._fineness * pick.choice([1, 10]),
                )
                for key in self._keys(parents)
            }
            self.amounts[f"U{number}"], sign = amounts, pick.choice([1, -1])
            written = [sign * amount for amount in amounts.values()]
            self.declared[f"U{number}"] = {"parents": parents, "utility" if sign > 0 else "cost": written}

    def _row(self, states):
        weights = [self.random.choice([0, 1, 2, 3, 5]) for _ in states]
        weights[-1] += not any(weights)
        return {state: F(weight, sum(weights)) for state, weight in zip(states, weights, strict=True)}

    def _keys(self, names):
        return list(itertools.product(*(self.states[name] for name in names)))

    def knows(self, decision, more=None):
        """`more` has further variables that some decisions are told."""
        earlier = self.decisions[: self.decisions.index(decision) + 1] if self.recall else [decision]
        known = (v for own in earlier for v in (*self.parents[own], *(more or {}).get(own, ()), own))
        return [v for v in dict.fromkeys(known) if v != decision]

    def rows(self, decision, more=None):
        return self._keys(self.knows(decision, more))

    def worlds(self, given=None, likelihood=None, do=None):
        """Each world with any choices, its weight and its utility."""
        for states in self._keys(self.states):
            world, weight = dict(zip(self.states, states, strict=True)), F(1)
            for name, state in world.items():
                if name in (do or {}):
                    forced = do[name]
                    weight *= forced.get(state, 0) if isinstance(forced, dict) else forced == state
                elif name in self.tables:
                    weight *= self.tables[name][self._key(name, world)][state]
                weight *= state in (given or {}).get(name, state)
                weight *= (likelihood or {}).get(name, {}).get(state, 1)
            if weight:
                yield world, weight, sum(own[self._key(u, world)] for u, own in self.amounts.items())

    def _key(self, name, world):
        return tuple(world[parent] for parent in self.parents[name])

    def best(self, more=None, **evidence):
        """The highest expected utility of any policies; None if the evidence is impossible."""
        free = [d for d in self.decisions if d not in (evidence.get("do") or {})]
        knows, weights, gains = [self.knows(d, more) for d in free], Counter(), Counter()
        for world, weight, utility in self.worlds(**evidence):
            seen = tuple((tuple(world[v] for v in own), world[d]) for d, own in zip(free, knows, strict=True))
            weights[seen] += weight
            gains[seen] += weight * utility
        if not weights:
            return None
        policies = []
        for place, decision in enumerate(free):
            rows = sorted({seen[place][0] for seen in weights})
            choices = itertools.product(self.states[decision], repeat=len(rows))
            policies.append([set(zip(rows, own, strict=True)) for own in choices])

        def value(strategy):
            followed = [seen for seen in weights if all(map(set.__contains__, strategy, seen, strict=True))]
            return sum(map(gains.get, followed)) / sum(map(weights.get, followed))

        return max(map(value, itertools.product(*policies)))

    def outcomes(self, choices, **evidence):
        """The chance of each total, if each decision draws lots among its `choices(decision, situation)`."""
        found = Counter()
        for world, weight, utility in self.worlds(**evidence):
            for decision in self.decisions:
                if weight and decision not in (evidence.get("do") or {}):
                    best = choices(decision, {v: world[v] for v in self.knows(decision)})
                    weight *= F(world[decision] in best, len(best))
            if weight:
                found[utility] += weight
        return {total: weight / found.total() for total, weight in sorted(found.items())}

    def causes(self, name, cut=()):
        parents = () if name in cut else self.parents[name]
        return {name}.union(*(self.causes(parent, cut) for parent in parents))

    def evidence(self):
        """Any that comes before the open decisions."""
        pick, do = self.random, {}
        for name in pick.sample([*self.states], pick.choice([0, 0, 1, 2])):
            do[name] = self._row(self.states[name]) if pick.random() < 0.3 else pick.choice(self.states[name])
        free = set(self.decisions) - do.keys()
        early = [v for v in self.tables if v not in do and not self.causes(v, do) & free]
        given = {
            name: pick.sample(self.states[name], min(pick.choice([1, 1, 2]), len(self.states[name])))
            for name in pick.sample(early, min(len(early), pick.randint(0, 2)))
        }
        vague = pick.sample(early, min(len(early), pick.random() < 0.3))
        likelihood = {
            name: {state: F(pick.randint(1, 4), 4) for state in self.states[name]} for name in vague
        }
        return {"given": given, "likelihood": likelihood, "do": do}
