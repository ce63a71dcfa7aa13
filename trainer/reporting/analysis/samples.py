"""Single reviews, explained: typical ones, those that history moved most, and the largest misses."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from schemas.arrays import Int64Array
from schemas.ragged import lengths_and_values, starts_of
from schemas.tables import NEUTRAL, OTHERS
from trainer.data.text import Text
from trainer.inference import TrainedModel
from trainer.labelling.rows import SentenceRows
from trainer.reporting.analysis import attention
from trainer.reporting.analysis.held_out import HeldOut
from trainer.reporting.analysis.ledger import Ledger, LeftOut, Shards
from trainer.reporting.wording import shortened

_MISSES = 4
_POOL = 2_000  # Reviews among which to look for readable ones.
_READABLE_TOKENS, _READABLE_SENTENCES = 130, 8
_OPENING, _CLOSE, _LONGEST_SENTENCE = 7, 3, 500  # A long review shows so many sentences from either end.


@dataclass(frozen=True)
class Sentence:
    pieces: attention.Shaded
    aspects: list[str]
    score: float
    shade: int  # From -3 to 3.
    skipped_before: int


@dataclass(frozen=True)
class Sample:
    label: str
    user: str | None
    item: str | None
    rating: float
    predicted: float
    expected: float
    author_effect: float | None
    history_length: int
    sentences: list[Sentence]
    aspect_weights: list[tuple[str, float]]


@dataclass(frozen=True)
class Explainer:
    ledger: Ledger
    shards: Shards
    trained: TrainedModel
    held: HeldOut | LeftOut
    sentence_rows: SentenceRows
    aspect_names: list[str]  # As the page shows them.

    def samples(self) -> list[Sample]:
        """Without held-out reviews, training ones."""
        held = self.held
        rows = self.shards.rows("train") if isinstance(held, LeftOut) else held.rows
        rows = rows[:: (step := -(-len(rows) // _POOL))]
        appeal = np.concatenate([_appeal(part) for _, part in self.shards.parts(rows, ["tokens", "sentence_aspects"])])
        ratings, chosen = self.ledger.ratings[rows], dict[int, str]()
        effects = np.zeros(len(rows))
        if not isinstance(held, LeftOut):  # The misses have a place of their own.
            is_right = (held.probabilities.argmax(axis=1) == held.classes)[::step]
            appeal = np.where(is_right, appeal, np.minimum(appeal, 0) - 1)
            effects = effects if isinstance(held.author_effects, LeftOut) else held.author_effects[::step]
        middle = (self.ledger.scale.values[0] + self.ledger.scale.values[-1]) / 2
        for label, among in (("A low rating", ratings < middle), ("A high rating", ratings > middle)):
            if among.any():
                chosen[rows[among][appeal[among].argmax()]] = label
        effects = effects * appeal.clip(0.1, 3) * ~np.isin(rows, list(chosen))
        for label, sign in (("Lowered by the author’s history", -1), ("Raised by the author’s history", 1)):
            if (sign * effects).max() > 0:
                chosen[rows[(sign * effects).argmax()]] = label
        return self._explain(chosen or {rows[0]: "A review"})

    def misses(self) -> list[Sample] | LeftOut:
        held = self.held
        if isinstance(held, LeftOut):
            return held
        errors = held.probabilities @ np.array(self.ledger.scale.values) - self.ledger.ratings[held.rows]
        wrong = np.flatnonzero(held.probabilities.argmax(axis=1) != held.classes)
        worst = wrong[np.argsort(-np.abs(errors[wrong]), kind="stable")[:_MISSES]]
        labels = {held.rows[at]: "Predicted too high" if errors[at] > 0 else "Predicted too low" for at in worst}
        return self._explain(labels) or LeftOut("The model got every held-out rating right.")

    def _explain(self, labels: dict[int, str]) -> list[Sample]:
        parts = self.shards.parts(np.array(sorted(labels), np.int64))
        found = {row: part.take([at]) for rows, part in parts for at, row in enumerate(rows)}
        return [self._sample(row, label, found[row]) for row, label in labels.items()]

    def _sample(self, row: int, label: str, review: pa.Table) -> Sample:
        ledger, held, effect, length = self.ledger, self.held, None, 0
        if isinstance(held, LeftOut):
            probabilities = np.array(self.trained.predict(review)["probabilities"][0].as_py())
        else:
            at = np.searchsorted(held.rows, row)
            probabilities, length = held.probabilities[at], int(held.history_lengths[at])
            effect = None if isinstance(held.author_effects, LeftOut) else float(held.author_effects[at])
        model, values = self.trained.model, np.array(ledger.scale.values)
        weights = model.aspect_weights(review)[0].tolist() if model.has_aspect_attention else []
        who = label, ledger.users.name_at(row), ledger.items.name_at(row)
        ratings = ledger.ratings[row], values[probabilities.argmax()], float(probabilities @ values)
        named = list(zip([*self.aspect_names, OTHERS], weights, strict=False))
        return Sample(*who, *ratings, effect, length, self._sentences(review), named)

    def _sentences(self, review: pa.Table) -> list[Sentence]:
        texts, masks = review["sentences"][0].as_py(), review["sentence_aspects"][0].as_py()
        rows = self.sentence_rows.of(review)
        numbers = rows["sentence"].to_numpy()
        scores, tones = (
            np.bincount(numbers, rows[name].to_numpy()) / np.bincount(numbers) for name in ("score", "tone")
        )
        shades = np.nan_to_num(np.sign(tones) * np.digitize(np.abs(tones), [NEUTRAL, 0.5, 0.75]))
        weights = attention.word_weights(self.trained, review)
        hidden = range(_OPENING, len(texts) - _CLOSE) if len(texts) > _OPENING + _CLOSE + 2 else range(0)
        sentences = []
        for at in (at for at in range(len(texts)) if at not in hidden):
            text = shortened(texts[at], _LONGEST_SENTENCE)
            pieces = [(text, 0)] if weights is None else attention.shaded(self.trained, text, weights[at])
            aspects = [name for bit, name in enumerate(self.aspect_names) if masks[at] >> bit & 1]
            skipped = len(hidden) if at == hidden.stop else 0
            sentences.append(Sentence(pieces, aspects, scores[at], int(shades[at]), skipped))
        return sentences


def _appeal(reviews: pa.Table) -> Int64Array:
    """How well each review would serve as an example: short, with several aspects, in sentences of their own."""
    text, masks = Text.of(reviews), lengths_and_values(reviews["sentence_aspects"])[1].to_numpy()
    starts = starts_of(text.sentence_counts)
    alone = np.bitwise_or.reduceat(np.where(np.bitwise_count(masks) == 1, masks, 0), starts)
    is_short = (text.review_lengths <= _READABLE_TOKENS) & (text.sentence_counts <= _READABLE_SENTENCES)
    appeal: Int64Array = np.where(is_short, 1 + np.bitwise_count(alone).astype(np.int64), -text.review_lengths)
    return appeal
