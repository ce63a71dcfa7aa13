"""All that can be shown of Dataflow without Google: the service is a stand-in, and GCS an emulator."""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import time
from importlib import metadata

import apache_beam as beam
import pytest
from apache_beam.runners.dataflow import dataflow_runner
from apache_beam.runners.portability.sdk_container_builder import SdkContainerImageBuilder

from pipelines.launch import shipping
from pipelines.launch.launcher import Launcher
from schemas import storage
from schemas.errors import UserError
from schemas.folder import DATASET
from schemas.output import claim
from tests.pipelines.launch import staged_graph, stand_in
from tests.pipelines.launch.commands import (
    content,
    predictions,
    reported_sentences,
    run_preprocess,
    run_score,
    started,
    upload,
    wait_for,
)

DATAFLOW = ["--runner=DataflowRunner", "--project=test-project", "--region=europe-west1"]
NO_PIP_FREEZE = "--experiments=disable_logging_submission_environment"  # It takes seconds.


@pytest.fixture
def service(monkeypatch):
    class Impatient:
        time = staticmethod(time.time)
        sleep = staticmethod(lambda seconds: time.sleep(seconds / 100))

    monkeypatch.setattr(dataflow_runner, "time", Impatient)
    with stand_in.serving() as running:
        yield running


@pytest.fixture
def cloud(service, gcs):
    """The flags of a submission."""
    return [*DATAFLOW, f"--temp_location={gcs}/tmp", f"--dataflow_endpoint={service.endpoint}", NO_PIP_FREEZE]


@pytest.fixture
def launch(cloud, gcs, monkeypatch):
    """Submits an empty graph with no package, for tests of what happens around a job."""
    monkeypatch.setattr(shipping, "shipped", lambda *_: io.BytesIO())

    def run(*flags, extras=()):
        launcher = Launcher([*cloud, *flags], paths=[], extras=extras)
        with claim(f"{gcs}/dataset", DATASET, overwrite=False) as output:
            return launcher.run(lambda pipeline: pipeline | beam.Impulse(), output=output, input_bytes=0)

    return run


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"--input": "reviews.csv"}, "cannot see the local path reviews.csv"),
        ({"--output": "dataset"}, "cannot see the local path dataset"),
        ({"--temp_location": None}, "Add --temp_location"),
        ({"--temp_location": "/tmp"}, "--temp_location must look like gs://BUCKET/FOLDER"),
        ({"--temp_location": "gs://bucket"}, "--temp_location must look like gs://BUCKET/FOLDER"),
        ({"--staging_location": "staging"}, "--staging_location must look like"),
        ({"--project": None}, "needs --project"),
        ({"--job_name": "Not Valid"}, "Invalid job_name"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(change, message, gcs, capsys):
    flags = dict(flag.split("=") for flag in DATAFLOW)
    flags |= {"--input": f"{gcs}/*.csv", "--output": f"{gcs}/dataset", "--temp_location": f"{gcs}/tmp", **change}
    assert run_preprocess(*(f"{name}={value}" for name, value in flags.items() if value), "--dry_run=true") == 2
    assert message in capsys.readouterr().err
    assert storage.list_files(gcs) == {}


def test_the_dry_run_passes_beams_checks_and_writes_nothing(job, gcs, capsys):
    flags = [*job.flags_on(gcs), *DATAFLOW, f"--temp_location={gcs}/tmp", "--dry_run=true", NO_PIP_FREEZE]
    before = storage.list_files(gcs)
    assert run_preprocess(*flags) == 0
    assert "Dry run" in capsys.readouterr().err
    assert storage.list_files(gcs) == before


def test_a_dry_run_builds_no_image(launch, monkeypatch, capsys):
    built = []
    monkeypatch.setattr(SdkContainerImageBuilder, "build_container_image", lambda _: built.append(1) or "an/image:1")
    flags = ["--prebuild_sdk_container_engine=cloud_build", "--docker_registry_push_url=registry.invalid/images"]
    assert not launch(*flags, "--dry_run=true")
    assert not built
    assert "builds no image" in capsys.readouterr().err
    launch(*flags, "--no_wait_until_finish")
    assert built


@pytest.mark.parametrize("version", ["2.14.0.dev20261201+cpu", "2.13.0a0+gitabc", "2.14.0rc1"])
def test_a_torch_that_workers_cannot_get_is_refused_unless_their_image_has_it(version, launch, service, monkeypatch):
    real = metadata.version
    monkeypatch.setattr(metadata, "version", lambda name: version if name == "torch" else real(name))
    with pytest.raises(UserError, match="PyPI does not have its pre-release"):
        launch(extras=("train",))
    assert service.jobs == []
    launch("--no_wait_until_finish", "--sdk_container_image=an/image:1", extras=("train",))
    assert len(service.jobs) == 1


def test_the_services_warnings_are_shown_once_while_the_job_runs(launch, service, capsys):
    polls = iter(["JOB_STATE_RUNNING"] * 5)
    said = {
        "basic": "Executing operation",
        "warning": "Unable to reach resize target. QUOTA_EXCEEDED",
        "error": 'Traceback (most recent call last):\n  File "boot.py"\nImportError: no torch',
    }
    service.on_poll = lambda job: job.update(said, currentState=next(polls, "JOB_STATE_CANCELLED"))
    with pytest.raises(Exception, match="CANCELLED"):
        launch()
    shown = capsys.readouterr().err
    counts = [shown.count(words) for words in ("QUOTA_EXCEEDED", "ImportError: no torch", "boot.py", "Executing")]
    assert counts == [1, 1, 0, 0]


def run_job(submitted):
    if submitted["currentState"] == "JOB_STATE_RUNNING":
        submitted["currentState"] = "JOB_STATE_FAILED"
        staged_graph.run(stand_in.staged(submitted, "pipeline.pb"))
        submitted["currentState"] = "JOB_STATE_DONE"


def package_of(submitted):
    """The names in the staged package, and its requirements."""
    with tarfile.open(fileobj=io.BytesIO(stand_in.staged(submitted, "workflow.tar.gz"))) as package:
        files = {member.name.partition("/")[2]: member for member in package if member.isfile()}
        return set(files), package.extractfile(files["palate.egg-info/requires.txt"]).read().decode().split()


def test_a_submitted_job_gives_the_same_dataset(job, service, cloud, gcs, capsys):
    service.on_poll = run_job
    assert run_preprocess(*job.flags_on(gcs), *cloud) == 0
    assert "Submitted Dataflow job job-0" in capsys.readouterr().err
    assert content(f"{gcs}/dataset") == job.expected

    (submitted,) = service.jobs
    assert len(stand_in.staged(submitted, "pipeline.pb")) + len(json.dumps(submitted)) < 1_000_000
    files, requirements = package_of(submitted)
    assert "pipelines/aspects/presets/hotel.toml" in files
    assert any(name.startswith("pipelines/profiles/sentiwordnet/") for name in files)
    assert {f"{name}=={metadata.version(name)}" for name in ("icu4py", "sentencex", "pyarrow")} <= set(requirements)
    assert not any("torch" in line or "stanza" in line for line in requirements)


@pytest.mark.runners
def test_a_submitted_scoring_job_brings_torch_and_gives_the_same_scores(job, model, scores, service, cloud, gcs):
    service.on_poll = run_job
    job.flags_on(gcs)
    flags = ["--model", upload(model, f"{gcs}/model"), "--input", f"{gcs}/reviews/*.gz", "--output", f"{gcs}/scores"]
    assert run_score(*flags, *cloud) == 0
    assert predictions(f"{gcs}/scores") == scores
    files, requirements = package_of(*service.jobs)
    assert "trainer/inference.py" in files
    assert any(line.startswith("torch==") for line in requirements)


@pytest.mark.runners
def test_submitted_jobs_give_the_same_sentences(job, model, sentences, service, cloud, gcs):
    service.on_poll = run_job
    job.flags_on(gcs)
    assert reported_sentences(upload(model, f"{gcs}/model"), f"{gcs}/reviews/*.gz", f"{gcs}/new", *cloud) == sentences
    assert [any("torch" in line for line in package_of(submitted)[1]) for submitted in service.jobs] == [False, False]


def test_running_the_command_again_spares_a_job_that_still_runs(launch, service, gcs):
    assert not launch("--no_wait_until_finish")
    staged = storage.list_files(f"{gcs}/dataset")
    with pytest.raises(UserError, match=r"job-0 is still writing .* gcloud dataflow jobs cancel job-0"):
        launch()
    assert len(service.jobs) == 1
    assert storage.list_files(f"{gcs}/dataset") == staged

    service.jobs[0]["currentState"] = "JOB_STATE_CANCELLED"
    assert not launch("--no_wait_until_finish")
    assert len(service.jobs) == 2
    assert not staged.keys() & storage.list_files(f"{gcs}/dataset").keys()


def test_a_job_that_the_service_has_forgotten_blocks_nothing(launch, service):
    launch("--no_wait_until_finish")
    service.jobs.clear()
    launch("--no_wait_until_finish")
    assert len(service.jobs) == 1


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (
            'Traceback (most recent call last):\n  File "read.py", line 1\n'
            "schemas.errors.UserError: a.gz is cut short. [while running 'Read']\n",
            "^a.gz is cut short.$",
        ),
        ("Workflow failed. Causes: the quota for CPUS is spent.", "quota for CPUS"),
    ],
)
def test_a_failed_job_gives_its_cause_and_leaves_nothing(launch, service, gcs, error, message):
    polls = iter(["JOB_STATE_RUNNING"])
    service.on_poll = lambda job: job.update(currentState=next(polls, "JOB_STATE_FAILED"), error=error)
    with pytest.raises(UserError, match=message):
        launch()
    assert storage.list_files(f"{gcs}/dataset") == {}


def test_a_job_that_ends_without_a_manifest_is_no_success(launch, service):
    service.on_poll = lambda job: job.update(currentState="JOB_STATE_DONE")
    with pytest.raises(UserError, match="without finishing"):
        launch()


def test_a_refusal_by_the_service_is_short(launch, service, gcs):
    service.refusal = "The Dataflow API is not enabled"
    with pytest.raises(UserError, match=r"refused the job: .*API is not enabled"):
        launch()
    assert storage.list_files(f"{gcs}/dataset") == {}


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")  # Beam's polling thread.
def test_losing_touch_with_the_service_costs_the_job_nothing(launch, service, gcs):
    service.on_poll = lambda job: setattr(service, "refusal", "The credentials have expired")
    with pytest.raises(UserError, match=r"Lost touch .* The job goes on"):
        launch()
    assert any(name.endswith("claim.json") for name in storage.list_files(f"{gcs}/dataset"))


def test_ctrl_c_leaves_the_job_running_and_says_how_to_stop_it(launch, gcs, monkeypatch, capsys):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(dataflow_runner.DataflowPipelineResult, "wait_until_finish", interrupt)
    with pytest.raises(KeyboardInterrupt):
        launch()
    assert "To stop it: gcloud dataflow jobs cancel job-0" in capsys.readouterr().err
    assert any(name.endswith("claim.json") for name in storage.list_files(f"{gcs}/dataset"))


def test_a_template_is_not_submitted_and_keeps_its_claim(launch, service, gcs):
    assert not launch(f"--template_location={gcs}/template")
    assert service.jobs == []
    assert storage.exists(f"{gcs}/template")
    assert any(name.endswith("claim.json") for name in storage.list_files(f"{gcs}/dataset"))


def test_a_job_that_needs_torch_gets_room_for_it(launch, service):
    launch("--no_wait_until_finish", extras=("train",))
    assert service.jobs[0]["environment"]["workerPools"][0]["diskSizeGb"] == 100


@pytest.mark.runners
def test_a_killed_launchers_job_finishes_on_a_clean_worker(job, service, cloud, gcs, clean, tmp_path):
    """The worker holds Beam and the staged package, and neither the checkout nor the user's seeds file."""
    seeds = shutil.copy(job.folder / "seeds.toml", tmp_path)
    polled = []
    service.on_poll = polled.append
    with started(*job.flags_on(gcs), "--aspects", seeds, *cloud[:-1]) as launcher:
        wait_for(lambda: polled or launcher.poll() is not None)
        assert polled, launcher.stderr.read()
    (tmp_path / "seeds.toml").unlink()
    (submitted,) = service.jobs
    for name in ("workflow.tar.gz", "pipeline.pb"):
        (tmp_path / name).write_bytes(stand_in.staged(submitted, name))

    clean.install(tmp_path / "workflow.tar.gz")
    clean.run("-c", "import torch", status=1)
    clean.run(shutil.copy(staged_graph.__file__, tmp_path), tmp_path / "pipeline.pb")
    assert content(f"{gcs}/dataset") == job.expected


STARTING_WORKER = """
import os, sys
import pyarrow, threadpoolctl
from apache_beam.runners.worker.sdk_worker_main import _import_beam_plugins
_import_beam_plugins(sys.argv[1:])
import torch
pools = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
print(max(torch.get_num_threads(), pyarrow.cpu_count(), *pools))
"""


def test_a_worker_starts_with_one_thread_for_arithmetic(launch, service):
    launch("--no_wait_until_finish", "--beam_plugins=json")
    plugins = service.jobs[0]["environment"]["sdkPipelineOptions"]["options"]["beam_plugins"]
    assert "json" in plugins
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    assert int(subprocess.check_output([sys.executable, "-c", STARTING_WORKER, *plugins], env=environment)) == 1
