"""Environments that are correlated through a few factors: Σ = S(ΛΛ' + diag ψ)S.

S holds the environments' phenotypic spreads, so that one prior suits them all. It draws the first
factor's loadings towards 1 and the others' towards 0, where a line has one value everywhere.
"""

from __future__ import annotations

import attrs
import numpy as np

from sowcast.interfaces import Floats, Indices
from sowcast_plugins.mixed.grid.between import Between
from sowcast_plugins.mixed.structures import Structure

LOADING_SD = 0.4


@attrs.frozen(eq=False)
class Loadings(Between):
    """SΛΛ'S, to which `WithSpecific` adds ψ. θ is Λ, factor by factor."""

    spreads: Floats
    factors: int

    def structures(self) -> list[Structure]:
        count = len(self.spreads)
        centres = np.append(np.ones(count), np.zeros(count * (self.factors - 1)))
        return [_Normal(centres)]

    def loadings(self, variances: Floats) -> Floats:
        """SΛ, environments × factors."""
        return (variances.reshape(self.factors, -1) * self.spreads).T

    def matrix(self, variances: Floats) -> Floats:
        loadings = self.loadings(variances)
        return loadings @ loadings.T

    def gradient(self, variances: Floats, by_entry: Floats) -> Floats:
        return np.ravel(2 * self.loadings(variances).T @ by_entry * self.spreads)

    def slopes(self, variances: Floats, rows: Floats, environment: Indices) -> Floats:
        loadings = self.loadings(variances)
        slopes = loadings[environment][:, :, None] * rows[:, None]
        slopes[np.arange(len(rows)), :, environment] += rows @ loadings
        return np.reshape(slopes * self.spreads, (len(rows), -1))

    def next_factors(self, by_entry: Floats, count: int) -> Floats:
        """The φ to start more factors from: the ways in which the likelihood rises most."""
        _, vectors = np.linalg.eigh(by_entry * self.spreads * self.spreads[:, None])
        return np.ravel(vectors.T[::-1][:count] * len(vectors) ** 0.5 * LOADING_SD / 2)


@attrs.frozen(eq=False)
class _Normal(Structure):
    """θ = centre + φ."""

    centres: Floats

    def start(self) -> Floats:
        return np.zeros(len(self.centres))

    def variances(self, parameters: Floats) -> Floats:
        return self.centres + parameters

    def jacobian(self, parameters: Floats) -> Floats:
        return np.eye(len(parameters))

    def curvature(self, parameters: Floats, gradient: Floats) -> Floats:
        return np.zeros((len(parameters), len(parameters)))

    def prior_precision(self) -> Floats:
        return np.full(len(self.centres), LOADING_SD**-2)
