import shutil
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
import torch

from schemas.errors import UserError
from tests import synthetic
from tests.offline import USERS_ENVIRONMENT
from tests.trainer.datasets import WORDS, probabilities, review, synthetic_reviews, table
from trainer.inference import TrainedModel
from trainer.models.palate.text.base import ReviewTexts
from trainer.models.palate.text.encoder import load_pretrained

MINI_LM = "sentence-transformers/all-MiniLM-L6-v2"


def write_tiny_encoder(folder, words=range(WORDS)):
    """A BERT with random weights and 18 positions. By default its words are the synthetic reviews' token numbers."""
    from transformers import BertConfig, BertModel, BertTokenizer

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "[", "]", ",", *map(str, words)]
    BertTokenizer(vocab={word: number for number, word in enumerate(words)}).save_pretrained(folder)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    torch.manual_seed(0)
    BertModel(BertConfig(vocab_size=len(words), max_position_embeddings=18, **sizes)).save_pretrained(folder)
    return str(folder)


def texts(*texts):
    return ReviewTexts(pa.table({"sentences": [[text] for text in texts]}))


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return write_tiny_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="module")
def trained(fit, encoder, tmp_path_factory):
    """The encoder's own folder is gone by the time that it scores."""
    copy = shutil.copytree(encoder, tmp_path_factory.mktemp("copy") / "encoder")
    model = fit([*synthetic_reviews(), review(999, [[30] * 800])], {"encoder": str(copy)})
    shutil.rmtree(copy)
    return TrainedModel.load(model.fitted.path)


def test_a_long_text_is_cut_into_windows_that_lose_nothing(encoder):
    _, windows = load_pretrained(encoder)
    text = windows.of(texts(" ".join(map(str, range(40))), "7", "\u200b"))
    assert text.sentence_counts.tolist() == [3, 1, 1]
    assert text.sentence_lengths.tolist() == [16, 15, 15, 3, 2]
    assert text.tokens[text.tokens >= 8].tolist() == [*range(8, 48), 15]


def test_the_saved_model_stands_alone_and_has_no_batch_effects(trained):
    rows = [row for row in synthetic_reviews() if row["split"] == "dev"]
    beside_a_long_one = probabilities(trained.predict(table([*rows, review(1000, [[30] * 2000])])))
    saved = probabilities(trained.fitted.predictions())[: len(rows)]
    np.testing.assert_allclose(beside_a_long_one[:-1], saved, atol=1e-5)


def test_the_encoder_is_fine_tuned_and_reads_to_the_end(trained, encoder):
    members = trained.model.ensemble.models[-1].fitted
    before = load_pretrained(encoder)[0].embeddings.word_embeddings.weight
    for member in members:
        assert (member.encoder.embeddings.word_embeddings.weight.cpu() - before).abs().max() > 1e-5
    scores = members[0].scores(texts(*("30 " * 100 + ending for ending in ("2", "21"))))
    assert np.abs(scores[0] - scores[1]).max() > 1e-5


def test_a_folder_with_pickled_weights_or_none_is_refused(encoder, tmp_path):
    folder = shutil.copytree(encoder, tmp_path / "encoder")
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    for name in (folder, tmp_path / "nowhere"):
        with pytest.raises(UserError, match=r"model\.safetensors"):
            load_pretrained(str(name))


@pytest.mark.runners
def test_minilm_learns_sentiment_from_the_synthetic_sample(sample_dataset, tmp_path):
    """It downloads the encoder, which only a process with the user's own environment may."""
    flags = ["--data", sample_dataset, "--output", tmp_path, "--encoder", MINI_LM, "--pretrained", "none"]
    environment = USERS_ENVIRONMENT | {"NO_GCE_CHECK": "true"}
    subprocess.run([sys.executable, "-m", "trainer.train", *flags], check=True, env=environment)
    tuned = TrainedModel.load(str(tmp_path)).model.ensemble.models[-1].fitted[0]
    unseen = synthetic.synthetic_reviews(400, seed=5)
    places, ratings = tuned.places(tuned.scores(texts(*unseen["text"].to_pylist()))), unseen["rating"].to_numpy()
    assert places[ratings == 5].mean() > places[ratings == 1].mean() + 0.1
