"""Seeded networks of any size, which nothing was tuned to."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

import bayesnet as bn


def from_parents(parents: Mapping[str, Sequence[str]], states: int = 2, seed: int = 0) -> bn.Network:
    """A network with these arrows, and random tables in whole hundredths, with no zeros."""
    generator, names, variables = np.random.default_rng(seed), [f"s{i}" for i in range(states)], {}
    for name, own in parents.items():
        chances = generator.dirichlet(np.ones(states), (states,) * len(own))
        table = (generator.multinomial(100 - states, chances) + 1) / 100
        variables[name] = {"states": names} | (
            {"parents": list(own), "table": table} if own else {"prior": table}
        )
    return bn.Network.from_dict({"variables": variables})


def declared(net: bn.Network) -> dict[str, Any]:
    """The data that builds a generated network, with lists for tables."""
    variables = {}
    for name, own in net.variables.items():
        table = own.rows.reshape(*own.conditional.parent_sizes, -1).tolist()
        numbers = {"parents": list(own.parents), "table": table} if own.parents else {"prior": table}
        variables[name] = {"states": list(own.states)} | numbers
    return {"variables": variables}


def chain(size: int) -> bn.Network:
    return from_parents({f"V{i}": [f"V{i - 1}"] * (i > 0) for i in range(size)})


def naive_bayes(size: int) -> bn.Network:
    return from_parents({f"V{i}": ["V0"] * (i > 0) for i in range(size)})


def grid(side: int) -> bn.Network:
    """Each cell depends on those above it and to its left. The far corner is declared last."""
    cells = [(row, column) for row in range(side) for column in range(side)]
    return from_parents(
        {f"V{r}_{c}": [f"V{r - 1}_{c}"] * (r > 0) + [f"V{r}_{c - 1}"] * (c > 0) for r, c in cells}
    )


def banded(size: int, seed: int = 0) -> bn.Network:
    """Three states, and up to three parents among the eight variables before: equally dense at any size."""
    generator = np.random.default_rng(seed)
    parents = {}
    for i in range(size):
        chosen = generator.choice(
            range(max(0, i - 8), i), min(i, int(generator.integers(1, 4))), replace=False
        )
        parents[f"V{i}"] = [f"V{parent}" for parent in chosen]
    return from_parents(parents, 3, seed)


def blanked(frame: pl.DataFrame, share: float, seed: int = 0) -> pl.DataFrame:
    """The cases with this share of their cells blank, at random."""
    generator = np.random.default_rng(seed)
    return frame.select(
        pl.when(pl.Series(generator.random(len(frame)) > share)).then(c) for c in frame.columns
    )
