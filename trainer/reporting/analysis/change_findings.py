"""Puts into words what changed over time: problems, complaints about topics, the mean rating, and the export itself.

A `Change` is a step from one level to another, and its times are numbers of the timeline's periods. Its subject is the
number of a problem or a topic. A spike is a burst of a few days. An export change is a change in which reviews the
input holds, such as shorter ones, and says nothing of the product. A finding's `place` is the id of the page's element
that shows it, and its `fields` go into the findings file.
"""

from collections.abc import Callable, Iterator
from statistics import median_low
from typing import Any

import numpy as np

from trainer.reporting.analysis.change_search import Change
from trainer.reporting.analysis.changes import Timeline
from trainer.reporting.analysis.contents import Answers
from trainer.reporting.analysis.evidence import Estimate
from trainer.reporting.analysis.export_changes import ExportChange
from trainer.reporting.analysis.finding import Finding
from trainer.reporting.analysis.left_out import LeftOut
from trainer.reporting.analysis.marks import ClauseSet
from trainer.reporting.analysis.spikes import Spike
from trainer.reporting.wording import Numbers, counted, listed, one_line, percent, period_name, quoted

_LEAST_IN_GENERAL = 3  # So many topics, and more than half, that move together make one finding.


def change_findings(answers: Answers) -> Iterator[Finding]:
    if isinstance(timeline := answers.timeline, LeftOut):
        return
    yield from _of_problems(answers, timeline)
    yield from _of_topics(answers, timeline)
    yield from _of_ratings(answers, timeline)
    if timeline.export_change:
        yield _of_export(timeline.export_change, answers, timeline)


def _of_problems(answers: Answers, timeline: Timeline) -> Iterator[Finding]:
    """Yield the changes and then the spikes, of only those problems that are sure enough to be findings themselves."""
    names, sure_problems = answers.mentions.problems.names, answers.problems.clear
    for change in sorted(timeline.problems.changes, key=_urgency):
        if change.subject in sure_problems:
            name = names[change.subject]
            text = f"{quoted(name)} {_share_moved(change, timeline)}.{_new_version(change, answers, timeline)}"
            title = f"{'More' if change.is_rise else 'Less'} common: {one_line(name)}"
            fields = {"problem": name, **_fields(change, timeline)}
            yield Finding("problem_change", title, text, place=f"problem-trend-{change.subject}", fields=fields)
    for spike in timeline.problems.spikes:
        if spike.subject in sure_problems:
            yield _of_spike(spike, names[spike.subject])


def _of_ratings(answers: Answers, timeline: Timeline) -> Iterator[Finding]:
    """Yield a finding for each change in the mean rating. Ratings with no text were not searched, and it says so."""
    numbers = Numbers(answers.ledger.scale)
    all_have_text = answers.mentions.text_count == len(answers.ledger)
    among = "" if all_have_text else " of the reviews with a text"
    for change in timeline.rating_changes:
        text = f"The average rating{among} {_moved(change, timeline, numbers.fine)}."
        text += _new_version(change, answers, timeline)
        title = f"{'Higher' if change.is_rise else 'Lower'} ratings"
        yield Finding("rating_change", title, text, place="trend-rating", fields=_fields(change, timeline))


def _urgency(change: Change) -> tuple[bool, bool, float]:
    """A sort key: changes that still hold come first, then rises before falls, then the larger before the smaller."""
    return not change.still_holds, not change.is_rise, -abs(change.difference.value)


def _of_spike(spike: Spike, name: str) -> Finding:
    """Return the finding on a spike of the problem `name`. Its value is how far the share was above the usual one."""
    found, written_then, usual = len(spike.reviews), spike.read, spike.usual_share
    text = (
        f"{quoted(name)} spiked {spike.days}: it was found in {found:,} of the {counted(written_then, 'review')} "
        f"written then ({percent(spike.share)}), against {percent(usual)} on other days."
    )
    share = Estimate.of_share(found, written_then)
    fields = {"problem": name, "value": share.value - usual, "low": share.low - usual, "high": share.high - usual}
    fields |= {"before": usual, "after": share.value, "since": str(spike.first_day), "until": str(spike.last_day)}
    fields |= {"found": found, "of": written_then, "spike": True}
    clauses = ClauseSet(f"{name}, {spike.days}", spike.reviews, problem=spike.subject)
    place = f"problem-trend-{spike.subject}"
    return Finding("problem_change", f"A spike: {one_line(name)}", text, place=place, fields=fields, clauses=clauses)


def _of_topics(answers: Answers, timeline: Timeline) -> Iterator[Finding]:
    """Yield a finding for each change in a topic's complaints.

    Where most topics moved the same way within a period of each other, they get one finding together. Topics with vague
    names, such as "good & app", get none.
    """
    names = answers.mentions.aspect_names
    changes = sorted(timeline.topics.changes, key=_urgency)
    remaining = [change for change in changes if change.subject not in answers.mentions.vague_topics]
    while remaining:
        change = remaining[0]
        alike = [
            other for other in remaining if other.is_rise == change.is_rise and abs(other.since - change.since) <= 1
        ]
        if len(alike) >= _LEAST_IN_GENERAL and len(alike) > len(names) / 2:
            remaining = [other for other in remaining if other not in alike]
            yield _of_most_topics(alike, names, timeline)
        else:
            remaining.remove(change)
            yield _of_topic(change, answers, timeline)


def _of_most_topics(changes: list[Change], names: list[str], timeline: Timeline) -> Finding:
    """Return one finding for changes that all go the same way, dated by the median of their starts."""
    first, moved = changes[0], [names[change.subject] for change in changes]
    start = timeline.starts[median_low(change.since for change in changes)]
    text = (
        f"Complaints about most topics {_verb(first)} around {period_name(start.item(), timeline.period)}: "
        f"{listed([quoted(name) for name in moved])}."
    )
    title = f"{'More' if first.is_rise else 'Fewer'} complaints of most kinds"
    fields = {"aspects": moved, "since": str(start), "still_holds": first.still_holds}
    return Finding("change", title, text, place="changes", fields=fields)


def _of_topic(change: Change, answers: Answers, timeline: Timeline) -> Finding:
    name = answers.mentions.aspect_names[change.subject]
    text = f"Complaints about {quoted(name)} {_share_moved(change, timeline)}.{_new_version(change, answers, timeline)}"
    title = f"{'More' if change.is_rise else 'Fewer'} complaints: {one_line(name)}"
    fields = {"aspect": name, **_fields(change, timeline)}
    return Finding("change", title, text, place=f"trend-{change.subject}", fields=fields)


def _of_export(change: ExportChange, answers: Answers, timeline: Timeline) -> Finding:
    """Return the finding that the reviews' length changed, or else that one item's share of them did."""
    fields = {"before": float(change.before), "after": float(change.after), **_days(change, timeline)}
    fields["still_holds"] = change.until is None
    if change.item is None:
        title = f"Reviews got {'longer' if change.after > change.before else 'shorter'}"
        moved = f"{title}: a typical one went from {change.before:,.0f} to {change.after:,.0f} characters"
        cause = "A longer review mentions more problems."
    else:
        fields["item"], title = change.item, "The mix of items changed"
        label = quoted(answers.ledger.item_labels[change.item])
        moved = f"Item {label} went from {percent(change.before)} to {percent(change.after)} of the reviews"
        cause = "Items differ in what goes wrong."
    text = f"{moved}{_when(change, timeline)}. {cause} Rises and falls that this could explain are not reported."
    return Finding("export_change", title, text, place="changes", fields=fields)


def _verb(change: Change) -> str:
    return "rose" if change.is_rise else "fell"


def _share_moved(change: Change, timeline: Timeline) -> str:
    return _moved(change, timeline, percent, " of reviews")


def _moved(change: Change, timeline: Timeline, figure: Callable[[float], str], unit: str = "") -> str:
    """Describe a change, as in "rose from 4% of reviews (January 2021 to May 2021) to 9% since June 2021".

    Each level comes with the periods that it is the mean of, so that a reader can check it. `figure` formats a level,
    and `unit` follows the first.
    """
    old_periods = timeline.name(change.start, change.since - 1)
    text = f"{_verb(change)} from {figure(change.before)}{unit} ({old_periods}) to {figure(change.after)}"
    # `earlier` is the level before the old one, and `later` that after the new one, where there were such.
    if change.until is None or change.later is None:  # No further change followed.
        text += f" since {timeline.name(change.since)}"
        if not change.still_holds:  # It is fading, though not yet by enough to make a change.
            text += ", though the latest reviews are nearer to the old level"
        elif change.is_return and change.earlier is not None:
            text += f", which is about where it had been before ({figure(change.earlier)})"
    else:
        text += f" ({timeline.name(change.since, change.until)}), and has averaged {figure(change.later)} since"
    # The days of spikes were left out of the levels.
    if any(timeline.period_of(spike.last_day) >= change.start for spike in timeline.problems.spikes):
        text += ", but for the days of a spike"
    return text


def _when(change: ExportChange, timeline: Timeline) -> str:
    if change.until is None:
        return f" since {timeline.name(change.since)}"
    return f" ({timeline.name(change.since, change.until)})"


def _new_version(change: Change, answers: Answers, timeline: Timeline) -> str:
    """Return a sentence that names the newest version, if the change came with it, and otherwise "".

    It came with it if most reviews since the change are of that version, and most of that version's are since the
    change. A version that everybody got at once has no others of its days to be compared with, so only this names it.
    """
    if change.until is not None:  # It has ended.
        return ""
    for table in answers.tables:  # Each groups the reviews by one column. Only one of versions has a `newest` row.
        if table.newest is None:
            continue
        is_newest, is_since = table.review_rows == table.newest, timeline.review_periods >= change.since  # [reviews]
        if np.mean(is_newest[is_since]) > 0.5 and np.mean(is_since[is_newest]) > 0.5:
            return f" Most reviews since then are of {one_line(table.column)} {quoted(table.names[table.newest])}."
    return ""


def _fields(change: Change, timeline: Timeline) -> dict[str, Any]:
    """Return a change's figures for the findings file. Its value and interval are those of the difference."""
    levels = {"before": change.before, "after": change.after, "still_holds": change.still_holds}
    return {**change.difference.value_low_high(), **levels, **_days(change, timeline)}


def _days(change: Change | ExportChange, timeline: Timeline) -> dict[str, Any]:
    """Return the first day at the new level, and the last one if it has ended, for the findings file."""
    days = {"since": str(timeline.starts[change.since])}
    if change.until is not None:
        days["until"] = str(timeline.starts[change.until + 1] - np.timedelta64(1, "D"))
    return days
