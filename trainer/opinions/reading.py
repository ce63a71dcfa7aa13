"""Embeds an input's clauses, in a fixed amount of the sentence encoder's time whatever the input's size.

The *pool* is the clauses to choose from, and the *sample* is those that the encoder embeds, or *reads*. A small input
is read whole. Of a large one only a sample is read, on which a fast *student* learns to imitate the encoder.
"""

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
_CLAUSE_BYTES = 10  # What a clause costs beside its text: two special tokens, and padding.
_LONGEST_BYTES = 400  # About as much as the encoder reads of one.
_RANDOM_SHARE = 0.5  # Of the sample. The rest goes to likely complaints.
_SCOUT_EPOCHS = 3


class ReadPool(NamedTuple):
    embedder: Embedder  # What is to embed this input's clauses from now on.
    sample: Sample  # The clauses that the encoder read.
    kinds: Float32Array  # [the pool's clauses, kinds]: their probabilities, by the embedder


def read_pool(pool: Pool, encoder: Encoder, *, is_whole: bool = True) -> ReadPool:
    """Embed the pool, or a sample of it and then teach a student. `is_whole` says that it holds all the input.

    The pool's reviews must be numbered at random. The order of its rows changes nothing.
    """
    rows = _distinct_rows(pool)
    texts = pool.take(rows).texts
    # What each takes of the encoder's time, in bytes.
    costs = np.array([min(len(text.encode()), _LONGEST_BYTES) + _CLAUSE_BYTES for text in texts], np.int64)
    is_small = is_whole and costs.sum() <= SMALL_BYTES
    if not is_small:
        rows = rows[_choose_sample(texts, pool.reviews[rows], costs, encoder)]
        texts = pool.take(rows).texts
    vectors = _read(texts, encoder)
    embedder: Embedder = encoder if is_small else teach(encoder.name, encoder.kinds, texts, vectors)
    kinds = kinds_of(pool, embedder)
    moods = context_moods(kinds, pool.reviews)  # How much the rest of each clause's review praises or complains.
    return ReadPool(embedder, Sample.of_rows(pool, rows, vectors, moods[rows]), kinds)


def kinds_of(pool: Pool, embedder: Embedder) -> Float32Array:
    """Return how likely each clause is to be of each kind, [clauses, KINDS]. A text that recurs is embedded once."""
    places = {text: place for place, text in enumerate(dict.fromkeys(pool.texts))}
    probabilities = embedder.kinds.probabilities(embedder.embed(list(places)))
    return probabilities[[places[text] for text in pool.texts]]


def _read(texts: list[str], encoder: Encoder) -> Float32Array:
    with progress_bar("reading clauses") as show:
        return encoder.embed(texts, show)


def _distinct_rows(pool: Pool) -> Int64Array:
    """Return one row for each distinct text, that of its first review. They are ordered by hash, so at random."""
    hashes = np.array([xxhash.xxh3_64_intdigest(text.encode()) for text in pool.texts], np.uint64)
    by_review = np.argsort(pool.reviews, kind="stable")
    _, firsts = np.unique(hashes[by_review], return_index=True)
    return by_review[firsts]


def _choose_sample(texts: list[str], reviews: Int64Array, costs: Int64Array, encoder: Encoder) -> Int64Array:
    """Return the places of the `texts` that the encoder is to read, within SAMPLE_BYTES of their `costs`.

    The texts are in random order, and the first ones are taken as they come. A quick student of those, the scout, then
    picks likely complaints among the rest. `reviews` has the number of each text's review.
    """
    random_count = int(np.searchsorted(costs.cumsum(), _RANDOM_SHARE * SAMPLE_BYTES))
    random_texts = texts[:random_count]
    scout = teach(encoder.name, encoder.kinds, random_texts, _read(random_texts, encoder), _SCOUT_EPOCHS)
    probabilities = encoder.kinds.states_problem(scout.embed(texts[random_count:]))
    # The likeliest alone would hold only the problems that the scout already knows. So this is a weighted random draw
    # (priority sampling): each text has a random number, and those with the lowest number over weight go first.
    # The random number is the review's, as reviews are numbered at random. So the first reviews are read most fully, as
    # the search for new problems needs.
    random_numbers, weights = 1 + reviews[random_count:], probabilities**2 + 1e-6
    order = random_count + np.argsort(random_numbers / weights, kind="stable")
    likely = order[costs[order].cumsum() <= (1 - _RANDOM_SHARE) * SAMPLE_BYTES]
    return np.append(np.arange(random_count), np.sort(likely))
