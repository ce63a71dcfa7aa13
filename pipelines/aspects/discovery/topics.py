"""Terms into topics: average-linkage clustering that starts from the library's topics and keeps large ones apart."""

from dataclasses import dataclass

import numpy as np

from pipelines.aspects.discovery.likeness import likeness
from pipelines.aspects.discovery.senses import SharedTopic, shared_topics
from pipelines.aspects.discovery.terms import Terms, urgency
from schemas.arrays import BoolArray, FloatArray, IntArray

_ALIKE, _SAME_AS_NO_TOPIC = 1.3, 3.5  # In likeness.
_RESISTANCE, _LARGE = 2.1, 0.025
_MAKES_ROOM = 1.6  # Two terms that are each much talked of must be far more alike than that.
_MOST_STRAY = 0.015  # Of all the weight.
_LEAST_SHARE, _LEAST_MENTIONS = 0.01, 8  # Of reviews, for a topic.
_LEAST_OF_HEAD = 0.05  # A seed's weight. The expansion finds the lesser words.
_MOST_SEEDS = 14


@dataclass(frozen=True)
class Topic:
    name: str
    seeds: list[str]
    shared: int | None  # Its place among the library's topics.


def find_topics(terms: Terms, most: int) -> list[Topic]:
    """The weightiest first."""
    least = max(_LEAST_SHARE * len(terms.stream.ratings), _LEAST_MENTIONS)
    shared = [topic for topic in shared_topics(terms) if _is_talked_of(terms, topic, least)]
    groups = [list(dict.fromkeys(filter(None, map(terms.stream.term_of, own.seeds)))) for own in shared]
    given = [term for group in groups for term in group]
    weight = terms.weight.copy()
    weight[given] = (terms.mentions * urgency(terms.blame))[given]
    others = np.flatnonzero(terms.is_no_topic & terms.is_noun & terms.stream.is_content & (terms.mentions >= 10))
    members = np.array(list(dict.fromkeys([*given, *terms.candidates, *others])), np.int64)
    if not len(members):
        return []
    alike, is_given = likeness(terms.stream, members), np.isin(members, given)
    np.fill_diagonal(alike, -np.inf)
    is_candidate = np.isin(members, terms.candidates) & ~is_given
    # "Grandma" is no topic, as "husband" is none.
    is_stray = ~(is_candidate | is_given)[alike.argmax(axis=1)] & (alike.max(axis=1) > _SAME_AS_NO_TOPIC)
    is_candidate &= ~is_stray | (weight[members] > _MOST_STRAY * weight[terms.candidates].sum())
    clusters = np.array([np.isin(members, group) for group in groups] + list(np.diag(is_candidate)[is_candidate]))
    if not len(clusters):
        return []
    # A seed in another sense may make a topic of its own, but not return to the library's.
    barred = np.array([terms.stream.among(topic.misread)[members] for topic in shared], np.bool_)

    topics = []
    for number, cluster in enumerate(_merged(clusters, barred.reshape(-1, len(members)), alike, weight[members], most)):
        own = members[cluster][np.argsort(-weight[members[cluster]], kind="stable")]
        if terms.mentions[own].sum() >= least:
            topics.append((weight[own].sum(), number, own))
    found = []
    for _, number, own in sorted(topics, key=lambda topic: -topic[0])[:most]:
        new = [term for term in own if term not in given and weight[term] >= _LEAST_OF_HEAD * weight[own[0]]]
        seeds = list(map(terms.spelling, new[:_MOST_SEEDS]))
        if number < len(shared):
            found.append(Topic(shared[number].name, shared[number].seeds + seeds, shared[number].place))
        else:
            found.append(Topic(_name(terms, own), seeds, None))
    return found


def _name(terms: Terms, members: IntArray) -> str:
    """The term that marks it most, and a second where that one is only a small part of it."""
    marks = (terms.weight * terms.keyness.clip(2, 4))[members]
    first, *others = np.argsort(-marks, kind="stable")
    is_mixed = others and marks[first] < 0.3 * marks.sum() and marks[others[0]] > marks[first] / 2
    return " & ".join(terms.spelling(members[place]) for place in ([first, others[0]] if is_mixed else [first]))


def _is_talked_of(terms: Terms, topic: SharedTopic, least: float) -> bool:
    seeds = np.unique(np.array([terms.stream.term_of(seed) for seed in topic.seeds], np.int64))
    return bool(terms.mentions[seeds] @ (terms.keyness[seeds] > 1) >= least)


def _merged(clusters: BoolArray, barred: BoolArray, alike: FloatArray, weight: FloatArray, most: int) -> BoolArray:
    """[clusters, terms], in and out, where a cluster that joined another is empty.

    The first clusters stay apart. `barred` has a row for each of those, of the terms that may not join it.
    """
    fixed = len(barred)
    clusters, alike = clusters.copy(), np.nan_to_num(alike, neginf=0)
    votes = clusters * np.sqrt(weight)
    mass, totals = votes.sum(axis=1), clusters @ weight
    sums, is_fixed = votes @ alike @ votes.T, np.arange(len(clusters)) < fixed
    heads = (clusters * weight).max(axis=1) / totals.sum()
    while True:
        mean = sums / np.outer(mass, mass).clip(1e-9)
        # A topic that is hardly larger than the first to be left out makes room for it, if it can join another.
        resists = heads.clip(max=_LARGE) / _LARGE * (totals > _MAKES_ROOM * np.sort(totals)[::-1][most:].max(initial=0))
        may_join = np.triu(mean > _ALIKE + _RESISTANCE * np.minimum.outer(resists, resists), 1)
        may_join &= np.outer(totals > 0, (totals > 0) & ~is_fixed)
        may_join[:fixed] &= totals < totals[:fixed, None]  # A library's topic names nothing larger than itself.
        may_join[:fixed] &= ~(barred @ clusters.T)
        if not may_join.any():
            return clusters
        kept, joining = np.unravel_index((mean * may_join).argmax(), mean.shape)
        heads[kept] = heads[[kept, joining]].max()
        for values in (clusters, mass, totals, sums, sums.T):
            values[kept] += values[joining]
            values[joining] = 0
