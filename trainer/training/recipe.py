"""The defaults that a network trains with. docs/methods.md says how they were chosen."""

from dataclasses import dataclass

_MOST_EPOCHS = 12
_REVIEWS_TO_SEE = 40_000
_MOST_REVIEWS, _MOST_TOKENS = 64, 8192  # In a batch.
_LEAST_BATCHES = 16  # In an epoch: a few hundred reviews need smaller batches to get anywhere.


@dataclass(frozen=True)
class Recipe:
    learning_rate: float = 3e-3
    word_rate: float = 1.0  # Word vectors learn at this multiple of the learning rate.
    dropout: float = 0.2
    least_epochs: int = 2

    def epochs(self, reviews: int) -> int:
        return min(max(round(_REVIEWS_TO_SEE / reviews), self.least_epochs), _MOST_EPOCHS)


def batch_size(reviews: int, mean_length: float) -> int:
    return max(int(min(_MOST_REVIEWS, _MOST_TOKENS / mean_length, reviews / _LEAST_BATCHES)), 4)


def rate_share(progress: float) -> float:
    """The share of the peak learning rate: up over the first twentieth of the run, then straight down to zero."""
    return min(progress / 0.05, (1 - progress) / 0.95)
