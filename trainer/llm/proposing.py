"""Having problems proposed: each of a few small requests lists those of some complaints, and a last one merges them."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from schemas.arrays import Float32Array
from schemas.errors import UserError
from trainer.llm.cost import PROPOSING_REQUESTS
from trainer.llm.parallel import side_by_side
from trainer.llm.parsing import NoAnswerError, parse_names
from trainer.llm.prompts import TEXT_TOKENS, Prompt, batches, clause_tokens, merging_prompt, proposing_prompt
from trainer.opinions.complaints import LIKELY

MOST_PROPOSED = 25
_MOST_IN_A_PART = 15
_FEWEST_CLAUSES = 100  # Where fewer are likely complaints, the likeliest others are shown too.
_ATTEMPTS = 3


def choose_clauses(texts: Sequence[str], complaint_probabilities: Float32Array) -> list[list[str]]:
    """Return the clauses from which problems are to be proposed, as a list for each request.

    They are the likely complaints among `texts`, topped up to _FEWEST_CLAUSES with the likeliest others. Those that fit
    no request are left out, which is fair as the texts are distinct and in random order.
    """
    is_chosen = complaint_probabilities > LIKELY
    is_chosen[np.argsort(-complaint_probabilities, kind="stable")[:_FEWEST_CLAUSES]] = True
    chosen = [texts[row] for row in np.flatnonzero(is_chosen).tolist()]
    parts = batches(list(map(clause_tokens, chosen)), most_tokens=TEXT_TOKENS, most_members=len(chosen))
    return [[chosen[row] for row in part] for part in parts[:PROPOSING_REQUESTS]]


def propose(ask: Callable[[Prompt], str], parts: Sequence[list[str]], language: str) -> list[str]:
    """Return names of problems in `language`, the commonest first. `ask` sends a prompt to the language model.

    Each of the `parts` is the clauses of one request. The run stops if most of those fail, or if the merging does.
    """
    most = _MOST_IN_A_PART if len(parts) > 1 else MOST_PROPOSED

    def list_problems(clauses: list[str]) -> list[str]:
        return parse_names(ask(proposing_prompt(clauses, language, most)), most)

    def merge(lists: list[list[str]]) -> list[str]:
        return parse_names(ask(merging_prompt(lists, language, MOST_PROPOSED)), MOST_PROPOSED)

    def propose_for(number: int) -> tuple[int, list[str]]:
        """The part's number comes back too, as requests finish in any order."""
        return number, _retried_with_less(list_problems, parts[number])

    with side_by_side(propose_for, range(len(parts))) as outcomes:
        finished = list(outcomes)
    failures = [outcome for outcome in finished if isinstance(outcome, NoAnswerError)]
    answered = sorted(outcome for outcome in finished if isinstance(outcome, tuple))
    lists = [names for _, names in answered if names]
    try:
        if len(failures) > len(parts) / 2:
            raise failures[0]
        if len(lists) < 2:
            return lists[0] if lists else []
        return _retried_with_less(merge, lists)
    except NoAnswerError as error:
        raise UserError(
            f"The language model proposed no problems, as {error}.\nTry a larger --llm_model, or give --problems."
        ) from None


def _retried_with_less(send: Callable[[list], list[str]], material: list) -> list[str]:
    """Each further attempt has half the material, in case the request was too long."""
    for _ in range(_ATTEMPTS - 1):
        try:
            return send(material)
        except NoAnswerError:
            material = material[: math.ceil(len(material) / 2)]
    return send(material)
