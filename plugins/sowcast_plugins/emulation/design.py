"""Where in the space of traits the program is run.

Points are standardised by the prior, and hold only the traits that can vary. Designs are fixed
sequences, which no seed changes, so that fits and folds ask for the same runs wherever they can.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Annotated

import attrs
import numpy as np

from sowcast.interfaces import Floats, Trait

MARGIN, _LEAST_SD = 1.2, 0.2
"""A region is so much wider than its posterior, and spans this much of the prior at least."""
_POOL, _POOL_DF = 2**16, 4


@attrs.frozen(eq=False)
class TraitSpace:
    """Between a crop model's traits and points."""

    means: Annotated[Floats, "traits"]
    sds: Annotated[Floats, "traits"]
    """Of one line, before any record is seen."""
    plausible: Annotated[Floats, "traits × bounds"]

    @classmethod
    def of(cls, traits: Sequence[Trait]) -> TraitSpace:
        """The space that these priors span."""
        means = np.array([trait.mean for trait in traits], float)
        sds = np.array([np.hypot(trait.mean_sd, trait.genetic_sd) for trait in traits])
        far = means[:, None] + sds[:, None] * [-1e3, 1e3]
        bounds = np.array([trait.plausible for trait in traits], float)
        return cls(means, sds, bounds.clip(far[:, :1], far[:, 1:]))

    @property
    def dimensions(self) -> int:
        """The number of traits that can vary."""
        return int(np.count_nonzero(self.sds))

    def points(self, traits: Floats) -> Floats:
        """Traits × batch to dimensions × batch. An implausible value is taken to its bound."""
        free = self.sds > 0
        table = np.column_stack([self.means, self.sds, self.plausible])[free].astype(traits.dtype)
        mean, sd, low, high = table.T[..., None]
        points: Floats = (traits[free].clip(low, high) - mean) / sd
        return points

    def traits(self, points: Floats) -> Floats:
        """Dimensions × batch to plausible traits × batch."""
        traits = np.repeat(self.means[:, None], points.shape[1], axis=1)
        traits[self.sds > 0] += self.sds[self.sds > 0, None] * points
        return traits.clip(self.plausible[:, :1], self.plausible[:, 1:])


@attrs.frozen(eq=False)
class Region:
    """A Gaussian over points, within which an emulator has to be good."""

    centre: Annotated[Floats, "free traits"]
    covariance: Annotated[Floats, "free traits × free traits"]

    @classmethod
    def prior(cls, dimensions: int) -> Region:
        """Where lines may lie before any record is seen, with a margin."""
        return cls(np.zeros(dimensions), MARGIN**2 * np.eye(dimensions))

    @classmethod
    def around(cls, points: Floats) -> Region:
        """Where these points lie, with a margin."""
        covariance = MARGIN**2 * np.cov(points) + _LEAST_SD**2 * np.eye(len(points))
        return cls(points.mean(axis=1, dtype=float), covariance)

    def distances(self, points: Floats) -> Floats:
        """Squared Mahalanobis distances, scaled to average 1 within the region."""
        whiten = np.linalg.inv(np.linalg.cholesky(self.covariance))
        return np.asarray(np.mean((whiten @ (points - self.centre[:, None])) ** 2, axis=0))

    def root_mean_square(self, points: Floats, errors: Floats) -> Floats:
        """Of outputs × points, weighted to undo the margin, in which few lines lie."""
        distances = len(points) * self.distances(points)
        weights = np.exp((1 - MARGIN**2) * (distances - distances.min(initial=np.inf)) / 2)
        return np.asarray(np.sqrt(errors**2 @ weights / max(1, weights.sum())))

    def design(self, count: int) -> Floats:
        """So many points that fill the region. A longer design begins with a shorter one.

        They are drawn, by weight, from one pool with one set of random numbers, so regions that
        are alike get mostly the same points. A region in which the pool is thin gets its own.
        """
        pool, log_density, exponentials = _pool(len(self.centre))
        log_weights = -len(pool) * self.distances(pool) / 2 - log_density
        weights = np.exp(log_weights - log_weights.max())
        if weights.sum() ** 2 / (weights**2).sum() < count:
            return self.sobol(count)
        return pool[:, np.argsort(np.log(exponentials) - log_weights)[:count]]

    def sobol(self, count: int) -> Floats:
        """So many points of a Sobol sequence, spread over the region."""
        from scipy.special import ndtri

        normals = ndtri(_sobol(len(self.centre), count))
        return np.asarray(self.centre[:, None] + np.linalg.cholesky(self.covariance) @ normals)


def _sobol(dimensions: int, count: int) -> Floats:
    from scipy.stats import qmc

    sequence = qmc.Sobol(dimensions, rng=np.random.default_rng(0))
    return sequence.random_base2((count - 1).bit_length())[:count].T.clip(1e-9, 1 - 1e-9)


@cache
def _pool(dimensions: int) -> tuple[Floats, Floats, Floats]:
    """Points from Student's t, which reaches beyond the prior; their log density; a draw each."""
    rng = np.random.default_rng(0)
    points = rng.standard_t(_POOL_DF, (dimensions, _POOL))
    log_density = -(_POOL_DF + 1) / 2 * np.log1p(points**2 / _POOL_DF).sum(axis=0)
    return points, log_density, rng.exponential(size=_POOL)
