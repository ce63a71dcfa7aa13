"""Turn raw reviews into a dataset to train on. Beam's own flags, such as --runner, work too."""

import sys
from collections.abc import Sequence

import pipelines.launch.quiet  # noqa: F401
import schemas.short_spin  # noqa: F401
from pipelines.dataset.check import check_input
from pipelines.dataset.settings import add_dataset_flags
from pipelines.dataset.summary import describe_dataset
from pipelines.ingest.forgotten import forgotten_users
from schemas import storage
from schemas.cli import Parser, exit_status
from schemas.folder import DATASET, MODEL, Kind


def main(argv: Sequence[str]) -> None:
    parser = Parser("pipelines.preprocess", __doc__)
    parser.add_argument("--output", metavar="DATASET", help="the folder to write, local or gs://")
    parser.add_argument("--overwrite", action="store_true", help="replace a finished dataset")
    add_dataset_flags(parser)
    flags, rest = parser.parse_known_args(argv)
    forgotten = forgotten_users(flags, _folders_that_remember(flags.output) if flags.output else {})
    if flags.check:
        check_input(flags, rest, forgotten)
        return
    if not flags.output:
        parser.error("--output is required, except with --check")
    from pipelines.dataset.job import Preprocessing  # Late, as Beam takes seconds to import.

    if dataset := Preprocessing(flags, rest, flags.output, forgotten).run(overwrite=flags.overwrite):
        print(describe_dataset(dataset))


def _folders_that_remember(output: str) -> dict[str, Kind]:
    """Return, by path, the kind of each folder whose list of erased users must be honoured.

    That is the dataset's. If it is laid out as by `palate run`, as DIR/dataset, then DIR/model counts too.
    """
    folders = {output: DATASET}
    parent, _, name = storage.absolute(output).rpartition("/")
    if name == DATASET.noun:
        folders[storage.join(parent, MODEL.noun)] = MODEL
    return folders


if __name__ == "__main__":
    sys.exit(exit_status(main))
