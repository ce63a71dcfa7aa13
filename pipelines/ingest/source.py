"""A file as it is seen before any worker starts: its first bytes, called its *head*, and the user's options."""

import codecs
import dataclasses
import re
from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from typing import Any

from pipelines.ingest import decoding, files, streams
from pipelines.ingest.names import FILE_SPLIT, FILENAME, normalise_name
from pipelines.ingest.options import InputOptions
from pipelines.ingest.part import FilePart
from pipelines.ingest.records import SPLIT_NAMES
from schemas import storage

PART_BYTES = 48 << 20
_USUAL_PACKING_RATIO = 3


@dataclasses.dataclass
class Source:
    file: files.InputFile
    root: str  # The folder that the input's path or glob starts from.
    options: InputOptions
    compression: str | None
    head: bytes  # Unpacked.
    is_whole: bool  # The head is all there is.
    size: int  # Unpacked; an estimate for a compressed file.

    @classmethod
    def open(cls, file: files.InputFile, root: str, options: InputOptions, head_bytes: int) -> "Source":
        """Read the first `head_bytes` of a file, unpacking it if need be."""
        with storage.open_stored(file.path, head_bytes, options.billing_project) as stored:
            compression = streams.compression_of(stored.read(16))
            stored.seek(0)
            with streams.unpacked(stored, file.path, compression) as stream:
                head = stream.read(head_bytes)
        is_whole = len(head) < head_bytes
        size = len(head) if is_whole else max(len(head), file.size * (_USUAL_PACKING_RATIO if compression else 1))
        return cls(file, root, options, compression, head, is_whole, size)

    @property
    def path(self) -> str:
        return self.file.path

    @cached_property
    def encoding(self) -> str | None:
        """The given or detected encoding. None if the head is ASCII, or its first accent comes too late to go by."""
        if self.options.encoding:
            return self.options.encoding
        if not self.is_whole and decoding.is_ascii(self.head[: len(self.head) // 2]):
            return None
        return decoding.detect_encoding(self.head)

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
        """Return the first `count` lines that are not blank."""
        return list(islice((line for line in self.lines if line.strip()), count))

    def part(self, format: str, names: Sequence[str] = (), **details: Any) -> FilePart:
        """Return the whole file as one FilePart, which has all that a worker needs to read it.

        `names` are its columns, and `details` any other attributes of the part. The path adds constant columns: the
        file's name, and one for each folder such as `split=train`, unless the file has a column of that name.
        """
        column_names = set(map(normalise_name, names))
        constants = {
            key: value
            for key, value in files.partitions(self.path, self.root).items()
            if normalise_name(key) not in column_names
        }
        constants |= {FILENAME: files.stem(self.path), FILE_SPLIT: split_in_name(self.path)}
        details = {"text_bytes": self.size, "billing_project": self.options.billing_project, **details}
        return FilePart(self.path, format, list(names), self.compression, constants=constants, **details)


def split_in_name(path: str) -> str | None:
    """Return the split that a file's name holds, as `reviews-dev.csv` does, or None."""
    words = re.findall("[a-z]+", path.rpartition("/")[2].lower())
    return next((SPLIT_NAMES[word] for word in reversed(words) if word in SPLIT_NAMES), None)
