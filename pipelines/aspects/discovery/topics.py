"""Terms into topics: average-linkage clustering that starts from the library's topics and keeps large ones apart.

term        a word's stem or a short phrase, known by its number. Its mentions are the reviews that hold it.
keyness     the log of how much commoner a term is here than in the language at large
weight      how much a term matters as a topic. It grows with its mentions, its keyness and its reviews' low ratings.
candidates  the terms that may name a topic
seeds       the words and phrases that define a topic
library     the built-in seeds of the topics that many domains share, such as price
"""

from dataclasses import dataclass

import numpy as np

from pipelines.aspects.discovery.senses import LibraryTopic, library_topics
from pipelines.aspects.discovery.similarity import term_similarity
from pipelines.aspects.discovery.stream import NO_TERM
from pipelines.aspects.discovery.terms import Terms, unhappiness_factor
from schemas.arrays import BoolArray, FloatArray, IntArray

# These were chosen as the package's docstring says. Similarities are in standard deviations.
_MIN_SIMILARITY = 1.3  # For two clusters to merge.
_EXTRA_SIMILARITY_IF_LARGE = 2.1  # Two clusters that are each much talked of need this much more.
_LARGE_TERM_SHARE = 0.025  # A cluster is fully large once one of its terms has this share of all the weight,
_LARGE_OVER_CUT_OFF = 1.6  # and only if it weighs this many times the first cluster to be left out.
_NO_TOPIC_SIMILARITY = 3.5  # A candidate this similar to a word that is no topic is none either,
_MAX_DROPPED_SHARE = 0.015  # unless it has more than this share of the candidates' weight.
_MIN_NO_TOPIC_MENTIONS = 10  # For such a word to be compared with.
_MIN_REVIEW_SHARE = 0.01  # For a topic to be kept,
_MIN_MENTIONS = 8  # as is this.
_MIN_LIBRARY_SEED_KEYNESS = 1  # For a seed's mentions to count towards keeping a library topic.
_MIN_SEED_WEIGHT = 0.05  # Of the topic's weightiest term. The expansion finds the lesser words.
_MAX_SEEDS = 14
_NAME_KEYNESS_RANGE = (2, 4)  # A term's prominence is its weight times its keyness, clipped to this range.
_MIN_SOLE_NAME_SHARE = 0.3  # A term with less of its topic may share the name with the runner-up,
_MIN_RUNNER_UP_RATIO = 0.5  # if that has more than this share of its prominence.


@dataclass(frozen=True)
class Topic:
    name: str
    seeds: list[str]
    library_index: int | None  # Its place among the library's topics, if it started from one.


def find_topics(terms: Terms, max_topics: int) -> list[Topic]:
    """Cluster the candidate terms into at most `max_topics` topics, and return them with the weightiest first."""
    review_count = len(terms.stream.ratings)
    min_mentions = max(_MIN_REVIEW_SHARE * review_count, _MIN_MENTIONS)
    from_library = [topic for topic in library_topics(terms) if _key_mentions(terms, topic) >= min_mentions]
    library_terms = [term for topic in from_library for term in _seed_terms(terms, topic)]
    # The library's seeds are known to be topics, so they lose no weight for their word class or a low keyness.
    weight = terms.weight.copy()
    weight[library_terms] = (terms.mentions * unhappiness_factor(terms.unhappiness))[library_terms]

    clusters = _cluster(terms, from_library, weight, max_topics)
    kept = [number for number, members in enumerate(clusters) if terms.mentions[members].sum() >= min_mentions]
    kept.sort(key=lambda number: -weight[clusters[number]].sum())

    topics = []
    for number in kept[:max_topics]:
        members = clusters[number]
        min_weight = _MIN_SEED_WEIGHT * weight[members[0]]
        new_terms = [term for term in members if term not in library_terms and weight[term] >= min_weight]
        seeds = [terms.spelling(term) for term in new_terms[:_MAX_SEEDS]]
        if number < len(from_library):  # The library's clusters come first.
            start = from_library[number]
            topics.append(Topic(start.name, start.seeds + seeds, start.index))
        else:
            topics.append(Topic(_name(terms, members), seeds, None))
    return topics


def _seed_terms(terms: Terms, topic: LibraryTopic) -> list[int]:
    """Return the distinct terms of a library topic's seeds."""
    found = dict.fromkeys(terms.stream.term_of(seed) for seed in topic.seeds)
    return [term for term in found if term != NO_TERM]


def _key_mentions(terms: Terms, topic: LibraryTopic) -> int:
    """Count the mentions of those of a topic's seeds that are commoner here than in the language at large."""
    key_seeds = [term for term in _seed_terms(terms, topic) if terms.keyness[term] > _MIN_LIBRARY_SEED_KEYNESS]
    return int(terms.mentions[key_seeds].sum())


def _cluster(terms: Terms, from_library: list[LibraryTopic], weight: FloatArray, max_topics: int) -> list[IntArray]:
    """Return each cluster's terms, the weightiest first. The library's clusters come first, and others may be empty.

    `weight` has a value for every term. Known non-topics, such as "husband", join no cluster. They are compared only
    to expose the candidates that resemble them.
    """
    seed_groups = [_seed_terms(terms, topic) for topic in from_library]
    library_terms = [term for group in seed_groups for term in group]
    is_no_topic_noun = terms.is_no_topic & terms.is_noun & terms.stream.is_content
    no_topic_terms = np.flatnonzero(is_no_topic_noun & (terms.mentions >= _MIN_NO_TOPIC_MENTIONS))
    compared = np.array(list(dict.fromkeys([*library_terms, *terms.candidates, *no_topic_terms])), np.int64)
    if not len(compared):
        return []
    similarity = term_similarity(terms.stream, compared)  # [compared, compared]
    np.fill_diagonal(similarity, -np.inf)

    # Each library topic starts as one cluster, and each candidate as a cluster by itself.
    candidates = _plausible_candidates(terms, compared, library_terms, similarity, weight)
    groups = seed_groups + [[term] for term in candidates]
    if not groups:
        return []
    membership = np.array([np.isin(compared, group) for group in groups])  # [clusters, compared]
    # A seed that has another sense here may make a new topic, but may not return to the library's.
    is_barred = np.zeros((len(from_library), len(compared)), np.bool_)
    for number, topic in enumerate(from_library):
        is_barred[number] = terms.stream.is_form_of(topic.in_another_sense)[compared]

    merged = _merge(membership, is_barred, similarity, weight[compared], max_topics)
    clusters = [compared[is_member] for is_member in merged]
    return [members[np.argsort(-weight[members], kind="stable")] for members in clusters]


def _plausible_candidates(
    terms: Terms, compared: IntArray, library_terms: list[int], similarity: FloatArray, weight: FloatArray
) -> IntArray:
    """Return the candidates that are not the library's, less the minor ones whose nearest term is a known non-topic.

    So "grandma" is no topic, as "husband" is none. `similarity` is between the `compared` terms, which are the
    library's, the candidates and the non-topics. `weight` has a value for every term.
    """
    is_from_library = np.isin(compared, library_terms)
    is_candidate = np.isin(compared, terms.candidates) & ~is_from_library
    is_no_topic = ~(is_candidate | is_from_library)
    is_like_no_topic = is_no_topic[similarity.argmax(axis=1)] & (similarity.max(axis=1) > _NO_TOPIC_SIMILARITY)
    is_major = weight[compared] > _MAX_DROPPED_SHARE * weight[terms.candidates].sum()
    plausible: IntArray = compared[is_candidate & (is_major | ~is_like_no_topic)]
    return plausible


def _merge(
    membership: BoolArray, is_barred: BoolArray, similarity: FloatArray, weight: FloatArray, max_topics: int
) -> BoolArray:
    """Merge the most similar two clusters until no two are similar enough, and return the new `membership`.

    membership  [clusters, terms]. A cluster that joined another is left empty. The first clusters are the library's,
                and never merge with each other.
    is_barred   [the library's clusters, terms]: the terms that may not join each
    similarity  [terms, terms], with minus infinity on the diagonal
    weight      [terms]
    """
    membership = membership.copy()
    library_count = len(is_barred)
    is_from_library = np.arange(len(membership)) < library_count

    # In the mean similarity of two clusters, each term votes with the root of its weight.
    votes = membership * np.sqrt(weight)
    vote_totals = votes.sum(axis=1)
    similarity_sums = votes @ np.nan_to_num(similarity, neginf=0) @ votes.T
    cluster_weights = membership @ weight
    top_term_shares = (membership * weight).max(axis=1) / cluster_weights.sum()

    while True:
        mean_similarity = similarity_sums / np.outer(vote_totals, vote_totals).clip(1e-9)
        is_alive = cluster_weights > 0
        # may_join[a, b] says whether cluster b may be merged into cluster a.
        may_join = np.triu(mean_similarity > _needed_similarity(cluster_weights, top_term_shares, max_topics), 1)
        may_join &= np.outer(is_alive, is_alive & ~is_from_library)
        # A library topic must not give its name to a cluster that is larger than itself.
        may_join[:library_count] &= cluster_weights < cluster_weights[:library_count, None]
        may_join[:library_count] &= ~(is_barred @ membership.T)
        if not may_join.any():
            return membership

        kept, joining = np.unravel_index((mean_similarity * may_join).argmax(), may_join.shape)
        top_term_shares[kept] = max(top_term_shares[kept], top_term_shares[joining])
        # Move the joining cluster's row into the kept one's. The transpose does so for the columns of the sums.
        for by_cluster in (membership, vote_totals, cluster_weights, similarity_sums, similarity_sums.T):
            by_cluster[kept] += by_cluster[joining]
            by_cluster[joining] = 0


def _needed_similarity(cluster_weights: FloatArray, top_term_shares: FloatArray, max_topics: int) -> FloatArray:
    """Return [clusters, clusters]: the similarity at which two merge, which is higher where both are large.

    A cluster's largeness goes by `top_term_shares`, its weightiest term's share of all the weight. Only the
    `max_topics` weightiest clusters will be kept. One that hardly outweighs the first to be left out is never large, so
    that it may merge and make room.
    """
    first_left_out = np.sort(cluster_weights)[::-1][max_topics:].max(initial=0)
    largeness = top_term_shares.clip(max=_LARGE_TERM_SHARE) / _LARGE_TERM_SHARE  # From 0 to 1.
    largeness *= cluster_weights > _LARGE_OVER_CUT_OFF * first_left_out
    needed: FloatArray = _MIN_SIMILARITY + _EXTRA_SIMILARITY_IF_LARGE * np.minimum.outer(largeness, largeness)
    return needed


def _name(terms: Terms, members: IntArray) -> str:
    """Name a topic after its most prominent term, or after two ("seat & legroom") if no one term stands out."""
    lowest, highest = _NAME_KEYNESS_RANGE
    prominence = (terms.weight * terms.keyness.clip(lowest, highest))[members]
    order = np.argsort(-prominence, kind="stable")
    name = terms.spelling(members[order[0]])
    if len(order) > 1:
        first, second = prominence[order[:2]]
        if first < _MIN_SOLE_NAME_SHARE * prominence.sum() and second > _MIN_RUNNER_UP_RATIO * first:
            return f"{name} & {terms.spelling(members[order[1]])}"
    return name
