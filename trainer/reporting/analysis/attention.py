"""Where a network's attention falls: Figures 2 and 3 of the HUAN paper."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from schemas.arrays import Float64Array
from schemas.ragged import owners_of, starts_of
from trainer.data.text import Text
from trainer.inference import TrainedModel
from trainer.reporting.analysis.held_out import replaced
from trainer.reporting.analysis.ledger import Ledger, LeftOut, Shards
from trainer.reporting.analysis.leniency import Leniency
from trainer.reporting.analysis.words import Words

SHADES = 4
_READABLE = range(6, 25)  # Tokens in a sentence.
Shaded = list[tuple[str, int]]  # A sentence in pieces, each with its shade from 0 to SHADES.


def word_weights(trained: TrainedModel, review: pa.Table) -> list[Float64Array] | None:
    """For each sentence of one review, a weight for each token."""
    if not trained.model.has_word_attention:
        return None
    weights = trained.model.word_weights(review.drop_columns("rating"), trained.history).astype(np.float64)
    return np.split(weights, starts_of(Text.of(review).sentence_lengths)[1:])


def shaded(trained: TrainedModel, sentence: str, weights: Float64Array, heaviest: float | None = None) -> Shaded:
    """The words as they were written, not their stems."""
    pieces, end = [], 0
    shades = np.round(SHADES * weights / max(heaviest or weights.max(), 1e-12)).astype(int).tolist()
    for (start, stop), shade in zip(trained.fitted.token_spans(sentence), shades, strict=False):
        pieces += [(sentence[end:start], 0), (sentence[start:stop], shade)]
        end = stop
    return [piece for piece in [*pieces, (sentence[end:], 0)] if piece[0]]


@dataclass(frozen=True)
class AttentionByAuthor:
    """One sentence, as if each of several people had written it."""

    word: str
    lines: list[tuple[str, Shaded, float]]  # Who, the sentence, and the word's weight.


def attention_by_author(
    ledger: Ledger, shards: Shards, trained: TrainedModel, leniency: Leniency | LeftOut, words: Words | LeftOut
) -> AttentionByAuthor | LeftOut:
    if isinstance(leniency, LeftOut):
        return leniency
    known = [name for user in leniency.regulars if trained.model.knows(name := ledger.users.names[user])]
    if len(known) < 2:
        return LeftOut(f"The {trained.name} model pays the same attention whoever wrote a review.")
    lexicon = shards.dataset.lexicon["token"].to_pylist()
    tokens = lexicon[:20] if isinstance(words, LeftOut) else [gap.token for gap in words.gaps]
    if (found := _find_sentence(shards, tokens)) is None:
        return LeftOut("No short sentence with a sentiment word was found.")
    review, sentence, place = found
    authors = {"The harshest reviewer": known[0], "The most generous": known[-1], "A stranger": None}
    weights = {
        who: (word_weights(trained, replaced(review, "user_id", name)) or [])[sentence] for who, name in authors.items()
    }
    text, heaviest = review["sentences"][0][sentence].as_py(), max(own.max() for own in weights.values())
    lines = [(who, shaded(trained, text, own, heaviest), float(own[place])) for who, own in weights.items()]
    word = "".join(text[start:end] for start, end in trained.fitted.token_spans(text)[place : place + 1])
    return AttentionByAuthor(word, lines)


def _find_sentence(shards: Shards, tokens: list[int]) -> tuple[pa.Table, int, int] | None:
    """A review, its sentence and the token's place there, for the first of `tokens` that the first reviews have."""
    _, reviews = next(shards.parts(shards.rows("train")))
    text = Text.of(reviews)
    for token, lengths in ((token, lengths) for lengths in (_READABLE, range(2, 60)) for token in tokens):
        readable = np.repeat(np.isin(text.sentence_lengths, lengths), text.sentence_lengths)
        if len(places := np.flatnonzero((text.tokens == token) & readable)):
            review = owners_of(text.sentence_counts)[sentence := owners_of(text.sentence_lengths)[places[0]]]
            opening, start = starts_of(text.sentence_counts)[review], starts_of(text.sentence_lengths)[sentence]
            return reviews.take([review]), sentence - opening, places[0] - start
    return None
