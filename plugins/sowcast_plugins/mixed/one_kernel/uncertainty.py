"""The exact uncertainty of GBLUP's marker effects, kept in factored form."""

from __future__ import annotations

from functools import cached_property
from typing import Annotated

import attrs
import numpy as np
from numpy.typing import DTypeLike

from sowcast.genetics import TILE, Dosages, Relationship, outbred_variance
from sowcast.interfaces import Floats, Indices, Job, require_memory
from sowcast_plugins.mixed.one_kernel.absorption import Absorption
from sowcast_plugins.mixed.one_kernel.solution import Factored, tiles_of
from sowcast_plugins.mixed.one_kernel.spaces import LineSpace, Space
from sowcast_plugins.mixed.one_kernel.trained import TrainedLines
from sowcast_plugins.mixed.stacked import Coding


@attrs.define(eq=False)
class ExactUncertainty:
    """The posterior covariance of the effects is σ²a (I − A'(A A' + λI)⁻¹A).

    Written out, its factor would take 1.4 GB for 9,000 lines and 40,000 markers. A follows from
    the training lines' packed calls, at a sixteenth of that, so these are what is kept.
    """

    training: Annotated[Dosages, "lines"]
    absorption: Absorption
    lambda_: float
    genetic_variance: float
    coding: Coding = attrs.field(factory=Coding)
    """Of the columns beside the dosages. Candidates and effects have them too."""
    _matrix: Floats | None = None
    """H, if the fit still has it."""
    _factored: Factored | None = attrs.field(default=None, init=False)
    _trained: TrainedLines | None = attrs.field(default=None, init=False)

    def pev(self, candidates: Dosages, job: Job) -> Floats:
        """Each candidate's prediction error variance."""
        pev, lines = np.zeros(len(candidates)), self._find(candidates)
        order = np.argsort(lines, kind="stable")
        # A line without calls has the value 0 for certain, and needs no factor.
        order = order[candidates.fingerprints[order] != 0]
        new, trained = np.split(order, [(lines[order] < 0).sum()])
        if len(new):
            shared = self._factor(job), candidates
            pev[new] = np.concatenate(job.map(_pev_of, shared, tiles_of(new, TILE, job)))
        if len(trained):
            self._trained = self._trained or TrainedLines.of(self._factor(job))
            tiles = tiles_of(lines[trained], TILE // 2, job)
            pev[trained] = np.concatenate(job.map(TrainedLines.pev, self._trained, tiles))
        return self.genetic_variance * pev

    def effects(self, totals: Floats, job: Job, dtype: DTypeLike = np.float64) -> Floats:
        """The posterior mean of the effects, given Z'My for one trait or for lines × k of them."""
        solved = self._factor(job).solve(totals.reshape(len(totals), -1))
        return self._space.effects(solved.reshape(-1, *totals.shape[1:]).astype(dtype))

    def draws(self, count: int, job: Job) -> Floats:
        """Count × effects deviations from the posterior mean, in float32.

        Each is the error in estimating effects from the prior, from records simulated with them.
        """
        relationship = self._space.relationship
        effects, noise = from_prior(relationship, count, job.rng("draws"))
        with job.threaded_blas():
            records = self.absorption.times(relationship.dosages.times(effects))
            records += self.lambda_**0.5 * noise
            effects -= self.effects(self.absorption.transposed_times(records), job, np.float32)
        return effects.T * np.float32(self.genetic_variance**0.5)

    @cached_property
    def _space(self) -> Space:
        scale = outbred_variance(self.training.means, self.training.genotypes.ploidy)
        relationship = Relationship(self.coding.of(self.training), scale)
        return Space.smaller(relationship, np.arange(len(self.training)), self.absorption)

    @cached_property
    def _line_of(self) -> dict[float, int]:
        """The training line that has each fingerprint."""
        fingerprints = self._space.relationship.dosages.fingerprints.tolist()
        return {value: line for line, value in enumerate(fingerprints)}

    def _find(self, candidates: Dosages) -> Indices:
        """Each candidate's place among the training lines, or −1. In marker space, all are −1."""
        if not isinstance(self._space, LineSpace):
            return np.full(len(candidates), -1)
        return np.array([self._line_of.get(its, -1) for its in candidates.fingerprints.tolist()])

    def _factor(self, job: Job) -> Factored:
        """H + λI, factored when it is first needed."""
        if self._factored is None:
            matrix, self._matrix = self._matrix, None
            if matrix is None:
                size = min(len(self.training), self._space.relationship.markers)
                require_memory(8 * size**2, "Scoring with this model", "Use a larger machine.")
                matrix = self._space.matrix(job)
            self._factored = Factored.of(self._space, matrix, self.lambda_)
        return self._factored


def from_prior(
    columns: Relationship, count: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Float32 effects × count for σ²g = 1, and lines × count noise for σ²e = 1."""
    effects = rng.standard_normal((columns.markers, count), np.float32)
    effects *= np.float32(columns.scale**-0.5)
    return effects, rng.standard_normal((len(columns.dosages), count))


def _pev_of(shared: tuple[Factored, Dosages], rows: Indices, job: Job) -> Floats:
    """Some candidates' PEV / σ²g."""
    factored, everyone = shared
    space, candidates = factored.space, everyone.take(rows)
    return factored.pev(space.covariances_of(candidates, job), space.relationship.own(candidates))
