"""The Arrow schemas of everything that Palate stores, and how a table is written."""

import pyarrow as pa
import pyarrow.parquet as pq

SPLITS = ("train", "dev", "test")
PADDING_TOKEN = 0
UNKNOWN_TOKEN = 1
NEUTRAL = 0.2  # With a tone nearer to 0 than this, a clause is neither complaint nor praise.
OTHERS = "others"  # The aspect of a sentence that names none.

_REVIEW_AS_READ = [
    pa.field("review_id", pa.string()),
    pa.field("user_id", pa.string()),  # Null: anonymous, and anonymous is not one user.
    pa.field("item_id", pa.string()),
    pa.field("rating", pa.float64()),  # As given, in the user's own scale. Null: unrated.
    pa.field("date", pa.timestamp("ms")),  # UTC where the input names a zone.
    pa.field("text", pa.string()),
]

_NAME_OF_ITEM = pa.field("name_of_item", pa.string())  # The field item_name, which is left free for --keep.

# A review's parts are its title and its answers, in the order of its text. They are null where one plain column has it.
LEANINGS = ("complaints", "praise", "neutral")  # What a question asks for.
QUESTION_FIELDS = [
    pa.field("question", pa.string()),  # The column's name, as it is shown. Null for the title.
    pa.field("wording", pa.string()),  # The whole question, where that is more than its name.
    pa.field("leaning", pa.string()),  # Where --columns gave one.
]
TEXT_PART = pa.struct([*QUESTION_FIELDS, pa.field("bytes", pa.int32())])  # A line break follows each but the last.
SENTENCE_PART = pa.struct([*QUESTION_FIELDS, pa.field("sentences", pa.int32())])  # How many, which may be 0.

# The columns of --keep follow those of RECORDS, REVIEWS, RATINGS, PREDICTIONS and SENTENCES, as strings.

# What the readers give. `review_id`, `text` and `split` are null where the input has none.
RECORDS = pa.schema(
    [
        *_REVIEW_AS_READ,
        pa.field("split", pa.string()),
        pa.field("has_clock_time", pa.bool_()),  # The date came with a time of day.
        pa.field("presplit", pa.bool_()),  # The file marks its own sentences.
        pa.field("file", pa.string()),
        pa.field("position", pa.string()),  # "line 12", "row 12" or "byte 3456".
        pa.field("text_parts", pa.list_(TEXT_PART)),
        _NAME_OF_ITEM,
    ]
)

# Every review has at least one sentence, and every sentence at least one token.
REVIEWS = pa.schema(
    [
        *_REVIEW_AS_READ,
        pa.field("twin_key", pa.int64()),  # A hash of user and text, shared by a review's twins.
        pa.field("language", pa.string()),  # An ISO 639 code. The dataset's main one, where it is too short to tell.
        pa.field("sentences", pa.list_(pa.string())),  # Without markup and other residue, in their own letter case.
        pa.field("tokens", pa.list_(pa.list_(pa.int32()))),  # Vocabulary rows, by sentence.
        pa.field("sentence_aspects", pa.list_(pa.int32())),  # Bit i is aspect i; 0 is `others`.
        pa.field("sentence_parts", pa.list_(SENTENCE_PART)),
        _NAME_OF_ITEM,
        pa.field("copy_of", pa.string()),  # The id of an earlier review that it repeats. Null: it is no copy.
    ]
)

RATINGS = pa.schema([*_REVIEW_AS_READ[:5], _NAME_OF_ITEM])  # Stars that came with no text.

# Row i is token i: padding, unknown, then stems from the commonest down.
VOCABULARY = pa.schema(
    [
        pa.field("stem", pa.string()),
        pa.field("word", pa.string()),  # The commonest of `forms`: what people are shown.
        pa.field("forms", pa.list_(pa.string())),  # Surface forms, commonest first.
        pa.field("count", pa.int64()),
        pa.field("capitalised", pa.float64()),  # The share of its uses inside a sentence: high for names.
        pa.field("language", pa.string()),  # That of most of its uses. The first two rows have the main one.
    ]
)

# The vocabulary's sentiment words, in token order.
LEXICON = pa.schema(
    [
        pa.field("token", pa.int32()),
        pa.field("word", pa.string()),
        pa.field("positive", pa.float64()),
        pa.field("negative", pa.float64()),
    ]
)

# Profiles cover the train split. `rating_counts` follows the scale, lowest rating first.
ITEMS = pa.schema([("item_id", pa.string()), ("rating_counts", pa.list_(pa.int64()))])
USERS = pa.schema(
    [
        pa.field("user_id", pa.string()),
        pa.field("rating_counts", pa.list_(pa.int64())),
        # The user's unigram language model: each count over their sum.
        pa.field("lexicon_tokens", pa.list_(pa.int32())),
        pa.field("lexicon_counts", pa.list_(pa.int64())),
    ]
)

REJECTS = pa.schema(
    [
        pa.field("file", pa.string()),
        pa.field("position", pa.string()),
        pa.field("reason", pa.string()),  # One of a few fixed phrases, so that it can be counted.
        pa.field("raw", pa.string()),
    ]
)

PREDICTIONS = pa.schema(
    [
        *_REVIEW_AS_READ[:4],
        pa.field("predicted_rating", pa.float64()),
        pa.field("expected_rating", pa.float64()),
        pa.field("probabilities", pa.list_(pa.float32())),  # Lowest rating first.
        pa.field("known_user", pa.bool_()),
        pa.field("aspects", pa.list_(pa.string())),
    ]
)
WARNING = "warning"  # In scoring it follows those columns: why a prediction is doubtful or missing, or null.

# A sentence, or one clause of it.
SENTENCES = pa.schema(
    [
        *(RECORDS.field(name) for name in ("review_id", "item_id", "date", "rating")),
        pa.field("sentence", pa.int32()),  # Its place in the review's `sentences`, from 0.
        pa.field("offset", pa.int32()),  # Where `text` starts in that sentence, in characters.
        pa.field("text", pa.string()),
        pa.field("aspects", pa.list_(pa.string())),
        pa.field("problems", pa.list_(pa.string())),
        pa.field("question", pa.string()),  # The column that it answers, where there are several.
        pa.field("tone", pa.float32()),  # From -1 to 1; below 0 is a complaint. Null: nothing knows its language.
        pa.field("score", pa.float64()),  # The tone, laid on the rating scale if there is one.
    ]
)

RESERVED_COLUMNS = frozenset({*RECORDS.names, *REVIEWS.names, *PREDICTIONS.names, *SENTENCES.names, WARNING})
_KEPT_PREFIX = "kept_"


def kept_name(column: str) -> str:
    """What an input's column is kept as. It gets a prefix where Palate has a column of that name."""
    return _KEPT_PREFIX + column if column.lower() in RESERVED_COLUMNS else column


def kept_source(name: str) -> str:
    """The inverse of `kept_name`."""
    column = name.removeprefix(_KEPT_PREFIX)
    return column if column.lower() in RESERVED_COLUMNS else name


def kept_columns(table: pa.Table) -> list[str]:
    """Return the columns that --keep carried over from the input: all those that are not Palate's own."""
    return [name for name in table.column_names if name not in RESERVED_COLUMNS]


def with_kept_columns(table: pa.Table, source: pa.Table) -> pa.Table:
    """`table`, and beside it the kept columns of the same rows in `source`."""
    for name in kept_columns(source):
        table = table.append_column(name, source[name])
    return table


def parquet_bytes(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd", compression_level=1)
    data: bytes = sink.getvalue().to_pybytes()
    return data
