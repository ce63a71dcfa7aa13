"""Which of a review's sentences belong to which of its parts: the title, and each question's answer.

The parts are analysed as one text, so that its tokens do not depend on them. Each starts on a new line, so no sentence
spans two, and splitting only moves blanks. Counting the other bytes therefore tells where in the text a sentence lay.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.text.residue import clean
from schemas.arrays import BoolArray, Int64Array
from schemas.ragged import lengths_and_values, nest, offsets_of, owners_of, starts_of
from schemas.tables import REVIEWS, SENTENCE_PART


def sentence_parts(reviews: pa.Table) -> pa.Array:
    """Return REVIEWS' column `sentence_parts`: the question of each part, and how many sentences it has."""
    has_parts = reviews["text_parts"].is_valid().to_numpy()
    if not has_parts.any():
        return pa.nulls(len(reviews), REVIEWS.field("sentence_parts").type)
    reviews = reviews.select(["text", "text_parts", "sentences"])
    if not has_parts.all():
        reviews = reviews.filter(has_parts)
    part_counts, parts = lengths_and_values(reviews["text_parts"])
    *question_fields, sizes = parts.flatten()  # A part's last field is its size in bytes. The others are copied.
    sentence_counts, sentences = lengths_and_values(reviews["sentences"])
    if len(parts) > len(reviews):  # Otherwise each review is one part, which has all its sentences.
        texts = _part_texts(reviews["text"].combine_chunks(), part_counts, sizes.to_numpy())
        sentence_counts = _sentences_by_part(texts, part_counts, sentences, sentence_counts)
    fields = [*question_fields, pa.array(sentence_counts, pa.int32())]
    found = nest(offsets_of(part_counts), pa.StructArray.from_arrays(fields, fields=list(SENTENCE_PART)))
    if has_parts.all():
        return found
    row_in_found = pa.array(np.cumsum(has_parts) - 1, mask=~has_parts)  # Null for a review with no parts.
    return found.take(row_in_found)


def _part_texts(texts: pa.StringArray, part_counts: Int64Array, sizes: Int64Array) -> pa.StringArray:
    """Cut the texts into their parts, each with the line break that follows it. No bytes are copied.

    `part_counts` has a number for each text, and `sizes` has each part's bytes.
    """
    sizes = sizes + 1
    last_parts = np.cumsum(part_counts) - 1
    sizes[last_parts] -= 1  # No line break follows these.
    data, first_byte = _bytes_of(texts)
    return pa.StringArray.from_buffers(len(sizes), pa.py_buffer(first_byte + offsets_of(sizes)), data)


def _bytes_of(texts: pa.StringArray) -> tuple[pa.Buffer, np.int32]:
    """Return the buffer that holds the texts end to end, and where in it the first one starts."""
    _validity, offsets, data = texts.buffers()
    return data, np.frombuffer(offsets, np.int32)[texts.offset]


def _sentences_by_part(
    parts: pa.StringArray, part_counts: Int64Array, sentences: pa.StringArray, sentence_counts: Int64Array
) -> Int64Array:
    """Count the sentences of each part. A sentence goes to the part in which its middle lies.

    `parts` and `sentences` are those of all reviews, end to end. The counts say how many each review has.
    """
    part_reviews, sentence_reviews = owners_of(part_counts), owners_of(sentence_counts)
    part_sizes, sentence_sizes = _visible_bytes(parts), _visible_bytes(sentences)
    # Sentences come from the cleaned text. Where cleaning changed a review, its parts are measured cleaned too.
    was_cleaned = np.bincount(part_reviews, part_sizes) != np.bincount(sentence_reviews, sentence_sizes)
    if len(rows := np.flatnonzero((was_cleaned & (part_counts > 1))[part_reviews])):
        part_sizes[rows] = _visible_bytes(pa.array(clean(parts.take(rows).to_pylist()), pa.string()))

    first_parts, part_starts, sentence_starts = starts_of(part_counts), starts_of(part_sizes), starts_of(sentence_sizes)
    # Place each sentence among the parts' bytes, by lining up each review's first sentence with its first part.
    shifts = part_starts[first_parts] - sentence_starts[starts_of(sentence_counts)]  # [reviews]
    middles = sentence_starts + shifts[sentence_reviews] + sentence_sizes // 2
    part_of_sentence = np.searchsorted(part_starts, middles, side="right") - 1
    last_parts = first_parts + part_counts - 1
    part_of_sentence = part_of_sentence.clip(first_parts[sentence_reviews], last_parts[sentence_reviews])
    return np.bincount(part_of_sentence, minlength=len(parts))


def _visible_bytes(texts: pa.StringArray) -> Int64Array:
    """Count each text's bytes, less blanks, dots and dashes: a line of only those makes no sentence."""
    sizes = pc.binary_length(texts).to_numpy()
    if not sizes.any():
        return np.zeros(len(texts), np.int64)
    buffer, first_byte = _bytes_of(texts)
    data = np.frombuffer(buffer, np.uint8, sizes.sum(), first_byte)
    return _counts_by_run((data > ord(" ")) & (data != ord(".")) & (data != ord("-")), sizes)


def _counts_by_run(flags: BoolArray, lengths: Int64Array) -> Int64Array:
    """Count the set flags in each consecutive run of these `lengths`.

    They are packed into 64-bit blocks and counted a block at a time, which is far quicker than `np.add.reduceat`.
    """
    packed = np.packbits(flags, bitorder="little")
    blocks = np.pad(packed, (0, 8 - len(packed) % 8)).view("<u8")
    # A run's count is the set flags before its end, less those before its start.
    block, bit = np.divmod(offsets_of(lengths), 64)
    earlier_in_block = blocks[block] & ((np.uint64(1) << bit.astype(np.uint64)) - np.uint64(1))
    set_before_offset = starts_of(np.bitwise_count(blocks))[block] + np.bitwise_count(earlier_in_block)
    return np.diff(set_before_offset)
