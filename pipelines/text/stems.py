"""Words into stems. In a language that has no stemmer, a word is its own stem."""

import re
from collections.abc import Callable
from functools import cache, lru_cache, partial

import regex
import Stemmer

Stem = Callable[[str], str]

_LONGEST_WORD = 64  # Longer tokens are no words.
_CACHED_WORDS = 1 << 18  # For each language.
_ENDINGS = {  # Snowball has no stemmer for these.
    "ja": regex.compile(r"(?<=\p{Han})\p{Hiragana}+$"),
    "ko": regex.compile(
        r"(?<=\p{Hangul})(?:[은는을를]|에서?[는도]?|으로)$|(?<=\p{Hangul}{2})[이가도의과와만]$|(?<=^[맛방값양질])[이도]$"
    ),
}
# Each of Porter's rules needs one of these endings. NLTK is slow, so it is spared the other words.
_PORTER_ENDING = re.compile(r"(?:[seyi]|ed|ing|al|ful|ll|er|ator|ion|ism|ic|[ae]nt|ou)$")


@cache
def stemmer(code: str) -> Stem:
    """From a word of that language, in lower case, to its stem."""
    if code in _ENDINGS:
        return partial(_ENDINGS[code].sub, "")
    stem = _porter() if code == "en" else _snowball(code)

    @lru_cache(maxsize=_CACHED_WORDS)
    def cached_stem(word: str) -> str:
        return word if len(word) > _LONGEST_WORD else stem(word)

    return cached_stem


def _porter() -> Stem:
    """The algorithm as Porter published it in 1980."""
    from nltk.stem.porter import PorterStemmer  # Half a second, which only a process that stems should pay.

    porter = PorterStemmer(PorterStemmer.ORIGINAL_ALGORITHM)
    return lambda word: porter.stem(word, to_lowercase=False) if _PORTER_ENDING.search(word[-4:]) else word


def _snowball(code: str) -> Stem:
    """Return Snowball's stemmer for a language, or one that changes nothing if it has none."""
    try:
        snowball = Stemmer.Stemmer(code, 0)  # With no cache: `stemmer` keeps one.
    except KeyError:
        return str
    # In lower case, the Turkish İ keeps a dot too many.
    return lambda word: snowball.stemWord(word.replace("i\u0307", "i"))
