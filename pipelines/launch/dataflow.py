"""What is particular to Dataflow: its needs, and its jobs, which outlive their launcher."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from apache_beam.options.pipeline_options import GoogleCloudOptions, PipelineOptions, WorkerOptions
from apache_beam.options.pipeline_options_validator import PipelineOptionsValidator
from apache_beam.runners import PipelineRunner
from apache_beam.runners.runner import PipelineResult, PipelineState

from schemas import storage
from schemas.errors import UserError
from schemas.output import Output

_DISK_GB_FOR_TORCH = 100  # PyPI's torch brings its CUDA libraries, which take several GB in each container.


def is_dataflow(runner: PipelineRunner) -> bool:
    return any(cls.__name__ == "DataflowRunner" for cls in type(runner).__mro__)


def check_needs(options: PipelineOptions, runner: PipelineRunner, paths: Sequence[str]) -> None:
    """Stop before submitting if a path is local, or a flag that Dataflow needs is missing or malformed."""
    for path in paths:
        if not storage.is_remote(path):
            raise UserError(f"Dataflow's workers cannot see the local path {path}. Give a gs:// path instead.")
    cloud = options.view_as(GoogleCloudOptions)
    if not cloud.temp_location:
        raise UserError("DataflowRunner needs a place for its working files. Add --temp_location=gs://BUCKET/tmp.")
    validator = PipelineOptionsValidator(options, runner)
    # Given a bad location, Beam would create a bucket of its own.
    for name in ("temp_location", "staging_location"):
        location = getattr(cloud, name)
        # `validate_gcs_path` returns a list of errors.
        if validator.is_service_runner() and location and validator.validate_gcs_path(cloud, name):
            raise UserError(f"--{name} must look like gs://BUCKET/FOLDER, and {location} does not.")
    if not cloud.project:
        raise UserError("DataflowRunner needs --project.")
    if not cloud.region and runner.get_default_gcp_region() is None:
        raise UserError("DataflowRunner needs --region.")


def make_room_for(requirements: Sequence[str], options: PipelineOptions) -> None:
    """Give the workers a larger disk if they must install torch, unless the user chose its size."""
    workers = options.view_as(WorkerOptions)
    if workers.disk_size_gb is None and any(pin.startswith("torch==") for pin in requirements):
        workers.disk_size_gb = _DISK_GB_FOR_TORCH


def describe_job(result: PipelineResult, options: PipelineOptions) -> dict[str, str]:
    """Return what is needed to find a submitted job again. The functions below take this as `job`."""
    cloud = options.view_as(GoogleCloudOptions)
    return {"job_id": result.job_id(), "project": cloud.project, "region": cloud.region}


def console_url(job: Mapping[str, Any]) -> str:
    return "https://console.cloud.google.com/dataflow/jobs/{region}/{job_id}?project={project}".format(**job)


def cancel_command(job: Mapping[str, Any]) -> str:
    return "gcloud dataflow jobs cancel {job_id} --project={project} --region={region}".format(**job)


def refuse_second_job(output: Output, options: PipelineOptions) -> None:
    """Stop if an earlier job is still writing this output, and clear up after those that have ended.

    The same command, run again after a disconnection, must not pay for the same job twice.
    """
    for earlier_run, job in output.rival_jobs().items():  # The other runs that have left working files there.
        if "job_id" not in job:  # It is another runner's, or was not submitted.
            continue
        state = _state_of(job, options)
        if PipelineState.is_terminal(state):
            earlier_run.discard()
        elif state is not None:
            raise UserError(
                f"Dataflow job {job['job_id']} is still writing {output.path}, and will finish by itself. "
                f"Wait for it, or stop it with: {cancel_command(job)}"
            )


@contextlib.contextmanager
def plain_refusals() -> Iterator[None]:
    """Within the block, turn Google Cloud's errors into a short UserError."""
    from apache_beam.runners.dataflow.internal.apiclient import DataflowJobAlreadyExistsError
    from google.api_core.exceptions import GoogleAPIError
    from google.auth.exceptions import GoogleAuthError

    try:
        yield
    except (GoogleAPIError, GoogleAuthError, DataflowJobAlreadyExistsError) as error:
        raise UserError(f"Google Cloud refused the job: {error}") from None


def _state_of(job: Mapping[str, Any], options: PipelineOptions) -> str | None:
    """Ask Dataflow for a job's state. None if it will not say, as for a job long gone or in a closed project."""
    from apache_beam.runners.dataflow.dataflow_runner import DataflowPipelineResult
    from apache_beam.runners.dataflow.internal.apiclient import DataflowApplicationClient
    from google.api_core.exceptions import ClientError

    request = {"job_id": job["job_id"], "project_id": job["project"], "location": job["region"]}
    try:
        # Beam's own get_job retries a missing job for hours.
        found = DataflowApplicationClient(options)._jobs_client.get_job(request, timeout=60)
    except ClientError:
        return None
    state: str = DataflowPipelineResult.api_jobstate_to_pipeline_state(found.current_state)
    return state
