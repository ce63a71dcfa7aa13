"""A word space from summed co-occurrence counts, so that every runner arrives at the same one."""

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

_WORDS = 12_000  # The commonest get a vector,
_CONTEXTS = 3_000  # made of how often these stand to their left and to their right.
_WINDOW = 2  # A narrow window groups words by kind (salmon, pasta), a wide one by topic (salmon, ordered).
_WIDTH = 96


@dataclass(frozen=True)
class ContextCounts:
    neighbours: sparse.csr_array  # [words, 2 * contexts]; nearer ones count more.
    uses: IntArray  # [words]
    uses_as_noun: IntArray  # [words]

    def __add__(self, other: "ContextCounts") -> "ContextCounts":
        return ContextCounts(
            self.neighbours + other.neighbours, self.uses + other.uses, self.uses_as_noun + other.uses_as_noun
        )


@dataclass(frozen=True)
class WordSpace:
    """Row i is token i, as far as it goes."""

    vectors: FloatArray  # [words, width]: of length 1, or 0 for a word never seen beside another.
    nouniness: FloatArray  # [words]


def count_contexts(tokens: Tokens, vocabulary: Vocabulary) -> ContextCounts:
    ids, words = vocabulary.encode(tokens), min(_WORDS, len(vocabulary))
    sentence = owners_of(np.diff(tokens.sentence_offsets), np.int32)
    neighbours = sparse.csr_array((words, 2 * _CONTEXTS), dtype=np.int32)
    for distance in range(1, _WINDOW + 1):
        together = sentence[distance:] == sentence[:-distance]
        left, right = ids[:-distance][together], ids[distance:][together]
        for word, context, side in ((left, right, 0), (right, left, _CONTEXTS)):
            kept = (word < words) & (context < _CONTEXTS) & (context != tables.UNKNOWN_TOKEN)
            cells, counts = np.unique(word[kept] * neighbours.shape[1] + context[kept] + side, return_counts=True)
            weights = (counts * (_WINDOW + 1 - distance)).astype(np.int32)
            neighbours += sparse.csr_array((weights, np.divmod(cells, neighbours.shape[1])), neighbours.shape)
    follows_noun = _follow_nouns(tokens.types)[tokens.ids[1:]]
    nouns = ids[:-1][follows_noun & (sentence[1:] == sentence[:-1])]
    return ContextCounts(
        neighbours, np.bincount(ids, minlength=words)[:words], np.bincount(nouns, minlength=words)[:words]
    )


def _follow_nouns(types: pa.Table) -> BoolArray:
    """What follows the head of a noun phrase. It tells things from words about things, with no tagger."""
    found = np.zeros(len(types), np.bool_)
    for code in types["language"].unique().to_pylist():
        listed = pa.array([",", *library(code).after_nouns, *library(code).conjunctions])
        found |= pc.and_(pc.is_in(types["word"], listed), pc.equal(types["language"], code)).to_numpy()
    return found


def fit_word_space(counts: ContextCounts, content: BoolArray) -> WordSpace:
    """The SVD of positive pointwise mutual information, centred on the content words."""
    nouniness = counts.uses_as_noun / (counts.uses + 2)
    pairs = counts.neighbours.sorted_indices().tocoo().astype(float)
    seen = pairs.sum(axis=1) > 0
    centre_on = seen & content[: len(seen)]
    if not centre_on.any():
        return WordSpace(np.zeros((len(seen), 1)), nouniness)
    contexts = pairs.sum(axis=0) ** 0.75  # As in word2vec: else rare contexts would dominate.
    pmi = np.log(pairs.data / pairs.sum(axis=1)[pairs.row] / (contexts / contexts.sum())[pairs.col])
    columns = np.unique(pairs.col, return_inverse=True)[1]
    matrix = sparse.csr_array((np.maximum(pmi, 0), (pairs.row, columns)), (len(seen), columns.max() + 1))
    matrix.eliminate_zeros()
    left, strengths, _ = randomized_svd(normalize(matrix), min(_WIDTH, *matrix.shape), n_iter=4, random_state=0)
    vectors = normalize(left * np.sqrt(strengths))
    return WordSpace(normalize(vectors - vectors[centre_on].mean(axis=0)) * seen[:, None], nouniness)
