import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from schemas.tokens import words
from tests.trainer.opinions.planted import PROBLEMS, StandInEncoder, planted_clauses, whole_sample
from trainer.opinions.classifier import ProblemClassifier
from trainer.opinions.classifier_fitting import Labelled, fit_classifier
from trainer.opinions.discovery import _renamed, discover
from trainer.opinions.grouping import Surroundings
from trainer.opinions.naming import MANY_AUTHORS
from trainer.opinions.problem_file import Problem, format_problems, parse_problems
from trainer.opinions.true_names import TrueName


@pytest.fixture
def labels_by(planted_sample, stand_in, unseen):
    """[unseen clauses, problems]"""

    def labels(problems, texts=unseen[0].texts, **options):
        return fit_classifier(problems, planted_sample, stand_in, **options).label(texts, stand_in.embed(texts))

    return labels


@pytest.fixture
def problems(discovered):
    return [found.problem for found in discovered]


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()


def test_each_planted_problem_is_found_once_and_anger_and_praise_are_left_out(problems, labels_by, unseen):
    labels, truths = labels_by(problems), unseen[1]
    assert len(problems) == len(PROBLEMS)
    for planted in PROBLEMS:
        assert max(overlap(column, truths == planted) for column in labels.T) > 0.95
    assert labels[~np.isin(truths, list(PROBLEMS))].mean() < 0.005


def test_a_minority_language_is_counted_with_the_majority(problems, labels_by, unseen):
    assert labels_by(problems)[unseen[0].languages == "de"].any(axis=1).mean() > 0.95


def test_names_and_examples_quote_the_rows_that_they_say(discovered, planted_sample):
    for found in discovered:
        assert found.problem.name.lower() in planted_sample.texts[found.name_row]
        assert planted_sample.languages[found.name_row] == "en"
        assert found.problem.examples == tuple(planted_sample.texts[row] for row in found.example_rows)


def test_a_common_name_claims_no_more_than_the_name_that_it_stands_in_for(discovered, planted_sample):
    found, ending = discovered[0], ", and other complaints about the parcel"
    name = TrueName(found.problem.name + ending, is_quoted=True, is_loose=False, groups=(0,), ending=ending)
    assert _renamed([found], name, planted_sample).common_name == found.common_name + ending


def test_a_common_name_has_no_word_of_few_authors(stand_in):
    pool, _ = planted_clauses(300)
    pool = replace(
        pool, texts=[f"{text} surname{chr(97 + row % 26)}{chr(97 + row // 26)}" for row, text in enumerate(pool.texts)]
    )
    found = discover(whole_sample(pool, stand_in), stand_in)
    assert len(found) == len(PROBLEMS)
    for word in (word for entry in found for word in words(entry.common_name) if word != ","):
        assert sum(word in text.split() for text in pool.texts) >= MANY_AUTHORS
    assert all(entry.common_name for entry in found)


def test_a_common_name_is_no_quote_of_few_authors_though_each_of_its_words_is_common(discovered, planted_sample):
    def count_authors(phrase):
        return len(set(planted_sample.authors[[phrase.lower() in text for text in planted_sample.texts]]))

    assert any(count_authors(found.problem.name) < MANY_AUTHORS for found in discovered)
    for found in discovered:
        assert all(count_authors(part) >= MANY_AUTHORS for part in found.common_name.split(", "))


def test_a_name_that_many_authors_wrote_is_its_own_common_name(stand_in):
    pool, truths = planted_clauses(300)
    said = [
        f"the parcel is very late, {text.split(maxsplit=2)[2]}" if truth == "late" else text
        for text, truth in zip(pool.texts, truths, strict=True)
    ]
    found = discover(whole_sample(replace(pool, texts=said), stand_in), stand_in)
    assert ("Parcel is very late", "Parcel is very late") in {(one.problem.name, one.common_name) for one in found}


def test_one_author_makes_no_problem(stand_in):
    pool, truths = planted_clauses(400)
    pool = replace(pool, authors=np.where(truths == "late", -1, pool.authors))
    assert len(discover(whole_sample(pool, stand_in), stand_in)) == len(PROBLEMS) - 1


def test_an_unedited_file_gives_the_same_labels(problems, labels_by):
    read_back = parse_problems(format_problems(problems).encode(), "problems.toml")
    assert (labels_by(read_back) == labels_by(problems)).all()


@pytest.mark.parametrize("name", ["Team 7", "Price expensive"])
def test_renaming_keeps_a_problems_clauses(problems, labels_by, name):
    before = labels_by(problems)
    after = labels_by([replace(problem, name=f"{name} {number}") for number, problem in enumerate(problems)])
    assert overlap(before, after) > 0.98


def test_merging_gives_the_union(problems, labels_by):
    before = labels_by(problems)
    text = format_problems([problems[0], replace(problems[1], name=problems[0].name), *problems[2:]])
    assert overlap(labels_by(parse_problems(text.encode(), "file"))[:, 0], before[:, 0] | before[:, 1]) > 0.98


def test_deleting_gives_its_clauses_to_no_other(problems, labels_by):
    assert overlap(labels_by(problems[1:]), labels_by(problems)[:, 1:]) > 0.98


def test_a_description_is_enough_and_an_absent_problem_stays_empty(labels_by, unseen):
    labels = labels_by([Problem("The battery drains"), Problem("Swimming pool closed")])
    assert overlap(labels[:, 0], unseen[1] == "battery") > 0.95
    assert not labels[:, 1].any()


def test_examples_and_counter_examples_are_obeyed_and_change_little_else(labels_by, unseen):
    missed, wrong = "tuesday gremlins", "power dies honestly"
    plain, corrected = Problem("The battery drains"), Problem("The battery drains", (missed,), (wrong,))
    assert labels_by([plain], [missed, wrong])[:, 0].tolist() == [False, True]
    assert labels_by([corrected], [missed, wrong])[:, 0].tolist() == [True, False]
    assert overlap(labels_by([corrected])[:, 0], unseen[1] == "battery") > 0.75


def test_labelled_clauses_teach_what_the_description_does_not(labels_by, unseen):
    pool, truths = planted_clauses(600, seed=2)
    wanted = ["battery", "vague_complaint"]
    labelled = Labelled(pool.texts, np.isin(truths, wanted)[:, None])
    assert (
        overlap(labels_by([Problem("The battery drains")], labelled=labelled)[:, 0], np.isin(unseen[1], wanted)) > 0.95
    )


def test_an_edit_embeds_only_what_is_new(problems, planted_sample):
    encoder = StandInEncoder()
    fit_classifier([*problems, Problem("Added", ("a new example",))], planted_sample, encoder)
    assert set(encoder.read) <= {"Added", "a new example", *(problem.name for problem in problems)}


def test_only_what_kept_problems_do_not_cover_is_new(problems, planted_sample, stand_in, labels_by):
    assert discover(planted_sample, stand_in, kept=problems) == []
    (new,) = discover(planted_sample, stand_in, kept=problems[1:])
    assert overlap(labels_by([new.problem, *problems[1:]]), labels_by(problems)) > 0.98


def test_the_stored_classifier_scores_alike_and_alone(problems, planted_sample, stand_in, unseen):
    problems[0] = replace(problems[0], counter_examples=(problems[0].examples[0] + " indeed",))
    classifier = fit_classifier(problems, planted_sample, stand_in)
    restored = ProblemClassifier.restore(classifier.files().__getitem__)
    texts, vectors = unseen[0].texts, stand_in.embed(unseen[0].texts)
    together = classifier.scores(texts, vectors)
    assert restored.names == classifier.names
    assert (restored.scores(texts, vectors) == together).all()
    for row in range(0, len(texts), 23):
        assert (restored.scores([texts[row]], vectors[[row]]) == together[row]).all()


@pytest.mark.parametrize("count", [0, 1, 2, 5, 12])
@pytest.mark.parametrize("given", [[], [Problem("The battery drains", counter_examples=("battery dies",))]])
def test_tiny_inputs_and_an_empty_list(stand_in, count, given):
    sample = whole_sample(planted_clauses(count)[0], stand_in)
    problems = given + [found.problem for found in discover(sample, stand_in, given)]
    classifier = ProblemClassifier.restore(fit_classifier(problems, sample, stand_in).files().__getitem__)
    texts = ["great today", "", "🙂"]
    assert classifier.label(texts, stand_in.embed(texts)).tolist() == [[False] * len(problems)] * 3
    assert classifier.label([], stand_in.embed([])).shape == (0, len(problems))


def test_a_student_and_a_classifier_are_restored_without_torch():
    code = (
        "import sys, trainer.labelling.stored_embedder, trainer.opinions.classifier; sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_clause_that_praises_has_no_problem_unless_read_clauses_taught_the_classifier(
    discovered, planted_sample, stand_in
):
    problems, texts = [found.problem for found in discovered], ["parcel late again"] * 3
    vectors, tones = stand_in.embed(texts), np.array([-0.8, np.nan, 0.5], np.float32)
    classifier = fit_classifier(problems, planted_sample, stand_in)
    labels = classifier.label(texts, vectors, tones)
    assert labels.any(axis=1).tolist() == [True, True, False]

    taught = fit_classifier(problems, planted_sample, stand_in, labelled=Labelled(texts[:1], labels[:1]))
    restored = ProblemClassifier.restore(taught.files().__getitem__)
    assert restored.label(texts, vectors, tones).any(axis=1).all()


def test_remarks_that_the_tone_finds_friendly_make_no_problem(stand_in):
    pool, truths = planted_clauses(900)
    sample = whole_sample(pool, stand_in)
    is_friendly = truths[sample.rows] == "price"
    found = discover(replace(sample, tones=np.where(is_friendly, 0.7, -0.6).astype(np.float32)), stand_in)
    assert {truths[sample.rows[entry.name_row]] for entry in found} == set(PROBLEMS) - {"price"}


def test_a_small_group_beside_a_large_one_is_an_offshoot_and_a_small_one_apart_is_not():
    directions = np.array([[1, 0, 0], [0.6, 0.8, 0], [0, 0, 1]], np.float32)
    groups = np.repeat([0, 1, 2], [30, 5, 5])
    surroundings = Surroundings(directions, directions[groups], np.ones(len(groups), np.float32))
    assert surroundings.is_offshoot(groups[:, None] == np.arange(3)).tolist() == [False, True, False]


def test_mild_clauses_are_a_grievance_only_where_their_like_are_complaints():
    directions, groups = np.eye(3, dtype=np.float32), np.repeat([0, 1, 2], 10)
    probabilities, tones = np.array([0.2, 0.9, 0.2], np.float32), np.array([-0.2, -0.2, -0.9], np.float32)
    surroundings = Surroundings(directions, directions[groups], probabilities[groups])
    assert surroundings.is_grievance(groups[:, None] == np.arange(3), tones[groups]).tolist() == [False, True, True]
