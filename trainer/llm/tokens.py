"""Counting tokens without the model's tokenizer."""

import math
import re

from schemas.tokens import UNSPACED

_BYTES_A_TOKEN = 4  # About right for most scripts.
_MOST_UNSPACED_LETTERS_A_TOKEN = 3
_PIECE = re.compile(r"\w+|[^\w\s]+")
_SMALLEST_CONTEXT = 512
_SLACK = 2  # A server keeps a token or two more or fewer than its limit.


def estimate_tokens(text: str) -> int:
    return len(text.encode()) // _BYTES_A_TOKEN + 1


def was_cut(prompt: str, tokens_read: int) -> bool:
    """Whether a server that reports `tokens_read` left out part of the prompt.

    Ollama cuts a long prompt to its context or to half of it, and reports only what it kept. So the count is either
    too low for any tokenizer, or next to a power of two. The latter is now and then chance, which costs a retry.
    """
    nearest_power = 2 ** ((tokens_read + _SLACK).bit_length() - 1)
    is_at_limit = nearest_power >= _SMALLEST_CONTEXT and abs(tokens_read - nearest_power) <= _SLACK
    return is_at_limit or tokens_read < _fewest_tokens(prompt)


def _fewest_tokens(text: str) -> int:
    """Return a lower bound on any tokenizer's count. A token never spans two words, but punctuation may be free."""
    words = [piece for piece in _PIECE.findall(text) if piece[0].isalnum()]
    return sum(math.ceil(len(word) / _MOST_UNSPACED_LETTERS_A_TOKEN) if UNSPACED.match(word) else 1 for word in words)
