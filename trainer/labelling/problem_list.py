"""A model's problems.toml. Palate writes it, the user may edit it, and it is kept so that months compare."""

from dataclasses import dataclass
from typing import Self

from schemas import storage
from schemas.cli import say
from schemas.digests import checksum
from schemas.errors import UserError
from schemas.folder import MODEL, find_manifest
from schemas.overlap import Sketch, is_mostly_earlier
from trainer.folder.reading import PROBLEMS_FILE, ModelFolder
from trainer.opinions.problem_file import MOST_BYTES, Problem, format_problems, parse_problems

GIVEN_INPUT = "the file of --problems"


@dataclass(frozen=True)
class ProblemList:
    """The problems file that a run starts from: the model's, or the one that --problems gives."""

    path: str  # Of the model's problems.toml.
    data: bytes | None  # The content of the file to go on from, if there is one.
    is_users: bool  # Whether the user gave it, or has ever edited it.
    is_given: bool  # Whether this run has --problems. Then no problem is added.
    inputs: dict[str, str | None]  # For the recipe: the digests of both files, as they were found.

    @classmethod
    def find(cls, model: str, flag: str | None, *, overwrite: bool) -> Self:
        """Read and check the problems.toml in the folder `model`, and the file of --problems, `flag`. Choose one.

        The user's edit of problems.toml outranks the --problems that made it, until that file changes too. It then
        replaces the edit only with `overwrite`.
        """
        path, manifest = storage.join(model, PROBLEMS_FILE), find_manifest(model, MODEL)
        on_disk = read_if_there(path)
        given = _read_given(flag) if flag else None
        inputs = {PROBLEMS_FILE: digest_of(on_disk), GIVEN_INPUT: digest_of(given)}

        last_inputs = manifest["recipes"]["opinions"]["inputs"] if manifest else {}  # The last run's `inputs`.
        was_edited_earlier = bool(manifest and manifest["problems_edited"])
        is_newly_edited = inputs[PROBLEMS_FILE] != last_inputs.get(PROBLEMS_FILE)
        is_edited = on_disk is not None and (was_edited_earlier or is_newly_edited)
        given_has_changed = inputs[GIVEN_INPUT] != last_inputs.get(GIVEN_INPUT)

        has_other_given = given is not None and given != on_disk
        if has_other_given and (on_disk is None or given_has_changed):
            if is_edited and not overwrite:
                raise UserError(f"{path} has your edits. Leave out --problems to use them, or add --overwrite.")
            return cls(path, given, is_users=True, is_given=True, inputs=inputs)
        if on_disk is not None:
            parse_problems(on_disk, path)  # Only to check it.
        return cls(path, on_disk, is_users=is_edited, is_given=given is not None, inputs=inputs)

    def kept(self, reviews: Sketch, earlier_reviews: Sketch) -> list[Problem] | None:
        """Return the file's problems, or None where they are to be found afresh.

        The user's always stay. Those that Palate found stay if the reviews are mostly the earlier run's, as judged by a
        sketch of each set.
        """
        if self.data is not None and (self.is_users or self.is_given or is_mostly_earlier(reviews, earlier_reviews)):
            return parse_problems(self.data, self.path)
        return None

    def extended(self, kept: list[Problem], new: list[Problem]) -> bytes:
        """Return the content of a problems file that lists `kept` and then `new`.

        Where it can, it appends to the present file, so that the user's lines stay as they are, comments and all.
        """
        if self.data is not None and kept == parse_problems(self.data, self.path):
            header = format_problems([])
            longer = self.data + format_problems(new).removeprefix(header).encode()
            try:
                if parse_problems(longer, self.path) == [*kept, *new]:
                    return longer
            except UserError:  # It is in another encoding, or lists its problems in one array.
                pass
        return format_problems([*kept, *new]).encode()


def digest_of(data: bytes | None) -> str | None:
    return None if data is None else checksum(data)


def read_if_there(path: str) -> bytes | None:
    try:
        return storage.read_bytes(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def _read_given(path: str) -> bytes:
    """Read and check the file of --problems. Of one that is too large, only enough is read to tell that."""
    if not storage.filesystem(path).isfile(storage.absolute(path)):
        raise UserError(f"--problems {path} is not a file. Give one like the {PROBLEMS_FILE} of a model.")
    with storage.open_binary(storage.absolute(path)) as file:
        data = file.read(MOST_BYTES + 1)
    parse_problems(data, path)
    return data


def warn_of_unlearnt_edits(folder: ModelFolder) -> None:
    """Tell the user if they have edited problems.toml since the model's classifier was fitted on it."""
    if not folder.has_problems:
        return
    path = storage.join(folder.path, PROBLEMS_FILE)
    on_disk = read_if_there(path)
    if on_disk is not None and digest_of(on_disk) != folder.manifest["recipes"]["opinions"]["inputs"][PROBLEMS_FILE]:
        say(f"warning: your edits of {path} do not count yet. To apply them, repeat the command that made the model.")
