"""The default expansion: a word joins when it is the same kind of word as the seeds, and keeps their company.

docs/aspects.md explains each piece of evidence. The coefficients were tuned on half of the labelled sentences.
"""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.preprocessing import normalize

from pipelines.aspects.keywords import FULL_WEIGHT, Keyword, Keywords
from pipelines.aspects.statistics import MOST_CAPITALISED, PassCounts, content_words, name_shares, one_word_keywords
from pipelines.aspects.word_space import WordSpace
from pipelines.text.vocabulary import Vocabulary
from schemas.arrays import BoolArray, FloatArray

_LEAST_WEIGHT = 0.25
_LEAST_CLOSENESS = 0.2  # To the seeds themselves, however far the keywords have spread: this stops drift.
_NEIGHBOURS = 30
_ENOUGH_ASPECTS = 4
_LEAST_LEAD = 0.15  # In company, over the runner-up aspect.


@dataclass(frozen=True)
class Guard:
    """The part of the evidence that rests on the seeds alone, and so holds for every pass."""

    evidence: FloatArray  # [words, aspects]: log weights, minus infinity where a word is barred.

    @classmethod
    def fit(
        cls, seeds: Keywords, counts: PassCounts, space: WordSpace, vocabulary: Vocabulary, free: BoolArray
    ) -> "Guard":
        size = len(space.vectors)
        uses, capitalised = vocabulary.table["count"].to_numpy(), name_shares(vocabulary)
        allowed = (free & content_words(vocabulary) & (capitalised <= MOST_CAPITALISED))[:size]
        closeness = np.where(allowed[:, None], _closeness(seeds, space, vocabulary), -1)
        commonness = np.log(np.maximum(1e4 * uses / max(uses.sum(), 1), 0.1))  # Of uses in 10,000 tokens.
        of_word = 2.2 * space.nouniness - (2.1 * capitalised + 0.38 * commonness)[:size]
        evidence = 5.6 * closeness + of_word[:, None] - 5.0 * _coverage(closeness, counts) - 5.2
        # With few aspects, nothing holds back the words of the topics that have no name.
        evidence -= 0.65 * max(_ENOUGH_ASPECTS - len(seeds.names), 0)
        return cls(np.where((closeness >= _LEAST_CLOSENESS) & ~_shared(counts)[:size], evidence, -np.inf))

    def expand(
        self, keywords: Keywords, counts: PassCounts, space: WordSpace, vocabulary: Vocabulary, number: int
    ) -> Keywords:
        """A word stays with the aspect that it first joined, and its weight can only rise."""
        company = _company(counts)[: len(self.evidence)]
        scores = np.exp(self.evidence + 2.9 * _closeness(keywords, space, vocabulary) + 4.0 * company)
        scores[_lead(company) < _LEAST_LEAD] = 0
        stems, words = vocabulary.table["stem"].to_pylist(), vocabulary.table["word"].to_pylist()
        entries = {own.stems: own for own in keywords.entries}
        for row in np.flatnonzero(scores.max(axis=1) >= _LEAST_WEIGHT):
            aspect = int(scores[row].argmax())
            score, weight = round(float(scores[row, aspect]), 3), round(FULL_WEIGHT * min(scores[row, aspect], 1.0))
            known = entries.setdefault((stems[row],), Keyword(aspect, words[row], (stems[row],), weight, number, score))
            if known.aspect == aspect and known.weight < weight:
                entries[known.stems] = replace(known, weight=weight)
        return replace(keywords, entries=tuple(entries.values()))


def _lead(values: FloatArray) -> FloatArray:
    """[words, aspects]: how far each value is above the best of the other aspects', or above 0 if that is more."""
    ranked = np.sort(np.column_stack([values, np.zeros(len(values))]), axis=1)
    lead: FloatArray = values - np.where(values == ranked[:, -1:], ranked[:, -2:-1], ranked[:, -1:])
    return lead


def _closeness(keywords: Keywords, space: WordSpace, vocabulary: Vocabulary) -> FloatArray:
    """[words, aspects]: the cosine to the mean of each aspect's one-word keywords."""
    centres = np.zeros((len(keywords.names), space.vectors.shape[1]))
    for row, aspect in one_word_keywords(keywords, vocabulary):
        if row < len(space.vectors):
            centres[aspect] += space.vectors[row]
    cosines: FloatArray = space.vectors @ normalize(centres).T
    return cosines


def _coverage(closeness: FloatArray, counts: PassCounts) -> FloatArray:
    """[aspects]: how often the words nearest to the seeds have a seed beside them anyway.

    Where that is high, the seeds miss few sentences, and more keywords would mostly add mistakes.
    """
    sentences = counts.sentences_with[: len(closeness), -1]
    nearest = np.argsort(np.where(sentences[:, None] >= 10, -closeness, 1), axis=0, kind="stable")[:_NEIGHBOURS]
    beside_seed = np.take_along_axis(counts.beside[:, :-1], nearest, axis=0)
    coverage: FloatArray = (beside_seed / np.maximum(sentences[nearest], 1)).mean(axis=0)
    return coverage


def _shared(counts: PassCounts) -> BoolArray:
    """[words, aspects]: whether another aspect's seeds draw the word too, as both aroma and taste draw "citrus"."""
    expected = counts.sentences_with[:, -1:] * counts.naming[:-1] / counts.sentences[-1]
    lift = (counts.beside[:, :-1] + 5) / (expected + 5)
    rival = lift - _lead(lift)
    shared: BoolArray = (rival > 1.3) & (rival > lift / 2)
    return shared


def _company(counts: PassCounts) -> FloatArray:
    """[words, aspects]: the aspect's share of the keywords beside a word, from 0 (as for any word) to 1 (all)."""
    discount = np.append(np.ones(counts.beside.shape[1] - 1), 0.25)  # A sentence with no keyword says less.
    usual = (counts.naming + 1) * discount / ((counts.naming + 1) @ discount)
    beside = counts.beside * discount + 6 * usual
    share = beside / beside.sum(axis=1, keepdims=True)
    excess: FloatArray = np.maximum((share - usual) / (1 - usual), -0.5)[:, :-1]
    return excess
