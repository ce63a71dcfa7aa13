"""Aspects' keywords, and the labels that they give to sentences."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pipelines.aspects.readings import readings
from pipelines.aspects.seeds import Seeds, stems_of
from pipelines.text.analysis import Tokens
from pipelines.text.vocabulary import Vocabulary
from schemas.arrays import BoolArray, IntArray
from schemas.tokens import UNSPACED

FULL_WEIGHT = 100  # Of a seed. Weights are whole numbers, so that their sums are exact.
_ENOUGH_WITHOUT_SEEDS = 35  # Gives a sentence with no seed its strongest aspect.
_ENOUGH_ANYWHERE = 150  # More than one joined word can weigh.


@dataclass(frozen=True)
class Keyword:
    aspect: int
    word: str
    stems: tuple[str, ...]
    weight: int = FULL_WEIGHT
    joined: int = 0  # The pass; 0 for a seed.
    score: float | None = None


@dataclass(frozen=True)
class Keywords:
    names: tuple[str, ...]
    entries: tuple[Keyword, ...]
    expansion: str

    @classmethod
    def from_seeds(cls, seeds: Seeds, expansion: str, vocabulary: Vocabulary | None = None) -> "Keywords":
        """One entry for each reading of a seed. Without a vocabulary, seeds are English."""
        found = [
            Keyword(aspect, phrase, stems)
            for aspect, phrases in enumerate(seeds.aspects.values())
            for phrase in phrases
            for stems in (readings(phrase, vocabulary) if vocabulary else [stems_of(phrase)])
        ]
        owners: dict[tuple[str, ...], Keyword] = {}
        # A word that only holds a seed goes to the longest such seed, and never from a seed that it is.
        for own in sorted(found, key=lambda own: -len(own.word) if UNSPACED.fullmatch(own.word) else 0):
            owners.setdefault(own.stems, own)
        excluded = {(phrase,) for phrase in seeds.exclude if UNSPACED.fullmatch(phrase)}
        entries = tuple(own for own in found if owners[own.stems] is own and own.stems not in excluded)
        return cls(tuple(seeds.aspects), entries, expansion)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Keywords":
        entries = [
            Keyword(
                aspect, own["word"], tuple(own["stems"]), round(own["weight"] * FULL_WEIGHT), own["pass"], own["score"]
            )
            for aspect, keywords in enumerate(stored["aspects"].values())
            for own in keywords
        ]
        return cls(tuple(stored["aspects"]), tuple(entries), stored["expansion"])

    def to_json(self) -> dict[str, Any]:
        aspects: dict[str, list[dict[str, Any]]] = {name: [] for name in self.names}
        for own in self.entries:
            aspects[self.names[own.aspect]].append(
                {
                    "word": own.word,
                    "stems": own.stems,
                    "weight": own.weight / FULL_WEIGHT,
                    "pass": own.joined,
                    "score": own.score,
                }
            )
        return {"expansion": self.expansion, "aspects": aspects}

    def label(self, tokens: Tokens) -> BoolArray:
        """[sentences, aspects]. A sentence with no aspect is `others`."""
        return self.label_found(*self.find(tokens), len(tokens.sentence_offsets) - 1)

    def label_found(self, sentences: IntArray, entries: IntArray, count: int) -> BoolArray:
        cells = sentences * len(self.names) + self.aspects[entries]
        hits = np.bincount(cells, self._weights[entries], count * len(self.names)).reshape(count, len(self.names))
        most = hits.max(axis=1, keepdims=True)
        strongest: BoolArray = (hits == most) & (hits >= _ENOUGH_WITHOUT_SEEDS)
        if self.expansion == "published":
            return strongest
        seeded = np.zeros(hits.shape, bool)
        seeded.flat[cells[self._is_seed[entries]]] = True
        return np.where(seeded.any(axis=1, keepdims=True), seeded, strongest) | (hits >= _ENOUGH_ANYWHERE)

    def find(self, tokens: Tokens) -> tuple[IntArray, IntArray]:
        """Each keyword found: its sentence, and its row in `entries`. A word inside a phrase counts only as that."""
        numbers = self._stem_numbers
        stems = np.array([numbers.get(stem, -1) for stem in tokens.types["stem"].to_pylist()], np.int32)[tokens.ids]
        positions = np.flatnonzero(stems >= 0)
        stems = stems[positions]
        entries = self._single_words[stems]
        sentence = np.searchsorted(tokens.sentence_offsets, positions, side="right") - 1
        present = set(stems.tolist())
        for row, phrase in (own for own in self._phrases if present.issuperset(own[1])):
            starts = np.flatnonzero(stems[: max(len(stems) - len(phrase) + 1, 0)] == phrase[0])
            for step, number in enumerate(phrase[1:], 1):
                follows = (positions[starts + step] == positions[starts] + step) & (stems[starts + step] == number)
                starts = starts[follows & (sentence[starts + step] == sentence[starts])]
            entries[starts[:, None] + np.arange(len(phrase))] = -1
            entries[starts] = row
        return sentence[entries >= 0], entries[entries >= 0]

    @cached_property
    def _stem_numbers(self) -> dict[str, int]:
        return {stem: number for number, stem in enumerate({stem: 0 for own in self.entries for stem in own.stems})}

    @cached_property
    def _single_words(self) -> IntArray:
        rows = {own.stems: row for row, own in enumerate(self.entries)}
        return np.array([rows.get((stem,), -1) for stem in self._stem_numbers], np.int32)

    @cached_property
    def _phrases(self) -> list[tuple[int, list[int]]]:
        """Shortest first, so that the longest has the last word."""
        phrases = [(row, [self._stem_numbers[stem] for stem in own.stems]) for row, own in enumerate(self.entries)]
        return sorted((phrase for phrase in phrases if len(phrase[1]) > 1), key=lambda phrase: len(phrase[1]))

    @cached_property
    def aspects(self) -> IntArray:
        return np.array([own.aspect for own in self.entries])

    @cached_property
    def _is_seed(self) -> BoolArray:
        return np.array([own.joined == 0 for own in self.entries])

    @cached_property
    def _weights(self) -> IntArray:
        return np.array([own.weight for own in self.entries])
