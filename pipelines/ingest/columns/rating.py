"""The column that holds the overall verdict, where none is plainly called the rating. No rating beats a wrong one."""

import math
from statistics import StatisticsError, correlation

from pipelines.ingest.columns.by_name import has_model_output, is_quiz_mark, named_for, settle
from pipelines.ingest.columns.contents import Column
from pipelines.ingest.columns.draft import Draft
from pipelines.ingest.columns.refusals import flag_error, how_to_choose
from pipelines.ingest.columns.verdicts import Verdict, counts_downwards, verdicts_asked
from pipelines.ingest.names import LISTED, WEAK, is_called, rank
from pipelines.ingest.ratings import is_stated_rating, is_verdict, parse_rating
from pipelines.ingest.wording import folded, mentions, word_list

_COMPARED_ROWS = 500
_LEAST_CORRELATION, _LEAST_Z_SCORE = 0.25, 3  # Chance passes both about once in 700 columns.


def take_overall_verdict(draft: Draft) -> None:
    """By its wording; else by a weak name, such as `Hotel rating` or `Sentiment`."""
    _reopen_doubt(draft)
    names = named_for(draft, "rating")
    if "rating" in draft.found or any(names[column] < LISTED and column.filled for column in names):
        return
    verdicts = _verdicts(draft)
    weak = {column: names[column] for column in names if names[column] >= WEAK and column.has_ratings}
    surest = min(verdicts.values(), default=None)
    if weak and (surest is None or (surest >= Verdict.RECOMMENDATION and min(weak.values()) < WEAK + 1)):
        _take_weak_name(draft, weak)
    elif verdicts:
        finest = max((column for column in verdicts if verdicts[column] == surest), key=lambda column: column.steps)
        draft.found["rating"] = [finest]
        others = [column for column in verdicts if column is not finest]
        note = f"{draft.listed([finest])} is taken for the rating: it asks for an overall verdict."
        draft.notes.append(note + how_to_choose(draft, "rating", others))


def take_evident_rating(draft: Draft) -> None:
    """A column's shape is not enough: a batch number has the same. Its cells, or the texts, must say what it is."""
    if "rating" in draft.found or "rating" not in draft.required:
        return
    if any(name_rank < WEAK for name_rank in named_for(draft, "rating").values()):
        return
    shaped = _unexplained_scales(draft)
    if len(shaped) == 1 and _is_evident(draft, shaped[0]):
        draft.found["rating"] = shaped
        draft.notes.append(f"{draft.listed(shaped)} is taken for the rating: no other column looks like one.")


def question_the_rating(draft: Draft) -> None:
    """An item's mean and a model's label pass for ratings."""
    rating = draft.one("rating")
    if not rating or "rating" in draft.fixed:
        return
    if "rating" in draft.required and _is_items_mean(rating, draft.one("item_id")):
        cause = f"{rating.key!r} is the same in all of an item's reviews, so it seems to be the item's mean rating."
        raise flag_error(draft, f"{draft.where}: {cause}", {"rating": []})
    if is_called("label", rating.wording):
        draft.notes.append(f"If a model gave {rating.key!r}, and not the reviewers, leave it out: --columns rating=")
        if stars := [column for column in _unexplained_scales(draft) if _is_evident(draft, column)]:
            draft.doubts.setdefault("rating", [*stars, rating])


def go_unrated(draft: Draft) -> None:
    """Training runs without a rating, unless a flag promises one."""
    options = draft.options
    if "rating" in draft.found or "rating" not in draft.required or options.purpose != "training":
        return
    if options.rating_scale or options.rating_words:
        return
    draft.found["rating"] = []
    draft.left_open.add("rating")
    draft.barred.pop("rating", None)  # The user may still choose one of those.
    note = "No column is an overall rating, so the reviews are judged by tone alone."
    draft.notes.append(note + how_to_choose(draft, "rating", possible_ratings(draft)))
    for column in draft.guessable("rating"):
        is_named = rank("rating", column.name) in range(WEAK) or mentions(column.wording, "overall", "satisfaction")
        if is_named and column.is_closed and not column.is_readable:
            draft.notes.append(f"{draft.listed([column])} has answers of no known scale: see --rating_words.")
            break


def possible_ratings(draft: Draft) -> list[Column]:
    """What a user might choose: the questions on a scale, but no column for its shape alone."""
    kept = [column for name in draft.options.keep for column in draft.find(name)]
    scales = [column for column in _scales(draft) if column not in kept and column.is_readable and column.steps > 1]
    is_grid = sum(column.can_only_be_ratings and not is_called("doubtful", column.name) for column in scales) > 2
    possible = [
        column
        for column in scales
        if mentions(column.wording, "overall", "satisfaction", "rating", "recommending")
        or (column.rating_words and column.steps > 2)
        or (
            column.can_only_be_ratings
            and not is_called("doubtful", column.name)
            and not mentions(column.wording, "counts")
            and (is_grid or draft.asks(column) or _is_evident(draft, column))
        )
    ]
    return sorted(possible, key=lambda column: not mentions(column.wording, "overall", "satisfaction", "recommending"))


def _reopen_doubt(draft: Draft) -> None:
    """`NPS` beside `CSAT` is no reason to stop, and nor is a survey that heads several columns `Rating`."""
    rivals = draft.doubts.get("rating", [])
    are_verdicts = all(mentions(column.name, "satisfaction", "recommending") for column in rivals)
    if rivals and "rating" not in draft.fixed and (are_verdicts or draft.is_survey):
        del draft.doubts["rating"], draft.found["rating"]
        for column in rivals if not are_verdicts else ():
            draft.bar("rating", column)


def _verdicts(draft: Draft) -> dict[Column, Verdict]:
    scales = _scales(draft)
    verdicts = {}
    for column, verdict in zip(scales, verdicts_asked([column.wording for column in scales]), strict=True):
        if verdict is None or not column.is_readable or (counts_downwards(column.wording) and not column.rating_words):
            continue
        # `risk_score` and "Rate your programming experience" are worded as verdicts are.
        is_sure = verdict < Verdict.OF_SOMETHING or mentions(column.wording, "satisfaction")
        if is_sure or _is_evident(draft, column):
            verdicts[column] = verdict
    return verdicts


def _scales(draft: Draft) -> list[Column]:
    is_models = has_model_output(draft)
    return [
        column
        for column in draft.guessable("rating")
        if column.has_ratings and not column.is_numbering
        if not (is_models and is_called("label", column.name)) and not is_quiz_mark(draft, column)
    ]


def _take_weak_name(draft: Draft, ranks: dict[Column, float]) -> None:
    best = [column for column in ranks if ranks[column] == min(ranks.values())]
    if len(best) > 1 and all(is_called("items_rating", column.name) for column in best):
        return  # A grid.
    settle(draft, "rating", best, WEAK)
    draft.notes.append(f"{best[0].key!r} is taken for the rating: no column has a likelier name.")


def _unexplained_scales(draft: Draft) -> list[Column]:
    """Columns that are shaped as ratings, and whose headers do not say that they are something else."""

    def is_doubtful(column: Column) -> bool:
        if column.share(is_verdict) > 0.9:
            return has_model_output(draft)
        return is_called("doubtful", column.name)

    shaped = [column for column in draft.guessable("rating") if column.can_only_be_ratings and not is_doubtful(column)]
    is_narrow = len(shaped) == 1 and (shaped[0].is_question or mentions(shaped[0].wording, "aspects"))
    return [] if is_narrow else shaped


def _is_evident(draft: Draft, column: Column) -> bool:
    def states_itself(cell: str) -> bool:
        return (
            is_verdict(cell) or cell[0] in "★⭐" or (is_stated_rating(cell) and not cell.replace(".", "").isdecimal())
        )

    return column.share(states_itself) > 0.9 or _goes_with_texts(column, draft.found.get("text", []))


def _goes_with_texts(column: Column, texts: list[Column]) -> bool:
    """Whether the rows with higher numbers have more words of praise, and fewer of blame."""
    ratings, tones = [], []
    for row in range(0, len(column.cells), len(column.cells) // _COMPARED_ROWS + 1):
        rating = parse_rating(column.cells[row], column.rating_words)
        words = folded(" ".join(text.cells[row][:1000] for text in texts))
        if words and rating is not None and not math.isnan(rating):
            praise, blame = (len(word_list(f"texts.{kind}").findall(words)) for kind in ("praise", "blame"))
            ratings.append(rating)
            tones.append((praise - blame) / (praise + blame + 1))
    try:
        agreement = correlation(ratings, tones)
    except StatisticsError:  # Too few rows, or no such words.
        return False
    return agreement >= _LEAST_CORRELATION and agreement * math.sqrt(len(ratings)) >= _LEAST_Z_SCORE


def _is_items_mean(rating: Column, item: Column | None) -> bool:
    is_constant = len(rating.filled) > 5 and len(set(rating.filled)) == 1
    goes_with_item = item is not None and item.variety < 0.3 and item.determines(rating)
    if rating.has_means:
        return is_constant or goes_with_item
    return goes_with_item and not is_constant and is_called("items_rating", rating.name)
