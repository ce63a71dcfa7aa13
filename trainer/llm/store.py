"""A model's answers/ folder: all that a language model has said of its reviews. It holds none of their text.

Each answer is written as it comes, and the manifest does not list them. So they outlive a killed run, a failed one and
retraining.

    answers-*.parquet   a row for each review and list of problems
    lists.json          those lists, and which model was last asked for how many reviews
    proposal.json       the names that the model last proposed
"""

import contextlib
import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from schemas import storage
from schemas.cli import say
from schemas.digests import checksum, json_digest
from schemas.forgotten import ForgottenUsers
from schemas.tables import parquet_bytes

FOLDER = "answers"
LISTS_FILE, PROPOSAL_FILE = "lists.json", "proposal.json"
_PART = re.compile(r"answers-[0-9a-f]{16}\.parquet")
_SCHEMA = pa.schema(
    [
        pa.field("user_id", pa.string()),
        pa.field("text_key", pa.uint64()),
        pa.field("key", pa.uint64()),
        pa.field("list_id", pa.string()),
        pa.field("clauses", pa.list_(pa.int32())),
        pa.field("problems", pa.list_(pa.int32())),
    ]
)


@dataclass(frozen=True)
class Answer:
    user_id: str | None
    text_key: int  # A hash of the review's sentences.
    key: int  # A hash of its clauses.
    list_id: str  # Of the list of problems that was sent with it.
    clauses: list[int]  # Clause clauses[i] states problem problems[i] of that list.
    problems: list[int]


class AnswerStore:
    def __init__(self, model: str) -> None:
        self.path = storage.join(storage.absolute(model), FOLDER)

    @property
    def digest(self) -> str | None:
        """A digest of all that is stored, or None if there are no answers. The files' names hold their hashes."""
        parts = self._parts()
        return json_digest([parts, self.read_json(LISTS_FILE)]) if parts else None

    def answers(self) -> list[Answer]:
        return [Answer(**row) for row in self._read(self._parts()).to_pylist()]

    def add(self, answers: Sequence[Answer]) -> None:
        self._write(pa.Table.from_pylist(list(map(asdict, answers)), _SCHEMA))

    def compact(self) -> None:
        """Merge the files of answers into one."""
        if len(parts := self._parts()) > 1:
            self._replace(parts, self._read(parts))

    def erase(self, forgotten: ForgottenUsers) -> None:
        """Remove these users' answers, any half-written file, and a proposal that may have drawn on their words."""
        if not forgotten:
            return
        half_written = [name for name in storage.list_files(self.path) if name.endswith(".attempt")]
        storage.remove(self._file(name) for name in half_written)
        parts = self._parts()
        table = self._read(parts)
        if forgotten.are_authors_of(table).any():
            self._replace(parts, forgotten.left_out_of(table))
        proposal = self.read_json(PROPOSAL_FILE)  # None if it is damaged too, and then its authors are unknown.
        if proposal is None or any(author in forgotten for author in proposal["authors"]):
            storage.remove([self._file(PROPOSAL_FILE)])

    def read_json(self, name: str) -> Any:
        """Return what `write_json` stored, or None if the file is missing or fails its checksum."""
        with contextlib.suppress(FileNotFoundError, NotADirectoryError, ValueError, LookupError, TypeError):
            stored = storage.read_json(self._file(name))
            if stored["crc32"] == checksum(json.dumps(stored["content"]).encode()):
                return stored["content"]
        return None

    def write_json(self, name: str, content: Any) -> None:
        storage.write_json(self._file(name), {"crc32": checksum(json.dumps(content).encode()), "content": content})

    def _parts(self) -> list[str]:
        return sorted(filter(_PART.fullmatch, storage.list_files(self.path)))

    def _read(self, parts: list[str]) -> pa.Table:
        tables = storage.for_each(self._read_part, parts, near=self.path)
        return pa.concat_tables([_SCHEMA.empty_table(), *tables])

    def _read_part(self, name: str) -> pa.Table:
        """Read one file of answers. If its content does not match the hash in its name, it is deleted."""
        data = storage.read_bytes(self._file(name))
        if _name_of(data) == name:
            return pq.read_table(pa.BufferReader(data)).cast(_SCHEMA)
        # Nobody could tell whose answers it holds, so it could not be erased either.
        say(f"warning: {self._file(name)} is damaged, and is deleted. Its reviews count as unread.")
        storage.remove([self._file(name)])
        return _SCHEMA.empty_table()

    def _write(self, table: pa.Table) -> str | None:
        """Write answers under a name that is their hash, and return that. An empty table is not written."""
        if not len(table):
            return None
        data = parquet_bytes(table)
        storage.write_bytes(self._file(_name_of(data)), data)
        return _name_of(data)

    def _replace(self, parts: list[str], table: pa.Table) -> None:
        """Replace these files with one that holds `table`. It is written first, so that a crash loses no answer."""
        written = self._write(table)
        storage.remove(self._file(name) for name in parts if name != written)

    def _file(self, name: str) -> str:
        return storage.join(self.path, name)


def _name_of(data: bytes) -> str:
    return f"answers-{hashlib.sha256(data).hexdigest()[:16]}.parquet"
