"""The library's topics as these reviews use them. In a bank "money" is no price, and to employees "pay" is none.

The library has built-in seed words for the topics that many domains share, and lists some of them as ambiguous. The
others are clear. A term is a stem or a short phrase, and its mentions are the reviews that hold it. Its keyness is the
log of how much commoner it is here than in the language at large.
"""

from dataclasses import dataclass

import numpy as np

from pipelines.aspects.discovery.names import often_capitalised
from pipelines.aspects.discovery.terms import Terms

# Both were set on 19 sets of reviews. Where the library's sense held, the highest ratio was 1.3 ("pay" for an app).
# It was 3.7 for "money" in a bank, and 1.6 for "employees" and 23 for "pay" in employees' reviews.
_MAX_RATIO_TO_CLEAR_SEEDS = 1.5
_MIN_KEYNESS = 2.0


@dataclass(frozen=True)
class LibraryTopic:
    index: int  # Among the library's topics, whose order is the same in every language.
    name: str
    seeds: list[str]
    in_another_sense: list[str]  # The library's seeds that mean something else in these reviews.


def library_topics(terms: Terms) -> list[LibraryTopic]:
    """Return each of the library's topics, with those of its seeds that the reviews use, spelt as they spell them."""
    stream = terms.stream
    topics = []
    for index, (listed_name, listed_seeds) in enumerate(stream.library.topics.items()):
        used = [seed for seed in stream.with_variants(listed_seeds) if stream.knows_words_of(seed)]
        # Where "this service" is the product, it is not customer service.
        used = [seed for seed in used if not terms.is_product[stream.term_of(seed)]]
        in_another_sense = _in_another_sense(terms, used)
        seeds = [seed for seed in used if seed not in in_another_sense]
        # Of the name's spellings, such as in Simplified and in Traditional Chinese, the one that the reviews use most.
        name = max(stream.with_variants([listed_name]), key=lambda spelling: stream.uses[stream.term_of(spelling)])
        topics.append(LibraryTopic(index, name, seeds, in_another_sense))
    return topics


def _in_another_sense(terms: Terms, seeds: list[str]) -> list[str]:
    """Return those of a topic's ambiguous seeds that these reviews seem to use for something else.

    Whoever talks of prices also says "price" or "cheap". Where "money" far outnumbers those clear seeds, it must have
    another meaning, and all the topic's ambiguous seeds are returned. Otherwise, only those are returned that often
    have a capital, and so are part of a name: "Apple Pay".
    """
    stream = terms.stream
    listed = stream.with_variants(stream.library.ambiguous)
    ambiguous_terms = {seed: stream.term_of(seed) for seed in seeds if seed in listed}
    is_clear_seed = stream.is_form_of([seed for seed in seeds if seed not in ambiguous_terms])
    clear_seeds_in_reviews = stream.in_reviews[np.flatnonzero(is_clear_seed)]  # [clear seeds, reviews]: 1 where used
    reviews_with_clear_seed = np.count_nonzero(clear_seeds_in_reviews.sum(axis=0))

    outnumbers = terms.mentions > _MAX_RATIO_TO_CLEAR_SEEDS * reviews_with_clear_seed
    is_overused = outnumbers & (terms.keyness > _MIN_KEYNESS) & stream.is_content
    if any(is_overused[term] for term in ambiguous_terms.values()):
        return list(ambiguous_terms)
    is_capitalised = often_capitalised(stream)
    return [seed for seed, term in ambiguous_terms.items() if is_capitalised[term]]
