"""Words that only the recent reviews use."""

import numpy as np
import pyarrow as pa
import pytest

from trainer.novelty.new_words import Uses, WordCounts, new_words

USUAL = ["The room was small.", "Our bed was hard.", "The lift was slow."]


def found_in(texts, language="en", authors=None):
    columns = {"sentences": [[text] for text in USUAL * 1_000], "language": ["en"] * 3_000}
    counts = WordCounts.of(pa.table(columns | {"user_id": pa.nulls(3_000, pa.string())}))
    recent = [*texts, *USUAL * 100]
    uses = Uses.of(pa.array(recent), np.array([language] * len(texts) + ["en"] * 300))
    authors = np.arange(len(recent)) if authors is None else authors
    return [rows.tolist() for rows, _ in new_words(uses, authors, WordCounts.from_bytes(counts.to_bytes()), parts=1)]


def test_a_new_word_brings_its_forms_and_its_companions():
    texts = ["The wasp was slow."] * 5 + ["Our wasps."] * 4 + ["The wasp nest.", "The nest.", "Our nest."]
    assert found_in(texts) == [list(range(12))]


@pytest.mark.parametrize(
    "given",
    [
        {"texts": ["The room was small."] * 30},
        {"texts": ["The wasp was slow."] * 3},
        {"texts": ["The Bellevue was small."] * 30},
        {"texts": ["O quarto era pequeno."] * 30, "language": "pt"},
        {"texts": ["The wasp was slow."] * 30, "authors": np.arange(330).clip(min=29)},
    ],
    ids=["a usual word", "too few", "a name", "a new language", "one author"],
)
def test_what_is_no_new_word(given):
    assert not found_in(**given)
