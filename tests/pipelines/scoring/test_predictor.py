import http.client
import json
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from wsgiref import simple_server

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from pipelines.scoring import Predictor
from schemas import tables
from schemas.errors import UserError
from tests.pipelines.launch.commands import ROOT
from tests.pipelines.scoring.commands import probabilities_of, rows, scored


@pytest.fixture(scope="module")
def predictor(model):
    return Predictor.load(model)


def test_every_row_gets_an_answer_in_order(predictor, raw):
    known = raw["train"][0]["user_id"]
    reviews = [{"text": "The staff were rude.", "user_id": known, "rating": 2}, {"text": "..."}, {"text": "ζζζ"}] * 2
    answers = predictor.predict(reviews)
    assert [list(row) for row in answers] == [[*tables.PREDICTIONS.names, "warning"]] * 6
    assert [(row["rating"], row["known_user"]) for row in answers] == [(2, True), (None, False), (None, False)] * 2
    assert answers[0]["aspects"] == ["service"]
    for row in answers:
        assert sum(row["probabilities"]) == pytest.approx(1)
        assert row["predicted_rating"] in predictor.ratings
    assert predictor.predict([]) == []


def test_a_text_that_the_model_cannot_read_is_flagged_here_and_in_files(model, predictor, raw, jsonl, tmp_path, capsys):
    warnings = {
        "The staff were rude.": None,
        "qqqq zzzz!": "no known word",
        "...": "no known word",
        "Das Hotel war eine Zumutung, das Personal ist unverschämt und wir kommen nie wieder.": "unseen language",
        "Das Hotel war scheiße": "unseen language",
        "The hotel was grotty": None,
        "房间很脏，服务员态度非常差。": "unseen language",
    }
    reviews = [{"text": text} for text in warnings]
    assert [row["warning"] for row in predictor.predict(reviews)] == list(warnings.values())
    assert not any(row["warning"] for row in predictor.predict(raw["test"]))
    found = rows(scored(model, jsonl("in.jsonl", reviews), tmp_path / "scores"))
    assert [row["warning"] for row in found] == list(warnings.values())
    assert "3 have the warning: unseen language" in capsys.readouterr().out


def test_a_new_reviewers_history_moves_the_rating_its_way_and_lasts_one_call(predictor, raw):
    review = {"text": "The room was fine.", "user_id": "new"}

    def expected(rating):
        history = [{"text": row["text"], "user_id": "new", "rating": rating} for row in raw["dev"][:10]]
        (answer,) = predictor.predict([review], history=history)
        assert answer["known_user"]
        return answer["expected_rating"]

    (before,) = predictor.predict([review])
    assert expected(1) < before["expected_rating"] < expected(5)
    assert predictor.predict([review], history=[]) == [before]
    assert not before["known_user"]


def test_without_its_history_folder_it_uses_the_history_that_it_is_given(model, predictor, raw, tmp_path):
    bare = Predictor.load(shutil.copytree(model, tmp_path / "model", ignore=shutil.ignore_patterns("history")))
    assert not any(row["known_user"] for row in bare.predict(raw["test"]))
    reviews = [row | {"item_id": None} for row in raw["test"]]
    restored = bare.predict(reviews, history=raw["train"])
    np.testing.assert_allclose(probabilities_of(restored), probabilities_of(predictor.predict(reviews)), atol=1e-5)


def test_with_history_keeps_it_for_many_calls(predictor, raw):
    assert predictor.with_history(raw["dev"]).predict(raw["test"]) == predictor.predict(raw["test"], raw["dev"])


@pytest.mark.parametrize(
    ("reviews", "history", "message"),
    [
        ({"text": "Good."}, None, r"a list of dicts, not as one dict. Put a single review in brackets: \[{"),
        ("Good.", None, r'a list of dicts, not as a bare str: \[{"text"'),
        (["Good."], None, "a list of dicts, such as .* Row 1 is of type str"),
        (pa.table({"txet": ["Good."]}), None, "no 'text' key.*Rename 'txet' to 'text'"),
        (pd.DataFrame([["Good.", "Bad."]], columns=["text", "text"]), None, "two columns named 'text'"),
        ([{"text": "Good."}, {"txet": "Bad."}], None, "row 2 has no 'text' key.*Rename 'txet' to 'text'"),
        ([{"said": "Bad.", "user": "a"}], None, "no 'text' key. Its keys are 'said', 'user'. Give the review's text"),
        ([{"body": "Good."}, {"review_text": "Bad."}], None, r"each be text\. Give each field one key[^-]*$"),
        ([{}], None, "no 'text' key. It has no keys"),
        ([{"text": "Good."}], [{"text": "Bad.", "ratng": 1}], "history, row 1 .*Rename 'ratng' to 'rating'"),
        ([{"text": "Good."}, {"text": " "}], None, r"reviews, row 2 is unusable \(no text\)"),
        ([{"text": "Good."}], [{"text": "Bad.", "user_id": "a"}], "history.*rating"),
        ([{"text": "Good."}], [{"text": "Bad.", "user_id": "a", "rating": 9}], "row 1 needs a rating of 1 to 5"),
        ([{"text": "Good."}], [{"text": "Bad.", "rating": 1}], "nobody's history"),
    ],
)
def test_a_mistake_is_named(predictor, reviews, history, message):
    with pytest.raises(UserError, match=message):
        predictor.predict(reviews, history)


def test_the_folder_of_a_whole_run_points_at_its_model(model, tmp_path):
    shutil.copytree(model, tmp_path / "model")
    with pytest.raises(UserError, match=re.escape(f"holds one. Give {tmp_path / 'model'} instead")):
        Predictor.load(tmp_path)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.Table.from_pylist])
def test_a_frame_gets_a_frame_and_an_unusable_row_costs_only_itself(kind, predictor, raw):
    reviews = [*raw["test"][:2], raw["test"][2] | {"text": None}, raw["test"][3] | {"user_id": None, "date": None}]
    reviews = [raw["test"][4] | {"text": " "}, *reviews]
    with pytest.warns(UserWarning, match="1 of the history's rows are left out: no rating"):
        found = predictor.predict(kind(reviews), history=kind([*raw["dev"], raw["test"][5] | {"rating": None}]))
    assert type(found) is type(kind(reviews))
    found = pa.table(found).to_pylist()
    expected = predictor.predict([reviews[row] for row in (1, 2, 4)], raw["dev"])
    assert [found[row] for row in (1, 2, 4)] == expected
    for row in (0, 3):
        ids = {name: reviews[row][name] for name in ("review_id", "user_id", "item_id")}
        assert found[row] == dict.fromkeys(expected[0]) | ids | {"warning": "no text"}
    assert list(pa.table(predictor.predict(kind(reviews)[:0])).column_names)[: len(expected[0])] == list(expected[0])
    assert pa.table(predictor.predict(kind(reviews)[:1]))["warning"].to_pylist() == ["no text"]


def test_a_pandas_frame_keeps_its_index_and_may_have_any_types(predictor):
    columns = {
        "text": ["Rude staff.", 5, np.nan],
        "user_id": pd.array([7, None, 8], "Int64"),
        "item_id": [7.0, np.nan, 8.0],
        "other": [object(), "a", 1],
    }
    found = predictor.predict(pd.DataFrame(columns, index=["c", "a", "c"]))
    assert list(found.index) == ["c", "a", "c"]
    assert found["user_id"].fillna("").tolist() == found["item_id"].fillna("").tolist() == ["7", "", "8"]
    assert found["expected_rating"].isna().tolist() == [False, False, True]


def test_the_manuals_server_answers_over_http(model, predictor, tmp_path, monkeypatch):
    (example,) = re.findall(r"```python\n(import json\n.*?)```", (ROOT / "docs/scoring.md").read_text(), re.DOTALL)
    shutil.copytree(model, tmp_path / "out/model")
    monkeypatch.chdir(tmp_path)
    names, reviews = {"__name__": "serve"}, [{"text": "The staff were rude.", "user_id": "ann"}]
    exec(example, names)

    def post(body):
        pool.submit(server.handle_request)
        connection = http.client.HTTPConnection(*server.server_address)
        connection.request("POST", "/", body)
        with connection.getresponse() as response:
            return response.status, json.load(response)

    with simple_server.make_server("127.0.0.1", 0, names["app"]) as server, ThreadPoolExecutor(1) as pool:
        assert post(json.dumps(reviews)) == (200, predictor.predict(reviews))
        assert [post(body)[0] for body in ("{broken", '[{"txet": "Fine."}]', "")] == [400] * 3


@pytest.mark.slow
def test_it_needs_no_beam_and_no_library_of_frames():
    heavy = {"apache_beam", "torch", "pandas", "polars"}
    program = f"import sys, pipelines.scoring; sys.exit(bool({heavy} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
