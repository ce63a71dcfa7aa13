"""Peak memory of a training run on a corpus, and on ten copies of it by ten times the users."""

import itertools
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from multiprocessing import get_context
from pathlib import Path
from unittest import mock

import pyarrow as pa
import pyarrow.parquet as pq

from schemas.cli import Parser, exit_status, positive_int
from schemas.errors import UserError

_ASPECTS = {"beers": "beer", "films": "film", "hotels": "hotel", "restaurants": "restaurant"}


def _prepare(corpus: Path, copies: int, folder: Path) -> Path:
    table = pq.read_table(corpus)
    (folder / "input").mkdir(parents=True)
    for copy in range(copies):
        renamed = {name: [f"{value}-{copy}" for value in table[name].to_pylist()] for name in ("review_id", "user_id")}
        columns = {name: renamed.get(name, table[name]) for name in table.column_names}
        pq.write_table(pa.table(columns), folder / "input" / f"{copy}.parquet")
    flags = ["--input", folder / "input", "--output", folder / "data", "--aspects", _ASPECTS[corpus.stem]]
    subprocess.run([sys.executable, "-m", "pipelines.preprocess", *flags], check=True, stdout=subprocess.DEVNULL)
    return folder / "data"


def _peak_megabytes(data: Path, model: str, batches: int | None) -> float:
    """Train for one epoch, and return this process's peak memory. Call it in a process of its own."""
    from trainer.data import buckets
    from trainer.fitting import train
    from trainer.settings import Settings

    shuffled = buckets.shuffled
    with mock.patch.object(buckets, "shuffled", lambda *plan: list(itertools.islice(shuffled(*plan), batches))):
        train(str(data), str(data.parent / model), Settings(model=model, epochs=1, device="cpu"))
    # Unlike ru_maxrss, this starts afresh in a new program.
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def main(argv: Sequence[str]) -> None:
    parser = Parser("python -m benchmarks.training_memory", __doc__)
    parser.add_argument("--corpora", type=Path, default=os.environ.get("PALATE_CORPORA"))
    parser.add_argument("--corpus", choices=_ASPECTS, default="beers")
    parser.add_argument("--models", default="huan,p-cnn")
    parser.add_argument("--batches", type=positive_int, help="to save time, end the epoch after this many")
    flags = parser.parse_args(argv)
    if flags.corpora is None:
        raise UserError("Give --corpora, or set PALATE_CORPORA.")
    with tempfile.TemporaryDirectory() as folder:
        datasets = [_prepare(flags.corpora / f"{flags.corpus}.parquet", n, Path(folder, str(n))) for n in (1, 10)]
        for model in flags.models.split(","):
            with get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
                once, tenfold = [pool.apply(_peak_megabytes, (data, model, flags.batches)) for data in datasets]
            print(f"{model}: {once:.0f} MB, and {tenfold:.0f} MB at ten times the text: {tenfold / once:.2f} times")


if __name__ == "__main__":
    sys.exit(exit_status(main))
