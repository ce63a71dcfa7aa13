"""Any number of synthetic reviews, made by recombining a corpus's sentences. They serve to measure speed and memory."""

import gzip
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.text.residue import clean
from pipelines.text.sentences import SentencexSplitter, split_sentences
from schemas.arrays import Float64Array, Int64Array
from schemas.ragged import lengths_and_values, nest, offsets_of, owners_of, starts_of

# As in Yelp's open dataset: 7 million reviews by 2 million users, of 150,000 businesses, over 17 years.
_REVIEWS_A_USER, _REVIEWS_AN_ITEM = 3.5, 46
_FIRST_DAY, _SECONDS_SPANNED = np.datetime64("2005-01-01T00:00:00"), 17 * 365 * 86_400
_ID_LETTERS = np.frombuffer(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_", np.uint8)
_ID_LENGTH = 22

_ACTIVITY_SPREAD = 1.3  # Of the logarithm of how much a user writes, or an item is reviewed.
_LENIENCY_SPREAD = 0.4  # In stars.
_LEAST_SENTENCES = 4  # Among millions, shorter reviews would often be copies of each other.
_REVIEWS_AT_ONCE = 20_000


class SentencePool:
    """A corpus's sentences, by the rating of the review that each is from."""

    def __init__(self, corpus: pa.Table) -> None:
        corpus = corpus.sort_by("rating")
        texts = clean(corpus["text"].to_pylist())
        split = split_sentences(texts, [False] * len(texts), SentencexSplitter(), ["en"] * len(texts), is_cleaned=True)
        self._sentence_counts, sentences = lengths_and_values(pa.array(split))
        self._sentences = pc.utf8_trim_whitespace(sentences)
        self.ratings, self._classes = np.unique(corpus["rating"].to_numpy(), return_inverse=True)
        self._class_sizes = np.bincount(self._classes, self._sentence_counts).astype(np.int64)

    def draw(self, count: int, random: np.random.Generator) -> tuple[pa.StringArray, Int64Array]:
        """Texts, and their ratings. Each takes a real review's rating and length, and sentences of that rating."""
        models = random.integers(len(self._classes), size=count)
        classes = self._classes[models]
        lengths = np.maximum(self._sentence_counts[models], _LEAST_SENTENCES)
        sentence_classes = classes[owners_of(lengths)]
        rows = starts_of(self._class_sizes)[sentence_classes] + random.integers(self._class_sizes[sentence_classes])
        texts = pc.binary_join(nest(offsets_of(lengths), self._sentences.take(rows)), " ")
        return texts, self.ratings[classes]


def synthetic_reviews(corpus: pa.Table, count: int) -> Iterator[pa.Table]:
    """In parts. A few users and items have many of the reviews, and some users rate above their words."""
    pool, random = SentencePool(corpus), np.random.default_rng(0)
    user_ids, user_shares = _population(round(count / _REVIEWS_A_USER), random)
    item_ids, item_shares = _population(round(count / _REVIEWS_AN_ITEM), random)
    leniencies = random.normal(0, _LENIENCY_SPREAD, len(user_ids))
    for start in range(0, count, _REVIEWS_AT_ONCE):
        size = min(_REVIEWS_AT_ONCE, count - start)
        users = random.choice(len(user_ids), size, p=user_shares)
        items = random.choice(len(item_ids), size, p=item_shares)
        texts, worded_ratings = pool.draw(size, random)
        ratings = np.rint(worded_ratings + leniencies[users]).clip(pool.ratings[0], pool.ratings[-1])
        seconds = _SECONDS_SPANNED * np.sqrt(random.random(size))  # The site grows from year to year.
        columns = {
            "review_id": _random_ids(size, random),
            "user_id": user_ids.take(users),
            "item_id": item_ids.take(items),
            "rating": ratings.astype(np.int8),
            "date": pa.array(_FIRST_DAY + seconds.astype("timedelta64[s]")).cast(pa.string()),
            "text": texts,
        }
        yield pa.table(columns)


def with_sentences_dealt(corpus: pa.Table, random: np.random.Generator) -> pa.Table:
    """The same rows and the same words, markup and all, with the sentences dealt anew among reviews of one rating.

    A corpus that is merely repeated is nearly all pasted copies, which some steps skip and others dwell on.
    """
    marked = pc.replace_substring_regex(corpus["text"].cast(pa.string()), r"([.!?]) ", "\\1\x1f")
    counts, sentences = lengths_and_values(pc.split_pattern(marked, "\x1f"))
    ratings = corpus["rating"].to_numpy()[owners_of(counts)]
    dealt = np.empty(len(sentences), np.int64)
    dealt[np.argsort(ratings, kind="stable")] = np.lexsort((random.random(len(ratings)), ratings))
    texts = pc.binary_join(nest(offsets_of(counts), sentences.take(dealt)), " ")
    return corpus.set_column(corpus.column_names.index("text"), "text", texts)


def write_json_lines(parts: Iterator[pa.Table], path: Path) -> None:
    """One gzipped file, which is the hardest case: only one worker can read it."""
    with gzip.open(path, "wt", compresslevel=1, encoding="utf-8") as file:
        for part in parts:
            file.write("".join(f"{json.dumps(review)}\n" for review in part.to_pylist()))


def _population(size: int, random: np.random.Generator) -> tuple[pa.StringArray, Float64Array]:
    """Ids, and each one's share of the reviews."""
    activity = random.lognormal(0, _ACTIVITY_SPREAD, max(size, 1))
    return _random_ids(len(activity), random), activity / activity.sum()


def _random_ids(count: int, random: np.random.Generator) -> pa.StringArray:
    letters = random.choice(_ID_LETTERS, (count, _ID_LENGTH))
    return pa.array(letters.view(f"S{_ID_LENGTH}").ravel()).cast(pa.string())
