"""A small convolutional network with an ordinal loss.

A batch's tokens are laid out in one row of slots, with padding between sentences. A filter reads a window of slots. A
phrase is a few places in a row, over which each filter's highest response is kept. Later layers read phrases.

A member is the network as fitted without one cross-validation fold. A pass is a hundred small operations, so several
members can run as one: `...` in a shape is then [members].
"""

import copy
from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from schemas.arrays import Float32Array, Int64Array
from schemas.ragged import positions_of, starts_of
from schemas.tables import PADDING_TOKEN, UNKNOWN_TOKEN
from trainer.data.batch import Segments
from trainer.data.text import Text
from trainer.models.layers.pooling import max_pool, softmax_within, weighted_sum
from trainer.models.palate.text.base import ReviewTexts
from trainer.models.palate.text.ordinal import OrdinalOutput, linear
from trainer.models.palate.text.word_network import WordConfig, WordNetwork

# The sizes and the dropout were chosen by dev log loss and by time, on the corpora of docs/results.md.
_FILTERS = 64
_WINDOW, _PHRASE = 3, 4  # A filter reads three words. All that follows reads its maximum over four places.
_FADES = np.array([8, 50])  # In tokens: how far from either end of a review a phrase still counts as near it.
_SLOTS_AT_ONCE = 8192 * _PHRASE  # It bounds the memory of a very long review.
_TOKENS_IN_CACHE = 12_000  # Their states fit the processor's, which makes scoring faster.
_WORD_DROPOUT, _DROPOUT = 0.05, 0.3


class _Context(nn.Module):
    """Adds to each phrase a gated function of itself and of the phrases `distance` before and after it.

    So a negation reaches the next clause.
    """

    def __init__(self, distance: int) -> None:
        super().__init__()
        self.distance, self.gated = distance, nn.Linear(3 * _FILTERS, 2 * _FILTERS)

    def forward(self, states: Tensor, phrases: Segments) -> Tensor:
        """[..., phrases, filters], in and out. Beyond a review's ends lie zeros."""
        gap = min(self.distance, states.shape[-2])
        before, after = states[..., :-gap, :], states[..., gap:, :]
        if len(phrases) > 1:  # Several reviews: a neighbour in another review is zeroed.
            same_review = (phrases.owner[gap:] == phrases.owner[:-gap])[:, None]
            before, after = before * same_review, after * same_review
        before, after = functional.pad(before, (0, 0, gap, 0)), functional.pad(after, (0, 0, 0, gap))
        return states + functional.glu(linear(self.gated, torch.cat([before, states, after], dim=-1)))


class Convolution(WordNetwork):
    defaults = WordConfig(words=15_000, word_width=64, learning_rate=4e-3, tokens_to_see=12_000_000, layers=2)
    all_terms: Tensor | None  # `_terms` of the whole vocabulary.

    def __init__(self, words: int, word_width: int, thresholds: int, layers: int = 2) -> None:
        super().__init__(words, word_width, thresholds, layers)
        self.filters = nn.Linear(_WINDOW * word_width, _FILTERS)
        self.place = nn.Linear(2 * len(_FADES), _FILTERS, bias=False)
        self.context = nn.ModuleList(_Context(2**layer) for layer in range(layers - 1))
        self.attention = nn.Parameter(torch.zeros(_FILTERS))
        self.hidden = nn.Linear(2 * _FILTERS, _FILTERS)
        self.output = OrdinalOutput(_FILTERS, thresholds)
        self.register_buffer("all_terms", None, persistent=False)  # Only once the weights are final.

    @classmethod
    def together(cls, members: Sequence[Self]) -> Sequence[Self]:
        """Return one network whose weights are the members', stacked, so that a single pass runs them all."""
        stacked = copy.deepcopy(members[0])
        for name, weight in stacked.named_parameters():
            weight.data = torch.stack([member.get_parameter(name).data for member in members])
        stacked.all_terms = stacked._terms(stacked.words).detach()
        return [stacked]

    def scores(self, texts: ReviewTexts) -> Float32Array:
        return np.concatenate([WordNetwork.scores(self, part) for part in texts.parts(_TOKENS_IN_CACHE)])

    def forward(self, text: Text) -> Tensor:
        """Return each threshold's logit: [..., reviews, thresholds]."""
        slots, counts, nearness = _lay_out(text, known=self.words.shape[-2])
        phrases = Segments(counts, self.words.device)
        if self.training:  # Word dropout.
            slots[(torch.rand(len(slots)).numpy() < _WORD_DROPOUT) & (slots != PADDING_TOKEN)] = UNKNOWN_TOKEN
        # The slots are read in parts, which overlap so that every window is whole in one.
        starts = range(0, len(slots) - _WINDOW + 1, _SLOTS_AT_ONCE)
        parts = [self._phrases(slots[start : start + _SLOTS_AT_ONCE + _WINDOW - 1]) for start in starts]
        pooled = torch.cat(parts, -2) if len(parts) > 1 else parts[0]
        states = (pooled + linear(self.place, phrases.tensor(nearness))).relu()  # [..., phrases, filters]
        for layer in self.context:
            states = layer(states, phrases)
        summary = functional.dropout(self._summary(states, counts), _DROPOUT, self.training)
        logits: Tensor = self.output(linear(self.hidden, summary).relu())
        return logits

    def _summary(self, states: Tensor, counts: Int64Array) -> Tensor:
        """[..., reviews, 2 * filters]: each review's phrases weighted by attention, and their maxima.

        `states` are [..., phrases, filters], and the reviews have `counts` phrases each.
        """
        members = states.shape[:-2]
        attention_logits = states @ self.attention[..., None]  # [..., phrases, 1]
        if len(counts) == 1:  # Pooling by segments takes five times as many operations.
            return torch.cat([2 * attention_logits.softmax(-2).mT @ states, states.amax(-2, keepdim=True)], dim=-1)
        # Each member's copy of a review is a segment of its own. `owner` gives each row's segment.
        reviews, rows = Segments(np.tile(counts, members.numel()), states.device), states.reshape(-1, _FILTERS)
        weights = softmax_within(attention_logits.flatten(), reviews.owner, len(reviews))
        attended = weighted_sum(rows, weights, reviews.owner, len(reviews))
        return torch.cat([2 * attended, max_pool(rows, reviews)], dim=1).view(*members, len(counts), -1)

    def _phrases(self, slots: Int64Array) -> Tensor:
        """Return each filter's highest response within each phrase: [..., phrases, filters].

        `slots` are tokens, [phrases * _PHRASE + _WINDOW - 1]. A response is a sum of one term for each word of its
        window. A term depends only on the word and its step in the window, so it is worked out once and looked up.
        """
        terms = self.all_terms
        if terms is None:  # As in training: work out those of the words at hand, and renumber the slots to match.
            distinct, slots = np.unique(slots, return_inverse=True)
            terms = self._terms(self.words.index_select(-2, self._tensor(distinct)))
        members, rows_a_member = terms.shape[:-3], terms.shape[-3] * _WINDOW
        steps = np.arange(_WINDOW)
        window_words = slots[np.arange(len(slots) - _WINDOW + 1)[:, None] + steps]  # [places, window]
        # The flattened terms have a row for each member, word and step, in that order.
        member_starts = rows_a_member * np.arange(members.numel())[:, None, None]
        term_rows = member_starts + (window_words * _WINDOW + steps)  # [members, places, window]
        responses = functional.embedding_bag(
            self._tensor(term_rows.reshape(-1, _WINDOW)), terms.view(-1, _FILTERS), mode="sum"
        ).view(1, 1, -1, _FILTERS)
        # As a channels-last image, for which PyTorch has its one quick maximum with a gradient.
        highest = functional.max_pool2d(responses.permute(0, 3, 1, 2), (1, _PHRASE))[0, :, 0].T
        return highest.view(*members, -1, _FILTERS) + self.filters.bias[..., None, :]

    def _terms(self, vectors: Tensor) -> Tensor:
        """Return what each word adds to each filter at each step of a window: [..., words, window, filters]."""
        weights = self.filters.weight.unflatten(-1, (_WINDOW, -1))
        return torch.einsum("...dw,...fsw->...dsf", vectors, weights).contiguous()

    def _tensor(self, values: Int64Array) -> Tensor:
        return torch.from_numpy(values).to(self.words.device)


def _lay_out(text: Text, known: int) -> tuple[Int64Array, Int64Array, Float32Array]:
    """Lay all tokens out in one row of slots. Those from `known` on become the unknown token.

    Return the slots, each review's number of phrases, and how near each phrase is to its review's two ends, at each of
    the _FADES: [phrases, 4]. Padding ends each sentence, and fills each review to whole phrases and a gap that no
    window spans.
    """
    lengths = text.review_lengths + text.sentence_counts  # With a slot of padding after each sentence.
    gap = _WINDOW - 2  # With the last sentence's padding, so many slots keep a window from reaching two reviews.
    counts = (lengths + gap + _PHRASE - 1) // _PHRASE  # Rounded up.
    # How far each review's tokens move from their places in `text`, and then each sentence's. The row opens with
    # _WINDOW - 1 slots of padding.
    shifts = starts_of(counts) * _PHRASE - starts_of(lengths) + _WINDOW - 1
    shifts = np.repeat(shifts, text.sentence_counts) + np.arange(len(text.sentence_lengths))  # [sentences]
    slots = np.full(counts.sum() * _PHRASE + _WINDOW - 1, PADDING_TOKEN)
    places = np.arange(len(text.tokens)) + np.repeat(shifts, text.sentence_lengths)
    slots[places] = np.where(text.tokens < known, text.tokens, UNKNOWN_TOKEN)
    before = positions_of(counts)  # [phrases]: how many of its review's come before each
    distances = np.stack([before, np.repeat(counts, counts) - 1 - before], axis=1) * _PHRASE  # [phrases, 2]
    nearness = np.exp(-(distances[:, :, None] / _FADES).clip(max=30))  # The bound keeps out subnormal numbers.
    return slots, counts, nearness.reshape(len(before), -1).astype(np.float32)
