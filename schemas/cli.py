"""What every command shares: strict flags, and exit status 2 for a user's mistake."""

import argparse
import atexit
import contextlib
import gc
import io
import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NoReturn

from schemas import spinning
from schemas.errors import FlagNeededError, UserError, describe_error


class Parser(argparse.ArgumentParser):
    """Refuses abbreviated flags, and reports a bad one in a line instead of a page of usage."""

    def __init__(self, prog: str, description: str | None = None) -> None:
        super().__init__(prog=prog, description=description, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. --help lists the flags.")


def positive_int(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at least 1")
    return int(text)


def fraction(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= float(text) < 1:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of at least 0 and below 1")


def say(message: str) -> None:
    """Progress goes to stderr, which leaves stdout to the results."""
    print(message, file=sys.stderr, flush=True)


def exit_status(main: Callable[[Sequence[str]], object], argv: Sequence[str] | None = None) -> int:
    """Run a command's `main`, and return its exit status. A failure that is not a bug becomes a message.

    Without `argv`, the arguments are the process's own, and so the whole process may be tuned for speed.
    """
    if argv is None:
        _spare_imports_from_collection()
        spinning.limit_spinning_when_busy()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A terminal may lack a review's characters.
    try:
        main(sys.argv[1:] if argv is None else argv)
    except (UserError, OSError) as error:
        say(f"error: {describe_error(error)}")
        if isinstance(error, FlagNeededError) and error.flag:
            for value in error.values:
                say(f"  {_command_with(error.flag, value, argv)}")
        return 2
    except KeyboardInterrupt:
        say("interrupted")
        return 130  # As a shell reports Ctrl-C.
    return 0


def _spare_imports_from_collection() -> None:
    """Make full garbage collections rare, and skip the one at exit.

    Beam and PyTorch make a million objects that never die, and each full collection walks them all.
    """
    young, middle, _ = gc.get_threshold()
    middle_collections_per_full_one = 1000  # Python's default is 10.
    gc.set_threshold(young, middle, middle_collections_per_full_one)
    atexit.register(gc.freeze)


def _command_with(flag: str, value: str, argv: Sequence[str] | None) -> str:
    """Return the command as it was typed, with a new value for one flag. Given `argv`, "..." is the program."""
    typed = sys.orig_argv if sys.argv[0].endswith(".py") else sys.argv  # With `python -m`, or as `palate`.
    words = list(typed if argv is None else ["...", *argv])
    command = []
    for previous, word in pairwise(["", *words]):
        # The flag is dropped where it was given already, as `--flag value` or as `--flag=value`.
        is_old_setting = word == flag or previous == flag or word.startswith(f"{flag}=")
        if not is_old_setting:
            command.append(word)
    command += [flag, value]
    return subprocess.list2cmdline(command) if os.name == "nt" else shlex.join(command)
