"""What the convolution and the recurrence share: word vectors in, and an ordinal loss out.

They give logits that the rating passes each threshold of the scale. A member is one fit, which leaves out a fold.
"""

from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import ClassVar, Self

import numpy as np
import torch
from torch import nn

from schemas.arrays import BoolArray, Float32Array
from trainer.folder.reading import Saved
from trainer.models.palate.text.base import ReviewTexts, TextModel, TrainingSet
from trainer.models.palate.text.excerpts import epochs_for, excerpts
from trainer.models.palate.text.ordinal import OrdinalOutput, OrdinalRegression
from trainer.settings import Settings
from trainer.training import tasks
from trainer.training.job import Job
from trainer.training.loop import Loop
from trainer.training.tasks import Task


@dataclass(frozen=True)
class WordConfig:
    """Each network's values were chosen by dev log loss and time, on the corpora of docs/results.md."""

    words: int  # The commonest. All others are unknown.
    word_width: int
    learning_rate: float
    tokens_to_see: int  # They decide the epochs, unless a flag does.
    batch_size: int = 32
    layers: int = 1

    def under(self, settings: Settings) -> Self:
        """Return this configuration, overridden by any flags that were given. The width can only shrink."""
        return replace(
            self,
            word_width=min(settings.width, self.word_width),
            learning_rate=settings.learning_rate or self.learning_rate,
            batch_size=settings.batch_size or self.batch_size,
        )


class WordNetwork(nn.Module, TextModel):
    """A subclass's `forward` takes a Text to logits, [reviews, thresholds]."""

    defaults: ClassVar[WordConfig]
    output: OrdinalOutput

    def __init__(self, words: int, word_width: int, thresholds: int, layers: int) -> None:
        super().__init__()
        self.words = nn.Parameter(torch.zeros(words, word_width))
        self.config: dict[str, float] = {"layers": layers}

    @classmethod
    def prerequisites(cls, settings: Settings) -> list[Task]:
        width = cls.defaults.under(settings).word_width
        return [Task(f"word-vectors-{width}", partial(_word_vectors, width))]

    @classmethod
    def fit(cls, training_set: TrainingSet, used: BoolArray, job: Job) -> Self:
        """Train one member, from the shared word vectors, on excerpts of the reviews that `used` marks."""
        config = cls.defaults.under(job.settings)
        rows = np.flatnonzero(used)
        text = training_set.texts().text
        (vector_task,) = cls.prerequisites(job.settings)
        vectors = tasks.result(job, vector_task.name).weights["vectors"][: config.words]
        epochs = job.settings.epochs or epochs_for(text.review_lengths, config.tokens_to_see)
        torch.manual_seed(job.seed)
        network = cls(len(vectors), vectors.shape[1], training_set.targets.shape[1], config.layers)
        network.config = asdict(config) | {"words": len(vectors), "word_width": vectors.shape[1], "epochs": epochs}
        network.words.data.copy_(torch.from_numpy(vectors))
        network.output.start_at_base_rates(training_set.targets[rows])
        if len(rows):  # On a tiny dataset a member may have no review, and then stays untrained.
            objective = OrdinalRegression(
                network,
                [{"params": network.parameters(), "lr": config.learning_rate}],
                lambda batch, random: excerpts(text.take(batch), random),
                training_set=training_set,
                rows=rows,
                job=job,
                epochs=epochs,
                batch_size=config.batch_size,
            )
            if job.accelerator.device.type == "cpu":  # Products this small take longer in bf16.
                job.accelerator = replace(job.accelerator, mixed_type=None)
            Loop(objective, job).run()
        return network.cpu().eval()

    def scores(self, texts: ReviewTexts) -> Float32Array:
        with torch.inference_mode():
            logits = self(texts.text)  # [texts, thresholds], or [members, texts, thresholds] for stacked members
        scores: Float32Array = logits.view(-1, *logits.shape[-2:]).transpose(0, 1).numpy()
        return scores

    def save(self) -> Saved:
        return Saved(self.config, {name: values.numpy() for name, values in self.state_dict().items()})

    @classmethod
    def restore(cls, saved: Saved) -> Self:
        words, word_width = saved.weights["words"].shape
        thresholds = len(saved.weights["output.thresholds.bias"])  # Each has one bias.
        network = cls(words, word_width, thresholds, saved.config["layers"])
        network.load_state_dict({name: torch.tensor(values) for name, values in saved.weights.items()})
        network.config = saved.config
        return network.eval()


def _word_vectors(width: int, job: Job) -> Saved:
    return Saved(weights={"vectors": job.word_vectors(width)})
