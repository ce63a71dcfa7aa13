"""What the report needs to know of a dataset's words: which carry meaning, which name an aspect, which may be names."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from schemas.dataset import AspectWords
from schemas.languages import language
from schemas.tokens import UNSPACED, words
from trainer.data.text import Text
from trainer.reporting.analysis.ledger import Shards

_MOST_CAPITALISED = 0.3  # Past this share of its uses inside a sentence, a word may be a name.
# Unless it takes an article, as "the WiFi" and every German noun do, and "Maria" does not.
_ARTICLES = {"en": "the a an", "de": "der die das den dem des ein eine einen einem einer im am zum zur vom"}
_LEAST_ARTICLES, _REVIEWS_READ = 0.25, 20_000


@dataclass(frozen=True)
class Vocabulary:
    shards: Shards

    @cached_property
    def negations(self) -> frozenset[str]:
        return frozenset().union(*(language(code).negations for code in self.shards.dataset.languages))

    def is_content_word(self, word: str) -> bool:
        own = language(self._languages[self._tokens[word]] if word in self._tokens else self.shards.dataset.language)
        return word not in self.negations and own.is_content_word(word)

    def stem(self, word: str) -> str:
        """As preprocessing found it. A word that the vocabulary lacks stands for itself."""
        if word not in self._tokens:
            return word
        return str(self.shards.dataset.vocabulary["stem"][self._tokens[word]].as_py())

    @cached_property
    def core_words(self) -> dict[str, str]:
        """For each aspect, a pattern that finds its seeds. The words that joined them are less sure."""
        dataset, patterns = self.shards.dataset, {}
        tokens = {stem: token for token, stem in enumerate(dataset.vocabulary["stem"].to_pylist())}
        stored = dataset.aspects
        for name, keywords in stored["aspects"].items():
            seeds = [own for own in keywords if not own["pass"]]
            if stored.get("chosen_by") == "discovery":  # Nobody vouched for these, so only the topic's name is sure.
                named = [own for own in seeds if own["word"] in name]
                seeds = [own for own in named if own["word"] in name.split(" & ")] or named or seeds
            spaced, unspaced = list[str](), list[str]()
            for seed in seeds:
                word, pattern = seed["word"], re.escape(seed["word"]).replace("\\ ", "[ -]?")
                if len(seed["stems"]) == 1 and (token := tokens.get(seed["stems"][0])):
                    # Not every form of the stem will do: "adding" is not about "ads".
                    forms = dataset.vocabulary["forms"][token].as_py()
                    near = [own for own in forms if own.startswith(word) or word.startswith(own)]
                    pattern = "|".join([pattern, *map(re.escape, near)])
                (spaced if word[0].isalnum() and not UNSPACED.search(word) else unspaced).append(pattern)
            whole_words = [rf"(?:^|\PL)(?:{'|'.join(spaced)})(?:\PL|$)"] if spaced else []
            patterns[name] = "|".join([*whole_words, *unspaced])
        return patterns

    def without_names(self) -> dict[str, AspectWords]:
        """The aspects, less whatever may be a person's name. Only capitals tell, so a keyword needs their evidence."""
        may_be_name, dataset = self._may_be_name(), self.shards.dataset
        has_capitals = dataset.vocabulary["capitalised"].to_numpy().max(initial=0) > _MOST_CAPITALISED

        def tokens(text: str) -> list[int | None]:
            return [self._tokens.get(word) for word in words(text, dataset.text_format)]

        def is_common(keyword: str) -> bool:
            return has_capitals and keyword.islower() and all(own and not may_be_name[own] for own in tokens(keyword))

        aspects = {}
        for number, (name, keywords) in enumerate(dataset.keywords.items(), 1):
            if any(own and may_be_name[own] for own in tokens(name)):
                name = f"(topic {number})"
            aspects[name] = AspectWords(*(list(filter(is_common, own)) for own in keywords))
        return aspects

    def _may_be_name(self) -> np.ndarray:
        vocabulary = self.shards.dataset.vocabulary
        uses, after_article, is_article = np.zeros((3, vocabulary.num_rows))
        for code in self.shards.dataset.languages:
            is_article[[self._tokens[word] for word in _ARTICLES.get(code, "").split() if word in self._tokens]] = 1
        rows = np.arange(0, len(self.shards), -(-len(self.shards) // _REVIEWS_READ))
        for _, reviews in self.shards.parts(rows, ["tokens"]):
            tokens = Text.of(reviews).tokens
            uses += np.bincount(tokens, minlength=len(uses))
            after_article += np.bincount(tokens[1:], is_article[tokens[:-1]], len(uses))
        return (vocabulary["capitalised"].to_numpy() > _MOST_CAPITALISED) & (after_article <= _LEAST_ARTICLES * uses)

    @cached_property
    def _languages(self) -> list[str]:
        return self.shards.dataset.token_languages

    @cached_property
    def _tokens(self) -> dict[str, int]:
        """By each form. A word that several languages have goes to its commonest stem."""
        forms = list(enumerate(self.shards.dataset.vocabulary["forms"].to_pylist()))
        return {form: token for token, own in reversed(forms) for form in own}
