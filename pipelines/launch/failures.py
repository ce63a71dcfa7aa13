"""Telling a user's mistake from a bug, in what a runner reports of a failed job."""

import builtins
import contextlib
import re
from collections.abc import Iterator

from schemas.errors import FlagNeededError, UserError
from schemas.output import Output

# Between processes an exception travels as the text of its traceback, with the step's name appended.
_RAISED = re.compile(
    r"""(?:^|:\ )([\w.]+Error):\ (?![\w.]+Error:\ |Traceback\ |Pipeline\ )  # The innermost of "A: B: message".
        ((?:(?!^Traceback\ ).)*?)\ \[while\ running\ '""",
    re.MULTILINE | re.DOTALL | re.VERBOSE,
)
# As in "Say which with --flag a or --flag b, ...".
_SUGGESTED_FLAG = re.compile(r"(?:with|or) (--\w+) (\w+)(?=,| or )")


@contextlib.contextmanager
def explained(output: Output) -> Iterator[None]:
    """Within the block, raise a worker's UserError or OSError again as a short UserError. A bug keeps its traceback.

    A runner reports a worker's exception only as text, so its class and message are read from that.
    """
    try:
        yield
    except Exception as error:
        if str(error).startswith("KeyboardInterrupt [while running"):  # Beam wraps one that lands in a step.
            raise KeyboardInterrupt from None
        with contextlib.suppress(OSError):
            # If another run has taken the output folder, this raises to say so. The error would name some missing file.
            output.check_claim()
        for name, message in _RAISED.findall(f"{type(error).__name__}: {error}"):
            kind = name.rpartition(".")[2]
            if kind == FlagNeededError.__name__:
                raise _with_suggested_flag(message) from None
            is_os_error = issubclass(getattr(builtins, kind, object), OSError)
            if kind in _names_of(UserError) or is_os_error:
                raise UserError(message) from None
        raise


def _names_of(error: type[Exception]) -> set[str]:
    """Return the names of an exception class and of all its subclasses."""
    return {error.__name__}.union(*map(_names_of, error.__subclasses__()))


def _with_suggested_flag(message: str) -> FlagNeededError:
    """Rebuild a worker's FlagNeededError. Only its text came back, so the flag is read from that."""
    suggestions = _SUGGESTED_FLAG.findall(message)  # (flag, value) pairs, all of one flag.
    flag = suggestions[0][0] if suggestions else None
    values = [value for _, value in suggestions]
    no_advice = ""  # The message holds it already.
    return FlagNeededError(message, no_advice, flag, *values)
