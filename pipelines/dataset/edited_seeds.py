"""A dataset's aspects.toml, which lists the seeds: the words that define each topic, or aspect.

Palate writes the file. From the first edit on it is the user's: it is read, and never replaced. An edit is recognised
by the checksum of what Palate wrote, which the manifest keeps as `seeds_file.written`.
"""

from dataclasses import asdict
from typing import Any, NamedTuple

from pipelines.aspects.seeds import Seeds, load_seeds
from schemas import storage
from schemas.dataset import SEEDS_FILE
from schemas.digests import checksum
from schemas.errors import UserError
from schemas.folder import DATASET, File, find_manifest
from schemas.output import Output

ASPECT_SETTINGS = ("seeds", "discovers")  # What --aspects sets among a manifest's settings.


def edited_seeds(folder: str, flag: str | None, settings: dict[str, Any], code: str) -> Seeds | None:
    """Load the folder's aspects.toml if the user has edited it, or if `flag`, which is --aspects, names it.

    An edit outranks the --aspects that made the file, so that earlier value is put back into `settings`. An
    --aspects that asks for something new conflicts with the edit, and is an error. `code` is the language of the seeds.
    """
    path = storage.join(folder, SEEDS_FILE)
    stored = (find_manifest(folder, DATASET) or {}).get("settings", {})
    is_edited = _edited_file(folder) is not None
    flag_names_it = flag is not None and storage.absolute(flag) == storage.absolute(path)
    if not (is_edited or flag_names_it):
        return None
    if flag is None or flag_names_it:
        settings |= {name: stored.get(name) for name in ASPECT_SETTINGS}
    elif stored and any(settings[name] != stored.get(name) for name in ASPECT_SETTINGS):
        raise UserError(f"{path} has your own seeds. Leave out --aspects to use them, or move the file to use {flag}.")
    return load_seeds(path, code)


class PublishedSeeds(NamedTuple):
    added: list[File]  # aspects.toml, if Palate wrote it in this run.
    kept: list[File]  # aspects.toml, if the user's edited one stays.
    manifest_entry: dict[str, Any]


def publish_seeds(output: Output, seeds: Seeds | None, is_edit: bool) -> PublishedSeeds:
    """Add aspects.toml to the output, unless the user's edited one is there. It may have been edited during the run.

    `is_edit` says that `seeds` came from an edit.
    """
    edited = _edited_file(output.path)
    kept = [] if edited is None else [File(SEEDS_FILE, rows=None, size=len(edited), crc32=checksum(edited))]
    if seeds is None:
        return PublishedSeeds(added=[], kept=kept, manifest_entry={})
    data = seeds.to_toml().encode()
    # With no checksum, the next run takes the file for an edit whatever it holds.
    written_checksum = None if is_edit and kept else checksum(data)
    entry = {"seeds_file": asdict(seeds) | {"written": written_checksum}}
    added = [] if kept else [output.add_bytes(SEEDS_FILE, data)]
    return PublishedSeeds(added, kept, entry)


def _edited_file(folder: str) -> bytes | None:
    """Return the bytes of aspects.toml if they are not those that Palate wrote. Otherwise None."""
    try:
        data = storage.read_bytes(storage.join(folder, SEEDS_FILE))
    except (FileNotFoundError, NotADirectoryError):
        return None
    written = (find_manifest(folder, DATASET) or {}).get("seeds_file", {}).get("written")
    return None if checksum(data) == written else data
