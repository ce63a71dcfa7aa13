"""What is known of a language before any review is read. No word here belongs to one domain."""

import tomllib
from dataclasses import dataclass, field
from functools import cache
from importlib import resources

CLAUSE_START = "^"  # In a word list, it stands for the start of a sentence or a comma.


@dataclass(frozen=True)
class Library:
    # Function words, as they are written.
    before_nouns: frozenset[str] = frozenset({CLAUSE_START})
    determiners: frozenset[str] = frozenset()  # Given where `before_nouns` also holds words that precede names.
    after_nouns: frozenset[str] = frozenset()
    conjunctions: frozenset[str] = frozenset()
    demonstratives: frozenset[str] = frozenset()  # "This" stands before the product itself.
    particles: frozenset[str] = frozenset()  # They end a phrase such as "sign in".
    # Words that are no topic, in any one of their forms.
    opinions: frozenset[str] = frozenset()
    people: frozenset[str] = frozenset()
    vague: frozenset[str] = frozenset()
    # Seeds of the topics that many domains share, in the same order in every language.
    topics: dict[str, list[str]] = field(default_factory=dict)
    ambiguous: frozenset[str] = frozenset()  # Those of the seeds that some domains use in another sense.


@cache
def library(code: str) -> Library:
    """Load a language's word lists. They are empty for a language that has no file in words/."""
    file = resources.files("schemas") / "words" / f"{code}.toml"
    lists = tomllib.loads(file.read_text("utf-8")) if file.is_file() else {}
    topics = lists.pop("topics", {})
    return Library(topics=topics, **{name: frozenset(words.split()) for name, words in lists.items()})
