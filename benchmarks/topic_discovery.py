"""Discovered topics against people's labels of sentences. docs/results.md defines the measure.

The labelled sentences are halved by a hash of their English text. Tune on the `tune` half only.
"""

import contextlib
import io
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from scipy.optimize import linear_sum_assignment

from benchmarks.corpora import add_corpora_flag
from pipelines.annotate import Annotator
from pipelines.aspects.seeds import Seeds
from pipelines.core.arrays import stable_hashes
from pipelines.ingest.options import InputOptions
from pipelines.ingest.read import records_from_dicts
from pipelines.preprocess import main as preprocess_main
from schemas import tables
from schemas.cli import Parser, exit_status
from schemas.dataset import Dataset
from trainer.inference import aspects_of

DOMAINS = ("restaurants", "hotels", "courses", "laptops")
UNLABELLED = ("apps", "clothing", "airline", "takeaway_zh")
# For drinks, environment, food, service and value: three plain words, and their translations.
DINING_SEEDS = {
    "en": "drinks wine beer; atmosphere ambience decor; food dish delicious; service staff waiter; "
    "price cheap expensive",
    "de": "Getränke Wein Bier; Atmosphäre Ambiente Einrichtung; Essen Gericht lecker; Service Personal Kellner; "
    "Preis günstig teuer",
    "es": "bebidas vino cerveza; atmósfera ambiente decoración; comida plato delicioso; servicio personal camarero; "
    "precio barato caro",
    "zh": "饮料 葡萄酒 啤酒; 气氛 氛围 装饰; 食物 菜 美味; 服务 员工 服务员; 价格 便宜 贵",
    "ja": "飲み物 ワイン ビール; 雰囲気 ムード 装飾; 食べ物 料理 美味しい; サービス スタッフ ウェイター; "
    "価格 安い 高い",
}


def as_reviews(sentences: pa.Table) -> pa.Table:
    """Join labelled sentences into their reviews, each rated from 1 to 5 by its sentences' mean tone."""
    reviews: dict[object, list[dict[str, str]]] = {}
    for row in sentences.to_pylist():
        reviews.setdefault(row["review"], []).append(row)
    texts, ratings = [], []
    for rows in reviews.values():
        tones = [{"positive": 1, "negative": -1}.get(row["tone"], 0) for row in rows if row["tone"]]
        texts.append("\n".join(row["text"] for row in rows))
        ratings.append(round(3 + 2 * np.mean(tones or [0])))
    return pa.table({"text": texts, "rating": ratings})


def matched_f1(dataset: Dataset, sentences: pa.Table) -> float:
    """The mean F1 when each of the people's aspects is matched to a topic of its own, so that their sum is greatest."""
    records = records_from_dicts(sentences.select(["text"]).to_pylist(), InputOptions()).records
    found = _indicators(aspects_of(Annotator(dataset).annotate(records), dataset.aspect_names))
    labels = _indicators(sentences["aspects"].to_pylist())
    f1 = 2 * labels.T @ found / (labels.sum(axis=0)[:, None] + found.sum(axis=0))
    return float(f1[linear_sum_assignment(f1, maximize=True)].sum() / labels.shape[1])


def low_rated_coverage(dataset: Dataset) -> float:
    """Of the reviews of ten words or more in the lower two fifths of the scale, the share with an aspect."""
    reviews = pa.concat_tables(shard for split in tables.SPLITS for shard in dataset.reviews(split))
    is_word = np.array([word.isalnum() for word in dataset.vocabulary["word"].to_pylist()])
    is_word[tables.UNKNOWN_TOKEN] = True
    words = np.array([sum(is_word[sentence].sum() for sentence in review) for review in reviews["tokens"].to_pylist()])
    lowest, highest = dataset.scale.values[0], dataset.scale.values[-1]
    wanted = (words >= 10) & (reviews["rating"].to_numpy() <= lowest + 0.4 * (highest - lowest))
    return float(np.mean([bool(aspects) for aspects in aspects_of(reviews.filter(wanted), dataset.aspect_names)]))


def _indicators(rows: list[list[str]]) -> np.ndarray:
    """Return [rows, names], with 1 where a row has the name."""
    names = sorted({name for row in rows for name in row})
    return np.array([[name in row for name in names] for row in rows], np.int64)


def _prepared(source: Path, output: Path, aspects: object = "discover") -> Dataset:
    shutil.rmtree(output, ignore_errors=True)  # Else its topics might be kept.
    with contextlib.redirect_stdout(io.StringIO()):
        preprocess_main(["--input", str(source), "--output", str(output), "--aspects", str(aspects)])
    return Dataset(str(output))


def main(argv: Sequence[str]) -> None:
    parser = Parser("python -m benchmarks.topic_discovery", __doc__)
    add_corpora_flag(parser)
    parser.add_argument("--half", choices=["tune", "report"], default="report")
    parser.add_argument("--only", nargs="+", default=[*DOMAINS, "dining", *UNLABELLED], metavar="NAME")
    flags = parser.parse_args(argv)
    labelled = pq.read_table(flags.corpora / "labelled_sentences.parquet")
    with tempfile.TemporaryDirectory() as folder:
        joined, output, seeds = (Path(folder, name) for name in ("reviews.parquet", "dataset", "seeds.toml"))
        for name in flags.only:
            corpus, domain = flags.corpora / f"{name}.parquet", labelled.filter(pc.field("domain") == name)
            if name in UNLABELLED:
                dataset = _prepared(corpus, output)
                print(
                    f"{name}: {low_rated_coverage(dataset):.0%} of low-rated reviews have an aspect:",
                    *dataset.aspect_names,
                    sep=" | ",
                )
                continue
            english = domain.filter(pc.field("language") == "en")["text"].to_pylist()
            half = stable_hashes(english) % 2 == (flags.half == "report")
            for code in DINING_SEEDS if name == "dining" else ["en"]:
                sentences = domain.filter(pc.field("language") == code)
                pq.write_table(as_reviews(sentences), joined)
                source = corpus if corpus.exists() else joined
                line = (
                    f"{name} ({code}): discovered {matched_f1(_prepared(source, output), sentences.filter(half)):.3f}"
                )
                if name == "dining":
                    aspects = {words.split()[0]: words.split() for words in DINING_SEEDS[code].split(";")}
                    seeds.write_text(Seeds(aspects, []).to_toml(), "utf-8")
                    line += f", from seeds {matched_f1(_prepared(source, output, seeds), sentences.filter(half)):.3f}"
                print(line, flush=True)


if __name__ == "__main__":
    sys.exit(exit_status(main))
