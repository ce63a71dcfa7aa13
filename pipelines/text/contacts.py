"""Review text without ways to reach a person: e-mail addresses and phone numbers."""

import re

import numpy as np
import regex

from schemas.tokens import UNSPACED_LETTER

EMAIL, PHONE = "✉", "☎"  # What stands in their place: a token, and a word of no language.

# Chinese, Japanese, Thai and Korean put words right next to an address, so their letters are told from the rest.
_ADJOINING = rf"[{UNSPACED_LETTER}\p{{Hangul}}]"
_LETTER = rf"[[\p{{L}}\p{{M}}]--{_ADJOINING}]"
_MAILBOX = regex.compile(  # It is matched backwards from the @.
    rf"(?r)(?:(?:[{_LETTER}\d_.%+-]|(?<={_LETTER})['’](?={_LETTER})){{1,64}}|[{_ADJOINING}\p{{M}}]{{1,8}})",
    regex.VERSION1,
)
# One part of a domain, between its dots.
_LABEL = rf"(?:[{_LETTER}\d_-]{{1,63}}+|[{_ADJOINING}\p{{M}}]{{1,20}}+)"
_DOMAIN = regex.compile(
    rf"""@(?:
        \[?\d{{1,3}}(?:\.\d{{1,3}}){{3}}\]?                         # An IP address.
      | (?!\d+\.\d){_LABEL}                                         # Not the price of beer@5.50.
        (?:\.{_LABEL}(?=\.(?!\p{{Lu}}\p{{Ll}}))|\.\d++){{0,6}}      # A capital opens a sentence, as in .com.Great
        [.．](?:{_LETTER}[{_LETTER}\d_-]{{1,62}}+|中[国國]|公司|网络|香港|台[灣湾]|日本|コム|한국|ไทย)
    )""",
    regex.VERBOSE | regex.VERSION1,
)

_LEAST_DIGITS = 7
_NUMBER = re.compile(
    r"""(?P<number>
            (?<![\w$€£/])(?<!\d[.,:])(?:\+|\(\+?)?\d++(?:(?:\)\ ?|\ ?\(|\ -\ |[ ./‐‑–-])\d++){0,7}+
          | (?:(?<=[a-z])|(?<=\d{7},))\+?\d{10,15}+                 # tel4155550199, or the next of a list
        )
        (?P<extension>,?\ ?(?:x|extn?\.?|extension|\#|доб\.?|转|轉|内線)\ ?\d{1,5}+)?
        (?![%\w]|:\d|,\d{1,6}+(?!\d))
    """,
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)
_NORTH_AMERICAN = re.compile(r"(?:1[ .-])?[2-9]\d\d(?:\) ?|[.-])[2-9]\d\d[.-]\d{4}")
_NO_PHONE = re.compile(  # Dates, years, round amounts, ranges, times and references.
    r"""^(?:19|20)\d\d(?:[./-][01]?\d[./-][0-3]?\d|[01]\d[0-3]\d)\b         # 2021-03-25
      | \b[0-3]?\d[ ./-][0-3]?\d[ ./-](?:19|20)\d\d\b                       # 25.03.2021
      | ^(?:(?:\d+00|(?:1[89]|20)\d\d)(?:\W+|$)){2,}$                       # 1994 1997
      | ^[1-9](?:\d{0,5}000|\d{0,2}0+)$                                     # 1250000, but not 4155551000
      | ^[1-9]\d{0,2}(?:[ .]\d{3})*[ .]000$ | ^\d+0\ ?-\ ?\d+0$             # 1.500.000, 250-1250
      | ^\d+\.\d+(?:$|[^.\d]) | ^(?!\+|0\d{2,4}\)?/\d{3}).*/                # 10.30-11.00, 261/2004
    """,
    re.VERBOSE,
)
_CURRENCY = r"(?:\p{Sc}|(?<![a-z])(?:usd|eur|gbp|idr|vnd|krw|jpy|inr|huf|rub|rp|rs)(?![a-z]))"
# Matched backwards from the number. A sign that touches another number belongs to that one, as in "50€".
_AMOUNT_OR_VERSION_BEFORE = regex.compile(rf"(?ri)(?:(?<!\d ?){_CURRENCY}|\b(?:version|ver|v|build))[.:]? ?")
_AMOUNT_AFTER = regex.compile(rf"(?i) ?(?:{_CURRENCY}(?! ?\d)|[円元원]|(?:euros?|dollars?|rupiah|rupees|dong|đ)\b|руб)")


def without_emails(text: str) -> str:
    """Replace each e-mail address by EMAIL. The domain is found first, and the mailbox backwards from it."""
    pieces, done = [], 0
    for domain in _DOMAIN.finditer(text):
        if mailbox := _MAILBOX.match(text, done, domain.start()):
            pieces += [text[done : mailbox.start()], EMAIL]
            done = domain.end()
    return "".join([*pieces, text[done:]])


def without_phones(texts: list[str]) -> list[str]:
    """Replace each phone number by PHONE."""
    masked = list(texts)
    for row in _rows_with_long_numbers(texts):
        masked[row] = _NUMBER.sub(_masked, texts[row])
    return masked


def _rows_with_long_numbers(texts: list[str]) -> list[int]:
    """Return the indices of the texts with seven digits close together. Only those need the slow patterns."""
    encoded = [text.encode(errors="ignore") for text in texts]
    data = np.frombuffer(b"".join(encoded), np.uint8)
    digit_places = np.flatnonzero(data - ord("0") < 10)  # Lower bytes wrap round to high values.
    # Pair each digit with the sixth one after it.
    firsts, sevenths = digit_places[: 1 - _LEAST_DIGITS], digit_places[_LEAST_DIGITS - 1 :]
    number_places = firsts[sevenths - firsts < 2 * _LEAST_DIGITS]  # That leaves room for a separator after each.
    if not len(number_places):
        return []
    text_ends = np.cumsum([len(text) for text in encoded])
    rows: list[int] = np.unique(np.searchsorted(text_ends, number_places, "right")).tolist()
    return rows


def _masked(found: re.Match[str]) -> str:
    """Return a match of _NUMBER with its phone numbers masked. It may hold several, between spaces or slashes."""
    number, extension = found["number"], found["extension"] or ""
    if len(number) < _LEAST_DIGITS or _is_amount_or_version(found):
        return found[0]
    parts = [number] if _is_phone(number) else re.split("([ /])", number)
    masked = "".join(PHONE if _is_phone(part) else part for part in parts)
    return masked if masked.endswith(PHONE) else masked + extension  # An extension goes with its number.


def _is_amount_or_version(found: re.Match[str]) -> bool:
    """Whether a currency or a word such as "version" beside the number shows it to be no phone's."""
    if found[0].startswith(("+", "0", "(")) or _NORTH_AMERICAN.match(found[0]):  # Plainly a phone's.
        return False
    text = found.string
    return bool(_AMOUNT_OR_VERSION_BEFORE.match(text, 0, found.start()) or _AMOUNT_AFTER.match(text, found.end()))


def _is_phone(number: str) -> bool:
    """Whether a run of digits and separators is a phone number, and no date, price, range or row of scores."""
    if len(number) < _LEAST_DIGITS:
        return False
    number = number.lstrip("(").replace("–", "-")
    if _NORTH_AMERICAN.fullmatch(number):
        return True
    groups = re.findall(r"\d+", number)
    # A dialling prefix adds digits, and may stand in groups of one: +33 6 12 34 56 78.
    prefix_digits = 2 if number.startswith(("+", "0")) else 0
    if len("".join(groups)) < _LEAST_DIGITS + prefix_digits or _NO_PHONE.search(number):
        return False
    is_dashed_pair = len(groups) == 2 and "-" in number
    is_range = is_dashed_pair and len(groups[0]) == len(groups[1]) and groups[0] < groups[1]  # As 1200-1450.
    lone_inner_digits = sum(len(group) == 1 for group in groups[1:-1])
    is_row_of_scores = lone_inner_digits > prefix_digits  # As 4 5 3 4 5 2 4.
    return not is_range and not is_row_of_scores
