"""Writing a folder so that it is finished and whole, or plainly unfinished.

A run stages its files in a folder of its own, then promotes them and, last, the manifest. Small notes in
that folder let runs that cannot see each other's processes, as on GCS, keep out of each other's way:

    claim.json    the output that the run means to replace. Removing it revokes the run.
    job.json      the run was handed to a job that may outlive its launcher.
    committing    the run is about to publish. Of two such runs, the one that started later goes ahead.
    journal.json  the names that it may have touched, so that anyone can undo or finish its work.

The first run to publish wins, and the others are then void. A create-only object would be a lock on GCS, but one
that outlives a killed holder: taking it over safely would need these same notes.
"""

import contextlib
import itertools
import re
import tempfile
import uuid
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from schemas import storage
from schemas.digests import checksum
from schemas.errors import UserError
from schemas.folder import KINDS, STAGING, File, Kind, find_manifest, sealed

_CLAIM, _JOB, _COMMITTING, _JOURNAL, _MANIFEST = "claim.json", "job.json", "committing", "journal.json", "manifest"
_RUN = "[0-9a-f]{12}"
_SHARD = re.compile(rf"(?:.*/)?part-[^/]*-{_RUN}\.parquet")


def parquet_bytes(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd", compression_level=1)
    data: bytes = sink.getvalue().to_pybytes()
    return data


@dataclass(frozen=True)
class Output:
    """One run's claim on a folder. It is small and plain, so that it travels to Beam's workers."""

    path: str
    kind: Kind
    run: str  # Twelve hex digits. A run that starts while another's files are there sorts after it.

    def scratch(self, *names: str) -> str:
        """A path for this run's working files, which go when it ends."""
        return storage.join(self.path, STAGING, f"{self.kind.noun}{self.kind.label}-{self.run}", *names)

    def add_bytes(self, name: str, data: bytes, rows: int | None = None) -> File:
        """Stage a file, and return its entry for `commit`."""
        file = File(name, rows, len(data), checksum(data))
        storage.write_bytes(self._staged(file.path, file.crc32), data)
        return file

    def add_json(self, name: str, value: Any) -> File:
        return self.add_bytes(name, storage.json_bytes(value))

    def add_table(self, name: str, table: pa.Table) -> File:
        return self.add_bytes(name, parquet_bytes(table), table.num_rows)

    def add_shard(self, subfolder: str, key: str, table: pa.Table) -> File:
        """Stage one part of a table. The run is in its name, so it never displaces a shard of the old output."""
        return self.add_table(f"{subfolder}/part-{key}-{self.run}.parquet", table)

    def amend(
        self,
        files: Sequence[File],
        details: Mapping[str, Any],
        *,
        drop: Collection[str] = (),
        kept: Sequence[File] = (),
    ) -> None:
        """Commit the finished output with `files` added or replaced, `drop` removed and `details` updated.

        `kept` are files that are in place, and only need listing.
        Its other files are not touched. Claim it with `overwrite`, and only then read what the change rests on:
        the commit fails if another run has published since the claim, so no change is ever lost.
        """
        old = self._manifest()
        gone = {*drop, *(file.path for file in (*files, *kept))}
        kept = [*kept, *(File(**entry) for entry in old.pop("files") if entry["path"] not in gone)]
        self.commit(files, {"first_run": old["run"], **old, **details}, kept)

    def commit(self, files: Sequence[File], details: Mapping[str, Any], kept: Sequence[File] = ()) -> None:
        """Promote `files`, then the manifest with `details` in it. Safe to run twice, also at once."""
        try:
            if not self.is_committed():
                self._publish(files, details, sorted([*files, *kept], key=lambda file: file.path))
        except (OSError, UserError):
            is_revoked = not storage.exists(self.scratch(_CLAIM))
            if is_revoked:
                self._revoke()
            if not self.is_committed():  # Else another attempt at this commit got there first.
                if is_revoked:
                    storage.remove(self._final(file.path) for file in files if self._is_shard(file.path))
                self.check_claim()
                raise
        self.discard()
        for rival in self._rivals():
            if rival._is_void():
                rival._clear()

    def is_committed(self) -> bool:
        return self._manifest().get("run") == self.run

    def check_claim(self) -> None:
        """Raise if another run has taken the folder, or has published there first."""
        if self._is_void() and not self.is_committed():
            raise self._lost()

    def discard(self) -> None:
        """Remove this run's working files, and whatever it displaced or left half promoted."""
        if storage.exists(self.scratch(_JOURNAL)) and self._is_outranked():
            return  # The later run is clearing up this one; doing it too could hit that run's files.
        self._clear()

    def hand_over(self, job: Mapping[str, Any]) -> None:
        """Note that a job that may outlive this process has the run, so that its working files stay.

        They go once a run publishes, or at `discard`.
        """
        storage.write_json(self.scratch(_JOB), job)
        if self.is_committed():
            self.discard()

    def rival_jobs(self) -> dict["Output", dict[str, Any]]:
        """Other runs that may yet publish here, with what each gave to `hand_over`."""
        return {rival: job for rival in self._rivals() if (job := rival._note(_JOB)) is not None}

    def _publish(self, files: Sequence[File], details: Mapping[str, Any], listed: Sequence[File]) -> None:
        """Announce the commit, clear earlier rivals away, then promote the new `files` and last the manifest.

        `listed` is all that the manifest lists. The claim is checked again between the steps.
        """
        heading = {"format": self.kind.format, "format_version": self.kind.version, "run": self.run}
        manifest = {**heading, **details, **heading, "files": [asdict(file) for file in listed]}
        storage.write_json(self.scratch(_MANIFEST), sealed(manifest))
        self._require_claim()
        storage.write_bytes(self.scratch(_COMMITTING), self.run.encode())
        if self._is_outranked():
            raise self._lost()
        for rival in self._rivals():
            if rival.run < self.run and storage.exists(rival.scratch(_COMMITTING)):
                rival._clear()
        old = self._manifest()
        self._require_claim()
        self._begin_journal({file.path: file.crc32 for file in files}, old)
        # The few names that the old output also has go in last.
        storage.for_each(self._promote, [file for file in files if self._is_shard(file.path)], near=self.path)
        self._require_claim()
        storage.for_each(self._promote, [file for file in files if not self._is_shard(file.path)], near=self.path)
        storage.promote(self.scratch(_MANIFEST), self._final(self.kind.manifest_name))

    def _begin_journal(self, new: Mapping[str, str], old: Mapping[str, Any]) -> None:
        """Write the journal, after saving a copy of each old file that a `new` one will displace.

        `new` has checksums by name, and `old` is the manifest in place. Stop if a file that is not Palate's is in the
        way.
        """
        listed = _listed(old) | dict.fromkeys((self._note(_CLAIM) or {}).get("remains", ()), "")
        needed = {name for name in new if not self._is_shard(name)} | (set() if old else {self.kind.manifest_name})
        taken = _taken(self.path, needed - listed.keys())
        if storage.exists(self.scratch(_JOURNAL)):
            return  # What is in the way is another attempt's work.
        _refuse(self.path, taken)
        for name in new.keys() & listed.keys():
            # Until the new manifest is in, readers of the old one find a displaced file here.
            if (data := self._read_if(name, listed[name])) is not None:
                storage.write_bytes(self.scratch("displaced", name), data)
        storage.write_json(self.scratch(_JOURNAL), {"new": new, "old": list(listed), "replaces": old.get("run")})

    def _promote(self, file: File) -> None:
        try:
            storage.promote(self._staged(file.path, file.crc32), self._final(file.path))
        except FileNotFoundError:
            if self._read_if(file.path, file.crc32) is None:  # Else another attempt moved it.
                raise

    def _revoke(self) -> None:
        """Stop this run from publishing. The claim goes first: a commit stages its manifest, then checks that."""
        storage.remove([self.scratch(_CLAIM)])
        storage.remove([self.scratch(_MANIFEST)])

    def _clear(self) -> None:
        """Revoke this run, undo or finish its commit, and remove its working files.

        Each step may be repeated, and none needs free space.
        """
        self._revoke()
        storage.remove_folder(self.scratch("files"))  # A commit under way has nothing left to promote.
        if journal := self._note(_JOURNAL):
            self._settle(journal)
            storage.remove([self.scratch(_JOURNAL)])
        storage.remove_folder(self.scratch())
        storage.remove_empty([self._final(STAGING)])

    def _settle(self, journal: Mapping[str, Any]) -> None:
        """Undo or finish an interrupted commit, leaving exactly the files of whichever manifest is in place."""
        manifest = self._manifest()
        if manifest.get("run") == journal["replaces"]:  # It never went through, so the displaced files go back.
            for name in storage.list_files(self.scratch("displaced")).keys() & set(journal["old"]):
                with contextlib.suppress(FileNotFoundError):
                    storage.promote(self.scratch("displaced", name), self._final(name))
        listed = _listed(manifest)
        outdated = [name for name in journal["old"] if manifest and name not in listed]
        half_promoted = [
            name
            for name, crc32 in journal["new"].items()
            if name not in listed and (self._is_shard(name) or self._read_if(name, crc32) is not None)
        ]
        storage.remove(map(self._final, outdated + half_promoted))
        folders = {str(folder) for name in [*journal["old"], *journal["new"]] for folder in PurePosixPath(name).parents}
        storage.remove_empty(map(self._final, sorted(folders - {"."}, reverse=True)))

    def _require_claim(self) -> None:
        if self._is_void():
            raise self._lost()

    def _is_void(self) -> bool:
        """Whether this run may no longer publish: its claim is gone, or the output it meant to replace is."""
        claim = self._note(_CLAIM)
        return claim is None or claim["replaces"] != self._manifest().get("run")

    def _is_outranked(self) -> bool:
        """Whether a run that started later is committing."""
        return any(rival.run > self.run and storage.exists(rival.scratch(_COMMITTING)) for rival in self._rivals())

    def _rivals(self) -> list["Output"]:
        """Return the other runs of this kind that have working files in the folder."""
        names = storage.list_names(self._final(STAGING))
        pattern = re.compile(f"{self.kind.noun}{self.kind.label}-({_RUN})")
        runs = [found[1] for name in names if (found := pattern.fullmatch(name))]
        return [replace(self, run=run) for run in runs if run != self.run]

    def _lost(self) -> UserError:
        return UserError(f"Another run got to {self.path} first. Look at what it wrote, and run again if need be.")

    def _is_shard(self, name: str) -> bool:
        return name.endswith(f"-{self.run}.parquet")

    def _staged(self, name: str, crc32: str) -> str:
        # With the checksum in the name, two attempts at one task cannot be taken for each other.
        return self.scratch("files", f"{name}.{crc32}")

    def _final(self, name: str) -> str:
        return storage.join(self.path, name)

    def _manifest(self) -> dict[str, Any]:
        return find_manifest(self.path, self.kind) or {}

    def _note(self, name: str) -> Any:
        """Return one of the run's JSON notes, or None if it is missing or broken."""
        try:
            return storage.read_json(self.scratch(name))
        except (FileNotFoundError, ValueError):  # A power cut can leave an empty file.
            return None

    def _read_if(self, name: str, crc32: str) -> bytes | None:
        """Return a published file's bytes if it has this checksum. Otherwise None."""
        try:
            data = storage.read_bytes(self._final(name))
        except FileNotFoundError:
            return None
        return data if checksum(data) == crc32 else None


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
    """Stop if writing at `path` would mix with another output's files.

    No output may lie in another's subfolders, nor have another in its own. Loose files have no `kind`.
    """

    def subfolders(folder: str, of: Kind | None) -> tuple[str, ...]:
        return tuple(f"{storage.join(folder, name).rstrip('/')}/" for name in (of.subfolders if of else ()))

    path = storage.absolute(path)
    ours, parts = subfolders(path, kind), path.split("/")
    above = ["/".join(parts[:depth]) for depth in range(3 if storage.is_remote(path) else 2, len(parts) + 1)]
    below = {f"{subfolder}{name}".rpartition("/")[0] for subfolder in ours for name in storage.list_files(subfolder)}
    for folder, other in itertools.product(sorted({*above, *below}), KINDS):
        overlaps = f"{folder}/".startswith(ours) or f"{path}/".startswith(subfolders(folder, other))
        with contextlib.suppress(OSError):  # A folder above may be closed to this account.
            if overlaps and (folder, other) != (path, kind) and find_manifest(folder, other):
                raise UserError(
                    f"{folder} holds a {other.singular}, and writing to {path} would mix their files. "
                    "Choose another --output."
                )


@contextlib.contextmanager
def claim(
    path: str, kind: Kind, *, overwrite: bool, names: Collection[str] = (), remains: Collection[str] = ()
) -> Iterator[Output]:
    """Take a folder for one run, clearing up after those that are over. `names` are checked to be free.

    `remains` are files that the caller knows for an earlier output's, though no manifest lists them.
    Leaving the block discards the run's working files, unless it was handed over.
    """
    folder = Output(storage.absolute(path), kind, run="")
    require_writable(folder.path)
    require_apart(folder.path, kind)
    with storage.locked(folder.path) as is_locked:
        alive = _clear_after_ended_runs(folder, is_locked=is_locked)
        old = folder._manifest()
        if old and not overwrite:
            raise UserError(f"{folder.path} already holds a finished {kind.singular}. Add --overwrite to replace it.")
        if not old and not alive:
            remains = remains or find_remains(folder.path, kind, names)
        if remains and not old:
            _remove_damaged_manifest(folder, overwrite=overwrite)
        if not storage.is_remote(folder.path):
            for subfolder in sorted({str(PurePosixPath(name).parent) for name in _listed(old)} - {"."}):
                require_writable(folder._final(subfolder))
        half_promoted = {name for earlier in alive for name in (earlier._note(_JOURNAL) or {}).get("new", ())}
        needed = set(names) if old else {*names, kind.manifest_name}
        _refuse(folder.path, _taken(folder.path, needed - _listed(old).keys() - half_promoted - set(remains)))
        output = replace(folder, run=_run_after(alive))
        try:
            storage.write_json(output.scratch(_CLAIM), {"replaces": old.get("run"), "remains": sorted(remains)})
            yield output
        finally:
            with contextlib.suppress(OSError):  # It must not hide why the run failed. The next run clears up.
                if output._note(_JOB) is None:
                    output.discard()


def _run_after(earlier_runs: Sequence[Output]) -> str:
    """Return a new run's name: four hex digits that sort after those of the earlier runs, and eight random ones."""
    turn = max((int(earlier.run[:4], 16) + 1 for earlier in earlier_runs), default=0)
    return f"{turn:04x}{uuid.uuid4().hex[:8]}"


def clear_up(path: str, kind: Kind) -> None:
    """Remove the working files that killed runs left, as the next claim would."""
    folder = Output(storage.absolute(path), kind, run="")
    if folder._rivals():
        with storage.locked(folder.path) as is_locked:
            _clear_after_ended_runs(folder, is_locked=is_locked)


def _clear_after_ended_runs(folder: Output, *, is_locked: bool) -> list[Output]:
    """Clear away the runs that are over, and return those that may still be going.

    Whoever holds the folder's lock knows that only a run that was handed to a job can be.
    """
    alive = []
    for earlier in folder._rivals():
        if earlier._is_void() or (is_locked and earlier._note(_JOB) is None):
            earlier._clear()
        else:
            alive.append(earlier)
    return alive


def find_remains(path: str, kind: Kind, names: Collection[str]) -> list[str]:
    """Return the files of an output that has lost its manifest: its shards, and those of `names` that exist.

    A name that ends in / is a whole folder. Return none unless the files together bear the marks of this `kind`.
    """
    below = (
        f"{subfolder}/{name}" for subfolder in kind.subfolders for name in storage.list_files(f"{path}/{subfolder}")
    )
    shards = [name.lstrip("/") for name in below if _SHARD.fullmatch(name) and STAGING not in name]
    inside = [
        folder + name for folder in names if folder.endswith("/") for name in storage.list_files(f"{path}/{folder}")
    ]
    found = [*shards, *inside, *_taken(path, names)]
    is_ours = kind.marks and all(any(name.startswith(mark) for name in found) for mark in kind.marks)
    return found if is_ours else []


def _remove_damaged_manifest(folder: Output, *, overwrite: bool) -> None:
    """Remove a manifest that cannot be read, if `overwrite` allows it and it looks like Palate's."""
    name = folder.kind.manifest_name
    if not overwrite:
        raise UserError(
            f"{folder.path} holds a {folder.kind.singular} whose {name} is missing or damaged. "
            "Add --overwrite to mend it."
        )
    with contextlib.suppress(FileNotFoundError):
        data = storage.read_bytes(folder._final(name))
        # One wrong byte spoils only one of these marks, and a power cut may leave nothing.
        if folder.kind.format.encode() in data or b'"format_version"' in data or not data.strip(b"\0"):
            storage.remove([folder._final(name)])


def _listed(manifest: Mapping[str, Any]) -> dict[str, str]:
    """Return a manifest's checksums by name. A path with ".." is left out, so that none points outside the folder."""
    return {
        entry["path"]: entry["crc32"] for entry in manifest.get("files", ()) if ".." not in entry["path"].split("/")
    }


def _taken(path: str, names: Collection[str]) -> list[str]:
    """Return those of the file names that exist in the folder."""
    return [name for name in sorted(names) if not name.endswith("/") and storage.exists(storage.join(path, name))]


def _refuse(path: str, taken: Sequence[str]) -> None:
    if taken:
        raise UserError(
            f"{storage.join(path, taken[0])} is in the way, and is not this command's to replace. "
            "Move it, or choose another --output."
        )
