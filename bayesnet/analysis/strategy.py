"""What `decide` gives: the best policies, what each option is worth, and what may come of them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bayesnet.analysis.formatting import evidence_text, for_json, fraction_text
from bayesnet.analysis.report import Block, Heading, Report, Table, as_html, as_text
from bayesnet.decisions.policy import Policy
from bayesnet.decisions.solving import Solution, Worth, leaders
from bayesnet.decisions.value import open_decision_named
from bayesnet.display import Probability, percent, short_fraction
from bayesnet.errors import TooLargeError
from bayesnet.inference.engine import Engine
from bayesnet.inference.listing import listing
from bayesnet.inference.results import Distribution
from bayesnet.inference.summary import Summary
from bayesnet.language.evidence import ByName
from bayesnet.tabular import Columns, columns_of

if TYPE_CHECKING:
    from bayesnet.render.picture import Picture

_MOST_OPTIONS = 21
_MOST_POLICIES = 200
_PRINTING_WORK = 2e9  # multiply-adds


class Strategy(Report):
    """The best policy for each open decision, and the `expected_utility` of following them.

    All else is worked out when it is first read.
    """

    note = ""

    def __init__(self, solution: Solution, network_of: Callable[[Engine], Any]) -> None:
        self.solution, self._network_of = solution, network_of
        self.expected_utility: Probability = solution.worth.value

    @cached_property
    def policies(self) -> dict[str, Policy]:
        """Each open decision's whole table, in the order in which they are taken."""
        return {own.decision: own for own in (Policy(self.solution, v) for v in self.solution.policies)}

    @property
    def options(self) -> dict[str, Probability]:
        """The expected utility of each choice of the first open decision, if the later ones do their best.

        The choice is taken whatever is seen before it, so a policy that looks may be worth more than any.
        """
        return {choice: worth.value for choice, worth in self._options.items()}

    def choose(self, decision: str, situation: ByName | None = None) -> str:
        """The best choice in a situation; the first, in a tie. `policies[decision].best` gives them all."""
        model = self.solution.engine.model
        if isinstance(fixed := self.solution.evidence.do.get(v := model.position(decision)), int):
            return model.variables[v].states[fixed]
        name = model.labels.names[open_decision_named(model, self.solution.evidence, decision)]
        return self.policies[name].best(situation)[0]

    @cached_property
    def outcomes(self) -> Distribution:
        """The distribution of the total utility. Raises TooLargeError if it has too many values to list."""
        from bayesnet.decisions.outcomes import outcomes

        return self._cheap_outcomes or outcomes(self.solution)

    @cached_property
    def network(self) -> Any:
        """An ordinary Network that follows the policies and `do`, with a variable for each utility.

        It does not hold `given`, so pass that again.
        """
        from bayesnet.decisions.ordinary import ordinary

        return self._network_of(self.solution.engine.with_model(ordinary(self.solution)))

    def tree(self) -> Picture:
        """The decision tree. Raises TooLargeError unless the problem is small."""
        from bayesnet.render.decision_tree import decision_tree

        return decision_tree(self.solution, evidence_text(self.solution.engine.model, self.solution.evidence))

    def blocks(self) -> Iterator[Block]:
        if context := evidence_text(self.solution.engine.model, self.solution.evidence):
            yield context[0].upper() + context[1:]
        yield from self._findings()

    def text(self) -> str:
        """The report without the line that names its evidence."""
        return as_text(self._findings())

    def html(self) -> str:
        return as_html(self._findings())

    def _findings(self) -> Iterator[Block]:
        solution = self.solution
        unit = f" {solution.engine.model.unit}".rstrip()
        recall = "" if solution.recall or len(solution.engine.model.decisions) < 2 else ", without recall"
        yield f"Expected utility{recall}: {solution.worth.text()}{unit}"
        if self.policies:
            yield Heading("Best policy")
            for policy in [*self.policies.values()][:_MOST_POLICIES]:
                clauses = policy.clauses()
                if len(clauses) < 3:
                    yield f"{policy.decision}: {'; '.join(clauses)}"
                else:
                    yield f"{policy.decision}:"
                    yield Table([[clause] for clause in clauses], "<")
            if len(self.policies) > _MOST_POLICIES:
                yield f"… and {len(self.policies) - _MOST_POLICIES:,} more."
            yield from self._option_blocks()
        yield Heading("Outcomes")
        if (found := self._cheap_outcomes) is None:
            yield "The total can come to too many different amounts to list here."
            return
        rows, notes = listing(found.variable, found.values())
        cells = [
            [own, "", "", ""] if p is None else [own, percent(p), short_fraction(p), bar]
            for own, p, bar in rows
        ]
        yield Table([["utility", "chance", "", ""], *cells], ">>><")
        yield from notes
        if solution.has_bins and not found.variable.domain.bins:
            yield "Each amount is the mean across a bin, so these figures are only as fine as the bins."

    def _frame_columns(self) -> Columns:
        rows = ({"choice": choice, "expected_utility": own} for choice, own in self.options.items())
        return columns_of([*rows] or [{"choice": None, "expected_utility": self.expected_utility}])

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints. `outcomes` is None if they are too many to list."""
        data = for_json(expected_utility=self.expected_utility)
        if "fractions" in data:
            data["fractions"]["options"] = {
                choice: fraction_text(Fraction(value)) for choice, value in self.options.items()
            }
        data |= {
            "recall": self.solution.recall,
            "decision": next(iter(self.policies), None),
            "options": {choice: float(value) for choice, value in self.options.items()},
            "policies": {name: policy.to_dict() for name, policy in self.policies.items()},
            "outcomes": None,
        }
        if (found := self._cheap_outcomes) is None:
            return data
        figures = Summary(found.variable, found.values()).to_dict()
        figures["quantiles"] = {q: float(value) for q, value in figures["quantiles"].items()}
        chances = {total: float(chance) for total, chance in found.items()}
        return data | {"outcomes": {"probabilities": chances, **figures, "mean": float(figures["mean"])}}

    @cached_property
    def _cheap_outcomes(self) -> Distribution | None:
        """Printing the policy must not wait for these."""
        from bayesnet.decisions.outcomes import outcomes

        with suppress(TooLargeError):
            return outcomes(self.solution, _PRINTING_WORK)
        return None

    @cached_property
    def _options(self) -> dict[str, Worth]:
        first = next(iter(self.solution.policies), None)
        if first is None:
            return {}
        choices = self.solution.engine.model.variables[first].states
        return dict(zip(choices, self.solution.options(first), strict=True))

    def _option_blocks(self) -> Iterator[Block]:
        first, worths = next(iter(self.policies.values())), [*self._options.values()]
        best = leaders(worths)
        is_enough = len(leaders([self.solution.worth, worths[best[0]]])) == 2
        yield Heading(f"Options for {first.decision}" + ("" if is_enough else ", if it were always the same"))
        shown = sorted(sorted(range(len(worths)), key=lambda own: -worths[own].value)[:_MOST_OPTIONS])
        mark, choices = ("best" if len(best) == 1 else "tie") * is_enough, [*self._options]
        rows = [[choices[own], worths[own].text(), mark * (own in best)] for own in shown]
        yield Table([["choice", "expected utility", ""], *rows], "<><")
        if len(worths) > len(shown):
            yield f"… and {len(worths) - len(shown):,} that are no better."
