"""Prepares reviews for the search for new problems: labels their known problems, and fingerprints their complaints.

A complaint is a clause that states a problem. The encoder is the pretrained sentence encoder. A student is a faster,
word-based model that was taught to imitate it. Each has a head, `kinds`, which tells from an embedding what kind of
clause it is. A tone runs from -1, a complaint, to 1.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schemas.arrays import BoolArray, Float32Array, Int64Array
from schemas.progress import progress_bar
from trainer.novelty.fingerprints import Fingerprints, fingerprint
from trainer.opinions.classifier import ProblemClassifier
from trainer.opinions.embedder import Embedder
from trainer.tone.clauses import Clauses
from trainer.tone.model import QuickTone

# Tuned on the faults that benchmarks/planted_faults.toml marks for it.
# By these a student spares the encoder 60% of a hotel's text, and loses one planted clause in fourteen.
_MOST_TONE = 0.05
_LEAST_PROBABILITY = 0.2  # That a clause states a problem.


@dataclass(frozen=True)
class ReadReviews:
    clauses: Clauses
    fingerprints: Fingerprints
    complaints: Int64Array  # The numbers of the clauses that have a fingerprint.
    vectors: Float32Array  # [complaints, width]: the encoder's embeddings
    encoded: Int64Array  # The clauses that the encoder read, complaints or not.

    @property
    def complaint_texts(self) -> list[str]:
        return list(self.clauses.texts.take(self.complaints).to_pylist())


@dataclass(frozen=True)
class ReviewReader:
    """A student gives no meaning to a word that it never met, so fingerprints are always the encoder's."""

    embedder: Embedder  # That of the sentence rows: the encoder, or its student.
    encoder: Embedder
    classifier: ProblemClassifier
    tone: QuickTone

    def read(self, reviews: pa.Table, clauses: Clauses) -> ReadReviews:
        """Label the reviews' known problems, and fingerprint their complaints. `clauses` are those of the `reviews`.

        The embedder reads every clause. The encoder, which is slow, reads only those that may be complaints, and has
        the last word on which are.
        """
        texts = clauses.texts.to_pylist()
        with progress_bar("reading clauses for new problems") as show:
            vectors = self.embedder.embed(texts, show)
        tones = self.tone.of(reviews, clauses, self.embedder.kinds.probabilities(vectors))
        labels = self.classifier.label(texts, vectors, tones)  # [clauses, problems]

        may_complain = self.embedder.kinds.states_problem(vectors) >= _LEAST_PROBABILITY
        is_no_praise = np.nan_to_num(tones) <= _MOST_TONE  # An unknown tone counts as neutral.
        encoded = np.flatnonzero(may_complain & is_no_praise)
        with progress_bar("reading complaints for new problems") as show:
            meanings = self.encoder.embed([texts[row] for row in encoded], show)
        is_complaint = self.encoder.kinds.states_problem(meanings) >= _LEAST_PROBABILITY
        complaints, meanings = encoded[is_complaint], meanings[is_complaint]

        review_of_clause = clauses.reviews
        vocabulary = self.classifier.space.vocabulary  # It has the words' IDFs.
        fingerprints = Fingerprints(
            user_ids=reviews["user_id"],
            languages=np.array(reviews["language"].to_pylist(), np.str_),
            lengths=np.bincount(review_of_clause, pc.utf8_length(clauses.texts), len(reviews)).astype(np.int64),
            problems=_by_review(labels, review_of_clause, len(reviews)),
            owners=review_of_clause[complaints],
            points=fingerprint([texts[row] for row in complaints], meanings, vocabulary),
        )
        return ReadReviews(clauses, fingerprints, complaints, meanings, encoded)


def _by_review(labels: BoolArray, owners: Int64Array, count: int) -> BoolArray:
    """Turn [clauses, problems] labels into [reviews, problems] ones. `owners` has each clause's review."""
    has_problem = np.zeros((count, labels.shape[1]), np.bool_)
    clauses, problems = labels.nonzero()
    has_problem[owners[clauses], problems] = True
    return has_problem
