"""Puts into words which problems and topics hurt most.

An entry is one problem's or topic's line in a ranking, and is "clear" if it is sure enough to report. Its penalty is
how much lower a review is rated for having it, and its cost is what that takes off the mean rating. Shares are of the
reviews that were "read": those whose text has a tone or a problem. An entry is "costed" if its penalty is significant
and sizeable. A finding's `place` is the id of the page's element that shows it, and its `fields` go into the findings
file.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from trainer.reporting.analysis.changes import Timeline
from trainer.reporting.analysis.contents import Answers
from trainer.reporting.analysis.costs import Ranked
from trainer.reporting.analysis.evidence import LEAST_COUNT, Estimate
from trainer.reporting.analysis.finding import Finding
from trainer.reporting.analysis.ledger import Ledger
from trainer.reporting.analysis.mentions import Mentions
from trainer.reporting.analysis.problem_trust import ProblemTrust
from trainer.reporting.wording import Numbers, about, listed, one_line, percent, quoted

_MUCH_UNCOVERED = 0.25  # Of the complaining reviews.
_MUCH_IN_A_BURST = 0.25  # Of a problem's reviews.
_TELLING_GAP = 1 / 8  # Of the scale's span. That a problem's reviews give 3.1 stars and not 3.3 is no news.
_MOST_TIED_IN_A_TITLE = 2


def problem_findings(answers: Answers, trust: ProblemTrust) -> Iterator[Finding]:
    """Yield a finding for each clear problem: how many have it, what it does to ratings, and when it was common.

    A count is always said to be what was found, as about as many again are missed. Where a language model checked the
    counts, `trust` has a corrected share, which is given too.
    """
    read = len(answers.mentions.read)
    for entry in answers.problems.entries:
        if not entry.is_clear:
            continue
        name = answers.mentions.problems.names[entry.subject]
        corrected = trust.corrected_share(entry.subject)
        fields: dict[str, Any] = {"problem": name, "found": entry.count, "of": read, "share": entry.share.value}
        if corrected:
            fields |= corrected.value_low_high()
            fields["estimated"] = round(corrected.value * read)
            text = _estimated(name, entry, corrected, read)
        else:
            fields |= entry.share.value_low_high()
            text = f"{quoted(name)} was {_found(entry, answers)}."

        if entry.is_costed and entry.cost and entry.penalty:
            fields |= {"cost": entry.cost.value, "cost_low": entry.cost.low, "cost_high": entry.cost.high}
            fields["each"] = entry.penalty.value  # What it costs each review that has it.
        text += _effect_on_ratings(entry, answers.ledger)

        if isinstance(timeline := answers.timeline, Timeline):  # There is none without enough dates.
            text += _when_found(entry, timeline)
            if change := timeline.problems.latest(entry.subject):  # A change that still holds.
                fields["trend"] = "rising" if change.is_rise else "falling"
        yield Finding("problem", one_line(name), text, place=f"problem-{entry.subject}", fields=fields)


def complaint_findings(answers: Answers) -> Iterator[Finding]:
    """Yield a "fix first" finding for each clear topic, unless too few reviews name any topic.

    The first one carries a warning if many complaints fit no topic.
    """
    if not answers.is_covered:
        return
    mentions, ranking = answers.mentions, answers.complaints
    for rank, entry in enumerate(entry for entry in ranking.entries if entry.is_clear):
        name = mentions.aspect_names[entry.subject]
        tied = [mentions.aspect_names[topic] for topic in ranking.ties(entry)]  # Too close to it to call.
        ranked_by = entry.cost or entry.share  # There is no cost in a ranking by share.
        review_count = len(mentions.read) or mentions.text_count  # With no tone, none is read, and all texts count.
        fields: dict[str, Any] = {"aspect": name, "share": entry.share.value, **ranked_by.value_low_high()}
        fields |= {"found": entry.count, "of": review_count}
        if tied:
            fields["tied_with"] = tied
        caveat = ""
        if rank == 0 and (uncovered := _uncovered(mentions)):
            fields["uncovered"], caveat = uncovered
        title, text = _topic_title(name, tied), _topic_text(name, tied, entry, answers)
        yield Finding("fix_first", title, text, place=f"fix-{entry.subject}", fields=fields, caveat=caveat)


def _topic_title(name: str, tied: list[str]) -> str:
    """Return the topic's name, with those of the `tied` topics if they are few."""
    if len(tied) > _MOST_TIED_IN_A_TITLE:
        return "No single topic"
    return listed([one_line(topic) for topic in (name, *tied)])


def _topic_text(name: str, tied: list[str], entry: Ranked, answers: Answers) -> str:
    """Return sentences on how many complain of a topic, what that costs, and which topics are `tied` with it."""
    if answers.mentions.has_tone:
        text = f"Complaints about {quoted(name)} were {_found(entry, answers)}."
    else:
        text = f"{percent(entry.share.value)} of reviews mention {quoted(name)}, in praise or in blame."
    if entry.cost:
        numbers = Numbers(answers.ledger.scale)
        cost, low, high = map(numbers.fine, entry.cost)
        text += f" They take about {cost} {numbers.unit} off the average rating ({low} to {high})."
    if tied:
        text += f" It is too close to call against {listed([quoted(topic) for topic in tied])}."
    return text


def _effect_on_ratings(entry: Ranked, ledger: Ledger) -> str:
    """Return sentences on how a problem's reviews are rated, or "" if they are not clearly and far lower.

    They give the plain means, which a reader can check, and the cost only where it is large enough to matter.
    """
    if not (entry.is_costed and entry.ratings) or entry.ratings.gap < _TELLING_GAP * ledger.span:
        return ""
    numbers = Numbers(ledger.scale)
    with_it, without_it = map(numbers.rating, entry.ratings)
    text = f" They give {with_it} {numbers.unit} on average, and the others {without_it}."
    if entry.moves_average and entry.cost:
        text += f" Allowing for other problems, it takes about {numbers.fine(entry.cost.value)} off the average rating."
    return text


def _when_found(entry: Ranked, timeline: Timeline) -> str:
    """Return a sentence on when a problem was common, or "". A count that is largely past must not pass for today's.

    It gives the change that still holds. Failing that, it gives the largest spike or passing rise, if that has much of
    the count.
    """
    trends = timeline.problems
    if change := trends.latest(entry.subject):
        return f" It has been {'more' if change.is_rise else 'less'} common since {timeline.name(change.since)}."
    # Each burst is a count of reviews, and its dates in words. A spike is a burst of a few days.
    bursts = [(len(spike.reviews), spike.days) for spike in trends.spikes if spike.subject == entry.subject]
    spell = trends.worst_spell(entry.subject)  # A rise that has passed. It ran from period `since` to `until`.
    if spell and spell.until is not None:
        count = int(trends.counts[spell.since : spell.until + 1, entry.subject].sum())
        bursts.append((count, timeline.during(spell.since, spell.until)))
    count, when = max(bursts, default=(0, ""))
    return f" {count:,} of them were written {when}." if count >= _MUCH_IN_A_BURST * entry.count else ""


def _found(entry: Ranked, answers: Answers) -> str:
    """Return a phrase such as "found in 12 of 300 reviews (4.0%)". It says so if some could not be counted."""
    read = len(answers.mentions.read)
    if read == len(answers.ledger):  # The ledger has a row for every review.
        base = f"{read:,} reviews"
    elif read == answers.mentions.text_count:
        base = f"the {read:,} reviews with a text"
    else:
        base = f"the {read:,} reviews that could be read"
    return f"found in {entry.count:,} of {base} ({percent(entry.share.value)})"


def _estimated(name: str, entry: Ranked, corrected: Estimate, read: int) -> str:
    """Return a sentence with a problem's corrected count and its interval, among so many `read` reviews."""
    if corrected.low == corrected.high:  # A language model read them all.
        return f"{quoted(name)} was found in {entry.count:,} of {read:,} reviews ({percent(entry.share.value)})."
    estimate, low, high = (about(share * read) for share in corrected)
    return f"{quoted(name)} is in about {estimate} of {read:,} reviews ({low} to {high}); {entry.count:,} were found."


def _uncovered(mentions: Mentions) -> tuple[float, str] | None:
    """If many complaining reviews name no topic, return their share, and a sentence that warns of it."""
    complaining, naming_a_topic = np.flatnonzero(mentions.mostly_complains), mentions.reviews
    missed = np.count_nonzero(~np.isin(complaining, naming_a_topic))
    if missed < max(_MUCH_UNCOVERED * len(complaining), LEAST_COUNT):
        return None
    share = missed / len(complaining)
    reviews = f"{percent(share)} of the {len(complaining):,} reviews that mostly complain"
    return share, f"The ranking is partial: {reviews} fit none of the topics."
