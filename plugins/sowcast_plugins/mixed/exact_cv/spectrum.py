"""The one decomposition of a pool of records: M Z G Z'M = V diag(d) V'."""

from __future__ import annotations

import attrs
import numpy as np

from sowcast.genetics import Relationship
from sowcast.interfaces import Floats, Indices, Job
from sowcast.linalg import lapack
from sowcast_plugins.mixed.one_kernel.absorption import AbsorbedRecords
from sowcast_plugins.mixed.one_kernel.spaces import Space

_NEGLIGIBLE = 1e-12
"""Eigenvalues below this share of the largest are zeros, but for rounding."""


@attrs.frozen(eq=False)
class Spectrum:
    """The part of the decomposition with d > 0. The rest of M needs no vectors of its own.

    V has a row for each record, so it is not kept: V = M Z Φ / d, where Φ = G Z'V has a row for
    each line.
    """

    training: AbsorbedRecords
    eigenvalues: Floats
    rows: Indices
    """For each line of G, its row of Φ. The training lines come first, in order."""
    coordinates: Floats
    """Φ."""
    fixed_coordinates: Floats
    """Q'ZΦ: what M takes from ZΦ."""
    projections: Floats
    """V'y, with a column for each trait."""
    remainders: Floats
    """Records × traits: the part of My that lies outside V."""

    @classmethod
    def of(
        cls, relationship: Relationship, training: AbsorbedRecords, predicted: Indices, job: Job
    ) -> Spectrum:
        """Decompose, ready to predict the training lines and the ``predicted`` ones."""
        space = Space.smaller(relationship, training.lines, training.absorption)
        vectors = space.matrix(job)
        space.refuse_absorbed(vectors)
        values = lapack.eigh(vectors)
        zeros = np.searchsorted(values, _NEGLIGIBLE * values[-1])
        values, vectors = values[zeros:], vectors[:, zeros:]

        count, others = len(training.lines), np.setdiff1d(predicted, training.lines)
        rows = np.full(len(relationship.dosages), -1)
        rows[training.lines], rows[others] = np.split(np.arange(count + len(others)), [count])
        coordinates = np.empty((count + len(others), len(values)))
        own, beyond = coordinates[:count], coordinates[count:]
        space.training_coordinates(values, vectors, own, job)
        space.coordinates(others, values, vectors, beyond, job)

        projections = (
            vectors.T @ space.right_hand_sides(training.totals()) / space.lengths(values)[:, None]
        )
        remainders = training.unexplained(own @ (projections / values[:, None]))
        fixed = training.loadings.T @ own
        return cls(training, values, rows, coordinates, fixed, projections, remainders)

    @property
    def training_coordinates(self) -> Floats:
        """The training lines' rows of Φ."""
        return self.coordinates[: len(self.training.lines)]

    def vectors(self, records: Indices, basis: Floats) -> Floats:
        """Some records' rows of V, given their rows of Q."""
        vectors = self.coordinates[self.training.line_of_record[records]]
        vectors *= np.sqrt(self.training.design.weights[records, None])
        vectors -= basis @ self.fixed_coordinates
        vectors /= self.eigenvalues
        return vectors
