"""The training loop of every network."""

import math
import time
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn

from schemas.errors import UserError
from trainer.data import buckets
from trainer.data.batch import Batch
from trainer.data.examples import DiskExamples
from trainer.data.text import Integers
from trainer.training import checkpoint
from trainer.training.accelerator import exact_inference, fast_training
from trainer.training.job import Job
from trainer.training.optimizers import Optimizers
from trainer.training.recipe import batch_size, rate_share, require_finite

if TYPE_CHECKING:
    from trainer.models.network import Network

INFERENCE_TOKENS = 8192
CHECKPOINT_SECONDS = 300.0
_PROGRESS_SECONDS = 20.0


@dataclass
class Progress:
    """With the weights and the optimisers, all that a run needs to carry on: the rest follows from the seed."""

    epoch: int = 0  # Finished ones.
    batch: int = 0  # Finished ones, of this epoch.
    sums: list[float] = field(default_factory=lambda: [0.0, 0.0, 0.0])  # This epoch's loss, hits and reviews.
    best_epoch: int = 0
    best_loss: float = math.inf
    seconds_to_best: float = 0


class Loop:
    def __init__(self, network: "Network", job: Job, train: DiskExamples, dev: DiskExamples) -> None:
        self.network, self.job, self.train, self.dev, self.accelerator = network, job, train, dev, job.accelerator
        settings, recipe = job.settings, network.recipe
        self.classes = {split: job.classes(split) for split in ("train", "dev")}
        self.epochs = settings.epochs or recipe.epochs(len(train))
        self.batch_size = settings.batch_size or batch_size(len(train), train.lengths.mean())
        self.optimizers = Optimizers(network, recipe, settings, self.accelerator)
        self.parallel = self.accelerator.parallel(network)
        self.progress = Progress()
        self.best: dict[str, Tensor] = {}
        self.saved_at = self.shown_at = time.monotonic()

    def run(self) -> dict[str, Any]:
        """Train, and leave the network with the weights of the epoch that did best on dev."""
        self._resume()
        while self.progress.epoch < self.epochs:
            with fast_training(self.network):
                self._train_epoch()
            self._end_epoch()
            if self.progress.epoch < self.epochs:
                self._save()
        self.network.load_state_dict(self.best)
        self.network.eval()
        progress = self.progress
        return {"epochs": self.epochs, "best_epoch": progress.best_epoch, "seconds_to_best": progress.seconds_to_best}

    def _train_epoch(self) -> None:
        progress, accelerator, seed = self.progress, self.accelerator, self.job.settings.seed
        budget = math.ceil(self.train.lengths.mean() * self.batch_size * accelerator.count)
        random = np.random.default_rng([seed, progress.epoch])
        batches = buckets.shuffled(self.train.lengths, self._steps(self.train), budget, random)
        for rows in batches[progress.batch :]:
            dice = np.random.default_rng([seed, progress.epoch, progress.batch, accelerator.rank])
            torch.manual_seed(dice.integers(2**31))
            # Every process takes every step, or the others would wait for ever: with no review, it weighs one by 0.
            mine = rows[accelerator.rank :: accelerator.count]
            with accelerator.autocast():
                loss, hits = self._score(self.parallel, self.train, "train", mine if len(mine) else rows[:1])
            loss, hits = loss * bool(len(mine)), hits * bool(len(mine))
            share = rate_share((progress.epoch + (progress.batch + 0.5) / len(batches)) / self.epochs)
            # Divided by a constant, so that a review counts the same in a batch of few as in one of many.
            self.optimizers.step(loss / self.batch_size, share)
            sums = accelerator.total([loss.item(), hits.item(), len(mine)])
            self._require_finite(sums[0])
            progress.sums = [old + new for old, new in zip(progress.sums, sums, strict=True)]
            progress.batch += 1
            self._keep_up(progress.batch / len(batches))

    def _end_epoch(self) -> None:
        progress = self.progress
        progress.epoch += 1
        loss, hits, reviews = progress.sums
        point = {"epoch": progress.epoch, "reviews": int(reviews), "train_loss": loss / reviews}
        point |= {"train_accuracy": hits / reviews, **self._evaluate(), "seconds": self.job.seconds()}
        # Log loss ranks epochs with less noise than accuracy. Without a dev split the last epoch stands.
        dev_loss = point.get("dev_loss", -progress.epoch)
        self._require_finite(dev_loss)
        if dev_loss < progress.best_loss:
            progress.best_epoch, progress.best_loss, progress.seconds_to_best = (
                progress.epoch,
                dev_loss,
                point["seconds"],
            )
            self.best = {name: values.to("cpu", copy=True) for name, values in self.network.state_dict().items()}
        progress.batch, progress.sums = 0, [0.0, 0.0, 0.0]
        self.job.record(**point)
        on_dev = f", dev loss {dev_loss:.3f}, dev accuracy {point['dev_accuracy']:.1%}" if len(self.dev) else ""
        self._show(f"epoch {progress.epoch} of {self.epochs}: loss {loss / reviews:.3f}{on_dev}")

    def _evaluate(self) -> dict[str, float]:
        if len(self.dev) == 0:
            return {}
        batches = buckets.by_length(self.dev.lengths, self._steps(self.dev), INFERENCE_TOKENS)
        sums = np.zeros(2)
        with exact_inference(self.network):
            for rows in batches[self.accelerator.rank :: self.accelerator.count]:
                sums += [value.item() for value in self._score(self.network, self.dev, "dev", rows)]
        loss, hits = self.accelerator.total(sums.tolist())
        return {"dev_loss": loss / len(self.dev), "dev_accuracy": hits / len(self.dev)}

    def _score(self, network: nn.Module, spill: DiskExamples, split: str, rows: Integers) -> tuple[Tensor, Tensor]:
        """The summed cross-entropy (the HUAN paper's equation 25), and the number of right answers."""
        logits = network(Batch(spill.take(rows), self.accelerator.device)).float()  # [reviews, classes]
        classes = torch.from_numpy(self.classes[split][rows]).to(logits.device)
        return nn.functional.cross_entropy(logits, classes, reduction="sum"), (logits.argmax(1) == classes).sum()

    def _steps(self, spill: DiskExamples) -> Integers:
        return spill.longest_sentences if self.network.reads_by_sentence else spill.lengths

    def _require_finite(self, loss: float) -> None:
        if not math.isfinite(loss):
            checkpoint.remove(self.job)  # It leads only here again.
        require_finite(loss)

    def _keep_up(self, done: float) -> None:
        if time.monotonic() - self.shown_at >= _PROGRESS_SECONDS:
            loss, _, reviews = self.progress.sums
            self._show(f"epoch {self.progress.epoch + 1} of {self.epochs}: {done:.0%}, loss {loss / reviews:.3f}")
        if time.monotonic() - self.saved_at >= CHECKPOINT_SECONDS:
            self._save()

    def _show(self, message: str) -> None:
        self.job.say(f"{self.job.settings.model}, {message} ({self.job.seconds():.0f} s)")
        self.shown_at = time.monotonic()

    def _save(self) -> None:
        if self.accelerator.is_first:
            parts = {"weights": self.network.state_dict(), "best": self.best, "optimizers": self.optimizers.tensors()}
            checkpoint.save(self.job, parts, asdict(self.progress))
        self.saved_at = time.monotonic()

    def _resume(self) -> None:
        if found := checkpoint.load(self.job):
            parts, progress = found
            self.network.load_state_dict(parts["weights"])
            self.optimizers.load(parts["optimizers"])
            self.best, self.progress = parts["best"], Progress(**progress)
            self._show(f"carrying on from batch {self.progress.batch} of epoch {self.progress.epoch + 1}")
        if self.accelerator.total([bool(found)]) not in ([0], [self.accelerator.count]):
            raise UserError("Only some processes see the checkpoint. Give an --output that all machines share.")
