"""Numbers and names as the page shows them."""

from dataclasses import dataclass

from schemas.scale import RatingScale

_PAST_A_TIE = 1e-9  # Python rounds 4.25 down and JavaScript up. With this, both round it up.


@dataclass(frozen=True)
class Numbers:
    """Ratings, with as many decimals as the scale is worth."""

    scale: RatingScale

    @property
    def span(self) -> float:
        return self.scale.values[-1] - self.scale.values[0]

    @property
    def digits(self) -> int:
        return 2 if self.span < 2 else 1 if self.span < 40 else 0

    def kept(self, value: float) -> float:
        """As the CSV and the page's data hold it."""
        return round(float(value) + _PAST_A_TIE, self.digits + 1) + 0.0

    def rating(self, value: float, extra_digits: int = 0) -> str:
        return f"{self.kept(value) + _PAST_A_TIE:.{self.digits + extra_digits}f}"

    def change(self, value: float) -> str:
        kept = self.kept(value)
        return f"{kept:{'+' if kept else ''}.{self.digits + 1}f}".replace("-", "−")


def counted(count: float, noun: str) -> str:
    return f"{int(count):,} {noun}{'' if count == 1 else 's'}"


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1].rstrip()}…"


def one_line(name: str) -> str:
    """A user's name for something, fit for a sentence that may go to a terminal."""
    return "".join(character if character.isprintable() else " " for character in shortened(name, 80))
