"""How a dataset's clauses are to be read. None of this touches the rating model."""

import argparse
from dataclasses import dataclass
from typing import Self

from schemas.errors import UserError
from trainer.llm.settings import LlmSettings, add_llm_flags


@dataclass(frozen=True)
class OpinionSettings:
    embedding: str = "none"  # "auto", "none", or an encoder's name or folder.
    problems: str | None = None  # A problems file.
    llm: LlmSettings | None = None

    @classmethod
    def from_flags(cls, flags: argparse.Namespace) -> Self:
        usual = "none" if flags.pretrained == "none" else "auto"  # That flag alone keeps a run off the network.
        settings = cls(flags.embedding or usual, flags.problems, LlmSettings.from_flags(flags))
        for flag, value in (("--problems", settings.problems), ("--llm", settings.llm)):
            if value and settings.embedding == "none":
                raise UserError(f"{flag} needs the sentence encoder. Add --embedding auto, or leave {flag} out.")
        return settings


def add_opinion_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("problems and tone").add_argument
    add(
        "--embedding",
        metavar="auto|none|NAME",
        help="the sentence encoder; auto downloads one once (default: auto, or none with --pretrained none)",
    )
    add("--problems", metavar="FILE.toml", help="the problems to count (default: those that are found)")
    add_llm_flags(parser)
