"""Telling a user why finished output is not what their command would write."""

from collections.abc import Mapping, Sequence
from typing import Any

from schemas.errors import UserError


def changed_flags(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """A phrase for each flag whose value differs. Both map flags, without their dashes, to plain values."""
    return [
        f"--{name} was {_shown(old.get(name))}, now {_shown(new.get(name))}"
        for name in {**new, **old}
        if old.get(name) != new.get(name)
    ]


def refuse_changes(path: str, noun: str, changes: Sequence[str]) -> None:
    if changes:
        raise UserError(
            f"{path} holds a {noun} from other input or other settings: {'; '.join(changes)}.\n"
            "Add --overwrite to replace it, or choose another --output."
        )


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
