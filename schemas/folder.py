"""A finished output: a manifest, and the files that it lists. Every read is checked against it."""

import contextlib
import hashlib
import json
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from schemas import storage
from schemas.errors import UserError
from schemas.upgrades import upgraded

STAGING = "_palate_staging"
T = TypeVar("T")


class ReplacedError(UserError):
    """Another run committed to a folder while it was being read."""


@dataclass(frozen=True)
class Kind:
    noun: str
    manifest_name: str
    version: int
    subfolders: tuple[str, ...] = ()  # People read each as one table, so no other output may write there.

    @property
    def singular(self) -> str:
        return f"set of {self.noun}" if self.noun.endswith("s") else self.noun

    @property
    def format(self) -> str:
        return f"palate-{self.noun}"


DATASET = Kind("dataset", "manifest.json", version=3, subfolders=("reviews", "users", "items", "rejects"))
MODEL = Kind("model", "config.json", version=3, subfolders=("history",))
SCORES = Kind(
    "scores", "manifest.json", version=3, subfolders=("predictions", "sentences", "rejects", "history_rejects")
)
# The folder itself is the table, and readers of Parquet skip such a name.
SENTENCES = Kind("sentences", "_manifest.json", version=3, subfolders=("",))
KINDS = DATASET, MODEL, SCORES, SENTENCES


@dataclass(frozen=True)
class File:
    path: str  # Relative to the folder.
    rows: int | None  # None for a file that is no table.
    size: int
    crc32: str


def rows_in(subfolder: str, files: Iterable[File]) -> int:
    return sum(file.rows or 0 for file in files if file.path.startswith(f"{subfolder}/"))


def checksum(data: bytes) -> str:
    return f"{zlib.crc32(data):08x}"


def json_digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def find_manifest(path: str, kind: Kind) -> dict[str, Any] | None:
    """The folder's manifest, or None where it has none that Palate wrote for this kind."""
    try:
        manifest = storage.read_json(storage.join(path, kind.manifest_name))
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    return manifest if isinstance(manifest, dict) and manifest.get("format") == kind.format else None


def read_whole(read: Callable[[], T]) -> T:
    """`read` opens a folder and reads all that it needs. It starts afresh if a commit overtakes it."""
    for _ in range(5):
        with contextlib.suppress(ReplacedError):
            return read()
    return read()


class Folder:
    def __init__(self, path: str, kind: Kind) -> None:
        self.path = storage.absolute(path)
        self.kind = kind
        manifest = find_manifest(self.path, kind)
        if manifest is None:
            inner = storage.join(path, kind.noun)  # Where pipelines.run puts it.
            if find_manifest(storage.absolute(inner), kind):
                raise UserError(f"{path} is not a {kind.singular} itself, but holds one. Give {inner} instead.")
            raise UserError(
                f"{path} is not a finished {kind.singular}: it has no {kind.manifest_name} that describes one. "
                "Check the path; if the run that wrote it is unfinished, run it again."
            )
        if manifest["format_version"] > kind.version:
            raise UserError(f"{path} was written by a newer Palate. Upgrade Palate to open it.")
        self.manifest = manifest = upgraded(manifest)
        self.files = {entry["path"]: File(**entry) for entry in manifest["files"]}

    @property
    def first_run(self) -> str:
        """The run that made this output. Amending it changes only the manifest's `run`."""
        return str(self.manifest.get("first_run", self.manifest["run"]))

    def check_current(self) -> None:
        if (find_manifest(self.path, self.kind) or self.manifest)["run"] != self.manifest["run"]:
            raise ReplacedError(f"Another run changed {self.path} while this one read it. Run the command again.")

    def names(self, subfolder: str) -> list[str]:
        return [name for name in self.files if name.startswith(f"{subfolder}/")]

    def check_sizes(self, but: Sequence[str] = ()) -> None:
        """Notice a missing or short file at once, from one listing, before any long work."""
        sizes = storage.list_files(self.path)
        for name, file in self.files.items():
            if name not in but and sizes.get(name) != file.size and self._displaced(name) is None:
                raise self._damaged(name, "has another size" if name in sizes else "is missing")

    def read_bytes(self, name: str) -> bytes:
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
        return pq.ParquetFile(pa.BufferReader(self.read_bytes(name))).read(columns)

    def read_all(self, subfolder: str, schema: pa.Schema) -> pa.Table:
        """The columns of `schema` from every file of a subfolder, as one table."""
        tables = [self.read_table(name, schema.names).cast(schema) for name in self.names(subfolder)]
        return pa.concat_tables([schema.empty_table(), *tables])

    def _displaced(self, name: str) -> bytes | None:
        """The copy that an overwrite keeps of a file until its own manifest is in, even if it is killed."""
        for run in storage.list_names(storage.join(self.path, STAGING)):
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                data = storage.read_bytes(storage.join(self.path, STAGING, run, "displaced", name))
                if checksum(data) == self.files[name].crc32:
                    return data
        return None

    def _damaged(self, name: str, fault: str) -> UserError:
        self.check_current()
        return UserError(
            f"{storage.join(self.path, name)} is listed in {self.kind.manifest_name} but {fault}. "
            f"Restore the file, or make the {self.kind.noun} again with --overwrite."
        )
