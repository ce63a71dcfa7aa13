"""Spends a fixed amount of the encoder's time on an input of any size."""

import numpy as np
import xxhash

from schemas.arrays import Float32Array, Int64Array
from schemas.progress import progress_bar
from trainer.opinions.embedder import Embedder
from trainer.opinions.encoder import Encoder
from trainer.opinions.gate import context_moods
from trainer.opinions.sample import Pool, Sample
from trainer.opinions.teaching import teach

# In bytes of UTF-8, of which a token has about four in most scripts. One core with bf16 reads 25,000 a second.
SMALL_BYTES = 1_500_000  # So much is read whole.
SAMPLE_BYTES = 800_000  # With more, a run on hotel reviews takes over twice as long as one without problems.
_CLAUSE_BYTES = 10  # What a clause costs beside its text: two marks, and padding.
_LONGEST_BYTES = 400  # About as much as the encoder reads of one.
_RANDOM_SHARE = 0.5  # Of the sample. The rest goes to likely complaints.
_SCOUT_EPOCHS = 3


def read_pool(pool: Pool, encoder: Encoder, *, is_whole: bool = True) -> tuple[Embedder, Sample]:
    """What is to embed this input's clauses from now on, and the clauses that the encoder read.

    `is_whole` says that the pool holds every clause of the input. The order of its rows changes nothing.
    """
    rows = _distinct_rows(pool)
    texts = pool.take(rows).texts
    costs = np.array([min(len(text.encode()), _LONGEST_BYTES) + _CLAUSE_BYTES for text in texts], np.int64)
    if is_whole and costs.sum() <= SMALL_BYTES:
        vectors = _read(texts, encoder)
        moods = _moods(pool, texts, encoder.kinds.probabilities(vectors))
        return encoder, Sample.of_rows(pool, rows, vectors, moods[rows])

    rows = rows[_choose(texts, costs, encoder)]
    chosen = pool.take(rows).texts
    vectors = _read(chosen, encoder)
    student = teach(encoder.name, encoder.kinds, chosen, vectors)
    moods = _moods(pool, texts, student.kinds.probabilities(student.embed(texts)))
    return student, Sample.of_rows(pool, rows, vectors, moods[rows])


def _read(texts: list[str], encoder: Encoder) -> Float32Array:
    with progress_bar("reading clauses") as show:
        return encoder.embed(texts, show)


def _moods(pool: Pool, distinct_texts: list[str], kind_probabilities: Float32Array) -> Float32Array:
    places = {text: place for place, text in enumerate(distinct_texts)}
    return context_moods(kind_probabilities[[places[text] for text in pool.texts]], pool.reviews)


def _distinct_rows(pool: Pool) -> Int64Array:
    """One for each text, that of its first review, in the order of the texts' hashes."""
    hashes = np.array([xxhash.xxh3_64_intdigest(text.encode()) for text in pool.texts], np.uint64)
    by_review = np.argsort(pool.reviews, kind="stable")
    return by_review[np.unique(hashes[by_review], return_index=True)[1]]


def _choose(texts: list[str], costs: Int64Array, encoder: Encoder) -> Int64Array:
    """The first texts, which are random ones; and later ones that a student of those takes for complaints."""
    random_count = int(np.searchsorted(costs.cumsum(), _RANDOM_SHARE * SAMPLE_BYTES))
    random_texts = texts[:random_count]
    scout = teach(encoder.name, encoder.kinds, random_texts, _read(random_texts, encoder), _SCOUT_EPOCHS)
    probabilities = encoder.kinds.states_problem(scout.embed(texts[random_count:]))
    # Drawn by probability, not from the top, which would hold only the problems that the scout already knows.
    draws = np.random.default_rng(0).exponential(size=len(probabilities))
    order = random_count + np.argsort(draws / (probabilities**2 + 1e-6))
    likely = order[costs[order].cumsum() <= (1 - _RANDOM_SHARE) * SAMPLE_BYTES]
    return np.append(np.arange(random_count), np.sort(likely))
