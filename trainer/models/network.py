"""What the neural models share, so that each is only its layers and its forward pass.

A side is "user_id" or "item_id". The history is the users' and items' other rated reviews.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from torch import nn

from schemas.arrays import Float32Array, FloatArray, Int64Array
from schemas.dataset import Fitted
from schemas.ragged import lengths_and_values
from trainer.data import buckets
from trainer.data.batch import Batch
from trainer.data.examples import DiskExamples, Examples
from trainer.data.text import Text
from trainer.folder.reading import ID_FILES, ModelFolder, Saved
from trainer.history.store import History, Side
from trainer.models.base import Fit, Model
from trainer.models.layers.ids import IdEmbedding, Ids
from trainer.models.layers.pooling import Attention
from trainer.settings import Settings
from trainer.training.accelerator import default_device, exact_inference
from trainer.training.classification import INFERENCE_TOKENS, Classification
from trainer.training.defaults import Defaults
from trainer.training.job import Job
from trainer.training.loop import Loop


@dataclass(frozen=True)
class NetworkConfig:
    """All that decides a network's shape."""

    settings: Settings
    fitted: Fitted  # What preprocessing fitted: the vocabulary, the aspects and the rating scale.
    word_width: int
    users: Ids
    items: Ids

    @property
    def width(self) -> int:
        return self.settings.width

    @property
    def classes(self) -> int:
        return len(self.fitted.scale)


class Network(nn.Module, Model):
    """A subclass builds its layers from a NetworkConfig. Its `forward` takes a Batch to logits [reviews, classes]."""

    trains_in_parallel = True
    defaults = Defaults()
    reads_by_sentence = True  # Else a review is one long sequence.

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        self.words = nn.Embedding(config.fitted.vocabulary.num_rows, config.word_width)
        dropout = config.settings.dropout
        self.dropout = nn.Dropout(self.defaults.dropout if dropout is None else dropout)

    @classmethod
    def fit(cls, job: Job) -> Fit[Self]:
        """Train a new network by cross-entropy. Train and dev wait in temporary files meanwhile."""
        network = cls.untrained(job)
        with (
            contextlib.closing(network.disk_examples(job, "train")) as train,
            contextlib.closing(network.disk_examples(job, "dev")) as dev,
        ):
            splits = {"train": train, "dev": dev}
            objective = Classification(network, job, splits, cls.defaults, by_sentence=cls.reads_by_sentence)
            return Fit(network, summary=Loop(objective, job).run())

    @classmethod
    def untrained(cls, job: Job) -> Self:
        """Return a new network for the job, with its first word vectors, on the job's device."""
        # DistributedDataParallel hands the first process's weights to the others, which need only the width. They learn
        # it from a sum over the processes, to which they add 0.
        vectors = job.word_vectors() if job.accelerator.is_first else None
        (word_width,) = job.accelerator.total([0 if vectors is None else vectors.shape[1]])
        users = Ids("user_id", job.dataset.users()["user_id"].to_pylist())
        items = Ids("item_id", job.dataset.items()["item_id"].to_pylist())
        torch.manual_seed(job.settings.seed)
        network = cls(NetworkConfig(job.settings, job.dataset, int(word_width), users, items))
        if vectors is not None:
            network.words.weight.data.copy_(torch.from_numpy(vectors))
        return network.to(job.accelerator.device)

    def disk_examples(self, job: Job, split: str) -> DiskExamples:
        """Spill a split to temporary files, from which training takes its batches."""
        columns = ["review_id", "user_id", "item_id", "date", "text", "twin_key", "tokens", "sentence_aspects"]
        shards = (shard for shard in job.dataset.reviews(split, columns) if shard.num_rows)
        return DiskExamples(self.examples(shard, job.history, training=split == "train") for shard in shards)

    def save(self) -> Saved:
        weights = {name: values.cpu().numpy() for name, values in self.state_dict().items()}
        files = {ID_FILES[side]: pa.table({side: pa.array(ids.names, pa.string())}) for side, ids in self._ids.items()}
        return Saved(config={"word_width": self.config.word_width}, weights=weights, files=files)

    @classmethod
    def restore(cls, folder: ModelFolder) -> Self:
        def stored_ids(side: Side) -> Ids:
            file = ID_FILES[side]
            return Ids(side, folder.read_table(file)[side].to_pylist() if file in folder.files else [])

        users, items = stored_ids("user_id"), stored_ids("item_id")
        word_width = folder.config["word_width"]
        config = NetworkConfig(settings=folder.training, fitted=folder, word_width=word_width, users=users, items=items)
        network = cls(config)
        network.load(folder, folder.weights())
        return network.to(default_device()).eval()

    def load(self, folder: ModelFolder, weights: dict[str, NDArray[Any]]) -> None:
        self.load_state_dict({name: torch.from_numpy(values) for name, values in weights.items()})

    def probabilities(self, reviews: pa.Table, history: History) -> FloatArray:
        probabilities = np.empty((reviews.num_rows, self.config.classes), np.float32)
        with exact_inference(self):
            for rows, batch in self.batches(reviews, history):
                probabilities[rows] = self(batch).softmax(dim=1).cpu().numpy()
        return probabilities

    def batches(self, reviews: pa.Table, history: History) -> Iterator[tuple[Int64Array, Batch]]:
        """Yield batches for inference, each with the rows of `reviews` that it holds.

        Reviews that take a like number of recurrent `steps` share a batch, so they come out of order.
        """
        examples = self.examples(reviews, history, training=False)
        lengths = examples.text.review_lengths
        steps = examples.text.longest_sentences if self.reads_by_sentence else lengths
        for rows in buckets.by_length(lengths, steps, INFERENCE_TOKENS):
            yield rows, Batch(examples.take(rows), self.words.weight.device)

    def examples(self, reviews: pa.Table, history: History, *, training: bool) -> Examples:
        """Turn processed reviews into the arrays that this network reads. Ids that it has no vector for become 0."""

        def id_numbers(side: Side) -> Int64Array:
            return self._ids[side].numbers(reviews) if side in self._ids else np.zeros(reviews.num_rows, np.int64)

        _, aspects = lengths_and_values(reviews["sentence_aspects"])  # [sentences]: bit i is aspect i
        features = self.features(reviews, history, training=training)
        return Examples(Text.of(reviews), aspects.to_numpy(), id_numbers("user_id"), id_numbers("item_id"), features)

    def features(self, reviews: pa.Table, history: History, *, training: bool) -> Float32Array:
        """[reviews, features]: whatever a network reads of the history."""
        return np.zeros((reviews.num_rows, 0), np.float32)

    def knows(self, user_id: str | None) -> bool:
        return "user_id" in self._ids and user_id in self._ids["user_id"]

    def id_vectors(self) -> dict[Side, tuple[list[str], Float32Array]]:
        vectors = {}
        for layer in self.modules():  # Of several for one side, the last is the one that the classifier reads.
            if isinstance(layer, IdEmbedding):
                without_unknown = layer.weight.detach()[1:]  # Row 0 is the vector of all unknown ids.
                vectors[layer.ids.side] = (layer.ids.names, without_unknown.cpu().numpy())
        return vectors

    @property
    def has_word_attention(self) -> bool:
        return any(isinstance(layer, Attention) for layer in self.modules())

    def word_weights(self, review: pa.Table, history: History) -> Float32Array:
        """Score the review, and catch the weights of the first attention layer, which is always the one over words."""
        word_attention = next(layer for layer in self.modules() if isinstance(layer, Attention))
        caught: list[Float32Array] = []

        def catch(_layer: nn.Module, _inputs: object, outputs: tuple[torch.Tensor, torch.Tensor]) -> None:
            _, weights = outputs
            caught.append(weights.cpu().numpy())

        with word_attention.register_forward_hook(catch):
            self.probabilities(review, history)
        return caught[0]

    @cached_property
    def _ids(self) -> dict[Side, Ids]:
        """The users and the items, where the network has a vector for each."""
        return {layer.ids.side: layer.ids for layer in self.modules() if isinstance(layer, IdEmbedding)}
