import numpy as np
import pytest
import scipy.sparse
import torch

from tests.trainer.datasets import WORDS, review, synthetic_reviews, table
from trainer.data.text import Text
from trainer.models.palate.text import convolution, recurrence, ridge
from trainer.models.palate.text.base import ReviewTexts, ordinal_targets
from trainer.models.palate.text.excerpts import excerpts
from trainer.models.palate.text.ngrams import Ngrams, SparseRows
from trainer.models.palate.text_training import sample_of_authors

NETWORKS = [convolution.Convolution, recurrence.Recurrence]


def text(*reviews):
    return Text.of(table([review(number, tokens) for number, tokens in enumerate(reviews)]))


def test_ordinal_targets_count_the_ratings_below_and_their_mean_is_the_place_on_any_scale():
    np.testing.assert_array_equal(ordinal_targets(np.array([0, 2, 4]), 5), [[0, 0, 0, 0], [1, 1, 0, 0], [1, 1, 1, 1]])
    np.testing.assert_allclose(ordinal_targets(np.arange(101), 101).mean(axis=1), np.linspace(0, 1, 101), atol=1e-6)


def test_ngrams_see_word_order_but_not_across_sentences():
    corpus = text(*[[[2, 3, 4]], [[4, 3, 2]], [[2], [3], [4]]] * 3)
    ngrams = Ngrams.fit([corpus], tokens=1 << 16)
    rows = ngrams.rows(text([[2, 3, 4]], [[4, 3, 2]], [[2], [3], [4]], [[9]]))
    # 3 words, 2 pairs, a triple and a gapped pair; then 5 each as the first sentence, the last and the title.
    assert np.diff(rows.starts).tolist() == [7 + 3 * 5, 7 + 3 * 5, 3 + 1 + 1 + 3, 0]
    dense = scipy.sparse.csr_array((rows.values, rows.columns, rows.starts)).toarray()
    np.testing.assert_allclose((dense**2).sum(axis=1), [1, 1, 1, 0], atol=1e-6)
    assert dense[0] @ dense[1] < 0.8


def test_the_solver_matches_ridge_with_a_column_for_each_author(tmp_path, monkeypatch):
    monkeypatch.setattr(ridge, "_ENTRIES_IN_A_BLOCK", 30)
    random = np.random.default_rng(0)
    features = (random.random((60, 8)) * (random.random((60, 8)) < 0.4)).astype(np.float32)
    targets, used = random.random((60, 2), np.float32), random.random((60, 3)) < 0.7
    authors = random.integers(-1, 6, 60)
    blocks = map(scipy.sparse.csr_array, np.split(features, 6))
    with open(tmp_path / "matrix", "w+b") as file:
        matrix = ridge.DiskMatrix((SparseRows(block.indptr, block.indices, block.data) for block in blocks), 8, file)
        weights, intercepts = ridge.solve(matrix, *map(torch.from_numpy, (targets, used, authors)))
    for member, rows in enumerate(used.T):
        inputs, outputs = features[rows] - features[rows].mean(0), targets[rows] - targets[rows].mean(0)
        design = np.hstack([inputs, authors[rows, None] == np.arange(6)])
        by_author = design[:, 8:]
        centred = outputs - by_author @ (by_author.T @ outputs / (by_author.sum(0)[:, None] + ridge._AUTHOR_PENALTY))
        target_sums = torch.tensor(features[rows].T @ (centred - centred.mean(0)))[:, None]
        spreads = ridge.prior_spreads(target_sums, torch.tensor(features[rows].sum(0))[:, None])[:, 0].numpy()
        penalty = np.diag([*ridge._PENALTY / spreads**2, *[ridge._AUTHOR_PENALTY] * 6])
        expected = np.linalg.solve(design.T @ design + penalty, design.T @ outputs)[:8]
        np.testing.assert_allclose(weights.view(8, 3, 2)[:, member], expected, atol=1e-4)
        np.testing.assert_allclose(intercepts[member], (targets - features @ expected)[rows].mean(0), atol=1e-4)


def test_an_ngram_may_weigh_more_the_more_its_reviews_lean_one_way():
    target_sums, uses = torch.tensor([0.0, 5, -5, 0.05]), torch.tensor([10, 10, 10, 0.1])
    even, praise, blame, rare = ridge.prior_spreads(target_sums[:, None, None], uses[:, None])[:, 0]
    assert even < rare < praise == blame
    assert ridge.prior_spreads(torch.zeros(2, 1, 1), torch.zeros(2, 1)).isfinite().all()


@pytest.mark.parametrize("make", NETWORKS)
def test_a_network_scores_a_review_the_same_alone_among_others_and_piece_by_piece(make, monkeypatch):
    torch.manual_seed(0)
    network = make(WORDS, 8, thresholds=4).eval()
    for weight in network.parameters():
        torch.nn.init.normal_(weight, std=0.3)
    reviews = [[list(range(2, 2 + length))] for length in range(1, 10)]
    reviews += [[[3, 4] * 40, [5]], [[5], [6, 7], [WORDS + 5]]]
    alone = torch.cat([network(text(tokens)) for tokens in reviews])
    torch.testing.assert_close(network(text(*reviews)), alone)
    monkeypatch.setattr(convolution, "_SLOTS_AT_ONCE", 8)
    monkeypatch.setattr(recurrence, "_PIECES_AT_ONCE", 3)
    torch.testing.assert_close(network(text(*reviews)), alone)


@pytest.mark.parametrize("make", NETWORKS)
def test_a_restored_network_scores_as_the_saved_one(make):
    network, texts = make(WORDS, 8, thresholds=4).eval(), ReviewTexts(table(synthetic_reviews(20)))
    torch.nn.init.normal_(network.words)
    np.testing.assert_array_equal(make.restore(network.save()).scores(texts), network.scores(texts))


def test_convolutions_score_together_as_they_do_one_by_one():
    members = [convolution.Convolution(WORDS, 8, thresholds=4).eval() for _ in range(3)]
    for member in members:
        for weight in member.parameters():
            torch.nn.init.normal_(weight, std=0.2)
    texts, (together,) = ReviewTexts(table(synthetic_reviews(20))), convolution.Convolution.together(members)
    one_by_one = np.concatenate([member.scores(texts) for member in members], axis=1)
    np.testing.assert_allclose(together.scores(texts), one_by_one, atol=1e-4)


def test_a_sample_keeps_authors_whole_and_takes_its_share_of_anonymous_reviews():
    authors = np.concatenate([np.arange(3000) % 300, np.full(1000, -1)])
    sampled = authors[sample_of_authors(authors, 1000)]
    assert len(sampled) == 1000
    assert 200 < (sampled < 0).sum() < 300
    assert (np.unique(sampled[sampled >= 0], return_counts=True)[1] < 10).sum() <= 1


def test_long_sentences_are_cut_into_even_pieces_that_lose_no_token():
    lengths, counts = recurrence.cut_into_pieces(text([[2] * 24, [2] * 25], [[2]], [[2] * 50]))
    assert (lengths.tolist(), counts.tolist()) == ([24, 12, 13, 1, 16, 17, 17], [3, 1, 3])


def test_an_excerpt_keeps_both_ends_of_a_long_review_and_all_of_a_short_one():
    long = [[number] * 10 for number in range(100)]
    excerpt = excerpts(text(long, [[7]] * 20), np.random.default_rng(0))
    kept = excerpt.tokens[: excerpt.review_lengths[0] : 10].tolist()
    assert (kept[:2], kept[-3:], excerpt.sentence_counts[1]) == ([0, 1], [97, 98, 99], 20)
    assert 8 < len(kept) < 25


@pytest.mark.parametrize("make", NETWORKS)
def test_gradients_reach_every_parameter_of_a_network(make):
    network = make(WORDS, 8, thresholds=4)
    torch.nn.init.normal_(network.words)
    network(Text.of(table(synthetic_reviews(20)))).square().sum().backward()
    assert [name for name, weight in network.named_parameters() if not weight.grad.any()] == []
