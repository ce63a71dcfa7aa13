"""Checks of the folder that a command is to write in, so that it stops before any long work."""

import contextlib
import itertools
import tempfile
from pathlib import Path

from schemas import storage
from schemas.errors import UserError
from schemas.folder import KINDS, STAGING, Kind, find_manifest


def require_writable(folder: str) -> None:
    """Stop unless a file can be written in the folder, which need not exist yet.

    It tries one, as permissions alone do not tell, and leaves nothing behind.
    """
    folder = storage.absolute(folder)
    if Path(folder).is_file():
        raise UserError(f"{folder} is a file. Give a folder as --output.")
    try:
        if storage.is_remote(folder):
            probe = storage.join(folder, STAGING, "probe")
            storage.write_bytes(probe, b"probe")
            storage.remove([probe])  # An account may be allowed to create objects and not to delete them.
        else:
            nearest = next(path for path in (Path(folder), *Path(folder).parents) if path.exists())
            tempfile.TemporaryFile(dir=str(nearest)).close()
    except OSError as error:
        cause = (error.strerror or str(error)).rstrip(".")
        raise UserError(f"Cannot write in {folder}: {cause}. Mend that, or choose another --output.") from None


def require_apart(path: str, kind: Kind | None = None) -> None:
    """Stop if writing an output of this `kind` at `path` would mix its files with another output's.

    An output's subfolders, such as a dataset's reviews/, are each read as one table. So no output may lie in another's
    subfolders, nor have another in its own. `kind` is None for loose files, which have no subfolders.
    """
    path = storage.absolute(path)
    our_subfolders = _subfolders(path, kind)
    nearby_folders = set(_with_parents(path))  # Where another output could clash: here, above, or in our subfolders.
    for subfolder in our_subfolders:
        for name in storage.list_files(subfolder):
            parent, _, _ = f"{subfolder}{name}".rpartition("/")
            nearby_folders.add(parent)

    for folder, other_kind in itertools.product(sorted(nearby_folders), KINDS):
        if (folder, other_kind) == (path, kind):
            continue  # That is the very output which is to be written.
        is_inside_ours = f"{folder}/".startswith(our_subfolders)
        holds_ours = f"{path}/".startswith(_subfolders(folder, other_kind))
        with contextlib.suppress(OSError):  # A folder above may be closed to this account.
            if (is_inside_ours or holds_ours) and find_manifest(folder, other_kind):
                raise UserError(
                    f"{folder} holds a {other_kind.singular}, and writing to {path} would mix their files. "
                    "Choose another --output."
                )


def _subfolders(folder: str, kind: Kind | None) -> tuple[str, ...]:
    """Return the paths of the subfolders that an output of this kind has, each with a final slash."""
    names = kind.subfolders if kind else ()
    return tuple(f"{storage.join(folder, name).rstrip('/')}/" for name in names)


def _with_parents(path: str) -> list[str]:
    """Return an absolute path and the folders above it, up to the bucket or the top-level folder."""
    parts = path.split("/")
    top_parts = 3 if storage.is_remote(path) else 2  # "gs://bucket" splits into three, and "/top" into two.
    return ["/".join(parts[:depth]) for depth in range(top_parts, len(parts) + 1)]
