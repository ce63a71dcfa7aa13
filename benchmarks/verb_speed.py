"""Each verb and `Predictor`, start-up included, on a small and a large input, beside an earlier commit's."""

import json
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.corpora import add_corpora_flag
from benchmarks.run_speed import ROOT, check_out, measure, write_new_reviews
from schemas.cli import Parser, exit_status, positive_int

_VERBS = {  # In this order: each may use what an earlier one wrote.
    "--check": "pipelines.preprocess --input {in}/reviews.parquet --check",
    "preprocess": "pipelines.preprocess --input {in}/reviews.parquet --output {out}/dataset",
    "train": "trainer.train --data {out}/dataset --output {out}/model {pretrained}",
    "compare": "trainer.compare --data {out}/dataset --output {out}/tables --models trigram,majority --seeds 1",
    "report": "trainer.report --data {out}/dataset --model {out}/model --output {out}/report.html",
    "run": "pipelines.run --input {in}/reviews.parquet --output {out}/run {pretrained}",
    "score": "pipelines.score --model {out}/model --input {in}/new.parquet --output {out}/scores",
    "run --trained": "pipelines.run --trained {out}/model --input {in}/new.parquet --output {out}/day",
    "history --add": "pipelines.history --model {out}/run/model --add {in}/new.parquet",
    "history --forget": "pipelines.history --model {out}/run/model --forget {in}/users.txt",
}
_PREDICTOR = """
import json, sys, time
def timed(name, step, count=1):
    cpu, wall = time.process_time(), time.perf_counter()
    result = step()
    print(json.dumps([f"Predictor: {name}", (time.perf_counter() - wall) / count, (time.process_time() - cpu) / count]))
    return result
module = timed("import", lambda: __import__("pipelines.scoring", fromlist=["Predictor"]))
predictor = timed("load", lambda: module.Predictor.load(sys.argv[1]))
import pyarrow.parquet as pq
table = pq.read_table(sys.argv[2])
rows = table[:101].to_pylist()
timed("first prediction", lambda: predictor.predict(rows[:1]))
timed("warm prediction", lambda: [predictor.predict([row]) for row in rows[1:]], len(rows) - 1)
frame = table.to_pandas() if sys.argv[3] == "frame" else table.to_pylist()
timed("the input as a frame", lambda: predictor.predict(frame))
"""


def write_inputs(table: pa.Table, folder: Path) -> Path:
    """A corpus that names no authors gets synthetic ones, with ten reviews each, so that there are some to forget."""
    if "user_id" not in table.column_names:
        table = table.append_column("user_id", [[f"user-{row % (len(table) // 10)}" for row in range(len(table))]])
    folder.mkdir()
    pq.write_table(table, folder / "reviews.parquet")
    write_new_reviews(table, folder / "new.parquet")
    (folder / "users.txt").write_text("\n".join(table["user_id"][:10].to_pylist()))
    return folder


def time_verbs(tree: Path, inputs: Path, output: Path, pretrained: str) -> Iterator[tuple[str, float, float]]:
    """Names, seconds and CPU seconds. The first release lacks the daily verbs, and takes dicts for a frame."""
    is_daily = (tree / "pipelines/history.py").exists()
    places = {"in": inputs, "out": output, "pretrained": f"--pretrained={pretrained}" if is_daily else ""}
    for verb, command in _VERBS.items():
        if is_daily or " " not in verb:
            before = _cpu_seconds()
            seconds, _ = measure(tree, *filter(None, (word.format_map(places) for word in command.split())))
            yield verb, seconds, _cpu_seconds() - before
    given_as = "frame" if is_daily else ""
    command = [sys.executable, "-c", _PREDICTOR, output / "model", inputs / "new.parquet", given_as]
    yield from map(json.loads, subprocess.check_output(command, cwd=tree).splitlines())
    shutil.rmtree(output)


def _cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _medians(repeats: list[list[float]]) -> str:
    seconds, cpu_seconds = zip(*repeats, strict=True)
    return f"{statistics.median(seconds):8.3g} ({statistics.median(cpu_seconds):.3g})".ljust(20)


def main(argv: Sequence[str]) -> None:
    parser = Parser("python -m benchmarks.verb_speed", __doc__)
    add_corpora_flag(parser)
    parser.add_argument("--corpus", default="clothing")
    parser.add_argument("--rows", nargs="+", type=positive_int, default=[300, 1_000_000], help="at most, of each input")
    parser.add_argument("--against", default="0fd19e2", metavar="COMMIT", help="or none")
    parser.add_argument("--pretrained", default="none", help="auto has a small input read by a pretrained model")
    parser.add_argument("--repeats", type=positive_int, default=3, help="each figure is their median")
    flags = parser.parse_args(argv)
    corpus = pq.read_table(flags.corpora / f"{flags.corpus}.parquet")
    with tempfile.TemporaryDirectory() as temporary:
        trees = {"this tree": ROOT}
        if flags.against != "none":
            trees[flags.against] = check_out(flags.against, Path(temporary, "earlier"))
        for rows in flags.rows:
            inputs, times = write_inputs(corpus[:rows], Path(temporary, str(rows))), defaultdict(dict)
            for name, tree in [*trees.items()] * flags.repeats:  # In turns, so that both meet the same machine.
                for verb, *seconds in time_verbs(tree, inputs, Path(temporary, "output"), flags.pretrained):
                    times[verb].setdefault(name, []).append(seconds)
            print(f"{len(corpus[:rows]):,} reviews, in seconds (and CPU seconds): {', '.join(trees)}")
            for verb, by_tree in times.items():
                print(f"  {verb:<32}", " ".join(map(_medians, by_tree.values())), flush=True)


if __name__ == "__main__":
    sys.exit(exit_status(main))
