"""Gradient descent for one member of a neural text model."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from trainer.data.examples import DiskExamples, Examples
from trainer.data.text import Integers, Text
from trainer.models.palate.text.base import TrainingSet
from trainer.models.palate.text.excerpts import excerpts
from trainer.training.accelerator import fast_training
from trainer.training.recipe import rate_share, require_finite

_PROGRESS_SECONDS = 30


def spill(texts: Iterable[Text]) -> DiskExamples:
    """Texts on disk, from which any reviews can be taken."""

    def examples(text: Text) -> Examples:
        nobody = np.zeros(len(text.sentence_counts), np.int64)
        aspects = np.zeros(len(text.sentence_lengths), np.int32)
        return Examples(text, aspects, nobody, nobody, np.zeros((len(nobody), 0), np.float32))

    return DiskExamples(map(examples, texts))


@dataclass
class Descent:
    """Making one seeds PyTorch, so that a member's weights do not depend on what was fitted before it."""

    training_set: TrainingSet
    name: str
    member: int
    members: int
    on_excerpts: bool = False

    def __post_init__(self) -> None:
        self.rows: Integers = np.flatnonzero(self.training_set.folds % self.members != self.member)
        self._random = np.random.default_rng([self.training_set.job.settings.seed, self.member])
        torch.manual_seed(self._random.integers(2**31))

    def base_logits(self) -> Tensor:
        """[steps]: the best guess that reads no text."""
        return torch.from_numpy((self.training_set.steps[self.rows].sum(axis=0) + 0.5) / (len(self.rows) + 1)).logit()

    def run(
        self, network: nn.Module, groups: list[dict[str, Any]], texts: DiskExamples, epochs: int, batch_size: int
    ) -> None:
        """`network` takes a Text to logits, [reviews, steps]. Each of `groups` has parameters and their peak rate."""
        job, accelerator = self.training_set.job, self.training_set.job.accelerator
        if len(self.rows) == 0:
            return
        # The author's leniency explains a part of each rating, which the words then need not. Scoring leaves it out.
        trust = nn.Parameter(torch.ones((), device=accelerator.device))
        groups = [*groups, {"params": [trust], "lr": groups[-1]["lr"]}]
        optimizer = torch.optim.AdamW(groups, weight_decay=0.05, fused=True)
        batches = math.ceil(len(self.rows) / batch_size)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: rate_share((step + 0.5) / epochs / batches)
        )
        steps, leniency = (
            torch.from_numpy(of).to(accelerator.device) for of in (self.training_set.steps, self.training_set.leniency)
        )
        title, shown_at = f"{self.name} {self.member + 1} of {self.members}", time.monotonic()
        with fast_training(network):
            for epoch in range(1, epochs + 1):
                losses = []
                for batch in np.array_split(self._random.permutation(self.rows), batches):
                    text = texts.take(batch).text
                    text = excerpts(text, self._random) if self.on_excerpts else text
                    # Without a gradient scaler only bf16 is safe.
                    with torch.autocast(
                        accelerator.device.type, torch.bfloat16, accelerator.mixed_type == torch.bfloat16
                    ):
                        logits = network(text).view(len(batch), -1)
                    logits = logits.float() + trust * leniency[batch, None]
                    loss = functional.binary_cross_entropy_with_logits(logits, steps[batch])
                    losses.append(require_finite(loss.item()))
                    optimizer.zero_grad()
                    loss.backward()
                    optimizer.step()
                    schedule.step()
                    if time.monotonic() - shown_at > _PROGRESS_SECONDS:
                        job.say(f"{title}: epoch {epoch} of {epochs}, {len(losses) / batches:.0%}")
                        shown_at = time.monotonic()
                point = {"epoch": epoch, "train_loss": float(np.mean(losses)), "seconds": job.seconds()}
                job.record(part=self.name, member=self.member, **point)
        job.say(f"{title}: loss {point['train_loss']:.3f}, at {point['seconds']:.0f} s")
