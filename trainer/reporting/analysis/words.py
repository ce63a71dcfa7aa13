"""Sentiment words that stand for different ratings from different people: the idea of the P-CNN paper."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from schemas.arrays import Float64Array, Int64Array
from schemas.ragged import lengths_and_values, owners_of
from trainer.data.text import Text
from trainer.evaluation.excess import p_values
from trainer.reporting.analysis.evidence import significant
from trainer.reporting.analysis.ledger import Ledger, LeftOut
from trainer.reporting.analysis.leniency import Leniency
from trainer.reporting.analysis.vocabulary import Vocabulary

_LEAST_REVIEWERS = 10
_COMMONEST, _STRONGEST, _SHOWN = 150, 20, 8  # The second is for each of praise and blame.
_MOST_CAPITALISED = 0.5  # Past this share of its uses, a word is a name.
_NEGATION_REACH = 3


class WordGap(NamedTuple):
    word: str
    token: int
    harsh: float
    generous: float


@dataclass(frozen=True)
class Words:
    gaps: list[WordGap]  # The widest first. Each is clearly wider than `usual`.
    usual: WordGap  # Of any review.


def divisive_words(
    ledger: Ledger, leniency: Leniency, vocabulary: Vocabulary, *, redact: bool = False
) -> Words | LeftOut:
    """Compares the third of reviews with the harshest authors and the third with the most generous.

    Authors are judged by their other reviews. Else a low rating would put itself in the harsh third.
    """
    lexicon, texts = _sentiment_words(vocabulary), len(vocabulary.shards)
    if redact:  # The lexicon has "grace" and "frank".
        lexicon = lexicon.filter(pa.array(map(vocabulary.names.is_safe, lexicon["word"].to_pylist()), pa.bool_()))
    rows = np.flatnonzero((np.isin(ledger.users.numbers, leniency.regulars) & ledger.is_rated)[:texts])
    thirds = np.array_split(rows[np.argsort(leniency.reviews[rows], kind="stable")], 3)
    tokens = lexicon["token"].to_numpy()
    # Each is [2, words + 1]: for the harsh and the generous, and last for any review.
    users, means, errors = np.stack(
        [_by_word(ledger, vocabulary, np.sort(third), tokens) for third in thirds[::2]], axis=1
    )
    # The lexicon holds any word with one polar sense, "time" too. These are the most polar here.
    polarity = np.sign(lexicon["positive"].to_numpy() - lexicon["negative"].to_numpy())
    strength = polarity * (means[:, :-1] - means[:, -1:]).mean(axis=0) * (users.min(axis=0)[:-1] >= _LEAST_REVIEWERS)
    order = np.argsort(-strength, kind="stable")[: np.count_nonzero(strength > 0)]
    tested = np.concatenate([order[polarity[order] == sign][:_STRONGEST] for sign in (1, -1)])
    gaps = means[1] - means[0]
    wider_by, variances = gaps[tested] - gaps[-1], (errors**2).sum(axis=0)[tested]
    clear = tested[significant(p_values(wider_by, variances)) & (wider_by > 0)]
    if not len(clear):
        return LeftOut("No word is shown to divide harsh and generous reviewers more than any review does.")
    chosen = clear[np.argsort(-gaps[clear], kind="stable")][:_SHOWN]
    found = [WordGap(lexicon["word"][at].as_py(), int(tokens[at]), *means[:, at]) for at in chosen]
    return Words(found, WordGap("any review", 0, *means[:, -1]))


def _sentiment_words(vocabulary: Vocabulary) -> pa.Table:
    """The lexicon's common words, less names, stop words, and parts of words such as the "non" of "non-smoking"."""
    shards, lexicon = vocabulary.shards, vocabulary.shards.dataset.lexicon
    is_name = shards.dataset.vocabulary["capitalised"].take(lexicon["token"]).to_numpy() > _MOST_CAPITALISED
    is_content = np.array([vocabulary.is_content_word(word) for word in lexicon["word"].to_pylist()], bool)
    lexicon = lexicon.filter(is_content & ~is_name)[:_COMMONEST]
    _, reviews = next(shards.parts(np.arange(len(shards)), ["tokens", "sentences"]))
    sentences = lengths_and_values(reviews["sentences"])[1]
    hyphenated = " ".join(sentences.filter(pc.match_substring(sentences, "-")).to_pylist()).lower()
    prefixes = re.findall(r"\b(\w+)-\w", hyphenated)
    uses = np.bincount(Text.of(reviews).tokens, minlength=shards.dataset.vocabulary.num_rows)
    is_whole = [3 * prefixes.count(entry["word"]) <= uses[entry["token"]] for entry in lexicon.to_pylist()]
    return lexicon.filter(pa.array(is_whole, pa.bool_()))


def _by_word(ledger: Ledger, vocabulary: Vocabulary, rows: Int64Array, tokens: Int64Array) -> Float64Array:
    """For each word, then for any: who used it in these reviews, the mean rating, and its error by author."""
    is_negation = np.isin(vocabulary.shards.dataset.vocabulary["word"].to_pylist(), list(vocabulary.negations))
    columns, width = np.full(len(is_negation), -1), len(tokens) + 1
    columns[tokens] = np.arange(len(tokens))
    found_parts = [sparse.csr_array((0, width), dtype=np.int8)]
    for part, reviews in vocabulary.shards.parts(rows, ["tokens"]):
        text = Text.of(reviews)
        sentence = owners_of(text.sentence_lengths)
        found, negates = columns[text.tokens], is_negation[text.tokens]
        for step in range(1, _NEGATION_REACH + 1):
            found[step:][negates[:-step] & (sentence[:-step] == sentence[step:])] = -1
        places = owners_of(text.review_lengths)[found >= 0], found[found >= 0]
        has_word = np.zeros((len(part), width), np.int8)
        has_word[places] = 1
        has_word[:, -1] = 1
        found_parts.append(sparse.csr_array(has_word))
    by_word = sparse.vstack(found_parts, format="csr").tocsc()
    users, counts, means, squares = np.zeros((4, width))
    for word in range(width):
        reviews = rows[by_word.indices[by_word.indptr[word] : by_word.indptr[word + 1]]]
        authors, ratings = np.unique(ledger.users.numbers[reviews], return_inverse=True)[1], ledger.ratings[reviews]
        counts[word] = max(len(reviews), 1)
        means[word] = ratings.sum() / counts[word]
        author_gaps = np.bincount(authors, ratings - means[word])
        users[word], squares[word] = len(author_gaps), author_gaps @ author_gaps
    squares += ledger.ratings[rows].var()  # A few may agree by chance.
    return np.stack([users, means, np.sqrt(squares) / counts])
