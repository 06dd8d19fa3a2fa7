import os
import signal
import sys
import time

import numpy as np
import pytest

from boxscore.core.runtime import workers

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="helpers are forked on Linux only")


@pytest.fixture
def helpers():
    token = workers.processes.set(3)
    yield
    workers.processes.reset(token)


def slowly(batch):
    time.sleep(0.02)
    return os.getpid(), np.array(batch) * 2


def test_a_library_call_does_not_fork():
    assert {pid for pid, _ in workers.map_batches(slowly, range(4), "", least=1)} == {os.getpid()}


@pytest.mark.usefixtures("helpers")
def test_helpers_share_the_work_and_keep_its_order():
    pids, doubled = zip(*workers.map_batches(slowly, range(60), "", least=2), strict=True)
    assert len(set(pids)) > 1
    assert np.concatenate(doubled).tolist() == list(range(0, 120, 2))


@pytest.mark.usefixtures("helpers")
def test_a_dead_helpers_tasks_are_done_again():
    parent = os.getpid()

    def work(batch):
        if os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)
        return slowly(batch)[1]

    assert np.concatenate(workers.map_batches(work, range(9), "", least=1)).tolist() == list(
        range(0, 18, 2)
    )


@pytest.mark.usefixtures("helpers")
def test_an_error_surfaces_whoever_met_it():
    with pytest.raises(ZeroDivisionError):
        workers.map_batches(lambda batch: 1 / (batch[0] - 5), range(9), "", least=1)


@pytest.mark.usefixtures("helpers")
def test_an_outcome_comes_before_later_tasks_end(tmp_path):
    parent, seen = os.getpid(), tmp_path / "seen"

    def work(task):
        deadline = time.monotonic() + 20
        while task and os.getpid() != parent and not seen.exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        return seen.exists() or not task or os.getpid() == parent

    job = workers.Job(work, 3)
    time.sleep(0.2)  # the helpers take the tickets
    assert [(outcome, seen.touch())[0] for outcome in job] == [True] * 3


@pytest.mark.usefixtures("helpers")
def test_the_first_tasks_error_surfaces_though_a_later_one_fails_sooner():
    def work(task):
        time.sleep(0.3 * (task < 2))
        raise ValueError(f"task {task}")

    job = workers.Job(work, 4)
    time.sleep(0.1)  # the helpers take the first two
    with pytest.raises(ValueError, match="task 0"):
        list(job)
