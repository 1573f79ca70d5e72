import os
import threading
import time
from unittest.mock import Mock

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from sowcast.errors import InputError
from sowcast.runtime.job import Job, start_job
from tests.runtime.processes import python
from tests.runtime.work import walks


def blas_threads(*_):
    return {its["num_threads"] for its in threadpool_info() if its["user_api"] == "blas"}


def test_results_depend_on_the_seed_and_not_on_the_workers():
    def result(seed, workers):
        with start_job(seed, workers) as job:
            return walks(job)

    assert result(3, 1) == result(3, 2) == result(3, 16) != result(4, 1)
    assert len(set(result(3, 1))) == 4


def test_nested_maps_keep_their_order_and_do_no_more_at_once_than_there_are_workers():
    working, counts = set(), []

    def descend(depth, task, job):
        working.add(threading.get_ident())
        counts.append(len(working))
        time.sleep(0.01)
        working.remove(threading.get_ident())
        return job.map(descend, depth - 1, range(3)) if depth else job.key

    found = Job(workers=4).map(descend, 2, range(3))
    assert np.array(found).reshape(-1, 3).tolist() == [list(key) for key in np.ndindex(3, 3, 3)]
    assert 1 < max(counts) <= 4


def test_the_tasks_of_a_last_short_round_get_the_idle_workers():
    assert Job(workers=4).map(lambda _, task, job: job.workers, None, range(6)) == [1] * 4 + [2] * 2


def test_a_failure_stops_its_neighbours_and_is_the_error_raised():
    def task(_, fails, job):
        while not fails:
            job.check()
            time.sleep(0.001)
        raise InputError("the cause")

    job = Job(workers=2)
    with pytest.raises(InputError, match="the cause"):
        job.map(task, None, [False, True])
    assert job.map(lambda _, task, __: task, None, [1, 2]) == [1, 2]


def test_blas_has_one_thread_unless_lent_the_workers_and_is_restored():
    def lent(_, __, job):
        with job.threaded_blas():
            return blas_threads()

    with threadpool_limits(2):
        with start_job(workers=2) as job:
            assert blas_threads() == {1}
            assert job.map(lent, None, [0]) == [{2}]
            assert job.map(lent, None, [0, 1]) == [{1}, {1}]
        with start_job(workers=1) as job:
            assert lent(None, None, job) == {1}
        assert blas_threads() == {2}


def test_scipys_blas_is_limited_even_if_the_caller_imports_it_during_a_run():
    script = """
from threadpoolctl import threadpool_info
from sowcast.runtime.job import start_job
threads = lambda: {library["num_threads"] for library in threadpool_info()}
before = threads()
with start_job():
    import scipy.linalg
    assert threads() == {1}
assert threads() == before
"""
    with python("-c", script, env=os.environ | {"OPENBLAS_NUM_THREADS": "2"}) as process:
        assert process.wait() == 0


@pytest.mark.parametrize(
    "arguments",
    [{"workers": 0}, {"workers": 1.5}, {"seed": -1}, {"seed": "1"}, {"seed": 2, "job": Job()}],
)
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(InputError, match=next(iter(arguments))), start_job(**arguments):
        pass


def test_progress_goes_to_a_log_only_now_and_then(caplog, monkeypatch):
    caplog.set_level("INFO", "sowcast")
    Job(workers=1).map(lambda *_: None, None, range(4), label="Folds")
    assert not caplog.messages
    now = [0]
    monkeypatch.setattr("sowcast.runtime.progress.time", Mock(monotonic=lambda: now[0]))
    with Job().progress("Folds", 100, done=48) as advance:
        for now[0] in 20, 40, 60:
            advance(2)
    assert caplog.messages == [
        "Folds: 50%, about 8 minutes left.",
        "Folds: 54%, about 8 minutes left.",
    ]


def test_a_bar_on_a_terminal_takes_its_label_as_text(monkeypatch, capsys):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    Job(workers=2).map(lambda *_: None, None, range(2), label="[/yield]")
    assert "[/yield]" in capsys.readouterr().err


def test_a_process_finds_a_module_that_came_after_an_earlier_call(tmp_path, monkeypatch):
    assert Job().in_process(abs, -1) == 1
    (tmp_path / "latecomer.py").write_text("def double(x):\n    return 2 * x\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert Job().in_process(__import__("latecomer").double, 4) == 8
