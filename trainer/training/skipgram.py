"""Skip-gram with negative sampling (Mikolov et al. 2013), arranged as small matrix products.

The text is cut into blocks. Every word of a block is scored against the whole block, of which the pairs within
the window count, and against one draw of noise words that the block shares.
"""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from schemas.arrays import Float32Array, Float64Array
from schemas.dataset import Dataset
from schemas.progress import OnProgress
from schemas.ragged import owners_of
from schemas.tables import UNKNOWN_TOKEN
from trainer.data.text import Text

_WINDOW = 5
_NEGATIVES = 5  # For each true pair, in expectation.
_SUBSAMPLING = 1e-3
_BLOCK, _NOISE_WORDS, _BLOCKS_IN_A_STEP = 32, 16, 64
_LEARNING_RATE = 0.1
_TOKENS_TO_SEE, _MOST_EPOCHS = 12_000_000, 10
_MOST_TOKENS = 40_000_000  # Of a larger corpus, shards drawn at random are read.


def train(dataset: Dataset, width: int, show: OnProgress = lambda done: None) -> Float32Array:
    """[vocabulary, width]. Its seed is fixed, so that runs with different seeds can share the result."""
    counts = dataset.vocabulary["count"].to_numpy().astype(np.float64)
    counts[: UNKNOWN_TOKEN + 1] = 0
    random = np.random.default_rng(0)
    words = _Table(torch.from_numpy(random.uniform(-0.5, 0.5, (len(counts), width)).astype(np.float32)) / width**0.5)
    if counts.sum() == 0:
        return words.vectors.numpy()
    contexts = _Table(torch.zeros(len(counts), width))
    rarity = np.divide(_SUBSAMPLING * counts.sum(), counts, out=np.zeros_like(counts), where=counts > 0)
    noise = np.cumsum(counts**0.75)
    # word2vec draws each window's size at random, which in expectation weighs a pair by its distance.
    distance = (torch.arange(_BLOCK)[:, None] - torch.arange(_BLOCK)).abs()
    nearness = ((_WINDOW + 1 - distance) / _WINDOW).clamp(min=0).fill_diagonal_(0)  # [block, block]
    epochs = int(np.clip(round(_TOKENS_TO_SEE / counts.sum()), 1, _MOST_EPOCHS))
    keep = np.minimum(np.sqrt(rarity) + rarity, 1)
    to_see, seen = min(epochs * counts.sum(), _MOST_TOKENS) * (keep @ counts) / counts.sum(), 0
    for _ in range(epochs):
        for tokens, reviews in _steps(dataset, keep, random):
            seen += tokens.numel()
            show(seen / to_see)
            if counts.sum() > _MOST_TOKENS and seen > to_see:
                break
            drawn = np.searchsorted(noise, random.uniform(0, noise[-1], (len(tokens), _NOISE_WORDS)), side="right")
            others = torch.cat([tokens, torch.from_numpy(drawn)], dim=1)  # [blocks, block + noise]
            pairs = nearness * (reviews[:, :, None] == reviews[:, None, :])  # [blocks, block, block]
            word, other = words.read(tokens), contexts.read(others)
            error = (word @ other.mT).sigmoid_()  # [blocks, block, block + noise]
            error[:, :, :_BLOCK].sub_(1).mul_(pairs)
            error[:, :, _BLOCK:].mul_(pairs.sum(2, keepdim=True) * (_NEGATIVES / _NOISE_WORDS))
            words.descend(tokens, error @ other)
            contexts.descend(others, error.mT @ word)
    return words.vectors.numpy()


class _Table:
    """Vectors that learn by Adagrad, which keeps a common word steady when one step meets it many times."""

    def __init__(self, vectors: Tensor) -> None:
        self.vectors, self._squares = vectors, torch.full((len(vectors),), 1e-4)

    def read(self, rows: Tensor) -> Tensor:
        return torch.nn.functional.embedding(rows, self.vectors)

    def descend(self, rows: Tensor, gradient: Tensor) -> None:
        rows, gradient = rows.flatten(), gradient.flatten(0, 1)
        self._squares.index_add_(0, rows, gradient.norm(dim=1).square_() / gradient.shape[1])
        self.vectors.index_add_(0, rows, gradient.mul_(self._squares[rows].rsqrt_().mul_(-_LEARNING_RATE)[:, None]))


def _steps(dataset: Dataset, keep: Float64Array, random: np.random.Generator) -> Iterator[tuple[Tensor, Tensor]]:
    """Tokens and the reviews that they are from, each [blocks, block], with token i kept by the chance keep[i]."""
    for name in random.permutation(dataset.shards("train")):
        text = Text.of(dataset.read_table(name, ["tokens"]))
        reviews = owners_of(text.review_lengths, np.int32)
        kept = np.flatnonzero(random.random(len(text.tokens), np.float32) < keep[text.tokens])
        blocks = kept[: len(kept) // _BLOCK * _BLOCK].reshape(-1, _BLOCK)
        order = random.permutation(len(blocks))
        for first in range(0, len(order), _BLOCKS_IN_A_STEP):
            chosen = blocks[order[first : first + _BLOCKS_IN_A_STEP]]
            yield torch.from_numpy(text.tokens[chosen]).long(), torch.from_numpy(reviews[chosen])
