"""The system (H + λI) x = z of line space, with H = R W W'R' / scale known only by its products."""

from __future__ import annotations

from functools import partial

import attrs
import numpy as np

from sowcast.genetics import Dosages, Relationship
from sowcast.interfaces import Floats, Indices, Job
from sowcast.linalg import conjugate_gradients, lapack
from sowcast_plugins.mixed.choice import Choice
from sowcast_plugins.mixed.one_kernel.absorption import Absorption
from sowcast_plugins.mixed.one_kernel.uncertainty import from_prior

MOST_EXACT = 20_000
"""With more lines than this, and more markers too, the solver is this one."""
LANDMARKS = 1500
_TILE, _TASKS = 2048, 8
_GREATEST_GAIN = 1e4
"""Beyond this, single precision could make the preconditioner indefinite."""


def solves_by_products(choice: Choice, lines: int, markers: int) -> bool:
    """The size decides, and not the free memory, so that every machine gives the same results."""
    columns = markers * (1 + ("dominance" in choice.terms))
    return "additive" in choice.terms and min(lines, columns) > MOST_EXACT


def products_memory(lines: int, markers: int) -> float:
    """The bytes that a fit needs, beside its genotypes."""
    return 1.5e9 + lines * (4 * LANDMARKS + 8000) + 6000 * markers


@attrs.frozen(eq=False)
class Preconditioner:
    """The inverse of FF' + diag(noise), in which FF' is the part of H that some lines predict.

    This is Nyström's approximation. It takes out the large eigenvalues of families and
    subpopulations, which would otherwise cost hundreds of steps.
    """

    factor: Floats
    """F / √noise, lines × landmarks, in float32."""
    middle: Floats
    """(I + F'F / noise)⁻¹."""
    roots: Floats
    """√noise, as a column."""

    @classmethod
    def of(
        cls, additive: Relationship, absorption: Absorption, lambda_: float, job: Job
    ) -> Preconditioner:
        """From evenly spaced landmark lines."""
        count = len(additive.dosages)
        landmarks = additive.take(np.unique(np.arange(LANDMARKS) * count // LANDMARKS))
        among = np.asfortranarray(landmarks.matrix(job))
        among[np.diag_indices(len(among))] += 1e-4 * among.diagonal().mean()
        lapack.cholesky(among)
        whitening = lapack.triangular_inverse(among).astype(np.float32)
        factor = np.empty((count, len(among)), np.float32)
        for tile in _tiles(count):
            covariances = landmarks.with_others(additive.dosages.take(tile), job)
            factor[tile] = (whitening @ covariances.astype(np.float32)).T
        unexplained = np.maximum(additive.diagonal - np.vecdot(factor, factor), 0)
        roots = np.sqrt(lambda_ + absorption.sqrt_weights**2 * unexplained)[:, None]
        for start in range(0, len(among), 128):
            factor[:, start : start + 128] = (
                absorption.times(factor[:, start : start + 128]) / roots
            )
        parts = (factor[tile].astype(float) for tile in _tiles(count))
        gains, vectors = np.linalg.eigh(sum(part.T @ part for part in parts))
        capped = gains.clip(1e-9, _GREATEST_GAIN)
        return cls(factor, vectors * (capped / (1 + capped) / gains.clip(1e-9)) @ vectors.T, roots)

    def __call__(self, columns: Floats) -> Floats:
        scaled = columns / self.roots
        along = self.middle @ (self.factor.T @ scaled.astype(np.float32))
        scaled -= self.factor @ along.astype(np.float32)
        scaled /= self.roots
        return scaled


@attrs.frozen(eq=False)
class System:
    """Every array has a column for each right-hand side."""

    columns: Relationship
    """W, with any columns for dominance."""
    absorption: Absorption
    preconditioner: Preconditioner
    job: Job

    def solve(self, sides: Floats, lambda_: float, tolerance: float) -> Floats:
        """x, to a relative ``tolerance``."""
        lengths = np.sqrt((sides * self.preconditioner(sides)).sum(axis=0))
        with self.job.threaded_blas():
            return conjugate_gradients(
                lambda x: self.records(self.effects(x)) + lambda_ * x,
                sides,
                self.preconditioner,
                tolerance=tolerance * lengths,
            )

    def effects(self, solutions: Floats) -> Floats:
        """The marker effects W'R'x / scale."""
        weights = self.absorption.transposed_times(solutions) / self.columns.scale
        tiles = _tiles(len(weights))
        shares = [tiles[first::_TASKS] for first in range(min(_TASKS, len(tiles)))]
        shared = self.columns.dosages, weights.astype(np.float32)
        effects: Floats = np.sum(self.job.map(_sum_by_marker, shared, shares), axis=0)
        return effects

    def records(self, effects: Floats) -> Floats:
        """RWa."""
        tiles = _tiles(len(self.columns.dosages))
        values = self.job.map(partial(_values, effects), self.columns.dosages, tiles)
        return self.absorption.times(np.vstack(values))

    def simulate(self, count: int, name: str) -> tuple[Floats, Floats]:
        """Marker effects for σ²g = 1, and noise for σ²e = 1 in what the fixed effects leave."""
        effects, noise = from_prior(self.columns, count, self.job.rng(name))
        return effects, self.unabsorbed(noise)

    def unabsorbed(self, sides: Floats) -> Floats:
        """Less the contrasts that the fixed effects take."""
        absorbed = self.absorption.directions[:, self.absorption.retained < 0.01]
        return np.asarray(sides - absorbed @ (absorbed.T @ sides))

    def draws(self, count: int, lambda_: float) -> Floats:
        """Count × effects errors of estimation for σ²g = 1, as in `ExactUncertainty.draws`."""
        effects, sides = self.simulate(count, "draws")
        sides = self.records(effects) + lambda_**0.5 * sides
        return np.asarray(effects - self.effects(self.solve(sides, lambda_, 0.02))).T


def _tiles(lines: int) -> list[Indices]:
    return np.split(np.arange(lines), range(_TILE, lines, _TILE))


def _values(effects: Floats, lines: Dosages, tile: Indices, job: Job) -> Floats:
    return lines.take(tile).times(effects)


def _sum_by_marker(shared: tuple[Dosages, Floats], tiles: list[Indices], job: Job) -> Floats:
    lines, weights = shared
    sums = np.zeros((len(lines.means), weights.shape[1]), np.float32)
    for tile in tiles:
        sums += lines.take(tile).transposed_times(weights[tile])
    return sums
