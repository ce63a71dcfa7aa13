"""The few findings that lead the page, and that the terminal prints. Having no answer is never put as an all-clear."""

from dataclasses import replace

import numpy as np

from trainer.reporting.analysis.breakdown import RATING
from trainer.reporting.analysis.changes import Timeline
from trainer.reporting.analysis.contents import Answers
from trainer.reporting.analysis.finding import Finding
from trainer.reporting.wording import counted, percent

NO_FINDING = "none"  # The kind of a headline that says so.
_PROBLEMS, _NEW_PROBLEMS = 5, 2
_NO_CHANGE = "No rise or fall in complaints is both sizeable and beyond chance. A small or recent one may not show."


def headlines(answers: Answers, found: list[Finding]) -> list[Finding]:
    def first(count: int, label: str, *kinds: str) -> list[Finding]:
        return [replace(finding, label=label) for finding in found if finding.kind in kinds][:count]

    # Beside problems, a topic is too broad to head the page: most of an airline's complaints are about "flight".
    lines = first(_PROBLEMS, "Problem", "problem") or first(1, "Fix first", "fix_first")
    if not lines:
        title = "Too little to go on" if answers.mentions.has_tone else "No tone could be read"
        lines = [_no_finding("Fix first", title, too_little(answers), "fix-first")]

    lines += first(_NEW_PROBLEMS, "New", "new_problem")
    changes = first(len(found), "What changed", "problem_change", "change", "rating_change")
    if changes or isinstance(answers.timeline, Timeline):  # Against a model's reviews, a change needs no dates.
        changes.sort(key=lambda finding: "until" in finding.fields)  # One that still holds comes first.
        changes = changes[:1] + first(1, "The reviews themselves", "export_change")
        lines += changes or [_no_finding("What changed", "No clear change", _NO_CHANGE, "changes")]
    if any(table.compares for table in answers.tables):
        lines += first(1, "Weak spot", "weak_spot") or [_no_weak_spot(answers)]
    return lines + first(1, "Most praised", "praise")


def too_little(answers: Answers) -> str:
    """Why no topic is put first."""
    if not answers.mentions.has_tone:
        return "No review's tone could be read, so complaints cannot be told from praise."
    if not answers.is_covered:
        return (
            f"Only {percent(answers.mentions.coverage)} of the reviews name one of the topics, so the topics cannot "
            "say what matters most."
        )
    reviews = counted(len(answers.mentions.read), "review")
    return f"Too few of the {reviews} plainly complain of any one topic to rank them."


def _no_weak_spot(answers: Answers) -> Finding:
    scores = np.concatenate([table.scores[1:, :RATING] for table in answers.tables if table.compares])
    text = "No item or group is clearly worse than the rest"
    if not answers.mentions.has_tone:
        text += " in its rating, but topics cannot be compared without a tone"
    elif thin := np.isnan(scores).mean():
        text += f", but {percent(thin)} of the comparisons have too few reviews"
    return _no_finding("Weak spot", "None is certain", f"{text}. That is no all-clear.", "where")


def _no_finding(label: str, title: str, text: str, place: str) -> Finding:
    return Finding(NO_FINDING, title, text, place, label=label)
