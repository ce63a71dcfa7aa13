"""Whether a stage is finished, and why its output is not what a command would write."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from schemas.errors import UserError


def changed_flags(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """A phrase for each flag whose value differs. Both map flags, without their dashes, to plain values."""
    return [
        f"--{name} was {_shown(old.get(name))}, now {_shown(new.get(name))}"
        for name in {**new, **old}
        if old.get(name) != new.get(name)
    ]


@dataclass(frozen=True)
class Stage:
    """What a command finds where it would write."""

    path: str
    noun: str
    changes: Sequence[str] = ()  # How a finished output there differs from the one that it would write.
    is_whole: bool = False  # Whether there is one, with all of its files.

    @property
    def is_up_to_date(self) -> bool:
        return self.is_whole and not self.changes

    def refuse_changes(self) -> None:
        if self.changes:
            raise UserError(
                f"{self.path} holds a {self.noun} from other input or other settings: {'; '.join(self.changes)}.\n"
                "Add --overwrite to replace it, or choose another --output."
            )


def opens(read: Callable[[str], object], path: str) -> bool:
    try:
        read(path)
    except UserError:
        return False
    return True


def _shown(value: Any) -> str:
    if value is None:
        return "not set"
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, list | tuple):
        return ",".join(map(_shown, value)) or "none"
    if isinstance(value, Mapping):
        return ",".join(f"{key}={own}" for key, own in value.items()) or "not set"
    return repr(value) if isinstance(value, str) and not value.strip() else str(value)
