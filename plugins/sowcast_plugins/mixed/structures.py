"""Covariance structures: how the variances θ follow from parameters φ that have no bounds.

A variance is written as a square, so that zero is a point like any other.
"""

from __future__ import annotations

from abc import ABC, abstractmethod

import attrs
import numpy as np

from sowcast.interfaces import Floats

FLOOR = 1e-7
"""What stands for a variance of zero, for a trait whose variance is 1."""
TRIAL_LOG_SD = 0.75
"""Two trials in three are expected to have a variance within a factor of e^this of the common."""
TRIAL_SCALE_SD = 0.5
"""Of the prior, around ½, of the power in `TrialScales`."""
_WILD_LOG = 40
"""Only a step that will be turned down goes beyond this."""


class Structure(ABC):
    """Some of a model's variances and covariances."""

    @abstractmethod
    def start(self) -> Floats:
        """The φ to start from."""

    @abstractmethod
    def variances(self, parameters: Floats) -> Floats:
        """θ."""

    @abstractmethod
    def jacobian(self, parameters: Floats) -> Floats:
        """∂θ/∂φ, as θ × φ."""

    @abstractmethod
    def curvature(self, parameters: Floats, gradient: Floats) -> Floats:
        """Σₖ gₖ ∂²θₖ/∂φ∂φ', given the gradient g by θ."""

    def prior_precision(self) -> Floats:
        """Of a normal prior around 0 on each φ. With a precision of 0 there is none."""
        return np.zeros_like(self.start())

    def restrained(self, parameters: Floats, tried: Floats) -> Floats:
        """A step from far off, cut back to what is plausible."""
        return tried


@attrs.frozen(eq=False)
class Variances(Structure):
    """Variances that are free of each other: θ = φ²."""

    guesses: Floats | float

    def start(self) -> Floats:
        start: Floats = np.sqrt(np.atleast_1d(self.guesses))
        return start

    def variances(self, parameters: Floats) -> Floats:
        return FLOOR + parameters**2

    def jacobian(self, parameters: Floats) -> Floats:
        return np.diag(2 * parameters)

    def curvature(self, parameters: Floats, gradient: Floats) -> Floats:
        return np.diag(2 * gradient)

    def restrained(self, parameters: Floats, tried: Floats) -> Floats:
        return _at_most_halved(parameters, tried)


@attrs.frozen(eq=False)
class TrialVariances(Structure):
    """A variance for each trial, shrunk towards a common one: θₜ = s² exp(δₜ), with δₜ normal."""

    guesses: Floats

    def start(self) -> Floats:
        logs = np.log(self.guesses)
        return np.append(np.exp(logs.mean() / 2), logs - logs.mean())

    def variances(self, parameters: Floats) -> Floats:
        variances: Floats = FLOOR + parameters[0] ** 2 * self._factors(parameters)
        return variances

    def jacobian(self, parameters: Floats) -> Floats:
        sd, factors = parameters[0], self._factors(parameters)[:, None]
        return np.hstack([2 * sd * factors, sd**2 * factors * self._centring])

    def curvature(self, parameters: Floats, gradient: Floats) -> Floats:
        sd, weighted = parameters[0], gradient * self._factors(parameters)
        centring, curvature = self._centring, np.empty((len(parameters),) * 2)
        curvature[0, 0] = 2 * weighted.sum()
        curvature[0, 1:] = curvature[1:, 0] = 2 * sd * weighted @ centring
        curvature[1:, 1:] = sd**2 * centring * weighted @ centring
        return curvature

    @property
    def _centring(self) -> Floats:
        """Without it, s and the mean δ would form a curved ridge, along which the search creeps."""
        return np.eye(len(self.guesses)) - 1 / len(self.guesses)

    def _factors(self, parameters: Floats) -> Floats:
        return np.exp(np.minimum(self._centring @ parameters[1:], _WILD_LOG))

    def prior_precision(self) -> Floats:
        return np.append(0, np.full(len(self.guesses), TRIAL_LOG_SD**-2))

    def restrained(self, parameters: Floats, tried: Floats) -> Floats:
        logs = np.clip(tried[1:], parameters[1:] - 1, parameters[1:] + 1)
        return np.append(_at_most_halved(parameters[:1], tried[:1]), logs)


@attrs.frozen(eq=False)
class TrialScales(Structure):
    """What multiplies the lines' values in each trial: a power of its spread, with a mean of 1.

    The power is 0 if trials differ only in their noise, and 1 if they differ only in scale. A free
    scale for each trial would turn the lines' values from the mean over trials to a first factor.
    """

    log_sds: Floats
    """Of each trial's records."""

    def start(self) -> Floats:
        return np.zeros(1)

    def variances(self, parameters: Floats) -> Floats:
        powers = np.exp((0.5 + parameters) * self.log_sds)
        scales: Floats = powers / powers.mean()
        return scales

    def jacobian(self, parameters: Floats) -> Floats:
        scales = self.variances(parameters)
        return np.asarray(scales * (self.log_sds - np.mean(scales * self.log_sds)))[:, None]

    def curvature(self, parameters: Floats, gradient: Floats) -> Floats:
        return np.zeros((1, 1))

    def prior_precision(self) -> Floats:
        return np.array([TRIAL_SCALE_SD**-2])


@attrs.frozen(eq=False)
class Held(Structure):
    """Values of θ that are known already. It has no φ."""

    values: Floats

    def start(self) -> Floats:
        return np.empty(0)

    def variances(self, parameters: Floats) -> Floats:
        return self.values

    def jacobian(self, parameters: Floats) -> Floats:
        return np.empty((len(self.values), 0))

    def curvature(self, parameters: Floats, gradient: Floats) -> Floats:
        return np.empty((0, 0))


def _at_most_halved(sds: Floats, tried: Floats) -> Floats:
    """From far above, average information overshoots to zero."""
    return np.where(tried * sds < sds**2 / 2, sds / 2, tried)


def reported(variances: Floats) -> Floats:
    """With 0 for each that has ended on its bound."""
    return np.where(np.abs(variances) < 10 * FLOOR, 0, variances)
