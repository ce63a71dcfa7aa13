"""The lists of problems that were sent to a language model, and which of today's problems each entry has become.

An answer refers to its list. So a problem may be renamed, merged, deleted and brought back, and no review need be sent
again. Names and examples may quote reviews, so only their digests are kept.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Self

import numpy as np

from schemas.digests import json_digest
from trainer.llm.store import LISTS_FILE, AnswerStore
from trainer.opinions.embedder import Embedder
from trainer.opinions.problem_file import Problem

_LEAST_PARAPHRASE_COSINE = 0.7  # Not tuned.


@dataclass
class Entry:
    """One problem of a list. All its fields are digests."""

    offered_as: str  # Its name when it was sent.
    latest_name: str  # Its name when it was last found among the problems.
    examples: list[str]

    def update_from(self, problem: "Entry") -> None:
        """Take on the name of the problem that this has become. Keep the examples that it still has, or take its."""
        self.latest_name = problem.latest_name
        still_there = [example for example in self.examples if example in problem.examples]
        self.examples = still_there or problem.examples

    @classmethod
    def of(cls, problem: Problem) -> Self:
        name = name_digest(problem.name)
        return cls(offered_as=name, latest_name=name, examples=list(map(json_digest, problem.examples)))


@dataclass
class SentList:
    model: str
    entries: list[Entry]


@dataclass
class SentLists:
    model: str = ""  # The one that was last asked. Only its answers count.
    sample_size: int = 0
    by_id: dict[str, SentList] = field(default_factory=dict)  # The oldest first.

    @classmethod
    def read(cls, store: AnswerStore) -> Self:
        if (stored := store.read_json(LISTS_FILE)) is None:
            return cls()
        by_id = {
            list_id: SentList(sent_list["model"], [Entry(**entry) for entry in sent_list["entries"]])
            for list_id, sent_list in stored["by_id"].items()
        }
        return cls(stored["model"], stored["sample_size"], by_id)

    def write(self, store: AnswerStore) -> None:
        store.write_json(LISTS_FILE, asdict(self))

    def add(self, problems: Sequence[Problem]) -> str:
        """Record that these problems are sent to the present model, and return the id of that list."""
        list_id = json_digest([self.model, [problem.name for problem in problems]])
        self.by_id.setdefault(list_id, SentList(self.model, list(map(Entry.of, problems))))
        return list_id

    def include_any(self, problems: Sequence[Problem]) -> bool:
        """Whether any of these problems was ever sent to a language model, under this name or another."""
        current = list(map(Entry.of, problems))
        entries = (entry for sent_list in self.by_id.values() for entry in sent_list.entries)
        return any(_place_among(current, entry, reworded={}) is not None for entry in entries)

    def follow(self, problems: Sequence[Problem], reworded: Mapping[str, str]) -> dict[str, list[int | None]]:
        """Return, by list id, the number that each entry has among today's `problems`, or None if it is gone.

        Only the present model's lists count. Each entry that is found takes on its problem's name and examples, so that
        it is still found after a further edit. `reworded` gives new names by old ones, as digests.
        """
        current = list(map(Entry.of, problems))
        places: dict[str, list[int | None]] = {}
        for list_id, sent_list in self.by_id.items():
            if sent_list.model != self.model:
                continue
            places[list_id] = [_place_among(current, entry, reworded) for entry in sent_list.entries]
            for entry, place in zip(sent_list.entries, places[list_id], strict=True):
                if place is not None:
                    entry.update_from(current[place])
        return places


def name_digest(name: str) -> str:
    return json_digest(name.casefold())


def find_reworded(old_names: Sequence[str], names: Sequence[str], encoder: Embedder) -> dict[str, str]:
    """Pair each name that has gone with a new one that means nearly the same. Return new by old, as digests.

    This is the only way to recognise a renamed problem that has no examples.
    """
    gone = [name for name in old_names if name not in names]
    new = [name for name in names if name not in old_names]
    if not gone or not new:
        return {}
    cosines = encoder.embed(gone) @ encoder.embed(new).T  # [gone, new]
    reworded = {}
    for old_name, of_old_name in zip(gone, cosines, strict=True):
        paraphrases = np.flatnonzero(of_old_name >= _LEAST_PARAPHRASE_COSINE)
        if len(paraphrases) == 1:  # One that became two was split, and each half needs a reading.
            reworded[name_digest(old_name)] = name_digest(new[paraphrases[0]])
    return reworded


def _place_among(current: list[Entry], entry: Entry, reworded: Mapping[str, str]) -> int | None:
    """Return which of the `current` problems an entry of an old list has become, or None.

    The first match counts: the name that it was sent with, most of its examples, its latest name, a rewording of that.
    """
    by_name = {problem.latest_name: place for place, problem in enumerate(current)}
    if entry.offered_as in by_name:
        return by_name[entry.offered_as]
    for place, problem in enumerate(current):
        shared_examples = set(entry.examples) & set(problem.examples)
        if len(shared_examples) > len(entry.examples) / 2:
            return place
    if entry.latest_name in by_name:
        return by_name[entry.latest_name]
    return by_name.get(reworded.get(entry.latest_name, ""))
