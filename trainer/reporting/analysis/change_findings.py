"""The findings on what changed over time."""

from collections.abc import Iterator
from statistics import median_low
from typing import Any

import numpy as np

from trainer.reporting.analysis.changes import Change, Timeline
from trainer.reporting.analysis.contents import Answers
from trainer.reporting.analysis.export_changes import ExportChange
from trainer.reporting.analysis.finding import Finding
from trainer.reporting.analysis.ledger import LeftOut
from trainer.reporting.wording import Numbers, listed, one_line, percent, period_name, quoted

_LEAST_IN_GENERAL = 3  # So many topics, and more than half, that move together make one finding.


def change_findings(answers: Answers) -> Iterator[Finding]:
    if isinstance(timeline := answers.timeline, LeftOut):
        return
    for change in timeline.problems.changes:
        if change.subject not in answers.problems.clear:
            continue
        name = answers.mentions.problems.names[change.subject]
        text = f"{quoted(name)} {_moved(change, timeline)}.{_new_version(change, answers, timeline)}"
        title = f"{'More' if change.is_rise else 'Less'} common: {one_line(name)}"
        fields = {"problem": name, **_fields(change, timeline)}
        yield Finding("problem_change", title, text, f"problem-trend-{change.subject}", fields)

    yield from _of_topics(answers, timeline)

    numbers = Numbers(answers.ledger.scale)
    for change in timeline.rating_changes:
        moved = f"{_verb(change)} from {numbers.fine(change.before)} to {numbers.fine(change.after)}"
        among = "" if answers.mentions.texts == len(answers.ledger) else " of the reviews with a text"
        text = f"The average rating{among} {moved}{_when(change, timeline)}.{_new_version(change, answers, timeline)}"
        title = f"{'Higher' if change.is_rise else 'Lower'} ratings"
        yield Finding("rating_change", title, text, "trend-rating", _fields(change, timeline))

    if timeline.export_change:
        yield _of_export(timeline.export_change, answers, timeline)


def _of_topics(answers: Answers, timeline: Timeline) -> Iterator[Finding]:
    names, untold = answers.mentions.aspect_names, list(timeline.topics.changes)
    while untold:
        change = untold[0]
        alike = [other for other in untold if other.is_rise == change.is_rise and abs(other.since - change.since) <= 1]
        more = "More" if change.is_rise else "Fewer"
        if len(alike) >= _LEAST_IN_GENERAL and 2 * len(alike) > len(names):
            untold = [other for other in untold if other not in alike]
            moved = [names[other.subject] for other in alike]
            start = timeline.starts[median_low(other.since for other in alike)]
            text = (
                f"Complaints about most topics {_verb(change)} around {period_name(start.item(), timeline.period)}: "
                f"{listed(list(map(quoted, moved)))}."
            )
            fields: dict[str, Any] = {"aspects": moved, "since": str(start)}
            yield Finding("change", f"{more} complaints of most kinds", text, "changes", fields)
        else:
            name = names[untold.pop(0).subject]
            text = f"Complaints about {quoted(name)} {_moved(change, timeline)}."
            text += _new_version(change, answers, timeline)
            fields = {"aspect": name, **_fields(change, timeline)}
            yield Finding("change", f"{more} complaints: {one_line(name)}", text, f"trend-{change.subject}", fields)


def _of_export(change: ExportChange, answers: Answers, timeline: Timeline) -> Finding:
    fields = {"before": float(change.before), "after": float(change.after), **_days(change, timeline)}
    if change.item is None:
        title = f"Reviews got {'longer' if change.after > change.before else 'shorter'}"
        moved = f"A typical review went from {change.before:,.0f} to {change.after:,.0f} characters"
        cause = "They may have been gathered in a new way."
    else:
        fields["item"], title = change.item, "The mix of items changed"
        label = quoted(answers.ledger.item_labels[change.item])
        moved = f"Item {label} went from {percent(change.before)} to {percent(change.after)} of the reviews"
        cause = "Items differ in what goes wrong."
    text = f"{moved}{_when(change, timeline)}. {cause} Rises and falls that this could explain are not reported."
    return Finding("export_change", title, text, "changes", fields)


def _verb(change: Change) -> str:
    return "rose" if change.is_rise else "fell"


def _moved(change: Change, timeline: Timeline) -> str:
    shares = f"from {percent(change.before)} to {percent(change.after)} of reviews"
    return f"{_verb(change)} {shares}{_when(change, timeline)}"


def _when(change: Change | ExportChange, timeline: Timeline) -> str:
    since = period_name(timeline.starts[change.since].item(), timeline.period)
    if change.until is None:
        return f" since {since}"
    until = period_name(timeline.starts[change.until].item(), timeline.period)
    return f", {'on' if timeline.period == 'day' else 'in'} {since}" if since == until else f", from {since} to {until}"


def _new_version(change: Change, answers: Answers, timeline: Timeline) -> str:
    """A version that everybody got at once has no others of its days to be compared with, so it is named here."""
    for table in answers.tables:
        if table.newest is not None and change.until is None:
            is_newest, is_since = table.review_rows == table.newest, timeline.review_periods >= change.since
            if np.mean(is_newest[is_since]) > 0.5 and np.mean(is_since[is_newest]) > 0.5:
                return f" Most reviews since then are of {one_line(table.column)} {quoted(table.names[table.newest])}."
    return ""


def _fields(change: Change, timeline: Timeline) -> dict[str, Any]:
    return {**change.difference._asdict(), "before": change.before, "after": change.after, **_days(change, timeline)}


def _days(change: Change | ExportChange, timeline: Timeline) -> dict[str, Any]:
    days = {"since": str(timeline.starts[change.since])}
    if change.until is not None:
        days["until"] = str(timeline.starts[change.until + 1] - np.timedelta64(1, "D"))
    return days
