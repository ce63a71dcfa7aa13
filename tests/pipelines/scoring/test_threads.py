import contextlib
import ctypes
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from pipelines.scoring import Predictor, threads
from tests.pipelines.scoring.commands import probabilities_of

# The host has used OpenMP itself, and its setting reaches MKL too. The alarm ends a child that hangs.
PRELOADING_SERVER = """
import os, signal, sys, torch
from pipelines.scoring import Predictor

def answer(predictor):
    reviews = [{"text": f"The staff were rude {n} times. " * 40, "user_id": "ann"} for n in range(70)]
    history = [{"text": "Decent enough. " * 200, "user_id": "ann", "rating": 5}]
    return predictor.predict(reviews[:20], history), predictor.predict(reviews)

torch.set_num_threads(2)
torch.ones(1 << 20).exp()
for model in sys.argv[1:]:
    predictor = Predictor.load(model)
    ask = answer if predictor._scorer.trained.reads_history else lambda own: own.predict([{"text": "Bad. " * 900}] * 9)
    expected = ask(predictor)
    if os.fork() == 0:
        signal.alarm(60)
        os._exit(not (ask(predictor) == ask(Predictor.load(model)) == expected and torch.get_num_threads() == 2))
    assert os.wait()[1] == 0, model
"""


@pytest.fixture
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


@pytest.mark.skipif(sys.platform != "linux", reason="only there is a fork safe")
def test_a_child_forked_after_loading_and_predicting_gives_the_same_answers(model_of):
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    command = [sys.executable, "-c", PRELOADING_SERVER, model_of("palate"), model_of("huan")]
    assert subprocess.run(command, env=environment).returncode == 0


@pytest.mark.usefixtures("two_threads")
def test_the_hosts_setting_holds_in_its_other_threads_and_afterwards():
    with threads.without_openmp(), ThreadPoolExecutor(1) as host:
        assert (torch.get_num_threads(), host.submit(torch.get_num_threads).result()) == (1, 2)
    assert torch.get_num_threads() == 2


@pytest.mark.usefixtures("two_threads")
def test_only_a_large_batch_is_spread_over_threads_and_none_uses_openmp(model, raw, monkeypatch):
    predictor, seen, both = Predictor.load(model), [], threading.Barrier(2)
    predict = predictor._scorer.trained.predict

    def watched(reviews, history):
        seen.append((threading.current_thread() is threading.main_thread(), torch.get_num_threads()))
        if len(reviews) > 25:
            both.wait(60)
        return predict(reviews, history)

    monkeypatch.setattr(predictor._scorer.trained, "predict", watched)
    reviews, running = raw["train"][:100], threading.active_count()
    apart = [row for start in range(0, 100, 25) for row in predictor.predict(reviews[start : start + 25])]
    np.testing.assert_allclose(probabilities_of(predictor.predict(reviews)), probabilities_of(apart), atol=1e-5)
    assert seen == [(True, 1)] * 4 + [(False, 1)] * 2
    assert threading.active_count() == running


@pytest.mark.skipif(sys.platform != "linux", reason="only there is a fork safe")
@pytest.mark.parametrize("fails", [False, True])
def test_no_thread_is_still_cleaning_up_after_a_call_since_a_fork_would_inherit_its_locks(fails):
    libc, key, native_ids = ctypes.CDLL(None), ctypes.c_uint(), []
    assert libc.pthread_key_create(ctypes.byref(key), libc.usleep) == 0  # As MKL's clean-up, but slow.

    def work(microseconds):
        libc.pthread_setspecific(key, ctypes.c_void_p(microseconds))
        native_ids.append(str(threading.get_native_id()))
        if fails:
            raise KeyError

    with pytest.raises(KeyError) if fails else contextlib.nullcontext():
        threads.map_parts(work, [200_000, 200_000], threads=2)
    assert native_ids
    assert not set(native_ids) & set(os.listdir("/proc/self/task"))
    libc.pthread_key_delete(key)
