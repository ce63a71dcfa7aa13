"""What a sample of train talks about: its topics, the preset that covers them, and its complaints."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pipelines.aspects.discovery.senses import shared_topics
from pipelines.aspects.discovery.stream import Batch, Stream
from pipelines.aspects.discovery.terms import Terms
from pipelines.aspects.discovery.topics import Topic, find_topics
from pipelines.aspects.seeds import Seeds, load_seeds, stems_of
from pipelines.aspects.statistics import MOST_CAPITALISED
from pipelines.text.vocabulary import Vocabulary
from schemas.library import library

SURVEY_TOKENS = 1_000_000  # One task reads them all.
MOST_TOPICS = 15
_LEAST_LANGUAGE_SHARE = 0.15  # Of the tokens, for topics of its own.
_DOMAIN_PRESETS = ("beer", "film", "hotel", "restaurant")
_PRESET_OF_ANY_DOMAIN = "product"
_LEAST_FOR_THE_SUBJECT = 0.05  # Of reviews: a name so common is the product's, or a rival's.
_MOST_NAMES = 20
_LEAST_COVERED, _LEADING_TERMS = 0.4, 30
_LEAST_FOR_AN_ASPECT = 0.02  # Of reviews.
_LEAST_BLAME, _LEAST_COMPLAINTS, _LEAST_SURE = 0.6, 0.01, 3.0


@dataclass(frozen=True)
class Complaint:
    """A term that unhappy reviewers use far more than others."""

    phrase: str
    row: int  # Its rarest word's, in the vocabulary.
    share: float  # Of reviews.


@dataclass(frozen=True)
class Survey:
    samples: Sequence[Batch]
    vocabulary: Vocabulary

    def choose_seeds(self, discovers: bool) -> tuple[Seeds, str]:
        """And how they were chosen: "fit" (a preset), "discovery", or "library" (the text shows no topic)."""
        if not discovers and (preset := self.fitting_preset()):
            return preset, "fit"
        if (found := self.topics()).aspects:
            return found, "discovery"
        return Seeds(library(self.vocabulary.language.code).topics or library("en").topics, []), "library"

    def fitting_preset(self) -> Seeds | None:
        """The one whose seeds are much of what the reviews name, leaving aside what every domain names."""
        covered = {name: self._covered(load_seeds(name)) for name in _DOMAIN_PRESETS}
        best = max(covered, key=covered.__getitem__)
        return load_seeds(best) if covered[best] >= _LEAST_COVERED else None

    def topics(self) -> Seeds:
        """None at all where the text is too little."""
        total, found = sum(len(terms.stream.terms) for terms in self._languages), list[Topic]()
        for terms in self._languages:
            for topic in find_topics(terms, max(MOST_TOPICS * len(terms.stream.terms) // total, 1)):
                twin = next((own for own in found if _is_twin(own, topic)), None)
                if twin:
                    found[found.index(twin)] = replace(twin, seeds=twin.seeds + topic.seeds)
                else:
                    found.append(topic)
        codes = {"en", self.vocabulary.language.code}  # A seeds file is checked for clashes in either.
        aspects, taken = {}, set[tuple[str, ...]]()

        def take(phrases: list[str]) -> list[str]:
            free = []
            for phrase in phrases:
                if taken.isdisjoint(readings := {stems_of(phrase, code) for code in codes}):
                    taken.update(readings)
                    free.append(phrase)
            return free

        for topic in found:
            if seeds := take(topic.seeds):
                has_lost_its_name = topic.name in topic.seeds and topic.name not in seeds
                aspects[seeds[0] if has_lost_its_name else topic.name] = seeds
        return Seeds(aspects, take(self._misread_seeds() + self._names()))

    def adapted(self, seeds: Seeds) -> Seeds:
        """Seeds that were given. Only the preset that is meant for any domain may have one in the wrong sense."""
        if seeds.preset != _PRESET_OF_ANY_DOMAIN:
            return seeds
        misread = self._misread_seeds()
        aspects = {name: [seed for seed in listed if seed not in misread] for name, listed in seeds.aspects.items()}
        return replace(seeds, aspects=aspects, exclude=seeds.exclude + misread)

    def complaints(self) -> list[Complaint]:
        """The weightiest first."""
        found = []
        for terms in self._languages:
            reviews, blame, mentions = len(terms.stream.ratings), terms.blame, terms.mentions
            is_complaint = (blame > _LEAST_BLAME) & (mentions >= _LEAST_COMPLAINTS * reviews)
            is_complaint &= blame * np.sqrt(mentions) / 2.5 > _LEAST_SURE  # Roughly, in standard errors.
            found += [
                Complaint(terms.spelling(term), max(terms.stream.parts[term]), round(mentions[term] / reviews, 4))
                for term in terms.candidates[is_complaint[terms.candidates]]
            ]
        return found

    @cached_property
    def _languages(self) -> list[Terms]:
        found = []
        for code, share in self.vocabulary.shares.items():
            if share >= _LEAST_LANGUAGE_SHARE or code == self.vocabulary.language.code:
                batches = [batch.in_language(code) for batch in self.samples]
                if batches := [batch for batch in batches if len(batch.ratings)]:
                    found.append(Terms.weigh(Stream.of(batches, code, self.vocabulary)))
        return found

    def _misread_seeds(self) -> list[str]:
        return [seed for terms in self._languages for topic in shared_topics(terms) for seed in topic.misread]

    def _names(self) -> list[str]:
        """The commonest names of what is reviewed, where the expansion would not know them by their capitals."""
        found: list[str] = []
        for terms in self._languages:
            stream = terms.stream
            is_subject = terms.is_name & (terms.mentions >= _LEAST_FOR_THE_SUBJECT * len(stream.ratings))
            could_join = stream.is_content & (stream.capitalised <= MOST_CAPITALISED) & (terms.mentions > 0)
            names = np.flatnonzero((is_subject | terms.is_item_name) & could_join)
            ranked = names[np.argsort(-terms.mentions[names], kind="stable")]
            found += map(terms.spelling, ranked[:_MOST_NAMES])
        return found

    def _covered(self, preset: Seeds) -> float:
        if [terms.stream.code for terms in self._languages] != ["en"]:
            return 0
        (terms,) = self._languages
        stream = terms.stream
        is_shared = stream.among([seed for seeds in stream.library.topics.values() for seed in seeds])
        by_aspect = np.array([stream.among(seeds) for seeds in preset.aspects.values()])
        if (by_aspect @ terms.mentions).min() < _LEAST_FOR_AN_ASPECT * len(stream.ratings):
            return 0
        is_seed = by_aspect.sum(axis=0) > 0
        leading = terms.candidates[~is_shared[terms.candidates]][:_LEADING_TERMS]
        is_covered = [is_seed[term] or is_seed[stream.parts[term][-1]] for term in leading]
        return float(terms.weight[leading] @ is_covered / max(terms.weight[leading].sum(), 1e-9))


def _is_twin(one: Topic, other: Topic) -> bool:
    """The same topic in two languages."""
    return one.name == other.name or (one.shared is not None and one.shared == other.shared)
