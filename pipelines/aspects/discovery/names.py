"""Which terms are names. A name says what a review is of, and never what it is about."""

from collections import defaultdict

import numpy as np

from pipelines.aspects.discovery.stream import Stream
from pipelines.aspects.general_language import general_frequency, has_frequencies
from pipelines.aspects.seeds import stems_of
from pipelines.aspects.statistics import MOST_CAPITALISED
from schemas.arrays import BoolArray, FloatArray

# These were set on reviews of banks, employers, games and apps, where half of the writers give a brand no capital.
_OFTEN_CAPITALISED = 0.3
_MOST_DETERMINED = 0.15  # Of a name's uses. "TV" and "PIN" follow a determiner in 0.4 of theirs.
_LEAST_IN_ITS_ITEMS = 0.5  # Of the reviews that hold a word of an item's name.


def often_capitalised(stream: Stream) -> BoolArray:
    """[terms], beyond what is usual here: some files are full of titles such as "Good Pay And Benefits"."""
    is_word = stream.is_content & (stream.uses > 0)
    usual = np.median(np.repeat(stream.capitalised[is_word], stream.uses[is_word])) if is_word.any() else 0
    return stream.capitalised > usual + _OFTEN_CAPITALISED


def names_by_use(stream: Stream, nouniness: FloatArray) -> BoolArray:
    """[terms]: those that mostly have a capital, or that often have one and seldom a determiner."""
    is_name = stream.capitalised > MOST_CAPITALISED + 0.3 * nouniness.clip(max=1)  # "My TV" is no name.
    if determiners := stream.library.determiners:
        determined = stream.count(stream.beside(determiners, -1)) / stream.uses.clip(1)
        is_name |= often_capitalised(stream) & (determined < _MOST_DETERMINED)
    return is_name


def names_of_items(stream: Stream) -> BoolArray:
    """[terms]: those by which reviews mostly name the item that they are of.

    That is its whole name, or a part that is no plain word: "zorbo" of "Zorbo Pizza", but not "pizza".
    """
    reviews_by_name = defaultdict(list)
    for review, name in enumerate(stream.item_names):
        if name:
            reviews_by_name[name].append(review)

    reviews_by_term, whole_names = defaultdict(set), set()
    for name, reviews in reviews_by_name.items():
        stems = stems_of(name, stream.code)
        whole_names.add(stream.term_of_stems(stems))
        for term in stream.terms_within(stems):
            reviews_by_term[term].update(reviews)

    is_name = np.zeros(len(stream.parts), np.bool_)
    in_reviews, is_capitalised = stream.in_reviews, often_capitalised(stream)
    for term, its_reviews in reviews_by_term.items():
        holding = in_reviews.indices[in_reviews.indptr[term] : in_reviews.indptr[term + 1]].tolist()
        is_in_its_items = len(its_reviews.intersection(holding)) > _LEAST_IN_ITS_ITEMS * len(holding)
        is_name[term] = is_in_its_items and (term in whole_names or is_capitalised[term] or _is_coined(stream, term))
    return is_name


def _is_coined(stream: Stream, term: int) -> bool:
    words = stream.vocabulary.table["word"].take(list(stream.parts[term])).to_pylist()
    return has_frequencies(stream.code) and not all(general_frequency(word, stream.code) for word in words)
