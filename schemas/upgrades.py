"""Folders of earlier formats as today's, in memory. No other code knows that there were others."""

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
    """Return a manifest of any format in today's. It keeps its `format_version`, which says what wrote it."""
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
    """Read the wanted `columns` of a folder's file, with those that its format lacked filled in.

    `manifest` is upgraded already.
    """
    kept = manifest["settings"]["input"]["keep"] if "settings" in manifest and name.startswith(_WITH_KEPT) else ()
    renamed = {kept_source(column): column for column in kept if column not in file.schema_arrow.names}
    if renamed:
        table = file.read()
        table = table.rename_columns([renamed.get(column, column) for column in table.column_names])
        if columns is not None:
            table = table.select([column for column in columns if column in table.column_names])
    else:
        table = file.read(columns)
    for start, added in _ADDED_COLUMNS.items():
        if not name.startswith(start):
            continue
        for column, (value, kind) in added.items():
            if column not in table.column_names and (columns is None or column in columns):
                table = table.append_column(column, pa.repeat(pa.scalar(value, kind), len(table)))
    return table


def report_manifest(page: bytes, name_of: Callable[[str], str]) -> Manifest | None:
    """Return the manifest that formats 1 and 2 kept in a report's page, or None if it has none.

    `name_of` gives the name of a file beside the page.
    """
    if found := _STAMP.match(page):
        with contextlib.suppress(ValueError, TypeError, KeyError):
            stamp = json.loads(base64.b64decode(found[1]))
            checksums = {"items.csv": stamp["csv"]} if "csv" in stamp else stamp["checksums"]
            files = [{"path": name_of(part), "crc32": crc32} for part, crc32 in checksums.items()]
            return {"files": files, "recipes": {"report": _recipe(stamp["settings"] or {}, {})}}
    return None


def _reading_of_format_1(manifest: Manifest) -> Manifest:
    """Return the keys that say how format 1 read its input: in English, and by listed names alone."""
    flags = {"keep": [], "rating_words": {}, **manifest["settings"]["input"]}
    # It has no record of its input's header, but for the columns that flags named.
    named = {field: [column] for field, column in flags["columns"].items() if column and column[0] != "@"}
    layout = {"names": [name for (name,) in named.values()], "columns": named}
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
    settings, seeds = manifest["settings"], manifest.get("seeds_file")
    given = settings.get("seeds")
    edited = [seeds["aspects"], seeds["exclude"]] if seeds and seeds["written"] is None else None
    inputs = {
        "the input": manifest["input"]["fingerprint"],
        "the list of forgotten users": None,
        "the file of --aspects": json_digest(given) if given and not given["preset"] else None,
        "aspects.toml": json_digest(edited) if edited else None,
        "the model of --trained": settings.get("trained"),
    }
    return {"recipes": {"dataset": _recipe(settings, inputs)}, "unlisted_forgotten": settings.get("forget", 0)}


def _model_of_format_2(manifest: Manifest) -> Manifest:
    """Return the keys that format 3 added to a model: its recipes, and that it has no problems."""
    went_without = "could not be had" in (manifest["tone"]["warning"] or "")
    name = manifest["tone"]["pretrained"]
    inputs = {"the dataset": "", "the pretrained model": name}
    return {
        "recipes": {"model": _recipe(manifest["training"], inputs, "1"), "opinions": _recipe({}, {})},
        "tone": manifest["tone"] | {"questions": {}},
        **{"embedding": None, "review_sketch": [], "problems_edited": False, "problems_warning": _NO_PROBLEMS},
        "pretrained": name and {"name": name, "revision": manifest["tone"].get("revision")},
        "lacks_pretrained": went_without,
        "unlisted_forgotten": manifest["settings"].get("forget", 0) + manifest.get("forgotten_users", 0),
    }


def _sentences_of_format_2(_: Manifest) -> Manifest:
    return {"recipes": {"sentences": _recipe({}, {})}}


def _recipe(flags: Manifest, inputs: Manifest, version: str = EARLIER) -> Manifest:
    return {"flags": flags, "inputs": inputs, "version": version}


# Each step gives the keys that the next format changed.
_STEPS: dict[str, dict[int, Callable[[Manifest], Manifest]]] = {
    "palate-dataset": {1: _dataset_of_format_1, 2: _dataset_of_format_2},
    "palate-model": {1: _model_of_format_1, 2: _model_of_format_2},
    "palate-sentences": {2: _sentences_of_format_2},
}
