"""What the user of pipelines.preprocess sees."""

import json

import pytest

from pipelines.dataset.summary import describe_dataset
from schemas import tables
from schemas.dataset import Dataset
from tests.pipelines.launch.commands import run_preprocess


def write_rows(tmp_path, rows):
    (tmp_path / "reviews.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return tmp_path / "reviews.jsonl"


def test_the_summary_gives_counts_and_words_but_no_stems(sample_dataset):
    summary = describe_dataset(Dataset(sample_dataset))
    assert "Read 600 rows: 600 kept, 0 duplicates, 0 filtered, 0 rejected." in summary
    assert "seeds: service, staff, friendly" in summary
    assert "servic," not in summary
    assert summary.count("% of sentences") == 7
    assert summary.count('example: "') == 6
    assert "Seeds that never occur in train: " in summary


def test_text_and_ratings_alone_make_a_dataset(preprocess, capsys):
    dataset = preprocess([{"text": f"Lecture {number} was clear.", "rating": 1 + number % 5} for number in range(30)])
    assert sum(map(dataset.rows, tables.SPLITS)) == 30
    assert (len(dataset.users()), len(dataset.items())) == (0, 0)
    said = capsys.readouterr().out
    assert "too little text to discover aspects" in said
    assert "aspects.toml and run this command again" in said
    assert "delivery" in dataset.aspect_names


def test_a_seeds_file_sets_the_aspects_and_labels_rare_words(preprocess, tmp_path):
    (tmp_path / "seeds.toml").write_text('[aspects]\n"sound & noise" = ["speakers"]\npower = ["battery life"]')
    rows = [
        {"text": "Good battery life. Tinny speaker. So so.", "rating": 4, "split": "train"},
        {"text": "Speakers and battery life are poor.", "rating": 1, "split": "test"},
    ]
    dataset = preprocess(rows, "--aspects", tmp_path / "seeds.toml")
    assert dataset.aspect_names == ["sound & noise", "power"]
    assert [next(dataset.reviews(split))["sentence_aspects"][0].as_py() for split in ("train", "test")] == [
        [2, 1, 0],
        [3],
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rows", "flags", "message"),
    [
        ([{"text": "Fine", "rating": 4, "split": "test"}], [], "The train split is empty"),
        (
            [{"text": "Fine", "rating": 4, "user": "al"}],
            ["--min_user_reviews", 2, "--split_shares", "1:0:0"],
            "is empty",
        ),
        ([{"text": "Fine", "rating": 9, "split": "train"}], ["--rating_scale", "1:5"], "off the scale"),
        ([{"text": "Fine", "rating": "Nope"}], [], "1 of 1 rows"),
        ([{"text": "Fine", "rating": "Null", "split": "train"}], ["--rating_scale", "1:5"], "a text and a rating"),
        ([{"text": "Fine", "split": "test"}], [], "The train split is empty"),
        ([{"text": "Fine", "rating": 4}], ["--max_reject", 1], "--max_reject"),
        ([{"text": "Fine", "rating": 4}], ["--aspects", "wine"], "neither a preset nor a file"),
    ],
)
def test_a_mistake_gets_one_message_and_status_2(rows, flags, message, tmp_path, capsys):
    assert run_preprocess("--input", write_rows(tmp_path, rows), "--output", tmp_path / "out", *flags) == 2
    said = capsys.readouterr().err
    assert message in said
    assert "Traceback" not in said
    assert not (tmp_path / "out").exists()


def test_a_placeholder_author_is_no_user_and_the_summary_says_so(preprocess, capsys):
    users = ["Amazon Customer"] * 3 + ["[deleted]", "NA", "007"]
    dataset = preprocess([{"text": "Great!", "rating": 5, "user": user, "split": "train"} for user in users])
    assert (dataset.rows("train"), dataset.users()["user_id"].to_pylist()) == (6, ["007", "NA"])
    assert "Read as anonymous, not as users: 'Amazon Customer' (3), '[deleted]' (1)." in capsys.readouterr().out


def test_a_survey_response_with_no_answer_is_called_blank_and_not_rejected(preprocess, capsys):
    answers = [{"comment": f"The room number {number} was clean.", "rating": number % 5 + 1} for number in range(30)]
    preprocess([*answers, *[{"comment": None, "rating": None}] * 12], "--aspects", "hotel")
    summary = capsys.readouterr().out
    assert "Read 42 rows: 30 kept, 0 duplicates, 0 filtered, 0 rejected, 12 blank (no text and no rating)." in summary
    assert "Rejected" not in summary
