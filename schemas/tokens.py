"""What a token is. Preprocessing counts them, and the report points at them in a sentence.

Tokens depend on the script and never on the language, so a review that is too short to tell is cut as any other.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, chain, pairwise

import pyarrow as pa
import pyarrow.compute as pc
import regex

from schemas.arrays import IntArray
from schemas.ragged import nest, offsets_of

TEXT_FORMAT = 2  # Of the rules for text. A stored model goes on reading text as its dataset was read.

UNSPACED_LETTER = r"[\p{L}&&[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]]"
UNSPACED = regex.compile(rf"(?:{UNSPACED_LETTER}\p{{M}}*)+", regex.VERSION1)  # Letters of the scripts without spaces.


def _pattern(unspaced: str, repeat: str, more_marks: str) -> regex.Pattern[str]:
    """Compile the pattern of a token. No token holds white space, so a text may be cut there first.

    `unspaced` is the class of letters in scripts without spaces. `repeat` is a template with {} for that class, which
    says how many of them make one match. `more_marks` are further punctuation marks that are tokens.
    """
    return regex.compile(
        rf"""
          \d{{1,4}}(?:[.,/:]\d{{1,4}}){{1,3}}(?!\d)           # 4.5, 8/10, 10:30
        | {repeat.format(unspaced)}
        | (?i:n['’´`]t)\b                                   # the negation of don't and wasn't
        | (?<=\p{{L}})['’´`](?i:s|d|m|re|ve|ll)\b
        | (?:(?!(?i:n['’´`]t)\b)[[\p{{L}}\p{{N}}]--{unspaced}]\p{{M}}*)+
        | [:;]-?[()]
        | [!?,$€£%*+{more_marks}]
        | \p{{So}}                                          # emoji and stars
        """,
        regex.VERBOSE | regex.VERSION1,
    )


_MARKS = {"！": "!", "？": "?", "؟": "?", "，": ",", "、": ",", "،": ",", "％": "%", "￥": "¥", "¥": "¥"}
# By text format. The first makes a token of each unspaced letter. The second matches a run, to be cut into words.
_TOKENS = {
    1: _pattern(r"[\p{Han}\p{Hiragana}]", repeat="{}", more_marks=""),
    2: _pattern(UNSPACED_LETTER, repeat=r"(?P<unspaced>(?:{}\p{{M}}*){{1,1000}})", more_marks="".join(_MARKS)),
}
_PLAIN_SIGNS = str.maketrans(dict.fromkeys("’´`", "'") | _MARKS)


def token_spans(text: str, text_format: int = TEXT_FORMAT) -> list[tuple[int, int]]:
    """Where each token starts and ends."""
    spans: list[tuple[int, int]] = []
    for match in _TOKENS[text_format].finditer(text):
        if match.lastgroup:  # A run in a script without spaces, which is the pattern's only named group.
            from icu4py.breakers import WordBreaker  # It finds words by its dictionaries, whatever the locale.

            word_lengths = map(len, WordBreaker(match[0], "en"))
            spans += pairwise(accumulate(word_lengths, initial=match.start()))
        else:
            spans.append(match.span())
    return spans


def spellings(text: str, text_format: int = TEXT_FORMAT) -> list[str]:
    """The tokens as they are written."""
    if text.isascii():  # Here the formats agree.
        return _TOKENS[1].findall(text)
    return [text[start:end] for start, end in token_spans(text, text_format)]


def has_token(text: str, text_format: int = TEXT_FORMAT) -> bool:
    return bool(_TOKENS[text_format].search(text))


def normalise(token: str) -> str:
    """Return a token in lower case, with curly apostrophes and other scripts' punctuation in their plain forms."""
    return token.lower() if token.isalpha() else token.lower().translate(_PLAIN_SIGNS)


def words(text: str, text_format: int = TEXT_FORMAT) -> list[str]:
    """The tokens in lower case."""
    return [normalise(token) for token in spellings(text, text_format)]


def tokenise(sentences: pa.StringArray, text_format: int = TEXT_FORMAT) -> tuple[list[str], IntArray, IntArray]:
    """Return the distinct spellings, each token's number among them, and the sentences' offsets into the tokens.

    For speed, the text is cut into runs at white space first, and each distinct run is tokenised only once.
    """
    runs = pc.ascii_split_whitespace(sentences)  # A list of runs for each sentence.
    encoded_runs = runs.flatten().dictionary_encode()
    split_runs = [_split_run(run, text_format) for run in encoded_runs.dictionary.to_pylist()]
    encoded_tokens = pa.array(list(chain.from_iterable(split_runs)), pa.string()).dictionary_encode()
    tokens_of_distinct_run = nest(offsets_of([len(tokens) for tokens in split_runs]), encoded_tokens.indices)
    tokens_of_run = tokens_of_distinct_run.take(encoded_runs.indices)
    sentence_offsets = tokens_of_run.offsets.to_numpy()[runs.offsets.to_numpy()]
    return encoded_tokens.dictionary.to_pylist(), tokens_of_run.flatten().to_numpy(), sentence_offsets


def _split_run(run: str, text_format: int) -> Sequence[str]:
    """Return the tokens of a run of text that has no white space."""
    if run.isascii():  # The commonest runs need no pattern: a word, perhaps with one mark after it.
        if run.isalpha():
            return (run,)
        word, mark = run[:-1], run[-1:]
        if word.isalpha() and mark in ".,!?":
            return (word,) if mark == "." else (word, mark)  # A full stop is no token.
    return _split_short_run(run, text_format) if len(run) < 32 else spellings(run, text_format)


@lru_cache(maxsize=1 << 17)
def _split_short_run(run: str, text_format: int) -> tuple[str, ...]:
    return tuple(spellings(run, text_format))
