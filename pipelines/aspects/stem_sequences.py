"""The sequences of stems that a seed may become in the text, which depend on the language and the word breaker.

A seed is a word or phrase that marks a topic. The word breaker cuts scripts that have no spaces into words.
"""

from collections.abc import Iterator

import pyarrow.compute as pc

from pipelines.aspects.seeds import stems_of
from pipelines.text.vocabulary import Vocabulary
from schemas.tokens import UNSPACED, words

Stems = tuple[str, ...]

# These were set by judgement.
_MIN_LANGUAGE_SHARE = 0.1  # A rarer language is weighed as if it had this share of the text.
_MIN_RELATIVE_RATE = 0.2  # A language's stems are kept if they are used this often, against the commonest.
_MAX_LONGER_WORDS = 12
_MAX_SEGMENTATIONS = 4
_MAX_SEGMENTS = 4


def stem_sequences(phrase: str, vocabulary: Vocabulary) -> list[Stems]:
    """Return the distinct sequences of stems that count as this seed.

    In a script without spaces, they include the ways to cut it into the fewest words, and the commonest words that hold
    it.
    """
    found = _stems_by_language(phrase, vocabulary)
    if UNSPACED.fullmatch(phrase):
        # The word breaker cuts by context: 送餐 may be two words, and 服务 is part of 服务员.
        found += sorted(_segmentations(phrase, vocabulary, _MAX_SEGMENTS), key=len)[:_MAX_SEGMENTATIONS]
        # The vocabulary has the commonest stems first.
        longer_words = vocabulary.table["stem"].filter(pc.match_substring(vocabulary.table["stem"], phrase))
        found += [(stem,) for stem in longer_words[:_MAX_LONGER_WORDS].to_pylist()]
    return list(dict.fromkeys(found))


def _stems_by_language(phrase: str, vocabulary: Vocabulary) -> list[Stems]:
    """Stem the phrase in each of the file's languages, and return the results that the reviews use much.

    Stems count only if the reviews have the phrase's very words under them, or if they belong to the language that
    produced them. So the German "Personal" is not also the English "person". With none, the main language decides.
    """
    rates: dict[Stems, float] = {}  # The uses of the rarest stem, over its language's share of the text.
    for code in vocabulary.shares:
        stems = stems_of(phrase, code)
        if not all(stem in vocabulary.rows for stem in stems):
            continue
        # A stem's row has the "forms" in which it is written, its "count", and the "language" of most of its uses.
        rows = vocabulary.table.take([vocabulary.rows[stem] for stem in stems]).to_pylist()
        is_attested = all(word in row["forms"] for word, row in zip(words(phrase), rows, strict=True))
        if is_attested or all(row["language"] == code for row in rows):
            rates[stems] = min(
                row["count"] / max(vocabulary.shares[row["language"]], _MIN_LANGUAGE_SHARE) for row in rows
            )
    common = [stems for stems, rate in rates.items() if rate >= _MIN_RELATIVE_RATE * max(rates.values())]
    return common or [stems_of(phrase, vocabulary.language.code)]


def _segmentations(text: str, vocabulary: Vocabulary, max_words: int) -> Iterator[Stems]:
    """Yield each way to cut the text into at most `max_words` words of the vocabulary."""
    if not text:
        yield ()
    elif max_words:
        for end in range(len(text), 0, -1):
            if text[:end] in vocabulary.rows:
                for rest in _segmentations(text[end:], vocabulary, max_words - 1):
                    yield (text[:end], *rest)
