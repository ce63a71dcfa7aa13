"""Review text without its HTML."""

import html
import re

from schemas.unicode_forms import normalised

SENTENCE_MARK = "<sssss>"  # Between sentences in the benchmark files of Tang et al. 2015.

# The semicolon is required, or "fish&notes" would hold an entity.
_ENTITY = re.compile(r"&(?:amp;)*(#?\w{1,32};)")
# Attributes need an "=", so that "a <b and c> d" stays prose. No branch backtracks, so time is linear.
_TAG = re.compile(
    r"""<(?:
        !--[^<>]*+>
      | (?P<code>script|style)\b[^<>]*+>[^<]*+</(?P=code)>
      | /?(?P<name>[a-z][a-z0-9:-]*+)(?:\s*+/?|\s[^<>=]*+=[^<>]*+)>
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_COLOUR = re.compile(r"\x1b\[[0-9;]*+m")  # A terminal's codes, which would stick to the next word.
_BLOCKS = {"br", "p", "div", "li", "ul", "ol", "tr", "hr", "blockquote", "sssss", *(f"h{n}" for n in range(1, 7))}
_INLINE = {"b", "i", "u", "s", "em", "strong", "span", "font"}


def strip_markup(text: str) -> str:
    """Return the text without HTML tags and terminal colours, with its entities decoded, in Unicode's NFC form.

    Each pattern is run only if the text has its first character, which is quicker to look for.
    """
    if "\x1b" in text:
        text = _COLOUR.sub("", text)
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(f"&{entity[1]}"), text)
    if "<" in text:
        text = _TAG.sub(_replace_tag, text)
    if not text.isascii():
        text = normalised("NFC", text).replace("\xa0", " ")
    return text


def _replace_tag(tag: re.Match[str]) -> str:
    """Return a line break for a tag that ends a line, nothing for one that may stand inside a word, else a space."""
    name = (tag["name"] or "").lower()
    if name in _BLOCKS:
        return "\n"
    return "" if name in _INLINE else " "
