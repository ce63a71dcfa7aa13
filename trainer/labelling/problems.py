"""Settling a dataset's problems: those that are kept or given, those that are new, and one classifier for them all.

The *sample* is the dataset's clauses that the sentence encoder has embedded.
"""

import contextlib
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from schemas.arrays import BoolArray
from schemas.folder import DamageError
from trainer.folder.reading import SAMPLE_FILE, ModelFolder
from trainer.labelling.embeddings import Embedded
from trainer.labelling.pool import DatasetPool, text_keys
from trainer.labelling.quotes import Quotes
from trainer.opinions.catalogue import shipped_catalogue
from trainer.opinions.classifier import ProblemClassifier
from trainer.opinions.classifier_fitting import fit_classifier
from trainer.opinions.discovery import Discovered, discover
from trainer.opinions.encoder import DEFAULT
from trainer.opinions.problem_file import MOST_PROBLEMS, Problem

HAD_PROBLEM = "had_problem"  # A column of the stored sample: whether any problem of this folder ever covered a clause.
_MOST_SEEN_BEFORE = 0.5


@dataclass(frozen=True)
class Coverage:
    """Which clauses of an earlier run's sample ever had a problem. So one that the user deleted is not found again."""

    keys: NDArray[np.uint64]  # [clauses]: the hashes of their texts
    had_problem: BoolArray  # [clauses]

    @classmethod
    def of(cls, earlier: ModelFolder | None) -> "Coverage":
        with contextlib.suppress(DamageError):
            if earlier and SAMPLE_FILE in earlier.files:
                table = earlier.read_table(SAMPLE_FILE, ["text_key", HAD_PROBLEM])
                return cls(table["text_key"].to_numpy(), table[HAD_PROBLEM].to_numpy())
        return cls(np.zeros(0, np.uint64), np.zeros(0, np.bool_))

    def covered(self, texts: list[str]) -> BoolArray:
        return np.isin(text_keys(texts), self.keys[self.had_problem])

    def knows_of(self, problem: Problem) -> bool:
        """Whether most of the problem's examples once had a problem, so that it is no new one."""
        return bool(problem.examples) and self.covered(list(problem.examples)).mean() > _MOST_SEEN_BEFORE


@dataclass(frozen=True)
class Settled:
    new: list[Problem]
    quotes: Quotes  # Who wrote the problems' names and examples.
    classifier: ProblemClassifier  # For the kept problems and then the new.
    had_problem: BoolArray  # [the sample's clauses]
    files: dict[str, pa.Table | bytes] = field(default_factory=dict)  # Further ones, for the MODEL.


def settle(
    kept: list[Problem],
    drawn: DatasetPool,
    embedded: Embedded,
    quotes: Quotes,
    coverage: Coverage,
    *,
    discovers: bool,
) -> Settled:
    """Add newly discovered problems to the `kept` ones, if it `discovers`, and fit a classifier for them all.

    A new name that quotes a review is recorded in `quotes` with its author, so that an erasure can find it, and with a
    *common name* to stand in for it then. So are the *loose* names, which are true of too few clauses for a headline.
    """
    sample, encoder = embedded.sample, embedded.encoder
    catalogue = shipped_catalogue() if encoder.name == DEFAULT else None  # Ready-made names, which suit only that one.
    found = discover(sample, encoder, kept, catalogue=catalogue, item_names=drawn.item_names) if discovers else []
    found = _distinct(found, kept, coverage)
    for discovered in found:
        if discovered.is_quoted:
            row_in_pool = sample.rows[discovered.name_row]  # Of the clause that the name quotes.
            author = drawn.user_ids(np.array([row_in_pool]))[0].as_py()
            quotes = quotes.with_name(discovered.problem.name, author, discovered.common_name)
    quotes = quotes.with_loose_names(discovered.problem.name for discovered in found if discovered.is_loose)
    new = [discovered.problem for discovered in found]
    classifier = fit_classifier([*kept, *new], sample, encoder, embedded.embedder)
    labels = classifier.label(sample.texts, sample.vectors, sample.tones)
    had_problem = labels.any(axis=1) | coverage.covered(sample.texts)
    return Settled(new, quotes, classifier, had_problem)


def _distinct(found: list[Discovered], kept: list[Problem], coverage: Coverage) -> list[Discovered]:
    """Return the found problems that are really new, as many as the file has room for.

    A repeated name is dropped, since two entries of one name would be read back as one problem.
    """
    names, distinct = {problem.name.casefold() for problem in kept}, []
    for discovered in found:
        if discovered.problem.name.casefold() not in names and not coverage.knows_of(discovered.problem):
            names.add(discovered.problem.name.casefold())
            distinct.append(discovered)
    return distinct[: MOST_PROBLEMS - len(kept)]
