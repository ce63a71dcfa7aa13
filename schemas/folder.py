"""Reading a finished output, such as a dataset or a model: a manifest, and the files that it lists.

Every read is checked against the manifest's checksums. The manifest's seal is a checksum of the manifest itself. A run
is one command's writing of the folder, and commits by putting its manifest in place, as schemas/output.py describes.
"""

import contextlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from schemas import storage
from schemas.digests import checksum, json_digest
from schemas.errors import UserError
from schemas.threads import in_threads
from schemas.upgrades import upgraded, upgraded_table

STAGING = "_palate_staging"
RUN_PATTERN = "[0-9a-f]{12}"  # A run's name, as it stands in those of its working folder and its shards.
_SEAL, _UNSEALED_FORMATS = "seal", (1, 2)
_REREADS = 5
T = TypeVar("T")


class ReplacedError(UserError):
    """Another run committed to a folder while it was being read."""


class DamageError(UserError):
    """A file is not as its manifest lists it."""

    def __init__(self, message: str, fault: str = "") -> None:
        super().__init__(message)
        self.fault = fault  # In short, such as "vocabulary.parquet is missing".


@dataclass(frozen=True)
class Kind:
    """A kind of output folder, such as a dataset or a model."""

    noun: str
    manifest_name: str
    version: int
    subfolders: tuple[str, ...] = ()  # People read each as one table, so no other output may write there.
    # How some of its files' paths begin. Together, they identify an output that has lost its manifest.
    telltale_prefixes: tuple[str, ...] = ()
    label: str = ""  # Tells apart several outputs of this kind in one folder.

    @property
    def singular(self) -> str:
        return f"set of {self.noun}" if self.noun.endswith("s") else self.noun

    @property
    def format(self) -> str:
        return f"palate-{self.noun}"


FORMAT = 3
DATASET = Kind(
    "dataset",
    "manifest.json",
    FORMAT,
    subfolders=("reviews", "ratings", "users", "items", "rejects"),
    telltale_prefixes=("reviews/", "vocabulary.parquet"),
)
MODEL = Kind(
    "model",
    "config.json",
    FORMAT,
    subfolders=("history",),
    telltale_prefixes=("weights.", "vocabulary.parquet"),
)
SCORES = Kind(
    "scores",
    "manifest.json",
    FORMAT,
    subfolders=("predictions", "sentences", "rejects", "history_rejects"),
    telltale_prefixes=("predictions/",),
)
# The folder itself is the table, and readers of Parquet skip such a name.
SENTENCES = Kind("sentences", "_manifest.json", FORMAT, subfolders=("",), telltale_prefixes=("part-",))
KINDS = DATASET, MODEL, SCORES, SENTENCES


@dataclass(frozen=True)
class File:
    path: str  # Relative to the folder.
    rows: int | None  # None for a file that is no table.
    size: int
    crc32: str


def rows_in(subfolder: str, files: Iterable[File]) -> int:
    return sum(file.rows or 0 for file in files if file.path.startswith(f"{subfolder}/"))


def sealed(manifest: dict[str, Any]) -> dict[str, Any]:
    """Return the manifest with a checksum of itself, beside those that it has of each file."""
    # The round trip gives the values as a reader will see them, so that it arrives at the same checksum.
    plain = json.loads(json.dumps({key: value for key, value in manifest.items() if key != _SEAL}))
    return {**plain, _SEAL: json_digest(plain)}


def find_manifest(path: str, kind: Kind) -> dict[str, Any] | None:
    """The folder's manifest in today's format, or None where it has no whole one that Palate wrote for this kind."""
    try:
        manifest = storage.read_json(storage.join(path, kind.manifest_name))
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    if not isinstance(manifest, dict) or manifest.get("format") != kind.format:
        return None
    predates_seals = _SEAL not in manifest and manifest.get("format_version") in _UNSEALED_FORMATS
    if not predates_seals and manifest != sealed(manifest):  # It was damaged or edited.
        return None
    if manifest["format_version"] > kind.version:
        raise UserError(f"{path} was written by a newer Palate. Upgrade Palate to open it.")
    return upgraded(manifest)


def read_whole(read: Callable[[], T]) -> T:
    """Return what `read` gives, and start it afresh if another run commits to the folder meanwhile.

    `read` must open the folder and read all that it needs.
    """
    for _ in range(_REREADS):
        with contextlib.suppress(ReplacedError):
            return read()
    return read()  # The last try, which may raise.


class Folder:
    """An opened output of some kind. `files` are those that its manifest lists, by their paths within it."""

    def __init__(self, path: str, kind: Kind) -> None:
        self.path = storage.absolute(path)
        self.kind = kind
        manifest = find_manifest(self.path, kind)
        if manifest is None:
            inner = storage.join(path, kind.noun)  # Where pipelines.run puts it.
            if find_manifest(storage.absolute(inner), kind):
                raise UserError(f"{path} is not a {kind.singular} itself, but holds one. Give {inner} instead.")
            raise UserError(
                f"{path} is not a finished {kind.singular}: its {kind.manifest_name} is missing or damaged. "
                "Check the path, or run the command that makes it again, with --overwrite."
            )
        self.manifest = manifest
        self.files = {entry["path"]: File(**entry) for entry in manifest["files"]}

    @property
    def first_run(self) -> str:
        """The run that made this output. Amending it changes only the manifest's `run`."""
        return str(self.manifest.get("first_run", self.manifest["run"]))

    def check_current(self) -> None:
        """Raise ReplacedError if another run has committed since this folder was opened."""
        latest = find_manifest(self.path, self.kind)
        if latest and latest["run"] != self.manifest["run"]:
            raise ReplacedError(f"Another run changed {self.path} while this one read it. Run the command again.")

    def names(self, subfolder: str) -> list[str]:
        return [name for name in self.files if name.startswith(f"{subfolder}/")]

    def check_sizes(self, but: Sequence[str] = ()) -> None:
        """Raise DamageError if a file is missing or has another size, except for those named in `but`.

        It takes one listing, so it can be done before any long work.
        """
        sizes = storage.list_files(self.path)
        for name, file in self.files.items():
            if name in but or sizes.get(name) == file.size:
                continue
            if self._displaced(name) is None:  # Else a run is overwriting the folder, and has saved the listed file.
                raise self._damaged(name, "has another size" if name in sizes else "is missing")

    def damage(self, names: Iterable[str]) -> list[str]:
        """What is wrong with each of these files that is not as it was written."""

        def fault(name: str) -> str | None:
            try:
                self.read_bytes(name)
            except DamageError as error:
                return error.fault
            return None

        return list(filter(None, storage.for_each(fault, names, near=self.path)))

    def read_bytes(self, name: str) -> bytes:
        """Return a file's bytes, once they match the manifest's checksum.

        If a run that has not committed yet has overwritten the file, the copy that it saved is returned.
        """
        try:
            data = storage.read_bytes(storage.join(self.path, name))
        except FileNotFoundError:
            raise self._damaged(name, "is missing") from None
        if checksum(data) == self.files[name].crc32:
            return data
        if (kept := self._displaced(name)) is None:
            raise self._damaged(name, "has other content")
        return kept

    def read_table(self, name: str, columns: Sequence[str] | None = None) -> pa.Table:
        return upgraded_table(name, pq.ParquetFile(pa.BufferReader(self.read_bytes(name))), columns, self.manifest)

    def scan(self, names: Sequence[str], columns: Sequence[str] | None, title: str) -> Iterator[pa.Table]:
        """Yields each of these tables, under a progress bar. Threads read the next while the caller works."""
        return in_threads(partial(self.read_table, columns=columns), names, title)

    def read_all(self, subfolder: str, schema: pa.Schema) -> pa.Table:
        """The columns of `schema` from every file of a subfolder, as one table."""
        tables = [self.read_table(name, schema.names).cast(schema) for name in self.names(subfolder)]
        return pa.concat_tables([schema.empty_table(), *tables])

    def _displaced(self, name: str) -> bytes | None:
        """Return the copy that an overwriting run keeps of an old file until it commits, or None if there is none."""
        for run in storage.list_names(storage.join(self.path, STAGING)):
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                data = storage.read_bytes(storage.join(self.path, STAGING, run, "displaced", name))
                if checksum(data) == self.files[name].crc32:
                    return data
        return None

    def _damaged(self, name: str, fault: str) -> UserError:
        """Return the error for a file that is not as listed. If the folder was replaced, raise that instead."""
        self.check_current()
        return DamageError(
            f"{storage.join(self.path, name)} is listed in {self.kind.manifest_name} but {fault}. "
            f"Restore the file, or repeat the command that made the {self.kind.noun}, with --overwrite.",
            f"{name} {fault}",
        )
