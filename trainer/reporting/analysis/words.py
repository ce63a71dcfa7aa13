"""Sentiment words that stand for different ratings from different people: the idea of the P-CNN paper.

A word's gap is the mean rating of the generous authors' reviews that use it, less that of the harsh authors'. The
lexicon is the dataset's table of sentiment words, and a token is a word's number in the vocabulary. The regulars are
the users who rated several times.
"""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from schemas.arrays import BoolArray, Float64Array, Int64Array
from schemas.negation import NOT_NEGATED, negators_of
from schemas.ragged import lengths_and_values, owners_of, positions_of
from trainer.data.text import Text
from trainer.evaluation.excess import p_values
from trainer.reporting.analysis.evidence import significant
from trainer.reporting.analysis.ledger import Ledger
from trainer.reporting.analysis.left_out import LeftOut
from trainer.reporting.analysis.leniency import Leniency
from trainer.reporting.analysis.vocabulary import Vocabulary

_LEAST_REVIEWERS = 10  # Of a word, among the harsh and among the generous.
_COMMONEST = 150  # Words of the lexicon that are looked at.
_TESTED = 20  # The most polar of those, for each of praise and blame.
_SHOWN = 8
_MOST_REVIEWS = 300_000  # Ample for the means of common words.
_MOST_CAPITALISED = 0.5  # Past this share of its uses, a word is a name.
_MOST_AS_PREFIX = 1 / 3  # Past this share of its uses, a word is a part of others.
_NEGATION_REACH = 3  # In tokens.
_ANY_REVIEW = -1  # The last column, after the words'.


class WordGap(NamedTuple):
    word: str
    token: int
    harsh: float  # Mean ratings, as is the next.
    generous: float


@dataclass(frozen=True)
class Words:
    gaps: list[WordGap]  # The widest first. Each is clearly wider than `usual`.
    usual: WordGap  # Of any review.


class _WordRatings(NamedTuple):
    """All are [words + 1]: of the reviews that use each word, and last of any review."""

    authors: Float64Array  # How many there are.
    means: Float64Array
    errors: Float64Array  # Standard errors, clustered by author.


def divisive_words(
    ledger: Ledger, leniency: Leniency, vocabulary: Vocabulary, *, redact: bool = False
) -> Words | LeftOut:
    """Return the sentiment words whose gap is significantly wider than that of any review.

    The widest come first. With `redact`, words that may be people's names are left out.
    """
    lexicon = _sentiment_words(vocabulary)
    if redact:  # The lexicon has "grace" and "frank".
        lexicon = lexicon.filter(pa.array(map(vocabulary.names.is_safe, lexicon["word"].to_pylist()), pa.bool_()))
    tokens = lexicon["token"].to_numpy()
    harsh_rows, generous_rows = _outer_thirds(ledger, leniency, text_count=len(vocabulary.shards))
    harsh = _word_ratings(ledger, vocabulary, harsh_rows, tokens)
    generous = _word_ratings(ledger, vocabulary, generous_rows, tokens)

    tested = _most_polar(lexicon, harsh, generous)  # Rows of the lexicon, as are `clear` and `shown`.
    gaps, variances = generous.means - harsh.means, harsh.errors**2 + generous.errors**2
    wider_by = gaps[tested] - gaps[_ANY_REVIEW]
    clear = tested[significant(p_values(wider_by, variances[tested])) & (wider_by > 0)]
    if not len(clear):
        return LeftOut("No word is shown to divide harsh and generous reviewers more than any review does.")
    shown = clear[np.argsort(-gaps[clear], kind="stable")][:_SHOWN]
    found = [WordGap(lexicon["word"][at].as_py(), int(tokens[at]), harsh.means[at], generous.means[at]) for at in shown]
    return Words(found, usual=WordGap("any review", 0, harsh.means[_ANY_REVIEW], generous.means[_ANY_REVIEW]))


def _outer_thirds(ledger: Ledger, leniency: Leniency, text_count: int) -> tuple[Int64Array, Int64Array]:
    """Of the regulars' rated texts, return the third with the harshest authors, and the third with the most generous.

    Both are ascending rows of the ledger, whose first `text_count` rows have a text. Authors are judged by their other
    reviews. Else a low rating would put itself in the harsh third. Of very many texts, an even sample is taken.
    """
    is_by_regular = np.isin(ledger.users.numbers, leniency.regulars) & ledger.is_rated
    rows = np.flatnonzero(is_by_regular[:text_count])
    rows = rows[:: len(rows) // _MOST_REVIEWS + 1]
    harshest_first = rows[np.argsort(leniency.reviews[rows], kind="stable")]
    harsh_rows, _, generous_rows = np.array_split(harshest_first, 3)
    return np.sort(harsh_rows), np.sort(generous_rows)


def _most_polar(lexicon: pa.Table, harsh: _WordRatings, generous: _WordRatings) -> Int64Array:
    """Return the lexicon's rows that are worth testing: the strongest words of praise, and then those of blame.

    The lexicon holds any word with one polar sense, even "time". So strength is measured here: how far the reviews that
    use a word are rated from the mean, in the direction of its polarity.
    """
    polarity = np.sign(lexicon["positive"].to_numpy() - lexicon["negative"].to_numpy())
    means = (harsh.means + generous.means) / 2
    strength = polarity * (means[:_ANY_REVIEW] - means[_ANY_REVIEW])
    is_common = np.minimum(harsh.authors, generous.authors)[:_ANY_REVIEW] >= _LEAST_REVIEWERS
    polar = np.flatnonzero(is_common & (strength > 0))
    strongest_first = polar[np.argsort(-strength[polar], kind="stable")]
    return np.concatenate([strongest_first[polarity[strongest_first] == sign][:_TESTED] for sign in (1, -1)])


def _sentiment_words(vocabulary: Vocabulary) -> pa.Table:
    """The lexicon's common words, less names, stop words, and parts of words such as the "non" of "non-smoking"."""
    shards = vocabulary.shards
    lexicon = shards.dataset.lexicon  # In the order of its tokens' numbers, so the commonest word comes first.
    token_table = shards.dataset.vocabulary  # A row for each token's number.
    is_name = token_table["capitalised"].take(lexicon["token"]).to_numpy() > _MOST_CAPITALISED
    is_content = np.array([vocabulary.is_content_word(word) for word in lexicon["word"].to_pylist()], bool)
    lexicon = lexicon.filter(is_content & ~is_name)[:_COMMONEST]

    # The first batch of reviews shows how often each word stands before a hyphen.
    all_reviews = np.arange(len(shards))
    _, reviews = next(shards.parts(all_reviews, ["tokens", "sentences"]))
    _, sentences = lengths_and_values(reviews["sentences"])
    hyphenated = " ".join(sentences.filter(pc.match_substring(sentences, "-")).to_pylist()).lower()
    prefix_uses = Counter(re.findall(r"\b(\w+)-\w", hyphenated))
    uses = np.bincount(Text.of(reviews).tokens, minlength=token_table.num_rows)
    is_whole = [prefix_uses[entry["word"]] <= _MOST_AS_PREFIX * uses[entry["token"]] for entry in lexicon.to_pylist()]
    return lexicon.filter(pa.array(is_whole, pa.bool_()))


def _word_ratings(ledger: Ledger, vocabulary: Vocabulary, rows: Int64Array, tokens: Int64Array) -> _WordRatings:
    """Return the mean rating of the reviews that use each of the `tokens`, among those at these ascending ledger rows.

    A word counts once in a review, and not where it is negated.
    """
    is_negation = np.isin(vocabulary.shards.dataset.vocabulary["word"].to_pylist(), list(vocabulary.negations))
    parts = [sparse.csr_array((0, len(tokens) + 1), dtype=np.bool_)]
    for _, reviews in vocabulary.shards.parts(rows, ["tokens"]):
        has_word = _unnegated_uses(Text.of(reviews), is_negation)[:, tokens].toarray() > 0
        is_any_review = np.ones(len(has_word), np.bool_)
        parts.append(sparse.csr_array(np.column_stack([has_word, is_any_review])))
    reviews_by_word = sparse.vstack(parts, format="csr").tocsc()

    authors, means, errors = np.zeros((3, len(tokens) + 1))
    prior_squares = ledger.ratings[rows].var()  # A few authors may agree by chance.
    for word, (first, end) in enumerate(pairwise(reviews_by_word.indptr)):  # Each column's stored entries.
        its_rows = rows[reviews_by_word.indices[first:end]]
        ratings, count = ledger.ratings[its_rows], max(len(its_rows), 1)
        means[word] = ratings.sum() / count
        # One author's reviews are not independent, so their residuals are summed before they are squared.
        author_residuals = np.bincount(ledger.users.at(its_rows).clusters(), ratings - means[word])
        authors[word] = len(author_residuals)
        errors[word] = np.sqrt(author_residuals @ author_residuals + prior_squares) / count
    return _WordRatings(authors, means, errors)


def _unnegated_uses(text: Text, is_negation: BoolArray) -> sparse.csr_array:
    """Count each token's uses in each review, [reviews, vocabulary], but for those shortly after a negation.

    `is_negation` is [vocabulary]. A negation reaches no further than its sentence.
    """
    opens_sentence = positions_of(text.sentence_lengths) == 0
    is_negated = negators_of(is_negation[text.tokens], opens_sentence, _NEGATION_REACH) != NOT_NEGATED
    reviews, tokens = owners_of(text.review_lengths)[~is_negated], text.tokens[~is_negated]
    return sparse.csr_array((np.ones(len(tokens)), (reviews, tokens)), (len(text.review_lengths), len(is_negation)))
