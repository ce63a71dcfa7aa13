"""The columns that hold a customer's prose: a review's halves, a survey's open questions, or the one that is left."""

from pipelines.ingest.columns.by_name import has_model_output, is_agents_note, named_for
from pipelines.ingest.columns.contents import Column
from pipelines.ingest.columns.draft import Draft
from pipelines.ingest.names import LISTED, WEAK, is_called, rank
from pipelines.ingest.wording import folded, mentions, word_list

# Set by eye on the columns of 30 public survey exports. Less is asked of the answers where the header wants an opinion.
_WRITTEN_SHARE, _WRITTEN_SHARE_IF_ASKED = 0.6, 0.4
_LENGTH, _LENGTH_IF_ASKED = 4, 1.5  # In words, on average, as is the next.
_LONGEST_FACT = 6
_ENOUGH_TO_RECUR = 20  # Among fewer answers, a list's options may all differ.
_FEWEST_BESIDE_NO = 5  # Fewer different answers beside yes and no are further options, or were written in.
_LONGEST_COMMENT_BOX = 100  # Its header, in characters. A longer one may mention comments in passing.


def join_halves(draft: Draft) -> None:
    if "text" in draft.fixed or not draft.options.may_guess:
        return
    pros, cons = _half(draft, "pros"), _half(draft, "cons")
    if pros and cons:
        draft.found["text"] = [*draft.found.get("text", ()), pros, cons]


def add_open_questions(draft: Draft) -> None:
    if "text" in draft.fixed:
        return
    named = draft.found.get("text", [])
    has_listed_name = any(rank("text", column.name) in range(LISTED) and column.is_varied for column in named)
    if (named and not draft.options.reads_surveys) or (has_listed_name and "text" in draft.doubts):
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
    if set(draft.doubts.get("text", ())) <= {*texts, *answers}:
        draft.doubts.pop("text", None)
    if texts != named:
        draft.found["text"] = sorted(texts, key=draft.columns.index)
        is_named = any(_asks_for_opinion(column) or rank("text", column.name) in range(WEAK) for column in texts)
        draft.is_guess = not is_named


def take_only_prose(draft: Draft) -> None:
    """Where no header tells, one column alone that holds prose is the text."""
    if "text" in draft.found or any(name_rank < WEAK for name_rank in named_for(draft, "text").values()):
        return
    prose = [column for column in draft.guessable("text") if column.is_prose and not _is_no_opinion(draft, column)]
    prose = [column for column in prose if _is_written(draft, column)]
    prose.sort(key=lambda column: (is_called("doubtful", column.name), -column.length))
    if len(prose) == 1 and not is_called("doubtful", prose[0].name):
        draft.found["text"] = prose
        draft.is_guess = True
    elif len(prose) > 1 and "text" in draft.required:
        draft.doubts["text"] = prose


def say_which(draft: Draft) -> None:
    texts = draft.found.get("text", [])
    if not texts or "text" in draft.fixed:
        return
    if len(texts) > 1:
        draft.notes.append(
            f"{len(texts)} columns hold the reviewers' words, and all are read: {draft.listed(texts, 12)}."
        )
    elif rank("text", texts[0].name) not in range(WEAK):
        draft.notes.append(f"{draft.listed(texts)} is taken for the text: no other column looks like one.")


def possible_bodies(draft: Draft) -> list[Column]:
    """What is called the review may be only its headline, beside a `Description` that may or may not be its body."""
    texts = draft.found.get("text", [])
    if not texts or not texts[0].filled or "text" in draft.fixed or draft.is_survey:
        return []
    length = texts[0].length
    named = [
        column
        for column in draft.guessable("text")
        if {rank("text", column.name), rank("title", column.name)} != {None}
    ]
    return [
        column
        for column in named
        if 2 * length < min(column.length, 16) and column.is_prose and column.variety > 0.8
        if not _is_no_opinion(draft, column)
    ]


def likeliest_text(draft: Draft) -> list[Column]:
    """What to offer where no column was taken, if any could do."""
    worded = [
        column
        for column in draft.guessable("text")
        if column.has_words and not column.has_names and not _is_no_opinion(draft, column)
        if column.written_share >= _WRITTEN_SHARE_IF_ASKED or (column.is_prose and not draft.is_survey)
    ]
    return [max(worded, key=lambda column: column.length)] if worded else draft.found.get("title", [])[:1]


def _half(draft: Draft, kind: str) -> Column | None:
    named = (column for column in draft.free("text") if is_called(kind, column.name))
    return next((column for column in named if column.has_words or not column.filled), None)


def _may_be_open(draft: Draft, column: Column, has_listed_name: bool) -> bool:
    """By its header. A mere label must say more beside a `review`, whose `reason` may be a model's."""
    if draft.one("text") and is_called("version", column.name):
        return False
    if column.is_question or draft.is_survey:
        return True
    if is_called("description", column.name):
        return draft.has("help_desk")
    if is_called("doubtful", column.name) or (draft.one("text") and has_model_output(draft)):
        return False
    return mentions(column.name, "wishes") if has_listed_name else _asks_for_opinion(column)


def _has_open_answers(draft: Draft, column: Column) -> bool:
    if column.is_question and _asks_for_opinion(column) and not column.has_words:
        column = column.without_yes_and_no()
        if len(set(column.filled)) < _FEWEST_BESIDE_NO:
            return False
    if not column.has_words or column.is_closed or column.is_tick_box or _is_no_opinion(draft, column):
        return False
    if mentions(column.wording, "picking") and len(column.filled) < _ENOUGH_TO_RECUR:
        return False
    if not _asks_for_opinion(column):
        return column.written_share >= _WRITTEN_SHARE and column.length >= _LENGTH and not column.has_names
    if column.has_names and column.length < _LENGTH:
        return False
    is_comment_box = mentions(column.wording, "comments") and len(column.wording) <= _LONGEST_COMMENT_BOX
    if column.is_prose and not column.has_ticked_lists and (is_comment_box or column.has_sentences):
        return True  # Even if many say the same.
    shortest = _LENGTH if mentions(column.wording, "facts") else _LENGTH_IF_ASKED
    return column.written_share >= _WRITTEN_SHARE_IF_ASKED and column.length >= shortest


def _is_copy(draft: Draft, column: Column, texts: list[Column]) -> bool:
    """The text or the title once more. An excerpt may be of a part that the export has cut from the text."""
    if any(column.repeats(other) for other in texts):
        return True
    if not texts or draft.asks(column):
        return False
    return column.has_excerpts or any(column.repeats(title) for title in draft.found.get("title", ()))


def _is_written(draft: Draft, column: Column) -> bool:
    """Unlike a question's options, and the titles of talks."""
    is_asked = draft.is_survey or column.is_question
    return column.written_share >= _WRITTEN_SHARE or (not is_asked and (column.has_sentences or column.variety > 0.5))


def _asks_for_opinion(column: Column) -> bool:
    return mentions(column.wording, "comments", "opinions") or is_called("part", column.wording)


def _is_no_opinion(draft: Draft, column: Column) -> bool:
    """The staff's words, a fact about the respondent, or the "Other" at the end of a list of options."""
    wording = column.wording
    if is_called("staff", wording) or is_agents_note(draft, column):
        return True
    if column.share(lambda cell: mentions(cell, "replies")) >= 0.4:
        return True
    if mentions(wording, "comments"):
        return False
    ends_in_other = word_list("asking.other").fullmatch(folded(wording).rpartition(" ")[2])
    if ends_in_other or (mentions(wording, "other") and mentions(wording, "write_in")):
        return True
    return mentions(wording, "facts") and not _asks_for_opinion(column) and column.length < _LONGEST_FACT
