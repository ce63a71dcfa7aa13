"""A folder's problems: found, edited, kept from month to month, and cleared of forgotten users' words."""

import json
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipelines import command
from pipelines.scoring import Predictor
from schemas.cli import exit_status
from schemas.forgotten import ForgottenUsers
from tests.pipelines.scoring.test_history import naming
from tests.trainer.labelling.planted_input import planted_reviews
from tests.trainer.opinions.planted import PROBLEMS
from trainer.folder.reading import ModelFolder
from trainer.labelling import embeddings, fitting
from trainer.labelling.problem_list import ProblemList
from trainer.labelling.quotes import Quotes
from trainer.opinions import reading
from trainer.opinions.discovery import discover
from trainer.opinions.encoder import Encoder
from trainer.opinions.network import Network
from trainer.opinions.problem_file import Problem, format_problems, parse_problems

FIRST_MONTH = planted_reviews(500, without=["price"])
ORDER = [(name, "ascending") for name in ("review_id", "sentence", "offset")]
QUICK = ["--model", "majority", "--aspects", "product", "--expansion", "none", "--keep", "stated", "--language", "en"]


def call(*words):
    return exit_status(command.main, list(map(str, words)))


@pytest.fixture(scope="module")
def first_run(planted_encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("problems")
    pq.write_table(FIRST_MONTH, folder / "reviews.parquet")
    flags = ["--input", folder / "reviews.parquet", "--output", folder / "out", "--embedding", planted_encoder]
    assert call("run", *flags, *QUICK) == 0
    return folder


@pytest.fixture
def out(first_run, tmp_path):
    return Path(shutil.copytree(first_run / "out", tmp_path / "out"))


@pytest.fixture
def run(first_run, out, planted_encoder, tmp_path, capsys):
    def run_again(*flags, reviews=None, status=0):
        source = first_run / "reviews.parquet"
        if reviews:
            pq.write_table(reviews, source := tmp_path / "other.parquet")
        found = call("run", "--input", source, "--output", out, "--embedding", planted_encoder, *QUICK, *flags)
        said = capsys.readouterr().err
        assert found == status, said
        return said

    return run_again


@pytest.fixture
def read_texts(monkeypatch):
    """Each text that an encoder's network reads from now on. No encoder remembers an earlier test's."""
    texts, read = [], Network.read
    embeddings._fetch.cache_clear()
    monkeypatch.setattr(Network, "read", lambda network, given, _: texts.extend(given) or read(network, given))
    return texts


def listed(out):
    return parse_problems((out / "model/problems.toml").read_bytes(), "")


def save(out, problems):
    (out / "model/problems.toml").write_text(f"# Mine.\n{format_problems(problems)}")


def stated_by_problem(out):
    """For each problem, what its clauses truly state."""
    found = {}
    for row in pq.read_table(out / "sentences").to_pylist():
        for name in row["problems"]:
            found.setdefault(name, Counter())[row["stated"]] += 1
    return found


def truths_of(out):
    return {name: counts.most_common(1)[0][0] for name, counts in stated_by_problem(out).items()}


def test_the_planted_problems_are_found_and_nothing_else(out):
    assert set(truths_of(out).values()) == PROBLEMS.keys() - {"price"}
    assert all(counts.most_common(1)[0][1] >= 0.9 * counts.total() for counts in stated_by_problem(out).values())


@pytest.mark.parametrize("is_large", [False, True])
def test_run_score_and_predictor_give_the_same_rows(is_large, out, run, first_run, monkeypatch, tmp_path):
    if is_large:
        monkeypatch.setattr(reading, "SMALL_BYTES", 0)
        monkeypatch.setattr(reading, "SAMPLE_BYTES", 10_000)
        shutil.rmtree(out / "model/opinions")
        assert "Training" not in run()
    assert ModelFolder(str(out / "model")).embeds_with_encoder != is_large
    monkeypatch.setattr(Encoder, "fetch", None)
    rows = pq.read_table(out / "sentences").sort_by(ORDER)
    assert any(rows["problems"].to_pylist())
    assert call("score", "--model", out / "model", "--input", first_run / "*.parquet", "--output", tmp_path / "s") == 0
    assert pq.read_table(tmp_path / "s/sentences").sort_by(ORDER).equals(rows)
    assert Predictor.load(out / "model").sentences(FIRST_MONTH).sort_by(ORDER).equals(rows)


def test_a_command_that_cannot_apply_an_edit_says_so_until_a_run_has(out, run, first_run, tmp_path, capsys):
    model, reviews = out / "model", first_run / "reviews.parquet"
    commands = [
        ["report", "--data", out / "dataset", "--model", model, "--output", tmp_path / "report.html"],
        ["run", "--trained", model, "--input", reviews, "--output", tmp_path / "month"],
        ["score", "--model", model, "--input", reviews, "--output", tmp_path / "scores"],
    ]

    def warns(command):
        assert call(*command, "--overwrite") == 0
        return "do not count yet" in capsys.readouterr().err

    assert not warns(commands[0])
    save(out, listed(out)[1:])
    assert all(map(warns, commands))
    assert "do not count yet" not in run()
    assert not warns(commands[0])


def test_predict_loads_no_encoder(out, monkeypatch):
    monkeypatch.setattr(Encoder, "restore", None)
    assert Predictor.load(out / "model").predict([{"text": "Parcel late again."}])[0]["predicted_rating"]


def test_an_edit_relabels_without_training_or_embedding_the_reviews(out, run, read_texts):
    truths, before = truths_of(out), stated_by_problem(out)
    late = [Problem("Late parcels", problem.examples) for problem in listed(out) if truths[problem.name] == "late"]
    save(out, [*late, Problem("The battery drains")])
    mine = (out / "model/problems.toml").read_bytes()
    assert "Training" not in run()
    assert set(read_texts) <= {"Late parcels", "The battery drains"}
    assert truths_of(out) == {"Late parcels": "late", "The battery drains": "battery"}
    earlier = max(counts["late"] for counts in before.values())
    assert stated_by_problem(out)["Late parcels"]["late"] >= 0.9 * earlier
    assert (out / "model/problems.toml").read_bytes() == mine
    assert run("--overwrite").count("up to date") == 4


def test_a_loose_name_leaves_with_its_forgotten_author():
    quotes = Quotes({}, {}).with_name("Zork broke it", "ann", "Broke").with_loose_names(["Zork broke it"])
    assert b"Zork" in quotes.to_bytes()
    assert b"Zork" not in quotes.forgetting(ForgottenUsers().adding(["ann"])).without_erased().to_bytes()


def test_a_loose_name_makes_no_finding_until_it_is_changed(out, run, monkeypatch):
    def reported():
        findings = json.loads((out / "report-findings.json").read_text())["findings"]
        return {finding["problem"] for finding in findings if finding["kind"] == "problem"}

    def with_a_loose_first(*given, **options):
        first, *others = discover(*given, **options)
        return [replace(first, is_loose=True), *others]

    monkeypatch.setattr("trainer.labelling.problems.discover", with_a_loose_first)
    (out / "model/problems.toml").unlink()
    run("--overwrite")
    loose, second, *others = listed(out)
    assert second.name in reported()
    assert loose.name not in reported()
    save(out, [loose, replace(second, name="Mine"), *others])
    run()
    assert reported() & {"Mine", loose.name} == {"Mine"}
    save(out, [replace(loose, name="Mine"), second, *others])
    run()
    assert "Mine" in reported()


def test_the_next_month_keeps_the_problems_adds_the_new_and_brings_no_deleted_one_back(out, run, read_texts):
    truths = truths_of(out)
    save(out, kept := [problem for problem in listed(out) if truths[problem.name] != "login"])
    run("--overwrite", reviews=pa.concat_tables([FIRST_MONTH, later := planted_reviews(250, seed=1)]))
    assert listed(out)[: len(kept)] == kept
    assert {truths_of(out)[problem.name] for problem in listed(out)[len(kept) :]} == {"price"}
    assert (out / "model/problems.toml").read_text().startswith("# Mine.")
    assert not set(read_texts) & {*FIRST_MONTH["text"].to_pylist()} - {*later["text"].to_pylist()}


@pytest.mark.parametrize(("earlier_rows", "keeps"), [(400, True), (0, False)])
def test_unedited_problems_stay_only_while_most_reviews_do(earlier_rows, keeps, out, run):
    before = listed(out)
    run("--overwrite", reviews=pa.concat_tables([FIRST_MONTH[:earlier_rows], planted_reviews(300, seed=2)]))
    assert (listed(out)[: len(before)] == before) == keeps


def test_a_given_file_is_all_that_is_counted_and_replaces_no_edit_unasked(out, run, tmp_path):
    (given := tmp_path / "given.toml").write_text('[[problem]]\nname = "Login fails"')
    save(out, listed(out))
    assert "has your edits" in run("--problems", given, status=2)
    assert "Training" not in run("--problems", given, "--overwrite")
    assert truths_of(out) == {"Login fails": "login"}
    given.write_text("[[problem]]\nname = Login")
    assert "given.toml" in run("--problems", given, status=2)


def test_an_edit_during_a_run_stays_for_the_next(out, run, monkeypatch):
    fit_tone = fitting.fit_tone
    save(out, [Problem("Login fails")])
    with monkeypatch.context() as patch:
        patch.setattr(fitting, "fit_tone", lambda *a, **k: save(out, [Problem("Parcel late")]) or fit_tone(*a, **k))
        run()
    assert (list(truths_of(out)), listed(out)) == (["Login fails"], [Problem("Parcel late")])
    run()
    assert truths_of(out) == {"Parcel late": "late"}


def test_without_the_encoder_the_run_goes_on_and_the_problems_wait(out, run, planted_encoder, monkeypatch):
    before = listed(out)
    assert "could not be downloaded" in run("--embedding", "auto")
    assert (stated_by_problem(out), listed(out)) == ({}, before)
    assert run("--embedding", "auto", "--overwrite").count("up to date") == 4
    monkeypatch.setattr(embeddings, "DEFAULT", planted_encoder)
    assert "Training" not in run("--embedding", "auto", "--overwrite")
    assert set(stated_by_problem(out)) == {problem.name for problem in before}


@pytest.mark.parametrize("verb", ["history", "run"])
def test_an_erasure_takes_a_users_words_out_of_names_and_examples(verb, out, run, tmp_path):
    problem, quotes = listed(out)[0], Quotes.of(ModelFolder(str(out / "model")))
    shutil.copy(out / "model/problems.toml", tmp_path / "copy.toml")
    users = quotes.authors[problem.name] | quotes.authors[problem.examples[0]]
    assert None not in users
    (tmp_path / "gone.txt").write_text("\n".join(users))
    if verb == "history":
        assert call("history", "--model", out / "model", "--forget", tmp_path / "gone.txt") == 0
    else:
        run("--forget", tmp_path / "gone.txt", "--problems", tmp_path / "copy.toml", "--overwrite")
    after = listed(out)[0]
    assert problem.name not in [after.name, *ModelFolder(str(out / "model")).problem_names]
    assert problem.examples[0] not in after.examples
    assert set(after.examples) & set(problem.examples)
    assert not any(naming(out / "model", user) for user in users)
    if verb == "history":
        assert not ProblemList.find(str(out / "model"), None, overwrite=False).is_users


@pytest.mark.parametrize("lost", ["opinions/quotes.json", "config.json"])
def test_names_that_quote_reviews_are_still_known_for_quotes_after_damage(lost, out, run):
    before = Quotes.of(ModelFolder(str(out / "model")))
    (out / "model" / lost).unlink()
    run("--overwrite")
    after = Quotes.of(ModelFolder(str(out / "model")))
    assert after.authors == before.authors
    assert after.common_names.keys() == {problem.name for problem in listed(out)}


def test_a_name_to_share_is_the_users_own_or_made_of_common_words():
    quotes = Quotes({}, {"Ann was rude": "rude", "Bob was rude": "rude", "Odd": ""})
    names = ["Ann was rude", "Bob was rude", "Odd", "Mine"]
    assert quotes.names_to_share(names) == ["rude", "rude 2", "Problem 3", "Mine"]
