"""Whether each of the two stages that share a MODEL folder is up to date.

They are the rating model, and the *opinions*: its tone and problems, which need no training. A stage's *recipe* is its
flags and the digests of its inputs. It is up to date if the manifest has the same recipe, and its files are whole.
"""

from dataclasses import asdict, replace

from schemas.dataset import ASPECTS_FILE, Dataset
from schemas.folder import MODEL, find_manifest
from schemas.stages import Recipe, Stage, examine, path_digest
from trainer.data.fingerprint import reviews_digest
from trainer.folder import amending
from trainer.folder.reading import PROBLEMS_FILE, ModelFolder, is_opinion
from trainer.labelling.embeddings import find_encoder
from trainer.labelling.fitting import opinions_recipe
from trainer.labelling.problem_list import ProblemList
from trainer.labelling.settings import OpinionSettings
from trainer.llm.estimates import Estimates
from trainer.models import registry
from trainer.settings import Settings
from trainer.tone import pretrained

# An upgrade keeps every trained model. Raise this only for a fault that nothing but training mends.
_TRAINING_VERSION = "1"
_FLAGS_THAT_NAME_FILES = ("word_vectors", "encoder", "pretrained")


def dataset_inputs(dataset: Dataset, model_name: str) -> dict[str, str | None]:
    """Return digests of what a model learns from in the dataset: the reviews, and for some models the aspects."""
    inputs: dict[str, str | None] = {"the dataset": reviews_digest(dataset)}
    if registry.find(model_name).model.has_aspect_attention:
        inputs["the list of aspects that it learnt from"] = dataset.files[ASPECTS_FILE].crc32
    return inputs


def model_recipe(settings: Settings, inputs: dict[str, str | None]) -> Recipe:
    """Return the rating model's recipe: the settings, the `inputs`, and a digest of each file that a flag names.

    A file that has since been deleted is left out, so it is no reason to train again.
    """
    flags = asdict(registry.resolve(settings))
    if settings.quality == "fast":  # Models older than the flag were trained so, and their recipes must still match.
        flags["quality"] = None
    digests = {name: path_digest(flags[name]) for name in _FLAGS_THAT_NAME_FILES if flags[name]}
    files = {f"the file of --{name}": digest for name, digest in digests.items() if digest}
    return Recipe(flags, inputs | files, _TRAINING_VERSION)


def model_stage(data: str, output: str, settings: Settings, *, retries_download: bool = False) -> Stage:
    """Compare the rating model in `output` with the one that the dataset in `data` and the settings would give.

    With `retries_download`, a pretrained model that could not be had before, and now can, counts as a change.
    """
    if not find_manifest(output, MODEL):
        return Stage(output, "model")
    dataset, folder = Dataset(data), ModelFolder(output)
    # An input that is left out counts as unchanged, which spares reading the very dataset that it was trained on.
    inputs = {} if folder.is_trained_on(dataset) else dataset_inputs(dataset, settings.model)
    if retries_download and folder.manifest["lacks_pretrained"]:
        inputs["the pretrained model"] = pretrained.choose(dataset, settings).name
    # A model's name decides some settings. The user did not type those, so they are not reported as changed.
    fixed_by_name = {*registry.find(folder.training.model).fixed, *registry.find(settings.model).fixed}
    return examine(
        output,
        MODEL,
        model_recipe(settings, inputs),
        checked=lambda name: folder.is_required(name) and not is_opinion(name),
        as_typed=lambda flags: {name: value for name, value in flags.items() if name not in fixed_by_name},
    )


def note_dataset(data: str, output: str) -> None:
    """Record in the model's recipe what it learnt from, before its dataset, of another version, is made anew.

    An older model may lack those digests, which are how it is later known to suit the new dataset.
    """
    if not find_manifest(output, MODEL):
        return
    folder, dataset = ModelFolder(output), Dataset(data)
    if folder.is_trained_on(dataset):
        amending.note_inputs(output, dataset_inputs(dataset, folder.training.model))


def opinions_stage(data: str, output: str, settings: OpinionSettings, *, overwrite: bool) -> Stage:
    """Compare the tone and problems of the model in `output` with those that this dataset and settings would give.

    Two things beyond the recipe count as changes: with --llm, reviews of its sample that are still unread; and with
    `overwrite`, a sentence encoder that could not be had before, and now can.
    """
    listed = ProblemList.find(output, settings.problems, overwrite=overwrite)
    recipe = opinions_recipe(output, Dataset(data), settings, listed.inputs)
    stage = examine(
        output, MODEL, recipe, stage="opinions", checked=lambda name: is_opinion(name) and name != PROBLEMS_FILE
    )
    if not stage.is_up_to_date:
        return stage

    folder = ModelFolder(output)
    llm_estimates = Estimates.of(folder) if settings.llm else None
    if llm_estimates and llm_estimates.unread:
        return replace(stage, changes=["some reviews are still unread"])
    had_encoder = folder.has_problems  # Problems are looked for whenever there is one.
    if overwrite and not had_encoder and find_encoder(settings.embedding):
        return replace(stage, changes=["the sentence encoder can now be had"])
    return stage
