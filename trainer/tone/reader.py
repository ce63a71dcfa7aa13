"""Running a frozen sentiment network on texts, in batches of like length."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from schemas.arrays import Float32Array
from schemas.memory import keep_freed_memory
from trainer.training import hub
from trainer.training.accelerator import one_thread

_MOST_TOKENS = 320
_CLOSE_TOKENS = 96  # Of those. Of a longer text it reads the opening and the close, where a writer sums up.
_TOKENS_AT_ONCE = 1024
_MOST_PADDING = 1.15
_LENGTH_STEP = 8
_POOLED_DEPTHS = (2 / 3, 1)  # As shares of the number of layers.


class Answer(NamedTuple):
    probabilities: Float32Array  # [labels], in the network's order
    state: NDArray[np.float16]  # [width]: the network's hidden states, summed up in one vector


class Reader:
    """An answer's state is the first token's, in the last layer."""

    def __init__(self, network: Any, tokenizer_json: str) -> None:
        self._network, self._tokenizer = network, hub.plain_tokenizer(tokenizer_json)
        self._most_tokens = int(min(_MOST_TOKENS, hub.longest_input(network)))

    def probabilities(self, texts: Sequence[str]) -> Float32Array:
        return np.array([answer.probabilities for answer in self.answers(texts)])

    def answers(self, texts: Sequence[str]) -> list[Answer]:
        """Return the network's answer to each text, in the texts' order."""
        token_ids = [self.token_ids(text) for text in texts]
        batches = list(self._batches([len(ids) for ids in token_ids]))
        read = self._read_batches([[token_ids[row] for row in batch] for batch in batches])
        by_row: dict[int, Answer] = {}
        for batch, answers in zip(batches, read, strict=True):
            by_row.update(zip(batch, answers, strict=True))
        return [by_row[row] for row in range(len(texts))]

    def token_ids(self, text: str) -> list[int]:
        """Return the tokens that the network reads of a text: all, or of a long one its opening and its close."""
        ids: list[int] = self._tokenizer.encode(text).ids or [0]
        if len(ids) <= self._most_tokens:
            return ids
        close = self._most_tokens * _CLOSE_TOKENS // _MOST_TOKENS  # The same share, if the network takes fewer.
        return ids[: self._most_tokens - close] + ids[len(ids) - close :]

    def _batches(self, lengths: list[int]) -> Iterator[list[int]]:
        """Yield batches as lists of the texts' numbers, from their `lengths` in tokens, the shortest first.

        A batch ends once it is full, or where the next text would make it need too much padding.
        """
        batch: list[int] = []
        for row in sorted(range(len(lengths)), key=lengths.__getitem__):
            is_full = lengths[row] * (len(batch) + 1) > _TOKENS_AT_ONCE
            if batch and (is_full or lengths[row] > _MOST_PADDING * lengths[batch[0]] + 1):  # The first is shortest.
                yield batch
                batch = []
            batch.append(row)
        if batch:
            yield batch

    def _read_batches(self, batches: list[list[list[int]]]) -> list[list[Answer]]:
        return [self._read_batch(batch) for batch in batches]

    def _read_batch(self, token_ids: list[list[int]]) -> list[Answer]:
        """Pad the texts' tokens to one length, run the network, and return an answer for each."""
        lengths = torch.tensor([len(ids) for ids in token_ids])
        mask = torch.arange(self._padded_length(int(lengths.max()))) < lengths[:, None]  # [texts, tokens]
        tokens = torch.full(mask.shape, self._network.config.pad_token_id or 0)
        tokens[mask] = torch.tensor([token for ids in token_ids for token in ids])
        tokens, mask = tokens.to(self._network.device), mask.to(self._network.device)
        with torch.inference_mode():
            output = self._network(input_ids=tokens, attention_mask=mask.long(), output_hidden_states=True)
            probabilities = output.logits.float().softmax(1)
            states = self._summary(output.hidden_states, mask).to(torch.float16, copy=True)
        return list(map(Answer, probabilities.cpu().numpy(), states.cpu().numpy()))

    def _padded_length(self, length: int) -> int:
        return length

    def _summary(self, layers: Sequence[Tensor], mask: Tensor) -> Tensor:
        """From each layer's states, [texts, tokens, width], to one vector a text."""
        return layers[-1][:, 0]


class BulkReader(Reader):
    """For `--quality best`. An answer's state also holds the mean of the tokens' states in some layers.

    A text's length alone decides its padding, so that the texts beside it do not change how it is rounded to int8.
    """

    def _batches(self, lengths: list[int]) -> Iterator[list[int]]:
        """Yield batches as lists of the texts' numbers. The texts of a batch all have the same padded length."""
        rows_by_length = defaultdict(list)
        for row, length in enumerate(lengths):
            rows_by_length[self._padded_length(length)].append(row)
        for length, rows in rows_by_length.items():
            batch_size = max(_TOKENS_AT_ONCE // length, 1)
            for start in range(0, len(rows), batch_size):
                yield rows[start : start + batch_size]

    def _read_batches(self, batches: list[list[list[int]]]) -> list[list[Answer]]:
        """On a CPU, run the batches side by side, each on one thread."""
        if len(batches) < 2 or self._network.device.type != "cpu":
            return super()._read_batches(batches)
        keep_freed_memory()
        threads = torch.get_num_threads()
        with one_thread(), ThreadPoolExecutor(threads) as pool:  # No core then waits for another.
            return list(pool.map(self._read_batch, batches))

    def _padded_length(self, length: int) -> int:
        rounded_up = math.ceil(length / _LENGTH_STEP) * _LENGTH_STEP
        return min(rounded_up, self._most_tokens)

    def _summary(self, layers: Sequence[Tensor], mask: Tensor) -> Tensor:
        """Join the first token's last state with the mean state of the real tokens at each of _POOLED_DEPTHS."""
        weights = (mask / mask.sum(1, keepdim=True))[:, :, None]
        depth = len(layers) - 1  # The first holds the embeddings.
        means = [(layers[round(share * depth)] * weights).sum(1) for share in _POOLED_DEPTHS]
        return torch.cat([layers[-1][:, 0].float(), *means], dim=1)
