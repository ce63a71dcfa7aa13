"""The page's claims, each of which passed its test, and the headlines made of them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from trainer.reporting.analysis.breakdown import ITEMS, Breakdown
from trainer.reporting.analysis.changes import Timeline
from trainer.reporting.analysis.contents import Answers
from trainer.reporting.analysis.costs import LEAST_COUNT
from trainer.reporting.analysis.ledger import LeftOut
from trainer.reporting.analysis.leniency import Leniency
from trainer.reporting.analysis.mentions import COMPLAINT, PRAISE, Mentions
from trainer.reporting.analysis.trust import Trust
from trainer.reporting.analysis.words import Words
from trainer.reporting.wording import Numbers, counted, listed, one_line, percent, period_name, shortened

_HEADLINES, _PRAISED = 4, 5
_LONGEST_LABEL = 120  # An item's name, and an id that tells it from its namesakes.
_MUCH_UNCOVERED = 0.25
_IN_GENERAL = "So did most others: see if the reviews were gathered in a new way."
_NO_CELLS = ", but aspects cannot be compared without a tone"
_ORDER = ("fix_first", "change", "weak_spot", "praise", "reviewers", "words", "accuracy", "strong_spot")


@dataclass(frozen=True)
class Finding:
    kind: str  # Of a headline, its label.
    title: str
    claim: str  # It stands alone, quotes no review and names no reviewer.
    place: str | tuple[int, int, int]  # On the page: an id, or a table, its row and an aspect (-1 for the whole row).
    fields: dict[str, Any] = field(default_factory=dict)
    caveat: str = ""  # The page shows it apart, as a warning.

    @property
    def text(self) -> str:
        return f"{self.claim} {self.caveat}" if self.caveat else self.claim

    def as_json(self) -> dict[str, Any]:
        rounded = {name: round(own, 4) if isinstance(own, float) else own for name, own in self.fields.items()}
        return {"kind": self.kind, "text": self.text, **rounded}


def findings(
    answers: Answers, words: Words | LeftOut | None = None, trust: Trust | LeftOut | None = None
) -> list[Finding]:
    """The most important first."""
    numbers = Numbers(answers.ledger.scale)
    found = [*_ranked(answers, numbers), *_changes(answers), *_spots(answers, numbers)]
    if isinstance(answers.leniency, Leniency):
        gap = numbers.rating(answers.leniency.gap)
        text = f"The harshest tenth of regular reviewers rate about {gap} {numbers.unit} below the most generous tenth."
        found.append(Finding("reviewers", "Reviewers differ", text, "leniency", {"value": answers.leniency.gap}))
    if isinstance(words, Words):
        for word, _, harsh, generous in words.gaps:
            text = (
                f"“{word}” comes with a rating of {numbers.rating(harsh)} from harsh reviewers and "
                f"{numbers.rating(generous)} from generous ones, a wider gap than is usual between them."
            )
            found.append(Finding("words", word, text, "words", {"word": word, "value": generous - harsh}))
    if isinstance(trust, Trust) and trust.beats_guessing:
        value, margin = trust.model.accuracy, trust.model.margin
        fields = {"value": value, "low": max(value - margin, 0.0), "high": min(value + margin, 1.0)}
        found.append(Finding("accuracy", f"{value:.0%} exactly right", accuracy(trust), "accuracy", fields))
    return sorted(found, key=lambda finding: _ORDER.index(finding.kind))


def accuracy(trust: Trust) -> str:
    reviews = counted(trust.count, "held-out review")
    verdict = "The model" if trust.beats_guessing else "The model is not shown to do better than guessing: it"
    return (
        f"{verdict} predicts the exact rating of {trust.model.accuracy:.0%} of {reviews}, "
        f"against {trust.majority.accuracy:.0%} for always guessing {trust.commonest:g}."
    )


def headlines(answers: Answers, trust: Trust | LeftOut | None, found: list[Finding]) -> list[Finding]:
    """One for each question that the data can be asked. Having no answer is never put as an all-clear."""
    first = {finding.kind: finding for finding in reversed(found)}

    def headline(kind: str, label: str, *otherwise: Any) -> list[Finding]:
        return (
            [replace(first[kind], kind=label)] if kind in first else [Finding(label, *otherwise)] if otherwise else []
        )

    has_tone = answers.mentions.has_tone
    title = "Too little to go on" if has_tone else "No tone could be read"
    lines = headline("fix_first", "Fix first", title, too_little(answers), "fix-first")
    if isinstance(answers.timeline, Timeline):
        text = "No rise or fall in complaints is both sizeable and beyond chance. A small or recent one may not show."
        lines += headline("change", "What changed", "No clear change", text, "changes")
    if compared := [table for table in answers.tables if table.compares]:
        share = np.isnan(np.concatenate([table.scores[1:, :-1] for table in compared])).mean()
        thin = f", and {percent(share)} of the cells have too few mentions" if share else ""
        text = f"No gap is both sizeable and beyond chance{thin if has_tone else _NO_CELLS}. That is no all-clear."
        lines += headline("weak_spot", "Weak spot", "None is certain", text, "where")
    if isinstance(trust, Trust) and not trust.beats_guessing:
        lines.append(Finding("Accuracy", "No better than guessing", accuracy(trust), "accuracy"))
    return [*lines, *headline("praise", "Most praised"), *headline("accuracy", "Accuracy")][:_HEADLINES]


def too_little(answers: Answers) -> str:
    """Why nothing is put first."""
    if not answers.mentions.has_tone:
        return "No review's tone could be read, so complaints cannot be told from praise."
    if not answers.is_covered:
        return (
            f"Only {percent(answers.mentions.coverage)} of the reviews name one of the aspects, so the aspects cannot "
            "say what matters most. Give others with --aspects."
        )
    reviews = counted(len(answers.mentions.read), "review")
    return f"Too few of the {reviews} plainly complain of any one aspect to rank them."


def _uncovered(mentions: Mentions) -> tuple[float, str] | None:
    """The share of unhappy reviews that name no aspect, and a sentence, where the ranking misses many."""
    unhappy = np.flatnonzero(mentions.mass[:, COMPLAINT] > mentions.mass[:, PRAISE])
    missed = np.count_nonzero(~np.isin(unhappy, mentions.reviews))
    if missed < max(_MUCH_UNCOVERED * len(unhappy), LEAST_COUNT):
        return None
    share = missed / len(unhappy)
    return share, (
        f"The ranking is partial: {percent(share)} of the {len(unhappy):,} reviews that mostly complain name no "
        "aspect. Give their topics seeds too."
    )


def _ranked(answers: Answers, numbers: Numbers) -> Iterator[Finding]:
    names, has_tone = [one_line(name) for name in answers.mentions.aspect_names], answers.mentions.has_tone
    complain, read = "complain about" if has_tone else "mention", len(answers.mentions.read)
    among = f"{read:,}" if read == len(answers.mentions.mass) else f"the {read:,} whose tone could be read"
    for kind, ranking, verb in (("fix_first", answers.complaints, complain), ("praise", answers.praise, "praise")):
        entries = [own for own in ranking.entries if own.is_clear and answers.is_covered and (has_tone or own.cost)]
        for entry in entries[: _PRAISED if kind == "praise" else None]:
            name, share = names[entry.aspect], percent(entry.share.value)
            text = f"{share} of reviews {verb} {name}"
            if entry.cost:
                cost, low, high = map(numbers.fine, entry.cost)
                text += f", which goes with {cost} {numbers.unit} off the mean rating ({low} to {high})."
                text += "" if has_tone else " No tone could be read, so praise counts too."
            else:
                text += f": {entry.count:,} of {among}."
            if tied := ranking.ties(entry):
                text += f" It is too close to call against {listed([names[at] for at in tied])}."
            title = "No single aspect" if len(tied) > 2 else listed([name, *(names[at] for at in tied)])
            fields = {"aspect": answers.mentions.aspect_names[entry.aspect], "share": entry.share.value}
            fields |= (entry.cost or entry.share)._asdict()
            if tied:
                fields["tied_with"] = [answers.mentions.aspect_names[at] for at in tied]
            caveat = ""
            if kind == "fix_first" and entry is entries[0] and (missed := _uncovered(answers.mentions)):
                fields["uncovered"], caveat = missed
            yield Finding(kind, title, text, "praise" if kind == "praise" else f"fix-{entry.aspect}", fields, caveat)


def _changes(answers: Answers) -> Iterator[Finding]:
    if isinstance(timeline := answers.timeline, LeftOut):
        return
    for change in timeline.changes:
        aspect, rose = answers.mentions.aspect_names[change.aspect], change.after > change.before
        since, until = (
            period_name(timeline.starts[at].item(), timeline.period) for at in (change.since, change.until or 0)
        )
        spell = f", in {since}" if since == until else f", from {since} to {until}"
        text = (
            f"Complaints about {one_line(aspect)} {'rose' if rose else 'fell'} from {percent(change.before)} "
            f"to {percent(change.after)} of reviews{f' since {since}' if change.until is None else spell}."
        )
        fields = {"aspect": aspect, **change.difference._asdict(), "before": change.before, "after": change.after}
        fields["since"] = str(timeline.starts[change.since])
        if change.until is not None:
            fields["until"] = str(timeline.starts[change.until + 1] - 1)
        title = f"{'More' if rose else 'Fewer'} complaints: {one_line(aspect)}"
        yield Finding("change", title, text, f"trend-{change.aspect}", fields, _IN_GENERAL * change.is_general)


def _spots(answers: Answers, numbers: Numbers) -> Iterator[Finding]:
    for kind, sign in (("weak_spot", -1), ("strong_spot", 1)):
        spots = [(number, spot) for number, table in enumerate(answers.tables) for spot in table.spots(sign)]
        for number, (row, aspect, _) in sorted(spots, key=lambda own: -own[1].weight):
            table = answers.tables[number]
            figures = {"value": table.scores, "low": table.lows, "high": table.highs, "rest": table.rests}
            fields: dict[str, Any] = {"item": table.names[row]} | {
                key: own[row, aspect] for key, own in figures.items()
            }
            score, rest = (numbers.rating(fields[key], int(aspect < 0)) for key in ("value", "rest"))
            if table.column != ITEMS:
                fields["column"] = table.column
            elif table.names[row] in answers.ledger.item_names:
                fields["item_name"] = answers.ledger.item_names[table.names[row]]
            if aspect < 0:
                what, said = "rating", f"is rated {score}"
            else:
                fields["aspect"] = answers.mentions.aspect_names[aspect]
                what, count = one_line(fields["aspect"]), counted(table.mentions[row, aspect], "mention")
                said = f"{'scores' if numbers.scale else 'has a tone of'} {score} for {what} ({count})"
            is_named = "item_name" in fields
            label = one_line(table.labels[row], _LONGEST_LABEL) if is_named else one_line(table.names[row])
            text = f"{_noun(table)} “{label}” {said}, against {rest} for the rest."
            name = one_line(shortened(table.names[row], 40 if " " in table.names[row] else 16))
            name = name if name[:1].isalpha() and table.column == ITEMS else f"{_noun(table)} {name}"
            title = f"{label if is_named else name}: {what}"
            yield Finding(kind, title, text, (number, row, aspect), fields)


def _noun(table: Breakdown) -> str:
    return "Item" if table.column == ITEMS else one_line(table.column[:1].upper() + table.column[1:])
