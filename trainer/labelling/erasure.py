"""Taking forgotten users' words out of a model's problems, whose names and examples may quote their reviews.

`Quotes` records who wrote each such text. A text is *erased* once all its authors are forgotten, and problems are
*cleared* by taking the erased texts out of them. To *trace* a text is to look for its authors in a dataset.
"""

from dataclasses import replace
from typing import Any

from schemas import storage
from schemas.dataset import Dataset
from schemas.errors import UserError
from schemas.forgotten import ForgottenUsers
from trainer.folder.reading import OPINIONS, PROBLEM_NAMES, PROBLEMS_FILE, QUOTES_FILE, ModelFolder
from trainer.labelling.problem_list import digest_of, read_if_there
from trainer.labelling.quotes import Quotes
from trainer.opinions.problem_file import Problem, format_problems, parse_problems


def without_their_words(folder: ModelFolder, forgotten: ForgottenUsers, dataset: Dataset | None) -> dict[str, bytes]:
    """Return the new contents, by name, of the model's files that may quote the forgotten users.

    With the model's `dataset`, examples that the user added since its last run are traced to their authors too.
    """
    if QUOTES_FILE not in folder.files:
        return {}
    path = storage.join(folder.path, PROBLEMS_FILE)
    listed = parse_problems(read_if_there(path) or b"", path)
    quotes = _quotes_of(folder, listed, dataset).forgetting(forgotten)
    files = {QUOTES_FILE: quotes.without_erased().to_bytes()}
    if (cleared := quotes.cleared(listed)) != listed:
        files[PROBLEMS_FILE] = format_problems(cleared).encode()

    if not folder.has_problems:
        return files
    names_file = f"{OPINIONS}/{PROBLEM_NAMES}"  # The classifier's copy of the names.
    if folder.damage([names_file]):  # It cannot be cleared, so it is deleted. The next run makes it again.
        storage.remove([storage.join(folder.path, names_file)])
    else:
        name_only_problems = [Problem(name) for name in folder.problem_names]
        names = [problem.name for problem in quotes.cleared(name_only_problems)]
        files[names_file] = storage.json_bytes({"names": names})
    return files


def _quotes_of(folder: ModelFolder, listed: list[Problem], dataset: Dataset | None) -> Quotes:
    """Return who wrote the problems' texts: as the model recorded it, completed or rebuilt from the `dataset`."""
    quotes = Quotes.kept_in(folder.path)
    if quotes is None and dataset:  # The record is lost.
        quotes = Quotes.retraced(listed, dataset)
    if quotes is None:
        raise UserError(
            f"In {folder.path}, {QUOTES_FILE} is missing or damaged, so the problems' examples cannot be traced to "
            "their authors. Run `palate run --overwrite` without --forget first, which mends that."
        )
    if dataset:  # The user may have added examples since. Texts that are no longer listed stay on record too.
        quotes = replace(quotes, authors={**quotes.authors, **quotes.traced(listed, dataset).authors})
    return quotes


def recipes_after_rewriting(folder: ModelFolder, problems: bytes) -> dict[str, Any]:
    """Return the manifest's "recipes" for after an erasure has rewritten problems.toml as `problems`.

    A recipe holds that file's digest, by which the next run sees whether the user edited it. An erasure's change must
    not pass for an edit, which would keep the file for good. So the digest is updated, unless the user had edited it.
    """
    recipes = dict(folder.manifest["recipes"])
    inputs = recipes["opinions"]["inputs"]
    on_disk = read_if_there(storage.join(folder.path, PROBLEMS_FILE))
    is_unedited = digest_of(on_disk) == inputs[PROBLEMS_FILE]
    if is_unedited:
        recipes["opinions"] = recipes["opinions"] | {"inputs": inputs | {PROBLEMS_FILE: digest_of(problems)}}
    return recipes
