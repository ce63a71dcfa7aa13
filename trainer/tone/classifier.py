"""A frozen Hugging Face sentiment model. It never saw the user's ratings, so it may read any review."""

import contextlib
import functools
import json
import threading
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
import safetensors.torch
import torch
import xxhash
from numpy.typing import NDArray
from torch import nn

from schemas import storage
from schemas.arrays import Float32Array
from schemas.errors import UserError
from trainer.folder.reading import PRETRAINED_FILES, ModelFolder
from trainer.tone.labels import label_order, unchecked_order
from trainer.training import hub
from trainer.training.accelerator import cpu_has_bf16, default_device

_CONFIG, _TOKENIZER, _WEIGHTS = PRETRAINED_FILES
_KIND = "AutoModelForSequenceClassification"
_LONGEST, _CLOSE = 320, 96  # In tokens. Of a longer text it reads the opening and the close, where verdicts stand.
_TOKENS_AT_ONCE, _MOST_PADDING = 1024, 1.15
_ORDER_KEY = "palate_label_order"  # In the stored config: the labels' numbers, from the most negative up.
_Answer = tuple[Float32Array, NDArray[np.float16]]  # One text's probabilities and state.

# Training, the sentence rows and the report ask for the same texts, each with its copy of the model.
_READ: dict[int, _Answer] = {}
_MOST_READ = 100_000
_READ_LOCK = threading.Lock()


class Classifier:
    files: dict[str, bytes]  # What a MODEL folder keeps of it. Only `load` sets this: scoring needs no second copy.

    def __init__(self, files: dict[str, bytes], *, may_round: bool, device: torch.device) -> None:
        """`files` are PRETRAINED_FILES. With `may_round` it computes in bf16, on a processor that has it."""
        config = json.loads(files[_CONFIG])
        recorded_order = config.pop(_ORDER_KEY, None)
        rounds = may_round and device.type == "cpu" and cpu_has_bf16()
        network = hub.restore(config, _KIND, files[_WEIGHTS], device, torch.bfloat16 if rounds else torch.float32)
        self._reader = _Reader(network, files[_TOKENIZER].decode())
        self._seed = xxhash.xxh3_64_intdigest(files[_WEIGHTS], rounds)
        self._order = self._verdict_order = recorded_order
        if recorded_order is None:
            # What was fitted on its probabilities needs the order of that time, right or wrong. Verdicts do not.
            labels = network.config.id2label
            self._order = self._verdict_order = unchecked_order(labels)
            with contextlib.suppress(UserError):
                self._verdict_order = label_order(labels, self._reader.probabilities)

    @classmethod
    def restore(cls, folder: ModelFolder) -> Self:
        files = {name: folder.read_bytes(name) for name in PRETRAINED_FILES}
        return cls(files, may_round=folder.training.precision != "fp32", device=default_device())

    def read(self, texts: Sequence[str]) -> tuple[Float32Array, Float32Array]:
        """Probabilities, [texts, labels], the most negative first; and the first token's last state, [texts, width]."""
        probabilities, states = self._remembered(texts)
        return probabilities[:, self._order], states

    def verdicts(self, texts: Sequence[str]) -> Float32Array:
        """[texts]: the expected label, from -1 to 1."""
        probabilities = self._remembered(texts)[0][:, self._verdict_order]
        verdicts: Float32Array = (probabilities * np.linspace(-1, 1, len(self._order), dtype=np.float32)).sum(axis=1)
        return verdicts

    def _remembered(self, texts: Sequence[str]) -> tuple[Float32Array, Float32Array]:
        """As `read`, with the labels in the network's order."""
        keys = [xxhash.xxh3_128_intdigest(text.encode(), self._seed) for text in texts]
        with _READ_LOCK:
            found = {key: _READ[key] for key in keys if key in _READ}
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in found}
        found |= zip(new, self._reader.answers(list(new.values())), strict=True)
        with _READ_LOCK:
            if len(_READ) > _MOST_READ:
                _READ.clear()
            _READ.update(found)
        probabilities, states = (np.array([found[key][part] for key in keys], np.float32) for part in range(2))
        return probabilities.reshape(len(texts), len(self._order)), states


class _Reader:
    """Runs the network on texts, in batches of like length."""

    def __init__(self, network: Any, tokenizer_json: str) -> None:
        self._network, self._tokenizer = network, hub.plain_tokenizer(tokenizer_json)
        self._longest = int(min(_LONGEST, hub.longest_input(network)))

    def probabilities(self, texts: Sequence[str]) -> Float32Array:
        return np.array([probabilities for probabilities, _ in self.answers(texts)])

    def answers(self, texts: Sequence[str]) -> list[_Answer]:
        rows = [self._cut(self._tokenizer.encode(text).ids or [0]) for text in texts]
        found: dict[int, _Answer] = {}
        padding = self._network.config.pad_token_id or 0
        for batch in _batches_by_length([len(row) for row in rows]):
            ids = [torch.tensor(rows[number], device=self._network.device) for number in batch]
            tokens = nn.utils.rnn.pad_sequence(ids, batch_first=True, padding_value=padding)  # [texts, longest]
            mask = nn.utils.rnn.pad_sequence([torch.ones_like(row) for row in ids], batch_first=True)
            with torch.inference_mode():
                output = self._network(input_ids=tokens, attention_mask=mask, output_hidden_states=True)
            probabilities, states = output.logits.float().softmax(1), output.hidden_states[-1][:, 0]
            answers = zip(probabilities.cpu().numpy(), states.to(torch.float16, copy=True).cpu().numpy(), strict=True)
            found.update(zip(batch, answers, strict=True))
        return [found[number] for number in range(len(rows))]

    def _cut(self, ids: list[int]) -> list[int]:
        close = self._longest * _CLOSE // _LONGEST
        return ids if len(ids) <= self._longest else ids[: self._longest - close] + ids[len(ids) - close :]


@functools.lru_cache(maxsize=1)
def load(name: str, *, may_round: bool, device: torch.device) -> Classifier:
    """From the hub or a folder. Its weights are rounded to the fp16 in which a MODEL folder keeps them."""
    files = _files_of(name)
    classifier = Classifier(files, may_round=may_round, device=device)
    classifier.files = files
    return classifier


def _files_of(name: str) -> dict[str, bytes]:
    fetched = hub.fetch(name, _KIND, "--pretrained")
    network = fetched.network
    if fetched.missing_weights or network.config.num_labels < 2:
        raise UserError(f"--pretrained {name} is no trained sentiment classifier. --encoder fine-tunes a bare encoder.")
    order = label_order(network.config.id2label, _Reader(network, fetched.tokenizer_json).probabilities)
    weights = {
        key: values.half() if values.is_floating_point() else values.clone()
        for key, values in network.state_dict().items()
    }
    return {
        _CONFIG: storage.json_bytes(hub.config_of(network) | {_ORDER_KEY: order}),
        _TOKENIZER: fetched.tokenizer_json.encode(),
        _WEIGHTS: safetensors.torch.save(weights),
    }


def _batches_by_length(lengths: list[int]) -> Iterator[list[int]]:
    batch: list[int] = []
    for number in sorted(range(len(lengths)), key=lengths.__getitem__):
        length = lengths[number]
        if batch and (length * (len(batch) + 1) > _TOKENS_AT_ONCE or length > _MOST_PADDING * lengths[batch[0]] + 1):
            yield batch
            batch = []
        batch.append(number)
    if batch:
        yield batch
