"""Why a finished model is not the one that a command asks for."""

from dataclasses import asdict

from schemas.changes import changed_flags, refuse_changes
from schemas.dataset import Dataset
from schemas.folder import MODEL, find_manifest
from trainer.data.fingerprint import fingerprint
from trainer.model_folder import ModelFolder
from trainer.models import registry
from trainer.settings import Settings


def refuse_another_model(data: str, output: str, settings: Settings) -> None:
    """Stops if `output` holds a model of another dataset or of other settings, and names the differences."""
    if not find_manifest(output, MODEL):
        return
    folder = ModelFolder(output)
    old, new = asdict(folder.training), asdict(registry.resolve(settings))
    if folder.training.model != settings.model:  # What a name decides was not the user's change.
        for name in (*registry.find(folder.training.model).fixed, *registry.find(settings.model).fixed):
            old[name] = new[name]
    changes = changed_flags(old, new)
    if folder.manifest["dataset"] != fingerprint(Dataset(data)):
        changes.append("it was trained on another dataset")
    refuse_changes(output, "model", changes)
