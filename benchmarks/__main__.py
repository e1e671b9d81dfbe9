"""python -m benchmarks FOLDER: time bayesnet beside its peers, and print Markdown tables."""

from importlib import import_module
from pathlib import Path

import click

SUITES = [
    "inference",
    "paths",
    "scale",
    "methods",
    "loading",
    "language",
    "decisions",
    "sequences",
    "learning",
    "analysis",
    "cases",
    "drawing",
]


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--suite", "suites", multiple=True, type=click.Choice(SUITES), help="Run just these.")
@click.option("--plot", type=click.Path(path_type=Path), help="Where to draw the inference timings.")
def main(folder: Path, suites: tuple[str, ...], plot: Path | None) -> None:
    """Run the benchmarks on the networks in FOLDER."""
    for suite in suites or SUITES:
        import_module(f"benchmarks.{suite}").run(folder, *[plot] * (suite == "inference"))


if __name__ == "__main__":
    main()
