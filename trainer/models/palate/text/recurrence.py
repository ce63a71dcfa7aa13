"""A small hierarchical LSTM with an ordinal loss: words into sentences, and sentences into a review."""

import contextlib
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from schemas.tables import UNKNOWN_TOKEN
from trainer.data.batch import Segments
from trainer.data.examples import Spill
from trainer.data.text import Integers, Text
from trainer.model_folder import Saved
from trainer.models.layers.pooling import max_pool, softmax_within, weighted_sum
from trainer.models.layers.recurrent import Lstm
from trainer.models.palate import folds
from trainer.models.palate.text.base import Floats, Lesson, Passages, TextModel
from trainer.models.palate.text.descent import Descent, spill
from trainer.models.palate.text.excerpts import epochs_for

_WORDS, _WORD_WIDTH, _WIDTH = 15_000, 100, 64
_LONGEST_PIECE = 24  # In tokens. A longer sentence is read in pieces, because each time step has a fixed cost.
_BATCH_SIZE, _LEARNING_RATE, _WORD_DROPOUT, _DROPOUT = 32, 3.5e-3, 0.1, 0.3
_TOKENS_TO_SEE = 9_000_000


class _Level(nn.Module):
    """From each segment's rows to one vector, [segments, 4 * width]: its states by attention, and their maxima."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.lstm, self.attention = Lstm(inputs, width, bidirectional=True), nn.Linear(2 * width, 1, bias=False)

    def forward(self, inputs: Tensor, segments: Segments, rows: Tensor | None = None) -> Tensor:
        states = self.lstm(inputs, segments, rows)  # [rows, 2 * width]
        weights = softmax_within(self.attention(states)[:, 0], segments.owner, len(segments))
        return torch.cat([weighted_sum(states, weights, segments.owner, len(segments)), max_pool(states, segments)], 1)


class Network(nn.Module):
    def __init__(self, words: int, word_width: int, steps: int) -> None:
        super().__init__()
        width = min(word_width, _WIDTH)
        self.words = nn.Parameter(torch.zeros(words, word_width))
        self.piece, self.review = _Level(word_width, width), _Level(4 * width, width)
        self.hidden, self.level, self.steps = nn.Linear(4 * width, width), nn.Linear(width, 1), nn.Linear(width, steps)

    def forward(self, text: Text) -> Tensor:
        """[reviews, steps], as logits."""
        pieces, reviews = (Segments(lengths, self.words.device) for lengths in cut_into_pieces(text))
        unknown = text.tokens >= len(self.words)
        if self.training:
            unknown |= torch.rand(len(unknown)).numpy() < _WORD_DROPOUT
        distinct, rows = np.unique(np.where(unknown, UNKNOWN_TOKEN, text.tokens), return_inverse=True)
        vectors = functional.dropout(self.words.index_select(0, pieces.tensor(distinct)), 0.1, self.training)
        summaries = functional.dropout(self.piece(vectors, pieces, pieces.tensor(rows)), _DROPOUT / 2, self.training)
        hidden = self.hidden(functional.dropout(self.review(summaries, reviews), _DROPOUT, self.training)).relu()
        logits: Tensor = self.level(hidden) + self.steps(hidden)
        return logits


def cut_into_pieces(text: Text) -> tuple[Integers, Integers]:
    """The tokens in each piece, and the pieces in each review. A sentence's pieces are equally long, to a token."""
    counts = -(-text.sentence_lengths // _LONGEST_PIECE)  # [sentences]
    place = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)  # [pieces]
    lengths = (np.repeat(text.sentence_lengths, counts) + place) // np.repeat(counts, counts)
    return lengths, np.add.reduceat(counts, np.cumsum(text.sentence_counts) - text.sentence_counts)


class Recurrence(TextModel):
    is_averaged = False  # Five members would more than double the time of one prediction.

    def __init__(self, members: nn.ModuleList) -> None:
        self.members = members.eval()

    @classmethod
    def fit(cls, lesson: Lesson) -> Self:
        job = lesson.job
        vectors = torch.from_numpy(job.word_vectors(min(job.settings.width, _WORD_WIDTH))[:_WORDS])
        with contextlib.closing(spill(shard.text for shard in lesson.passages("tokens"))) as texts:
            return cls(nn.ModuleList(_train(lesson, member, texts, vectors).cpu() for member in range(folds.COUNT)))

    @classmethod
    def restore(cls, saved: Saved) -> Self:
        (words, width), steps = saved.weights["0.words"].shape, len(saved.weights["0.steps.bias"])
        members = nn.ModuleList(Network(words, width, steps) for _ in range(cls.member_count))
        members.load_state_dict({name: torch.tensor(values) for name, values in saved.weights.items()})
        return cls(members)

    def save(self) -> Saved:
        return Saved(weights={name: values.numpy() for name, values in self.members.state_dict().items()})

    def scores(self, passages: Passages, member: int | None = None) -> Floats:
        chosen = self.members if member is None else [self.members[member]]
        with torch.inference_mode():
            return torch.stack([network(passages.text) for network in chosen], dim=1).numpy()


def _train(lesson: Lesson, member: int, texts: Spill, vectors: Tensor) -> Network:
    settings, descent = lesson.job.settings, Descent(lesson, "recurrence", member, folds.COUNT, on_excerpts=True)
    network = Network(len(vectors), vectors.shape[1], steps=lesson.steps.shape[1])
    with torch.no_grad():
        network.words[:], network.steps.bias[:] = vectors, descent.base_logits()
    network.to(lesson.job.machines.device)
    groups = [{"params": network.parameters(), "lr": settings.learning_rate or _LEARNING_RATE}]
    epochs = settings.epochs or epochs_for(texts.lengths, _TOKENS_TO_SEE)
    descent.run(network, groups, texts, epochs, settings.batch_size or _BATCH_SIZE)
    return network
