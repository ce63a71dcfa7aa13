"""What a MODEL does about new problems: it lists those of its recent reviews, and keeps a baseline for later ones."""

import contextlib
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schemas.dataset import Dataset
from schemas.folder import DamageError
from trainer.folder.reading import OPINIONS, ModelFolder, Saved
from trainer.labelling.pool import tones_of
from trainer.novelty import draw
from trainer.novelty.new_words import WordCounts
from trainer.novelty.search import ReadReviews
from trainer.novelty.windows import KEY_COLUMNS, Arrivals, Window, recent_windows, review_keys
from trainer.opinions.classifier import ProblemClassifier
from trainer.opinions.discovery import Discovered
from trainer.opinions.embedder import Embedder

BASELINE_FILE, ARRIVALS_FILE = f"{OPINIONS}/baseline.parquet", f"{OPINIONS}/arrivals.npz"
WORDS_FILE = f"{OPINIONS}/baseline-words.npz"
# Of the text that is drawn: of all the reviews, for their words and for their fingerprints; and of each window's.
WORDS_BYTES, BASELINE_BYTES, RECENT_BYTES = 8_000_000, 2_500_000, 1_000_000


def stored_arrivals(folder: ModelFolder | None) -> Arrivals | None:
    with contextlib.suppress(DamageError):
        if folder and ARRIVALS_FILE in folder.files:
            return Arrivals.from_bytes(folder.read_bytes(ARRIVALS_FILE))
    return None


@dataclass(frozen=True)
class RecentReviews:
    """A dataset's recent reviews are drawn apart from the rest, so that they are not lost in a large input."""

    dataset: Dataset
    arrivals: Arrivals
    has_arrivals: bool  # Whether this very run brought any.
    windows: list[Window]
    # Each drawn review has its `row` in the windows.
    for_words: pa.Table
    baseline: pa.Table
    compared: pa.Table  # The baseline's, and a draw from each window.

    @classmethod
    def draw(cls, dataset: Dataset, earlier: ModelFolder | None) -> Self:
        shards = dataset.names("reviews")
        keyed = pa.concat_tables(dataset.read_table(name, KEY_COLUMNS) for name in shards)
        keys, before = review_keys(keyed), stored_arrivals(earlier)
        arrivals = Arrivals.after(before, keys)
        windows = recent_windows(keyed["date"].to_numpy(), np.isin(keys, arrivals.added))

        of_all, of_windows, start = draw.Draw(WORDS_BYTES), [draw.Draw(RECENT_BYTES) for _ in windows], 0
        for name in shards:
            shard = dataset.read_table(name, [*draw.COLUMNS, "sentence_parts", "copy_of"])
            shard = shard.append_column("row", pa.array(start + np.arange(len(shard))))
            start += len(shard)
            shard = shard.filter(pc.is_null(shard["copy_of"]))
            of_all.offer(shard)
            for window, of_window in zip(windows, of_windows, strict=True):
                of_window.offer(shard.filter(window.is_recent[shard["row"].to_numpy()]))
        of_baseline = draw.Draw(BASELINE_BYTES)
        of_baseline.offer(of_all.parts[0])
        drawn = pa.concat_tables(part for one in (of_baseline, *of_windows) for part in one.parts)
        compared = draw.in_order(drawn.take(np.unique(drawn["row"].to_numpy(), return_index=True)[1]))
        has_arrivals = before is not None and not np.isin(keys, before.seen).all()
        return cls(dataset, arrivals, has_arrivals, windows, of_all.parts[0], of_baseline.parts[0], compared)

    def new_problems(self, embedder: Embedder, classifier: ProblemClassifier) -> list[tuple[Discovered, str | None]]:
        """Those that the classifier lacks, each with the author whose words name it."""
        if not self.windows:
            return []
        read = ReadReviews.of(self.compared, self.dataset.languages, embedder, classifier)
        masks = [window.is_recent[self.compared["row"].to_numpy()] for window in self.windows]
        rows = self.for_words["row"].to_numpy()
        words = [WordCounts.of(self.for_words.filter(~window.is_recent[rows])) for window in self.windows]
        entries = [found.entry for found in read.new_among(masks, words)]
        owners = read.fingerprints.owners
        return [(entry, self.compared["user_id"][owners[entry.name_row]].as_py()) for entry in entries]

    def files(self, embedder: Embedder, classifier: ProblemClassifier, tone: Saved) -> dict[str, pa.Table | bytes]:
        # Later reviews' sentence rows are compared with it, so it is labelled as they are: with each clause's tone.
        tones = partial(tones_of, self.baseline, fitted=tone, embedder=embedder)
        read = ReadReviews.of(self.baseline, self.dataset.languages, embedder, classifier, tones)
        return {
            BASELINE_FILE: read.fingerprints.table(),
            WORDS_FILE: WordCounts.of(self.for_words).to_bytes(),
            ARRIVALS_FILE: self.arrivals.to_bytes(),
        }
