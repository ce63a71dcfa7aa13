"""What a model is handed to learn from.

A job is a whole training run, or one named part of it, which a single process trains as a task.
"""

import contextlib
import json
import time
import zlib
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch

from schemas import storage
from schemas.arrays import Float32Array, Int64Array
from schemas.cli import say
from schemas.dataset import Dataset
from schemas.digests import json_digest
from schemas.progress import OnProgress, progress_bar
from schemas.stages import Recipe, code_version
from trainer.data.fingerprint import fingerprint
from trainer.history.store import History
from trainer.settings import Settings
from trainer.training import word_vectors
from trainer.training.accelerator import Accelerator


@dataclass
class Job:
    dataset: Dataset
    settings: Settings
    accelerator: Accelerator
    work_folder: str  # Outlives a killed run, and goes when the model is finished.
    vector_folder: str  # Where runs on one dataset share their word vectors.
    overwrite: bool = False  # Start afresh where the work folder holds another run's checkpoint.
    pretrained: str | None = None  # The model that --pretrained came to, if it reads every review.
    name: str = ""  # Of a part of a run.
    on_progress: OnProgress | None = None  # A task reports to whoever runs it, and prints nothing.
    curve: list[dict[str, Any]] = field(default_factory=list)  # The learning curve's points, from `record`.
    _started: float = field(default_factory=time.perf_counter)
    _cpu_started: float = field(default_factory=time.process_time)

    @cached_property
    def history(self) -> History:
        return History.of_train(self.dataset)

    def classes(self, split: str) -> Int64Array:
        """The class of each review of a split, in the dataset's order."""
        ratings = [shard["rating"].to_numpy() for shard in self.dataset.reviews(split, ["rating"])]
        return self.dataset.scale.classes(np.concatenate([np.zeros(0), *ratings]))

    @cached_property
    def recipe(self) -> Recipe:
        """The settings, inputs and code that a checkpoint or a finished part must match to be reused."""
        inputs = {"the dataset": fingerprint(self.dataset), "the pretrained model": self.pretrained}
        return Recipe(asdict(self.settings), inputs, code_version("trainer"))

    @property
    def seed(self) -> int:
        """The run's seed, mixed with this part's name, so that a part does not depend on what ran before it."""
        return self.settings.seed ^ zlib.crc32(self.name.encode())

    @property
    def parts_folder(self) -> str:
        """The folder that this run's parts share. A run with another recipe gets another."""
        run = json_digest(self.recipe.to_json())
        return storage.join(self.work_folder, f"parts-{run}")

    def part(self, name: str, device: torch.device) -> "Job":
        """Return the job of a part that one process trains alone, with its own checkpoint and learning curve."""
        accelerator = replace(self.accelerator, device=device, rank=0, count=1)
        return replace(self, accelerator=accelerator, name=name, curve=[])

    def progress(self, title: str) -> contextlib.AbstractContextManager[OnProgress]:
        """Return a context that yields the function to report progress to. Only the first process shows a bar."""
        if self.on_progress:
            return contextlib.nullcontext(self.on_progress)
        if not self.accelerator.is_first:
            return contextlib.nullcontext(lambda done: None)
        return progress_bar(title)

    def word_vectors(self, width: int | None = None) -> Float32Array:
        """[vocabulary, width], from the source that the settings name. A file brings its own width."""
        return word_vectors.load(
            self.dataset, self.settings, width or self.settings.width, self.vector_folder, self._announce_progress
        )

    def _announce_progress(self, title: str) -> contextlib.AbstractContextManager[OnProgress]:
        self.say(title)
        return self.progress(title)

    def seconds(self) -> float:
        return time.perf_counter() - self._started

    def cpu_seconds(self) -> float:
        return time.process_time() - self._cpu_started

    def carry_on(self, curve: list[dict[str, Any]], seconds: float, cpu_seconds: float) -> None:
        """Replace the learning curve, and count these seconds, which were spent elsewhere or earlier, as this job's."""
        self.curve = curve
        self._started -= seconds
        self._cpu_started -= cpu_seconds

    def say(self, message: str) -> None:
        """Print a message, unless this is a task or one of torchrun's other processes."""
        if self.accelerator.is_first and not self.on_progress:
            say(message)

    def record(self, **point: Any) -> None:
        """Add a point to the learning curve, which can be followed while the run lasts."""
        self.curve.append(point)
        if self.accelerator.is_first and not self.name:
            storage.write_bytes(storage.join(self.work_folder, "curves.jsonl"), self.curve_lines())

    def curve_lines(self) -> bytes:
        return "".join(json.dumps(point) + "\n" for point in self.curve).encode()
