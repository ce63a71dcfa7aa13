"""Whose words a model's problems quote, in their names and examples, so that an erasure can take them out."""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import count
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from schemas import storage
from schemas.dataset import Dataset
from schemas.digests import json_digest
from schemas.folder import MODEL, DamageError, find_manifest
from schemas.forgotten import ForgottenUsers
from schemas.threads import in_threads
from trainer.folder.reading import OPINIONS, QUOTES_FILE, ModelFolder
from trainer.opinions.problem_file import Problem

_MOST_AUTHORS = 5  # Words that more people wrote are nobody's.
_TEXTS_AT_ONCE = 100  # Arrow's patterns have a bounded size.


@dataclass(frozen=True)
class Quotes:
    authors: Mapping[str, frozenset[str | None]]  # By name or example. None: somebody who cannot be forgotten.
    common_names: Mapping[str, str]  # For each name that was drawn from a review, one of words that many authors use.
    erased: frozenset[str] = frozenset()  # Digests of texts that were taken out, which a file of the user's may bring.
    loose_names: frozenset[str] = frozenset()  # Palate's, and true of too few clauses. They go by name, as quotes do.

    @classmethod
    def of(cls, folder: ModelFolder | None) -> Self:
        if folder is None or QUOTES_FILE not in folder.files:
            return cls({}, {})
        return cls.from_bytes(folder.read_bytes(QUOTES_FILE))

    @classmethod
    def kept_in(cls, path: str) -> Self | None:
        """Of a model that may have lost its manifest. None where they are missing or damaged."""
        try:
            if find_manifest(path, MODEL):
                return cls.of(ModelFolder(path))
            if not storage.exists(storage.join(path, OPINIONS)):
                return cls({}, {})
            return cls.from_bytes(storage.read_bytes(storage.join(path, QUOTES_FILE)))
        except (DamageError, FileNotFoundError, ValueError, KeyError):
            return None

    @classmethod
    def retraced(cls, problems: list[Problem], dataset: Dataset) -> Self:
        """In place of lost ones. A name that a review holds counts as a quote, and has no common name."""
        found = _find_authors([problem.name for problem in problems], dataset)
        authors = {name: users for name, users in found.items() if users}
        return cls(authors, dict.fromkeys(authors, "")).traced(problems, dataset)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        stored = json.loads(data)
        authors = {text: frozenset(users) for text, users in stored["authors"].items()}
        return cls(authors, stored["common_names"], frozenset(stored["erased"]), frozenset(stored["loose_names"]))

    def to_bytes(self) -> bytes:
        authors = {text: sorted(users, key=str) for text, users in self.authors.items()}
        return storage.json_bytes(
            {
                "authors": authors,
                "common_names": self.common_names,
                "erased": sorted(self.erased),
                "loose_names": sorted(self.loose_names),
            }
        )

    def with_name(self, name: str, author: str | None, common_name: str) -> Self:
        authors = {**self.authors, name: frozenset([author])}
        return replace(self, authors=authors, common_names={**self.common_names, name: common_name})

    def with_loose_names(self, names: Iterable[str]) -> Self:
        return replace(self, loose_names=self.loose_names.union(names))

    def with_proposed(self, is_safe: Mapping[str, bool], dataset: Dataset) -> Self:
        """Names that a language model wrote. One that may name a person is not shared, and is traced like a quote."""
        authors = _find_authors([name for name in is_safe if not is_safe[name]], dataset)
        common_names = {name: name if is_safe[name] else "" for name in is_safe}
        return replace(self, authors={**self.authors, **authors}, common_names={**self.common_names, **common_names})

    def traced(self, problems: list[Problem], dataset: Dataset) -> Self:
        """Only of these problems, with the authors of their new examples, and all who wrote a name's very words."""
        examples = {text for problem in problems for text in (*problem.examples, *problem.counter_examples)}
        names = {problem.name for problem in problems}
        authors = {text: users for text, users in self.authors.items() if text in examples | names}
        for text, users in _find_authors(sorted(examples - authors.keys() | names & authors.keys()), dataset).items():
            authors[text] = authors.get(text, frozenset()) | users
        common_names = {name: common for name, common in self.common_names.items() if name in names}
        return replace(
            self, authors=dict(sorted(authors.items())), common_names=common_names, loose_names=self.loose_names & names
        )

    def forgetting(self, forgotten: ForgottenUsers) -> Self:
        """A text is erased once all who wrote it are forgotten."""
        left = {
            text: frozenset(user for user in users if user is None or user not in forgotten)
            for text, users in self.authors.items()
        }
        erased = {json_digest(text) for text, users in left.items() if self.authors[text] and not users}
        return replace(self, authors=left, erased=self.erased | erased)

    def cleared(self, problems: list[Problem]) -> list[Problem]:
        """Without the erased texts. A problem that loses its name takes one that is safe to share."""
        safe_names = self.names_to_share([problem.name for problem in problems])
        return [
            Problem(
                safe_name if json_digest(problem.name) in self.erased else problem.name,
                self._unerased(problem.examples),
                self._unerased(problem.counter_examples),
            )
            for problem, safe_name in zip(problems, safe_names, strict=True)
        ]

    def without_erased(self) -> Self:
        authors = {text: self.authors[text] for text in self._unerased(self.authors)}
        common_names = {name: self.common_names[name] for name in self._unerased(self.common_names)}
        loose_names = frozenset(self._unerased(self.loose_names))
        return replace(self, authors=authors, common_names=common_names, loose_names=loose_names)

    def names_to_share(self, names: Collection[str]) -> list[str]:
        """For each problem, a distinct name that quotes no review: the user's own, or else a common one."""
        is_users = {name: name not in self.common_names and json_digest(name) not in self.erased for name in names}
        taken, shared = {name.casefold() for name in names if is_users[name]}, []
        for number, name in enumerate(names, 1):
            if not is_users[name]:
                common = self.common_names.get(name)
                if json_digest(name) in self.erased and common and common.casefold() == name.casefold():
                    common = None
                choices = (f"{common or 'Problem'} {later}" for later in count(number))
                is_free = common and common.casefold() not in taken
                name = common if common and is_free else next(one for one in choices if one.casefold() not in taken)
            taken.add(name.casefold())
            shared.append(name)
        return shared

    def _unerased(self, texts: Iterable[str]) -> tuple[str, ...]:
        return tuple(text for text in texts if json_digest(text) not in self.erased)


def _find_authors(texts: list[str], dataset: Dataset) -> dict[str, frozenset[str | None]]:
    """Of the reviews that hold each text, word for word."""
    found: dict[str, set[str | None]] = {text: set() for text in texts}

    def search(name: str) -> dict[str, list[str | None]]:
        undecided = [text for text in texts if len(found[text]) <= _MOST_AUTHORS]
        return _authors_in(dataset.read_table(name, ["user_id", "sentences"]), undecided) if undecided else {}

    for authors in in_threads(search, dataset.names("reviews"), "tracing the examples to their authors"):
        for text, users in authors.items():
            found[text].update(users)
    return {text: frozenset(users if len(users) <= _MOST_AUTHORS else [None]) for text, users in found.items()}


def _authors_in(shard: pa.Table, texts: list[str]) -> dict[str, list[str | None]]:
    reviews = pa.table({"user_id": shard["user_id"], "text": pc.binary_join(shard["sentences"], " ")})
    authors = {}
    for first in range(0, len(texts), _TEXTS_AT_ONCE):
        some = texts[first : first + _TEXTS_AT_ONCE]
        pattern = "|".join(re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", text) for text in some)
        hits = reviews.filter(pc.match_substring_regex(reviews["text"], pattern, ignore_case=True))
        for text in some if len(hits) else ():
            users = hits["user_id"].filter(pc.match_substring(hits["text"], text, ignore_case=True))
            authors[text] = users.unique()[: _MOST_AUTHORS + 1].to_pylist()
    return authors
