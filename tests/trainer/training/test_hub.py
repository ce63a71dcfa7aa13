import contextlib
import json
import math
import shutil
from types import SimpleNamespace

import pytest
import torch

from tests.trainer.models.palate.test_encoder import write_tiny_encoder
from tests.trainer.training.stand_in_hub import COMMIT, NAME, serving
from trainer.training import hub, hub_cache
from trainer.training.hub import ModelUnavailableError


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return write_tiny_encoder(tmp_path_factory.mktemp("encoder"), range(5000))


@pytest.fixture
def folder(encoder, tmp_path):
    return shutil.copytree(encoder, tmp_path / "copy")


@pytest.fixture
def server(encoder, tmp_path, monkeypatch):
    with serving(encoder, tmp_path / "cache", monkeypatch) as server:
        yield server


def fetch(name=NAME):
    return hub.fetch(str(name), "AutoModel", "--encoder")


def assert_same(fetched, expected):
    assert fetched.tokenizer_json == expected.tokenizer_json
    torch.testing.assert_close(fetched.network.state_dict(), expected.network.state_dict())


def test_only_the_needed_files_of_the_pinned_revision_come_and_only_once(server, encoder, monkeypatch, capsys):
    monkeypatch.setitem(hub.REVISIONS, NAME, COMMIT)
    server.files |= {"pytorch_model.bin": b"pickle", "modeling.py": b"code", "vocab.txt": b"spare"}
    assert_same(fetch(), fetch(encoder))
    assert server.downloads() == ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
    assert {revision for _, revision, _ in server.requests} == {COMMIT}
    assert f"Downloading {NAME}" in capsys.readouterr().err
    server.requests.clear()
    fetch()
    assert not server.requests


def test_a_partial_or_damaged_cache_is_mended(server, encoder):
    fetch()
    whole, copy = fetch(encoder), hub_cache.snapshot(NAME, "main")
    damages = [
        lambda: (copy / "tokenizer_config.json").unlink(),
        lambda: (copy / "tokenizer.json").write_text("{"),
        lambda: (copy / "model.safetensors").write_bytes(server.files["model.safetensors"][:-1]),
    ]
    for damage, weights_downloads in zip(damages, [1, 1, 2], strict=True):
        damage()
        assert_same(fetch(), whole)
        assert {file.name: file.read_bytes() for file in copy.iterdir()} == server.files
        assert server.downloads().count("model.safetensors") == weights_downloads


@pytest.mark.parametrize("is_mirror", [False, True])
def test_a_model_without_tokenizer_settings_needs_no_network_either(server, is_mirror):
    server.is_mirror = is_mirror
    del server.files["tokenizer_config.json"]
    fetch()
    server.requests.clear()
    fetch()
    assert not server.requests


def test_weights_in_shards_are_fetched(server, encoder, tmp_path):
    whole = fetch(encoder)
    whole.network.save_pretrained(tmp_path / "shards", max_shard_size="100KB")
    del server.files["model.safetensors"]
    server.files |= {file.name: file.read_bytes() for file in (tmp_path / "shards").iterdir()}
    assert_same(fetch(), whole)


def test_a_hub_that_never_answers_is_given_up(server, monkeypatch):
    server.fault = "silent"
    monkeypatch.setattr(hub_cache, "FIRST_ANSWER_SECONDS", 0.5)
    with pytest.raises(ModelUnavailableError, match=r"silent for 0\.5 seconds"):
        fetch()


def test_a_stalled_download_is_given_up_and_a_slow_one_is_not(server, encoder, monkeypatch):
    """The slow one takes longer in all than the deadline on silence."""
    shown, real_say = [], hub_cache.say

    def shorten_deadline(line):  # Not before the weights begin: a busy machine is slow to start a process.
        monkeypatch.setattr(hub_cache, "SILENCE_SECONDS", 3)
        real_say(line)

    monkeypatch.setattr(hub_cache, "say", shorten_deadline)
    server.fault = "stalls"
    with pytest.raises(ModelUnavailableError, match="silent for 3 seconds"):
        fetch()

    monkeypatch.setattr(hub_cache, "SILENCE_SECONDS", 60)
    monkeypatch.setattr(hub_cache, "progress_bar", lambda _: contextlib.nullcontext(shown.append))
    server.fault = "trickles"
    assert_same(fetch(), fetch(encoder))
    assert shown == sorted(shown)
    assert any(0.2 < share < 0.8 for share in shown)


def test_pickled_weights_are_refused_with_no_request_to_convert_them(server):
    server.files["pytorch_model.bin"] = server.files.pop("model.safetensors")
    with pytest.raises(ModelUnavailableError, match=r"it has no model\.safetensors"):
        fetch()
    assert {file for _, _, file in server.requests} == {
        "config.json",
        "model.safetensors",
        "model.safetensors.index.json",
    }


@pytest.mark.parametrize(
    ("name", "cause"), [("someone/else", "no such public model"), ("./no/where", "no such folder")]
)
@pytest.mark.usefixtures("server")
def test_a_wrong_name_is_told_as_such(name, cause):
    with pytest.raises(ModelUnavailableError, match=cause):
        fetch(name)


def test_no_kernel_is_fetched_for_training(encoder, monkeypatch):
    from transformers import PreTrainedModel

    asked = []
    monkeypatch.setattr(PreTrainedModel, "set_use_kernels", lambda _, wanted, *__, **___: asked.append(wanted))
    fetch(encoder)
    assert not any(asked)


def test_a_missing_tokenizer_package_is_named(folder):
    (folder / "tokenizer.json").rename(folder / "spiece.model")
    (folder / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": "AlbertTokenizer"}))
    with pytest.raises(ModelUnavailableError, match=r"pip install sentencepiece\S* protobuf"):
        fetch(folder)


def test_a_tokenizer_that_cannot_be_stored_is_refused(folder):
    (folder / "tokenizer.json").unlink()
    (folder / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nword\n")
    settings = {"tokenizer_class": "BertJapaneseTokenizer", "word_tokenizer_type": "mecab"}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    with pytest.raises(ModelUnavailableError, match="is Python code"):
        fetch(folder)


@pytest.mark.parametrize(("positions", "longest"), [(514, 512), (-1, math.inf), (None, math.inf)])
def test_the_longest_input(positions, longest):
    assert hub.longest_input(SimpleNamespace(config=SimpleNamespace(max_position_embeddings=positions))) == longest
