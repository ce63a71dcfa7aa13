"""Carries the topics that Palate chose from one run to the next in the same folder, so that their reports compare.

Seeds are the words that define a topic. A sketch is a small sample of the reviews' hashes, which shows how far two
inputs overlap. A recipe is the flags and input digests by which a folder is judged to be up to date.
"""

import base64
import contextlib
from typing import Any

import numpy as np

from pipelines.aspects.earlier import DISCOVERY_VERSION, EarlierTopics
from pipelines.aspects.expansion import Expansion
from pipelines.aspects.seeds import Seeds
from pipelines.dataset.edited_seeds import ASPECT_SETTINGS
from schemas import storage
from schemas.dataset import SEEDS_FILE
from schemas.digests import checksum
from schemas.folder import DATASET, find_manifest

KEPT_INPUT = f"the kept {SEEDS_FILE}"  # Among a recipe's inputs, where Palate chooses the topics.
# A change in these rules out keeping. Under another split, the topics could come from reviews that are now held out.
_DECIDING_SETTINGS = (*ASPECT_SETTINGS, "language", "split", "split_shares", "split_dates")
_WORTH_KEEPING = ("discovery", "fit")  # Not the library's common topics, which only stand in for want of text.


def seeds_checksum(folder: str) -> str | None:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        return checksum(storage.read_bytes(storage.join(folder, SEEDS_FILE)))
    return None


def earlier_topics(folder: str, settings: dict[str, Any], *, has_forgotten_users: bool) -> EarlierTopics | None:
    """Return the topics of the folder's last run, if this run may keep them.

    The graph does keep them if it finds the reviews to be mostly the earlier ones.
    """
    manifest = find_manifest(folder, DATASET)
    if not manifest or not (topics := manifest["topics"]):
        return None
    stored = manifest["seeds_file"]  # The seeds, and under "written" the checksum of the file that Palate wrote.
    if topics["version"] != DISCOVERY_VERSION or topics["chosen_by"] not in _WORTH_KEEPING:
        return None
    if not stored["written"] or stored["written"] != seeds_checksum(folder):  # The file was edited or deleted.
        return None
    if any(settings[name] != manifest["settings"].get(name) for name in _DECIDING_SETTINGS):
        return None
    seeds = Seeds(stored["aspects"], stored["exclude"], stored["preset"])
    sketch = np.frombuffer(base64.b64decode(topics["sketch"]), "<i8").tolist()
    return EarlierTopics(seeds, topics["chosen_by"], sketch, has_forgotten_users)


def with_topics(manifest: dict[str, Any], aspects: Expansion) -> dict[str, Any]:
    """Return the manifest's details, with what the next run needs to keep these topics.

    That run reads the aspects.toml that this one writes. The recipe names that file, so that the same command is then
    up to date.
    """
    if aspects.seeds is None:  # They are a trained model's.
        return manifest | {"topics": None}
    recipe = manifest["recipes"]["dataset"]
    if KEPT_INPUT in recipe["inputs"]:
        written_checksum = manifest["seeds_file"]["written"]
        recipe = recipe | {"inputs": recipe["inputs"] | {KEPT_INPUT: written_checksum}}
    topics = {
        "version": DISCOVERY_VERSION,
        "chosen_by": aspects.chosen_by,
        "kept": aspects.is_kept,
        "sketch": base64.b64encode(np.array(aspects.sketch, "<i8").tobytes()).decode(),
    }
    return manifest | {"recipes": {"dataset": recipe}, "topics": topics}
