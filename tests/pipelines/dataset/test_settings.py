import argparse

import pytest

from pipelines.dataset.settings import DatasetSettings, add_dataset_flags, as_typed
from schemas.stages import Recipe


def stored(*flags):
    add_dataset_flags(parser := argparse.ArgumentParser())
    return DatasetSettings.from_flags(
        parser.parse_args(["--input", "x", *map(str, flags)]), {"user_id"}, how_to_name=str
    ).to_json()


@pytest.mark.parametrize(
    ("flags", "change"),
    [
        (["--aspects", "beer"], "--aspects was not set, now beer"),
        (["--rating_scale", "1:10"], "--rating_scale was not set, now 1 to 10"),
        (["--lexicon_threshold", 0.4], "--lexicon_threshold was 0.3, now 0.4"),
        (["--only_train_users"], "--only_train_users was off, now on"),
        (["--anonymous_users", "none"], "--anonymous_users was default, now none"),
        (["--anonymous_users", "default,Visitor"], "--anonymous_users was default, now default,Visitor"),
    ],
)
def test_a_change_is_named_by_its_flag(flags, change):
    assert Recipe(stored(*flags), {}, "").changes_since(Recipe(stored(), {}, "").to_json(), as_typed) == [change]
