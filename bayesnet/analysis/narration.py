"""The sections of an explanation, in words for someone who has never met Bayes' theorem."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction

from bayesnet.analysis.formatting import Ratio, chance, equals, figure
from bayesnet.analysis.frequencies import Frequencies
from bayesnet.analysis.report import Block, Heading, Table
from bayesnet.analysis.updates import Influence, Step, Update
from bayesnet.display import bar

_MOST_ROWS = 40
_LONGEST_NAME = 44


def short_name(findings: Sequence[str]) -> str:
    """The evidence in few enough words to head a column; nothing if there is none."""
    name = " and ".join(findings[:4])
    if len(findings) <= 3 and len(name) <= _LONGEST_NAME:
        return name
    return "all the findings" if findings[1:] else "the finding"


def summary(hypothesis: str, context: str, update: Update, findings: int) -> Iterator[Block]:
    before, after = (chance(belief.probability, update.exact) for belief in (update.before, update.after))
    yield f"How likely is {hypothesis}{', ' if context else ''}{context}?"
    if findings:
        yield f"Before the evidence: {before}. After it: {after}."
    else:
        yield f"{after}. Nothing has been observed, so this is the prior."


def heading(section: str, hypothesis: str, versus: str) -> Heading:
    titles = {
        "frequencies": "In whole cases",
        "bayes": "Bayes' theorem",
        "odds": f"Odds of {hypothesis} against {versus}",
        "steps": "Step by step",
        "findings": "Which finding mattered most",
    }
    return Heading(titles[section])


def counted(counts: Frequencies, evidence: str) -> list[str]:
    """The posterior as a share of whole cases, in two clauses."""
    name, _, matching = counts.groups[0]
    about, whole = "about " if counts.rounded else "", f"Of {counts.population:,} cases"

    def have(cases: int, among: str = "") -> str:
        return f"{about}{cases:,}{among} {'has' if cases == 1 else 'have'}"

    if evidence and not counts.matching_only:
        return [f"{whole}, {have(counts.matching)} {evidence},", f"and {have(matching, ' of those')} {name}."]
    return [f"{whole} with {evidence}," if evidence else f"{whole},", f"{have(matching)} {name}."]


def unobserved(section: str, update: Update, counts: Frequencies) -> Iterator[Block]:
    """A section as it reads without any finding, when there is only the prior to tell."""
    if section == "frequencies":
        yield " ".join(counted(counts, ""))
    elif section == "odds":
        yield f"Prior odds: {update.before.odds.odds()}."
    else:
        yield "There are no findings."


def frequencies(counts: Frequencies, evidence: str, uncertain: bool) -> Iterator[Block]:
    groups = [*counts.groups, ("all", counts.population, counts.matching)]
    if counts.matching_only:
        yield "This evidence is too rare to count among all cases, so these are just cases that have it."
        yield Table([["", "cases"], *([name, f"{cases:,}"] for name, cases, _ in groups)], "<>")
    else:
        rows = [[name, f"{cases:,}", f"{hits:,}", f"{cases - hits:,}"] for name, cases, hits in groups]
        yield Table([["", "cases", f"with {evidence}", "without"], *rows], "<>>>")
    yield " ".join(counted(counts, evidence))
    if counts.rounded:
        yield "The counts are rounded."
    else:
        hits, total = counts.groups[0].matching, counts.matching
        yield f"So the chance is {hits:,} in {total:,}, or {chance(Fraction(hits, total))}."
    if uncertain and not counts.matching_only:
        yield "An uncertain finding counts as a report, made with the chance that its weights give."


def bayes(names: list[str], priors: list[Fraction], joints: list[Fraction], exact: bool) -> Iterator[Block]:
    yield "Prior: the chance beforehand. Likelihood: the chance of the evidence if that row is true."
    total = sum(joints, Fraction(0))
    rows = [["", "prior", "likelihood", "product", "posterior"]]
    products, numbers = [], [total]
    for name, prior, joint in zip(names, priors, joints, strict=True):
        likelihood = figure(joint / prior) if prior else "undefined"
        rows.append([name, figure(prior), likelihood, figure(joint), chance(joint / total)])
        if prior:
            products.append(f"{likelihood} × {figure(prior)}")
            numbers += [prior, joint / prior]
    yield Table(rows, "<>>>>")
    yield f"Total probability of the evidence: {' + '.join(products)} {equals(numbers)} {figure(total)}"
    top, bottom = (f"({text})" if "/" in text else text for text in (figure(joints[0]), figure(total)))
    posterior = chance(joints[0] / total, exact)
    yield f"Posterior, the share of that total with {names[0]}: {top} / {bottom} = {posterior}"


def odds(hypothesis: str, versus: str, update: Update) -> Iterator[Block]:
    before, ratio, after = update.before.odds, update.ratio, update.after.odds
    if ratio.bottom:
        sign = "≈" if before.rounded or ratio.rounded or after.rounded else "="
        yield "prior odds × likelihood ratio = posterior odds"
        yield f"{before.odds()} × {ratio.factor()} {sign} {after.odds()}"
    else:
        yield f"Prior odds {before.odds()}, likelihood ratio {ratio.factor()}, posterior odds {after.odds()}."
    yield _meaning(hypothesis, versus, update)
    if after.odds() == "1:1":
        yield f"Now {hypothesis} and {versus} are equally likely."
    elif after.top and after.bottom:
        likelier, other = (hypothesis, versus) if after.top > after.bottom else (versus, hypothesis)
        yield f"Now {likelier} is {_times(after)} as likely as {other}."


def _meaning(hypothesis: str, versus: str, update: Update) -> str:
    """What the likelihood ratio says."""
    before, after = update.before, update.after
    if not before.hypothesis or not before.rival:
        impossible = [name for name, own in zip((hypothesis, versus), before.odds, strict=True) if not own]
        verb = "were" if impossible[1:] else "was"
        return f"{' and '.join(impossible)} {verb} impossible from the start, so there is nothing to compare."
    if not after.hypothesis and not after.rival:
        return "The evidence rules out both, so there is nothing to compare."
    if not after.hypothesis or not after.rival:
        excluded = versus if after.hypothesis else hypothesis
        return f"The evidence cannot happen if {excluded}, so it rules that out."
    if update.direction == "neither":
        return "The evidence is equally likely either way, so the odds stay as they were."
    likelier, other = (hypothesis, versus) if update.direction == "for" else (versus, hypothesis)
    return f"The evidence is {_times(update.ratio)} as likely if {likelier} as it is if {other}."


def _times(ratio: Ratio) -> str:
    """How many times the smaller part goes into the larger."""
    times = Ratio(max(ratio), min(ratio))
    text = times.factor()
    if "/" in text:
        text = figure(times.top / times.bottom, fractions=False)
    return "twice" if text == "2" else f"{text} times"


def steps(hypothesis: str, versus: str, whole: Update, taken: Sequence[Step]) -> Iterator[Block]:
    yield (
        f"Each finding multiplies the odds of {hypothesis} against {versus} by its likelihood ratio. "
        "The ratio allows for the findings above it, so nothing is counted twice."
    )
    labels = [("before", ""), *((step.finding, step.ratio.factor()) for step in taken)]
    beliefs = [whole.before, *(step.after for step in taken)]
    rows = [
        [*label, belief.odds.odds(), chance(belief.probability), bar(belief.probability)]
        for label, belief in zip(labels, beliefs, strict=True)
    ]
    if len(rows) > _MOST_ROWS + 1:
        rows[_MOST_ROWS // 2 : -_MOST_ROWS // 2] = [[f"… {len(rows) - _MOST_ROWS:,} more", "", "", "", ""]]
    title = f"chance of {hypothesis}" if len(hypothesis) <= _LONGEST_NAME // 2 else "chance"
    yield Table([["", "ratio", "odds", title, ""], *rows], "<>>><")


def findings(
    hypothesis: str, versus: str | None, whole: Update, influences: Sequence[Influence]
) -> Iterator[Block]:
    overall = f"With all the findings, the chance of {hypothesis} is {chance(whole.after.probability)}"
    against = f", and its odds against {versus} are {whole.after.odds.odds()}" if versus else ""
    yield f"{overall}{against}."
    rows = [["finding", "chance without it", "odds without it" if versus else "", "it speaks"]]
    for each in influences[:_MOST_ROWS]:
        way = each.direction.replace("neither", "neither way")
        odds_without = each.before.odds.odds() if versus else ""
        rows.append([each.finding, chance(each.before.probability), odds_without, way])
    if len(influences) > _MOST_ROWS:
        rows.append([f"… {len(influences) - _MOST_ROWS:,} more", "", "", ""])
    yield Table(rows, "<>><")


def more(findings: int) -> Iterator[Block]:
    yield Heading("More")
    yield f'The sections "steps" and "findings" cover all {findings:,} findings. Ask for them by name.'
