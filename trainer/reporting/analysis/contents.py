"""Everything that the page shows, worked out section by section.

The ledger is the table of all reviews without their text, and `Mentions` is what their texts say, in numbers. A part
that the data or the model cannot give is a `LeftOut`, which has the reason to show.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

from schemas.cli import say
from schemas.dataset import AspectWords, Dataset
from schemas.memory import release_memory
from trainer.folder.reading import ModelFolder
from trainer.inference import TrainedModel
from trainer.labelling.quotes import Quotes
from trainer.labelling.stored import DatasetSentences
from trainer.reporting.analysis.attention import AttentionByAuthor, attention_by_author
from trainer.reporting.analysis.breakdown import Breakdown, breakdowns
from trainer.reporting.analysis.changes import Timeline
from trainer.reporting.analysis.contradictions import Contradictions
from trainer.reporting.analysis.copies import Copies
from trainer.reporting.analysis.costs import Ranking, unhappy
from trainer.reporting.analysis.finding import Finding
from trainer.reporting.analysis.held_out import HeldOut
from trainer.reporting.analysis.ledger import Ledger
from trainer.reporting.analysis.left_out import LeftOut
from trainer.reporting.analysis.leniency import Leniency
from trainer.reporting.analysis.mentions import Mentions
from trainer.reporting.analysis.praise import praise_findings
from trainer.reporting.analysis.priorities import Priorities, priorities
from trainer.reporting.analysis.problem_trust import ProblemTrust
from trainer.reporting.analysis.reading import read_sentences
from trainer.reporting.analysis.samples import Explainer, Sample
from trainer.reporting.analysis.shards import Shards
from trainer.reporting.analysis.trust import Trust
from trainer.reporting.analysis.user_map import UserMap, user_map
from trainer.reporting.analysis.vocabulary import Vocabulary
from trainer.reporting.analysis.word_kinds import WordKinds
from trainer.reporting.analysis.words import Words, divisive_words

LEAST_COVERAGE = 0.2  # Where fewer reviews name an aspect, the aspects are not what the reviews are about.


@dataclass(frozen=True)
class Answers:
    """What to fix, what changed and where. They need only the reviews' columns and their summed sentence rows."""

    ledger: Ledger
    mentions: Mentions
    problems: Ranking
    complaints: Ranking  # Of topics, as is the next.
    praise: Ranking
    timeline: Timeline | LeftOut
    tables: list[Breakdown]  # The items, then each kept column.
    leniency: Leniency | LeftOut

    @classmethod
    def of(cls, ledger: Ledger, mentions: Mentions) -> Self:
        problems, complaints = Ranking.of_problems(ledger, mentions), Ranking.of_complaints(ledger, mentions)
        leniency = Leniency.fit(ledger)
        # How far above others each review's author rates. NaN leaves the tables' corrected means blank.
        leniency_by_review = math.nan if isinstance(leniency, LeftOut) else leniency.reviews
        return cls(
            ledger=ledger,
            mentions=mentions,
            problems=problems,
            complaints=complaints,
            tables=breakdowns(ledger, mentions, rankings=(complaints, problems), leniency=leniency_by_review),
            praise=Ranking.of_praise(ledger, mentions),
            timeline=Timeline.of(ledger, mentions),
            leniency=leniency,
        )

    @property
    def is_covered(self) -> bool:
        """Whether enough reviews name a topic for a ranking of the topics to mean something."""
        return self.mentions.coverage >= LEAST_COVERAGE


@dataclass(frozen=True)
class ModelChecks:
    """The parts that need a model which was trained on these very reviews."""

    held: HeldOut | LeftOut  # Its predictions for held-out reviews.
    trust: Trust | LeftOut  # Its accuracy on those.
    samples: list[Sample]
    misses: list[Sample] | LeftOut
    attention: AttentionByAuthor | LeftOut | None  # None for a model without attention.
    user_map: UserMap | LeftOut


@dataclass(frozen=True)
class Contents:
    dataset: Dataset
    model_name: str
    tone: dict[str, Any]  # The model's record of where its tones came from.
    keywords: dict[str, AspectWords]
    answers: Answers
    praised: list[Finding]  # They are in reviewers' words, so a redacted report has none.
    contradictions: Contradictions | None  # The reviews whose stars go against their words.
    priorities: Priorities | LeftOut  # The topics that reviewers care about most.
    words: Words | LeftOut  # Those that harsh and generous reviewers use differently.
    checks: ModelChecks | None
    copies: Copies
    problem_trust: ProblemTrust | LeftOut

    @classmethod
    def work_out(
        cls, dataset: Dataset, folder: ModelFolder, sentences: DatasetSentences, *, redact: bool, is_trained_on: bool
    ) -> Self:
        """Read the dataset's sentence rows, and run every analysis that the data and the model in `folder` allow.

        With `redact`, topics and problems get names that are safe to share, and no quotes are gathered. Only if the
        model `is_trained_on` this dataset is its accuracy checked.
        """
        shards = Shards(dataset)
        ledger, vocabulary = shards.ledger(), Vocabulary(shards)
        say(f"summing the sentences of {len(shards):,} reviews")
        mentions, sample = read_sentences(shards, sentences, vocabulary, folder.problem_names)
        word_kinds = WordKinds(  # It tells concrete words from vague ones, by their use in this sample of clauses.
            vocabulary, texts=sample.rows["text"].combine_chunks(), reviews=sample.rows["review"].to_numpy()
        )
        quotes = Quotes.of(folder)  # What the model records of its problems' names, which may be reviewers' words.
        mentions = _with_poor_names_flagged(mentions, dataset, word_kinds, quotes)
        keywords = dataset.keywords
        if redact:
            keywords = vocabulary.without_names()
            renamed_problems = replace(mentions.problems, names=quotes.names_to_share(folder.problem_names))
            mentions = replace(mentions, aspect_names=list(keywords), problems=renamed_problems)

        release_memory()  # The parts of the sums, which are joined now.
        answers = Answers.of(ledger, mentions)
        release_memory()
        leniency = answers.leniency
        words: Words | LeftOut
        if isinstance(leniency, LeftOut):
            words = leniency
        else:
            words = divisive_words(ledger, leniency, vocabulary, redact=redact)

        checks, contradictions, checked_model = None, None, None
        if folder.scale and ledger.is_rated.any():  # The model predicts ratings, and there are some to compare.
            trained = TrainedModel.load(folder.path)
            release_memory()  # Reading a large history takes half as much again as holding it.
            contradictions = Contradictions.of(
                ledger, mentions, shards, trained, is_trained_on=is_trained_on, quoting=not redact
            )
            if is_trained_on and len(shards.rows("train")):
                checks = _check_model(trained, folder, shards, sentences, answers, words)
                checked_model = trained.model
        return cls(
            dataset=dataset,
            model_name=folder.training.model,
            tone=folder.tone,
            keywords=keywords,
            answers=answers,
            praised=[] if redact else list(praise_findings(sample, word_kinds, unhappy(ledger, mentions))),
            contradictions=contradictions,
            priorities=priorities(ledger, shards, mentions, checked_model),
            words=words,
            checks=checks,
            copies=Copies.of(dataset, quoting=not redact),
            problem_trust=ProblemTrust.of(folder, is_trained_on=is_trained_on),
        )


def _with_poor_names_flagged(mentions: Mentions, dataset: Dataset, kinds: WordKinds, quotes: Quotes) -> Mentions:
    """Flag the topics whose names are vague, and the problems whose names fit few of their clauses.

    Neither makes a finding.
    """
    if dataset.aspects.get("chosen_by") == "discovery":  # Other topics were named by a person.
        vague = (topic for topic, name in enumerate(mentions.aspect_names) if kinds.is_vague_topic(name))
        mentions = replace(mentions, vague_topics=frozenset(vague))
    loose = (number for number, name in enumerate(mentions.problems.names) if name in quotes.loose_names)
    return replace(mentions, loose_problems=frozenset(loose))


def _check_model(
    trained: TrainedModel,
    folder: ModelFolder,
    shards: Shards,
    sentences: DatasetSentences,
    answers: Answers,
    words: Words | LeftOut,
) -> ModelChecks:
    """Measure the model on its held-out reviews, and gather the examples that explain its predictions."""
    say("checking the model")
    ledger = answers.ledger
    held = HeldOut.of(ledger, shards, trained, folder)
    release_memory()
    explainer = Explainer(ledger, shards, trained, held, sentences.rows, answers.mentions.aspect_names)
    attends = trained.model.has_word_attention
    return ModelChecks(
        held=held,
        trust=held if isinstance(held, LeftOut) else Trust.of(ledger, shards, held),
        samples=explainer.samples(),
        misses=explainer.misses(),
        attention=attention_by_author(ledger, shards, trained, answers.leniency, words) if attends else None,
        user_map=user_map(ledger, shards, trained),
    )
