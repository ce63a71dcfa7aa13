"""The keyword bootstrap of Wang, Lu and Zhai 2010, as published."""

from dataclasses import replace

import numpy as np

from pipelines.aspects.keywords import Keyword, Keywords
from pipelines.aspects.statistics import PassCounts, content_words
from pipelines.text.vocabulary import Vocabulary
from schemas.arrays import BoolArray, FloatArray

WORDS_A_PASS = 5


def chi_square(counts: PassCounts, counted: BoolArray) -> FloatArray:
    """[words, aspects]; 0 where a word is not over-represented. In floats: the numerator overflows int64."""
    occurrences, present = counts.occurrences.astype(float), counts.sentences_with.astype(float)
    c1 = occurrences[:, :-1]
    c2 = occurrences[:, -1:] - c1
    c3 = counts.sentences[:-1] - present[:, :-1]
    c4 = counts.sentences[-1] - present[:, -1:] - c3
    excess = c1 * c4 - c2 * c3
    spread = (c1 + c3) * (c2 + c4) * (c1 + c2) * (c3 + c4)
    scores: FloatArray = np.divide(excess**2, spread, out=np.zeros_like(c1), where=(excess > 0) & counted[:, None])
    return scores * occurrences[counted, -1].sum()


def expand(keywords: Keywords, counts: PassCounts, vocabulary: Vocabulary, free: BoolArray, number: int) -> Keywords:
    """Add each aspect's top words among the `free` ones. A word goes to its best aspect; ties are alphabetical."""
    scores = chi_square(counts, content_words(vocabulary))
    by_name = np.argsort(keywords.names)
    best = by_name[scores[:, by_name].argmax(axis=1)]
    stems, words = vocabulary.table["stem"].to_pylist(), vocabulary.table["word"].to_pylist()
    joining = []
    for aspect, own in enumerate(scores.T):
        ranked = sorted((-own[row], stems[row], row) for row in np.flatnonzero(free & (best == aspect) & (own > 0)))
        joining += [
            Keyword(aspect, words[row], (stem,), joined=number, score=round(float(own[row]), 4))
            for _, stem, row in ranked[:WORDS_A_PASS]
        ]
    return replace(keywords, entries=(*keywords.entries, *joining))
