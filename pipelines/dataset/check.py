"""`--check`: what a run would make of a sample of the input. It imports no Beam, which takes seconds."""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice

import pyarrow as pa

from pipelines.core.tally import Tally
from pipelines.dataset.settings import DatasetSettings
from pipelines.dataset.summary import describe_rows
from pipelines.ingest.description import counted, describe_layouts, placeholders_by_kind
from pipelines.ingest.forgotten import without_users
from pipelines.ingest.options import InputFlags, InputOptions
from pipelines.ingest.part import FilePart
from pipelines.ingest.placeholders.search import Placeholders, Search
from pipelines.ingest.plan import InputPlan, inspect_input
from pipelines.ingest.probe import evenly_spread
from pipelines.ingest.read import Batch, read_part
from pipelines.ingest.rejects import describe_reason, excerpt
from pipelines.ingest.tasks import joined
from pipelines.selection import account
from pipelines.selection.ledger import ledger_of, repeat_keys
from pipelines.selection.repeats import find_repeats
from pipelines.selection.settings import SelectionSettings
from pipelines.selection.status import Chunk, Rules
from schemas.errors import UserError
from schemas.forgotten import ForgottenUsers
from schemas.tables import RECORDS, REJECTS, kept_columns

_SAMPLE_BYTES = 16 << 20
_SAMPLED_PARTS, _BATCHES_A_PART = 16, 2
_SHOWN = 5


DescribeTexts = Callable[[list[str], bool], str]  # Given the sample's texts, and whether those are all.


def check_input(
    flags: argparse.Namespace,
    beam_flags: list[str],
    forgotten: ForgottenUsers,
    options: InputOptions | None = None,
    describe_texts: DescribeTexts | None = None,
) -> None:
    """Print what a run would make of a sample of the input. Mistakes in the other flags are found too.

    `forgotten` are the erased users, whose rows are left out. `options` are a model's ways of reading, if there is one.
    `describe_texts` adds a last line about the sample's texts.
    """
    if beam_flags:
        from pipelines.launch.flags import parse

        parse(beam_flags)
    plan = inspect_input(flags.input, options or InputOptions.from_flags(flags), skip_folder=flags.output)
    settings = DatasetSettings.from_flags(flags, plan.fields, plan.how_to_name)
    # Placeholders are stand-ins for a missing value. A model brings those of its training, so none are sought.
    search = Search() if options else None  # An empty search, or else the one that the flags ask for.
    for line in describe_input(plan, settings.input, settings.selection, forgotten, search, describe_texts):
        print(line, flush=True)


def describe_input(
    plan: InputPlan,
    flags: InputFlags,
    selection: SelectionSettings,
    forgotten: ForgottenUsers | None = None,
    search: Search | None = None,
    describe_texts: DescribeTexts | None = None,
) -> Iterator[str]:
    """Yield the lines of --check: the files, their columns, the first reviews, the scale and the counts.

    Where the sample is the whole input, it raises the error that a run would end with.
    """
    yield f"Input: {counted(len(plan.files), 'file')}, {sum(file.size for file in plan.files):,} bytes"
    yield from (f"  skipped: {name}" for name in plan.skipped[:_SHOWN])
    if len(plan.skipped) > _SHOWN:
        yield f"  skipped: {len(plan.skipped) - _SHOWN:,} more"
    yield from describe_layouts(plan.parts)
    sample, is_whole = _sample_as_a_run_reads(plan.parts, forgotten or ForgottenUsers(), search or Search.of(flags))
    rows = counted(sample.read, "row")
    yield f"Sample: {rows}, which is all of them" if is_whole else f"Sample: {rows}"
    yield "First reviews:"
    yield from _first_reviews(sample.records)
    tally = account.tally_of_reading(sample)
    try:
        rules, outcomes = _select(sample.records, tally, flags, selection)
        tally += outcomes
        yield f"Rating scale: {rules.scale} ({_origin_of_scale(flags)})"
        counts = {"read": sample.read, **account.outcomes(tally)}
        yield from describe_rows(counts, tally.reasons, tally.remarks, placeholders_by_kind(tally.placeholders))
        if selection.filters_users:
            yield "The filters on users are not applied here."
        account.check_usable(tally, flags.max_rejects)
    except UserError as error:
        if is_whole:
            raise UserError(f"A run would fail. {error}") from None
        yield f"If the rest is like the sample, a run would fail. {error}"
    else:
        yield from (describe_reason(reason, count, tally.examples[reason]) for reason, count in tally.reasons.items())
        if describe_texts:
            yield describe_texts(sample.records["text"].drop_null().to_pylist(), is_whole)


def _origin_of_scale(flags: InputFlags) -> str:
    if flags.rating_scale:
        return "from --rating_scale"
    return "the model's" if flags.trained_scale else "fitted on the sample"


def _sample_as_a_run_reads(parts: list[FilePart], forgotten: ForgottenUsers, search: Search) -> tuple[Batch, bool]:
    """As `_sample`, without the erased users. If it shows placeholders, it is read again with those set aside."""
    sample, is_whole = _sample(parts)
    if placeholders := Placeholders.among(without_users(sample, forgotten).records, search):
        sample, _ = _sample(list(map(placeholders.applied_to, parts)))
    return without_users(sample, forgotten), is_whole


def _sample(parts: list[FilePart]) -> tuple[Batch, bool]:
    """Return the first two batches of parts from all over the input, and whether they are all of its rows."""
    is_small = sum(part.text_bytes for part in parts) <= _SAMPLE_BYTES
    chosen = parts if is_small else evenly_spread(parts, _SAMPLED_PARTS)
    part_bytes = _SAMPLE_BYTES if is_small else _SAMPLE_BYTES // len(chosen)
    is_whole = len(chosen) == len(parts)
    batches: list[Batch] = []
    for part in chosen:
        reader = read_part(part, part_bytes // _BATCHES_A_PART)
        batches += islice(reader, _BATCHES_A_PART)
        if next(reader, None) is not None:  # The part has more rows.
            is_whole = False
    nothing = Batch(RECORDS.empty_table(), REJECTS.empty_table(), read=0, remarks=Counter(), placeholders=Counter())
    return joined(batches or [nothing]), is_whole


def _select(records: pa.Table, tally: Tally, flags: InputFlags, selection: SelectionSettings) -> tuple[Rules, Tally]:
    """Drop repeats, split, and fit the scale, as `SelectReviews` does, but on one chunk and in this process.

    Return the rules that were fitted, and the counts of what became of the rows. A ledger is the rows without their
    text.
    """
    if not len(records):  # Say why no row is usable, before any later step trips over that.
        account.check_usable(tally, flags.max_rejects)
    ledger, rules = ledger_of(records), Rules.start(selection)
    chunk = Chunk(number=0, marks=find_repeats(repeat_keys(ledger, records, chunk=0)))
    if selection.cuts_by_share:
        # A split by time needs two passes: for the days on which the splits end, and then for the moments.
        for _ in ("by day", "by moment"):
            rules = rules.cut(account.review_times(ledger, chunk, rules))
    rules = account.with_scale(rules, flags, account.train_ratings(ledger, chunk, rules), tally)
    outcomes, _ = account.count_outcomes(ledger, chunk, rules, lambda: records)
    return rules, outcomes


def _first_reviews(records: pa.Table) -> Iterator[str]:
    """Yield two lines on each of the first three reviews: its place and fields, and the start of its text."""
    names = ["rating", "user_id", "item_id", "review_id", "date", "split", *kept_columns(records)]
    for row in records.filter(records["text"].is_valid())[:3].to_pylist():
        row["rating"] = None if row["rating"] is None else f"{row['rating']:g}"
        values = (f"{name}={excerpt(str(row[name]), 40)}" for name in names if row[name] is not None)
        one_line = row["text"].replace("\n", " / ")
        yield f"  {row['position']}: {', '.join(values)}\n    {excerpt(one_line, 200)}"
