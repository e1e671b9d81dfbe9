"""Makes every picture in this folder, and its README: `python diagrams/make.py [FOLDER]`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sklearn.datasets import load_wine

import bayesnet as bn
from bayesnet.formats.bundled import bundled_names, bundled_path
from bayesnet.render.picture import Picture

INTRODUCTION = """\
# Gallery

Each bundled scenario, under the evidence of one of its questions. The thick bar is the belief now and the
thin bar the belief before. `bayesnet run NAME` answers all of a scenario's questions, and
`bayesnet draw NAME -o page.html` writes a page on which to try other evidence.
[Diagrams](../docs/diagrams.md) has the options.

`make diagrams` writes this page and its pictures.
"""
# The question that makes a scenario's point, where that is not the first.
QUESTION = {
    "taxi": 1,
    "burglar_alarm": 1,
    "prosecutors_fallacy": 1,
    "best_of_seven": 1,
    "pump": 1,
    "umbrella": 1,
}
FOCUS = {"biased_coin": "Observer"}
MONTY_HALL = {"Pick": "A", "Host": "B"}


def scenario_diagram(name: str) -> tuple[bn.Network, str, Picture]:
    """The scenario's network, and the title and diagram of one question."""
    scenario = bn.load_scenario(bundled_path(name))
    question = scenario.questions[QUESTION.get(name, 0)]
    if question.had:
        return scenario.network, question.title, scenario.run()[QUESTION.get(name, 0)].draw()
    net = scenario.network.with_parameters(question.set)
    if name == "wearing_machine":
        return net, "Two steps", net.draw()
    net = net.unroll(question.steps) if question.steps else net
    diagram = net.draw(question.ask, **question.evidence, focus=FOCUS.get(name))
    return scenario.network, question.title, diagram


def manual_pictures() -> Iterator[tuple[str, Any]]:
    """The pictures of the manual's other pages."""
    wines = load_wine(as_frame=True).frame.rename(columns={"target": "cultivar"})
    yield "wine.svg", bn.learn(wines).draw("cultivar", given={"alcohol": 13.9, "proline": 1050})
    machine = bn.example("wearing_machine")
    weeks = machine.sample(30, seed=1).select("Noisy", "Vibration")
    yield "wearing_machine_chart.svg", machine.chart(machine.filter(weeks, "Wear"), "Wear")
    yield "oil_wildcatter_tree.svg", bn.example("oil_wildcatter").decide().tree()
    yield "taxi_tables.svg", bn.example("taxi").draw(tables=True, direction="right")
    yield "simpsons_paradox_do.svg", bn.example("simpsons_paradox").draw("Recovery", do={"Treatment": "drug"})


def tutorial_pictures() -> Iterator[tuple[str, Any]]:
    """The pictures of docs/tutorial.md and docs/analysis.md."""
    taxi, monty_hall, disease = map(bn.example, ["taxi", "monty_hall", "rare_disease"])
    blue, says_blue = {"Taxi": "blue"}, {"Witness": "blue"}
    yield "tutorial_taxi_tree.svg", taxi.explain(blue, says_blue).frequency_tree()
    yield "tutorial_taxi_sweep.svg", taxi.sweep("accuracy", "Taxi", {"Witness": "green"}).chart()
    yield "tutorial_taxi_tornado.svg", taxi.sensitivity(blue, says_blue).chart()
    for step, diagram in enumerate(monty_hall.explain({"Car": "A"}, MONTY_HALL).step_diagrams()[1:], 1):
        yield f"tutorial_monty_hall_step_{step}.svg", diagram
    ill, one_test = {"Disease": "yes"}, {"Test_1": "positive"}
    yield "tutorial_disease_tree.svg", disease.explain(ill, one_test).frequency_tree()
    yield "tutorial_disease_steps.svg", disease.explain(ill, {**one_test, "Test_2": "positive"}).step_chart()
    yield "tutorial_treat_tree.svg", bn.example("treat_test_wait").decide().tree()


def main(folder: Path) -> None:
    sections = [INTRODUCTION]
    for name in bundled_names():
        net, question, diagram = scenario_diagram(name)
        diagram.save(folder / f"{name}.svg")
        sections.append(
            f"## {net.title}\n\n{net.description.strip()}\n\n"
            f"**{question}** ([`{name}`](../scenarios/{name}.yaml))\n\n![{net.title}]({name}.svg)\n"
        )
    (folder / "README.md").write_text("\n".join(sections), encoding="utf-8")
    for file, picture in (*manual_pictures(), *tutorial_pictures()):
        picture.save(folder / file)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
