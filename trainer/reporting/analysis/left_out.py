"""What stands in for a part of the page that the model or the data cannot give."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LeftOut:
    reason: str
