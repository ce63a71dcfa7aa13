"""The default model: text models that do not know the author, and a head that reads the author's history.

The text models are cross-fitted by folds of authors, so no review is scored by one that saw its rating. The head is a
small network over their scores. The history is the other rated reviews of an author or an item, with notes in place of
their text. A leniency is how generously an author rated their other reviews. The judge tells a score that the writer
states, such as "8/10", from a date. A side is the id by which history is looked up: the author's or the item's.
"""

import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any, Self

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from torch import Tensor

from schemas.arrays import Float32Array, FloatArray
from schemas.errors import UserError
from schemas.scale import RatingScale
from trainer.folder.reading import ModelFolder, Saved
from trainer.history.folds import Folds
from trainer.history.leniency import leniencies
from trainer.history.lookup import HistoryRows
from trainer.history.store import NO_ROW, History
from trainer.models.abilities import Explanation
from trainer.models.base import Fit, Model
from trainer.models.palate import evidence, guard, held_out, text_training
from trainer.models.palate.ensemble import TextEnsemble, TextScores
from trainer.models.palate.evidence import Evidence
from trainer.models.palate.head import Head
from trainer.models.palate.head_training import fit_head, fit_temperature
from trainer.models.palate.parts import in_parts
from trainer.models.palate.stated.judge import Judge
from trainer.models.palate.text import catalogue
from trainer.models.palate.text.base import prefixed, under
from trainer.models.palate.text.cross_fitting import CrossFitted, give_classifier
from trainer.tone.classifier import Classifier
from trainer.training import tasks
from trainer.training.job import Job
from trainer.training.tasks import Task

_SIDES = {"user_id": "author", "item_id": "item"}
_DEV_REVIEWS = 20_000  # Ample to fit one number.


class Palate(Model):
    trains_in_parallel = learns_tone = True

    def __init__(self, ensemble: TextEnsemble, head: Head, scale: RatingScale, sides: list[str]) -> None:
        """`sides` are those of user_id and item_id of which training showed the head some history."""
        self.ensemble, self.head, self.scale, self.sides = ensemble, head, scale, sides

    @classmethod
    def fit(cls, job: Job) -> Fit[Self]:
        """Fit the text models, then the head on their out-of-fold scores, then the temperature on dev."""
        folds, leniency, finished = _run_tasks(job)
        tasks.add_to_account(job, finished)
        job.say(f"fitting the head on out-of-fold scores ({job.seconds():.0f} s)")
        head, history = fit_head(text_training.out_of_fold_scores(job), job.history, leniency, job)
        sides = [side for side in _SIDES if _has_repeats(history.stored[side])]
        model = cls(text_training.fitted_ensemble(job, catalogue.chosen(job), folds), head, job.dataset.scale, sides)
        held_out_scores = held_out.scores_by_shard(job)
        model._calibrate(job, held_out_scores, history)
        # Dev's and test's texts are scored already, so their predictions need only the head.
        shortcuts = {shard: partial(model._probabilities_given, scores) for shard, scores in held_out_scores.items()}
        return Fit(model, history, summary={"temperature": float(head.temperature)}, shortcuts=shortcuts)

    @classmethod
    def assist(cls, job: Job) -> None:
        """Take a share of the tasks, in a process other than the one that runs `fit`."""
        _run_tasks(job)

    def save(self) -> Saved:
        """Return all the parts' weights, each under its part's prefix. The text models add theirs themselves."""
        text_models, folds = [model.save() for model in self.ensemble.models], self.ensemble.folds
        config = {"text_models": [saved.config for saved in text_models], "folds": folds.config, "sides": self.sides}
        weights = {name: values for saved in text_models for name, values in saved.weights.items()}
        weights |= prefixed("judge", self.ensemble.judge.arrays)
        weights |= prefixed("head", {name: values.numpy() for name, values in self.head.state_dict().items()})
        weights |= prefixed("folds", folds.arrays)
        return Saved(config, weights)

    @classmethod
    def restore(cls, folder: ModelFolder) -> Self:
        config, weights = folder.config, folder.weights()
        models = [CrossFitted.restore(model_config, weights) for model_config in config["text_models"]]
        classifier = Classifier.restore(folder) if folder.has_pretrained else None
        if classifier:
            give_classifier(models, classifier)
        state = {name: torch.tensor(values) for name, values in under("head", weights).items()}
        score_count = len(state["features.means"]) - 1  # There is a mean for each text score, and one for the length.
        head = Head(score_count, folder.scale.values, has_pretrained=folder.has_pretrained).eval()
        head.load_state_dict(state)
        folds = Folds.restore(config["folds"], under("folds", weights))
        ensemble = TextEnsemble(models, Judge.restore(under("judge", weights)), folds, folder.vocabulary)
        model = cls(ensemble, head, folder.scale, config["sides"])
        model.pretrained = classifier
        return model

    @property
    def reads_history(self) -> bool:
        return True

    def probabilities(self, reviews: pa.Table, history: History) -> FloatArray:
        logits = [self._logits(self.ensemble.read(part), part, history) for _, part in in_parts(reviews)]
        return torch.cat(logits).softmax(1).numpy()

    def history_notes(self, reviews: pa.Table) -> dict[str, NDArray[Any]]:
        """Return the columns that the history keeps of these reviews in place of their text."""
        parts = [self.ensemble.read(part, own_fold_only=True) for _, part in in_parts(reviews)]
        text_scores = TextScores.joined(parts)
        return evidence.notes(text_scores, self.head.text_probabilities(text_scores))

    def explain(self, reviews: pa.Table, history: History) -> Explanation:
        """Predict REVIEWS rows three times: from the text alone, with the item's history, and with the author's too.

        The last is what `probabilities` gives. The effect is how far the author's history moves the expected rating.
        """
        columns = []
        for _, part in in_parts(reviews):
            text_scores = self.ensemble.read(part)
            history_rows = self._history_rows(part, text_scores, history)
            stages = (history_rows.without_author().without_item(), history_rows.without_author(), history_rows)
            answers = [self._head_logits(text_scores, known, history).softmax(1).numpy() for known in stages]
            history_lengths = (history_rows.by_author != NO_ROW).sum(axis=1)
            columns.append((*answers, history_lengths))
        text_only, without_author, full, lengths = map(np.concatenate, zip(*columns, strict=True))
        effect = np.where(lengths > 0, (full - without_author) @ np.array(self.scale.values), 0)
        return Explanation(text_only, without_author, full, effect, lengths)

    def check_history(self, rated: pa.Table) -> None:
        """Warn of history by author or by item that the model never learnt to use. Stop if it can use none of it."""
        given = [side for side in _SIDES if rated[side].null_count < rated.num_rows]
        unusable = [side for side in given if side not in self.sides]
        if not unusable:
            return
        names = " or ".join(_SIDES[side] for side in unusable)
        message = (
            f"This model cannot use history by {names}: no {names} had two reviews in its training split. "
            "Leave the history out, or train on reviews that include such histories."
        )
        if unusable == given:
            raise UserError(message)
        warnings.warn(message, stacklevel=1)

    def _probabilities_given(self, text_scores: TextScores, reviews: pa.Table, history: History) -> FloatArray:
        """As `probabilities`, for reviews that the text models have already read."""
        logits = [self._logits(text_scores.take(rows), part, history) for rows, part in in_parts(reviews)]
        return torch.cat(logits).softmax(1).numpy()

    def _logits(self, text_scores: TextScores, reviews: pa.Table, history: History) -> Tensor:
        return self._head_logits(text_scores, self._history_rows(reviews, text_scores, history), history)

    def _history_rows(self, reviews: pa.Table, text_scores: TextScores, history: History) -> HistoryRows:
        history_rows = HistoryRows.find(reviews, text_scores.folds, history)
        return history_rows if "user_id" in self.sides else history_rows.without_author()

    def _head_logits(self, text_scores: TextScores, history_rows: HistoryRows, history: History) -> Tensor:
        """Run the head. Where an author is unusually harsh or generous, make sure the answer moves their way."""
        with torch.inference_mode():
            known = Evidence.gather(history_rows, text_scores, history, self.scale)
            levels = self.head.history.levels  # [classes]: the ratings, mapped onto -2 to 2
            logits: Tensor = self.head(text_scores, known)
            tilt = guard.least_tilt(known, levels)  # [reviews]: how far each must move; 0 for a usual author
            if tilt.numpy().any():
                without_author = self._head_logits(text_scores, history_rows.without_author(), history)
                logits = guard.guarded(logits, without_author, tilt, levels)
        return logits

    def _calibrate(self, job: Job, text_scores: Mapping[str, TextScores], history: History) -> None:
        """Fits the temperature on dev, or on evenly spaced reviews of a large one."""
        stride = job.dataset.rows("dev") // _DEV_REVIEWS + 1
        shards, logits, ratings = job.dataset.shards("dev"), [], []
        for shard, reviews in zip(shards, job.dataset.scan(shards, None, "calibrating on dev"), strict=True):
            sample = np.arange(0, reviews.num_rows, stride)
            for rows, part in in_parts(reviews.take(sample)):
                logits.append(self._logits(text_scores[shard].take(sample[rows]), part, history))
                ratings.append(part["rating"].to_numpy())
        if logits:
            self.head.temperature = fit_temperature(torch.cat(logits), self.scale.classes(np.concatenate(ratings)))


def _run_tasks(job: Job) -> tuple[Folds, Float32Array, list[Task]]:
    """Every process of a run works out the same folds and leniencies. They then divide the tasks between them.

    Gives the folds, train's leniencies and the finished training tasks.
    """
    text_model_names, history = catalogue.chosen(job), job.history
    with job.progress("dealing authors into folds") as show:
        folds = Folds.fit(history.stored)
        show(0.5)
        fold_numbers = folds.of(history.stored)
    leniency = leniencies(history.stored_layer, job.dataset.scale, fold_numbers, by_time=history.by_time)
    finished = text_training.run_tasks(job, text_model_names, folds, leniency)
    held_out.run_tasks(job, text_model_names, folds)
    return folds, leniency, finished


def _has_repeats(ids: pa.ChunkedArray) -> bool:
    named = ids.drop_null()
    return len(named.unique()) < len(named)
