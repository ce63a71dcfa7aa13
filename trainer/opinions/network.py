"""A pretrained text encoder as compact files, and its mean-pooled output."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import regex
import safetensors.torch
import torch
from torch import Tensor

from schemas import storage
from schemas.arrays import Float32Array
from schemas.progress import OnProgress
from trainer.opinions.arrays import Files, unit_length
from trainer.training import hub
from trainer.training.accelerator import cpu_has_bf16, default_device, one_thread

FILES = _CONFIG, _TOKENIZER, _WORDS, _LAYERS = (
    "embedding-config.json",
    "embedding-tokenizer.json",
    "embedding-words.safetensors",
    "embedding-layers.safetensors",
)
LONGEST = 96  # In tokens. The rest of a longer clause is not read.
_BATCH_TOKENS = 384  # More are hardly faster on a CPU, and a single text costs a whole batch.
_CAPITALS = regex.compile(r"\p{Lu}{2,}")


def without_shouting(text: str) -> str:
    """Put runs of capitals in lower case. A cased tokenizer would cut them into pieces that mean nothing."""
    return _CAPITALS.sub(lambda capitals: capitals[0].lower(), text)


def mean_pooled(network: Any, word_vectors: Tensor, mask: Tensor) -> Tensor:
    """Run the network, and return the mean of its last states over each text's tokens, [texts, width].

    `word_vectors` are [texts, tokens, width]. `mask`, [texts, tokens], is false for padding.
    """
    states = network(inputs_embeds=word_vectors, attention_mask=mask).last_hidden_state.float()
    return (states * mask[:, :, None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)


def pack(network: Any, tokenizer_json: str) -> Files:
    """Return a Hugging Face encoder as the compact files that `Network` loads.

    The word table, which is most of a multilingual model, is stored as int8 with a scale for each row, and the layers
    in half precision.
    """
    table = network.get_input_embeddings().weight.detach()
    scales = table.abs().amax(dim=1, keepdim=True).clamp_min(1e-12) / torch.iinfo(torch.int8).max
    words = {"codes": (table / scales).round_().to(torch.int8), "scales": scales}
    # Rows are looked up outside the network. So it keeps only a stub of the table, just long enough to hold the padding
    # token that its config names.
    config = hub.config_of(network)
    config["vocab_size"] = (config.get("pad_token_id") or 0) + 1
    layers = {}
    for name, weight in network.state_dict().items():
        is_word_table = weight.data_ptr() == table.data_ptr()
        kept = weight[: config["vocab_size"]] if is_word_table else weight
        layers[name] = kept.to(torch.float16 if kept.is_floating_point() else kept.dtype, copy=True).contiguous()
    return {
        _CONFIG: storage.json_bytes(config),
        _TOKENIZER: tokenizer_json.encode(),
        _WORDS: safetensors.torch.save(words),
        _LAYERS: safetensors.torch.save(layers),
    }


class Network:
    """Gives a text the same vector, bit for bit, whatever is read beside it.

    Rounding depends on the shape of a matrix product and on its threads. So a text's length alone decides the shape of
    its batch, and each batch runs on one thread.
    """

    def __init__(self, files: Files) -> None:
        self._device = default_device()
        self._dtype = torch.bfloat16 if self._device.type == "cpu" and cpu_has_bf16() else torch.float32
        self._layers = hub.restore(json.loads(files[_CONFIG]), "AutoModel", files[_LAYERS], self._device, self._dtype)
        self._layers.set_attn_implementation("eager")  # The fused kernel is slower on texts as short as clauses.
        words = safetensors.torch.load(files[_WORDS])
        self._codes, self._scales = words["codes"], words["scales"]
        self._tokenizer = hub.plain_tokenizer(files[_TOKENIZER].decode())
        self._longest = int(min(LONGEST, hub.longest_input(self._layers)))
        self._tokenizer.enable_truncation(self._longest)
        self.width: int = self._layers.config.hidden_size

    def read(self, texts: Sequence[str], show: OnProgress | None = None) -> Float32Array:
        """Return the texts' embeddings, [texts, width], of unit length. `show` is told the share that is done."""
        token_ids = [self._tokenizer.encode(without_shouting(text)).ids or [0] for text in texts]
        batches = list(self._batches(token_ids))
        vectors = np.zeros((len(texts), self.width), np.float32)

        def read_batch(rows: list[int]) -> None:
            vectors[rows] = self._read_batch([token_ids[row] for row in rows])

        threads = torch.get_num_threads()
        with one_thread(), ThreadPoolExecutor(threads) as pool:
            for count, _ in enumerate(pool.map(read_batch, batches), 1):
                if show:
                    show(count / len(batches))
        return unit_length(vectors)

    def _batches(self, token_ids: list[list[int]]) -> Iterator[list[int]]:
        """Yield batches as lists of the texts' numbers. The texts of a batch all have the same padded length."""
        rows_by_length = defaultdict(list)
        for row, ids in enumerate(token_ids):
            rows_by_length[self._padded_length(len(ids))].append(row)
        for length, rows in rows_by_length.items():
            batch_size = _BATCH_TOKENS // length
            for start in range(0, len(rows), batch_size):
                yield rows[start : start + batch_size]

    def _padded_length(self, length: int) -> int:
        """Round a count of tokens up, in coarser steps for longer texts, so that similar texts can share a batch."""
        step = 2 if length <= 16 else 4 if length <= 48 else 16
        rounded_up = math.ceil(length / step) * step
        return min(rounded_up, self._longest)

    def _read_batch(self, token_ids: list[list[int]]) -> Float32Array:
        """Return the mean-pooled vectors of texts that have the same padded length, [texts, width].

        Dummy texts of one token fill the batch up, so that its shape does not depend on how many real ones it has.
        """
        length = self._padded_length(len(token_ids[0]))
        tokens = np.zeros((_BATCH_TOKENS // length, length), np.int64)
        lengths = np.ones(len(tokens), np.int64)
        for row, ids in enumerate(token_ids):
            tokens[row, : len(ids)] = ids
            lengths[row] = len(ids)
        mask = torch.from_numpy(np.arange(length) < lengths[:, None]).to(self._device)
        with torch.inference_mode():
            # The word table is stored as int8 codes, with a scale for each row.
            word_vectors = (self._codes[tokens] * self._scales[tokens]).to(self._device, self._dtype)
            pooled: Float32Array = mean_pooled(self._layers, word_vectors, mask).cpu().numpy()
        return pooled[: len(token_ids)]
