"""A program that copies one model into Hugging Face's cache: python hub_download.py NAME REVISION

`hub.py` runs it as a process of its own, since a stalled client can be stopped in no other way. It imports nothing
of Palate, and prints a line of JSON after each answer of the hub.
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
    """Small files are always fetched afresh, which mends a damaged one. The weights come last."""
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url

    # Progress is judged by the files' growth. Xet, and chunks of 10 MB, would make a slow line look silent.
    constants.HF_HUB_DISABLE_XET, constants.DOWNLOAD_CHUNK_SIZE = True, _CHUNK_BYTES
    constants.HF_HUB_DISABLE_TELEMETRY = True
    _report(started=True)
    snapshot = Path(hf_hub_download(name, CONFIG, revision=revision, force_download=True)).parent
    commit = snapshot.name
    _report(answered=CONFIG)

    def fetch_if_there(file: str) -> bool:
        try:
            hf_hub_download(name, file, revision=commit, force_download=True)
        except Exception as error:
            if not _is_not_found(error):
                raise
            return False
        finally:
            _report(answered=file)
        return True

    def size_of(file: str) -> int:
        size = get_hf_file_metadata(hf_hub_url(name, file, revision=commit), retry_on_errors=True).size
        _report(answered=file)
        return size or 0

    try:
        sizes = {WEIGHTS: size_of(WEIGHTS)}
    except Exception as error:
        if not _is_not_found(error):
            raise
        if not fetch_if_there(WEIGHTS_INDEX):
            raise FileNotFoundError(f"it has no {WEIGHTS}, and weights in other formats are not read") from None
        shards = json.loads((snapshot / WEIGHTS_INDEX).read_bytes())["weight_map"].values()
        sizes = {shard: size_of(shard) for shard in sorted(set(shards))}

    vocabularies = () if fetch_if_there(TOKENIZER) else _VOCABULARIES
    for file in (*vocabularies, *_TOKENIZER_SETTINGS):
        fetch_if_there(file)
    if not fetch_if_there(TOKENIZER_CONFIG):
        # The client's own mark of a file that does not exist. It leaves none where a mirror sent the 404.
        marks = snapshot.parents[1] / ".no_exist" / commit
        marks.mkdir(parents=True, exist_ok=True)
        (marks / TOKENIZER_CONFIG).touch()

    if wanted := [file for file in sizes if not _is_whole(snapshot / file)]:
        _report(bytes=sum(sizes[file] for file in wanted))
    for file in wanted:
        path = hf_hub_download(name, file, revision=commit)  # It waits for another process that is fetching it.
        if not _is_whole(Path(path)):
            hf_hub_download(name, file, revision=commit, force_download=True)


def _is_whole(weights: Path) -> bool:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(weights, "numpy"):  # It checks the header, and the length against it.
            return True
    except (OSError, SafetensorError):
        return False


def _is_not_found(error: BaseException | None) -> bool:
    """By the status, since a mirror's 404 lacks the header from which the client picks its exception."""
    if error is None:
        return False
    status = getattr(getattr(error, "response", None), "status_code", None)
    return status == HTTPStatus.NOT_FOUND or _is_not_found(error.__cause__)


def _cause(error: BaseException) -> str:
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
    """Else a stalled orphan would keep its lock on the cache."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        download(*sys.argv[1:])
    except Exception as error:  # The client has changed its HTTP library, and their errors share no base.
        _report(error=_cause(error))
        sys.exit(1)
