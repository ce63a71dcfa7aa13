"""A frozen Hugging Face sentiment model. It never saw the user's ratings, so it may read any review."""

import contextlib
import functools
import json
import re
import threading
from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
import safetensors.torch
import torch
import xxhash
from numpy.typing import NDArray
from torch import nn

from schemas import storage
from schemas.errors import UserError
from trainer.data.text import Floats
from trainer.folder.reading import PRETRAINED_FILES, ModelFolder
from trainer.training import hub
from trainer.training.accelerator import cpu_has_bf16, default_device

_CONFIG, _TOKENIZER, _WEIGHTS = PRETRAINED_FILES
_KIND = "AutoModelForSequenceClassification"
_LONGEST, _CLOSE = 320, 96  # In tokens. Of a longer text it reads the opening and the close, where verdicts stand.
_TOKENS_AT_ONCE, _MOST_PADDING = 1024, 1.15
_LABEL_ORDER = ("very neg", "neg", "neu", "pos", "very pos")
_Answer = tuple[Floats, NDArray[np.float16]]  # One text's probabilities and state.

# Training, the sentence rows and the report ask for the same texts, each with a copy of the model of its own.
_READ: dict[int, _Answer] = {}
_MOST_READ = 100_000
_READ_LOCK = threading.Lock()


class Classifier:
    def __init__(self, files: dict[str, bytes], *, may_round: bool, device: torch.device) -> None:
        """`files` are PRETRAINED_FILES. With `may_round` it computes in bf16, on a processor that has it."""
        self.files, self._device = files, device
        config = json.loads(files[_CONFIG])
        with _uninitialised():
            network = hub.build(config, _KIND)
        network.load_state_dict(safetensors.torch.load(files[_WEIGHTS]))
        rounds = may_round and self._device.type == "cpu" and cpu_has_bf16()
        self._network = network.to(self._device, torch.bfloat16 if rounds else torch.float32).eval()
        self._order = _label_order(network.config.id2label)
        self._tokenizer = hub.plain_tokenizer(files[_TOKENIZER].decode())
        self._longest = int(min(_LONGEST, hub.longest_input(network)))
        self._seed = xxhash.xxh3_64_intdigest(files[_WEIGHTS], rounds)

    @classmethod
    def restore(cls, folder: ModelFolder) -> Self:
        may_round = folder.training.precision != "fp32"
        return cls(
            {name: folder.read_bytes(name) for name in PRETRAINED_FILES}, may_round=may_round, device=default_device()
        )

    def read(self, texts: Sequence[str]) -> tuple[Floats, Floats]:
        """Probabilities, [texts, labels], the most negative first; and the first token's last state, [texts, width]."""
        keys = [xxhash.xxh3_128_intdigest(text.encode(), self._seed) for text in texts]
        with _READ_LOCK:
            found = {key: _READ[key] for key in keys if key in _READ}
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in found}
        found |= zip(new, self._read(list(new.values())), strict=True)
        with _READ_LOCK:
            if len(_READ) > _MOST_READ:
                _READ.clear()
            _READ.update(found)
        probabilities, states = (np.array([found[key][part] for key in keys], np.float32) for part in range(2))
        return probabilities.reshape(len(texts), len(self._order)), states

    def verdicts(self, texts: Sequence[str]) -> Floats:
        """[texts]: the expected label, from -1 to 1."""
        verdicts: Floats = (self.read(texts)[0] * np.linspace(-1, 1, len(self._order), dtype=np.float32)).sum(axis=1)
        return verdicts

    def _read(self, texts: list[str]) -> list[_Answer]:
        rows = [self._cut(self._tokenizer.encode(text).ids or [0]) for text in texts]
        found: dict[int, _Answer] = {}
        padding = self._network.config.pad_token_id or 0
        for batch in _batches_by_length([len(row) for row in rows]):
            ids = [torch.tensor(rows[number], device=self._device) for number in batch]
            tokens = nn.utils.rnn.pad_sequence(ids, batch_first=True, padding_value=padding)  # [texts, longest]
            mask = nn.utils.rnn.pad_sequence([torch.ones_like(row) for row in ids], batch_first=True)
            with torch.inference_mode():
                output = self._network(input_ids=tokens, attention_mask=mask, output_hidden_states=True)
            probabilities, states = output.logits.float().softmax(1)[:, self._order], output.hidden_states[-1][:, 0]
            answers = zip(probabilities.cpu().numpy(), states.to(torch.float16, copy=True).cpu().numpy(), strict=True)
            found.update(zip(batch, answers, strict=True))
        return [found[number] for number in range(len(rows))]

    def _cut(self, ids: list[int]) -> list[int]:
        close = self._longest * _CLOSE // _LONGEST
        return ids if len(ids) <= self._longest else ids[: self._longest - close] + ids[len(ids) - close :]


@functools.lru_cache(maxsize=1)
def load(name: str, *, may_round: bool, device: torch.device) -> Classifier:
    """From the hub or a folder. Its weights are rounded to the fp16 in which a MODEL folder keeps them."""
    fetched = hub.fetch(name, _KIND, "--pretrained")
    network, tokenizer, missing = fetched.network, fetched.tokenizer_json, fetched.missing_weights
    if missing or network.config.num_labels < 2:
        raise UserError(f"--pretrained {name} is no trained sentiment classifier. --encoder fine-tunes a bare encoder.")
    weights = {key: own.half() if own.is_floating_point() else own.clone() for key, own in network.state_dict().items()}
    contents = storage.json_bytes(hub.config_of(network)), tokenizer.encode(), safetensors.torch.save(weights)
    del fetched, network, weights
    return Classifier(dict(zip(PRETRAINED_FILES, contents, strict=True)), may_round=may_round, device=device)


def _label_order(labels: dict[int, str]) -> list[int]:
    """From the most negative up, by names such as "2 stars", "LABEL_0" or "very negative"."""
    ranks = {}
    for number, label in labels.items():
        name = label.lower().replace("_", " ")
        named = [rank for rank, start in enumerate(_LABEL_ORDER) if name.startswith(start)]
        if not (found := named or [int(digits) for digits in re.findall(r"\d+", name)]):
            raise UserError(f"--pretrained needs labels that are stars, or negative and positive. One is {label!r}.")
        ranks[int(number)] = found[0]
    return sorted(ranks, key=ranks.__getitem__)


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


def _uninitialised() -> contextlib.AbstractContextManager[None]:
    """Drawing random weights that are then replaced takes seconds."""
    from transformers import initialization

    context: contextlib.AbstractContextManager[None] = initialization.no_init_weights()
    return context
