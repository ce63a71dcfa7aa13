import json

import pytest

from pipelines.ingest.options import InputOptions
from pipelines.ingest.plan import inspect_input
from schemas.errors import UserError

ROWS = [{"text": f"The room was fine on night {number}.", "rating": 1 + number % 5} for number in range(12)]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("opening", ["callback(", "var reviews = ", "²"])
def test_json_after_other_text_is_not_taken_for_unrated_comments(opening, indent, tmp_path):
    (tmp_path / "reviews").write_text(opening + json.dumps(ROWS, indent=indent), "utf-8")
    with pytest.raises(UserError, match="has JSON after other text"):
        inspect_input(str(tmp_path / "reviews"), InputOptions())
