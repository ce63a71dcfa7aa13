"""The real command, in a process of its own, meets a fault in the middle of its run."""

import os
import resource
import shutil
import signal

import psutil

from schemas.cli import exit_status
from tests.pipelines.launch.commands import content, run_preprocess, started, wait_for
from trainer import train

TWO_WORKERS = "--direct_num_workers=2"


def busy_workers(launcher, folder):
    """The workers, once they have staged some work."""
    wait_for(lambda: launcher.poll() is not None or list(folder.glob("_palate_staging/*/records")))
    workers = launcher.children()
    assert len(workers) == 2
    return workers


def is_gone(process):
    """A process shows as a zombie once its first thread has ended, while another may still hold its files and locks."""
    try:
        return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() == 1
    except psutil.NoSuchProcess:
        return True


def assert_trainer_refuses(folder, capsys, cause):
    flags = ["--data", str(folder), "--output", f"{folder}-model", "--model", "majority"]
    assert exit_status(train.main, flags) == 2
    assert cause in capsys.readouterr().err


def test_a_killed_worker_fails_an_overwrite_and_leaves_the_old_dataset(job, tmp_path):
    folder = shutil.copytree(job.folder / "dataset", tmp_path / "dataset")
    with started(*job.flags(folder), "--overwrite", "--min_count=3", TWO_WORKERS) as launcher:
        workers = busy_workers(launcher, folder)
        workers[1].kill()
        _, errors = launcher.communicate(timeout=60)  # It must not wait for the dead worker.
    assert launcher.returncode == 2
    assert errors.splitlines()[-1].startswith("error: A worker process died")
    assert "Traceback" not in errors
    assert all(map(is_gone, workers))
    assert content(folder) == job.expected


def test_ctrl_c_leaves_no_process_and_no_file(job, tmp_path):
    folder = tmp_path / "dataset"
    # A shell's background jobs inherit an ignored SIGINT.
    options = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with started(*job.flags(folder), TWO_WORKERS, **options) as launcher:
        workers = busy_workers(launcher, folder)
        os.killpg(launcher.pid, signal.SIGINT)
        _, errors = launcher.communicate()
    assert (launcher.returncode, errors.splitlines()[-1]) == (130, "interrupted")
    assert "Traceback" not in errors
    assert all(map(is_gone, workers))
    assert not folder.exists()


def test_a_killed_run_is_unfinished_until_the_same_command_runs_again(job, tmp_path, capsys):
    folder = tmp_path / "dataset"
    with started(*job.flags(folder), TWO_WORKERS) as launcher:
        workers = busy_workers(launcher, folder)
        launcher.suspend()
        assert run_preprocess(*job.flags(folder)) == 2
        assert "Another run is writing" in capsys.readouterr().err
        launcher.kill()
    wait_for(lambda: all(map(is_gone, workers)), seconds=60)
    assert_trainer_refuses(folder, capsys, "not a finished dataset")
    assert run_preprocess(*job.flags(folder)) == 0
    assert content(folder) == job.expected


def test_a_full_disk_is_named_and_the_same_command_then_works(job, tmp_path, capsys):
    def allow_only_small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    folder = tmp_path / "dataset"
    variables = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    with started(*job.flags(folder), TWO_WORKERS, preexec_fn=allow_only_small_files, env=variables) as launcher:
        _, errors = launcher.communicate()
    assert launcher.returncode == 2
    assert errors.splitlines()[-1].startswith(f"error: [Errno 27] File too large: '{folder}")
    assert "Traceback" not in errors
    assert_trainer_refuses(folder, capsys, "not a finished dataset")
    assert run_preprocess(*job.flags(folder)) == 0
    assert content(folder) == job.expected


def test_the_trainer_names_a_damaged_shard(job, tmp_path, capsys):
    folder = shutil.copytree(job.folder / "dataset", tmp_path / "dataset")
    shard = next(folder.glob("reviews/split=train/*"))
    data = shard.read_bytes()
    for damaged in (data[:100] + data[100:][::-1], data[:-10]):
        shard.write_bytes(damaged)
        assert_trainer_refuses(folder, capsys, shard.name)
    shard.unlink()
    assert_trainer_refuses(folder, capsys, shard.name)
