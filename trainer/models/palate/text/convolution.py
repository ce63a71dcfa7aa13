"""A small convolutional network with an ordinal loss. Its members train one by one, and score in one pass."""

import contextlib
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from schemas.tables import PADDING_TOKEN, UNKNOWN_TOKEN
from trainer.data.batch import Segments
from trainer.data.examples import Spill
from trainer.data.text import Integers, Text
from trainer.model_folder import Saved
from trainer.models.layers.pooling import max_pool, softmax_within, weighted_sum
from trainer.models.palate import folds
from trainer.models.palate.text.base import Floats, Lesson, Passages, TextModel
from trainer.models.palate.text.descent import Descent, spill
from trainer.models.palate.text.excerpts import epochs_for

_WORDS, _WORD_WIDTH, _FILTERS = 10_000, 48, 64
_WINDOW, _PHRASE = 3, 4  # A filter reads three words. All that follows reads its maximum over four places.
_FADES = np.array([8, 50])  # In tokens: how far from either end of a review a phrase still counts as near it.
_BATCH_SIZE, _LEARNING_RATE, _WORD_DROPOUT, _DROPOUT = 32, 4e-3, 0.15, 0.3
_TOKENS_TO_SEE = 20_000_000
_TOKENS_FOR_ONE_PASS = 4_000  # More are read member by member, which takes a fifth of the memory.


class _Linear(nn.Module):
    """One linear layer a member: [members, rows, inputs] to [members, rows, outputs]."""

    def __init__(self, members: int, inputs: int, outputs: int, gain: float = 1) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(members, inputs, outputs).uniform_(-gain, gain) / inputs**0.5)
        self.bias = nn.Parameter(torch.zeros(members, 1, outputs))

    def forward(self, rows: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, rows, self.weight)


class Network(nn.Module):
    """Every parameter's first axis is the member."""

    def __init__(self, members: int, words: int, width: int, steps: int) -> None:
        super().__init__()
        self.words = nn.Parameter(torch.zeros(members, words, width))
        self.filters = _Linear(members, _WINDOW * width, _FILTERS)
        self.place = _Linear(members, 2 * len(_FADES), _FILTERS)
        self.attention = nn.Parameter(torch.zeros(members, _FILTERS, 1))
        self.hidden = _Linear(members, 2 * _FILTERS, _FILTERS)
        self.level = _Linear(members, _FILTERS, 1)
        self.steps = _Linear(members, _FILTERS, steps, gain=0.1)

    def forward(self, text: Text) -> Tensor:
        """[members, reviews, steps], as logits."""
        members, known, width = self.words.shape
        slots, counts, nearness = _lay_out(text, known)
        phrases = Segments(counts, self.words.device)
        tokens = phrases.tensor(slots)
        if self.training:
            dropped = torch.rand(tokens.shape, device=tokens.device) < _WORD_DROPOUT
            tokens = tokens.masked_fill(dropped & (tokens != PADDING_TOKEN), UNKNOWN_TOKEN)
        rows = tokens + known * torch.arange(members, device=tokens.device)[:, None]  # [members, slots + window - 1]
        vectors = self.words.flatten(0, 1).index_select(0, rows.flatten()).view(members, -1, width)
        windows = torch.cat([vectors[:, shift : shift + len(slots) - _WINDOW + 1] for shift in range(_WINDOW)], dim=2)
        responses = self.filters(windows)  # [members, slots, filters]
        # As a channels-last image, for which PyTorch has its one quick maximum with a gradient.
        pooled = functional.max_pool2d(responses[:, None].permute(0, 3, 1, 2), (1, _PHRASE))[:, :, 0].mT
        states = (pooled + self.place(phrases.tensor(nearness).expand(members, -1, -1))).relu()
        reviews = Segments(np.tile(counts, members), tokens.device)  # Each member's, end to end.
        weights = softmax_within((states @ self.attention).flatten(), reviews.owner, len(reviews))
        states = states.flatten(0, 1)  # [members * phrases, filters]
        summary = torch.cat(
            [2 * weighted_sum(states, weights, reviews.owner, len(reviews)), max_pool(states, reviews)], 1
        )
        summary = functional.dropout(summary, _DROPOUT, self.training).view(members, len(counts), -1)
        hidden = self.hidden(summary).relu()  # [members, reviews, filters]
        logits: Tensor = self.level(hidden) + self.steps(hidden)
        return logits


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


class Convolution(TextModel):
    def __init__(self, state: dict[str, Tensor]) -> None:
        self.network = _holding(state)
        self._singles = [
            _holding({name: values[member : member + 1] for name, values in state.items()})
            for member in range(self.member_count)
        ]

    @classmethod
    def fit(cls, lesson: Lesson) -> Self:
        job = lesson.job
        vectors = torch.from_numpy(job.word_vectors(min(job.settings.width, _WORD_WIDTH))[:_WORDS])
        with contextlib.closing(spill(shard.text for shard in lesson.passages("tokens"))) as texts:
            states = [_train(lesson, member, texts, vectors).cpu().state_dict() for member in range(folds.COUNT)]
        return cls({name: torch.cat([state[name] for state in states]) for name in states[0]})

    @classmethod
    def restore(cls, saved: Saved) -> Self:
        return cls({name: torch.tensor(values) for name, values in saved.weights.items()})

    def save(self) -> Saved:
        return Saved(weights={name: values.numpy() for name, values in self.network.state_dict().items()})

    def scores(self, passages: Passages, member: int | None = None) -> Floats:
        if member is None and len(passages.text.tokens) > _TOKENS_FOR_ONE_PASS:
            return np.concatenate([self.scores(passages, each) for each in range(self.member_count)], axis=1)
        network = self.network if member is None else self._singles[member]
        with torch.inference_mode():
            logits: Floats = network(passages.text).transpose(0, 1).numpy()
        return logits


def _holding(state: dict[str, Tensor]) -> Network:
    members, words, width = state["words"].shape
    network = Network(members, words, width, steps=state["steps.bias"].shape[2]).eval()
    network.load_state_dict(state, assign=True)
    return network


def _train(lesson: Lesson, member: int, texts: Spill, vectors: Tensor) -> Network:
    settings, descent = lesson.job.settings, Descent(lesson, "convolution", member, folds.COUNT, on_excerpts=True)
    network = Network(1, len(vectors), vectors.shape[1], steps=lesson.steps.shape[1])
    with torch.no_grad():
        network.words[0], network.steps.bias[0] = vectors, descent.base_logits()
    network.to(lesson.job.machines.device)
    groups = [{"params": network.parameters(), "lr": settings.learning_rate or _LEARNING_RATE}]
    epochs = settings.epochs or epochs_for(texts.lengths, _TOKENS_TO_SEE)
    descent.run(network, groups, texts, epochs, settings.batch_size or _BATCH_SIZE)
    return network
