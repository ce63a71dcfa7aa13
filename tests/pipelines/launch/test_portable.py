"""PortableRunner: Beam's job server, and a pool of workers from another environment."""

import contextlib
import os
import signal
import socket
import sys

import pytest

from pipelines.launch import flags, shipping
from tests.gcs import free_port, serving
from tests.pipelines.launch.commands import content, reported_sentences, run_preprocess, started

pytestmark = pytest.mark.runners

# As Beam ships them, both listen on every interface, and workers are sent to the machine's public name.
_JOB_SERVER = """
import grpc._server, socket, sys, time
from apache_beam.runners.portability.local_job_service import LocalJobServicer
listen = grpc._server._Server.add_insecure_port
grpc._server._Server.add_insecure_port = lambda server, at: listen(server, at.replace("[::]", "127.0.0.1"))
socket.getfqdn = lambda: "127.0.0.1"
servicer = LocalJobServicer(sys.argv[2])
servicer.start_grpc_server(int(sys.argv[1]))
sys.stdin.read()
"""
_WORKER_POOL = """
import sys
from apache_beam.runners.worker.worker_pool_main import BeamFnExternalWorkerPoolServicer
pool = BeamFnExternalWorkerPoolServicer.start(use_process=True, port=int(sys.argv[1]), host="127.0.0.1")
sys.stdin.read()
"""


@pytest.fixture(scope="module")
def portable(clean, tmp_path_factory):
    """The flags of a run on the two servers."""
    options = flags.parse([])
    with shipping.shipped(options, shipping.pinned_requirements([])):
        clean.install(os.path.dirname(options.get_all_options()["setup_file"]))
    folder, jobs, workers = tmp_path_factory.mktemp("portable"), free_port(), free_port()
    in_clean = {"cwd": folder, "env": clean.variables, "start_new_session": True}
    with (
        serving([sys.executable, "-c", _JOB_SERVER, str(jobs), folder], jobs),
        serving([clean.python, "-c", _WORKER_POOL, str(workers)], workers, **in_clean) as pool,
    ):
        yield [
            "--runner=PortableRunner",
            f"--job_endpoint=127.0.0.1:{jobs}",
            "--environment_type=EXTERNAL",
            f"--environment_config=127.0.0.1:{workers}",
        ]
        with contextlib.suppress(ProcessLookupError):
            os.killpg(pool.pid, signal.SIGKILL)


def test_external_workers_give_the_same_dataset(job, portable, tmp_path):
    assert run_preprocess(*job.flags(tmp_path), *portable) == 0
    assert content(tmp_path) == job.expected


def test_external_workers_without_torch_give_the_same_sentences(job, model, sentences, portable, tmp_path):
    assert reported_sentences(model, job.folder / "*.gz", tmp_path, *portable) == sentences


def test_a_workers_usererror_is_one_line(job, portable, tmp_path):
    with started(*job.flags(tmp_path / "dataset"), "--max_rejects=0", *portable) as launcher:
        _, errors = launcher.communicate()
    assert launcher.returncode == 2
    assert "--max_rejects" in errors
    assert "Traceback" not in errors
    assert not (tmp_path / "dataset").exists()


def test_a_job_server_that_is_not_there_is_named(job, tmp_path, capsys):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        absent = [f"--job_endpoint=127.0.0.1:{deaf.getsockname()[1]}", "--job_server_timeout=1"]
        assert run_preprocess(*job.flags(tmp_path), "--runner=PortableRunner", *absent) == 2
    assert "No job server answers" in capsys.readouterr().err
