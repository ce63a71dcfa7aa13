"""With a toy tokenizer trained here. Unlike sentencex, it has learnt to end a sentence at a semicolon."""

import random
import sys

import pytest

from pipelines.text import stanza_splitter
from pipelines.text.stanza_splitter import StanzaSplitter, export_model
from schemas.dataset import SPLITTER_FILE
from schemas.errors import UserError
from tests.synthetic import synthetic_reviews

_WORDS = ["the", "room", "was", "good", "staff", "rude", "we", "ate", "nice", "bed", "view", "price", "found"]


def toy_sentences(count, seed):
    draw = random.Random(seed)
    return [" ".join(draw.choices(_WORDS, k=draw.randint(2, 6))) + draw.choice(".;") for _ in range(count)]


def labels_of(sentence):
    """1 at the end of a token, 2 at the end of a sentence."""
    return "0".join("0" * (len(word) - 1) + "1" for word in sentence[:-1].split()) + "2"


def train_toy_tokenizer(folder):
    from stanza.models import tokenizer

    paragraphs = [toy_sentences(8, seed) for seed in range(20)]
    (folder / "text").write_text("\n\n".join(" ".join(sentences) for sentences in paragraphs))
    (folder / "labels").write_text("\n\n".join("0".join(map(labels_of, sentences)) for sentences in paragraphs))
    (folder / "mwt.json").write_text("[]")
    files = {"txt_file": "text", "label_file": "labels", "dev_txt_file": "text", "dev_label_file": "labels"}
    flags = {name: folder / file for name, file in (files | {"mwt_json_file": "mwt.json"}).items()}
    flags |= {"save_dir": folder, "save_name": "toy.pt", "lang": "en", "shorthand": "en_toy", "device": "cpu"}
    flags |= {"steps": 40, "lr0": 0.03, "hidden_dim": 16, "emb_dim": 8, "batch_size": 16, "max_seqlen": 50}
    flags |= {"dropout": 0, "unit_dropout": 0, "last_char_drop_prob": 0}
    tokenizer.main([f"--{name}={value}" for name, value in flags.items()])
    return folder / "toy.pt"


@pytest.fixture(scope="module")
def toy_file(tmp_path_factory):
    return train_toy_tokenizer(tmp_path_factory.mktemp("stanza"))


@pytest.fixture(scope="module")
def splitter(toy_file):
    return StanzaSplitter(export_model(str(toy_file)))


def test_it_splits_as_the_model_learnt_to(splitter):
    sentences = toy_sentences(5, seed=100)
    assert splitter.split([" ".join(sentences), "", " \t ", "bed"]) == [sentences, [], [], ["bed"]]


def test_it_agrees_with_stanzas_own_pipeline(splitter, toy_file):
    import stanza

    (toy_file.parent / "resources.json").write_text("{}")
    pipeline = stanza.Pipeline(
        "en", str(toy_file.parent), processors="tokenize", tokenize_model_path=str(toy_file), download_method=None
    )
    texts = [" ".join(text.split()) for text in synthetic_reviews(10, seed=0)["text"].to_pylist()]
    assert splitter.split(texts) == [[sentence.text for sentence in pipeline(text).sentences] for text in texts]


def test_a_long_paragraph_is_split_across_windows(splitter):
    sentences = toy_sentences(300, seed=101)
    unbroken = " ".join(["room"] * 600)
    assert splitter.split([" ".join(sentences), unbroken]) == [sentences, [unbroken]]


def test_no_character_is_lost(splitter):
    text = "Café 😀 <PAD> \x00 good.\x85bed;\u2028\u200b x@y.com " * 60
    assert "".join("".join(splitter.split([text])[0]).split()) == "".join(text.split())


def test_the_exported_model_repeats_and_holds_no_path(toy_file):
    model = export_model(str(toy_file))
    assert model == export_model(str(toy_file))
    assert str(toy_file.parent).encode() not in model


def test_a_dataset_carries_its_splitter(preprocess, toy_file):
    texts = {f"r{seed}": toy_sentences(3, seed) for seed in range(200, 240)}
    rows = [{"review_id": id_, "text": " ".join(text), "rating": 1 + len(text[0]) % 5} for id_, text in texts.items()]
    dataset = preprocess(rows, "--splitter", "stanza", "--stanza_model", toy_file, "--aspects", "hotel")
    written = [row for shard in dataset.reviews("train") for row in shard.to_pylist()]
    assert len(written) > 20
    assert all(row["sentences"] == texts[row["review_id"]] for row in written)
    assert dataset.read_bytes(SPLITTER_FILE) == export_model(str(toy_file))


def test_the_default_is_the_model_that_stanza_downloaded(toy_file, tmp_path, monkeypatch):
    monkeypatch.setattr("stanza.resources.common.DEFAULT_MODEL_DIR", str(tmp_path))
    with pytest.raises(UserError, match=r"stanza.download\('en'"):
        export_model(None)
    (tmp_path / "en" / "tokenize").mkdir(parents=True)
    (tmp_path / "en" / "tokenize" / "combined_nocharlm.pt").write_bytes(toy_file.read_bytes())
    assert export_model(None) == export_model(str(toy_file))


def test_a_wrong_file_is_named(tmp_path):
    with pytest.raises(UserError, match="does not exist"):
        export_model(str(tmp_path / "model.pt"))
    (tmp_path / "model.pt").write_text("not a model")
    with pytest.raises(UserError, match="is not a stanza tokenizer"):
        export_model(str(tmp_path / "model.pt"))


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "stanza", None)
    with pytest.raises(UserError, match=r"pip install .*\[stanza\]"):
        stanza_splitter.export_model(None)
