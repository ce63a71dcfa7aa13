import contextlib
import errno
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import apache_beam as beam
import psutil
import pyarrow as pa
import pytest
import threadpoolctl

from pipelines.launch import progress, shuffle
from pipelines.launch.launcher import Launcher
from schemas.errors import UserError
from tests.pipelines.launch.commands import content, run_preprocess, wait_for

THREADS = ["--direct_running_mode=multi_threading", "--direct_num_workers=2"]


def collect(flags, graph, output, tmp_path):
    def save(elements):
        (tmp_path / "elements").write_text(json.dumps(elements))
        output.commit([], {})

    def build(pipeline):
        _ = graph(pipeline) | beam.combiners.ToList() | beam.Map(save)

    assert Launcher(flags, paths=[]).run(build, output=output, input_bytes=0)
    return json.loads((tmp_path / "elements").read_text())


def test_worker_processes_give_the_same_dataset(job, tmp_path):
    before = psutil.Process().children()
    assert run_preprocess(*job.flags(tmp_path), "--direct_num_workers=2") == 0
    assert content(tmp_path) == job.expected
    assert psutil.Process().children() == before


def test_every_task_may_run_twice(job, tmp_path):
    assert run_preprocess(*job.flags(tmp_path), *THREADS, "--direct_runner_bundle_repeat=1") == 0
    assert content(tmp_path) == job.expected


@pytest.mark.slow
def test_no_element_is_lost_when_hundreds_of_megabytes_cross_a_stage(output, tmp_path):
    def graph(pipeline):
        large = pipeline | beam.Create(range(1000)) | beam.Map(lambda number: (number, bytes(200_000)))
        return large | beam.GroupByKey() | beam.MapTuple(lambda number, parts: [number, sum(map(len, parts))])

    assert sorted(collect(THREADS, graph, output, tmp_path)) == [[number, 200_000] for number in range(1000)]


def test_a_free_worker_takes_the_work_that_a_busy_one_cannot(output, tmp_path):
    def work(number):
        """The first element to start ends only once all the others have."""
        try:
            (tmp_path / "first").mkdir()
        except FileExistsError:
            (tmp_path / f"{number}.done").touch()
        else:
            wait_for(lambda: len(list(tmp_path.glob("*.done"))) == 9)
        return number

    numbers = collect(THREADS, lambda p: p | beam.Create(range(10)) | beam.Map(work), output, tmp_path)
    assert sorted(numbers) == list(range(10))


@pytest.mark.slow
def test_a_worker_has_one_thread_for_arithmetic_and_opens_no_port(output, tmp_path):
    def look(_):
        ports = [
            link for process in (psutil.Process(), psutil.Process().parent()) for link in process.net_connections()
        ]
        return {
            "is_launcher": os.getpid() == launcher,
            "threads": max(pa.cpu_count(), *(pool["num_threads"] for pool in threadpoolctl.threadpool_info())),
            "listening": sum(link.status == psutil.CONN_LISTEN for link in ports),
        }

    launcher = os.getpid()
    flags = ["--direct_running_mode=multi_processing", "--direct_num_workers=1"]
    seen = collect(flags, lambda p: p | beam.Create([0]) | beam.Map(look), output, tmp_path)
    assert seen == [{"is_launcher": False, "threads": 1, "listening": 0}]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux" or os.path.exists("/dev/nvidiactl"), reason="workers are spawned there")
def test_workers_are_forked_from_a_launcher_that_has_used_torchs_threads_and_do_not_wait_for_them():
    script = """
import torch, apache_beam as beam
from pipelines.launch import pool
from pipelines.launch.local_runner import LocalRunner
def work(_):
    import torch
    print(torch.inherited, torch.get_num_threads(), int(torch.ones(4_000_000).exp().log().mean().round()), flush=True)
torch.set_num_threads(2)
torch.inherited = torch.ones(4_000_000).exp().numel()
runner = LocalRunner()
with pool.processes(1) as runner.workers, beam.Pipeline(runner) as pipeline:
    pipeline | beam.Create([0]) | beam.Map(work)
"""
    found = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert found.stdout.split() == ["4000000", "1", "1"], found.stderr


@pytest.mark.parametrize("flags", [[], THREADS])
@pytest.mark.parametrize(
    ("error", "kind", "message"),
    [
        (UserError("a.csv: bad row.\nMend it."), UserError, r"^a.csv: bad row.\nMend it.$"),
        (OSError(errno.ENOSPC, "No space left on device"), UserError, r"^\[Errno 28\] No space left on device$"),
        (PermissionError("a.csv is private"), UserError, "^a.csv is private$"),
        (KeyError("a bug"), (KeyError, RuntimeError), "a bug"),
    ],
)
def test_a_mistake_is_short_and_a_bug_is_not(flags, error, kind, message, output, tmp_path):
    def fail(_):
        try:
            open(tmp_path / "absent")  # noqa: SIM115
        except OSError:  # One that was handled must not be taken for the cause.
            raise error  # noqa: B904

    with pytest.raises(kind, match=message):
        collect(flags, lambda p: p | beam.Create([0]) | beam.Map(fail), output, tmp_path)
    assert os.listdir(output.path) == []


def test_ctrl_c_inside_a_step_stays_an_interruption(output, tmp_path):
    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        collect([], lambda p: p | beam.Create([0]) | beam.Map(interrupt), output, tmp_path)
    assert os.listdir(output.path) == []


def test_a_graph_that_commits_nothing_is_no_success(output):
    with pytest.raises(RuntimeError, match="without finishing"):
        Launcher([], paths=[]).run(lambda p: p | beam.Create([0]), output=output, input_bytes=0)


def test_a_run_that_lost_its_folder_says_so(output, tmp_path):
    def lose(_):
        output.discard()
        open(output.scratch("records"))  # noqa: SIM115

    with pytest.raises(UserError, match="Another run got to"):
        collect([], lambda p: p | beam.Create([0]) | beam.Map(lose), output, tmp_path)


def test_a_jobs_bar_never_goes_back_and_ends_with_the_job(monkeypatch):
    shares, shown = [0.2, 0.6], []
    monkeypatch.setattr(progress, "progress_bar", lambda _: contextlib.nullcontext(shown.append))
    threads = threading.active_count()
    job = progress.JobProgress("scoring", lambda: shares.pop(0) if shares else 0)
    with progress.following(job, seconds_between_looks=0.001):
        wait_for(lambda: len(shown) >= 3)
    assert shown[:3] == [0.2, 0.6, 0.6]
    assert threading.active_count() <= threads


@pytest.mark.skipif(sys.platform != "linux", reason="it looks in /proc")
def test_a_shuffle_waits_on_disk_and_gives_each_key_all_its_values(output, tmp_path, monkeypatch):
    def look(key, values):
        files = [os.readlink(link) for link in Path("/proc/self/fd").iterdir() if link.is_symlink()]
        return [key, sorted(values), any(output.scratch() in name for name in files)]

    def graph(pipeline):
        keyed = pipeline | beam.Create(range(100)) | beam.Map(lambda number: (f"key {number % 3}", number))
        return keyed | beam.GroupByKey() | beam.MapTuple(look)

    monkeypatch.setattr(shuffle, "MOST_BYTES_IN_MEMORY", 100)
    expected = [[f"key {rest}", list(range(rest, 100, 3)), True] for rest in range(3)]
    assert sorted(collect(THREADS, graph, output, tmp_path)) == expected
