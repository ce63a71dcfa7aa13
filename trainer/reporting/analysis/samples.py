"""Single reviews, explained: typical ones, those that history moved most, and the largest misses.

A review's appeal is how well it would serve as an example. An author's effect is how far knowing their history moved
the expected rating. Reviews go by their rows in the ledger.
"""

import math
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from schemas.arrays import Float64Array, Int64Array
from schemas.ragged import lengths_and_values, starts_of
from schemas.tables import NEUTRAL, OTHERS
from trainer.data.text import Text
from trainer.inference import TrainedModel
from trainer.labelling.rows import SentenceRows
from trainer.reporting.analysis import attention
from trainer.reporting.analysis.held_out import HeldOut
from trainer.reporting.analysis.ledger import Ledger
from trainer.reporting.analysis.left_out import LeftOut
from trainer.reporting.analysis.shards import Shards
from trainer.reporting.wording import ends, shortened

_MISSES = 4
_POOL = 2_000  # Reviews among which to look for readable ones.
_READABLE_TOKENS, _READABLE_SENTENCES = 130, 8
_OPENING, _CLOSE = 7, 3  # A long review shows so many sentences from either end.
_LEAST_HIDDEN = 3
_LONGEST_SENTENCE = 500  # In characters.
_SHADE_EDGES = [NEUTRAL, 0.5, 0.75]  # In the size of a tone.
_APPEAL_WEIGHTS = 0.1, 3  # The least and the most by which appeal multiplies the effect of an author.


@dataclass(frozen=True)
class Sentence:
    pieces: attention.Shaded
    aspects: list[str]
    score: float
    shade: int  # Its tone, from -3 to 3.
    skipped_before: int  # How many sentences are hidden just before it.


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
        """Explain up to four reviews: a low and a high rating, and those that history lowered and raised most.

        They are held-out reviews, or training ones where there are none. Readable ones are preferred. If no review is
        of any of those kinds, the first is explained.
        """
        rows, appeal, effects = self._candidates()
        ratings, middle = self.ledger.ratings[rows], sum(ends(self.ledger.scale)) / 2
        labels: dict[int, str] = {}  # The heading of each chosen review, by its row.
        for label, is_such in (("A low rating", ratings < middle), ("A high rating", ratings > middle)):
            if is_such.any():
                most_appealing = rows[is_such][appeal[is_such].argmax()]
                labels[most_appealing] = label

        # An effect is weighed by its review's appeal. Those that are chosen already get 0, so that none is shown twice.
        least_weight, most_weight = _APPEAL_WEIGHTS
        is_chosen = np.isin(rows, list(labels))
        effects = np.where(is_chosen, 0, effects * appeal.clip(least_weight, most_weight))
        if effects.min() < 0:
            labels[rows[effects.argmin()]] = "Lowered by the author’s history"
        if effects.max() > 0:
            labels[rows[effects.argmax()]] = "Raised by the author’s history"
        return self._explain(labels or {rows[0]: "A review"})

    def misses(self) -> list[Sample] | LeftOut:
        """Explain the wrongly predicted held-out reviews whose expected rating was furthest from the true one."""
        held = self.held
        if isinstance(held, LeftOut):
            return held
        errors = held.probabilities @ np.array(self.ledger.scale.values) - self.ledger.ratings[held.rows]
        wrong = np.flatnonzero(held.probabilities.argmax(axis=1) != held.classes)
        worst = wrong[np.argsort(-np.abs(errors[wrong]), kind="stable")[:_MISSES]]
        labels = {held.rows[at]: "Predicted too high" if errors[at] > 0 else "Predicted too low" for at in worst}
        return self._explain(labels) or LeftOut("The model got every held-out rating right.")

    def _candidates(self) -> tuple[Int64Array, Int64Array, Float64Array]:
        """Return an even sample to choose examples from: their rows, their appeal, and their authors' effects."""
        held = self.held
        all_rows = self.shards.rows("train") if isinstance(held, LeftOut) else held.rows
        step = math.ceil(len(all_rows) / _POOL)
        rows = all_rows[::step]
        appeal = np.concatenate([_appeal(part) for _, part in self.shards.parts(rows, ["tokens", "sentence_aspects"])])
        effects = np.zeros(len(rows))
        if isinstance(held, HeldOut):
            is_right = (held.probabilities.argmax(axis=1) == held.classes)[::step]
            # A miss gets a negative appeal, as the misses are shown elsewhere.
            appeal = np.where(is_right, appeal, np.minimum(appeal, 0) - 1)
            if not isinstance(held.author_effects, LeftOut):
                effects = held.author_effects[::step]
        return rows, appeal, effects

    def _explain(self, labels: dict[int, str]) -> list[Sample]:
        """Read and explain some reviews. `labels` has the heading of each, by its row."""
        parts = self.shards.parts(np.array(sorted(labels), np.int64))
        reviews = {row: part.take([at]) for rows, part in parts for at, row in enumerate(rows)}
        return [self._sample(row, label, reviews[row]) for row, label in labels.items()]

    def _sample(self, row: int, label: str, review: pa.Table) -> Sample:
        """Explain one review, given as a table of one row. Its prediction is the stored one, if it was held out."""
        ledger, held, model = self.ledger, self.held, self.trained.model
        author_effect, history_length = None, 0
        if isinstance(held, LeftOut):
            probabilities = np.array(self.trained.predict(review)["probabilities"][0].as_py())
        else:
            at = np.searchsorted(held.rows, row)  # Its position among the held-out reviews.
            probabilities, history_length = held.probabilities[at], int(held.history_lengths[at])
            if not isinstance(held.author_effects, LeftOut):
                author_effect = float(held.author_effects[at])
        aspect_weights = model.aspect_weights(review)[0].tolist() if model.has_aspect_attention else []
        scale_values = np.array(ledger.scale.values)
        return Sample(
            label=label,
            user=ledger.users.name_at(row),
            item=ledger.items.name_at(row),
            rating=ledger.ratings[row],
            predicted=scale_values[probabilities.argmax()],
            expected=float(probabilities @ scale_values),
            author_effect=author_effect,
            history_length=history_length,
            sentences=self._sentences(review),
            aspect_weights=list(zip([*self.aspect_names, OTHERS], aspect_weights, strict=False)),
        )

    def _sentences(self, review: pa.Table) -> list[Sentence]:
        """Return a review's sentences, each with its topics, its attention, and its clauses' mean score and tone.

        The middle of a long review is left out.
        """
        texts = review["sentences"][0].as_py()
        aspect_masks = review["sentence_aspects"][0].as_py()  # [sentences], with a bit for each of its topics
        clauses = self.sentence_rows.of(review)  # A row for each clause. Every sentence has at least one.
        sentence_of_clause = clauses["sentence"].to_numpy()
        clause_counts = np.bincount(sentence_of_clause)
        scores = np.bincount(sentence_of_clause, clauses["score"].to_numpy()) / clause_counts
        tones = np.bincount(sentence_of_clause, clauses["tone"].to_numpy()) / clause_counts
        shades = np.nan_to_num(np.sign(tones) * np.digitize(np.abs(tones), _SHADE_EDGES))
        weights = attention.word_weights(self.trained, review)  # None for a model without attention.
        middle = range(_OPENING, len(texts) - _CLOSE)
        hidden = middle if len(middle) >= _LEAST_HIDDEN else range(0)

        sentences = []
        for at, whole_text in enumerate(texts):
            if at in hidden:
                continue
            text = shortened(whole_text, _LONGEST_SENTENCE)
            pieces = [(text, 0)] if weights is None else attention.shaded(self.trained, text, weights[at])
            aspects = [name for bit, name in enumerate(self.aspect_names) if aspect_masks[at] & (1 << bit)]
            skipped = len(hidden) if at == hidden.stop else 0
            sentences.append(Sentence(pieces, aspects, scores[at], int(shades[at]), skipped))
        return sentences


def _appeal(reviews: pa.Table) -> Int64Array:
    """Score how well each review would serve as an example.

    A short one gets 1, and 1 more for each topic that has a sentence to itself. A long one gets minus its length.
    """
    text = Text.of(reviews)
    _, sentence_masks = lengths_and_values(reviews["sentence_aspects"])
    masks = sentence_masks.to_numpy()  # [sentences], with a bit for each of its topics
    single_aspect_masks = np.where(np.bitwise_count(masks) == 1, masks, 0)
    # The union over each review's sentences. `reduceat` needs every review to have one.
    review_masks = np.bitwise_or.reduceat(single_aspect_masks, starts_of(text.sentence_counts))
    aspect_counts = np.bitwise_count(review_masks).astype(np.int64)
    is_short = (text.review_lengths <= _READABLE_TOKENS) & (text.sentence_counts <= _READABLE_SENTENCES)
    appeal: Int64Array = np.where(is_short, 1 + aspect_counts, -text.review_lengths)
    return appeal
