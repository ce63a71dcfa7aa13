"""The one training loop: the schedule, mixed precision, clipping, several processes, and resuming."""

import math
import time
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from schemas.arrays import Int64Array
from schemas.errors import UserError
from trainer.training import checkpoint
from trainer.training.accelerator import fast_training
from trainer.training.defaults import learning_rate_scale
from trainer.training.job import Job
from trainer.training.optimizers import Optimizers

CHECKPOINT_SECONDS = 300.0


class Objective(ABC):
    """A network, and what it should learn."""

    name: str
    network: nn.Module
    epochs: int
    batch_size: int  # A batch's loss is divided by it, so that a review counts the same among few as among many.

    @abstractmethod
    def optimizers(self) -> list[torch.optim.Optimizer]:
        """Return the optimisers, each at its peak learning rate."""

    @abstractmethod
    def batches(self, random: np.random.Generator) -> list[Int64Array]:
        """Return one epoch's batches, each as the numbers of its training rows."""

    @abstractmethod
    def measure(self, network: nn.Module, rows: Int64Array, random: np.random.Generator) -> dict[str, Tensor]:
        """The `loss`, and whatever else the learning curve should show, each summed over these rows."""

    def evaluate(self) -> dict[str, float]:
        """Figures after an epoch. The epoch with the lowest `dev_loss` is kept; without one, the last."""
        return {}


@dataclass
class Progress:
    """With the weights and the optimisers, all that a run needs to carry on: the rest follows from the seed."""

    epoch: int = 0  # Finished ones.
    batch: int = 0  # Finished ones, of this epoch.
    sums: dict[str, float] = field(default_factory=dict)  # This epoch's measures, and its reviews.
    best_epoch: int = 0
    best_loss: float = math.inf
    seconds_to_best: float = 0


class Loop:
    def __init__(self, objective: Objective, job: Job) -> None:
        self.objective, self.network, self.job, self.accelerator = objective, objective.network, job, job.accelerator
        self.optimizers = Optimizers(objective.optimizers(), self.network, self.accelerator)
        self.parallel = self.accelerator.parallel(self.network)
        self.progress = Progress()
        self.best: dict[str, Tensor] = {}  # The weights of the best epoch on dev so far.
        self.saved_at = time.monotonic()

    def run(self) -> dict[str, Any]:
        """Train, and leave the network with the weights of its best epoch. Return a summary for metrics.json."""
        self._resume()
        progress, epochs = self.progress, self.objective.epochs
        while progress.epoch < epochs:
            with fast_training(self.network):
                self._train_epoch()
            self._end_epoch()
            if self.best and progress.epoch < epochs:  # Without a dev loss there are only the timed checkpoints.
                self._save()
        if self.best:
            self.network.load_state_dict(self.best)
        self.network.eval()
        return {"epochs": epochs, "best_epoch": progress.best_epoch, "seconds_to_best": progress.seconds_to_best}

    def _train_epoch(self) -> None:
        """Take the steps that remain of this epoch, with a checkpoint every few minutes."""
        progress, epochs = self.progress, self.objective.epochs
        batches = self.objective.batches(np.random.default_rng([self.job.seed, progress.epoch]))
        with self.job.progress(f"{self.objective.name}, epoch {progress.epoch + 1} of {epochs}") as show:
            for rows in batches[progress.batch :]:
                # The share of the whole run, at the middle of this batch, so that no step has a learning rate of 0.
                done = (progress.epoch + (progress.batch + 0.5) / len(batches)) / epochs
                self._step(rows, learning_rate_scale(done))
                progress.batch += 1
                # A task reports on its whole run. Otherwise each epoch has a bar.
                show(done if self.job.on_progress else progress.batch / len(batches))
                if time.monotonic() - self.saved_at >= CHECKPOINT_SECONDS:
                    self._save()

    def _step(self, rows: Int64Array, rate_scale: float) -> None:
        """Learn from one batch, of which each process takes a share, and add its measures to the epoch's sums."""
        progress, accelerator = self.progress, self.accelerator
        # Each step has its own seed, so that a resumed run draws what an unbroken one would.
        random = np.random.default_rng([self.job.seed, progress.epoch, progress.batch, accelerator.rank])
        _seed_torch(int(random.integers(2**31)), accelerator.device)

        share = rows[accelerator.rank :: accelerator.count]
        review_count, weight = len(share), 1
        if review_count == 0:  # Every process must take every step, or the others would wait for ever.
            share, weight = rows[:1], 0  # A stand-in review, which counts for nothing.
        with accelerator.autocast():
            measures = self.objective.measure(self.parallel, share, random)
        self.optimizers.step(measures["loss"] * (weight / self.objective.batch_size), rate_scale)

        sums = {name: value.item() * weight for name, value in measures.items()} | {"reviews": review_count}
        for name, total in zip(sums, accelerator.total(list(sums.values())), strict=True):
            progress.sums[name] = progress.sums.get(name, 0) + total
        self._require_finite(progress.sums["loss"])

    def _end_epoch(self) -> None:
        """Evaluate, keep the weights if they are the best so far, and record the epoch's figures."""
        progress = self.progress
        progress.epoch += 1
        reviews = progress.sums.pop("reviews")
        figures = {f"train_{name}": total / reviews for name, total in progress.sums.items()}
        figures |= self.objective.evaluate()
        seconds = self.job.seconds()
        # The best epoch has the lowest dev loss, which is less noisy than accuracy. Without one, it is the latest.
        if "dev_loss" not in figures:
            progress.best_epoch, progress.seconds_to_best = progress.epoch, seconds
        elif self._require_finite(figures["dev_loss"]) < progress.best_loss:
            progress.best_epoch, progress.seconds_to_best = progress.epoch, seconds
            progress.best_loss = figures["dev_loss"]
            self.best = {name: values.to("cpu", copy=True) for name, values in self.network.state_dict().items()}
        progress.batch, progress.sums = 0, {}
        part = self.objective.name
        self.job.record(part=part, epoch=progress.epoch, reviews=int(reviews), **figures, seconds=seconds)
        shown = ", ".join(f"{name.replace('_', ' ')} {value:.3f}" for name, value in figures.items())
        self.job.say(f"{part}, epoch {progress.epoch} of {self.objective.epochs}: {shown} ({seconds:.0f} s)")

    def _require_finite(self, loss: float) -> float:
        if not math.isfinite(loss):
            checkpoint.remove(self.job)  # Resuming from it would only fail again.
            raise UserError(f"The loss became {loss}, so training stopped. Try a lower --learning_rate.")
        return loss

    def _save(self) -> None:
        """Write a checkpoint. All of torchrun's processes hold the same weights, so only the first does."""
        if self.accelerator.is_first:
            groups = {"weights": self.network.state_dict(), "best": self.best, "optimizers": self.optimizers.tensors()}
            checkpoint.save(self.job, groups, asdict(self.progress))
        self.saved_at = time.monotonic()

    def _resume(self) -> None:
        """Load the checkpoint, if there is one. Stop if only some of torchrun's processes have found it."""
        if found := checkpoint.load(self.job):
            groups, progress = found
            self.network.load_state_dict(groups["weights"])
            self.optimizers.load(groups["optimizers"])
            self.best, self.progress = groups["best"], Progress(**progress)
            where = f"batch {self.progress.batch} of epoch {self.progress.epoch + 1}"
            self.job.say(f"{self.objective.name}, carrying on from {where}")
        (resumed_processes,) = self.accelerator.total([1 if found else 0])
        if 0 < resumed_processes < self.accelerator.count:
            raise UserError("Only some processes see the checkpoint. Give an --output that all machines share.")


def _seed_torch(seed: int, device: torch.device) -> None:
    """Seed only the generators in use. `torch.manual_seed` seeds every kind, which slows a short step."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.manual_seed(seed)
