"""A file as the launcher sees it: its first bytes, and what the user said about it."""

import codecs
import dataclasses
import re
from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from typing import Any

from pipelines.ingest import decoding, files, streams
from pipelines.ingest.columns import FILENAME, candidates, choose
from pipelines.ingest.options import InputOptions
from pipelines.ingest.piece import Piece
from pipelines.ingest.records import SPLIT_NAMES

PIECE_BYTES = 48 << 20
_USUAL_PACKING_RATIO = 3


@dataclasses.dataclass
class Source:
    path: str
    root: str
    options: InputOptions
    need_rating: bool
    compression: str | None
    head: bytes  # Unpacked.
    is_whole: bool  # The head is all there is.
    size: int  # Unpacked; an estimate for a compressed file.
    skipped: list[str] = dataclasses.field(
        default_factory=list
    )  # Parts of the file that its reader found no reviews in.

    @classmethod
    def open(
        cls, file: files.InputFile, root: str, options: InputOptions, need_rating: bool, head_bytes: int
    ) -> "Source":
        with streams.open_stored(file.path, block_bytes=head_bytes) as stored:
            compression = streams.compression_of(stored.read(16))
            stored.seek(0)
            with streams.unpacked(stored, file.path, compression) as stream:
                head = stream.read(head_bytes)
        is_whole = len(head) < head_bytes
        size = len(head) if is_whole else max(len(head), file.size * (_USUAL_PACKING_RATIO if compression else 1))
        return cls(file.path, root, options, need_rating, compression, head, is_whole, size)

    @cached_property
    def encoding(self) -> str | None:
        return self.options.encoding or decoding.detect_encoding(self.head + b"\n" * self.is_whole)

    @cached_property
    def text(self) -> bytes:
        """The head as UTF-8, without a byte-order mark."""
        if self.encoding in (None, "utf-8"):
            return self.head.removeprefix(codecs.BOM_UTF8)
        return self.head.decode(str(self.encoding), "replace").removeprefix("\ufeff").encode(errors="replace")

    @cached_property
    def lines(self) -> list[bytes]:
        """The head's whole lines, with their ends."""
        lines = self.text.splitlines(keepends=True)
        return lines if self.is_whole else lines[:-1]

    def first_lines(self, count: int) -> list[bytes]:
        """Blank ones left out."""
        return list(islice((line for line in self.lines if line.strip()), count))

    def choose(self, names: Sequence[str], where: str | None = None) -> dict[str, int]:
        """Each field's column. The fields that the path gives are left out."""
        in_path = self.constants(names)
        overrides = {**self.options.columns, **dict.fromkeys(in_path, "")}
        required = [field for field in ("text", "rating")[: 1 + self.need_rating] if field not in in_path]
        return choose(where or self.path, names, overrides, required)

    def constants(self, names: Sequence[str]) -> dict[str, str | None]:
        """The fields that the file's name or folders give. A column of the file's own goes before a folder."""
        folders = files.partitions(self.path, self.root)
        values = list(folders.values())
        own = candidates(names, self.options.columns)
        found = candidates(list(folders), self.options.columns)
        constants = {field: values[indexes[-1]] for field, indexes in found.items() if field not in own}
        for field, column in self.options.columns.items():
            if column == FILENAME:
                constants[field] = split_in_name(self.path) if field == "split" else files.stem(self.path)
        return constants

    def piece(self, format: str, names: Sequence[str], where: str | None = None, **details: Any) -> Piece:
        """The whole file as one piece."""
        columns = {field: names[index] for field, index in self.choose(names, where).items()}
        details.setdefault("text_bytes", self.size)
        return Piece(
            self.path,
            format,
            self.need_rating,
            self.compression,
            columns=columns,
            constants=self.constants(names),
            date_order=self.options.date_order,
            anonymous_users=list(self.options.anonymous_users),
            **details,
        )


def split_in_name(path: str) -> str | None:
    words = re.findall("[a-z]+", path.rpartition("/")[2].lower())
    return next((SPLIT_NAMES[word] for word in reversed(words) if word in SPLIT_NAMES), None)
