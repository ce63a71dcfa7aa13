"""A text file in any encoding, as blocks of UTF-8."""

import codecs
import re
from collections.abc import Iterable, Iterator

import chardet

from pipelines.ingest import streams
from pipelines.ingest.limits import MAX_RECORD_BYTES
from pipelines.ingest.part import FilePart
from schemas.errors import UserError

_NON_ASCII_LINES, _CONTEXT_BYTES = 100, 1_000
_LINE = re.compile(rb"[^\n]{1,500}+[^\n ]*+\n?")  # A long one is cut, at a space.
_UNDECODED = re.compile("[\udc80-\udcff]")


def is_ascii(data: bytes) -> bool:
    return data.isascii() and not _is_utf16_or_32(data)


def _is_utf16_or_32(data: bytes) -> bool:
    """Whether the first bytes hold a zero, as those encodings put beside each ASCII letter."""
    return 0 in data[:4]


def detect_encoding(sample: bytes) -> str | None:
    """Return the encoding of a file's first bytes, or None if they are plain ASCII.

    chardet is given the first lines that are not ASCII, since the rest would drown them.
    """
    if is_ascii(sample):
        return None
    if not _is_utf16_or_32(sample):  # Those cannot be cut into lines by bytes.
        lines = _LINE.findall(sample)
        context = b"".join(line for line in lines if line.isascii())[:_CONTEXT_BYTES]
        sample = context + b"".join([line for line in lines if not line.isascii()][:_NON_ASCII_LINES])
        if _is_utf8(sample):
            return "utf-8"
    guess = chardet.detect(sample, prefer_superset=True)["encoding"] or "utf-8"
    return codecs.lookup(guess).name  # As Python spells it.


def _is_utf8(sample: bytes) -> bool:
    """Whether valid UTF-8 characters beyond ASCII outnumber broken bytes two to one.

    Other encodings seldom form them by chance. chardet misses UTF-8 in a few bytes, or at one broken one.
    """
    text = decode(sample)
    broken = len(_UNDECODED.findall(text))
    beyond_ascii = len(text) - len(text.encode("ascii", "ignore"))
    valid = beyond_ascii - broken
    return valid >= 2 * broken


def utf8_blocks(part: FilePart, block_bytes: int) -> Iterator[bytes]:
    """Yield the whole file as blocks of UTF-8.

    If its start was plain ASCII, the encoding is detected at the first block that is not. Bytes that the encoding lacks
    stay as they are, so that only their own row is rejected.
    """
    encoding, decoder = part.encoding, None
    with (
        streams.open_stored(part, 4 * block_bytes) as stored,
        streams.unpacked(stored, part.path, part.compression) as stream,
    ):
        try:
            while block := stream.read(block_bytes):
                if encoding is None and not block.isascii():
                    block += stream.read(streams.BLOCK_BYTES)  # So that there is enough to go by.
                    encoding = detect_encoding(block)
                if encoding not in (None, "utf-8"):
                    decoder = decoder or codecs.getincrementaldecoder(str(encoding))("surrogateescape")
                    block = decoder.decode(block).encode(errors="surrogateescape")
                yield block
            if decoder:
                yield decoder.decode(b"", final=True).encode(errors="surrogateescape")
        except UnicodeError:
            raise UserError(
                f"{part.path} is cut short, or is not {encoding}. Copy or export it again, or name its encoding with "
                "--encoding."
            ) from None


def numbered_lines(part: FilePart, block_bytes: int) -> Iterator[tuple[list[int], list[bytes]]]:
    """Yield the file's lines a block at a time, with their numbers from 1."""
    first = 1
    for lines in line_blocks(utf8_blocks(part, block_bytes), part.path):
        yield list(range(first, first + len(lines))), lines
        first += len(lines)


def line_blocks(blocks: Iterable[bytes], path: str) -> Iterator[list[bytes]]:
    """Regroup blocks of bytes into lists of whole lines, with their ends, which may be LF, CRLF or CR.

    A byte-order mark stays on its line.
    """
    unfinished: list[bytes] = []  # The pieces of a line whose end has not come yet.
    size = 0  # Their bytes.
    for block in blocks:
        unfinished.append(block)
        size += len(block)
        if b"\n" in block or b"\r" in block:
            lines = b"".join(unfinished).splitlines(keepends=True)
            unfinished = [] if block.endswith(b"\n") else [lines.pop()]  # After a CR, an LF may yet come.
            size = sum(map(len, unfinished))
            if lines and len(lines[0]) > MAX_RECORD_BYTES:  # The first is the one that may have grown over many blocks.
                raise record_too_large(path)
            yield lines
        if size > MAX_RECORD_BYTES:
            raise record_too_large(path)
    if size:
        yield b"".join(unfinished).splitlines(keepends=True)


def record_too_large(where: str) -> UserError:
    return UserError(
        f"{where} holds a record over the limit of {MAX_RECORD_BYTES >> 20} MB. "
        "Take it out, or look for a lost line break or an unclosed quote."
    )


def decode(data: bytes) -> str:
    """Decode UTF-8. A broken byte is kept as a lone surrogate, which `has_undecoded_bytes` finds."""
    return data.decode(errors="surrogateescape")


def has_undecoded_bytes(text: str) -> bool:
    return not text.isascii() and _UNDECODED.search(text) is not None
