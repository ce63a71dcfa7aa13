"""What the report needs to know of a dataset's words: which carry meaning, which name an aspect, which may be names.

An aspect is a topic. Its seeds are the keywords that it started with, and others joined them in later passes over the
reviews. A token is the number of a stem in the dataset's vocabulary, and a stem's forms are the words that have it.
"""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from schemas.dataset import AspectWords
from schemas.languages import language
from schemas.ragged import lengths_and_values
from schemas.tokens import UNSPACED, words
from trainer.data.person_names import NameFilter
from trainer.reporting.analysis.names import Names
from trainer.reporting.analysis.shards import Shards

_REVIEWS_READ = 20_000


@dataclass(frozen=True)
class Vocabulary:
    shards: Shards

    @cached_property
    def negations(self) -> frozenset[str]:
        return frozenset().union(*(language(code).negations for code in self.shards.dataset.languages))

    def is_content_word(self, word: str) -> bool:
        """Whether a word carries meaning, by the lists of its own language. A negation does not."""
        code = self._languages[self._tokens[word]] if word in self._tokens else self.shards.dataset.language
        return word not in self.negations and language(code).is_content_word(word)

    def stem(self, word: str) -> str:
        """Return a word's stem, as preprocessing found it. A word that the vocabulary lacks stands for itself."""
        if word not in self._tokens:
            return word
        return str(self.shards.dataset.vocabulary["stem"][self._tokens[word]].as_py())

    @cached_property
    def core_words(self) -> dict[str, str]:
        """For each aspect, a regular expression that finds its seeds. The keywords that joined them are less sure."""
        aspects_json = self.shards.dataset.aspects
        patterns = {}
        for name, keywords in aspects_json["aspects"].items():
            seeds = [keyword for keyword in keywords if keyword["pass"] == 0]  # The pass in which it joined.
            if aspects_json.get("chosen_by") == "discovery":  # Nobody vouched for these seeds.
                seeds = _seeds_in_name(seeds, name)
            patterns[name] = self._pattern_of_any(seeds)
        return patterns

    def _pattern_of_any(self, seeds: list[dict[str, Any]]) -> str:
        """Return a pattern that finds any of the seeds: as whole words, in scripts that put spaces between words."""
        spaced, unspaced = [], []
        for seed in seeds:
            if seed["word"][0].isalnum() and not UNSPACED.search(seed["word"]):
                spaced.append(self._pattern_of(seed))
            else:
                unspaced.append(self._pattern_of(seed))
        # In Arrow's regular expressions, \PL is any character but a letter.
        whole_words = [rf"(?:^|\PL)(?:{'|'.join(spaced)})(?:\PL|$)"] if spaced else []
        return "|".join([*whole_words, *unspaced])

    def _pattern_of(self, seed: dict[str, Any]) -> str:
        """Return a pattern that finds one seed, and those forms of its stem that extend it or are a prefix of it.

        In a seed of several words, each space may also be a hyphen, or missing.
        """
        word, stems = seed["word"], seed["stems"]
        patterns = [re.escape(word).replace("\\ ", "[ -]?")]
        # Not every form of the stem will do: "adding" is not about "ads".
        if len(stems) == 1 and (token := self._token_of_stem.get(stems[0])):
            forms = self.shards.dataset.vocabulary["forms"][token].as_py()
            patterns += [re.escape(form) for form in forms if form.startswith(word) or word.startswith(form)]
        return "|".join(patterns)

    def without_names(self) -> dict[str, AspectWords]:
        """Return the aspects and their keywords for a redacted report, less whatever may be a person's name.

        "Breakfast & maria" becomes "breakfast". An aspect that is left with no name, or with another's, gets a number.
        """
        dataset, aspects = self.shards.dataset, dict[str, AspectWords]()
        is_built_in = dataset.aspects.get("preset") or dataset.aspects.get("chosen_by") == "library"
        for number, (name, (seeds, joined)) in enumerate(dataset.keywords.items(), 1):
            shown = name
            if not is_built_in:  # Built-in labels and seeds came from no review, so they need no filter.
                shown = " & ".join(part for part in name.split(" & ") if self._is_safe_topic(part, seeds))
                seeds = list(filter(self.names.is_safe, seeds))
            is_taken = shown != name and shown in (*aspects, *dataset.keywords)
            if not shown or is_taken:
                shown = f"(topic {number})"
            aspects[shown] = AspectWords(seeds, [word for word in joined if self.names.is_safe(word, least_authors=1)])
        return aspects

    def _is_safe_topic(self, name: str, seeds: list[str]) -> bool:
        """Whether a part of a topic's name is safe to show, being no person's name.

        The fitted filter distrusts any rare word that the reviews use. In a label that the user wrote, such a word may
        stay if it is no seed, and the word lists alone have nothing against it.
        """
        dataset = self.shards.dataset
        if dataset.aspects.get("chosen_by") != "user":
            return self.names.is_safe(name)
        seed_words = set(words(" ".join(seeds)))
        by_lists_alone = NameFilter(dataset.languages, usage={})
        return all(
            self.names.is_safe(word) or (word not in seed_words and by_lists_alone.is_safe(word))
            for word in words(name)
        )

    @cached_property
    def names(self) -> NameFilter:
        """The filter for people's names, fitted on how an even sample of the reviews uses each word."""
        rows = np.arange(0, len(self.shards), math.ceil(len(self.shards) / _REVIEWS_READ))
        reviews = pa.concat_tables(part for _, part in self.shards.parts(rows, ["user_id", "sentences"]))
        counts, sentences = lengths_and_values(reviews["sentences"])
        review_authors = Names.of(reviews["user_id"]).clusters()  # Numbers. Each anonymous review has one to itself.
        authors = np.repeat(review_authors, counts)  # [sentences]
        return NameFilter.fit(sentences, authors, self.shards.dataset.languages)

    @cached_property
    def _languages(self) -> list[str]:
        return self.shards.dataset.token_languages

    @cached_property
    def _tokens(self) -> dict[str, int]:
        """Each form's token. A word that several languages have goes to its commonest stem."""
        tokens: dict[str, int] = {}
        for token, forms in enumerate(self.shards.dataset.vocabulary["forms"].to_pylist()):
            for form in forms:
                tokens.setdefault(form, token)
        return tokens

    @cached_property
    def _token_of_stem(self) -> dict[str, int]:
        return {stem: token for token, stem in enumerate(self.shards.dataset.vocabulary["stem"].to_pylist())}


def _seeds_in_name(seeds: list[dict[str, Any]], name: str) -> list[dict[str, Any]]:
    """Return the seeds that are whole parts of a topic's name, such as "room & bed".

    Failing any, return those that occur anywhere in the name, and failing those, all of them.
    """
    in_name = [seed for seed in seeds if seed["word"] in name]
    parts_of_name = [seed for seed in in_name if seed["word"] in name.split(" & ")]
    return parts_of_name or in_name or seeds
