import gzip

import numpy as np
import pytest

from schemas.errors import UserError
from tests.trainer.datasets import review, tiny_settings, write_dataset
from trainer.fitting import train
from trainer.inference import TrainedModel
from trainer.training import skipgram, vector_file

FORMS = [[], [], ["tasty", "tastiness"], ["waiter", "waiters"], ["paris"], ["at"]]
ENTRIES = {"Tasty": [9, 9], "tastiness": [8, 8], "tasty": [1, 2], "waiters": [3, 4], "Paris": [5, 6], "tasti": [7, 7]}
GLOVE = "".join(f"{word} {x} {y} \r\n" for word, (x, y) in ENTRIES.items()).encode() + b"at name@domain.com 1 1\n\n"
BINARY = b"6 2\n" + b"".join(word.encode() + b" " + np.array(v, "<f4").tobytes() + b"\n" for word, v in ENTRIES.items())


@pytest.mark.parametrize(
    ("name", "content"),
    [("glove.txt", GLOVE), ("word2vec.vec", b"6 2\n" + GLOVE), ("v.bin", BINARY), ("v.bin.gz", gzip.compress(BINARY))],
    ids=["glove", "text", "binary", "gzip"],
)
def test_a_token_gets_the_vector_of_its_commonest_surface_form(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    vectors, found = vector_file.read(str(tmp_path / name), FORMS)
    assert found.tolist() == [False, False, True, True, True, False]
    assert vectors[found].tolist() == [[1, 2], [3, 4], [5, 6]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("v.bin", BINARY[:-5], "ends too soon"),
        ("v.txt", b"paris 1 2\ntasty 1\n", "not a whole word2vec or GloVe file"),
        ("v.txt", b"paris nan 2\n", "not a whole word2vec or GloVe file"),
        ("v.txt", b"", "holds no vector"),
        ("v.txt", b"bonjour 1 2\n", "none of this dataset's words"),
        ("v.txt", None, "no such file"),
    ],
)
def test_a_bad_file_gets_a_message(name, content, message, tmp_path):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=message):
        vector_file.read(str(tmp_path / name), FORMS)


def test_a_model_takes_the_files_width_and_then_does_without_the_file(tiny_dataset, tmp_path):
    (tmp_path / "glove.txt").write_text("w2s 1 2 3\nw3 3 2 1\n")
    train(tiny_dataset.path, str(tmp_path / "model"), tiny_settings("huan", word_vectors=str(tmp_path / "glove.txt")))
    (tmp_path / "glove.txt").unlink()
    assert TrainedModel.load(str(tmp_path / "model")).model.words.embedding_dim == 3


def test_skipgram_brings_words_of_one_topic_together(tmp_path):
    random = np.random.default_rng(0)
    rows = [review(n, [(2 + 10 * (n % 5) + random.integers(10, size=60)).tolist()]) for n in range(500)]
    vectors = skipgram.train(write_dataset(tmp_path, rows, shard_rows=250), 16)[2:52]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    nearest = np.argsort(-vectors @ vectors.T, axis=1)[:, :10]
    assert (nearest // 10 == np.arange(50)[:, None] // 10).all()
