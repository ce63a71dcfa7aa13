"""The phrases that recur in an aspect's complaints, or in its praise, and seldom elsewhere."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from schemas.tokens import spellings
from trainer.reporting.analysis.vocabulary import Vocabulary

_SHOWN, _LONGEST, _LEAST_USES, _EXAMPLES = 6, 4, 3, 7
_LEAST_RATIO = 3  # Against the aspect's other side, and against the other aspects.
_PRIOR_CLAUSES = 100  # As if the others had so many more, with half a use: they may be few.
_SINGLE_WORD = 0.15  # Its weight: "small" says less than "small room", and is always the commoner.
Words = tuple[str, ...]
Kind = tuple[int, int]  # An aspect and a side.


class PhraseFinder:
    def __init__(self, vocabulary: Vocabulary, clauses: Mapping[Kind, Sequence[str]]) -> None:
        self._negations, self._dataset = vocabulary.negations, vocabulary.shards.dataset
        self._clauses, self._is_content = clauses, cache(vocabulary.is_content_word)
        self._stem = vocabulary.stem
        self._uses = {kind: self._index(own) for kind, own in clauses.items()}

    def phrases(self, aspect: int, side: int) -> Iterator[str]:
        uses, clauses = self._uses[aspect, side], self._clauses[aspect, side]
        rivals = [(aspect, 1 - side)], [kind for kind in self._uses if kind[1] == side and kind[0] != aspect]
        merits = {}
        for words, own in uses.items():
            if len(own) >= _LEAST_USES:
                ratio = len(own) / len(clauses) / max(self._rate(words, kinds) for kinds in rivals)
                if ratio >= _LEAST_RATIO:
                    merits[words] = len(own) * math.log(ratio) * (_SINGLE_WORD if len(words) == 1 else 1)
        taken: list[tuple[set[str], set[int]]] = []
        for words in sorted(merits, key=lambda words: (-merits[words], -len(words), words)):
            stems = {self._stem(word) for word in words if self._is_content(word)}
            where = set(uses[words])
            # "Room was small" adds nothing to "small rooms", nor "hot water" to "no hot water".
            if any(stems <= said or said <= stems or 2 * len(where & seen) > len(where) for said, seen in taken):
                continue
            written, before, after = zip(
                *(self._find(words, clauses[at].lower()) for at in uses[words][:_EXAMPLES]), strict=True
            )
            # One that always goes on with the same word is a fragment, as "annoyed by a hidden" is.
            neighbours = [after] if len(words) == _LONGEST else [before, after]  # A longer one shows its end.
            if not any(len(set(own)) == 1 and self._is_content(own[0]) for own in neighbours):
                taken.append((stems, where))
                yield Counter(written).most_common(1)[0][0]
                if len(taken) == _SHOWN:
                    return

    def _rate(self, words: Words, kinds: Sequence[Kind]) -> float:
        uses = sum(len(self._uses[kind].get(words, ())) for kind in kinds)
        return (uses + 0.5) / (sum(len(self._clauses[kind]) for kind in kinds) + _PRIOR_CLAUSES)

    def _index(self, clauses: Sequence[str]) -> dict[Words, list[int]]:
        """A phrase ends with a content word, and crosses no mark. It opens with one too, or with its negation."""
        uses, negations = defaultdict[Words, list[int]](list), self._negations
        for number, clause in enumerate(clauses):
            words, found = tuple(spellings(clause.lower(), self._dataset.text_format)), set[Words]()
            openings, negated_until = list[int](), -1
            for at, word in enumerate(words):
                if self._is_content(word):
                    if at > negated_until:
                        openings.append(at)
                    found.update([words[first : at + 1] for first in openings[-_LONGEST:] if at - first < _LONGEST])
                elif word in negations:
                    openings.append(at)
                    negated_until = at + 2
                elif not word[-1].isalnum():
                    openings, negated_until = [], -1
            for phrase in found:
                uses[phrase].append(number)
        return uses

    def _find(self, words: Words, clause: str) -> tuple[str, str, str]:
        """The phrase as it is written there, and the tokens before and after it."""
        spans = self._dataset.token_spans(clause)
        tokens = tuple(clause[start:end] for start, end in spans)
        first = next(at for at in range(len(tokens)) if tokens[at : at + len(words)] == words)
        start, end = spans[first][0], spans[first + len(words) - 1][1]
        is_suffix = first and spans[first - 1][1] == start and not words[0].isalpha()  # The n't of didn't.
        before, after = (("", *tokens, "")[at] for at in (first, first + len(words) + 1))
        return clause[spans[first - 1][0] if is_suffix else start : end], before, after
