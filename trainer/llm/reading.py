"""Having a language model label reviews. Those that get no answer are sent again, in rounds of smaller requests."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from tqdm import tqdm

from schemas.cli import say
from schemas.errors import UserError
from trainer.llm.parallel import side_by_side
from trainer.llm.parsing import NoAnswerError, parse_labels
from trainer.llm.prompts import REVIEWS_A_REQUEST, TEXT_TOKENS, Prompt, batches, clause_tokens, labelling_prompt
from trainer.llm.reviews import Review
from trainer.llm.store import Answer, AnswerStore
from trainer.opinions.problem_file import Problem

MOST_UNREAD = 0.05  # Of the sample. With more, those that were read could not pass for a random sample.
# The most tokens and the most reviews of a request, in each round. The last two ask about one review at a time.
_ROUNDS = ((TEXT_TOKENS, REVIEWS_A_REQUEST), (TEXT_TOKENS // 4, REVIEWS_A_REQUEST // 4), (0, 1), (0, 1))
_FAILURES_IN_A_ROW = 8  # Then the rest of a round would fail too.


class Reader:
    def __init__(
        self, ask: Callable[[Prompt], str], store: AnswerStore, problems: Sequence[Problem], list_id: str
    ) -> None:
        """`ask` sends a prompt. `list_id` stands for the `problems` in the answers that are stored."""
        self._ask, self._store, self._problems, self._list_id = ask, store, problems, list_id
        self._unread: dict[int, list[Review]] = defaultdict(list)  # By key, so that a text is sent once.
        self._causes: Counter[str] = Counter()  # Of failed requests.

    def read(self, reviews: Sequence[Review], sample_size: int) -> None:
        """Have the reviews labelled, and store each answer as it comes.

        They are those of a sample of `sample_size` that lack an answer. The run stops if too many stay unread.
        """
        for review in reviews:
            self._unread[review.key].append(review)
        allowed = int(MOST_UNREAD * sample_size)
        with tqdm(total=len(reviews), desc="language model", unit=" reviews", mininterval=1) as progress:
            for number, (most_tokens, most_reviews) in enumerate(_ROUNDS, 1):
                # The last round gives up only once more reviews have failed than may stay unread.
                patience = max(allowed + 1, _FAILURES_IN_A_ROW) if number == len(_ROUNDS) else _FAILURES_IN_A_ROW
                self._round(most_tokens, most_reviews, patience, progress)
        if unread := sum(map(len, self._unread.values())):
            cause = self._causes.most_common(1)[0][0]
            fault = (
                f"{unread:,} of the {sample_size:,} reviews got no answer from the language model, mostly as {cause}."
            )
            if unread > allowed:
                raise UserError(f"{fault}\nThe other answers are kept. Run again, or try a larger --llm_model.")
            say(f"warning: {fault} They count as unread, and the classifier labels them.")

    def _round(self, most_tokens: int, most_reviews: int, patience: int, progress: tqdm) -> None:
        """Send all unread reviews, in requests of at most this size. Give up after `patience` failures in a row."""
        reviews = [same_text[0] for same_text in self._unread.values()]
        sizes = [sum(map(clause_tokens, review.shown)) for review in reviews]
        jobs = [[reviews[place] for place in batch] for batch in batches(sizes, most_tokens, most_reviews)]
        failures = 0
        with side_by_side(self._send, jobs) as outcomes:
            for outcome in outcomes:
                if isinstance(outcome, NoAnswerError):
                    self._causes[str(outcome)] += 1
                    failures += 1
                else:
                    progress.update(outcome)
                    failures = 0
                if failures >= patience:
                    break

    def _send(self, reviews: list[Review]) -> int:
        """Send one request, and store its answers for every review with the same text. Return how many those are."""
        shown = [review.shown for review in reviews]  # Of each, the clauses that fit a request.
        text = self._ask(labelling_prompt(self._problems, shown))
        clause_counts = [len(clauses) for clauses in shown]
        answers = []
        for review, labels in zip(reviews, parse_labels(text, clause_counts, len(self._problems)), strict=True):
            if labels is None:  # It got no valid answer, and stays unread.
                continue
            clauses, problems = [clause for clause, _ in labels], [problem for _, problem in labels]
            for alike in self._unread.pop(review.key):
                answers.append(Answer(alike.user_id, alike.text_key, alike.key, self._list_id, clauses, problems))
        if not answers:
            raise NoAnswerError("the answer left them out, or had numbers that were not offered")
        self._store.add(answers)
        return len(answers)
