"""Spends a fixed amount of the encoder's time on an input of any size."""

from typing import NamedTuple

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


class ReadPool(NamedTuple):
    embedder: Embedder  # What is to embed this input's clauses from now on.
    sample: Sample  # The clauses that the encoder read.
    kinds: Float32Array  # [the pool's clauses, kinds]: their probabilities, by the embedder


def read_pool(pool: Pool, encoder: Encoder, *, is_whole: bool = True) -> ReadPool:
    """`is_whole` says that the pool holds every clause of the input.

    Its reviews must be numbered at random. The order of its rows changes nothing.
    """
    rows = _distinct_rows(pool)
    texts = pool.take(rows).texts
    costs = np.array([min(len(text.encode()), _LONGEST_BYTES) + _CLAUSE_BYTES for text in texts], np.int64)
    is_small = is_whole and costs.sum() <= SMALL_BYTES
    if not is_small:
        rows = rows[_choose(texts, pool.reviews[rows], costs, encoder)]
        texts = pool.take(rows).texts
    vectors = _read(texts, encoder)
    embedder: Embedder = encoder if is_small else teach(encoder.name, encoder.kinds, texts, vectors)
    kinds = kinds_of(pool, embedder)
    moods = context_moods(kinds, pool.reviews)
    return ReadPool(embedder, Sample.of_rows(pool, rows, vectors, moods[rows]), kinds)


def kinds_of(pool: Pool, embedder: Embedder) -> Float32Array:
    """[clauses, kinds]. A text that recurs is embedded once."""
    places = {text: place for place, text in enumerate(dict.fromkeys(pool.texts))}
    probabilities = embedder.kinds.probabilities(embedder.embed(list(places)))
    return probabilities[[places[text] for text in pool.texts]]


def _read(texts: list[str], encoder: Encoder) -> Float32Array:
    with progress_bar("reading clauses") as show:
        return encoder.embed(texts, show)


def _distinct_rows(pool: Pool) -> Int64Array:
    """One for each text, that of its first review, in the order of the texts' hashes."""
    hashes = np.array([xxhash.xxh3_64_intdigest(text.encode()) for text in pool.texts], np.uint64)
    by_review = np.argsort(pool.reviews, kind="stable")
    return by_review[np.unique(hashes[by_review], return_index=True)[1]]


def _choose(texts: list[str], reviews: Int64Array, costs: Int64Array, encoder: Encoder) -> Int64Array:
    """The first texts, which are random ones; and later ones that a student of those takes for complaints."""
    random_count = int(np.searchsorted(costs.cumsum(), _RANDOM_SHARE * SAMPLE_BYTES))
    random_texts = texts[:random_count]
    scout = teach(encoder.name, encoder.kinds, random_texts, _read(random_texts, encoder), _SCOUT_EPOCHS)
    probabilities = encoder.kinds.states_problem(scout.embed(texts[random_count:]))
    # Drawn by probability, not from the top, which would hold only the problems that the scout already knows.
    # A review's number is its lot. So the first reviews are read most fully, as the search for new problems needs.
    lots = 1 + reviews[random_count:]
    order = random_count + np.argsort(lots / (probabilities**2 + 1e-6), kind="stable")
    likely = order[costs[order].cumsum() <= (1 - _RANDOM_SHARE) * SAMPLE_BYTES]
    return np.append(np.arange(random_count), np.sort(likely))
