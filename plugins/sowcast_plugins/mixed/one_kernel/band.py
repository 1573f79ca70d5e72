"""A symmetric matrix H reduced to a band, so that H + λI is cheap to factor for every λ.

The reduction is all matrix products, and several times faster than finding eigenvectors.
"""

from __future__ import annotations

import attrs
import numpy as np

from sowcast.interfaces import Floats, Job
from sowcast.linalg import lapack

_TILE = 512
"""The rows of one task. The tasks, and so the rounding, are the same for any number of workers."""


@attrs.frozen(eq=False)
class Band:
    """H = Q B Q', with Q orthogonal and B banded."""

    diagonals: Floats
    """B, in LAPACK's lower band storage, and in float64 whatever the precision of H."""
    reflectors: Floats
    triangles: Floats
    """With ``reflectors``, Q in LAPACK's compact WY form."""

    @classmethod
    def reduce(cls, matrix: Floats, job: Job) -> Band:
        """Reduce a lower triangle in Fortran order, in place."""
        size = len(matrix)
        width = min(size, 128 if size > 3000 else 64 if size > 1000 else 32)
        triangles = np.zeros((width, size - width), matrix.dtype, order="F")
        for start in range(0, size - width, width):
            end = start + width
            _reflect(matrix[end:, start:end], matrix[end:, end:], triangles[:, start:end], job)
        diagonals = np.zeros((width + 1, size), order="F")
        for below, diagonal in enumerate(diagonals):
            diagonal[: size - below] = matrix.diagonal(-below)
        return cls(diagonals, matrix[width:, : size - width], triangles)

    def rotate(self, columns: Floats) -> Floats:
        """Q'x."""
        rotated = np.array(columns, self.reflectors.dtype, order="F")
        if count := len(self.reflectors):
            lapack.reflect(self.reflectors, self.triangles, rotated[-count:])
        return rotated

    def at(self, lambda_: float, rotated: Floats) -> tuple[float, Floats]:
        """log det (I + H / λ), and x'(H + λI)⁻¹x for each column Q'x."""
        factor, solved = self.diagonals.copy(order="F"), np.array(rotated, float, order="F")
        factor[0] += lambda_
        lapack.band_cholesky(factor)
        lapack.band_solve(factor, solved)
        return float(np.log(factor[0] ** 2 / lambda_).sum()), (solved**2).sum(axis=0)


def _reflect(panel: Floats, rest: Floats, triangle: Floats, job: Job) -> None:
    """Make the panel upper triangular by Q = I − V T V', and turn the rest into Q' rest Q."""
    count = min(panel.shape)
    lapack.householder(panel, triangle)
    vectors = np.array(panel[:, :count], order="F")
    vectors[:count] = np.tril(vectors[:count], -1) + np.eye(count)
    scaled = vectors.copy(order="F")
    lapack.times_upper(scaled, triangle[:count, :count])
    tiles, update = range(0, len(rest), _TILE), np.empty_like(scaled)
    job.map(_multiply_tile, (rest, scaled, update), tiles)
    inner = np.zeros((count, count), panel.dtype, order="F")
    lapack.add_product(inner, 1.0, scaled.T, update)
    lapack.add_product(update, -0.5, vectors, inner)
    job.map(_update_tile, (rest, vectors, update), tiles)


def _multiply_tile(shared: tuple[Floats, Floats, Floats], start: int, job: Job) -> None:
    """Some rows of AX, from the lower triangle of A."""
    (matrix, columns, product), end = shared, start + _TILE
    rows = slice(start, end)
    product[rows] = lapack.symmetric_times(matrix[rows, rows], columns[rows])
    lapack.add_product(product[rows], 1.0, matrix[rows, :start], columns[:start])
    lapack.add_product(product[rows], 1.0, matrix[end:, rows].T, columns[end:])


def _update_tile(shared: tuple[Floats, Floats, Floats], start: int, job: Job) -> None:
    """Take VW' + WV' from some columns of a lower triangle."""
    (matrix, left, right), end = shared, start + _TILE
    columns = slice(start, end)
    lapack.subtract_outer(matrix[columns, columns], left[columns], right[columns])
    lapack.add_product(matrix[end:, columns], -1.0, left[end:], right[columns].T)
    lapack.add_product(matrix[end:, columns], -1.0, right[end:], left[columns].T)
