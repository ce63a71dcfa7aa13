"""Distils the sentence encoder into a student: a small network over hashed n-grams that gives much the same vectors."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from schemas.arrays import Float32Array
from schemas.progress import with_progress
from trainer.opinions.kinds import KindHead
from trainer.opinions.ngrams import Hashed, Vocabulary
from trainer.opinions.student import Student
from trainer.training.accelerator import one_thread

# Tuned on held-out clauses of apps, clothing, airline and takeaway_zh.
MOST_FEATURES = 60_000
FEATURE_WIDTH, HIDDEN_WIDTH = 128, 256
EPOCHS = 8
_BATCH_SIZE = 128
_FEATURE_DROPOUT = 0.2
_FEATURE_LEARNING_RATE, _LAYER_LEARNING_RATE = 4.0, 3e-3
_KIND_LOSS_WEIGHT = 0.1


def teach(name: str, kinds: KindHead, texts: Sequence[str], vectors: Float32Array, epochs: int = EPOCHS) -> Student:
    """Train a student on the `vectors`, [texts, width], that the encoder called `name` gave the texts.

    `kinds` is the encoder's classifier of a clause's kind, which the student shares. The same input gives the same
    student. Its weights are rounded to half precision, in which they are stored.
    """
    hashed = Hashed.of(texts)
    vocabulary = Vocabulary.fit(hashed, MOST_FEATURES)
    with one_thread(), torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        network = _StudentNetwork(len(vocabulary.hashes), torch.from_numpy(vectors.mean(axis=0)))
        _train(network, vocabulary.weigh(hashed).matrix(), torch.from_numpy(vectors), kinds, epochs)
    layers = {
        "features": network.features.weight,
        "hidden": network.hidden.weight.T,
        "hidden_bias": network.hidden.bias,
        "output": network.output.weight.T,
        "output_bias": network.output.bias,
    }
    rounded = {layer: weights.detach().half().float().contiguous().numpy() for layer, weights in layers.items()}
    return Student(name, kinds, vocabulary, rounded)


class _StudentNetwork(nn.Module):
    """The trainable form of `Student`. At first its output points along `mean_vector`, the encoder's mean."""

    def __init__(self, feature_count: int, mean_vector: Tensor) -> None:
        super().__init__()
        start = 0.02 * torch.randn(feature_count, FEATURE_WIDTH)
        self.features = nn.EmbeddingBag.from_pretrained(start, freeze=False, mode="sum", sparse=True)
        self.hidden = nn.Linear(FEATURE_WIDTH, HIDDEN_WIDTH)
        self.output = nn.Linear(FEATURE_WIDTH + HIDDEN_WIDTH, len(mean_vector))
        self.output.bias.data = 3 * mean_vector

    def forward(self, rows: sparse.csr_array) -> Tensor:
        """From TF-IDF rows, [texts, features], to vectors of unit length, [texts, the encoder's width]."""
        weights = functional.dropout(torch.from_numpy(rows.data), _FEATURE_DROPOUT)
        columns, starts = torch.from_numpy(rows.indices).long(), torch.from_numpy(rows.indptr[:-1]).long()
        averages = self.features(columns, starts, weights)  # [texts, FEATURE_WIDTH]
        return functional.normalize(self.output(torch.cat([averages, self.hidden(averages).relu()], dim=1)))


def _train(network: _StudentNetwork, features: sparse.csr_array, targets: Tensor, kinds: KindHead, epochs: int) -> None:
    """Fit the network so that each text's `features` give its vector in `targets`, [texts, width].

    The loss is the negative cosine to the target, plus a cross-entropy that makes the kind head judge both vectors
    alike. The feature table, whose gradients are sparse, takes plain SGD, and the layers Adam.
    """
    layers = [*network.hidden.parameters(), *network.output.parameters()]
    optimizers = [
        torch.optim.SGD(network.features.parameters(), _FEATURE_LEARNING_RATE),
        torch.optim.Adam(layers, _LAYER_LEARNING_RATE),
    ]
    batches = [batch for _ in range(epochs) for batch in torch.randperm(len(targets)).split(_BATCH_SIZE)]
    schedules = [torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, len(batches)) for optimizer in optimizers]
    # The kind head is a linear classifier of a vector as a complaint, a fact, praise and so on. It stays fixed.
    kind_weights, kind_biases = torch.tensor(kinds.weights), torch.tensor(kinds.biases)
    target_kinds = (targets @ kind_weights + kind_biases).softmax(dim=1)
    for batch in with_progress(batches, "teaching the encoder's student"):
        vectors = network(features[np.asarray(batch)])
        kind_loss = functional.cross_entropy(vectors @ kind_weights + kind_biases, target_kinds[batch], reduction="sum")
        summed_cosines = (vectors * targets[batch]).sum()
        loss = _KIND_LOSS_WEIGHT * kind_loss - summed_cosines
        network.zero_grad()
        loss.backward()
        for optimizer, schedule in zip(optimizers, schedules, strict=True):
            optimizer.step()
            schedule.step()
