"""Files, folders and globs; compression, archives and damage."""

import io
import ntpath
import os
import tarfile
import zipfile
from types import SimpleNamespace

import pyarrow as pa
import pytest

from pipelines.ingest.files import find_files, fingerprint
from pipelines.ingest.options import InputOptions
from pipelines.ingest.plan import inspect_input
from schemas import storage
from schemas.errors import UserError
from schemas.folder import DATASET
from schemas.output import claim
from tests.pipelines.ingest.saving import COMPRESSORS, SAVERS, as_parquet, read

CSV = "text,rating\nFine,4\n"


def test_a_folder_may_mix_formats_and_hold_other_things(save, tmp_path):
    save(CSV, "a.csv")
    save('{"Stars": 2, "reviewText": "Poor"}', "deep/er/b")
    save(as_parquet([{"overall": 5, "body": "Great"}]), "_z.parquet")
    save("", "empty.csv")
    others = ["_SUCCESS", ".DS_Store", "README.txt", "paper.pdf", "~$a.xlsx", "._a.csv", "_temporary/0.json"]
    for name in others:
        save("not reviews", name)
    assert sorted(read(tmp_path).column("rating")) == [2, 4, 5]
    assert inspect_input(str(tmp_path), InputOptions()).skipped == sorted(str(tmp_path / name) for name in others)


def test_a_data_file_with_other_columns_is_never_skipped(save, tmp_path):
    save(CSV, "a.csv")
    save("Name,Price\nInn,100\n", "b.csv")
    with pytest.raises(UserError, match=r"b\.csv has no text"):
        read(tmp_path)


@pytest.mark.parametrize("pattern", ["in [2024]/a[1].csv", "in [2024]", "in [2024]/*.csv", "**/a*", "*"])
def test_real_names_may_hold_wildcards(save, tmp_path, pattern):
    save(CSV, "in [2024]/a[1].csv")
    assert read(tmp_path / pattern).column("text") == ["Fine"]


def test_links_are_followed_once(save, tmp_path):
    (tmp_path / "latest.csv").symlink_to(save(CSV, "a.csv"))
    (tmp_path / "loop").symlink_to(tmp_path)
    assert read(tmp_path).column("file") == [str(tmp_path / "a.csv")]


def test_the_output_is_not_input(save, tmp_path):
    path = save(CSV, "a.csv")
    save("{}", "out/manifest.json")
    for pattern, output in ((tmp_path, tmp_path / "out"), (tmp_path / "*.csv", tmp_path)):
        plan = inspect_input(str(pattern), InputOptions(), skip_folder=str(output))
        assert [file.path for file in plan.files] == [str(path)]


def test_an_earlier_output_is_not_input(save, tmp_path):
    save(CSV, "a.csv")
    with claim(str(tmp_path / "old"), DATASET, overwrite=False) as output:
        output.commit([output.add_shard("reviews", "0", pa.table({"text": ["Again"], "rating": [1]}))], {})
    assert read(tmp_path).column("text") == ["Fine"]
    assert read(tmp_path / "old/reviews").column("text") == ["Again"]


def test_hive_folders_give_fields(save, tmp_path):
    save(as_parquet([{"text": "a", "rating": 1}]), "split=train/item_id=Caf%C3%A9/0.parquet")
    save(CSV, "split=valid/item_id=__HIVE_DEFAULT_PARTITION__/0.csv")
    result = read(tmp_path)
    assert (result.column("split"), result.column("item_id")) == (["train", "dev"], ["Café", None])


def test_splits_come_from_all_files_or_none(save, tmp_path):
    save("text,rating,split\na,1,dev\n", "train.csv")
    save(CSV, "test.csv")
    with pytest.raises(UserError, match=r"train\.csv gives each row's split, and .*test\.csv does not"):
        read(tmp_path)
    assert read(tmp_path, columns={"split": ""}).column("split") == [None, None]
    assert read(tmp_path, columns={"split": "@filename"}).column("split") == ["test", "train"]


@pytest.mark.parametrize("pattern", ["*.csv", "missing.csv", "missing/*", ""])
def test_no_match_is_refused(tmp_path, pattern):
    with pytest.raises(UserError, match="No review file matches"):
        read(tmp_path / pattern)


@pytest.mark.parametrize("name", COMPRESSORS)
def test_joined_streams_are_read_whole_and_cut_ones_are_refused(save, name):
    lines = "".join(f'{{"text": "Review {number}", "rating": 4}}\n' for number in range(300)).encode()
    data = COMPRESSORS[name](lines)
    assert len(read(save(data + data)).records) == 600
    for end in (len(data) // 2, len(data) - 1):
        with pytest.raises(UserError, match=rf"cut\.json is damaged.*{name}"):
            read(save(data + data[:end], "cut.json"))


@pytest.mark.parametrize("way", ["parquet", "workbook", "json array", "json, wrapped"])
def test_a_file_cut_short_is_refused(save, way):
    data = SAVERS[way]([{"text": "Fine", "rating": 4}] * 9)
    with pytest.raises(UserError, match="cut is damaged"):
        read(save(data[:-1], "cut"))


@pytest.mark.parametrize("kind", ["zip", "tar", "tar.gz"])
def test_an_archive_is_told_what_to_unpack(save, kind):
    path, sink = save(CSV, "reviews.csv"), io.BytesIO()
    with zipfile.ZipFile(sink, "w") if kind == "zip" else tarfile.open(None, "w:" + kind[4:], sink) as archive:
        (archive.write if kind == "zip" else archive.add)(path, "reviews.csv")
    with pytest.raises(UserError, match=f"download is a {kind[:3]} archive of reviews.csv. Unpack it"):
        read(save(sink.getvalue(), "download"))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (bytes(range(256)) * 9, "no format"),
        (b"<!DOCTYPE html>", "no format"),
        (b" \n", "is empty"),
        (b"[]", "is empty"),
        (b"Comment,Score\n", "is empty"),
        (b'```json\n[{"text": "Fine", "rating": 4}]\n```', "no format"),
    ],
)
def test_what_is_no_table_is_refused(save, data, message):
    with pytest.raises(UserError, match=message):
        read(save(data))


def test_every_format_is_read_from_gcs(gcs):
    for number, way in enumerate(["csv", "json lines", "json array", "parquet", "workbook"]):
        data = SAVERS[way]([{"text": way, "rating": 4}])
        storage.write_bytes(f"{gcs}/in/split=dev/{number}", data)
        storage.write_bytes(f"{gcs}/in/split=test/{number}.zst", COMPRESSORS["zstd"](data))
    storage.write_bytes(f"{gcs}/input/_SUCCESS", b"")
    assert read(f"{gcs}/in").column("split") == ["dev"] * 5 + ["test"] * 5
    assert read(f"{gcs}/i*/*/[03].zst").column("text") == ["csv", "parquet"]
    assert read(f"{gcs}/in/split=dev/1").column("text") == ["json lines"]
    with pytest.raises(UserError, match="No review file matches"):
        read(f"{gcs}/in/*.csv")


def test_a_table_of_items_beside_the_reviews_is_not_taken_for_reviews(save, tmp_path):
    save(CSV, "reviews.csv")
    save("description,rating\nA kettle that boils in a minute,4\nA pan that does not stick,5\n", "products.csv")
    with pytest.raises(UserError, match=r"products\.csv has no text column like the other"):
        read(tmp_path)


def test_files_with_one_header_are_read_alike(save, tmp_path):
    save("Q1,Q2\n" + "".join(f"{n % 5 + 1},The room was fine on night {n}.\n" for n in range(20)), "a.csv")
    save("Q1,Q2\n5,Ok\n", "b.csv")
    assert read(tmp_path).column("text")[-1] == "Ok"


@pytest.mark.parametrize("pattern", ["**.json", "in/**.json", "i**.json", "in/**/*.json", "in/**"])
@pytest.mark.parametrize("place", ["disk", "gcs"])
def test_two_stars_cross_folders_also_within_a_name(request, tmp_path, place, pattern):
    folder = request.getfixturevalue("gcs") if place == "gcs" else str(tmp_path)
    for name in ("in/a.json", "in/x/y/b.json"):
        storage.write_bytes(f"{folder}/{name}", SAVERS["json lines"]([{"text": name, "rating": 4}]))
    storage.write_bytes(f"{folder}/other.csv", CSV.encode())
    assert read(f"{folder}/{pattern}").column("text") == ["in/a.json", "in/x/y/b.json"]


def test_a_windows_glob_is_cut_at_its_folders(monkeypatch):
    monkeypatch.setattr(storage, "os", SimpleNamespace(path=ntpath, sep="\\"))
    assert storage.absolute(r"C:\exports\2024\*.csv") == "C:/exports/2024/*.csv"


@pytest.mark.parametrize("pattern", ["table", "table/**/*.parquet", "table/day=1", ""])
@pytest.mark.parametrize("log", ["_delta_log/0.json", ".hoodie/hoodie.properties", "metadata/v1.metadata.json"])
def test_a_table_with_a_log_is_refused(save, tmp_path, log, pattern):
    save(as_parquet([{"text": "Deleted since", "rating": 1}]), "table/day=1/part-0.parquet")
    save("{}", f"table/{log}")
    with pytest.raises(UserError, match=r"table is an? (Delta|Hudi|Iceberg) table.*Export its current rows"):
        read(tmp_path / pattern)


def test_the_fingerprint_follows_the_contents_and_not_the_time(save):
    path = save(CSV)
    before, stamp = fingerprint(find_files(str(path)).files), path.stat()
    os.utime(path, (0, 0))
    assert fingerprint(find_files(str(path)).files) == before
    os.utime(save(CSV.replace("4", "5")), ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert fingerprint(find_files(str(path)).files) != before
