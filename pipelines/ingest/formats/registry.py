"""The readers, and which of them a file is for. Content decides, since names mislead.

A reader has TITLE, `recognises(source) -> bool`, `inspect(source) -> list[FilePart]` for the launcher and
`read(part, batch_bytes) -> Iterator[RawRows]` for the workers. A Source has a file's first bytes as `head`, and
the same in UTF-8 as `text`. A FilePart is a file, or a piece of one, with all that a worker needs to read it.
"""

import contextlib
import io
import re
import tarfile
from types import ModuleType

from pipelines.ingest import streams
from pipelines.ingest.formats import delimited, json_array, json_lines, json_table, parquet, tang, workbook
from pipelines.ingest.part import FilePart
from pipelines.ingest.source import Source
from schemas.errors import UserError

# In the order in which they are tried.
FORMATS: dict[str, ModuleType] = {
    "parquet": parquet,
    "workbook": workbook,
    "json_table": json_table,
    "json_lines": json_lines,
    "json_array": json_array,
    "tang": tang,
    "delimited": delimited,
}
_BINARY_NAME = re.compile(r".*\.(?:parquet|xlsx|gz|bz2|zst|xz)", re.IGNORECASE)
_CONTROL_CHARACTER = re.compile(rb"[\x00-\x08\x0e-\x19]")
_JSON_AFTER_TEXT = re.compile(rb'[^\t\n,;|"]{0,200}?[\[\s]*+\{\s*+"[^"\n]++"\s*+:')


def inspect_file(source: Source) -> list[FilePart]:
    """Find the file's reader by its content, and return the file's parts. An empty file has none."""
    if not source.head:
        if _BINARY_NAME.fullmatch(source.path) and not source.compression:  # Even an empty one has a few bytes.
            raise streams.damaged(source.path, "it has no bytes at all")
        return []
    # The binary formats go first, since `_refuse_foreign` refuses all other binary files.
    reader = next((reader for reader in (parquet, workbook) if reader.recognises(source)), None)
    if reader is None:
        _refuse_foreign(source)
        if source.is_whole and not source.text.strip():
            return []
        reader = next(reader for reader in FORMATS.values() if reader.recognises(source))
        if reader is delimited and _JSON_AFTER_TEXT.match(source.text[:4096]):  # Else its lines would pass for rows.
            raise UserError(f"{source.path} has JSON after other text, as a script does. Save the JSON alone.")
    parts: list[FilePart] = reader.inspect(source)
    return parts


def _refuse_foreign(source: Source) -> None:
    """Stop with advice if the file is an archive, a Git LFS pointer, a PDF, a web page or binary."""
    head, path = source.head, source.path
    if head[257:263] in (b"ustar\0", b"ustar "):  # Where a tar archive names its format.
        raise streams.archive_error(path, "tar", _first_members(head))
    for kind, magic in (("7z", b"7z\xbc\xaf"), ("rar", b"Rar!\x1a")):
        if head.startswith(magic):
            raise streams.archive_error(path, kind)
    if streams.compression_of(head):
        raise UserError(f"{path} is compressed twice. Unpack it once.")
    if head.startswith(b"version https://git-lfs"):
        raise UserError(f"{path} is only a Git LFS pointer. Fetch the file with `git lfs pull`.")
    start = source.text[:4096]
    is_binary = len(_CONTROL_CHARACTER.findall(start)) > max(16, len(start) // 20)
    if is_binary or re.match(rb"(?i)%PDF|```json|\s*<(?:\?xml|!doctype|html)", start):
        raise UserError(
            f"{path} is damaged, or in no format that Palate reads: CSV, TSV, JSON, JSON lines, Parquet or a "
            "workbook. Export it as one of those, or narrow --input if it holds no reviews."
        )


def _first_members(head: bytes) -> list[str]:
    """Return the names of the files in a tar archive's first bytes."""
    names: list[str] = []
    with contextlib.suppress(tarfile.TarError, ValueError), tarfile.open(fileobj=io.BytesIO(head), mode="r:") as tar:
        for member in tar:
            if member.isfile():
                names.append(member.name)
    return names
