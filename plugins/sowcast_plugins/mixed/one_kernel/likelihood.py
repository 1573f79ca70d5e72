"""The restricted likelihood as a function of λ, for one or several traits that share records."""

from __future__ import annotations

from functools import cached_property

import attrs
import numpy as np

from sowcast.interfaces import Floats, Job, require_memory
from sowcast_plugins.mixed.one_kernel.absorption import AbsorbedRecords
from sowcast_plugins.mixed.one_kernel.band import Band
from sowcast_plugins.mixed.one_kernel.reml import reml_lambdas
from sowcast_plugins.mixed.one_kernel.spaces import LESS_MEMORY, Space, rounding_of

MOST_IN_DOUBLE = 1500
"""A larger H is reduced in single precision, in half the time. That moves λ by a few millionths."""
_CLEAR_OF_ROUNDING = 30


@attrs.frozen(eq=False)
class Likelihood:
    """Its arrays end in an axis of traits."""

    space: Space
    training: AbsorbedRecords
    band: Band
    rhs: Floats
    """Q'b."""
    lengths: Floats
    """b'b."""
    least: float
    """A smaller λ is lost in the rounding of the band, and counts as this one."""
    job: Job

    @classmethod
    def of(cls, space: Space, matrix: Floats, training: AbsorbedRecords, job: Job) -> Likelihood:
        """From the space's matrix, in the least precision that finds λ."""
        space.refuse_absorbed(matrix)
        rhs = space.right_hand_sides(training.totals())

        def reduced(copy: Floats, least: float) -> Likelihood:
            band = Band.reduce(copy, job)
            return cls(space, training, band, band.rotate(rhs), (rhs**2).sum(axis=0), least, job)

        # On one thread BLAS rounds alike every time. The workers share the band's tiles.
        with attrs.evolve(job, workers=1).threaded_blas():
            if len(matrix) > MOST_IN_DOUBLE:
                rounding = float(4 * np.finfo(np.float32).eps * np.linalg.norm(matrix))
                single = reduced(matrix.astype(np.float32), rounding)
                if single.lambdas.min() > _CLEAR_OF_ROUNDING * rounding:
                    return single
                del single
                require_memory(matrix.nbytes, "A heritability so near 1", LESS_MEMORY)
            copy = matrix.copy(order="F")
            copy[np.diag_indices(len(copy))] += rounding_of(matrix)
            return reduced(copy, 0)

    def at(self, lambda_: float) -> tuple[Floats, Floats]:
        """The deviance, and λ y'Py."""
        self.job.check()
        lambda_ = max(lambda_, self.least)
        determinant, quadratic_forms = self.band.at(lambda_, self.rhs)
        totals = (self.training.residuals**2).sum(axis=0)
        squares = self.space.residual_squares(totals, self.lengths, quadratic_forms, lambda_)
        return self.training.residual_df * np.log(squares) + determinant, squares

    @cached_property
    def lambdas(self) -> Floats:
        """The REML estimates of λ."""
        return reml_lambdas(lambda tried: np.array([self.at(lambda_)[0] for lambda_ in tried]))

    @cached_property
    def residual_variances(self) -> Floats:
        """Those of σ²e."""
        squares = [self.at(lambda_)[1][trait] for trait, lambda_ in enumerate(self.lambdas)]
        return np.asarray(np.divide(squares, self.training.residual_df))

    def at_optimum(self) -> tuple[float, Floats]:
        """The first trait's log-likelihood, and the relative standard errors of σ²g and σ²e."""
        step, residual_df = 0.01, self.training.residual_df
        around = [self.at(self.lambdas[0] * np.exp(side * step)) for side in (-1, 0, 1)]
        deviances, squares = np.array(around)[..., 0].T
        constant = residual_df * (np.log(2 * np.pi / residual_df) + 1)
        constant += self.training.design.log_determinant()
        # Given λ, log σ²e has the variance 2 / df. On a bound, λ has no standard error.
        curvature = np.diff(deviances, 2)[0] / step**2
        slope = np.log(squares[2] / squares[0]) / (2 * step)
        of_lambda = 2 / curvature if curvature > 1e-3 else np.nan
        variances = 2 / residual_df + np.array([slope - 1, slope]) ** 2 * of_lambda
        return -float(deviances[1] + constant) / 2, np.sqrt(variances)
