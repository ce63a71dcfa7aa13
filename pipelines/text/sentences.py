"""Reviews into sentences."""

import re
from collections.abc import Iterator, Sequence
from typing import Protocol

import pyarrow as pa
import pyarrow.compute as pc
import sentencex

from schemas.tokens import TEXT_FORMAT

# Scraped text glues sentences together: "food.Rude". With the space back, the splitter decides, and it
# knows "St. Louis". Initials ("U.S.A"), decimals and "amazon.com" do not match. Arrow compiles the
# pattern on every call, which takes milliseconds with Unicode's letter classes, so it knows Latin-1 only.
_GLUED_CAPITAL = r"""((?:[a-zß-ÿ0-9)"”]|[A-Z][A-Z])\.+|[!?])([A-ZÀ-Þ])"""
# And so for any other letter, as in "cold.rude", but not in "e.g." or in a run that is an address or a file's name.
_GLUED = re.compile(r"[.!?](?=[^\W\d_](?!\.))(?<=[^\W\d_]{2}.|[^\W\d_][!?].|[!?]{2}.)")
_ADDRESS = re.compile(
    r"://|www\.|\.(?:com?|org|net|gov|edu|info|io|tv|uk|ca|au|de|fr|nl|ru|cn|jp|br|js|py|txt|pdf|exe|jpe?g|png|html?)\b",
    re.ASCII,
)
_THAI_PAUSE = re.compile(r"(?<=[ก-ๅ็-ໝ]{12}) +(?=[ก-ๅ็-ໝ]{8})")  # Thai and Lao end a sentence with a space.
_LONGEST_LINE = 4_000  # Characters. On some punctuation, a splitter's time grows with the square of this.


class Splitter(Protocol):
    def split(self, paragraphs: list[str], languages: Sequence[str]) -> list[list[str]]: ...


class SentencexSplitter:
    def split(self, paragraphs: list[str], languages: Sequence[str]) -> list[list[str]]:
        return list(map(sentencex.segment, languages, paragraphs))


def load_splitter(stanza_model: bytes | None) -> Splitter:
    if stanza_model is None:
        return SentencexSplitter()
    from pipelines.text.stanza_splitter import StanzaSplitter

    return StanzaSplitter(stanza_model)


def split_sentences(
    texts: Sequence[str],
    presplit: Sequence[bool],
    splitter: Splitter,
    languages: Sequence[str] | None = None,
    text_format: int = TEXT_FORMAT,
) -> list[list[str]]:
    """The sentences of texts that have no markup. A line break always ends one."""
    languages = languages or ["en"] * len(texts)
    spaced = pc.replace_substring_regex(pa.array(texts, pa.string()), _GLUED_CAPITAL, r"\1 \2").to_pylist()
    if text_format > 1:
        spaced = [
            text if own else _unglued(text, code) for text, own, code in zip(spaced, presplit, languages, strict=True)
        ]
    lines = [[part for line in text.splitlines() if line for part in _cut(line)] for text in spaced]
    rows = [row for row, own in enumerate(presplit) if not own]
    split = iter(
        splitter.split(
            [line for row in rows for line in lines[row]], [languages[row] for row in rows for _ in lines[row]]
        )
    )
    for row in rows:
        lines[row] = [sentence for _ in lines[row] for sentence in next(split)]
    return lines


def _unglued(text: str, language: str) -> str:
    return _GLUED.sub(_with_space, _THAI_PAUSE.sub("\n", text) if language in ("th", "lo") else text)


def _with_space(mark: re.Match[str]) -> str:
    text, at = mark.string, mark.start()
    run = text[max(at - 80, 0) : at].rsplit(None, 1)[-1] + text[at : at + 80].split(None, 1)[0]
    return mark[0] if _ADDRESS.search(run) else f"{mark[0]} "


def _cut(line: str) -> Iterator[str]:
    """Parts of at most _LONGEST_LINE, which end at a full stop if they can, else at a space."""
    start = 0
    while len(line) - start > _LONGEST_LINE:
        window = start + _LONGEST_LINE // 2, start + _LONGEST_LINE
        end = line.rfind(". ", *window) + 1 or line.rfind(" ", *window) + 1 or window[1]
        yield line[start:end]
        start = end
    yield line[start:]
