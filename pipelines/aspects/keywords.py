"""The topics' keywords, and the labels that they give to sentences.

A topic is also called an aspect. Its keywords are its seeds, which it starts from, and the words that joined it in a
pass of the expansion. A keyword is a word or a phrase, and is matched by its stems.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.aspects.seeds import Seeds, stems_of
from pipelines.aspects.stem_sequences import stem_sequences
from pipelines.text.analysis import Tokens
from pipelines.text.vocabulary import Vocabulary
from schemas.arrays import BoolArray, IntArray
from schemas.tokens import UNSPACED

FULL_WEIGHT = 100  # A seed's. Weights are whole numbers, so that their sums are exact.
# These were set along with the coefficients of guarded.py, with benchmarks.aspect_labels.
_MIN_WEIGHT_WITHOUT_SEED = 35  # A sentence with no seed gets its weightiest topic, if that weighs this much.
_MIN_WEIGHT_BESIDE_SEED = 150  # Any sentence gets a topic that weighs this much, which takes two keywords.

_NO_KEYWORD = -1


@dataclass(frozen=True)
class Keyword:
    aspect: int
    word: str
    stems: tuple[str, ...]
    weight: int = FULL_WEIGHT
    joined_in_pass: int = 0  # 0 for a seed.
    score: float | None = None  # With which it joined. None for a seed.


@dataclass(frozen=True)
class Keywords:
    names: tuple[str, ...]  # Of the topics. A keyword's `aspect` is an index into them.
    entries: tuple[Keyword, ...]
    expansion: str  # One of seeds.EXPANSIONS.

    @classmethod
    def from_seeds(cls, seeds: Seeds, expansion: str, vocabulary: Vocabulary | None = None) -> "Keywords":
        """Make a keyword of each way in which a seed may be stemmed. Without a vocabulary, seeds are English.

        Where several seeds come to the same stems, only one keeps them: the first by `precedence`, and then by order.
        """
        candidates = []
        for aspect, phrases in enumerate(seeds.aspects.values()):
            for phrase in phrases:
                sequences = stem_sequences(phrase, vocabulary) if vocabulary else [stems_of(phrase)]
                candidates += [Keyword(aspect, phrase, stems) for stems in sequences]

        def precedence(keyword: Keyword) -> int:
            """In a script without spaces, a word may hold several seeds. It goes to the longest."""
            return -len(keyword.word) if UNSPACED.fullmatch(keyword.word) else 0

        winners: dict[tuple[str, ...], Keyword] = {}
        for keyword in sorted(candidates, key=precedence):
            winners.setdefault(keyword.stems, keyword)
        # In a script without spaces a seed also finds the longer words that hold it, unless those are excluded.
        excluded = {(phrase,) for phrase in seeds.exclude if UNSPACED.fullmatch(phrase)}
        entries = [
            keyword for keyword in candidates if winners[keyword.stems] is keyword and keyword.stems not in excluded
        ]
        return cls(tuple(seeds.aspects), tuple(entries), expansion)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Keywords":
        entries = []
        for aspect, stored_keywords in enumerate(stored["aspects"].values()):
            for fields in stored_keywords:
                keyword = Keyword(
                    aspect=aspect,
                    word=fields["word"],
                    stems=tuple(fields["stems"]),
                    weight=round(fields["weight"] * FULL_WEIGHT),
                    joined_in_pass=fields["pass"],
                    score=fields["score"],
                )
                entries.append(keyword)
        return cls(tuple(stored["aspects"]), tuple(entries), stored["expansion"])

    def to_json(self) -> dict[str, Any]:
        aspects: dict[str, list[dict[str, Any]]] = {name: [] for name in self.names}
        for keyword in self.entries:
            aspects[self.names[keyword.aspect]].append(
                {
                    "word": keyword.word,
                    "stems": keyword.stems,
                    "weight": keyword.weight / FULL_WEIGHT,
                    "pass": keyword.joined_in_pass,
                    "score": keyword.score,
                }
            )
        return {"expansion": self.expansion, "aspects": aspects}

    def label(self, tokens: Tokens) -> BoolArray:
        """Return [sentences, aspects]: whether each sentence is about each topic."""
        sentences, entries = self.find(tokens)
        return self.label_found(sentences, entries, sentence_count=len(tokens.sentence_offsets) - 1)

    def label_found(self, sentences: IntArray, entries: IntArray, sentence_count: int) -> BoolArray:
        """Return [sentences, aspects]: whether each sentence is about each topic, given the two arrays from `find`.

        A topic's weight in a sentence is the sum of its keywords' weights there. A sentence gets the topics of its
        seeds or, with no seed, its weightiest topic. It also gets any topic that weighs _MIN_WEIGHT_BESIDE_SEED. The
        published method gives only the weightiest topic, or all that tie.
        """
        shape = sentence_count, len(self.names)
        cells = sentences * len(self.names) + self.aspects[entries]  # Each found keyword's place in the flat result.
        weights = np.bincount(cells, self._weights[entries], minlength=shape[0] * shape[1]).reshape(shape)
        is_weightiest: BoolArray = weights == weights.max(axis=1, keepdims=True)
        is_weightiest &= weights >= _MIN_WEIGHT_WITHOUT_SEED
        if self.expansion == "published":
            return is_weightiest
        has_seed = np.zeros(shape, bool)
        has_seed.flat[cells[self._is_seed[entries]]] = True
        has_any_seed = has_seed.any(axis=1, keepdims=True)  # [sentences, 1]
        labels = np.where(has_any_seed, has_seed, is_weightiest)
        return labels | (weights >= _MIN_WEIGHT_BESIDE_SEED)

    def find(self, tokens: Tokens) -> tuple[IntArray, IntArray]:
        """Return two arrays with an element for each keyword in the text: its sentence, and its index in `entries`.

        A word inside a phrase that is a keyword counts only as that phrase.
        """
        # Stems are looked up once for each type, which is a distinct token.
        type_stems = pc.index_in(tokens.types["stem"], self._stems).fill_null(_NO_KEYWORD)
        token_stems = type_stems.to_numpy().take(tokens.ids)
        # From here on, arrays hold only the tokens whose stem is in some keyword.
        positions = np.flatnonzero(token_stems != _NO_KEYWORD)
        stems = token_stems[positions]
        sentences = np.searchsorted(tokens.sentence_offsets, positions, side="right") - 1
        entries = self._one_word_entries[stems]

        present_stems = set(stems.tolist())
        for entry, phrase in self._phrases:
            if present_stems.issuperset(phrase):
                starts = _phrase_starts(phrase, stems, positions, sentences)
                inside_phrase = starts[:, None] + np.arange(len(phrase))  # [matches, words of the phrase]
                entries[inside_phrase] = _NO_KEYWORD
                entries[starts] = entry
        is_keyword = entries != _NO_KEYWORD
        return sentences[is_keyword], entries[is_keyword]

    @cached_property
    def _stem_numbers(self) -> dict[str, int]:
        """A number for each distinct stem of the keywords."""
        stems = dict.fromkeys(stem for keyword in self.entries for stem in keyword.stems)
        return {stem: number for number, stem in enumerate(stems)}

    @cached_property
    def _stems(self) -> pa.StringArray:
        """Those stems, in the order of their numbers."""
        return pa.array(list(self._stem_numbers), pa.string())

    @cached_property
    def _one_word_entries(self) -> IntArray:
        """By a stem's number, the index of the keyword that is that stem alone, or _NO_KEYWORD."""
        indices = {keyword.stems: index for index, keyword in enumerate(self.entries)}
        return np.array([indices.get((stem,), _NO_KEYWORD) for stem in self._stem_numbers], np.int32)

    @cached_property
    def _phrases(self) -> list[tuple[int, list[int]]]:
        """Each phrase's index and its stems' numbers. The shortest come first, so that a longer match replaces them."""
        phrases = []
        for index, keyword in enumerate(self.entries):
            if len(keyword.stems) > 1:
                phrases.append((index, [self._stem_numbers[stem] for stem in keyword.stems]))
        return sorted(phrases, key=lambda phrase: len(phrase[1]))

    @cached_property
    def aspects(self) -> IntArray:
        """[entries]: each keyword's topic."""
        return np.array([keyword.aspect for keyword in self.entries])

    @cached_property
    def _is_seed(self) -> BoolArray:
        return np.array([keyword.joined_in_pass == 0 for keyword in self.entries])

    @cached_property
    def _weights(self) -> IntArray:
        return np.array([keyword.weight for keyword in self.entries])


def _phrase_starts(phrase: list[int], stems: IntArray, positions: IntArray, sentences: IntArray) -> IntArray:
    """Return the indices into `stems` at which the phrase begins, with its words adjacent and in one sentence.

    `phrase` is a list of stem numbers. The three arrays describe some of a text's tokens, in order: each one's stem
    number, its position in the text, and its sentence.
    """
    possible_starts = max(len(stems) - len(phrase) + 1, 0)
    starts = np.flatnonzero(stems[:possible_starts] == phrase[0])
    for offset in range(1, len(phrase)):
        later = starts + offset
        is_adjacent = (positions[later] == positions[starts] + offset) & (sentences[later] == sentences[starts])
        starts = starts[is_adjacent & (stems[later] == phrase[offset])]
    return starts
