"""Choosing columns, and the flags."""

import pytest

from pipelines.ingest import rejects
from pipelines.ingest.options import InputOptions, add_input_flags
from pipelines.ingest.plan import inspect_input
from schemas.cli import Parser
from schemas.errors import UserError
from tests.pipelines.ingest.saving import read


def options(*flags):
    add_input_flags(parser := Parser("test"))
    return InputOptions.from_flags(parser.parse_args(["--input", "x", *flags]))


def test_names_are_recognised_in_any_case_and_spacing(save):
    (row,) = read(save("Review Text, STARS ,Author,Hotel-ID,Review ID\nFine,4,u,h,r\n")).records
    assert [row[name] for name in ("text", "rating", "user_id", "item_id", "review_id")] == ["Fine", 4, "u", "h", "r"]


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("text,body,rating\nFine,Poor,4", "'text' and 'body' could each be text. Choose with --columns text=text"),
        ("text,stars,overall\nFine,4,3", "'stars' and 'overall' could each be rating"),
        ("text,text,rating\nFine,Poor,4", "--columns text=@1"),
        ("Said,Pick,Who\n,,Al", "no text column.*'Said', 'Pick', 'Who'.*name it in --columns"),
        ("Title\n\nSaid;Pick;Who\na;b;c\na;b;c", "'Said', 'Pick', 'Who'"),
    ],
)
def test_a_missing_or_doubtful_column_stops_the_run(save, header, message):
    with pytest.raises(UserError, match=message):
        read(save(header + "\n"))


def test_columns_override_leave_out_and_take_the_file_name(save):
    path = save("Comment,text,Score,user\nFine,other,4,u\n", "Grand Hotel.csv.gz")
    columns = {"text": "comment", "rating": "Score", "user_id": "", "item_id": "@filename"}
    (row,) = read(path, columns=columns).records
    assert [row[name] for name in columns] == ["Fine", 4, None, "Grand Hotel"]
    with pytest.raises(UserError, match="no column 'Day'"):
        read(path, columns=columns | {"date": "Day"})


@pytest.mark.parametrize("header", ["", "Mark,Words\n"])
def test_columns_by_number_need_no_header(save, header):
    result = read(save(f'{header}5,"Good, cheap"\n1,review\n'), columns={"rating": "@1", "text": "@2"})
    assert (result.column("text"), result.rejects) == (["Good, cheap", "review"], [])


def test_an_unknown_split_costs_a_row_only_in_training(save):
    path = save("text,rating,split\na,4,train\nb,4,holdout\nc,4,\n")
    assert read(path).reasons == [rejects.BAD_SPLIT] * 2
    assert read(path, purpose="scoring").column("split") == ["train", None, None]


def test_flags():
    assert options() == InputOptions()
    assert options("--columns", "Text=Pros, cons,date=").columns == {"text": "Pros, cons", "date": ""}
    assert options("--rating_scale", "0:4").rating_scale.values == (0, 1, 2, 3, 4)
    assert options("--rating_scale", "0.5:2").rating_scale.values == (0.5, 1, 1.5, 2)
    assert options("--rating_scale", "1:1.3:0.1").rating_scale.values == (1, 1.1, 1.2, 1.3)
    assert options("--max_rejects", "20%").max_rejects == options("--max_rejects", "0.2").max_rejects == 0.2
    assert options("--max_rejects", "0").max_rejects == 0


@pytest.mark.parametrize(
    ("flag", "value"),
    [
        *(("--columns", value) for value in ("Comment", "txet=a", "text=a,text=b", "text=")),
        *(("--rating_scale", value) for value in ("5", "5:1", "1:5:0", "1:5:3", "0:1000", "nan:5", "1:inf", "a:b")),
        *(("--max_rejects", value) for value in ("5", "nan", "few")),
        ("--encoding", "base64"),
        *(("--rating_words", value) for value in ("good", "good=yes", "=1")),
        *(("--keep", value) for value in ("rating", "version,Tokens")),
    ],
)
def test_a_bad_flag_is_named(flag, value):
    with pytest.raises(UserError, match=flag):
        options(flag, value)


def test_too_many_rejects_gives_the_commonest_reasons_with_examples():
    counts = {rejects.BAD_WIDTH: 2, rejects.OFF_SCALE: 4, rejects.EMPTY: 50}
    examples = {reason: {"file": "a.csv", "position": "line 3", "raw": f"raw\n{n}"} for reason, n in counts.items()}
    rejects.check_reject_share(counts, examples, read=120, max_rejects=0.05)
    with pytest.raises(
        UserError, match=r"(?s)6 of 119.*--max_rejects 0.06.*4 x rating is off.*line 3: raw 4.*2 x wrong"
    ):
        rejects.check_reject_share(counts, examples, read=119, max_rejects=0.05)


@pytest.mark.parametrize("name", ["reviewer_anonymized", "Hashed User ID", "customer_name_masked"])
@pytest.mark.parametrize(("values", "expected"), [("abcdefgh", "a"), (["yes", "no"] * 4, None)])
def test_a_disguised_author_is_the_user_and_a_yes_or_no_is_not(save, name, values, expected):
    rows = "".join(f"Fine {number},4,{value}\n" for number, value in enumerate(values))
    assert read(save(f"text,rating,{name}\n{rows}")).column("user_id")[0] == expected


@pytest.mark.parametrize("keep", [(), ("Q1",)])
def test_a_kept_column_is_not_offered_as_the_rating(save, keep):
    path = save("text,Q1\n" + "".join(f"Fine {number},{number % 4 + 1}\n" for number in range(8)))
    (layout,) = inspect_input(str(path), InputOptions(keep=keep)).layouts
    assert ("'Q1' could be chosen" in " ".join(layout.notes)) == (not keep)


def test_a_score_that_counts_votes_is_no_rating(save):
    assert read(save("body,score,author\nFine,230,u\nPoor,1,v\nOdd,3,w\n")).column("rating") == [None] * 3


@pytest.mark.parametrize(
    "name", ["mixed.csv", "positive.csv", "5.csv", "2024-03-01.csv", "_answers [1].csv", "README.csv"]
)
def test_a_files_name_says_nothing_of_its_columns(save, name):
    rows = "text\nThe room was clean.\nBreakfast was cold.\nThe staff were helpful.\n"
    assert read(save(rows, name)).content == read(save(rows, "a.csv")).content


def test_an_items_name_may_be_given_or_left_out(save):
    path = save("text,sku,Shown as,product_name\nFine,k1,Lamp,Lamp XL\n")

    def chosen(**columns):
        (layout,) = inspect_input(str(path), InputOptions(columns=columns)).layouts
        return layout.columns.get("item_id"), layout.columns.get("item_name")

    assert chosen() == (["sku"], ["product_name"])
    assert chosen(item_name="Shown as") == (["sku"], ["Shown as"])
    assert chosen(item_name="") == (["sku"], None)
    assert chosen(item_id="", item_name="Shown as") == (["Shown as"], None)
