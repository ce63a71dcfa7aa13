"""Where a network's attention falls: Figures 2 and 3 of the HUAN paper."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from schemas.arrays import Float64Array
from schemas.ragged import owners_of, starts_of
from trainer.data.text import Text
from trainer.inference import TrainedModel
from trainer.reporting.analysis.held_out import replaced
from trainer.reporting.analysis.ledger import Ledger
from trainer.reporting.analysis.left_out import LeftOut
from trainer.reporting.analysis.leniency import Leniency
from trainer.reporting.analysis.shards import Shards
from trainer.reporting.analysis.words import Words

SHADES = 4
_READABLE_LENGTHS, _USABLE_LENGTHS = range(6, 25), range(2, 60)  # Tokens in a sentence.
_LEXICON_WORDS_TRIED = 20
Shaded = list[tuple[str, int]]  # A sentence in pieces, each with its shade from 0 to SHADES.


def word_weights(trained: TrainedModel, review: pa.Table) -> list[Float64Array] | None:
    """Return the model's attention weights for one review, as an array over the tokens of each sentence.

    The result is None for a model without word attention.
    """
    if not trained.model.has_word_attention:
        return None
    weights = trained.model.word_weights(review.drop_columns("rating"), trained.history).astype(np.float64)
    return np.split(weights, starts_of(Text.of(review).sentence_lengths)[1:])


def shaded(trained: TrainedModel, sentence: str, weights: Float64Array, heaviest: float | None = None) -> Shaded:
    """Cut a sentence into its tokens and the text between them, and shade each token by its weight.

    A weight of `heaviest`, by default the sentence's largest, gets the darkest shade. The text between tokens gets 0.
    """
    pieces, end = [], 0
    shades = np.round(SHADES * weights / max(heaviest or weights.max(), 1e-12)).astype(int).tolist()
    for (start, stop), shade in zip(trained.fitted.token_spans(sentence), shades, strict=False):
        pieces += [(sentence[end:start], 0), (sentence[start:stop], shade)]
        end = stop
    pieces.append((sentence[end:], 0))
    return [(text, shade) for text, shade in pieces if text]


@dataclass(frozen=True)
class AttentionByAuthor:
    """One sentence, as if each of several people had written it."""

    word: str
    lines: list[tuple[str, Shaded, float]]  # Who, the sentence, and the word's weight.


class _Occurrence(NamedTuple):
    review: pa.Table
    sentence: int  # Its number in the review.
    position: int  # The token's, in that sentence.


def attention_by_author(
    ledger: Ledger, shards: Shards, trained: TrainedModel, leniency: Leniency | LeftOut, words: Words | LeftOut
) -> AttentionByAuthor | LeftOut:
    """Show how the attention over one sentence changes with its author: the harshest, the most generous, and none.

    The sentence is chosen to hold a word on which harsh and generous reviewers differ, or else any sentiment word.
    """
    if isinstance(leniency, LeftOut):
        return leniency
    harshest_first = [ledger.users.names[user] for user in leniency.regulars]  # Those who rated several times.
    known = [name for name in harshest_first if trained.model.knows(name)]
    if len(known) < 2:
        return LeftOut(f"The {trained.name} model pays the same attention whoever wrote a review.")
    if isinstance(words, LeftOut):  # No word is known to divide them, so the lexicon's sentiment words are tried.
        tokens = shards.dataset.lexicon["token"].to_pylist()[:_LEXICON_WORDS_TRIED]
    else:
        tokens = [divisive.token for divisive in words.gaps]
    found = _find_occurrence(shards, tokens)
    if found is None:
        return LeftOut("No short sentence with a sentiment word was found.")
    authors = {"The harshest reviewer": known[0], "The most generous": known[-1], "A stranger": None}
    return _as_written_by(authors, found, trained)


def _as_written_by(authors: dict[str, str | None], found: _Occurrence, trained: TrainedModel) -> AttentionByAuthor:
    """Shade the sentence once for each author, all on one scale. `authors` has each one's user id, by their label."""
    weights_by_author = {}
    for label, user in authors.items():
        by_sentence = word_weights(trained, replaced(found.review, "user_id", user))
        assert by_sentence is not None
        weights_by_author[label] = by_sentence[found.sentence]
    text = found.review["sentences"][0][found.sentence].as_py()
    heaviest = max(weights.max() for weights in weights_by_author.values())
    lines = [
        (label, shaded(trained, text, weights, heaviest), float(weights[found.position]))
        for label, weights in weights_by_author.items()
    ]
    words = [text[start:end] for start, end in trained.fitted.token_spans(text)]
    return AttentionByAuthor(word=words[found.position] if found.position < len(words) else "", lines=lines)


def _find_occurrence(shards: Shards, tokens: list[int]) -> _Occurrence | None:
    """Find a use of one of the `tokens` in the first batch of training reviews. Earlier tokens are preferred.

    All are first sought in sentences of a readable length, and only then in shorter and longer ones.
    """
    _, reviews = next(shards.parts(shards.rows("train")))
    text = Text.of(reviews)
    for lengths, token in product((_READABLE_LENGTHS, _USABLE_LENGTHS), tokens):
        is_in_such_sentence = np.repeat(np.isin(text.sentence_lengths, lengths), text.sentence_lengths)
        positions = np.flatnonzero((text.tokens == token) & is_in_such_sentence)
        if len(positions):
            # The batch's tokens stand end to end. Find this one's sentence, and that sentence's review.
            sentence = owners_of(text.sentence_lengths)[positions[0]]
            review = owners_of(text.sentence_counts)[sentence]
            return _Occurrence(
                review=reviews.take([review]),
                sentence=sentence - starts_of(text.sentence_counts)[review],
                position=positions[0] - starts_of(text.sentence_lengths)[sentence],
            )
    return None
