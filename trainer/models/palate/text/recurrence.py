"""A small hierarchical LSTM: words into sentences, and sentences into a review."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from schemas.arrays import Int64Array
from schemas.ragged import positions_of, starts_of
from schemas.tables import UNKNOWN_TOKEN
from trainer.data.batch import Segments
from trainer.data.text import Text
from trainer.models.layers.pooling import max_pool, softmax_within, weighted_sum
from trainer.models.layers.recurrent import Lstm
from trainer.models.palate.text.ordinal import OrdinalOutput
from trainer.models.palate.text.word_network import WordConfig, WordNetwork

# The sizes and the dropout were chosen by dev log loss and by time, on the corpora of docs/results.md.
_WIDTH = 64
_LONGEST_PIECE = 24  # In tokens. A longer sentence is read in pieces, because each time step has a fixed cost.
_WORD_DROPOUT, _VECTOR_DROPOUT, _DROPOUT = 0.1, 0.1, 0.3
_PIECES_AT_ONCE = 2048  # It bounds the memory of a very long review.


class _Level(nn.Module):
    """A bidirectional LSTM over each segment, which is a piece's words or a review's pieces.

    It gives one vector for each, [segments, 4 * width]: its states weighted by attention, and their maxima.
    """

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.lstm, self.attention = Lstm(inputs, width, bidirectional=True), nn.Linear(2 * width, 1, bias=False)

    def forward(self, inputs: Tensor, segments: Segments, rows: Tensor | None = None) -> Tensor:
        """With `rows`, step i reads `inputs[rows[i]]`. `segments.owner` gives each step's segment."""
        states = self.lstm(inputs, segments, rows)  # [rows, 2 * width]
        weights = softmax_within(self.attention(states)[:, 0], segments.owner, len(segments))
        return torch.cat([weighted_sum(states, weights, segments.owner, len(segments)), max_pool(states, segments)], 1)


class Recurrence(WordNetwork):
    defaults = WordConfig(words=15_000, word_width=100, learning_rate=3.5e-3, tokens_to_see=9_000_000)
    is_averaged = False  # All of its members would double the time of one prediction, for 0.005 in log loss.
    cost = 4

    def __init__(self, words: int, word_width: int, thresholds: int, layers: int = 1) -> None:
        super().__init__(words, word_width, thresholds, layers)
        width = min(word_width, _WIDTH)
        self.piece, self.review = _Level(word_width, width), _Level(4 * width, width)
        self.hidden, self.output = nn.Linear(4 * width, width), OrdinalOutput(width, thresholds)

    def forward(self, text: Text) -> Tensor:
        """Return the logits that each review's rating passes each threshold of the scale: [reviews, thresholds]."""
        lengths, counts = cut_into_pieces(text)
        unknown = text.tokens >= len(self.words)
        if self.training:
            unknown |= torch.rand(len(unknown)).numpy() < _WORD_DROPOUT
        # The pieces are read in groups. `cuts` count pieces, and the tokens are split at the same points.
        cuts = np.arange(_PIECES_AT_ONCE, len(lengths), _PIECES_AT_ONCE)
        tokens = np.split(np.where(unknown, UNKNOWN_TOKEN, text.tokens), np.cumsum(lengths)[cuts - 1])
        pieces = torch.cat(list(map(self._pieces, tokens, np.split(lengths, cuts))))  # [pieces, 4 * width]
        reviews = self.review(functional.dropout(pieces, _DROPOUT / 2, self.training), Segments(counts, pieces.device))
        logits: Tensor = self.output(self.hidden(functional.dropout(reviews, _DROPOUT, self.training)).relu())
        return logits

    def _pieces(self, tokens: Int64Array, lengths: Int64Array) -> Tensor:
        """Return a vector for each piece, [pieces, 4 * width], from their `tokens` end to end and their `lengths`."""
        pieces = Segments(lengths, self.words.device)
        distinct, rows = np.unique(tokens, return_inverse=True)
        vectors = functional.dropout(
            self.words.index_select(0, pieces.tensor(distinct)), _VECTOR_DROPOUT, self.training
        )
        summaries: Tensor = self.piece(vectors, pieces, pieces.tensor(rows))
        return summaries


def cut_into_pieces(text: Text) -> tuple[Int64Array, Int64Array]:
    """Cut long sentences into pieces. Return the number of tokens in each piece, and of pieces in each review.

    A sentence's pieces are equally long, to a token.
    """
    counts = (text.sentence_lengths + _LONGEST_PIECE - 1) // _LONGEST_PIECE  # [sentences], rounded up
    place = positions_of(counts)  # [pieces]
    # (n + i) // k, for each i below k, gives k nearly equal numbers that sum to n.
    lengths = (np.repeat(text.sentence_lengths, counts) + place) // np.repeat(counts, counts)
    return lengths, np.add.reduceat(counts, starts_of(text.sentence_counts))
