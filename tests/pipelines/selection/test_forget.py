import json

import pytest

from tests.pipelines.launch.commands import content, run_preprocess
from tests.pipelines.scoring.test_history import GONE, naming
from tests.synthetic import synthetic_reviews


@pytest.mark.slow
def test_a_dataset_holds_nothing_of_a_forgotten_user(tmp_path, capsys):
    rows = synthetic_reviews(200).to_pylist()
    theirs = [row for row in rows if row["user_id"] == GONE]
    odd = [theirs[0] | {"review_id": "stars", "text": None}, theirs[0] | {"rating": "unreadable"}]
    for name, chosen in {"all": [*rows, *odd], "others": [row for row in rows if row not in theirs]}.items():
        (tmp_path / f"{name}.jsonl").write_text("\n".join(json.dumps(row, default=str) for row in chosen))
    (gone := tmp_path / "gone.txt").write_text(f"{GONE}\n")

    def run(name, *flags):
        paths = ["--input", tmp_path / f"{name}.jsonl", "--output", tmp_path / name]
        return run_preprocess(*paths, "--aspects", "hotel", "--runner", "DirectRunner", *flags)

    assert run("all", "--forget", gone, "--check") == 0
    said = capsys.readouterr().out
    assert f"{len(theirs) + 1} filtered" in said
    assert "all.jsonl, line 202\n" in said
    assert GONE not in said
    assert run("all", "--forget", gone) == run("others") == 0
    assert naming(tmp_path / "all", GONE) == []
    found, expected = content(tmp_path / "all"), content(tmp_path / "others")
    counts = {"read": 202, "kept": 200 - len(theirs), "duplicates": 0, "filtered": len(theirs) + 1, "rejected": 1}
    assert found["manifest"]["counts"] == counts
    assert all(found[key] == expected[key] for key in found.keys() - {"manifest", "rejects"})

    gone.write_text("guest-004\n")
    assert run("all", "--forget", gone) == 2
    assert "the list of forgotten users changed" in capsys.readouterr().err
    assert run("all", "--forget", gone, "--overwrite") == run("all", "--overwrite") == 0
    assert naming(tmp_path / "all", GONE) == naming(tmp_path / "all", "guest-004") == []
