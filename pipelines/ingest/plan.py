"""Plans the reading of the input before any worker starts: which files, in which formats, with which columns.

A *part* is a file, a sheet or a piece of a large file, with all that a worker needs to read it. Parts with the same
header share a *layout*, which says which column is which *field*, such as the text or the rating.
"""

from collections import defaultdict
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import PurePath

from pipelines.ingest.cells import as_text
from pipelines.ingest.columns.choice import choose_layout
from pipelines.ingest.columns.contents import Column
from pipelines.ingest.columns.draft import Draft
from pipelines.ingest.columns.hints import how_to_name
from pipelines.ingest.columns.refusals import MissingColumnError, listing
from pipelines.ingest.copied_sheets import copied_sheets
from pipelines.ingest.description import counted, describe_layouts
from pipelines.ingest.files import InputFile, find_files
from pipelines.ingest.formats.registry import FORMATS, inspect_file
from pipelines.ingest.names import column_keys
from pipelines.ingest.options import InputOptions
from pipelines.ingest.part import FilePart, Layout
from pipelines.ingest.probe import evenly_spread, probe_parts
from pipelines.ingest.source import Source
from schemas import storage
from schemas.cli import say
from schemas.errors import UserError

_SAMPLE_BYTES = 4 << 20  # Over all files,
_SMALLEST_SAMPLE = 256 << 10  # but at least this much of each.
_SAMPLED_PARTS, _COLUMN_SAMPLE_BYTES = 8, 1 << 20  # For each header.
_THREADS = 32

_Header = tuple[str, ...]


@dataclass(frozen=True)
class InputPlan:
    parts: list[FilePart]
    layouts: list[Layout]  # One for each header.
    files: list[InputFile]
    skipped: list[str]  # Files, sheets and titles that hold no reviews.
    options: InputOptions

    @property
    def text_bytes(self) -> int:
        return sum(part.text_bytes for part in self.parts)

    @property
    def file_names(self) -> list[str]:
        """The names by which the report calls its data: a few files, and the number of the rest."""
        names = sorted({PurePath(file.path).name for file in self.files})
        return names if len(names) <= 3 else [*names[:2], f"{len(names) - 2:,} more files"]

    @property
    def fields(self) -> set[str]:
        return {field for layout in self.layouts for field in layout.columns}

    @property
    def date_order(self) -> str | None:
        """The order of day and month, if all the files that have one agree."""
        orders = {part.date_order for part in self.parts} - {None}
        return orders.pop() if len(orders) == 1 else None

    def how_to_name(self, field: str) -> str:
        """Return advice on which of the first file's columns could be a field that the input lacks."""
        part = self.parts[0]
        with ThreadPoolExecutor(1) as pool:
            draft = Draft(part.where, _sample([part], pool), self.options, required=())
        return how_to_name(draft, field, [key for keys in part.layout.columns.values() for key in keys])

    def report(self) -> None:
        say("\n".join(describe_layouts(self.parts)))
        if skipped := self.skipped:
            more = ", ..." if len(skipped) > 5 else ""
            say(f"Not read, as they hold no reviews: {', '.join(skipped[:5])}{more}")


def inspect_input(pattern: str, options: InputOptions, *, skip_folder: str | None = None) -> InputPlan:
    """Look at the start of each input file, and return the plan for reading them all.

    `skip_folder` is the output, which a folder or a glob must not take for input.
    """
    found = find_files(pattern, skip_folder, options.billing_project)
    head_bytes = max(_SMALLEST_SAMPLE, _SAMPLE_BYTES // len(found.files))

    def inspect(file: InputFile) -> list[FilePart]:
        return inspect_file(Source.open(file, found.root, options, head_bytes))

    pool = ThreadPoolExecutor(_THREADS if storage.is_remote(pattern) else 1)  # Threads only hide the network.
    try:
        parts = [part for file_parts in pool.map(inspect, found.files) for part in file_parts]
        layouts, skipped_sheets = _layouts(parts, options, pool)
        if not layouts:
            raise UserError(f"{pattern} is empty: it holds no rows. Check the path, or export the reviews again.")
        parts = [options.applied_to(part, layouts[_header(part)]) for part in parts if _header(part) in layouts]
        for copy, original in copied_sheets(parts):
            parts.remove(copy)
            skipped_sheets.append(f"{copy.where} (it repeats {original.dialect['sheet']!r})")
        _check_columns(parts, options)
        parts = probe_parts(parts, pool)
    finally:
        pool.shutdown(cancel_futures=True)
    skipped_titles = [
        f"{counted(count, 'row')} beside the header of {part.where}"
        for part in parts
        if (count := part.dialect.get("title_rows"))
    ]
    headers = set(map(_header, parts))
    in_use = [layout for header, layout in layouts.items() if header in headers]
    return InputPlan(parts, in_use, found.files, found.skipped + skipped_sheets + skipped_titles, options)


def _header(part: FilePart) -> _Header:
    """Return a key that is equal for parts with the same columns."""
    columns_from_path = part.constants  # The "" keeps these apart from the file's own.
    return *part.names, *part.wordings, "", *columns_from_path


def _layouts(parts: list[FilePart], options: InputOptions, pool: Executor) -> tuple[dict[_Header, Layout], list[str]]:
    """Return the layout of each header, and the names of the sheets that hold no reviews.

    The columns are chosen once for each header, so that a file of two rows is read as its neighbours are. A workbook
    may have sheets without reviews, but a whole file without any is an error.
    """
    groups: dict[_Header, list[FilePart]] = defaultdict(list)
    for part in parts:
        groups[_header(part)].append(part)
    required = ("text",) if options.purpose == "scoring" else ("text", "rating")
    layouts, failures = {}, {}
    for header, alike in groups.items():
        columns = _sample(evenly_spread(alike, _SAMPLED_PARTS), pool)
        try:
            layouts[header] = choose_layout(alike[0].where, columns, options, required)
        except MissingColumnError as failure:
            # A file with only a header is passed over in silence, since no row is lost.
            has_unsampled_parts = len(alike) > _SAMPLED_PARTS
            may_have_rows = bool(columns[0].cells) or has_unsampled_parts
            is_sheet = "sheet" in alike[0].dialect
            if may_have_rows or is_sheet:
                failures[header] = failure
    failures |= _drop_guessed_layouts(layouts, groups)
    if "rating" in required:
        failures |= _drop_unrated_layouts(layouts, groups)

    files_with_reviews = {part.path for header in layouts for part in groups[header]}
    for header in sorted(failures, key=len, reverse=True):  # The widest sheet is the likeliest to hold the reviews.
        if any(part.path not in files_with_reviews for part in groups[header]):
            raise failures[header]
    return layouts, [part.where for header in failures for part in groups[header]]


def _drop_guessed_layouts(
    layouts: dict[_Header, Layout], groups: dict[_Header, list[FilePart]]
) -> dict[_Header, MissingColumnError]:
    """If some tables are plainly reviews, remove those whose text was only guessed. Return an error for each."""
    guessed = [header for header, layout in layouts.items() if layout.is_guess]
    if len(guessed) == len(layouts):
        return {}
    failures = {}
    for header in guessed:
        text = layouts.pop(header).columns["text"][0]
        failures[header] = MissingColumnError(
            f"{groups[header][0].where} has no text column like the other files', though {text!r} could be one. "
            "Narrow --input if it holds no reviews, or else rename that column to text."
        )
    return failures


def _drop_unrated_layouts(
    layouts: dict[_Header, Layout], groups: dict[_Header, list[FilePart]]
) -> dict[_Header, MissingColumnError]:
    """If some tables have a rating, remove those that have none. Return an error for each."""
    unrated = [header for header, layout in layouts.items() if "rating" not in layout.columns]
    if len(unrated) == len(layouts):
        return {}
    failures = {}
    for header in unrated:
        listed = listing([Column(key, key) for key in layouts.pop(header).names])
        failures[header] = MissingColumnError(
            f"{groups[header][0].where} has no rating column, though other files have. {listed} "
            "Narrow --input, or give it a column named rating, which may be empty."
        )
    return failures


def _sample(parts: list[FilePart], pool: Executor) -> list[Column]:
    """Read the first rows of some parts that share a header, and return them as columns."""
    names = parts[0].names
    constants = list(parts[0].constants)  # The columns that the path gives, such as `split` of `split=train/`.
    keys = [*column_keys(names), *constants]

    def first_rows(part: FilePart) -> list[list[str | None]]:
        """Return the cells of the part's first batch, as a list for each column."""
        # A reader gives only the wanted columns, so all are marked as kept.
        whole = replace(part, layout=Layout(names=keys, kept=dict(zip(keys, keys, strict=True))))
        rows = next(FORMATS[part.format].read(whole, _COLUMN_SAMPLE_BYTES // len(parts)), None)
        return [as_text(rows.column(key, part)).to_pylist() if rows else [] for key in keys]

    samples = list(pool.map(first_rows, parts))
    # Whether rows may lie beyond the sample. This errs towards yes: a quarter of the sample's bytes is enough.
    has_more_rows = 4 * sum(part.text_bytes for part in parts) > _COLUMN_SAMPLE_BYTES
    wordings = dict(zip(keys, parts[0].wordings, strict=False))
    columns = []
    for index, (name, key) in enumerate(zip([*names, *constants], keys, strict=True)):
        cells = [(cell or "").strip() for sample in samples for cell in sample[index]]
        columns.append(
            Column(
                name, key, cells, in_path=key in constants, has_more_rows=has_more_rows, wording=wordings.get(key, name)
            )
        )
    return columns


def _check_columns(parts: list[FilePart], options: InputOptions) -> None:
    """Stop if only some files have a split, or if none has a column that --keep names."""
    with_split = [part.path for part in parts if "split" in part.layout.columns]
    without_split = [part.path for part in parts if "split" not in part.layout.columns]
    if with_split and without_split:
        raise UserError(
            f"{with_split[0]} gives each row's split, and {without_split[0]} does not. "
            "Give every file a split, or have Palate make one with --columns split=."
        )
    for name in options.keep:
        is_in_some_file = any(part.layout.kept[name] for part in parts)
        if not is_in_some_file and name not in options.trained_keep:  # What a model's training kept may be missing.
            columns = listing([Column(key, key) for key in column_keys(parts[0].names)])
            raise UserError(f"{parts[0].where} has no column {name!r}, which --keep names. {columns}")
