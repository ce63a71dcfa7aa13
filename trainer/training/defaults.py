"""The defaults that a network trains with. docs/methods.md says how they were chosen."""

from dataclasses import dataclass

_MOST_EPOCHS = 12
_REVIEWS_TO_SEE = 40_000  # Over all epochs.
_MOST_REVIEWS, _MOST_TOKENS = 64, 8192  # In a batch.
_LEAST_BATCHES = 16  # In an epoch: a few hundred reviews need smaller batches to get anywhere.
_SMALLEST_BATCH = 4
_WARM_UP = 0.05  # The share of a run in which the learning rate rises.


@dataclass(frozen=True)
class Defaults:
    """What a family of networks trains with, where no flag says otherwise."""

    learning_rate: float = 3e-3
    word_rate_scale: float = 1.0  # Word vectors learn at this multiple of the learning rate.
    dropout: float = 0.2
    least_epochs: int = 2

    def epochs(self, reviews: int) -> int:
        """Return how many epochs suit a train split of this many reviews: more for a small one."""
        return min(max(round(_REVIEWS_TO_SEE / reviews), self.least_epochs), _MOST_EPOCHS)


def batch_size(reviews: int, mean_length: float) -> int:
    """Return the reviews in a batch: fewer where they are long, or where the train split is small."""
    size = int(min(_MOST_REVIEWS, _MOST_TOKENS / mean_length, reviews / _LEAST_BATCHES))
    return max(size, _SMALLEST_BATCH)


def learning_rate_scale(progress: float) -> float:
    """Return the share of the peak learning rate at this share of the run: a linear warm-up, then a linear decay."""
    return min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
