"""How often a review that is counted really has the problem, and how many that have it are missed."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

from trainer.folder.reading import ModelFolder
from trainer.reporting.analysis.evidence import Estimate
from trainer.reporting.analysis.ledger import LeftOut
from trainer.reporting.wording import counted

# Of discovered problems, by review: the means over the labelled corpora in docs/results.md.
BENCHMARK_PRECISION, BENCHMARK_RECALL = 0.7, 0.5


class Measured(NamedTuple):
    """One problem, against a language model's reading of a sample."""

    share: Estimate | None  # Corrected for the classifier's errors. None for other reviews than the model's.
    precision: float | None
    recall: float | None


@dataclass(frozen=True)
class ProblemTrust:
    precision: float = BENCHMARK_PRECISION
    recall: float = BENCHMARK_RECALL
    sample: int = 0  # The reviews that a language model read. With none, the figures are the benchmark's.
    measured: dict[int, Measured] = field(default_factory=dict)  # By the problem's number.

    @classmethod
    def of(cls, folder: ModelFolder, *, is_trained_on: bool) -> Self | LeftOut:
        """`is_trained_on` says that the report is of the reviews that the model was made from."""
        if not folder.problem_names:
            return LeftOut(folder.manifest["problems_warning"] or "No problem recurs often enough to be counted.")
        return cls()

    @property
    def is_measured(self) -> bool:
        return self.sample > 0

    def corrected_share(self, problem: int) -> Estimate | None:
        return self.measured[problem].share if problem in self.measured else None

    @property
    def text(self) -> str:
        figures = (
            f"about {self.precision:.0%} of the reviews counted under a problem really had it, "
            f"and about {1 - self.recall:.0%} of the reviews that had it were missed"
        )
        if self.is_measured:
            return f"Checked against {counted(self.sample, 'review')} that a language model read, {figures}."
        return (
            f"The counts were not checked on these reviews. In Palate’s benchmark, on other reviews, {figures}. "
            "So a count says how often a problem was found, and the true number may be higher or lower."
        )
