"""The three or four facts that matter, for the top of the page and the end of a run."""

from typing import NamedTuple

import numpy as np

from schemas.dataset import Dataset
from trainer.reporting.contents import Contents
from trainer.reporting.items import ALL, FAINT
from trainer.reporting.ledger import LeftOut
from trainer.reporting.wording import Numbers, counted, one_line, shortened

FEW_REVIEWS = 1_000  # A rule of thumb: with fewer, a model has met most words of praise and blame only a few times.


class Finding(NamedTuple):
    label: str
    headline: str
    sentence: str  # It stands alone, and names no reviewer.
    section: str


def findings(contents: Contents) -> list[Finding]:
    numbers = Numbers(contents.ledger.scale)
    found = (finder(contents, numbers) for finder in (_weakest_aspect, _weak_spot, _reviewers, _accuracy))
    return [finding for finding in found if finding]


def weak_scores(dataset: Dataset) -> str | None:
    """A warning, where the sentence scores were learnt from too little."""
    if (count := dataset.rows("train")) >= FEW_REVIEWS:
        return None
    return f"The scores are weak: the model learnt to read sentences from only {counted(count, 'review')}."


def _weakest_aspect(contents: Contents, numbers: Numbers) -> Finding:
    names, grid = contents.ledger.dataset.aspect_names, contents.table.grid
    scores = grid.scores[ALL]
    if np.isnan(scores).all():
        sentence = "Hardly any review names one of the aspects. Give preprocessing your own with --aspects."
        return Finding("Aspects", "None found", sentence, "trust")
    low, high = np.nanargmin(scores), np.nanargmax(scores)
    worst, best = (f"{one_line(names[at])} ({numbers.rating(scores[at])})" for at in (low, high))
    if np.count_nonzero(~np.isnan(scores)) == 1:
        headline, verdict = one_line(names[low]), f"only {worst} is named often enough to score"
    elif scores[high] - scores[low] < FAINT * numbers.span or grid.highs[ALL, low] > grid.lows[ALL, high]:
        headline, verdict = "None stands out", f"the aspects score much alike, from {worst} to {best}"
    else:
        headline, verdict = one_line(names[low]), f"{worst} fares worst and {best} best"
    sentence = f"Across {counted(contents.ledger.text_count, 'review')}, {verdict}, on a scale of {numbers.scale}."
    if warning := weak_scores(contents.ledger.dataset):
        sentence += f" {warning}"
    return Finding("Weakest aspect", headline, sentence, "where")


def _weak_spot(contents: Contents, numbers: Numbers) -> Finding:
    table = contents.table
    if len(table) <= 2:
        sentence = f"The mean rating is {numbers.rating(table.means[ALL])}. The reviews name no two items to compare."
        return Finding("Mean rating", numbers.rating(table.means[ALL]), sentence, "where")
    if not (spots := table.weak_spots()):
        sentence = f"None of the {counted(len(table) - 1, 'item')} is clearly below the average on any aspect."
        return Finding("Clearest weak spot", "None", sentence, "where")
    row, aspect = spots[0]
    item, name = one_line(table.names[row]), one_line(contents.ledger.dataset.aspect_names[aspect])
    score, average = map(numbers.rating, table.grid.scores[[row, ALL], aspect])
    mentions = counted(table.grid.counts[row, aspect], "mention")
    sentence = f"Item “{item}” scores {score} for {name}, from {mentions}, against {average} for all items."
    headline = f"Item {item}: {name}" if item.isdecimal() else f"{shortened(item, 40 if ' ' in item else 14)}: {name}"
    return Finding("Clearest weak spot", headline, sentence, "where")


def _reviewers(contents: Contents, numbers: Numbers) -> Finding | None:
    if isinstance(contents.judges, LeftOut):
        return None
    gap = numbers.rating(contents.judges.gap)
    sentence = f"The harshest tenth of regular reviewers rate about {gap} points below the most generous tenth."
    return Finding("Harsh against generous", f"{gap} points apart", sentence, "judges")


def _accuracy(contents: Contents, _: Numbers) -> Finding:
    trust = contents.trust
    if isinstance(trust, LeftOut):
        return Finding("Accuracy", "Not measured", trust.reason, "trust")
    plain = "" if isinstance(trust.no_history, LeftOut) else f"{trust.no_history.accuracy:.0%} without history and "
    reviews = counted(trust.count, "held-out review")
    sentence = (
        f"The model predicts the exact rating of {trust.model.accuracy:.0%} of {reviews}, "
        f"against {plain}{trust.majority.accuracy:.0%} for always guessing {trust.commonest:g}."
    )
    if trust.history_gain and abs(trust.history_gain[0]) < trust.history_gain[1]:
        sentence += " The difference that history makes may be chance."
    return Finding("Accuracy", f"{trust.model.accuracy:.0%} exactly right", sentence, "trust")
