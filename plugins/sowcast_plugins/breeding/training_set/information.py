"""What the phenotypes of some lines would tell of others, by GBLUP with a fixed intercept.

With C the covariance that is left among the candidates, and B that of the targets with them, each
target scaled to a variance of 1, a record of candidate i adds |Bᵢ|² / (Cᵢᵢ + λ) to the sum of the
targets' reliabilities. Their mean is the CDmean of Rincent et al. (2012).

That takes the markers for the genes. But they only sample the genome, so the relationships at the
genes are to be expected at bG + (1 − b) diag G, where b is the share of the variance of G's
off-diagonal that is not sampling error.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import attrs
import numpy as np

from sowcast.genetics import Relationship
from sowcast.interfaces import Floats, Indices, Job
from sowcast.linalg import lapack

_INTERCEPT = 1e6
"""A variance so large, beside the noise, that the intercept is as good as fixed."""
_SAMPLED_LINES = 500
_LEAST_CAPTURED = 0.1


@attrs.frozen(kw_only=True, eq=False)
class Trial:
    """The lines to learn of, and those that have been grown. Variances are shares of σ²g."""

    relationship: Relationship
    targets: Indices
    noise: float
    """λ, the variance of a new line's record about its breeding value."""
    grown: Indices
    grown_noise: Floats
    """That of the mean of each grown line's records."""
    job: Job
    captured: float = 1
    """b, the share of the genetic variance that the markers are taken to capture."""

    def covariances(self, rows: Indices) -> tuple[Floats, Floats]:
        """C and B of some candidates, given the lines that have been grown."""
        among = self._between(rows, rows) + self._intercept
        with_targets = self._between(rows, self.targets).T
        with_targets *= self._scales[:, None]
        if len(self.grown):
            known = self._whitened(self._between(self.grown, rows).T + self._intercept)
            among -= known @ known.T
            with_targets -= self._known_of_targets @ known.T
        return among, with_targets

    @property
    def reliabilities(self) -> Floats:
        """Of the targets, from the grown lines alone."""
        if not len(self.grown):
            return np.zeros(len(self.targets))
        return np.asarray((self._known_of_targets**2).sum(axis=1))

    def learned(self, *sets: Indices) -> Iterator[Floats]:
        """For each set, targets × its lines: the reliability that each adds to those before it."""
        rows = np.unique(np.concatenate(sets))
        among, with_targets = self.covariances(rows)
        for places in map(rows.searchsorted, sets):
            added = np.asfortranarray(with_targets[:, places])
            lapack.solve_rows(_factor(among[np.ix_(places, places)], self.noise), added)
            yield np.square(added, out=added)

    def at_the_genes(self, noise_from_fit: bool) -> Trial:
        """The same, for genes that are not among the markers.

        A fit to the markers has counted what they miss as noise, so that is taken out again.
        """
        captured = _captured_share(self.relationship, self.job)
        noises = np.r_[self.noise, self.grown_noise]
        if noise_from_fit:
            missed = (1 - captured) * self.relationship.diagonal.mean()
            noises = np.maximum(captured * noises - missed, noises / 100)
        return attrs.evolve(self, captured=captured, noise=noises[0], grown_noise=noises[1:])

    def _between(self, rows: Indices, columns: Indices) -> Floats:
        related = self.relationship.between(rows, columns, self.job)
        return np.multiply(related, self.captured, out=related, where=rows[:, None] != columns)

    @property
    def _intercept(self) -> float:
        return _INTERCEPT * self.noise

    @cached_property
    def _scales(self) -> Floats:
        variances = self.relationship.diagonal[self.targets]
        return np.asarray(np.where(variances > 0, variances, np.inf) ** -0.5)

    @cached_property
    def _grown_factor(self) -> Floats:
        among = self._between(self.grown, self.grown)
        among += self._intercept
        return _factor(among, self.grown_noise)

    @cached_property
    def _known_of_targets(self) -> Floats:
        covariances = self._between(self.grown, self.targets).T
        covariances *= self._scales[:, None]
        return self._whitened(covariances)

    def _whitened(self, with_grown: Floats) -> Floats:
        lapack.solve_rows(self._grown_factor, with_grown)
        return with_grown


def _captured_share(relationship: Relationship, job: Job) -> float:
    """b. Each marker adds its squared variance to the sampling error of two lines' product."""
    genotypes = relationship.dosages.genotypes
    rows = np.arange(0, len(genotypes.lines), 1 + len(genotypes.lines) // _SAMPLED_LINES)
    pairs = relationship.between(rows, rows, job)[np.triu_indices(len(rows), 1)]
    error = np.square(genotypes.variances / relationship.scale).sum()
    return float(1 - error / max(pairs.var(), error / (1 - _LEAST_CAPTURED)))


def _factor(covariances: Floats, noise: Floats | float) -> Floats:
    """The Cholesky factor of the records' covariance, in place."""
    covariances[np.diag_indices_from(covariances)] += noise
    lapack.cholesky(covariances.T)
    return covariances.T


class Information:
    """C and Q = B'B among some candidates, as lines join the training set and leave it."""

    def __init__(self, trial: Trial, rows: Indices) -> None:
        among, with_targets = trial.covariances(rows)
        self._c, self._q, self._noise = among, with_targets.T @ with_targets, trial.noise
        self.chosen = np.zeros(len(rows), bool)
        self._job = trial.job

    def add_best(self, n: int) -> Indices:
        """Add the line that teaches most, n times over, and give them in that order."""
        order = []
        for _ in range(n):
            order.append(self._best(self._c.diagonal(), self._q.diagonal())[0])
            self._change(order[-1], 1)
        return np.array(order)

    def exchange(self) -> bool:
        """Put a better line in the place of each chosen one, and say whether there was any."""
        changed = False
        for line in np.flatnonzero(self.chosen).tolist():
            c, q = self._c[line], self._q[line]
            step = c / (c[line] - self._noise)
            variances = self._c.diagonal() - step * c
            squares = self._q.diagonal() - step * (2 * q - step * q[line])
            other, gain = self._best(variances, squares)
            if gain > squares[line] / (variances[line] + self._noise) * (1 + 1e-5):
                self._change(other, 1)
                self._change(line, -1)
                changed = True
        return changed

    def _best(self, variances: Floats, squares: Floats) -> tuple[int, float]:
        """Of lines that are equal but for rounding, the first."""
        gains = np.where(self.chosen, -np.inf, squares / (variances + self._noise))
        return int((gains >= gains.max() - 1e-7 * abs(gains.max())).argmax()), float(gains.max())

    def _change(self, line: int, sign: int) -> None:
        """A record is taken back by giving it again with the noise −λ."""
        self._job.check()
        c, q = self._c[line].copy(), self._q[line]
        step = c / (c[line] + sign * self._noise)
        pair = np.array([step, q - q[line] / 2 * step])
        lapack.add_product(self._q.T, -1, pair.T, pair[::-1].copy())
        lapack.add_product(self._c.T, -1, step[:, None], c[None])
        self.chosen[line] = sign > 0
