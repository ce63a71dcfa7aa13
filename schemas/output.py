"""Writing a folder so that it is finished and whole, or plainly unfinished.

A run is one attempt to write an output, such as a dataset or a model. It stages its files in a working folder of its
own. To commit, or publish, it promotes them, which moves them into place, and last the manifest, which lists them with
their checksums. A shard, one file of a table, has the run in its name. Any other file may displace an old one.

Rivals are other runs in the same folder. Small notes in each working folder let runs that cannot see each other's
processes, as on GCS, keep out of each other's way:

    claim.json    the output that the run means to replace. Removing it revokes the run.
    job.json      the run was handed to a job that may outlive its launcher.
    committing    the run is about to publish. Of two such runs, the one that started later goes ahead.
    journal.json  the names that it may have touched, so that anyone can undo or finish its work.

The first run to publish wins, and the others are then void. A create-only object would be a lock on GCS, but one that
outlives a killed holder: taking it over safely would need these same notes.
"""

import contextlib
import re
import uuid
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa

from schemas import storage
from schemas.digests import checksum
from schemas.errors import UserError
from schemas.folder import RUN_PATTERN, STAGING, File, Kind, find_manifest, sealed
from schemas.path_checks import require_apart, require_writable
from schemas.remains import find_remains, remove_damaged_manifest
from schemas.tables import parquet_bytes

_CLAIM, _JOB, _COMMITTING, _JOURNAL, _MANIFEST = "claim.json", "job.json", "committing", "journal.json", "manifest"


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
        """Change a finished output in one commit, and leave its other files untouched.

        files    staged files to add, or to replace those of their names
        details  keys of the manifest to update
        drop     the names of files to remove
        kept     files that are in place already, and only need listing

        Claim the folder with `overwrite`, and only then read what the change rests on. The commit fails if another run
        has published since the claim, so no change is ever lost.
        """
        old = self._manifest()
        gone = {*drop, *(file.path for file in (*files, *kept))}
        untouched = [File(**entry) for entry in old.pop("files") if entry["path"] not in gone]
        # "first_run" names the run that made the output. One that an earlier amendment stored overrides this one.
        self.commit(files, {"first_run": old["run"], **old, **details}, [*kept, *untouched])

    def commit(self, files: Sequence[File], details: Mapping[str, Any], kept: Sequence[File] = ()) -> None:
        """Publish the staged `files` and a manifest with `details` in it, then clear up after this run and the losers.

        `kept` are files that are in place already, and only need listing. Beam may run a step twice, even at once, so
        a failure counts only if no other attempt at this commit went through.
        """
        try:
            if not self.is_committed():
                self._publish(files, details, sorted([*files, *kept], key=lambda file: file.path))
        except (OSError, UserError):
            is_revoked = not storage.exists(self.scratch(_CLAIM))
            if is_revoked:
                self._revoke()  # This also removes the staged manifest, so that no other attempt can still publish.
            if not self.is_committed():
                if is_revoked:  # Take back the shards that were promoted.
                    storage.remove(self._final(file.path) for file in files if self._is_shard_of_run(file.path))
                self.check_claim()  # If the run has lost the folder, say that instead.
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
        # The heading comes first in the file, and also overrides an old manifest's among the details.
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
        # Shards displace nothing, so they go in first. The few names that the old output may also have go in last.
        shards = [file for file in files if self._is_shard_of_run(file.path)]
        others = [file for file in files if not self._is_shard_of_run(file.path)]
        storage.for_each(self._promote, shards, near=self.path)
        self._require_claim()
        storage.for_each(self._promote, others, near=self.path)
        storage.promote(self.scratch(_MANIFEST), self._final(self.kind.manifest_name))

    def _begin_journal(self, new: Mapping[str, str], old: Mapping[str, Any]) -> None:
        """Write the journal, after saving a copy of each old file that a `new` one will displace.

        `new` has checksums by name, and `old` is the manifest in place. Stop if a file that is not Palate's is in the
        way.
        """
        remains = (self._note(_CLAIM) or {}).get("remains", ())  # Of an output that lost its manifest.
        old_checksums = _listed(old) | dict.fromkeys(remains, "")  # No checksum is known for the remains.
        needed = {name for name in new if not self._is_shard_of_run(name)}
        if not old:
            needed.add(self.kind.manifest_name)
        in_the_way = storage.existing(self.path, needed - old_checksums.keys())
        if storage.exists(self.scratch(_JOURNAL)):
            return  # Another attempt at this commit has begun, so what is in the way is its work.
        _refuse(self.path, in_the_way)
        for name in new.keys() & old_checksums.keys():
            # Until the new manifest is in, readers of the old one find a displaced file here.
            if (data := self._read_if(name, old_checksums[name])) is not None:
                storage.write_bytes(self.scratch("displaced", name), data)
        storage.write_json(self.scratch(_JOURNAL), {"new": new, "old": list(old_checksums), "replaces": old.get("run")})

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
        """Undo or finish an interrupted commit, leaving exactly the files of whichever manifest is in place.

        The journal has the "new" files' checksums by name, the "old" files' names, and the run that the commit
        "replaces".
        """
        manifest = self._manifest()
        if manifest.get("run") == journal["replaces"]:  # It never went through, so the displaced files go back.
            for name in storage.list_files(self.scratch("displaced")).keys() & set(journal["old"]):
                with contextlib.suppress(FileNotFoundError):
                    storage.promote(self.scratch("displaced", name), self._final(name))
        listed = _listed(manifest)
        # With no manifest in place, nothing has replaced the old files, and so they stay.
        outdated = [name for name in journal["old"] if name not in listed] if manifest else []
        # A file of that name is this run's only if it is one of its shards, or has the checksum that it staged.
        half_promoted = [
            name
            for name, crc32 in journal["new"].items()
            if name not in listed and (self._is_shard_of_run(name) or self._read_if(name, crc32) is not None)
        ]
        storage.remove(map(self._final, outdated + half_promoted))
        folders = {str(folder) for name in [*journal["old"], *journal["new"]] for folder in PurePosixPath(name).parents}
        storage.remove_empty(map(self._final, sorted(folders - {"."}, reverse=True)))  # Inner folders first.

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
        pattern = re.compile(f"{self.kind.noun}{self.kind.label}-({RUN_PATTERN})")
        runs = [found[1] for name in names if (found := pattern.fullmatch(name))]
        return [replace(self, run=run) for run in runs if run != self.run]

    def _lost(self) -> UserError:
        return UserError(f"Another run got to {self.path} first. Look at what it wrote, and run again if need be.")

    def _is_shard_of_run(self, name: str) -> bool:
        """Whether the file is a shard that this very run wrote."""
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


@contextlib.contextmanager
def claim(
    path: str, kind: Kind, *, overwrite: bool, names: Collection[str] = (), remains: Collection[str] = ()
) -> Iterator[Output]:
    """Take a folder for one run, clearing up after those that are over, and yield the Output to write with.

    `names` are files that the run will write. It stops at once if a file that is not Palate's has one of them.
    `remains` are files that the caller knows for an earlier output's, though no manifest lists them.
    Leaving the block discards the run's working files, unless it was handed over to a job.
    """
    folder = _unclaimed(path, kind)
    require_writable(folder.path)
    require_apart(folder.path, kind)
    with storage.locked(folder.path) as is_locked:
        alive = _clear_after_ended_runs(folder, is_locked=is_locked)
        old = folder._manifest()
        if old and not overwrite:
            raise UserError(f"{folder.path} already holds a finished {kind.singular}. Add --overwrite to replace it.")
        if not old and not alive:  # Files with no manifest are then no run's unfinished commit.
            remains = remains or find_remains(folder.path, kind, names)
        if remains and not old:
            remove_damaged_manifest(folder.path, kind, overwrite=overwrite)
        _require_replaceable(folder, old)
        _require_free(folder, names, old, alive, remains)
        output = replace(folder, run=_run_after(alive))
        try:
            storage.write_json(output.scratch(_CLAIM), {"replaces": old.get("run"), "remains": sorted(remains)})
            yield output
        finally:
            with contextlib.suppress(OSError):  # It must not hide why the run failed. The next run clears up.
                if output._note(_JOB) is None:
                    output.discard()


def _unclaimed(path: str, kind: Kind) -> Output:
    """Return an Output that belongs to no run, for looking at a folder. Every run there counts as its rival."""
    return Output(storage.absolute(path), kind, run="")


def _require_replaceable(folder: Output, old: Mapping[str, Any]) -> None:
    """Stop unless each local subfolder that holds a file of the `old` manifest can be written in."""
    if not storage.is_remote(folder.path):
        for subfolder in sorted({str(PurePosixPath(name).parent) for name in _listed(old)} - {"."}):
            require_writable(folder._final(subfolder))


def _require_free(
    folder: Output, names: Collection[str], old: Mapping[str, Any], alive: Sequence[Output], remains: Collection[str]
) -> None:
    """Stop if a file that is not Palate's has one of the `names`, or the manifest's.

    Palate's files are those that the `old` manifest lists, those that a run still `alive` is promoting, and the
    `remains` of an output that lost its manifest.
    """
    ours = {*_listed(old), *remains}
    for earlier in alive:
        journal = earlier._note(_JOURNAL) or {}
        ours.update(journal.get("new", ()))  # The names that its commit is promoting.
    needed = set(names) if old else {*names, folder.kind.manifest_name}
    _refuse(folder.path, storage.existing(folder.path, needed - ours))


def _run_after(earlier_runs: Sequence[Output]) -> str:
    """Return a new run's name: four hex digits that sort after those of the earlier runs, and eight random ones."""
    turn = max((int(earlier.run[:4], 16) + 1 for earlier in earlier_runs), default=0)
    return f"{turn:04x}{uuid.uuid4().hex[:8]}"


def clear_up(path: str, kind: Kind) -> None:
    """Remove the working files that killed runs left in an output's folder, without starting a new run there."""
    folder = _unclaimed(path, kind)
    has_working_files = bool(folder._rivals())
    if has_working_files:
        with storage.locked(folder.path) as is_locked:
            _clear_after_ended_runs(folder, is_locked=is_locked)


def _clear_after_ended_runs(folder: Output, *, is_locked: bool) -> list[Output]:
    """Clear away the runs that are over, and return those that may still be going.

    A run is over if it can no longer publish. If this process holds the folder's lock, no other process is writing
    there, so every run is over that was not handed to a job.
    """
    alive = []
    for earlier in folder._rivals():
        if earlier._is_void() or (is_locked and earlier._note(_JOB) is None):
            earlier._clear()
        else:
            alive.append(earlier)
    return alive


def _listed(manifest: Mapping[str, Any]) -> dict[str, str]:
    """Return a manifest's checksums by name. A path with ".." is left out, so that none points outside the folder."""
    return {
        entry["path"]: entry["crc32"] for entry in manifest.get("files", ()) if ".." not in entry["path"].split("/")
    }


def _refuse(path: str, in_the_way: Sequence[str]) -> None:
    if in_the_way:
        raise UserError(
            f"{storage.join(path, in_the_way[0])} is in the way, and is not this command's to replace. "
            "Move it, or choose another --output."
        )
