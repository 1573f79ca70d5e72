import errno
import fcntl
import signal
import socket
import subprocess
import time

import numpy as np
import pandas as pd
import pytest

from sowcast.errors import InputError
from sowcast.outputs.open_run import open_run
from sowcast.runtime import checkpoints, locks
from sowcast.runtime.job import Job, start_job
from tests.runtime import work
from tests.runtime.processes import lines_in, python, wait_for


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "source.txt"
    path.write_text("data")
    return path


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(checkpoints, "INTERVAL", 0)
    monkeypatch.setattr(checkpoints, "TIME_SHARE", 1e9)


def interrupted(out, options, action=work.walks, **how):
    with pytest.raises(KeyboardInterrupt), open_run(out, "walk", options, **how) as run:
        action(run.job)
        raise KeyboardInterrupt


def steps_taken(out, options, diary, **how):
    with open_run(out, "walk", options, **how) as run:
        assert work.walks(run.job, diary=diary) == work.walks(Job(how.get("seed", 1)))
    return len(lines_in(diary))


def test_a_run_killed_at_random_points_ends_like_an_unbroken_one(tmp_path, source):
    out, diary = tmp_path / "out", tmp_path / "diary"
    for more in np.random.default_rng(0).integers(5, 20, 3):
        steps = len(lines_in(diary)) + more
        with python("-m", "tests.runtime.work", out, source):
            wait_for(lambda steps=steps: len(lines_in(diary)) >= steps)
            with pytest.raises(InputError, match="Another run is writing"):
                work.run(out, source)
        assert [path.name for path in out.iterdir()] == [".unfinished"]
    work.run(out, source, chains=6, steps=20, diary=diary)
    resumed = pd.read_csv(out / "walks.csv", converters={"position": float})["position"]
    assert resumed.tolist() == work.walks(Job(), chains=6, steps=20)
    assert len(lines_in(diary)) < 6 * 20 + 20
    assert {path.name for path in out.iterdir()} == {"walks.csv", "report.html", "run.json"}


@pytest.mark.parametrize("refusal", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_on_a_disk_without_locks_a_run_killed_on_another_node_resumes(
    eager, tmp_path, monkeypatch, refusal
):
    def flock(*_):
        raise OSError(refusal, "No locks")

    monkeypatch.setattr(fcntl, "flock", flock)
    monkeypatch.setattr(locks, "LEASE_SECONDS", 0.5)
    out, lock = tmp_path / "out", tmp_path / "out" / ".unfinished" / "lock"
    with pytest.raises(KeyboardInterrupt), open_run(out, "walk", {}) as run:
        work.walks(run.job)
        with pytest.raises(InputError, match=f"Another run .* delete {lock}"):
            steps_taken(out, {}, tmp_path / "diary")
        held = lock.read_text()
        raise KeyboardInterrupt
    assert socket.gethostname() in held
    lock.write_text(held.replace(socket.gethostname(), "node17"))
    assert steps_taken(out, {}, tmp_path / "diary") == 0
    assert not list(tmp_path.rglob(".*"))


@pytest.mark.parametrize("folder", [True, False])
def test_finished_work_is_not_repeated_and_checkpoints_go(eager, tmp_path, source, folder):
    interrupted(tmp_path / "out", {"source": source}, folder=folder, workers=1)
    diary = tmp_path / "diary"
    assert steps_taken(tmp_path / "out", {"source": source}, diary, folder=folder, workers=2) == 0
    assert not list(tmp_path.rglob(".*"))


@pytest.mark.parametrize("change", ["input", "option", "seed"])
def test_changed_runs_start_anew(eager, tmp_path, source, change, caplog):
    interrupted(tmp_path / "out", {"source": source, "k": 1})
    if change == "input":
        source.write_text("dada")
    options = {"source": source, "k": 1 + (change == "option")}
    seed = 1 + (change == "seed")
    assert steps_taken(tmp_path / "out", options, tmp_path / "diary", seed=seed) == 20
    assert "starting anew" in caplog.text


def test_work_on_a_file_that_changed_midway_is_not_taken_for_the_new_files(eager, tmp_path, source):
    def change_and_walk(job):
        source.write_text("other data")
        work.walks(job)

    interrupted(tmp_path / "out", {"source": source}, change_and_walk)
    assert steps_taken(tmp_path / "out", {"source": source}, tmp_path / "diary") == 20


def test_a_mistyped_command_does_not_cost_the_saved_work(eager, tmp_path):
    interrupted(tmp_path / "out", {"trait": "yield"})
    interrupted(tmp_path / "out", {"trait": "yeild"}, lambda job: None)
    assert steps_taken(tmp_path / "out", {"trait": "yield"}, tmp_path / "diary") == 0


def test_a_damaged_checkpoint_costs_only_its_own_work(eager, tmp_path):
    interrupted(tmp_path / "out", {})
    next((tmp_path / "out").rglob("*.zip")).write_bytes(b"PK")
    assert steps_taken(tmp_path / "out", {}, tmp_path / "diary") == 5


def test_one_job_used_twice_does_not_mix_its_work(eager, tmp_path):
    def both(job):
        return work.walks(job, steps=2), work.walks(job, steps=3)

    interrupted(tmp_path / "out", {}, both)
    with open_run(tmp_path / "out", "walk", {}) as run:
        assert both(run.job) == both(Job())


def test_one_job_used_twice_does_not_mix_the_loops_inside_its_tasks(eager, tmp_path):
    def walk(size, _, job):
        state = job.resume("walk") or {"size": size}
        job.save("walk", state)
        if size == stop_at:
            raise KeyboardInterrupt
        return state

    def all_three(job):
        return [job.map(walk, size, [0], keep=True)[0]["size"] for size in (1, 2, 3)]

    for stop_at in 1, 2:  # noqa: B007
        interrupted(tmp_path / "out", {}, all_three)
    stop_at = None
    with open_run(tmp_path / "out", "walk", {}) as run:
        assert all_three(run.job) == [1, 2, 3]


def test_two_verbs_given_one_job_keep_apart_when_the_first_skips_ahead(eager, tmp_path):
    def verb(job, value):
        with start_job(job=job) as job:
            if not (state := job.resume("loop")):
                [state] = job.map(lambda *_: {"value": value}, None, [0], keep=True)
                job.save("loop", state)
        return state["value"]

    interrupted(tmp_path / "out", {}, lambda job: verb(job, 1))
    with open_run(tmp_path / "out", "walk", {}) as run:
        assert [verb(run.job, 1), verb(run.job, 2)] == [1, 2]


def test_a_short_run_writes_no_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "INTERVAL", 1000)
    interrupted(tmp_path / "new" / "out", {})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("busy", "status"),
    [
        ("job.map(lambda _, __, job: any(iter(job.check, 0)), 0, [1, 2])", 130),
        ("sum(range(10**12))", -signal.SIGTERM),  # Like LAPACK, it never lets Python look up.
    ],
)
def test_ctrl_c_is_answered_within_two_seconds(busy, status):
    script = f"""
from sowcast.runtime.interrupts import prompt_interrupts
from sowcast.runtime.job import start_job
try:
    with prompt_interrupts(), start_job(workers=2) as job:
        print(flush=True)
        {busy}
except KeyboardInterrupt:
    raise SystemExit(130)
"""
    with python("-c", script, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert process.wait(2) == status
        assert process.stderr.read().strip().startswith("Interrupted.")
