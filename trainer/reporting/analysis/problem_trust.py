"""How often a review that is counted really has the problem, and how many that have it are missed."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

from trainer.folder.reading import ModelFolder
from trainer.llm.estimates import Estimates, ProblemEstimate
from trainer.reporting.analysis.evidence import Estimate
from trainer.reporting.analysis.left_out import LeftOut
from trainer.reporting.wording import counted

# Of discovered problems, by review: the means over the labelled corpora in docs/results.md.
BENCHMARK_PRECISION, BENCHMARK_RECALL = 0.6, 0.5


class Measured(NamedTuple):
    """One problem, against a language model's reading of a sample."""

    share: Estimate | None  # Corrected for the classifier's errors. None for other reviews than the model's.
    precision: float | None
    recall: float | None

    @classmethod
    def of(cls, problem: ProblemEstimate, *, is_trained_on: bool) -> Self:
        """The corrected share holds only for the reviews that the model `is_trained_on`, so others get none."""
        if not is_trained_on or problem.share is None or problem.low is None or problem.high is None:
            return cls(None, problem.precision, problem.recall)
        return cls(Estimate(problem.share, problem.low, problem.high), problem.precision, problem.recall)


@dataclass(frozen=True)
class ProblemTrust:
    precision: float = BENCHMARK_PRECISION
    recall: float = BENCHMARK_RECALL
    sample: int = 0  # The reviews that a language model read. With none, the figures are the benchmark's.
    measured: dict[int, Measured] = field(default_factory=dict)  # By the problem's number.
    is_of_other_reviews: bool = False  # The language model read those that the model was made from, and not these.
    is_all_read: bool = False  # Then no count is the classifier's.

    @classmethod
    def of(cls, folder: ModelFolder, *, is_trained_on: bool) -> Self | LeftOut:
        """Return what a language model's check of the counts measured, or the benchmark's figures if there was none.

        `is_trained_on` says that the report is of the reviews that the model was made from.
        """
        if not folder.problem_names:
            return LeftOut(folder.manifest["problems_warning"] or "No problem recurs often enough to be counted.")
        estimates = Estimates.of(folder)
        if estimates is None or estimates.read == 0:  # No language model has read any review.
            return cls()
        measured = [Measured.of(problem, is_trained_on=is_trained_on) for problem in estimates.problems]
        # `unread` counts the reviews of the sample that still lack an answer about some problem.
        covers_every_review = estimates.read == estimates.reviews and not estimates.unread
        return cls(
            precision=estimates.precision,
            recall=estimates.recall,
            sample=estimates.read,
            measured=dict(enumerate(measured)),
            is_of_other_reviews=not is_trained_on,
            is_all_read=is_trained_on and covers_every_review,
        )

    @property
    def is_measured(self) -> bool:
        return self.sample > 0

    def corrected_share(self, problem: int) -> Estimate | None:
        return self.measured[problem].share if problem in self.measured else None

    @property
    def text(self) -> str:
        """The sentences that tell the reader how far to trust the counts."""
        figures = (
            f"about {self.precision:.0%} of the reviews counted under a problem really had it, "
            f"and about {1 - self.recall:.0%} of the reviews that had it were missed"
        )
        if self.is_all_read:
            return "A language model read every review, and these are its counts. Its own mistakes were not measured."
        if self.is_measured:
            reviews = counted(self.sample, "earlier review" if self.is_of_other_reviews else "review")
            return f"Checked against {reviews} that a language model read, {figures}."
        return (
            f"The counts were not checked on these reviews. In Palate’s benchmark, on other reviews, {figures}. "
            "So a count says how often a problem was found, and the true number may be higher or lower."
        )
