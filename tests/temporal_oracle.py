"""Seeded temporal networks, each beside the ordinary network that it should mean, written out by hand."""

import math
import re

import numpy as np
import polars as pl

import bayesnet as bn


def random_table(random, rows, width, zeros):
    table = random.dirichlet(np.ones(width), rows) * (random.random((rows, width)) >= zeros)
    table[np.arange(rows), random.integers(width, size=rows)] += 0.1
    return (table / table.sum(axis=1, keepdims=True)).tolist()


def random_definition(random, size, parents, sizes, zeros):
    kind = random.random()
    if parents and size == 2 and kind < 0.2:
        causes = {parent: {0: round(float(random.random()), 2)} for parent in parents}
        return {"noisy_or": {"effect": 0, "causes": causes, "leak": 0.1}}
    if parents and kind > 0.85:
        return {"equals": f"({' + '.join(parents)}) % {size}"}
    table = random_table(random, math.prod(sizes[parent] for parent in parents), size, zeros)
    return {"parents": parents, "table": table} if parents else {"prior": table[0]}


def random_variables(seed):
    random = np.random.default_rng(seed)
    constants = [f"C{n}" for n in range(random.choice([0, 0, 1, 2]))]
    changing = [f"X{n}" for n in range(random.integers(1, 6))]
    sizes = {name: int(random.choice([1, 2, 2, 2, 3, 3, 4, 9])) for name in constants + changing}
    sizes |= {f"previous({name})": sizes[name] for name in changing}
    zeros, variables = random.choice([0, 0.3]), {}

    def some(names, most):
        return random.permutation(names)[: random.integers(most + 1)].tolist()

    for name in constants + changing:
        before, size = [*variables], sizes[name]
        earlier = [] if name in constants else [f"previous({own})" for own in some(changing, 2)]
        body = {"states": [*range(size)]}
        body |= random_definition(random, size, some(before, 2) + earlier, sizes, zeros)
        if name in constants:
            body["constant"] = "yes"
        elif earlier or name == "X0":
            body["first"] = random_definition(random, size, some(before, 1), sizes, zeros)
        variables[name] = body
    return variables


def by_hand(variables, steps):
    """The unrolled network, by replacing names in the text of each definition."""
    made = {}
    for name, body in variables.items():
        for step in [None] if "constant" in body else range(1, steps + 1):
            own = {"states": body["states"], **body["first"]} if step == 1 and "first" in body else body
            text = repr({key: value for key, value in own.items() if key not in ("first", "constant")})
            if step:
                text = re.sub(r"previous\((X\d)\)", rf"\1_{step - 1}", text)
                text = re.sub(r"\b(X\d)\b", rf"\1_{step}", text)
            made[f"{name}_{step}" if step else name] = eval(text)
    return bn.Network.from_dict({"variables": made})


def at(name, step):
    return name if name.startswith("C") else f"{name}_{step}"


def random_steps(net, seed, count):
    """A drawn sequence with some columns full, some with blanks and some left out."""
    random, frame = np.random.default_rng(seed), net.sample(count, seed)
    shares = random.choice([0, 0, 0.4, 1, 1], frame.width)
    shares[-1] %= 1
    return pl.DataFrame(
        column.scatter(np.flatnonzero(random.random(count) < share), None)
        for column, share in zip(frame.get_columns(), shares, strict=True)
        if share < 1
    )


def findings(frame, upto=None):
    rows = enumerate(
        frame.head(upto).iter_rows(named=True) if upto is not None else frame.rows(named=True), 1
    )
    return {at(name, step): state for step, row in rows for name, state in row.items() if state is not None}


def chain(transition, emission, start):
    """A hidden Markov model with the states X and the symbols Y."""
    states, symbols = (
        [f"{letter}{n}" for n in range(size)] for letter, size in zip("sy", emission.shape, strict=True)
    )
    x = {"states": states, "parents": ["previous(X)"], "table": transition, "first": {"prior": start}}
    return bn.Network.from_dict(
        {"variables": {"X": x, "Y": {"states": symbols, "parents": ["X"], "table": emission}}}
    )
