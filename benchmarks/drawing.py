"""Static diagrams beside pyAgrum's inference picture, and the size and click time of the page."""

from __future__ import annotations

import gzip
import json
import statistics
import tempfile
from pathlib import Path
from typing import Any
from unittest.mock import patch

import bayesnet as bn
from bayesnet.render.renderer import render
from benchmarks.browser import chromium
from benchmarks.timing import figure, median_seconds, print_table

COMPARED = ("alarm", "hepar2", "pathfinder")
LARGE = ("andes", "pigs", "munin2")
PAGES = ("alarm", "insurance", "hepar2", "pathfinder")

# Milliseconds from a click at the start of a frame until that frame is laid out and painted.
# Cards that are out of sight are painted in the frame after it.
_CLICK = """([variable, state]) => {
  const button = [...document.querySelectorAll("[data-state]")].find(
    ({ dataset }) => dataset.variable === variable && dataset.state === state);
  button.scrollIntoView({ block: "center", inline: "center" });
  return new Promise((done) => setTimeout(requestAnimationFrame, 100, () => {
    const start = performance.now();
    button.click();
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => done(performance.now() - start);
    port2.postMessage(null);
  }));
}"""
_READ = """() => [...document.querySelectorAll("[data-state]")].map(
  ({ dataset }) => [dataset.variable, dataset.state, Number(dataset.probability)])"""


def run(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            "A diagram of all posteriors, as SVG (ms)",
            ["Network", "Variables", "bayesnet", "pyAgrum", "Times faster"],
            (_diagram_row(folder, name, Path(scratch)) for name in (*COMPARED, *LARGE)),
        )
        with chromium() as browser:
            if browser is None:
                print("\nThe page is not timed: there is no Chromium.")
                return
            print_table(
                "The page",
                ["Network", "Size (kB)", "Saving (ms)", "Median click (ms)", "Slowest click (ms)"],
                (_page_row(folder, name, Path(scratch), browser) for name in PAGES),
            )


def _case(folder: Path, name: str) -> tuple[bn.Network, dict[str, str]]:
    given: dict[str, str] = json.loads((folder / f"{name}.json").read_text())[0]["given"]
    return bn.load(folder / f"{name}.bif.gz"), given


def _diagram_row(folder: Path, name: str, scratch: Path) -> list[str]:
    net, given = _case(folder, name)
    drawn: list[str] = []
    # Each run gets a network without plans, as each of pyAgrum's gets a new engine.
    ours = median_seconds(lambda: drawn.append(net.with_limits().draw(given=given).svg), most=9)
    if drawn[-1].count('class="node"') != len(net.variables):
        raise AssertionError(f"the diagram of {name} lacks variables")
    row = [name, f"{len(net.variables):,}", figure(1000 * ours)]
    if name not in COMPARED:
        return [*row, "", ""]
    theirs = _pyagrum_seconds(folder, name, given, scratch)
    return [*row, figure(1000 * theirs), figure(theirs / ours)]


def _pyagrum_seconds(folder: Path, name: str, given: dict[str, str], scratch: Path) -> float:
    """Its picture goes through the same Graphviz in process, which spares it starting `dot`."""
    import pyagrum
    from pyagrum.lib.bn2graph import BNinference2dot

    plain = scratch / f"{name}.bif"
    plain.write_bytes(gzip.decompress((folder / f"{name}.bif.gz").read_bytes()))
    model = pyagrum.loadBN(str(plain))
    # It leaves a chart per variable in the temporary folder.
    with patch.object(tempfile, "tempdir", str(scratch)):
        return median_seconds(lambda: render(BNinference2dot(model, evs=given).to_string(), "svg"), 6, 3)


def _page_row(folder: Path, name: str, scratch: Path, browser: Any) -> list[str]:
    net, given = _case(folder, name)
    path = scratch / f"{name}.html"
    saving = median_seconds(lambda: net.with_limits().explore().save(path), most=3)
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.goto(path.as_uri())
    # Observe each finding, retract each, and observe each again.
    clicks = [page.evaluate(_CLICK, finding) for finding in 3 * list(given.items())]
    expected = net.marginals(given=given)
    if any(abs(p - expected[variable][state]) > 1e-9 for variable, state, p in page.evaluate(_READ)):
        raise AssertionError(f"the page of {name} disagrees with the engine")
    page.close()
    figures = (path.stat().st_size / 1000, 1000 * saving, statistics.median(clicks), max(clicks))
    return [name, *map(figure, figures)]
