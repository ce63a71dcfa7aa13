import re
import shutil
from collections import Counter, defaultdict
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest

from schemas.scale import RatingScale
from schemas.tables import SPLITS
from tests.trainer import datasets
from tests.trainer.reporting.reports import ODD_ITEMS, make_report, text_of, write_dataset
from trainer.inference import TrainedModel
from trainer.model_folder import ModelFolder
from trainer.models.registry import MODELS
from trainer.reporting import findings, listing, user_map
from trainer.reporting.attention import word_weights
from trainer.reporting.ledger import Ledger
from trainer.reporting.wording import Numbers

ATTENDING = {"huan", "huan-usr", "huan-asp", "huan-usr-asp", "bilstm-ua", "bilstm-uai", "han", "nsc-la", "nsc-upa"}
WITH_USER_VECTORS = {"huan", "huan-asp", "bilstm-ua", "bilstm-uai", "nsc-upa", "upnn"}


def test_the_default_model_fills_every_card(palate_report):
    assert palate_report.left_out() == {}
    assert "who write more about the aspect" in palate_report.card("priorities")
    assert "mean rating that their text suggests" in palate_report.card("user-map")
    assert len(palate_report.facts) == 4
    assert all(fact in text_of(palate_report.html) for fact in palate_report.facts)
    assert "This page quotes reviews" in palate_report.html


def test_accuracy_is_the_models_own_beside_the_majority_class(palate_report):
    folder = ModelFolder(palate_report.model)
    train, test = (
        np.concatenate([shard["rating"] for shard in palate_report.dataset.reviews(split)]) for split in SPLITS[::2]
    )
    commonest = Counter(train).most_common(1)[0][0]
    text = text_of(palate_report.card("accuracy"))
    assert f"This model {folder.metrics()['test']['accuracy']:.1%}" in text
    assert f"Always {commonest:g}, the commonest {np.mean(test == commonest):.1%}" in text
    assert "With no history" in text
    assert sum(map(int, re.findall(r'">(\d+)</td>', palate_report.card("confusion")))) == len(test)


def test_the_csv_counts_every_items_reviews_and_mentions(palate_report):
    ratings, mentions = defaultdict(list), Counter()
    for review in (
        row for split in SPLITS for shard in palate_report.dataset.reviews(split) for row in shard.to_pylist()
    ):
        ratings[review["item_id"]].append(review["rating"])
        mentions[review["item_id"]] += any(bits >> 2 & 1 for bits in review["sentence_aspects"])
    rows = {row["item_id"].replace("'", ""): row for row in palate_report.csv}
    assert rows.keys() == ratings.keys() >= set(ODD_ITEMS)
    for item, row in rows.items():
        assert (int(row["reviews"]), int(row["value_mentions"])) == (len(ratings[item]), mentions[item])
        assert float(row["mean_rating"]) == pytest.approx(np.mean(ratings[item]), abs=0.0051)
        if mentions[item] >= 3:
            assert 0.5 <= float(row["value_low"]) < float(row["value_score"]) < float(row["value_high"]) <= 5
        assert (row["value_score"] == "") == (mentions[item] < 3)


def test_no_cell_of_the_csv_can_start_a_formula(palate_report):
    cells = [cell for row in palate_report.csv for cell in (*row, *row.values())]
    assert "'@SUM(A1);'=2+2" in cells
    assert not [part for cell in cells for part in cell.split(";") if part.strip().startswith(("=", "+", "-", "@"))]


def test_the_page_shows_words_and_no_stems(huan_report):
    vocabulary = huan_report.dataset.vocabulary.to_pylist()
    stems = {row["stem"] for row in vocabulary[2:]} - {form for row in vocabulary for form in row["forms"]}
    assert {"servic", "terribl"} <= stems
    assert not stems & set(re.findall(r"\w+", text_of(huan_report.html.partition("<body>")[2])))


def test_table_8_follows_equations_28_and_29_without_others(huan_report):
    model, names = TrainedModel.load(huan_report.model).model, huan_report.dataset.aspect_names
    preferences = defaultdict(float)
    for shard in (shard for split in SPLITS for shard in huan_report.dataset.reviews(split)):
        for user, weights in zip(shard["user_id"].to_pylist(), model.attention(shard), strict=True):
            preferences[user] += weights.aspects
    firsts = Counter(names[gamma[:-1].argmax()] for gamma in preferences.values())
    text = text_of(huan_report.card("priorities"))
    assert all(f"{name} {firsts[name] / len(preferences):.1%}" in text for name in names)
    assert "others" not in text
    assert "attention, not cause" in text


def test_figures_2_3_and_4_appear(huan_report):
    assert huan_report.left_out() == {}
    assert huan_report.card("attention").count("<bdi>") == 3
    assert "<mark" in huan_report.card("attention")
    assert huan_report.html.count("Attention over aspects") == huan_report.html.count('class="card review"') >= 6
    assert "t-SNE" in huan_report.card("user-map")
    assert "high-scoring tenth</text>" in huan_report.card("user-map")


def test_figure_4_maps_the_embeddings_of_the_top_and_bottom_tenth(huan_report, monkeypatch, blank_charts):
    trained, seen = TrainedModel.load(huan_report.model), []
    monkeypatch.setattr(user_map.TSNE, "fit_transform", lambda _, vectors: seen.append(vectors) or vectors[:, :2])
    user_map.user_map(Ledger(huan_report.dataset), trained)
    users = huan_report.dataset.users()
    counts = np.array(users["rating_counts"].to_pylist())
    means = dict(zip(users["user_id"].to_pylist(), counts @ trained.fitted.scale.values / counts.sum(1), strict=True))
    ids, vectors = trained.model.id_vectors()["user_id"]
    shown = [means[ids[(vectors == vector).all(axis=1).argmax()]] for vector in seen[0]]
    ranked, tenth = sorted(means.values()), len(means) // 10
    assert shown == pytest.approx(ranked[:tenth] + ranked[::-1][:tenth])


def test_the_shaded_words_are_huans_own_weights(huan_report):
    trained, review = TrainedModel.load(huan_report.model), next(huan_report.dataset.reviews("test")).take([0])
    for ours, its in zip(word_weights(trained, review), trained.model.attention(review)[0].words, strict=True):
        np.testing.assert_allclose(ours, its)


def test_redacting_leaves_no_quote_and_no_user_id(huan_report, tmp_path, blank_charts):
    def giveaways(report):
        text = re.sub(r"</?mark[^>]*>", "", report.html) + report.csv_path.read_text("utf-8") + str(report.facts)
        return set(re.findall(r"guest-|synthetic-|We found|Honestly|I thought|stayed two", text))

    redacted = huan_report.again(tmp_path / "redacted.html", redact=True, title="<b>Ours</b>")
    assert giveaways(huan_report) >= {"guest-", "We found"}
    assert giveaways(redacted) == set()
    assert redacted.csv == huan_report.csv
    assert "<h1>&lt;b&gt;Ours" in redacted.html


def test_a_full_page_keeps_to_its_bytes_and_says_what_it_left_out(palate_report, tmp_path, monkeypatch, blank_charts):
    monkeypatch.setattr(listing, "MOST_BYTES", 12_000)
    monkeypatch.setattr(listing, "_LEADING_ROWS", 2)
    report = palate_report.again(tmp_path / "full.html")
    rows = report.data["rows"]
    assert 10_000 < len(listing.as_json(rows).encode()) <= 12_001
    assert f"leaves the {len(report.csv) - len(rows) + 1} least reviewed items to the CSV" in report.html
    assert report.csv == palate_report.csv
    assert all(cell[5] and cell[6] for row in rows for cell in row[4] if isinstance(cell, list))


@pytest.mark.parametrize("model", sorted(MODELS.keys() - {"palate", "huan"}))
def test_every_other_model_shows_what_it_has(model, small_dataset, tmp_path, blank_charts, monkeypatch):
    monkeypatch.setattr(user_map.TSNE, "fit_transform", lambda _, vectors: vectors[:, :2])
    report = make_report(small_dataset, tmp_path, model, epochs=1, word_vectors="random")
    assert all(row["food_score"] for row in report.csv)
    assert ("<mark data-shade=" in report.html) == (model in ATTENDING)
    assert ("user-map" not in report.left_out()) == (model in WITH_USER_VECTORS)
    assert ("With no history" in report.html) == (model in {*WITH_USER_VECTORS, "p-cnn", "p-cnn-lstm"})


@pytest.mark.parametrize("model", ["palate", "huan"])
def test_bare_texts_with_nothing_held_out(model, tmp_path, blank_charts):
    bare = {"user_id": None, "item_id": None, "date": None, "split": "train"}
    rows = [row | bare | {"rating": 2 * row["rating"]} for row in datasets.synthetic_reviews(60)]
    report = make_report(write_dataset(tmp_path / "data", rows, scale=range(1, 11)), tmp_path, model, epochs=1)
    assert "no dates" in report.left_out()["trends"]
    assert "used in training" in report.left_out()["accuracy"]
    assert "do not say who wrote them" in report.html
    assert (len(report.facts), len(report.data["rows"]), report.csv) == (3, 1, [])
    assert "Read 66 Kept 60" in text_of(report.card("row-counts"))
    assert "duplicates 1 Dropped by a filter 2 Rejected 3 no text 3" in text_of(report.card("row-counts"))


@pytest.mark.parametrize(
    ("count", "changes", "says"),
    [
        (1, {}, "Hardly any review names"),
        (40, {"sentence_aspects": [0], "tokens": [[30]], "sentences": ["30"]}, "Hardly any review names"),
        (40, {"rating": 5.0}, "got every held-out rating right"),
        (9, {}, "There is no test split"),
        (40, {"item_id": "the one"}, "no two items to compare"),
    ],
)
def test_degenerate_reviews(count, changes, says, tmp_path, recwarn):
    rows = [row | changes for row in datasets.synthetic_reviews(count)]
    report = make_report(write_dataset(tmp_path / "data", rows), tmp_path)
    assert says in report.html
    assert not re.search(
        r"\b(nan|inf|None\b(?! [sf]))", text_of(report.html.partition("<main>")[2].partition("</main>")[0])
    )
    assert [str(warning.message) for warning in recwarn] == []


def test_a_model_whose_history_was_removed_says_so(palate_report, tmp_path, blank_charts):
    shutil.copytree(palate_report.model, tmp_path / "model", ignore=shutil.ignore_patterns("history"))
    report = replace(palate_report, model=str(tmp_path / "model")).again(tmp_path / "report.html")
    assert "history folder has been removed" in report.left_out()["user-map"]
    assert "With no history" not in report.html


def test_scores_learnt_from_few_reviews_are_called_weak(small_dataset, tmp_path, blank_charts, monkeypatch):
    warning = "The scores are weak: the model learnt to read sentences from only 160 reviews."
    report = make_report(small_dataset, tmp_path)
    assert warning in report.facts[0]
    assert f'id="weak-scores"><b>{warning}' in report.html
    monkeypatch.setattr(findings, "FEW_REVIEWS", 160)
    assert "scores are weak" not in report.again(tmp_path / "enough.html").html


def test_each_corrected_rating_adds_up_and_is_the_csvs(palate_report):
    rows = re.findall(
        r'<td>([\d.]+)</td>\s*<td>([\d.]+)</td>\s*<td class="\w*">(.*?)<', palate_report.card("corrected")
    )
    in_csv = {(Decimal(row["mean_rating"]), Decimal(row["corrected_rating"])) for row in palate_report.csv}
    assert len(rows) == 10
    for mean, corrected, change in rows:
        assert Decimal(mean) + Decimal(change.replace("−", "-")) == Decimal(corrected)
        assert (Decimal(mean), Decimal(corrected)) in in_csv


def test_a_half_always_rounds_up():
    numbers = Numbers(RatingScale((1, 2, 3, 4, 5)))
    assert [numbers.kept(value) for value in (33 / 8, 35 / 8, 107 / 40)] == [4.13, 4.38, 2.68]
    assert [numbers.change(value) for value in (0.1, -0.1, -0.001)] == ["+0.10", "−0.10", "0.00"]
