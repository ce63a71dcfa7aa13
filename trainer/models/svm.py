"""The HUAN paper's SVM baselines. They hold the train split's features in memory."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import log_softmax

from schemas.arrays import Float32Array, FloatArray, Int64Array
from schemas.ragged import owners_of
from trainer.data.text import Text
from trainer.folder.reading import ModelFolder, Saved
from trainer.history.store import History
from trainer.models.base import Fit, Model
from trainer.training.job import Job

_UNSEEN_CLASS_MARGIN = -3.0
_SHARPNESSES = np.geomspace(0.25, 16, 121)


class Svm(Model):
    """One class against the rest. Dev chooses the cost, and how sharp a softmax turns margins into probabilities."""

    costs: tuple[float, ...]  # Ascending.

    def __init__(self, weights: dict[str, NDArray[Any]]) -> None:
        self.weights = weights

    @classmethod
    @abstractmethod
    def fit_features(cls, job: Job) -> dict[str, NDArray[Any]]:
        """The weights that `features` needs."""

    @abstractmethod
    def features(self, text: Text) -> sparse.csr_array | Float32Array: ...

    @classmethod
    def fit(cls, job: Job) -> Fit[Self]:
        model = cls(cls.fit_features(job))
        train, classes, dev_classes = model._split_features(job, "train"), job.classes("train"), job.classes("dev")
        if len(dev_classes) == 0:
            cost, sharpness = cls.costs[len(cls.costs) // 2], 2.0
            slopes, intercepts = _fit_margins(train, classes, cost, job)
        else:
            dev, best_loss = model._split_features(job, "dev"), np.inf
            for candidate in cls.costs:
                fitted = _fit_margins(train, classes, candidate, job)
                margins = dev @ fitted[0] + fitted[1]  # [reviews, classes]
                losses = [
                    -log_softmax(margins * s, 1)[np.arange(len(margins)), dev_classes].mean() for s in _SHARPNESSES
                ]
                loss, accuracy = float(min(losses)), float((margins.argmax(axis=1) == dev_classes).mean())
                job.record(cost=candidate, dev_loss=loss, dev_accuracy=accuracy, seconds=job.seconds())
                job.say(f"{job.settings.model}, cost {candidate:g}: dev loss {loss:.3f}, dev accuracy {accuracy:.1%}")
                if loss >= best_loss:
                    break  # Past the best, each fit only takes longer.
                best_loss, cost, sharpness = loss, candidate, _SHARPNESSES[np.argmin(losses)]
                slopes, intercepts = fitted
        model.weights |= {"slopes": slopes * np.float32(sharpness), "intercepts": intercepts * np.float32(sharpness)}
        return Fit(model, summary={"cost": cost})

    def save(self) -> Saved:
        return Saved(weights=self.weights)

    @classmethod
    def restore(cls, folder: ModelFolder) -> Self:
        return cls(folder.weights())

    def probabilities(self, reviews: pa.Table, history: History) -> FloatArray:
        return np.exp(
            log_softmax(self.features(Text.of(reviews)) @ self.weights["slopes"] + self.weights["intercepts"], 1)
        )

    def _split_features(self, job: Job, split: str) -> sparse.csr_array | Float32Array:
        parts = [self.features(text) for text in _texts(job, split)]
        return sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.concatenate(parts)


class Trigram(Svm):
    """TF-IDF of the 1-, 2- and 3-grams that two or more training reviews have."""

    costs = (0.1, 0.3, 1.0, 3.0)

    @classmethod
    def fit_features(cls, job: Job) -> dict[str, NDArray[Any]]:
        found = [keys[counts.indices] for keys, counts in map(_count_ngrams, _texts(job, "train"))]
        keys, reviews = np.unique(np.concatenate(found), return_counts=True)
        kept = reviews >= min(2, reviews.max())
        idf = 1 + np.log((1 + job.dataset.rows("train")) / (1 + reviews[kept]))
        return {"ngrams": keys[kept], "idf": idf.astype(np.float32)}

    def features(self, text: Text) -> sparse.csr_array:
        known, (keys, counts) = self.weights["ngrams"], _count_ngrams(text)
        columns = np.searchsorted(known, keys).clip(max=len(known) - 1)
        idf = np.where(known[columns] == keys, self.weights["idf"][columns], 0)
        values = (1 + np.log(counts.data)) * idf[counts.indices]
        norms = np.sqrt(np.add.reduceat(values**2, counts.indptr[:-1])).clip(min=1e-6)
        values /= np.repeat(norms, np.diff(counts.indptr))
        layout = columns.astype(np.int32)[counts.indices], counts.indptr.astype(np.int32)
        matrix = sparse.csr_array((values, *layout), shape=(counts.shape[0], len(known)))
        matrix.eliminate_zeros()
        return matrix


class AvgWordvec(Svm):
    """The mean of a review's word vectors, at unit length."""

    costs = (0.3, 1.0, 3.0, 10.0)

    @classmethod
    def fit_features(cls, job: Job) -> dict[str, NDArray[Any]]:
        vectors, counts = job.word_vectors(), job.dataset.vocabulary["count"].to_numpy()
        # Common words give all reviews nearly the same mean, unless that is taken out.
        return {"vectors": vectors - (counts @ vectors / max(counts.sum(), 1)).astype(np.float32)}

    def features(self, text: Text) -> Float32Array:
        vectors, starts = self.weights["vectors"], np.append(0, np.cumsum(text.review_lengths))
        ones = np.ones(len(text.tokens), np.float32)
        sums = sparse.csr_array((ones, text.tokens, starts), shape=(len(starts) - 1, len(vectors))) @ vectors
        unit: Float32Array = sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(min=1e-6)
        return unit


def _texts(job: Job, split: str) -> Iterable[Text]:
    return (Text.of(shard) for shard in job.dataset.reviews(split, ["tokens"]) if shard.num_rows)


def _count_ngrams(text: Text) -> tuple[Int64Array, sparse.csr_array]:
    """The distinct n-grams within sentences as ascending numbers, and their counts, [reviews, n-grams]."""
    left = np.repeat(np.cumsum(text.sentence_lengths), text.sentence_lengths) - np.arange(len(text.tokens))
    review = owners_of(text.review_lengths)
    keys, found, owners = np.zeros(len(left), np.int64), [], []
    for place in range(3):
        # Exact below two million words; beyond that, a rare few n-grams share a number.
        keys = keys * (2**21 - 9) + np.roll(text.tokens, -place)
        found.append(keys[left > place])
        owners.append(review[left > place])
    distinct, columns = np.unique(np.concatenate(found), return_inverse=True)
    ones = np.ones(len(columns), np.float32)
    return distinct, sparse.csr_array((ones, (np.concatenate(owners), columns)), shape=(review[-1] + 1, len(distinct)))


def _fit_margins(features: Any, classes: Int64Array, cost: float, job: Job) -> tuple[NDArray[Any], NDArray[Any]]:
    """Slopes [features, classes] and intercepts [classes], for every class of the scale."""
    from sklearn.svm import LinearSVC  # Slow to import, and scoring does without it.

    seen = np.unique(classes)
    slopes = np.zeros((features.shape[1], len(job.dataset.scale)), np.float32)
    intercepts = np.full(len(job.dataset.scale), _UNSEEN_CLASS_MARGIN, np.float32)
    intercepts[seen] = 0
    if len(seen) > 1:
        dual = sparse.issparse(features)  # The faster solver for each, at a tolerance that suits it.
        svm = LinearSVC(C=cost, dual=dual, tol=0.1 if dual else 1e-3, random_state=job.settings.seed)
        svm.fit(features, classes)
        signs = np.array([-1, 1]) if len(seen) == 2 else 1  # Two classes share one margin.
        slopes[:, seen], intercepts[seen] = svm.coef_.T * signs, svm.intercept_ * signs
    return slopes, intercepts
