"""Review text without what scrapers and exports leave in it, and without ways to reach a person."""

import re
from collections.abc import Sequence

import numpy as np

from pipelines.core.markup import strip_markup

EMAIL, PHONE = "✉", "☎"  # What stands in their place: a token, and a word of no language.

# UTF-8 read as Latin-1, Windows-1250 to -1252 or Mac Roman. Only such texts are worth ftfy's time.
_GARBLED = re.compile(r"[Â-ô][\x80-\xbfŒ-˜–-™]|[ÃÂ] |[ĂĹÄ][^\x00-\x7f]|[РС][Ђ-Џђ-џ°-»–-™]|вЂ|√[^\x00-\x7f]|‚Ä")
_BBCODE = re.compile(
    r"""\[(?:
        (?P<media>img|previewyoutube)(?:[= ][^][\n]*+)?\][^][]*+\[/(?P=media)
      | /?(?:(?P<block>h[1-6r]|p|br|\*|o?list|[uo]l|li|quote|code|table|tr|center)
            |(?P<cell>t[dh])|[bius]|url|img|spoiler|strike|noparse|color|size|font)(?:=[^][\n]*+)?
    )\]""",
    re.IGNORECASE | re.VERBOSE,
)
_ESCAPED_BREAK = re.compile(r"\\+[rn]|_x000[AD]_")  # As JSON and Excel write one.
_TRANSLATED = re.compile(
    r"""[(（](?:
        (?:Translated\ by|Übersetzt\ von|Traduit\ par|Traducido\ por|Traducción\ de|Tradotto\ da|Traduzido\ pelo
          |Tradução\ do|Vertaald\ door|Przetłumaczone\ przez|Översatt\ av|Переведено)\ Google
      | Von\ Google\ übersetzt | (?:由\ ?)?Google\ ?(?:提供)?(?:翻译|翻譯|による翻訳|번역\ 제공)
    )[)）]""",
    re.VERBOSE,
)
_ORIGINAL = re.compile(
    r"[(（](?:Originale?|Origineel|(?:Avis|Texte) d.origine|Opinia oryginalna|Оригинал|原文|原始評論|원문)[)）]"
)
_EMAIL = re.compile(
    r"(?<![\wÀ-ɏ.%+-])[\wÀ-ɏ.%+-]{1,64}+@[\w-]{1,63}+\.[A-Za-z][\w-]++(?:\.[a-z][a-z-]++){0,3}", re.ASCII
)
_NUMBER = re.compile(
    r"(?<![\w$€£/])(?<!\d[.,:])(?:\+|\(\+?)?\d++(?:(?:\) ?| ?\(| - |[ ./-])\d++){0,7}+(?![%\w]|[,:]\d)", re.ASCII
)
_DATE = re.compile(r"(?:19|20)\d\d[./-][01]?\d[./-][0-3]?\d\b|\b[0-3]?\d[ ./-][0-3]?\d[ ./-](?:19|20)\d\d\b")
_LEAST_DIGITS = 7


def clean(texts: Sequence[str]) -> list[str]:
    """Each rule runs only on the texts that show a cheap sign of needing it."""
    cleaned = [_without_residue(text) for text in texts]
    for row in _rows_with_long_numbers(cleaned):
        cleaned[row] = _NUMBER.sub(lambda number: PHONE if _is_phone(number[0]) else number[0], cleaned[row])
    return cleaned


def _without_residue(text: str) -> str:
    if not text.isascii() and _GARBLED.search(text):
        import ftfy

        text = ftfy.fix_encoding(text)
    text = strip_markup(text)
    if "\\" in text or "_" in text:
        text = _ESCAPED_BREAK.sub("\n", text)
    if "[" in text:
        text = _BBCODE.sub(lambda tag: "\n" if tag["block"] else " " if tag["media"] or tag["cell"] else "", text)
    if "@" in text:
        text = _EMAIL.sub(EMAIL, text)
    if "Google" in text and (marker := _TRANSLATED.search(text)):
        # The translation stays: it is in the language of whoever made the export. It comes first or last.
        before, (after, *original) = text[: marker.start()], _ORIGINAL.split(text[marker.end() :])
        text = (before + after if original else after).strip() or (original or [before])[0]
    return text


def _rows_with_long_numbers(texts: list[str]) -> list[int]:
    encoded = [text.encode(errors="ignore") for text in texts]
    digits = np.flatnonzero(np.frombuffer(b"".join(encoded), np.uint8) - ord("0") < 10)
    dense = np.flatnonzero(digits[_LEAST_DIGITS - 1 :] - digits[: 1 - _LEAST_DIGITS] < 2 * _LEAST_DIGITS)
    if not len(dense):
        return []
    rows: list[int] = np.unique(np.searchsorted(np.cumsum([*map(len, encoded)]), digits[dense], "right")).tolist()
    return rows


def _is_phone(number: str) -> bool:
    """Not a date, years, a round amount or a row of scores."""
    groups = re.findall(r"\d+", number)
    if len("".join(groups)) < _LEAST_DIGITS or _DATE.search(number):
        return False
    if number.lstrip("(").startswith(("+", "0")):
        return sum(len(group) == 1 for group in groups) <= 2
    if all(group.endswith("00") or re.fullmatch(r"(?:1[89]|20)\d\d", group) for group in groups) and len(groups) > 1:
        return False
    is_amount = re.fullmatch(r"\d{1,3}(?:[ .]\d{3})*[ .]000|\d+000|\d+\.\d+|\d+0 ?- ?\d+0", number)
    return not is_amount and min(map(len, groups[1:]), default=2) > 1 and ("/" not in number or len(groups[-1]) > 2)
