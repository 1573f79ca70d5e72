"""How well trials agree on the lines, which decides whether some may count for less than others.

Weighing each trial by its residual variance is right if what sets it apart is noise. But trials
may fall into groups that rank the lines differently, as northern and southern ones do. One group
then seems free of noise, and the lines' values become those of that group alone.

Two groups of trials show in their correlations. A single trial that stands apart does not, since
noise would give the same correlations, but its departure is heritable, and noise is not.
"""

from __future__ import annotations

from functools import cached_property

import attrs
import numpy as np
from scipy.sparse import csr_array

from sowcast.interfaces import Floats, Indices

_MOST_MISFIT = 0.1
"""How far the trials' correlations may be from those of one genetic value and noise."""
_MOST_HERITABLE = 1 / 3
"""Markers miss a part of any genetic variance, so beyond this most of a disagreement is genetic."""
_LEAST_SHARED, _STEPS = 20, 100


@attrs.frozen(eq=False, slots=False)
class Agreement:
    """Of records whose trials' means have been taken out."""

    values: Floats
    line: Indices
    trial: Indices
    trials: int

    def in_groups(self, lines: Indices, relationship: Floats | None) -> bool:
        """Whether more than noise sets the trials apart, given any relationships of some lines."""
        heritable = 0.0 if relationship is None else self.heritable(lines, relationship)
        return heritable > _MOST_HERITABLE or self.misfit() > _MOST_MISFIT

    def heritable(self, lines: Indices, relationship: Floats) -> float:
        """The markers' share of the variance off the trials' main axis, or 0 if it may be chance.

        Their covariances between trials are the slopes of the products of two lines' means on the
        relationship of those lines (Haseman–Elston regression).
        """
        means, grown = (its[lines].toarray() for its in self._cells)
        if (large := grown.sum(axis=0) >= _LEAST_SHARED).sum() < 2:
            return 0.0
        means, grown = means[:, large], grown[:, large]
        means /= np.sqrt((means**2).sum(axis=0) / grown.sum(axis=0)) + 1e-300
        between = relationship - relationship.mean(axis=0)
        between -= between.mean(axis=1, keepdims=True)
        between /= between.diagonal().mean() + 1e-300
        np.fill_diagonal(between, 0)
        information, shared = grown.T @ between**2 @ grown + 1e-300, grown.T @ grown
        genetic = means.T @ between @ means / information
        whole = np.where(shared >= _LEAST_SHARED, means.T @ means / shared.clip(1), genetic)
        values, axes = np.linalg.eigh(genetic)
        share = values[:-1].sum() / (whole.trace() - axes[:, -1] @ whole @ axes[:, -1] + 1e-9)
        chance = np.sqrt(2 / information.diagonal().mean())
        return float(share) if share > 2 * chance else 0.0

    def misfit(self) -> float:
        """The root mean square of what one factor leaves of the correlations, beyond chance."""
        means, grown = self._cells
        shared, squares = (grown.T @ grown).toarray(), (means.power(2).T @ grown).toarray()
        correlations = (means.T @ means).toarray() / np.sqrt(squares * squares.T + 1e-300)
        weights = shared * (shared >= _LEAST_SHARED) * (1 - np.eye(self.trials))
        if not weights.any():
            return 0.0
        loadings = np.full(self.trials, 0.7)
        for _ in range(_STEPS):
            fitted = (weights * correlations) @ loadings / (weights @ loadings**2 + 1e-300)
            loadings = (loadings + fitted) / 2
        expected = np.outer(loadings, loadings)
        chance = (1 - expected**2) ** 2 / np.maximum(shared, 1)
        excess = np.average((correlations - expected) ** 2 - chance, weights=weights)
        return float(np.sqrt(max(excess, 0)))

    @cached_property
    def _cells(self) -> tuple[csr_array, csr_array]:
        """Lines × trials: the means, and 1 where there is one."""
        shape, cells = (self.line.max() + 1, self.trials), (self.line, self.trial)
        plots = csr_array((np.ones(len(self.line)), cells), shape)
        return csr_array(csr_array((self.values, cells), shape) * plots.power(-1)), plots.sign()
