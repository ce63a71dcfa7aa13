"""The errors that commands report in a line or two, without a traceback."""


class UserError(Exception):
    """A mistake that the user can mend. The message names the cause and the fix."""


class FlagNeededError(UserError):
    """A flag would mend it, so the command is shown again with that flag."""

    def __init__(self, message: str, flag: str | None = None, value: str = "") -> None:
        super().__init__(message)
        self.flag, self.value = flag, value


class StorageError(OSError):
    """Cloud Storage failed or refused. It says nothing of the file."""


class CountMismatchError(RuntimeError):
    """Rows went missing, or were doubled, between two stages of a pipeline."""
