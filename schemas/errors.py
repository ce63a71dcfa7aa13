"""The errors that commands report in a line or two, without a traceback."""

import errno
import os
import re
import tempfile

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_NUMPY_NO_ROOM = re.compile(r"\d+ requested and \d+ written|Not enough free space")  # These come with no errno.


class UserError(Exception):
    """A mistake that the user can mend. The message names the cause and the fix."""


class FlagNeededError(UserError):
    """A flag would mend it, so the command is shown again with that flag, once for each value to choose from."""

    def __init__(self, cause: str, advice: str = "", flag: str | None = None, *values: str) -> None:
        super().__init__(f"{cause} {advice}".rstrip())
        self.cause, self.flag, self.values = cause, flag, values


class StorageError(OSError):
    """Cloud Storage failed or refused. It says nothing of the file."""


class CountMismatchError(RuntimeError):
    """Rows went missing, or were doubled, between two stages of a pipeline."""


def describe_error(error: BaseException) -> str:
    """The error's own message, unless it is a full disk's, which names no fix and often no file."""
    if not isinstance(error, OSError):
        return str(error)
    is_disk_full = error.errno in _NO_ROOM or _NUMPY_NO_ROOM.match(str(error))
    if not is_disk_full:
        return str(error)
    folder = tempfile.tempdir or os.environ.get("TMPDIR", "/tmp")  # gettempdir() fails where every disk is full.
    # `storage` names the file of each write that fails, so one with no name is a temporary file's.
    if error.filename is None or str(error.filename).startswith(os.path.join(folder, "palate-")):
        return (
            f"Cannot write in the temporary folder {folder}: {error.strerror or error}. "
            "Make room there, or set TMPDIR to a folder with more, and run the command again."
        )
    return f"Cannot write {error.filename}: {error.strerror}. Make room on its disk, or choose another --output."
