"""Deciding a dataset's problems, and fitting their classifier, where a language model labels a sample of its reviews.

A *reading* is the language model's labels of one review. It may be new, or stored by an earlier run. Its
`is_asked` says which problems there is an answer about. `readings` are of the random sample of reviews, and
`read_before` of other reviews that earlier runs had read. `embedded.sample` is another thing: the clauses that the
sentence encoder embedded.
"""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from schemas.cli import say
from schemas.dataset import Dataset
from schemas.folder import DamageError
from schemas.overlap import Sketch
from trainer.data.person_names import NameFilter
from trainer.folder.reading import ModelFolder
from trainer.labelling.embeddings import Embedded
from trainer.labelling.problems import Settled
from trainer.labelling.quotes import Quotes
from trainer.llm.estimates import ESTIMATES_FILE, Estimates
from trainer.llm.examples import with_examples
from trainer.llm.labels import LABELS_FILE, Reading, labels_table
from trainer.llm.learning import Learner
from trainer.llm.lists import find_reworded
from trainer.llm.survey import Survey
from trainer.opinions.classifier import ProblemClassifier
from trainer.opinions.classifier_fitting import Labelled, fit_classifier
from trainer.opinions.problem_file import Problem


@dataclass(frozen=True)
class LlmSettling:
    survey: Survey  # It asks the language model, and keeps the answers.
    dataset: Dataset
    embedded: Embedded
    earlier: ModelFolder | None  # The model that an earlier run left in the folder.

    def settle(self, kept: list[Problem] | None, quotes: Quotes, sketch: Sketch) -> Settled | None:
        """Have the sample labelled, teach the classifier from that, and estimate each problem's share of the reviews.

        With no `kept` problems, the language model first proposes some. `sketch` identifies the dataset's reviews.
        Returns None if there are no problems, or if no review has been read for them.
        """
        embedder, sample = self.embedded.embedder, self.embedded.sample
        problems = kept
        if problems is None:
            problems = self.survey.proposal(embedder, sketch, replacing=self._earlier_run_with_llm())
        if not problems:
            return None
        reworded = self._reworded(kept or [])
        readings, read_before = self.survey.read(problems, reworded)
        if not any(reading.is_asked.any() for reading in (*readings, *read_before)):
            return None
        if kept is None:  # Proposed problems are bare names, which take their examples from the labels.
            problems = with_examples(problems, readings, embedder)
            readings, read_before = self.survey.stored_readings(problems, reworded)
            quotes = self._with_names(quotes, problems)

        classifier, files = self._learn(problems, readings, read_before)
        had_problem = np.asarray(classifier.label(sample.texts, sample.vectors).any(axis=1))
        # A loose name is one that is true of too few of its clauses. The classifier has now learnt what each means.
        quotes = replace(quotes, loose_names=frozenset())
        new = problems if kept is None else []
        return Settled(new, quotes, classifier, had_problem, files)

    def _learn(
        self, problems: list[Problem], readings: list[Reading], read_before: list[Reading]
    ) -> tuple[ProblemClassifier, dict[str, pa.Table | bytes]]:
        """Return a classifier taught by the readings, and the model's files of their labels and of the estimates."""
        draw = self.survey.draw  # `further` are more random reviews for the classifier, and `population` counts all.
        learner = Learner(problems, self._fit, self.embedded.embedder)
        classifier, problem_estimates = learner.learn(readings, read_before, draw.further, draw.population)
        estimates = Estimates(
            model=self.survey.sent_lists.model,
            reviews=draw.population,
            read=sum(bool(reading.is_asked.any()) for reading in readings),
            unread=sum(not reading.is_asked.all() for reading in readings),
            problems=problem_estimates,
        )
        _announce(estimates, [*readings, *read_before])
        return classifier, {ESTIMATES_FILE: estimates.to_bytes(), LABELS_FILE: labels_table([*readings, *read_before])}

    def _fit(self, problems: Sequence[Problem], labelled: Labelled) -> ProblemClassifier:
        return fit_classifier(problems, self.embedded.sample, self.embedded.encoder, self.embedded.embedder, labelled)

    def _earlier_run_with_llm(self) -> str | None:
        """Return the id of the run that made the earlier model, if a language model read for it."""
        return self.earlier.manifest["run"] if self.earlier and ESTIMATES_FILE in self.earlier.files else None

    def _reworded(self, problems: Sequence[Problem]) -> dict[str, str]:
        """Return the problems that the user has only reworded since the earlier model, as `find_reworded` does."""
        with contextlib.suppress(DamageError):
            if self.earlier and self.earlier.has_problems:
                old_names = ProblemClassifier.restore(self.earlier.read_opinions).names
                return find_reworded(old_names, [problem.name for problem in problems], self.embedded.encoder)
        return {}

    def _with_names(self, quotes: Quotes, problems: Sequence[Problem]) -> Quotes:
        """Record proposed names in `quotes`. One that may name a person is traced like a quote, and not shared."""
        sample = self.embedded.sample
        names = NameFilter.fit(pa.array(sample.texts, pa.string()), sample.authors, self.dataset.languages)
        return quotes.with_proposed({problem.name: names.is_safe(problem.name) for problem in problems}, self.dataset)


def _announce(estimates: Estimates, readings: Sequence[Reading]) -> None:
    """Tell the user how many reviews were read, and how many problems' shares could not be corrected."""
    read = sum(bool(reading.is_asked.any()) for reading in readings)
    say(f"{estimates.model} has read {read:,} of the {estimates.reviews:,} reviews. The classifier learnt from those.")
    if uncorrected := sum(problem.share is None for problem in estimates.problems):
        say(
            f"The shares of {uncorrected:,} of the {len(estimates.problems):,} problems are not corrected, as reviews "
            "or problems have come since. A run with --llm reads what is new."
        )
