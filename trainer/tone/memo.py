"""A cache of what a frozen sentiment network has answered, so that it reads no text twice.

Training, the sentence rows and the report ask for the same texts, each with its copy of the network.
"""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar

import numpy as np
import safetensors.numpy
import xxhash

from schemas import storage
from trainer.tone.reader import Answer

ANSWERS: dict[bytes, Answer] = {}
_MOST_ANSWERS = 100_000  # Past these, all are forgotten.
_LOCK = threading.Lock()
_FOLDER: ContextVar[str | None] = ContextVar("folder", default=None)
_SUFFIX = ".safetensors"


def answers(texts: Sequence[str], read: Callable[[Sequence[str]], list[Answer]], seed: int) -> list[Answer]:
    """Return each text's answer, from the cache or else from `read`, which runs the network.

    `seed` is a hash of all that decides an answer but for the text, so that networks do not share answers.
    """
    keys = [xxhash.xxh3_128_digest(text.encode(), seed) for text in texts]
    with _LOCK:
        known = {key: ANSWERS[key] for key in keys if key in ANSWERS}
    unread = {key: text for key, text in zip(keys, texts, strict=True) if key not in known}
    if unread:
        new = dict(zip(unread, read(list(unread.values())), strict=True))
        _remember(new)
        known |= new
    return [known[key] for key in keys]


@contextlib.contextmanager
def kept_in(folder: str) -> Iterator[None]:
    """Within the block, save new answers in the folder too. Those that a stopped run left there are loaded first."""
    for name in storage.list_names(folder):
        if name.endswith(_SUFFIX):
            stored = _unpacked(storage.read_bytes(storage.join(folder, name)))
            with _LOCK:
                ANSWERS.update(stored)
    token = _FOLDER.set(folder)
    try:
        yield
    finally:
        _FOLDER.reset(token)


def _remember(new: dict[bytes, Answer]) -> None:
    """Add answers to the cache, and to the folder of `kept_in` if there is one. Once full, both are emptied."""
    with _LOCK:
        is_full = len(ANSWERS) > _MOST_ANSWERS
        if is_full:
            ANSWERS.clear()
        ANSWERS.update(new)
    if folder := _FOLDER.get():
        if is_full:
            storage.remove_folder(folder)
        first_key = next(iter(new))  # It names the file.
        storage.write_bytes(storage.join(folder, first_key.hex() + _SUFFIX), _packed(new))


def _packed(by_key: dict[bytes, Answer]) -> bytes:
    arrays = {
        "keys": np.array([np.frombuffer(key, np.uint8) for key in by_key]),
        "probabilities": np.array([answer.probabilities for answer in by_key.values()]),
        "states": np.array([answer.state for answer in by_key.values()]),
    }
    return safetensors.numpy.save(arrays)


def _unpacked(data: bytes) -> dict[bytes, Answer]:
    arrays = safetensors.numpy.load(data)
    rows = zip(arrays["keys"], arrays["probabilities"], arrays["states"], strict=True)
    return {key.tobytes(): Answer(probabilities, state) for key, probabilities, state in rows}
