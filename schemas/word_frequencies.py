"""How common words are in their language at large, by wordfreq's lists. wordfreq is slow to import, so that is late."""

import gzip
from functools import cache

_LIST_NAMES = {"no": "nb", "hr": "sh", "sr": "sh", "bs": "sh", "tl": "fil"}  # Where wordfreq has another code.


@cache
def word_frequencies(code: str) -> dict[str, float]:
    """Return the frequency of each word that is at least one in a million. It is empty for a language with no list."""
    import wordfreq

    name = _LIST_NAMES.get(code, code)
    return wordfreq.get_frequency_dict(name, "small") if name in wordfreq.available_languages("small") else {}


def listed_form(word: str, code: str) -> str:
    """Return a word as the lists spell it.

    They have Chinese in Simplified characters, Serbian in Latin ones, and Arabic without vowel marks.
    """
    if word.isascii():
        return word
    from wordfreq.preprocess import preprocess_text

    word = word.replace("i\u0307", "i")  # In lower case, the Turkish İ keeps a dot too many.
    form: str = preprocess_text(word, code)  # type: ignore[arg-type]  # It also takes a code.
    return form.translate(_simplified_characters()) if code == "zh" else form


@cache
def _simplified_characters() -> dict[int, str]:
    """Load the table of `wordfreq.chinese`, which cannot be imported without the word breaker jieba."""
    import msgpack
    from wordfreq.util import data_path

    with gzip.open(data_path("_chinese_mapping.msgpack.gz")) as file:
        return dict(msgpack.load(file, strict_map_key=False))
