"""Running again in a folder whose topics Palate chose."""

import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipelines import command
from pipelines.aspects.earlier import EarlierTopics
from pipelines.aspects.seeds import Seeds, load_seeds
from pipelines.dataset import kept_topics
from schemas.cli import exit_status
from schemas.dataset import Dataset
from schemas.folder import DATASET, find_manifest
from tests.pipelines.analysed import analysed
from tests.pipelines.aspects.test_discovery import bicycle_reviews
from tests.releases.store import archive_of

KEPT = "Aspects kept from the last run"


def month(number, count, remark=""):
    """Each review has an author of its own."""
    rows = [row | {"review_id": f"{number}-{row['review_id']}"} for row in bicycle_reviews(count, seed=number)]
    return [row | {"user_id": row["review_id"], "text": f"{row['text']} {remark}"} for row in rows]


JANUARY, FEBRUARY = month(1, 200), month(2, 60, "The basket was wobbly.")


@pytest.fixture
def palate(tmp_path, capsys):
    def run(rows, *flags, verb="preprocess", status=0):
        if rows:
            pq.write_table(pa.Table.from_pylist(rows), tmp_path / "reviews.parquet")
        output = tmp_path / ("out" if verb == "run" else "out/dataset")
        argv = [verb, "--input", tmp_path / "reviews.parquet", "--output", output, "--expansion", "none", *flags]
        assert exit_status(command.main, list(map(str, argv))) == status
        return "".join(capsys.readouterr())

    return run


@pytest.fixture
def seeds(tmp_path):
    return tmp_path / "out/dataset/aspects.toml"


@pytest.mark.slow
def test_next_month_keeps_the_topics_until_their_file_is_deleted(palate, seeds):
    def run(rows, *flags, status=0):
        return palate(rows, "--model", "majority", "--pretrained", "none", *flags, verb="run", status=status)

    assert KEPT not in run(JANUARY)
    first = seeds.read_bytes()
    assert run(None, "--overwrite").count("up to date") == 4

    assert KEPT in run(JANUARY + FEBRUARY, "--overwrite")
    assert seeds.read_bytes() == first
    assert Dataset(str(seeds.parent)).aspects["chosen_by"] == "discovery"
    assert run(None).count("up to date") == 4

    seeds.unlink()
    assert "the kept aspects.toml changed" in run(None, status=2)
    assert KEPT not in run(None, "--overwrite")
    assert b"basket" in seeds.read_bytes()
    assert b"basket" not in first


@pytest.mark.slow
def test_mostly_new_reviews_start_afresh(palate, seeds):
    palate(JANUARY)
    assert KEPT not in palate(JANUARY[:40] + FEBRUARY, "--overwrite")
    assert b"basket" in seeds.read_bytes()


@pytest.mark.slow
def test_other_flags_or_a_later_discovery_start_afresh(palate, seeds, monkeypatch):
    palate(JANUARY)
    folder = str(seeds.parent)
    settings = find_manifest(folder, DATASET)["settings"]

    def earlier(**changes):
        return kept_topics.earlier_topics(folder, settings | changes, has_forgotten_users=False)

    assert earlier(min_count=1).seeds == load_seeds(str(seeds))
    assert earlier(discovers=True) is earlier(language="en") is earlier(split="random") is None
    assert KEPT not in palate(None, "--aspects", "film", "--overwrite")
    assert KEPT not in palate(None, "--overwrite")
    assert "saddle" in Dataset(folder).aspect_names

    monkeypatch.setattr(kept_topics, "DISCOVERY_VERSION", kept_topics.DISCOVERY_VERSION + 1)
    assert KEPT not in palate(None, "--overwrite")
    assert KEPT in palate(None, "--overwrite")


@pytest.mark.parametrize("version", [1, 2])
def test_an_earlier_releases_topics_are_not_kept(version, tmp_path):
    shutil.unpack_archive(archive_of("", version), tmp_path)
    folder = str(tmp_path / "dataset")
    settings = find_manifest(folder, DATASET)["settings"]
    assert kept_topics.earlier_topics(folder, settings, has_forgotten_users=False) is None


@pytest.mark.slow
def test_after_an_erasure_nothing_that_only_they_wrote_is_kept(palate, seeds, tmp_path):
    theirs = [row | {"user_id": "ann"} for row in month(3, 30, "The zither was wobbly.")]
    palate(JANUARY + theirs)
    before = Dataset(str(seeds.parent)).aspect_names
    assert "zither" in before

    (tmp_path / "forget.txt").write_text("ann\n")
    assert KEPT in palate(None, "--forget", tmp_path / "forget.txt", "--overwrite")
    assert Dataset(str(seeds.parent)).aspect_names == [name for name in before if name != "zither"]
    assert not [file for file in seeds.parent.glob("*.*") if b"zither" in file.read_bytes()]


def test_a_kept_seed_or_name_must_be_written_as_it_is_spelt():
    aspects = {
        "zither & bell": ["zither", "bell"],
        "gears": ["gears", "chain"],
        "price": ["cheap"],
        "red bell": ["red bell"],
        "车铃": ["车铃", "车筐"],
    }
    earlier = EarlierTopics(Seeds(aspects, ["zorbo", "red"]), "discovery", [1], has_forgotten_users=True)
    sample = analysed(["One gear was red. Bell and chain were cheap.", "车铃很响"])[1]
    kept = Seeds({"bell": ["bell"], "chain": ["chain"], "price": ["cheap"], "车铃": ["车铃"]}, ["red"])
    assert earlier.kept_for([1], [sample]) == kept
    assert earlier.kept_for([1], [analysed(["Nothing else."])[1]]) is None
