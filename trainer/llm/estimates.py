"""Each problem's share of the reviews, and the classifier's accuracy, once a language model has labelled a sample."""

import json
from dataclasses import asdict, dataclass
from typing import Self

from schemas import storage
from trainer.folder.reading import OPINIONS, ModelFolder

ESTIMATES_FILE = f"{OPINIONS}/estimates.json"


@dataclass(frozen=True)
class ProblemEstimate:
    # The share of the dataset's reviews that state it, and a 95% interval. None if no random sample was read for it.
    share: float | None
    low: float | None
    high: float | None
    # The classifier's, by review and out of fold, with the language model as the judge.
    precision: float | None
    recall: float | None
    stated: int  # How many of the sample's reviews state it, as the language model says.
    flagged: int  # How many do, as the classifier says.


@dataclass(frozen=True)
class Estimates:
    """They describe the dataset that the model was made from, and no other."""

    model: str  # The language model.
    reviews: int  # In the dataset, without pasted copies.
    read: int  # Of the random sample.
    unread: int  # Those of it that a run with --llm would send: they lack an answer about some problem.
    problems: list[ProblemEstimate]  # In the order of the classifier's names.

    @classmethod
    def of(cls, folder: ModelFolder) -> Self | None:
        if ESTIMATES_FILE not in folder.files:
            return None
        stored = json.loads(folder.read_bytes(ESTIMATES_FILE))
        problems = [ProblemEstimate(**problem) for problem in stored.pop("problems")]
        return cls(**stored, problems=problems)

    @property
    def precision(self) -> float:
        """The classifier's precision over all problems together. `recall` is pooled likewise."""
        return self._hits / max(sum(problem.flagged for problem in self.problems), 1)

    @property
    def recall(self) -> float:
        return self._hits / max(sum(problem.stated for problem in self.problems), 1)

    @property
    def _hits(self) -> float:
        """The true positives of all problems, worked back from their recalls."""
        return sum((problem.recall or 0) * problem.stated for problem in self.problems)

    def to_bytes(self) -> bytes:
        return storage.json_bytes(asdict(self))
