"""Erasing forgotten users from every part of a finished model: its tables, its problems and its stored answers."""

from schemas.dataset import Dataset
from schemas.folder import MODEL, find_manifest
from schemas.forgotten import ForgottenUsers
from schemas.output import Output, claim
from trainer.folder import erasure, writing
from trainer.folder.reading import PROBLEMS_FILE, ModelFolder
from trainer.labelling.erasure import recipes_after_rewriting, without_their_words
from trainer.llm.store import AnswerStore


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
    from torch import nn  # Late: torch is slow to import, and the default model has no such weights.

    from trainer.models import registry
    from trainer.models.layers.ids import IdEmbedding

    network = registry.find(folder.training.model).model.restore(folder)
    assert isinstance(network, nn.Module)
    layers = dict(network.named_modules(remove_duplicate=False))
    embeddings = {name: layer for name, layer in layers.items() if isinstance(layer, IdEmbedding)}
    return [f"{name}.weight" for name, layer in embeddings.items() if layer.ids.side == "user_id"]
