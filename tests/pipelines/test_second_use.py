"""A folder that is used again: damaged, upgraded, or told to forget. All reviews are synthetic."""

import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pyarrow import csv

from pipelines import command
from pipelines.dataset import job
from pipelines.scoring import Predictor
from schemas import storage
from schemas.cli import exit_status
from schemas.dataset import Dataset
from schemas.folder import MODEL, SENTENCES
from schemas.output import Output, claim
from tests.pipelines.scoring.test_history import contents, naming
from tests.releases.store import answers_archive, archive_of
from tests.synthetic import synthetic_reviews
from trainer import stages
from trainer.folder.reading import ModelFolder
from trainer.labelling import fitting as labelling
from trainer.labelling import stored
from trainer.reporting import run as reporting
from trainer.reporting.files import ReportFiles
from trainer.tone import pretrained

REVIEWS = synthetic_reviews(120)
LATER = pa.Table.from_pylist(
    [row | {"review_id": f"later-{n}"} for n, row in enumerate(synthetic_reviews(12, seed=5).to_pylist())]
)
LATER = LATER.set_column(LATER.column_names.index("user_id"), "user_id", pa.array(["newcomer", "old-timer"] * 6))
FIRST, SECOND, THIRD = REVIEWS["user_id"].unique().to_pylist()[:3]
QUICK = ["--aspects", "hotel", "--expansion", "none", "--text_models", "ridge", "--pretrained", "none"]


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first-run")
    csv.write_csv(REVIEWS, folder / "reviews.csv")
    csv.write_csv(LATER, folder / "later.csv")
    flags = ["run", "--input", folder / "reviews.csv", "--output", folder / "out", *QUICK]
    assert exit_status(command.main, list(map(str, flags))) == 0
    return folder


@pytest.fixture
def out(first_run, tmp_path):
    return Path(shutil.copytree(first_run / "out", tmp_path / "out"))


@pytest.fixture
def palate(first_run, out, capsys):
    def call(verb, *flags, status=0):
        usual = {
            "run": ["--input", first_run / "reviews.csv", "--output", out, *QUICK],
            "history": ["--model", out / "model"],
        }
        found, said = (
            exit_status(command.main, list(map(str, [verb, *usual.get(verb, []), *flags]))),
            capsys.readouterr(),
        )
        assert found == status, said.err
        return said.err + said.out

    return call


@pytest.fixture
def listing(tmp_path):
    def write(*users):
        (path := tmp_path / f"{'-'.join(users)}.txt").write_text("\n".join(users))
        return path

    return write


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def without_runs(folder):
    """Shards carry their run's name."""
    return sorted(name.rpartition("-")[0] if "part-" in name else name for name in storage.list_files(str(folder)))


@pytest.mark.parametrize(
    ("pattern", "harm", "trains"),
    [
        ("dataset/reviews/split=dev/*", flip_a_byte, False),
        ("dataset/manifest.json", flip_a_byte, False),
        ("model/weights.safetensors", Path.unlink, True),
        ("model/config.json", Path.unlink, True),
        ("sentences/part-*", flip_a_byte, False),
        ("sentences/_manifest.json", lambda path: path.write_bytes(b""), False),
        ("report.html", flip_a_byte, False),
        ("report-findings.json", Path.unlink, False),
        ("report-manifest.json", flip_a_byte, False),
    ],
)
def test_overwrite_mends_damage_and_trains_only_for_the_models(pattern, harm, trains, palate, out):
    names, findings = without_runs(out), (out / "report-findings.json").read_bytes()
    harm(next(out.glob(pattern)))
    if pattern.startswith(("dataset", "model")):
        assert "Add --overwrite to mend it" in palate("run", status=2)
    said = palate("run", "--overwrite")
    assert said.count("up to date") < 4
    assert ("Training the" in said) == trains
    assert (without_runs(out), (out / "report-findings.json").read_bytes()) == (names, findings)
    assert palate("run", "--overwrite").count("up to date") == 4


def test_mending_a_model_keeps_the_saved_history_that_is_whole(palate, out, tmp_path):
    for user in ("newcomer", "old-timer"):
        csv.write_csv(LATER.filter(pc.field("user_id") == user), tmp_path / "day.csv")
        palate("history", "--add", tmp_path / "day.csv")
    asked = [{"text": "Fine.", "user_id": "old-timer"}]
    before = Predictor.load(out / "model").predict(asked)
    (out / "model/weights.safetensors").unlink()
    min(out.glob("model/history/added/*")).unlink()
    assert "Restore it, or add --drop_history" in palate("run", "--overwrite", status=2)
    palate("run", "--overwrite", "--drop_history")
    assert before[0]["known_user"]
    assert Predictor.load(out / "model").predict(asked) == before


def test_what_the_user_may_delete_is_no_damage(palate, out):
    shutil.rmtree(out / "model/history")
    (out / "dataset/aspects.toml").unlink()
    assert palate("run", "--overwrite").count("up to date") == 4


def test_an_upgrade_redoes_the_findings_and_trains_nothing(palate, out, monkeypatch):
    weights = (out / "model/weights.safetensors").stat().st_mtime_ns
    for module in (job, labelling, stored, reporting):
        monkeypatch.setattr(module, "code_version", lambda package: "the next")
    said = palate("run")
    assert all(words in said for words in ("another version", "Writing the sentences", "Writing the report"))
    assert "Preparing the reviews" in palate("run", "--overwrite")
    assert palate("run").count("up to date") == 4
    assert (out / "model/weights.safetensors").stat().st_mtime_ns == weights


def test_the_folder_of_the_last_release_is_brought_up_to_date_without_training(palate, tmp_path):
    shutil.unpack_archive(archive_of("time-split", 2), old := tmp_path / "old")
    shutil.move(old / "models/palate", old / "model")
    asked, weights = REVIEWS[:5].to_pylist(), (old / "model/weights.safetensors").read_bytes()
    before, predictions = contents(old), Predictor.load(old / "model").predict(asked)
    assert contents(old) == before
    flags = ["--input", old / "reviews.parquet", "--output", old, "--split", "time", "--overwrite"]
    flags += ["--width", 4, "--device", "cpu", "--pretrained", "none"]
    assert exit_status(command.main, list(map(str, ["run", *flags]))) == 0
    assert Dataset(str(old / "dataset")).manifest["format_version"] == MODEL.version
    assert (old / "model/weights.safetensors").read_bytes() == weights
    assert ModelFolder(str(old / "model")).is_trained_on(Dataset(str(old / "dataset")))
    assert Predictor.load(old / "model").predict(asked) == predictions


def test_overwrite_tries_a_download_again_and_trains_only_if_it_comes(palate, out, monkeypatch):
    with claim(str(out / "model"), MODEL, overwrite=True) as output:
        output.amend([], {"lacks_pretrained": True})
    asked, choices = [], [pretrained.Choice(is_missing=True), pretrained.Choice("some/model")]
    monkeypatch.setattr(pretrained, "choose", lambda *_: asked.append(choices[len(asked)]) or asked[-1])
    assert "--overwrite tries the download again" in palate("run")
    assert not asked
    assert "The model is up to date" in palate("run", "--overwrite")
    settings = ModelFolder(str(out / "model")).training
    stage = stages.model_stage(str(out / "dataset"), str(out / "model"), settings, retries_download=True)
    assert (len(asked), stage.changes) == (2, ["the pretrained model changed"])


def test_a_user_who_is_only_in_saved_history_is_erased_without_training(palate, out, first_run, listing):
    palate("history", "--add", first_run / "later.csv")
    assert naming(out, "newcomer")
    assert "Training" not in palate("run", "--forget", listing("newcomer"), "--overwrite")
    palate("history", "--add", first_run / "later.csv")
    assert (naming(out, "newcomer"), len(naming(out, "old-timer"))) == ([], 1)


def test_train_erases_the_users_whom_its_dataset_has_forgotten(palate, out, first_run, listing):
    palate("history", "--add", first_run / "later.csv")
    flags = ["--input", first_run / "reviews.csv", "--output", out / "dataset", *QUICK[:4], "--overwrite"]
    palate("preprocess", *flags, "--forget", listing("newcomer"))
    assert "needed no training" in palate("train", "--data", out / "dataset", "--output", out / "model", *QUICK[4:])
    assert (naming(out, "newcomer"), len(naming(out, "old-timer"))) == ([], 1)


def test_preprocess_leaves_out_the_users_whom_the_model_beside_it_forgot(palate, out, first_run, listing):
    palate("history", "--forget", listing(FIRST))
    palate("preprocess", "--input", first_run / "reviews.csv", "--output", out / "dataset", *QUICK[:4], "--overwrite")
    assert naming(out / "dataset", FIRST) == []


def test_lists_add_up_until_a_flag_lifts_them(palate, out, listing):
    palate("history", "--forget", listing(FIRST))
    assert "the list of forgotten users changed" in palate("run", status=2)
    palate("run", "--forget", listing(SECOND), "--overwrite")
    assert naming(out, FIRST) == naming(out, SECOND) == []
    flip_a_byte(out / "dataset/forgotten.json")
    assert "Training" not in palate("run", "--overwrite")
    assert palate("run").count("up to date") == 4
    palate("run", "--unforget", listing(FIRST), "--overwrite")
    assert (bool(naming(out, FIRST)), naming(out, SECOND)) == (True, [])


def test_a_list_that_is_lost_stops_what_could_bring_its_users_back(palate, out, first_run, listing):
    palate("history", "--forget", listing(FIRST, SECOND))
    (out / "model/forgotten.json").unlink()
    for command_line in (["run", "--overwrite"], ["history", "--add", first_run / "later.csv"]):
        for others in (listing("another"), listing("another", THIRD)):
            assert "2 at least" in palate(*command_line, "--forget", others, status=2)
    palate("history", "--forget", listing(FIRST, SECOND), "--add", first_run / "later.csv")
    assert FIRST in ModelFolder(str(out / "model")).forgotten


def test_a_model_of_the_last_release_that_forgot_users_asks_for_their_list(palate, first_run, tmp_path):
    shutil.unpack_archive(answers_archive(2), tmp_path)
    flags = ["--model", tmp_path / "models/amended", "--add", first_run / "later.csv"]
    assert "--unforget all" in palate("history", *flags, status=2)
    palate("history", *flags, "--unforget", "all")
    palate("history", *flags)


def test_an_erasure_is_carried_out_before_the_stop_for_saved_history(palate, out, first_run, listing):
    palate("history", "--add", first_run / "later.csv")
    (out / "report-contradictions-kept-1.csv").write_text(FIRST)
    for path, kind in {out / "sentences": SENTENCES, out: ReportFiles(str(out / "report.html")).kind}.items():
        Output(str(path), kind, "0" * 12).add_bytes("left-by-a-killed-run", FIRST.encode())
    palate("report", "--data", out / "dataset", "--model", out / "model", "--output", out / "march.html")
    assert "--drop_history" in palate("run", "--forget", listing(FIRST), "--overwrite", status=2)
    assert naming(out, FIRST) == []
    assert not [*out.glob("sentences/*.parquet"), *out.glob("*.html")]
    assert Predictor.load(out / "model").predict([{"text": "Fine.", "user_id": "old-timer"}])[0]["known_user"]
    palate("run", "--input", first_run / "*.csv", "--overwrite")
    assert naming(out, FIRST) == []
    assert (out / "report.html").exists()


def test_a_report_leaves_out_the_users_that_only_its_model_forgot(palate, out, listing, tmp_path):
    palate("history", "--forget", listing(FIRST))
    said = palate("report", "--data", out / "dataset", "--model", out / "model", "--output", tmp_path / "new/page.html")
    assert f"of {len(REVIEWS) - REVIEWS['user_id'].to_pylist().count(FIRST)} reviews" in said
    assert naming(tmp_path / "new", FIRST) == []


def test_damaged_manifests_are_mended_in_a_folder_that_has_forgotten_users(palate, out, listing):
    palate("run", "--forget", listing("newcomer"), "--redact", "--overwrite")
    names = without_runs(out)
    flip_a_byte(out / "sentences/_manifest.json")
    flip_a_byte(out / "report-manifest.json")
    palate("run", "--redact", "--overwrite")
    assert without_runs(out) == names


def test_redacted_files_lie_apart_and_go_with_the_redaction(palate, out):
    said = palate("run", "--redact", "--overwrite")
    assert f"Safe to share: {out / 'share'}\nNot safe to share: dataset/, model/ and sentences/" in said
    shared = contents(out / "share")
    assert "report.html" in shared
    assert all((out / name).read_bytes() == data for name, data in shared.items())
    assert not any(naming(out / "share", user) for user in REVIEWS["user_id"].unique().to_pylist())
    palate("run", "--overwrite")
    assert not (out / "share").exists()


def test_redacting_neither_loses_nor_leaves_an_edited_sheet_with_quotes(palate, out, tmp_path):
    sheet, kept = out / "report-contradictions.csv", out / "report-contradictions-kept-1.csv"
    edited = sheet.read_bytes() + b"my note"
    sheet.write_bytes(edited)
    assert sheet.name in palate("run", "--redact", "--overwrite", status=2)
    palate("run", "--overwrite")
    assert kept.name in palate("run", "--redact", "--overwrite", status=2)
    assert kept.rename(tmp_path / "my-notes.csv").read_bytes() == edited
    palate("run", "--redact", "--overwrite")
