"""Chooses, by cost, which folds to refit and which to delete from a decomposition.

Costs are in floating-point operations at the speed of a matrix product. They decide only how long
the work takes, never its result.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress

import attrs
import numpy as np

from sowcast.interfaces import Floats, Indices
from sowcast.linalg import lapack
from sowcast_plugins.mixed.exact_cv.batches import Decomposition
from sowcast_plugins.mixed.exact_cv.cases import FoldCase, FoldData
from sowcast_plugins.mixed.exact_cv.deletion import deletion_cost
from sowcast_plugins.mixed.one_kernel.spaces import fit_memory

_SETTING_UP = 5e8
"""The cost of the Python around one fit."""
_LONG = 100 * _SETTING_UP
_MANY_RECORDS = 64


@attrs.frozen(eq=False)
class Task:
    """A case to refit, or a pool to decompose."""

    work: FoldCase | Decomposition
    cost: float
    memory: float
    """In bytes."""


def plan(fold_data: FoldData, trait_groups: Sequence[Sequence[FoldCase]]) -> list[Task]:
    """The tasks for each trait group's cases of one pool.

    Traits that lack few of the pool's records share its decomposition, and delete those too.
    """
    alone = [_plan(fold_data, cases[0].pool, cases) for cases in trait_groups]
    apart = [task for tasks in alone for task in tasks]
    if len(trait_groups) == 1:
        return apart
    everything = np.unique(np.concatenate([cases[0].pool for cases in trait_groups]))
    sharing: list[FoldCase] = []
    together = []
    for cases, tasks in zip(trait_groups, alone, strict=True):
        if np.minimum(*_costs(fold_data, everything, cases)).sum() < _total(tasks):
            sharing += cases
        else:
            together += tasks
    together += _plan(fold_data, everything, sharing) if sharing else []
    return min(apart, together, key=_total)


def rounds_by_cost(tasks: Sequence[Task]) -> list[list[Task]]:
    """Sets of tasks that cost about the same, so that none leaves the other workers idle.

    A task that is alone in its set has all the workers to itself.
    """
    sets: list[list[Task]] = []
    for task in sorted(tasks, key=lambda task: -task.cost):
        if not sets or sets[-1][0].cost > max(2 * task.cost, _LONG):
            sets.append([])
        sets[-1].append(task)
    return sets


def _plan(fold_data: FoldData, pool: Indices, cases: Sequence[FoldCase]) -> list[Task]:
    lines, markers = len(np.unique(fold_data.rows[pool])), fold_data.relationship.markers
    size = min(lines, markers)
    deleting, refitting = _costs(fold_data, pool, cases)
    deleted = deleting < refitting
    cost = _forming(lines, markers, len(pool)) + 9.0 * size**3 + deleting[deleted].sum()
    deleted &= size <= lapack.LARGEST_EIGH and cost < refitting[deleted].sum()
    tasks = [
        Task(cases[number], refitting[number], fit_memory(_kept(lines, cases[number]), markers, 2))
        for number in np.flatnonzero(~deleted).tolist()
    ]
    if deleted.any():
        shared = Decomposition(pool, list(compress(cases, deleted)))
        wanted = np.concatenate([pool, *(case.wanted for case in shared.cases)])
        # First the eigensolver's workspace is held, then Φ and two copies of a fold's rows of V.
        longest = max(len(case.removed) for case in shared.cases)
        rows = max(2 * size, len(np.unique(fold_data.rows[wanted])) + 2 * longest)
        tasks.append(Task(shared, cost, fit_memory(lines, markers, 1) + 8 * rows * size))
    return tasks


def _costs(fold_data: FoldData, pool: Indices, cases: Sequence[FoldCase]) -> tuple[Floats, Floats]:
    """What each case costs by deletion from the pool's decomposition, and by refitting."""
    lines, markers = len(np.unique(fold_data.rows[pool])), fold_data.relationship.markers
    deleted, wanted, traits = np.array(
        [(len(pool) - len(c.pool) + len(c.removed), len(c.wanted), len(c.terms)) for c in cases],
        float,
    ).T
    size, wanted = min(lines, markers), np.minimum(wanted, len(fold_data.relationship.dosages))
    contrasts = deleted - [_repeats(fold_data, case) for case in cases]
    deleting = deletion_cost(lines, size, contrasts, wanted, traits)
    deleting += 4 * deleted * contrasts * size
    kept = np.array([_kept(lines, case) for case in cases])
    sizes = np.minimum(kept, markers)
    reducing = sizes**2 * (sizes + traits * (sizes / 3 + wanted))
    return deleting, _forming(kept, markers, len(pool) - deleted) + reducing


def _repeats(fold_data: FoldData, case: FoldCase) -> int:
    """How many contrasts of the removed records involve neither lines nor fixed effects."""
    if len(case.removed) < _MANY_RECORDS:
        return 0
    beyond_lines = len(case.removed) - len(np.unique(fold_data.rows[case.removed]))
    if beyond_lines < _MANY_RECORDS:
        return 0
    return max(0, beyond_lines - fold_data.design(case.removed, case.terms).matrix.shape[1])


def _kept(lines: int, case: FoldCase) -> float:
    """About how many lines a case trains on: with many records each, few lose them all."""
    return min(lines, len(case.pool) - len(case.removed))


def _forming(lines: Floats | int, markers: int, records: Floats | int) -> Floats:
    """The cost of the design and of H."""
    matrix = np.where(lines <= markers, 500.0 * lines**2, (markers + 500.0) * lines * markers)
    return _SETTING_UP + 1e5 * records + matrix


def _total(tasks: Sequence[Task]) -> float:
    return sum(task.cost for task in tasks)
