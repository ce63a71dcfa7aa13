"""Words in their language at large, by wordfreq's lists: how common each is, and which language it belongs to."""

from functools import cache, lru_cache

from wordfreq.language_info import get_language_info

from pipelines.text.stems import stemmer
from pipelines.text.vocabulary import Vocabulary
from schemas.languages import Language, language
from schemas.word_frequencies import listed_form, word_frequencies

_UNLISTED_FREQUENCY = 1e-6  # The lists end at this frequency.

# These were set by judgement.
_MIN_LANGUAGE_SHARE = 0.01  # Of the tokens, for a language to claim words.
_MIN_ENGLISH_SHARE = 0.1  # It is mixed into every language, mostly in texts too short to detect.
_DETECTED_LANGUAGE_ADVANTAGE = 3  # For the language of the reviews in which a word mostly stands.
_MIN_EXPLAINED_SHARE = 0.1  # Of a word's uses. In reviews of hats, a little German does not explain "hat".


def has_frequencies(code: str) -> bool:
    return bool(word_frequencies(code))


def general_frequency(word: str, code: str) -> float:
    """Return a word's share of all the words in the language's general text, or 0 if it is not listed."""
    if code == "ko":  # That list has words without their particles.
        word = stemmer(code)(word)
    return word_frequencies(code).get(listed_form(word, code), 0.0)


@lru_cache(maxsize=1)
def home_languages(vocabulary: Vocabulary) -> list[Language]:
    """Return the language that each word of the vocabulary belongs to.

    "The" is English, even if most of the reviews that hold it were detected as Korean.
    """
    shares = {code: share for code, share in vocabulary.shares.items() if share >= _MIN_LANGUAGE_SHARE}
    shares["en"] = max(shares.get("en", 0), _MIN_ENGLISH_SHARE)
    counts = vocabulary.table["count"].to_numpy()
    rates = (counts / max(counts.sum(), 1)).tolist()
    # A word's detected language is that of most of the reviews that hold it.
    words = zip(vocabulary.table["word"].to_pylist(), rates, vocabulary.token_languages, strict=True)
    return [language(_home_language(word, rate, detected.code, shares)) for word, rate, detected in words]


def _home_language(word: str, observed_rate: float, detected: str, shares: dict[str, float]) -> str:
    """Return the code of the language that would write the word most often in this file.

    observed_rate  the word's share of the file's tokens
    detected       the language of most of the reviews that hold the word
    shares         each language's share of the file's tokens

    A language's expected rate is its share of the file times the word's frequency in it. The detected language is
    favoured, and wins outright where no other explains much of the observed rate. It is ruled out for an ASCII word
    that another language lists, if it is not written in Latin letters itself.
    """
    expected_rates = {code: share * general_frequency(word, code) for code, share in shares.items() if code != detected}
    if not any(expected_rates.values()):
        return detected
    could_be_detected_language = not word.isascii() or _is_written_in_latin(detected)
    if could_be_detected_language:
        if not has_frequencies(detected) or max(expected_rates.values()) < _MIN_EXPLAINED_SHARE * observed_rate:
            return detected
        frequency = general_frequency(word, detected) + _UNLISTED_FREQUENCY
        expected_rates[detected] = _DETECTED_LANGUAGE_ADVANTAGE * shares.get(detected, _MIN_LANGUAGE_SHARE) * frequency
    return max(sorted(expected_rates), key=lambda code: expected_rates[code])


@cache
def _is_written_in_latin(code: str) -> bool:
    return bool(get_language_info(code)["script"] == "Latn")
