"""Whose words a model's problems quote, in their names and examples, so that an erasure can take them out.

To *trace* a text is to find the authors of the reviews that hold it. A text is *erased* once all of those have been
forgotten. A quoted name has a *common name* to stand in for it, which gives no author away. A *loose*
name is true of too few of its problem's clauses to make a headline.
"""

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
_ASCII_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")


@dataclass(frozen=True)
class Quotes:
    authors: Mapping[str, frozenset[str | None]]  # By name or example. None: somebody who cannot be forgotten.
    common_names: Mapping[str, str]  # For each name that was drawn from a review, one that gives no author away.
    erased: frozenset[str] = frozenset()  # Digests of texts that were taken out, which a file of the user's may bring.
    loose_names: frozenset[str] = frozenset()  # Palate's, and true of too few clauses. They go by name, as quotes do.

    @classmethod
    def of(cls, folder: ModelFolder | None) -> Self:
        if folder is None or QUOTES_FILE not in folder.files:
            return cls({}, {})
        return cls.from_bytes(folder.read_bytes(QUOTES_FILE))

    @classmethod
    def kept_in(cls, path: str) -> Self | None:
        """Read the quotes of the model in `path`, even if it has lost its manifest.

        They are empty if it never had any, and None if their file is missing or damaged.
        """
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
        """Rebuild lost quotes from the dataset. A name that a review holds counts as a quote, with no common name."""
        found = _find_authors([problem.name for problem in problems], dataset)
        authors = {name: users for name, users in found.items() if users}
        of_names = cls(authors, common_names=dict.fromkeys(authors, ""))
        return of_names.traced(problems, dataset)  # It adds the examples.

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
        """Record a name that quotes this author's review."""
        authors = {**self.authors, name: frozenset([author])}
        return replace(self, authors=authors, common_names={**self.common_names, name: common_name})

    def with_loose_names(self, names: Iterable[str]) -> Self:
        return replace(self, loose_names=self.loose_names.union(names))

    def with_proposed(self, is_safe: Mapping[str, bool], dataset: Dataset) -> Self:
        """Record the names that a language model proposed. `is_safe` says of each that it names no person.

        A safe name is its own common name. Any other has none, and is traced like a quote.
        """
        authors = _find_authors([name for name in is_safe if not is_safe[name]], dataset)
        common_names = {name: name if is_safe[name] else "" for name in is_safe}
        return replace(self, authors={**self.authors, **authors}, common_names={**self.common_names, **common_names})

    def traced(self, problems: list[Problem], dataset: Dataset) -> Self:
        """Return the quotes of just these problems, brought up to date from the dataset.

        Examples that are not yet recorded are traced. So are quoted names, as others may have written the same words.
        """
        examples = {text for problem in problems for text in (*problem.examples, *problem.counter_examples)}
        names = {problem.name for problem in problems}
        authors = {text: users for text, users in self.authors.items() if text in examples | names}
        new_examples, quoted_names = examples - authors.keys(), names & authors.keys()
        for text, users in _find_authors(sorted(new_examples | quoted_names), dataset).items():
            authors[text] = authors.get(text, frozenset()) | users
        common_names = {name: common for name, common in self.common_names.items() if name in names}
        return replace(
            self, authors=dict(sorted(authors.items())), common_names=common_names, loose_names=self.loose_names & names
        )

    def forgetting(self, forgotten: ForgottenUsers) -> Self:
        """Take the forgotten users from among the authors. A text that loses its last author is marked as erased."""
        left = {
            text: frozenset(user for user in users if user is None or user not in forgotten)
            for text, users in self.authors.items()
        }
        erased = {json_digest(text) for text, users in left.items() if self.authors[text] and not users}
        return replace(self, authors=left, erased=self.erased | erased)

    def cleared(self, problems: list[Problem]) -> list[Problem]:
        """Return the problems without the erased texts. One that loses its name takes one that is safe to share."""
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
        """Drop the erased texts themselves from the record. Only their digests stay."""
        authors = {text: self.authors[text] for text in self._unerased(self.authors)}
        common_names = {name: self.common_names[name] for name in self._unerased(self.common_names)}
        loose_names = frozenset(self._unerased(self.loose_names))
        return replace(self, authors=authors, common_names=common_names, loose_names=loose_names)

    def names_to_share(self, names: Collection[str]) -> list[str]:
        """Return a name to share in place of each of the problems' `names`. They are distinct, and quote no review.

        A name that is no quote, such as the user's, stays. A quote gives way to its common name, or else to a numbered
        one, such as "Problem 3".
        """
        stays = {name: name not in self.common_names and json_digest(name) not in self.erased for name in names}
        taken = {name.casefold() for name in names if stays[name]}
        shared = []
        for number, name in enumerate(names, 1):
            safe_name = name if stays[name] else self._stand_in(name, number, taken)
            taken.add(safe_name.casefold())
            shared.append(safe_name)
        return shared

    def _stand_in(self, name: str, number: int, taken: set[str]) -> str:
        """Return a name to replace a quoted or erased one: its common name, unless that is missing or `taken`.

        Then it is the first free numbered one from `number` up, such as "Problem 3" or "Late delivery 3".
        """
        common = self.common_names.get(name)
        if json_digest(name) in self.erased and common and common.casefold() == name.casefold():
            common = None  # It would bring the erased words back.
        if common and common.casefold() not in taken:
            return common
        numbered = (f"{common or 'Problem'} {later}" for later in count(number))
        return next(choice for choice in numbered if choice.casefold() not in taken)

    def _unerased(self, texts: Iterable[str]) -> tuple[str, ...]:
        return tuple(text for text in texts if json_digest(text) not in self.erased)


def _find_authors(texts: list[str], dataset: Dataset) -> dict[str, frozenset[str | None]]:
    """Return, for each text, the authors of the reviews that hold it word for word.

    A text with more than _MOST_AUTHORS is nobody's. It gets just None, the author who cannot be forgotten, and further
    shards are not searched for it.
    """
    found: dict[str, set[str | None]] = {text: set() for text in texts}

    def search(name: str) -> dict[str, list[str | None]]:
        undecided = [text for text in texts if len(found[text]) <= _MOST_AUTHORS]
        return _authors_in(dataset.read_table(name, ["user_id", "sentences"]), undecided) if undecided else {}

    for authors in in_threads(search, dataset.names("reviews"), "tracing the examples to their authors"):
        for text, users in authors.items():
            found[text].update(users)
    return {text: frozenset(users if len(users) <= _MOST_AUTHORS else [None]) for text, users in found.items()}


def _authors_in(shard: pa.Table, texts: list[str]) -> dict[str, list[str | None]]:
    """Return, by text, the authors of the shard's reviews that hold it in any case: enough to tell if it has too many.

    One pattern for many texts first narrows the reviews down, so that each text is looked for in only a few.
    """
    reviews = pa.table({"user_id": shard["user_id"], "text": pc.binary_join(shard["sentences"], " ")})
    authors = {}
    for first in range(0, len(texts), _TEXTS_AT_ONCE):
        some = texts[first : first + _TEXTS_AT_ONCE]
        pattern = "|".join(_ASCII_PUNCTUATION.sub(r"\\\g<0>", text) for text in some)  # Each text is escaped.
        hits = reviews.filter(pc.match_substring_regex(reviews["text"], pattern, ignore_case=True))
        if not len(hits):
            continue
        for text in some:
            users = hits["user_id"].filter(pc.match_substring(hits["text"], text, ignore_case=True))
            authors[text] = users.unique()[: _MOST_AUTHORS + 1].to_pylist()
    return authors
