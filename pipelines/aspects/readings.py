"""The ways in which a seed may stand in the text, each as a row of stems."""

from collections.abc import Iterator

import pyarrow.compute as pc

from pipelines.aspects.seeds import stems_of
from pipelines.text.vocabulary import Vocabulary
from schemas.tokens import UNSPACED, words

Stems = tuple[str, ...]
_LEAST_SHARE = 0.1  # A rarer language is weighed as if it had this share.
_LEAST_RATE = 0.2  # Of the commonest reading's uses, for a language's share of the text.
_MOST_LONGER, _MOST_CUTS = 12, 4


def readings(phrase: str, vocabulary: Vocabulary) -> list[Stems]:
    found = _by_language(phrase, vocabulary)
    if UNSPACED.fullmatch(phrase):
        # The word breaker cuts by context: 送餐 may be two words, and 服务 is part of 服务员.
        found += sorted(_cuts(phrase, vocabulary), key=len)[:_MOST_CUTS]
        longer = vocabulary.table["stem"].filter(pc.match_substring(vocabulary.table["stem"], phrase))
        found += [(stem,) for stem in longer[:_MOST_LONGER].to_pylist()]
    return list(dict.fromkeys(found))


def _by_language(phrase: str, vocabulary: Vocabulary) -> list[Stems]:
    """Its stems in each language that uses it much. So the German "Personal" is not also the English "person"."""
    rates: dict[Stems, float] = {}
    for code in vocabulary.shares:
        stems = stems_of(phrase, code)
        if all(stem in vocabulary.rows for stem in stems):
            rows = vocabulary.table.take([vocabulary.rows[stem] for stem in stems]).to_pylist()
            is_attested = all(word in row["forms"] for word, row in zip(words(phrase), rows, strict=True))
            if is_attested or all(row["language"] == code for row in rows):
                rates[stems] = min(row["count"] / max(vocabulary.shares[row["language"]], _LEAST_SHARE) for row in rows)
    common = [stems for stems, rate in rates.items() if rate >= _LEAST_RATE * max(rates.values())]
    return common or [stems_of(phrase, vocabulary.language.code)]


def _cuts(text: str, vocabulary: Vocabulary, most: int = 4) -> Iterator[Stems]:
    """Each way to spell it with at most so many known words."""
    if not text:
        yield ()
    for end in range(len(text) if most else 0, 0, -1):
        if text[:end] in vocabulary.rows:
            yield from ((text[:end], *rest) for rest in _cuts(text[end:], vocabulary, most - 1))
