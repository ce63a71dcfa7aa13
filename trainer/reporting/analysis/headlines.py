"""The few findings that lead the page, and that the terminal prints.

That nothing was found is no headline: it would read as an all-clear, which no test here can give.

A finding's `fields` are its figures and names. There, "aspect" is its topic, and "since" and "until" are ISO dates.
"""

from dataclasses import replace

import numpy as np

from trainer.reporting.analysis.contents import Answers
from trainer.reporting.analysis.finding import Finding
from trainer.reporting.analysis.periods import Dates, usual_range
from trainer.reporting.wording import counted, percent

NO_FINDING = "none"  # The kind of the headline that says why nothing could be ranked.
_PROBLEMS, _NEW_PROBLEMS, _PRAISES = 5, 2, 2
# Set by reading the first screens of eleven real exports.
_EARLY_SHARE = 0.2  # Of the dated reviews. What has held for all the others is the usual state.
_RECENT = np.timedelta64(365, "D")  # Before the last review. An older spike is no news.


def headlines(answers: Answers, found: list[Finding]) -> list[Finding]:
    """Pick the first few findings of each kind, and label them. `found` has the most important first.

    They say what to fix, what is new, what changed, where it is worst, and what is praised.
    """

    def of_kind(kind: str) -> list[Finding]:
        return [finding for finding in found if finding.kind == kind]

    if problems := of_kind("problem"):
        lines, changes = _labelled("Problem", problems[:_PROBLEMS]), of_kind("problem_change")
        # Beside problems a topic is too broad: most of an airline's complaints are about "flight".
        spots = [spot for spot in of_kind("weak_spot") if "aspect" not in spot.fields]
    else:  # Topics stand in for problems.
        lines = _labelled("Fix first", of_kind("fix_first")[:1] or [_nothing_ranked(answers)])
        changes, spots = of_kind("change"), of_kind("weak_spot")

    # A problem that is headlined as new is not headlined again as a change.
    new_problems = of_kind("new_problem")[:_NEW_PROBLEMS]
    new_names = {finding.fields.get("problem") for finding in new_problems} - {None}
    changes = [change for change in changes if change.fields.get("problem") not in new_names]
    dates = answers.ledger.dates[~np.isnat(answers.ledger.dates)]
    spikes = [change for change in changes if "spike" in change.fields and _is_recent(change.fields["until"], dates)]
    rating_changes = _news(of_kind("rating_change"), dates)

    lines += _labelled("New", new_problems)
    lines += _labelled("What changed", spikes[:1] + _news(changes, dates)[:1] + rating_changes[:1])
    lines += _labelled("The reviews themselves", _news(of_kind("export_change"), dates))
    lines += _labelled("Weak spot", _unlike_each_other(spots))
    return lines + _labelled("Most praised", of_kind("praise")[:_PRAISES])


def _nothing_ranked(answers: Answers) -> Finding:
    title = "Too little to go on" if answers.mentions.has_tone else "No tone could be read"
    return Finding(NO_FINDING, title, too_little(answers), place="fix-first")


def too_little(answers: Answers) -> str:
    """Return a sentence that says why no topic could be named as the one to fix first."""
    if not answers.mentions.has_tone:
        return "No review's tone could be read, so complaints cannot be told from praise."
    if not answers.is_covered:
        return (
            f"Only {percent(answers.mentions.coverage)} of the reviews name one of the topics, so the topics cannot "
            "say what matters most."
        )
    reviews = counted(len(answers.mentions.read), "review")
    return f"Too few of the {reviews} plainly complain of any one topic to rank them."


def _labelled(label: str, found: list[Finding]) -> list[Finding]:
    return [replace(finding, label=label) for finding in found]


def _news(changes: list[Finding], dates: Dates) -> list[Finding]:
    """Return the changes that still hold, and did not come early among the reviews' `dates`. The rest are history."""
    news = []
    for change in changes:
        # Where a finding does not say, as a spike's does not, it holds unless it has a last day.
        still_holds = change.fields.get("still_holds", "until" not in change.fields)
        since = change.fields.get("since")
        if still_holds and (since is None or not _is_early(np.datetime64(since), dates)):
            news.append(change)
    return news


def _is_recent(day: str, dates: Dates) -> bool:
    _, last = usual_range(dates)
    return bool(last - np.datetime64(day) <= _RECENT)


def _is_early(day: np.datetime64, dates: Dates) -> bool:
    """Whether few reviews came before the day, and it lies in the first half of their time.

    The second condition keeps a recent flood of reviews in the news.
    """
    first, last = usual_range(dates)
    return bool(np.mean(dates < day) < _EARLY_SHARE and day - first < last - day)


def _unlike_each_other(spots: list[Finding]) -> list[Finding]:
    """Return the first weak spot, and the next that is both of another item or group and of another subject."""

    def group(spot: Finding) -> object:
        return spot.fields.get("column"), spot.fields["item"]

    def subject(spot: Finding) -> object:
        return spot.fields.get("problem"), spot.fields.get("aspect")

    others = [spot for spot in spots[1:] if group(spot) != group(spots[0]) and subject(spot) != subject(spots[0])]
    return spots[:1] + others[:1]
