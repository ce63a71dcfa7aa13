"""A small convolutional network with an ordinal loss."""

import functools

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from schemas.tables import PADDING_TOKEN, UNKNOWN_TOKEN
from trainer.data.batch import Segments
from trainer.data.text import Floats, Integers, Text
from trainer.models.layers.pooling import max_pool, softmax_within, weighted_sum
from trainer.models.palate.text.arrays import judge, linear, pool
from trainer.models.palate.text.word_model import Plan, Scorer, State, WordModel, WordNetwork

_FILTERS = 64
_WINDOW, _PHRASE = 3, 4  # A filter reads three words. All that follows reads its maximum over four places.
_FADES = np.array([8, 50])  # In tokens: how far from either end of a review a phrase still counts as near it.
_WORD_DROPOUT, _DROPOUT = 0.15, 0.3


class Network(WordNetwork):
    def __init__(self, words: int, word_width: int, steps: int) -> None:
        super().__init__(words, word_width, steps, hidden=_FILTERS)
        self.filters = nn.Linear(_WINDOW * word_width, _FILTERS)
        self.place = nn.Linear(2 * len(_FADES), _FILTERS, bias=False)
        self.attention = nn.Parameter(torch.zeros(_FILTERS))
        self.hidden = nn.Linear(2 * _FILTERS, _FILTERS)

    def forward(self, text: Text) -> Tensor:
        slots, counts, nearness = _lay_out(text, len(self.words))
        phrases = Segments(counts, self.words.device)
        tokens = phrases.tensor(slots)  # [slots + window - 1]
        if self.training:
            dropped = torch.rand(tokens.shape, device=tokens.device) < _WORD_DROPOUT
            tokens = tokens.masked_fill(dropped & (tokens != PADDING_TOKEN), UNKNOWN_TOKEN)
        vectors = self.words.index_select(0, tokens)
        windows = torch.cat([vectors[shift : shift + len(slots) - _WINDOW + 1] for shift in range(_WINDOW)], dim=1)
        # As a channels-last image, for which PyTorch has its one quick maximum with a gradient.
        pooled = functional.max_pool2d(self.filters(windows)[None, None].permute(0, 3, 1, 2), (1, _PHRASE))[0, :, 0].T
        states = (pooled + self.place(phrases.tensor(nearness))).relu()  # [phrases, filters]
        weights = softmax_within(states @ self.attention, phrases.owner, len(phrases))
        attended = weighted_sum(states, weights, phrases.owner, len(phrases))
        summary = functional.dropout(torch.cat([2 * attended, max_pool(states, phrases)], 1), _DROPOUT, self.training)
        return self.judge(self.hidden(summary).relu())


def score(state: State, text: Text) -> Floats:
    """`Network` in NumPy."""
    slots, counts, nearness = _lay_out(text, len(state["words"]))
    windows = state["words"][slots[np.arange(len(slots) - _WINDOW + 1)[:, None] + np.arange(_WINDOW)]]
    pooled = linear(state, "filters", windows.reshape(len(windows), -1)).reshape(-1, _PHRASE, _FILTERS).max(axis=1)
    attended, highest = pool(np.maximum(pooled + linear(state, "place", nearness), 0), state["attention"], counts)
    return judge(state, np.concatenate([2 * attended, highest], axis=1))


def _lay_out(text: Text, known: int) -> tuple[Integers, Integers, Floats]:
    """All tokens in one row, the phrases in each review, and [phrases, 4]: how near each is to its review's ends.

    Padding ends each sentence, and fills each review to whole phrases and a gap that no window spans.
    """
    lengths = text.review_lengths + text.sentence_counts
    counts = -(-(lengths + _WINDOW - 2) // _PHRASE)
    firsts = np.cumsum(counts) - counts
    shifts = firsts * _PHRASE - (np.cumsum(lengths) - lengths) + _WINDOW - 1
    shifts = np.repeat(shifts, text.sentence_counts) + np.arange(len(text.sentence_lengths))  # [sentences]
    slots = np.full(counts.sum() * _PHRASE + _WINDOW - 1, PADDING_TOKEN)
    places = np.arange(len(text.tokens)) + np.repeat(shifts, text.sentence_lengths)
    slots[places] = np.where(text.tokens < known, text.tokens, UNKNOWN_TOKEN)
    before = np.arange(counts.sum()) - np.repeat(firsts, counts)
    distances = np.stack([before, np.repeat(counts, counts) - 1 - before], axis=1) * _PHRASE  # [phrases, 2]
    return (
        slots,
        counts,
        np.exp(-(distances[:, :, None] / _FADES).clip(max=30)).reshape(len(before), -1).astype(np.float32),
    )


class Convolution(WordModel):
    plan = Plan("convolution", Network, words=10_000, word_width=48, learning_rate=4e-3, tokens_to_see=20_000_000)

    def _scorer(self, state: State) -> Scorer:
        return functools.partial(score, state)
