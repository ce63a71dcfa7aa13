"""Predict the rating behind each review with a trained model. Beam's own flags, such as --runner, work too."""

import sys
from collections.abc import Sequence

import pipelines.launch.quiet  # noqa: F401
import schemas.short_spin  # noqa: F401
from pipelines.ingest.options import add_input_flags, parse_share
from schemas.cli import Parser, exit_status


def main(argv: Sequence[str]) -> None:
    parser = Parser("pipelines.score", __doc__)
    parser.conflict_handler = "resolve"  # --max_rejects has another default here.
    parser.add_argument("--model", required=True, metavar="MODEL", help="the folder that trainer.train wrote")
    parser.add_argument("--output", required=True, metavar="DIR", help="the folder to write, local or gs://")
    parser.add_argument("--history", metavar="GLOB", help="rated reviews to add to their authors' and items' history")
    parser.add_argument("--overwrite", action="store_true", help="replace finished scores")
    parser.add_argument(
        "--device",
        choices=["auto", "cpu", "cuda"],
        default="auto",
        help="auto gives each GPU one worker, and the other workers the CPU; cuda spreads them all over the GPUs",
    )
    add_input_flags(parser)
    parser.add_argument_group("rejects").add_argument(
        "--max_rejects",
        type=parse_share,
        metavar="SHARE",
        help="fail if more than this share of the rows is rejected (default: any of the input, 5%% of the history)",
    )
    flags, beam_flags = parser.parse_known_args(argv)
    from pipelines.scoring.job import describe_scores, score  # Late, as Beam takes seconds to import.

    if scores := score(flags, beam_flags):
        print(describe_scores(scores))


if __name__ == "__main__":
    sys.exit(exit_status(main))
