"""Which language a text is in, by Chromium's CLD2: it loads no model, and takes microseconds."""

import argparse
from collections import Counter
from collections.abc import Sequence

import pycld2
import regex

_GLANCE, READ = 120, 600  # Characters.
_LEAST_BYTES = 30  # Of letters and spaces: about six words. Below that, "We'll be back" is Scots.
_OWN_SCRIPT = frozenset(["ja", "ko", "th", "lo", "km", "my", "el", "he", "ka", "hy"])  # Any length will do.
_HAN_ONLY = regex.compile(r"\P{L}*+(?:\p{Han}\P{L}*+)++")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_ISO_CODES = {"iw": "he", "jw": "jv", "nb": "no", "nn": "no"}
_CLD_CODES = {"he": "iw", "jv": "jw"}


def detect(text: str, usual: str = "en") -> str | None:
    """None where the text is too short to tell. A close call goes to the `usual` language."""
    found = _detect(text[:_GLANCE], usual)
    return found if found == usual or len(text) <= _GLANCE else _detect(text[:READ], usual)


def main_language(texts: Sequence[str]) -> str:
    """That of most texts. If few can be told, that of them all together, or else English."""
    votes = Counter(filter(None, map(detect, texts)))
    if votes.total() > len(texts) / 2:
        return min(votes, key=lambda code: (-votes[code], code))
    return _detect("\n".join(dict.fromkeys(text[:READ] for text in texts)), "en") or "en"


def parse_language(text: str) -> str:
    """From de, de-AT or German."""
    given = _iso(text.strip().lower().replace("_", "-"))
    for name, code in pycld2.LANGUAGES:
        if given in (name.lower(), _iso(code)) and name in pycld2.DETECTED_LANGUAGES and _iso(code) != "xx":
            return _iso(code)
    raise argparse.ArgumentTypeError(f"{text!r} is no language that Palate knows. Give a code such as en, de or zh")


def _detect(text: str, usual: str) -> str | None:
    hint = {} if usual == "en" else {"hintLanguage": _CLD_CODES.get(usual, usual)}  # It leans to English as it is.
    try:
        is_reliable, size, found = pycld2.detect(text, isPlainText=True, **hint)
    except pycld2.error:  # It refuses control characters.
        is_reliable, size, found = pycld2.detect("".join(filter(str.isprintable, text)), isPlainText=True, **hint)
    code = _iso(found[0][1])
    if code == "ja" and not _KANA.search(text):
        code = "zh"
    if is_reliable and len(code) == 2 and code != "xx" and (size >= _LEAST_BYTES or code in _OWN_SCRIPT):
        return code
    return "zh" if usual != "ja" and not text.isascii() and _HAN_ONLY.fullmatch(text) else None


def _iso(code: str) -> str:
    code = code.partition("-")[0]
    return _ISO_CODES.get(code, code)
