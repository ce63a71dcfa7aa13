"""The files that a path, a folder or a glob stands for."""

import glob
import os
import re
from typing import Any, NamedTuple
from urllib.parse import unquote

import xxhash
from fsspec import AbstractFileSystem
from fsspec.utils import glob_translate

from schemas import storage
from schemas.errors import UserError
from schemas.folder import DATASET, MODEL, SCORES, STAGING, find_manifest

_TABLE_LOGS = {"_delta_log/*": "a Delta", ".hoodie/*": "a Hudi", "metadata/*.metadata.json": "an Iceberg"}
_CHECKED_FOLDERS = 8  # For such a log. In a bucket, each check is a request.
_DATA_SUFFIX = r"\.(?:csv|tsv|tab|json|jsonl|ndjson|parquet|pq|xls[xmb]?|ods|ss)(?:\.(?:gz|bz2|zstd?|xz))?"
_COMPANION = re.compile(
    r"(?:_|readme|licen[cs]e|changelog|citation|notice|copying|(?:md5|sha\d+)sums?).*|thumbs\.db|desktop\.ini"
    r"|.*(?:\.(?:md|rst|pdf|docx?|html?|png|jpe?g|gif|svg|py|ipynb|sh|ya?ml|toml|log|crc|md5|sha\d+)|_\$folder\$|~)",
    re.IGNORECASE,
)
_DESCRIPTIONS = {"dataset_info.json", "dataset_infos.json", "dataset-metadata.json", "datapackage.json"}


class InputFile(NamedTuple):
    path: str
    size: int
    checksum: str | None  # Where the store keeps one.


class Listing(NamedTuple):
    root: str  # The folder that the pattern starts from.
    files: list[InputFile]
    skipped: list[str]  # The paths of READMEs and the like, and of Palate's earlier outputs.


def find_files(pattern: str, skip_folder: str | None = None, billing_project: str | None = None) -> Listing:
    """List the review files that a path, a folder or a glob stands for, and those that were skipped.

    Nothing in `skip_folder`, the command's output, is listed, unless the input itself lies in there.
    """
    if not pattern.strip():
        raise UserError("--input is empty. Give a file, a folder or a glob.")
    path = storage.absolute(pattern)
    filesystem = storage.filesystem(path, billing_project)
    if (kind := _kind(filesystem, path)) == "file":  # First, since a real name may hold [ or *.
        return Listing(path.rpartition("/")[0], [_entry(filesystem, path)], [])
    if kind == "other":
        raise UserError(f"{pattern} is a pipe or a device, and Palate reads its input twice. Save it as a file.")
    root, found = _search(filesystem, path)
    _refuse_logged_tables(filesystem, found)
    output = storage.absolute(skip_folder) + "/" if skip_folder else None
    if output and (root + "/").startswith(output):  # The input itself lies in there.
        output = None
    # Manifests are read with no billing project, which a requester-pays bucket would refuse.
    earlier_outputs = _written_by_palate(found) if billing_project is None else set()
    files, skipped = [], []
    for file in sorted(found):
        below_root = file.path.removeprefix(root + "/")
        is_output = output is not None and file.path.startswith(output)
        is_working_file = STAGING in below_root  # Of some run of Palate's.
        if is_output or is_working_file:
            continue
        if file.path in earlier_outputs or _is_companion(below_root):
            skipped.append(file.path)
        else:
            files.append(file)
    if not files:
        only = f", only {skipped[0].removeprefix(root + '/')} and the like" if skipped else ""
        raise UserError(f"No review file matches {pattern}{only}. Check the path, and put a glob in quotes.")
    return Listing(root, files, skipped)


def partitions(path: str, root: str) -> dict[str, str | None]:
    """Return the columns that a file's folders below `root` give it, where they are named as by Hive: `split=train`."""
    pairs = (folder.partition("=") for folder in path.removeprefix(root + "/").split("/")[:-1])
    return {
        unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for key, equals, value in pairs
        if key and equals
    }


def stem(path: str) -> str:
    """Return a file's name without the suffixes of its format and its compression."""
    name = path.rpartition("/")[2]
    return re.sub(rf"(?:{_DATA_SUFFIX}|(?:\.txt)?(?:\.(?:gz|bz2|zstd?|xz))?)$", "", name, count=1, flags=re.IGNORECASE)


def fingerprint(files: list[InputFile]) -> str:
    """Return a digest of the files' names and contents, since size and time of change can both survive an edit.

    A bucket's own checksum stands for a file's contents. A local file is read.
    """
    digest = xxhash.xxh3_64()
    for file in files:
        digest.update(repr(file).encode())
        if file.checksum is None:
            with open(file.path, "rb") as stream:
                while block := stream.read(1 << 20):
                    digest.update(block)
    return digest.hexdigest()


def _kind(filesystem: AbstractFileSystem, path: str) -> str | None:
    """Return "file", "directory", "other", or None if nothing is there. fsspec's `isfile` would hide an outage."""
    if not storage.is_remote(path):
        if os.path.isfile(path):
            return "file"
        if os.path.isdir(path):
            return "directory"
        return "other" if os.path.exists(path) else None
    if glob.has_magic(path.split("/")[2]):
        raise UserError(f"{path} has a wildcard in the bucket's name. Name one bucket.")
    try:
        return str(filesystem.info(path)["type"])
    except FileNotFoundError:
        return None


def _search(filesystem: AbstractFileSystem, path: str) -> tuple[str, list[InputFile]]:
    """Return the folder that a glob starts from, and every file that it matches or that lies in a matched folder."""
    # The root is the longest part that has no wildcard, or that exists under that very name.
    parts = path.split("/")
    fixed = len(parts)
    while glob.has_magic(root := "/".join(parts[:fixed])) and _kind(filesystem, root) != "directory":
        fixed -= 1
    wildcards = "/".join(parts[fixed:])
    search = _search_bucket if storage.is_remote(path) else _search_disk
    return root, search(filesystem, root, wildcards)


def _search_disk(filesystem: AbstractFileSystem, root: str, wildcards: str) -> list[InputFile]:
    """Return the files below `root` that `wildcards` match, and all files in the folders that they match."""
    matches = {
        f"{root}/{match.replace(os.sep, '/')}".rstrip("/")
        for pattern in _standard_globs(wildcards)
        for match in glob.glob(pattern, root_dir=f"{root}/", recursive=True)
    }
    names = {name for match in (matches if wildcards else [root]) for name in _walk(match)}
    return [_entry(filesystem, name) for name in _once_each(names)]


def _search_bucket(filesystem: AbstractFileSystem, root: str, wildcards: str) -> list[InputFile]:
    """As `_search_disk`, but with one listing of the objects that start as `wildcards` do, which is then filtered."""
    globs = [pattern + below for pattern in _standard_globs(wildcards) for below in ("", "/**")]
    matched = re.compile("|".join(map(glob_translate, globs)))
    fixed_start = re.split(r"[*?\[/]", wildcards)[0]
    files = []
    for name, info in filesystem.find(root, detail=True, prefix=fixed_start).items():
        path = f"gs://{name}"
        is_file = info["type"] == "file" and not path.endswith("/")
        if is_file and (not wildcards or matched.match(path.removeprefix(root + "/"))):
            files.append(_entry(filesystem, path, info))
    return files


def _standard_globs(wildcards: str) -> set[str]:
    """Return the globs that together match in Python what `wildcards` match in gsutil.

    There, ** crosses folders even within a name. So `**.csv` becomes both `*.csv` and `*/**/*.csv`.
    """
    return {re.sub(r"(?<=[^/])\*\*+|\*\*+(?=[^/])", stars, wildcards) for stars in ("*", "*/**/*")}


def _refuse_logged_tables(filesystem: AbstractFileSystem, files: list[InputFile]) -> None:
    """Refuse a Delta, Hudi or Iceberg table. Its files keep deleted rows, and only its log says which they are."""
    # Each Parquet file's folder, above any partitions such as `year=2024`. The log is in it or in its parent.
    folders = {re.split(r"/[^/]*=|/[^/]*$", file.path)[0] for file in files if file.path.endswith(".parquet")}
    candidates = [path for folder in sorted(folders)[:_CHECKED_FOLDERS] for path in (folder, folder.rpartition("/")[0])]
    for folder in dict.fromkeys(candidates):
        slashes_of_root = 1 if storage.is_remote(folder) else 0
        if folder.count("/") <= slashes_of_root:  # Above the bucket, or the disk's root.
            continue
        for log, kind in _TABLE_LOGS.items():
            if filesystem.glob(f"{glob.escape(folder)}/{log}"):
                raise UserError(
                    f"{folder} is {kind} table, whose files also hold rows that were deleted. Export its current "
                    "rows as plain Parquet, as with Spark's `.write.parquet(FOLDER)`, and give that as --input."
                )


def _walk(path: str, above: frozenset[str] = frozenset()) -> list[str]:
    """List the files at or below a path. Links are followed, but not back to one of the folders `above`."""
    if not os.path.isdir(path):
        return [path] if os.path.isfile(path) or os.path.islink(path) else []
    if (real := os.path.realpath(path)) in above:
        return []
    return [name for child in os.listdir(path) for name in _walk(f"{path}/{child}", above | {real})]


def _once_each(names: set[str]) -> list[str]:
    """Keep one name for each file, the real one if it is there: `latest.csv` may be a link to its neighbour."""
    links_first = sorted(names, key=lambda name: (os.path.realpath(name) == name, name))
    name_by_real_path = {os.path.realpath(name): name for name in links_first}  # The last name wins.
    return list(name_by_real_path.values())


def _entry(filesystem: AbstractFileSystem, path: str, info: dict[str, Any] | None = None) -> InputFile:
    """Describe one file. `info` is the store's entry for it, if a listing has given that already."""
    if not storage.is_remote(path):
        return InputFile(path, os.path.getsize(path), None)
    info = info or filesystem.info(path)
    return InputFile(path, int(info["size"]), str(info.get("md5Hash") or info.get("crc32c") or info.get("generation")))


def _written_by_palate(files: list[InputFile]) -> set[str]:
    """Return the paths of the files that belong to a dataset, a model or scores, as the manifests among `files` say."""
    written = set()
    for folder, _, name in (file.path.rpartition("/") for file in files):
        for kind in (DATASET, MODEL, SCORES):
            if name == kind.manifest_name and (manifest := find_manifest(folder, kind)):
                written |= {f"{folder}/{name}", *(f"{folder}/{entry['path']}" for entry in manifest["files"])}
    return written


def _is_companion(name: str) -> bool:
    """Whether a file is one that tools and people leave beside their data, such as a README or a hidden file."""
    *folders, base = name.split("/")
    if any(folder.startswith((".", "_")) and "=" not in folder for folder in folders):  # `_year=2024` is a partition.
        return True
    if base.startswith((".", "~$")) or base in _DESCRIPTIONS:  # "~$" starts Excel's lock files.
        return True
    return bool(_COMPANION.fullmatch(base)) and not re.search(f"{_DATA_SUFFIX}$", base, re.IGNORECASE)
