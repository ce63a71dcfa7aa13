"""Scoring runs the networks in NumPy: one review is hundreds of tiny operations, and each costs less there."""

import numpy as np
import torch

from trainer.data.text import Floats, Integers
from trainer.models.palate.text.word_model import State


def times(left: Floats, right: Floats) -> Floats:
    """By PyTorch. NumPy's own pool of threads would spin beside PyTorch's, and each would slow the other."""
    multiply = torch.bmm if left.ndim == 3 else torch.mm
    product: Floats = multiply(torch.from_numpy(left), torch.from_numpy(right)).numpy()
    return product


def linear(state: State, name: str, rows: Floats) -> Floats:
    return times(rows, state[f"{name}.weight"].T) + state.get(f"{name}.bias", 0)


def pool(rows: Floats, attention: Floats, lengths: Integers) -> tuple[Floats, Floats]:
    """Each segment's rows weighted by attention, and their maxima."""
    starts, scores = np.cumsum(lengths) - lengths, np.einsum("rw,w->r", rows, attention)[:, None]
    powers: Floats = np.exp(scores - np.repeat(np.maximum.reduceat(scores, starts), lengths, axis=0))
    attended = np.add.reduceat(powers * rows, starts)
    attended /= np.add.reduceat(powers, starts)
    return attended, np.maximum.reduceat(rows, starts)


def judge(state: State, summaries: Floats) -> Floats:
    """[reviews, steps], as logits."""
    hidden = np.maximum(linear(state, "hidden", summaries), 0)
    return linear(state, "level", hidden) + linear(state, "steps", hidden)
