import json

import pytest

from pipelines.ingest import plan, rejects
from pipelines.ingest.formats import json_lines
from pipelines.ingest.options import InputOptions
from schemas.errors import UserError
from tests.pipelines.ingest.saving import as_json_lines, read

A, B = '{"text": "a", "rating": 1}', '{"text": "b", "rating": 2}'


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeff{A}\r\n\r\n\ufeff{B}",
        f"{A}{B}\n",
        f"{A},\n{B},\n",
        f"\x1e{A}\n\x1e{B}\n",
        f"[\n{A},\n{B}\n]",
        f"[{A}]\n[{B}]\n",
        f"// exported\n[{A}, {B}]\n",
        f'{{"tags": [{{"id": 1}}], "reviews": [\n{A},\n{B}\n], "total": 2}}',
        f'{{"reviews": [{A}]}}\n{{"reviews": [{B}]}}\n',
        f'{{"review": [{A}, {B}]}}',
        '\ufeff{"text": {"7": "a", "3": "b"}, "rating": {"3": 2, "7": 1}}',
        f'{{"0": {A}, "1": {B}}}',
        f'{{"570": {{"reviews": [{A}, {B}]}}}}',
        f'{{"votes": {{"1": 3, "2": 5}}, {A[1:]}\n{B}',
    ],
)
def test_layouts(save, text):
    result = read(save(text), batch_bytes=40)
    assert (result.column("text"), result.rejects) == (["a", "b"], [])


def test_a_bad_line_costs_only_itself_even_the_first(save):
    result = read(save(f'{{"text": "cut\n{A}\n[1]\n{B}\n{{"text": ["x"], "rating": 1}}\nnull\n{A}\n{B[:-3]}'))
    assert result.column("position") == ["line 2", "line 4", "line 7"]
    assert result.reasons == [rejects.BAD_JSON] * 2 + [rejects.NESTED_VALUE] + [rejects.BAD_JSON] * 2


def test_a_broken_array_stops_the_run_at_its_row(save):
    with pytest.raises(UserError, match="broken after row 1"):
        read(save(f'[\n{A},\n{{"text": oops}},\n{B}\n]'))


def test_a_second_array_of_reviews_is_not_passed_over(save):
    with pytest.raises(UserError, match="reviews outside 'train'"):
        read(save(f'{{"train": [{A}], "test": [{B}]}}'))


@pytest.mark.parametrize("layout", ["{}\n", "[{}]"])
def test_what_programs_write_beyond_the_standard(save, layout):
    row = '{"text": "a\\tb \\ud83d\\u0000", "rating": 4, "user": NaN, "item": 101463350189962023774}'
    (record,) = read(save(layout.format(row))).records
    assert (record["text"], record["user_id"], record["item_id"]) == ("a\tb \ufffd\0", None, "101463350189962023774")


def test_a_long_number_is_not_rounded(save):
    assert read(save(A[:-1] + ', "user": 101463350189962023774}')).column("user_id") == ["101463350189962023774"]


@pytest.mark.parametrize("batch_bytes", [1, 1 << 20])
def test_nested_keys(save, batch_bytes):
    rows = [
        {"review": {"text": "a", "rating": 1}, "user": {"id": 7}, "item_id": {"$oid": "5f"}, "x": {"y": "z"}},
        {"review": {"text": "b", "rating": 2}, "user": None},
    ]
    path = save(as_json_lines(rows))
    result = read(path, batch_bytes=batch_bytes)
    assert (result.column("user_id"), result.column("item_id")) == (["7", None], ["5f", None])
    assert read(path, columns={"item_id": "x.y"}).column("item_id") == ["z", None]


@pytest.fixture(params=[as_json_lines, json.dumps])
def with_late_row(request, save, monkeypatch):
    monkeypatch.setattr(plan, "_SAMPLE_BYTES", 0)
    first = {"text": "word " * 200, "rating": 4}
    return lambda **keys: save(request.param([first] * 1500 + [first | keys]))


def test_a_key_may_first_appear_after_the_sample(with_late_row):
    assert read(with_late_row(author="u"), batch_bytes=5000).column("user_id")[-2:] == [None, "u"]
    assert read(with_late_row(who="u"), columns={"user_id": "who"}).column("user_id")[-1] == "u"


@pytest.mark.parametrize("key", ["body", "split"])
def test_a_late_key_that_changes_the_reading_stops_the_run(with_late_row, key):
    with pytest.raises(UserError, match=f"'{key}' could"):
        read(with_late_row(**{key: "test"}))


@pytest.mark.parametrize("part_bytes", [7, 29, 30, 100])
def test_parts_of_a_large_file_hold_each_line_once(save, monkeypatch, part_bytes):
    monkeypatch.setattr(json_lines, "PART_BYTES", part_bytes)
    lines = [f'{{"text": "{"é" * number}", "rating": 4}}\r\n'.encode() for number in range(12)]
    path = save(b"".join(lines)[:-2])
    assert len(plan.inspect_input(str(path), InputOptions()).parts) > 2
    result = read(path, batch_bytes=16, purpose="scoring")
    assert result.column("text") == ["é" * number for number in range(1, 12)]
    assert result.column("position") == [f"byte {sum(map(len, lines[:number]))}" for number in range(1, 12)]
    assert result.reasons == [rejects.NO_TEXT]


@pytest.mark.parametrize("text", [f'{{"reviews": [{A}, {A}, {{"te\n{B}, {B}]}}', f"{A}\n{B[:9]}{A}{A}\n{B}\n"])
def test_one_reject_never_stands_for_many_reviews(save, text):
    with pytest.raises(UserError, match="is damaged"):
        read(save(text))
