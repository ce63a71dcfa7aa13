"""The manifests of earlier formats, as today's. No stored file changes."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from schemas.tables import REVIEWS

_LATER_COLUMNS = {"reviews": ("sentence_parts", "name_of_item"), "ratings": ("name_of_item",)}  # Since format 3.


def upgraded(manifest: dict[str, Any]) -> dict[str, Any]:
    """It keeps its `format_version`, which says what wrote the folder."""
    if "settings" not in manifest:
        return manifest
    manifest = {"language": "en", "languages": {}, **manifest}
    if manifest["format_version"] > 1:
        return manifest
    settings = manifest["settings"]
    flags = {"keep": [], "rating_words": {}, **settings["input"]}
    # Format 1 has no record of its input's header, but for the columns that flags named.
    named = {field: [column] for field, column in flags["columns"].items() if column and column[0] != "@"}
    layouts = [{"names": [name for (name,) in named.values()], "columns": named}] * ("text" in named)
    return {**manifest, "settings": {**settings, "input": flags}, "input_format": 1, "layouts": layouts, "remarks": {}}


def with_later_columns(table: pa.Table, file_name: str, wanted: Sequence[str] | None) -> pa.Table:
    """A dataset's table, with nulls in the `wanted` columns that its format lacked. None is all."""
    for name in _LATER_COLUMNS.get(file_name.split("/", maxsplit=1)[0], ()):
        if name not in table.column_names and (wanted is None or name in wanted):
            table = table.append_column(REVIEWS.field(name), pa.nulls(len(table), REVIEWS.field(name).type))
    return table
