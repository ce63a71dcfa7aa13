"""Names a group of complaints with a short phrase that is quoted from one of its clauses.

A group is given as `rows` of the *sample*, which is the clauses that the sentence encoder has embedded. A phrase is
scored by its similarity to the group's centre, less a *cost* for each thing that makes it a poor name. A quote may give
its author away, so each group also gets a *common* name: a phrase that many authors wrote, or else a few keywords that
many use.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from schemas.arrays import Float32Array, Int64Array
from schemas.languages import language
from schemas.tokens import UNSPACED, token_spans, words
from trainer.opinions.complaints import Complaints
from trainer.opinions.embedder import Embedder
from trainer.opinions.sample import Sample
from trainer.opinions.space import Linear

MANY_AUTHORS = 5  # A word or a phrase that so many use gives none of them away.
_CLAUSES_SEARCHED, _PHRASES_READ = 150, 24
_FEWEST_WORDS, _MOST_WORDS = 2, 10
_FEWEST_BEST_WORDS, _MOST_BEST_WORDS = 4, 7  # A phrase of such a length costs nothing for it.
# What a fault costs a phrase, in similarity. Chosen by reading the names in seven domains.
_PER_WORD_TOO_FEW, _PER_WORD_TOO_MANY = 0.05, 0.025
_PER_RARE_WORD = 0.08  # One that fewer than MANY_AUTHORS use.
_PER_PERSONAL_WORD = 0.06  # A pronoun, such as "my" or "it".
_PER_LOOSE_END = 0.25  # A first or last word that shows the phrase to be torn from a sentence: "of the room".
_PER_NUMBER = 0.6  # "Charged me $5" is false of nearly all who were charged. "4G" and "PS5" are words.
_PER_NARROWING_WORD = 0.14  # One that few of the group use: "breakfast", where the group is about all prices.
_SHARED_BY = 0.35  # A word that this share of the group uses narrows nothing.
_UNLIKE_A_COMPLAINT = 0.5
_PER_TONE = 0.15  # Of the clause that it quotes.
_OTHER_LANGUAGE = 0.5

_BREAK = regex.compile(
    r"[,;:](?!\d)|[.!?]+(?!\w)|(?<=\p{L}{3})[.!?]+(?=[\d\p{Lu}])|\.{2,}|[()\[\]\"“”，。；：！？、（）…~～]|\s[-–—]+\s|\p{So}|\n"
)
_BEFORE_CONJUNCTION = regex.compile(r"(?i)\s(?=(?:and|so|because|which|when|that|und|weil|y|porque|et|parce|e)\s)")
_OPENERS = regex.compile(
    r"(?i)^(?:\W+|(?:and|so|also|plus|then|now|unfortunately|sadly|because|which|when|that|even|the"
    r"|und|auch|leider|weil|y|además|porque|et|aussi|e)\s+|就是|而且|但是|不过|可是|只是|并且|还有|结果|居然|竟然)+"
)
_NUMBER = regex.compile(r"(?<![\p{Latin}\d])\d++(?!\p{Latin}{1,2}\b)")
_PERSONAL_WORD = regex.compile(
    r"(?i)\b(?:i|my|me|we|our|us|he|she|you|your|it|its|this|these|they|ich|mein\w*|je)\b|我"
)
_LOOSE_END = regex.compile(
    r"(?i)^(?:of|for|in|on|at|to|with|or|as|where|like|yes|otherwise|after|off|still|s|t|is|was|were|are)\s"
    r"|\s(?:more|(?<!(?:\bnot|n['’]t)\s(?:\w+\s)?)(?:fine|ok|okay|good|great))$"
)
# Half a sentence is no name at any cost: "Though the patient is in pain", "Sound quality is not".
_UNFINISHED = regex.compile(
    r"(?i)^(?:if|though|although|while|until|unless|since|maybe|what if)\s"
    r"|\s(?:or|but|and|the|a|an|of|to|with|is|was|are|were|be|been|though|that|so|too|\w+n['’]t|not|very)$"
)


@dataclass(frozen=True)
class Name:
    text: str
    row: int  # The sample's clause that it quotes.
    common: str  # One that gives no author away. Empty if there is none.


class Namer:
    """Picks the short phrase that is nearest to a group's centre, and that reads as a complaint by itself."""

    def __init__(self, sample: Sample, complaints: Complaints, encoder: Embedder, taken: Sequence[str] = ()) -> None:
        """It gives no name twice, and none of those `taken`."""
        self._taken = {name.casefold() for name in taken}
        self._taken_common = set(self._taken)
        self._sample, self._complaints, self._encoder = sample, complaints, encoder

    def names(self, groups: Sequence[Int64Array], similarity: Linear) -> list[Name | None]:
        """Return a name for each group, or None where all its phrases are taken.

        Each group is rows of the sample, the most typical first. `similarity` is to the groups' centres.
        """
        word_shares = [self._word_shares(rows) for rows in groups]
        shortlists = [
            self._shortlist(rows, word_shares[number], similarity.only(number)) for number, rows in enumerate(groups)
        ]
        # All groups' phrases in one call, since the encoder is slow on a few texts at a time.
        merits = self._merits(list(dict.fromkeys(phrase for phrases in shortlists for phrase in phrases)), similarity)
        names = []
        for number, (rows, phrases) in enumerate(zip(groups, shortlists, strict=True)):
            scores = {
                phrase: merits[phrase][number] - self._cost(phrase, row, word_shares[number])
                for phrase, row in phrases.items()
            }
            best_first = sorted(scores, key=scores.__getitem__, reverse=True)
            names.append(self._name(best_first, phrases, rows))
        return names

    def _merits(self, phrases: list[str], similarity: Linear) -> dict[str, Float32Array]:
        """Return each phrase's similarity to each group, [groups], lessened if it does not read as a complaint."""
        vectors = self._encoder.embed(phrases)
        similarities = similarity.of(self._complaints.space.place(phrases, vectors))
        complaint_probabilities = self._complaints.gate.probabilities(vectors)
        doubts = 1 - complaint_probabilities
        return dict(zip(phrases, similarities - _UNLIKE_A_COMPLAINT * doubts[:, None], strict=True))

    def _name(self, ranked: list[str], phrases: dict[str, int], rows: Int64Array) -> Name | None:
        """Take the first free phrase of `ranked` as the name. `phrases` gives the row that each is quoted from."""
        best = _take_first_free(ranked, self._taken)
        if not best:
            return None
        common = self._common_name(self._content_words(best, phrases[best]), ranked, rows)
        return Name(text=_capitalised(best), row=phrases[best], common=_capitalised(common))

    def _common_name(self, name_words: list[str], ranked: list[str], rows: Int64Array) -> str:
        """Take the first free phrase that many authors wrote and that says what the name does, or else keywords.

        Such a phrase has most of `name_words`, the name's content words. Those also lead the keywords.
        """
        alike = [phrase for phrase in ranked if len(set(name_words) & set(words(phrase))) > len(name_words) / 2]
        choices = [phrase for phrase in alike if self._has_many_authors(phrase)]
        choices.append(self._keywords([*name_words, *self._word_shares(rows)]))
        return _take_first_free(choices, self._taken_common)

    def _phrases(self, rows: Int64Array) -> dict[str, int]:
        """Return the phrases that might name a group, each with the row that it is from. The main language goes first.

        If no clause has a phrase of a fit length, the clauses' first words stand in.
        """
        is_foreign = self._sample.languages[rows] != self._sample.main_language
        rows = rows[np.argsort(is_foreign, kind="stable")]
        phrases: dict[str, int] = {}
        for row in rows[:_CLAUSES_SEARCHED].tolist():
            for phrase in _phrases_of(self._sample.texts[row], str(self._sample.languages[row])):
                phrases.setdefault(phrase, row)
        return phrases or {_beginning(self._sample.texts[row]): row for row in rows[:_PHRASES_READ].tolist()}

    def _shortlist(self, rows: Int64Array, word_shares: dict[str, float], similarity: Linear) -> dict[str, int]:
        """Return a group's most promising phrases, each with the row that it is from.

        Embedding is slow, so this first cut scores a phrase with the stored vector of its whole clause. `similarity` is
        to this group's centre alone.
        """
        phrases = self._phrases(rows)
        texts, vectors = list(phrases), self._sample.vectors[list(phrases.values())]
        costs = np.array([self._cost(text, row, word_shares) for text, row in phrases.items()])
        scores = similarity.of(self._complaints.space.place(texts, vectors))[:, 0] - costs
        best = [texts[number] for number in np.argsort(-scores, kind="stable")[:_PHRASES_READ]]
        return {phrase: phrases[phrase] for phrase in best}

    def _cost(self, phrase: str, row: int, word_shares: dict[str, float]) -> float:
        """Return what a phrase from the clause in `row` loses for its faults as a name, in units of similarity.

        `word_shares` has the share of the group's clauses that use each word. A word that few use narrows the name.
        """
        count, tones = _word_count(phrase), self._sample.tones
        content_words = self._content_words(phrase, row)
        narrowing = sum(max(1 - word_shares.get(word, 0) / _SHARED_BY, 0) for word in content_words)
        tone = 0.0 if tones is None else float(np.nan_to_num(tones[row]))
        is_foreign = self._sample.languages[row] != self._sample.main_language
        return (
            _PER_WORD_TOO_FEW * max(_FEWEST_BEST_WORDS - count, 0)
            + _PER_WORD_TOO_MANY * max(count - _MOST_BEST_WORDS, 0)
            + _PER_NARROWING_WORD * narrowing
            + _PER_TONE * tone
            + _PER_RARE_WORD * len(self._rare_words(phrase))
            + _PER_PERSONAL_WORD * len(_PERSONAL_WORD.findall(phrase))
            + _PER_NUMBER * len(_NUMBER.findall(phrase))
            + _PER_LOOSE_END * len(_LOOSE_END.findall(phrase))
            + (_OTHER_LANGUAGE if is_foreign else 0.0)
        )

    def _rare_words(self, phrase: str) -> list[str]:
        return [word for word in words(phrase) if self._author_counts[word] < MANY_AUTHORS]

    def _has_many_authors(self, phrase: str) -> bool:
        """Whether many authors wrote these words in this order. Common words alone can still be one person's review."""
        has_phrase = pc.match_substring(self._spaced_clauses, _spaced_words(phrase)).to_numpy(zero_copy_only=False)
        return len(set(self._sample.authors[has_phrase])) >= MANY_AUTHORS

    def _keywords(self, candidates: list[str]) -> str:
        """List the first three of these words that many authors use."""
        common = [word for word in dict.fromkeys(candidates) if self._author_counts[word] >= MANY_AUTHORS]
        return ", ".join(common[:3])

    def _word_shares(self, rows: Int64Array) -> dict[str, float]:
        """The share of a group's clauses that have each content word, the commonest first."""
        counts = Counter(word for row in rows.tolist() for word in self._content_words(self._sample.texts[row], row))
        return {word: count / len(rows) for word, count in counts.most_common()}

    def _content_words(self, text: str, row: int) -> list[str]:
        """Return the distinct content words of `text`, which is in the language of the clause in `row`."""
        is_content = language(str(self._sample.languages[row])).is_content_word
        return [word for word in dict.fromkeys(words(text)) if is_content(word)]

    @cached_property
    def _author_counts(self) -> Counter[str]:
        """How many of the sample's authors use each word."""
        by_author: dict[int, set[str]] = defaultdict(set)
        for author, text in zip(self._sample.authors.tolist(), self._sample.texts, strict=True):
            by_author[author].update(words(text))
        return Counter(word for used in by_author.values() for word in used)

    @cached_property
    def _spaced_clauses(self) -> pa.StringArray:
        return pa.array([_spaced_words(text) for text in self._sample.texts], pa.string())


def _spaced_words(text: str) -> str:
    """Return the text's words with a space on both sides of each, so that a search for them finds only whole words."""
    return f" {' '.join(words(text))} "


def _phrases_of(clause: str, code: str) -> Iterator[str]:
    """Yield the phrases of a clause that could stand as names. `code` is its language's.

    They are the parts between its punctuation marks, both whole and cut at conjunctions, without the linking words
    that open them, such as "but" and "also".
    """
    for part in _BREAK.split(clause):
        for phrase in (part, *_BEFORE_CONJUNCTION.split(part)):
            first, _, rest = phrase.strip().partition(" ")
            if first.lower() in language(code).contrasts:  # "But" and its like.
                phrase = rest
            phrase = _OPENERS.sub("", phrase).strip(" -*'")
            has_fit_length = _FEWEST_WORDS <= _word_count(phrase) <= _MOST_WORDS
            if has_fit_length and not _repeats_a_word(phrase) and not _UNFINISHED.search(phrase):
                yield " ".join(phrase.split())


def _beginning(clause: str) -> str:
    """Return a clause's first words, for a group in which every phrase is too long or too short."""
    ends = [end for _, end in token_spans(clause)[:_MOST_WORDS]]
    return " ".join(clause[: ends[-1] if ends else None].split())


def _take_first_free(names: list[str], taken: set[str]) -> str:
    """Return the first name that is not `taken`, in any case, and add it to those. It is empty if none is free."""
    name = next((name for name in names if name.casefold() not in taken), "")
    taken.add(name.casefold())
    return name


def _repeats_a_word(phrase: str) -> bool:
    """Such a phrase is nearer to its group's centre for it, and yet makes no better name.

    Words are compared by their first five letters, and short ones are ignored. Scripts without spaces go by character.
    """
    units = list(phrase) if UNSPACED.fullmatch(phrase) else [word[:5] for word in words(phrase) if len(word) > 3]
    return len(units) > len(set(units))


def _word_count(phrase: str) -> int:
    """In a script without spaces, the tokeniser says what a word is."""
    return len(token_spans(phrase)) if UNSPACED.search(phrase) else len(phrase.split())


def _capitalised(phrase: str) -> str:
    """Return the phrase with a capital first letter. One in CAPITALS or in Title Case is put in lower case first."""
    if sum(map(str.isupper, phrase)) > len(phrase) / 3 or phrase.istitle():
        phrase = phrase.lower()
    return phrase[:1].upper() + phrase[1:]
