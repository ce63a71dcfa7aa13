from schemas.dataset import ASPECTS_FILE, Fitted
from schemas.folder import DATASET
from schemas.output import claim


def test_keywords_are_the_seeds_as_given_then_the_joined_words_by_weight_and_pass(tmp_path):
    entries = [("staff", 0, 1), ("clerk", 2, 0.5), ("desk", 1, 0.5), ("rude", 0, 2), ("waiter", 3, 0.9)]
    service = [dict(zip(("word", "pass", "weight"), entry, strict=True)) for entry in entries]
    with claim(str(tmp_path), DATASET, overwrite=False) as output:
        output.commit([output.add_json(ASPECTS_FILE, {"aspects": {"service": service, "value": []}})], {})
    assert Fitted(str(tmp_path), DATASET).keywords == {
        "service": (["staff", "rude"], ["waiter", "desk", "clerk"]),
        "value": ([], []),
    }
