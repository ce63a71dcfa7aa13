"""The users who asked to be erased. A folder keeps salted hashes of their ids, which every later command honours.

A forgotten user is unlisted if the folder knows only that there was one: the list is damaged, or was never kept.
"""

import contextlib
import hashlib
import json
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schemas import storage
from schemas.arrays import BoolArray
from schemas.digests import checksum
from schemas.errors import UserError
from schemas.folder import DamageError, File, Folder, Kind, find_manifest
from schemas.output import Output

FORGOTTEN_FILE = "forgotten.json"
UNLISTED = "unlisted_forgotten"  # The manifest's key for `ForgottenUsers.unlisted`.


@dataclass(frozen=True)
class ForgottenUsers:
    hashes: Mapping[str, frozenset[str]] = field(default_factory=dict)  # By salt. Merged folders bring several.
    unlisted: int = 0  # How many more there are, at least, whose hashes were never kept or are lost.

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls({salt: frozenset(hashes) for salt, hashes in json.loads(data)["hashes_by_salt"].items()})

    @classmethod
    def of(cls, folder: Folder) -> Self:
        listed = cls.from_bytes(folder.read_bytes(FORGOTTEN_FILE)) if FORGOTTEN_FILE in folder.files else cls()
        return cls(listed.hashes, folder.manifest.get(UNLISTED, 0))

    @classmethod
    def kept_in(cls, folders: Mapping[str, Kind]) -> Self:
        """Return all the users whom these folders have forgotten. A folder may be unfinished or damaged.

        `folders` gives the kind of output at each path. Lists are matched to manifests by checksum, so a whole copy in
        one folder stands in for a damaged one in another. The users of a list that is lost count as unlisted.
        """
        copies: dict[str, bytes] = {}  # The lists that are there, by their checksums.
        counts: dict[str, int] = {}  # The lists that should be there: each one's number of users, by its checksum.
        found = cls()
        for path, kind in folders.items():
            manifest = find_manifest(path, kind) or {"files": []}
            found |= cls(unlisted=manifest.get(UNLISTED, 0))
            for file in manifest["files"]:
                if file["path"] == FORGOTTEN_FILE:
                    counts[file["crc32"]] = file["rows"]  # `add_to` records the number of users as the file's rows.
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                data = storage.read_bytes(storage.join(path, FORGOTTEN_FILE))
                copies[checksum(data)] = data
                if not manifest["files"]:  # With no manifest to give its length, the list has at least one user.
                    counts.setdefault(checksum(data), 1)
        for crc32, count in counts.items():
            try:
                found |= cls.from_bytes(copies[crc32])
            except (KeyError, ValueError):  # No folder has that list, or it cannot be read.
                found |= cls(unlisted=count)
        return found

    def __bool__(self) -> bool:
        return bool(self.hashes)

    def __len__(self) -> int:
        return sum(map(len, self.hashes.values()))

    def __contains__(self, user: str) -> bool:
        return any(_hash(user, salt) in hashes for salt, hashes in self.hashes.items())

    def __or__(self, other: Self) -> Self:
        """Merge two lists. Their unlisted users may be the same ones, so the larger count is taken."""
        none: frozenset[str] = frozenset()
        salts = {*self.hashes, *other.hashes}
        merged = {salt: self.hashes.get(salt, none) | other.hashes.get(salt, none) for salt in salts}
        return type(self)(merged, max(self.unlisted, other.unlisted))

    def adding(self, users: Sequence[str]) -> Self:
        """Return the list with these users forgotten too."""
        salt = min(self.hashes, default=secrets.token_hex(16))  # One that is in use, else a new one.
        new = frozenset(_hash(user, salt) for user in users if user not in self)
        hashes = dict(self.hashes)
        if new:
            hashes[salt] = hashes.get(salt, frozenset()) | new
        return type(self)(hashes, self.unlisted)

    def lifting(self, users: Sequence[str]) -> Self:
        """Return the list without these users, who may then come back."""
        left = {salt: hashes - {_hash(user, salt) for user in users} for salt, hashes in self.hashes.items()}
        return type(self)({salt: hashes for salt, hashes in left.items() if hashes}, self.unlisted)

    def are_authors_of(self, table: pa.Table) -> BoolArray:
        """Return [rows]: whether each row's `user_id` is forgotten. Each distinct id is hashed only once."""
        authors = table["user_id"].unique().drop_null().to_pylist() if self else []
        theirs = pa.array([author for author in authors if author in self], pa.string())
        return np.asarray(pc.is_in(table["user_id"], theirs), np.bool_)

    def left_out_of(self, table: pa.Table) -> pa.Table:
        """Return the table without the rows of forgotten users."""
        return table.filter(~self.are_authors_of(table)) if self else table

    def require_listed(self) -> None:
        """Stop if some forgotten users' hashes are lost. Call it before reading any reviews."""
        if self.unlisted:
            raise UserError(
                f"Users were forgotten here, {self.unlisted:,} at least, and their list is damaged or was not kept. "
                "Give --forget a file that names them all, which is then remembered, or let them back with "
                "--unforget all."
            )

    def to_bytes(self) -> bytes:
        return storage.json_bytes({"hashes_by_salt": {salt: sorted(self.hashes[salt]) for salt in sorted(self.hashes)}})

    def add_to(self, output: Output) -> list[File]:
        """Stage the list as a file of the output, and return its entry for the manifest. An empty list has none."""
        return [output.add_bytes(FORGOTTEN_FILE, self.to_bytes(), rows=len(self))] if self else []

    @property
    def digest(self) -> str | None:
        return checksum(self.to_bytes()) if self else None


def may_name_the_unlisted(users: Sequence[str], path: str, kind: Kind) -> bool:
    """Whether `users`, who were given to --forget, could be all the unlisted forgotten users of a folder.

    Only their number is known, so there must be that many. One whom the folder lists, or whose reviews it still has,
    cannot be among them and does not count.
    """
    forgotten = ForgottenUsers.kept_in({path: kind})
    possible = {user for user in users if user not in forgotten}
    if forgotten.unlisted and find_manifest(path, kind):
        possible -= _authors_among(possible, Folder(path, kind))
    return len(possible) >= forgotten.unlisted


def _authors_among(users: set[str], folder: Folder) -> set[str]:
    """Return those of the users who have a row in some readable table of the folder."""
    wanted = pa.array(users, pa.string())
    found: set[str] = set()
    for name in folder.files:
        if name.endswith(".parquet"):
            with contextlib.suppress(DamageError, KeyError):  # KeyError: the table has no user_id.
                authors = folder.read_table(name, ["user_id"])["user_id"]
                found.update(authors.filter(pc.is_in(authors, wanted)).unique().to_pylist())
    return found


def _hash(user: str, salt: str) -> str:
    return hashlib.blake2b(user.encode(), key=salt.encode(), digest_size=12).hexdigest()
