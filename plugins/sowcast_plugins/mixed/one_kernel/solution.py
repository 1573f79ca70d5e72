"""GEBVs straight from the band, for one or several traits that share their records."""

from __future__ import annotations

import attrs
import numpy as np

from sowcast.interfaces import Floats, Indices, Job
from sowcast_plugins.mixed.one_kernel.band import BandFactor
from sowcast_plugins.mixed.one_kernel.likelihood import Likelihood
from sowcast_plugins.mixed.one_kernel.spaces import runs_of, steps_of


@attrs.frozen(eq=False)
class Solution:
    """The solved system. Its arrays end in an axis of traits."""

    likelihood: Likelihood
    factors: list[BandFactor]
    solutions: Floats

    @classmethod
    def of(cls, likelihood: Likelihood) -> Solution:
        """At each trait's own estimate of λ."""
        factors = [likelihood.band.factor(lambda_) for lambda_ in likelihood.lambdas]
        solutions = [
            factor.solve(factor.solve(likelihood.rhs[:, [trait]]), transposed=True)
            for trait, factor in enumerate(factors)
        ]
        return cls(likelihood, factors, likelihood.band.rotate(np.hstack(solutions), back=True))

    def values(self) -> Floats:
        """The training lines' GEBVs."""
        return self.likelihood.space.values(self.solutions)

    def predict(self, rows: Indices, job: Job) -> tuple[Floats, Floats]:
        """Any lines' GEBVs and prediction error variances."""
        space, band, lambdas = self.likelihood.space, self.likelihood.band, self.likelihood.lambdas
        values, pev = np.empty((2, len(rows), len(lambdas)))
        own = space.relationship.diagonal[rows]
        for run in runs_of(len(rows), len(self.solutions)):
            covariances = space.covariances(rows[run], job)
            values[run] = covariances.T @ self.solutions
            for part in steps_of(covariances.shape[1], len(covariances), job):
                rotated, diagonal = band.rotate(covariances[:, part]), own[run][part]
                for trait, factor in enumerate(self.factors):
                    quadratic_forms = (factor.solve(rotated) ** 2).sum(axis=0)
                    pev[run][part, trait] = space.pev(diagonal, quadratic_forms, lambdas[trait])
        return values, pev * self.likelihood.residual_variances / lambdas
