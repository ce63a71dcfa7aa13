"""The problems file, which Palate writes and the user edits."""

import codecs
import difflib
import json
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from schemas.errors import UserError

MOST_PROBLEMS = 200
MOST_BYTES = 500_000
_KEYS = ("name", "examples", "counter_examples")
_FORM = 'Write each problem as a line [[problem]], and below it: name = "Account frozen with no reason given"'
_HEADER = """\
# The problems that Palate counts. Change any, and run the same command again.
#   Rename one:  change its name. Its examples keep it what it is.
#   Merge two:   give both the same name.
#   Delete one:  remove its lines.
#   Add one:     write [[problem]], and below it a name that says what goes wrong. Examples are optional.
#   Correct one: put a sentence that it missed among its examples, or one that it should not have in
#                counter_examples = ["..."]
"""


@dataclass(frozen=True)
class Problem:
    name: str
    examples: tuple[str, ...] = ()
    counter_examples: tuple[str, ...] = ()


def format_problems(problems: Iterable[Problem]) -> str:
    lines = [_HEADER]
    for problem in problems:
        lines += ["[[problem]]", f"name = {_quoted(problem.name)}"]
        for key, texts in (("examples", problem.examples), ("counter_examples", problem.counter_examples)):
            if texts:
                lines += [f"{key} = [", *(f"    {_quoted(text)}," for text in texts), "]"]
        lines.append("")
    return "\n".join(lines)


def parse_problems(data: bytes, source: str) -> list[Problem]:
    """Read and check a problems file, which `source` names in messages. Entries of one name are merged.

    A file may have no problems at all.
    """
    if len(data) > MOST_BYTES:
        raise UserError(f"{source} is over {MOST_BYTES:,} bytes, which is too large for a problems file.")
    entries = _entries(_decode(data), source)
    problems = _merged(_problem(entry, f"{source}, problem {number}") for number, entry in enumerate(entries, 1))
    if len(problems) > MOST_PROBLEMS:
        raise UserError(f"{source} has {len(problems):,} problems. Keep at most {MOST_PROBLEMS}.")
    for problem in problems:
        for text in problem.counter_examples:
            if text in problem.examples:
                raise UserError(
                    f"{source}: {_quoted(text)} is both an example and a counter-example of {_quoted(problem.name)}. "
                    "Remove one of the two."
                )
    return problems


def _quoted(text: str) -> str:
    """Return the text as a TOML string. That is a JSON one, but that it may not hold the character DEL."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _decode(data: bytes) -> str:
    """Decode a file as any editor may have saved it: in UTF-16, UTF-8 or a guessed encoding, with any line ends."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16", "replace")
    else:
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError:
            import chardet

            text = data.decode(chardet.detect(data, prefer_superset=True)["encoding"] or "utf-8", "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _entries(text: str, source: str) -> list[Any]:
    """Parse the TOML, and return its [[problem]] entries, which are not yet checked."""
    try:
        document = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        where = str(error).replace("end of document", f"line {len(text.splitlines())}")
        is_curly = any(start in text for start in ("= “", "= „", "[“", "[„"))
        advice = 'Use straight quotes ("), not curly ones.' if is_curly else _FORM
        raise UserError(f"{source}: {where}. {advice}") from None
    for key in document:
        if key != "problem":
            raise UserError(f"{source}: unknown entry {key!r}. {_FORM}")
    entries = document.get("problem", [])
    return entries if isinstance(entries, list) else [entries]


def _problem(entry: Any, where: str) -> Problem:
    """Check one entry, and return it as a problem. `where` names the entry in messages."""
    if not isinstance(entry, dict):
        raise UserError(f"{where}: this is not a problem's entry. {_FORM}")
    for key in entry:
        if key not in _KEYS:
            close = difflib.get_close_matches(key.lower(), _KEYS, n=1)
            hint = f"Did you mean {close[0]}?" if close else "A problem has name, examples and counter_examples."
            raise UserError(f"{where}: unknown entry {key!r}. {hint}")
    name = entry.get("name")
    if not isinstance(name, str) or not name.strip():
        raise UserError(f"{where}: it has no name. {_FORM}")
    examples, counter_examples = (_sentences(entry, key, where) for key in ("examples", "counter_examples"))
    return Problem(" ".join(name.split()), examples, counter_examples)


def _sentences(entry: dict[str, Any], key: str, where: str) -> tuple[str, ...]:
    """Return the sentences under `key`, without blank ones. A lone string counts as a list of one."""
    value = entry.get(key, [])
    texts = value if isinstance(value, list) else [value]
    if not all(isinstance(text, str) for text in texts):
        raise UserError(f'{where}: {key} must be sentences in quotes, as in {key} = ["They locked me out."]')
    return tuple(text for text in texts if text.strip())


def _merged(problems: Iterable[Problem]) -> list[Problem]:
    """Merge problems whose names differ at most in case. The first spelling stays, and no example is repeated."""
    by_name: dict[str, Problem] = {}
    for problem in problems:
        first = by_name.get(problem.name.casefold(), problem)
        examples = tuple(dict.fromkeys(first.examples + problem.examples))
        counter_examples = tuple(dict.fromkeys(first.counter_examples + problem.counter_examples))
        by_name[problem.name.casefold()] = Problem(first.name, examples, counter_examples)
    return list(by_name.values())
