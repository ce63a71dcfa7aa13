"""A run on any runner but this machine's own. Its job may go on when the launcher, this process, has gone.

So the job itself commits the output, by writing its manifest. `output.hand_over` notes that a job needs the run's
working files, and `output.discard` removes them, but nothing that was committed.
"""

import contextlib
from collections.abc import Callable, Collection, Sequence

import apache_beam as beam
import grpc
from apache_beam.options.pipeline_options import (
    PipelineOptions,
    PortableOptions,
    SetupOptions,
    StandardOptions,
    WorkerOptions,
)
from apache_beam.runners import PipelineRunner
from apache_beam.runners.runner import PipelineResult, PipelineState

from pipelines.launch import dataflow, flags, shipping
from pipelines.launch.failures import explained
from pipelines.launch.progress import JobProgress, following
from schemas.cli import say
from schemas.errors import UserError
from schemas.output import Output


class RemoteRun:
    def __init__(
        self, options: PipelineOptions, runner: PipelineRunner, paths: Sequence[str], extras: Collection[str]
    ) -> None:
        """Check that the runner has what it needs, and set the options by which its workers get Palate."""
        self._options, self._runner = options, runner
        self._on_dataflow = dataflow.is_dataflow(runner)
        self._requirements = shipping.pinned_requirements(extras)
        if self._on_dataflow:
            dataflow.check_needs(options, runner, paths)
            dataflow.make_room_for(self._requirements, options)
        elif type(runner).__name__ == "PortableRunner" and not options.view_as(PortableOptions).job_endpoint:
            raise UserError("PortableRunner needs the address of a job server. Add --job_endpoint=HOST:PORT.")
        setup = options.view_as(SetupOptions)
        setup.beam_plugins = [*(setup.beam_plugins or ()), "pipelines.launch.worker_plugin"]
        portable, image = options.view_as(PortableOptions), options.view_as(WorkerOptions).sdk_container_image
        user_provides_environment = image or portable.environment_type or portable.environment_config
        if not user_provides_environment:  # Then workers install the requirements from PyPI.
            shipping.refuse_unpublished(self._requirements)
        flags.validate(options, runner)
        if setup.prebuild_sdk_container_engine and flags.is_dry_run(options):
            setup.prebuild_sdk_container_engine = None  # Beam builds and pushes the image before it looks at that flag.
            say("A dry run builds no image, so the prebuild flags are not tried.")

    def run(self, build: Callable[[beam.Pipeline], object], output: Output, progress: JobProgress | None) -> bool:
        """Submit the job and wait for it. Return False if it has not run to its end, as in a dry run."""
        try:
            with explained(output):
                result = self._submit(build, output)
        except BaseException:
            output.discard()
            raise
        if result is None or flags.is_dry_run(self._options):
            output.discard()
            return False
        if self._on_dataflow and not result.has_job:  # With --template_location, Beam saves the job and starts none.
            say(f"Wrote the template. It serves one launch, which will write {output.path}.")
            return False
        detached_notice = (
            f"The job goes on by itself. {output.path} is finished once its {output.kind.manifest_name} is there."
        )
        if self._on_dataflow:
            job = dataflow.describe_job(result, self._options)
            say(f"Submitted Dataflow job {job['job_id']}: {dataflow.console_url(job)}")
            output.hand_over(job)
            detached_notice += f" To stop it: {dataflow.cancel_command(job)}"
        if self._options.view_as(StandardOptions).no_wait_until_finish:
            say(detached_notice)
            return False
        with following(progress, seconds_between_looks=60):
            _wait(result, output, detached_notice)
        return True

    def _submit(self, build: Callable[[beam.Pipeline], object], output: Output) -> PipelineResult | None:
        """Package Palate, build the graph and hand it to the runner. None if a dry run stops short of that."""
        is_dry_run = flags.is_dry_run(self._options)
        with contextlib.ExitStack() as stack:
            if self._on_dataflow and not is_dry_run:
                stack.enter_context(dataflow.plain_refusals())
                dataflow.refuse_second_job(output, self._options)
            stack.enter_context(shipping.shipped(self._options, self._requirements))
            pipeline = beam.Pipeline(runner=self._runner, options=self._options)
            build(pipeline)
            if is_dry_run and not self._on_dataflow:
                return None  # Only Dataflow knows the flag: the others would run the job.
            output.hand_over({})  # The job has no id yet, but may start at any moment.
            try:
                return pipeline.run()
            except grpc.FutureTimeoutError:
                endpoint = self._options.view_as(PortableOptions).job_endpoint
                raise UserError(f"No job server answers at {endpoint}. Check --job_endpoint.") from None


def _wait(result: PipelineResult, output: Output, detached_notice: str) -> None:
    """Wait for the job, and raise unless it finished the output.

    The working files stay while the job may still be running. `detached_notice` tells the user so.
    """
    try:
        with explained(output):
            state = result.wait_until_finish()
    except KeyboardInterrupt:
        say(detached_notice)
        raise
    except Exception as error:
        if output.is_committed():
            return
        if not _is_over(result):
            raise UserError(f"Lost touch with the runner. {detached_notice}") from None
        output.discard()
        is_bug_in_a_step = "Traceback" in str(error) or " [while running " in str(error)
        if isinstance(error, UserError) or is_bug_in_a_step:
            raise
        raise UserError(str(error)) from None  # The service's own reason: a quota, a permission, a cancellation.
    if output.is_committed():
        output.discard()
        return
    if state != PipelineState.DONE:
        output.discard()
    raise UserError(f"The job ended in state {state} without finishing {output.path}. See the runner's logs.")


def _is_over(result: PipelineResult) -> bool:
    try:
        return bool(PipelineState.is_terminal(result.state))
    except Exception:
        return False
