"""How similar terms are: in their neighbouring words, in the sentences that hold them, and in spelling.

A term is a word's stem or a short phrase, known by its number in a TermStream. `terms` are those to be compared, and
"all terms" are all of the stream's, which serve as their contexts.
"""

import math
from itertools import combinations

import numpy as np
import regex
from scipy import sparse
from sklearn.preprocessing import normalize

from pipelines.aspects.discovery.stream import TermStream
from pipelines.aspects.word_space import CONTEXT_SMOOTHING_POWER
from schemas.arrays import FloatArray, IntArray
from schemas.languages import language
from schemas.tables import UNKNOWN_TOKEN

# These were chosen as the package's docstring says.
_SPELLING_BONUS = 1.2  # In standard deviations, as is the next.
_SAME_SENTENCE_PENALTY = 8.0
_MIN_SHARED_LETTERS = 4
_LONG_STEM_LETTERS = 7  # From this length on, two stems must share more than _MIN_SHARED_LETTERS,
_LONG_STEM_SHARED = 0.65  # namely this share of the shorter one.

_HAN = regex.compile(r"\p{Han}")


def term_similarity(stream: TermStream, terms: IntArray) -> FloatArray:
    """Return [terms, terms]: each pair's similarity, in standard deviations from the mean, so that corpora compare.

    Two terms are similar if they have similar neighbouring words, and if their sentences hold similar words. Neighbours
    alone would join price and service, which are judged in the same words. Sentences alone would join waiter and table.
    A pair then loses for sharing sentences, and gains for being spelt alike.
    """
    library = stream.library
    # The terms were chosen for standing beside these words, which therefore tell no two apart.
    cue_words = library.opinions | library.before_nouns | library.after_nouns | language(stream.code).negations
    is_context = ~stream.is_form_of(cue_words)
    is_context[: UNKNOWN_TOKEN + 1] = False  # Padding and unknown words.

    # Every context has two columns, one for each side, and so the arrays are tiled.
    neighbours = _neighbour_counts(stream, terms) * np.tile(is_context, 2)
    by_neighbours = _z_scores(_ppmi_cosines(neighbours, np.tile(stream.uses, 2)))

    in_sentences = stream.incidence(stream.sentences)  # [all terms, sentences]: 1 where a sentence holds a term
    shared_sentences = in_sentences[terms] @ in_sentences.T  # [terms, all terms]
    by_sentences = _z_scores(_ppmi_cosines(shared_sentences * (is_context & stream.is_content), stream.uses))

    # Two words for one thing seldom share a sentence.
    together = shared_sentences[:, terms].toarray()
    sentence_counts = together.diagonal()
    overlap = together / np.sqrt(np.outer(sentence_counts, sentence_counts)).clip(1)  # A cosine, from 0 to 1.
    return (
        _z_scores(by_neighbours + by_sentences)
        - _SAME_SENTENCE_PENALTY * overlap
        + _SPELLING_BONUS * _spelling_matches(stream, terms)
    )


def _neighbour_counts(stream: TermStream, terms: IntArray) -> sparse.csr_array:
    """Return [terms, 2 * all terms]: how often each context stands within two positions of each term.

    The first half of the columns is for the left side, and the second for the right. A neighbour at a distance of two
    counts half.
    """
    size = len(stream.term_words)
    counts = sparse.csr_array((len(terms), 2 * size))
    for offset in (-2, -1, 1, 2):
        # `stream.terms` is the whole text as term numbers, and `neighbours` is the same, shifted within sentences.
        columns = stream.neighbours(offset) + (size if offset > 0 else 0)
        weights = np.full(len(columns), 1 / abs(offset))
        counts += sparse.csr_array((weights, (stream.terms, columns)), (size, 2 * size))[terms]
    return counts


def _ppmi_cosines(counts: sparse.csr_array, context_uses: IntArray) -> FloatArray:
    """Return [terms, terms]: the cosines between the rows of `counts`, as positive pointwise mutual information (PPMI).

    `counts` is [terms, contexts]. `context_uses` is [contexts]: how often each occurs in the whole text.
    """
    pairs = sparse.coo_array(counts)
    pairs.eliminate_zeros()
    # PMI is log(P(context | term) / P(context)). The latter is smoothed, and is over the contexts that `counts` has.
    contexts = context_uses**CONTEXT_SMOOTHING_POWER * (counts.sum(axis=0) > 0)
    pmi = np.log(pairs.data / pairs.sum(axis=1)[pairs.row] * contexts.sum() / contexts[pairs.col])
    discounted = pmi.clip(0) * pairs.data / (pairs.data + 1)  # A pair that was seen once counts half.
    rows = normalize(sparse.csr_array((discounted, pairs.coords), pairs.shape))

    products = (rows.sorted_indices() @ rows.T).toarray()
    # Double centring gives the products that the rows would have with their mean removed, without making them dense.
    products += products.mean() - products.mean(axis=0) - products.mean(axis=1, keepdims=True)
    lengths = np.sqrt(products.diagonal().clip(1e-9))
    cosines: FloatArray = products / lengths / lengths[:, None]
    return cosines


def _z_scores(similarities: FloatArray) -> FloatArray:
    """Standardise a symmetric matrix by the mean and the deviation of its entries off the diagonal."""
    pairs = similarities[np.triu_indices(len(similarities), 1)]
    if len(pairs) < 2:
        return np.zeros_like(similarities)
    return (similarities - pairs.mean()) / max(pairs.std(), 1e-9)


def _spelling_matches(stream: TermStream, terms: IntArray) -> FloatArray:
    """Return [terms, terms]: 1 where two terms share much of their letters or a Chinese character, and else 0."""
    stems = stream.vocabulary.table["stem"]
    spellings = []  # Each term's stems run together, without its function words.
    for term in terms:
        content_rows = [row for row in stream.term_words[term] if stream.is_content[row]]
        spellings.append("".join(stems[row].as_py() for row in content_rows))
    characters = [set(_HAN.findall(spelling)) for spelling in spellings]

    matches = np.zeros((len(terms), len(terms)))
    for a, b in combinations(range(len(terms)), 2):
        if _share_letters(spellings[a], spellings[b]) or characters[a] & characters[b]:
            matches[a, b] = matches[b, a] = 1
    return matches


def _share_letters(first: str, second: str) -> bool:
    """Whether one stem holds the other, as a compound does, or they begin alike."""
    short, long = sorted((first, second), key=len)
    if len(short) < _MIN_SHARED_LETTERS:
        return False
    is_long = len(short) >= _LONG_STEM_LETTERS
    prefix_length = math.ceil(_LONG_STEM_SHARED * len(short)) if is_long else _MIN_SHARED_LETTERS
    return short in long or long.startswith(short[:prefix_length])
