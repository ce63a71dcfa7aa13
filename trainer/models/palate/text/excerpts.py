"""In training the networks read a new excerpt of a long review each time: it is quicker, and they overfit less."""

import math

import numpy as np

from schemas.arrays import Int64Array
from schemas.ragged import owners_of, positions_of
from trainer.data.text import Text

_OPENING, _CLOSE = 2, 3  # In sentences. Verdicts stand there, so these are always read.
_TOKENS = 100  # Each other sentence is kept by the chance of this over its review's length.
_USUAL_MOST_TOKENS = 160  # Of an excerpt.
_MOST_EPOCHS, _MOST_ON_FEW, _LEAST_REVIEWS_TO_SEE = 3, 10, 3_200


def excerpts(text: Text, random: np.random.Generator) -> Text:
    counts = text.sentence_counts
    review = owners_of(counts)  # [sentences], as are the next two
    place = positions_of(counts)
    kept = random.random(len(review)) < _TOKENS / text.review_lengths[review]
    kept |= (place < _OPENING) | (place >= counts[review] - _CLOSE)
    tokens = text.tokens[np.repeat(kept, text.sentence_lengths)]
    return Text(tokens, text.sentence_lengths[kept], np.bincount(review[kept]))


def epochs_for(lengths: Int64Array, tokens_to_see: int) -> int:
    """Fewer on a large corpus, and more on one so small that three would be a handful of steps."""
    usual = min(math.ceil(tokens_to_see / lengths.clip(max=_USUAL_MOST_TOKENS).sum()), _MOST_EPOCHS)
    return max(usual, min(_LEAST_REVIEWS_TO_SEE // len(lengths), _MOST_ON_FEW))
