"""A frozen Hugging Face sentiment model. It never saw the user's ratings, so it may read any review."""

import contextlib
import functools
import json
import time
from collections.abc import Sequence
from typing import Self

import numpy as np
import safetensors.torch
import torch
import xxhash

from schemas import storage
from schemas.arrays import Float32Array
from schemas.errors import UserError
from trainer.folder.reading import PRETRAINED_FILES, ModelFolder
from trainer.tone import memo
from trainer.tone.labels import label_order, unchecked_order
from trainer.tone.reader import BulkReader, Reader
from trainer.training import hub, int8
from trainer.training.accelerator import cpu_has_bf16, default_device

_CONFIG, _TOKENIZER, _WEIGHTS = PRETRAINED_FILES
_KIND = "AutoModelForSequenceClassification"
_ORDER_KEY = "palate_label_order"  # In the stored config: the labels' numbers, from the most negative up.
_BULK_KEY = "palate_in_bulk"  # Also there: whether it has a `BulkReader`, whose hidden states are wider.


class Classifier:
    files: dict[str, bytes]  # What a MODEL folder keeps of it. Only `load` sets this: scoring needs no second copy.

    def __init__(self, files: dict[str, bytes], *, may_round: bool, device: torch.device) -> None:
        """Build the network from the contents of PRETRAINED_FILES.

        With `may_round`, on a CPU that can, it computes in int8 if it reads in bulk, and otherwise in bf16.
        """
        config = json.loads(files[_CONFIG])
        recorded_order = config.pop(_ORDER_KEY, None)
        in_bulk = config.pop(_BULK_KEY, False)
        may_round = may_round and device.type == "cpu"
        self.in_int8 = may_round and in_bulk and int8.cpu_has_int8() and config["model_type"] in int8.MODEL_TYPES
        in_bf16 = may_round and not self.in_int8 and cpu_has_bf16()
        network = hub.restore(config, _KIND, files[_WEIGHTS], device, torch.bfloat16 if in_bf16 else torch.float32)
        if self.in_int8:
            int8.quantise(network)
        reader_class = BulkReader if in_bulk else Reader
        self._reader = reader_class(network, files[_TOKENIZER].decode())
        # Answers are cached under a hash of all that decides them: the weights, the reader and the precision.
        options_hash = xxhash.xxh3_64_intdigest(bytes([in_bulk, in_bf16, self.in_int8]))
        self._cache_seed = xxhash.xxh3_64_intdigest(files[_WEIGHTS], options_hash)
        # The labels' numbers from the most negative up: as `read` gives them, and as `polarities` weighs them.
        self._order = self._polarity_order = recorded_order
        if recorded_order is None:
            # An older folder records no order. Its rating model was fitted on labels that were ordered by name alone,
            # so `read` keeps that, right or wrong. Polarities take the true order, if it can be told.
            labels = network.config.id2label
            self._order = self._polarity_order = unchecked_order(labels)
            with contextlib.suppress(UserError):
                self._polarity_order = label_order(labels, self._reader.probabilities)

    @classmethod
    def restore(cls, folder: ModelFolder) -> Self:
        files = {name: folder.read_bytes(name) for name in PRETRAINED_FILES}
        return cls(files, may_round=folder.training.precision != "fp32", device=default_device())

    def read(self, texts: Sequence[str]) -> tuple[Float32Array, Float32Array]:
        """Return probabilities, [texts, labels], the most negative label first, and hidden states, [texts, width]."""
        probabilities, states = self._cached_answers(texts)
        return probabilities[:, self._order], states

    def polarities(self, texts: Sequence[str]) -> Float32Array:
        """[texts]: the expected label, from -1 to 1."""
        probabilities = self._cached_answers(texts)[0][:, self._polarity_order]
        polarities: Float32Array = (probabilities * np.linspace(-1, 1, len(self._order), dtype=np.float32)).sum(axis=1)
        return polarities

    def token_counts(self, texts: Sequence[str]) -> list[int]:
        """Return how many of the network's tokens it reads of each text."""
        return [len(self._reader.token_ids(text)) for text in texts]

    def seconds_to_read(self, texts: Sequence[str]) -> float:
        """Time a second reading of these texts, since the first sets up a kernel for each shape."""
        self._reader.answers(texts)
        started = time.perf_counter()
        self._reader.answers(texts)
        return time.perf_counter() - started

    def _cached_answers(self, texts: Sequence[str]) -> tuple[Float32Array, Float32Array]:
        """As `read`, with the labels in the network's order."""
        answers = memo.answers(texts, self._reader.answers, self._cache_seed)
        probabilities = np.array([answer.probabilities for answer in answers], np.float32)
        states = np.array([answer.state for answer in answers], np.float32)
        return probabilities.reshape(len(texts), len(self._order)), states


@functools.lru_cache(maxsize=1)
def load(name: str, *, may_round: bool, device: torch.device, in_bulk: bool = False) -> Classifier:
    """Load a model from the Hugging Face hub or a folder. `in_bulk` gives it a `BulkReader`.

    Its weights are rounded to the fp16 in which a MODEL folder keeps them.
    """
    files = _files_of(name, in_bulk=in_bulk)
    classifier = Classifier(files, may_round=may_round, device=device)
    classifier.files = files
    return classifier


def _files_of(name: str, *, in_bulk: bool) -> dict[str, bytes]:
    """Fetch a model, check that it is a sentiment classifier, and return the files that a MODEL folder keeps of it."""
    fetched = hub.fetch(name, _KIND, "--pretrained")
    network = fetched.network
    if fetched.missing_weights or network.config.num_labels < 2:
        raise UserError(f"--pretrained {name} is no trained sentiment classifier. --encoder fine-tunes a bare encoder.")
    order = label_order(network.config.id2label, Reader(network, fetched.tokenizer_json).probabilities)
    weights = {
        key: values.half() if values.is_floating_point() else values.clone()
        for key, values in network.state_dict().items()
    }
    return {
        _CONFIG: storage.json_bytes(hub.config_of(network) | {_ORDER_KEY: order, _BULK_KEY: in_bulk}),
        _TOKENIZER: fetched.tokenizer_json.encode(),
        _WEIGHTS: safetensors.torch.save(weights),
    }
