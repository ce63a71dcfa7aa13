"""Tone against people's labels, through a stored MODEL, on the half of the sentences that tuned nothing.

    python -m benchmarks.tone --corpora DIR --work DIR [--parts hotels,unrated,dining] [--embedding auto|none]

hotels   after training on the rated hotel reviews, where a student stands in for the encoder
unrated  after 300 hotel reviews with no ratings
dining   after 300 unrated dining sentences of the tuning half, in each language
"""

import argparse
import contextlib
import io
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.corpora import add_corpora_flag, preprocess
from benchmarks.labelled_sentences import Labelled
from pipelines.scoring import Predictor
from trainer import train
from trainer.labelling.rows import review_numbers

FEW = 300


class Bench:
    def __init__(self, corpora: Path, work: Path, embedding: str) -> None:
        self.corpora, self.work, self.embedding = corpora, work, embedding

    def hotels(self) -> None:
        predictor = self._trained("hotels", pq.read_table(self.corpora / "hotels.parquet"))
        for domain in ("hotels", "restaurants"):
            self._report("rated hotel reviews", predictor, domain)

    def unrated(self) -> None:
        reviews = pq.read_table(self.corpora / "hotels.parquet", columns=["text", "rating"])
        few = reviews.take(np.random.default_rng(0).permutation(len(reviews))[:FEW])
        predictor = self._trained("unrated", few.select(["text"]))
        self._report(f"{FEW} unrated hotel reviews", predictor, "hotels")
        rows = predictor.sentences(few.select(["text"]))
        numbers = review_numbers(rows)
        mean_tones = np.bincount(numbers, np.nan_to_num(rows["tone"].to_numpy())) / np.bincount(numbers)
        print(f"Their mean tone against the hidden rating: r = {np.corrcoef(mean_tones, few['rating'])[0, 1]:.2f}")

    def dining(self) -> None:
        for code in ("de", "es", "zh", "ja"):
            texts = Labelled.read(self.corpora, "dining", code, tuning=True).texts[:FEW]
            predictor = self._trained(f"dining-{code}", pa.table({"text": texts}), "--language", code)
            self._report(f"{FEW} unrated sentences", predictor, "dining", code)

    def _trained(self, name: str, reviews: pa.Table, *flags: str) -> Predictor:
        """The ratings' text models do not reach the tone, so only the quickest is trained."""
        data, model = self.work / name, self.work / f"{name}-model-{self.embedding}"
        if not data.exists():
            pq.write_table(reviews, source := self.work / "input.parquet")
            preprocess(source, data, *flags)
        settings = ["--embedding", self.embedding, "--pretrained", "none", "--text_models", "ridge"]
        with contextlib.redirect_stdout(io.StringIO()):
            train.main(["--data", str(data), "--output", str(model), "--overwrite", *settings])
        return Predictor.load(model)

    def _report(self, training: str, predictor: Predictor, domain: str, language: str = "en") -> None:
        labelled = Labelled.read(self.corpora, domain, language, tuning=False).with_tone()
        rows = predictor.sentences(pa.table({"text": labelled.texts}))
        figures = labelled.figures(rows["tone"].to_numpy(), review_numbers(rows))
        cells = [training, f"{domain}, {language}", *(f"{name} {value:.3g}" for name, value in figures.items())]
        print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_corpora_flag(parser)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--parts", default="hotels,unrated,dining")
    parser.add_argument("--embedding", default="auto")
    flags = parser.parse_args()
    flags.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(flags.corpora, flags.work, flags.embedding)
    for part in flags.parts.split(","):
        getattr(bench, part)()


if __name__ == "__main__":
    main()
