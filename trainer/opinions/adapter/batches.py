"""Training batches of synthetic sentences, augmented to look more like the clauses of real reviews."""

import random
from collections import defaultdict
from dataclasses import dataclass
from typing import TypeVar

from trainer.opinions.adapter.written_text import WrittenProblem, WrittenText
from trainer.opinions.kinds import KINDS, PROBLEM_KINDS

T = TypeVar("T")
NO_PROBLEM = -1
_FULL_STOP_RATE = 0.5  # How often a sentence ends with one.
_LOWER_CASE_RATE = 0.4  # How often it starts with a small letter.
_BRAND_TEMPLATES = (
    *("{brand} {text}", "{brand}, {text}", "{text} {brand}", "{text}, {brand}"),
    *("{text} with {brand}", "{text} on {brand}", "{text} at {brand}", "with {brand} {text}"),
)


@dataclass(frozen=True)
class Example:
    text: str
    kinds: tuple[str, ...]  # It is of one of these.
    problem: int = NO_PROBLEM  # Its number within the batch.


@dataclass(frozen=True)
class BatchShape:
    domains: int = 2
    problems_per_domain: int = 12
    sentences_per_problem: int = 3
    name_rate: float = 0.5  # How often a problem's name is among its sentences.
    padding_rate: float = 0.2  # How often a sentence is joined to one that changes neither kind nor problem.
    brand_rate: float = 0.15  # How often a sentence names a brand.
    sentences_by_kind: int = 36


class Batches:
    """The problems of a batch share a few domains, so that only what goes wrong tells them apart."""

    def __init__(self, written: WrittenText, shape: BatchShape, seed: int) -> None:
        self._shape, self._random = shape, random.Random(seed)
        self._problems_by_domain = defaultdict(list)
        for problem in written.problems:
            self._problems_by_domain[problem.domain].append(problem)
        self._by_kind = [Example(text, (kind,)) for kind in KINDS for text in written.by_kind[kind]]
        self._brands = written.brands
        self._facts = written.by_kind["fact"]
        self._facts_and_anger = self._facts + written.by_kind["vague_complaint"]

    def draw(self) -> list[Example]:
        """Return a batch: some sentences of any kind, and for each of some problems its complaints and one praise."""
        drawn = self._random.choices(self._by_kind, k=self._shape.sentences_by_kind)
        examples = [self._maybe_beside_fact(example) for example in drawn]
        for number, problem in enumerate(self._draw_problems()):
            examples += [Example(text, PROBLEM_KINDS, number) for text in self._draw_complaints(problem)]
            examples += [self._maybe_beside_fact(Example(text, ("praise",))) for text in self._some(problem.praise, 1)]
        return [Example(self._restyled(example.text), example.kinds, example.problem) for example in examples]

    def _draw_problems(self) -> list[WrittenProblem]:
        domains = self._some(list(self._problems_by_domain.values()), self._shape.domains)
        return [problem for problems in domains for problem in self._some(problems, self._shape.problems_per_domain)]

    def _draw_complaints(self, problem: WrittenProblem) -> list[str]:
        """Return some of a problem's complaints. At times its name replaces one, so that it is embedded near them."""
        complaints = self._some(problem.complaints, self._shape.sentences_per_problem)
        texts = [self._maybe_joined(complaint, self._facts_and_anger) for complaint in complaints]
        if self._random.random() < self._shape.name_rate:
            texts[0] = problem.name
        return texts

    def _maybe_beside_fact(self, example: Example) -> Example:
        """At times, join a neutral fact to the example. A non-answer, such as "n/a", would then be none."""
        if example.kinds == ("non_answer",):
            return example
        return Example(self._maybe_joined(example.text, self._facts), example.kinds)

    def _maybe_joined(self, text: str, others: list[str]) -> str:
        """At times, join the text by a comma to one of the `others`, in either order."""
        if self._random.random() >= self._shape.padding_rate:
            return text
        first, second = self._some([text, self._random.choice(others)], 2)
        return f"{first.rstrip('.!。')}, {second[0].lower()}{second[1:]}"

    def _restyled(self, text: str) -> str:
        """Vary at random what says nothing of a sentence's kind or problem: a brand, its capital and its full stop."""
        text = text.rstrip(".。") or text
        if self._random.random() < self._shape.brand_rate:
            text = self._random.choice(_BRAND_TEMPLATES).format(text=text, brand=self._random.choice(self._brands))
        if self._random.random() < _FULL_STOP_RATE and text[-1].isalnum():
            text += "."
        first_letter = text[0].lower() if self._random.random() < _LOWER_CASE_RATE else text[0].upper()
        return first_letter + text[1:]

    def _some(self, items: list[T], count: int) -> list[T]:
        return self._random.sample(items, min(count, len(items)))
