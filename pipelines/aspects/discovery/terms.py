"""Which terms may name a topic, and how much each matters. docs/topics.md explains the evidence.

A term is a word's stem or a short phrase. A TermStream holds a sample of reviews end to end, with one term at each
position. Its `library` is the language's built-in word lists. A noun cue is a word that tends to stand before a noun,
such as "the" or "great". A review is unhappy if its rating is low.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import logit

from pipelines.aspects.discovery.names import names_by_use, names_of_items
from pipelines.aspects.discovery.stream import MIN_USES, TermStream
from pipelines.aspects.general_language import general_frequency, has_frequencies, home_languages
from pipelines.aspects.seeds import stems_of
from schemas.arrays import BoolArray, FloatArray, IntArray
from schemas.languages import language
from schemas.library import library
from schemas.negation import NOT_NEGATED, negators_of
from schemas.tables import UNKNOWN_TOKEN

# These were chosen as the package's docstring says.
_MAX_CANDIDATES = 200
_SHARE_SMOOTHING = 3  # In uses.
_REFERENCE_NOUNS = 40  # A noun score of 1 is the median of so many of the commonest nouns.
_MIN_NOUN_SCORE = 0.38
_MIN_KEYNESS = 0.7
_FULL_KEYNESS = 3.0  # More adds nothing to a term's weight.
_UNLISTED_FREQUENCY = 3e-6  # The general frequency of a word that wordfreq does not list.
_MAX_PRODUCT_SCORE = 0.11
_PRODUCT_REACH_FACTOR = 3  # How much more surely a term is the product, if every review has it.
_MIN_NEGATED_SHARE = 0.125  # Of a failing action, such as "cannot sign in",
_MIN_FAILURE_UNHAPPINESS = 0.5  # as is this.
_FAILURE_WEIGHT = 0.7  # A failing action's, where a noun's is up to 1.
_UNHAPPY_PART = 0.4  # A review is unhappy if its rating is in this lower part of the scale.
_UNHAPPINESS_SMOOTHING = 8  # In reviews.
_MAX_UNHAPPINESS = 1.5  # More adds nothing to a term's weight.


@dataclass(frozen=True)
class Terms:
    """What is known of each term of a stream. Each array but the last two is [terms]."""

    stream: TermStream
    mentions: IntArray  # How many reviews hold it.
    keyness: FloatArray  # The log of how much commoner it is here than in the language at large.
    unhappiness: FloatArray  # The log odds that a review with it is unhappy, less those of any review as long.
    is_noun: BoolArray
    is_product: BoolArray  # It is the kind of thing under review: "this hotel".
    is_name: BoolArray
    is_item_name: BoolArray  # It is the name of an item under review, or part of one.
    is_no_topic: BoolArray  # Opinion words, people, the product, and words that fit anywhere.
    weight: FloatArray  # How much it matters as a topic.
    candidates: IntArray  # The terms that may name a topic, the weightiest first.
    is_noun_position: BoolArray  # [positions]: whether a noun would stand there.

    @classmethod
    def weigh(cls, stream: TermStream) -> "Terms":
        """Measure every term of the stream, and pick the candidates for naming a topic.

        A candidate is a noun, or an action that fails ("cannot sign in"), and is commoner here than in the language at
        large. Its weight is its mentions, times a factor each for its word class, its keyness and its unhappiness.
        """
        mentions = stream.in_reviews.sum(axis=1)
        keyness = stream.extend_to_phrases(_keyness(stream), np.maximum)
        unhappiness = _unhappiness(stream)

        is_common = stream.is_content & (stream.uses >= MIN_USES)
        is_opinion = stream.is_form_of(stream.library.opinions)
        follows_noun_cue = stream.has_neighbour(stream.library.before_nouns, -1) | is_opinion[stream.neighbours(-1)]
        is_noun_position = _noun_positions(stream, follows_noun_cue, is_opinion)
        noun_scores = _noun_scores(stream, is_noun_position, is_common)
        is_noun = noun_scores > _MIN_NOUN_SCORE

        is_often_negated = _negated_shares(stream, follows_noun_cue) > _MIN_NEGATED_SHARE
        is_failure = is_often_negated & (unhappiness > _MIN_FAILURE_UNHAPPINESS)

        is_product = _is_product(stream, mentions)
        is_no_topic = is_opinion | _is_vague(stream) | is_product
        is_item_name = names_of_items(stream)
        is_name = names_by_use(stream, noun_scores) | is_item_name

        word_class_factor = np.maximum(noun_scores.clip(max=1), _FAILURE_WEIGHT * is_failure)
        keyness_factor = (keyness / _FULL_KEYNESS).clip(0, 1)
        weight = mentions * word_class_factor * keyness_factor * unhappiness_factor(unhappiness)
        may_name_topic = is_common & (is_noun | is_failure) & ~is_no_topic & ~is_name & (keyness > _MIN_KEYNESS)
        ranked = np.argsort(-weight, kind="stable")
        return cls(
            stream=stream,
            mentions=mentions,
            keyness=keyness,
            unhappiness=unhappiness,
            is_noun=is_noun,
            is_product=is_product,
            is_name=is_name,
            is_item_name=is_item_name,
            is_no_topic=is_no_topic,
            weight=weight,
            candidates=ranked[may_name_topic[ranked]][:_MAX_CANDIDATES],
            is_noun_position=is_noun_position,
        )

    def spelling(self, term: int) -> str:
        """Return how the term is most often spelt as a noun: "delay" rather than "delayed"."""
        return self.stream.spelling(term, self.is_noun_position)


def unhappiness_factor(unhappiness: FloatArray) -> FloatArray:
    """Return what multiplies a term's weight, so that a small topic of unhappy reviewers outweighs a neutral one."""
    return np.exp(unhappiness.clip(0, _MAX_UNHAPPINESS))


def _share_at(stream: TermStream, positions: BoolArray) -> FloatArray:
    """Return [terms]: the smoothed share of each one's uses that are at the marked positions."""
    return stream.uses_at(positions) / (stream.uses + _SHARE_SMOOTHING)


def _noun_positions(stream: TermStream, follows_noun_cue: BoolArray, is_opinion: BoolArray) -> BoolArray:
    """Return [positions]: where the head of a noun phrase would stand, as in "the X," or "X was".

    That is after a noun cue if no other content word follows, or before a word that follows nouns. `follows_noun_cue`
    is [positions], and `is_opinion` is [terms].
    """
    following = stream.neighbours(1)
    continues_phrase = (stream.is_content & ~is_opinion)[following] | (following == UNKNOWN_TOKEN)
    return (follows_noun_cue & ~continues_phrase) | stream.has_neighbour(stream.library.after_nouns, 1)


def _noun_scores(stream: TermStream, is_noun_position: BoolArray, is_common: BoolArray) -> FloatArray:
    """Return [terms]: how often each stands where nouns stand, scaled so that the commonest nouns have about 1."""
    shares = _share_at(stream, is_noun_position)
    noun_uses = stream.uses_at(is_noun_position) * is_common  # 0 for rare terms and function words.
    reference_count = np.clip(is_common.sum(), 1, _REFERENCE_NOUNS)
    commonest_nouns = np.argsort(-noun_uses, kind="stable")[:reference_count]
    scores: FloatArray = shares / np.median(shares[commonest_nouns]).clip(0.01)
    return scores


def _negated_shares(stream: TermStream, follows_noun_cue: BoolArray) -> FloatArray:
    """Return [terms]: how often each follows a negation.

    One function word may stand between. So "cannot even cast" negates "cast", but "not working properly" does not
    negate "properly".
    """
    # Each of these is [positions].
    is_negator = stream.has_neighbour(language(stream.code).negations, offset=0)
    follows_function_word = ~follows_noun_cue & ~stream.is_content[stream.neighbours(-1)]
    opens_sentence = np.diff(stream.sentences, prepend=-1) != 0
    follows_negator = np.roll(is_negator, 1)
    ends_scope = opens_sentence | ~(follows_function_word | follows_negator)
    is_negated = negators_of(is_negator, ends_scope, reach=2) != NOT_NEGATED
    return _share_at(stream, is_negated)


def _is_product(stream: TermStream, mentions: IntArray) -> BoolArray:
    """Return [terms]: whether each is the thing under review, which often follows "this" and is in many reviews."""
    after_this = _share_at(stream, stream.has_neighbour(stream.library.demonstratives, -1))
    review_count = len(stream.ratings)
    product_scores = after_this * (1 + _PRODUCT_REACH_FACTOR * mentions / review_count)
    return product_scores > _MAX_PRODUCT_SCORE


def _is_vague(stream: TermStream) -> BoolArray:
    """Return [terms]: whether all of each one's words are people, function words or words that fit anywhere."""
    library = stream.library
    is_vague_word = stream.is_form_of(library.vague | library.people) | _is_foreign_filler(stream) | ~stream.is_content
    return stream.extend_to_phrases(is_vague_word.astype(float), np.minimum) > 0  # A minimum of 1 means all its words.


def _unhappiness(stream: TermStream) -> FloatArray:
    """Return [terms]: the log odds ratio that a review with the term is unhappy. It is 0 without ratings.

    Each term's rate is shrunk towards the base rate, so that a rare term stays near 0.
    """
    is_rated = ~np.isnan(stream.ratings)
    scale = np.unique(stream.ratings[is_rated])
    if len(scale) < 2:
        return np.zeros(len(stream.term_words))
    is_unhappy = stream.ratings <= scale[0] + _UNHAPPY_PART * (scale[-1] - scale[0])
    # Unhappy reviews are longer, and so hold every word more often. The base rate is therefore a share of the text.
    review_of_position = stream.reviews[stream.sentences]
    lengths = np.bincount(review_of_position)  # [reviews]
    base_rate = lengths[is_unhappy].sum() / lengths[is_rated].sum()
    unhappy_mentions = stream.in_reviews @ is_unhappy.astype(np.int64)  # [terms, reviews] @ [reviews]
    rated_mentions = stream.in_reviews @ is_rated.astype(np.int64)
    rate = (unhappy_mentions + _UNHAPPINESS_SMOOTHING * base_rate) / (rated_mentions + _UNHAPPINESS_SMOOTHING)
    log_odds_ratio: FloatArray = logit(rate) - logit(base_rate)
    return log_odds_ratio


def _keyness(stream: TermStream) -> FloatArray:
    """Return [vocabulary]: the log of how much commoner each stem is here than in the language at large.

    It is computed for each spelling, since "ads" is key where "added" is not, and averaged over the stem's uses.
    """
    vocabulary = stream.vocabulary
    if not has_frequencies(stream.code):
        return np.full(len(vocabulary), _FULL_KEYNESS)  # With nothing to compare with, every stem counts as key.
    spellings = stream.token_spellings.dictionary.to_pylist()
    spelling_of_token = stream.token_spellings.indices.to_numpy()
    row_of_spelling = np.zeros(len(spellings), np.int64)  # Its stem's row in the vocabulary.
    row_of_spelling[spelling_of_token] = stream.token_rows

    order = np.argsort(spellings)  # Sorted, the sums are the same in any order of the reviews.
    uses = np.bincount(spelling_of_token, minlength=len(spellings))[order]
    rows = row_of_spelling[order]
    homes = home_languages(vocabulary)
    general = []  # Each spelling's frequency in the reviews' language or in the word's own, whichever is higher.
    for number, row in zip(order, rows, strict=True):
        general.append(max(general_frequency(spellings[number], code) for code in {stream.code, homes[row].code}))

    log_ratios = np.log(uses.clip(1) / len(spelling_of_token) / (np.array(general) + _UNLISTED_FREQUENCY))
    sums = np.bincount(rows, weights=uses * log_ratios, minlength=len(vocabulary))
    keyness: FloatArray = sums / np.bincount(rows, weights=uses, minlength=len(vocabulary)).clip(1)
    return keyness


def _is_foreign_filler(stream: TermStream) -> BoolArray:
    """Return [terms]: whether each is another language's word that is no topic, as "best" in Korean reviews."""
    found = np.zeros(len(stream.term_words), np.bool_)
    words = stream.vocabulary.table["word"].to_pylist()
    for row, home in enumerate(home_languages(stream.vocabulary)):
        if home.code != stream.code and stream.uses[row]:
            found[row] = stems_of(words[row], home.code) in _filler_stems(home.code)
    return found


@cache
def _filler_stems(code: str) -> set[tuple[str, ...]]:
    """Return the stems of a language's words that are no topic: opinions, words for people, and vague words."""
    lists = library(code)
    return {stems_of(word, code) for word in lists.opinions | lists.people | lists.vague}
