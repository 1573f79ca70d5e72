"""The prediction error variances of training lines, which need no products of genotypes.

Split a line's unit vector as e = R'u + K t, with u = R⁺'e and t = N'e: what the records can
compare, and what the fixed effects absorb. With L L' = H + λI,

    PEV / σ²g = λ u'u + t'K'G K t − |L⁻¹(λu − R G K t)|²

λu − R G K t is a multiple of e plus a few columns that all lines share, and L⁻¹e starts with zeros.
"""

from __future__ import annotations

import attrs
import numpy as np

from sowcast.interfaces import Floats, Indices, Job
from sowcast.linalg import lapack
from sowcast_plugins.mixed.one_kernel.solution import Factored


@attrs.frozen(eq=False)
class TrainedLines:
    """What all of a fit's lines share, in line space."""

    factor: Floats
    """L."""
    own: Floats
    """For each line, the multiple of e."""
    shared: Floats
    """L⁻¹[S, R G K], transposed."""
    loadings: Floats
    """For each line, the multiples of those columns."""
    bounds: Floats
    """λ u'u + t'K'G K t."""

    @classmethod
    def of(cls, factored: Factored) -> TrainedLines:
        """From the factor of H + λI."""
        space, factor, lambda_ = factored.space, factored.cholesky, factored.lambda_
        absorption = space.absorption
        directions, sqrt_weights = absorption.directions, absorption.sqrt_weights
        gains, (absorbed, weights) = absorption.inverse_gains(), absorption.null_space()
        related = space.relationship.times(weights, space.lines)
        shared = np.hstack([directions, absorption.times(related)]).T.copy(order="F")
        lapack.solve_rows(factor, shared)
        # u = (e + S diag(gains) S'e) / root.
        spread = directions * gains
        lengths = 1 + np.vecdot(spread, 2 * directions + spread @ (directions.T @ directions))
        bounds = lambda_ * lengths / sqrt_weights**2 + np.vecdot(
            absorbed @ (weights.T @ related), absorbed
        )
        own = lambda_ / sqrt_weights
        return cls(factor, own, shared, np.hstack([own[:, None] * spread, -absorbed]), bounds)

    def pev(self, lines: Indices, job: Job) -> Floats:
        """PEV / σ²g of some of the lines. The later they all stand, the less it costs."""
        first = lines.min()
        units = np.zeros((len(lines), len(self.own) - first), order="F")
        units[np.arange(len(lines)), lines - first] = self.own[lines]
        lapack.solve_rows(self.factor[first:, first:], units)
        solved = (self.shared.T @ self.loadings[lines].T).T
        solved[:, first:] += units
        pev: Floats = np.maximum(self.bounds[lines] - np.einsum("ij,ij->i", solved, solved), 0)
        return pev
