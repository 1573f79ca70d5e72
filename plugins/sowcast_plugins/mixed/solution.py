"""The exact solution of the equations at one θ, with all that REML needs of it.

With A = K + D⁻¹, X = A⁻¹D⁻¹U' and N = I − UD⁻¹U' + UD⁻¹X, which is small,

    Z'PZ = A⁻¹ − X N⁻¹ X'
    Cov(g − ĝ) = D⁻¹ − D⁻¹A⁻¹D⁻¹ + D⁻¹(U' − X) N⁻¹ (U' − X)'D⁻¹
    log det (I + SK) = log det D + log det A + log det N

So a step of REML costs one inversion of lines × lines, however many records there are.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

import attrs
import numpy as np
from scipy.sparse import csr_array, diags_array

from sowcast.interfaces import Floats, Indices
from sowcast.linalg import lapack
from sowcast_plugins.mixed.absorbed import Absorbed
from sowcast_plugins.mixed.equations import Equations

_STRIP = 128
"""Rows of a matrix of lines × lines to work on at a time, so that no copy of it is made."""


class Solution:
    """The estimates of all effects, and their errors."""

    def __init__(self, equations: Equations, variances: Floats) -> None:
        self.equations, self.variances = equations, variances
        self.absorbed = absorbed = Absorbed.of(equations, variances)
        shared = absorbed.eliminations[-1]
        count, size = len(shared.group.columns), len(equations.border)
        self._errors = np.zeros((size, size))
        """The error covariance of the shared effects and the levels."""
        self._traces = np.zeros(len(variances))
        log_determinant = absorbed.log_determinant + self._invert(self._errors[count:, count:])
        among, across, self._shared_pev = shared.errors(self._errors[count:, count:])
        self._errors[:count, :count], self._errors[:count, count:] = among, across
        self._errors[count:, :count] = across.T

        matrix, observed = absorbed.matrix, equations.observed
        self.effects = self.solve(matrix.T @ (absorbed.weights @ observed))
        """b̂, as W takes it before its rotation, and then ĝ."""
        self.residuals: Floats = absorbed.weights @ (observed - matrix @ self.effects)
        """Py."""
        self.log_likelihood = -float(log_determinant + observed @ self.residuals) / 2

    def solve(self, totals: Floats) -> Floats:
        """The effects for right-hand sides M'R⁻¹x: one, or a column of them for each x."""
        effects, border = totals.copy(), self.equations.border
        for step in self.absorbed.eliminations[:-1]:
            step.forward(effects)
        sides = effects[border]
        used = np.flatnonzero(sides.reshape(len(border), -1).any(axis=1))
        rows = used if 2 * len(used) < len(border) else slice(None)
        effects[border] = self._errors[rows].T @ sides[rows]
        for step in self.absorbed.eliminations[:-1]:
            step.backward(effects)
        return effects

    def score(self) -> tuple[Floats, Floats]:
        """The gradient by θ, and the average information."""
        equations, absorbed = self.equations, self.absorbed
        pev, (fitted_errors, level_errors) = self.errors()
        inverse, projection = absorbed.inverse_residual, self._projection(fitted_errors)
        reciprocals = equations.reciprocals(self.variances)
        slopes = csr_array(equations.penalties.T @ diags_array(reciprocals**2))
        traces = self._traces + projection @ equations.residual_terms
        traces += (1 / absorbed.precisions - pev) @ slopes

        if equations.scale is not None:
            scale = equations.scale[equations.residual_blocks.rows]
            traces += 2 * np.bincount(scale, inverse * level_errors, len(traces))

        sparse, by_level = self._working_variates(slopes)
        weighted, incidence = absorbed.weights @ sparse, absorbed.incidence
        normal = absorbed.matrix.T @ (absorbed.weights @ incidence)
        own, lined = (absorbed.matrix.T @ weighted).toarray(), normal @ by_level
        levels, totals = slice(-len(by_level), None), own + lined
        information = (sparse.T @ weighted).toarray() - totals.T @ self.solve(totals)
        information += by_level.T @ (2 * own[levels] + lined[levels])
        squares = self.residuals @ sparse + self.residuals @ incidence @ by_level
        return (squares - traces) / 2, (information + information.T) / 4

    def diagonals(self) -> tuple[Floats, Floats]:
        """Of R and of P. Were an observation left out, it would be missed by Py / P ± √(1 / P)."""
        equations = self.equations
        entries = equations.residual_terms @ self.variances, self._projection(self.errors()[1][0])
        noise, precisions = (equations.residual_blocks.sparse(its).diagonal() for its in entries)
        return noise, precisions

    def errors(self) -> tuple[Floats, Floats]:
        """The PEV of each independent effect, and two error covariances for each entry of R.

        For the entry (i, j) they are those of j's fitted value with i's, and with i's level.
        """
        equations, shared = self.equations, self.equations.shared_group
        pev = np.empty(len(equations.shared))
        fitted = np.empty((2, len(equations.residual_blocks.rows)))
        pev[shared.columns] = self._shared_pev
        fitted[:, shared.entries] = self._of_entries(shared.entries, equations.border, self._errors)
        for step in self.absorbed.eliminations[:-1]:
            group = step.group
            places = np.searchsorted(equations.border, group.neighbours)
            around = self._errors.take(places, 0).take(places, 1)
            among, across, pev[group.columns] = step.errors(around)
            errors = np.block([[among, across], [across.T, around]])
            columns = np.concatenate([group.columns, group.neighbours])
            fitted[:, group.entries] = self._of_entries(group.entries, columns, errors)
        return pev, fitted

    def _projection(self, fitted_errors: Floats) -> Floats:
        """P at the entries of R."""
        inverse = self.absorbed.inverse_residual
        return inverse - self.equations.residual_blocks.sandwich(inverse, fitted_errors)

    def _invert(self, matrix: Floats) -> float:
        """Fill in the error covariance of g, note each tr(Z'PZ Kₖ), and give log det (I + SK)."""
        equations, loadings = self.equations, self.absorbed.loadings
        pattern = equations.level_blocks
        entries, log_determinant = pattern.inverse(self.absorbed.line_weights)
        noise = pattern.sparse(entries)
        for part in _kernel_parts(equations):
            part.add_to(matrix, self.variances[part.place])
        matrix[pattern.rows, pattern.columns] += entries
        log_determinant += lapack.cholesky(matrix.T)
        lapack.cholesky_inverse(matrix.T)
        lapack.mirror(matrix.T)

        scaled = noise @ loadings.T
        solved = matrix @ scaled
        middle = np.asfortranarray(np.eye(len(loadings)) - (loadings - solved.T) @ scaled)
        log_determinant += lapack.cholesky(middle)
        whitening = lapack.triangular_inverse(middle).T
        taken, added = solved @ whitening, noise @ ((loadings.T - solved) @ whitening)
        for part in _kernel_parts(equations):
            self._traces[part.place] += part.trace(matrix, taken)

        if len(equations.lines) == 1:
            matrix *= -entries
            matrix *= entries[:, None]
        else:
            matrix[:] = -(noise @ (noise @ matrix).T)
        matrix[pattern.rows, pattern.columns] += entries
        lapack.add_product(matrix.T, 1.0, added, added.T)
        return log_determinant

    def _of_entries(self, entries: Indices, columns: Indices, errors: Floats) -> Floats:
        """The two covariances of `errors`, for entries whose rows of M lie within ``columns``."""
        blocks, matrix = self.equations.residual_blocks, self.absorbed.matrix
        places, real = self.equations.padded_rows
        local = np.empty(matrix.shape[1], np.intp)
        local[columns] = np.arange(len(columns))
        left, right = blocks.rows[entries], blocks.columns[entries]
        others, their_values = local[matrix.indices[places[right]]], matrix.data[places[right]]
        their_values *= real[right]
        found = np.zeros((2, len(entries)))
        for step, (own, counts) in enumerate(zip(places[left].T, real[left].T, strict=True)):
            picked = errors.take(local[matrix.indices[own], None] * len(errors) + others)
            covariances = np.einsum("ij,ij->i", picked, their_values)
            found[0] += matrix.data[own] * counts * covariances
            if not step:
                found[1] = covariances
        return found

    def _working_variates(self, slopes: csr_array) -> tuple[csr_array, Floats]:
        """Each VₖPy, as a column of X + ZA: X (observations × θ), and A (levels × θ)."""
        equations, count = self.equations, len(self.absorbed.precisions)
        independent = equations.rotation.T @ self.effects[:count] / self.absorbed.precisions
        incidence = self.absorbed.incidence
        by_level = incidence.T @ self.residuals
        of_lines = np.zeros((len(by_level), len(self.variances)))
        for part in _kernel_parts(equations):
            of_lines[part.rows, part.place] += part.block @ by_level[part.columns]
        direct = csr_array((len(self.residuals), len(self.variances)))
        if (scale := equations.scale) is not None:
            # V changes by Z₁KZ' + ZKZ₁', where Z₁ has ones for the observations of one scale.
            values = self.effects[count:][equations.level].astype(np.float64)
            direct = csr_array((values, (np.arange(len(scale)), scale)), direct.shape)
            used, place = np.unique(scale, return_inverse=True)
            totals = csr_array((self.residuals, (equations.level, place))).toarray()
            for part in _kernel_parts(equations):
                related = part.block @ totals[part.columns]
                of_lines[part.rows, used] += self.variances[part.place] * related
        blocks = equations.residual_blocks
        entries = np.arange(len(blocks.rows))
        spread = csr_array((self.residuals[blocks.columns], (blocks.rows, entries)))
        of_observations = csr_array(
            equations.effects @ (equations.rotation @ (diags_array(independent) @ slopes))
            + direct
            + spread @ equations.residual_terms
        )
        return of_observations, of_lines


@attrs.frozen(eq=False)
class _KernelPart:
    """What one θ multiplies in K, between the levels of two traits."""

    place: int
    rows: slice
    columns: slice
    block: Floats | csr_array

    def add_to(self, matrix: Floats, variance: float) -> None:
        target = matrix[self.rows, self.columns]
        if isinstance(self.block, csr_array):
            target[self.block.nonzero()] += variance
            return
        for start in range(0, len(target), _STRIP):
            target[start : start + _STRIP] += variance * self.block[start : start + _STRIP]

    def trace(self, inverse: Floats, taken: Floats) -> float:
        """Its share of tr((A⁻¹ − TT') Kₖ)."""
        own = inverse[self.rows, self.columns]
        if isinstance(self.block, csr_array):
            whole = own[self.block.nonzero()].sum()
        else:
            whole = np.vecdot(own, self.block).sum()
        return float(whole - np.vdot(taken[self.rows], self.block @ taken[self.columns]))


def _kernel_parts(equations: Equations) -> Iterator[_KernelPart]:
    traits = range(len(equations.lines))
    for kernel, first, second in product(equations.kernels, traits, traits):
        block = equations.kernel_block(kernel, first, second)
        place = int(kernel.places[first, second])
        yield _KernelPart(place, equations.span(first), equations.span(second), block)
