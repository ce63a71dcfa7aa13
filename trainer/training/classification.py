"""What the papers' networks learn: the class of each review, by cross-entropy, with the epoch chosen on dev."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from schemas.arrays import Int64Array
from trainer.data import buckets
from trainer.data.batch import Batch
from trainer.data.examples import DiskExamples
from trainer.training.accelerator import exact_inference
from trainer.training.defaults import Defaults, batch_size
from trainer.training.job import Job
from trainer.training.loop import Objective
from trainer.training.optimizers import RowAdam

INFERENCE_TOKENS = 8192


class Classification(Objective):
    def __init__(
        self, network: nn.Module, job: Job, splits: dict[str, DiskExamples], defaults: Defaults, *, by_sentence: bool
    ) -> None:
        """`network` takes a Batch to logits, and its word vectors are its `words`. `splits` has "train" and "dev".

        With `by_sentence` it reads each sentence apart, so a review takes as many recurrent steps as its longest
        sentence has tokens. Reviews that take a like number share a batch.
        """
        settings, train = job.settings, splits["train"]
        self.name, self.network, self.job, self.splits, self.defaults = settings.model, network, job, splits, defaults
        self.epochs = settings.epochs or defaults.epochs(len(train))
        self.batch_size = settings.batch_size or batch_size(len(train), train.lengths.mean())
        self._classes = {name: job.classes(name) for name in splits}
        self._time_steps = {
            name: examples.longest_sentences if by_sentence else examples.lengths for name, examples in splits.items()
        }

    def optimizers(self) -> list[torch.optim.Optimizer]:
        """Return Adadelta for everything, or else Adam for the dense layers and RowAdam for embeddings."""
        settings, network = self.job.settings, self.network
        if settings.optimizer == "adadelta":
            return [torch.optim.Adadelta(network.parameters(), settings.learning_rate or 1.0, rho=0.95)]
        rate = settings.learning_rate or self.defaults.learning_rate
        embeddings = [layer for layer in network.modules() if isinstance(layer, nn.Embedding)]
        dense = [
            weight for weight in network.parameters() if all(weight is not embedding.weight for embedding in embeddings)
        ]
        groups = []
        for embedding in embeddings:
            embedding.sparse = self.job.accelerator.device.type == "cpu"  # NCCL cannot sum sparse gradients.
            rate_scale = self.defaults.word_rate_scale if embedding is network.words else 1
            groups.append({"params": [embedding.weight], "lr": rate * rate_scale})
        return [torch.optim.Adam(dense, rate, betas=(0.9, 0.99), fused=True), RowAdam(groups)]

    def batches(self, random: np.random.Generator) -> list[Int64Array]:
        """Return an epoch's batches of rows. Each has the tokens of about `batch_size` reviews for every process."""
        lengths = self.splits["train"].lengths
        token_budget = math.ceil(lengths.mean() * self.batch_size * self.job.accelerator.count)
        return buckets.shuffled(lengths, self._time_steps["train"], token_budget, random)

    def measure(self, network: nn.Module, rows: Int64Array, random: np.random.Generator) -> dict[str, Tensor]:
        return self._measure(network, "train", rows)

    def evaluate(self) -> dict[str, float]:
        """Return the loss and the accuracy on dev, or nothing if it is empty. The processes share out its batches."""
        dev, accelerator = self.splits["dev"], self.job.accelerator
        if len(dev) == 0:
            return {}
        batches = buckets.by_length(dev.lengths, self._time_steps["dev"], INFERENCE_TOKENS)
        sums = np.zeros(2)  # The loss, and the right answers.
        with exact_inference(self.network):
            for rows in batches[accelerator.rank :: accelerator.count]:
                measures = self._measure(self.network, "dev", rows)
                sums += [measures["loss"].item(), measures["accuracy"].item()]
        loss, hits = accelerator.total(sums.tolist())
        return {"dev_loss": loss / len(dev), "dev_accuracy": hits / len(dev)}

    def _measure(self, network: nn.Module, split: str, rows: Int64Array) -> dict[str, Tensor]:
        """Return the summed loss (the HUAN paper's equation 25) and the number of right answers."""
        logits = network(Batch(self.splits[split].take(rows), self.job.accelerator.device)).float()
        classes = torch.from_numpy(self._classes[split][rows]).to(logits.device)
        loss = nn.functional.cross_entropy(logits, classes, reduction="sum")
        return {"loss": loss, "accuracy": (logits.argmax(1) == classes).sum()}
