import re
import shutil
from collections import Counter, defaultdict
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from sklearn.manifold import TSNE

from pipelines import run
from schemas.dataset import Dataset
from schemas.scale import RatingScale
from schemas.tables import SPLITS
from tests.synthetic import synthetic_reviews
from tests.trainer.reporting.reports import (
    ODD_ASPECTS,
    ODD_ITEMS,
    Report,
    make_report,
    text_of,
    worded_reviews,
    write_dataset,
)
from trainer.folder.reading import ModelFolder
from trainer.inference import TrainedModel
from trainer.models.registry import MODELS
from trainer.reporting.analysis.attention import word_weights
from trainer.reporting.analysis.phrases import PhraseFinder
from trainer.reporting.analysis.shards import Shards
from trainer.reporting.analysis.user_map import user_map
from trainer.reporting.analysis.vocabulary import Vocabulary
from trainer.reporting.rendering import listing
from trainer.reporting.wording import Numbers

ATTENDING = {"huan", "huan-usr", "huan-asp", "huan-usr-asp", "bilstm-ua", "bilstm-uai", "han", "nsc-la", "nsc-upa"}
WITH_USER_VECTORS = {"huan", "huan-asp", "bilstm-ua", "bilstm-uai", "nsc-upa", "upnn"}


def test_the_default_model_fills_every_card(palate_report):
    assert palate_report.left_out().keys() <= {"words", "problem-trust"}
    assert palate_report.sections == ["summary", "fix-first", "changes", "where", "contradictions", "trust", "model"]
    assert "who write more about the topic" in palate_report.card("priorities")
    assert "mean rating that their text suggests" in palate_report.card("user-map")
    assert "{found:,} of {of:,} reviews".format(**palate_report.findings[0]) in palate_report.summary
    assert all(fact in palate_report.summary for fact in palate_report.facts[1:] if "Praise" not in fact)
    praise = next(finding for finding in palate_report.findings if finding["kind"] == "praise")
    assert "{phrase} in {found} reviews".format(**praise) in palate_report.summary
    assert "Problems were not looked for" in palate_report.summary
    assert "This page holds the text of 1,200 reviews" in palate_report.summary


def test_the_findings_are_the_pages_claims_and_hold_what_the_sample_planted(palate_report):
    found, text = palate_report.findings, text_of(palate_report.html)
    first, rise = (next(finding for finding in found if finding["kind"] == kind) for kind in ("fix_first", "change"))
    assert (found[0], first["aspect"]) == (first, ODD_ASPECTS[0])
    assert 0 < first["low"] < first["value"] < first["high"]
    assert (rise["aspect"], "2023-07-01" <= rise["since"] <= "2023-10-01") == ("wifi", True)
    assert {finding["kind"] for finding in found} >= {"praise", "weak_spot", "reviewers", "accuracy"}
    assert all(finding["text"] in text for finding in found if finding["kind"] in ("change", "reviewers", "accuracy"))
    phrases = " | ".join(re.findall(r'"tag" href="[^"]*"><bdi>(.*?)<', palate_report.card("complaints")))
    assert "wifi kept dropping" in phrases
    assert not re.search(r"(hidden|lumpy|had an awful) \|", phrases)


def test_weak_spots_have_arrows(palate_report):
    rows = [row for table in palate_report.data["tables"] for row in table["rows"]]
    shades = [shade for row in rows for shade in (row[6], *(cell[6] for cell in row[9] if len(cell) > 3))]
    spots = [finding for finding in palate_report.findings if finding["kind"] == "weak_spot"]
    assert sum(shade < -1 for shade in shades) >= len(spots) > 0  # One that is weak throughout is one finding.


def test_contradictions_and_groups_have_their_sheets(palate_report):
    starkest = palate_report.sheet("contradictions")[0]
    assert (float(starkest["rating"]) - 2.75) * float(starkest["tone"]) < -1
    assert starkest["text"][:40] in text_of(palate_report.html)
    groups = palate_report.sheet("groups")
    assert ([row["column"] for row in groups], sum(int(row["reviews"]) for row in groups)) == (["trip"] * 3, 1_200)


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
    assert sum(map(int, re.findall(r'">(\d+)</a></td>', palate_report.card("confusion")))) == len(test)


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
    rows = [row for name in ("items", "groups", "contradictions") for row in palate_report.sheet(name)]
    cells = [cell for row in rows for cell in (*row, *row.values())]
    assert "'@SUM(A1);'=2+2" in cells
    assert not [part for cell in cells for part in cell.split(";") if re.match(r"\s*([=+@]|-(?![\d.]+$))", part)]


def test_the_page_shows_words_and_no_stems(huan_report):
    vocabulary = huan_report.dataset.vocabulary.to_pylist()
    stems = {row["stem"] for row in vocabulary[2:]} - {form for row in vocabulary for form in row["forms"]}
    assert {"servic", "terribl"} <= stems
    stems -= {"close", "name"}  # Of "closed" and "names", and words of the page's own.
    assert set() == stems & set(re.findall(r"\w+", huan_report.words))


def test_table_8_follows_equations_28_and_29_without_others(huan_report):
    model, names = TrainedModel.load(huan_report.model).model, huan_report.dataset.aspect_names
    preferences = defaultdict(float)
    for shard in (shard for split in SPLITS for shard in huan_report.dataset.reviews(split)):
        for user, weights in zip(shard["user_id"].to_pylist(), model.aspect_weights(shard), strict=True):
            preferences[user] += weights
    firsts = Counter(names[gamma[:-1].argmax()] for gamma in preferences.values())
    text = text_of(huan_report.card("priorities"))
    assert all(f"{name} {firsts[name] / len(preferences):.1%}" in text for name in names)
    assert "others" not in text
    assert "attention, not cause" in text


def test_figures_2_3_and_4_appear(huan_report):
    assert huan_report.left_out().keys() <= {"words", "problem-trust"}
    assert huan_report.card("attention").count("<bdi>") == 3
    assert "<mark" in huan_report.card("attention")
    assert huan_report.html.count("Attention over topics") == huan_report.html.count('class="card review"') >= 6
    assert "t-SNE" in huan_report.card("user-map")
    assert huan_report.card("user-map").count("<circle") == 16


def test_figure_4_maps_the_embeddings_of_the_top_and_bottom_tenth(huan_report, monkeypatch):
    trained, seen = TrainedModel.load(huan_report.model), []
    monkeypatch.setattr(TSNE, "fit_transform", lambda _, vectors: seen.append(vectors) or vectors[:, :2])
    shards = Shards(huan_report.dataset)
    user_map(shards.ledger(), shards, trained)
    users = huan_report.dataset.users()
    counts = np.array(users["rating_counts"].to_pylist())
    means = dict(zip(users["user_id"].to_pylist(), counts @ trained.fitted.scale.values / counts.sum(1), strict=True))
    ids, vectors = trained.model.id_vectors()["user_id"]
    shown = [means[ids[(vectors == vector).all(axis=1).argmax()]] for vector in seen[0]]
    ranked, tenth = sorted(means.values()), len(means) // 10
    assert shown == pytest.approx(ranked[:tenth] + ranked[::-1][:tenth])


def test_the_shaded_words_are_huans_own_weights(huan_report):
    trained, review = TrainedModel.load(huan_report.model), next(huan_report.dataset.reviews("test")).take([0])
    ((_, batch),) = trained.model.batches(review, trained.history)
    alpha = trained.model.attend(batch)[1].detach().cpu().split(batch.sentences.lengths.tolist())
    for ours, its in zip(word_weights(trained, review), alpha, strict=True):
        np.testing.assert_allclose(ours, its)


def test_redacting_leaves_no_quote_and_no_user_id(huan_report, tmp_path):
    def giveaways(report):
        return set(
            re.findall(r"guest-|synthetic-|We found|Honestly|I thought|stayed two|kept dropping", report.everything)
        )

    redacted = huan_report.again(tmp_path / "redacted.html", redact=True, title="<b>Ours</b>")
    assert giveaways(huan_report) >= {"Honestly", "We found"}
    assert giveaways(redacted) == set()
    assert redacted.csv == huan_report.csv
    assert redacted.packed == {}
    assert "<h1>&lt;b&gt;Ours" in redacted.html


@pytest.mark.parametrize(
    "texts",
    [
        ["Sadly Maria was awful and the staff rude.", "We loved Maria and the WiFi.", "We thank Igor and the staff."],
        [
            "Maria was awful and the staff rude.",
            "Maria and the WiFi in Rome were good.",
            "We thank igor and the staff.",
        ],
        ["sadly maria was awful and the staff rude", "we loved maria and the wifi", "we thank igor and the staff"],
    ],
)
def test_redacting_leaves_no_name_as_a_topic_keyword_or_phrase(preprocess, tmp_path, texts):
    rows = [{"text": f"{texts[n % 3]} Night {n}.", "rating": 5 if n % 3 else 1} for n in range(60)]
    (seeds := tmp_path / "seeds.toml").write_text(
        '[aspects]\nmaria = ["maria"]\n"wifi & maria" = ["wifi"]\nservice = ["staff", "igor"]'
    )
    report = make_report(preprocess(rows, "--aspects", seeds), tmp_path)
    redacted = report.again(tmp_path / "redacted.html", redact=True)
    assert set(re.findall("maria|igor", report.everything.lower())) == {"maria", "igor"}
    assert not re.findall("maria|igor", redacted.everything.lower())
    assert redacted.data["topics"] == ["(topic 1)", "wifi", "service"]
    assert "staff" in redacted.card("keywords")


def test_redacting_keeps_a_presets_topics_and_seeds(preprocess, tmp_path):
    rows = [{"text": f"Ambience was poor. Bill was wrong on night {n}.", "rating": 1 + n % 5} for n in range(30)]
    report = make_report(preprocess(rows, "--aspects", "restaurant"), tmp_path)
    redacted = report.again(tmp_path / "redacted.html", redact=True)
    assert redacted.data["topics"] == report.data["topics"]
    assert "ambience" in redacted.card("keywords")


def test_a_discovered_topics_core_words_are_only_those_of_its_name(odd_dataset, monkeypatch):
    def finds(text):
        return pc.match_substring_regex(text, Vocabulary(Shards(odd_dataset)).core_words[ODD_ASPECTS[0]]).as_py()

    assert [finds(text) for text in ("a room.", "the bed", "mushroom", "a view")] == [True, True, False, False]
    monkeypatch.setattr(odd_dataset, "aspects", odd_dataset.aspects | {"chosen_by": "discovery"})
    assert [finds(text) for text in ("a room.", "the bed")] == [True, False]


def test_phrases_keep_their_negation_and_need_no_spaces(odd_dataset):
    complaints = ["There was no hot water at all", "The shower didn't work, sadly", "送餐速度太慢了"] * 10
    clauses = {(0, 0): complaints, (0, 1): ["Plenty of hot water", "送餐速度很快"] * 10}
    found = list(PhraseFinder(Vocabulary(Shards(odd_dataset)), clauses).phrases(0, 0))
    assert len(found) == 3
    assert all(any(word in phrase for phrase in found) for word in ("no hot water", "didn't work", "太慢"))


def test_a_full_page_keeps_to_its_bytes_and_says_what_it_left_out(palate_report, tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "MOST_BYTES", 3_000)
    report = palate_report.again(tmp_path / "full.html")
    tables = [table["rows"] for table in report.data["tables"]]
    assert 2_500 < len(listing.as_json(tables).encode()) <= 3_010
    assert f"leaves the {len(report.csv) - len(tables[0]) + 1} least reviewed items to the CSV" in report.html
    assert report.csv == palate_report.csv


@pytest.mark.slow
def test_a_file_with_no_ratings_is_ranked_by_its_complaints(tmp_path):
    pq.write_table(synthetic_reviews(300).select(["text", "date"]), tmp_path / "comments.parquet")
    run.main(
        [
            "--input",
            str(tmp_path / "comments.parquet"),
            "--output",
            str(tmp_path),
            "--aspects=hotel",
            "--pretrained=none",
        ]
    )
    report = Report(Dataset(str(tmp_path / "dataset")), "", tmp_path / "report.html", [])
    assert report.sections == ["summary", "fix-first", "changes", "trust"]
    assert report.findings[0]["value"] == report.findings[0]["share"] > 0.1
    (row,) = report.csv
    assert (row["reviews"], row["mean_rating"], -1 < float(row["room_score"]) < 1) == ("300", "", True)
    assert not re.search(r"stars|\bnan\b", report.words)


def test_new_reviews_get_the_answers_without_the_models_checks(palate_report, tmp_path):
    report = palate_report.again(tmp_path / "new.html", new_reviews=True)
    assert report.findings == [finding for finding in palate_report.findings if finding["kind"] != "accuracy"]
    assert 'id="why"' not in report.html
    assert palate_report.sheet("contradictions")[0] in report.sheet("contradictions")


def test_a_model_that_only_guesses_is_called_that(small_dataset, tmp_path):
    report = make_report(small_dataset, tmp_path)
    assert "The model is not shown to do better than guessing" in report.html
    assert "accuracy" not in {finding["kind"] for finding in report.findings}


@pytest.mark.parametrize("model", sorted(MODELS.keys() - {"palate", "huan"}))
def test_every_other_model_shows_what_it_has(model, small_dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(TSNE, "fit_transform", lambda _, vectors: vectors[:, :2])
    report = make_report(small_dataset, tmp_path, model, epochs=1, word_vectors="random")
    assert all(row["food_score"] for row in report.csv)
    assert ("<mark data-shade=" in report.html) == (model in ATTENDING)
    assert ("user-map" not in report.left_out()) == (model in WITH_USER_VECTORS)
    assert ("With no history" in report.html) == (model in {*WITH_USER_VECTORS, "p-cnn", "p-cnn-lstm"})


@pytest.mark.slow
@pytest.mark.parametrize("model", ["palate", "huan"])
def test_bare_texts_with_nothing_held_out(model, tmp_path):
    bare = {"user_id": None, "item_id": None, "date": None, "split": "train"}
    rows = [row | bare | {"rating": 2 * row["rating"]} for row in worded_reviews(60)]
    report = make_report(write_dataset(tmp_path / "data", rows, scale=range(1, 11)), tmp_path, model, epochs=1)
    assert not re.search('id="(changes|where|judges)"', report.html)
    assert "used in training" in report.left_out()["accuracy"]
    (row,) = report.csv
    assert (row["item_id"], row["reviews"], bool(row["food_score"])) == ("", "60", True)
    assert "Read 66 Kept 60" in text_of(report.card("row-counts"))
    assert "duplicates 1 Dropped by a filter 2" in text_of(report.card("row-counts"))
    assert "Blank: no text and no rating 1 Rejected 2 no text 2" in text_of(report.card("row-counts"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("count", "changes", "says"),
    [
        (1, {}, "Too little to go on"),
        (40, {"sentence_aspects": [0], "tokens": [[30]], "sentences": ["Good."]}, "Only 0% of the reviews name"),
        (40, {"rating": 5.0}, "got every held-out rating right"),
        (40, {"language": "fi", "rating": 3.0}, "tone could be read"),
        (9, {}, "There is no test split"),
        (40, {"item_id": "the one"}, "<bdi>the one<"),
    ],
)
def test_degenerate_reviews(count, changes, says, tmp_path, recwarn):
    rows = [row | changes for row in worded_reviews(count)]
    report = make_report(write_dataset(tmp_path / "data", rows), tmp_path)
    assert says in report.html
    assert not re.search(r"\b(nan|inf|None\b(?! [sf]))", report.words)
    assert [str(warning.message) for warning in recwarn] == []


@pytest.mark.slow
@pytest.mark.parametrize("unread", [{"north"}, {"north", "south"}])
def test_complaints_that_could_not_be_read_are_not_counted_as_none(unread, tmp_path):
    rows = [row | {"item_id": ("north", "south")[number % 2]} for number, row in enumerate(worded_reviews(80))]
    rows = [row | {"language": "fi"} if row["item_id"] in unread else row for row in rows]
    report = make_report(write_dataset(tmp_path / "data", rows), tmp_path)
    for row in report.csv:
        assert int(row["food_mentions"]) > 0
        assert (row["food_complaints"] == "") == (row["food_score"] == "") == (row["item_id"] in unread)
    assert len(unread) == 1 or "too few mentions" not in report.everything


def test_a_model_whose_history_was_removed_says_so(palate_report, tmp_path):
    shutil.copytree(palate_report.model, tmp_path / "model", ignore=shutil.ignore_patterns("history"))
    report = replace(palate_report, model=str(tmp_path / "model")).again(tmp_path / "report.html")
    assert "history folder has been removed" in report.left_out()["user-map"]
    assert "With no history" not in report.html


def test_each_corrected_rating_adds_up_and_is_the_csvs(palate_report):
    rows = re.findall(
        r'<td>([\d.]+)</td>\s*<td>([\d.]+)</td>\s*<td class="\w*">(.*?)<', palate_report.card("corrected")
    )
    in_csv = {(Decimal(row["mean_rating"]), Decimal(row["corrected_rating"])) for row in palate_report.csv}
    assert len(rows) == 10
    for mean, corrected, change in rows:
        assert Decimal(mean) + Decimal(change.replace("−", "-")) == Decimal(corrected)
        assert (Decimal(mean), Decimal(corrected)) in in_csv


def test_a_figure_is_rounded_once_and_a_half_up():
    numbers = Numbers(RatingScale((1, 2, 3, 4, 5)))
    assert [numbers.kept(value) for value in (33 / 8, 35 / 8, 107 / 40)] == [4.13, 4.38, 2.68]
    assert [numbers.rating(value) for value in (4.247, numbers.cut(4.2497), 4.25)] == ["4.2", "4.2", "4.3"]
    assert [numbers.change(value) for value in (0.1, -0.1, -0.001)] == ["+0.10", "−0.10", "0.00"]
