"""Making reports, and reading them back."""

import base64
import csv
import gzip
import html
import json
import re
from dataclasses import dataclass
from pathlib import Path

from schemas import storage
from schemas.dataset import Dataset
from schemas.folder import sealed
from tests.trainer import datasets
from trainer.fitting import train
from trainer.reporting.run import write_report
from trainer.reporting.settings import ReportSettings

MARKUP = "</script><img src=x onerror=alert(1)><!--"
UNSTRIPPED_MARKUP = "</script/x><img/src=x/onerror=alert(1)>"  # Tags to a browser, but not to preprocessing.
ODD_ITEMS = [f"=1+1{MARKUP}", "@SUM(A1);=2+2", 'Café "Zoë", $x^$ 東京', "-3", "{{ 7*7 }}"]
ODD_ASPECTS = [f"+room{MARKUP}", r"$\frac{$ 服务"]
_PACKED = r'id="review-(index|texts)">([^<]*)<'


@dataclass(frozen=True)
class Report:
    dataset: Dataset
    model: str
    path: Path
    facts: list

    @property
    def html(self):
        return self.path.read_text("utf-8")

    def beside(self, part):
        return self.path.with_name(f"{self.path.stem}-{part}")

    def sheet(self, name):
        with self.beside(f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    @property
    def csv(self):
        return self.sheet("items")

    @property
    def findings(self):
        return json.loads(self.beside("findings.json").read_text("utf-8"))["findings"]

    @property
    def sections(self):
        return re.findall(r'href="#([^"]+)"', re.search(r"<nav.*?</nav>", self.html, re.DOTALL)[0])

    @property
    def everything(self):
        """The text of every file, and of the reviews that are packed in the page."""
        texts = [path.read_text("utf-8") for path in self.path.parent.glob(f"{self.path.stem}[.-]*")]
        texts = [re.sub(_PACKED, "", text) for text in texts]
        packed = json.dumps(self.packed, ensure_ascii=False)
        return re.sub(r"</?mark[^>]*>", "", " ".join([*texts, *self.facts, packed]))

    @property
    def packed(self):
        return unpacked(self.html)

    @property
    def words(self):
        """All that the page says before any script runs."""
        return text_of(self.html.partition("<body>")[2].partition("<script")[0])

    @property
    def summary(self):
        return text_of(re.search(r"<header.*?</header>", self.html, re.DOTALL)[0])

    @property
    def data(self):
        return json.loads(re.search(r'id="data">(.*?)</script>', self.html, re.DOTALL)[1])

    def card(self, name):
        return re.search(rf'<article [^>]*id="{name}"[ >].*?</article>', self.html, re.DOTALL)[0]

    def left_out(self):
        cards = re.findall(r'<article [^>]*missing" id="([^"]+)">', self.html)
        return {name: text_of(self.card(name)) for name in cards}

    def again(self, path, new_reviews=False, **settings):
        facts = write_report(
            self.dataset.path, self.model, str(path), ReportSettings(**settings), new_reviews=new_reviews
        )
        return Report(self.dataset, self.model, path, facts)


def unpacked(page):
    """The page's "index" and "texts", if it holds reviews."""
    return {name: json.loads(gzip.decompress(base64.b64decode(data))) for name, data in re.findall(_PACKED, page)}


def text_of(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def make_report(dataset, folder, model="majority", **changes):
    train(dataset.path, str(folder / "model"), datasets.tiny_settings(model, **changes))
    return Report(dataset, str(folder / "model"), None, []).again(folder / "report.html")


def worded_reviews(count=200):
    """The trainer's synthetic reviews, with sentences that have a tone."""
    verdicts = ["awful", "poor", "served", "good", "wonderful"]
    return [
        row | {"language": "en", "sentences": [f"It was {verdicts[(tokens[0] - 2) // 4]}." for tokens in row["tokens"]]}
        for row in datasets.synthetic_reviews(count)
    ]


def write_dataset(path, rows, **options):
    """As the trainer's tests write one, with the counts that the report shows."""
    dataset = datasets.write_dataset(path, rows, **options)
    counts = {"read": len(rows) + 6, "kept": len(rows), "duplicates": 1, "filtered": 2, "rejected": 3}
    details = {"counts": counts, "reject_reasons": {"no text": 2, "no text and no rating": 1}}
    storage.write_json(str(path / "manifest.json"), sealed(dataset.manifest | details))
    return Dataset(str(path))
