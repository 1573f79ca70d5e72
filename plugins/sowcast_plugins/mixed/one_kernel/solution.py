"""H + λI factored at one λ, which gives the solutions and the prediction error variances."""

from __future__ import annotations

import attrs
import numpy as np

from sowcast.genetics import TILE
from sowcast.interfaces import Floats, Indices, Job
from sowcast.linalg import lapack
from sowcast_plugins.mixed.one_kernel.spaces import Space, rounding_of


@attrs.frozen(eq=False)
class Factored:
    """L L' = H + λI."""

    space: Space
    cholesky: Floats
    """L."""
    lambda_: float
    """With a little added against rounding."""

    @classmethod
    def of(cls, space: Space, matrix: Floats, lambda_: float) -> Factored:
        """Use up the lower triangle of the space's matrix."""
        lambda_ += rounding_of(matrix)
        matrix[np.diag_indices(len(matrix))] += lambda_
        lapack.cholesky(matrix)
        return cls(space, matrix, lambda_)

    def solve(self, totals: Floats) -> Floats:
        """x, given lines × k columns Z'My."""
        solved = np.asfortranarray(self.space.right_hand_sides(totals))
        lapack.cholesky_solve(self.cholesky, solved)
        return solved

    def pev(self, covariances: Floats, own: Floats) -> Floats:
        """PEV / σ²g of some lines, given their columns k, which are used up, and G's diagonal."""
        rows = np.asfortranarray(covariances.T)
        lapack.solve_rows(self.cholesky, rows)
        return self.space.pev(own, np.einsum("ij,ij->i", rows, rows), self.lambda_)

    def predict(self, solution: Floats, rows: Indices, job: Job) -> Floats:
        """The GEBVs and the PEVs / σ²g of some lines of the relationship matrix, given one x."""
        return np.hstack(job.map(_predict, (self, solution), tiles_of(rows, TILE, job)))


def tiles_of(rows: Indices, size: int, job: Job) -> list[Indices]:
    """Too few rows for every worker stay one task, in which the workers share each product."""
    few = len(rows) < size * job.workers
    return [rows] if few else np.split(rows, range(size, len(rows), size))


def _predict(shared: tuple[Factored, Floats], rows: Indices, job: Job) -> Floats:
    factored, solution = shared
    covariances, relationship = factored.space.covariances(rows, job), factored.space.relationship
    values = solution @ covariances
    return np.array([values, factored.pev(covariances, relationship.diagonal[rows])])
