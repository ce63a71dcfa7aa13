"""The manifests of earlier formats, as today's. No stored file changes."""

from typing import Any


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
