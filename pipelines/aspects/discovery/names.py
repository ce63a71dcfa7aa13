"""Which terms are names. A name says which product a review is of, so it is never a topic.

A term is a word's stem or a short phrase. A TermStream holds a sample of reviews as a sequence of terms.
"""

from collections import defaultdict

import numpy as np

from pipelines.aspects.discovery.stream import TermStream
from pipelines.aspects.general_language import general_frequency, has_frequencies
from pipelines.aspects.seeds import stems_of
from pipelines.aspects.statistics import MAX_CAPITALISED
from schemas.arrays import BoolArray, FloatArray

# These were set on reviews of banks, employers, games and apps, where half of the writers give a brand no capital.
_OFTEN_CAPITALISED = 0.3
_MAX_DETERMINER_SHARE = 0.15  # Of a name's uses. "TV" and "PIN" follow a determiner in 0.4 of theirs.
_MIN_SHARE_IN_ITS_ITEMS = 0.5  # Of the reviews that hold a word of an item's name.

_NOUN_ALLOWANCE = 0.3  # A term that is used as a noun needs this many more capitals to be a name: "my TV" is none.


def often_capitalised(stream: TermStream) -> BoolArray:
    """Return [terms]: whether each has a capital far more often than the median word here.

    The comparison is needed because some files are full of titles such as "Good Pay And Benefits".
    """
    is_word = stream.is_content & (stream.uses > 0)
    # `capitalised` is the share of a term's uses with a capital. The median is over uses, so common words count more.
    usual = np.median(np.repeat(stream.capitalised[is_word], stream.uses[is_word])) if is_word.any() else 0
    return stream.capitalised > usual + _OFTEN_CAPITALISED


def names_by_use(stream: TermStream, noun_scores: FloatArray) -> BoolArray:
    """Return [terms]: whether each mostly has a capital, or often has one and seldom follows a determiner.

    `noun_scores` is [terms]: how much each is used as a noun, where the commonest nouns have about 1.
    """
    is_name = stream.capitalised > MAX_CAPITALISED + _NOUN_ALLOWANCE * noun_scores.clip(max=1)
    if determiners := stream.library.determiners:  # Such as "the" and "my". Only some languages have that list.
        after_determiner = stream.uses_at(stream.has_neighbour(determiners, offset=-1)) / stream.uses.clip(1)
        is_name |= often_capitalised(stream) & (after_determiner < _MAX_DETERMINER_SHARE)
    return is_name


def names_of_items(stream: TermStream) -> BoolArray:
    """Return [terms]: whether each is mostly used to name the item under review.

    Such a term is an item's whole name, or a part that is no plain word: "zorbo" of "Zorbo Pizza", but not "pizza".
    Most of the reviews that hold it must also be of items with it in their name.
    """
    reviews_by_name = defaultdict(list)
    for review, name in enumerate(stream.item_names):
        if name:
            reviews_by_name[name].append(review)

    reviews_by_term = defaultdict(set)  # The reviews of the items that have the term in their name.
    whole_names = set()
    for name, reviews in reviews_by_name.items():
        stems = stems_of(name, stream.code)
        whole_names.add(stream.term_of_stems(stems))
        for term in stream.terms_within(stems):
            reviews_by_term[term].update(reviews)

    is_name = np.zeros(len(stream.term_words), np.bool_)
    in_reviews, is_capitalised = stream.in_reviews, often_capitalised(stream)
    for term, item_reviews in reviews_by_term.items():
        # This reads one row of `in_reviews`, a CSR matrix of [terms, reviews].
        reviews_with_term = in_reviews.indices[in_reviews.indptr[term] : in_reviews.indptr[term + 1]].tolist()
        mentions_in_its_items = len(item_reviews.intersection(reviews_with_term))
        is_in_its_items = mentions_in_its_items > _MIN_SHARE_IN_ITS_ITEMS * len(reviews_with_term)
        if is_in_its_items:
            is_name[term] = term in whole_names or is_capitalised[term] or _is_coined(stream, term)
    return is_name


def _is_coined(stream: TermStream, term: int) -> bool:
    """Whether the term has a word that the language's frequency list lacks."""
    words = stream.vocabulary.table["word"].take(list(stream.term_words[term])).to_pylist()
    return has_frequencies(stream.code) and not all(general_frequency(word, stream.code) for word in words)
