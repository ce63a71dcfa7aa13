"""Giving a finished model new *opinions*, which are its tone and problems, without training its rating model again."""

from schemas.dataset import Dataset
from schemas.folder import MODEL
from schemas.output import claim
from trainer.folder import amending, writing
from trainer.folder.reading import ModelFolder
from trainer.labelling.fitting import OpinionFit
from trainer.labelling.settings import OpinionSettings
from trainer.models import registry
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
