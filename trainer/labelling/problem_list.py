"""A model's problems.toml. Palate writes it, the user may edit it, and it is kept so that months compare."""

from dataclasses import dataclass
from typing import Self

from schemas import storage
from schemas.digests import checksum
from schemas.errors import UserError
from schemas.folder import MODEL, find_manifest
from schemas.overlap import Sketch, is_mostly_earlier
from trainer.folder.reading import PROBLEMS_FILE
from trainer.opinions.problem_file import MOST_BYTES, Problem, format_problems, parse_problems

GIVEN_INPUT = "the file of --problems"


@dataclass(frozen=True)
class ProblemList:
    """Making one reads and checks both files."""

    path: str
    data: bytes | None  # The file to go on from, if there is one.
    is_users: bool  # Whether they gave it, or have ever edited it.
    is_given: bool  # Then no problem is added to it.
    inputs: dict[str, str | None]  # For the recipe: the files as they were found.

    @classmethod
    def find(cls, model: str, flag: str | None, *, overwrite: bool) -> Self:
        """An edit outranks the --problems that made the file, until that one changes too."""
        path, manifest = storage.join(model, PROBLEMS_FILE), find_manifest(model, MODEL)
        used = manifest["recipes"]["opinions"]["inputs"] if manifest else {}
        present, given = read_if_there(path), _read_given(flag) if flag else None
        inputs = {PROBLEMS_FILE: digest_of(present), GIVEN_INPUT: digest_of(given)}
        is_edited = present is not None and inputs[PROBLEMS_FILE] != used.get(PROBLEMS_FILE)
        is_edited |= present is not None and bool(manifest and manifest["problems_edited"])
        if given is not None and given != present and (present is None or inputs[GIVEN_INPUT] != used.get(GIVEN_INPUT)):
            if is_edited and not overwrite:
                raise UserError(f"{path} has your edits. Leave out --problems to use them, or add --overwrite.")
            return cls(path, given, is_users=True, is_given=True, inputs=inputs)
        if present is not None:
            parse_problems(present, path)
        return cls(path, present, is_edited, is_given=given is not None, inputs=inputs)

    def kept(self, reviews: Sketch, earlier_reviews: Sketch) -> list[Problem] | None:
        """None where the problems are to be found afresh."""
        if self.data is not None and (self.is_users or self.is_given or is_mostly_earlier(reviews, earlier_reviews)):
            return parse_problems(self.data, self.path)
        return None

    def extended(self, kept: list[Problem], new: list[Problem]) -> bytes:
        """The user's own lines stay as they are, comments and all, wherever the file can take more."""
        if self.data is not None and kept == parse_problems(self.data, self.path):
            longer = self.data + format_problems(new).removeprefix(format_problems([])).encode()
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
    if not storage.filesystem(path).isfile(storage.absolute(path)):
        raise UserError(f"--problems {path} is not a file. Give one like the {PROBLEMS_FILE} of a model.")
    with storage.open_binary(storage.absolute(path)) as file:
        data = file.read(MOST_BYTES + 1)
    parse_problems(data, path)
    return data
