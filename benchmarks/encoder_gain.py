"""What --encoder gains and costs, on all the reviews of as many of a corpus's users as the time allows."""

import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.corpora import add_corpora_flag, preprocess
from schemas.cli import Parser, exit_status, positive_int
from trainer.evaluation.metrics import probabilities_and_classes, row_scores
from trainer.fitting import train
from trainer.folder.reading import ModelFolder
from trainer.settings import Settings

_TRAIN_SHARE = 0.6  # The rest is test: on a small part, a tenth would be too few to tell two models apart.


def part_of(corpus: pa.Table, users: int) -> pa.Table:
    """Return all the reviews of so many random users, split anew into train and test."""
    random = np.random.default_rng(0)
    chosen = random.permutation(sorted(corpus["user_id"].unique().to_pylist()))[:users]
    part = corpus.filter(pc.is_in(corpus["user_id"], pa.array(chosen.tolist()))).drop_columns("split")
    return part.append_column("split", pa.array(np.where(random.random(len(part)) < _TRAIN_SHARE, "train", "test")))


def main(argv: Sequence[str]) -> None:
    parser = Parser("benchmarks.encoder_gain", __doc__)
    add_corpora_flag(parser)
    parser.add_argument("--corpus", default="beers")
    parser.add_argument("--users", type=positive_int, default=36)
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    flags = parser.parse_args(argv)
    losses = []
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "part.parquet")
        pq.write_table(part_of(pq.read_table(flags.corpora / f"{flags.corpus}.parquet"), flags.users), source)
        dataset = preprocess(source, Path(folder, "dataset"))
        for encoder in (None, flags.encoder):
            began = time.process_time()
            train(str(dataset), f"{folder}/model", Settings(model="palate", encoder=encoder), overwrite=True)
            model = ModelFolder(f"{folder}/model")
            test, training = model.metrics()["test"], model.metrics()["training"]
            scoring = time.process_time() - began - training["cpu_seconds"]
            print(
                f"{encoder or 'no encoder'}: {training['count']:,} learnt in {training['cpu_seconds']:.0f} CPU s, "
                f"{test['count']:,} scored in {scoring:.0f}; accuracy {test['accuracy']:.1%}, "
                f"log loss {test['log_loss']:.3f}; {sum(file.size for file in model.files.values()) / 1e6:.0f} MB",
                flush=True,
            )
            probabilities, classes = probabilities_and_classes(model.predictions(), model.scale)
            losses.append(row_scores(probabilities, classes, model.scale))
    for metric in ("accuracy", "log_loss"):
        change = losses[1][metric] - losses[0][metric]
        print(f"change in {metric}: {change.mean():+.4f}, standard error {change.std() / len(change) ** 0.5:.4f}")


if __name__ == "__main__":
    sys.exit(exit_status(main))
