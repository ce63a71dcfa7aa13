"""The synthetic, model-written sentences that tune the encoder. written/README.md describes their files."""

import tomllib
import zlib
from dataclasses import dataclass, field
from importlib import resources
from importlib.resources.abc import Traversable

WRITTEN = resources.files("trainer.opinions.adapter") / "written"
_NO_DOMAIN = "none"
_KINDS_WITHOUT_PROBLEM = {"vague": "vague_complaint", "fact": "fact", "praise": "vague_praise"}


@dataclass(frozen=True)
class WrittenProblem:
    domain: str
    name: str
    complaints: list[str] = field(default_factory=list)  # Some are requests.
    praise: list[str] = field(default_factory=list)  # That the problem is absent.


@dataclass(frozen=True)
class WrittenName:
    """A name that a discovered problem may be given."""

    text: str
    covers: list[str] = field(default_factory=list)  # The names of the written problems that it is true of.
    examples: list[str] = field(default_factory=list)
    includes: list[str] = field(default_factory=list)  # A broad name has only these: the narrower names that it spans.


@dataclass(frozen=True)
class WrittenText:
    problems: list[WrittenProblem]
    by_kind: dict[str, list[str]]  # Sentences that belong to none of those problems.
    brands: list[str]
    names: list[WrittenName] = field(default_factory=list)

    def sentences_by_kind(self) -> dict[str, list[str]]:
        """Return the sentences of each kind, to which each problem adds one complaint and one praise.

        They are sorted by a hash, so that the first few of a kind are a fair sample of it.
        """
        sentences = {kind: list(texts) for kind, texts in self.by_kind.items()}
        for number, problem in enumerate(self.problems):
            sentences["complaint"].append(problem.complaints[number % len(problem.complaints)])
            sentences["praise"] += problem.praise[:1]
        return {kind: sorted(texts, key=lambda text: zlib.crc32(text.encode())) for kind, texts in sentences.items()}


def read_written_text(folder: Traversable = WRITTEN) -> WrittenText:
    brands = (folder / "brands.txt").read_text("utf-8").splitlines()
    written = WrittenText(problems=[], by_kind={}, brands=brands)
    for file in sorted(folder.iterdir(), key=lambda file: file.name):
        if file.name.startswith("problems-"):
            _add_problems(written, file.read_text("utf-8"))
        elif file.name.startswith("tone-"):
            _add_kinds(written, file.read_text("utf-8"))
        elif file.name == "names.toml":
            written.names.extend(WrittenName(**entry) for entry in tomllib.loads(file.read_text("utf-8"))["name"])
    return written


def _add_problems(written: WrittenText, text: str) -> None:
    """Add a problems-* file, whose blocks are a heading "# domain | name" and then a sentence on each line.

    A line that starts with "+ " is praise. A block of the domain "none" is no problem: it holds sentences of one kind.
    """
    for block in f"\n{text}".split("\n# ")[1:]:
        heading, *lines = filter(None, map(str.strip, block.splitlines()))
        domain, name = heading.split(" | ")
        if domain == _NO_DOMAIN:
            written.by_kind.setdefault(_KINDS_WITHOUT_PROBLEM[name], []).extend(lines)
        else:
            complaints = [line for line in lines if not line.startswith("+ ")]
            praise = [line.removeprefix("+ ") for line in lines if line.startswith("+ ")]
            written.problems.append(WrittenProblem(domain, name, complaints, praise))


def _add_kinds(written: WrittenText, text: str) -> None:
    """Add a tone-* file, whose lines are a kind, a tab and a sentence."""
    for line in filter(None, text.splitlines()):
        kind, sentence = line.split("\t")
        written.by_kind.setdefault(kind, []).append(sentence)
