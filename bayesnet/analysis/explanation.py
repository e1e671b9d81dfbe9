"""Why a hypothesis has the posterior it has."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import cached_property
from itertools import repeat
from typing import TYPE_CHECKING, Any

from bayesnet.analysis import narration
from bayesnet.analysis.formatting import chance, evidence_text, plain
from bayesnet.analysis.frequencies import Frequencies, count
from bayesnet.analysis.hypothesis import Event, alternatives, opposite, read_hypothesis
from bayesnet.analysis.inquiry import Inquiry
from bayesnet.analysis.report import Block, Report, as_html, as_text
from bayesnet.analysis.updates import Influence, Step, Update, ranked
from bayesnet.display import Probability, log_of
from bayesnet.errors import BayesNetError, TooLargeError
from bayesnet.inference import queries
from bayesnet.inference.engine import Engine
from bayesnet.inference.numbers import Chance
from bayesnet.language.evidence import ByName
from bayesnet.model.evidence import Evidence, timing_note
from bayesnet.model.labels import Labels
from bayesnet.tabular import Columns, columns_of

if TYPE_CHECKING:
    from bayesnet.render.charts import Chart
    from bayesnet.render.diagram import Diagram
    from bayesnet.render.picture import Picture

SECTIONS = ("frequencies", "bayes", "odds", "steps", "findings")
MOST_STEP_DIAGRAMS = 200
# With more findings than this, the sections that cost a query per finding are shown only on request.
_MOST_UNASKED = 20

Sections = str | Iterable[str] | None


class Explanation(Update, Report):
    """An update by all the evidence, with the reasoning behind it.

    `prior` and `posterior` are the probability of the hypothesis. The odds and the likelihood ratio set
    it against `versus`, which is its opposite unless another was named. Interventions hold from the start,
    and `note` is a sentence that names any findings that they can affect.

    >>> import bayesnet as bn
    >>> why = bn.example("taxi").explain({"Taxi": "blue"}, given={"Witness": "blue"}, exact=True)
    >>> why.prior_odds, why.likelihood_ratio, why.posterior_odds
    (Fraction(17, 3), Fraction(4, 1), Fraction(68, 3))
    """

    _NUMBERS = (*Update._NUMBERS, "likelihood", "probability", "log_probability")

    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry = inquiry
        model = inquiry.engine.model
        joints = inquiry.weights(inquiry.evidence)
        priors = inquiry.weights(inquiry.evidence.only([])) if inquiry.findings else joints
        super().__init__(inquiry.belief(priors), inquiry.belief(joints), inquiry.exact)
        self.hypothesis = inquiry.hypothesis.name
        self.versus = (inquiry.versus or opposite(model, inquiry.hypothesis)).name
        self.note = timing_note(model, inquiry.evidence)
        self._variables = [model.labels.names[finding.variable] for finding in inquiry.findings]
        names = [possibility.name for possibility in (inquiry.hypothesis, *inquiry.alternatives)]
        self._terms = names, priors[: len(names)], joints[: len(names)]

    @cached_property
    def likelihood(self) -> Probability:
        """P(evidence | hypothesis); `math.nan` if the hypothesis was impossible from the start."""
        prior, joint = self.before.hypothesis, self.after.hypothesis
        return self._chance(joint / prior, self._inquiry.hypothesis.events[0]).value if prior else math.nan

    @property
    def probability(self) -> Probability:
        """The total probability of the evidence."""
        return self._total.value

    @property
    def log_probability(self) -> float:
        return self._total.log

    @cached_property
    def _total(self) -> Chance:
        return self._chance(self.after.hypothesis + self.after.opposite, {})

    def _chance(self, weight: Fraction, event: Event) -> Chance:
        """The probability of the findings given an event, from a weight that may carry rounding."""
        evidence = self._inquiry.evidence
        found = Chance(plain(weight, self.exact), log_of(weight))
        return queries.settled(self._inquiry.engine, found, evidence, evidence.only([]).also(event))

    @cached_property
    def frequencies(self) -> Frequencies:
        """The same reasoning in whole cases."""
        return count(*self._terms, self.exact)

    @cached_property
    def steps(self) -> list[Step]:
        """One update per finding: `given` in order, then `likelihood`. Costs a query for each."""
        beliefs = [self.before, *self._inquiry.after_each(), self.after]
        return list(map(Step, self._variables, self._described, beliefs, beliefs[1:], repeat(self.exact)))

    @cached_property
    def findings(self) -> list[Influence]:
        """The posterior `without` each finding, the one that matters most first. Costs a query for each."""
        without, after = self._inquiry.without_each(), repeat(self.after)
        return ranked(map(Influence, self._variables, self._described, without, after, repeat(self.exact)))

    def text(self, sections: Sections = None) -> str:
        """A summary, then these of `SECTIONS`; by default those that suit the evidence."""
        return as_text(self.blocks(sections))

    def html(self, sections: Sections = None) -> str:
        """The same as `text`, for a page or a notebook."""
        return as_html(self.blocks(sections))

    def blocks(self, sections: Sections = None) -> Iterator[Block]:
        chosen, inquiry, described = self._chosen(sections), self._inquiry, self._described
        yield from narration.summary(self.hypothesis, self._context, self, len(described))
        if self.note:
            yield self.note
        for section in chosen:
            yield narration.heading(section, self.hypothesis, self.versus)
            if not described:
                yield from narration.unobserved(section, self, self.frequencies)
            elif section == "frequencies":
                evidence, uncertain = narration.short_name(described), bool(inquiry.evidence.likelihood)
                yield from narration.frequencies(self.frequencies, evidence, uncertain)
            elif section == "bayes":
                yield from narration.bayes(*self._terms, self.exact)
            elif section == "odds":
                yield from narration.odds(self.hypothesis, self.versus, self)
            elif section == "steps":
                yield from narration.steps(self.hypothesis, self.versus, self, self.steps)
            else:
                versus = self.versus if inquiry.versus else None
                yield from narration.findings(self.hypothesis, versus, self, self.findings)
        if sections is None and len(described) > _MOST_UNASKED:
            yield from narration.more(len(described))

    def _frame_columns(self) -> Columns:
        names = ("variable", "finding", *Update._NUMBERS)
        return columns_of(({name: getattr(step, name) for name in names} for step in self.steps), names)

    def to_dict(self, sections: Sections = None) -> dict[str, Any]:
        """The fields, ready for JSON. `sections` says whether to add frequencies, steps and findings."""
        chosen = SECTIONS if sections is None else self._chosen(sections)
        data = {"hypothesis": self.hypothesis, "versus": self.versus} | super().to_dict() | self._note_json()
        if "frequencies" in chosen:
            data["frequencies"] = self.frequencies.to_dict()
        for field in ("steps", "findings"):
            if field in chosen:
                data[field] = [step.to_dict() for step in getattr(self, field)]
        return data

    def frequency_tree(self) -> Picture:
        """The whole cases as a tree, drawn by Graphviz."""
        from bayesnet.render.tree import frequency_tree

        counts, described = self.frequencies, self._described
        evidence = narration.short_name(described)
        spelt_out = evidence == " and ".join(described) and not self._inquiry.evidence.do
        notes = ["" if spelt_out else self._context, "The counts are rounded." if counts.rounded else ""]
        conclusion = narration.counted(counts, evidence)
        matching_only = counts.matching_only or not described
        return frequency_tree(counts.groups, evidence, conclusion, notes, matching_only)

    def step_chart(self) -> Chart:
        """The belief after each step. Needs the extra `plots`."""
        from bayesnet.render.charts import step_chart

        beliefs = [self.before.probability, *(step.after.probability for step in self.steps)]
        labels = ["before", *(step.finding for step in self.steps)]
        return step_chart(f"Belief in {self.hypothesis}", labels, beliefs, list(map(chance, beliefs)))

    def step_diagrams(self) -> list[Diagram]:
        """The network before any finding and after each, all in one layout."""
        from bayesnet.render.diagram import draw_series

        inquiry = self._inquiry
        findings = inquiry.findings
        if len(findings) > MOST_STEP_DIAGRAMS:
            raise TooLargeError(
                f"A diagram per step is for up to {MOST_STEP_DIAGRAMS} findings, and there are "
                f"{len(findings):,}. Use the step chart.",
                len(findings),
                MOST_STEP_DIAGRAMS,
            )
        titles = [f"Step {number}: {finding}" for number, finding in enumerate(self._described, 1)]
        return draw_series(
            inquiry.engine,
            [inquiry.evidence.only(findings[:number]) for number in range(len(findings) + 1)],
            ask=tuple(inquiry.hypothesis.events[0]),
            titles=["Step 0", *titles],
            exact=self.exact or None,
        )

    @cached_property
    def _described(self) -> list[str]:
        return [finding.describe(self._inquiry.engine.model) for finding in self._inquiry.findings]

    @cached_property
    def _context(self) -> str:
        return evidence_text(self._inquiry.engine.model, self._inquiry.evidence)

    def _chosen(self, sections: Sections) -> list[str]:
        if sections is None:
            findings = len(self._inquiry.findings)
            return list(SECTIONS if 1 < findings <= _MOST_UNASKED else SECTIONS[:3] if findings else ["odds"])
        names = [sections] if isinstance(sections, str) else sections
        known = Labels(SECTIONS)
        return list(dict.fromkeys(SECTIONS[known.position(name, "a section")] for name in names))


def explain(
    engine: Engine, hypothesis: ByName, evidence: Evidence, versus: ByName | None, exact: bool
) -> Explanation:
    """Costs two queries for a hypothesis about one variable. Raises ImpossibleEvidenceError."""
    claim = read_hypothesis(engine.model, hypothesis)
    rival = None if versus is None else read_hypothesis(engine.model, versus, "versus")
    if rival and rival.events == claim.events:
        raise BayesNetError(f"versus is the hypothesis itself, {claim.name}. Name another, or leave it out.")
    return Explanation(Inquiry(engine, claim, alternatives(engine.model, claim), rival, evidence, exact))
