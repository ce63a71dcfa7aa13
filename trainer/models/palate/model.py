"""The default model: text models that do not know the author, and a head that reads the author's history."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from torch import Tensor

from schemas.errors import UserError
from schemas.scale import RatingScale
from trainer.data.history import History
from trainer.model_folder import ModelFolder, Saved
from trainer.models.base import Fit, Model
from trainer.models.palate import evidence, guard
from trainer.models.palate.evidence import Evidence, Links
from trainer.models.palate.folds import Folds
from trainer.models.palate.head import Head
from trainer.models.palate.head_training import fit_head, fit_temperature
from trainer.models.palate.reader import Reader, Reading, short_keys
from trainer.models.palate.text import catalogue
from trainer.models.palate.text.base import Floats, Lesson, under
from trainer.training.job import Job

_SIDES = {"user_id": "author", "item_id": "item"}
_REVIEWS_AT_ONCE = 512
_DEV_REVIEWS = 20_000  # Ample to fit one number.


@dataclass(frozen=True)
class Explanation:
    """Probabilities, each [reviews, classes], as more becomes known."""

    text_only: Floats
    without_author: Floats  # With the item's history.
    full: Floats
    history_effect: NDArray[np.float64]  # [reviews]: how far the author's history moved the expected rating
    history_lengths: NDArray[np.int64]  # [reviews]: how many of the author's reviews were read


class Palate(Model):
    def __init__(self, reader: Reader, head: Head, scale: RatingScale, sides: list[str]) -> None:
        """`sides` are those of user_id and item_id of which training showed the head some history."""
        self.reader, self.head, self.scale, self.sides = reader, head, scale, sides

    @classmethod
    def fit(cls, job: Job) -> Fit[Self]:
        scale, train = job.dataset.scale, job.history.stored
        folds = Folds.fit(train)
        numbers = folds.of(train)
        leniency = evidence.leniency(job.history, scale, numbers)
        lesson = Lesson.of(job, numbers, leniency)
        reader = Reader(catalogue.fit(lesson), folds, np.unique(short_keys(train)))
        job.say("fitting the head on out-of-fold scores")
        reading = Reading.joined([reader.read(part) for part in _parts_of(job, "train")])
        head, notes = fit_head(reading, job.history, leniency, scale, job.settings.seed)
        model = cls(reader, head, scale, [side for side in _SIDES if _repeats(train[side])])
        model._calibrate(job, job.history.with_notes(notes))
        return Fit(model, notes, {"temperature": float(head.temperature)})

    def save(self) -> Saved:
        text = catalogue.save(self.reader.models)
        config = {"text": text.config, "spread": self.reader.folds.spread, "sides": self.sides}
        head = {f"head/{name}": values.numpy() for name, values in self.head.state_dict().items()}
        return Saved(config, {**text.weights, **head, "trained_keys": self.reader.trained_keys})

    @classmethod
    def restore(cls, folder: ModelFolder) -> Self:
        config, weights = folder.config, folder.weights()
        models = catalogue.restore(config["text"], weights)
        state = {name: torch.tensor(values) for name, values in under("head", weights).items()}
        head = Head(len(state["features.means"]) - 1, folder.scale.values).eval()
        head.load_state_dict(state)
        reader = Reader(models, Folds(tuple(config["spread"])), weights["trained_keys"])
        return cls(reader, head, folder.scale, config["sides"])

    @property
    def reads_history(self) -> bool:
        return True

    def probabilities(self, reviews: pa.Table, history: History) -> NDArray[np.floating]:
        return torch.cat([self._logits(part, history) for part in _parts(reviews)]).softmax(1).numpy()

    def history_notes(self, reviews: pa.Table) -> dict[str, NDArray[Any]]:
        self._require_use_for(reviews)
        reading = Reading.joined([self.reader.read(part, own_fold_only=True) for part in _parts(reviews)])
        return evidence.notes(reading, self.head.text_probabilities(reading))

    def sentence_scores(self, reviews: pa.Table) -> NDArray[np.float64]:
        """[sentences], review after review: the rating that each sentence suggests, read alone."""
        scores = [self.reader.sentence_scores(part, self.scale) for part in _parts(reviews)]
        return np.concatenate([np.zeros(0), *scores])

    def explain(self, reviews: pa.Table, history: History) -> Explanation:
        """For one or more REVIEWS rows. `full` is what `probabilities` gives."""
        columns = []
        for part in _parts(reviews):
            reading = self.reader.read(part)
            links = self._links(part, reading, history)
            stages = (links.without_author().without_item(), links.without_author(), links)
            answers = [self._judge(reading, known, history).softmax(1).numpy() for known in stages]
            columns.append((*answers, (links.by_author >= 0).sum(axis=1)))
        text_only, without_author, full, lengths = map(np.concatenate, zip(*columns, strict=True))
        effect = np.where(lengths > 0, (full - without_author) @ np.array(self.scale.values), 0)
        return Explanation(text_only, without_author, full, effect, lengths)

    def _require_use_for(self, rated: pa.Table) -> None:
        named = [side for side in _SIDES if rated[side].null_count < rated.num_rows]
        if unused := " or ".join(_SIDES[side] for side in named if side not in self.sides):
            message = (
                f"This model cannot use history by {unused}: no {unused} had two reviews in its training split. "
                "Leave the history out, or train on reviews that include such histories."
            )
            if not set(named) & set(self.sides):
                raise UserError(message)
            warnings.warn(message, stacklevel=1)

    def _logits(self, reviews: pa.Table, history: History) -> Tensor:
        reading = self.reader.read(reviews)
        return self._judge(reading, self._links(reviews, reading, history), history)

    def _links(self, reviews: pa.Table, reading: Reading, history: History) -> Links:
        links = Links.find(reviews, reading.folds, history)
        return links if "user_id" in self.sides else links.without_author()

    def _judge(self, reading: Reading, links: Links, history: History) -> Tensor:
        with torch.inference_mode():
            known, levels = Evidence.gather(links, reading, history, self.scale), self.head.history.levels
            logits: Tensor = self.head(reading, known)
            if (tilt := guard.least_tilt(known, levels)).any():
                without_author = self._judge(reading, links.without_author(), history)
                logits = guard.guarded(logits, without_author, tilt, levels)
        return logits

    def _calibrate(self, job: Job, history: History) -> None:
        every = job.dataset.rows("dev") // _DEV_REVIEWS + 1
        logits, ratings = [], []
        for part in _parts_of(job, "dev"):
            sample = part.take(np.arange(0, part.num_rows, every))
            logits.append(self._logits(sample, history))
            ratings.append(sample["rating"].to_numpy())
        if logits:
            self.head.temperature = fit_temperature(torch.cat(logits), self.scale.classes(np.concatenate(ratings)))


def _parts(reviews: pa.Table) -> Iterator[pa.Table]:
    return (reviews.slice(start, _REVIEWS_AT_ONCE) for start in range(0, reviews.num_rows, _REVIEWS_AT_ONCE))


def _parts_of(job: Job, split: str) -> Iterator[pa.Table]:
    return (part for shard in job.dataset.reviews(split) for part in _parts(shard))


def _repeats(ids: pa.ChunkedArray) -> bool:
    named = ids.drop_null()
    return len(named.unique()) < len(named)
