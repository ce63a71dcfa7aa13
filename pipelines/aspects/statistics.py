"""What one pass of the keyword expansion counts: how words fall among the sentences of each topic (or aspect).

Row i of a [words, ...] array is row i of the vocabulary. Only content words are counted.
"""

from dataclasses import dataclass, fields
from functools import lru_cache

import numpy as np
from scipy import sparse

from pipelines.aspects.general_language import home_languages
from pipelines.aspects.keywords import Keywords
from pipelines.text.analysis import Tokens
from pipelines.text.vocabulary import Vocabulary
from schemas.arrays import BoolArray, FloatArray, IntArray
from schemas.languages import Language
from schemas.ragged import owners_of
from schemas.word_frequencies import listed_form

MIN_COUNT = 5  # As in the published bootstrap.
MAX_CAPITALISED = 0.5  # A word that has a capital in more of its uses is a name. It was set by judgement.
_LANGUAGES_THAT_CAPITALISE_NOUNS = ("de", "lb")


@dataclass(frozen=True)
class PassCounts:
    # These go by the sentences' labels. There is a column for each topic, and a last one for all sentences.
    occurrences: IntArray  # [words, aspects + 1]: the word's uses in those sentences.
    sentences_with_word: IntArray  # [words, aspects + 1]
    sentences: IntArray  # [aspects + 1]
    # These go by the keywords that sentences hold. There is a column for each topic, and a last one for no keyword.
    co_occurrences: IntArray  # [words, aspects + 1]: sentences with the word, and a keyword other than the word itself.
    sentences_with_keyword: IntArray  # [aspects + 1]

    keyword_uses: IntArray  # [keywords]

    def __add__(self, other: "PassCounts") -> "PassCounts":
        names = [field.name for field in fields(self)]
        return PassCounts(**{name: getattr(self, name) + getattr(other, name) for name in names})


def count_pass(tokens: Tokens, keywords: Keywords, vocabulary: Vocabulary) -> PassCounts:
    """Label a batch's sentences with the keywords so far, and count its content words by those labels."""
    sentence_count = len(tokens.sentence_offsets) - 1
    sentences, entries = keywords.find(tokens)  # For each keyword in the text: its sentence, and which keyword it is.
    labels = keywords.label_found(sentences, entries, sentence_count)
    labels_and_all = np.column_stack([labels, np.ones(sentence_count, np.int32)])  # [sentences, aspects + 1]

    word_uses = _content_word_uses(tokens, vocabulary)
    word_in_sentence = word_uses.sign()  # [words, sentences]

    keyword_in_sentence = _count_pairs(sentences, entries, (sentence_count, len(keywords.entries))).sign()
    topic_of_keyword = np.eye(len(keywords.names), dtype=np.int32)[keywords.aspects]  # [keywords, aspects], one-hot
    distinct_keywords = keyword_in_sentence @ topic_of_keyword  # [sentences, aspects]
    has_no_keyword = ~distinct_keywords.any(axis=1)
    has_keyword = np.column_stack([distinct_keywords > 0, has_no_keyword]).astype(np.int32)
    co_occurrences = word_in_sentence @ has_keyword

    # A keyword does not co-occur with itself. So it goes with its topic only where the sentence has a second keyword
    # of that topic, and with "no keyword" where it is the only one.
    rows, aspects = one_word_keywords(keywords, vocabulary).T
    has_one_keyword = distinct_keywords.sum(axis=1) == 1
    has_second = np.column_stack([distinct_keywords > 1, has_one_keyword]).astype(np.int32)
    without_itself = word_in_sentence[rows] @ has_second  # [one-word keywords, aspects + 1]
    co_occurrences[rows, aspects] = without_itself[np.arange(len(rows)), aspects]
    co_occurrences[rows, -1] = without_itself[:, -1]

    return PassCounts(
        occurrences=(word_uses @ labels_and_all).astype(np.int64),
        sentences_with_word=(word_in_sentence @ labels_and_all).astype(np.int64),
        sentences=labels_and_all.sum(axis=0, dtype=np.int64),
        co_occurrences=co_occurrences.astype(np.int64),
        sentences_with_keyword=has_keyword.sum(axis=0, dtype=np.int64),
        keyword_uses=np.bincount(entries, minlength=len(keywords.entries)).astype(np.int64),
    )


def _content_word_uses(tokens: Tokens, vocabulary: Vocabulary) -> sparse.csr_array:
    """Return [words, sentences]: how often each sentence uses each content word."""
    sentence_lengths = np.diff(tokens.sentence_offsets)
    word_of_token = vocabulary.encode(tokens)
    sentence_of_token = owners_of(sentence_lengths, np.int32)
    is_content = content_words(vocabulary)[word_of_token]
    shape = (len(vocabulary), len(sentence_lengths))
    return _count_pairs(word_of_token[is_content], sentence_of_token[is_content], shape)


def _count_pairs(rows: IntArray, columns: IntArray, shape: tuple[int, int]) -> sparse.csr_array:
    """Return a matrix of how often each (row, column) pair occurs."""
    return sparse.csr_array((np.ones(len(rows), np.int32), (rows, columns)), shape)


def one_word_keywords(keywords: Keywords, vocabulary: Vocabulary) -> IntArray:
    """Return [keywords, 2]: the vocabulary row and the topic of each keyword that is one word of the vocabulary."""
    pairs = [
        (vocabulary.rows[keyword.stems[0]], keyword.aspect)
        for keyword in keywords.entries
        if len(keyword.stems) == 1 and keyword.stems[0] in vocabulary.rows
    ]
    return np.array(pairs, np.int64).reshape(-1, 2)


@lru_cache(maxsize=1)
def content_words(vocabulary: Vocabulary) -> BoolArray:
    """Return [vocabulary]: whether each is a content word, and so not rare, a number, punctuation or a stop word.

    A word is judged in two languages: that of the reviews that mostly hold it, and the one that it belongs to.
    """
    spellings = vocabulary.table["word"].to_pylist()
    words = zip(spellings, vocabulary.token_languages, home_languages(vocabulary), strict=True)
    is_common: BoolArray = vocabulary.table["count"].to_numpy() >= MIN_COUNT
    return is_common & np.array(
        [_is_content(word, detected) and _is_content(word, home) for word, detected, home in words]
    )


def _is_content(word: str, language: Language) -> bool:
    """Whether a word carries meaning in this language, both as it is written and as the stop lists would spell it."""
    return language.is_content_word(word) and listed_form(word, language.code) not in language.stop_words


def name_shares(vocabulary: Vocabulary) -> FloatArray:
    """Return [vocabulary]: the share of each word's uses inside a sentence that have a capital, the sign of a name.

    It is 0 in a language that gives every noun a capital.
    """
    capitals_mark_names = [
        language.code not in _LANGUAGES_THAT_CAPITALISE_NOUNS for language in vocabulary.token_languages
    ]
    shares: FloatArray = vocabulary.table["capitalised"].to_numpy() * capitals_mark_names
    return shares
