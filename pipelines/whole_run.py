"""The four stages of `palate run`, in order: dataset, model, sentence rows and report.

Each stage's manifest holds its *recipe*: the flags, inputs and version of the code that made it. A stage is skipped
while its recipe is the command's and its files are whole. It is *as asked* if only the version may differ, and
*outdated* if that does. *Forgotten* users are those who asked to be erased.
"""

import argparse
from collections.abc import Mapping
from typing import Any

from pipelines.dataset.job import Preprocessing
from pipelines.dataset.settings import Trained
from pipelines.dataset.summary import describe_dataset
from pipelines.scoring.sentences import write_sentences
from schemas import storage
from schemas.cli import say
from schemas.dataset import Dataset
from schemas.errors import UserError
from schemas.folder import DATASET, MODEL, SENTENCES, find_manifest
from schemas.forgotten import ForgottenUsers
from schemas.memory import release_memory
from schemas.output import clear_up
from schemas.path_checks import require_apart, require_writable
from schemas.remains import find_remains
from schemas.stages import FORGOTTEN_INPUT
from trainer import erasing, fitting, refreshing, stages
from trainer.folder.reading import ModelFolder
from trainer.labelling import stored
from trainer.labelling.fitting import check_llm
from trainer.labelling.problem_list import ProblemList
from trainer.labelling.settings import OpinionSettings
from trainer.reporting import run as reporting
from trainer.reporting.files import SHARE_FOLDER, ReportFiles
from trainer.reporting.settings import ReportSettings
from trainer.settings import Settings
from trainer.training.devices import hide_gpus


class WholeRun:
    """One `palate run`. Making one checks all that can be checked without writing."""

    def __init__(
        self, flags: argparse.Namespace, beam_flags: list[str], forgotten: ForgottenUsers, reused: Trained | None
    ) -> None:
        """Check the flags and the folders, and decide whether the dataset that is there can be kept.

        `reused` is the model of --trained, which takes the place of training.
        """
        self._flags, self._beam_flags, self._forgotten, self._reused = flags, beam_flags, forgotten, reused
        if flags.device == "cpu":
            hide_gpus()
        folders = {kind: storage.join(flags.output, kind.noun) for kind in (DATASET, MODEL, SENTENCES)}
        self._data, self._model, self._sentences = folders[DATASET], folders[MODEL], folders[SENTENCES]
        self._page = storage.join(flags.output, "report.html")
        if reused and find_manifest(storage.absolute(self._model), MODEL):
            raise UserError(f"{flags.output} holds a training run. Give the new reviews an --output of their own.")
        for kind, path in folders.items():
            require_apart(path, kind)
        self._opinions = OpinionSettings.from_flags(flags)  # How topics, tone and problems are found.
        if not reused:  # Only for its errors, so that a bad list of problems stops the run now.
            ProblemList.find(self._model, flags.problems, overwrite=flags.overwrite)
        self._preprocessing = Preprocessing(flags, beam_flags, self._data, forgotten, reused)
        stage = self._preprocessing.stage
        # A dataset that differs only in the version of the code is kept, unless --overwrite is given.
        self._keeps_dataset = stage.is_up_to_date if flags.overwrite else stage.is_as_asked
        if not self._keeps_dataset:
            self._preprocessing.check_may_run(overwrite=flags.overwrite)
            ReportFiles(self._page).check_writable()  # A file in the way is better found now than after training.
            require_writable(self._model)

    def run(self) -> None:
        """Erase the forgotten users, and run the stages. Stop early if one is left to a Beam job that goes on."""
        self._erase()
        if not self._keeps_dataset:
            check_llm(self._model, self._opinions)  # If the server of --llm is down, say so before the slow stages.
        if not self._prepare():
            say("Training waits for the dataset. Run this command again once it is there.")
            return
        release_memory()
        if self._reused:
            self._model = self._flags.trained
            say(f"[2/4] Using the model in {self._model}.")
        else:
            self._train()
        release_memory()
        if not self._write_sentences():
            say("The report waits for the sentences. Run this command again once they are there.")
            return
        headlines = [f"- {fact}" for fact in self._report()]
        print("", *headlines, "", f"Report: {storage.absolute(self._page)}", sep="\n")
        if self._flags.redact:
            print(f"Safe to share: {storage.absolute(storage.join(self._flags.output, SHARE_FOLDER))}")
            print("Not safe to share: dataset/, model/ and sentences/, which hold the reviews' words and ids.")
            print("People's names are removed by rules that can miss one, so read the page before you send it.")

    def _erase(self) -> None:
        """Remove the forgotten users from the model, the sentences and the reports that are in the folder.

        It comes first of all, so that nothing that stops a later stage leaves such a user there.
        """
        erasing.erase(self._model, self._forgotten, self._old_dataset())
        if not self._forgotten:
            return
        clear_up(self._model, MODEL)  # What a killed run left behind may hold such a user too.
        clear_up(self._sentences, SENTENCES)
        if self._predates_erasure(find_manifest(self._sentences, SENTENCES), stage="sentences"):
            shards_and_manifest = find_remains(self._sentences, SENTENCES, [SENTENCES.manifest_name])
            storage.remove(storage.join(self._sentences, name) for name in shards_and_manifest)
        other_reports = ReportFiles(self._page).neighbours()
        for report in [ReportFiles(self._page), *other_reports]:
            clear_up(report.folder, report.kind)
            manifest = report.earlier
            if self._predates_erasure(manifest, stage="report"):
                report.remove_quotes()

    def _old_dataset(self) -> Dataset | None:
        """Return the dataset that an earlier run left, if it is whole."""
        stage = self._preprocessing.stage
        return Dataset(self._data) if stage.exists and not stage.damage else None

    def _predates_erasure(self, manifest: Mapping[str, Any] | None, stage: str) -> bool:
        """Whether an output was made with another list of forgotten users, or is unknown."""
        inputs = manifest["recipes"][stage]["inputs"] if manifest else {}
        return inputs.get(FORGOTTEN_INPUT) != self._forgotten.digest

    def _prepare(self) -> bool:
        """Make the dataset if need be. Return False if its job has not run to its end."""
        stage = self._preprocessing.stage
        if self._keeps_dataset:
            outdated = "was made by another version of Palate. --overwrite prepares it again"
            say(f"[1/4] The dataset {outdated if stage.is_outdated else 'is up to date'}.")
            return True
        if stage.is_outdated and not stage.damage:
            stages.note_dataset(self._data, self._model)  # So that the model is retrained only if the reviews change.
        say("[1/4] Preparing the reviews.")
        if dataset := self._preprocessing.run(overwrite=self._flags.overwrite):
            say(f"{describe_dataset(dataset)}\n")
        return dataset is not None

    def _train(self) -> None:
        """Train the model if it is out of date, or else refresh its topics, tone and problems if they are."""
        flags = self._flags
        settings, dataset = Settings.from_flags(flags), Dataset(self._data)
        stage = stages.model_stage(self._data, self._model, settings, retries_download=flags.overwrite)
        if not stage.is_up_to_date:
            ReportFiles(self._page).check_writable()
            if not flags.overwrite:
                stage.refuse_to_replace()
            if dataset.scale:
                say(f"[2/4] Training the {settings.model} model.")
            else:  # There are no ratings to train on.
                say("[2/4] Reading the tone and the problems.")
            fitting.train(
                self._data,
                self._model,
                settings,
                self._opinions,
                overwrite=flags.overwrite,
                drop_history=flags.drop_history,
            )
            return
        if stages.opinions_stage(self._data, self._model, self._opinions, overwrite=flags.overwrite).is_up_to_date:
            say("[2/4] The model is up to date.")
        else:
            say("[2/4] The model needs no training. Reading the reviews' topics, tone and problems.")
            refreshing.refresh_opinions(self._data, self._model, self._opinions, overwrite=flags.overwrite)
        if ModelFolder(self._model).manifest["lacks_pretrained"] and not flags.overwrite:
            say("It went without the pretrained model. --overwrite tries the download again.")

    def _write_sentences(self) -> bool:
        """Write the sentence rows if need be. Return False if their job has not run to its end."""
        dataset, model = Dataset(self._data), ModelFolder(self._model)
        if stored.stage(dataset, model, self._sentences).is_up_to_date:
            say("[3/4] The sentences are up to date.")
            return True
        say("[3/4] Writing the sentences, with their topics and tone.")
        # They follow from the dataset and the model, so nothing is lost with them.
        return write_sentences(dataset, model, self._sentences, self._beam_flags, overwrite=True)

    def _report(self) -> list[str]:
        """Write the report if need be, and return its headlines."""
        flags, files, settings = self._flags, ReportFiles(self._page), ReportSettings.from_flags(self._flags)
        stage = reporting.report_stage(
            self._data, self._model, files, settings, shares=flags.redact, mends_edits=flags.overwrite
        )
        if stage.is_up_to_date and files.earlier:  # `earlier` is the manifest of the report that is there.
            say("[4/4] The report is up to date.")
            return list(files.earlier["facts"])
        say("[4/4] Writing the report.")
        # The page follows from the dataset and the model, so it may be replaced unless it was made with other flags.
        has_same_flags = bool(files.earlier) and not reporting.changed_settings(files, settings)
        return reporting.write_report(
            self._data,
            self._model,
            self._page,
            settings,
            overwrite=flags.overwrite or has_same_flags,
            sentences=self._sentences,
            new_reviews=bool(self._reused),
            shares=flags.redact,
        )
