"""A file's bytes, unpacked. Damage is raised as a UserError that names the file."""

import bz2
import contextlib
import gzip
import io
import lzma
import zlib
from collections.abc import Iterator, Sequence
from typing import IO, Any

import pyarrow as pa

from pipelines.ingest.limits import MAX_UNPACKED_BYTES
from pipelines.ingest.part import FilePart
from pipelines.ingest.rejects import excerpt
from schemas import storage
from schemas.errors import UserError

BLOCK_BYTES = 1 << 20

_MAGIC = {
    b"\x1f\x8b": "gzip",
    **{b"BZh%d%s" % (level, mark): "bzip2" for level in range(1, 10) for mark in (b"1AY&SY", b"\x17rE8P\x90")},
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x50\x2a\x4d\x18": "zstd",  # pzstd starts with a skippable frame.
    b"\xfd7zXZ\x00": "xz",
}


def compression_of(start: bytes) -> str | None:
    """Name the compression by a file's first bytes. A browser may unpack a download and leave it its name."""
    return next((name for magic, name in _MAGIC.items() if start.startswith(magic)), None)


def open_stored(part: FilePart, block_bytes: int) -> IO[bytes]:
    return storage.open_stored(part.path, block_bytes, part.billing_project)


@contextlib.contextmanager
def unpacked(stored: IO[bytes], path: str, compression: str | None) -> Iterator[IO[bytes]]:
    """Give a stream that decompresses `stored`. Within the block, damage to it is raised as a UserError."""
    if compression is None:
        yield stored
        return
    # Each of these raises at a truncated stream, which Beam's and zstandard's readers do not.
    openers: dict[str, Any] = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open, "zstd": _open_zstd}
    try:
        with openers[compression](stored) as stream:
            yield stream
    except (EOFError, zlib.error, lzma.LZMAError, OSError) as error:
        if not is_damage(error):
            raise
        raise damaged(path, f"its {compression} stream is cut short or corrupt") from None


def _open_zstd(stored: IO[bytes]) -> Any:
    return pa.CompressedInputStream(stored, "zstd")


def is_damage(error: BaseException) -> bool:
    """Whether an error comes from bad data. One from the disk or the network is left for the runner to retry.

    At bad data, decoders raise a bare OSError with no error number.
    """
    if isinstance(error, MemoryError):
        return False
    return not isinstance(error, OSError) or (type(error) in (OSError, gzip.BadGzipFile) and error.errno is None)


def damaged(path: str, fault: str) -> UserError:
    return UserError(f"{path} is damaged, and rows may be missing: {fault}. Copy or export the file again.")


@contextlib.contextmanager
def open_seekable(part: FilePart) -> Iterator[IO[bytes]]:
    """Open a file for a format that is read from the end. A compressed one is unpacked into memory."""
    path, compression = part.path, part.compression
    with open_stored(part, BLOCK_BYTES) as stored:
        if compression is None:
            yield stored
            return
        memory = io.BytesIO()
        with unpacked(stored, path, compression) as stream:
            while block := stream.read(BLOCK_BYTES):
                memory.write(block)
                if memory.tell() > MAX_UNPACKED_BYTES:
                    raise UserError(f"{path} unpacks to over {MAX_UNPACKED_BYTES >> 20} MB. Unpack it first.")
        memory.seek(0)
        yield memory


def archive_error(path: str, kind: str, members: Sequence[str] = ()) -> UserError:
    """Return the error that tells the user to unpack an archive, with the names of its first files."""
    shown = [excerpt(name, 60) for name in members[:5]]
    if len(members) > len(shown):
        shown.append("...")
    contents = f" of {', '.join(shown)}" if members else ""
    command = {"zip": "unzip", "tar": "tar -xf", "7z": "7z x", "rar": "unrar x"}[kind]
    return UserError(
        f"{path} is a {kind} archive{contents}. Unpack it with `{command}`, and give the review file in it as --input."
    )
