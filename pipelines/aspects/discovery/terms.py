"""Which terms may name a topic, and how much each matters. docs/aspects.md explains the evidence."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import logit

from pipelines.aspects.discovery.names import names_by_use, names_of_items
from pipelines.aspects.discovery.stream import LEAST_USES, Stream
from pipelines.aspects.general_language import general_frequency, has_frequencies, home_languages
from pipelines.aspects.seeds import stems_of
from schemas.arrays import BoolArray, FloatArray, IntArray
from schemas.languages import language
from schemas.library import library
from schemas.tables import UNKNOWN_TOKEN

_LEAST_NOUNINESS = 0.38  # Where the commonest nouns have 1.
_LEAST_KEYNESS, _FULL_KEYNESS = 0.7, 3.0
_RARE = 3e-6  # The general frequency of a word that is not listed.
_MOST_POINTED_AT = 0.11
_LEAST_NEGATED, _LEAST_BLAME = 0.125, 0.5  # Of an action that fails: "cannot sign in".
_MOST_BLAME = 1.5
_UNHAPPY = 0.4  # The lower part of the scale.
_CANDIDATES = 200


@dataclass(frozen=True)
class Terms:
    """Each array but the last two is [terms]."""

    stream: Stream
    mentions: IntArray  # In reviews.
    keyness: FloatArray  # The log of how much commoner it is here than in the language at large.
    blame: FloatArray  # The log odds that a review with it is unhappy, less those of any review as long.
    is_noun: BoolArray
    is_product: BoolArray
    is_name: BoolArray
    is_item_name: BoolArray
    is_no_topic: BoolArray  # Praise and blame, people, the product, and words that fit anywhere.
    weight: FloatArray
    candidates: IntArray  # The weightiest first.
    as_noun: BoolArray  # [places]

    @classmethod
    def weigh(cls, stream: Stream) -> "Terms":
        library, is_verdict = stream.library, stream.among(stream.library.verdicts)
        in_reviews = stream.in_reviews
        mentions, is_common = in_reviews.sum(axis=1), stream.is_content & (stream.uses >= LEAST_USES)

        def share(places: BoolArray) -> FloatArray:
            return stream.count(places) / (stream.uses + 3)

        following = stream.neighbours(1)
        opens = stream.beside(library.before_nouns, -1) | is_verdict[stream.neighbours(-1)]
        closes = ~(stream.is_content & ~is_verdict)[following] & (following != UNKNOWN_TOKEN)
        as_noun = opens & closes | stream.beside(library.after_nouns, 1)
        commonest_nouns = np.argsort(-stream.count(as_noun) * is_common, kind="stable")[: min(40, is_common.sum()) or 1]
        nouniness = share(as_noun) / np.median(share(as_noun)[commonest_nouns]).clip(0.01)

        blame = _blame(stream, in_reviews, mentions)
        negations = language(stream.code).negations
        # "Cannot even cast", not "not working properly".
        is_linked = ~opens & ~stream.is_content[stream.neighbours(-1)]
        negated = share(stream.beside(negations, -1) | stream.beside(negations, -2) & is_linked)
        fails = (negated > _LEAST_NEGATED) & (blame > _LEAST_BLAME)
        is_noun = nouniness > _LEAST_NOUNINESS

        pointed_at = share(stream.beside(library.demonstratives, -1)) * (1 + 3 * mentions / len(stream.ratings))
        is_product = pointed_at > _MOST_POINTED_AT
        is_vague = stream.among(library.vague | library.people) | _is_foreign_filler(stream)
        is_vague = stream.of_parts((is_vague | ~stream.is_content).astype(float), np.minimum) > 0
        is_no_topic = is_verdict | is_vague | is_product
        is_item_name = names_of_items(stream)
        is_name = names_by_use(stream, nouniness) | is_item_name

        keyness = stream.of_parts(_keyness(stream), np.maximum)
        kind = np.maximum(nouniness.clip(max=1), 0.7 * fails)
        weight = mentions * kind * (keyness / _FULL_KEYNESS).clip(0, 1) * urgency(blame)
        may_name = is_common & (is_noun | fails) & ~is_no_topic & ~is_name & (keyness > _LEAST_KEYNESS)
        ranked = np.argsort(-weight, kind="stable")
        candidates = ranked[may_name[ranked]][:_CANDIDATES]
        return cls(
            stream,
            mentions,
            keyness,
            blame,
            is_noun,
            is_product,
            is_name,
            is_item_name,
            is_no_topic,
            weight,
            candidates,
            as_noun,
        )

    def spelling(self, term: int) -> str:
        """As a noun: "delay" rather than "delayed"."""
        return self.stream.spelling(term, self.as_noun)


def urgency(blame: FloatArray) -> FloatArray:
    """So a small topic of unhappy reviewers outweighs a larger neutral one."""
    return np.exp(blame.clip(0, _MOST_BLAME))


def _blame(stream: Stream, in_reviews: IntArray, mentions: IntArray) -> FloatArray:
    ratings, is_rated = stream.ratings, ~np.isnan(stream.ratings)
    if len(values := np.unique(ratings[is_rated])) < 2:
        return np.zeros(len(mentions))
    is_unhappy = ratings <= values[0] + _UNHAPPY * (values[-1] - values[0])
    lengths = np.bincount(stream.reviews[stream.sentences])  # Unhappy reviews are longer, and so hold every word more.
    usual = lengths[is_unhappy].sum() / lengths[is_rated].sum()
    unhappy, rated = in_reviews @ is_unhappy.astype(np.int64), in_reviews @ is_rated.astype(np.int64)
    blame: FloatArray = logit((unhappy + 8 * usual) / (rated + 8)) - logit(usual)
    return blame


def _keyness(stream: Stream) -> FloatArray:
    """[vocabulary]: the mean over a stem's uses, spelling by spelling: "ads" is key where "added" is not."""
    if not has_frequencies(stream.code):
        return np.full(len(stream.vocabulary), _FULL_KEYNESS)
    homes, numbers = home_languages(stream.vocabulary), stream.spellings.indices.to_numpy()
    words, rows = stream.spellings.dictionary.to_pylist(), np.zeros(len(stream.spellings.dictionary), np.int64)
    rows[numbers] = stream.rows
    order = np.argsort(words)  # So that the sums are the same in any order of the reviews.
    counts, rows = np.bincount(numbers, minlength=len(words))[order], rows[order]
    general = np.array(
        [
            max(general_frequency(words[number], code) for code in {stream.code, homes[row].code})
            for number, row in zip(order, rows, strict=True)
        ]
    )
    logs = np.log(counts.clip(1) / len(numbers) / (general + _RARE))
    sums, uses = (np.bincount(rows, values, len(stream.vocabulary)) for values in (counts * logs, counts))
    keyness: FloatArray = sums / uses.clip(1)
    return keyness


def _is_foreign_filler(stream: Stream) -> BoolArray:
    """[terms]: other languages' verdicts, people and vague words, as "best" is among Korean reviews."""
    found = np.zeros(len(stream.parts), np.bool_)
    words = stream.vocabulary.table["word"].to_pylist()
    for row, home in enumerate(home_languages(stream.vocabulary)):
        if home.code != stream.code and stream.uses[row]:
            found[row] = stems_of(words[row], home.code) in _filler_stems(home.code)
    return found


@cache
def _filler_stems(code: str) -> set[tuple[str, ...]]:
    listed = library(code)
    return {stems_of(word, code) for word in listed.verdicts | listed.people | listed.vague}
