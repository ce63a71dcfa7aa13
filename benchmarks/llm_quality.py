"""The problems' F1 where a language model reads a sample. Its requests go through `llm_relay`, and wait for answers.

    proposed   it proposes the problems, and reads the labelled reviews
    listed     it is given the labels' list, and reads the labelled reviews
    unread     it is given that list, and reads 1,500 other reviews. The classifier alone labels the labelled ones

The reader gets FOLDER/relay/CORPUS-PART, which holds no labels.
"""

import sys
from collections.abc import Sequence
from pathlib import Path
from unittest import mock

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.corpora import add_corpora_flag, preprocess
from benchmarks.llm_relay import serving
from benchmarks.problems import Labels, matched_scores
from schemas.cli import Parser, exit_status
from schemas.dataset import Dataset
from trainer import train
from trainer.folder.reading import ModelFolder
from trainer.labelling.rows import SentenceRows
from trainer.llm import client, parallel
from trainer.llm.estimates import Estimates
from trainer.llm.reviews import draw_ranks
from trainer.opinions.classifier import ProblemClassifier
from trainer.opinions.problem_file import Problem, format_problems

PARTS = ("proposed", "listed", "unread")
OTHER_REVIEWS = 1_500
_LATEST_RANKS = 0.9  # A review whose rank is in the last tenth is never among the first 1,500 of a corpus.


def never_drawn(review_id: str) -> str:
    """Another id for the review, which keeps it out of the random sample."""
    candidates = [f"{review_id}-{number}" for number in range(200)]
    ranks = draw_ranks(candidates)
    assert ranks.max() > _LATEST_RANKS * 2**64
    return candidates[int(ranks.argmax())]


def prepare(corpus: Path, labels: Labels, part: str, folder: Path) -> Dataset:
    """Preprocess the labelled reviews alone, or the whole corpus where they are to stay unread."""
    if not (folder / "dataset" / "manifest.json").exists():
        table = pq.read_table(corpus)
        ids = table["review_id"].cast(pa.string()).to_pylist()
        renamed = {review_id: never_drawn(review_id) for review_id in labels.review_ids}
        table = table.drop_columns("review_id").append_column("review_id", [[renamed.get(one, one) for one in ids]])
        folder.mkdir(parents=True, exist_ok=True)
        pq.write_table(
            table if part == "unread" else table.filter([one in renamed for one in ids]), folder / "in.parquet"
        )
        preprocess(folder / "in.parquet", folder / "dataset")
    return Dataset(str(folder / "dataset"))


def score(dataset: Dataset, model: ModelFolder, labels: Labels, *, labels_stand: bool) -> tuple[float, float]:
    """F1 and precision, from the sentence rows of the labelled reviews."""
    ids = [never_drawn(review_id) for review_id in labels.review_ids]
    shards = map(dataset.read_table, dataset.names("reviews"))
    reviews = pa.concat_tables(shard.filter(pc.field("review_id").isin(ids)) for shard in shards)
    names = ProblemClassifier.restore(model.read_opinions).names
    found = np.zeros((len(ids), len(names)), np.bool_)
    for row in SentenceRows(model, remembers=labels_stand).of(reviews).select(["review_id", "problems"]).to_pylist():
        found[ids.index(row["review_id"]), list(map(names.index, row["problems"]))] = True
    return matched_scores(found, labels.review_ids, labels)[:2]


def main(arguments: Sequence[str]) -> None:
    parser = Parser("python -m benchmarks.llm_quality", __doc__)
    add_corpora_flag(parser)
    parser.add_argument("--name", required=True, help="a corpus that has labelled problems")
    parser.add_argument("--part", required=True, choices=PARTS)
    parser.add_argument("--folder", type=Path, required=True, help="run again with it, and no answer is needed twice")
    flags = parser.parse_args(arguments)
    labels = Labels.read(flags.corpora / "problems" / f"{flags.name}.json")
    work, relay = (flags.folder / side / f"{flags.name}-{flags.part}" for side in ("work", "relay"))
    dataset = prepare(flags.corpora / f"{flags.name}.parquet", labels, flags.part, work)

    command = ["--data", dataset.path, "--output", str(work / "model"), "--overwrite", "--model", "majority"]
    command += ["--pretrained", "none", "--embedding", "auto", "--llm_model", "relay"]
    command += ["--llm_reviews", str(OTHER_REVIEWS)]
    if flags.part != "proposed":
        (work / "listed.toml").write_text(format_problems(map(Problem, labels.descriptions)), "utf-8")
        command += ["--problems", str(work / "listed.toml")]
    # A reader wants all the requests at once, and takes its time.
    all_at_once = mock.patch.object(parallel, "AT_ONCE", 500)
    patiently = mock.patch.object(client, "ANSWER_SECONDS", 86_400)
    with serving(relay) as url, all_at_once, patiently:
        train.main([*command, "--llm", url])
    (relay / "DONE").touch()

    model = ModelFolder(str(work / "model"))
    f1, precision = score(dataset, model, labels, labels_stand=flags.part != "unread")
    estimates = Estimates.of(model)
    assert estimates, "The language model read nothing."
    print(
        f"{flags.name}, {flags.part}: F1 {f1:.3f}, precision {precision:.3f}, with {len(estimates.problems)} problems, "
        f"{estimates.read:,} reviews read and {estimates.unread:,} unanswered"
    )


if __name__ == "__main__":
    sys.exit(exit_status(main))
