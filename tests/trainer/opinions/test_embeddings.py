import numpy as np
import pytest
import torch

from tests.trainer.opinions.planted import StandInEncoder, planted_clauses
from trainer.opinions import reading
from trainer.opinions.adapter import lora
from trainer.opinions.adapter.batches import BatchShape
from trainer.opinions.adapter.training import Recipe, train_adapter
from trainer.opinions.adapter.written_text import WRITTEN, read_written_text
from trainer.opinions.arrays import unit_length
from trainer.opinions.encoder import ADAPTER_FILE, Encoder
from trainer.opinions.kinds import KINDS
from trainer.opinions.network import Network
from trainer.opinions.reading import read_pool
from trainer.opinions.student import Student
from trainer.training import hub

TEXTS = ["the room was cold", "", "late", "not very good " * 200, "太慢了", "it was not late", "the food was very good"]


@pytest.fixture(scope="module")
def tiny_folder(tmp_path_factory):
    from transformers import BertConfig, BertModel, BertTokenizer

    folder = tmp_path_factory.mktemp("sentence-encoder")
    words = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        "the",
        "room",
        "was",
        "cold",
        "late",
        "not",
        "very",
        "good",
        "it",
        "food",
    ]
    BertTokenizer(vocab={word: number for number, word in enumerate(words)}, do_lower_case=False).save_pretrained(
        folder
    )
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    BertModel(BertConfig(vocab_size=len(words), max_position_embeddings=99, **sizes)).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def tiny_encoder(tiny_folder):
    return Encoder.fetch(tiny_folder)


@pytest.fixture(scope="module")
def taught():
    """A pool that is too large to read, what read it, its student and its sample."""
    pool, encoder = planted_clauses(6_000)[0], StandInEncoder()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reading, "SMALL_BYTES", 60_000)
        patch.setattr(reading, "SAMPLE_BYTES", 50_000)
        return pool, encoder, *read_pool(pool, encoder)[:2]


def test_the_encoder_gives_the_mean_of_the_networks_states(tiny_folder, tiny_encoder):
    fetched = hub.fetch(tiny_folder, "AutoModel", "--embedding")
    ids = hub.plain_tokenizer(fetched.tokenizer_json).encode("late").ids
    expected = fetched.network(torch.tensor([ids])).last_hidden_state[0].mean(dim=0).detach().numpy()
    np.testing.assert_allclose(tiny_encoder.embed(["late"])[0], unit_length(expected), atol=0.01)


def test_a_restored_encoder_gives_a_text_the_same_vector_alone(tiny_encoder):
    together = tiny_encoder.embed(TEXTS)
    restored = Encoder.restore(tiny_encoder.files().__getitem__)
    assert (np.vstack([restored.embed([text]) for text in TEXTS]) == together).all()
    assert (restored.kinds.probabilities(together) == tiny_encoder.kinds.probabilities(together)).all()
    assert restored.embed([]).shape == (0, 32)


def test_shouting_reads_as_speech(tiny_encoder):
    assert (tiny_encoder.embed(["NOT VERY GOOD"]) == tiny_encoder.embed(["not very good"])).all()


def test_no_text_is_read_twice(tiny_encoder, monkeypatch):
    encoder, read, original = Encoder.restore(tiny_encoder.files().__getitem__), [], Network.read
    encoder.remember(["food"], tiny_encoder.embed(["food"]))
    monkeypatch.setattr(Network, "read", lambda network, texts, _: read.extend(texts) or original(network, texts))
    encoder.embed(["late", "cold", "late"])
    encoder.embed(["cold", "food", "room"])
    assert read == ["late", "cold", "room"]


def test_a_merged_adapter_computes_what_was_trained(tiny_folder):
    trained, merged = (hub.fetch(tiny_folder, "AutoModel", "--embedding") for _ in range(2))
    recipe = Recipe(rank=2, steps=12, learning_rate=0.05, batch_shape=BatchShape(domains=1, sentences_by_kind=8))
    adapter = train_adapter(trained.network, hub.plain_tokenizer(trained.tokenizer_json), read_written_text(), recipe)
    tokens = torch.tensor([[2, 5, 6, 7, 8, 3]])
    before = merged.network(tokens).last_hidden_state
    lora.merge(merged.network, adapter)
    after = merged.network(tokens).last_hidden_state
    torch.testing.assert_close(after, trained.network.eval()(tokens).last_hidden_state, atol=0.01, rtol=0)
    assert (after - before).abs().max() > 0.05


def test_the_shipped_text_and_adapter():
    written = read_written_text()
    assert all(len(problem.complaints) >= 5 for problem in written.problems)
    assert all(len(written.by_kind[kind]) >= 50 for kind in KINDS)
    assert len((WRITTEN.parent / ADAPTER_FILE).read_bytes()) < 4_000_000


def test_a_small_pool_is_read_whole():
    pool, encoder = planted_clauses(300)[0], StandInEncoder()
    embedder, sample, _ = read_pool(pool, encoder)
    assert embedder is encoder
    assert sorted(sample.texts) == sorted(set(encoder.read)) == sorted(set(pool.texts))
    assert sample.texts == pool.take(sample.rows).texts
    assert read_pool(pool.take(np.arange(300)[::-1]), encoder)[1].texts == sample.texts


def test_a_large_pool_costs_a_fixed_sample_that_favours_complaints(taught):
    pool, encoder, student, sample = taught
    assert isinstance(student, Student)
    assert sum(len(text.encode()) for text in sample.texts) < 50_000
    whole = StandInEncoder().embed(list(set(pool.texts)))
    assert encoder.kinds.states_problem(sample.vectors).mean() > encoder.kinds.states_problem(whole).mean() + 0.08


def test_the_sample_holds_the_complaints_of_the_first_reviews(taught):
    """The search for new problems needs those, and so has little left to read."""
    pool, encoder, _, sample = taught
    is_complaint = encoder.kinds.states_problem(StandInEncoder().embed(pool.texts)) > 0.5
    is_read = np.isin(pool.texts, sample.texts)
    first, last = np.quantile(pool.reviews, [0.1, 0.9])
    assert is_read[is_complaint & (pool.reviews < first)].mean() > 0.9
    assert is_read[is_complaint & (pool.reviews > last)].mean() < 0.5


def test_the_student_gives_the_encoders_vectors_for_unseen_texts(taught, stand_in, unseen):
    texts = list(set(unseen[0].texts) - set(taught[3].texts))
    assert (taught[2].embed(texts) * stand_in.embed(texts)).sum(axis=1).mean() > 0.93


def test_a_restored_student_gives_a_text_the_same_vector_alone(taught, unseen):
    texts = [*TEXTS, *unseen[0].texts]
    together = taught[2].embed(texts)
    restored = Student.restore(taught[2].files().__getitem__)
    assert (np.vstack([restored.embed([text]) for text in texts[:250]]) == together[:250]).all()
    assert restored.embed([]).shape == (0, together.shape[1])
