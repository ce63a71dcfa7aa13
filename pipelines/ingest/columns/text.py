"""The rules that find the columns with a customer's own words.

Those may be a review's *halves* (its pros and cons), a survey's *open* questions (answered in writing, and not picked
from a list), or the only column of prose. The *draft* is the choice of columns so far, and a *doubt* is a tie between
columns. A *listed* name, such as `review`, stands for the text whatever the column holds. A *fixed* text was settled by
a flag, a model or a known export. A column's `written_share` is the share of its words that were not picked from a
list, and a *closed* column has only a few different answers.

`is_called(kind, name)` matches a header against a pattern in known/names.toml, and `mentions` looks for the words of a
list in known/questions.toml.

`options.reads_surveys` and `options.may_guess` are false only for a model from an earlier release, which must still
read its input as that release did.
"""

from pipelines.ingest.columns.by_name import has_model_output, is_agents_note, named_for
from pipelines.ingest.columns.contents import Column
from pipelines.ingest.columns.draft import Draft
from pipelines.ingest.names import WEAK, is_called, is_clear_name, is_listed_name, rank_of_name
from pipelines.ingest.wording import folded, mentions, word_list

# Set by eye on the columns of 30 public survey exports. Less is asked of the answers where the header wants an opinion.
_WRITTEN_SHARE, _WRITTEN_SHARE_IF_ASKED = 0.6, 0.4
_LENGTH, _LENGTH_IF_ASKED = 4, 1.5  # In words, on average, as are the next two.
_LONGEST_FACT = 6
_LONGEST_HEADLINE = 8
_ENOUGH_TO_RECUR = 20  # Among fewer answers, a list's options may all differ.
_FEWEST_BESIDE_NO = 5  # Fewer different answers beside yes and no are further options, or were written in.
_LONGEST_COMMENT_BOX = 100  # Its header, in characters. A longer one may mention comments in passing.


def join_halves(draft: Draft) -> None:
    """Add a pair of columns of pros and cons to the text."""
    if "text" in draft.fixed or not draft.options.may_guess:
        return
    pros, cons = _half(draft, "pros"), _half(draft, "cons")
    if pros and cons:
        draft.found["text"] = [*draft.found.get("text", ()), pros, cons]


def add_open_questions(draft: Draft) -> None:
    """Add the answers to a survey's open questions to the text, less any that copy it."""
    if "text" in draft.fixed:
        return
    named = draft.found.get("text", [])
    has_listed_name = any(is_listed_name("text", column.name) and column.is_varied for column in named)
    if named and not draft.options.reads_surveys:
        return
    if has_listed_name and "text" in draft.doubts:  # The user must first choose among the named columns.
        return
    asked = [column for column in draft.guessable("text") if _may_be_open(draft, column, has_listed_name)]
    answers = [column for column in asked if _has_open_answers(draft, column)]
    if not answers:
        return
    # Beside open questions, a column called `Content` or `Feedback` may be one to tick.
    texts = [column for column in named if not column.is_closed]
    for column in answers:
        if not _is_copy(draft, column, texts):
            texts.append(column)
    tied = set(draft.doubts.get("text", ()))
    if tied <= {*texts, *answers}:  # Each is now read, or is a copy, so there is nothing to choose.
        draft.doubts.pop("text", None)
    if texts != named:
        draft.found["text"] = sorted(texts, key=draft.columns.index)
        is_named = any(_asks_for_opinion(column) or is_clear_name("text", column.name) for column in texts)
        draft.is_guess = not is_named  # It is a guess if no header says that these are reviews.


def take_only_prose(draft: Draft) -> None:
    """Take the only column of prose for the text, if no header gave it. If there are several, record a doubt."""
    if "text" in draft.found or any(name_rank < WEAK for name_rank in named_for(draft, "text").values()):
        return
    prose = [column for column in draft.guessable("text") if column.is_prose and not _is_no_opinion(draft, column)]
    prose = [column for column in prose if _is_written(draft, column)]
    prose.sort(key=lambda column: (is_called("doubtful", column.name), -column.mean_words))
    if len(prose) == 1 and not is_called("doubtful", prose[0].name):
        draft.found["text"] = prose
        draft.is_guess = True
    elif len(prose) > 1 and "text" in draft.required:
        draft.doubts["text"] = prose


def note_text_columns(draft: Draft) -> None:
    """Add a note on the columns that were taken for the text, unless that is obvious."""
    texts = draft.found.get("text", [])
    if not texts or "text" in draft.fixed:
        return
    if len(texts) > 1:
        draft.notes.append(
            f"{len(texts)} columns hold the reviewers' words, and all are read: {draft.quoted_names(texts, 12)}."
        )
    elif not is_clear_name("text", texts[0].name):
        draft.notes.append(f"{draft.quoted_names(texts)} is taken for the text: no other column looks like one.")


def possible_bodies(draft: Draft) -> list[Column]:
    """Return the columns, such as `Description`, that may be the review's body where the text is only a headline."""
    texts = draft.found.get("text", [])
    if not texts or not texts[0].filled or "text" in draft.fixed or draft.is_survey:
        return []
    if texts[0].mean_words >= _LONGEST_HEADLINE:
        return []

    def could_be_body(column: Column) -> bool:
        is_named = rank_of_name("text", column.name) is not None or rank_of_name("title", column.name) is not None
        is_longer_prose = (
            column.mean_words > 2 * texts[0].mean_words and column.is_prose and column.distinct_share > 0.8
        )
        return is_named and is_longer_prose and not _is_no_opinion(draft, column)

    return [column for column in draft.guessable("text") if could_be_body(column)]


def likeliest_text(draft: Draft) -> list[Column]:
    """Return the column to suggest as the text where none was taken, as a list of one or none.

    It is the one with the longest written answers, or else the title.
    """
    worded = [
        column
        for column in draft.guessable("text")
        if column.has_words and not column.has_names and not _is_no_opinion(draft, column)
        if column.written_share >= _WRITTEN_SHARE_IF_ASKED or (column.is_prose and not draft.is_survey)
    ]
    return [max(worded, key=lambda column: column.mean_words)] if worded else draft.found.get("title", [])[:1]


def _half(draft: Draft, kind: str) -> Column | None:
    """Return the column of "pros", or that of "cons"."""
    named = (column for column in draft.free("text") if is_called(kind, column.name))
    return next((column for column in named if column.has_words or not column.filled), None)


def _may_be_open(draft: Draft, column: Column, has_listed_name: bool) -> bool:
    """Whether, by its header, a column may be an open question.

    `has_listed_name` says that the table has a review's text already. Then a mere label must say more, since a `reason`
    may be a model's.
    """
    if draft.column_for("text") and is_called("version", column.name):  # The review again, as in `review_de`.
        return False
    if column.is_question or draft.is_survey:
        return True
    if is_called("description", column.name):
        return draft.has_column_called("help_desk")
    is_asked = mentions(column.name, "wishes") if has_listed_name else _asks_for_opinion(column)
    if not is_asked or is_called("doubtful", column.name):
        return False
    may_be_models = draft.column_for("text") and has_model_output(draft)
    return not may_be_models


def _has_open_answers(draft: Draft, column: Column) -> bool:
    """Whether the cells are opinions in people's own words, and not ticks, names or facts.

    Where the header asks for an opinion, shorter and less varied answers will do.
    """
    if column.is_question and _asks_for_opinion(column) and not column.has_words:
        column = column.without_yes_and_no()  # "Any comments?" is mostly answered "No", so judge the rest.
        if len(set(column.filled)) < _FEWEST_BESIDE_NO:
            return False
    if not column.has_words or column.is_closed or column.is_tick_box or _is_no_opinion(draft, column):
        return False
    if mentions(column.wording, "picking") and len(column.filled) < _ENOUGH_TO_RECUR:  # "Select all that apply".
        return False
    if not _asks_for_opinion(column):
        return column.written_share >= _WRITTEN_SHARE and column.mean_words >= _LENGTH and not column.has_names

    # From here on, the header asks for an opinion.
    if column.has_names and column.mean_words < _LENGTH:
        return False
    is_comment_box = mentions(column.wording, "comments") and len(column.wording) <= _LONGEST_COMMENT_BOX
    if column.is_prose and not column.has_ticked_lists and (is_comment_box or column.has_sentences):
        return True  # Even if many say the same.
    shortest = _LENGTH if mentions(column.wording, "facts") else _LENGTH_IF_ASKED
    return column.written_share >= _WRITTEN_SHARE_IF_ASKED and column.mean_words >= shortest


def _is_copy(draft: Draft, column: Column, texts: list[Column]) -> bool:
    """Whether the column only repeats the text or the title. An excerpt counts: it may be of a part that was cut."""
    if any(column.repeats(other) for other in texts):
        return True
    if not texts or draft.asks(column):
        return False
    return column.has_excerpts or any(column.repeats(title) for title in draft.found.get("title", ()))


def _is_written(draft: Draft, column: Column) -> bool:
    """Whether people wrote the cells, unlike a question's options and the titles of talks."""
    is_asked = draft.is_survey or column.is_question
    if column.written_share >= _WRITTEN_SHARE:
        return True
    # Where nobody was given a list to pick from, recurring texts may still be people's own.
    return not is_asked and (column.has_sentences or column.distinct_share > 0.5)


def _asks_for_opinion(column: Column) -> bool:
    return mentions(column.wording, "comments", "opinions") or is_called("part", column.wording)


def _is_no_opinion(draft: Draft, column: Column) -> bool:
    """Whether it holds the staff's words, facts about the respondent, or the "Other" that ends a list."""
    wording = column.wording
    if is_called("staff", wording) or is_agents_note(draft, column):
        return True
    if column.share(lambda cell: mentions(cell, "replies")) >= 0.4:  # The phrases that a business writes back.
        return True
    if mentions(wording, "comments"):  # "Any other comments?" ends no list.
        return False
    last_word = folded(wording).rpartition(" ")[2]
    ends_in_other = word_list("asking.other").fullmatch(last_word)
    if ends_in_other or (mentions(wording, "other") and mentions(wording, "write_in")):
        return True
    return mentions(wording, "facts") and not _asks_for_opinion(column) and column.mean_words < _LONGEST_FACT
