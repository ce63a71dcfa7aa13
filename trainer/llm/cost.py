"""Saying what will be sent, before it is."""

from collections.abc import Sequence

from trainer.llm.prompts import LABELLING, PROPOSING, REVIEWS_A_REQUEST, TEXT_TOKENS, batches, labelling_prompt
from trainer.llm.settings import LlmSettings
from trainer.llm.tokens import estimate_tokens
from trainer.opinions.problem_file import Problem

PROPOSING_REQUESTS = 8  # At most, and one more that merges their lists.
# Rough figures, for the estimate alone.
_USUAL_LIST_TOKENS = 300
_ANSWER_TOKENS_A_REVIEW = 25  # With two labels.
_TOKENS_A_CLAUSE = 15
_NUMBERING_TOKENS = 4


def describe_cost(
    settings: LlmSettings, sizes: Sequence[int], problems: Sequence[Problem] | None, *, proposes: bool
) -> str:
    """`sizes` are the reviews' tokens. `problems` may not be known yet."""
    if problems is None:
        instructions = estimate_tokens(LABELLING) + _USUAL_LIST_TOKENS
    else:
        instructions = estimate_tokens(labelling_prompt(problems, []).text)
    sent = sum(sizes) + instructions * len(batches(sizes, TEXT_TOKENS, REVIEWS_A_REQUEST))
    if proposes:
        complaints = min(PROPOSING_REQUESTS * TEXT_TOKENS, sum(sizes))
        sent += complaints + (complaints // TEXT_TOKENS + 1) * estimate_tokens(PROPOSING)
    reviews = "1 review" if len(sizes) == 1 else f"{len(sizes):,} reviews"
    tokens = f"about {_rounded(sent):,} tokens, and {_rounded(_ANSWER_TOKENS_A_REVIEW * len(sizes)):,} in answers"
    return f"the text of {reviews} to {settings.model} at {settings.server} ({_place(settings)}): {tokens}"


def describe_plan(settings: LlmSettings, texts: Sequence[str], is_whole: bool, *, proposes: bool) -> str:
    """For `--check`, which has some or all of the reviews as they were read, and not yet their clauses."""
    count = min(settings.reviews, len(texts)) if is_whole or not texts else settings.reviews
    evenly_spaced = [texts[place * len(texts) // count] for place in range(count)]
    sizes = [_tokens_with_numbering(text) for text in evenly_spaced]
    return (
        f"A run would send {describe_cost(settings, sizes, None, proposes=proposes)}. "
        "It leaves out repeats, and reviews that were read before. Nothing was sent now."
    )


def _tokens_with_numbering(text: str) -> int:
    tokens = estimate_tokens(text)
    clauses = tokens // _TOKENS_A_CLAUSE + 1
    return min(tokens + _NUMBERING_TOKENS * clauses, TEXT_TOKENS)


def _place(settings: LlmSettings) -> str:
    if settings.is_on_this_machine:
        return "on this machine"
    return "another machine" if settings.url.startswith("https:") else "another machine, unencrypted"


def _rounded(count: int) -> int:
    """To two digits."""
    return round(count, 2 - len(str(count)))
