"""Folders of earlier formats as today's, in memory. No other code knows that there were others.

A manifest is the JSON file that describes a folder, and only a dataset's or a model's has "settings". A recipe is the
flags, inputs and version that made an output. Kept columns are those that --keep carried over from the input. Each
`..._of_format_N` function is given a manifest of format N, and returns the keys that the next format added or changed.
"""

import base64
import contextlib
import json
import re
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from schemas.digests import json_digest
from schemas.tables import REVIEWS, kept_name, kept_source

Manifest = dict[str, Any]


def _nulls(*names: str) -> dict[str, tuple[object, pa.DataType]]:
    """Return entries for _ADDED_COLUMNS that fill these columns of the reviews with nulls."""
    return {name: (None, REVIEWS.field(name).type) for name in names}


EARLIER = "an earlier release"  # As a recipe's version, or as a digest that no input has.
_ADDED_KEYS: Manifest = {  # To datasets and models.
    "language": "en",
    "languages": {},
    "copies": {"reviews": 0, "most_pasted": []},
    "topics": None,
    "reading_rules": {"cleans_text": True, "guesses_columns": True, "reads_surveys": False},
    "input_names": [],
    "placeholder_users": {},
    "placeholder_texts": {},
    "placeholder_years": {},
}
_ADDED_INPUT_FLAGS: Manifest = {"empty_texts": ["default"]}
# By how a table's path begins, each value with its type. `pa.scalar` would import pandas, even for --help.
_ADDED_COLUMNS: dict[str, dict[str, tuple[object, pa.DataType]]] = {
    "reviews/": {"language": ("en", pa.string()), **_nulls("sentence_parts", "name_of_item", "copy_of")},
    "ratings/": _nulls("name_of_item"),
    "vocabulary.parquet": {"language": ("en", pa.string())},
}
_WITH_KEPT = ("reviews/", "ratings/")  # How the paths begin of the tables that are read with their kept columns.
_LEXICON_TONE = {
    "sources": ["lexicon"],
    "languages": {"lexicon": ["en"]},
    "pretrained": None,
    "description": "Tone comes from the built-in English lexicon.",
    "warning": None,
}
_NO_PROBLEMS = "Problems were not looked for, as an earlier release made the model. `palate run` finds them."
_STAMP = re.compile(rb"<!doctype html>\n<!-- palate-report ([\w+/=]+) -->\n")


def upgraded(manifest: Manifest) -> Manifest:
    """Return a manifest of any format in today's. It keeps its `format_version`, which says what wrote it.

    Missing keys get their defaults, and then each step of _STEPS is applied, from the manifest's own format onwards.
    """
    if "settings" in manifest:
        settings = manifest["settings"] | {"input": _ADDED_INPUT_FLAGS | manifest["settings"]["input"]}
        manifest = _ADDED_KEYS | manifest | {"settings": settings}
    for version, step in _STEPS.get(manifest["format"], {}).items():
        if manifest["format_version"] <= version:
            manifest = manifest | step(manifest)
    if "settings" in manifest:  # A kept column may have a name that Palate has since taken.
        flags = manifest["settings"]["input"]
        flags = flags | {"keep": [kept_name(column) for column in flags["keep"]]}
        manifest = manifest | {"settings": manifest["settings"] | {"input": flags}}
    return manifest


def upgraded_table(name: str, file: pq.ParquetFile, columns: Sequence[str] | None, manifest: Manifest) -> pa.Table:
    """Read the wanted `columns` of a folder's file, or all of them, with those that its format lacked filled in.

    `name` is the file's path within the folder. `manifest` is upgraded already.
    """
    has_kept_columns = "settings" in manifest and name.startswith(_WITH_KEPT)
    kept = manifest["settings"]["input"]["keep"] if has_kept_columns else ()
    table = _read_with_new_names(file, columns, kept)
    for start, added in _ADDED_COLUMNS.items():
        if not name.startswith(start):
            continue
        for column, (default, column_type) in added.items():
            is_wanted = columns is None or column in columns
            if is_wanted and column not in table.column_names:
                table = table.append_column(column, pa.repeat(pa.scalar(default, column_type), len(table)))
    return table


def _read_with_new_names(file: pq.ParquetFile, columns: Sequence[str] | None, kept: Sequence[str]) -> pa.Table:
    """Read the wanted `columns`, with the `kept` ones under today's names.

    A kept column has a prefix today if Palate has since taken its name, but an old file stores it without one.
    """
    new_names = {kept_source(column): column for column in kept if column not in file.schema_arrow.names}
    if not new_names:
        return file.read(columns)
    table = file.read()
    table = table.rename_columns([new_names.get(column, column) for column in table.column_names])
    if columns is None:
        return table
    return table.select([column for column in columns if column in table.column_names])


def report_manifest(page: bytes, name_of: Callable[[str], str]) -> Manifest | None:
    """Return the manifest that formats 1 and 2 kept in a report's page, or None if it has none.

    It is JSON in base64, in a comment at the top of the HTML. `name_of` turns a part of the report, such as
    "items.csv", into the name of its file beside the page.
    """
    if found := _STAMP.match(page):
        with contextlib.suppress(ValueError, TypeError, KeyError):
            stamp = json.loads(base64.b64decode(found[1]))
            # A page either has the checksum of its one CSV file, or those of all its parts.
            checksums = {"items.csv": stamp["csv"]} if "csv" in stamp else stamp["checksums"]
            files = [{"path": name_of(part), "crc32": crc32} for part, crc32 in checksums.items()]
            return {"files": files, "recipes": {"report": _recipe(flags=stamp["settings"] or {}, inputs={})}}
    return None


def _reading_of_format_1(manifest: Manifest) -> Manifest:
    """Return the keys that say how format 1 read its input: in English, and by listed names alone."""
    flags = {"keep": [], "rating_words": {}, **manifest["settings"]["input"]}
    # It has no record of its input's header, but for the columns that --columns named. "@filename" is no column.
    named = {field: column for field, column in flags["columns"].items() if column and not column.startswith("@")}
    layout = {"names": list(named.values()), "columns": {field: [column] for field, column in named.items()}}
    return {
        "settings": manifest["settings"] | {"input": flags, "language": "en"},
        "input_format": 1,
        "reading_rules": dict.fromkeys(manifest["reading_rules"], False),
        "layouts": [layout] if "text" in named else [],
        "remarks": {},
    }


def _dataset_of_format_1(manifest: Manifest) -> Manifest:
    return _reading_of_format_1(manifest) | {"input": {"fingerprint": EARLIER}}


def _model_of_format_1(manifest: Manifest) -> Manifest:
    return _reading_of_format_1(manifest) | {"tone": _LEXICON_TONE}


def _dataset_of_format_2(manifest: Manifest) -> Manifest:
    """Return the recipe that format 3 would have stored for this dataset."""
    settings = manifest["settings"]
    given = settings.get("seeds")  # The topics' seed words from --aspects, which names a built-in preset or a file.
    in_folder = manifest.get("seeds_file")  # Those of the folder's aspects.toml.
    edited = None
    if in_folder and in_folder["written"] is None:  # Palate did not write that file, so it was the user's.
        edited = [in_folder["aspects"], in_folder["exclude"]]
    inputs = {
        "the input": manifest["input"]["fingerprint"],
        "the list of forgotten users": None,
        "the file of --aspects": json_digest(given) if given and not given["preset"] else None,
        "aspects.toml": json_digest(edited) if edited else None,
        "the model of --trained": settings.get("trained"),
    }
    # Format 2 kept only the number of forgotten users, and no list of them.
    return {"recipes": {"dataset": _recipe(settings, inputs)}, "unlisted_forgotten": settings.get("forget", 0)}


def _model_of_format_2(manifest: Manifest) -> Manifest:
    """Return the keys that format 3 added to a model: its recipes, and that it has no problems."""
    # Only the warning's text tells that the pretrained model was wanted and could not be loaded.
    went_without = "could not be had" in (manifest["tone"]["warning"] or "")
    name = manifest["tone"]["pretrained"]
    inputs = {"the dataset": "", "the pretrained model": name}
    return {
        "recipes": {
            "model": _recipe(flags=manifest["training"], inputs=inputs, version="1"),
            "opinions": _recipe(flags={}, inputs={}),
        },
        "tone": manifest["tone"] | {"questions": {}},
        "embedding": None,
        "review_sketch": [],
        "problems_edited": False,
        "problems_warning": _NO_PROBLEMS,
        "pretrained": name and {"name": name, "revision": manifest["tone"].get("revision")},
        "lacks_pretrained": went_without,
        # Format 2 only counted the users who were forgotten, in the dataset and then in the model.
        "unlisted_forgotten": manifest["settings"].get("forget", 0) + manifest.get("forgotten_users", 0),
    }


def _sentences_of_format_2(_: Manifest) -> Manifest:
    return {"recipes": {"sentences": _recipe(flags={}, inputs={})}}


def _recipe(flags: Manifest, inputs: Manifest, version: str = EARLIER) -> Manifest:
    return {"flags": flags, "inputs": inputs, "version": version}


# Each step gives the keys that the next format changed.
_STEPS: dict[str, dict[int, Callable[[Manifest], Manifest]]] = {
    "palate-dataset": {1: _dataset_of_format_1, 2: _dataset_of_format_2},
    "palate-model": {1: _model_of_format_1, 2: _model_of_format_2},
    "palate-sentences": {2: _sentences_of_format_2},
}
