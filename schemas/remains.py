"""Recognising an output whose manifest is missing or damaged, so that a new run may replace it."""

import contextlib
import re
from collections.abc import Collection

from schemas import storage
from schemas.errors import UserError
from schemas.folder import RUN_PATTERN, STAGING, Kind

_SHARD = re.compile(rf"(?:.*/)?part-[^/]*-{RUN_PATTERN}\.parquet")


def find_remains(path: str, kind: Kind, names: Collection[str]) -> list[str]:
    """Return the files of an output that has lost its manifest: its shards, and those of `names` that exist.

    A name that ends in / is a whole folder. Nothing is returned unless each of the kind's telltale prefixes begins the
    name of one of the files, since they might otherwise be someone else's.
    """
    found = []
    for subfolder in kind.subfolders:
        for file in storage.list_files(f"{path}/{subfolder}"):
            name = f"{subfolder}/{file}".lstrip("/")  # The subfolder "" is the output's folder itself.
            if _SHARD.fullmatch(name) and STAGING not in name:
                found.append(name)
    for name in names:
        if name.endswith("/"):
            found += [name + file for file in storage.list_files(f"{path}/{name}")]
    found += storage.existing(path, names)
    prefixes = kind.telltale_prefixes
    is_ours = prefixes and all(any(name.startswith(prefix) for name in found) for prefix in prefixes)
    return found if is_ours else []


def remove_damaged_manifest(path: str, kind: Kind, *, overwrite: bool) -> None:
    """Remove a manifest that cannot be read, if it looks like Palate's. Without `overwrite`, stop instead."""
    name = kind.manifest_name
    if not overwrite:
        raise UserError(
            f"{path} holds a {kind.singular} whose {name} is missing or damaged. Add --overwrite to mend it."
        )
    with contextlib.suppress(FileNotFoundError):
        data = storage.read_bytes(storage.join(path, name))
        # One wrong byte spoils only one of these two strings, and a power cut may leave nothing but zeros.
        looks_like_ours = kind.format.encode() in data or b'"format_version"' in data
        if looks_like_ours or not data.strip(b"\0"):
            storage.remove([storage.join(path, name)])
