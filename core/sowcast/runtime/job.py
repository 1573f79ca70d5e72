"""What a computation is given to run with: randomness, workers, progress and checkpoints."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import attrs
import numpy as np

from sowcast.arrays import State
from sowcast.errors import InputError
from sowcast.runtime.cgroups import usable_cores
from sowcast.runtime.checkpoints import Checkpoints, Key
from sowcast.runtime.processes import call_in_process
from sowcast.runtime.progress import Advance, show_progress
from sowcast.runtime.sharing import RunProcesses, SharedMap
from sowcast.runtime.threads import Stop, blas, parallel_for

if TYPE_CHECKING:
    from distributed import Client

    from sowcast.runtime.cluster import Cluster

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")

DEFAULT_SEED = 1


@attrs.frozen(eq=False)
class Job:
    """One piece of work. Its ``key`` names it within the run, and decides its random numbers.

    A plugin is handed its job. To make one, use `start_job`.

    Attributes
    ----------
    seed
        The run's seed.
    workers
        The number of cores that this piece of work may use.
    key
        The names and numbers that lead from the whole run to this piece.
    quiet
        Whether progress is hidden.

    Examples
    --------
    >>> job = Job(seed=7, workers=1)
    >>> job.child("folds", 2).key
    ('folds', 2)
    >>> job.child("folds").rng(2).random() == job.rng("folds", 2).random()
    True
    """

    seed: int = DEFAULT_SEED
    workers: int = attrs.field(factory=usable_cores)
    key: Key = ()
    quiet: bool = False
    _stop: Stop = attrs.field(factory=Stop, repr=False)
    _checkpoints: Checkpoints | None = attrs.field(default=None, repr=False)
    _cluster: Cluster | None = attrs.field(default=None, repr=False)
    _alone: bool = attrs.field(default=True, repr=False)
    _processes: RunProcesses = attrs.field(factory=RunProcesses, repr=False)
    _pool: ThreadPoolExecutor = attrs.field(repr=False)

    @_pool.default
    def _new_pool(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self.workers, "sowcast")

    def child(self, *key: str | int) -> Job:
        """A named part of this job, with its own random numbers and checkpoints."""
        return attrs.evolve(self, key=self.key + key)

    def rng(self, *key: str | int) -> np.random.Generator:
        """Random numbers that depend on the seed and the keys alone."""
        digest = hashlib.blake2s("\0".join(map(str, self.key + key)).encode()).digest()
        words = tuple(np.frombuffer(digest, "<u4").tolist())
        return np.random.Generator(
            np.random.SFC64(np.random.SeedSequence(self.seed, spawn_key=words))
        )

    def map(
        self,
        function: Callable[[Shared, Task, Job], Result],
        shared: Shared,
        tasks: Sequence[Task],
        *,
        label: str = "",
        keep: bool = False,
        threads: bool = False,
        costs: Sequence[float] | None = None,
    ) -> list[Result]:
        """Run ``function(shared, task, job)`` for each task on the workers, and keep the order.

        Task i gets ``child(i)``, so call this on a job of its own: ``job.child("folds").map``.
        How work is cut into tasks must not depend on ``workers``.

        Parameters
        ----------
        function
            Takes ``shared``, one task and that task's job.
        shared
            What all tasks read. It goes to each worker of a cluster once.
        tasks
            One item for each call.
        label
            Shows progress under this name.
        keep
            Marks long work. Each result must then be a `State`, and is not computed again when the
            run resumes. These tasks go to the cluster, if there is one, and otherwise to other
            processes once they prove long. Without it, tasks run on this machine's threads.
        threads
            Keeps long work on threads, for tasks that spend their time in BLAS, in C or waiting.
        costs
            Each task's weight in the progress, in any unit. By default they count alike.

        Returns
        -------
        list
            One result for each task.

        Examples
        --------
        >>> Job(workers=2).map(lambda scale, task, job: scale * task, 10, [1, 2, 3])
        [10, 20, 30]
        """
        kept = self._checkpoints.results(self.key) if keep and self._checkpoints else None
        results: dict[int, Any] = kept.resumed() if kept else {}
        left = {index: task for index, task in enumerate(tasks) if index not in results}
        shares = [1.0] * len(tasks) if costs is None else costs
        progress = self.progress(label, sum(shares), sum(shares[index] for index in results))
        with kept or nullcontext(), progress as advance:

            def finish(index: int, result: Any) -> None:
                results[index] = result
                if kept:
                    kept.add(index, result)
                advance(shares[index])

            if keep and self._cluster and len(tasks) > 1:
                new_job = partial(Job, self.seed, 1, self.key, quiet=True)
                self._cluster.run(function, shared, left, new_job, self.check, finish)
            else:
                inside = attrs.evolve(
                    self,
                    quiet=self.quiet or (bool(label) and len(tasks) > 1),
                    stop=Stop(self._stop),
                    checkpoints=kept.inside if kept else self._checkpoints,
                )
                inside._run_here(function, shared, left, finish, processes=keep and not threads)
        return [results[index] for index in range(len(tasks))]

    def _run_here(
        self,
        function: Callable[[Shared, Task, Job], Result],
        shared: Shared,
        tasks: dict[int, Task],
        finish: Callable[[int, Result], None],
        processes: bool,
    ) -> None:
        indices = list(tasks)
        threads = max(1, min(self.workers, len(tasks)))
        workers, alone = self.workers // threads, self._alone and threads == 1
        # The tasks of a last, short round share the workers that would be idle.
        last_round = set(indices[len(indices) - len(indices) % threads :])

        def run(index: int) -> None:
            self.check()
            own = self.workers // len(last_round) if index in last_round else workers
            job = attrs.evolve(self, key=(*self.key, index), workers=own, alone=alone)
            finish(index, function(shared, tasks[index], job))

        # Tasks side by side take back any workers that were lent to BLAS.
        reclaim = self._alone and threads > 1 and blas.threads > 1
        with blas.parallel(1) if reclaim else nullcontext():
            if processes and threads > 1:
                same = self.seed, workers, self.key, self.quiet
                SharedMap(
                    function=function,
                    shared=shared,
                    tasks=tasks,
                    workers=threads,
                    run_here=run,
                    new_job=partial(Job, *same, checkpoints=self._checkpoints, alone=False),
                    finish=finish,
                    check=self.check,
                    processes=self._processes,
                ).run(self._pool, self._stop)
            else:
                parallel_for(lambda n: run(indices[n]), len(tasks), self._pool, threads, self._stop)

    def in_process(
        self, function: Callable[..., Result], *arguments: Any, seconds: float = math.inf
    ) -> Result:
        """Call a function in another process, and wait for its result.

        Called from the tasks of a `map`, it keeps every worker busy even with plain Python.
        Processes are used again, and each has its own folder for temporary files. If one dies, the
        call is made once more. If that dies too, or the call outlasts ``seconds``, it raises
        ``LostCall``, and any program that the call started is ended.
        """
        return call_in_process(function, arguments, seconds, self.check)

    def save(self, name: str, state: State) -> None:
        """Checkpoint a loop, replacing what this job last saved under ``name``.

        Call it at every step: all but about one call a second return at once, saving nothing.
        """
        if self._checkpoints:
            self._checkpoints.save(self.key, name, state)

    def resume(self, name: str) -> State | None:
        """What an interrupted run saved under ``name``. Call it once, before the loop."""
        return self._checkpoints.resume(self.key, name) if self._checkpoints else None

    def check(self) -> None:
        """Stop here if the run was interrupted. Long loops call it at least once a second."""
        if self._stop:
            raise CancelledError

    def progress(
        self, label: str, total: float, done: float = 0
    ) -> AbstractContextManager[Advance]:
        """Show progress from ``done``, and yield the function that advances it."""
        if self.quiet or not label:
            return nullcontext(lambda amount: None)
        return show_progress(label, total, done)

    def threaded_blas(self) -> AbstractContextManager[None]:
        """Lend this job's workers to BLAS and LAPACK, for a large product or decomposition.

        What is computed inside agrees between numbers of workers only to rounding, so keep it
        away from samplers, which amplify that. Among parallel tasks it does nothing.
        """
        return blas.parallel(self.workers) if self._alone else nullcontext()


@contextmanager
def start_job(
    seed: int | None = None,
    workers: int | None = None,
    scheduler: str | Client | None = None,
    job: Job | None = None,
    *,
    checkpoints: Checkpoints | None = None,
) -> Iterator[Job]:
    """The job that a verb runs with: ``job`` if it is part of a larger run, or else a new one.

    While it lasts, BLAS is limited to one thread. The host's limit returns afterwards.

    Parameters
    ----------
    seed
        Decides all random numbers. By default, 1.
    workers
        Cores to use. By default, all that this process may use.
    scheduler
        The address of a Dask scheduler, or a ``Client``, for the long tasks.
    job
        The job of a larger run. Give it alone.
    checkpoints
        Where work is saved. `open_run` supplies it.

    Examples
    --------
    >>> with start_job(seed=3, workers=1) as job:
    ...     job.seed, job.workers
    (3, 1)
    """
    if job is not None:
        if (seed, workers, scheduler) != (None, None, None):
            raise InputError("A job has its own seed, workers and scheduler: give it alone.")
        yield attrs.evolve(job, checkpoints=job._checkpoints and job._checkpoints.scoped(job.key))
        return
    seed = DEFAULT_SEED if seed is None else _whole_number("seed", seed, at_least=0)
    workers = usable_cores() if workers is None else _whole_number("workers", workers, at_least=1)
    with ExitStack() as stack:
        stack.enter_context(blas.serial())
        cluster = None
        if scheduler is not None:
            from sowcast.runtime.cluster import connect

            cluster = stack.enter_context(connect(scheduler))
        job = Job(seed, workers, checkpoints=checkpoints, cluster=cluster)
        stack.callback(job._processes.end)
        try:
            yield job
        except BaseException:
            job._stop.requested = True
            job._pool.shutdown()
            raise


def _whole_number(name: str, value: object, at_least: int) -> int:
    if not isinstance(value, int | np.integer) or isinstance(value, bool) or value < at_least:
        raise InputError(f"{name} must be a whole number of at least {at_least}, not {value!r}.")
    return int(value)
