"""Word vectors from summed co-occurrence counts, so that every runner arrives at the same ones.

A context is a common word on one side of another word. Words are rows of the vocabulary, which has the commonest first.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from pipelines.text.analysis import Tokens
from pipelines.text.vocabulary import Vocabulary
from schemas import tables
from schemas.arrays import BoolArray, FloatArray, IntArray
from schemas.library import library
from schemas.ragged import owners_of

# These were set along with the coefficients of guarded.py, with benchmarks.aspect_labels.
_WORDS = 12_000  # So many of the commonest words get a vector.
_CONTEXTS = 3_000  # It is made of how often so many of the commonest words stand to their left and to their right.
_WINDOW = 2  # A narrow window groups words by kind (salmon, pasta), a wide one by topic (salmon, ordered).
_WIDTH = 96
_NOUN_SHARE_SMOOTHING = 2  # In uses.

CONTEXT_SMOOTHING_POWER = 0.75  # As in word2vec. Without it, rare contexts would dominate.


@dataclass(frozen=True)
class ContextCounts:
    neighbours: sparse.csr_array  # [words, 2 * contexts]: those to the right, then to the left. Nearer ones count more.
    uses: IntArray  # [words]
    uses_as_noun: IntArray  # [words]

    def __add__(self, other: "ContextCounts") -> "ContextCounts":
        return ContextCounts(
            self.neighbours + other.neighbours, self.uses + other.uses, self.uses_as_noun + other.uses_as_noun
        )


@dataclass(frozen=True)
class WordSpace:
    """Row i is the vocabulary's row i. Only the commonest words have a row."""

    vectors: FloatArray  # [words, width]: of length 1, or 0 for a word never seen beside another.
    noun_shares: FloatArray  # [words]: the share of its uses in which it stands where nouns stand.


def count_contexts(tokens: Tokens, vocabulary: Vocabulary) -> ContextCounts:
    """Count, within sentences, each common word's neighbours on either side, and its uses as a noun."""
    ids = vocabulary.encode(tokens)  # [tokens]: each one's row in the vocabulary
    size = min(_WORDS, len(vocabulary))
    sentences = owners_of(np.diff(tokens.sentence_offsets), np.int32)
    columns = 2 * _CONTEXTS
    neighbours = sparse.csr_array((size, columns), dtype=np.int32)
    for distance in range(1, _WINDOW + 1):
        in_one_sentence = sentences[distance:] == sentences[:-distance]
        left, right = ids[:-distance][in_one_sentence], ids[distance:][in_one_sentence]
        # Each pair counts twice: the right word is a context of the left one, and the other way round.
        for words, contexts, first_column in ((left, right, 0), (right, left, _CONTEXTS)):
            is_kept = (words < size) & (contexts < _CONTEXTS) & (contexts != tables.UNKNOWN_TOKEN)
            cell_of_pair = words[is_kept] * columns + contexts[is_kept] + first_column  # Into the flattened matrix.
            cells, counts = np.unique(cell_of_pair, return_counts=True)
            weights = (counts * (_WINDOW + 1 - distance)).astype(np.int32)
            neighbours += sparse.csr_array((weights, np.divmod(cells, columns)), neighbours.shape)

    # A word counts as a noun where the next one is of a kind that follows nouns.
    next_is_noun_follower = _is_noun_follower(tokens.types)[tokens.ids[1:]]  # `tokens.ids` index the distinct `types`.
    precedes_noun_follower = next_is_noun_follower & (sentences[1:] == sentences[:-1])
    nouns = ids[:-1][precedes_noun_follower]
    return ContextCounts(
        neighbours=neighbours,
        uses=np.bincount(ids, minlength=size)[:size],
        uses_as_noun=np.bincount(nouns, minlength=size)[:size],
    )


def _is_noun_follower(types: pa.Table) -> BoolArray:
    """Return [types]: whether each distinct token tends to follow a noun, as "was", "and" and a comma do."""
    found = np.zeros(len(types), np.bool_)
    for code in types["language"].unique().to_pylist():
        listed = pa.array([",", *library(code).after_nouns, *library(code).conjunctions])
        found |= pc.and_(pc.is_in(types["word"], listed), pc.equal(types["language"], code)).to_numpy()
    return found


def fit_word_space(counts: ContextCounts, is_content: BoolArray) -> WordSpace:
    """Fit word vectors as the truncated SVD of the words' positive pointwise mutual information (PMI) with contexts.

    The vectors are centred on the mean of the content words, which `is_content`, [vocabulary], marks.
    """
    noun_shares = counts.uses_as_noun / (counts.uses + _NOUN_SHARE_SMOOTHING)
    pairs = counts.neighbours.sorted_indices().tocoo().astype(float)
    has_neighbours = pairs.sum(axis=1) > 0
    size = len(has_neighbours)
    is_in_mean = has_neighbours & is_content[:size]
    if not is_in_mean.any():  # There is too little text, so every word gets a vector of zeros.
        return WordSpace(np.zeros((size, 1)), noun_shares)

    contexts = pairs.sum(axis=0) ** CONTEXT_SMOOTHING_POWER
    context_given_word = pairs.data / pairs.sum(axis=1)[pairs.row]
    context_overall = (contexts / contexts.sum())[pairs.col]
    pmi = np.log(context_given_word / context_overall)
    _, columns = np.unique(pairs.col, return_inverse=True)  # This leaves out the contexts that never occur.
    matrix = sparse.csr_array((np.maximum(pmi, 0), (pairs.row, columns)), (size, columns.max() + 1))
    matrix.eliminate_zeros()

    left, singular_values, _ = randomized_svd(normalize(matrix), min(_WIDTH, *matrix.shape), n_iter=4, random_state=0)
    vectors = normalize(left * np.sqrt(singular_values))
    centred = normalize(vectors - vectors[is_in_mean].mean(axis=0))
    return WordSpace(centred * has_neighbours[:, None], noun_shares)
