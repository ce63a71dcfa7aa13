"""What one expansion pass counts: how words fall among the sentences of each aspect."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import sparse

from pipelines.aspects.general_language import home_languages, listed_form
from pipelines.aspects.keywords import Keywords
from pipelines.text.analysis import Tokens
from pipelines.text.vocabulary import Vocabulary
from schemas.arrays import BoolArray, FloatArray, IntArray
from schemas.languages import Language
from schemas.ragged import owners_of

MIN_COUNT = 5
MOST_CAPITALISED = 0.5  # Above it, a word is a name.
_CAPITALISING_NOUNS = ("de", "lb")


@dataclass(frozen=True)
class PassCounts:
    # By the sentences' labels: one column an aspect, and a last one for all sentences.
    occurrences: IntArray  # [words, aspects + 1]
    sentences_with: IntArray  # [words, aspects + 1]
    sentences: IntArray  # [aspects + 1]
    # By the keywords that sentences hold: one column an aspect, and a last one for none.
    beside: IntArray  # [words, aspects + 1]: sentences with the word, and with a keyword other than the word itself.
    naming: IntArray  # [aspects + 1]
    keyword_uses: IntArray  # [keywords]

    def __add__(self, other: "PassCounts") -> "PassCounts":
        return PassCounts(*(own + added for own, added in zip(vars(self).values(), vars(other).values(), strict=True)))


def count_pass(tokens: Tokens, keywords: Keywords, vocabulary: Vocabulary) -> PassCounts:
    sentences, entries = keywords.find(tokens)
    count, aspects = len(tokens.sentence_offsets) - 1, len(keywords.names)
    labels = np.column_stack([keywords.label_found(sentences, entries, count), np.ones(count, np.int32)])

    ids = vocabulary.encode(tokens)
    counted = content_words(vocabulary)[ids]
    cells = ids[counted], owners_of(np.diff(tokens.sentence_offsets), np.int32)[counted]
    occurs = sparse.csr_array((np.ones(len(cells[0]), np.int32), cells), (len(vocabulary), count))
    present = occurs.sign()

    found = sparse.csr_array((np.ones(len(entries), np.int32), (sentences, entries)), (count, len(keywords.entries)))
    distinct = found.sign() @ np.eye(aspects, dtype=np.int32)[keywords.aspects]  # [sentences, aspects]
    naming = np.column_stack([distinct > 0, ~distinct.any(axis=1)]).astype(np.int32)
    beside = present @ naming
    rows, own = one_word_keywords(keywords, vocabulary).T
    without_itself = present[rows] @ np.column_stack([distinct > 1, distinct.sum(axis=1) == 1]).astype(np.int32)
    beside[rows, own], beside[rows, -1] = without_itself[np.arange(len(rows)), own], without_itself[:, -1]

    uses = np.bincount(entries, minlength=len(keywords.entries))
    sums = occurs @ labels, present @ labels, labels.sum(axis=0), beside, naming.sum(axis=0), uses
    return PassCounts(*(part.astype(np.int64) for part in sums))


def one_word_keywords(keywords: Keywords, vocabulary: Vocabulary) -> IntArray:
    """Rows of (token, aspect)."""
    known = [own for own in keywords.entries if len(own.stems) == 1 and own.stems[0] in vocabulary.rows]
    return np.array([(vocabulary.rows[own.stems[0]], own.aspect) for own in known], np.int64).reshape(-1, 2)


@lru_cache(maxsize=1)
def content_words(vocabulary: Vocabulary) -> BoolArray:
    """All but stop words of any of the file's languages, rare words, numbers and punctuation."""
    spellings = vocabulary.table["word"].to_pylist()
    words = zip(spellings, vocabulary.token_languages, home_languages(vocabulary), strict=True)
    common: BoolArray = vocabulary.table["count"].to_numpy() >= MIN_COUNT
    return common & np.array([_is_content(word, usual) and _is_content(word, home) for word, usual, home in words])


def _is_content(word: str, language: Language) -> bool:
    return language.is_content_word(word) and listed_form(word, language.code) not in language.stop_words


def name_shares(vocabulary: Vocabulary) -> FloatArray:
    """How often each word has a capital inside a sentence, in the languages where that marks a name."""
    tells = [language.code not in _CAPITALISING_NOUNS for language in vocabulary.token_languages]
    shares: FloatArray = vocabulary.table["capitalised"].to_numpy() * tells
    return shares
