"""What the convolution and the recurrence share: word vectors in, an ordinal loss out, and one member a fold."""

import contextlib
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn

from trainer.data.examples import DiskExamples
from trainer.data.text import Floats, Text
from trainer.model_folder import Saved
from trainer.models.palate.text.base import ReviewTexts, TextModel, TrainingSet, under
from trainer.models.palate.text.descent import Descent, spill
from trainer.models.palate.text.excerpts import epochs_for

State = Mapping[str, Floats]
Scorer = Callable[[Text], Floats]  # To [reviews, steps], as logits.

_BATCH_SIZE = 32


class WordNetwork(nn.Module):
    """`forward` takes a Text to logits, [reviews, steps]."""

    def __init__(self, words: int, word_width: int, steps: int, hidden: int) -> None:
        super().__init__()
        self.words = nn.Parameter(torch.zeros(words, word_width))
        self.level, self.steps = nn.Linear(hidden, 1), nn.Linear(hidden, steps)
        self.steps.weight.data *= 0.1  # The steps start out moving together.

    def judge(self, hidden: Tensor) -> Tensor:
        logits: Tensor = self.level(hidden) + self.steps(hidden)
        return logits


@dataclass(frozen=True)
class Plan:
    name: str
    network: Callable[[int, int, int], WordNetwork]  # From the words, their width and the steps.
    words: int  # The commonest. All others are unknown.
    word_width: int
    learning_rate: float
    tokens_to_see: int


class WordModel(TextModel):
    plan: ClassVar[Plan]
    is_averaged = False  # All five members would double the time of one prediction, for 0.005 in log loss.

    def __init__(self, states: list[State]) -> None:
        self._states, self._scorers = states, [self._scorer(state) for state in states]

    @abstractmethod
    def _scorer(self, state: State) -> Scorer: ...

    @classmethod
    def fit(cls, training_set: TrainingSet) -> Self:
        job = training_set.job
        vectors = torch.from_numpy(job.word_vectors(min(job.settings.width, cls.plan.word_width))[: cls.plan.words])
        with contextlib.closing(spill(shard.text for shard in training_set.texts("tokens"))) as texts:
            return cls([cls._train(training_set, member, texts, vectors) for member in range(cls.member_count)])

    @classmethod
    def restore(cls, saved: Saved) -> Self:
        return cls([under(str(member), saved.weights) for member in range(cls.member_count)])

    def save(self) -> Saved:
        states = enumerate(self._states)
        return Saved(weights={f"{member}/{name}": state[name] for member, state in states for name in state})

    def scores(self, texts: ReviewTexts, member: int | None = None) -> Floats:
        chosen = self._scorers if member is None else [self._scorers[member]]
        return np.stack([score(texts.text) for score in chosen], axis=1)

    @classmethod
    def _train(cls, training_set: TrainingSet, member: int, texts: DiskExamples, vectors: Tensor) -> State:
        settings, plan = training_set.job.settings, cls.plan
        descent = Descent(training_set, plan.name, member, cls.member_count, on_excerpts=True)
        network = plan.network(len(vectors), vectors.shape[1], training_set.steps.shape[1])
        with torch.no_grad():
            network.words[:], network.steps.bias[:] = vectors, descent.base_logits()
        network.to(training_set.job.accelerator.device)
        groups = [{"params": network.parameters(), "lr": settings.learning_rate or plan.learning_rate}]
        epochs = settings.epochs or epochs_for(texts.lengths, plan.tokens_to_see)
        descent.run(network, groups, texts, epochs, settings.batch_size or _BATCH_SIZE)
        return state_of(network)


def state_of(network: WordNetwork) -> State:
    return {name: values.cpu().numpy() for name, values in network.state_dict().items()}
