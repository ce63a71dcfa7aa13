"""Ratings after few reviews, with and without the pretrained model.

    python -m benchmarks.small_data --corpora DIR --work DIR [--parts hotels,clothing] [--sizes 300,all]

Training sets are nested draws from a corpus's train split, each with an eighth as many dev reviews. Ratings are judged
on the test split. benchmarks.tone judges the tone.
The pretrained model's answers are kept in --work, so that it reads each text once, also over several calls.
"""

import argparse
import contextlib
import io
import pickle
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.corpora import add_corpora_flag
from pipelines import preprocess
from pipelines.scoring import Predictor
from schemas.scale import RatingScale
from trainer.evaluation.metrics import row_scores
from trainer.fitting import train
from trainer.settings import Settings
from trainer.tone import memo, pretrained

STARS = RatingScale((1, 2, 3, 4, 5))


class Bench:
    def __init__(self, corpora: Path, work: Path, most_pretrained: int) -> None:
        self.corpora, self.work, self.most_pretrained = corpora, work, most_pretrained
        work.mkdir(parents=True, exist_ok=True)
        if (work / "answers.pickle").exists():
            memo.ANSWERS.update(pickle.loads((work / "answers.pickle").read_bytes()))

    def say(self, *cells: object) -> None:
        print("|", " | ".join(map(str, cells)), "|", flush=True)
        (self.work / "answers.pickle").write_bytes(pickle.dumps(memo.ANSWERS))

    def split(self, corpus: str, name: str) -> pa.Table:
        """In a fixed random order."""
        table = pq.read_table(self.corpora / f"{corpus}.parquet", filters=pc.field("split") == name)
        wanted = ("review_id", "user_id", "item_id", "rating", "date", "title", "text", "split")
        table = table.select([column for column in wanted if column in table.column_names])
        return table.take(np.random.default_rng(0).permutation(len(table)))

    def fit(self, name: str, reviews: pa.Table, model: str, *flags: str) -> Predictor:
        data = self.work / name
        if not (data / "manifest.json").exists():
            pq.write_table(reviews, source := self.work / "input.parquet")
            quick = ["--aspects", "hotel", "--expansion", "none"]  # Neither ratings nor tone read the aspects.
            with contextlib.redirect_stdout(io.StringIO()):
                preprocess.main(["--input", str(source), "--output", str(data), *quick, *flags])
        shutil.rmtree(self.work / "model", ignore_errors=True)
        train(str(data), str(self.work / "model"), Settings(pretrained=model))
        return Predictor.load(self.work / "model")

    def learning_curve(self, corpus: str, sizes: list[str], models: list[str]) -> None:
        reviews, dev, test = (self.split(corpus, name) for name in ("train", "dev", "test"))
        classes = STARS.classes(test["rating"].to_numpy())
        self.say(corpus, "pretrained", "accuracy / log loss")
        self.say("the commonest rating", "", f"{100 * np.bincount(classes).max() / len(classes):.1f}")
        for size in sizes:
            count = len(reviews) if size == "all" else int(size)
            for model in [name for name in models if name == "none" or count <= self.most_pretrained]:
                given = pa.concat_tables([reviews[:count], dev[: count // 8]])
                predictor = self.fit(f"{corpus}-{size}", given, model, "--rating_scale", "1:5")
                found = np.array(predictor.predict(test)["probabilities"].to_pylist())
                self.say(f"{count:,}", model, rating_scores(found, classes))
                if model != "none" and size == sizes[0]:
                    rows = predictor._scorer._annotator.annotate(predictor._read(test, "", "scoring")[1].records)
                    alone = predictor._scorer.trained.model.pretrained.read
                    found = alone([" ".join(sentences) for sentences in rows["sentences"].to_pylist()])[0]
                    self.say("that model alone", model, rating_scores(found, classes))


def rating_scores(probabilities: np.ndarray, classes: np.ndarray) -> str:
    scores = row_scores(probabilities, classes, STARS)
    return f"{100 * scores['accuracy'].mean():.1f} / {scores['log_loss'].mean():.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_corpora_flag(parser)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--parts", default="hotels,clothing", help="or any corpus of five stars")
    parser.add_argument("--sizes", default="100,300,1000,3000,all")
    parser.add_argument("--models", default=f"none,{pretrained.DEFAULT}", help="values of --pretrained")
    parser.add_argument("--most_pretrained", type=int, default=10**9, help="reviews; all of hotels takes an hour")
    flags = parser.parse_args()
    bench, models = Bench(flags.corpora, flags.work, flags.most_pretrained), flags.models.split(",")
    for part in flags.parts.split(","):
        bench.learning_curve(part, flags.sizes.split(","), models)


if __name__ == "__main__":
    main()
