"""The opinions of a MODEL: its embedder, its tone and its problems. They are fitted apart from the rating model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import pyarrow as pa

from schemas import storage
from schemas.cli import say
from schemas.dataset import Dataset
from schemas.digests import checksum
from schemas.errors import UserError
from schemas.folder import MODEL, File, find_manifest
from schemas.forgotten import ForgottenUsers
from schemas.overlap import Sketch, sketch_dataset
from schemas.stages import FORGOTTEN_INPUT, Recipe, code_version, path_digest
from trainer.data.fingerprint import fingerprint
from trainer.folder.reading import ENCODED_FILE, OPINIONS, PROBLEMS_FILE, QUOTES_FILE, SAMPLE_FILE, ModelFolder
from trainer.folder.writing import Opinions
from trainer.labelling import problems
from trainer.labelling.embeddings import (
    Embedded,
    embed_pool,
    encoded_table,
    find_encoder,
    recall,
    release_encoder,
    sample_table,
)
from trainer.labelling.new_problems import ARRIVALS_FILE, BASELINE_FILE, RecentReviews
from trainer.labelling.pool import DatasetPool, quick_tone
from trainer.labelling.problem_list import ProblemList, digest_of, read_if_there
from trainer.labelling.quotes import Quotes
from trainer.labelling.settings import OpinionSettings
from trainer.labelling.with_llm import LlmSettling
from trainer.llm.store import AnswerStore
from trainer.llm.survey import Survey
from trainer.novelty.reading import ReviewReader
from trainer.opinions.classifier import ProblemClassifier
from trainer.opinions.encoder import Encoder
from trainer.opinions.problem_file import Problem, parse_problems
from trainer.tone.classifier import Classifier
from trainer.tone.clauses import Clauses
from trainer.tone.fitting import describe, fit_tone
from trainer.tone.model import QuickTone

_NO_ENCODER = "Problems were not looked for, as {}. Topics are counted instead, and tone is less accurate."
_WHY_NONE = {"none": "the run had no sentence encoder", "auto": "the sentence encoder could not be downloaded"}


def opinions_recipe(path: str, dataset: Dataset, settings: OpinionSettings, files: dict[str, str | None]) -> Recipe:
    """`files` are the digests of the problems' files. Leaving out --llm changes nothing, as the answers stay."""
    inputs = {"the dataset": fingerprint(dataset), "the language model's answers": AnswerStore(path).digest, **files}
    inputs[FORGOTTEN_INPUT] = dataset.forgotten.digest
    if digest := path_digest(settings.embedding):
        inputs["the folder of --embedding"] = digest
    of_llm = {"llm_model": settings.llm.model, "llm_reviews": settings.llm.reviews} if settings.llm else {}
    return Recipe({"embedding": settings.embedding, **of_llm}, inputs, code_version("trainer"))


def check_early(path: str, settings: OpinionSettings, *, overwrite: bool) -> None:
    """A mistake in a file of problems, or in an encoder's name, is better found before training than after it."""
    ProblemList.find(path, settings.problems, overwrite=overwrite)
    if settings.embedding != "auto":
        find_encoder(settings.embedding)
    check_llm(path, settings)


def check_llm(path: str, settings: OpinionSettings) -> None:
    """Of the server, and of the encoder that is to learn from it. No review is sent."""
    if settings.llm:
        from trainer.llm.client import connect  # Late, as it needs an extra.

        connect(settings.llm)
        _find_encoder(settings, ModelFolder(path) if find_manifest(path, MODEL) else None)


def _find_encoder(settings: OpinionSettings, earlier: ModelFolder | None) -> Encoder | None:
    encoder = find_encoder(settings.embedding, earlier)
    if settings.llm and not encoder:
        raise UserError("--llm needs the sentence encoder. Try again, or give --embedding a folder that holds one.")
    return encoder


@dataclass(frozen=True)
class OpinionFit:
    path: str
    dataset: Dataset
    settings: OpinionSettings
    listed: ProblemList
    earlier: ModelFolder | None  # The model that is in the folder.
    forgotten: ForgottenUsers

    @classmethod
    def in_folder(
        cls, path: str, dataset: Dataset, settings: OpinionSettings, forgotten: ForgottenUsers, *, overwrite: bool
    ) -> Self:
        earlier = ModelFolder(path) if find_manifest(path, MODEL) else None
        listed = ProblemList.find(path, settings.problems, overwrite=overwrite)
        return cls(path, dataset, settings, listed, earlier, forgotten)

    def run(self, classifier: Callable[[], Classifier] | None, *, is_named: bool, learns_tone: bool) -> Opinions:
        """`classifier` loads the rating model's own. It reads clauses if it `is_named`, or if nothing else can."""
        encoder, embedded = _find_encoder(self.settings, self.earlier), None
        AnswerStore(self.path).erase(self.forgotten)
        opinions = Opinions(opinions_recipe(self.path, self.dataset, self.settings, self.listed.inputs))
        if encoder:
            drawn = DatasetPool.draw(self.dataset)
            embedded = embed_pool(drawn, self.settings.embedding, encoder, self.earlier)
        reader = classifier() if classifier and (is_named or not encoder) else None
        embedder = embedded.embedder if embedded else None
        tone = fit_tone(self.dataset, embedder=embedder, classifier=reader, learns=learns_tone)
        say(describe(tone.config))
        if embedded:
            quick = quick_tone(tone, embedded.embedder)
            tones = quick.of(drawn.reviews, drawn.clauses, embedded.kinds)
            sample = replace(embedded.sample, tones=tones[embedded.sample.rows])
            self._add_problems(opinions, drawn, replace(embedded, sample=sample), quick)
            if embedded.embedder is not encoder:  # Its student reads from here on.
                release_encoder()
        else:
            self._keep_problems(opinions)
        opinions.contents |= tone.files
        opinions.details |= {"tone": tone.config, "problems_edited": self.listed.is_users}
        return self._sparing_edits(opinions)

    def _add_problems(self, opinions: Opinions, drawn: DatasetPool, embedded: Embedded, tone: QuickTone) -> None:
        reviews, before = sketch_dataset(self.dataset), self.earlier.manifest if self.earlier else {}
        quotes, listed = self._quotes(), self.listed.kept(reviews, before.get("review_sketch", []))
        kept = quotes.cleared(listed or [])
        recent = RecentReviews.of(self.dataset, self.dataset.names("reviews"), self.earlier)
        settled = self._settle_with_llm(None if listed is None else kept, embedded, quotes, reviews)
        if settled is None:
            has_new_reviews = recent.has_arrivals or reviews != before.get("review_sketch")
            discovers = listed is None or (has_new_reviews and not self.listed.is_given)
            coverage = problems.Coverage.of(None if listed is None else self.earlier)
            settled = problems.settle(kept, drawn, embedded, quotes, coverage, discovers=discovers)
        elif settled.new:  # The language model's take the place of any that were found without it.
            listed, kept = None, []
        # The encoder is kept beside a student too, for the search for new problems.
        stored = {**embedded.encoder.files(), **embedded.embedder.files(), **settled.classifier.files()}
        opinions.contents |= {f"{OPINIONS}/{name}": data for name, data in stored.items()}
        opinions.contents |= {
            **settled.files,
            **self._search_files(recent, embedded, settled.classifier, tone),
            PROBLEMS_FILE: self.listed.extended(kept, settled.new),
            QUOTES_FILE: settled.quotes.traced([*kept, *settled.new], self.dataset).to_bytes(),
            SAMPLE_FILE: sample_table(drawn, embedded.sample).append_column(
                problems.HAD_PROBLEM, pa.array(settled.had_problem)
            ),
        }
        opinions.details |= {"embedding": embedded.record, "review_sketch": reviews, "problems_warning": None}
        found = f"{len(settled.new):,} found" if listed is None else f"{len(kept):,} kept, {len(settled.new):,} new"
        say(f"Problems: {found}. To rename, merge, delete or add one, edit {self.listed.path} and run again.")

    def _search_files(
        self, recent: RecentReviews, embedded: Embedded, classifier: ProblemClassifier, tone: QuickTone
    ) -> dict[str, pa.Table | bytes]:
        compared, is_baseline = recent.draw()
        clauses = Clauses.of(compared, self.dataset.languages)
        recall(embedded.encoder, self.settings.embedding, clauses.texts.to_pylist(), self.earlier)
        reader = ReviewReader(embedded.embedder, embedded.encoder, classifier, tone)
        read = reader.read(compared, clauses)
        return {
            BASELINE_FILE: read.fingerprints.table().filter(is_baseline),
            ENCODED_FILE: encoded_table(read, embedded),
            ARRIVALS_FILE: recent.arrivals.to_bytes(),
        }

    def _settle_with_llm(
        self, kept: list[Problem] | None, embedded: Embedded, quotes: Quotes, reviews: Sketch
    ) -> problems.Settled | None:
        store = AnswerStore(self.path)
        if not (self.settings.llm or store.digest):
            return None
        survey = Survey(store, self.dataset, self.settings.llm)
        if kept and not (self.listed.is_users or self.listed.is_given or survey.offers.include_any(kept)):
            kept = None
        return LlmSettling(survey, self.dataset, embedded, self.earlier).settle(kept, quotes, reviews)

    def _keep_problems(self, opinions: Opinions) -> None:
        """They wait for a run that has the encoder."""
        if self.listed.data is not None:
            opinions.contents |= {PROBLEMS_FILE: self.listed.data, QUOTES_FILE: self._quotes().to_bytes()}
        reviews = self.earlier.manifest["review_sketch"] if self.earlier else []
        warning = _NO_ENCODER.format(_WHY_NONE[self.settings.embedding])
        say(warning)
        opinions.details |= {"embedding": None, "review_sketch": reviews, "problems_warning": warning}

    def _quotes(self) -> Quotes:
        listed = parse_problems(self.listed.data or b"", self.listed.path)
        quotes = Quotes.kept_in(self.path) or Quotes.retraced(listed, self.dataset)
        return quotes.forgetting(self.forgotten)

    def _sparing_edits(self, opinions: Opinions) -> Opinions:
        """A file that was edited while this ran stays as it is, and the next run finds it changed."""
        written, present = opinions.contents.get(PROBLEMS_FILE), read_if_there(self.listed.path)
        assert not isinstance(written, pa.Table)
        is_listed = self.earlier is not None and PROBLEMS_FILE in self.earlier.files
        was_edited = digest_of(present) != self.listed.inputs[PROBLEMS_FILE]
        if present is not None and (was_edited or not is_listed):
            if written is not None and not was_edited:  # No commit replaces a file that the user put there.
                storage.write_bytes(self.listed.path, present := written)
            opinions.contents.pop(PROBLEMS_FILE, None)
            opinions.kept.append(File(PROBLEMS_FILE, None, len(present), checksum(present)))
        files = self.listed.inputs | {PROBLEMS_FILE: digest_of(written)}
        opinions.recipe = opinions_recipe(self.path, self.dataset, self.settings, files)
        return opinions
