"""Each runs in a process of its own, since the settings last as long as the process."""

import os
import subprocess
import sys

import pytest

from pipelines.command import VERBS
from schemas import spinning

on_linux = pytest.mark.skipif(not os.path.exists("/proc/self/schedstat"), reason="the kernel must report its queues")

# It prints the setting that OpenBLAS would find, and ends there.
UNTIL_NUMPY = """
import importlib, os, sys

def on_event(event, arguments):
    if event == "import" and arguments[0] == "numpy":
        print(os.environ.get("OPENBLAS_THREAD_TIMEOUT"), flush=True)
        os._exit(0)

sys.addaudithook(on_event)
importlib.import_module(sys.argv[1])
import numpy
"""

# The spin is made endless, so that a worker sleeps between operations only if the runtime has been told to rest.
# The watcher takes that setting for the user's, so it is removed once the runtime has read it.
ON_A_BUSY_MACHINE = """
import os, signal, sys, threading, time
os.environ["GOMP_SPINCOUNT"] = "infinite"
import torch
del os.environ["GOMP_SPINCOUNT"]
from pipelines.launch import pool
from schemas import cli, spinning

def threads():
    return set(os.listdir("/proc/self/task"))

def sleeps_of(thread):
    status = open(f"/proc/self/task/{thread}/status").read()
    return int(status.split("\\nvoluntary_ctxt_switches:")[1].split()[0])

def command(argv):
    torch.set_num_threads(2)
    before = threads()
    values = torch.ones(1 << 17).exp()
    (worker,) = threads() - before
    spinning._is_busy = lambda: True
    while sleeps_of(worker) < 100:
        values.exp()
        time.sleep(0.001)
    assert torch.get_num_threads() == 2
    assert pool._can_fork() or torch.cuda.is_available()

signal.alarm(120)
spinning._is_busy = lambda: time.sleep(0.01)
sys.exit(cli.exit_status(command))
"""

SHARING_A_CORE = """
import hashlib, os, signal, threading
from schemas import spinning

def compute():
    while True:
        hashlib.sha256(bytes(1 << 20))  # Without Python's lock.

signal.alarm(120)
while spinning._is_busy():
    pass
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
for _ in range(2):
    threading.Thread(target=compute, daemon=True).start()
while not spinning._is_busy():
    pass
"""


def output_of(program, *arguments, **settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("OMP", "GOMP", "OPENBLAS"))}
    command = [sys.executable, "-c", program, *arguments]
    return subprocess.check_output(command, env=inherited | settings, text=True).strip()


@pytest.mark.parametrize("verb", sorted(VERBS.keys() - {"sample"}))
def test_a_command_shortens_the_spin_of_blas_before_it_is_loaded(verb):
    assert output_of(UNTIL_NUMPY, VERBS[verb][0]) == "16"


def test_a_users_setting_for_blas_stands():
    assert output_of(UNTIL_NUMPY, "trainer.train", OPENBLAS_THREAD_TIMEOUT="25") == "25"


@pytest.mark.slow
def test_the_library_leaves_its_hosts_settings_alone():
    program = "import os, threading, pipelines.scoring\n"
    program += "print(os.environ.get('OPENBLAS_THREAD_TIMEOUT'), threading.active_count())"
    assert output_of(program) == "None 1"


@pytest.mark.parametrize(("name", "value"), [("OMP_WAIT_POLICY", "active"), ("GOMP_SPINCOUNT", "5000")])
def test_a_users_setting_for_openmp_stands(name, value, monkeypatch):
    monkeypatch.setenv(name, value)
    monkeypatch.setattr(spinning.threading, "Thread", lambda **_: pytest.fail("The watcher was started."))
    spinning.limit_spinning_when_busy()


@on_linux
def test_threads_that_share_a_core_count_as_busy_and_sleeping_ones_do_not():
    assert output_of(SHARING_A_CORE) == ""


@pytest.mark.slow
@on_linux
@pytest.mark.skipif((os.cpu_count() or 1) < 2, reason="a team of two never spins on one core")
def test_on_a_busy_machine_a_commands_team_keeps_its_size_and_sleeps_between_operations():
    assert output_of(ON_A_BUSY_MACHINE) == ""
