"""How alike terms are: in kind, in subject and in spelling."""

import math
from itertools import combinations

import numpy as np
import regex
from scipy import sparse
from sklearn.preprocessing import normalize

from pipelines.aspects.discovery.stream import Stream
from schemas.arrays import FloatArray, IntArray
from schemas.languages import language
from schemas.tables import UNKNOWN_TOKEN

_SPELLING, _OVERLAP = 1.2, 8.0
_SHARED_LETTERS = 4
_HAN = regex.compile(r"\p{Han}")


def likeness(stream: Stream, terms: IntArray) -> FloatArray:
    """[terms, terms], in standard deviations from the mean of all pairs, so that it means the same on any corpus.

    Kind alone joins price and service, which are judged in the same words. Subject alone joins waiter and table.
    """
    library = stream.library
    # These stand beside every candidate, since they made it one.
    cues = library.verdicts | library.before_nouns | library.after_nouns | language(stream.code).negations
    tells = ~stream.among(cues)
    tells[: UNKNOWN_TOKEN + 1] = False
    kind = _standard(_cosines(_near(stream, terms) * np.tile(tells, 2), np.tile(stream.uses, 2)))
    in_sentences = stream.presence(stream.sentences)
    together = in_sentences[terms] @ in_sentences.T
    subject = _standard(_cosines(together * (tells & stream.is_content), stream.uses))
    # Two words for one thing seldom share a sentence.
    shared = together[:, terms].toarray()
    overlap = shared / np.sqrt(np.outer(shared.diagonal(), shared.diagonal())).clip(1)
    return _standard(kind + subject) - _OVERLAP * overlap + _SPELLING * _spelt_alike(stream, terms)


def _near(stream: Stream, terms: IntArray) -> sparse.csr_array:
    """[terms, 2 * all terms]: how often each stands within two places to the left, and to the right."""
    width, counts = len(stream.parts), []
    for step in (-2, -1, 1, 2):
        cells = stream.terms, stream.neighbours(step) + width * (step > 0)
        counts.append(sparse.csr_array((np.full(len(cells[0]), 1 / abs(step)), cells), (width, 2 * width))[terms])
    return sum(counts[1:], counts[0])


def _cosines(counts: sparse.csr_array, uses: IntArray) -> FloatArray:
    """Between rows of positive pointwise mutual information, about their mean. One meeting counts half."""
    pairs, contexts = sparse.coo_array(counts), uses**0.75 * (counts.sum(axis=0) > 0)
    pairs.eliminate_zeros()
    pmi = np.log(pairs.data / pairs.sum(axis=1)[pairs.row] * contexts.sum() / contexts[pairs.col])
    rows = normalize(sparse.csr_array((pmi.clip(0) * pairs.data / (pairs.data + 1), pairs.coords), pairs.shape))
    products = (rows.sorted_indices() @ rows.T).toarray()
    products += products.mean() - products.mean(axis=0) - products.mean(axis=1, keepdims=True)
    lengths = np.sqrt(products.diagonal().clip(1e-9))
    cosines: FloatArray = products / lengths / lengths[:, None]
    return cosines


def _standard(values: FloatArray) -> FloatArray:
    pairs = values[np.triu_indices(len(values), 1)]
    return (values - pairs.mean()) / max(pairs.std(), 1e-9) if len(pairs) > 1 else np.zeros_like(values)


def _spelt_alike(stream: Stream, terms: IntArray) -> FloatArray:
    """One holds the other, as a compound does, or they begin alike, or share a Chinese character."""
    stems = stream.vocabulary.table["stem"]
    spelt = ["".join(stems[row].as_py() for row in stream.parts[term] if stream.is_content[row]) for term in terms]
    characters, alike = [set(_HAN.findall(own)) for own in spelt], np.zeros((len(terms), len(terms)))
    for a, b in combinations(range(len(terms)), 2):
        short, long = sorted((spelt[a], spelt[b]), key=len)
        opening = short[: math.ceil(0.65 * len(short))] if len(short) > 6 else short[:_SHARED_LETTERS]
        share_letters = len(short) >= _SHARED_LETTERS and (short in long or long.startswith(opening))
        if share_letters or characters[a] & characters[b]:
            alike[a, b] = alike[b, a] = 1
    return alike
