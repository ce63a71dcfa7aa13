"""Macro F1 of the sentence labels against people's labels, with keywords fitted on the matching review corpus.

The labelled rows are halved by a hash of their text. Tune on the `tune` half only.
"""

import json
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.metrics import f1_score

from benchmarks.corpora import add_corpora_flag, preprocess
from pipelines.aspects.keywords import Keywords
from pipelines.aspects.seeds import load_seeds
from pipelines.core.arrays import stable_hashes
from pipelines.text.analysis import analyse
from pipelines.text.sentences import SentencexSplitter
from schemas.cli import Parser, exit_status
from schemas.dataset import ASPECTS_FILE

# Palate's aspects, and the labels that stand for each.
LABELS = {
    "restaurant": {"food": ["food"], "service": ["service"], "value": ["price"], "environment": ["ambience"]},
    "hotel": {
        "facility": ["facilities"],
        "service": ["service"],
        "location": ["location"],
        "food": ["food_drinks"],
        "room": ["rooms", "room_amenities"],
    },
}
# Seeds in the order of LABELS.
SEEDS = {
    "restaurant": {
        "three plain seeds": "food dish delicious; service staff waiter; price value expensive; "
        "atmosphere ambience decor",
        "one seed": "food; service; price; atmosphere",
        "service alone": "; service staff waiter; ;",
    },
    "hotel": {
        "three plain seeds": "pool gym lobby; service staff friendly; location walk station; "
        "breakfast food restaurant; room bed bathroom",
        "one seed": "pool; staff; location; breakfast; room",
        "location and room alone": "; ; location walk station; ; room bed bathroom",
    },
}


def macro_f1(keywords: Keywords, labelled: pa.Table, domain: str) -> float:
    """Return the mean F1, over the domain's aspects, of the keywords' labels against people's."""
    _, tokens = analyse(labelled["text"].to_pylist(), [False] * len(labelled), SentencexSplitter())
    found = np.logical_or.reduceat(keywords.label(tokens), tokens.review_offsets[:-1])
    rows = labelled["aspects"].to_pylist()
    scores = [
        f1_score([bool({*row} & {*labels}) for row in rows], found[:, keywords.names.index(name)])
        for name, labels in LABELS[domain].items()
        if name in keywords.names
    ]
    return float(np.mean(scores))


def _seed_sets(domain: str, folder: Path) -> list[tuple[str, str, str]]:
    """Rows of (description, --aspects, --expansion)."""
    sets = [("preset", domain, "guarded")]
    for number, (name, seeds) in enumerate(SEEDS[domain].items()):
        by_aspect = zip(LABELS[domain], map(str.split, seeds.split(";")), strict=True)
        lines = [f"{aspect} = {words}" for aspect, words in by_aspect if words]
        (folder / f"{number}.toml").write_text("\n".join(["[aspects]", *lines]))
        sets.append((name, str(folder / f"{number}.toml"), "guarded"))
    return [*sets, *(("the paper's seeds", f"huan-{domain}", method) for method in ("guarded", "published"))]


def main(argv: Sequence[str]) -> None:
    parser = Parser("python -m benchmarks.aspect_labels", __doc__)
    add_corpora_flag(parser)
    parser.add_argument("--halves", nargs="+", choices=["tune", "report"], default=["report"])
    flags = parser.parse_args(argv)
    print("| corpus | seeds | expansion | half | seeds alone | expanded |\n| --- | --- | --- | --- | --- | --- |")
    for domain in LABELS:
        labelled = pq.read_table(flags.corpora / f"{domain}_sentences.parquet")
        halves = np.array(["tune", "report"])[stable_hashes(labelled["text"].to_pylist()) % 2]
        with tempfile.TemporaryDirectory() as folder:
            for name, seeds, method in _seed_sets(domain, Path(folder)):
                given = "--aspects", seeds, "--expansion", method, "--overwrite"
                dataset = preprocess(flags.corpora / f"{domain}s.parquet", Path(folder, "dataset"), *given)
                alone = Keywords.from_seeds(load_seeds(seeds), method)
                expanded = Keywords.from_json(json.loads((dataset / ASPECTS_FILE).read_bytes()))
                for half in flags.halves:
                    scores = [
                        f"{macro_f1(keywords, labelled.filter(halves == half), domain):.3f}"
                        for keywords in (alone, expanded)
                    ]
                    print("|", " | ".join([f"{domain}s", name, method, half, *scores]), "|", flush=True)


if __name__ == "__main__":
    sys.exit(exit_status(main))
