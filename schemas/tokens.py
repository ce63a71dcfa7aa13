"""What a token is. Preprocessing counts them, and the report points at them in a sentence.

Tokens depend on the script and never on the language, so a review that is too short to tell is cut as any other.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from itertools import accumulate, pairwise

import pyarrow as pa
import pyarrow.compute as pc
import regex

from schemas.arrays import IntArray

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
_LONGEST_CACHED_RUN = 31  # In characters.


def token_spans(text: str, text_format: int = TEXT_FORMAT) -> list[tuple[int, int]]:
    """Where each token starts and ends. A run of a script without spaces is cut into words by ICU."""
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


def tokenise(sentences: pa.StringArray, text_format: int = TEXT_FORMAT) -> tuple[pa.StringArray, IntArray, IntArray]:
    """Return the distinct spellings, each token's number among them, and the sentences' offsets into the tokens.

    For speed, the text is cut into runs at white space first, and each distinct run is tokenised only once.
    """
    runs = pc.ascii_split_whitespace(sentences)  # A list of runs for each sentence.
    encoded_runs = runs.flatten().dictionary_encode()  # The distinct runs, and each run's index among them.

    # Tokenise each distinct run, and number the distinct tokens.
    split_runs = pc.ascii_split_whitespace(_with_tokens_apart(encoded_runs.dictionary, text_format))
    encoded_tokens = split_runs.flatten().dictionary_encode()
    tokens_of_distinct_run = pa.ListArray.from_arrays(split_runs.offsets, encoded_tokens.indices)

    # Give each run of the text its tokens. A sentence starts at the first token of its first run.
    tokens_of_run = tokens_of_distinct_run.take(encoded_runs.indices)
    sentence_offsets = tokens_of_run.offsets.to_numpy()[runs.offsets.to_numpy()]
    return encoded_tokens.dictionary, tokens_of_run.flatten().to_numpy(), sentence_offsets


def normalise_all(tokens: pa.StringArray) -> pa.StringArray:
    """`normalise`, for an array."""
    return _map_with_shortcut(normalise, tokens, shortcut=pc.ascii_lower(tokens), applies=pc.ascii_is_alpha(tokens))


def _with_tokens_apart(runs: pa.StringArray, text_format: int) -> pa.StringArray:
    """Return each run's tokens with spaces between them, or null where it has none.

    Most runs are an ASCII word, with perhaps a comma or full stops after it. Arrow does those without the pattern.
    """
    is_plain = pc.ascii_is_alpha(pc.ascii_rtrim(runs, ".,"))
    plain = pc.replace_substring(pc.replace_substring(runs, ".", ""), ",", " ,")  # A full stop is no token.
    return _map_with_shortcut(partial(_spaced_tokens, text_format), runs, shortcut=plain, applies=is_plain)


def _map_with_shortcut(
    function: Callable[[str], str | None], inputs: pa.StringArray, shortcut: pa.StringArray, applies: pa.BooleanArray
) -> pa.StringArray:
    """Return `function` of each of the `inputs`, with few calls to it, since Python is slow.

    `shortcut` has a result for each input, computed in Arrow. It is taken where it `applies`.
    """
    needs_call = pc.invert(applies)
    results = list(map(function, inputs.filter(needs_call).to_pylist()))
    return pc.replace_with_mask(shortcut, needs_call, pa.array(results, pa.string()))


def _spaced_tokens(text_format: int, run: str) -> str | None:
    """Return a run's tokens with spaces between them, or None if it has none. Only short runs are cached."""
    is_short = len(run) <= _LONGEST_CACHED_RUN
    spaced = _spaced_short_run(run, text_format) if is_short else " ".join(spellings(run, text_format))
    return spaced or None


@lru_cache(maxsize=1 << 17)
def _spaced_short_run(run: str, text_format: int) -> str:
    return " ".join(spellings(run, text_format))
