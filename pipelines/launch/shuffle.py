"""The input of a local GroupByKey, on disk. Beam's own buffer holds three or four copies of it in memory."""

import collections
import copy
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from typing import Any

from apache_beam.coders.coder_impl import CoderImpl, create_InputStream
from apache_beam.runners.portability.fn_api_runner.execution import GroupingBuffer

MOST_BYTES_IN_MEMORY = 32 << 20


class SpillingBuffer(GroupingBuffer):
    """A buffer of a GroupByKey's elements that writes them to a file, and remembers only their places by key.

    Beam's own buffer still does the grouping, but for one key at a time.
    """

    def __init__(self, empty: GroupingBuffer, folder: str | None) -> None:
        """Take the place of Beam's `empty` buffer. The file has no name, so a killed run leaves none."""
        self.__dict__.update(vars(empty))  # Its coders and windowing.
        self._empty = empty
        self._file = tempfile.SpooledTemporaryFile(MOST_BYTES_IN_MEMORY, dir=folder)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._size = 0
        self._places: dict[bytes, list[tuple[int, int]]] = collections.defaultdict(list)  # Offsets and lengths, by key.

    @property
    def keys(self) -> list[bytes]:
        return list(self._places)

    def append(self, elements_data: bytes) -> None:
        """Write some encoded (key, value) elements to the file, and note each one's place under its key."""
        self._file.seek(self._size)
        for element, encoded in split_elements([elements_data], self._pre_grouped_coder.get_impl()):
            key, _ = element.value
            self._places[self._key_coder.encode(key)].append((self._size, len(encoded)))
            self._size += self._file.write(encoded)

    def extend(self, other: Any) -> None:
        """Add another buffer's elements. Beam calls this where several stages write to one GroupByKey."""
        if not isinstance(other, SpillingBuffer):
            return
        for key in other.keys:
            for encoded in other._elements(key):
                self.append(encoded)

    def group(self, key: bytes) -> bytes:
        """Return one key with all its values, encoded as the next stage reads them."""
        buffer = copy.copy(self._empty)
        buffer._table = collections.defaultdict(list)  # A shallow copy would share the elements.
        for encoded in self._elements(key):
            buffer.append(encoded)
        return b"".join(buffer)

    def __iter__(self) -> Iterator[bytes]:
        return map(self.group, self._places)

    def _elements(self, key: bytes) -> Iterator[bytes]:
        for offset, length in self._places[key]:
            self._file.seek(offset)
            yield self._file.read(length)


def split_elements(chunks: Iterable[bytes], coder: CoderImpl) -> Iterator[tuple[Any, bytes]]:
    """Yield (the decoded element, its bytes) for each element in some chunks of encoded elements."""
    for chunk in chunks:
        stream, start = create_InputStream(chunk), 0
        while stream.size():
            element = coder.decode_from_stream(stream, True)
            end = len(chunk) - stream.size()
            yield element, chunk[start:end]
            start = end
