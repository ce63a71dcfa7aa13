"""Files by path, local or `gs://`. A write appears whole or not at all, and every failure is an OSError."""

import contextlib
import functools
import gzip
import json
import logging
import os
import sys
import urllib.request
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any, TypeVar, cast

import fsspec
from fsspec.core import strip_protocol
from fsspec.spec import AbstractBufferedFile

from schemas.errors import StorageError, UserError

T = TypeVar("T")
Result = TypeVar("Result")
_GONE = (FileNotFoundError, NotADirectoryError)
_FEWEST_THREADS, _MOST_THREADS, _ITEMS_PER_EXTRA_THREAD = 4, 64, 100  # Of `for_each`, on GCS.


def is_remote(path: str) -> bool:
    return "://" in path


def absolute(path: str) -> str:
    """The form of a path that means the same in every process, with forward slashes on Windows too."""
    return path.rstrip("/") if is_remote(path) else os.path.abspath(os.path.expanduser(path)).replace(os.sep, "/")


def join(folder: str, *names: str) -> str:
    return "/".join([folder.rstrip("/"), *names])


def filesystem(path: str, billing_project: str | None = None, **options: Any) -> fsspec.AbstractFileSystem:
    """Return fsspec's file system for a path. `billing_project` pays for reading a requester-pays bucket."""
    if not is_remote(path):
        return fsspec.filesystem("file", auto_mkdir=True)
    if not path.startswith("gs://"):
        raise UserError(f"{path} is neither a local path nor a gs:// one.")
    proxied = bool(urllib.request.getproxies().keys() & {"http", "https"})
    # Other processes write to the same folders, so a cached listing would be stale.
    return _gcs_class()(proxied, use_listings_cache=False, requester_pays=billing_project or False, **options)


@functools.cache
def _gcs_class() -> type[fsspec.AbstractFileSystem]:
    """Return gcsfs's file system, with time-outs and with errors that name their fix.

    The class is made on first use, because importing gcsfs takes most of a second.
    """
    import aiohttp
    from gcsfs.core import GCSFileSystem
    from gcsfs.retry import HttpError
    from google.auth.exceptions import GoogleAuthError

    logging.getLogger("gcsfs").setLevel(logging.CRITICAL)  # It logs a traceback for each error that it raises.

    class Gcs(GCSFileSystem):
        def __init__(self, proxied: bool, unpack: bool = True, **options: Any) -> None:
            """`proxied` says that the environment names a proxy. Without `unpack`, gzipped replies stay so.

            `options` hold the user's settings too, from FSSPEC_GS or fsspec's files, and those win.
            """
            # aiohttp reads HTTPS_PROXY only with `trust_env`. It also sends ~/.netrc's logins, so it is not always on.
            session = {"trust_env": proxied, **(options.pop("session_kwargs", None) or {}), "auto_decompress": unpack}
            # gcsfs would wait for ever on a stalled connection. A time-out is retried.
            timeout = session.get("timeout", aiohttp.ClientTimeout(sock_connect=30, sock_read=300))
            options.setdefault("requests_timeout", timeout)
            super().__init__(session_kwargs=session, **options)

        async def _call(self, method: str, path: str, *args: Any, **kwargs: Any) -> Any:
            """Make one of gcsfs's requests, and turn its failure into an OSError that names the fix."""
            try:
                return await super()._call(method, path, *args, **kwargs)
            except FileNotFoundError:
                if path == "b/{}/o":  # A listing, whose error would give only its URL.
                    raise FileNotFoundError(f"The bucket gs://{args[0]} does not exist.") from None
                raise
            except (HttpError, GoogleAuthError, aiohttp.ClientError, OSError, ValueError) as error:
                code = getattr(error, "code", None)
                if code == 416 or isinstance(error, FileExistsError):  # 416 is a read past the end: gcsfs handles it.
                    raise
                if "requester pays" in str(error).lower() and not self.requester_pays:
                    raise StorageError(
                        "The bucket is a requester pays bucket. To read --input or --history from it, name the "
                        "project that pays with --billing_project PROJECT. Everything else needs another bucket."
                    ) from None
                signed_out = code == 401 or isinstance(error, GoogleAuthError)
                fix = " Sign in with `gcloud auth application-default login`." if signed_out else ""
                raise StorageError(f"A request to Cloud Storage failed: {str(error) or repr(error)}.{fix}") from None

    return Gcs


def exists(path: str) -> bool:
    return bool(filesystem(path).exists(path)) if is_remote(path) else os.path.lexists(path)


def existing(path: str, names: Iterable[str]) -> list[str]:
    """Return those of the file names that exist in the folder."""
    return [name for name in sorted(names) if not name.endswith("/") and exists(join(path, name))]


def list_files(folder: str) -> dict[str, int]:
    """The size of every file below a folder, by its name relative to that folder."""
    store = filesystem(folder)
    sizes = {}  # By whole path.
    prefix = strip_protocol(folder).rstrip("/") + "/"
    if is_remote(folder):
        with contextlib.suppress(FileNotFoundError):
            sizes = {name: info["size"] for name, info in store.find(folder, detail=True).items()}
    else:
        for parent, _, names in os.walk(prefix):
            for path in (Path(parent, name) for name in names):
                # Another process may delete a file meanwhile. fsspec would then leave out the whole folder.
                with contextlib.suppress(*_GONE):
                    sizes[path.as_posix()] = path.stat().st_size
    # On GCS, the listing may also hold an object with the folder's own name, and placeholders for subfolders.
    return {
        name.removeprefix(prefix): size
        for name, size in sorted(sizes.items())
        if name.startswith(prefix) and not name.endswith("/")
    }


def list_names(folder: str) -> list[str]:
    """The files and folders right below a folder."""
    try:
        paths = filesystem(folder).ls(folder, detail=False) if is_remote(folder) else os.listdir(folder)
    except _GONE:
        return []
    return sorted({path.rstrip("/").rpartition("/")[2] for path in paths})


def open_stored(path: str, block_bytes: int = 4 << 20, billing_project: str | None = None) -> IO[bytes]:
    """Open a file to read its bytes as they are stored, even if gzipped. A remote read fetches `block_bytes` ahead."""
    if not is_remote(path):
        return open(path, "rb")
    # An object with `Content-Encoding: gzip` reports its compressed size, so it would be cut short if aiohttp unpacked
    # it. The size is asked of a client that does unpack, since GCS compresses its JSON replies too.
    size = filesystem(path, billing_project).size(path)
    media = filesystem(path, billing_project, unpack=False)
    return cast(IO[bytes], AbstractBufferedFile(media, path, "rb", block_bytes, cache_type="readahead", size=size))


@contextlib.contextmanager
def open_binary(path: str) -> Iterator[IO[bytes]]:
    """Open a file to read its original bytes. One that `gsutil cp -z` gzipped on upload is unpacked."""
    is_packed = is_remote(path) and filesystem(path).info(path).get("contentEncoding") == "gzip"
    with open_stored(path) as stored:
        yield cast(IO[bytes], gzip.GzipFile(fileobj=stored)) if is_packed else stored


def read_bytes(path: str) -> bytes:
    try:
        data: bytes = filesystem(path).cat_file(path)
    except FileNotFoundError:
        raise FileNotFoundError(f"{path} does not exist.") from None
    return data


def write_bytes(path: str, data: bytes) -> None:
    """Write a file whole or not at all. A local one is written under a temporary name, and then renamed."""
    if is_remote(path):
        try:
            filesystem(path).pipe_file(path, data)  # An object appears only once its upload ends.
        except FileNotFoundError:
            raise FileNotFoundError(f"The bucket gs://{path.split('/')[2]} does not exist.") from None
        return
    attempt = f"{path}.{uuid.uuid4().hex}.attempt"
    try:
        filesystem(path).pipe_file(attempt, data)
        os.replace(attempt, path)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, path) from None  # A full disk's error names no file.
    finally:
        remove([attempt])


def json_bytes(value: Any) -> bytes:
    return (json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n").encode()


def read_json(path: str) -> Any:
    return json.loads(read_bytes(path))


def write_json(path: str, value: Any) -> None:
    write_bytes(path, json_bytes(value))


def promote(source: str, target: str) -> None:
    """Put a finished file in its place. On GCS the source stays, for its folder's owner to remove."""
    if is_remote(source):
        filesystem(source).cp_file(source, target)
    else:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        os.replace(source, target)


def for_each(action: Callable[[T], Result], items: Iterable[T], *, near: str) -> list[Result]:
    """Return `action` of each item. If the path `near` is on GCS, where each waits for a reply, many run at once."""
    items = list(items)
    if not is_remote(near) or len(items) < _FEWEST_THREADS:
        return [action(item) for item in items]
    threads = min(_FEWEST_THREADS + len(items) // _ITEMS_PER_EXTRA_THREAD, _MOST_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(action, items))


def remove(paths: Iterable[str]) -> None:
    def remove_one(path: str) -> None:
        with contextlib.suppress(*_GONE):
            filesystem(path).rm_file(path)

    if paths := list(paths):
        for_each(remove_one, paths, near=paths[0])


def remove_folder(folder: str) -> None:
    remove(join(folder, name) for name in list_files(folder))
    if not is_remote(folder):
        remove_empty(emptied for emptied, _, _ in os.walk(folder, topdown=False))


def remove_empty(folders: Iterable[str]) -> None:
    for folder in folders:
        if not is_remote(folder):
            with contextlib.suppress(OSError):
                os.rmdir(folder)


@contextlib.contextmanager
def locked(folder: str) -> Iterator[bool]:
    """Hold an exclusive lock on a folder, or stop if another run has it. Yield whether there is a lock.

    There is none on GCS, on Windows and on some network disks. Folders that were made for it go again if they stay
    empty.
    """
    if is_remote(folder):
        yield False
        return
    made = [str(path) for path in (Path(folder), *Path(folder).parents) if not path.exists()]
    os.makedirs(folder, exist_ok=True)
    with contextlib.ExitStack() as stack:
        is_locked = False
        if sys.platform != "win32":
            import fcntl

            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                is_locked = True
            except BlockingIOError:
                raise UserError(f"Another run is writing {folder}. Wait for it, or choose another --output.") from None
            except OSError:  # This disk has no locks.
                pass
        stack.callback(remove_empty, made)
        yield is_locked
