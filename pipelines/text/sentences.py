"""Reviews into sentences."""

import re
from collections.abc import Iterator, Sequence
from typing import Protocol

import pyarrow as pa
import pyarrow.compute as pc
import sentencex

# Scraped text glues sentences together. With the space back, the splitter decides, and it knows "St. Louis".
_GLUED = re.compile(
    r"""[.!?](?=[^\W\d_])(?!(?:[stdm]|ll|re|ve)\b(?!['’]))(?:  # Not the lost apostrophe of it?s.
        (?<=[!?])
      | (?<=[^\W\d_]{2}\.)(?!.\.)                  # cold.rude, but not e.g. or U.S.A
      | (?<=[a-zß-ÿ0-9)"”.]\.)(?=[A-ZÀ-Þ](?!\.))   # 8/10.Good
    )""",
    re.VERBOSE,
)
_PLAINLY_GLUED = r"""((?:[a-zß-ÿ0-9)"”]|[A-Z][A-Z])\.+|[!?])([A-ZÀ-Þ])"""
_ADDRESS = re.compile(
    r"://|www\.|\.(?:com?|org|net|gov|edu|info|io|tv|uk|ca|au|de|fr|nl|ru|cn|jp|br|js|py|txt|pdf|exe|jpe?g|png|html?)\b",
    re.ASCII,
)
_ADDRESS_REACH = 80  # Characters that are searched for an address, on either side of a mark.
_MISSED_ENDS = {  # By the splitter. Thai and Lao end a sentence with a space.
    **dict.fromkeys(["th", "lo"], re.compile(r"(?<=[ก-ๅ็-ໝ]{12}) +(?=[ก-ๅ็-ໝ]{8})")),
    **dict.fromkeys(["zh", "ja"], re.compile(r"(?<=[。！？])(?=[0-9a-z])")),
}
_LONGEST_LINE = 4_000  # Characters. On some punctuation, a splitter's time grows with the square of this.


class Splitter(Protocol):
    def split(self, paragraphs: list[str], languages: Sequence[str]) -> list[list[str]]: ...


class SentencexSplitter:
    def split(self, paragraphs: list[str], languages: Sequence[str]) -> list[list[str]]:
        return list(map(sentencex.segment, languages, paragraphs))


def load_splitter(stanza_model: bytes | None) -> Splitter:
    """Return the splitter of an exported stanza model, or with None the default one."""
    if stanza_model is None:
        return SentencexSplitter()
    from pipelines.text.stanza_splitter import StanzaSplitter

    return StanzaSplitter(stanza_model)


def split_sentences(
    texts: Sequence[str], presplit: Sequence[bool], splitter: Splitter, languages: Sequence[str], *, is_cleaned: bool
) -> list[list[str]]:
    """Return the sentences of each text, which must have no markup. A line break always ends a sentence.

    A `presplit` text is cut only at its line breaks. `is_cleaned` is false for the older models whose text was only
    stripped of markup. They keep the simpler rule for missing spaces that they were trained with.
    """
    if is_cleaned:
        spaced = list(map(_unglued, texts, languages))
    else:
        spaced = pc.replace_substring_regex(pa.array(texts, pa.string()), _PLAINLY_GLUED, r"\1 \2").to_pylist()
    lines = [[part for line in text.splitlines() if line for part in _cut_long_line(line)] for text in spaced]
    # The splitter gets all the lines in one call. Its answers are then dealt back to their texts, in order.
    rows_to_split = [row for row, is_split in enumerate(presplit) if not is_split]
    all_lines = [line for row in rows_to_split for line in lines[row]]
    line_languages = [languages[row] for row in rows_to_split for _ in lines[row]]
    sentences_by_line = iter(splitter.split(all_lines, line_languages))
    for row in rows_to_split:
        lines[row] = [sentence for _ in lines[row] for sentence in next(sentences_by_line)]
    return lines


def _unglued(text: str, language: str) -> str:
    """Put back the space that is missing between two sentences, and mark the ends that the splitter misses."""
    if language in _MISSED_ENDS:
        text = _MISSED_ENDS[language].sub("\n", text)
    return _GLUED.sub(_with_space, text)


def _with_space(mark: re.Match[str]) -> str:
    """Return a sentence's end mark with a space after it, unless it is within a web address or a file's name."""
    text, at = mark.string, mark.start()
    word_start = text[max(at - _ADDRESS_REACH, 0) : at + 1].rsplit(None, 1)[-1]
    word_end = text[at + 1 : at + _ADDRESS_REACH].split(None, 1)[0]
    next_letter = text[at + 1]  # _GLUED matches only before a letter.
    is_address = next_letter.isascii() and next_letter.islower() and _ADDRESS.search(word_start + word_end)
    return mark[0] if is_address else f"{mark[0]} "


def _cut_long_line(line: str) -> Iterator[str]:
    """Yield pieces of at most _LONGEST_LINE characters, which end at a full stop if they can, else at a space."""
    start = 0
    while len(line) - start > _LONGEST_LINE:
        earliest, latest = start + _LONGEST_LINE // 2, start + _LONGEST_LINE
        cut = line.rfind(". ", earliest, latest)
        if cut < 0:
            cut = line.rfind(" ", earliest, latest)
        end = latest if cut < 0 else cut + 1
        yield line[start:end]
        start = end
    yield line[start:]
