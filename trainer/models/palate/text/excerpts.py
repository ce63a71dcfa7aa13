"""In training the networks read a new excerpt of a long review each time: it is quicker, and they overfit less."""

import math

import numpy as np

from schemas.arrays import Int64Array
from schemas.ragged import owners_of, positions_of
from trainer.data.text import Text

# These were chosen by dev log loss and time, on the corpora of docs/results.md.
_OPENING, _CLOSE = 2, 3  # In sentences. A writer sums up there, so these are always read.
_TOKENS = 100  # Each other sentence is kept with a probability of this over its review's length.
_USUAL_MOST_TOKENS = 160  # Of an excerpt.
_MOST_EPOCHS = 3
_LEAST_REVIEWS_TO_SEE, _MOST_EPOCHS_ON_FEW = 3_200, 10  # For a small corpus; see benchmarks.small_data.


def excerpts(text: Text, random: np.random.Generator) -> Text:
    """Return each review's opening and close, and a random share of its other sentences. A short one stays whole."""
    counts = text.sentence_counts
    review = owners_of(counts)  # [sentences], as are the next two
    place = positions_of(counts)
    kept = random.random(len(review)) < _TOKENS / text.review_lengths[review]
    kept |= (place < _OPENING) | (place >= counts[review] - _CLOSE)
    tokens = text.tokens[np.repeat(kept, text.sentence_lengths)]
    return Text(tokens, text.sentence_lengths[kept], np.bincount(review[kept]))


def epochs_for(lengths: Int64Array, tokens_to_see: int) -> int:
    """Return the number of epochs for reviews of these `lengths`, in tokens.

    It is usually three. A large corpus reaches `tokens_to_see` in fewer, and a small one needs more to make enough
    steps.
    """
    tokens_an_epoch = lengths.clip(max=_USUAL_MOST_TOKENS).sum()
    usual = min(math.ceil(tokens_to_see / tokens_an_epoch), _MOST_EPOCHS)
    on_few = min(_LEAST_REVIEWS_TO_SEE // len(lengths), _MOST_EPOCHS_ON_FEW)
    return max(usual, on_few)
