"""Independent pieces of a run, dealt out to torchrun's processes and then to each one's cores or GPUs.

A task's result is a file in the work folder. So a killed run skips the finished ones, and tasks need no other channel.
"""

import contextlib
import os
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from joblib.externals.loky import ProcessPoolExecutor

from schemas import spinning, storage
from schemas.progress import OnProgress
from trainer.folder.reading import Saved
from trainer.training import checkpoint
from trainer.training.devices import restoring_on
from trainer.training.job import Job

_MOST_WORKERS = 16  # Each holds its own PyTorch, which is about half a gigabyte.
_POLL_SECONDS, _REMOTE_POLL_SECONDS = 0.1, 2.0


@dataclass(frozen=True)
class Task:
    name: str
    run: Callable[[Job], Saved]  # It may ask for the `result` of any task that comes before it.
    cost: float = 1  # Relative to the other tasks'. It only weighs the progress bar.


def run_all(tasks: Sequence[Task], job: Job, title: str, *, side_by_side: bool) -> None:
    """Run this process's share of the tasks, skipping the finished ones.

    Without `side_by_side` they run here, one by one, which saves the seconds that starting a worker takes.
    """
    accelerator = job.accelerator
    if accelerator.is_first:
        # An empty checkpoint makes a run with other settings stop, instead of dropping these results.
        checkpoint.save(job, groups={}, progress={})
    assigned = tasks[accelerator.rank :: accelerator.count]
    waiting = [task for task in assigned if not storage.exists(_path(job, task.name))]
    if len(waiting) < len(assigned):
        job.say(f"carrying on: {len(assigned) - len(waiting)} of {len(assigned)} tasks are done")

    devices, cores = _devices(job), _cores()
    workers = min(max(cores, len(devices)), len(waiting), _MOST_WORKERS) if side_by_side else 1
    jobs = [job.part(task.name, devices[number % len(devices)]) for number, task in enumerate(waiting)]
    total_cost = sum(task.cost for task in waiting)
    cost_shares = [task.cost / total_cost for task in waiting]
    with job.progress(title) as show:
        if workers > 1:
            threads = max(cores // workers, 1)
            _run_in_workers(waiting, jobs, cost_shares, workers, threads, show)
        else:
            for number, (task, part) in enumerate(zip(waiting, jobs, strict=True)):
                _run(task, part, _within(show, start=sum(cost_shares[:number]), share=cost_shares[number]))


def _within(show: OnProgress, start: float, share: float) -> OnProgress:
    """Return a function that shows one task's progress as its `share` of the whole bar, from `start` on."""
    return lambda done: show(start + done * share)


def result(job: Job, name: str) -> Saved:
    """What a task returned. It waits for one that is still running."""
    saved, _ = _finished(job, name)
    return saved


def add_to_account(job: Job, tasks: Sequence[Task]) -> None:
    """Add the tasks' learning curves and processor time to the job's. It waits for those that are still running."""
    for task in tasks:
        _, notes = _finished(job, task.name)  # As `_run` wrote them.
        ran_here = notes["process"] == os.getpid()  # This process's clock then has that time already.
        job.carry_on([*job.curve, *notes["curve"]], seconds=0, cpu_seconds=0 if ran_here else notes["cpu_seconds"])


def _finished(job: Job, name: str) -> tuple[Saved, dict[str, Any]]:
    """Wait for a task's file, and return its result and its notes."""
    path = _path(job, name)
    while not storage.exists(path):
        time.sleep(_REMOTE_POLL_SECONDS if storage.is_remote(path) else _POLL_SECONDS)
    tensors, notes = checkpoint.unpack(storage.read_bytes(path))
    weights = {key: values.numpy() for key, values in tensors.items()}
    return Saved(config=notes["config"], weights=weights), notes


def _path(job: Job, name: str) -> str:
    return storage.join(job.parts_folder, f"{name}.safetensors")


def _cores() -> int:
    """Return the cores to use. PyTorch's count leaves out hyperthreads, and follows OMP_NUM_THREADS."""
    return torch.get_num_threads()


def _devices(job: Job) -> list[torch.device]:
    """Return the devices to deal tasks to: every GPU, except under torchrun, where a process keeps to its own."""
    device = job.accelerator.device
    if device.type != "cuda" or job.accelerator.count > 1:
        return [device]
    return [torch.device("cuda", index) for index in range(torch.cuda.device_count())]


def _run(task: Task, job: Job, show: OnProgress) -> None:
    """Run one task on its job's device, and write its result."""
    job.on_progress = show
    began = time.process_time()
    if job.accelerator.device.type == "cuda":
        torch.cuda.set_device(job.accelerator.device)
    with restoring_on(job.accelerator.device):
        saved = task.run(job)
    notes = {"curve": job.curve, "cpu_seconds": time.process_time() - began, "process": os.getpid()}
    tensors = {name: torch.tensor(values).contiguous() for name, values in saved.weights.items()}
    storage.write_bytes(_path(job, task.name), checkpoint.pack(tensors, {"config": saved.config, **notes}))
    show(1)


def _run_in_workers(
    tasks: Sequence[Task], jobs: list[Job], cost_shares: list[float], workers: int, threads: int, show: OnProgress
) -> None:
    """Run each task with its job in a pool of processes, of `threads` each, and stop at the first failure.

    A task reports its progress as the size of a file, in percent. `cost_shares` weigh those into one bar.
    """
    with tempfile.TemporaryDirectory(prefix="palate-") as folder, _pool(workers, threads) as pool:
        progress_files = [Path(folder, str(number)) for number in range(len(tasks))]
        running = set()
        for task, job, file in zip(tasks, jobs, progress_files, strict=True):
            file.touch()
            running.add(pool.submit(_run_with_progress_file, task, job, file))
        while running:
            finished, running = wait(running, timeout=0.5, return_when=FIRST_EXCEPTION)
            for future in finished:
                future.result()
            percentages = [file.stat().st_size for file in progress_files]
            show(sum(share * percent / 100 for share, percent in zip(cost_shares, percentages, strict=True)))


def _run_with_progress_file(task: Task, job: Job, file: Path) -> None:
    """Run a task, and keep the file's size in bytes at the percentage that is done."""
    _run(task, job, lambda done: os.truncate(file, round(100 * done)))


@contextlib.contextmanager
def _pool(workers: int, threads: int) -> Iterator[ProcessPoolExecutor]:
    """Yield a pool of processes that compute with `threads` each, and kill them when the block ends."""
    limits = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(threads))
    arguments = (os.getpid(), torch.are_deterministic_algorithms_enabled())  # Of `_start_worker`.
    pool = ProcessPoolExecutor(workers, initializer=_start_worker, initargs=arguments, env=limits)
    try:
        with warnings.catch_warnings():  # The pool replaces a worker whose memory has grown, and warns of a leak.
            warnings.filterwarnings("ignore", "A worker stopped")
            yield pool
    finally:
        pool.shutdown(kill_workers=True)  # After a failure, some would wait for its result for ever.


def _start_worker(parent: int, is_deterministic: bool) -> None:
    """Set a new worker up to compute as its parent process does, and to exit if that is killed."""

    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    spinning.limit_spinning_when_busy()
    if is_deterministic:
        torch.use_deterministic_algorithms(True, warn_only=True)
