"""A language model's labelling of one dataset: the answers that are stored, and the requests for those that are not.

A *reading* is its labels of one review, in terms of today's problems. `reworded` pairs the old and new names of
problems that the user has only put in other words, as `find_reworded` gives them.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from schemas.cli import say
from schemas.dataset import Dataset
from schemas.overlap import Sketch, is_mostly_earlier
from trainer.llm.cost import describe_cost
from trainer.llm.labels import Reading, readings_of
from trainer.llm.lists import SentLists
from trainer.llm.prompts import Prompt, clause_tokens
from trainer.llm.proposing import choose_clauses, propose
from trainer.llm.reading import Reader
from trainer.llm.reviews import Draw, Review
from trainer.llm.settings import LlmSettings
from trainer.llm.store import PROPOSAL_FILE, AnswerStore
from trainer.opinions.embedder import Embedder
from trainer.opinions.problem_file import Problem

_REVIEWS_TO_PROPOSE_FROM = 3_000  # At most. Only some of their complaints are sent.


class Survey:
    """Without `settings` it sends nothing, and goes by what is stored."""

    def __init__(self, store: AnswerStore, dataset: Dataset, settings: LlmSettings | None) -> None:
        self._store, self._dataset, self._settings = store, dataset, settings
        self._is_announced = False
        self.sent_lists = SentLists.read(store)
        # The stored model and sample size. They stay on record until the new ones have been read for, so that a model
        # that fails does not take the place of one that worked.
        self._last_working = (self.sent_lists.model, self.sent_lists.sample_size) if store.digest else None
        if settings:
            self.sent_lists.model, self.sent_lists.sample_size = settings.model, settings.reviews

    @cached_property
    def draw(self) -> Draw:
        """The random sample of reviews to be labelled, and the others that were read before."""
        answered = {answer.text_key for answer in self._store.answers()}
        return Draw.of(self._dataset, self.sent_lists.sample_size, answered)

    def proposal(self, embedder: Embedder, sketch: Sketch, replacing: str | None) -> list[Problem]:
        """Return the problems that the language model proposes, as bare names. There may be none.

        A stored proposal is used again where it still serves. Otherwise the model is asked, if there are settings.
        `sketch` identifies the reviews. `replacing` names the run whose problems the new ones are to take the place of,
        if a language model read for those.
        """
        if (stored_names := self._reusable_proposal(sketch, replacing)) is not None:
            return list(map(Problem, stored_names))
        if not self._settings:
            return []

        sample = self.draw.sample[:_REVIEWS_TO_PROPOSE_FROM]
        texts = list(dict.fromkeys(text for review in sample for text in review.shown))
        parts = choose_clauses(texts, embedder.kinds.states_problem(embedder.embed(texts)))
        ask = self._connect(self.draw.sample, problems=None)
        names = propose(ask, parts, language=self._dataset.languages[0])
        if not names:
            say(f"warning: {self._settings.model} proposed no problems, so they are looked for without it.")
            return []

        # The names may echo the clauses that were sent. So their authors are stored too, for an erasure.
        sent = {text for part in parts for text in part}
        authors = {review.user_id for review in sample if review.user_id and not sent.isdisjoint(review.shown)}
        origin = {"model": self.sent_lists.model, "replacing": replacing, "reviews": sketch}
        self._store.write_json(PROPOSAL_FILE, {"names": names, "authors": sorted(authors), **origin})
        return list(map(Problem, names))

    def _reusable_proposal(self, sketch: Sketch, replacing: str | None) -> list[str] | None:
        """Return the stored names, if this model proposed them, for much the same reviews, in an unfinished run."""
        stored = self._store.read_json(PROPOSAL_FILE)
        if not stored or stored["model"] != self.sent_lists.model:
            return None
        if replacing is not None and replacing != stored["replacing"]:  # A run has finished since it was made.
            return None
        return list(stored["names"]) if is_mostly_earlier(sketch, stored["reviews"]) else None

    def read(self, problems: Sequence[Problem], reworded: Mapping[str, str]) -> tuple[list[Reading], list[Reading]]:
        """Send the sample's reviews that lack an answer about any of the problems, and return `stored_readings`."""
        sample, _ = self.stored_readings(problems, reworded)
        wanted = [reading.review for reading in sample if not reading.is_asked.all()]
        if self._settings and wanted:
            ask, list_id = self._connect(wanted, problems), self.sent_lists.add(problems)
            self._save_lists()
            Reader(ask, self._store, problems, list_id).read(wanted, len(sample))
            self._store.compact()
        self._last_working = None  # The present model and sample size have worked, so they go on record.
        return self.stored_readings(problems, reworded)

    def stored_readings(
        self, problems: Sequence[Problem], reworded: Mapping[str, str]
    ) -> tuple[list[Reading], list[Reading]]:
        """Return the readings of the sample, and those of the other reviews that were ever read. Nothing is sent."""
        # Which of today's problems each entry of a sent list has become. That updates the lists, so they are saved.
        places = self.sent_lists.follow(problems, reworded)
        self._save_lists()
        readings = readings_of([*self.draw.sample, *self.draw.read_before], self._store.answers(), places, problems)
        return readings[: len(self.draw.sample)], readings[len(self.draw.sample) :]

    def _save_lists(self) -> None:
        """Store the lists of problems that were sent, with the model and sample size whose answers are to count."""
        model, sample_size = self._last_working or (self.sent_lists.model, self.sent_lists.sample_size)
        replace(self.sent_lists, model=model, sample_size=sample_size).write(self._store)

    def _connect(self, reviews: Sequence[Review], problems: Sequence[Problem] | None) -> Callable[[Prompt], str]:
        """Return the function that sends a prompt. The first time, tell the user what these reviews will cost.

        `problems` are None where they are yet to be proposed.
        """
        from trainer.llm.client import connect  # Late, as stored answers need no client.

        assert self._settings
        if not self._is_announced:
            sizes = {review.key: sum(map(clause_tokens, review.shown)) for review in reviews}
            say(f"Sending {describe_cost(self._settings, list(sizes.values()), problems, proposes=problems is None)}.")
            self._is_announced = True
        return connect(self._settings).ask
