"""The library's topics as these reviews use them. In a bank "money" is no price, and to employees "pay" is none."""

from dataclasses import dataclass

import numpy as np

from pipelines.aspects.discovery.names import often_capitalised
from pipelines.aspects.discovery.terms import Terms

# Both were set on 19 sets of reviews. Where the library's sense held, the highest ratio was 1.3 ("pay" for an app).
# It was 3.7 for "money" in a bank, and 1.6 for "employees" and 23 for "pay" in employees' reviews.
_MOST_TO_SURE_SEEDS = 1.5
_LEAST_KEYNESS = 2.0


@dataclass(frozen=True)
class SharedTopic:
    place: int  # Among the library's topics, in any language.
    name: str
    seeds: list[str]
    misread: list[str]  # The library's seeds that have another sense here.


def shared_topics(terms: Terms) -> list[SharedTopic]:
    """Each of the library's, with the seeds that the reviews hold, and in their spelling."""
    stream, found = terms.stream, []
    for place, (name, listed) in enumerate(stream.library.topics.items()):
        held = [seed for seed in stream.with_variants(listed) if stream.holds(seed)]
        # Where "this service" is the product, it is not customer service.
        seeds = [seed for seed in held if not terms.is_product[stream.term_of(seed)]]
        misread = _in_another_sense(terms, seeds)
        name = max(stream.with_variants([name]), key=lambda spelling: stream.uses[stream.term_of(spelling)])
        found.append(SharedTopic(place, name, [seed for seed in seeds if seed not in misread], misread))
    return found


def _in_another_sense(terms: Terms, seeds: list[str]) -> list[str]:
    """Whoever talks of prices also says "price" or "cheap". Where "money" far outnumbers those, it means more.

    None of the topic's ambiguous seeds is then trusted. Nor, anywhere, is one that is part of a name: "Apple Pay".
    """
    stream = terms.stream
    listed = stream.with_variants(stream.library.ambiguous)
    ambiguous = {seed: stream.term_of(seed) for seed in seeds if seed in listed}
    sure = stream.among([seed for seed in seeds if seed not in ambiguous])
    with_sure_seeds = np.count_nonzero(stream.in_reviews[np.flatnonzero(sure)].sum(axis=0))

    outnumbers = (terms.mentions > _MOST_TO_SURE_SEEDS * with_sure_seeds) & (terms.keyness > _LEAST_KEYNESS)
    if any(outnumbers[term] and stream.is_content[term] for term in ambiguous.values()):
        return list(ambiguous)
    is_capitalised = often_capitalised(stream)
    return [seed for seed, term in ambiguous.items() if is_capitalised[term]]
