"""Forms of a covariance between environments.

Its θ are the few numbers that define it. Were they its entries, as in `covariances`, the average
information of 100 environments would have 5,050 rows.
"""

from __future__ import annotations

from abc import ABC, abstractmethod

import attrs
import numpy as np

from sowcast.interfaces import Floats, Indices
from sowcast_plugins.mixed.structures import Structure, TrialVariances

LOG_SD = 2.0
"""Of a prior so weak that it matters only where the records say little."""
_SPECIFIC_GUESS = 0.3


class Between(ABC):
    """Σ(θ), environments × environments."""

    @abstractmethod
    def structures(self) -> list[Structure]:
        """They give θ."""

    @abstractmethod
    def matrix(self, variances: Floats) -> Floats:
        """Σ."""

    @abstractmethod
    def gradient(self, variances: Floats, by_entry: Floats) -> Floats:
        """A gradient by θ, from that by each entry of Σ."""

    @abstractmethod
    def slopes(self, variances: Floats, rows: Floats, environment: Indices) -> Floats:
        """Rows × θ: each of rows × environments, times its own environment's column of ∂Σ/∂θ."""


@attrs.frozen(eq=False)
class Kernels(Between):
    """Σ = constant + Σₖ θₖΩₖ, for known Ω."""

    kernels: Floats
    """θ × environments × environments."""
    guess: float
    constant: float = 0.0

    def structures(self) -> list[Structure]:
        return [LogVariances(np.full(len(self.kernels), self.guess))]

    def matrix(self, variances: Floats) -> Floats:
        return self.constant + np.tensordot(variances, self.kernels, 1)

    def gradient(self, variances: Floats, by_entry: Floats) -> Floats:
        return np.tensordot(self.kernels, by_entry)

    def slopes(self, variances: Floats, rows: Floats, environment: Indices) -> Floats:
        slopes: Floats = np.vecdot(self.kernels[:, environment], rows).T
        return slopes


@attrs.frozen(eq=False)
class WithSpecific(Between):
    """Σ = that of another form + S diag(ψ) S: each environment also has a variance of its own.

    θ is the other form's, and then ψ, which is shrunk towards a common value.
    """

    common: Between
    spreads: Floats
    """S."""

    def structures(self) -> list[Structure]:
        return [*self.common.structures(), _Specific(np.full(len(self.spreads), _SPECIFIC_GUESS))]

    def split(self, variances: Floats) -> tuple[Floats, Floats]:
        """The other form's θ, and the diagonal that is added to its Σ."""
        common, specific = np.split(variances, [-len(self.spreads)])
        return common, specific * self.spreads**2

    def matrix(self, variances: Floats) -> Floats:
        common, specific = self.split(variances)
        return self.common.matrix(common) + np.diag(specific)

    def gradient(self, variances: Floats, by_entry: Floats) -> Floats:
        common = self.common.gradient(self.split(variances)[0], by_entry)
        return np.append(common, by_entry.diagonal() * self.spreads**2)

    def slopes(self, variances: Floats, rows: Floats, environment: Indices) -> Floats:
        own = (environment[:, None] == np.arange(len(self.spreads))) * rows * self.spreads**2
        return np.hstack([self.common.slopes(self.split(variances)[0], rows, environment), own])


class _Specific(TrialVariances):
    """With a weak prior on their common size, which one environment cannot tell from the rest."""

    def prior_precision(self) -> Floats:
        return np.append(1, super().prior_precision()[1:])


@attrs.frozen(eq=False)
class LogVariances(Structure):
    """Variances with log-normal priors around their guesses: θ = guess × exp(φ)."""

    guesses: Floats

    def start(self) -> Floats:
        return np.zeros(len(self.guesses))

    def variances(self, parameters: Floats) -> Floats:
        return self.guesses * np.exp(np.minimum(parameters, 20 * LOG_SD))

    def jacobian(self, parameters: Floats) -> Floats:
        return np.diag(self.variances(parameters))

    def curvature(self, parameters: Floats, gradient: Floats) -> Floats:
        return np.diag(gradient * self.variances(parameters))

    def prior_precision(self) -> Floats:
        return np.full(len(self.guesses), LOG_SD**-2)

    def restrained(self, parameters: Floats, tried: Floats) -> Floats:
        return np.clip(tried, parameters - 1.5, parameters + 1.5)
