"""The rules that find the overall rating, where no column is plainly called that. No rating beats a wrong one.

The *draft* is the choice of columns so far, and a *doubt* is a tie between columns. A *scale* here is any column of
ratings, and a *grid* is several such questions under one heading. A column is *evident* if its cells or the reviews'
tone show that it is a rating. A *fixed* field was settled by a flag, a model or a known export, and no rule may
question it.

A name's *rank* for a field says how surely it stands for that, from 0, the surest. Ranks below LISTED are *listed*
names, which count whatever the column holds. From WEAK on, a name often means something else. `is_called(kind, name)`
matches a header against a pattern in known/names.toml, and `mentions` looks for the words of a list in
known/questions.toml.
"""

import math
import shlex
from statistics import StatisticsError, correlation
from typing import NamedTuple

from pipelines.ingest.columns.by_name import has_model_output, is_quiz_score, named_for, take_likeliest
from pipelines.ingest.columns.contents import Column
from pipelines.ingest.columns.draft import Draft
from pipelines.ingest.columns.overall_questions import QuestionKind, counts_downwards, overall_question_kinds
from pipelines.ingest.columns.refusals import flag_error, how_to_choose
from pipelines.ingest.names import LISTED, WEAK, WEAKEST, is_called, is_clear_name, is_listed_name
from pipelines.ingest.ratings import MOST_ANSWERS, is_clear_verdict, is_stated_rating, parse_rating, tidy_rating
from pipelines.ingest.wording import folded, mentions, word_list
from schemas.errors import FlagNeededError

_COMPARED_ROWS = 500


class _Threshold(NamedTuple):
    """How closely and how surely a column's numbers must go with the texts' tone to show a direction."""

    correlation: float
    z_score: float


_STRICT = _Threshold(correlation=0.25, z_score=3)  # Chance passes both about once in 700 columns.
# For a survey's codes, which often count downwards. Chosen on draws of 12 to 100 dev reviews from six corpora: it stops
# about one upright scale in 1,000 or fewer. tests/pipelines/ingest/test_surveys.py holds a floor on what it finds.
_KEEN = _Threshold(correlation=0.15, z_score=2)


def take_overall_rating(draft: Draft) -> None:
    """Take the question that asks for an overall rating, or else a weak name, such as `Hotel rating` or `Sentiment`.

    A weak name wins if there is no such question. One that is not of the weakest rank also beats the less sure kinds
    of question, from "Would you recommend us?" down.
    """
    _reopen_doubt(draft)
    ranks = named_for(draft, "rating")
    has_listed_name = any(ranks[column] < LISTED and column.filled for column in ranks)  # A later rule takes that.
    if "rating" in draft.found or has_listed_name:
        return
    questions = _overall_questions(draft)
    weakly_named = {column: ranks[column] for column in ranks if ranks[column] >= WEAK and column.has_ratings}
    surest_kind = min(questions.values(), default=None)  # The kinds are numbered from the surest.
    has_fair_name = any(name_rank < WEAKEST for name_rank in weakly_named.values())
    name_beats_questions = surest_kind is None or (has_fair_name and surest_kind >= QuestionKind.RECOMMENDATION)
    if weakly_named and name_beats_questions:
        _take_weak_name(draft, weakly_named)
    elif questions:
        surest = [column for column in questions if questions[column] == surest_kind]
        finest = max(surest, key=lambda column: column.distinct_ratings)
        draft.found["rating"] = [finest]
        others = [column for column in questions if column is not finest]
        note = f"{draft.quoted_names([finest])} is taken for the rating: it asks for an overall verdict."
        draft.notes.append(note + how_to_choose(draft, "rating", others))


def take_evident_rating(draft: Draft) -> None:
    """Take the only column that is shaped as ratings, if its cells or the texts show that it is one.

    Its shape is not enough: a batch number has the same.
    """
    if "rating" in draft.found or "rating" not in draft.required:
        return
    if any(name_rank < WEAK for name_rank in named_for(draft, "rating").values()):
        return
    shaped = _unexplained_scales(draft)
    if len(shaped) == 1 and _is_evident(draft, shaped[0]):
        draft.found["rating"] = shaped
        draft.notes.append(f"{draft.quoted_names(shaped)} is taken for the rating: no other column looks like one.")


def question_the_rating(draft: Draft) -> None:
    """Stop if the chosen rating is an item's mean, and raise a doubt if it may be a model's label."""
    rating = draft.column_for("rating")
    if not rating or "rating" in draft.fixed:
        return
    if "rating" in draft.required and _is_items_mean(rating, draft.column_for("item_id")):
        cause = f"{rating.key!r} is the same in all of an item's reviews, so it seems to be the item's mean rating."
        raise flag_error(draft, f"{draft.where}: {cause}", suggestions={"rating": []})  # To go without a rating.
    if is_called("label", rating.wording):  # Such as `sentiment`.
        draft.notes.append(f"If a model gave {rating.key!r}, and not the reviewers, leave it out: --columns rating=")
        if stars := [column for column in _unexplained_scales(draft) if _is_evident(draft, column)]:
            draft.doubts.setdefault("rating", [*stars, rating])


def stop_if_counting_downwards(draft: Draft) -> None:
    """Stop if the rating's higher numbers go with complaints, as where a survey codes its best answer as 1.

    A column that the user named is checked too, since a name says nothing of the direction. The flags that describe
    the scale settle the matter, and so does a model, which reads files as its training did.
    """
    rating, options = draft.column_for("rating"), draft.options
    is_settled = options.rating_scale or options.rating_words or options.trained_layouts
    if not rating or options.purpose != "training" or is_settled:
        return
    may_be_codes = not rating.rating_words and not is_listed_name("rating", rating.name)
    direction = _direction_by_texts(rating, draft.found.get("text", []), _KEEN if may_be_codes else _STRICT)
    if direction == 0 and may_be_codes and draft.asks(rating):
        draft.notes.append(
            f"The texts do not show which end of {draft.quoted_names([rating])} is the better, so it is taken to be "
            "the higher. If it is the lower, turn the scale round with --rating_words."
        )
    if direction >= 0:
        return
    cause = (
        f"{draft.where}: the higher values of {draft.quoted_names([rating])} go with complaints, "
        "but Palate takes a higher rating to be a better one."
    )
    if turned := _turned_round(rating):
        advice = f"Turn them round with --rating_words {shlex.quote(turned)}, or insist on them with --rating_scale."
        raise FlagNeededError(cause, advice, "--rating_words", turned)
    raise FlagNeededError(cause, "Turn them round in the file, or insist on them with --rating_scale.")


def _turned_round(rating: Column) -> str | None:
    """Return the value of --rating_words that swaps the best answer and the worst. None if they are too many."""
    answers = {tidy_rating(cell): parse_rating(cell, rating.rating_words) for cell in set(rating.filled)}
    numbers = {answer: number for answer, number in answers.items() if number is not None and not math.isnan(number)}
    if len(numbers) > MOST_ANSWERS:
        return None
    both_ends = min(numbers.values()) + max(numbers.values())
    return ",".join(f"{answer}={both_ends - numbers[answer]:g}" for answer in sorted(numbers, key=numbers.__getitem__))


def go_unrated(draft: Draft) -> None:
    """If no rating was found, let training go on without one, and tell the user which columns could be it.

    --rating_scale and --rating_words promise a rating, so with either it stays missing, which is an error.
    """
    options = draft.options
    if "rating" in draft.found or "rating" not in draft.required or options.purpose != "training":
        return
    if options.rating_scale or options.rating_words:
        return
    draft.found["rating"] = []  # Left out on purpose,
    draft.left_open.add("rating")  # unless a later row of a JSON file brings a key for it.
    draft.barred.pop("rating", None)  # The user may still choose a column that the rules passed over.
    note = "No column is an overall rating, so the reviews are judged by tone alone."
    draft.notes.append(note + how_to_choose(draft, "rating", possible_ratings(draft)))
    for column in draft.guessable("rating"):
        is_named = is_clear_name("rating", column.name) or mentions(column.wording, "overall", "satisfaction")
        if is_named and column.is_closed and not column.is_readable:
            draft.notes.append(f"{draft.quoted_names([column])} has answers of no known scale: see --rating_words.")
            break


def possible_ratings(draft: Draft) -> list[Column]:
    """Return the columns to suggest to the user as the rating, the likeliest first.

    Numbers that look like ratings are not enough. The header must speak of a rating or be a question, the answers must
    be graded words, or the column must be evident or part of a grid.
    """

    def has_shape(column: Column) -> bool:
        return column.can_only_be_ratings and not is_called("doubtful", column.name)

    kept = [column for name in draft.options.keep for column in draft.find(name)]
    scales = [
        column for column in _scales(draft) if column not in kept and column.is_readable and column.distinct_ratings > 1
    ]
    is_grid = sum(map(has_shape, scales)) > 2

    def is_possible(column: Column) -> bool:
        if mentions(column.wording, "overall", "satisfaction", "rating", "recommending"):
            return True
        if column.rating_words and column.distinct_ratings > 2:
            return True
        if not has_shape(column) or mentions(column.wording, "counts"):
            return False
        return is_grid or draft.asks(column) or _is_evident(draft, column)

    possible = filter(is_possible, scales)
    return sorted(possible, key=lambda column: not mentions(column.wording, "overall", "satisfaction", "recommending"))


def _reopen_doubt(draft: Draft) -> None:
    """Undo a tie between columns named as the rating, so that the questions' wording may decide.

    `NPS` beside `CSAT` is no reason to stop, and nor is a survey that heads several columns `Rating`.
    """
    rivals = draft.doubts.get("rating", [])
    are_overall = all(mentions(column.name, "satisfaction", "recommending") for column in rivals)
    if not rivals or "rating" in draft.fixed or not (are_overall or draft.is_survey):
        return
    del draft.doubts["rating"], draft.found["rating"]
    if not are_overall:  # They are the rows of a grid, so none is the overall rating.
        for column in rivals:
            draft.bar("rating", column)


def _overall_questions(draft: Draft) -> dict[Column, QuestionKind]:
    """Return the columns whose question asks for an overall rating, with the kind of each question."""
    scales = _scales(draft)
    questions = {}
    for column, kind in zip(scales, overall_question_kinds([column.wording for column in scales]), strict=True):
        if kind is None or not column.is_readable:
            continue
        if counts_downwards(column.wording) and not column.rating_words:  # Bare numbers, of which 1 is the best.
            continue
        # `risk_score` and "Rate your programming experience" are worded as overall ratings are.
        is_sure = kind < QuestionKind.OF_SOMETHING or mentions(column.wording, "satisfaction")
        if is_sure or _is_evident(draft, column):
            questions[column] = kind
    return questions


def _scales(draft: Draft) -> list[Column]:
    """Return the free columns that hold ratings of any kind, less row numbers, quiz scores and a model's labels."""
    is_models_output = has_model_output(draft)
    return [
        column
        for column in draft.guessable("rating")
        if column.has_ratings and not column.is_numbering
        if not (is_models_output and is_called("label", column.name)) and not is_quiz_score(draft, column)
    ]


def _take_weak_name(draft: Draft, ranks: dict[Column, float]) -> None:
    """Take the best of some weakly named columns, unless they tie as the rows of a grid do."""
    best = [column for column in ranks if ranks[column] == min(ranks.values())]
    if len(best) > 1 and all(is_called("items_rating", column.name) for column in best):
        return  # A grid.
    take_likeliest(draft, "rating", best, WEAK)
    draft.notes.append(f"{best[0].key!r} is taken for the rating: no column has a likelier name.")


def _unexplained_scales(draft: Draft) -> list[Column]:
    """Return the columns that are shaped as ratings, and whose headers do not say that they are something else.

    A lone one that is a question, or that names an aspect such as the staff, rates only a part, and is left out.
    """

    def is_doubtful(column: Column) -> bool:
        if column.share(is_clear_verdict) > 0.9:
            return has_model_output(draft)
        return is_called("doubtful", column.name)

    shaped = [column for column in draft.guessable("rating") if column.can_only_be_ratings and not is_doubtful(column)]
    is_narrow = len(shaped) == 1 and (shaped[0].is_question or mentions(shaped[0].wording, "aspects"))
    return [] if is_narrow else shaped


def _is_evident(draft: Draft, column: Column) -> bool:
    """Whether the cells say that they are ratings ("4 stars", "Positive"), or agree with the texts' tone."""

    def states_itself(cell: str) -> bool:
        return (
            is_clear_verdict(cell)
            or cell[0] in "★⭐"
            or (is_stated_rating(cell) and not cell.replace(".", "").isdecimal())
        )

    return column.share(states_itself) > 0.9 or _direction_by_texts(column, draft.found.get("text", []), _STRICT) > 0


def _direction_by_texts(column: Column, texts: list[Column], least: _Threshold) -> int:
    """Return 1 if the column's higher numbers go with words of praise in the `texts`, and -1 if with words of blame.

    It is 0 where the correlation is weak, or may be chance.
    """
    ratings, tones = [], []
    for row in range(0, len(column.cells), len(column.cells) // _COMPARED_ROWS + 1):
        rating = parse_rating(column.cells[row], column.rating_words)
        words = folded(" ".join(text.cells[row][:1000] for text in texts))
        if words and rating is not None and not math.isnan(rating):
            praise, blame = (len(word_list(f"texts.{kind}").findall(words)) for kind in ("praise", "blame"))
            ratings.append(rating)
            tones.append((praise - blame) / (praise + blame + 1))  # Between -1 and 1, and 0 with no such words.
    try:
        agreement = correlation(ratings, tones)
    except StatisticsError:  # Too few rows, or no such words.
        return 0
    z_score = abs(agreement) * math.sqrt(len(ratings))
    if abs(agreement) < least.correlation or z_score < least.z_score:
        return 0
    return 1 if agreement > 0 else -1


def _is_items_mean(rating: Column, item: Column | None) -> bool:
    """Whether the rating is the same in all of an item's reviews, and so is the item's mean."""
    is_constant = len(rating.filled) > 5 and len(set(rating.filled)) == 1
    goes_with_item = item is not None and item.distinct_share < 0.3 and item.determines(rating)
    if rating.has_means:
        return is_constant or goes_with_item
    # Whole numbers do not look like means, so the header must also be one such as `Hotel rating`.
    return goes_with_item and not is_constant and is_called("items_rating", rating.name)
