"""The preprocessing graph: select, analyse, mark copies, fit on train, apply to every split, publish."""

from collections.abc import Sequence
from typing import Any

import apache_beam as beam

from pipelines.aspects.earlier import EarlierTopics
from pipelines.aspects.transforms import FitAspects
from pipelines.copies.transforms import MarkCopies
from pipelines.core.counting import AddAll
from pipelines.dataset.publishing import Publish, WriteArtefacts
from pipelines.dataset.reviews import WriteReviews
from pipelines.dataset.settings import DatasetSettings
from pipelines.dataset.trained import ReuseFitted
from pipelines.dataset.words import CountWords
from pipelines.ingest.placeholders.search import Search
from pipelines.ingest.tasks import Tasks
from pipelines.profiles.counts import item_profiles, user_profiles
from pipelines.profiles.transforms import FitLexicon, WriteProfiles
from pipelines.selection.transforms import SelectReviews
from pipelines.text.transforms import AnalyseText, FitLanguage, FitVocabulary
from schemas.folder import File
from schemas.output import Output
from schemas.scale import RatingScale


def build_graph(
    pipeline: beam.Pipeline,
    output: Output,
    tasks: Tasks,
    settings: DatasetSettings,
    details: dict[str, Any],
    reused: ReuseFitted | None = None,
    staged_files: Sequence[File] = (),
    earlier_topics: EarlierTopics | None = None,
) -> None:
    """Add the whole of preprocessing to `pipeline`.

    tasks           the pieces of the input to read
    details         the entries of the manifest that are known before the run
    reused          a model's artefacts, which replace the fitting
    staged_files    files that are already written, and only need listing in the manifest
    earlier_topics  those of the folder's last run, which are kept if the reviews are mostly the same
    """
    # Placeholders are stand-ins for a missing value. A model brings those of its training, so none are sought.
    search = Search() if reused else Search.of(settings.input)
    selected = pipeline | SelectReviews(output, tasks, settings.input, settings.selection, search)
    scale = selected["rules"] | "Scale" >> beam.Map(lambda rules: rules.scale).with_output_types(RatingScale)
    if reused:
        text_rules = pipeline | "TextRules" >> beam.Create([reused.text_rules], reshuffle=False)
    else:
        fit_language = FitLanguage(output, settings.language, drops_unticked=bool(settings.input.empty_texts))
        text_rules = (selected["chunks"], selected["rules"]) | fit_language
    # From here on, an element is the key that names a chunk's staged files.
    keys, text_tally = (selected["chunks"], selected["rules"], text_rules) | AnalyseText(output, settings.splitter)
    keys = keys | MarkCopies(output, tasks.buckets)
    words = keys | CountWords(output)

    if reused:
        train_tokens, aspects, lexicon, artefacts = words | reused
    else:
        train_tokens = (words, text_rules) | FitVocabulary(
            output, tasks.buckets, settings.min_count, settings.max_vocabulary
        )
        fit_aspects = FitAspects(output, settings.seeds, settings.expansion, settings.discovers, earlier_topics)
        aspects = (keys, train_tokens) | fit_aspects
        lexicon = train_tokens | FitLexicon(output, settings.lexicon)
        artefacts = (aspects, lexicon) | WriteArtefacts(output, settings.splitter)

    reviews = (keys, scale, aspects, lexicon) | WriteReviews(output)
    user_files, user_tally = (reviews["users"], scale) | WriteProfiles(output, "users", user_profiles, tasks.buckets)
    item_files, item_tally = (reviews["items"], scale) | WriteProfiles(output, "items", item_profiles, tasks.buckets)

    tallies = selected["tally"], text_tally, reviews["tally"], user_tally, item_tally
    results = {
        "tally": tallies | "Tally" >> AddAll(),
        "coverage": (reviews["coverage"],) | "Coverage" >> AddAll(),
        "copies": (reviews["copies"],) | "Copies" >> AddAll(),
        "aspects": aspects,
        "scale": scale,
        "train_tokens": train_tokens,
        "unread_files": selected["unread"],
        "settled_files": selected["settled"],
        "review_files": reviews["files"],
        "user_files": user_files,
        "item_files": item_files,
        "artefact_files": artefacts,
    }
    _ = results | Publish(output, tasks.count, details, staged_files)
