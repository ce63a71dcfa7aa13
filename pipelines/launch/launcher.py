"""Hands a graph to the runner that the flags name."""

from collections.abc import Callable

import apache_beam as beam

import pipelines.launch.quiet  # noqa: F401
from pipelines.launch import flags
from pipelines.launch.failures import explained
from pipelines.launch.local_runner import LocalRunner
from pipelines.launch.parallelism import Parallelism
from pipelines.launch.progress import JobProgress, following
from pipelines.launch.remote import RemoteRun
from schemas import storage
from schemas.cli import say
from schemas.output import Output


class Launcher:
    """Runs a Beam graph on this machine or remotely. Making a Launcher checks the flags, and writes nothing.

    `paths` are the data that workers must reach, and `extras` are the extras of Palate that they must install.
    `model_memory` is the bytes that each needs for its copy of a model.
    """

    def __init__(
        self, beam_flags: list[str], *, paths: list[str], extras: tuple[str, ...] = (), model_memory: int = 0
    ) -> None:
        self._model_memory = model_memory
        self._options = flags.parse(beam_flags)
        runner = flags.named_runner(self._options)
        self._remote = None if runner is None else RemoteRun(self._options, runner, paths, extras)
        if runner is None:
            self._parallelism = Parallelism(self._options, beam_flags)
            flags.validate(self._options, LocalRunner())

    def run(
        self,
        build: Callable[[beam.Pipeline], object],
        *,
        output: Output,
        input_bytes: int,
        progress: JobProgress | None = None,
    ) -> bool:
        """Run the graph that `build` adds to a pipeline. Its last step commits `output`, by writing the manifest.

        Return False if it has not run to its end: a dry run, a template, or --no_wait_until_finish.
        """
        if self._remote:
            ran = self._remote.run(build, output, progress)
        else:
            try:
                with explained(output):
                    ran = self._run_locally(build, output, input_bytes, progress)
            finally:
                output.discard()  # Only the working files. What was committed stays.
        if flags.is_dry_run(self._options):
            say("Dry run: the flags and the graph are in order. Nothing was submitted or written.")
        return ran

    def _run_locally(
        self, build: Callable[[beam.Pipeline], object], output: Output, size: int, progress: JobProgress | None
    ) -> bool:
        """Build and run the graph on this machine. `size` is the input's bytes, which sizes the pool.

        Return False for a dry run, which only builds it.
        """
        # The folder for temporary files may be in memory, and the output's disk has room for the staged text anyway.
        runner = LocalRunner(spill_folder=None if storage.is_remote(output.path) else output.scratch())
        pipeline = beam.Pipeline(runner=runner, options=self._options)
        build(pipeline)
        if flags.is_dry_run(self._options):
            return False
        if output.rival_jobs():
            say(f"An earlier job may still be writing {output.path}. The first run to finish is the one that is kept.")
        with (
            self._parallelism.workers(size, self._model_memory) as workers,
            following(progress, seconds_between_looks=1),
        ):
            runner.workers = workers
            pipeline.run().wait_until_finish()
        if not output.is_committed():
            raise RuntimeError(f"The graph ran to its end without finishing {output.path}.")
        return True
