"""`--check`: what Palate makes of a sample of the input."""

from collections import Counter, defaultdict

import pyarrow as pa

from pipelines.core.tally import Tally
from pipelines.ingest import rejects
from pipelines.ingest.anonymous import describe_placeholders
from pipelines.ingest.columns import FIELDS
from pipelines.ingest.formats.registry import FORMATS
from pipelines.ingest.options import InputOptions
from pipelines.ingest.piece import Piece
from pipelines.ingest.plan import InputPlan
from pipelines.ingest.read import read_piece
from pipelines.ingest.scale import fit_scale
from schemas.errors import UserError
from schemas.scale import OFF_SCALE, RatingScale
from schemas.tables import RECORDS, REJECTS

_SAMPLE_BYTES = 16 << 20
_SAMPLED_PIECES = 16
_SHOWN = 5


def describe_input(plan: InputPlan, options: InputOptions) -> str:
    records, rejected, is_whole = _sample(plan.pieces)
    read = len(records) + len(rejected)
    placeholders = Tally.of_placeholders(records).placeholders
    scale, scale_line = _scale(records, options)
    if scale and plan.pieces[0].need_rating:
        off = scale.classes(records["rating"].to_numpy()) == OFF_SCALE
        rejected = pa.concat_tables([rejected, rejects.reject_records(records.filter(off), rejects.OFF_SCALE)])
        records = records.filter(~off)
    lines = [
        f"Input: {_count(len(plan.files), 'file')}, {sum(file.size for file in plan.files):,} bytes",
        *(f"  skipped: {name}" for name in plan.skipped[:_SHOWN]),
        *([f"  skipped: {len(plan.skipped) - _SHOWN:,} more"] if len(plan.skipped) > _SHOWN else []),
        *_layouts(plan.pieces),
        f"Sample: {_count(read, 'row')}{', which is all of them' * is_whole}",
        f"Rating scale: {scale_line}",
        *describe_placeholders(placeholders),
        "First reviews:",
        *(_review(row) for row in records.slice(0, 3).to_pylist()),
        *_rejects(rejected, read, options.max_rejects),
    ]
    return "\n".join(lines)


def _sample(pieces: list[Piece]) -> tuple[pa.Table, pa.Table, bool]:
    """The first rows of pieces from all over the input."""
    chosen = pieces[:: -(-len(pieces) // _SAMPLED_PIECES)]
    records, rejected, is_whole = [RECORDS.empty_table()], [REJECTS.empty_table()], len(chosen) == len(pieces)
    for piece in chosen:
        for index, batch in enumerate(read_piece(piece, _SAMPLE_BYTES // len(chosen) // 2)):
            if index == 2:
                is_whole = False
                break
            records.append(batch.records)
            rejected.append(batch.rejects)
    return pa.concat_tables(records), pa.concat_tables(rejected), is_whole


def _scale(records: pa.Table, options: InputOptions) -> tuple[RatingScale | None, str]:
    if options.rating_scale:
        return options.rating_scale, f"{options.rating_scale} (from --rating_scale)"
    pairs = zip(records["rating"].to_pylist(), records["split"].to_pylist(), strict=True)
    rated = [(rating, split) for rating, split in pairs if rating is not None]
    if not rated:
        return None, "unknown, as the sample holds no usable rating"
    train = [rating for rating, split in rated if split in (None, "train")]
    try:
        scale = fit_scale(Counter(train or [rating for rating, _ in rated]))
    except UserError as error:
        return None, f"none. {error}"
    return scale, f"{scale} (fitted on the sample)"


def _layouts(pieces: list[Piece]) -> list[str]:
    """One entry for each set of files that are read alike."""
    paths = defaultdict(set)
    for piece in pieces:
        paths[_format(piece), _columns(piece)].add(piece.path)
    lines = []
    for (format, columns), alike in list(paths.items())[:_SHOWN]:
        others = f" and {_count(len(alike) - 1, 'more file')}" if len(alike) > 1 else ""
        lines += [f"{min(alike)}{others}", f"  Format: {format}", f"  Columns: {columns}"]
    return lines + [f"and {_count(len(paths) - _SHOWN, 'more layout')}"] * (len(paths) > _SHOWN)


def _format(piece: Piece) -> str:
    layout = piece.layout
    details = [
        "TSV" if layout.get("separator") == "\t" else FORMATS[piece.format].TITLE,
        piece.compression,
        piece.encoding,
        layout.get("separator") in (";", "|") and f"separated by {layout['separator']}",
        layout.get("quotes", "doubled") != "doubled" and f"quotes: {layout['quotes']}",
        "sheet" in layout and f"sheet {layout['sheet']!r}",
        piece.date_order and f"dates: {piece.date_order}",
    ]
    return ", ".join(detail for detail in details if detail)


def _columns(piece: Piece) -> str:
    sources = dict.fromkeys(piece.constants, "(from the path)") | piece.columns
    found = ", ".join(f"{field}={rejects.excerpt(sources[field], 40)}" for field in FIELDS if field in sources)
    absent = ", ".join(field for field in FIELDS if field not in sources)
    lines = [f"{found}; no {absent}" if absent else found]
    if absent and (unused := [name for name in piece.layout.get("names", ()) if name and name not in sources.values()]):
        lines.append(f"  Not used: {rejects.excerpt(', '.join(unused), 200)} (--columns FIELD=COLUMN takes one)")
    return "\n".join(lines)


def _review(row: dict[str, object]) -> str:
    if row["rating"] is not None:
        row["rating"] = f"{row['rating']:g}"
    values = (f"{field}={rejects.excerpt(str(row[field]), 40)}" for field in FIELDS[1:] if row[field] is not None)
    return f"  {row['position']}: {', '.join(values)}\n    {rejects.excerpt(str(row['text']), 200)}"


def _rejects(rejected: pa.Table, read: int, max_rejects: float) -> list[str]:
    if not rejected:
        return ["Rejected so far: none"]
    reasons = rejected["reason"].to_pylist()
    share = len(rejected) / read
    warning = f", over the {max_rejects * 100:g}% of --max_rejects: a run would fail" if share > max_rejects else ""
    return [
        f"Rejected so far: {len(rejected):,} ({share:.1%}){warning}",
        *(
            rejects.describe_reason(reason, count, rejected.slice(reasons.index(reason), 1).to_pylist()[0])
            for reason, count in Counter(reasons).most_common()
        ),
    ]


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
