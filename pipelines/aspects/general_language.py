"""Words in their language at large, by wordfreq's lists: how common each is, and which language it belongs to."""

import gzip
from functools import cache, lru_cache

import msgpack
import wordfreq
from wordfreq.language_info import get_language_info
from wordfreq.preprocess import preprocess_text
from wordfreq.util import data_path

from pipelines.text.stems import stemmer
from pipelines.text.vocabulary import Vocabulary
from schemas.languages import Language, language

_LIST_NAMES = {"no": "nb", "hr": "sh", "sr": "sh", "bs": "sh", "tl": "fil"}
_UNLISTED = 1e-6  # The lists end at this frequency.
_LEAST_SHARE = 0.01  # Of the tokens, for a language to claim words.
_LEAST_ENGLISH_SHARE = 0.1  # It is mixed into every language, mostly in texts too short to detect.
_HOME_ADVANTAGE = 3  # Of the language of the reviews in which a word mostly stands.
_LEAST_EXPLAINED = 0.1  # Of a word's uses. In reviews of hats, a little German does not explain "hat".


def listed_form(word: str, code: str) -> str:
    """As the lists spell it: Chinese in Simplified characters, Serbian in Latin ones, Arabic without vowel marks."""
    if word.isascii():
        return word
    word = word.replace("i\u0307", "i")  # In lower case, the Turkish İ keeps a dot too many.
    form: str = preprocess_text(word, code)  # type: ignore[arg-type]  # It also takes a code.
    return form.translate(_simplified_characters()) if code == "zh" else form


def has_frequencies(code: str) -> bool:
    return bool(_frequencies(code))


def general_frequency(word: str, code: str) -> float:
    """0 where it is not listed."""
    if code == "ko":  # That list has words without their particles.
        word = stemmer(code)(word)
    return _frequencies(code).get(listed_form(word, code), 0.0)


@lru_cache(maxsize=1)
def home_languages(vocabulary: Vocabulary) -> list[Language]:
    """[vocabulary]. "The" is English, even if most of the reviews that hold it were taken for Korean."""
    shares = {code: share for code, share in vocabulary.shares.items() if share >= _LEAST_SHARE}
    shares["en"] = max(shares.get("en", 0), _LEAST_ENGLISH_SHARE)
    counts = vocabulary.table["count"].to_numpy()
    rates = (counts / max(counts.sum(), 1)).tolist()
    words = zip(vocabulary.table["word"].to_pylist(), rates, vocabulary.token_languages, strict=True)
    return [language(_home_language(word, rate, usual.code, shares)) for word, rate, usual in words]


def _home_language(word: str, rate: float, usual: str, shares: dict[str, float]) -> str:
    """The one that would write it most often in a file with these shares."""
    rates = {code: share * general_frequency(word, code) for code, share in shares.items() if code != usual}
    if not any(rates.values()):
        return usual
    if not word.isascii() or _is_written_in_latin(usual):
        if not has_frequencies(usual) or max(rates.values()) < _LEAST_EXPLAINED * rate:
            return usual
        frequency = general_frequency(word, usual) + _UNLISTED
        rates[usual] = _HOME_ADVANTAGE * shares.get(usual, _LEAST_SHARE) * frequency
    return max(sorted(rates), key=rates.__getitem__)


@cache
def _is_written_in_latin(code: str) -> bool:
    return bool(get_language_info(code)["script"] == "Latn")


@cache
def _frequencies(code: str) -> dict[str, float]:
    name = _LIST_NAMES.get(code, code)
    return wordfreq.get_frequency_dict(name, "small") if name in wordfreq.available_languages("small") else {}


@cache
def _simplified_characters() -> dict[int, str]:
    """The table of `wordfreq.chinese`, which cannot be imported without the word breaker jieba."""
    with gzip.open(data_path("_chinese_mapping.msgpack.gz")) as file:
        return dict(msgpack.load(file, strict_map_key=False))
