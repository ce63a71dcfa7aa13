"""A program that copies one model into Hugging Face's cache: python hub_download.py NAME REVISION

`hub_cache.py` runs it as a process of its own, since a stalled client can be stopped in no other way. It imports
nothing of Palate. To show that it is alive, it prints lines of JSON, each with one key:

    started   it is about to ask the hub
    answered  the file about which the hub has just answered
    bytes     the size of the weights that it is about to fetch
    error     why it failed

A snapshot is the cache's folder for one commit of a model, and is named after that commit.
"""

import json
import os
import sys
import threading
from http import HTTPStatus
from pathlib import Path

CONFIG, TOKENIZER, TOKENIZER_CONFIG = "config.json", "tokenizer.json", "tokenizer_config.json"
WEIGHTS, WEIGHTS_INDEX = "model.safetensors", "model.safetensors.index.json"
_TOKENIZER_SETTINGS = ("special_tokens_map.json", "added_tokens.json")
_VOCABULARIES = ("vocab.txt", "vocab.json", "merges.txt", "spiece.model", "sentencepiece.bpe.model", "spm.model")
_CHUNK_BYTES = 8192


def download(name: str, revision: str) -> None:
    """Fetch a model's files. Small ones are always fetched afresh, which mends a damaged one. Weights come last."""
    from huggingface_hub import constants, hf_hub_download

    # Progress is judged by the files' growth. Xet, and chunks of 10 MB, would make a slow line look silent.
    constants.HF_HUB_DISABLE_XET, constants.DOWNLOAD_CHUNK_SIZE = True, _CHUNK_BYTES
    constants.HF_HUB_DISABLE_TELEMETRY = True
    _report(started=True)
    snapshot = Path(hf_hub_download(name, CONFIG, revision=revision, force_download=True)).parent
    commit = snapshot.name
    _report(answered=CONFIG)

    sizes = _weight_sizes(name, snapshot)
    _fetch_tokenizer(name, snapshot)
    if wanted := [file for file in sizes if not _is_whole(snapshot / file)]:
        _report(bytes=sum(sizes[file] for file in wanted))
    for file in wanted:
        path = hf_hub_download(name, file, revision=commit)  # It waits for another process that is fetching it.
        if not _is_whole(Path(path)):  # The client returned a damaged copy from the cache.
            hf_hub_download(name, file, revision=commit, force_download=True)


def _weight_sizes(name: str, snapshot: Path) -> dict[str, int]:
    """Return the size of each file of weights: the single one, or else the shards that the index lists."""
    commit = snapshot.name
    try:
        return {WEIGHTS: _size_of(name, commit, WEIGHTS)}
    except Exception as error:
        if not _is_not_found(error):
            raise
    if not _fetch_if_there(name, commit, WEIGHTS_INDEX):
        raise FileNotFoundError(f"it has no {WEIGHTS}, and weights in other formats are not read")
    shards = json.loads((snapshot / WEIGHTS_INDEX).read_bytes())["weight_map"].values()
    return {shard: _size_of(name, commit, shard) for shard in sorted(set(shards))}


def _fetch_tokenizer(name: str, snapshot: Path) -> None:
    """Fetch tokenizer.json, or else the vocabularies that it can be made from, and the tokenizer's settings."""
    commit = snapshot.name
    vocabularies = () if _fetch_if_there(name, commit, TOKENIZER) else _VOCABULARIES
    for file in (*vocabularies, *_TOKENIZER_SETTINGS):
        _fetch_if_there(name, commit, file)
    if not _fetch_if_there(name, commit, TOKENIZER_CONFIG):
        # Record that the model has no such file. The client does so itself, but not if a mirror sent the 404.
        model_folder = snapshot.parent.parent  # A snapshot is MODEL/snapshots/COMMIT.
        known_absent = model_folder / ".no_exist" / commit
        known_absent.mkdir(parents=True, exist_ok=True)
        (known_absent / TOKENIZER_CONFIG).touch()


def _fetch_if_there(name: str, commit: str, file: str) -> bool:
    """Download one of a model's files, and return whether the model has it."""
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download(name, file, revision=commit, force_download=True)
    except Exception as error:
        if not _is_not_found(error):
            raise
        return False
    finally:
        _report(answered=file)
    return True


def _size_of(name: str, commit: str, file: str) -> int:
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    size = get_hf_file_metadata(hf_hub_url(name, file, revision=commit), retry_on_errors=True).size
    _report(answered=file)
    return size or 0


def _is_whole(weights: Path) -> bool:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(weights, "numpy"):  # It checks the header, and the length against it.
            return True
    except (OSError, SafetensorError):
        return False


def _is_not_found(error: BaseException | None) -> bool:
    """Whether the error, or its cause, is a 404.

    The status is read, since a mirror's 404 lacks the header from which the client picks its exception.
    """
    if error is None:
        return False
    status = getattr(getattr(error, "response", None), "status_code", None)
    return status == HTTPStatus.NOT_FOUND or _is_not_found(error.__cause__)


def _cause(error: BaseException) -> str:
    """Return why a download failed, as a clause for the user."""
    from huggingface_hub import errors

    if isinstance(error, errors.GatedRepoError):
        return "it is gated, so accept its terms on Hugging Face and set HF_TOKEN"
    if isinstance(error, errors.RepositoryNotFoundError) or _is_not_found(error):
        return "there is no such folder, and no such public model on Hugging Face"
    if error.__cause__ and not isinstance(error, errors.HfHubHTTPError):  # The client's wrappers hide the reason.
        return _cause(error.__cause__)
    return str(error).strip() or type(error).__name__


def _report(**news: object) -> None:
    print(json.dumps(news), flush=True)


def _end_with_parent() -> None:
    """Exit when the parent closes standard input. A stalled orphan would keep its lock on the cache."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        download(name=sys.argv[1], revision=sys.argv[2])
    except Exception as error:  # The client has changed its HTTP library, and their errors share no base.
        _report(error=_cause(error))
        sys.exit(1)
