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

# These three, and the power of the noise distribution, are word2vec's defaults.
_WINDOW = 5
_NEGATIVES = 5  # For each true pair, in expectation.
_SUBSAMPLING = 1e-3
_NOISE_POWER = 0.75

_BLOCK = 32  # Tokens.
_NOISE_WORDS = 16  # For each block.
_BLOCKS_IN_A_STEP = 64
_LEARNING_RATE = 0.1
_TOKENS_TO_SEE, _MOST_EPOCHS = 12_000_000, 10  # A small corpus is read again until it reaches either.
_MOST_TOKENS = 40_000_000  # Of a larger corpus, shards drawn at random are read.


def train(dataset: Dataset, width: int, show: OnProgress = lambda done: None) -> Float32Array:
    """Return word vectors, [vocabulary, width]. The seed is fixed, so that runs with other seeds can share them.

    A small corpus is read several times, and a very large one only in part. `show` is told the share that is done.
    """
    counts = dataset.vocabulary["count"].to_numpy().astype(np.float64)
    counts[: UNKNOWN_TOKEN + 1] = 0  # Padding and unknown words are then never kept, nor drawn as noise.
    total = counts.sum()
    random = np.random.default_rng(0)
    initial_vectors = random.uniform(-0.5, 0.5, (len(counts), width)).astype(np.float32)
    words = _Table(torch.from_numpy(initial_vectors) / width**0.5)
    if total == 0:  # There is no known word to learn from.
        return words.vectors.numpy()
    contexts = _Table(torch.zeros(len(counts), width))

    keep_probabilities = _keep_probabilities(counts)
    cumulative_noise = np.cumsum(counts**_NOISE_POWER)
    window_weights = _window_weights()
    epochs = int(np.clip(round(_TOKENS_TO_SEE / total), 1, _MOST_EPOCHS))
    expected_tokens = min(epochs * total, _MOST_TOKENS) * (keep_probabilities @ counts) / total  # After subsampling.
    seen = 0
    for _ in range(epochs):
        for tokens, reviews in _steps(dataset, keep_probabilities, random):
            seen += tokens.numel()
            show(seen / expected_tokens)
            if total > _MOST_TOKENS and seen > expected_tokens:
                break
            # Noise words are drawn by their weights, by inverting the cumulative distribution.
            draws = random.uniform(0, cumulative_noise[-1], (len(tokens), _NOISE_WORDS))
            noise_words = torch.from_numpy(np.searchsorted(cumulative_noise, draws, side="right"))
            is_same_review = reviews[:, :, None] == reviews[:, None, :]  # A window ends with its review.
            _learn(words, contexts, tokens, noise_words, window_weights * is_same_review)
    return words.vectors.numpy()


def _keep_probabilities(counts: Float64Array) -> Float64Array:
    """Return the probability that a use of each word is kept, by word2vec's subsampling of frequent words."""
    rarity = np.divide(_SUBSAMPLING * counts.sum(), counts, out=np.zeros_like(counts), where=counts > 0)
    return np.minimum(np.sqrt(rarity) + rarity, 1)


def _window_weights() -> Tensor:
    """Return the weight of each pair of places in a block, [block, block].

    word2vec draws each window's size at random, which in expectation weighs a pair by its distance.
    """
    distance = (torch.arange(_BLOCK)[:, None] - torch.arange(_BLOCK)).abs()
    return ((_WINDOW + 1 - distance) / _WINDOW).clamp(min=0).fill_diagonal_(0)


def _learn(words: "_Table", contexts: "_Table", tokens: Tensor, noise_words: Tensor, pair_weights: Tensor) -> None:
    """Take one step of logistic loss: each token should score its neighbours 1, and its block's noise words 0.

    tokens        [blocks, block]
    noise_words   [blocks, noise]
    pair_weights  [blocks, block, block]: how much two tokens count as neighbours
    """
    candidates = torch.cat([tokens, noise_words], dim=1)  # [blocks, block + noise]
    word_vectors, context_vectors = words.read(tokens), contexts.read(candidates)
    errors = (word_vectors @ context_vectors.mT).sigmoid_()  # [blocks, block, block + noise]
    # A logit's gradient is its probability less its target. The noise weighs _NEGATIVES times the token's true pairs.
    errors[:, :, :_BLOCK].sub_(1).mul_(pair_weights)
    errors[:, :, _BLOCK:].mul_(pair_weights.sum(2, keepdim=True) * (_NEGATIVES / _NOISE_WORDS))
    words.descend(tokens, errors @ context_vectors)
    contexts.descend(candidates, errors.mT @ word_vectors)


class _Table:
    """Vectors that learn by Adagrad, which keeps a common word steady when one step meets it many times."""

    def __init__(self, vectors: Tensor) -> None:
        self.vectors, self._squares = vectors, torch.full((len(vectors),), 1e-4)

    def read(self, rows: Tensor) -> Tensor:
        return torch.nn.functional.embedding(rows, self.vectors)

    def descend(self, rows: Tensor, gradient: Tensor) -> None:
        """Move these rows against their gradient. Each row has one sum of squares, for all its coordinates."""
        rows, gradient = rows.flatten(), gradient.flatten(0, 1)
        self._squares.index_add_(0, rows, gradient.norm(dim=1).square_() / gradient.shape[1])
        step_sizes = self._squares[rows].rsqrt_().mul_(-_LEARNING_RATE)
        self.vectors.index_add_(0, rows, gradient.mul_(step_sizes[:, None]))


def _steps(
    dataset: Dataset, keep_probabilities: Float64Array, random: np.random.Generator
) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield each step of one epoch: its subsampled tokens and the reviews that they are from, each [blocks, block]."""
    for name in random.permutation(dataset.shards("train")):
        text = Text.of(dataset.read_table(name, ["tokens"]))
        reviews = owners_of(text.review_lengths, np.int32)
        kept = np.flatnonzero(random.random(len(text.tokens), np.float32) < keep_probabilities[text.tokens])
        blocks = kept[: len(kept) // _BLOCK * _BLOCK].reshape(-1, _BLOCK)  # Positions in the text, in whole blocks.
        order = random.permutation(len(blocks))
        for first in range(0, len(order), _BLOCKS_IN_A_STEP):
            chosen = blocks[order[first : first + _BLOCKS_IN_A_STEP]]
            yield torch.from_numpy(text.tokens[chosen]).long(), torch.from_numpy(reviews[chosen])
