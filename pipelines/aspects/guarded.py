"""The default expansion: a word joins a topic if it is used like the topic's seeds and occurs beside its keywords.

A topic (or aspect) has seeds, the words that it starts from, and keywords, which are the seeds and all words that have
joined. A word's weight for a topic is a log-linear model: exp(intercept + the sum of coefficient * feature).
docs/topics.md explains the features. The method is "guarded" against drifting away from the seeds.

Row i of a [words, ...] array is row i of the vocabulary. The word space has vectors for only the first, commonest rows,
so arrays are cut to its size. The tables of PassCounts have a column for each topic and then one more: for all
sentences in `sentences` and `sentences_with_word`, and for those with no keyword in `co_occurrences` and
`sentences_with_keyword`.
"""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.preprocessing import normalize

from pipelines.aspects.keywords import FULL_WEIGHT, Keyword, Keywords
from pipelines.aspects.statistics import MAX_CAPITALISED, PassCounts, content_words, name_shares, one_word_keywords
from pipelines.aspects.word_space import WordSpace
from pipelines.text.vocabulary import Vocabulary
from schemas.arrays import BoolArray, FloatArray

# The coefficients were tuned with benchmarks.aspect_labels, on half of the labelled restaurant and hotel sentences.
_INTERCEPT = -5.2
_SEED_SIMILARITY_COEFFICIENT = 5.6
_KEYWORD_SIMILARITY_COEFFICIENT = 2.9
_CO_OCCURRENCE_COEFFICIENT = 4.0
_NOUN_SHARE_COEFFICIENT = 2.2
_CAPITALISED_PENALTY = 2.1
_LOG_FREQUENCY_PENALTY = 0.38
_SEED_COVERAGE_PENALTY = 5.0
_MISSING_TOPIC_PENALTY = 0.65  # For each topic that there are fewer than _ENOUGH_TOPICS.

# These limits were set along with the coefficients.
_ENOUGH_TOPICS = 4
_MIN_WEIGHT = 0.25  # For a word to join, where a seed weighs 1.
_MIN_SEED_SIMILARITY = 0.2  # However far the keywords have spread, a word must be this near the seeds: it stops drift.
_MIN_CO_OCCURRENCE_MARGIN = 0.15  # Over the runner-up topic.
_MIN_CO_OCCURRENCE = -0.5  # Lower values are raised to it.
_MIN_USES_PER_10_000 = 0.1  # Being rarer than this gains a word nothing more.
_COVERAGE_WORDS = 30  # Coverage is measured on so many of the words nearest to the seeds,
_COVERAGE_MIN_SENTENCES = 10  # among those that are in this many sentences.
_MAX_RIVAL_LIFT = 1.3  # Another topic is a rival if a word's lift for it is above this,
_MAX_RIVAL_RATIO = 0.5  # and above this share of its lift for the topic in question.
_LIFT_SMOOTHING = 5  # In sentences.
_CO_OCCURRENCE_SMOOTHING = 6  # In sentences.
_NO_KEYWORD_DISCOUNT = 0.25  # A sentence with no keyword says less about a word than one with a keyword.


@dataclass(frozen=True)
class Guard:
    """The terms of the model that depend on the seeds alone, and so are computed once for all passes."""

    log_weights: FloatArray  # [words, aspects]: minus infinity where a word may not join a topic.

    @classmethod
    def fit(
        cls, seeds: Keywords, counts: PassCounts, space: WordSpace, vocabulary: Vocabulary, is_free: BoolArray
    ) -> "Guard":
        """Weigh each word for each topic by the evidence that no pass changes, and bar those that may not join it.

        `counts` are the first pass's, when the only keywords are the seeds. `is_free` is [vocabulary]: whether each
        word is neither a keyword nor excluded.
        """
        size = len(space.vectors)
        is_name = name_shares(vocabulary) > MAX_CAPITALISED
        is_eligible = (is_free & content_words(vocabulary) & ~is_name)[:size]
        # [words, aspects]. The lowest cosine, -1, keeps a word that is not eligible out of every topic.
        similarity = np.where(is_eligible[:, None], _similarity(seeds, space, vocabulary), -1)

        log_weights = (
            _SEED_SIMILARITY_COEFFICIENT * similarity
            + _word_prior(space, vocabulary)[:, None]
            - _SEED_COVERAGE_PENALTY * _seed_coverage(similarity, counts)
            + _INTERCEPT
        )
        # With few topics, nothing holds back the words of the subjects that have no topic.
        log_weights -= _MISSING_TOPIC_PENALTY * max(_ENOUGH_TOPICS - len(seeds.names), 0)

        may_join = (similarity >= _MIN_SEED_SIMILARITY) & ~_has_rival_topic(counts)[:size]
        return cls(np.where(may_join, log_weights, -np.inf))

    def expand(
        self, keywords: Keywords, counts: PassCounts, space: WordSpace, vocabulary: Vocabulary, pass_number: int
    ) -> Keywords:
        """Return the keywords after one pass, in which each word that scores enough joins its best topic.

        The score adds this pass's evidence to the fixed terms: how near the word is to the topic's keywords, and how
        often it occurs beside them. A word keeps the topic that it first joined, and never loses weight.
        """
        co_occurrence = _co_occurrence(counts)[: len(self.log_weights)]
        scores = np.exp(
            self.log_weights
            + _KEYWORD_SIMILARITY_COEFFICIENT * _similarity(keywords, space, vocabulary)
            + _CO_OCCURRENCE_COEFFICIENT * co_occurrence
        )
        # A word may join only a topic that it occurs beside clearly more than any other.
        scores[_margin_over_others(co_occurrence) < _MIN_CO_OCCURRENCE_MARGIN] = 0

        stems = vocabulary.table["stem"].to_pylist()
        words = vocabulary.table["word"].to_pylist()
        by_stems = {keyword.stems: keyword for keyword in keywords.entries}
        for row in np.flatnonzero(scores.max(axis=1) >= _MIN_WEIGHT):
            aspect = int(scores[row].argmax())
            score = float(scores[row, aspect])
            weight = round(FULL_WEIGHT * min(score, 1.0))  # A whole number, and at most a seed's.
            key = (stems[row],)
            if key not in by_stems:
                by_stems[key] = Keyword(
                    aspect, words[row], stems=key, weight=weight, joined_in_pass=pass_number, score=round(score, 3)
                )
            elif by_stems[key].aspect == aspect and by_stems[key].weight < weight:
                by_stems[key] = replace(by_stems[key], weight=weight)
        return replace(keywords, entries=tuple(by_stems.values()))


def _word_prior(space: WordSpace, vocabulary: Vocabulary) -> FloatArray:
    """Return [words]: the terms that are the same for every topic. Nouns gain; names and very common words lose."""
    uses = vocabulary.table["count"].to_numpy()
    uses_per_10_000 = 1e4 * uses / max(uses.sum(), 1)
    log_frequency = np.log(np.maximum(uses_per_10_000, _MIN_USES_PER_10_000))
    penalty = _CAPITALISED_PENALTY * name_shares(vocabulary) + _LOG_FREQUENCY_PENALTY * log_frequency
    prior: FloatArray = _NOUN_SHARE_COEFFICIENT * space.noun_shares - penalty[: len(space.vectors)]
    return prior


def _margin_over_others(values: FloatArray) -> FloatArray:
    """Return [words, aspects]: each value less the highest other value in its row, which counts as at least 0."""
    ascending = np.sort(np.column_stack([values, np.zeros(len(values))]), axis=1)
    highest, second = ascending[:, -1:], ascending[:, -2:-1]
    highest_other = np.where(values == highest, second, highest)
    margin: FloatArray = values - highest_other
    return margin


def _similarity(keywords: Keywords, space: WordSpace, vocabulary: Vocabulary) -> FloatArray:
    """Return [words, aspects]: each word's cosine to the centroid of each topic's one-word keywords."""
    centroids = np.zeros((len(keywords.names), space.vectors.shape[1]))
    for row, aspect in one_word_keywords(keywords, vocabulary):
        if row < len(space.vectors):
            centroids[aspect] += space.vectors[row]
    cosines: FloatArray = space.vectors @ normalize(centroids).T
    return cosines


def _seed_coverage(similarity: FloatArray, counts: PassCounts) -> FloatArray:
    """Return [aspects]: how often the words nearest to a topic's seeds share their sentence with a seed anyway.

    Where that is high, the seeds miss few sentences, and more keywords would mostly add mistakes.
    """
    sentences = counts.sentences_with_word[: len(similarity), -1]
    is_common = sentences[:, None] >= _COVERAGE_MIN_SENTENCES
    distance = np.where(is_common, -similarity, 1)  # Rare words sort last.
    nearest = np.argsort(distance, axis=0, kind="stable")[:_COVERAGE_WORDS]  # [nearest words, aspects]
    beside_seed = np.take_along_axis(counts.co_occurrences[:, :-1], nearest, axis=0)
    coverage: FloatArray = (beside_seed / np.maximum(sentences[nearest], 1)).mean(axis=0)
    return coverage


def _has_rival_topic(counts: PassCounts) -> BoolArray:
    """Return [words, aspects]: whether the word also goes with another topic, as "citrus" does with aroma and taste.

    A word's lift for a topic is how much more often than by chance it shares a sentence with the topic's seeds.
    """
    sentences_with_word = counts.sentences_with_word[:, -1:]  # [words, 1]
    sentences_with_seed = counts.sentences_with_keyword[:-1]  # [aspects]
    expected = sentences_with_word * sentences_with_seed / counts.sentences[-1]
    lift = (counts.co_occurrences[:, :-1] + _LIFT_SMOOTHING) / (expected + _LIFT_SMOOTHING)
    rival_lift = lift - _margin_over_others(lift)  # The word's highest lift for any other topic.
    has_rival: BoolArray = (rival_lift > _MAX_RIVAL_LIFT) & (rival_lift > _MAX_RIVAL_RATIO * lift)
    return has_rival


def _co_occurrence(counts: PassCounts) -> FloatArray:
    """Return [words, aspects]: the topic's share of the keywords beside a word.

    It is scaled so that 0 is the topic's share beside any word, and 1 is all of them.
    """
    aspects = counts.co_occurrences.shape[1] - 1
    discount = np.append(np.ones(aspects), _NO_KEYWORD_DISCOUNT)  # The last column is for sentences with no keyword.
    sentences = counts.sentences_with_keyword + 1  # So that no share is 0 or 1.
    usual_share = sentences * discount / (sentences @ discount)
    # A few sentences with the usual shares are added to every word's, so that a rare word stays near 0.
    smoothed = counts.co_occurrences * discount + _CO_OCCURRENCE_SMOOTHING * usual_share
    share = smoothed / smoothed.sum(axis=1, keepdims=True)
    excess: FloatArray = (share - usual_share) / (1 - usual_share)
    return np.maximum(excess, _MIN_CO_OCCURRENCE)[:, :aspects]
