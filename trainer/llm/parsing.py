"""Checking a language model's answers. Some servers accept a schema and ignore it, so nothing is taken on trust."""

import json
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from trainer.llm.prompts import LONGEST_NAME, review_label

Labels = list[tuple[int, int]]  # Pairs of a clause and a problem, counted from 0.

_THOUGHTS_START, _THOUGHTS_END = re.compile(r"<(?:think|thought)\w*>"), re.compile(r"</(?:think|thought)\w*>")
_HIDDEN = ("Cc", "Cs", "Co")  # Controls, halves of a surrogate pair, and private characters.
_DIRECTION_MARKS = re.compile("[\u202a-\u202e\u2066-\u2069]")


class NoAnswerError(Exception):
    """A request gave nothing of use, and another may. The message is the cause, as the end of a sentence."""


def parse_labels(answer: str, clause_counts: Sequence[int], problem_count: int) -> list[Labels | None]:
    """Return each review's labels, from an answer such as {"R1": [{"clause": 2, "problem": 5}], "R2": []}.

    A review gets None if the answer leaves it out, or gives it a clause or a problem that does not exist.
    """
    document = _last_object(answer)
    return [
        _labels(document.get(review_label(number)), clause_count, problem_count)
        for number, clause_count in enumerate(clause_counts, 1)
    ]


def parse_names(answer: str, most: int) -> list[str]:
    """Return up to `most` distinct names from an answer {"problems": [...]}, each as one line of plain text."""
    listed = _last_object(answer).get("problems")
    if not isinstance(listed, list) or not all(isinstance(name, str) for name in listed):
        raise NoAnswerError("the answer was no list of names")
    names: dict[str, str] = {}
    for name in map(_plain, listed):
        if any(letter.isalpha() for letter in name):
            names.setdefault(name.casefold(), name)
    return list(names.values())[:most]


def _last_object(answer: str) -> dict[str, Any]:
    """Return the last JSON object in an answer that opens with an expected key, "R1" or the like or "problems".

    Models put reasoning, drafts and code fences around their JSON.
    """
    after_thoughts = _THOUGHTS_END.split(answer)[-1]
    text = _THOUGHTS_START.split(after_thoughts)[0]  # Reasoning that is never closed is dropped too.
    decoder, document, end = json.JSONDecoder(), None, 0
    for opening in re.finditer(r'\{\s*"(?:R\d+|problems)"', text):
        if opening.start() >= end:  # Otherwise it lies within the object that was just read.
            try:
                document, end = decoder.raw_decode(text, opening.start())
            except (ValueError, RecursionError):
                document = None  # An earlier draft is not the answer.
    if document is None:
        raise NoAnswerError("the answer was not the JSON that was asked for")
    return dict(document)


def _labels(entries: Any, clause_count: int, problem_count: int) -> Labels | None:
    """Return one review's distinct labels, or None if any of its entries is malformed or out of range."""
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        return None
    labels = set()
    for entry in entries:
        clause, problem = _place(entry.get("clause"), clause_count), _place(entry.get("problem"), problem_count)
        if clause is None or problem is None:
            return None
        labels.add((clause, problem))
    return sorted(labels)


def _place(number: Any, count: int) -> int | None:
    """Turn a number from 1 to `count`, which may be in quotes, into an index from 0. Anything else gives None."""
    is_in_range = re.fullmatch(r"[1-9][0-9]{0,5}", str(number)) and int(number) <= count
    return int(number) - 1 if is_in_range else None


def _plain(name: str) -> str:
    """Return a name as one line of bounded length, with no character that could hide text or reorder it."""
    shown = "".join(" " if unicodedata.category(letter) in _HIDDEN else letter for letter in name)
    return " ".join(_DIRECTION_MARKS.sub("", shown).split())[:LONGEST_NAME].strip()
