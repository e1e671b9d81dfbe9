"""How learning went."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from bayesnet.display import counted, encodable, listed
from bayesnet.model.recipes import about_arrows
from bayesnet.tabular import Record


@dataclass(frozen=True)
class FitReport(Record):
    """`objectives` has EM's at the start and after each iteration. The last four fields are from `learn`."""

    method: Literal["counting", "EM"] = "counting"
    rows: int = 0
    weight: float = 0.0  # of the rows that were used
    impossible_rows: int = 0  # they break a rule, or a table that was kept, and were left out
    iterations: int = 0
    converged: bool = True
    log_likelihood: float = 0.0
    objectives: tuple[float, ...] = field(default=(0.0,), repr=False)
    hidden: tuple[str, ...] = ()  # never observed, but upstream of something that is
    kept: tuple[str, ...] = ()  # rules, and tables that were not wanted or that the cases say nothing about
    unused_columns: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()  # the rows, sheets and files that held no cases
    score: float | None = None  # the BIC
    arrows: tuple[tuple[str, str], ...] = ()
    unoriented: tuple[tuple[str, str], ...] | None = None  # the learnt arrows that could as well point back
    binned: tuple[str, ...] = ()

    def __str__(self) -> str:
        outcome = "converged" if self.converged else "had not converged"
        steps = f", which {outcome} after {counted(self.iterations, 'iteration')}"
        used = self.rows - self.impossible_rows
        weighing = f", weighing {self.weight:,.10g}," * (self.weight != used)
        lines = [
            f"Learnt from {counted(used, 'row')}{weighing} by {self.method}{steps * (self.method == 'EM')}.",
            f"Log-likelihood: {self.log_likelihood:,.3f}",
        ]
        if self.score is not None:
            lines.append(f"BIC: {self.score:,.3f}, with {counted(len(self.arrows), 'arrow')}")
        if self.unoriented is not None:
            lines.append(about_arrows(self.unoriented, 30))
        groups = {
            "Put into bins": self.binned,
            "Hidden": self.hidden,
            "Kept as declared": self.kept,
            "Columns not used": self.unused_columns,
        }
        lines += [f"{label}: {listed(names)}" for label, names in groups.items() if names]
        return encodable("\n".join(lines + [f"Skipped {what}" for what in self.skipped]))
