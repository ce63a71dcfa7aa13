"""The findings on what is new: in the recent reviews of a model's input, or in later reviews against that input.

A listed problem is one that the model has, and can count. An unlisted one is a group of similar complaints that
`trainer.novelty` found. A window is one choice of which reviews count as recent, such as those of the last 30 days. The
baseline is a sample of the model's own reviews, which it stores without their text.

Reviews go by their rows in the ledger, and `mentions.read` are those whose text has a tone or a problem. A finding's
`place` is the id of the page's element that shows it, and its `fields` go into the findings file.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from schemas import storage
from schemas.arrays import BoolArray, Int64Array
from schemas.cli import say
from schemas.dataset import Dataset
from schemas.progress import with_progress
from trainer.evaluation.excess import length_bands
from trainer.folder.reading import ENCODED_FILE, PROBLEMS_FILE, ModelFolder
from trainer.labelling.new_problems import BASELINE_FILE, RecentReviews, stored_reader
from trainer.novelty import draw
from trainer.novelty.fingerprints import Fingerprints
from trainer.novelty.reading import ReadReviews
from trainer.novelty.scan import LEAST_RISE, MOST_EARLIER_SHARE
from trainer.novelty.search import NewProblem, new_among, new_since
from trainer.novelty.windows import Window
from trainer.opinions.discovery import Discovered
from trainer.opinions.problem_file import Problem, format_problems
from trainer.reporting.analysis.change_findings import change_findings
from trainer.reporting.analysis.comparison import Comparison
from trainer.reporting.analysis.contents import Answers
from trainer.reporting.analysis.evidence import LEAST_COUNT, Estimate, significant
from trainer.reporting.analysis.finding import Finding
from trainer.reporting.analysis.marks import ClauseSet
from trainer.reporting.analysis.mentions import Mentions
from trainer.reporting.analysis.names import Names
from trainer.reporting.analysis.shards import Shards
from trainer.reporting.analysis.tally import Tally
from trainer.reporting.wording import counted, one_line, percent, period_name, quoted
from trainer.tone.clauses import Clauses

_LEAST_RATIO, _LEAST_DIFFERENCE = 1.5, 0.01  # For a change in a share to be worth reporting.
# The classifier was fitted on the baseline, so the two sides are not quite alike. At 1, apps gave 4 false in 100.
_CHANGE_BONFERRONI = 4
_EXAMPLES_SHOWN = 3
_RECENT = 1  # The number of that group, after the earlier reviews.
_MODELS_REVIEWS = "the reviews that the model was made from"


@dataclass(frozen=True)
class Shift:
    """One problem's share of the recent reviews, against the earlier ones."""

    problem: int
    found: int  # The recent reviews that have it.
    of: int  # All the recent reviews.
    before: float  # Its share of the earlier ones.
    expected: float  # The recent share, had each review been like the earlier ones of its length.
    p_value: float

    @property
    def after(self) -> float:
        return self.found / self.of

    @property
    def is_new(self) -> bool:
        """Whether the problem was rare before, and is now several times as common, even allowing for length."""
        is_far_commoner = self.after >= LEAST_RISE * max(self.before, self.expected)
        return self.found >= LEAST_COUNT and self.before <= MOST_EARLIER_SHARE and is_far_commoner

    @property
    def is_sizeable(self) -> bool:
        """Whether the share rose or fell far enough, against both the plain earlier share and the expected one."""
        low, high = sorted((self.before, self.expected))
        rose_far = self.after >= max(_LEAST_RATIO * high, high + _LEAST_DIFFERENCE)
        fell_far = self.after <= min(low / _LEAST_RATIO, low - _LEAST_DIFFERENCE)
        return (rose_far and self.found >= LEAST_COUNT) or fell_far


def shifts(has: sparse.csr_array, lengths: Int64Array, is_recent: BoolArray) -> list[Shift]:
    """Compare each problem's share of the recent reviews with its share of the others.

    `has` is [reviews, problems], with 1 where a review has the problem. A longer review has more of every problem, so
    the test compares only reviews of about the same length.
    """
    if is_recent.all() or not is_recent.any():
        return []
    comparison = Comparison(Names(["earlier", "recent"], is_recent.astype(np.int64)), length_bands(lengths))
    found = []
    for problem in with_progress(range(has.shape[1]), "comparing the recent reviews"):
        values = has[:, [problem]].toarray().ravel().astype(np.float64)
        gaps, recent = comparison.gaps(values), values[is_recent]
        shift = Shift(
            problem=problem,
            found=int(recent.sum()),
            of=len(recent),
            before=float(values[~is_recent].mean()),
            expected=float(recent.mean() - gaps.differences[_RECENT]),
            p_value=float(gaps.p_values()[_RECENT]),
        )
        found.append(shift)
    return found


def new_findings(
    dataset: Dataset, folder: ModelFolder, answers: Answers, *, is_trained_on: bool, redact: bool
) -> list[Finding]:
    """Return the findings on what is new. There are none for a model that lacks what the search needs.

    If the model `is_trained_on` this dataset, the dataset's recent reviews are set against its earlier ones. Otherwise
    all of it is set against the baseline.
    """
    if ENCODED_FILE not in folder.files or not len(answers.mentions.read):
        return []
    if is_trained_on:
        return _within_dataset(Shards(dataset), folder, answers, redact=redact)
    return _against_baseline(Shards(dataset), folder, answers.mentions, redact=redact)


def _against_baseline(shards: Shards, folder: ModelFolder, mentions: Mentions, *, redact: bool) -> list[Finding]:
    """Set reviews that the model never saw against its own: listed problems that changed, then unlisted ones."""
    baseline = Fingerprints.of_table(folder.read_table(BASELINE_FILE), len(folder.problem_names))
    changes = _well_named(changes_since(baseline, mentions.problems, mentions.read, mentions.lengths), mentions)
    unlisted = _unlisted_since(shards, folder, baseline, _risen(changes, mentions, folder))
    return [*changes, *_report_unlisted(unlisted, folder, redact=redact)]


def _within_dataset(shards: Shards, folder: ModelFolder, answers: Answers, *, redact: bool) -> list[Finding]:
    """Set the model's recent reviews against its earlier ones: listed problems that are new, then unlisted ones."""
    mentions = answers.mentions
    recent = RecentReviews.of(shards.dataset, shards.names, folder)
    if not recent.windows:
        return []
    # The same windows, as masks of only the reviews that were read.
    windows = [Window(window.is_recent[mentions.read], window.since) for window in recent.windows]
    listed = _well_named(in_recent_reviews(mentions.problems, mentions.read, mentions.lengths, windows), mentions)

    # The search for unlisted problems must not find again what is reported already, as new or as a lasting rise.
    problem_changes = [finding for finding in change_findings(answers) if finding.kind == "problem_change"]
    trends = [finding for finding in problem_changes if finding.fields.get("still_holds")]
    unlisted = _unlisted_among(recent, folder, _risen([*listed, *trends], mentions, folder))
    unreported = (found for found in unlisted if not _repeats_listed(found, listed))
    return [*listed, *_report_unlisted(unreported, folder, redact=redact)]


def _well_named(findings: Iterable[Finding], mentions: Mentions) -> list[Finding]:
    """Drop the findings on problems whose names fit too few of their clauses."""
    loose_names = {mentions.problems.names[problem] for problem in mentions.loose_problems}
    return [finding for finding in findings if finding.fields["problem"] not in loose_names]


def _risen(findings: list[Finding], mentions: Mentions, folder: ModelFolder) -> list[str]:
    """Return the problems that these findings say have risen, by the names that the model has for them.

    Findings use the names that are shown, which in a redacted report are not the model's.
    """
    risen = {finding.fields["problem"] for finding in findings if finding.fields["after"] > finding.fields["before"]}
    shown_names = mentions.problems.names
    return [name for name, shown in zip(folder.problem_names, shown_names, strict=True) if shown in risen]


def in_recent_reviews(
    problems: Tally, rows: Int64Array, lengths: Int64Array, windows: list[Window]
) -> Iterator[Finding]:
    """Yield a finding for each listed problem that is new, in the window that shows it most clearly.

    `rows` are the texts to compare, and each window is a mask of those. `lengths` are those of all texts.
    """
    has, lengths = problems.has(rows), lengths[rows]
    tried = [(shift, window) for window in windows for shift in shifts(has, lengths, window.is_recent)]
    # A shift that is not new gets 1, so that it cannot pass, but still counts as a trial.
    passes = significant([shift.p_value if shift.is_new else 1.0 for shift, _ in tried])
    reported = set()
    for shift, window in sorted(compress(tried, passes), key=lambda pair: pair[0].p_value):
        if shift.problem in reported:
            continue
        reported.add(shift.problem)
        name = problems.names[shift.problem]
        fields = _fields(name, shift.found, shift.of, shift.before) | _window_fields(window)
        text = (
            f"{quoted(name)} is new: it was found in {shift.found:,} of the {counted(shift.of, 'review')} "
            f"{_when(window)} ({percent(shift.after)}), and in {_share(shift.before)} of the others."
        )
        reviews = np.intersect1d(problems.reviews_with(shift.problem), rows[window.is_recent])
        clauses = ClauseSet(name, reviews, problem=shift.problem)
        yield Finding(
            "new_problem", one_line(name), text, place=f"problem-{shift.problem}", fields=fields, clauses=clauses
        )


def changes_since(baseline: Fingerprints, problems: Tally, rows: Int64Array, lengths: Int64Array) -> Iterator[Finding]:
    """Yield a finding for each listed problem whose share differs from that in the baseline. Rises come first.

    `rows` are the texts to compare, and `lengths` are those of all texts.
    """
    has = sparse.vstack([problems.has(rows), sparse.csr_array(baseline.problems)], format="csr")
    lengths = np.append(lengths[rows], baseline.lengths)
    is_recent = np.arange(len(lengths)) < len(rows)  # The baseline's reviews were stacked after these.
    tried = shifts(has, lengths, is_recent)
    passes = significant([shift.p_value for shift in tried], bonferroni=_CHANGE_BONFERRONI)
    changed = [shift for shift, passed in zip(tried, passes, strict=True) if passed and shift.is_sizeable]
    for shift in sorted(changed, key=lambda shift: (shift.after < shift.before, shift.p_value)):
        name, is_rise = problems.names[shift.problem], shift.after > shift.before
        text = (
            f"{quoted(name)} {'rose' if is_rise else 'fell'} from {percent(shift.before)} of {_MODELS_REVIEWS} "
            f"to {percent(shift.after)} of these."
        )
        variance = shift.after * (1 - shift.after) / shift.of + shift.before * (1 - shift.before) / len(baseline)
        difference = Estimate.around(shift.after - shift.before, variance)
        # For a change, the value and its interval are the difference's, which replace the share's.
        fields = _fields(name, shift.found, shift.of, shift.before) | difference.value_low_high()
        title = f"{'More' if is_rise else 'Less'} common: {one_line(name)}"
        yield Finding("problem_change", title, text, place=f"problem-{shift.problem}", fields=fields)


@dataclass(frozen=True)
class _Unlisted:
    """A group of complaints that is new, and that the model has no problem for."""

    entry: Discovered  # Its name and examples, for a problems file.
    clauses: ClauseSet
    searched: int  # Recent reviews.
    total: int  # Those that they were drawn from.
    earlier_share: float
    window: Window | None  # None where all are recent, against the model's.


def _unlisted_since(
    shards: Shards, folder: ModelFolder, baseline: Fingerprints, risen: list[str]
) -> Iterator[_Unlisted]:
    """Search a sample of the reviews for complaints that the baseline lacks.

    `risen` names the listed problems whose rise is reported anyway, and need not be found again.
    """
    drawn = draw.Draw(draw.RECENT_BYTES)  # A random sample, with at most so much text.
    for rows, part in shards.parts(np.arange(len(shards)), draw.COLUMNS):
        drawn.add(part.append_column("row", pa.array(rows)))
    reviews = drawn.reviews
    reader = stored_reader(folder, remembers=False)  # The model has stored no embeddings of these reviews.
    read = reader.read(reviews, Clauses.of(reviews, shards.dataset.languages))
    for found in new_since(read, baseline, reader, risen):
        clauses = _clauses(found, read, reviews["row"].to_numpy())
        yield _Unlisted(
            found.entry,
            clauses,
            searched=len(reviews),
            total=len(shards),
            earlier_share=found.earlier_share,
            window=None,
        )


def _unlisted_among(recent: RecentReviews, folder: ModelFolder, risen: list[str]) -> Iterator[_Unlisted]:
    """Search a sample of the model's own reviews for complaints that only the recent ones have.

    `risen` names the listed problems whose rise is reported anyway, and need not be found again.
    """
    reviews, _ = recent.draw()  # A sample of all the reviews, and one of each window.
    rows = reviews["row"].to_numpy()
    reader = stored_reader(folder, remembers=True)  # It looks up the embeddings that the model has stored.
    read = reader.read(reviews, Clauses.of(reviews, recent.dataset.languages))
    for found in new_among(read, [window.is_recent[rows] for window in recent.windows], reader, risen):
        window = recent.windows[found.window]
        searched, total = int(window.is_recent[rows].sum()), int(window.is_recent.sum())
        yield _Unlisted(found.entry, _clauses(found, read, rows), searched, total, found.earlier_share, window)


def _clauses(found: NewProblem, read: ReadReviews, ledger_rows: Int64Array) -> ClauseSet:
    """Return a new problem's clauses as a set that the page can open. `ledger_rows` are those of the `read` reviews."""
    return ClauseSet(
        name=found.entry.problem.name,
        reviews=ledger_rows[read.clauses.reviews[found.clauses]],
        sentences=read.clauses.numbers[found.clauses],
        offsets=read.clauses.offsets[found.clauses],
    )


def _repeats_listed(found: _Unlisted, listed: list[Finding]) -> bool:
    """Whether half or more of its clauses are in the reviews behind one of the `listed` findings."""
    reviews_by_finding = [finding.clauses.reviews for finding in listed if finding.clauses]
    return any(np.isin(found.clauses.reviews, reviews).mean() >= 0.5 for reviews in reviews_by_finding)


def _report_unlisted(unlisted: Iterable[_Unlisted], folder: ModelFolder, *, redact: bool) -> list[Finding]:
    """Return a finding for each unlisted problem, and print them as entries that the user can add to the model.

    With `redact`, a problem has no examples, and goes by its common name, which gives no author away.
    """
    findings, entries = [], []
    for number, found in enumerate(unlisted, 1):
        problem = found.entry.problem
        if redact:
            problem = Problem(found.entry.common_name or f"New problem {number}")
        entries.append(Problem(problem.name, problem.examples[:_EXAMPLES_SHOWN]))
        findings.append(_of_unlisted(replace(found.clauses, name=problem.name), found))
    if entries:
        file_header = format_problems([])
        say(
            f"To count what is new from now on, add this to {storage.join(folder.path, PROBLEMS_FILE)}, and repeat the "
            "run that made the model, with these reviews in its --input:\n"
            + format_problems(entries).removeprefix(file_header)
        )
    return findings


def _of_unlisted(clauses: ClauseSet, found: _Unlisted) -> Finding:
    """Return the finding on one unlisted problem. `clauses` are its clauses, under the name to show."""
    count = len(np.unique(clauses.reviews))
    fields = _fields(clauses.name, count, found.searched, found.earlier_share)
    if found.window is None:  # All the reviews were set against the baseline.
        among, others = f"these {counted(found.total, 'review')}", _MODELS_REVIEWS
    else:
        among, others = f"the {counted(found.total, 'review')} {_when(found.window)}", "the others"
        fields |= _window_fields(found.window)
    if found.searched < found.total:
        among = f"{found.searched:,} drawn at random from {among}"
    text = (
        f"{quoted(clauses.name)} is new: it was found in {count:,} of {among} ({percent(count / found.searched)}), "
        f"and in {_share(found.earlier_share)} of {others}."
    )
    return Finding("new_problem", one_line(clauses.name), text, place="new-problems", fields=fields, clauses=clauses)


def _when(window: Window) -> str:
    if window.since is None:
        return "added since the last run"
    return f"since {period_name(date.fromisoformat(str(window.since)), 'day')}"


def _window_fields(window: Window) -> dict[str, Any]:
    return {} if window.since is None else {"since": str(window.since)}


def _fields(name: str, found: int, of: int, before: float) -> dict[str, Any]:
    """Return the figures for the findings file: `found` of `of` recent reviews have it, against a share `before`."""
    share = Estimate.of_share(found, of)
    return {"problem": name, "found": found, "of": of, **share.value_low_high(), "before": before, "after": share.value}


def _share(share: float) -> str:
    if not share:
        return "none"
    return percent(share) if share >= 0.001 else "under 0.1%"
