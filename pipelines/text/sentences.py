"""Reviews into sentences."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import pyarrow as pa
import pyarrow.compute as pc
import sentencex

from pipelines.core.markup import SENTENCE_MARK, strip_markup

# Scraped text glues sentences together: "food.Rude". With the space back, the splitter decides, and it
# knows "St. Louis". Initials ("U.S.A"), decimals and "amazon.com" do not match. Arrow compiles the
# pattern on every call, which takes milliseconds with Unicode's letter classes, so it knows Latin-1 only.
_GLUED = r"""((?:[a-zß-ÿ0-9)"”]|[A-Z][A-Z])\.+|[!?])([A-ZÀ-Þ])"""
_LONGEST_LINE = 4_000  # Characters. On some punctuation, a splitter's time grows with the square of this.


class Splitter(Protocol):
    def split(self, paragraphs: list[str]) -> list[list[str]]: ...


class SentencexSplitter:
    def split(self, paragraphs: list[str]) -> list[list[str]]:
        return [sentencex.segment("en", paragraph) for paragraph in paragraphs]


def load_splitter(stanza_model: bytes | None) -> Splitter:
    if stanza_model is None:
        return SentencexSplitter()
    from pipelines.text.stanza_splitter import StanzaSplitter

    return StanzaSplitter(stanza_model)


def split_sentences(texts: Sequence[str], presplit: Sequence[bool], splitter: Splitter) -> list[list[str]]:
    """Each text's sentences, without markup. A line break always ends one."""
    keeps_own = [given or SENTENCE_MARK in text for text, given in zip(texts, presplit, strict=True)]
    cleaned = pa.array([strip_markup(text) for text in texts], pa.string())
    spaced = pc.replace_substring_regex(cleaned, _GLUED, r"\1 \2").to_pylist()
    lines = [[part for line in text.splitlines() if line for part in _cut(line)] for text in spaced]
    split = iter(splitter.split([line for own, kept in zip(lines, keeps_own, strict=True) if not kept for line in own]))
    return [
        own if kept else [sentence for _ in own for sentence in next(split)]
        for own, kept in zip(lines, keeps_own, strict=True)
    ]


def _cut(line: str) -> Iterator[str]:
    """Parts of at most _LONGEST_LINE, which end at a full stop if they can, else at a space."""
    start = 0
    while len(line) - start > _LONGEST_LINE:
        window = start + _LONGEST_LINE // 2, start + _LONGEST_LINE
        end = line.rfind(". ", *window) + 1 or line.rfind(" ", *window) + 1 or window[1]
        yield line[start:end]
        start = end
    yield line[start:]
