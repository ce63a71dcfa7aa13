"""Names for a group of complaints, drawn from its clauses."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import regex

from schemas.languages import language
from schemas.tokens import UNSPACED, token_spans, words
from trainer.opinions.arrays import Floats, Integers
from trainer.opinions.embedder import Embedder
from trainer.opinions.sample import Sample
from trainer.opinions.space import Linear, Space

MANY_AUTHORS = 5  # A word that so many use gives none of them away.
_CLAUSES_SEARCHED, _PHRASES_READ = 150, 40
_FEWEST_WORDS, _MOST_WORDS = 2, 10
_BEST_WORDS = (4, 7)
# What a fault costs a phrase, in similarity. Chosen by reading the names of apps, clothing, airline and takeaway_zh.
_PER_WORD_TOO_FEW, _PER_WORD_TOO_MANY = 0.07, 0.025
_PER_RARE_WORD = 0.04
_PERSONAL = 0.06
_UNLIKE_A_COMPLAINT = 0.3
_OTHER_LANGUAGE = 0.5

_BREAK = regex.compile(r"[,;:](?!\d)|[.!?]+(?!\w)|\.{2,}|[()\[\]\"“”，。；：！？、（）…~～]|\s[-–—]+\s|\p{So}|\n")
_JOINT = regex.compile(r"(?i)\s(?=(?:and|so|because|which|when|that|und|weil|y|porque|et|parce|e)\s)")
_OPENERS = regex.compile(
    r"(?i)^(?:\W+|(?:and|so|also|plus|then|now|unfortunately|sadly|because|which|when|that|even|the"
    r"|und|auch|leider|weil|y|además|porque|et|aussi|e)\s+|就是|而且|但是|不过|可是|只是|并且|还有|结果|居然|竟然)+"
)
_STORY = regex.compile(r"(?i)\d|\b(?:i|my|me|we|our|us|he|she|you|your|it|its|this|these|they|ich|mein\w*|je)\b|我")


@dataclass(frozen=True)
class Name:
    text: str
    row: int  # The sample's clause that it quotes.
    common: str  # Another, made only of words that many authors use. Empty if there are none.


class Namer:
    """Picks the short phrase that is nearest to a group's centre, and that reads as a complaint by itself."""

    def __init__(self, sample: Sample, space: Space, encoder: Embedder, taken: Sequence[str] = ()) -> None:
        """It gives no name twice, and none of those `taken`."""
        self._taken = {name.casefold() for name in taken}
        self._taken_common = set(self._taken)
        self._sample, self._space, self._encoder = sample, space, encoder
        self._main_language = Counter(sample.languages.tolist()).most_common(1)[0][0]

    def name(self, rows: Integers, similarity: Linear) -> Name | None:
        """`rows` are the group's clauses in the sample, the most typical first. `similarity` is to its centre."""
        phrases = self._phrases(rows)
        ranked = [_capitalised(phrase) for phrase in self._ranked(phrases, similarity)]
        best = _first_free(ranked, self._taken)
        if not best:
            return None
        common = [phrase for phrase in ranked if not self._rare_words(phrase)] + [_capitalised(self._keywords(rows))]
        row = next(row for phrase, row in phrases.items() if _capitalised(phrase) == best)
        return Name(best, row, _first_free(common, self._taken_common))

    def _phrases(self, rows: Integers) -> dict[str, int]:
        """Each with its row, the main language's first."""
        rows = rows[np.argsort(self._sample.languages[rows] != self._main_language, kind="stable")]
        phrases: dict[str, int] = {}
        for row in rows[:_CLAUSES_SEARCHED].tolist():
            for phrase in _phrases_of(self._sample.texts[row], str(self._sample.languages[row])):
                phrases.setdefault(phrase, row)
        return phrases or {_beginning(self._sample.texts[row]): row for row in rows[:_PHRASES_READ].tolist()}

    def _ranked(self, phrases: dict[str, int], similarity: Linear) -> list[str]:
        """The best first. Reading is slow, so a first cut goes by the meaning of each phrase's whole clause."""
        texts, rows = list(phrases), list(phrases.values())
        costs = np.array([self._cost(text, row) for text, row in phrases.items()])
        rough = self._similarities(texts, self._sample.vectors[rows], similarity) - costs
        shortlist = np.argsort(-rough, kind="stable")[:_PHRASES_READ]
        texts = [texts[number] for number in shortlist]
        vectors = self._encoder.embed(texts)
        doubts = 1 - self._encoder.kinds.states_problem(vectors)
        scores = self._similarities(texts, vectors, similarity) - costs[shortlist] - _UNLIKE_A_COMPLAINT * doubts
        return [texts[number] for number in np.argsort(-scores, kind="stable")]

    def _similarities(self, texts: Sequence[str], vectors: Floats, similarity: Linear) -> Floats:
        return similarity.of(self._space.place(texts, vectors)).max(axis=1)

    def _cost(self, phrase: str, row: int) -> float:
        count = _word_count(phrase)
        return (
            _PER_WORD_TOO_FEW * max(_BEST_WORDS[0] - count, 0)
            + _PER_WORD_TOO_MANY * max(count - _BEST_WORDS[1], 0)
            + _PER_RARE_WORD * len(self._rare_words(phrase))
            + _PERSONAL * len(_STORY.findall(phrase))
            + _OTHER_LANGUAGE * bool(self._sample.languages[row] != self._main_language)
        )

    def _rare_words(self, phrase: str) -> list[str]:
        return [word for word in words(phrase) if self._author_counts[word] < MANY_AUTHORS]

    def _keywords(self, rows: Integers) -> str:
        """The group's commonest content words, of those that many authors use."""
        counts: Counter[str] = Counter()
        for row in rows.tolist():
            is_content = language(str(self._sample.languages[row])).is_content_word
            counts.update(word for word in dict.fromkeys(words(self._sample.texts[row])) if is_content(word))
        common = [word for word, _ in counts.most_common() if self._author_counts[word] >= MANY_AUTHORS]
        return ", ".join(common[:3])

    @cached_property
    def _author_counts(self) -> Counter[str]:
        by_author: dict[int, set[str]] = defaultdict(set)
        for author, text in zip(self._sample.authors.tolist(), self._sample.texts, strict=True):
            by_author[author].update(words(text))
        return Counter(word for used in by_author.values() for word in used)


def _phrases_of(clause: str, code: str) -> Iterator[str]:
    """The parts between its punctuation marks, whole and cut at conjunctions, without the words that join them."""
    for part in _BREAK.split(clause):
        for phrase in (part, *_JOINT.split(part)):
            first, _, rest = phrase.strip().partition(" ")
            phrase = _OPENERS.sub("", rest if first.lower() in language(code).contrasts else phrase).strip(" -*'")
            if _FEWEST_WORDS <= _word_count(phrase) <= _MOST_WORDS:
                yield " ".join(phrase.split())


def _beginning(clause: str) -> str:
    """For a group in which every phrase is too long or too short."""
    ends = [end for _, end in token_spans(clause)[:_MOST_WORDS]]
    return " ".join(clause[: ends[-1] if ends else None].split())


def _first_free(names: list[str], taken: set[str]) -> str:
    """It is taken from then on. Empty if none is free."""
    name = next((name for name in names if name.casefold() not in taken), "")
    taken.add(name.casefold())
    return name


def _word_count(phrase: str) -> int:
    return len(token_spans(phrase)) if UNSPACED.search(phrase) else len(phrase.split())


def _capitalised(phrase: str) -> str:
    if sum(map(str.isupper, phrase)) > len(phrase) / 3 or phrase.istitle():
        phrase = phrase.lower()
    return phrase[:1].upper() + phrase[1:]
