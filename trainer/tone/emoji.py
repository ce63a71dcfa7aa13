"""What emoji say, in any language. Those that go both ways, such as 😂, 😭 and 🙏, are left out."""

import numpy as np

from schemas.arrays import Float64Array
from trainer.tone.words import Words

_PRAISE = "👍👌👏🙌💪🤝🫶✨🌟🔥💯🏆🥇🎉🥳😀😃😄😁😊☺🙂😇😍🥰😘🤩😋🤤😎🤗😻❤♥♡❣🧡💛💚💙💜🤍🩷💕💖💗💘💝💞💓"
_FAULTS = "👎🖕😡😠🤬😤👿😾🤮🤢💩🗑🤡🤦🙄😒😑😕🙁☹😞😔😟😢😣😖😫😩😰😨🥱💔❌🚫⛔"
_VALENCES = dict.fromkeys([*_PRAISE, ":)", ":-)", ";)", ";-)"], 1) | dict.fromkeys([*_FAULTS, ":(", ":-("], -1)
_FULL_STARS, _EMPTY_STAR = "⭐ ★", "☆"
_MIDDLE_STARS, _MOST_STARS = 3, 5


def polarity(words: Words) -> Float64Array:
    """Return what each text's emoji and stars say together, from -1 to 1. It is 0 where there are none."""
    valences = np.array([_VALENCES.get(word, 0) for word in words.types], np.int8)[words.ids]
    return (words.sums(valences) + _stars(words)).clip(-1, 1)


def _stars(words: Words) -> Float64Array:
    """Read each text's stars as a rating out of five, from -1 for one to 1 for five.

    They count only if they are the whole text, or make five with the empty ones. Among words they may be a hotel's
    class, or an ornament.
    """
    full = words.sums(words.among(_FULL_STARS))
    empty = words.sums(words.among(_EMPTY_STAR))
    is_rating = (full > 0) & ((full == words.lengths) | (full + empty == _MOST_STARS))
    return np.where(is_rating, (full - _MIDDLE_STARS) / (_MOST_STARS - _MIDDLE_STARS), 0)
