"""A language's name and word lists, by its code. A language that lacks a list does without."""

import tomllib
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import resources
from typing import NamedTuple

import regex

# A Chinese character or a Korean syllable may be a word. One or two hiragana are an ending or a particle.
_WORD = regex.compile(r"(?!\p{Hiragana}{1,2}$)(?:\p{L}[\p{L}\p{M}]+|\p{Han}|\p{Hangul})")


class SubjectNames(NamedTuple):
    """Three ways to name a group of complaints about one subject, such as the luggage."""

    alone: str
    beside_others: str  # Where other problems hold some of the subject's complaints.
    after_example: str  # It follows the name of the commonest of them.


@dataclass(frozen=True)
class Language:
    code: str  # Of ISO 639-1, where the language has one.

    @property
    def name(self) -> str:
        """In English."""
        from babel import Locale

        return str(Locale("en").languages.get(self.code, self.code))

    @cached_property
    def stop_words(self) -> frozenset[str]:
        if self.code == "en":
            from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS as listed
        else:
            import stopwordsiso

            listed = stopwordsiso.stopwords(self.code)
        # The general lists hold some words that name things in reviews, and lack some that the tokeniser makes.
        return (frozenset(listed) - self._words("content")) | self._words("stop")

    @property
    def negations(self) -> frozenset[str]:
        return self._words("negations")

    @property
    def contrasts(self) -> frozenset[str]:
        """Words such as "but"."""
        return self._words("contrasts")

    @property
    def conjunctions(self) -> frozenset[str]:
        return self._words("conjunctions")

    @property
    def copulas(self) -> frozenset[str]:
        return self._words("copulas")

    @property
    def dependents(self) -> frozenset[str]:
        """Words that begin a clause which does not stand alone."""
        return self._words("dependents")

    @property
    def degrees(self) -> frozenset[str]:
        """Words of degree, which an adjective often follows."""
        return self._words("degrees")

    def subject_names(self, subject: str) -> SubjectNames | None:
        """Return names such as "Complaints about the luggage" for a subject, or None if the language has no forms."""
        if forms := _word_lists()["subject_names"].get(self.code):
            alone, beside_others, after_example = forms.replace("{}", subject).split("|")
            return SubjectNames(alone, beside_others, after_example)
        return None

    def is_content_word(self, word: str) -> bool:
        """Whether a word is not a stop word, a number or punctuation."""
        return word not in self.stop_words and bool(_WORD.fullmatch(word))

    def _words(self, kind: str) -> frozenset[str]:
        """Return this language's words in one section of languages.toml."""
        return frozenset(_word_lists()[kind].get(self.code, "").split())


language = cache(Language)
ENGLISH = language("en")


@cache
def _word_lists() -> dict[str, dict[str, str]]:
    return tomllib.loads(resources.files("schemas").joinpath("languages.toml").read_text("utf-8"))
