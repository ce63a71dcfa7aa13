"""Review text without what scrapers and exports leave in it, and without ways to reach a person."""

import re
import unicodedata
from collections.abc import Sequence

from pipelines.core.markup import strip_markup
from pipelines.text.contacts import without_emails, without_phones

# UTF-8 read as Latin-1, Windows-1250 to -1252 or Mac Roman. Only such passages are worth ftfy's time.
_GARBLED = re.compile(r"[Â-ôĂĹРСв√‚][\x80-\xbfÄŒ-˜Ђ-Џђ-џ–-≥]")
_BEYOND_ASCII = re.compile(r"[ -~]?(?:[^\x00-\x7f]++[\x00-\x7f]{0,40})++")
_BBCODE = re.compile(
    r"""\[(?:
        (?P<media>img|previewyoutube)(?:[= ][^][\n]*+)?\][^][]*+\[/(?P=media)
      | /?(?:(?P<block>h[1-6r]|p|br|\*|o?list|[uo]l|li|quote|code|table|tr|center)
            |(?P<cell>t[dh])|[bius]|url|img|spoiler|strike|noparse|color|size|font)(?:=[^][\n]*+)?
    )\]""",
    re.IGNORECASE | re.VERBOSE,
)
_OTHER_WIDTH = re.compile("[－０-９＠-Ｚａ-ｚｦ-ﾟ]+")  # As East Asian keyboards write letters and digits.
_ESCAPED_BREAK = re.compile(r"(?<!\\)\\++[rn]|_x000[AD]_")  # As JSON and Excel write one.
_PAGE_WORDS = re.compile(
    r"^\W*(?:(?:Trip|Not) Verified|Verified Review) *\||(?:…|\.\.\.)\s?(?:More|(?:Read|See|Show) [Mm]ore)$|READ MORE$"
)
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


def clean(texts: Sequence[str]) -> list[str]:
    """Each rule runs only on the texts that show a cheap sign of needing it."""
    return without_phones([_without_residue(text) for text in texts])


def _without_residue(text: str) -> str:
    if not text.isascii() and (_GARBLED.search(text) or "Ã " in text or "Â " in text):
        import ftfy

        text = _BEYOND_ASCII.sub(lambda passage: ftfy.fix_encoding(passage[0]), text).replace("Â…", "…")
    if "鈥" in text:  # How quotes and dashes start in UTF-8 that was read as GBK, which ftfy does not know.
        text = re.sub(r"[^\x00-\x7f]+", _from_gbk, re.sub(r"[鈥鈧]\?", " ", text))
    text = strip_markup(text.replace("<br/>", "\n"))  # The commonest tag, the quick way.
    if not text.isascii():
        text = _OTHER_WIDTH.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)
    if "\\" in text or "_" in text:
        text = _ESCAPED_BREAK.sub("\n", text)
    if "[" in text:
        text = _BBCODE.sub(lambda tag: "\n" if tag["block"] else " " if tag["media"] or tag["cell"] else "", text)
    if "@" in text:
        text = without_emails(text)
    if "Verified" in text[:20] or text.endswith(("ore", "ORE")):
        text = _PAGE_WORDS.sub("", text)
    if "Google" in text and (marker := _TRANSLATED.search(text)):
        # The translation stays: it is in the language of whoever made the export. It comes first or last.
        before, (after, *original) = text[: marker.start()], _ORIGINAL.split(text[marker.end() :])
        text = (before + after if original else after).strip() or (original or [before])[0]
    return text


def _from_gbk(run: re.Match[str]) -> str:
    try:
        return run[0].encode("gbk").decode()
    except UnicodeError:
        return run[0]
