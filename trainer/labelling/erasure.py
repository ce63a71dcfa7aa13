"""Taking forgotten users' words out of a model's problems."""

from dataclasses import replace

from schemas import storage
from schemas.dataset import Dataset
from schemas.forgotten import ForgottenUsers
from trainer.folder.reading import OPINIONS, PROBLEMS_FILE, QUOTES_FILE, ModelFolder
from trainer.labelling.problem_list import read_if_there
from trainer.labelling.quotes import Quotes
from trainer.opinions.classifier import NAMES_FILE, ProblemClassifier
from trainer.opinions.problem_file import Problem, format_problems, parse_problems


def without_their_words(folder: ModelFolder, forgotten: ForgottenUsers, dataset: Dataset | None) -> dict[str, bytes]:
    """The files that change. With the model's `dataset`, examples that were added since its last run are traced too."""
    if QUOTES_FILE not in folder.files:
        return {}
    path = storage.join(folder.path, PROBLEMS_FILE)
    listed = parse_problems(read_if_there(path) or b"", path)
    quotes = Quotes.of(folder)
    if dataset:
        quotes = replace(quotes, authors={**quotes.authors, **quotes.traced(listed, dataset).authors})
    quotes = quotes.forgetting(forgotten)
    files = {QUOTES_FILE: quotes.without_erased().to_bytes()}
    if (cleared := quotes.cleared(listed)) != listed:
        files[PROBLEMS_FILE] = format_problems(cleared).encode()
    if folder.has_problems:
        classifier = ProblemClassifier.restore(folder.read_opinions)
        names = [problem.name for problem in quotes.cleared(list(map(Problem, classifier.names)))]
        files[f"{OPINIONS}/{NAMES_FILE}"] = replace(classifier, names=names).files()[NAMES_FILE]
    return files
