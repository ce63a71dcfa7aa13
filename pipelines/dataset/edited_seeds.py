"""A dataset's aspects.toml. Palate writes it, and from the first edit on it is the user's: read, and never replaced."""

from dataclasses import asdict
from typing import Any

from pipelines.aspects.seeds import Seeds, load_seeds
from schemas import storage
from schemas.dataset import SEEDS_FILE
from schemas.digests import checksum
from schemas.errors import UserError
from schemas.folder import DATASET, File, find_manifest
from schemas.output import Output

ASPECT_FLAG = ("seeds", "discovers")  # What --aspects sets among a manifest's settings.


def edited_seeds(folder: str, flag: str | None, settings: dict[str, Any], code: str) -> Seeds | None:
    """Load the folder's aspects.toml if the user has edited it, or if `flag`, which is --aspects, names it.

    An edit outranks the --aspects that made the file, so that earlier value is put back into `settings`.
    `code` is the language of the seeds.
    """
    path = storage.join(folder, SEEDS_FILE)
    stored = (find_manifest(folder, DATASET) or {}).get("settings", {})
    is_edited = _edited_file(folder) is not None
    flag_names_it = flag is not None and storage.absolute(flag) == storage.absolute(path)
    if flag_names_it or (is_edited and flag is None):
        settings |= {name: stored.get(name) for name in ASPECT_FLAG}
    elif is_edited and stored and any(settings[name] != stored.get(name) for name in ASPECT_FLAG):
        raise UserError(f"{path} has your own seeds. Leave out --aspects to use them, or move the file to use {flag}.")
    return load_seeds(path, code) if is_edited or flag_names_it else None


def publish_seeds(output: Output, seeds: Seeds | None, is_edit: bool) -> tuple[list[File], list[File], dict[str, Any]]:
    """Stage aspects.toml, unless the user's edited one is there. It may have been edited during the run.

    Return the files to add, the files to keep as they are, and the manifest's entry. `is_edit` says that `seeds` came
    from an edit.
    """
    edited = _edited_file(output.path)
    kept = [] if edited is None else [File(SEEDS_FILE, None, len(edited), checksum(edited))]
    if seeds is None:
        return [], kept, {}
    data = seeds.to_toml().encode()
    entry = {"seeds_file": asdict(seeds) | {"written": None if is_edit and kept else checksum(data)}}
    return [] if kept else [output.add_bytes(SEEDS_FILE, data)], kept, entry


def _edited_file(folder: str) -> bytes | None:
    """Return the bytes of aspects.toml if they are not those that Palate wrote. Otherwise None."""
    try:
        data = storage.read_bytes(storage.join(folder, SEEDS_FILE))
    except (FileNotFoundError, NotADirectoryError):
        return None
    written = (find_manifest(folder, DATASET) or {}).get("seeds_file", {}).get("written")
    return None if checksum(data) == written else data
