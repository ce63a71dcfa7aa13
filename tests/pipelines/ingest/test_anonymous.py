import pytest

from pipelines.ingest.anonymous import parse_names
from tests.pipelines.ingest.saving import SAVERS, as_csv, describe, read

SHARED = ["Anonymous", " ANONYMOUS ", "A Google user", "Amazon Customer", "Guest", "[deleted]"]
PERSONAL = ["NA", "007", "null", "None", "guest-007", "Anonymous Andy", "Christopher Guest"]


def by(*users):
    return [{"text": "Fine", "rating": 4, "user": user, "item": "Guest"} for user in users]


@pytest.mark.parametrize("saver", ["csv", "json lines", "parquet", "workbook"])
def test_a_placeholder_is_anonymous_and_every_other_id_survives(saver, save):
    result = read(save(SAVERS[saver](by(*SHARED, *PERSONAL))))
    assert result.column("user_id") == [None] * len(SHARED) + PERSONAL
    assert set(result.column("item_id")) == {"Guest"}


@pytest.mark.parametrize(
    ("flag", "users"),
    [("none", ["Guest", "Ein Gast"]), ("ein gast", ["Guest", None]), ("default, Ein Gast", [None, None])],
)
def test_the_flag_sets_the_names(flag, users, save):
    assert read(save(as_csv(by("Guest", "Ein Gast"))), anonymous_users=parse_names(flag)).column("user_id") == users


def test_check_says_which_names_it_found(save):
    def check(*users):
        return describe(save(as_csv(by(*users, *map(str, range(20))))))

    assert "not as users: 'Guest' (2), 'Anonymous' (1). --anonymous_users none" in check("guest", "Guest", "Anonymous")
    assert "anonymous" not in check(*PERSONAL)
