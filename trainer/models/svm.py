"""The HUAN paper's SVM baselines. They hold the train split's features in memory."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import log_softmax

from schemas.arrays import Float32Array, FloatArray, Int64Array
from schemas.ragged import owners_of
from trainer.data.text import Text
from trainer.data.tfidf import inverse_document_frequencies, tfidf
from trainer.folder.reading import ModelFolder, Saved
from trainer.history.store import History
from trainer.models.base import Fit, Model
from trainer.training.job import Job

_UNSEEN_CLASS_MARGIN = -3.0  # Of a rating that no training review has.
_INVERSE_TEMPERATURES = np.geomspace(0.25, 16, 121)  # Those that dev chooses from.
_INVERSE_TEMPERATURE_WITHOUT_DEV = 2.0
_LONGEST_NGRAM = 3
# An n-gram's key has its tokens as digits in this base. Above two million words, a rare few n-grams share a key.
_KEY_BASE = 2**21 - 9


class _Margins(NamedTuple):
    """A fitted linear SVM."""

    slopes: NDArray[Any]  # [features, classes]
    intercepts: NDArray[Any]  # [classes]


class Svm(Model):
    """A linear SVM for each class against the rest. Dev chooses the cost, and the softmax's temperature."""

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
        """Fit the features and then the SVM. With no dev split, the middle cost and a fixed temperature are used."""
        model = cls(cls.fit_features(job))
        features, classes = model._split_features(job, "train"), job.classes("train")
        if len(job.classes("dev")):
            cost, margins, inverse_temperature = model._tune_on_dev(features, classes, job)
        else:
            cost, inverse_temperature = cls.costs[len(cls.costs) // 2], _INVERSE_TEMPERATURE_WITHOUT_DEV
            margins = _fit_margins(features, classes, cost, job)
        # The temperature is folded into the stored weights, so that they give logits.
        model.weights["slopes"] = margins.slopes * np.float32(inverse_temperature)
        model.weights["intercepts"] = margins.intercepts * np.float32(inverse_temperature)
        return Fit(model, summary={"cost": cost})

    def _tune_on_dev(self, features: Any, classes: Int64Array, job: Job) -> tuple[float, _Margins, float]:
        """Raise the SVM's cost, C, until dev's log loss stops falling. `features` and `classes` are train's.

        Return the best cost, its fit, and the inverse temperature by which its margins best serve as logits.
        """
        dev_features, dev_classes = self._split_features(job, "dev"), job.classes("dev")
        best_loss = np.inf
        for cost in self.costs:
            margins = _fit_margins(features, classes, cost, job)
            scores = dev_features @ margins.slopes + margins.intercepts  # [reviews, classes]
            losses = [_log_loss(scores * factor, dev_classes) for factor in _INVERSE_TEMPERATURES]
            loss, accuracy = min(losses), float((scores.argmax(axis=1) == dev_classes).mean())
            job.record(cost=cost, dev_loss=loss, dev_accuracy=accuracy, seconds=job.seconds())
            job.say(f"{job.settings.model}, cost {cost:g}: dev loss {loss:.3f}, dev accuracy {accuracy:.1%}")
            if loss >= best_loss:
                break  # Past the best, each fit only takes longer.
            best_loss = loss
            best = (cost, margins, _INVERSE_TEMPERATURES[np.argmin(losses)])
        return best

    def save(self) -> Saved:
        return Saved(weights=self.weights)

    @classmethod
    def restore(cls, folder: ModelFolder) -> Self:
        return cls(folder.weights())

    def probabilities(self, reviews: pa.Table, history: History) -> FloatArray:
        logits = self.features(Text.of(reviews)) @ self.weights["slopes"] + self.weights["intercepts"]
        return np.exp(log_softmax(logits, axis=1))

    def _split_features(self, job: Job, split: str) -> sparse.csr_array | Float32Array:
        """Return the features of every review in a split."""
        parts = [self.features(text) for text in _texts(job, split)]
        return sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.concatenate(parts)


class Trigram(Svm):
    """TF-IDF of the 1-, 2- and 3-grams that two or more training reviews have."""

    costs = (0.1, 0.3, 1.0, 3.0)

    @classmethod
    def fit_features(cls, job: Job) -> dict[str, NDArray[Any]]:
        """Return the sorted keys of the n-grams to keep, and the IDF of each."""
        # `counts` is a CSR matrix, so its `indices` name an n-gram's column once for each review that has it.
        once_for_each_review = [keys[counts.indices] for keys, counts in map(_count_ngrams, _texts(job, "train"))]
        keys, review_counts = np.unique(np.concatenate(once_for_each_review), return_counts=True)
        kept = review_counts >= min(2, review_counts.max())  # If no n-gram recurs, all are kept.
        idf = inverse_document_frequencies(review_counts[kept], job.dataset.rows("train"))
        return {"ngrams": keys[kept], "idf": idf}

    def features(self, text: Text) -> sparse.csr_array:
        """Return sublinear TF-IDF at unit length, [reviews, known n-grams]."""
        known = self.weights["ngrams"]
        keys, counts = _count_ngrams(text)
        # Each of the text's n-grams is looked up among the known ones, whose order gives the result's columns.
        columns = np.searchsorted(known, keys).clip(max=len(known) - 1)
        idf = np.where(known[columns] == keys, self.weights["idf"][columns], 0)  # 0 drops an unknown n-gram.
        # The result has the entries of the CSR matrix `counts`, with new values and in new columns.
        ngram_of_entry, review_of_entry = counts.indices, owners_of(np.diff(counts.indptr))
        values = tfidf(counts.data, idf[ngram_of_entry], review_of_entry)
        indices, indptr = columns.astype(np.int32)[ngram_of_entry], counts.indptr.astype(np.int32)
        matrix = sparse.csr_array((values, indices, indptr), shape=(counts.shape[0], len(known)))
        matrix.eliminate_zeros()
        return matrix


class AvgWordvec(Svm):
    """The mean of a review's word vectors, at unit length."""

    costs = (0.3, 1.0, 3.0, 10.0)

    @classmethod
    def fit_features(cls, job: Job) -> dict[str, NDArray[Any]]:
        vectors, counts = job.word_vectors(), job.dataset.vocabulary["count"].to_numpy()
        # Common words give all reviews nearly the same mean, unless that is taken out.
        corpus_mean = counts @ vectors / max(counts.sum(), 1)
        return {"vectors": vectors - corpus_mean.astype(np.float32)}

    def features(self, text: Text) -> Float32Array:
        """Return [reviews, width]. At unit length, the sum of a review's vectors is the same as their mean."""
        vectors = self.weights["vectors"]  # [vocabulary, width]
        offsets = np.append(0, np.cumsum(text.review_lengths))  # Where each review's tokens start, and then the end.
        ones = np.ones(len(text.tokens), np.float32)
        word_counts = sparse.csr_array((ones, text.tokens, offsets), shape=(len(text.review_lengths), len(vectors)))
        sums = word_counts @ vectors
        unit: Float32Array = sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(min=1e-6)
        return unit


def _texts(job: Job, split: str) -> Iterable[Text]:
    return (Text.of(shard) for shard in job.dataset.reviews(split, ["tokens"]) if shard.num_rows)


def _count_ngrams(text: Text) -> tuple[Int64Array, sparse.csr_array]:
    """Return the sorted keys of the n-grams within sentences, and their counts, [reviews, n-grams].

    An n-gram's key is one number, which has its tokens as digits in base _KEY_BASE.
    """
    sentence_ends = np.repeat(np.cumsum(text.sentence_lengths), text.sentence_lengths)
    tokens_left = sentence_ends - np.arange(len(text.tokens))  # In each token's sentence, from that token on.
    review_of_token = owners_of(text.review_lengths)
    keys = np.zeros(len(text.tokens), np.int64)  # Of the n-gram that starts at each token.
    found_keys, found_reviews = [], []
    for n in range(1, _LONGEST_NGRAM + 1):
        keys = keys * _KEY_BASE + np.roll(text.tokens, 1 - n)  # Append the token n - 1 places further on.
        found_keys.append(keys[tokens_left >= n])
        found_reviews.append(review_of_token[tokens_left >= n])
    distinct, columns = np.unique(np.concatenate(found_keys), return_inverse=True)
    rows, ones = np.concatenate(found_reviews), np.ones(len(columns), np.float32)
    review_count = review_of_token[-1] + 1
    return distinct, sparse.csr_array((ones, (rows, columns)), shape=(review_count, len(distinct)))


def _log_loss(logits: FloatArray, classes: Int64Array) -> float:
    return float(-log_softmax(logits, axis=1)[np.arange(len(logits)), classes].mean())


def _fit_margins(features: Any, classes: Int64Array, cost: float, job: Job) -> _Margins:
    """Fit the SVM, with a margin for every class of the scale, even one that `classes` lacks."""
    from sklearn.svm import LinearSVC  # Slow to import, and scoring does without it.

    seen = np.unique(classes)
    slopes = np.zeros((features.shape[1], len(job.dataset.scale)), np.float32)
    intercepts = np.full(len(job.dataset.scale), _UNSEEN_CLASS_MARGIN, np.float32)
    intercepts[seen] = 0
    if len(seen) > 1:
        dual = sparse.issparse(features)  # The faster solver for each, at a tolerance that suits it.
        svm = LinearSVC(C=cost, dual=dual, tol=0.1 if dual else 1e-3, random_state=job.settings.seed)
        svm.fit(features, classes)
        signs = np.array([-1, 1]) if len(seen) == 2 else 1  # For two classes there is one margin, the second's.
        slopes[:, seen], intercepts[seen] = svm.coef_.T * signs, svm.intercept_ * signs
    return _Margins(slopes, intercepts)
