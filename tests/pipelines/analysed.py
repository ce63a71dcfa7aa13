"""Tokens and a vocabulary for a few texts, without Beam."""

from pipelines.text.analysis import TextRules, analyse
from pipelines.text.sentences import SentencexSplitter
from pipelines.text.vocabulary import (
    Vocabulary,
    add_word_counts,
    commonest,
    count_words,
    group_stems,
    with_special_tokens,
)


def analysed(texts, **rules):
    return analyse(texts, [False] * len(texts), SentencexSplitter(), TextRules(**rules))


def vocabulary_of(tokens, min_count=1, size=1000, language="en"):
    counts = add_word_counts([count_words(tokens)])
    return Vocabulary(with_special_tokens(commonest([group_stems(counts, min_count)], size), language))


def words_of(tokens, column="word"):
    words = tokens.types[column].to_pylist()
    return [[[words[i] for i in sentence] for sentence in review] for review in tokens.nested(tokens.ids).to_pylist()]
