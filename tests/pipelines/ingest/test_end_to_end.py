"""The readers under the real command."""

import gzip

import pyarrow as pa
import pytest

from pipelines.preprocess import main
from schemas.cli import exit_status
from schemas.tables import REJECTS, SPLITS
from tests.pipelines.ingest.saving import SAVERS, as_csv, as_json_lines
from tests.synthetic import synthetic_reviews

FIELDS = ["user_id", "item_id", "rating", "date", "text"]


@pytest.fixture(scope="module")
def rows():
    return synthetic_reviews(120, seed=1).select(FIELDS).to_pylist()


def content(dataset):
    reviews = {split: pa.concat_tables(dataset.reviews(split)).sort_by("review_id").to_pylist() for split in SPLITS}
    return reviews, dataset.vocabulary, dataset.users(), dataset.scale, dataset.manifest["counts"]


def test_one_clean_file_and_a_folder_of_every_format_give_one_dataset(preprocess, save, tmp_path, rows):
    rows = [*rows, *rows[:3], rows[5] | {"text": "<br>", "rating": None}, rows[6] | {"text": "Odd.", "rating": 50}]
    for index, saver in enumerate(SAVERS.values()):
        save(saver(rows[index :: len(SAVERS)]), f"part-{index}")
    dataset = preprocess(tmp_path)
    assert content(dataset) == content(preprocess(rows))
    assert dataset.manifest["counts"] == {"read": 125, "kept": 120, "duplicates": 3, "filtered": 0, "rejected": 2}
    assert sorted(dataset.read_all("rejects", REJECTS)["reason"].to_pylist()) == [
        "no text and no rating",
        "rating is off the scale",
    ]


def test_tang_files_keep_their_splits_and_sentences(preprocess, save, tmp_path):
    for split, count in (("train", 9), ("dev", 2), ("test", 3)):
        lines = (f"u{n}\t\tp\t\t{n % 4 + 2}\t\tok . good {split} <sssss> no full stop\n" for n in range(count))
        save("".join(lines), f"yelp-2013-seg-20-20.{split}.ss")
    dataset = preprocess(tmp_path)
    assert [dataset.rows(split) for split in SPLITS] == [9, 2, 3]
    assert next(dataset.reviews("dev"))["sentences"][0].as_py() == ["ok . good dev", "no full stop"]
    assert str(dataset.scale) == "1 to 5"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda rows: gzip.compress(as_json_lines(rows).encode())[:-20], "bad is damaged"),
        (lambda rows: as_csv(rows) + 'u,i,4,,"open\nu,i,4,,next\n', "bad has an unclosed quote"),
        (lambda rows: as_csv(rows + [rows[0] | {"rating": "Nope"}] * 9), "9 x unreadable rating"),
    ],
)
def test_damage_gives_status_2_and_no_dataset(save, tmp_path, capsys, rows, damage, message):
    flags = ["--input", str(save(damage(rows), "bad")), "--output", str(tmp_path / "out"), "--runner", "DirectRunner"]
    assert exit_status(main, flags) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out" / "manifest.json").exists()


def test_check_writes_nothing(save, tmp_path, capsys, rows):
    assert exit_status(main, ["--input", str(save(as_csv(rows))), "--output", str(tmp_path / "out"), "--check"]) == 0
    assert "Rating scale: 1 to 5" in capsys.readouterr().out
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("column", "value", "scale"),
    [
        ("rating", 1, "1 to 5"),
        ("Stars", "★☆☆☆☆", "1 to 5"),
        ("rating", "Recommended", "0 to 1"),
        ("score", True, "0 to 1"),
        ("recommended", 1, "0 to 1"),
    ],
)
def test_ratings_that_are_all_1_are_one_star_unless_they_are_verdicts(save, capsys, rows, column, value, scale):
    main(["--input", str(save(as_csv([{"text": row["text"], column: value} for row in rows]))), "--check"])
    assert f"Rating scale: {scale} " in capsys.readouterr().out


def test_a_dataset_of_thumbs_up_keeps_its_scale(preprocess, rows):
    assert str(preprocess([row | {"rating": "yes"} for row in rows], "--expansion", "none").scale) == "0 to 1"
