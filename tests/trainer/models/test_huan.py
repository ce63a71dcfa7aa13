import numpy as np
import pytest
import torch

from tests.trainer.datasets import review, synthetic_reviews, table, tiny_job
from trainer.data.batch import Batch
from trainer.models.huan import Huan

ROWS = [*synthetic_reviews(12), review(99, [[3]], user="never seen")]


def plain_huan(model, row):
    """Equations 7-24 for one review, a sentence and an aspect at a time, on PyTorch's own LSTMs."""
    user = model.users.weight[model.users.ids.numbers(table([row]))[0]]

    def weights(attention, states):
        personal = 0 if attention.context is None else attention.context.weight @ user
        hidden = torch.tanh(states @ attention.state.weight.T + personal + attention.state.bias)
        return torch.softmax(hidden @ attention.score.weight[0], dim=0)

    words = [model.word_encoder.stock(model.words.weight[tokens])[0] for tokens in row["tokens"]]
    alpha = [weights(model.word_attention, h) for h in words]
    h = model.sentence_encoder.stock(torch.stack([a @ h for a, h in zip(alpha, words, strict=True)]))[0]
    bits = torch.tensor(row["sentence_aspects"])
    members = [h[bits & 1 > 0], h[bits & 2 > 0], h[bits == 0]]
    x = torch.stack([weights(model.sentence_attention, m) @ m if len(m) else torch.zeros_like(h[0]) for m in members])
    gamma = weights(model.document_attention, x)
    return model.classifier(torch.cat([user, gamma @ x]) if model.classifier_reads_user else gamma @ x), alpha, gamma


def untrained(dataset, folder, **settings):
    job = tiny_job(dataset, folder, "huan", word_vectors="random", **settings)
    model = Huan.untrained(job).eval()
    torch.nn.init.normal_(model.users.weight)
    return model, job


@pytest.mark.parametrize("levels", [("word", "aspect", "polarity"), ("word",), ("aspect",), ("polarity",)])
def test_the_fast_path_equals_the_equations_in_outputs_and_gradients(levels, tiny_dataset, tmp_path):
    model, job = untrained(tiny_dataset, tmp_path, user_levels=levels)
    model.double()
    assert (model.word_attention.context is not None) == ("word" in levels)
    assert (model.document_attention.context is not None) == ("aspect" in levels)
    assert model.classifier_reads_user == ("polarity" in levels)

    fast = model(Batch(model.examples(table(ROWS), job.history, training=False), torch.device("cpu")))
    plain = torch.stack([plain_huan(model, row)[0] for row in ROWS])

    torch.testing.assert_close(fast, plain)
    pull, wanted = torch.randn_like(plain), list(model.parameters())
    torch.testing.assert_close(torch.autograd.grad(fast, wanted, pull), torch.autograd.grad(plain, wanted, pull))


def test_attention_gives_each_review_its_own_alpha_and_gamma(tiny_dataset, tmp_path):
    model, job = untrained(tiny_dataset, tmp_path)
    for row, aspects in zip(ROWS, model.aspect_weights(table(ROWS)), strict=True):
        _, alpha, gamma = plain_huan(model, row)
        np.testing.assert_allclose(model.word_weights(table([row]), job.history), torch.cat(alpha).detach(), atol=1e-6)
        np.testing.assert_allclose(aspects, gamma.detach(), atol=1e-6)


def test_user_vectors_line_up_with_their_ids(tiny_dataset, tmp_path):
    model, _ = untrained(tiny_dataset, tmp_path)
    names, vectors = model.id_vectors()["user_id"]
    number = model.users.ids.numbers(table([review(0, [[2]], user="user-3")]))[0]
    np.testing.assert_array_equal(vectors[names.index("user-3")], model.users.weight[number].detach())
