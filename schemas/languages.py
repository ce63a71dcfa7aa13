"""A language's tools, by its code. A language that lacks one does without: its words are their own stems."""

import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial
from importlib import resources

import regex
import Stemmer

_LONGEST_WORD = 64  # Longer tokens are no words.
# A Chinese character or a Korean syllable may be a word. One or two hiragana are an ending or a particle.
_WORD = regex.compile(r"(?!\p{Hiragana}{1,2}$)(?:\p{L}[\p{L}\p{M}]+|\p{Han}|\p{Hangul})")
_ENDINGS = {  # Snowball has no stemmer for these.
    "ja": regex.compile(r"(?<=\p{Han})\p{Hiragana}+$"),
    "ko": regex.compile(
        r"(?<=\p{Hangul})(?:[은는을를]|에서?[는도]?|으로)$|(?<=\p{Hangul}{2})[이가도의과와만]$|(?<=^[맛방값양질])[이도]$"
    ),
}
_DOUBLED = re.compile(
    r"""(?: (.*(?:[aeiou]|[^aeiou]y).*([^abdefgilmnoprstuyz]))\2
          | (.*[^aeiouy](?:yy)*y|(?:.*[aeiou])?(?:yy)+)y  # Every other y is a consonant.
        )(?:ed|ing)s?""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Language:
    code: str  # Of ISO 639-1, where the language has one.

    @property
    def name(self) -> str:
        """In English."""
        from babel import Locale

        return str(Locale("en").languages.get(self.code, self.code))

    @property
    def stem(self) -> Callable[[str], str]:
        """From a word in lower case to its stem."""
        return _stemmer(self.code)

    @cached_property
    def stop_words(self) -> frozenset[str]:
        if self.code == "en":
            from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS as listed
        else:
            import stopwordsiso

            listed = stopwordsiso.stopwords(self.code)
        return frozenset(listed) - self._words("content") | self._words("stop")

    @property
    def negations(self) -> frozenset[str]:
        return self._words("negations")

    @property
    def contrasts(self) -> frozenset[str]:
        return self._words("contrasts")

    def is_content_word(self, word: str) -> bool:
        """Not a stop word, a number or a mark."""
        return word not in self.stop_words and bool(_WORD.fullmatch(word))

    def _words(self, kind: str) -> frozenset[str]:
        return frozenset(_word_lists()[kind].get(self.code, "").split())


language = cache(Language)
ENGLISH = language("en")


@cache
def _word_lists() -> dict[str, dict[str, str]]:
    return tomllib.loads(resources.files("schemas").joinpath("languages.toml").read_text("utf-8"))


@cache
def _stemmer(code: str) -> Callable[[str], str]:
    try:
        snowball = Stemmer.Stemmer("porter" if code == "en" else code, 0)
    except KeyError:
        return partial(_ENDINGS[code].sub, "") if code in _ENDINGS else str

    @lru_cache(maxsize=1 << 18)
    def stem(word: str) -> str:
        if len(word) > _LONGEST_WORD:
            return word
        # In lower case, the Turkish İ keeps a dot too many.
        return str(snowball.stemWord(_undoubled(word) if code == "en" else word.replace("i\u0307", "i")))

    return stem


def _undoubled(word: str) -> str:
    """Snowball's version undoubles only the commonest consonants, and Porter's paper the k of "trekking" too."""
    found = word.endswith(("ed", "ing", "eds", "ings")) and _DOUBLED.fullmatch(word)
    return found[1] or found[3] if found else word
