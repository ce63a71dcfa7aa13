"""Floors under the accuracy of tone, on sentences that people labelled. Those of the encoder are in test_with_encoder.

They use the tuning half, so that no change is steered by the half that docs/results.md reports.
Each floor is about a standard error below what was measured when it was set.
"""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from benchmarks.labelled_sentences import Labelled
from pipelines.scoring import Predictor
from tests.trainer.tone.conftest import labelled_figures
from trainer.labelling.rows import review_numbers
from trainer.tone.model import ToneModel

RATED_REVIEWS = 2000


@pytest.mark.parametrize(("domain", "accuracy", "f1"), [("hotels", 86, 0.67), ("restaurants", 80, 0.62)])
def test_the_lexicon_alone(corpora, domain, accuracy, f1):
    figures = labelled_figures(ToneModel({"lexicon": ["en"]}), corpora, domain)
    assert figures["balanced accuracy"] >= accuracy
    assert figures["complaint F1"] >= f1


def test_a_stored_model_that_learnt_words_from_ratings(corpora, trained_on):
    reviews = pq.read_table(corpora / "hotels.parquet", columns=["text", "rating"])[:RATED_REVIEWS]
    predictor = Predictor.load(trained_on(reviews, "--expansion", "none"))
    labelled = Labelled.read(corpora, "hotels", tuning=True).with_tone()
    rows = predictor.sentences(pa.table({"text": labelled.texts}))
    figures = labelled.figures(rows["tone"].to_numpy(), review_numbers(rows))
    assert figures["balanced accuracy"] >= 89
    assert figures["complaint F1"] >= 0.71
