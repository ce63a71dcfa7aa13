"""The rule that finds the reviewed item where no header names one, in any language.

It looks for a column of names that the reviews themselves use, as the reviews of a hotel mention that hotel. The
*draft* is the choice of columns so far.

`options.reads_surveys` is false only for a model from an earlier release, which must still read its input as that
release did.
"""

from collections import Counter

from pipelines.ingest.columns.contents import Column
from pipelines.ingest.columns.draft import Draft
from pipelines.ingest.names import is_called
from pipelines.ingest.wording import WORD, folded

# Set by judgement, to be strict: no item is better than a wrong one.
_FEWEST_NAMING_REVIEWS = 5  # For an item to count as named.
_LEAST_NAMING_SHARE = 0.05  # Of all reviews.
_LEAST_PRECISION = 0.8  # Of all uses of a name, the share that are in its rows.
_MOST_NAMES = 200
_READ_CHARACTERS = 1000  # Of each review.


def take_item_named_in_texts(draft: Draft) -> None:
    """Take a column for the item if each of its values is named in the reviews of its rows.

    A file that has one firm after another may call their column anything.
    """
    text = draft.column_for("text")
    if "item_id" in draft.found or not text or not draft.options.reads_surveys:
        return
    if draft.is_survey or draft.has_column_called("help_desk"):
        return  # There, such a name is the writer's employer, or an agent's.
    candidates = [column for column in draft.guessable("item_id") if _may_hold_items(column)]
    if not candidates:
        return
    used_names = [_proper_nouns(cell) for cell in text.cells]
    items = [column for column in candidates if _is_named_by_its_reviews(column, used_names)]
    if len(items) == 1:
        draft.found["item_id"] = items
        note = f"{items[0].key!r} is taken for the item: the reviews use its names."
        draft.notes.append(f"{note} If it is none, add --columns item_id=")


def _may_hold_items(column: Column) -> bool:
    """Whether the column has a few names, one after another, and a header that does not rule out items."""
    if column.is_question or any(is_called("no_item", word) for word in folded(column.name).split()):
        return False
    return 1 < len(set(column.filled)) <= _MOST_NAMES and column.comes_in_runs and column.has_words


def _proper_nouns(text: str) -> set[str]:
    """Return, in lower case, the capitalised words that follow a lower-case letter and a space.

    A sentence's first word is thus left out. A category such as "Delivery" is seldom written so.
    """
    text = text[:_READ_CHARACTERS]
    nouns = set()
    for match in WORD.finditer(text, pos=2):
        word, start = match[0], match.start()
        if word[0].isupper() and text[start - 1] == " " and text[start - 2].islower():
            nouns.add(word.casefold())
    return nouns


def _is_named_by_its_reviews(column: Column, used_names: list[set[str]]) -> bool:
    """Whether the reviews often use their own row's name, and seldom another row's.

    `used_names` has the proper nouns of each row's review.
    """
    words = {name: set(WORD.findall(name.casefold())) for name in set(column.filled)}
    names_with_word = Counter(word for name_words in words.values() for word in name_words)
    # Only a word that is in one name alone points to that name. "Hotel" may be in all.
    name_of = {word: name for name in words for word in words[name] if names_with_word[word] == 1}
    in_its_rows: Counter[str] = Counter()  # By name: how many of its own rows' reviews use it.
    anywhere = 0  # The uses of all names, in any row.
    for row_name, nouns in zip(column.cells, used_names, strict=True):
        named = {name_of[noun] for noun in nouns if noun in name_of}
        anywhere += len(named)
        if row_name in named:
            in_its_rows[row_name] += 1
    named_items = sum(count >= _FEWEST_NAMING_REVIEWS for count in in_its_rows.values())
    needed = max(_LEAST_NAMING_SHARE * len(column.cells), _LEAST_PRECISION * anywhere)
    return named_items > 1 and in_its_rows.total() >= needed
