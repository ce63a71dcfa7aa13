"""The keyword bootstrap of Wang, Lu and Zhai 2010, as published.

In each pass, a topic (or aspect) gains the words that are most over-represented in its sentences, by chi-square.
"""

from dataclasses import replace

import numpy as np

from pipelines.aspects.keywords import Keyword, Keywords
from pipelines.aspects.statistics import PassCounts, content_words
from pipelines.text.vocabulary import Vocabulary
from schemas.arrays import BoolArray, FloatArray

WORDS_PER_PASS = 5


def chi_square(counts: PassCounts, is_counted: BoolArray) -> FloatArray:
    """Return [words, aspects]: the paper's chi-square, or 0 where a word is not over-represented or not counted.

    `is_counted` is [words]. The counts have a column for each topic, and a last one for all sentences. c1 to c4 are the
    cells of the 2 x 2 table.
    """
    # The numerator would overflow int64.
    occurrences = counts.occurrences.astype(float)
    sentences_with_word = counts.sentences_with_word.astype(float)
    c1 = occurrences[:, :-1]  # The word's uses in the topic's sentences,
    c2 = occurrences[:, -1:] - c1  # and in the others.
    c3 = counts.sentences[:-1] - sentences_with_word[:, :-1]  # The topic's sentences without the word,
    c4 = counts.sentences[-1] - sentences_with_word[:, -1:] - c3  # and the others without it.
    excess = c1 * c4 - c2 * c3
    denominator = (c1 + c3) * (c2 + c4) * (c1 + c2) * (c3 + c4)
    is_scored = (excess > 0) & is_counted[:, None]
    scores: FloatArray = np.divide(excess**2, denominator, out=np.zeros_like(c1), where=is_scored)
    return scores * occurrences[is_counted, -1].sum()


def expand(
    keywords: Keywords, counts: PassCounts, vocabulary: Vocabulary, is_free: BoolArray, pass_number: int
) -> Keywords:
    """Return the keywords with each topic's WORDS_PER_PASS best new words added. Ties are alphabetical.

    A word may join only the topic for which it scores highest. `is_free` is [words]: whether each is neither a keyword
    already nor excluded.
    """
    scores = chi_square(counts, content_words(vocabulary))
    alphabetical = np.argsort(keywords.names)  # argmax takes the first of equal scores.
    best_aspect = alphabetical[scores[:, alphabetical].argmax(axis=1)]
    stems = vocabulary.table["stem"].to_pylist()
    words = vocabulary.table["word"].to_pylist()
    joining = []
    for aspect in range(len(keywords.names)):
        rows = np.flatnonzero(is_free & (best_aspect == aspect) & (scores[:, aspect] > 0))
        ranked = sorted((-scores[row, aspect], stems[row], row) for row in rows)
        for _, stem, row in ranked[:WORDS_PER_PASS]:
            score = round(float(scores[row, aspect]), 4)
            joining.append(Keyword(aspect, words[row], (stem,), joined_in_pass=pass_number, score=score))
    return replace(keywords, entries=(*keywords.entries, *joining))
