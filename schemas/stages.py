"""The one rule for whether an output is up to date: its manifest holds the same recipe, and its files are whole.

A stage is one step of a command with an output of its own, such as the dataset or the model. Its recipe is all that
decides that output: the flags, the inputs and the code.
"""

import functools
import hashlib
import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from schemas.digests import checksum, json_digest
from schemas.errors import UserError
from schemas.extras import palate_version
from schemas.folder import Folder, Kind, find_manifest
from schemas.upgrades import EARLIER

Flags = Mapping[str, Any]
FORGOTTEN_INPUT = "the list of forgotten users"


@dataclass(frozen=True)
class Recipe:
    """All that decides an output."""

    flags: Flags
    inputs: Mapping[str, str | None]  # Digests, by what a user would call each input. Leave out one that is unknown.
    version: str  # Of what made it.

    def to_json(self) -> dict[str, Any]:
        return dict(json.loads(json.dumps(asdict(self))))

    def changes_since(self, stored: Mapping[str, Any], as_typed: Callable[[Flags], Flags] = dict) -> list[str]:
        """Return a phrase for each flag and input that differs from those of a recipe that `to_json` stored.

        `as_typed` turns stored settings into the flags that a user would type, which are the ones compared.
        """
        old_inputs = stored["inputs"]
        if EARLIER in old_inputs.values():  # An old format kept no digest of that input.
            return [f"{EARLIER} of Palate made it"]
        old_flags, new_flags = as_typed(stored["flags"]), as_typed(self.to_json()["flags"])
        changes = []
        for name, value in new_flags.items():
            # A flag that is newer than the output counts only once it is given.
            has_changed = value != old_flags[name] if name in old_flags else bool(value)
            if has_changed:
                changes.append(f"--{name} was {_shown(old_flags.get(name))}, now {_shown(value)}")
        for name, digest in self.inputs.items():
            if name in old_inputs and old_inputs[name] != digest:
                changes.append(f"{name} changed")
        return changes


@dataclass(frozen=True)
class Stage:
    """What a command finds where it would write."""

    path: str
    noun: str
    exists: bool = False
    changes: Sequence[str] = ()  # A phrase for each flag or input that differs from the command's.
    damage: Sequence[str] = ()  # A phrase for each damaged file.
    is_outdated: bool = False  # Another version of Palate made it.

    @property
    def is_as_asked(self) -> bool:
        return self.exists and not self.changes and not self.damage

    @property
    def is_up_to_date(self) -> bool:
        return self.is_as_asked and not self.is_outdated

    def refuse_to_replace(self) -> None:
        """Stop if the output that is there was made otherwise, or is damaged."""
        if self.changes:
            raise UserError(
                f"{self.path} holds a {self.noun} from other input or other settings: {'; '.join(self.changes)}.\n"
                "Add --overwrite to replace it, or choose another --output."
            )
        if self.damage:
            raise UserError(f"The {self.noun} in {self.path} is damaged: {self.damage[0]}. Add --overwrite to mend it.")


def examine(
    path: str,
    kind: Kind,
    recipe: Recipe,
    *,
    stage: str | None = None,
    checked: Callable[[str], bool] = lambda name: True,
    as_typed: Callable[[Flags], Flags] = dict,
) -> Stage:
    """Return how the output at `path` stands: whether it exists, how its recipe differs, and what is damaged.

    stage     which of the folder's recipes to compare, where several stages share it
    checked   says by a file's name whether to verify it. Files that users edit are left out.
    as_typed  turns stored settings into the flags that a user would type
    """
    if not find_manifest(path, kind):
        return Stage(path, kind.singular)
    folder = Folder(path, kind)
    stored = folder.manifest["recipes"][stage or kind.noun]
    return Stage(
        path,
        kind.singular,
        exists=True,
        changes=recipe.changes_since(stored, as_typed),
        damage=folder.damage(filter(checked, folder.files)),
        is_outdated=stored["version"] != recipe.version,
    )


@functools.cache
def code_version(package: str) -> str:
    """Return the release's number with a checksum of the source of `schemas` and of one more package.

    The number alone would miss an upgrade from git.
    """
    files: list[Path] = []
    for name in ("schemas", package):
        spec = find_spec(name)  # It finds the package's folders without importing it.
        folders = spec.submodule_search_locations if spec else None
        for folder in folders or ():
            files += sorted(Path(folder).rglob("*.*"))
    source = b"".join(file.read_bytes() for file in files if "__pycache__" not in file.parts and file.is_file())
    return f"{palate_version()}+{checksum(source)}"


def path_digest(name: str) -> str | None:
    """Return a digest of a local file, or of the files right in a folder. None if `name` is neither."""
    if not (path := Path(os.path.expanduser(name))).exists():
        return None
    files = [path] if path.is_file() else sorted(filter(Path.is_file, path.iterdir()))
    digests = []
    for file in files:
        with file.open("rb") as stream:
            digests.append(hashlib.file_digest(stream, "sha256").hexdigest())
    return json_digest(digests)


def _shown(value: Any) -> str:
    """Format a flag's value for a message."""
    if value is None:
        return "not set"
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, list | tuple):
        return ",".join(map(_shown, value)) or "none"
    if isinstance(value, Mapping):
        return ",".join(f"{key}={entry}" for key, entry in value.items()) or "not set"
    return repr(value) if isinstance(value, str) and not value.strip() else str(value)
