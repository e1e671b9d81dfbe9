"""bayesnet and its peers behind one face: evidence by name in, a number from each posterior out.

Making an engine loads the network and is never timed. `start` is whatever else must precede a question.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import bayesnet as bn

Given = Mapping[str, str]


class Engine(Protocol):
    def start(self, repeated: bool) -> None: ...
    def marginals(self, given: Given, names: Sequence[str]) -> list[float]: ...
    def query(self, given: Given, name: str) -> float: ...


class Bayesnet:
    def __init__(self, path: Path) -> None:
        self.net = bn.load(path)
        self.first = {name: variable.states[0] for name, variable in self.net.variables.items()}

    def start(self, repeated: bool) -> None:
        if repeated:
            self.net = self.net.compile()

    def marginals(self, given: Given, names: Sequence[str]) -> list[Any]:
        found, first = self.net.marginals(given=given), self.first
        return [found[name][first[name]] for name in names]

    def query(self, given: Given, name: str) -> Any:
        return self.net.query(name, given=given)[self.first[name]]


def to_pyagrum(net: bn.Network) -> Any:
    """The same floats in pyAgrum, whose own readers round them to single precision."""
    import pyagrum

    peer = pyagrum.BayesNet()
    for name, variable in net.variables.items():
        peer.add(pyagrum.LabelizedVariable(name, "", list(variable.states)))
    for name, variable in net.variables.items():
        for parent in reversed(variable.parents):
            peer.addArc(parent, name)
        peer.cpt(name).fillWith(variable.table.ravel().tolist())
    return peer


class PyAgrum:
    def __init__(self, method: str, threads: int, path: Path) -> None:
        import pyagrum

        pyagrum.setNumberOfThreads(threads)
        self.network, self.method = to_pyagrum(bn.load(path)), getattr(pyagrum, method)
        self.observed: Any = None

    def start(self, repeated: bool) -> None:
        self.engine = self.method(self.network)

    def marginals(self, given: Given, names: Sequence[str]) -> list[float]:
        # Changing values in place lets it keep its junction tree.
        (self.engine.updateEvidence if given.keys() == self.observed else self.engine.setEvidence)(given)
        self.observed = given.keys()
        self.engine.makeInference()
        return [self.engine.posterior(name).tolist()[0] for name in names]

    def query(self, given: Given, name: str) -> Any:
        self.engine.setEvidence(given)
        self.engine.setTargets({name})
        return self.engine.posterior(name).tolist()[0]


class BayesianCpp:
    def __init__(self, path: Path) -> None:
        import bayesian

        own = bn.load(path).variables
        self.variables = {
            v.name: bayesian.Variable(i, v.name, len(v.states)) for i, v in enumerate(own.values())
        }
        self.states = {name: variable.domain.positions for name, variable in own.items()}
        self.factors = [
            bayesian.Potential([self.variables[n] for n in (*v.parents, v.name)], v.table.ravel().tolist())
            for v in own.values()
        ]
        self.library, self.tree = bayesian, None

    def start(self, repeated: bool) -> None:
        pass

    def _evidence(self, given: Given) -> dict[Any, int]:
        return {self.variables[name]: self.states[name][state] for name, state in given.items()}

    def marginals(self, given: Given, names: Sequence[str]) -> list[float]:
        tree = self.tree = self.tree or self.library.JunctionTree(self.factors)
        tree.set_evidence(self._evidence(given))
        return [tree.marginal([self.variables[name]]).probabilities()[0] for name in names]

    def query(self, given: Given, name: str) -> Any:
        engine = self.library.Inference(self.factors)
        return engine.conditional_given([self.variables[name]], self._evidence(given)).probabilities()[0]


class CompiledKnowledge:
    def __init__(self, compiler: str, path: Path) -> None:
        from ck.pgm import PGM
        from ck.pgm_compiler import NamedPGMCompiler

        self.compiler = NamedPGMCompiler[compiler]

        own, self.pgm = bn.load(path).variables, PGM()
        self.variables = {name: self.pgm.new_rv(name, variable.states) for name, variable in own.items()}
        for name, variable in own.items():
            factor = self.pgm.new_factor(*(self.variables[n] for n in (*variable.parents, name)))
            factor.set_dense().set_iter(variable.table.ravel().tolist())

    def start(self, repeated: bool) -> None:
        from ck.pgm_circuit.marginals_program import MarginalsProgram

        self.program = MarginalsProgram(self.compiler(self.pgm))

    def marginals(self, given: Given, names: Sequence[str]) -> list[float]:
        condition = [self.variables[name](state) for name, state in given.items()]
        return [p[0] for p in self.program.marginal_for_rvs([self.variables[n] for n in names], condition)]

    def query(self, given: Given, name: str) -> float:
        return self.marginals(given, [name])[0]


class Pgmpy:
    def __init__(self, path: Path) -> None:
        self.model = bn.load(path).to_pgmpy()

    def start(self, repeated: bool) -> None:
        from pgmpy.inference import VariableElimination

        self.engine = VariableElimination(self.model)

    def marginals(self, given: Given, names: Sequence[str]) -> list[float]:
        return [self.query(given, name) for name in names]

    def query(self, given: Given, name: str) -> Any:
        return self.engine.query([name], dict(given), show_progress=False).values[0]


def settings(cores: int, one_variable: bool) -> dict[str, list[Callable[[Path], Engine]]]:
    """Each engine's settings, of which the fastest counts."""
    methods = ["LazyPropagation", "ShaferShenoyInference", *["VariableElimination"] * one_variable]
    return {
        "bayesnet": [Bayesnet],
        "pyAgrum": [partial(PyAgrum, method, threads) for method in methods for threads in {1, cores}],
        "bayesian-cpp": [BayesianCpp],
        "compiled-knowledge": [
            partial(CompiledKnowledge, name) for name in ("FE_MIN_FILL", "FE_BEST_JOINTREE")
        ],
        "pgmpy": [Pgmpy],
    }
