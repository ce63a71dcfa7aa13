"""--quality best, with a tiny classifier in the place of the star-rating model."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from pipelines.scoring import Predictor
from schemas.dataset import Dataset
from schemas.errors import UserError
from tests.trainer.tone.conftest import FAULTS, PRAISE
from trainer import stages
from trainer.fitting import train
from trainer.folder.reading import ModelFolder
from trainer.models.palate.ensemble import TextScores
from trainer.models.palate.imputation import impute_unread
from trainer.quality import plan
from trainer.settings import Settings
from trainer.tone import classifier, memo, pretrained
from trainer.tone.reader import Reader
from trainer.training import int8
from trainer.training.accelerator import Accelerator

CPU = torch.device("cpu")
BEST = Settings(quality="best", device="cpu")
SAMPLED = replace(BEST, text_models=("ridge",), pretrained_reviews=100)
needs_int8 = pytest.mark.skipif(not int8.cpu_has_int8(), reason="the processor has no AVX2")

# Synthetic: 300 to train on, and 100 each of dev and test. Only the pretrained model knows the verdicts of test.
SPLITS = ["train", "train", "train", "dev", "test"] * 100
REVIEWS = [
    {
        "review_id": str(number),
        "text": f"Visit {number} was {(FAULTS, PRAISE)[number % 2][split == 'test']}.",
        "rating": 1 + number % 2,
        "split": split,
    }
    for number, split in enumerate(SPLITS)
]


@pytest.fixture(scope="module")
def dataset(preprocess):
    return preprocess(REVIEWS, "--aspects", "hotel", "--rating_scale", "1:2", "--language", "en").path


@pytest.fixture(autouse=True)
def past_the_limit(tiny_classifier, monkeypatch):
    monkeypatch.setattr(pretrained, "DEFAULT", tiny_classifier)
    monkeypatch.setattr(pretrained, "MOST_TOKENS", 300)
    memo.ANSWERS.clear()


@pytest.fixture
def read(monkeypatch):
    """The reviews that reach the network, but for those that are only timed."""
    texts, real = [], Reader.answers

    def answers(self, new):
        texts.extend(text for text in new if text.startswith("Visit"))
        return real(self, new)

    monkeypatch.setattr(Reader, "answers", answers)
    monkeypatch.setattr(classifier.Classifier, "seconds_to_read", lambda self, texts: 1.0)
    return texts


def planned(dataset, settings, device="cpu"):
    return plan.planned(Dataset(dataset), settings, Accelerator(torch.device(device)), pretrained.DEFAULT)


def test_best_reads_what_it_has_time_for_and_says_so(dataset, tmp_path, read, monkeypatch, capsys):
    monkeypatch.setattr(plan, "_READING_SECONDS", 0)
    monkeypatch.setattr(plan, "_LEAST_REVIEWS", 120)
    model = str(tmp_path / "model")
    train(dataset, model, BEST)
    said, folder = capsys.readouterr().err, ModelFolder(model)
    assert "ridge, convolution, recurrence, lexicon, pretrained. The last learns from 120 of" in said
    assert "the rating model takes about" in said
    assert len(read) == len(set(read)) == 120 + 200
    assert "pretrained" not in folder.tone["sources"]
    assert stages.model_stage(dataset, model, BEST).is_up_to_date
    assert not stages.model_stage(dataset, model, Settings(device="cpu")).is_up_to_date

    memo.ANSWERS.clear()
    stored = {row["review_id"]: row["probabilities"] for row in folder.predictions().to_pylist()}
    for row in Predictor.load(model).predict([review for review in REVIEWS if review["split"] == "test"]):
        np.testing.assert_allclose(row["probabilities"], stored[row["review_id"]], atol=1e-3)


def test_a_stopped_run_reads_nothing_twice_and_ends_as_an_unbroken_one(dataset, tmp_path, read, monkeypatch):
    real = classifier.Classifier.read

    def read_and_stop(self, texts):
        answers = real(self, texts)
        if len(read) > SAMPLED.pretrained_reviews:
            raise KeyboardInterrupt
        return answers

    with monkeypatch.context() as patch:
        patch.setattr(classifier.Classifier, "read", read_and_stop)
        with pytest.raises(KeyboardInterrupt):
            train(dataset, str(tmp_path / "stopped"), SAMPLED)
    assert 100 < len(read) < 300
    memo.ANSWERS.clear()
    train(dataset, str(tmp_path / "stopped"), SAMPLED)
    assert len(read) == len(set(read)) == 300
    memo.ANSWERS.clear()
    train(dataset, str(tmp_path / "unbroken"), SAMPLED)
    stopped, unbroken = (ModelFolder(str(tmp_path / name)) for name in ("stopped", "unbroken"))
    assert stopped.predictions() == unbroken.predictions()
    assert stopped.metrics()["test"]["accuracy"] == 1


def test_given_flags_outrank_it(dataset, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(plan, "_READING_SECONDS", 0)
    monkeypatch.setattr(plan, "_LEAST_REVIEWS", 120)
    assert planned(dataset, BEST).pretrained_reviews == 120
    assert planned(dataset, replace(BEST, pretrained_reviews=5000)).pretrained_reviews == 5000
    assert planned(dataset, replace(BEST, text_models=())).pretrained_reviews is None
    train(dataset, str(tmp_path / "model"), replace(BEST, pretrained="none", text_models=("ridge",)))
    assert "uses these text models: ridge.\n" in capsys.readouterr().err
    with pytest.raises(UserError, match="Name one in --text_models"):
        train(dataset, str(tmp_path / "other"), replace(SAMPLED, text_models=()))


def test_with_time_to_spare_it_reads_every_review_and_on_a_gpu_it_fine_tunes_too(dataset):
    """Only the plan is made for the GPU."""
    assert planned(dataset, BEST) == BEST
    assert planned(dataset, BEST, "cuda") == replace(BEST, encoder=pretrained.DEFAULT)
    assert planned(dataset, replace(BEST, encoder="mine"), "cuda").encoder == "mine"
    assert planned(dataset, replace(BEST, text_models=("ridge",)), "cuda").encoder is None


def test_a_fast_run_past_the_limit_says_what_best_would_gain(dataset, trained_on, capsys):
    assert not ModelFolder(trained_on(dataset)).has_pretrained
    assert "it gained 3.8 to 5.0 points" in capsys.readouterr().err


def test_unread_scores_are_what_the_others_imply():
    scores = np.random.default_rng(0).normal(size=(200, 3, 2)).astype(np.float32)
    scores[:, 2] = 2 * scores[:, 0] - scores[:, 1, ::-1] + 1
    partly_read = scores.copy()
    partly_read[::2, 2] = np.nan
    impute_unread(TextScores(partly_read, np.zeros((200, 0), "f"), np.ones(200, "f"), np.zeros(200, int)))
    np.testing.assert_allclose(partly_read, scores, atol=1e-4)


@needs_int8
@pytest.mark.parametrize("make_weights", [torch.randn, torch.ones], ids=["random", "as large as can be"])
def test_int8_is_near_fp32_and_a_row_does_not_depend_on_the_others(make_weights):
    torch.manual_seed(0)
    layer, inputs = nn.Linear(256, 64), torch.randn(3, 7, 256).sign() + torch.rand(3, 7, 256) / 10 + 1
    layer.weight.data = make_weights(64, 256)
    inputs[0, 0] = 0
    exact, rounded = layer(inputs).detach(), int8.Int8Linear(layer)
    assert (rounded(inputs) - exact).norm() < 0.02 * exact.norm()
    torch.testing.assert_close(rounded(inputs[1, :1]), rounded(inputs)[1, :1])


@needs_int8
def test_in_bulk_a_text_reads_alike_alone_beside_others_and_in_fp32(tiny_classifier):
    texts = ["prima", "a b c mies", "it was lovely " * 30, "", "a b grim"]
    rounded = classifier.load(tiny_classifier, may_round=True, device=CPU, in_bulk=True)
    assert rounded.in_int8
    probabilities, states = rounded.read(texts)
    memo.ANSWERS.clear()
    np.testing.assert_allclose(np.concatenate([rounded.read([text])[1] for text in texts]), states, atol=2e-3)
    exact = classifier.Classifier(rounded.files, may_round=False, device=CPU).read(texts)
    np.testing.assert_allclose(probabilities, exact[0], atol=0.02)
    assert exact[1].shape == states.shape
