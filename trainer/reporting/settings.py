"""The settings of a report, as the flags give them."""

import argparse
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class ReportSettings:
    redact: bool = False
    title: str = "What the reviews say"

    @classmethod
    def from_flags(cls, flags: argparse.Namespace) -> Self:
        return cls(flags.redact, flags.title)
