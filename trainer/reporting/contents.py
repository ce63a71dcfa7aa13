"""Everything that the page shows, worked out section by section."""

from dataclasses import dataclass
from typing import Self

from schemas.cli import say
from schemas.dataset import Dataset
from trainer.inference import TrainedModel
from trainer.model_folder import ModelFolder
from trainer.reporting.attention import AttentionByAuthor, attention_by_author
from trainer.reporting.held_out import HeldOut
from trainer.reporting.items import ItemTable
from trainer.reporting.ledger import Ledger, LeftOut
from trainer.reporting.leniency import Judges, Leniency
from trainer.reporting.listing import Listing
from trainer.reporting.mentions import Mentions
from trainer.reporting.priorities import Priorities, priorities
from trainer.reporting.samples import Explainer, Sample
from trainer.reporting.sentences import sentence_scorer
from trainer.reporting.settings import ReportSettings
from trainer.reporting.trends import Trends, aspect_trends
from trainer.reporting.trust import Trust
from trainer.reporting.user_map import UserMap, user_map
from trainer.reporting.words import Words, divisive_words


@dataclass(frozen=True)
class Contents:
    ledger: Ledger
    trained: TrainedModel
    # What is wrong where.
    table: ItemTable
    listing: Listing
    trends: Trends | LeftOut
    # How reviewers judge.
    judges: Judges | LeftOut
    priorities: Priorities | LeftOut
    words: Words | LeftOut
    user_map: UserMap | LeftOut
    # Why this rating.
    held: HeldOut | LeftOut
    samples: list[Sample]
    misses: list[Sample] | LeftOut
    attention: AttentionByAuthor | LeftOut | None  # None for a model without attention.
    # How far to trust it.
    trust: Trust | LeftOut

    @classmethod
    def work_out(cls, dataset: Dataset, folder: ModelFolder, settings: ReportSettings) -> Self:
        ledger, trained = Ledger(dataset), TrainedModel.load(folder.path)
        say(f"scoring the sentences of {ledger.text_count:,} reviews")
        scorer = sentence_scorer(trained, dataset)
        mentions, leniency = Mentions.collect(ledger, scorer), Leniency.fit(ledger)
        table = ItemTable.of(ledger, mentions, None if isinstance(leniency, LeftOut) else leniency.reviews)
        say("comparing reviewers, and checking the model")
        words = leniency if isinstance(leniency, LeftOut) else divisive_words(ledger, leniency, scorer)
        held = HeldOut.of(ledger, trained, folder)
        explainer = Explainer(ledger, trained, held, scorer, mentions.stretch)
        return cls(
            ledger,
            trained,
            table,
            Listing.of(ledger, table, mentions, quoting=not settings.redact),
            aspect_trends(ledger, mentions),
            leniency if isinstance(leniency, LeftOut) else Judges.of(ledger, leniency),
            priorities(ledger, mentions, trained.model),
            words,
            user_map(ledger, trained),
            held,
            explainer.samples(),
            explainer.misses(),
            attention_by_author(ledger, trained, leniency, words) if trained.model.has_word_attention else None,
            held if isinstance(held, LeftOut) else Trust.of(ledger, held),
        )
