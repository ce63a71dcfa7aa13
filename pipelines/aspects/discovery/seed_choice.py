"""What a sample of train talks about: its topics, the preset that covers them, and its complaints.

seeds        the words and phrases that define a topic
preset       a built-in set of topics and seeds for one domain, such as hotels
library      a language's built-in word lists, with seeds for the topics that many domains share, such as price
term         a word's stem or a short phrase. Its mentions are the reviews that hold it.
unhappiness  the log odds ratio that a review with a term has a low rating
candidates   the terms that may name a topic, the weightiest first
stream       one language's reviews, end to end, as a sequence of terms. Its `ratings` have an entry for each review.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pipelines.aspects.discovery.senses import library_topics
from pipelines.aspects.discovery.stream import ReviewBatch, TermStream
from pipelines.aspects.discovery.terms import Terms
from pipelines.aspects.discovery.topics import Topic, find_topics
from pipelines.aspects.seeds import Seeds, load_seeds, stems_of
from pipelines.aspects.statistics import MAX_CAPITALISED
from pipelines.text.vocabulary import Vocabulary
from schemas.library import library

DISCOVERY_TOKENS = 1_000_000  # One task reads them all.
_DOMAIN_PRESETS = ("beer", "film", "hotel", "restaurant")
_GENERAL_PRESET = "product"

# These were chosen as the package's docstring says.
MAX_TOPICS = 15
_MIN_LANGUAGE_SHARE = 0.15  # Of the tokens, for a language to get topics.
_MIN_PRODUCT_NAME_SHARE = 0.05  # Of reviews: a name so common is the product's, or a rival's.
_MAX_EXCLUDED_NAMES = 20
_LEADING_TERMS = 30  # A preset fits if its seeds hold, of the weight of so many terms,
_MIN_PRESET_COVERAGE = 0.4  # this share,
_MIN_PRESET_TOPIC_SHARE = 0.02  # and each of its topics is in this share of the reviews.
_MIN_COMPLAINT_UNHAPPINESS = 0.6
_MIN_COMPLAINT_SHARE = 0.01  # Of reviews.
_MIN_COMPLAINT_Z_SCORE = 3.0
_UNHAPPINESS_DEVIATION = 2.5  # Roughly the standard error of a term's unhappiness, times the root of its mentions.


@dataclass(frozen=True)
class Complaint:
    """A term that unhappy reviewers use far more than others."""

    phrase: str
    row: int  # The vocabulary row of its rarest word.
    share: float  # Of reviews.


@dataclass(frozen=True)
class Discovery:
    """Answers questions about one sample of train."""

    batches: Sequence[ReviewBatch]
    vocabulary: Vocabulary

    def choose_seeds(self, discovers: bool) -> tuple[Seeds, str]:
        """Return seeds, and their source: "fit" (a preset), "discovery", or "library" (the text shows no topic).

        With `discovers`, no preset is tried.
        """
        if not discovers and (preset := self.fitting_preset()):
            return preset, "fit"
        discovered = self.topics()
        if discovered.aspects:
            return discovered, "discovery"
        built_in = library(self.vocabulary.language.code).topics or library("en").topics
        return Seeds(built_in, exclude=[]), "library"

    def fitting_preset(self) -> Seeds | None:
        """Return the preset that best covers what the reviews talk about, or None if none covers enough of it."""
        coverage = {name: self._preset_coverage(load_seeds(name)) for name in _DOMAIN_PRESETS}
        best = max(coverage, key=lambda name: coverage[name])
        return load_seeds(best) if coverage[best] >= _MIN_PRESET_COVERAGE else None

    def topics(self) -> Seeds:
        """Return the discovered topics as seeds, of which no two share a stem. Too little text gives no topic."""
        codes = {"en", self.vocabulary.language.code}  # A seeds file is checked for clashes in either.
        taken_stems: set[tuple[str, ...]] = set()

        def take_free(phrases: list[str]) -> list[str]:
            """Return the phrases whose stems are not yet taken, and take those stems."""
            free = []
            for phrase in phrases:
                stems = {stems_of(phrase, code) for code in codes}
                if taken_stems.isdisjoint(stems):
                    taken_stems.update(stems)
                    free.append(phrase)
            return free

        aspects = {}
        for topic in self._topics_of_all_languages():
            if seeds := take_free(topic.seeds):
                # If an earlier topic took the seed that names this one, its first remaining seed names it instead.
                has_lost_its_name = topic.name in topic.seeds and topic.name not in seeds
                aspects[seeds[0] if has_lost_its_name else topic.name] = seeds
        return Seeds(aspects, exclude=take_free(self._seeds_in_another_sense() + self._product_names()))

    def adapted(self, seeds: Seeds) -> Seeds:
        """Return the user's seeds. The general preset loses those with another sense here, as "money" in a bank."""
        if seeds.preset != _GENERAL_PRESET:
            return seeds
        dropped = self._seeds_in_another_sense()
        aspects = {}
        for name, phrases in seeds.aspects.items():
            aspects[name] = [phrase for phrase in phrases if phrase not in dropped]
        return replace(seeds, aspects=aspects, exclude=seeds.exclude + dropped)

    def complaints(self) -> list[Complaint]:
        """Return the candidate terms that go with low ratings beyond chance, each language's weightiest first."""
        complaints = []
        for terms in self._terms_by_language:
            reviews = len(terms.stream.ratings)
            z_scores = terms.unhappiness * np.sqrt(terms.mentions) / _UNHAPPINESS_DEVIATION
            is_complaint = (
                (terms.unhappiness > _MIN_COMPLAINT_UNHAPPINESS)
                & (terms.mentions >= _MIN_COMPLAINT_SHARE * reviews)
                & (z_scores > _MIN_COMPLAINT_Z_SCORE)
            )
            for term in terms.candidates[is_complaint[terms.candidates]]:
                rarest_word = max(terms.stream.term_words[term])  # The vocabulary has the commonest first.
                share = round(terms.mentions[term] / reviews, 4)
                complaints.append(Complaint(terms.spelling(term), rarest_word, share))
        return complaints

    @cached_property
    def _terms_by_language(self) -> list[Terms]:
        """The weighed terms of the main language, and of each other that has much of the text."""
        found = []
        for code, share in self.vocabulary.shares.items():
            if share >= _MIN_LANGUAGE_SHARE or code == self.vocabulary.language.code:
                batches = [batch.in_language(code) for batch in self.batches]
                batches = [batch for batch in batches if len(batch.ratings)]
                if batches:
                    found.append(Terms.weigh(TermStream.of(batches, code, self.vocabulary)))
        return found

    def _topics_of_all_languages(self) -> list[Topic]:
        """Give each language its share of MAX_TOPICS, and join the topics that several languages have."""
        total_length = sum(len(terms.stream.terms) for terms in self._terms_by_language)
        topics: list[Topic] = []
        for terms in self._terms_by_language:
            # A language's share goes by the length of its text.
            allowance = max(MAX_TOPICS * len(terms.stream.terms) // total_length, 1)
            for topic in find_topics(terms, allowance):
                same = next((index for index, earlier in enumerate(topics) if _is_same_topic(earlier, topic)), None)
                if same is None:
                    topics.append(topic)
                else:
                    topics[same] = replace(topics[same], seeds=topics[same].seeds + topic.seeds)
        return topics

    def _seeds_in_another_sense(self) -> list[str]:
        """Return the library's seeds that these reviews use for something else, as a bank's use "money"."""
        seeds = []
        for terms in self._terms_by_language:
            for topic in library_topics(terms):
                seeds += topic.in_another_sense
        return seeds

    def _product_names(self) -> list[str]:
        """Return the commonest names of what is reviewed, to be excluded from the keywords.

        Names that mostly have a capital are left out, since the keyword expansion bars those by itself.
        """
        found: list[str] = []
        for terms in self._terms_by_language:
            stream = terms.stream
            is_common_name = terms.is_name & (terms.mentions >= _MIN_PRODUCT_NAME_SHARE * len(stream.ratings))
            could_be_keyword = stream.is_content & (stream.capitalised <= MAX_CAPITALISED) & (terms.mentions > 0)
            names = np.flatnonzero((is_common_name | terms.is_item_name) & could_be_keyword)
            ranked = names[np.argsort(-terms.mentions[names], kind="stable")]
            found += [terms.spelling(term) for term in ranked[:_MAX_EXCLUDED_NAMES]]
        return found

    def _preset_coverage(self, preset: Seeds) -> float:
        """Return the share of the leading terms' weight that is in a preset's seeds.

        The library's seeds are left out, since every domain has them. It is 0 if the reviews are not English alone, or
        seldom name one of the preset's topics.
        """
        if [terms.stream.code for terms in self._terms_by_language] != ["en"]:
            return 0
        (terms,) = self._terms_by_language
        stream = terms.stream
        is_seed_of_topic = np.array([stream.is_form_of(seeds) for seeds in preset.aspects.values()])  # [topics, terms]
        mentions_by_topic = is_seed_of_topic @ terms.mentions
        if mentions_by_topic.min() < _MIN_PRESET_TOPIC_SHARE * len(stream.ratings):
            return 0
        is_seed = np.any(is_seed_of_topic, axis=0)
        is_library_seed = stream.is_form_of([seed for seeds in stream.library.topics.values() for seed in seeds])
        leading = terms.candidates[~is_library_seed[terms.candidates]][:_LEADING_TERMS]
        # A phrase is also covered if its last word is a seed.
        is_covered = [is_seed[term] or is_seed[stream.term_words[term][-1]] for term in leading]
        return float(terms.weight[leading] @ is_covered / max(terms.weight[leading].sum(), 1e-9))


def _is_same_topic(one: Topic, other: Topic) -> bool:
    """Whether two topics, which may be in two languages, have one name or started from one topic of the library."""
    return one.name == other.name or (one.library_index is not None and one.library_index == other.library_index)
