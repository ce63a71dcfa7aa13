"""Word vectors from a word2vec (text or binary) or GloVe file."""

import codecs
import io
import itertools
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

import numpy as np
from fsspec.compression import compr
from fsspec.utils import infer_compression

from schemas import storage
from schemas.arrays import BoolArray, Float32Array
from schemas.errors import UserError

_Entries = Iterator[tuple[bytes, bytes]]  # A word, and its vector as the file spells it.
_LONGEST_HEADER = 100  # In bytes. A file of another kind may have no line break to stop at.


def read(path: str, forms: Sequence[Sequence[str] | None]) -> tuple[Float32Array, BoolArray]:
    """Return each token's vector, [vocabulary, width], and whether the file had one.

    `forms` are the words that each token is the stem of, the commonest first. Files hold words and not stems.
    """
    if not storage.exists(storage.absolute(path)):
        raise UserError(f"--word_vectors {path}: there is no such file. Give skipgram, random or a file's path.")
    is_binary = ".bin" in path.rpartition("/")[2]
    try:
        decompress = compr[infer_compression(path)]  # By the file's ending. It passes a plain file through.
        with storage.open_binary(storage.absolute(path)) as stored, decompress(stored, mode="rb") as stream:
            width, entries = _binary_entries(stream) if is_binary else _text_entries(stream)
            found = _best_entries(entries, forms)
        vectors = np.zeros((len(forms), width), np.float32)
        for token, values in found.items():
            parsed = np.frombuffer(values, "<f4") if is_binary else np.array(values.split(), np.float32)
            vectors[token] = np.asarray_chkfinite(parsed).reshape(width)  # A NaN or a wrong length is a ValueError.
    except (ValueError, EOFError, zlib.error) as error:
        raise UserError(
            f"{path} is not a whole word2vec or GloVe file ({error}). A binary one needs .bin in its name."
        ) from None
    if not found:
        raise UserError(f"{path} has none of this dataset's words. Check its language, or leave --word_vectors out.")
    return vectors, np.isin(np.arange(len(forms)), list(found))


def _best_entries(entries: _Entries, forms: Sequence[Sequence[str] | None]) -> dict[int, bytes]:
    """Return, by token, the vector of its commonest form in the file. A lower-case entry beats a capitalised one."""
    # By word: its token, and its rank among that token's forms.
    wanted = {form: (token, rank) for token, words in enumerate(forms) for rank, form in enumerate(words or ())}
    vectors: dict[int, bytes] = {}
    priorities: dict[int, tuple[int, bool]] = {}  # The lowest is the best.
    for spelling, values in entries:
        word = spelling.decode(errors="replace")
        if word.lower() not in wanted:
            continue
        token, rank = wanted[word.lower()]
        priority = (rank, word != word.lower())
        if token not in priorities or priority < priorities[token]:
            priorities[token], vectors[token] = priority, values
    return vectors


def _text_entries(stream: IO[bytes]) -> tuple[int, _Entries]:
    """Return the vectors' width and the entries of a text file: a word and its numbers on each line."""
    first = stream.readline().removeprefix(codecs.BOM_UTF8)
    fields = first.split()
    has_header = len(fields) == 2 and all(field.isdigit() for field in fields)  # word2vec's: count and width.
    width = int(fields[1]) if has_header else len(fields) - 1
    if width < 1:
        raise ValueError("its first line holds no vector")
    lines: Iterable[bytes] = stream if has_header else itertools.chain([first], stream)

    def entries() -> _Entries:
        for line in lines:
            parts = line.split(maxsplit=1)  # The word, and the rest.
            # GloVe has a few entries such as "at name@domain.com", which are not the word "at".
            if len(parts) == 2 and not _is_phrase(parts[1]):
                yield parts[0], parts[1]

    return width, entries()


def _is_phrase(rest: bytes) -> bool:
    """Whether a line goes on with another word, and not a number, after its first word."""
    try:
        float(rest.split(maxsplit=1)[0])
    except ValueError:
        return True
    return False


def _binary_entries(stream: IO[bytes]) -> tuple[int, _Entries]:
    """Return the vectors' width and the entries of a binary file: a word, a space, and float32s."""
    count, width = map(int, stream.readline(_LONGEST_HEADER).split())
    vector_bytes = 4 * width

    def entries() -> _Entries:
        for _ in range(count):
            word = io.BytesIO()
            while (byte := stream.read(1)) not in (b" ", b""):
                word.write(byte)
            if len(values := stream.read(vector_bytes)) < vector_bytes:
                raise EOFError("it ends too soon")
            yield word.getvalue().strip(), values

    return width, entries()
