"""A prepared dataset, as the trainer reads it.

An aspect is a topic. Its seeds are the keywords that it started from, and more joined in passes of an expansion.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import pyarrow as pa

from schemas import tables
from schemas.folder import DATASET, Folder
from schemas.forgotten import ForgottenUsers
from schemas.scale import RatingScale
from schemas.tokens import token_spans

VOCABULARY_FILE = "vocabulary.parquet"
LEXICON_FILE = "lexicon.parquet"
ASPECTS_FILE = "aspects.json"
SEEDS_FILE = "aspects.toml"  # A dataset lists it, but its owner may edit or delete it.
SPLITTER_FILE = "splitter.safetensors"  # Only with `--splitter stanza`.
UNRATED_SHARD = "-unrated"  # In the name of a shard of reviews that have no rating.
ARTEFACTS = (VOCABULARY_FILE, LEXICON_FILE, ASPECTS_FILE, SPLITTER_FILE)
_ENOUGH_SHARE, _ENOUGH_REVIEWS = 0.02, 200  # Of train, for a language to count as seen. Either will do.


class AspectWords(NamedTuple):
    seeds: list[str]
    joined: list[str]  # The weightiest first, then the earliest.


class ReadingRules(NamedTuple):
    """How an input is read. A model goes on reading as its dataset was read, so it may lack a rule."""

    cleans_text: bool = True  # Of residue and contact details, and not only of markup.
    guesses_columns: bool = True
    reads_surveys: bool = True


class Fitted(Folder):
    """What preprocessing fitted. A model carries a copy: the artefacts, and these keys of the manifest."""

    MANIFEST_KEYS = (
        *("rating_scale", "settings", "date_order", "has_dates", "layouts", "input_format", "reading_rules"),
        *("language", "languages", "placeholder_users", "placeholder_texts", "placeholder_years"),
    )

    @property
    def artefacts(self) -> list[str]:
        return [name for name in ARTEFACTS if name in self.files]

    @cached_property
    def scale(self) -> RatingScale:
        return RatingScale(tuple(self.manifest["rating_scale"]))

    @cached_property
    def vocabulary(self) -> pa.Table:
        return self.read_table(VOCABULARY_FILE)

    @cached_property
    def lexicon(self) -> pa.Table:
        return self.read_table(LEXICON_FILE)

    @cached_property
    def aspects(self) -> dict[str, Any]:
        return dict(json.loads(self.read_bytes(ASPECTS_FILE)))

    @cached_property
    def aspect_names(self) -> list[str]:
        """In the order of the bits of `sentence_aspects`, without `others`."""
        return list(self.aspects["aspects"])

    @cached_property
    def keywords(self) -> dict[str, AspectWords]:
        """Each aspect's seeds, and the words that joined them in a later pass of the expansion."""
        found = {}
        for name, entries in self.aspects["aspects"].items():
            # An entry's "pass" is the one in which it joined, and 0 for a seed. A seed may have several entries.
            seeds = dict.fromkeys(entry["word"] for entry in entries if entry["pass"] == 0)
            joined = [entry for entry in entries if entry["pass"] > 0]
            joined.sort(key=lambda entry: (-entry["weight"], entry["pass"]))
            found[name] = AspectWords(list(seeds), [entry["word"] for entry in joined])
        return found

    @property
    def language(self) -> str:
        """The code of the main language."""
        return str(self.manifest["language"])

    @property
    def languages(self) -> list[str]:
        """The main language, and then the others of which train has more than a few reviews."""
        codes = [self.language]
        for code, figures in self.manifest["languages"].items():
            has_enough = figures["share"] >= _ENOUGH_SHARE or figures["reviews"] >= _ENOUGH_REVIEWS
            if has_enough and code != self.language:
                codes.append(code)
        return codes

    @property
    def detects_language(self) -> bool:
        return not self.manifest["settings"].get("language")

    @property
    def token_languages(self) -> list[str]:
        """The language of each row of the vocabulary."""
        codes: list[str] = self.vocabulary["language"].fill_null("en").to_pylist()
        return codes

    @property
    def reading_rules(self) -> ReadingRules:
        return ReadingRules(**self.manifest["reading_rules"])

    @property
    def text_format(self) -> int:
        """The version of the rules in schemas/tokens.py by which its reviews were cut into tokens."""
        return int(self.manifest["input_format"])

    def token_spans(self, sentence: str) -> list[tuple[int, int]]:
        """Where each of a stored sentence's tokens starts and ends."""
        return token_spans(sentence, self.text_format)

    @property
    def date_order(self) -> str | None:
        """How the input wrote dates such as 03/04/2021. None if it had none, or if its files differed."""
        order: str | None = self.manifest["date_order"]
        return order

    @property
    def has_dates(self) -> bool:
        """Whether any training review had a date."""
        return bool(self.manifest["has_dates"])

    @property
    def anonymous_users(self) -> tuple[str, ...]:
        """The authors' names that were read as anonymous: those that a flag listed, then placeholders in the input."""
        listed = self.manifest["settings"]["input"]["anonymous_users"]
        return tuple(dict.fromkeys([*listed, *self.manifest["placeholder_users"]]))

    @property
    def empty_texts(self) -> tuple[str, ...]:
        """The texts that were read as no text: those that a flag listed, then placeholders found in the input."""
        listed = self.manifest["settings"]["input"]["empty_texts"]
        return tuple(dict.fromkeys([*listed, *self.manifest["placeholder_texts"]]))

    @property
    def far_years(self) -> tuple[int, ...]:
        """The years that lay so far from the rest that their dates counted as unreadable."""
        return tuple(map(int, self.manifest["placeholder_years"]))

    @property
    def kept_columns(self) -> tuple[str, ...]:
        return tuple(self.manifest["settings"]["input"]["keep"])

    @cached_property
    def forgotten(self) -> ForgottenUsers:
        return ForgottenUsers.of(self)

    @property
    def split_by_time(self) -> bool:
        return bool(self.manifest["settings"]["split"] == "time")


class Dataset(Fitted):
    """A split is its rated reviews. Unrated ones lie beside them in shards of their own, and no model meets them."""

    def __init__(self, path: str) -> None:
        super().__init__(path, DATASET)
        self.check_sizes(but=[SEEDS_FILE])

    def shards(self, split: str, *, rated: bool = True) -> list[str]:
        return [name for name in self.names(f"reviews/split={split}") if (UNRATED_SHARD not in name) == rated]

    def rows(self, split: str, *, rated: bool = True) -> int:
        return sum(self.files[name].rows or 0 for name in self.shards(split, rated=rated))

    def reviews(self, split: str, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """One table a shard. Shards follow the input, so they are no random samples of the split."""
        for name in self.shards(split):
            yield self.read_table(name, columns)

    def without(self, forgotten: ForgottenUsers) -> "Dataset":
        """Return a view without these users' reviews, or this dataset itself if it has none of them."""
        if not forgotten or forgotten == self.forgotten:  # The dataset's own list was applied when it was made.
            return self
        view = _DatasetWithout(self.path, forgotten)
        return self if view.files == self.files else view  # Equal row counts show that nothing is hidden.

    def users(self) -> pa.Table:
        return self.read_all("users", tables.USERS).sort_by("user_id")

    def items(self) -> pa.Table:
        return self.read_all("items", tables.ITEMS).sort_by("item_id")


class _DatasetWithout(Dataset):
    """A dataset that hides some users' rows as it is read. Its files do not change."""

    def __init__(self, path: str, forgotten: ForgottenUsers) -> None:
        super().__init__(path)
        self._kept_rows = {}  # By file: a mask of the rows that stay.
        for name in [*self.names("reviews"), *self.names("ratings"), *self.names("users")]:
            is_kept = ~forgotten.are_authors_of(super().read_table(name, ["user_id"]))
            self._kept_rows[name] = is_kept
            self.files[name] = replace(self.files[name], rows=int(is_kept.sum()))
            if not is_kept.any():
                del self.files[name]

    def read_table(self, name: str, columns: Sequence[str] | None = None) -> pa.Table:
        table = super().read_table(name, columns)
        return table.filter(self._kept_rows[name]) if name in self._kept_rows else table
