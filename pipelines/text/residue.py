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
_PAGE_WORDS = re.compile(  # A site's badge before the review, or its link after it.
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
    """Return the texts without markup, garbled encoding, sites' boilerplate, e-mail addresses and phone numbers."""
    return without_phones([_without_residue(text) for text in texts])


def _without_residue(text: str) -> str:
    """Apply every rule but that for phones. Each runs only if the text shows a cheap sign of needing it."""
    # UTF-8 that was read in another encoding, as "cafÃ©".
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
        text = _BBCODE.sub(_replace_bbcode, text)
    if "@" in text:
        text = without_emails(text)
    if "Verified" in text[:20] or text.endswith(("ore", "ORE")):
        text = _PAGE_WORDS.sub("", text)
    if "Google" in text and (marker := _TRANSLATED.search(text)):
        text = _translation(text[: marker.start()], text[marker.end() :])
    return text


def _replace_bbcode(tag: re.Match[str]) -> str:
    """Return a line break for a block's tag, a space for a picture or a cell, and nothing for other tags."""
    if tag["block"]:
        return "\n"
    return " " if tag["media"] or tag["cell"] else ""


def _translation(before: str, after: str) -> str:
    """From the text on each side of "(Translated by Google)", return the translation, or the original if it is empty.

    The translation is in the language of whoever made the export.
    """
    translation, *originals = _ORIGINAL.split(after)
    if originals:  # "(Translated by Google) translation (Original) original"
        return (before + translation).strip() or originals[0]
    return translation.strip() or before  # "original (Translated by Google) translation"


def _from_gbk(run: re.Match[str]) -> str:
    """Mend a run of UTF-8 that was read as GBK. Any other run stays as it is."""
    try:
        return run[0].encode("gbk").decode()
    except UnicodeError:
        return run[0]
