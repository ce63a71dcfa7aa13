"""Which words may be shown with no risk of naming a person.

Capitals are not enough to tell: a name may always open its sentence, or be typed in lower case. So a word is also
looked up among the names of many countries, which Faker lists, and among its language's common words, from wordfreq.
"""

import importlib
import pkgutil
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from statistics import median
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from schemas.languages import language
from schemas.ragged import owners_of
from schemas.tokens import UNSPACED, normalise_all, tokenise, words
from schemas.word_frequencies import listed_form, word_frequencies

# Set on the topics and keywords of the hotel, restaurant, app and airline corpora.
_MOST_CAPITALISED = 0.3  # Of a word's uses inside a sentence.
_EVER_AFTER_ARTICLE, _OFTEN_AFTER_ARTICLE, _MOST_BESIDE_TITLE = 0.05, 0.2, 0.25  # Of all its uses.
_LEAST_PLURALS = 0.1  # For each singular.
_LEAST_NATIVE_ODDS = 15  # How much commoner than abroad a language's own word is. A name travels.
_COMMON, _EVERYDAY = 1e-5, 1e-4  # Frequencies in the language at large.
_UNLISTED = 5e-7  # The frequency of a word that wordfreq lacks: half of the lowest that it has.

# Articles, and other words that seldom stand before a name. Portuguese and spoken German put "the" before a first name,
# so their lists lack those forms.
_ARTICLES = {
    "en": "the a an no my our your their its any very too",
    "de": "das ein eine einen einem einer kein keine im am zum vom",
    "es": "el los las un una del",
    "fr": "le la les l un une du des",
    "it": "il lo i gli le un una",
    "nl": "het een geen",
    "pt": "os as um uma",
}
_TITLES = """mr mrs ms miss dr prof professor doctor nurse chef named herr frau sr sra señor señora dona monsieur
    madame mme signor signora meneer mevrouw"""
_TITLES_AFTER = "さん 様 氏 先生 师傅 小姐 女士 经理 老师 医生 님 씨"
CAPITALISING_NOUNS = ("de", "lb")
_ABROAD = ("en", "de", "es", "fr", "it", "nl")
_ENGLISH_AFFIXES = re.compile(r"^(?:un|re|over)|(?:s|ed|ing|ly|ness|ful|ive)$")
_SHORTEST_ROOT = 4  # In letters, for a word to count as common by its root.
_VAGUE_LOCALES = ("en", "en_KE", "en_NG", "en_PK", "en_TH")  # Their given names include "Price", "Gift" and "Pool".


class Usage(NamedTuple):
    """How the reviews use a word. All but the first are shares of its uses."""

    authors: int = 0
    capitalised: float = 0.0  # Of those inside a sentence.
    after_article: float = 0.0
    beside_title: float = 0.0


@dataclass(frozen=True)
class NameFilter:
    languages: Sequence[str]  # The main one first.
    usage: dict[str, Usage]  # By word, in lower case.

    @classmethod
    def fit(cls, sentences: pa.StringArray, authors: np.ndarray, languages: Sequence[str]) -> Self:
        """Count how the sentences use each word.

        `authors` is [sentences], of integers. An anonymous review is an author of its own.
        """
        spellings, spelling_ids, offsets = tokenise(sentences)  # Distinct tokens as written, and each token's index.
        encoded = normalise_all(spellings).dictionary_encode()  # A word is a spelling in lower case.
        vocabulary = encoded.dictionary.to_pylist()
        word_ids = encoded.indices.to_numpy()[spelling_ids].astype(np.int64)  # [tokens], as are the masks below
        sentence_of_token = owners_of(np.diff(offsets))

        def count_by_word(chosen_tokens: np.ndarray) -> np.ndarray:
            return np.bincount(word_ids[chosen_tokens], minlength=len(vocabulary))

        def is_among(listed: str) -> np.ndarray:
            """Return [tokens]: whether each is one of the words that `listed` has, with spaces between them."""
            wanted = set(listed.split())
            return np.array([word in wanted for word in vocabulary], np.bool_)[word_ids]

        is_inner = np.diff(sentence_of_token, prepend=-1) == 0  # Not the first of its sentence.
        # Neither "TV" nor "WiFi" is written as a name is.
        is_capitalised = np.array([spelling.istitle() for spelling in spellings.to_pylist()], np.bool_)[spelling_ids]
        follows_article = np.roll(is_among(_ARTICLES.get(languages[0], "")), 1) & is_inner
        follows_title = np.roll(is_among(_TITLES), 1) & is_inner
        precedes_title = np.roll(is_among(_TITLES_AFTER) & is_inner, -1)
        # One token for each distinct pair of author and word.
        _, author_numbers = np.unique(authors, return_inverse=True)
        pair_keys = author_numbers[sentence_of_token] * len(vocabulary) + word_ids
        _, first_uses_by_author = np.unique(pair_keys, return_index=True)

        uses = np.bincount(word_ids, minlength=len(vocabulary))
        author_counts = count_by_word(first_uses_by_author).tolist()
        capitalised = (count_by_word(is_capitalised & is_inner) / count_by_word(is_inner).clip(min=1)).tolist()
        after_article = (count_by_word(follows_article) / uses).tolist()
        beside_title = (count_by_word(follows_title | precedes_title) / uses).tolist()
        usage = {
            word: Usage(author_counts[number], capitalised[number], after_article[number], beside_title[number])
            for number, word in enumerate(vocabulary)
        }
        return cls(languages, usage)

    def is_safe(self, text: str, least_authors: int = 0) -> bool:
        """Whether no word of `text` may be a person's name, and `least_authors` or more use each one."""
        return all(
            not self.may_be_name(word) and self.usage.get(word, Usage()).authors >= least_authors
            for word in words(text)
        )

    def may_be_name(self, word: str) -> bool:
        """Whether a token in lower case may be a person's name.

        The first rule that applies decides: how the reviews use the word counts before the lists of names do. In doubt
        it is a name, so a rare word or a brand may be taken for one.
        """
        main_language, usage = self.languages[0], self.usage.get(word, Usage())
        # Whether it is a given name in a country of one of the reviews' languages.
        is_local_name = any(_without_accents(word) in _names("first", code) for code in self.languages)
        if not word[0].isalpha():
            return False
        if word in language(main_language).stop_words and not is_local_name:
            return False
        if usage.beside_title > _MOST_BESIDE_TITLE:
            return True
        is_written_as_name = usage.capitalised > _MOST_CAPITALISED and main_language not in CAPITALISING_NOUNS
        if is_local_name or is_written_as_name:
            return usage.after_article <= _OFTEN_AFTER_ARTICLE  # "The bill" is no Bill.
        if usage.after_article > _EVER_AFTER_ARTICLE:
            return False
        if UNSPACED.match(word):  # Its script has no spaces, and no capitals.
            return _is_east_asian_name(word, main_language)
        if _is_listed_name(word) or _without_accents(word) in _short_forms(main_language):
            return not any(_is_also_a_word(word, code) for code in self.languages)
        # A word that no review has, as in a topic's name from a seeds file, came from no reviewer.
        return word in self.usage and not any(_is_common(word, code) for code in self.languages)


def _is_listed_name(word: str) -> bool:
    """Whether Faker lists the word as a given name or a surname, in any country."""
    return _without_accents(word) in _names("first") or _without_accents(word) in _names("last")


def _is_also_a_word(name: str, code: str) -> bool:
    """Whether a listed name is also an ordinary word of the language `code`.

    A word has a plural, as "price" has and "smith" has not. Or it is far commoner in its language than abroad, where a
    name would be used too. A surname of the language's own countries stays at home as well, so it passes that test only
    if it is an everyday word.
    """
    frequencies = word_frequencies(code)
    if frequencies.get(name, 0) < _COMMON or not _without_accents(name).isascii():
        return False
    plural = f"{name}s"
    if not _is_listed_name(plural) and frequencies.get(plural, 0) >= _LEAST_PLURALS * frequencies[name]:
        return True
    frequency_abroad = median(word_frequencies(other).get(name, _UNLISTED) for other in _ABROAD if other != code)
    is_local_surname = _without_accents(name) in _names("last", code) and frequencies[name] < _EVERYDAY
    return frequencies[name] >= _LEAST_NATIVE_ODDS * frequency_abroad and not is_local_surname


def _is_east_asian_name(word: str, code: str) -> bool:
    """Whether a word of a script without spaces may be a name.

    wordfreq cuts these scripts into other words than Palate does, so a word that it lacks need not be rare. Only a
    listed name counts, or in Chinese a short, uncommon word that is built as names are.
    """
    frequency = word_frequencies(code).get(word, 0)
    if code != "zh" or len(word) not in (2, 3):
        return _is_listed_name(word)
    # A name is a surname and a given name, or a surname after a familiar prefix: 小王, "Little Wang".
    surname = word[1] if word[0] in "小老阿" else word[0]
    is_surname = surname in _names("last", code) and surname not in language(code).stop_words
    surname_is_second = surname == word[1]  # After a prefix, or doubled. wordfreq may list such a name.
    return is_surname and frequency < (_COMMON if surname_is_second else _UNLISTED)


def _is_common(word: str, code: str) -> bool:
    """Whether wordfreq lists the word or its root.

    Every word counts as common in a language that has no list, and in Korean, whose list lacks whole words.
    """
    frequencies = word_frequencies(code)
    if not frequencies or code == "ko" or listed_form(word.casefold(), code) in frequencies:
        return True
    root = _ENGLISH_AFFIXES.sub("", word) if code == "en" else word  # "Buffering" is rare, but "buffer" is not.
    if len(root) < _SHORTEST_ROOT or _is_listed_name(root):
        return False
    return root in frequencies or f"{root}e" in frequencies  # An ending may have replaced an "e", as in "pricing".


@cache
def _short_forms(code: str) -> frozenset[str]:
    """The openings of a language's given names that are no common word: "Steph" and "Deb"."""
    openings = {name[:length] for name in _names("first", code) for length in (3, 4, 5)}
    return frozenset(opening for opening in openings if word_frequencies(code).get(opening, 0) < _COMMON)


@cache
def _names(kind: str, code: str | None = None) -> frozenset[str]:
    """Return Faker's "first" or "last" names, in the countries of one language or else in all."""
    from faker.providers import person

    locales = [module.name for module in pkgutil.iter_modules(person.__path__)]
    if code:
        locales = [name for name in locales if name.partition("_")[0] == code and name not in _VAGUE_LOCALES]
    found: set[str] = set()
    for locale in locales:
        provider = importlib.import_module(f"{person.__name__}.{locale}").Provider
        for attribute, names in vars(provider).items():  # Such as first_names_female.
            if kind in attribute and "names" in attribute and isinstance(names, list | tuple | dict):
                found.update(map(_without_accents, names))
    return frozenset(found)


def _without_accents(name: str) -> str:
    """Return the name in lower case and without accents, since people type "Jose" for "José"."""
    return "".join(
        letter for letter in unicodedata.normalize("NFKD", name.lower()) if not unicodedata.combining(letter)
    )
