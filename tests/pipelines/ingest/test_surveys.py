"""Surveys and tickets under the headers that their tools write, with synthetic answers."""

import csv
import io
import random
import shlex

import pyarrow.parquet as pq
import pytest

from pipelines.ingest.columns.overall_questions import overall_question_kinds
from pipelines.ingest.options import InputOptions, parse_columns, parse_scale, parse_words
from pipelines.ingest.plan import inspect_input
from pipelines.ingest.ratings import parse_rating, rating_words_of
from pipelines.ingest.wording import short_names
from schemas.errors import FlagNeededError
from tests.pipelines.ingest.saving import as_sheets, describe, read

ROWS = 24
LIKED = [f"The worked example in week {n} made the method clear to me" for n in range(ROWS)]
WISHED = [f"Leave {n + 5} minutes for questions at the end" if n % 3 else "" for n in range(ROWS)]
TIMES = [f"2024-03-{n + 1:02} 10:00:00" for n in range(ROWS)]
NUMBERS = [str(11800 + n) for n in range(ROWS)]
SATISFACTION = ["Very dissatisfied", "Dissatisfied", "Neutral", "Satisfied", "Very satisfied"]
TOOLS = ["I read the notes at home", "I asked a friend for help", "I watched the recordings again", "I went to the lab"]


def cycle(*answers):
    return [answers[n % len(answers)] for n in range(ROWS)]


def grid(*columns):
    """Each column is its header's cells, and then a list of answers."""
    return list(zip(*([*header, *answers] for *header, answers in columns), strict=True))


def as_csv(rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


def layout_of(path, **options):
    (layout,) = inspect_input(str(path), InputOptions(**options)).layouts
    return layout


def test_every_open_question_is_read_and_nothing_else(save):
    ticked = [";".join(tool for bit, tool in enumerate(TOOLS) if (n % 15 + 1) >> bit & 1) for n in range(ROWS)]
    rows = grid(
        ("Timestamp", TIMES),
        ("What is your job title?", [f"assistant in lab number {n}" for n in range(ROWS)]),
        ("What did you like most?", LIKED),
        ("What helped you most?", ticked),
        ("Other (please specify)", [f"I borrowed the notes of year {n} from my sister" for n in range(ROWS)]),
        ("Why did you come?", cycle(*TOOLS)),
        ("Comments", WISHED),
        ("Staff notes", [f"Rang back on day {n} and left a message" for n in range(ROWS)]),
        ("liked, in lower case", [answer.lower() for answer in LIKED]),
    )
    path = save(as_csv(rows))
    assert read(path).column("text")[:2] == [LIKED[0], f"{LIKED[1]}\n{WISHED[1]}"]
    assert "all are read: 'What did you like most?', 'Comments'." in describe(path)


def test_a_tick_box_that_repeats_its_header_is_no_sign_of_a_missing_header(save):
    rows = grid(
        ("#", [f"tok{n}x" for n in range(ROWS)]),
        ("What did you think of the course?", LIKED),
        ("By email", cycle("By email", "")),
        ("I agree", cycle("I agree")),
        ("Other", cycle("")),
        ("Other", cycle("")),
        ("Start Date (UTC)", TIMES),
        ("Submit Date (UTC)", TIMES),
    )
    result = read(save(as_csv(rows)))
    assert result.column("text") == LIKED
    assert [str(date) for date in result.column("date")] == TIMES


def surveymonkey():
    return grid(
        ("Respondent ID", "", NUMBERS),
        ("Start Date", "", TIMES),
        ("End Date", "", TIMES),
        ("Please rate the following", "Food", cycle(*SATISFACTION[::-1])),
        *(("", aspect, cycle(*SATISFACTION[1:])) for aspect in ("Rooms", "Talks", "Signs", "Wifi", "Parking", "Desk")),
        ("", "Overall experience", cycle(*SATISFACTION)),
        ("Tell us about the day", "What went well", LIKED),
        ("", "What to change", WISHED),
    )


@pytest.mark.parametrize("saver", [as_csv, lambda rows: as_sheets(Sheet=rows)], ids=["csv", "workbook"])
def test_surveymonkeys_second_row_completes_the_first(save, saver):
    path = save(saver(surveymonkey()))
    layout, result = layout_of(path), read(path)
    assert [layout.wording(key) for key in layout.columns["text"]] == [
        "Tell us about the day - What went well",
        "Tell us about the day - What to change",
    ]
    assert (result.column("rating"), result.rejects) == (cycle(1, 2, 3, 4, 5), [])
    assert result.column("date")[0].day == 1


def test_a_second_row_that_names_fields_does_not_replace_the_first(save):
    rows = grid(
        ("Respondent ID", " ", NUMBERS),
        ("Start Date", "\x00", TIMES),
        ("About you", "Company", cycle("Acme", "Bolt")),
        ("How was the event?", "Response", cycle(*SATISFACTION)),
        ("", "Comments", LIKED),
    )
    assert read(save(as_csv(rows))).column("rating") == cycle(1, 2, 3, 4, 5)


def test_answers_under_a_blank_last_header_are_no_stray_cells(save):
    result = read(save(as_csv(surveymonkey())), columns={"text": "Tell us about the day"})
    assert (result.column("text"), result.rejects) == (LIKED, [])


def test_scoring_finds_a_numbered_question_by_its_wording(save):
    trained = layout_of(save(as_csv(surveymonkey())))
    moved = save(as_csv([(row[0], row[0], *row[1:]) for row in surveymonkey()]), "moved.csv")
    assert read(moved, purpose="scoring", trained_layouts=(trained,)).column("text")[1] == f"{LIKED[1]}\n{WISHED[1]}"


@pytest.mark.parametrize("has_import_ids", [True, False])
def test_qualtrics_codes_are_read_by_their_questions_in_any_language(save, has_import_ids):
    recommend = "Wie wahrscheinlich ist es, dass Sie uns weiterempfehlen?"
    rows = grid(
        ("StartDate", "Anfangsdatum", TIMES),
        ("Progress", "Aktueller Stand", cycle("100")),
        ("RecordedDate", "Erfassungsdatum", TIMES),
        ("ResponseId", "Antwort-ID", [f"R_{n}" for n in range(ROWS)]),
        ("Consent", "Bitte lesen Sie dies.\n" * 150, cycle("Ja")),
        ("Q1", "Wie bewerten Sie das Essen?", cycle(1, 4, 5)),
        ("Q2_NPS_GROUP", f"{recommend} - Group", cycle("Detractor", "Passive", "Promoter", "Promoter")),
        ("Q2", recommend, cycle(3, 7, 9, 10)),
        ("Q3", "Was können wir verbessern?", LIKED),
    )
    rows[2:2] = [['{"ImportId":"QID"}'] * 9] * has_import_ids
    path = save(as_csv(rows))
    assert read(path).column("rating") == cycle(3, 7, 9, 10)
    assert layout_of(path).short_name("Q3") == "Was können wir verbessern?"


def test_repeated_headers_are_all_read_and_told_apart(save):
    layout = layout_of(save(as_csv(grid(("Comments", LIKED), ("Day", cycle(1, 2)), ("Comments", WISHED)))))
    assert [layout.short_name(key) for key in layout.columns["text"]] == ["Comments (@1)", "Comments (@3)"]


def test_a_grid_runs_unrated_and_the_flag_that_is_offered_works(save):
    stem = "Please rate your satisfaction with each of our many services:"
    answers = cycle("N/A do not use", *SATISFACTION)
    rows = grid(*((f"{stem} [{row}]", answers) for row in ("Help desk", "Printing")), ("Anything else?", LIKED))
    path = save(as_csv(rows))
    assert read(path).column("rating") == [None] * ROWS
    (note,) = (note for note in layout_of(path).notes if "'Help desk', 'Printing' could be chosen" in note)
    columns = parse_columns(shlex.split(note.partition("--columns")[2])[0])
    assert read(path, columns=columns).column("rating") == cycle(None, 1, 2, 3, 4, 5)


@pytest.mark.parametrize(
    ("header", "answers", "ratings"),
    [
        ("Would you recommend the course?", ["Yes", "Maybe", "No"], [1, 0.5, 0]),
        ("Would you recommend the course?", [*["Yes"] * 11, "If it were cheaper"], [*[1] * 11, None]),
        ("Satisfaction Score", ["Good", "Bad", "Offered"], [1, 0, None]),
        ("How was your stay?", ["1 : Very good", "2 : Good", "3 : Bad"], [5, 4, 2]),
        ("How was your stay?", ["1 - Poor", "3", "Excellent (5)"], [1, 3, 5]),
        ("Rate the course (1 = excellent, 5 = poor)", [1, 2, 5], [None]),
        ("q2_i_read_the_recommended_books", [1, 3, 5], [None]),
        ("average_course_evaluation_rating", [4.1794, 3.0325], [None]),
        ("How would you rate your programming experience?", [1, 3, 5], [None]),
        ("Total points", [2, 3, 5], [None]),
        ("Class", [2, 3, 5], [None]),
    ],
)
def test_only_an_overall_verdict_is_the_rating(save, header, answers, ratings):
    result = read(save(as_csv(grid((header, cycle(*answers)), ("Why?", LIKED), ("Anything else?", WISHED)))))
    assert (result.column("rating"), result.rejects) == (cycle(*ratings), [])


@pytest.mark.parametrize(
    ("questions", "overall"),
    [
        (["Rate the speaker", "How would you rate the workshop?"], [1]),
        (["Overall, the course was excellent", "Overall, the instructor was effective"], [0]),
        (["How satisfied are you with Acme?", "The forms were easy to fill in"], [0]),
        (["How would you rate our service?", "How would you rate our food?"], []),
        (["Overall satisfaction [Printing]", "Overall satisfaction [Events]"], []),
        (["Overall, how often do you travel?"], []),
        (["Day 1 overall rating", "Day 2 overall rating"], []),
        (["How would you rate your overall health?", "How would you rate your level of experience?"], []),
        (["Do you recommend any changes?", "I would recommend this course to other students"], [1]),
        (["¿Cómo calificas al docente?", "En general, ¿qué tan satisfecho estás con el curso?"], [1]),
        (["Quelle est votre satisfaction globale ?", "Êtes-vous satisfait du rythme ?"], [0]),
        (["本日のセミナーの満足度を教えてください", "講師の評価"], [0]),
    ],
)
def test_a_narrow_question_is_told_from_an_overall_one(questions, overall):
    assert [index for index, kind in enumerate(overall_question_kinds(questions)) if kind is not None] == overall


@pytest.mark.parametrize(
    "scale",
    [
        "Strongly disagree|Disagree|Neither agree nor disagree|Agree|Strongly agree",
        "Not at all likely|Not so likely|Somewhat likely|Very likely|Extremely likely",
        "Poor|Fair|Satisfactory|Very good|Excellent",
        "Definitely not|Probably not|Might or might not|Probably yes|Definitely yes",
        "Nada satisfecho|Poco satisfecho|Ni satisfecho ni insatisfecho|Satisfecho/a|Muy satisfecho/a",
        "Péssimo|Ruim|Regular|Bom|Ótimo",
        "Sehr unzufrieden|Eher unzufrieden|Teils/teils|Eher zufrieden|Sehr zufrieden",
        "Sangat tidak puas|Tidak puas|Cukup puas|Puas|Sangat puas",
        "非常不满意|不满意|一般|满意|非常满意",
    ],
)
def test_likert_words_are_the_points_of_a_scale(scale):
    answers = scale.split("|")
    assert [parse_rating(answer, rating_words_of(answers)) for answer in answers] == [1, 2, 3, 4, 5]


def test_a_likert_answer_that_the_sample_lacked_is_still_read():
    assert parse_rating("Strongly disagree", rating_words_of(["Agree", "Strongly agree"])) == 1


def test_other_words_are_no_scale():
    assert rating_words_of(["Too fast", "Good pace", "Too slow"]) == {}


@pytest.mark.parametrize(
    ("answers", "ratings"),
    [
        (["2 - Satisfied", "5 - Neutral", "10 - Very dissatisfied"], [4, 3, 1]),
        (["2 - Dissatisfied", "5 - Neutral", "10 - Very satisfied"], [2, 5, 10]),
        (["1 - Very satisfied", "2", "3", "4", "5 - Very dissatisfied"], [5, 4, 3, 2, 1]),
        (["1 - Very dissatisfied", "2", "3", "4", "5 - Very satisfied"], [1, 2, 3, 4, 5]),
        (["1 - Excellent", "2 - Meh", "3 - Poor", "9 - Ask me later"], [3, 2, 1, None]),
    ],
)
def test_the_direction_of_numbered_answers_goes_by_their_numbers_and_not_their_spelling(answers, ratings):
    assert [parse_rating(answer, rating_words_of(answers)) for answer in answers] == ratings


def test_a_ticket_gives_the_customers_words_its_rating_and_its_product(save):
    rows = grid(
        ("Ticket ID", NUMBERS),
        ("Product Purchased", cycle("Kettle", "Toaster")),
        ("Ticket Subject", cycle("Product setup", "Refund request")),
        ("Ticket Description", LIKED),
        ("Resolution", [f"Agent sent spare part {n} and closed the case." for n in range(ROWS)]),
        ("Customer Satisfaction Rating", cycle(1, "", 5)),
    )
    result = read(save(as_csv(rows)))
    assert (result.column("text"), result.column("item_id")) == (LIKED, cycle("Kettle", "Toaster"))
    assert result.column("rating") == cycle(1, None, 5)


def test_a_survey_of_one_day_is_not_stopped_by_its_dates(save):
    rows = grid(("Timestamp", cycle("3/1/2024 10:00:00")), ("Why?", LIKED), ("Anything else?", WISHED))
    assert read(save(as_csv(rows))).column("date") == [None] * ROWS


def test_a_model_of_an_earlier_format_reads_no_more_than_it_did(save):
    path = save(as_csv(grid(("Comments", LIKED), ("What should we improve?", WISHED), ("Lamp ID", cycle("a", "b")))))
    assert layout_of(path, purpose="scoring").columns.keys() == {"text", "item_id"}
    assert layout_of(path, purpose="scoring", reads_surveys=False).columns == {"text": ["Comments"]}


def test_long_headers_are_shown_by_the_part_that_differs():
    stem = "Thinking back over the whole of this term, what would you say about the"
    assert short_names([f"{stem} lectures?", f"{stem} labs?", "Why?"]) == ["...lectures?", "...labs?", "Why?"]


def test_a_box_that_one_person_ticked_is_no_open_question(save):
    label = "I model the flow of heat through walls"
    rows = grid(("What did you like?", LIKED), ("What would you change?", WISHED), (label, [label] + [""] * (ROWS - 1)))
    assert layout_of(save(as_csv(rows))).columns["text"] == ["What did you like?", "What would you change?"]


@pytest.mark.parametrize("question", ["Did you have any problems?", "¿Tuvo algún problema durante su visita?"])
def test_an_open_question_is_read_though_most_answer_no(save, question):
    problems = ["No" if n % 4 else f"The projector in room {n} kept going dark" for n in range(ROWS)]
    options = cycle("No", "Yes", "No", "No", "I would rather not say")
    rows = grid(("What did you like?", LIKED), (question, problems), ("Would you change anything?", options))
    assert layout_of(save(as_csv(rows))).columns["text"] == ["What did you like?", question]


@pytest.mark.parametrize(
    ("before", "name", "scores", "is_rating"),
    [
        ([], "Score", cycle(3, 5, 4, 2), False),
        ([("Group", cycle("A", "B"))], "Puntuación", cycle(0, 0, None), False),
        ([("Group", cycle("A", "B"))], "Score", cycle(3, 5, 4, 2), True),
    ],
)
def test_a_quizs_score_in_a_workbook_is_no_rating(save, before, name, scores, is_rating):
    questions = ("What did you like?", LIKED), ("What would you change?", WISHED)
    rows = grid(("Timestamp", TIMES), *before, (name, scores), *questions)
    assert ("rating" in layout_of(save(as_sheets(Responses=rows))).columns) == is_rating


def test_a_respondents_full_name_is_the_user(save):
    names = [
        f"María {middle} Ortega Luna" for middle in cycle(*["Ana", "Inés", "Paz", "Sol", "Luz", "Eva", "Pilar", "Rosa"])
    ]
    names = [f"{name}{'s' * (n // 8)}" for n, name in enumerate(names)]
    rows = grid(("Nombre", names), ("¿Qué le gustó?", LIKED), ("¿Qué cambiaría?", WISHED))
    assert read(save(as_csv(rows))).column("user_id") == names


@pytest.mark.parametrize("name", ["Reporter", "Requester ID", "Solicitante"])
def test_whoever_raised_a_ticket_is_its_user(save, name):
    people = cycle("Ada", "Ben", "Cleo")
    rows = grid(("Assignee", cycle("Dev", "Eli")), (name, people), ("Description", LIKED))
    assert read(save(as_csv(rows))).column("user_id") == people


@pytest.mark.parametrize("name", ["Start Date", "StartDate", "Start time", "Hora de inicio", "Marca temporal"])
@pytest.mark.parametrize("questions", [1, 2])
def test_dates_saved_as_day_numbers_are_read(save, name, questions):
    days = [45352 + n + 10 / 24 for n in range(ROWS)]
    asked = [("What did you like?", LIKED), ("What would you change?", WISHED)][:questions]
    rows = grid(
        ("Mileage", [41000 + n for n in range(ROWS)]), (name, days), ("End Date", [day + 0.01 for day in days]), *asked
    )
    assert [str(date) for date in read(save(as_csv(rows))).column("date")] == TIMES


def test_a_header_of_two_names_for_the_text_is_two_columns(save):
    rows = [("review", "comment"), *((text, "") for text in LIKED[:8]), *(("", text) for text in LIKED[8:])]
    assert read(save(as_csv(rows))).column("text") == LIKED


def test_a_column_of_months_is_the_date_unless_another_gives_the_day(save):
    months = [("Year_Month", cycle("2019-4", "2018-12")), ("Review", LIKED)]
    assert str(read(save(as_csv(grid(*months)))).column("date")[0]) == "2019-04-01 00:00:00"
    assert str(read(save(as_csv(grid(*months, ("Time", TIMES))))).column("date")[0]) == TIMES[0]


def test_a_forms_starting_time_is_the_date(save):
    rows = grid(("Time Started", TIMES), ("What did you like most?", LIKED), ("What should we improve?", WISHED))
    assert [str(date) for date in read(save(as_csv(rows))).column("date")] == TIMES


@pytest.mark.parametrize("cell", ["{}", "{}.0"])
@pytest.mark.parametrize(
    ("header", "flags"), [("Rating", {}), ("Overall, how was the course?", {}), ("Q5", {"columns": {"rating": "Q5"}})]
)
def test_numbers_that_count_downwards_stop_the_run_and_the_offered_flag_turns_them_round(save, header, flags, cell):
    verdicts = cycle("excellent", "good", "long", "poor", "terrible and useless")
    comments = [f"The lecture of week {n} was {verdict}" for n, verdict in enumerate(verdicts)]
    path = save(as_csv(grid(("Comments", comments), (header, [cell.format(mark) for mark in cycle(1, 2, 3, 4, 5)]))))
    with pytest.raises(FlagNeededError, match="go with complaints") as stopped:
        read(path, **flags)
    (words,) = stopped.value.values
    assert read(path, **flags, rating_words=parse_words(words)).column("rating")[:5] == [5, 4, 3, 2, 1]
    assert read(path, **flags, rating_scale=parse_scale("1:5")).column("rating")[:5] == [1, 2, 3, 4, 5]


def test_the_run_says_so_where_no_text_shows_which_end_of_a_scale_is_the_better(save):
    def said(answers):
        return describe(save(as_csv(grid(("What did you like?", LIKED), ("Overall, how was the course?", answers)))))

    assert "taken to be the higher" in said(cycle(1, 2, 3, 4, 5))
    assert "taken to be the higher" not in said(cycle(*SATISFACTION))


@pytest.mark.parametrize("corpus", ["apps", "hotels"])
def test_a_small_survey_that_counts_downwards_is_mostly_stopped_and_an_upright_one_never(corpus, corpora, save):
    reviews = pq.read_table(corpora / f"{corpus}.parquet", columns=["text", "rating"], filters=[("split", "=", "test")])
    reviews, draws = reviews.to_pylist(), random.Random(0)

    def is_stopped(answers):
        try:
            describe(save(as_csv([("Comments", "Overall, how satisfied are you?"), *answers])))
        except FlagNeededError as error:
            return "go with complaints" in str(error)
        return False

    surveys = [[(row["text"], int(row["rating"])) for row in draws.sample(reviews, 30)] for _ in range(20)]
    assert not any(map(is_stopped, surveys))
    assert sum(is_stopped([(text, 6 - rating) for text, rating in survey]) for survey in surveys) >= 14
