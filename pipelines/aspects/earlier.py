"""The topics that an earlier run chose, which stay while the reviews are mostly the same, so that months compare.

A topic's seeds are the words and phrases that define it. A sketch is a small sample of the reviews' hashes, which shows
how far two inputs overlap. A forgotten user is one whose data has been erased on request.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from pipelines.aspects.seeds import Seeds
from pipelines.text.analysis import Tokens
from schemas.library import library
from schemas.overlap import Sketch, is_mostly_earlier
from schemas.tokens import UNSPACED, words

DISCOVERY_VERSION = 1  # Raise it when a mended fault is worth every folder's topics being discovered anew.


@dataclass(frozen=True)
class EarlierTopics:
    seeds: Seeds
    chosen_by: str  # Where the seeds came from, as `Discovery.choose_seeds` says.
    sketch: Sketch  # Of the train split that they last served.
    has_forgotten_users: bool

    def kept_for(self, sketch: Sketch, sample: Sequence[Tokens]) -> Seeds | None:
        """Return the seeds to keep, given a sketch and a sample of the new train split, or None to choose afresh."""
        if not is_mostly_earlier(sketch, self.sketch):
            return None
        if self.seeds.preset or not self.has_forgotten_users:
            return self.seeds
        # Discovered seeds are words of the reviews, so some may be words that only a forgotten user wrote.
        seeds = _still_written(self.seeds, sample)
        return seeds if seeds.aspects else None


def _still_written(seeds: Seeds, sample: Sequence[Tokens]) -> Seeds:
    """Return the seeds, less the phrases that no review of the sample holds. Those may be a forgotten user's.

    A name such as "seat & legroom" loses its parts in the same way, unless they are built-in names. A topic with no
    name left is named after its first seed, and one with no seed left is dropped.
    """
    spaced = "\n".join(map(_running_text, sample))
    unspaced = spaced.replace(" ", "")
    library_names = {name for code in _languages(sample) for name in library(code).topics}

    def is_written(phrase: str) -> bool:
        if UNSPACED.fullmatch(phrase):  # In a script without spaces, it may be cut into other words in a sentence.
            return phrase in unspaced
        return f" {' '.join(words(phrase))} " in spaced

    aspects: dict[str, list[str]] = {}
    for name, phrases in seeds.aspects.items():
        if remaining := list(filter(is_written, phrases)):
            parts = [part for part in name.split(" & ") if part in library_names or is_written(part)]
            new_name = " & ".join(parts) or remaining[0]
            aspects.setdefault(new_name, []).extend(remaining)
    return Seeds(aspects, list(filter(is_written, seeds.exclude)))


def _running_text(tokens: Tokens) -> str:
    """Return a line for each sentence, with a space on both sides of every word."""
    spellings = tokens.types["word"].take(tokens.ids).to_pylist()  # Of every token, in order and in lower case.
    bounds = zip(tokens.sentence_offsets[:-1], tokens.sentence_offsets[1:], strict=True)
    return "\n".join(f" {' '.join(spellings[start:end])} " for start, end in bounds)


def _languages(sample: Sequence[Tokens]) -> set[str]:
    return {code for tokens in sample for code in tokens.types["language"].unique().to_pylist()}
