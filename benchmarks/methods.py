"""Every method and command on generated networks of four sizes, beside pyAgrum where it does the same job."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import bayesnet as bn
from benchmarks.engines import to_pyagrum
from benchmarks.generated import banded, blanked, declared
from benchmarks.timing import figure, median_seconds, print_table

SIZES = (5, 50, 500, 5000)
PEER_SIZES = (5, 50, 500)
CASES = 1000

_PGMPY_TAXI = """
from pgmpy.factors.discrete import TabularCPD
from pgmpy.inference import VariableElimination
from pgmpy.models import DiscreteBayesianNetwork
model = DiscreteBayesianNetwork([("Taxi", "Witness")])
witness = TabularCPD("Witness", 2, [[0.8, 0.2], [0.2, 0.8]], ["Taxi"], [2])
model.add_cpds(TabularCPD("Taxi", 2, [[0.85], [0.15]]), witness)
print(VariableElimination(model).query(["Taxi"], {"Witness": 0}))
"""

Jobs = dict[str, Callable[[], object]]


class Subject:
    """A network with one parameter, evidence on every fifth variable, a table of cases, and their files."""

    def __init__(self, size: int, folder: Path) -> None:
        self.data: dict[str, Any] = declared(banded(size, seed=size)) | {"parameters": {"rate": 0.2}}
        self.data["variables"]["V0"]["prior"] = ["rate", 0.3, "rest"]
        self.net, self.folder = bn.Network.from_dict(self.data), folder
        self.given = {f"V{i}": "s1" for i in range(4, size, 5)}
        self.target, self.other = f"V{size // 10 * 5 + 2}", f"V{size // 10 * 5 + 1}"
        self.cases = self.net.sample(CASES, seed=0)
        self.blanked = blanked(self.cases, 0.1)
        self.net.save(folder / "net.yaml")
        self.net.save(folder / "net.bif")
        self.cases.write_csv(folder / "cases.csv")

    def methods(self) -> Jobs:
        """Each call starts from a network with nothing planned."""
        given, target, other, folder = self.given, self.target, self.other, self.folder
        net, hypothesis, hidden = self.net.with_limits, {self.target: "s0"}, self.cases.drop(self.other)
        broken = self.data["variables"] | {"Last": {"states": ["a", "b"], "prior": [0.5, 0.6]}}
        never = {target: {"s0": 0, "s1": 0, "s2": 0}}
        warm = net()
        return {
            "from_dict": lambda: bn.Network.from_dict(self.data),
            "load YAML": lambda: bn.load(folder / "net.yaml"),
            "load BIF": lambda: bn.load(folder / "net.bif"),
            "save YAML": lambda: self.net.save(folder / "out.yaml"),
            "save BIF": lambda: self.net.save(folder / "out.bif"),
            "query": lambda: net().query(target, given),
            "query, exact": lambda: net().query(target, given, exact=True),
            "query, do": lambda: net().query(target, given, do={other: "s0"}),
            "marginals": lambda: net().marginals(given=given),
            "joint": lambda: net().joint([target, other], given),
            "probability": lambda: net().log_probability(given),
            "most_probable": lambda: net().most_probable(given),
            "most_probable, over": lambda: net().most_probable(given, over=[target, other]),
            "plan": lambda: net().plan(given=given),
            "compile": lambda: net().compile(),
            "with_parameters and query, in a loop": lambda: warm.with_parameters(rate=0.1).query(
                target, given
            ),
            "explain": lambda: str(net().explain(hypothesis, given)),
            "next_observations": lambda: net().next_observations(target, given),
            "sensitivity": lambda: str(net().sensitivity(hypothesis, given)),
            "sweep": lambda: net().sweep("rate", "V1", given),
            "independent": lambda: self.net.independent(target, "V0", given),
            "markov_blanket": lambda: self.net.markov_blanket(target),
            "sample": lambda: net().sample(CASES, seed=0),
            "sample, given": lambda: net().sample(CASES, seed=0, given=given),
            "score": lambda: net().score(self.cases, [target]),
            "fit": lambda: net().fit(self.cases),
            "fit, 3 rounds of EM, one hidden": lambda: net().fit(hidden, max_iterations=3),
            "fit, 3 rounds of EM, a tenth blank": lambda: net().fit(self.blanked, max_iterations=3),
            "draw SVG": lambda: net().draw(given=given).save(folder / "out.svg"),
            "draw page": lambda: net().draw(given=given).save(folder / "out.html"),
            "to_networkx": self.net.to_networkx,
            "to_pgmpy": self.net.to_pgmpy,
            "error: misspelt name": _refused(lambda: self.net.query(target + "x")),
            "error: bad row": _refused(lambda: bn.Network.from_dict(self.data | {"variables": broken})),
            "error: impossible evidence": _refused(lambda: net().query(other, given, likelihood=never)),
        }

    def peers(self) -> Jobs:
        import pyagrum

        peer, given, target, folder = to_pyagrum(self.net), self.given, self.target, self.folder

        def engine(*targets: str) -> Any:
            made = pyagrum.LazyPropagation(peer)
            made.setNumberOfThreads(1)
            made.setEvidence(given)
            for name in targets:
                made.addTarget(name)
            return made

        def joint() -> object:
            made = engine()
            made.addJointTarget({target, self.other})
            return made.jointPosterior({target, self.other})

        return {
            "load BIF": lambda: pyagrum.loadBN(str(folder / "net.bif")),
            "save BIF": lambda: peer.saveBIF(str(folder / "peer.bif")),
            "query": lambda: engine(target).posterior(target),
            "marginals": lambda: list(map(engine().posterior, self.net.variables)),
            "joint": joint,
            "probability": lambda: engine().evidenceProbability(),
            "most_probable": lambda: engine().mpe(),
            "independent": lambda: peer.isIndependent(target, "V0", list(given)),
            "markov_blanket": lambda: pyagrum.MarkovBlanket(peer, target).nodes(),
            "sample": lambda: pyagrum.generateSample(peer, CASES),
        }

    def commands(self) -> Jobs:
        given = " ".join(f"--given {name}={state}" for name, state in self.given.items())
        lines = [
            f"query net.yaml {self.target} {given}",
            "run net.yaml --out pictures",
            "check net.yaml",
            f"plan net.yaml {given}",
            f"draw net.yaml {given} -o out.svg",
            f"explain net.yaml {self.target}=s0 {given}",
            f"next net.yaml {self.target} {given}",
            f"sensitivity net.yaml {self.target}=s0 {given}",
            f"sweep net.yaml rate V1 {given}",
            f"independent net.yaml {self.target} V0 {given}",
            "convert net.yaml out.xdsl",
            f"sample net.yaml -n {CASES} -o out.csv",
            f"score net.yaml cases.csv --target {self.target} -o out.csv",
            "fit net.yaml cases.csv -o out.yaml",
        ]
        return {line.split()[0]: _process(self.folder, "-m", "bayesnet", *line.split()) for line in lines}


def _refused(job: Callable[[], object]) -> Callable[[], object]:
    def refuse() -> str:
        try:
            job()
        except bn.BayesNetError as error:
            return str(error)
        raise AssertionError("the job was not refused")

    return refuse


def _process(folder: Path, *arguments: str) -> Callable[[], object]:
    return lambda: subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, check=True)


def _rows(columns: list[Jobs]) -> Iterator[list[str]]:
    def cell(job: Callable[[], object]) -> str:
        try:
            return figure(1000 * median_seconds(job, budget=0.6, most=30))
        except bn.TooLargeError:
            return "refused"
        except subprocess.CalledProcessError as error:
            return "refused" if error.returncode == 2 else "failed"
        except Exception:  # pyAgrum's own errors
            return "failed"

    for name, smallest in columns[0].items():
        smallest()  # imports are timed with the commands
        yield [name, *(cell(jobs[name]) if name in jobs else "" for jobs in columns)]


def run(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        subjects = [Subject(size, Path(tempfile.mkdtemp(dir=scratch))) for size in SIZES]
        peers = [subject.peers() for subject in subjects[: len(PEER_SIZES)]]
        sizes = [f"{size:,}" for size in SIZES]
        print_table(
            "Methods, first call, by number of variables (ms)",
            ["Method", *sizes, *(f"pyAgrum, {size}" for size in PEER_SIZES)],
            _rows([*(subject.methods() for subject in subjects), *peers]),
        )
        print_table(
            "Commands, from a cold process, by number of variables (ms)",
            ["Command", *sizes],
            _rows([subject.commands() for subject in subjects]),
        )
        here, taxi = Path(scratch), ["query", "taxi", "Taxi", "--given", "Witness=blue"]
        cold = {
            "`bayesnet query taxi Taxi --given Witness=blue`": _process(here, "-m", "bayesnet", *taxi),
            "the same script in pgmpy": _process(here, "-c", _PGMPY_TAXI),
            "`bayesnet list`": _process(here, "-m", "bayesnet", "list"),
            "`bayesnet schema`": _process(here, "-m", "bayesnet", "schema"),
        }
        print_table("Cold start (ms)", ["Job", "Time"], _rows([cold]))
