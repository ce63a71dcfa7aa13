import itertools
import json

import numpy as np
import pyarrow.parquet as pq
import pytest

from benchmarks.aspect_labels import macro_f1
from pipelines.aspects.expansion import Expansion
from pipelines.aspects.keywords import Keywords
from pipelines.aspects.published import chi_square
from pipelines.aspects.seeds import Seeds, load_seeds
from pipelines.aspects.statistics import PassCounts, content_words, count_pass
from pipelines.aspects.word_space import count_contexts, fit_word_space
from schemas.dataset import ASPECTS_FILE
from tests.pipelines.analysed import analysed, vocabulary_of

SEEDS = Seeds({"food": ["pizza"], "service": ["waiter"]}, [])
ON_PAPER = ["The pizza crust crust", "pizza cheese", "waiter smile", "waiter crust", "smile cheese"] * 5


def expand(texts, seeds, method):
    _, tokens = analysed(texts)
    vocabulary = vocabulary_of(tokens, size=10_000)
    space = fit_word_space(count_contexts(tokens, vocabulary), content_words(vocabulary))
    state = Expansion(seeds, "user", Keywords.from_seeds(seeds, method, vocabulary))
    while not state.converged:
        state = state.after(
            count_pass(tokens, state.keywords, vocabulary), vocabulary, space if method == "guarded" else None
        )
    return state


def joined(state):
    return [
        (state.keywords.names[keyword.aspect], keyword.word, keyword.joined_in_pass)
        for keyword in state.keywords.entries
        if keyword.joined_in_pass
    ]


def test_chi_square_as_worked_out_on_paper():
    _, tokens = analysed(ON_PAPER)
    vocabulary = vocabulary_of(tokens)
    counts = count_pass(tokens, Keywords.from_seeds(SEEDS, "published"), vocabulary)
    scores = chi_square(counts, content_words(vocabulary))
    # crust and food: C = 55 without the stop word, C1 = 10, C2 = 5, C3 = 5, C4 = 10. For service, C1 C4 = C2 C3.
    assert scores[vocabulary.rows["crust"]] == pytest.approx([55 * (100 - 25) ** 2 / 15**4, 0])
    # smile and service: C1 = C2 = C3 = 5, C4 = 10. In food it is under-represented.
    assert scores[vocabulary.rows["smile"]] == pytest.approx([0, 55 * (50 - 25) ** 2 / (10 * 15 * 10 * 15)])
    assert not scores[vocabulary.rows["the"]].any()


def test_chi_square_does_not_overflow():
    billion = 10**9
    words = np.array([[2 * billion, 3 * billion]])
    counts = PassCounts(words, words, np.array([3, 6]) * billion, words, words[0], words[0])
    assert chi_square(counts, np.array([True]))[0, 0] == pytest.approx(3 * billion * (4 - 1) ** 2 / 3**4)


def test_the_published_bootstrap_adds_the_best_words_then_stops():
    state = expand(ON_PAPER, SEEDS, "published")
    assert joined(state) == [("food", "crust", 1), ("food", "cheese", 1), ("service", "smile", 1)]
    assert state.passes == 2


def test_five_words_join_a_pass_and_ties_are_alphabetical():
    state = expand(
        ["pizza plum fig kiwi date lime nut bean rare"]
        + ["pizza plum fig kiwi date lime nut bean", "waiter", "walk"] * 5,
        SEEDS,
        "published",
    )
    assert [(word, number) for _, word, number in joined(state)] == [
        *itertools.product(["bean", "date", "fig", "kiwi", "lime"], [1]),
        *itertools.product(["nut", "plum"], [2]),
    ]


def test_excluded_words_never_join():
    state = expand(ON_PAPER, Seeds(SEEDS.aspects, ["crusts"]), "published")
    assert [word for _, word, _ in joined(state)] == ["cheese", "smile"]


def test_a_seed_that_never_occurs_is_reported():
    state = expand(ON_PAPER, Seeds({"food": ["pizza", "sushi", "thin crust", "pizza crust"]}, []), "none")
    assert (state.unseen_seeds, joined(state)) == (("sushi", "thin crust"), [])


@pytest.mark.parametrize("texts", [["Hi"], ["..."], ["pizza"] * 9, ["the the"] * 9, ON_PAPER])
def test_the_guarded_expansion_adds_nothing_on_next_to_no_text(texts):
    assert joined(expand(texts, SEEDS, "guarded")) == []


def test_the_guarded_expansion_helps_on_real_restaurants(corpora, preprocess):
    dataset = preprocess(corpora / "restaurants.parquet")
    fitted = json.loads(dataset.read_bytes(ASPECTS_FILE))
    assert (fitted["preset"], fitted["chosen_by"]) == ("restaurant", "fit")
    words = {name: {keyword["word"] for keyword in keywords} for name, keywords in fitted["aspects"].items()}
    assert {"soup", "shrimp"} <= words["food"]
    assert {"bartender", "courteous"} <= words["service"]
    assert not {"great", "chicago", "restaurant"} & set().union(*words.values())
    labelled = pq.read_table(corpora / "restaurant_sentences.parquet")
    alone = macro_f1(Keywords.from_seeds(load_seeds("restaurant"), "guarded"), labelled, "restaurant")
    assert macro_f1(Keywords.from_json(fitted), labelled, "restaurant") > alone + 0.02


def test_a_lone_aspect_does_not_swallow_the_other_topics(corpora):
    seeds = Seeds({"service": ["service", "staff", "waiter"]}, [])
    state = expand(pq.read_table(corpora / "restaurants.parquet")["text"][::2].to_pylist(), seeds, "guarded")
    labelled = pq.read_table(corpora / "restaurant_sentences.parquet")
    alone = macro_f1(Keywords.from_seeds(seeds, "guarded"), labelled, "restaurant")
    assert macro_f1(state.keywords, labelled, "restaurant") > alone + 0.02
