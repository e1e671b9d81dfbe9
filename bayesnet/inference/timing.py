"""The time model: rough prices that choose between ways to get the same answer.

No choice in the engine reads a clock, so a program that is run again takes the same paths.
"""

from __future__ import annotations

from typing import NamedTuple

# A search for a better plan may take about as long as the plan will run. These say how many entries of a
# table NumPy gets through in the time of one operation of a greedy order, and of one move of annealing.
ENTRIES_PER_OPERATION = 4000
ENTRIES_PER_MOVE = 800


class Timing(NamedTuple):
    """Seconds. A test sends questions down one path by giving an engine other prices."""

    planning: float = 15e-6  # per variable, to plan a question
    posing: float = 4e-6  # per variable, to prune and slice
    step: float = 4e-6  # with NumPy: per step, per entry of a table, and per multiply-add
    entry: float = 2e-9
    multiply_add: float = 5e-11
    product: float = 0.9e-9  # in a circuit that runs one case
    lane_product: float = 0.15e-9  # per case, in a circuit that runs a block of them
    case_step: float = 25e-9  # in a case plan: per step, and per product
    case_product: float = 4e-9
    numba: float = 0.6  # to import it and load the kernels
    tracing: float = 400e-6  # to trace a circuit: per variable, and per entry of its plan
    tracing_entry: float = 50e-9
    long: float = 2.0  # a longer run shows a progress bar

    def with_numpy(self, steps: float, entries: float, work: float) -> float:
        return steps * self.step + entries * self.entry + work * self.multiply_add

    def posed(self, variables: int) -> float:
        """To pose a question over so many variables, with the overhead of any call."""
        return (variables + 5) * self.posing

    def unplanned(self, variables: int) -> float:
        """To plan and answer a question over so many variables with NumPy, if its tables are small."""
        return variables * (self.posing + self.planning + 6 * self.step)
