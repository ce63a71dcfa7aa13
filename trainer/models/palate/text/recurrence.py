"""A small hierarchical LSTM: words into sentences, and sentences into a review. Once to train, and once to score."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from schemas.tables import UNKNOWN_TOKEN
from trainer.data.batch import Segments
from trainer.data.text import Floats, Integers, Text
from trainer.models.layers.packing import Packing
from trainer.models.layers.pooling import max_pool, softmax_within, weighted_sum
from trainer.models.layers.recurrent import Lstm
from trainer.models.palate.text.arrays import judge, pool, times
from trainer.models.palate.text.word_model import Plan, Scorer, State, WordModel, WordNetwork

_WIDTH = 64
_LONGEST_PIECE = 24  # In tokens. A longer sentence is read in pieces, because each time step has a fixed cost.
_WORD_DROPOUT, _DROPOUT = 0.1, 0.3
_CPU, _DIRECTIONS = torch.device("cpu"), np.arange(2)[:, None]


class _Level(nn.Module):
    """From each segment's rows to one vector, [segments, 4 * width]: its states by attention, and their maxima."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.lstm, self.attention = Lstm(inputs, width, bidirectional=True), nn.Linear(2 * width, 1, bias=False)

    def forward(self, inputs: Tensor, segments: Segments, rows: Tensor | None = None) -> Tensor:
        states = self.lstm(inputs, segments, rows)  # [rows, 2 * width]
        weights = softmax_within(self.attention(states)[:, 0], segments.owner, len(segments))
        return torch.cat([weighted_sum(states, weights, segments.owner, len(segments)), max_pool(states, segments)], 1)


class Network(WordNetwork):
    def __init__(self, words: int, word_width: int, steps: int) -> None:
        width = min(word_width, _WIDTH)
        super().__init__(words, word_width, steps, hidden=width)
        self.piece, self.review = _Level(word_width, width), _Level(4 * width, width)
        self.hidden = nn.Linear(4 * width, width)

    def forward(self, text: Text) -> Tensor:
        pieces, reviews = (Segments(lengths, self.words.device) for lengths in cut_into_pieces(text))
        unknown = text.tokens >= len(self.words)
        if self.training:
            unknown |= torch.rand(len(unknown)).numpy() < _WORD_DROPOUT
        distinct, rows = np.unique(np.where(unknown, UNKNOWN_TOKEN, text.tokens), return_inverse=True)
        vectors = functional.dropout(self.words.index_select(0, pieces.tensor(distinct)), 0.1, self.training)
        summaries = functional.dropout(self.piece(vectors, pieces, pieces.tensor(rows)), _DROPOUT / 2, self.training)
        summaries = functional.dropout(self.review(summaries, reviews), _DROPOUT, self.training)
        return self.judge(self.hidden(summaries).relu())


def cut_into_pieces(text: Text) -> tuple[Integers, Integers]:
    """The tokens in each piece, and the pieces in each review. A sentence's pieces are equally long, to a token."""
    counts = -(-text.sentence_lengths // _LONGEST_PIECE)  # [sentences]
    place = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)  # [pieces]
    lengths = (np.repeat(text.sentence_lengths, counts) + place) // np.repeat(counts, counts)
    return lengths, np.add.reduceat(counts, np.cumsum(text.sentence_counts) - text.sentence_counts)


class TrainedNetwork:
    """`Network` in NumPy."""

    def __init__(self, state: State) -> None:
        self.state = state
        self._piece, self._review = _TrainedLevel(state, "piece"), _TrainedLevel(state, "review")

    def __call__(self, text: Text) -> Floats:
        state, (pieces, reviews) = self.state, cut_into_pieces(text)
        known = np.where(text.tokens < len(state["words"]), text.tokens, UNKNOWN_TOKEN)
        distinct, rows = np.unique(known, return_inverse=True)
        summaries = self._piece(state["words"][distinct], pieces, rows)
        return judge(state, self._review(summaries, reviews, np.arange(len(summaries))))


class _TrainedLevel:
    def __init__(self, state: State, level: str) -> None:
        def gates(name: str) -> Floats:
            """[directions, inputs, 4 * width]. Halved for the gates, since sigmoid(x) = (tanh(x / 2) + 1) / 2."""
            both = np.stack([state[f"{level}.lstm.stock.{name}_l0{side}"] for side in ("", "_reverse")])
            admit, forget, candidate, output = np.split(np.atleast_3d(both).transpose(0, 2, 1), 4, axis=2)
            return np.ascontiguousarray(np.concatenate([admit / 2, forget / 2, output / 2, candidate], axis=2))

        self._of_input, self._of_state = gates("weight_ih"), gates("weight_hh")
        self._bias, self._attention = gates("bias_ih") + gates("bias_hh"), state[f"{level}.attention.weight"][0]

    def __call__(self, inputs: Floats, lengths: Integers, rows: Integers) -> Floats:
        states = self._states(inputs, Packing(Segments(lengths, _CPU), directions=2), rows)
        return np.concatenate(pool(states, self._attention, lengths), axis=1)

    def _states(self, inputs: Floats, packing: Packing, rows: Integers) -> Floats:
        """[rows, 2 * width]."""
        width, visits = self._of_state.shape[1], packing.rows.numpy().T  # [directions, rows]
        projected = (times(np.stack([inputs, inputs]), self._of_input) + self._bias)[_DIRECTIONS, rows[visits]]
        state: NDArray[np.floating] = np.zeros((2, packing.sizes[0], width), np.float32)
        cell, states, done = state, [], 0
        for size in packing.sizes:
            step = times(state[:, :size], self._of_state)  # [directions, running, 4 * width]
            step += projected[:, done : done + size]
            gates = np.tanh(step, out=step) * 0.5 + 0.5
            cell = gates[..., width : 2 * width] * cell[:, :size] + gates[..., :width] * step[..., 3 * width :]
            state = gates[..., 2 * width : 3 * width] * np.tanh(cell)
            states.append(state)
            done += size
        in_order = np.empty((len(rows), 2, width), np.float32)
        in_order[visits, _DIRECTIONS] = np.concatenate(states, axis=1)
        return in_order.reshape(len(rows), -1)


class Recurrence(WordModel):
    plan = Plan("recurrence", Network, words=15_000, word_width=100, learning_rate=3.5e-3, tokens_to_see=9_000_000)

    def _scorer(self, state: State) -> Scorer:
        return TrainedNetwork(state)
