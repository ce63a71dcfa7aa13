import json
import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
import torch

from pipelines.scoring import Predictor
from schemas.dataset import Dataset
from schemas.errors import UserError
from tests.offline import USERS_ENVIRONMENT
from tests.trainer.models.palate.test_encoder import write_tiny_encoder
from tests.trainer.tone.conftest import FAULTS, PRAISE, tones
from trainer.folder.reading import ModelFolder
from trainer.models.palate.ensemble import TextScores
from trainer.models.palate.head import Head
from trainer.models.palate.stated.candidates import KINDS
from trainer.models.palate.text.base import ReviewTexts, threshold_count
from trainer.models.palate.text.pretrained import Pretrained
from trainer.settings import Settings
from trainer.tone import classifier, memo, pretrained
from trainer.tone.reader import Reader
from trainer.training import accelerator

CPU = torch.device("cpu")


def reviews(count, *, rated=True):
    """Synthetic. Train has one word for each verdict, and test another that only the pretrained model knows."""
    rows = []
    for number in range(count):
        split, is_good = ("train", "train", "train", "dev", "test")[number % 5], number % 2
        word = (PRAISE if is_good else FAULTS)[split == "test"]
        thing = "" if split == "test" else ("blick", "zorp")[is_good]
        rows.append({"text": f"Visit {number} was {word} {thing}.", "rating": 2 + 7 * is_good, "split": split})
    return rows if rated else [{"text": row["text"]} for row in rows]


@pytest.fixture(scope="module")
def dataset(preprocess):
    return preprocess(reviews(100), "--aspects", "hotel", "--rating_scale", "1:10", "--language", "en").path


@pytest.fixture
def as_default(tiny_classifier, monkeypatch):
    monkeypatch.setattr(pretrained, "DEFAULT", tiny_classifier)
    memo.ANSWERS.clear()


@pytest.fixture
def read(monkeypatch):
    """The texts that reach the network."""
    texts, real = [], Reader.answers
    monkeypatch.setattr(Reader, "answers", lambda self, new: texts.extend(new) or real(self, new))
    classifier.load.cache_clear()
    memo.ANSWERS.clear()
    return texts


def test_it_serves_ratings_and_tone_and_the_model_stands_alone(trained_on, dataset, tiny_classifier, tmp_path, read):
    model = trained_on(dataset, pretrained=str(shutil.copytree(tiny_classifier, tmp_path / "copy")))
    assert len(read) == len(set(read)) == 100
    shutil.rmtree(tmp_path / "copy")
    folder = ModelFolder(model)
    assert folder.metrics()["test"]["accuracy"] == 1
    assert (folder.tone["sources"], folder.manifest["pretrained"]["name"]) == (
        ["lexicon", "pretrained", "ratings"],
        str(tmp_path / "copy"),
    )
    memo.ANSWERS.clear()
    asked = [*(row for row in reviews(100) if row["split"] == "test"), {"text": "prima " * 2000}]
    scored = {row["review_id"]: row["probabilities"] for row in Predictor.load(model).predict(asked)}
    for row in folder.predictions().to_pylist()[-20:]:
        np.testing.assert_allclose(scored[row["review_id"]], row["probabilities"], atol=0.02)
    bad, good = tones(model, "It was mies.", "It was prima.")
    assert bad < -0.5 < 0.5 < good
    glowing, scathing = (tones(model, f"It was {word} all day. It was noisy.")[1] for word in ("prima", "mies"))
    assert scathing < glowing
    assert np.sign(scathing) == np.sign(glowing) == np.sign(tones(model, "It was noisy.")[0])


@pytest.mark.parametrize("classes", [2, 5, 10, 21])
def test_before_any_training_the_head_says_what_the_pretrained_model_does(classes):
    stars = np.array([[0.5, 0.3, 0.1, 0.1, 0], [0, 0, 0.1, 0.2, 0.7]], np.float32)
    model = Pretrained(np.zeros(3, "f"), np.zeros((1, 3, threshold_count(classes)), "f"))
    model.classifier = SimpleNamespace(read=lambda _: (stars, np.ones((2, 3), "f")))
    scores = model.scores(ReviewTexts(pa.table({"sentences": [["a"], ["b"]]})))
    head = Head(scores.shape[2], tuple(range(classes)), has_pretrained=True)
    found = head.text_probabilities(TextScores(scores, np.full((2, KINDS), np.nan, "f"), np.ones(2, "f"), np.zeros(2)))
    spread_out = stars.repeat(classes, axis=1).reshape(2, classes, 5).sum(axis=2) / classes
    np.testing.assert_allclose(found, spread_out, atol=0.025)


def test_the_probe_learns_what_the_label_leaves_out_and_never_from_a_members_own_fold(
    trained_on, tiny_classifier, monkeypatch
):
    """The stand-in gives every text the same label, and only its state tells "mies" from "prima"."""

    def read(texts):
        return np.full((len(texts), 2), 0.5, "f"), np.array([["mies" in text, "prima" in text] for text in texts], "f")

    def members(rows):
        model = trained_on(
            rows, "--language", "en", "--rating_scale", "1:2", pretrained=tiny_classifier, text_models=()
        )
        return ModelFolder(model)

    monkeypatch.setattr(classifier.Classifier, "read", lambda _, texts: read(texts))
    rows = [
        {"text": f"Visit {n} was {('mies', 'prima')[n % 2]}.", "rating": 1 + n % 2, "user_id": f"u{n}", "split": split}
        for n, split in enumerate(["train"] * 120 + ["dev"] * 10 + ["test"] * 10)
    ]
    first, second = members(rows), members([rows[0] | {"rating": 2}, *rows[1:]])
    assert first.metrics()["test"]["accuracy"] == 1
    before, after = (fitted.weights()["pretrained/0/weights"] for fitted in (first, second))
    assert sorted(np.allclose(*pair, atol=1e-4) for pair in zip(before, after, strict=True)) == [0, 0, 0, 1]


def test_rounding_moves_probabilities_by_under_the_tolerance(tiny_classifier):
    texts = ["prima", "a b c mies", "lovely grim", ""]
    rounded, exact = (
        classifier.load(tiny_classifier, may_round=may_round, device=CPU).read(texts)[0] for may_round in (True, False)
    )
    np.testing.assert_allclose(rounded, exact, atol=0.02)


@pytest.mark.usefixtures("as_default")
def test_auto_goes_by_size_and_language(dataset, preprocess, monkeypatch):
    assert pretrained.choose(Dataset(dataset), Settings()).name
    assert not pretrained.choose(Dataset(dataset), Settings(pretrained="none")).name
    assert not pretrained.choose(preprocess(reviews(20), "--aspects", "hotel", "--language", "tr"), Settings()).name
    unrated = [{"text": row["text"]} for row in reviews(20)]
    assert not pretrained.choose(preprocess(unrated, "--aspects", "hotel", "--language", "en"), Settings()).name
    monkeypatch.setattr(pretrained, "MOST_TOKENS", 300)  # Train alone has fewer.
    assert pretrained.choose(Dataset(dataset), Settings()) == pretrained.Choice(is_too_slow=True)
    assert pretrained.choose(Dataset(dataset), Settings(quality="best")).name


def test_without_the_hub_the_lexicon_and_a_record_are_left(trained_on, dataset, capsys):
    """Tests run with HF_HUB_OFFLINE, and an empty cache."""
    manifest = ModelFolder(trained_on(dataset)).manifest
    with pytest.raises(UserError, match="could not be had"):
        trained_on(dataset, pretrained="some/model")
    assert (manifest["tone"]["sources"], manifest["pretrained"]) == (["lexicon", "ratings"], None)
    assert manifest["lacks_pretrained"]
    assert "Going on without it" in capsys.readouterr().err


def test_what_is_no_sentiment_model_in_safetensors_is_refused(tiny_classifier, tmp_path):
    with pytest.raises(UserError, match="no trained sentiment classifier"):
        classifier.load(write_tiny_encoder(tmp_path / "bare"), may_round=False, device=CPU)
    folder = shutil.copytree(tiny_classifier, tmp_path / "other")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"id2label": {0: "joy", 1: "anger"}, "label2id": None}))
    with pytest.raises(UserError, match="One is 'joy'"):
        classifier.load(str(folder), may_round=False, device=CPU)
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(UserError, match=r"model\.safetensors"):
        classifier.load(str(folder), may_round=False, device=CPU)


def relabelled(source, folder, *labels):
    shutil.copytree(source, folder)
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"id2label": dict(enumerate(labels)), "label2id": None}))
    return str(folder)


@pytest.mark.parametrize("labels", [("LABEL_0", "LABEL_1"), ("1", "-1"), ("1", "2")])
def test_a_first_label_that_is_the_positive_one_does_not_invert_the_tone(tiny_classifier, tmp_path, labels):
    loaded = classifier.load(relabelled(tiny_classifier, tmp_path / "copy", *labels), may_round=False, device=CPU)
    restored = classifier.Classifier(loaded.files, may_round=False, device=CPU)
    for model in (loaded, restored):
        np.testing.assert_allclose(model.polarities(["It was grim.", "It was lovely."]), [-1, 1], atol=0.1)
        np.testing.assert_allclose(model.read(["It was grim."])[0], [[1, 0]], atol=0.1)


def test_a_model_stored_with_inverted_labels_keeps_its_ratings_and_gets_the_right_tone(tiny_classifier, tmp_path):
    source = relabelled(tiny_classifier, tmp_path / "copy", "LABEL_0", "LABEL_1")
    files = classifier.load(source, may_round=False, device=CPU).files
    config = json.loads(files["pretrained/config.json"])
    del config["palate_label_order"]
    stored = classifier.Classifier(files | {"pretrained/config.json": json.dumps(config)}, may_round=False, device=CPU)
    np.testing.assert_allclose(stored.read(["It was grim."])[0], [[0, 1]], atol=0.1)
    np.testing.assert_allclose(stored.polarities(["It was grim."]), [-1], atol=0.1)


def test_device_cpu_keeps_every_network_off_a_gpu(trained_on, dataset, tiny_classifier, tmp_path, monkeypatch):
    """PyTorch is told that there is one. Where there is none, the first tensor that went there would raise."""
    monkeypatch.setattr(accelerator, "torch", TorchWithGpu())
    classifier.load.cache_clear()
    encoder = write_tiny_encoder(tmp_path / "encoder")
    model = trained_on(dataset, device="cpu", pretrained=tiny_classifier, encoder=encoder, epochs=1)
    assert accelerator.default_device().type == "cuda"
    assert ModelFolder(model).has_pretrained


class TorchWithGpu:
    cuda = SimpleNamespace(is_available=lambda: True)

    def __getattr__(self, name):
        return getattr(torch, name)


@pytest.mark.runners
def test_the_real_default_on_unrated_comments(tmp_path):
    """It downloads the model."""
    comments = ["The staff were very rude.", "We stayed three nights.", "Cannot complain.", "I would go back tomorrow."]
    (tmp_path / "in.csv").write_text("\n".join(["comment", *comments * 5]))
    command = [sys.executable, "-m", "pipelines.run", "--input", tmp_path / "in.csv", "--output", tmp_path / "out"]
    subprocess.run(command, check=True, env=USERS_ENVIRONMENT | {"NO_GCE_CHECK": "true"})
    if "could not be had" in (ModelFolder(str(tmp_path / "out/model")).tone["warning"] or ""):
        pytest.skip("the default model cannot be downloaded")
    rude, fact, content, _ = tones(tmp_path / "out/model", *comments)
    assert rude < -0.7 < -0.2 < fact < 0.2
    assert content > 0
