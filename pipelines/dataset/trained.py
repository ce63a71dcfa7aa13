"""A dataset of new reviews, for `run --trained`: nothing is fitted, and a model's artefacts are applied instead."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import apache_beam as beam
import pyarrow as pa

from pipelines.aspects.keywords import Keywords
from pipelines.core.hints import PCollections
from pipelines.core.staging import stage, staged
from pipelines.text.analysis import TextRules
from schemas import storage
from schemas.dataset import ASPECTS_FILE, SPLITTER_FILE, Fitted
from schemas.folder import File
from schemas.output import Output


class _Aspects(NamedTuple):
    """Stands in for the Expansion that fitting the topics would give."""

    keywords: Keywords
    seeds: None = None  # They are the model's, and not to be edited here.


@dataclass
class ReuseFitted(beam.PTransform):
    """Tables of word counts -> what the fitting steps give: (the token count, aspects, lexicon, artefacts' Files)."""

    output: Output
    text_rules: TextRules
    artefacts: list[File]

    @classmethod
    def stage(cls, model: Fitted, output: Output) -> Self:
        """Copy the model's artefacts into the run's folder, so the model may change while workers run."""
        vocabulary = {name: model.vocabulary[name] for name in model.vocabulary.column_names}
        stage(output, "fitted", "vocabulary", pa.table(vocabulary | {"language": model.token_languages}))
        stage(output, "fitted", "lexicon", model.lexicon)
        contents = {name: model.read_bytes(name) for name in model.artefacts}
        for name in contents.keys() & {ASPECTS_FILE, SPLITTER_FILE}:
            storage.write_bytes(output.scratch(name), contents[name])
        return cls(output, TextRules.of(model), [output.add_bytes(name, data) for name, data in contents.items()])

    def expand(self, words: beam.PCollection) -> PCollections:
        counts = words | "CountTokens" >> beam.Map(lambda table: int(table["count"].to_numpy().sum()))
        tokens = counts | beam.CombineGlobally(sum)
        # `tokens` has one element, so each of these loads its artefact once, on a worker.
        aspects = tokens | "Aspects" >> beam.Map(_aspects, self.output)
        lexicon = tokens | "Lexicon" >> beam.Map(_lexicon, self.output)
        return tokens, aspects, lexicon, words.pipeline | "Artefacts" >> beam.Create(self.artefacts, reshuffle=False)


def _aspects(_: int, output: Output) -> Any:
    return _Aspects(Keywords.from_json(json.loads(storage.read_bytes(output.scratch(ASPECTS_FILE)))))


def _lexicon(_: int, output: Output) -> pa.Table:
    return staged(output, "fitted", "lexicon")
