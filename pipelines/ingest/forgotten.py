"""The flags --forget and --unforget, and leaving forgotten users out of the input.

A *forgotten* user has asked to be erased. A folder that Palate writes keeps a list of their ids' hashes, its *kept
list*, so that later commands leave them out too. Users are *unlisted* if they were forgotten and that list is lost.
"""

import argparse
import codecs
import re
from collections.abc import Mapping
from dataclasses import replace

import pyarrow as pa

from pipelines.ingest.cells import as_ids
from pipelines.ingest.records import Batch
from schemas import storage
from schemas.errors import UserError
from schemas.folder import Kind
from schemas.forgotten import FORGOTTEN_FILE, ForgottenUsers, may_name_the_unlisted

_EVERYONE = "all"


def add_forget_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("erasure").add_argument
    add("--forget", metavar="FILE", help="users to leave out, one id a line, now and in every later command here")
    add("--unforget", metavar="FILE|all", help="forgotten users who may come back")


def forgotten_users(flags: argparse.Namespace, folders: Mapping[str, Kind]) -> ForgottenUsers:
    """Return the users to leave out: those that the folders remember, plus --forget, less --unforget.

    `folders` has each folder's kind, by its path.
    """
    forgotten = ForgottenUsers() if flags.unforget == _EVERYONE else ForgottenUsers.kept_in(folders)
    if flags.unforget not in (None, _EVERYONE):
        forgotten = forgotten.lifting(read_user_ids(flags.unforget))
    if is_kept_list(flags.forget):
        return forgotten | _read_kept_list(flags.forget)
    users = read_user_ids(flags.forget)
    # If the file could name all those whose list is lost, it is taken to replace that list.
    if forgotten.unlisted and all(may_name_the_unlisted(users, path, kind) for path, kind in folders.items()):
        forgotten = replace(forgotten, unlisted=0)
    return forgotten.adding(users)


def _read_kept_list(path: str) -> ForgottenUsers:
    """Read another folder's list of forgotten users, which holds hashes and not ids."""
    try:
        return ForgottenUsers.from_bytes(storage.read_bytes(storage.absolute(path)))
    except (ValueError, KeyError):
        raise UserError(f"{path} is damaged. Give --forget a text file with one user id a line.") from None


def is_kept_list(path: str | None) -> bool:
    """Whether --forget names another folder's hashes, in place of ids."""
    return path is not None and storage.absolute(path).endswith(f"/{FORGOTTEN_FILE}")


def read_user_ids(path: str | None) -> list[str]:
    """Read a file with one user id a line. The result is distinct, sorted, and tidied as reviews' ids are."""
    if path is None:
        return []
    with storage.open_binary(storage.absolute(path)) as file:
        data = file.read()
    try:  # PowerShell's `>` writes UTF-16.
        text = data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeError:
        raise UserError(f"{path} is not UTF-8 text. Give a text file with one user id a line.") from None
    return sorted(set(as_ids(pa.array(re.split("[\r\n]", text), pa.string())).drop_null().to_pylist()))


def without_users(batch: Batch, forgotten: ForgottenUsers) -> Batch:
    """Drop the forgotten users' rows from a batch, and blank the raw text of its rejects."""
    if not forgotten:
        return batch
    records = forgotten.left_out_of(batch.records)
    # An unreadable row may be one of theirs, so none is stored or shown.
    rejects = batch.rejects.drop_columns("raw").append_column("raw", pa.repeat("", len(batch.rejects)))
    return batch._replace(records=records, rejects=rejects, forgotten=len(batch.records) - len(records))
