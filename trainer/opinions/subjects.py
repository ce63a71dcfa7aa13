"""What a group of complaints is about: the noun that most of its clauses share, and few other clauses have.

That noun is the *head* of the group's *subject*. A word's *lift* is how many times commoner it is in the group than in
the whole sample of clauses. A group is given as `rows` of that sample.
"""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass

import regex

from schemas.arrays import Int64Array
from schemas.languages import language
from schemas.library import library
from schemas.tokens import words
from trainer.opinions.naming import MANY_AUTHORS
from trainer.opinions.sample import Sample

# Set by reading the subjects of the problems of twelve public exports.
_TELLING_LIFT = 6.0  # A word that is so many times commoner in a group than elsewhere counts in full.
_LEAST_LIFT = 3.0  # With less, the word is what all the reviews are about: "the app".
_LEAST_SHARE = 0.4  # Of a group's clauses, which must have its subject.
_FEWEST_NOUN_USES = 2
_LEAST_NOUN_SHARE = 0.04  # Of a word's clauses. In so many, it must stand as a noun does.
_COMPOUND_SHARE = 0.55  # Of a word's uses in the group, which have one content word beside it: "boarding pass".
_IDIOM_SHARE = 0.8  # Likewise, for any other word: "check in", "mot de passe".
_USUAL_FORM_SHARE = 0.25  # Of its uses, from which it is written in the plural, or with "the".
_COUNTABLE_SHARE = 0.05  # Of a word's clauses, which have its plural.
_LONGEST_TERM = 3

_PLURAL_ENDING = regex.compile(r"(?<=\w{3})(?:es|s|e)$")


@dataclass(frozen=True)
class Subject:
    stem: str  # Of its head word, so that "claim" and "claims" are one subject.
    term: str  # As it stands in a name: "the boarding pass".
    share: float  # Of the group's clauses that have the head word.


class Subjects:
    def __init__(self, sample: Sample) -> None:
        """Index the sample's words, and find the nouns that may be subjects: those that many authors use."""
        self._language = language(sample.main_language)
        self._library = library(sample.main_language)
        self._words = [words(text) for text in sample.texts]
        self._stems = [self._stems_of(clause) for clause in self._words]
        self._clause_counts = Counter(stem for stems in self._stems for stem in stems)
        authors: dict[str, set[int]] = defaultdict(set)
        for author, stems in zip(sample.authors.tolist(), self._stems, strict=True):
            for stem in stems:
                authors[stem].add(author)
        self._common_stems = {stem for stem, of_stem in authors.items() if len(of_stem) >= MANY_AUTHORS}
        # Listed words of opinion, words too vague to be a subject, and words for people.
        never_subjects = self._library.opinions | self._library.vague | self._library.people
        self._nouns = (self._common_stems & self._find_nouns()) - set(map(stem_of, never_subjects))

    def of(self, rows: Int64Array) -> Subject | None:
        """Return the subject of these clauses: of the nouns that enough of them have, the best by share and by lift."""
        counts = Counter(stem for row in rows.tolist() for stem in self._stems[row] & self._nouns)
        shares = {stem: count / len(rows) for stem, count in counts.items()}
        lifts = {stem: share * len(self._stems) / self._clause_counts[stem] for stem, share in shares.items()}
        heads = sorted(stem for stem in shares if shares[stem] >= _LEAST_SHARE and lifts[stem] >= _LEAST_LIFT)
        if not heads:
            return None
        head = max(heads, key=lambda stem: shares[stem] * math.log(min(lifts[stem], _TELLING_LIFT)))
        return Subject(head, self._term(head, rows), shares[head])

    def has_only_common_words(self, text: str) -> bool:
        """Whether many authors use each of the text's content words, so that it gives none of them away."""
        return self._stems_of(words(text)) <= self._common_stems

    def says_more(self, text: str, subject: Subject) -> bool:
        """Whether the text has a content word beyond those of the subject."""
        return bool(self._stems_of(words(text)) - self._stems_of(words(subject.term)))

    def share_with(self, text: str, rows: Int64Array) -> float:
        """The mean share of these clauses that have each content word of `text`."""
        stems = self._stems_of(words(text))
        shared = sum(len(stems & self._stems[row]) for row in rows.tolist())
        return shared / max(len(stems) * len(rows), 1)

    def _stems_of(self, clause: list[str]) -> set[str]:
        return {stem_of(word) for word in clause if self._language.is_content_word(word)}

    def _find_nouns(self) -> set[str]:
        """Return the stems that are used as nouns, judged by their neighbours, with no tagger.

        A use as a noun ends a phrase such as "the refund" or "the boarding pass is". A use as an adjective follows a
        word such as "very" or "is". A noun needs enough of the first, and no more of the second.
        """
        is_content, copulas = self._language.is_content_word, self._language.copulas
        determiners = self._library.determiners or self._library.before_nouns  # Some languages list only the second.
        before_adjectives = self._language.degrees | copulas  # "Very" and "is", and their like.
        noun_uses: Counter[str] = Counter()
        adjective_uses: Counter[str] = Counter()
        for clause in self._words:
            padded = [".", ".", *clause, "."]
            for place in range(len(clause)):
                two_before, before, word, after = padded[place : place + 4]
                stands_alone = before in determiners and not is_content(after)
                ends_compound = two_before in determiners and is_content(before) and after in copulas
                if stands_alone or ends_compound:
                    noun_uses[stem_of(word)] += 1
                elif before in before_adjectives:
                    adjective_uses[stem_of(word)] += 1
        return {
            stem
            for stem, uses in noun_uses.items()
            if uses >= max(_FEWEST_NOUN_USES, _LEAST_NOUN_SHARE * self._clause_counts[stem], adjective_uses[stem])
        }

    def _term(self, head: str, rows: Int64Array) -> str:
        """Return the subject as it stands in a name: for the stem "pass", perhaps "the boarding pass".

        It is the head word in its usual spelling, with the words that usually stand beside it in these clauses. It gets
        "the" if it often has an article there. Otherwise a lone, countable English noun is put in the plural.
        """
        clauses = [self._words[row] for row in rows.tolist()]
        uses = [(clause, place) for clause in clauses for place, word in enumerate(clause) if stem_of(word) == head]
        spelling = _usual_spelling([clause[place] for clause, place in uses])
        before = self._usual_neighbours(uses, direction=-1, most=_LONGEST_TERM - 1)
        after = self._usual_neighbours(uses, direction=1, most=_LONGEST_TERM - 1 - len(before))
        term = [*reversed(before), spelling, *after]

        article_distance = len(before) + 1  # How many words before the head an article would stand.
        before_term = [clause[place - article_distance] for clause, place in uses if place >= article_distance]
        often_has_article = sum(word in ("the", "my") for word in before_term) >= _USUAL_FORM_SHARE * len(uses)
        if often_has_article and not _is_plural(term[-1]):
            return " ".join(["the", *term])
        if term == [spelling] and self._language.code == "en" and self._is_often_plural(spelling):
            return f"{spelling}s"
        return " ".join(term)

    def _is_often_plural(self, word: str) -> bool:
        """Whether the word is countable. It tells "refund", which needs an article or a plural, from "luggage"."""
        plurals = sum(f"{word}s" in clause for clause in self._words)
        return plurals >= _COUNTABLE_SHARE * self._clause_counts[stem_of(word)]

    def _usual_neighbours(self, uses: list[tuple[list[str], int]], direction: int, most: int) -> list[str]:
        """Return up to `most` words that usually come before (`direction` -1) or after (1) a word, the nearest first.

        Each of the `uses` is a clause's words, and the word's place among them.
        """
        is_content = self._language.is_content_word
        found = []
        for distance in range(1, most + 1):
            offset = direction * distance
            counts = Counter(clause[place + offset] for clause, place in uses if 0 <= place + offset < len(clause))
            word = max(counts, key=counts.__getitem__, default="")  # The commonest at this distance.
            least_share = _COMPOUND_SHARE if is_content(word) else _IDIOM_SHARE
            is_usual = counts[word] >= max(least_share * len(uses), MANY_AUTHORS)
            has_few_authors = is_content(word) and stem_of(word) not in self._common_stems
            if not is_usual or has_few_authors or not word.isalpha():
                break
            found.append(word)

        # A term neither starts nor ends with a stop word, but for a particle at its end: "check in".
        allowed_stop_words = self._library.particles if direction > 0 else frozenset()
        while found and not is_content(found[-1]) and found[-1] not in allowed_stop_words:
            found.pop()
        return found


def stem_of(word: str) -> str:
    """Only a plural's ending is taken off: a full stemmer would join the noun "booking" to the verb "book"."""
    return _PLURAL_ENDING.sub("", word)


def _usual_spelling(spellings: list[str]) -> str:
    """Return the commonest of a word's spellings. A plural wins if it is common enough."""
    counts = Counter(spellings)
    plurals = [word for word in counts if _is_plural(word) and counts[word] >= _USUAL_FORM_SHARE * len(spellings)]
    return max(plurals or counts, key=counts.__getitem__)


def _is_plural(word: str) -> bool:
    return word.endswith("s") and not word.endswith(("ss", "us"))
