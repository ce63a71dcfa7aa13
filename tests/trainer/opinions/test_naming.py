import pytest

from trainer.opinions import naming


@pytest.mark.parametrize(
    ("clause", "phrases"),
    [
        ("The picture is not, sadly, sharp", []),
        ("Even though my parcel was already late", []),
        ("If the card is declined, the account is frozen", ["account is frozen"]),
        ("The picture is not good", ["picture is not good"]),
    ],
)
def test_half_a_sentence_is_no_name(clause, phrases):
    assert list(dict.fromkeys(naming._phrases_of(clause, "en"))) == phrases


def test_a_denied_virtue_is_no_loose_end():
    ends = [bool(naming._LOOSE_END.search(f"picture is {words}")) for words in ("good", "not good", "not very good")]
    assert ends == [True, False, False]
