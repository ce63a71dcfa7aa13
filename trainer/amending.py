"""The changes that a finished model takes without training: new *opinions* (its tone and problems), and erasures."""

from torch import nn

from schemas.dataset import Dataset
from schemas.folder import MODEL, find_manifest
from schemas.forgotten import ForgottenUsers
from schemas.output import Output, claim
from trainer.folder import amending, erasure, writing
from trainer.folder.reading import PROBLEMS_FILE, ModelFolder
from trainer.labelling.erasure import recipes_after_rewriting, without_their_words
from trainer.labelling.fitting import OpinionFit
from trainer.labelling.settings import OpinionSettings
from trainer.llm.store import AnswerStore
from trainer.models import registry
from trainer.models.layers.ids import IdEmbedding
from trainer.tone import pretrained
from trainer.tone.classifier import Classifier


def refresh_opinions(data: str, path: str, settings: OpinionSettings, *, overwrite: bool) -> None:
    """Fit the tone and problems of the model in `path` again on the dataset in `data`, and copy that one's topics."""
    dataset = Dataset(data)
    forgotten = writing.still_forgotten(path, dataset)
    with claim(path, MODEL, overwrite=True) as target:
        folder = ModelFolder(path)
        # The rating model may have a pretrained sentiment classifier, which can be a source of tone too.
        may_use_classifier = folder.has_pretrained and pretrained.may_read_clauses(dataset, folder.training)
        opinions = OpinionFit.in_folder(path, dataset, settings, forgotten, overwrite=overwrite).run(
            load_classifier=(lambda: Classifier.restore(folder)) if may_use_classifier else None,
            is_named=folder.training.pretrained != "auto",
            learns_tone=registry.model_class(folder.training.model, dataset).learns_tone,
        )
        amending.replace_opinions(target, folder, dataset, opinions)


def erase(path: str, forgotten: ForgottenUsers, dataset: Dataset | None = None) -> None:
    """Remove the forgotten users from the model in `path`, unless that is already done.

    `dataset` is the model's, while it still has those users. It serves to find which examples of problems they wrote.
    """
    AnswerStore(path).erase(forgotten)  # An unfinished model has them too.
    if find_manifest(path, MODEL) and erasure.is_due(ModelFolder(path), forgotten):
        with claim(path, MODEL, overwrite=True) as output:
            erased = stage_erasure(ModelFolder(path), forgotten, output, dataset)
            output.amend(erased.files, erased.details, drop=erased.dropped)


def stage_erasure(
    folder: ModelFolder, forgotten: ForgottenUsers, output: Output, dataset: Dataset | None = None
) -> erasure.Erasure:
    """Write aside in `output` all that changes when the model's list of forgotten users becomes `forgotten`.

    The caller commits it. A language model's stored answers are outside the manifest, and are erased at once.
    """
    AnswerStore(folder.path).erase(forgotten)
    erased = erasure.stage(folder, forgotten, output, _user_vector_names)
    if forgotten:
        cleared = without_their_words(folder, forgotten, dataset)  # The files of problems, which may quote reviews.
        erased.files += writing.add_files(output, cleared)
        if PROBLEMS_FILE in cleared:  # The manifest needs its new digest, or the next run would see a user's edit.
            erased.details["recipes"] = recipes_after_rewriting(folder, cleared[PROBLEMS_FILE])
    return erased


def _user_vector_names(folder: ModelFolder) -> list[str]:
    """Return the names of the model's weights that have a row for each user."""
    network = registry.find(folder.training.model).model.restore(folder)
    assert isinstance(network, nn.Module)
    layers = dict(network.named_modules(remove_duplicate=False))
    embeddings = {name: layer for name, layer in layers.items() if isinstance(layer, IdEmbedding)}
    return [f"{name}.weight" for name, layer in embeddings.items() if layer.ids.side == "user_id"]
