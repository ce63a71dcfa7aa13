"""Telling datasets apart."""

from collections.abc import Collection

from schemas.dataset import ASPECTS_FILE, SEEDS_FILE, Dataset
from schemas.folder import json_digest


def fingerprint(dataset: Dataset) -> str:
    """The same for any copy of a dataset, and different once its content is."""
    return json_digest([_files(dataset, {SEEDS_FILE}), dataset.scale.values, dataset.split_by_time])


def fingerprint_without_aspects(dataset: Dataset) -> str:
    """The reviews' files hold their aspects, so the input and the settings that made them stand in for those."""
    manifest, files = dataset.manifest, _files(dataset, {SEEDS_FILE, ASPECTS_FILE, *dataset.names("reviews")})
    settings = manifest["settings"] | dict.fromkeys(("seeds", "discovers", "expansion"))
    return json_digest(
        [files, manifest.get("input") or fingerprint(dataset), manifest.get("splits"), sorted(settings.items())]
    )


def _files(dataset: Dataset, but: Collection[str]) -> list[tuple[str, int, str]]:
    return sorted(
        (name.rpartition("/")[0], own.size, own.crc32) for name, own in dataset.files.items() if name not in but
    )
