"""Hugging Face's cache of models: finding a copy in it, and downloading one with a deadline on silence."""

import contextlib
import json
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from schemas.cli import say
from schemas.progress import progress_bar
from trainer.training import hub_download

# Seconds of silence. A hub that has answered once gets longer: a mirror may first have to fetch the file itself.
FIRST_ANSWER_SECONDS, SILENCE_SECONDS = 15.0, 60.0
_POLL_SECONDS = 0.2


class DownloadError(Exception):
    """Its message is the cause, as a clause."""


def snapshot(name: str, revision: str) -> Path | None:
    """Return the folder of a model's cached copy, which may be partial, or None if not even its config is there."""
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(name, hub_download.CONFIG, revision=revision)
    return Path(config).parent if isinstance(config, str) else None  # Only a cached file gives a path.


def needs_tokenizer_config(name: str, revision: str) -> bool:
    """Whether a model's tokenizer_config.json has yet to be downloaded.

    Any other missing file makes loading fail. Without this one, the tokenizer would quietly take its defaults.
    """
    from huggingface_hub import try_to_load_from_cache

    # This gives the file's path if it is cached, a marker if the model is known to have no such file, and else None.
    cached = try_to_load_from_cache(name, hub_download.TOKENIZER_CONFIG, revision=revision)
    return cached is None


def download(name: str, revision: str) -> Path:
    """Download the model, or complete or mend its cached copy, and return its folder."""
    from huggingface_hub import constants

    if constants.HF_HUB_OFFLINE:
        raise DownloadError("HF_HUB_OFFLINE is set, and Hugging Face's cache has no whole copy")
    cached = Path(constants.HF_HUB_CACHE, "models--" + name.replace("/", "--"))  # As the cache names a model's folder.
    with _downloader(name, revision) as messages:
        _watch(name, messages, cached)
    if folder := snapshot(name, revision):
        return folder
    raise DownloadError(f"it is not in {constants.HF_HUB_CACHE} after its download")


@contextlib.contextmanager
def _downloader(name: str, revision: str) -> Iterator[queue.Queue[dict[str, Any]]]:
    """Run hub_download.py, and yield a queue of the messages that it prints. The last is its exit status."""
    # -P keeps the script's folder off the import path, where its neighbours could hide other modules.
    command = [sys.executable, "-P", hub_download.__file__, name, revision]
    messages: queue.Queue[dict[str, Any]] = queue.Queue()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:

        def listen() -> None:
            for line in process.stdout or ():
                if line.startswith(b"{") and line.endswith(b"\n"):  # Skip other output, and a line that was cut off.
                    messages.put(json.loads(line))
            messages.put({"status": process.wait()})

        listener = threading.Thread(target=listen, daemon=True)
        listener.start()
        try:
            yield messages
        finally:
            process.kill()
            listener.join()


def _watch(name: str, messages: queue.Queue[dict[str, Any]], cached: Path) -> None:
    """Show the download's progress until it is done. Raise DownloadError if it fails or falls silent.

    `messages` are those that hub_download.py lists, and last its exit "status". `cached` is the model's folder in the
    cache. A message is a sign of life, and so is a growing file there, whichever process writes it.
    """
    timeout, last_sign_of_life = SILENCE_SECONDS, time.monotonic()
    sizes = _partial_sizes(cached)
    total, received = 0, 0  # Bytes of weights.
    with progress_bar(f"downloading {name}") as show:
        while time.monotonic() - last_sign_of_life < timeout:
            try:
                message = messages.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                message = {}
            if "error" in message:
                raise DownloadError(message["error"])
            if "status" in message:
                if message["status"] != 0:
                    raise DownloadError(f"its download ended with status {message['status']}")
                return
            if "bytes" in message:
                total, received = message["bytes"], 0
                say(
                    f"Downloading {name} from Hugging Face, once: {total / 1e6:,.0f} MB. No review leaves this machine."
                )

            before, sizes = sizes, _partial_sizes(cached)
            growth = sum(max(size - before.get(file, 0), 0) for file, size in sizes.items())
            if message or growth:
                awaits_first_answer = "started" in message  # It is sent just before the first request.
                timeout = FIRST_ANSWER_SECONDS if awaits_first_answer else SILENCE_SECONDS
                last_sign_of_life = time.monotonic()
            received += growth
            if total:
                show(received / total)
    raise DownloadError(f"Hugging Face was silent for {timeout:g} seconds")


def _partial_sizes(cached: Path) -> dict[Path, int]:
    """Return the size of each file that is still being downloaded."""
    sizes = {}
    for file in cached.glob("blobs/*.incomplete"):
        with contextlib.suppress(FileNotFoundError):  # It has just been finished.
            sizes[file] = file.stat().st_size
    return sizes
