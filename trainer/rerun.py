"""Whether a finished model is the one that a command asks for."""

from dataclasses import asdict

from schemas.changes import Stage, changed_flags, opens
from schemas.dataset import Dataset
from trainer.data.fingerprint import fingerprint
from trainer.model_folder import ModelFolder
from trainer.models import registry
from trainer.settings import Settings


def model_stage(data: str, output: str, settings: Settings) -> Stage:
    if not opens(ModelFolder, output):
        return Stage(output, "model")
    folder = ModelFolder(output)
    old, new = asdict(folder.training), asdict(registry.resolve(settings))
    if folder.training.model != settings.model:  # What a name decides was not the user's change.
        for name in (*registry.find(folder.training.model).fixed, *registry.find(settings.model).fixed):
            old[name] = new[name]
    changes = changed_flags(old, new)
    if folder.manifest["dataset"] != fingerprint(Dataset(data)):
        changes.append("it was trained on another dataset")
    return Stage(output, "model", changes, is_whole=True)
