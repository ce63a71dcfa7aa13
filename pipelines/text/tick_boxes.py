"""A tick-box review lists every answer, and its author ticks some: "☐ Bad ☑ Good". The others say nothing."""

import re

_UNTICKED = (*"☐□▢◻⬜🔲", "[ ]")
_TICKED = re.compile(r"\[[xX✔✓]\]|[☑☒✅✔✓🗹■◼⬛🔳]")
_BOX = re.compile(rf"(?P<unticked>{'|'.join(map(re.escape, _UNTICKED))})|{_TICKED.pattern}")
# Some exports join the lines. The last option of a question then ends at the next heading, or with its sentence.
_END_OF_OPTION = re.compile(r"\n|[-=~—]{2,}|—?\{|[.!?]\s")
_LONGEST_OPTION = 100  # In characters. After more, the box was a bullet or the author's words follow.


def without_unticked(text: str) -> str:
    """Drop the unticked options of a tick-box review. Each ticked one stays, on a line of its own."""
    if not is_tick_box_form(text):
        return text
    boxes = list(_BOX.finditer(text))
    parts = [text[: boxes[0].start()]]
    ends = [*(box.start() for box in boxes[1:]), len(text)]  # A box's text runs up to the next box.
    for box, end in zip(boxes, ends, strict=True):
        after = text[box.end() : end]
        parts.append(_after_option(after) if box["unticked"] else after)
    # U+FE0F is the invisible mark that makes a box an emoji.
    return "\n".join(line for part in parts if (line := part.strip(" \n\ufe0f")))


def is_tick_box_form(text: str) -> bool:
    """Whether the text has unticked boxes and a ticked one. Squares alone are bullets.

    Three "☐" are enough, as a form that was cut short may have no tick left.
    """
    if text.isascii() and "[" not in text:  # Nearly every text, and the quick way.
        return False
    if not any(box in text for box in _UNTICKED):
        return False
    return text.count("☐") >= 3 or bool(_TICKED.search(text))


def _after_option(text: str) -> str:
    """Return what follows the option that a text starts with. All of it, if that is too long for an option."""
    end = _END_OF_OPTION.search(text)
    option_length = end.start() if end else len(text)
    if option_length > _LONGEST_OPTION:
        return text
    return text[end.start() :].lstrip(".!?") if end else ""
