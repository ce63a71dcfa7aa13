"""Fits the *opinions* of a MODEL: its embedder of clauses, its tone and its problems. They need no rating model.

The embedder is the sentence encoder or, on a large input, its small *student*. To *settle* the problems is to decide
their list, of kept and new ones, and to fit a classifier for it. `path` is the MODEL folder.

The *pool* is the clauses in which problems are looked for, and the *sample* is those that the encoder embedded.
*Quotes* record who wrote the problems' names and examples, for erasures. A *sketch* is a sample of the reviews' hashes,
by which two runs' inputs are compared.
"""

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
    """Return all that decides the opinions, by which a later run sees whether they are up to date.

    `files` are the digests of problems.toml and of the file of --problems. Leaving out --llm changes nothing, as the
    stored answers stay.
    """
    inputs = {"the dataset": fingerprint(dataset), "the language model's answers": AnswerStore(path).digest, **files}
    inputs[FORGOTTEN_INPUT] = dataset.forgotten.digest
    if digest := path_digest(settings.embedding):
        inputs["the folder of --embedding"] = digest
    llm_flags = {"llm_model": settings.llm.model, "llm_reviews": settings.llm.reviews} if settings.llm else {}
    return Recipe({"embedding": settings.embedding, **llm_flags}, inputs, code_version("trainer"))


def check_early(path: str, settings: OpinionSettings, *, overwrite: bool) -> None:
    """Check the problems files, a named encoder and --llm, so that a mistake stops the run before training."""
    ProblemList.find(path, settings.problems, overwrite=overwrite)
    if settings.embedding != "auto":
        find_encoder(settings.embedding)
    check_llm(path, settings)


def check_llm(path: str, settings: OpinionSettings) -> None:
    """With --llm, check that the server answers and that there is an encoder to learn from it. No review is sent."""
    if settings.llm:
        from trainer.llm.client import connect  # Late, as it needs an extra.

        connect(settings.llm)
        _find_encoder(settings, ModelFolder(path) if find_manifest(path, MODEL) else None)


def _find_encoder(settings: OpinionSettings, earlier: ModelFolder | None) -> Encoder | None:
    encoder = find_encoder(settings.embedding, earlier)
    if settings.llm and not encoder:
        raise UserError("--llm needs the sentence encoder. Try again, or give --embedding a folder that holds one.")
    return encoder


def _embedder_and_classifier_files(embedded: Embedded, classifier: ProblemClassifier) -> dict[str, bytes]:
    """The encoder is kept beside a student too, for the search for new problems."""
    files = {**embedded.encoder.files(), **embedded.embedder.files(), **classifier.files()}
    return {f"{OPINIONS}/{name}": data for name, data in files.items()}


@dataclass(frozen=True)
class OpinionFit:
    """One fit of the opinions of a dataset, for the model in `path`."""

    path: str
    dataset: Dataset
    settings: OpinionSettings
    listed: ProblemList  # The problems file, as it was when the fit began.
    earlier: ModelFolder | None  # The model that an earlier run left in the folder.
    forgotten: ForgottenUsers

    @classmethod
    def in_folder(
        cls, path: str, dataset: Dataset, settings: OpinionSettings, forgotten: ForgottenUsers, *, overwrite: bool
    ) -> Self:
        earlier = ModelFolder(path) if find_manifest(path, MODEL) else None
        listed = ProblemList.find(path, settings.problems, overwrite=overwrite)
        return cls(path, dataset, settings, listed, earlier, forgotten)

    def run(self, load_classifier: Callable[[], Classifier] | None, *, is_named: bool, learns_tone: bool) -> Opinions:
        """Embed the clauses, fit the tone, settle the problems, and return the files that are to be committed.

        `load_classifier` gives the rating model's pretrained sentiment classifier. That is a source of tone only if the
        user named it with --pretrained (`is_named`), or if there is no encoder. With `learns_tone`, word weights are
        learnt from the ratings too.
        """
        encoder, embedded = _find_encoder(self.settings, self.earlier), None
        AnswerStore(self.path).erase(self.forgotten)
        opinions = Opinions(opinions_recipe(self.path, self.dataset, self.settings, self.listed.inputs))
        if encoder:
            drawn = DatasetPool.draw(self.dataset)
            embedded = embed_pool(drawn, self.settings.embedding, encoder, self.earlier)

        classifier = load_classifier() if load_classifier and (is_named or not encoder) else None
        embedder = embedded.embedder if embedded else None
        tone = fit_tone(self.dataset, embedder=embedder, classifier=classifier, learns=learns_tone)
        say(describe(tone.config))

        if embedded:
            quick = quick_tone(tone, embedded.embedder)  # Without the classifier, which is too slow for the pool.
            pool_tones = quick.of(drawn.reviews, drawn.clauses, embedded.kinds)
            sample = replace(embedded.sample, tones=pool_tones[embedded.sample.rows])
            self._add_problems(opinions, drawn, replace(embedded, sample=sample), quick)
            if embedded.embedder is not encoder:  # Its student reads from here on.
                release_encoder()
        else:
            self._keep_problems(opinions)
        opinions.contents |= tone.files
        opinions.details |= {"tone": tone.config, "problems_edited": self.listed.is_users}
        return self._sparing_edits(opinions)

    def _add_problems(self, opinions: Opinions, drawn: DatasetPool, embedded: Embedded, tone: QuickTone) -> None:
        """Settle the problems, with a language model if there is one, and add their files to `opinions`."""
        sketch = sketch_dataset(self.dataset)
        earlier_manifest = self.earlier.manifest if self.earlier else {}
        quotes = self._quotes()
        listed = self.listed.kept(sketch, earlier_manifest.get("review_sketch", []))
        starts_afresh = listed is None  # There is no list, or it was found in quite other reviews.
        kept = quotes.cleared(listed or [])  # Without forgotten users' words.
        recent = RecentReviews.of(self.dataset, self.dataset.names("reviews"), self.earlier)

        settled = self._settle_with_llm(None if starts_afresh else kept, embedded, quotes, sketch)
        if settled is None:
            # A kept list grows only with new reviews, and never if --problems gave it.
            has_new_reviews = recent.has_arrivals or sketch != earlier_manifest.get("review_sketch")
            discovers = starts_afresh or (has_new_reviews and not self.listed.is_given)
            # What earlier problems covered is not discovered again, so that one that the user deleted stays deleted.
            coverage = problems.Coverage.of(None if starts_afresh else self.earlier)
            settled = problems.settle(kept, drawn, embedded, quotes, coverage, discovers=discovers)
        elif settled.new:  # The language model's take the place of any that were found without it.
            starts_afresh, kept = True, []

        stored_sample = sample_table(drawn, embedded.sample)
        opinions.contents |= _embedder_and_classifier_files(embedded, settled.classifier)
        opinions.contents |= {
            **settled.files,
            **self._search_files(recent, embedded, settled.classifier, tone),
            PROBLEMS_FILE: self.listed.extended(kept, settled.new),
            QUOTES_FILE: settled.quotes.traced([*kept, *settled.new], self.dataset).to_bytes(),
            SAMPLE_FILE: stored_sample.append_column(problems.HAD_PROBLEM, pa.array(settled.had_problem)),
        }
        opinions.details |= {"embedding": embedded.record, "review_sketch": sketch, "problems_warning": None}
        found = f"{len(settled.new):,} found"
        if not starts_afresh:
            source = "your list, with its corrections" if self.listed.is_users else "the last run"
            found = f"{len(kept):,} from {source}, and {len(settled.new) or 'no'} more found"
        say(f"Problems: {found}. To rename, merge, delete or add one, edit {self.listed.path} and run again.")

    def _search_files(
        self, recent: RecentReviews, embedded: Embedded, classifier: ProblemClassifier, tone: QuickTone
    ) -> dict[str, pa.Table | bytes]:
        """Return the files that a later search for new problems starts from.

        BASELINE_FILE  compact vectors (fingerprints) of the complaints in a random draw of the reviews
        ENCODED_FILE   the encoder's vectors of those reviews and of the recent ones, so that they are made only once
        ARRIVALS_FILE  which reviews the model has seen, and which of them were added last
        """
        compared, is_baseline = recent.draw()  # The random draw and the recent reviews, and a mask of the first.
        clauses = Clauses.of(compared, self.dataset.languages)
        # The earlier model's stored vectors go into the encoder's cache.
        recall(embedded.encoder, self.settings.embedding, clauses.texts.to_pylist(), self.earlier)
        reader = ReviewReader(embedded.embedder, embedded.encoder, classifier, tone)
        read = reader.read(compared, clauses)
        return {
            BASELINE_FILE: read.fingerprints.table().filter(is_baseline),
            ENCODED_FILE: encoded_table(read, embedded),
            ARRIVALS_FILE: recent.arrivals.to_bytes(),
        }

    def _settle_with_llm(
        self, kept: list[Problem] | None, embedded: Embedded, quotes: Quotes, sketch: Sketch
    ) -> problems.Settled | None:
        """Settle the problems by a language model's answers, new or stored. Return None if there are none.

        `kept` are the listed problems, or None to have some proposed. They are proposed too if Palate found the listed
        ones by itself, and neither the user nor a language model has taken them up.
        """
        store = AnswerStore(self.path)
        if not self.settings.llm and store.digest is None:  # There is no model to ask, and no stored answer.
            return None
        survey = Survey(store, self.dataset, self.settings.llm)
        is_chosen_by_user = self.listed.is_users or self.listed.is_given
        if kept and not is_chosen_by_user and not survey.sent_lists.include_any(kept):
            kept = None
        return LlmSettling(survey, self.dataset, embedded, self.earlier).settle(kept, quotes, sketch)

    def _keep_problems(self, opinions: Opinions) -> None:
        """With no encoder, carry the problems file over for a later run that has one, and warn the user."""
        if self.listed.data is not None:
            opinions.contents |= {PROBLEMS_FILE: self.listed.data, QUOTES_FILE: self._quotes().to_bytes()}
        sketch = self.earlier.manifest["review_sketch"] if self.earlier else []
        warning = _NO_ENCODER.format(_WHY_NONE[self.settings.embedding])
        say(warning)
        opinions.details |= {"embedding": None, "review_sketch": sketch, "problems_warning": warning}

    def _quotes(self) -> Quotes:
        """Return who wrote the listed problems' texts, less the forgotten users. A lost record is rebuilt."""
        listed = parse_problems(self.listed.data or b"", self.listed.path)
        quotes = Quotes.kept_in(self.path) or Quotes.retraced(listed, self.dataset)
        return quotes.forgetting(self.forgotten)

    def _sparing_edits(self, opinions: Opinions) -> Opinions:
        """Keep the commit from replacing a problems.toml of the user's, and put the new digest in the recipe.

        A file that was edited while this ran stays as it is, and the next run finds it changed. One that the user put
        there before the run is in no manifest, and a commit replaces no such file. So it is updated in place.
        """
        new_file, on_disk = opinions.contents.get(PROBLEMS_FILE), read_if_there(self.listed.path)
        assert not isinstance(new_file, pa.Table)
        is_in_manifest = self.earlier is not None and PROBLEMS_FILE in self.earlier.files
        digest_at_start = self.listed.inputs[PROBLEMS_FILE]

        def keep_out_of_commit(content: bytes) -> None:
            """Have the manifest list the file, with the `content` that it has on disk, and not write it."""
            opinions.contents.pop(PROBLEMS_FILE, None)
            opinions.kept.append(File(PROBLEMS_FILE, rows=None, size=len(content), crc32=checksum(content)))

        if on_disk is not None and digest_of(on_disk) != digest_at_start:
            keep_out_of_commit(on_disk)
        elif on_disk is not None and not is_in_manifest:
            if new_file is not None:
                storage.write_bytes(self.listed.path, new_file)
            keep_out_of_commit(on_disk if new_file is None else new_file)

        files = self.listed.inputs | {PROBLEMS_FILE: digest_of(new_file)}
        opinions.recipe = opinions_recipe(self.path, self.dataset, self.settings, files)
        return opinions
