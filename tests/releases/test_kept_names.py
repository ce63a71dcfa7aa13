"""A column that 0.2.0 kept may have a name that is now Palate's own."""

import json
import shutil

import pyarrow.parquet as pq
import pytest

from pipelines.scoring import Predictor
from schemas.dataset import Dataset
from schemas.digests import checksum
from schemas.folder import DATASET, MODEL
from tests.releases.store import answers_archive
from trainer.data.fingerprint import fingerprint
from trainer.reporting.run import write_report
from trainer.reporting.settings import ReportSettings


def renamed(table, name):
    return table.rename_columns([name if column == "trip" else column for column in table.column_names])


def keep_as(folder, kind, name, **changes):
    """Rewrites a stored folder as if its `trip` had had another name."""
    path = folder / kind.manifest_name
    manifest = json.loads(path.read_text())
    manifest["settings"]["input"]["keep"] = [name]
    for entry in manifest["files"]:
        if entry["path"].startswith(("reviews/", "ratings/")):
            file = folder / entry["path"]
            pq.write_table(renamed(pq.ParquetFile(file).read(), name), file)
            entry |= {"size": file.stat().st_size, "crc32": checksum(file.read_bytes())}
    path.write_text(json.dumps(manifest | changes))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["question", "problems", "copy_of"])
def test_it_opens_scores_and_reports_with_a_prefix(tmp_path, name):
    shutil.unpack_archive(answers_archive(2), tmp_path)
    dataset, model = tmp_path / "datasets/unrated", tmp_path / "models/unrated"
    stored = Dataset(str(dataset))
    shard_name = stored.names("reviews")[0]
    trips = stored.read_table(shard_name)["trip"]
    keep_as(dataset, DATASET, name)
    keep_as(model, MODEL, name, dataset=fingerprint(Dataset(str(dataset))))
    kept = f"kept_{name}"

    shard = Dataset(str(dataset)).read_table(shard_name, ["copy_of", kept])
    assert shard[kept] == trips
    assert shard["copy_of"].null_count == len(shard)

    predictor, asked = Predictor.load(model), [{"text": "The bed was good.", name: "business"}]
    assert predictor.predict(asked)[0][kept] == "business"
    (sentence,) = predictor.sentences(asked)
    assert (sentence[kept], sentence["question"]) == ("business", None)

    write_report(str(dataset), str(model), str(tmp_path / "report.html"), ReportSettings())
    assert kept in (tmp_path / "report-groups.csv").read_text()
