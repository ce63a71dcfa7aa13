"""Which way a sentiment model's labels run: by their names where those tell, and else by its answers to known texts."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from schemas.arrays import Float32Array
from schemas.errors import UserError
from trainer.tone.plain_opinions import PLAIN_OPINIONS

Labels = dict[int, str]  # A config's id2label.
Read = Callable[[Sequence[str]], Float32Array]  # From texts to probabilities, [texts, labels], in the model's order.

_POLARITIES = ("very neg", "neg", "neu", "pos", "very pos")
# Of the probability, between complaints and praise. A model that knows the language moves most of it. Set by hand.
_LEAST_SHIFT = 0.3
_MOST_UNORDERED_LABELS = 3  # Negative, positive and perhaps neutral, which a model may number in any order.


def label_order(labels: Labels, read: Read) -> list[int]:
    """Return the numbers of a sentiment model's labels, from the most negative up.

    Names such as "negative", "1 star" or "-1" settle it. With others, such as LABEL_0, the model is run by `read` on
    plain praise and complaints. Raises UserError if neither tells.
    """
    ranks = {number: _rank(label) for number, label in labels.items()}
    order_by_name = sorted(ranks, key=ranks.__getitem__)
    has_signed_numbers = min(ranks.values()) < 0  # As in "-1", "0" and "1", where the minus marks the bad end.
    if has_signed_numbers or all(_says_its_direction(label) for label in labels.values()):
        return order_by_name

    shift = _shift_towards_praise(read)  # [labels]: above 0 for one that praise makes likelier than complaints do
    if _probability_moved(shift) < _LEAST_SHIFT:
        raise UserError(
            f"The labels of the --pretrained model ({', '.join(labels.values())}) do not say which is the negative "
            "one, nor do its answers to plain praise and complaints.\n"
            'In a copy of its folder, name them in id2label of config.json: "negative" and "positive", or "1 star" up.'
        )
    if len(labels) <= _MOST_UNORDERED_LABELS:
        return np.argsort(shift).tolist()

    # More labels are a scale in the order of their names, so only its direction is in doubt. It runs from bad to good
    # if praise raises the expected position on it.
    positions = np.arange(len(labels))
    change_in_expected_position = shift[order_by_name] @ positions
    return order_by_name if change_in_expected_position > 0 else order_by_name[::-1]


def unchecked_order(labels: Labels) -> list[int]:
    """The order in which a model that recorded none was trained: by name alone, and blind to a minus sign."""
    return sorted(labels, key=lambda number: abs(_rank(labels[number])))


def _rank(label: str) -> int:
    """Return a number by which a label's name sorts: its place among _POLARITIES, or else the number in it."""
    if (polarity := _polarity(label)) is not None:
        return polarity
    if found := re.search(r"^-\d+|\d+", label.strip().replace("−", "-")):  # In "LABEL-1" the dash is no sign.
        return int(found[0])
    raise UserError(f"--pretrained needs labels that are stars, or negative and positive. One is {label!r}.")


def _polarity(label: str) -> int | None:
    """Return the place among _POLARITIES of a name such as "Very_Negative", or None if it is none of them."""
    name = label.lower().replace("_", " ")
    return next((rank for rank, start in enumerate(_POLARITIES) if name.startswith(start)), None)


def _says_its_direction(label: str) -> bool:
    """Whether a label's name shows which end of the scale is good.

    A bare number does not: LABEL_0 is the positive class of some models, and 1 is the best German mark.
    """
    return _polarity(label) is not None or "star" in label.lower()


def _shift_towards_praise(read: Read) -> Float32Array:
    """[labels]: how much likelier each is for praise than for complaints, in the language where they differ most."""
    shifts = [
        read(praise).mean(axis=0) - read(complaints).mean(axis=0) for praise, complaints in PLAIN_OPINIONS.values()
    ]
    largest: Float32Array = max(shifts, key=_probability_moved)
    return largest


def _probability_moved(shift: Float32Array) -> float:
    """Return how much probability a shift moves between labels, from 0 to 1: the total variation distance."""
    return float(np.abs(shift).sum()) / 2  # What one label gains another loses, so the sum counts it twice.
