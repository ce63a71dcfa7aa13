"""Cross-fitting for any text model, so that no training review is scored by a model that learnt its rating.

The model is fitted several times, and each fit is a member. Member m never learns from the folds f where f % members ==
m. A score is the model's answer for one threshold of the scale.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from schemas.arrays import BoolArray, Float32Array, Int64Array
from trainer.folder.reading import Saved
from trainer.models.palate.text import catalogue
from trainer.models.palate.text.base import ReviewTexts, TextModel, TrainingSet, prefixed, under
from trainer.models.palate.text.pretrained import Pretrained
from trainer.tone.classifier import Classifier
from trainer.training import tasks
from trainer.training.job import Job
from trainer.training.tasks import Task


@dataclass(frozen=True)
class CrossFitted:
    name: str
    members: int
    is_averaged: bool  # Whether a review that was not trained on gets the mean of all members.
    fitted: Sequence[TextModel]  # One for each member, or one for them all.

    @classmethod
    def tasks(cls, name: str, training_set: TrainingSet, folds: int) -> list[Task]:
        """Return the tasks that fit the named model's members. `folds` is the number of folds."""
        model = catalogue.find(name)
        member_count = _member_count(model, folds)
        return [
            Task(task, partial(_fit, model, training_set, members, member_count), model.cost)
            for task, members in _members_by_task(name, folds).items()
        ]

    @classmethod
    def from_tasks(cls, name: str, folds: int, job: Job) -> Self:
        model = catalogue.find(name)
        fitted = [model.restore(tasks.result(job, task)) for task in _members_by_task(name, folds)]
        return cls(name, _member_count(model, folds), model.is_averaged, fitted)

    def save(self) -> Saved:
        parts = [model.save() for model in self.fitted]
        config = {"name": self.name, "members": self.members, "averaged": self.is_averaged, "config": parts[0].config}
        weights = [prefixed(f"{self.name}/{number}", part.weights) for number, part in enumerate(parts)]
        return Saved(config, {name: values for part in weights for name, values in part.items()})

    @classmethod
    def restore(cls, config: Mapping[str, Any], weights: Mapping[str, NDArray[Any]]) -> Self:
        name, members = config["name"], config["members"]
        model = catalogue.find(name)
        numbers = range(1 if model.fits_members_together else members)
        fitted = [model.restore(Saved(config["config"], under(f"{name}/{number}", weights))) for number in numbers]
        return cls(name, members, config["averaged"], fitted)

    def scores(self, texts: ReviewTexts, folds: Int64Array, is_new: BoolArray) -> Float32Array:
        """[texts, thresholds], each by the member that did not learn from its fold.

        No member has seen a new review's rating, so their mean may be used for it, which is less noisy.
        """
        members = folds % self.members
        if self.is_averaged and is_new.any():
            scores = self._by_all(texts)
            means: Float32Array = scores.sum(axis=1) / np.float32(self.members)
            if is_new.all():
                return means
            out_of_fold = scores[np.arange(len(scores)), members]
            return np.where(is_new[:, None], means, out_of_fold)
        if len(self.fitted) == 1:  # One model holds all the members, and gives all their scores at once.
            return self._by_all(texts)[np.arange(len(texts)), members]
        return self._by_one_each(texts, members)

    def _by_one_each(self, texts: ReviewTexts, members: Int64Array) -> Float32Array:
        """[texts, thresholds], where each text is read only by the member that `members` names."""
        present = np.unique(members).tolist()
        parts = []
        for member in present:
            share = texts if len(present) == 1 else ReviewTexts(texts.table.filter(members == member))
            parts += [self.fitted[member].scores(part)[:, 0] for part in share.parts()]
        # The parts are grouped by member. Put their rows back in the texts' order.
        sorted_by_member = np.argsort(members, kind="stable")
        return np.concatenate(parts)[np.argsort(sorted_by_member)]

    @cached_property
    def _together(self) -> Sequence[TextModel]:
        return self.fitted[0].together(self.fitted)

    def _by_all(self, texts: ReviewTexts) -> Float32Array:
        """Return every member's scores: [texts, members, thresholds]."""
        parts = [np.concatenate([model.scores(part) for model in self._together], axis=1) for part in texts.parts()]
        return np.concatenate(parts)


def give_classifier(models: Sequence[CrossFitted], classifier: Classifier) -> None:
    """Hands the frozen network to the text model that reads with it, whose saved weights leave it out."""
    for model in models:
        for member in model.fitted:
            if isinstance(member, Pretrained):
                member.classifier = classifier


def _member_count(model: type[TextModel], folds: int) -> int:
    return min(model.most_members or folds, folds)


def _members_by_task(name: str, folds: int) -> dict[str, list[int]]:
    """Return the members that each task fits, by the task's name."""
    model = catalogue.find(name)
    members = list(range(_member_count(model, folds)))
    if model.fits_members_together:
        return {name: members}
    return {f"{name}-{member + 1}": [member] for member in members}


def _fit(model: type[TextModel], training_set: TrainingSet, members: list[int], count: int, job: Job) -> Saved:
    left_out_by = training_set.folds % count  # [reviews]: the member that must not learn from each
    used = left_out_by[:, None] != members  # [reviews, members]
    return model.fit(training_set, used, job).save()
