"""The report's claims, each of which passed its test, in their order.

A part of the analysis that the data could not give is a `LeftOut`, and makes no finding. A finding's `place` is the id
of the page's element that shows it, and its `fields` go into the findings file.
"""

from collections.abc import Iterable, Iterator

from trainer.reporting.analysis.change_findings import change_findings
from trainer.reporting.analysis.contents import Answers
from trainer.reporting.analysis.finding import Finding
from trainer.reporting.analysis.left_out import LeftOut
from trainer.reporting.analysis.leniency import Leniency
from trainer.reporting.analysis.problem_trust import ProblemTrust
from trainer.reporting.analysis.ranking_findings import complaint_findings, problem_findings
from trainer.reporting.analysis.spot_findings import spot_findings
from trainer.reporting.analysis.trust import Trust
from trainer.reporting.analysis.words import Words
from trainer.reporting.wording import Numbers, counted

KINDS = (
    "problem",
    "problem_change",
    "new_problem",
    "fix_first",
    "change",
    "rating_change",
    "export_change",
    "weak_spot",
    "praise",
    "reviewers",
    "words",
    "accuracy",
    "strong_spot",
)


def findings(
    answers: Answers,
    words: Words | LeftOut | None = None,
    trust: Trust | LeftOut | None = None,
    problem_trust: ProblemTrust | LeftOut | None = None,
    further: Iterable[Finding] = (),
) -> list[Finding]:
    """Return all the findings, ordered by KINDS, so that the most important come first.

    `words` are those that harsh and generous reviewers use differently. `trust` is the rating model's accuracy, and
    `problem_trust` that of the problems' counts. `further` are findings that were made elsewhere, such as praise.
    """
    if not isinstance(problem_trust, ProblemTrust):  # It was left out, or not given.
        problem_trust = ProblemTrust()  # The benchmark's figures, which correct no count.
    found = [
        *problem_findings(answers, problem_trust),
        *complaint_findings(answers),
        *change_findings(answers),
        *spot_findings(answers),
        *_of_reviewers(answers, words),
        *further,
    ]
    if isinstance(trust, Trust) and trust.beats_guessing:
        value, margin = trust.model.accuracy, trust.model.margin
        fields = {"value": value, "low": max(value - margin, 0.0), "high": min(value + margin, 1.0)}
        title = f"{value:.0%} exactly right"
        found.append(Finding("accuracy", title, accuracy(trust), place="accuracy", fields=fields))
    return sorted(found, key=lambda finding: KINDS.index(finding.kind))


def accuracy(trust: Trust) -> str:
    """Return a sentence that sets the model's accuracy against always guessing the commonest rating."""
    reviews = counted(trust.count, "held-out review")
    opening = "The model" if trust.beats_guessing else "The model is not shown to do better than guessing: it"
    return (
        f"{opening} predicts the exact rating of {trust.model.accuracy:.0%} of {reviews}, "
        f"against {trust.majority.accuracy:.0%} for always guessing {trust.commonest:g}."
    )


def _of_reviewers(answers: Answers, words: Words | LeftOut | None) -> Iterator[Finding]:
    """Yield the findings that some reviewers are harsher than others, and that they mean other things by a word."""
    numbers = Numbers(answers.ledger.scale)
    if isinstance(answers.leniency, Leniency):
        gap = numbers.rating(answers.leniency.gap)
        text = f"The harshest tenth of regular reviewers rate about {gap} {numbers.unit} below the most generous tenth."
        yield Finding("reviewers", "Reviewers differ", text, place="leniency", fields={"value": answers.leniency.gap})
    if isinstance(words, Words):
        for divisive in words.gaps:
            word, harsh, generous = divisive.word, divisive.harsh, divisive.generous  # The last two are mean ratings.
            text = (
                f"“{word}” comes with a rating of {numbers.rating(harsh)} from harsh reviewers and "
                f"{numbers.rating(generous)} from generous ones, a wider gap than is usual between them."
            )
            yield Finding("words", word, text, place="words", fields={"word": word, "value": generous - harsh})
