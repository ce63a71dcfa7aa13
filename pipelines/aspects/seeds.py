"""Reads and checks seeds files: the user's, and the built-in ones, which are called presets.

A seeds file is TOML. It lists each topic (or aspect) with its seeds, the words and phrases that mark a sentence as
being about it. It may also list words to `exclude`, which never become keywords.
"""

import difflib
import json
import re
import tomllib
from dataclasses import dataclass
from functools import partial
from importlib import resources
from typing import NoReturn

from pipelines.ingest.decoding import detect_encoding
from pipelines.text.stems import stemmer
from schemas import storage, tables
from schemas.errors import UserError
from schemas.tokens import words

EXPANSIONS = ("guarded", "published", "none")  # The ways in which keywords join the seeds.
MAX_ASPECTS = 31  # A sentence's aspects are the bits of an int32.
MAX_FILE_BYTES = 100_000  # The seeds travel in the job graph.
DISCOVER = "discover"
_HEADER = """# Each aspect, with the words and phrases that mark it. Change any, and run Palate again.
# One form of a word is enough. Similar words join by themselves, unless you exclude them.
"""
_PRESETS = resources.files("pipelines.aspects") / "presets"


@dataclass(frozen=True)
class Seeds:
    aspects: dict[str, list[str]]  # Each topic's seeds, by its name.
    exclude: list[str]
    preset: str | None = None  # The name of the preset that they came from, if any.

    def to_toml(self) -> str:
        quoted = partial(json.dumps, ensure_ascii=False)
        lines = [f"{quoted(name)} = {quoted(seeds)}" for name, seeds in self.aspects.items()]
        return "\n".join([_HEADER, f"exclude = {quoted(self.exclude)}", "", "[aspects]", *lines, ""])


def stems_of(phrase: str, code: str = "en") -> tuple[str, ...]:
    return tuple(map(stemmer(code), words(phrase)))


def preset_names() -> list[str]:
    return sorted(file.name.removesuffix(".toml") for file in _PRESETS.iterdir())


def load_seeds(name: str, code: str = "en") -> Seeds:
    """Load a preset by its name, or a seeds file by its path. No two topics may share a stem in language `code`."""
    if (preset := name.lower()) in preset_names():
        return _SeedsFile(preset, (_PRESETS / f"{preset}.toml").read_text("utf-8")).parse(preset=preset)
    if not storage.filesystem(name).isfile(name):
        close = difflib.get_close_matches(preset, [*preset_names(), DISCOVER], n=1)
        hint = f"Did you mean {close[0]}?" if close else f"The presets are {', '.join(preset_names())}."
        raise UserError(f"--aspects {name} is neither a preset nor a file. {hint}")
    with storage.open_binary(name) as file:
        data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise UserError(f"{name} is over {MAX_FILE_BYTES:,} bytes, which is too large for a seeds file.")
    text = data.decode(detect_encoding(data) or "utf-8", "replace").removeprefix("\ufeff")
    return _SeedsFile(name, text, code).parse(preset=None)


@dataclass(frozen=True)
class _SeedsFile:
    path: str
    text: str
    code: str = "en"  # The language in which seeds are stemmed.

    def parse(self, preset: str | None) -> Seeds:
        """Return the file's seeds, or raise a UserError that names the faulty line."""
        try:
            document = tomllib.loads(self.text)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            where = str(error).replace("end of document", f"line {len(self.text.splitlines())}")
            raise UserError(
                f'{self.path}: {where}. Write each aspect once, below [aspects], as: value = ["price", "cheap"]'
            ) from None
        for key in document:
            if key not in ("aspects", "exclude"):
                self._refuse(key, f"unknown entry {key!r}. Aspects go below a line that reads [aspects]")
        aspects = document.get("aspects")
        if not isinstance(aspects, dict) or not 1 <= len(aspects) <= MAX_ASPECTS:
            self._refuse("aspects", f"give 1 to {MAX_ASPECTS} aspects below a line that reads [aspects]")
        for name in aspects:
            if name.lower() == "exclude":
                self._refuse(name, "move exclude above [aspects]: here it would be an aspect")
            if name.lower() == tables.OTHERS or not name.strip():
                self._refuse(name, f"{name!r} cannot name an aspect: sentences with none are called others")
            if not aspects[name]:
                self._refuse(name, f"{name} has no seeds. Give it a few words")
        exclude = self._phrases("exclude", document.get("exclude", []))
        seeds = Seeds({name: self._phrases(name, value) for name, value in aspects.items()}, exclude, preset)
        self._check_clashes(seeds)
        return seeds

    def _phrases(self, key: str, value: object) -> list[str]:
        """Check that an entry is a list of words or phrases, and return them in lower case."""
        if not isinstance(value, list) or not all(isinstance(phrase, str) for phrase in value):
            self._refuse(key, f'{key} must be a list of words in quotes, such as ["price", "cheap"]')
        for phrase in value:
            tokens = words(phrase)  # A comma is a token too.
            if not tokens or "," in tokens:
                self._refuse(key, f"{phrase!r} is not one word or phrase. Put each in quotes of its own", phrase)
        return [" ".join(phrase.lower().split()) for phrase in value]

    def _check_clashes(self, seeds: Seeds) -> None:
        """Refuse two phrases with the same stems under two topics, or under a topic and `exclude`."""
        # By stems: the topic that first used them, and its phrase.
        first_uses = {stems_of(phrase, self.code): ("exclude", phrase) for phrase in seeds.exclude}
        for name, phrases in seeds.aspects.items():
            for phrase in phrases:
                owner, earlier_phrase = first_uses.setdefault(stems_of(phrase, self.code), (name, phrase))
                if owner != name:
                    fault = f"{phrase!r} of {name} has the stem of {earlier_phrase!r} of {owner}. Remove one"
                    self._refuse(name, fault, phrase)

    def _refuse(self, key: str, fault: str, phrase: str | None = None) -> NoReturn:
        """Raise a UserError with the line of `key`, or of `phrase` after it. tomllib keeps no positions."""
        name = re.escape(key)
        # The key may be quoted, and written as `key =`, `[key]`, `key.` or `aspects.key =`.
        found = re.search(rf"""^[ \t\[]*(aspects\.)?["']?{name}["']?[ \t]*[=\].]""", self.text, re.MULTILINE)
        position = found.start() if found else 0
        if phrase:
            quoted_phrase = re.compile(rf"""["']{re.escape(phrase)}["']""", re.IGNORECASE)
            if found := quoted_phrase.search(self.text, position):
                position = found.start()
        line = self.text.count("\n", 0, position) + 1
        raise UserError(f"{self.path}, line {line}: {fault}.")
