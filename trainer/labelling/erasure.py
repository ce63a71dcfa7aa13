"""Taking forgotten users' words out of a model's problems."""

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
    """The files that change. With the model's `dataset`, examples that were added since its last run are traced too."""
    if QUOTES_FILE not in folder.files:
        return {}
    path = storage.join(folder.path, PROBLEMS_FILE)
    listed = parse_problems(read_if_there(path) or b"", path)
    quotes = Quotes.kept_in(folder.path) or (dataset and Quotes.retraced(listed, dataset))
    if not quotes:
        raise UserError(
            f"In {folder.path}, {QUOTES_FILE} is missing or damaged, so the problems' examples cannot be traced to "
            "their authors. Run `palate run --overwrite` without --forget first, which mends that."
        )
    if dataset:
        quotes = replace(quotes, authors={**quotes.authors, **quotes.traced(listed, dataset).authors})
    quotes = quotes.forgetting(forgotten)
    files = {QUOTES_FILE: quotes.without_erased().to_bytes()}
    if (cleared := quotes.cleared(listed)) != listed:
        files[PROBLEMS_FILE] = format_problems(cleared).encode()
    names_file = f"{OPINIONS}/{PROBLEM_NAMES}"
    if folder.has_problems and folder.damage([names_file]):
        storage.remove([storage.join(folder.path, names_file)])  # The next run makes it again.
    elif folder.has_problems:
        names = [problem.name for problem in quotes.cleared(list(map(Problem, folder.problem_names)))]
        files[names_file] = storage.json_bytes({"names": names})
    return files


def recipes_after_rewriting(folder: ModelFolder, problems: bytes) -> dict[str, Any]:
    """The manifest's. An erasure's change to problems.toml must not pass for an edit, which would keep it for good."""
    recipes = dict(folder.manifest["recipes"])
    inputs = recipes["opinions"]["inputs"]
    if inputs[PROBLEMS_FILE] == digest_of(read_if_there(storage.join(folder.path, PROBLEMS_FILE))):
        recipes["opinions"] = recipes["opinions"] | {"inputs": inputs | {PROBLEMS_FILE: digest_of(problems)}}
    return recipes
