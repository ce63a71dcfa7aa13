"""Telling the user what will be sent to the language model, before it is."""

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
    """Return a phrase that says how many reviews go where, and about how many tokens that takes.

    `sizes` has each review's tokens. `problems` are None if they are not known yet. `proposes` adds the requests in
    which the model proposes them.
    """
    if problems is None:
        instructions = estimate_tokens(LABELLING) + _USUAL_LIST_TOKENS
    else:
        instructions = estimate_tokens(labelling_prompt(problems, []).text)
    request_count = len(batches(sizes, TEXT_TOKENS, REVIEWS_A_REQUEST))
    sent = sum(sizes) + instructions * request_count
    if proposes:  # Those requests hold complaints from the same reviews, up to TEXT_TOKENS each.
        complaint_tokens = min(PROPOSING_REQUESTS * TEXT_TOKENS, sum(sizes))
        proposing_count = complaint_tokens // TEXT_TOKENS + 1
        sent += complaint_tokens + proposing_count * estimate_tokens(PROPOSING)
    reviews = "1 review" if len(sizes) == 1 else f"{len(sizes):,} reviews"
    tokens = f"about {_rounded(sent):,} tokens, and {_rounded(_ANSWER_TOKENS_A_REVIEW * len(sizes)):,} in answers"
    return f"the text of {reviews} to {settings.model} at {settings.server} ({_place(settings)}): {tokens}"


def describe_plan(settings: LlmSettings, texts: Sequence[str], is_whole: bool, *, proposes: bool) -> str:
    """Return what `--check` says that a run would send, estimated from the `texts` of some reviews.

    `is_whole` says that those are all of the input. Otherwise it is taken to have enough for a whole sample.
    """
    count = min(settings.reviews, len(texts)) if is_whole or not texts else settings.reviews
    evenly_spaced = [texts[place * len(texts) // count] for place in range(count)]  # With repeats, if they are few.
    sizes = [_tokens_with_numbering(text) for text in evenly_spaced]
    return (
        f"A run would send {describe_cost(settings, sizes, problems=None, proposes=proposes)}. "
        "It leaves out repeats, and reviews that were read before. Nothing was sent now."
    )


def _tokens_with_numbering(text: str) -> int:
    """Estimate a review's tokens as it will be sent: with its clauses numbered, and cut to fit a request."""
    tokens = estimate_tokens(text)
    clauses = tokens // _TOKENS_A_CLAUSE + 1
    return min(tokens + _NUMBERING_TOKENS * clauses, TEXT_TOKENS)


def _place(settings: LlmSettings) -> str:
    if settings.is_on_this_machine:
        return "on this machine"
    return "another machine" if settings.url.startswith("https:") else "another machine, unencrypted"


def _rounded(count: int) -> int:
    """Round to two significant digits."""
    return round(count, 2 - len(str(count)))
