"""Whole runs with a stand-in for the language model, on synthetic reviews."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipelines.scoring import Predictor
from schemas.dataset import Dataset
from schemas.tables import NEUTRAL
from tests.pipelines.scoring.test_history import naming
from tests.trainer.labelling.planted_input import planted_reviews
from tests.trainer.labelling.test_problems_in_use import QUICK, call, listed, save
from tests.trainer.llm.conftest import server  # noqa: F401
from tests.trainer.llm.stand_in import MODEL, Reply, StandIn, error
from trainer.folder.reading import ModelFolder
from trainer.labelling.quotes import Quotes
from trainer.llm.estimates import Estimates
from trainer.llm.reviews import Draw, draw_ranks
from trainer.llm.settings import KEY_VARIABLE
from trainer.llm.store import AnswerStore
from trainer.opinions.problem_file import Problem
from trainer.reporting.analysis.problem_trust import ProblemTrust

KEY = "sk-test-4f9a77"
SAMPLE = 150
REVIEWS = planted_reviews(400)
# The stand-in goes by a name's last word. The encoder takes "lovely" for praise, and would never count it.
NAMES = ["Maria charges a fee", "It arrives delayed", "Sarcasm such as lovely"]
KEYWORDS = [name.split()[-1] for name in NAMES]


def states(text, keyword):
    return keyword in text.lower()


def sampled(reviews, size=SAMPLE):
    return reviews.take(draw_ranks(reviews["review_id"].to_pylist()).argsort()[:size])


def llm_flags(stand_in):
    return ["--llm", stand_in.url, "--llm_model", MODEL, "--llm_reviews", SAMPLE]


def rows_of(out):
    return pq.read_table(out / "sentences").to_pylist()


def estimates_of(out):
    return Estimates.of(ModelFolder(str(out / "model")))


@pytest.fixture(scope="module")
def first_run(planted_encoder, tmp_path_factory):
    folder, stand_in = tmp_path_factory.mktemp("llm"), StandIn()
    stand_in.names = NAMES
    pq.write_table(REVIEWS, folder / "reviews.parquet")
    flags = ["--input", folder / "reviews.parquet", "--output", folder / "out", "--embedding", planted_encoder]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(KEY_VARIABLE, KEY)
        assert call("run", *flags, *QUICK, *llm_flags(stand_in)) == 0
    stand_in.stop()
    return folder, stand_in


@pytest.fixture
def out(first_run, tmp_path):
    return Path(shutil.copytree(first_run[0] / "out", tmp_path / "out"))


@pytest.fixture
def run(first_run, planted_encoder, tmp_path, capsys):
    def run_in(out, *flags, reviews=None, status=0):
        source = first_run[0] / "reviews.parquet"
        if reviews:
            pq.write_table(reviews, source := tmp_path / "other.parquet")
        found = call("run", "--input", source, "--output", out, "--embedding", planted_encoder, *QUICK, *flags)
        said = "".join(capsys.readouterr())
        assert found == status, said
        return said

    return run_in


@pytest.fixture
def train(planted_encoder, capsys):
    """The stage that asks, without the report."""

    def train_in(out, *flags, status=0):
        paths = ["--data", out / "dataset", "--output", out / "model"]
        found = call("train", *paths, "--model", "majority", "--embedding", planted_encoder, "--overwrite", *flags)
        said = capsys.readouterr().err
        assert found == status, said
        return said

    return train_in


def test_only_the_samples_text_is_sent_and_neither_key_nor_address_is_stored(first_run):
    folder, stand_in = first_run
    assert sorted(stand_in.reviews_sent) == sorted({(text,) for text in sampled(REVIEWS)["text"].to_pylist()})
    sent = json.dumps([request.body for request in stand_in.requests])
    assert not any(secret in sent for secret in ("review-0", "author-0", "vague_complaint"))
    stored = b"".join(path.read_bytes() for path in (folder / "out").rglob("*") if path.is_file())
    assert KEY.encode() not in stored
    assert stand_in.url.encode() not in stored


def test_its_labels_stand_as_complaints_and_the_classifier_learns_them(out):
    assert [problem.name for problem in listed(out)] == NAMES
    read = set(sampled(REVIEWS)["review_id"].to_pylist())
    right = {True: [], False: []}
    for row in rows_of(out):
        expected = [name for name, keyword in zip(NAMES, KEYWORDS, strict=True) if states(row["text"], keyword)]
        if expected or row["problems"]:
            right[row["review_id"] in read].append(row["problems"] == expected)
        assert not (row["review_id"] in read and expected) or row["tone"] <= -NEUTRAL
    assert all(right[True])
    assert sum(right[False]) >= 0.8 * len(right[False]) > 20
    (row,) = Predictor.load(str(out / "model")).sentences([{"text": "Battery lovely today."}])
    assert row["problems"] == [NAMES[2]]


def test_shares_are_corrected_and_a_name_is_shared_only_if_it_names_nobody(out):
    estimates = estimates_of(out)
    assert (estimates.model, estimates.reviews, estimates.read, estimates.unread) == (MODEL, 400, SAMPLE, 0)
    for problem, keyword in zip(estimates.problems, KEYWORDS, strict=True):
        truth = sum(states(text, keyword) for text in REVIEWS["text"].to_pylist()) / 400
        assert problem.low <= truth <= problem.high < problem.low + 0.06
        assert problem.stated == sum(states(text, keyword) for text in sampled(REVIEWS)["text"].to_pylist())
    assert Quotes.of(ModelFolder(str(out / "model"))).names_to_share(NAMES) == ["Problem 1", *NAMES[1:]]


def test_the_report_has_the_corrected_shares_and_one_on_other_reviews_has_not(out):
    findings = json.loads((out / "report-findings.json").read_text("utf-8"))["findings"]
    shown = {finding["problem"]: finding["value"] for finding in findings if finding["kind"] == "problem"}
    shares = {name: problem.share for name, problem in zip(NAMES, estimates_of(out).problems, strict=True)}
    assert shown
    assert shown == pytest.approx({name: shares[name] for name in shown}, abs=1e-3)
    here, elsewhere = (ProblemTrust.of(ModelFolder(str(out / "model")), is_trained_on=same) for same in (True, False))
    assert f"{SAMPLE} reviews that a language model read" in here.text
    assert (elsewhere.corrected_share(0), "earlier reviews" in elsewhere.text) == (None, True)


def test_a_rerun_an_edit_and_retraining_send_no_review(run, train, out, server):  # noqa: F811
    assert "model is up to date" in run(out, *llm_flags(server))
    assert "model is up to date" in run(out)
    before, (_, delayed, lovely) = estimates_of(out).problems, listed(out)
    save(out, [replace(lovely, name="Irony"), delayed])
    train(out, *llm_flags(server))
    assert not server.requests
    train(out, *llm_flags(server), "--llm_model", "mistyped", status=2)
    train(out, "--seed", 5)
    assert [problem.stated for problem in estimates_of(out).problems] == [before[2].stated, before[1].stated]
    assert all(problem.share for problem in estimates_of(out).problems)


def test_an_added_problem_is_the_classifiers_until_it_is_read(train, out, server):  # noqa: F811
    save(out, [*listed(out), Problem("Battery dies")])
    assert "1 of the 4 problems are not corrected" in train(out)
    assert Predictor.load(str(out / "model")).sentences([{"text": "Battery dies."}])[0]["problems"] == ["Battery dies"]
    train(out, *llm_flags(server))
    assert estimates_of(out).problems[3].stated > 0


def test_a_grown_input_pays_for_its_new_reviews_and_the_sample_stays_random(run, out, server):  # noqa: F811
    grown = pa.concat_tables([REVIEWS, planted_reviews(200, seed=1)])
    run(out, "--overwrite", reviews=grown)
    assert [problem.share for problem in estimates_of(out).problems] == [None] * 3
    said = run(out, *llm_flags(server), reviews=grown)
    new = set(sampled(grown)["text"].to_pylist()) - set(sampled(REVIEWS)["text"].to_pylist())
    assert sorted(server.reviews_sent) == sorted((text,) for text in new)
    assert f"Sending the text of {len(new)} reviews to {MODEL} at {server.url.removesuffix('/v1')}" in said
    assert (estimates_of(out).reviews, estimates_of(out).read) == (600, SAMPLE)


def test_a_failed_run_is_resumed_and_erasure_reaches_its_answers(run, server, tmp_path):  # noqa: F811
    out, server.names = tmp_path / "new", NAMES
    server.fault = lambda _: error(401, "The key has expired") if len(server.reviews_sent) > 60 else None
    run(out, *llm_flags(server), status=2)
    answers = AnswerStore(str(out / "model")).answers()
    (tmp_path / "forget.txt").write_text(user := answers[0].user_id)
    run(out, *llm_flags(server), "--forget", tmp_path / "forget.txt", "--overwrite", status=2)
    assert not naming(out, user)

    server.fault, server.requests = lambda _: None, []
    run(out, *llm_flags(server))
    assert len(server.reviews_sent) <= SAMPLE - len(answers) + 1
    assert estimates_of(out).read == SAMPLE


def test_history_erases_a_users_answers(out, tmp_path):
    (tmp_path / "forget.txt").write_text(user := sampled(REVIEWS)["user_id"][0].as_py())
    assert any("answers" in str(name) for name in naming(out / "model", user))
    assert call("history", "--model", out / "model", "--forget", tmp_path / "forget.txt") == 0
    assert not naming(out / "model", user)
    assert len(AnswerStore(str(out / "model")).answers()) == SAMPLE - 1


def test_problems_found_without_it_give_way_and_an_unread_review_is_asked_for_again(train, out, server):  # noqa: F811
    shutil.rmtree(out / "model")
    train(out)
    server.names, refused = NAMES, sampled(REVIEWS)["text"][0].as_py()
    server.fault = lambda request: Reply(None) if [refused] in request.reviews.values() else None
    assert "1 of the 150 reviews got no answer" in train(out, *llm_flags(server))
    assert [problem.name for problem in listed(out)] == NAMES
    server.fault, server.requests = lambda _: None, []
    train(out, *llm_flags(server))
    assert (server.reviews_sent, estimates_of(out).unread) == ([(refused,)], 0)


def test_check_sends_nothing_and_a_wrong_model_stops_the_run_at_once(run, server, tmp_path):  # noqa: F811
    said = run(tmp_path / "new", *llm_flags(server), "--check")
    assert f"would send the text of {SAMPLE} reviews to {MODEL}" in said
    assert not server.requests
    assert "model 'other' not found" in run(tmp_path / "new", *llm_flags(server), "--llm_model", "other", status=2)
    assert [request.is_trial for request in server.requests] == [True]
    assert not (tmp_path / "new").exists()


def test_a_pasted_copy_is_never_drawn(preprocess):
    pasted = "The parcel came eleven days late and the courier left it out in the rain all night."
    pasted += " Nobody answered when I rang on Monday, and the refund that they promised me in May has never come."
    rows = [{"user_id": f"user{number}", "text": pasted if number < 5 else f"Stay {number}."} for number in range(30)]
    draw = Draw.of(Dataset(preprocess(rows, "--aspects", "product").path), 100, ())
    assert draw.population == len(draw.sample) == 26
