"""The mixed model as one symmetric system (H + λI) x = b, over the lines or over the markers.

With A = R W / √(2 Σ p(1 − p)), H is A A' in line space and A'A in marker space. The two have the
same eigenvalues, apart from zeros. Where each line has one record, line space is record space;
otherwise it is smaller.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator

import attrs
import numpy as np

from sowcast.genetics import Dosages, Relationship
from sowcast.interfaces import Floats, Indices, InputError, Job
from sowcast.linalg import lapack
from sowcast_plugins.mixed.one_kernel.absorption import ABSORBED, Absorption

LESS_MEMORY = "Thin the markers (--min-maf) or the lines, or use a larger machine."
ALL_ABSORBED = (
    "No two lines with different genotypes can be compared: the fixed effects absorb all of their "
    "differences. Leave out any factor that has a level for each line."
)

_BLOCK_NUMBERS = 1 << 24
"""How many numbers a working block may hold."""
_STEP_PRODUCTS = 20_000_000_000


class NothingToLearnError(InputError):
    """The fixed effects leave nothing of the records, or of the markers."""


def fit_memory(lines: float, markers: int, matrices: float = 1.5) -> float:
    """The bytes that one fit needs, beside its genotypes: H, and a copy in single precision."""
    size = min(lines, markers)
    return 8 * (matrices * size**2 + 4 * min(_BLOCK_NUMBERS, lines * size))


def runs_of(count: int, width: int) -> Iterator[slice]:
    """Cut ``count`` rows of ``width`` numbers into working blocks."""
    step = max(1, _BLOCK_NUMBERS // max(1, width))
    return (slice(start, start + step) for start in range(0, count, step))


def steps_of(count: int, size: int, job: Job) -> Iterator[slice]:
    """Cut ``count`` products with a size × size matrix into steps of under a second."""
    step = max(64, _STEP_PRODUCTS // size**2)
    for start in range(0, count, step):
        job.check()
        yield slice(start, start + step)


@attrs.frozen(eq=False)
class Space(ABC):
    """The system of some training lines."""

    relationship: Relationship
    lines: Indices
    absorption: Absorption

    @staticmethod
    def smaller(relationship: Relationship, lines: Indices, absorption: Absorption) -> Space:
        """The space in which the system costs least."""
        space = LineSpace if len(lines) <= relationship.markers else MarkerSpace
        return space(relationship, lines, absorption)

    @abstractmethod
    def matrix(self, job: Job) -> Floats:
        """H, as a new lower triangle in Fortran order."""

    def refuse_absorbed(self, matrix: Floats) -> None:
        """Raise if H is zero."""
        whole = self.absorption.sqrt_weights**2 @ self.relationship.diagonal[self.lines]
        if matrix.trace() <= ABSORBED * whole:
            raise NothingToLearnError(ALL_ABSORBED)

    @abstractmethod
    def right_hand_sides(self, totals: Floats) -> Floats:
        """b, given Z'My, with a column for each trait."""

    @abstractmethod
    def residual_squares(
        self, totals: Floats, rhs: Floats, quadratic_forms: Floats, lambda_: float
    ) -> Floats:
        """λ y'Py for each trait, given y'My, b'b and b'(H + λI)⁻¹b."""

    @abstractmethod
    def covariances_of(self, candidates: Dosages, job: Job) -> Floats:
        """A column k for each of any lines, such that its GEBV is k'x."""

    def covariances(self, rows: Indices, job: Job) -> Floats:
        """The same for some lines of the relationship matrix."""
        return self.covariances_of(self.relationship.dosages.take(rows), job)

    @abstractmethod
    def pev(self, diagonal: Floats, quadratic_forms: Floats, lambda_: float) -> Floats:
        """PEV / σ²g, given the lines' own relationships and k'(H + λI)⁻¹k."""

    @abstractmethod
    def effects(self, solution: Floats) -> Floats:
        """The marker effects, given one x or a column for each."""

    def values(self, solutions: Floats) -> Floats:
        """The training lines' GEBVs, given x for each trait."""
        everyone = [
            self.relationship.dosages.times(self.effects(solution)) for solution in solutions.T
        ]
        return np.column_stack(everyone)[self.lines]

    @abstractmethod
    def lengths(self, eigenvalues: Floats) -> Floats:
        """What turns k'E into Φ = G Z'V, where E holds the eigenvectors of H."""

    def coordinates(
        self, rows: Indices, values: Floats, vectors: Floats, out: Floats, job: Job
    ) -> None:
        """Fill in some lines' rows of Φ, given the eigenvalues and eigenvectors of H."""
        for run in runs_of(len(rows), len(vectors)):
            covariances = self.covariances(rows[run], job).T
            for step in steps_of(len(covariances), len(vectors), job):
                np.matmul(covariances[step], vectors, out=out[run][step])
        out *= self.lengths(values)

    def training_coordinates(self, values: Floats, vectors: Floats, out: Floats, job: Job) -> None:
        """The same for the training lines."""
        self.coordinates(self.lines, values, vectors, out, job)


class LineSpace(Space):
    """H = R G R', and b = z."""

    def matrix(self, job: Job) -> Floats:
        return self.absorption.sandwich(self.relationship.between(self.lines, self.lines, job))

    def right_hand_sides(self, totals: Floats) -> Floats:
        return self.absorption.transposed_solve(totals)

    def residual_squares(
        self, totals: Floats, rhs: Floats, quadratic_forms: Floats, lambda_: float
    ) -> Floats:
        within_lines: Floats = np.maximum(totals - rhs, 0)
        return within_lines + lambda_ * quadratic_forms

    def covariances_of(self, candidates: Dosages, job: Job) -> Floats:
        return self.absorption.times(
            self.relationship.take(self.lines).with_others(candidates, job)
        )

    def covariances(self, rows: Indices, job: Job) -> Floats:
        return self.absorption.times(self.relationship.between(self.lines, rows, job))

    def pev(self, diagonal: Floats, quadratic_forms: Floats, lambda_: float) -> Floats:
        pev: Floats = np.maximum(diagonal - quadratic_forms, 0)
        return pev

    def effects(self, solution: Floats) -> Floats:
        weights = self.absorption.transposed_times(solution.reshape(len(solution), -1))
        return self.relationship.effects(
            weights.reshape(solution.shape).astype(solution.dtype), self.lines
        )

    def values(self, solutions: Floats) -> Floats:
        return self.relationship.times(self.absorption.transposed_times(solutions), self.lines)

    def lengths(self, eigenvalues: Floats) -> Floats:
        return np.ones_like(eigenvalues)

    def training_coordinates(self, values: Floats, vectors: Floats, out: Floats, job: Job) -> None:
        # RΦ = E diag(d), which saves a large product: it leaves only what R cannot see.
        unseen, weights = self.absorption.null_space()
        covariances = self.absorption.times(self.relationship.times(weights, self.lines))
        for run in runs_of(len(values), 8 * len(vectors)):
            job.check()
            out[:, run] = self.absorption.solve(vectors[:, run] * values[run])
            out[:, run] += unseen @ (covariances.T @ vectors[:, run])


class MarkerSpace(Space):
    """H = A'A, and b = A'z: ridge regression on the markers."""

    def matrix(self, job: Job) -> Floats:
        markers, weight = self.relationship.markers, 1 / self.relationship.scale
        matrix = np.zeros((markers, markers), order="F")
        absorbed = np.zeros((self.absorption.directions.shape[1], markers))
        for run in runs_of(len(self.lines), 4 * markers):
            job.check()
            block = self.relationship.dosages.take(self.lines[run]).dense()
            block = np.multiply(block, self.absorption.sqrt_weights[run, None], order="F")
            lapack.add_gram(matrix, weight, block)
            absorbed += self.absorption.directions[run].T @ block
        lapack.add_gram(matrix, -weight, absorbed)
        return matrix

    def right_hand_sides(self, totals: Floats) -> Floats:
        return self.relationship.effects(totals, self.lines) * self._root

    def residual_squares(
        self, totals: Floats, rhs: Floats, quadratic_forms: Floats, lambda_: float
    ) -> Floats:
        squares: Floats = np.maximum(totals - quadratic_forms, np.finfo(float).eps * totals)
        return squares

    def covariances_of(self, candidates: Dosages, job: Job) -> Floats:
        return candidates.dense().T / self._root

    def pev(self, diagonal: Floats, quadratic_forms: Floats, lambda_: float) -> Floats:
        return lambda_ * quadratic_forms

    def effects(self, solution: Floats) -> Floats:
        return solution / self._root

    def lengths(self, eigenvalues: Floats) -> Floats:
        return np.sqrt(eigenvalues)

    @property
    def _root(self) -> float:
        return float(np.sqrt(self.relationship.scale))


def rounding_of(matrix: Floats) -> float:
    """What rounding may have taken from H: with it added, H + λI is positive at any λ."""
    return float(4 * np.finfo(float).eps * matrix.trace())
