from functools import partial

import numpy as np
import pytest

from schemas.errors import UserError
from tests.trainer.datasets import tiny_job
from trainer.folder.reading import Saved
from trainer.training import tasks
from trainer.training.tasks import Task


def number(value, job):
    return Saved(weights={"value": np.array([value])})


def double(name, job):
    return Saved(weights={"value": 2 * tasks.result(job, name).weights["value"]})


def fail(job):
    raise UserError("This task cannot work.")


def test_a_failure_in_a_worker_ends_those_that_wait_for_it_and_the_next_run_keeps_what_was_done(
    tiny_dataset, tmp_path, monkeypatch
):
    monkeypatch.setattr(tasks, "_cores", lambda: 2)
    job, last = tiny_job(tiny_dataset, tmp_path, "palate"), Task("c", partial(double, "b"))
    tasks.run_all([Task("a", partial(number, 3))], job, "", side_by_side=False)
    with pytest.raises(UserError, match="cannot work"):
        tasks.run_all([Task("b", fail), last], job, "", side_by_side=True)
    tasks.run_all([Task("a", fail), Task("b", partial(double, "a")), last], job, "", side_by_side=False)
    assert tasks.result(job, "c").weights["value"].tolist() == [12]
