"""REML for one trait's model: from which lines and which start, and what its errors show."""

from __future__ import annotations

from contextlib import nullcontext
from functools import partial

import attrs
import numpy as np

from sowcast.interfaces import Floats, Indices
from sowcast_plugins.mixed.model import MixedModel
from sowcast_plugins.mixed.reml import NEGLIGIBLE, Estimate, reml
from sowcast_plugins.mixed.solution import Solution
from sowcast_plugins.mixed.structures import reported
from sowcast_plugins.mixed.trait import thinned

MOST_LINES = 8000
"""With more, the variances are estimated from evenly spaced lines. All records are then fitted."""
_PILOT_LINES = 600
"""Above twice this, so many lines find the values to start from, and the search ends sooner."""
_MANY_RECORDS = 4000
"""With more, too, the search ends once a step is worth a seventh of a standard error."""
_FEW_RECORDS = 200
"""With so few, the likelihood may have a maximum at either end of the heritability's range."""
_LEAST_SHARE = 0.01
"""Of an error that is noise, and of the common noise that a trial has."""


def estimate(model: MixedModel, rows: Indices) -> Estimate[Solution]:
    """From some records."""
    rows = thinned(*model.lines, rows, MOST_LINES)
    if _large(model, rows):
        pilot = _search(model, thinned(*model.lines, rows, _PILOT_LINES), 0.1)
        return _search(model, rows, NEGLIGIBLE, pilot.parameters)
    if len(rows) > _MANY_RECORDS:
        return _search(model, rows, NEGLIGIBLE)
    tolerance = 1e-5 if model.choice.residual == "shrunk" else 1e-8
    found = _search(model, rows, tolerance)
    if len(rows) > _FEW_RECORDS or reported(found.variances)[0]:
        return found
    # The first term has ended at zero, so start again from where it alone explains nearly all.
    first, *others, residual = (term.structure.start() for term in model.terms)
    start = np.concatenate([2 * first, *(its / 100 for its in others), residual / 5])
    again = _search(model, rows, tolerance, start)
    return again if again.objective > found.objective + NEGLIGIBLE else found


def with_trial_noise(model: MixedModel, solution: Solution, rows: Indices) -> MixedModel:
    """If trials count alike, with the noise that suits each one's leave-one-out errors.

    ``solution`` is that of the `estimate` from these rows.
    """
    if model.trial_noise is None:
        return model
    trial = model.trials[0][thinned(*model.lines, rows, MOST_LINES)]
    noise, precisions = solution.diagonals()
    precisions = precisions.clip(1e-12)
    shares = noise * precisions
    excess = np.where(shares > _LEAST_SHARE, solution.residuals**2 / precisions - 1, 0)
    sums, weights = (np.bincount(trial, x, len(model.trial_noise)) for x in (excess, shares))
    return attrs.evolve(model, trial_noise=(1 + sums / (weights + 4)).clip(_LEAST_SHARE))


def _large(model: MixedModel, rows: Indices) -> bool:
    return len(np.unique(model.lines[1][rows])) > 2 * _PILOT_LINES


def _search(
    model: MixedModel, rows: Indices, tolerance: float, start: Floats | None = None
) -> Estimate[Solution]:
    solve = partial(Solution, model.equations(rows, model.matrices(rows)))
    structures = [term.structure for term in model.terms]
    # On small matrices the threads of NumPy's BLAS and of SciPy's only hinder each other.
    with model.job.threaded_blas() if _large(model, rows) else nullcontext():
        return reml(solve, structures, model.job, start=start, tolerance=tolerance)
