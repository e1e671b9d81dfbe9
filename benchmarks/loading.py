"""Loading and saving: BIF beside pyAgrum, every format on the same networks, and growth with size."""

from __future__ import annotations

import gzip
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

import bayesnet as bn
from benchmarks.timing import figure, median_seconds, print_table

_SMALLEST_BIF = 100_000
_WRITTEN = (".bif", ".xmlbif", ".net", ".xdsl", ".yaml", ".json")
_READ = (*_WRITTEN, ".dne", ".uai")
_CHAINS = (1_000, 10_000, 100_000)


def run(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as name, warnings.catch_warnings(action="ignore"):
        scratch = Path(name)
        large = _large_files(folder, scratch)
        header = ["Network", "kB", "bayesnet, ms", "pyAgrum, ms", "Speed-up"]
        print_table("Loading BIF", header, map(_beside_pyagrum, large))
        networks = {path.stem: bn.load(path) for path in large[:: max(len(large) // 4, 1)]}
        rows = (_loading(name, net, scratch, 1e3) for name, net in networks.items())
        print_table("Loading each format, ms", ["Network", *_READ], rows)
        rows = (_saving(name, net, scratch) for name, net in networks.items())
        print_table("Saving each format, ms", ["Network", *_WRITTEN], rows)
        rows = (_loading(f"{n:,}", _chain(n, scratch), scratch, 1e6 / n) for n in _CHAINS)
        print_table("Loading a chain, µs per variable", ["Variables", *_READ], rows)


def _large_files(folder: Path, scratch: Path) -> list[Path]:
    """Plain copies, since pyAgrum reads no gzip, smallest first."""
    for path in (*folder.glob("*.bif"), *folder.glob("*.bif.gz")):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        if len(content) > _SMALLEST_BIF:
            (scratch / path.name.removesuffix(".gz")).write_bytes(content)
    return sorted(scratch.glob("*.bif"), key=lambda path: path.stat().st_size)


def _beside_pyagrum(path: Path) -> Sequence[str]:
    import pyagrum

    ours = median_seconds(partial(bn.load, path))
    row = [path.stem, figure(path.stat().st_size / 1e3), figure(1e3 * ours)]
    try:
        peer = pyagrum.loadBN(str(path))
    except pyagrum.GumException:
        return [*row, "cannot read it", ""]
    for name, variable in bn.load(path).variables.items():
        table = peer.cpt(name).reorganize([name, *reversed(variable.parents)]).toarray()
        np.testing.assert_allclose(table.ravel(), variable.table.ravel(), atol=1e-5)
    theirs = median_seconds(partial(pyagrum.loadBN, str(path)))
    return [*row, figure(1e3 * theirs), f"{theirs / ours:.1f}×"]


def _loading(name: str, net: bn.Network, scratch: Path, scale: float) -> Sequence[str]:
    row = [name]
    for extension in _READ:
        path = scratch / f"saved{extension}"
        if extension in _WRITTEN:
            net.save(path)
        else:
            path.write_text("\n".join(_netica(net) if extension == ".dne" else _uai(net)))
        latest: dict[str, bn.Network] = {}
        row.append(figure(scale * median_seconds(partial(_load_into, latest, path), budget=0.3)))
        for position, (key, variable) in enumerate(net.variables.items()):
            found = latest["net"].variables[str(position) if extension == ".uai" else key]
            if found.table.tobytes() != variable.table.tobytes():
                raise AssertionError(f"{key} of {name} changed in {extension}")
    return row


def _load_into(latest: dict[str, bn.Network], path: Path) -> None:
    latest["net"] = bn.load(path)


def _saving(name: str, net: bn.Network, scratch: Path) -> Sequence[str]:
    jobs = (partial(net.save, scratch / f"saved{extension}") for extension in _WRITTEN)
    return [name, *(figure(1e3 * median_seconds(job, budget=0.3)) for job in jobs)]


def _chain(length: int, scratch: Path) -> bn.Network:
    """Binary variables in a line, no two tables alike."""
    chances = np.random.default_rng(0).integers(1, 10_000, (length, 2)).tolist()
    blocks = [f"variable V{i} {{ type discrete [2] {{ a, b }}; }}" for i in range(length + 1)]
    blocks.append("probability (V0) { table 0.5 0.5; }")
    for i, (a, b) in enumerate(chances):
        rows = f"(a) {a}e-4 {10_000 - a}e-4; (b) {b}e-4 {10_000 - b}e-4;"
        blocks.append(f"probability (V{i + 1} | V{i}) {{ {rows} }}")
    (scratch / "chain.bif").write_text("\n".join(blocks))
    return bn.load(scratch / "chain.bif")


def _numbers(variable: bn.Variable, separator: str) -> str:
    return separator.join(map(repr, variable.table.ravel().tolist()))


def _netica(net: bn.Network) -> Iterator[str]:
    yield "// ~->[DNET-1]->~\nbnet Saved {"
    for name, variable in net.variables.items():
        states = ", ".join(f'"{state}"' for state in variable.states)
        yield f"node {name} {{\n  kind = NATURE;\n  statetitles = ({states});"
        yield f"  parents = ({', '.join(variable.parents)});\n  probs = ({_numbers(variable, ', ')});\n}};"
    yield "};"


def _uai(net: bn.Network) -> Iterator[str]:
    positions = {name: str(position) for position, name in enumerate(net.variables)}
    variables = net.variables.values()
    yield f"BAYES\n{len(variables)}\n{' '.join(str(len(v.states)) for v in variables)}\n{len(variables)}"
    for variable in variables:
        scope = [positions[name] for name in (*variable.parents, variable.name)]
        yield f"{len(scope)} {' '.join(scope)}"
    yield from (f"{variable.table.size} {_numbers(variable, ' ')}" for variable in variables)
