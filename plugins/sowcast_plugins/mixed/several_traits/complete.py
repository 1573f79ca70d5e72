"""Every record has every trait, and the markers and the residual are all that is random.

Along the eigenvectors of H = RGR', the absorbed records fall into independent rows zᵢ, with the
covariance sᵢΣg + Σe. The canonical transformation T, for which TΣeT' = I and TΣgT' = diag(d), makes
their entries independent too. So after one decomposition a step of REML costs next to nothing, and
each canonical trait is a GBLUP with λ = 1 / d.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Annotated

import attrs
import numpy as np
from scipy.linalg import eigh

from sowcast.genetics import Dosages
from sowcast.interfaces import Floats, Genotypes, Indices, Job
from sowcast.linalg import lapack
from sowcast_plugins.mixed.fit import Components, one_kernel_parts
from sowcast_plugins.mixed.one_kernel.absorption import AbsorbedRecords, Absorption
from sowcast_plugins.mixed.one_kernel.spaces import Space
from sowcast_plugins.mixed.one_kernel.uncertainty import ExactUncertainty
from sowcast_plugins.mixed.several_traits.search import (
    Correlations,
    Optimum,
    Search,
    starting_correlations,
)
from sowcast_plugins.mixed.several_traits.solved import SolvedTraits
from sowcast_plugins.mixed.structures import reported
from sowcast_plugins.mixed.trait import Trait

_NEGLIGIBLE = 1e-10
"""An eigenvalue below this share of the largest is 0."""


@attrs.frozen(eq=False, slots=False)
class CanonicalPosterior:
    """The errors of the estimates, as those of independent canonical traits."""

    training: Dosages
    absorption: Absorption
    ratios: Annotated[Floats, "traits"]
    """d."""
    back: Annotated[Floats, "traits × traits"]
    """T⁻¹."""

    def pev(self, candidates: Genotypes, job: Job) -> Floats:
        """Traits × candidates."""
        lines = Dosages(candidates, self.training.means)
        pev: Floats = self.back**2 @ [its.pev(lines, job) for its in self._canonical]
        return pev

    def draws(self, count: int, job: Job) -> dict[str, Floats]:
        """Traits × count × markers deviations of the effects from their posterior mean."""
        draws = [its.draws(count, job.child(n)) for n, its in enumerate(self._canonical)]
        return {"additive": np.tensordot(self.back.astype(np.float32), draws, 1)}

    @cached_property
    def _canonical(self) -> list[ExactUncertainty]:
        return [ExactUncertainty(self.training, self.absorption, 1 / d, d) for d in self.ratios]


def solve_complete(
    traits: Sequence[Trait], how: Correlations, job: Job
) -> SolvedTraits[CanonicalPosterior]:
    """REML, and the marker effects."""
    design, line, additive = traits[0].design, traits[0].lines[1], traits[0].additive
    training = AbsorbedRecords.of(design, line, np.column_stack([its.values for its in traits]))
    space = Space.smaller(additive, training.lines, training.absorption)
    eigenvalues = lapack.eigh(vectors := space.matrix(job))
    first = np.count_nonzero(eigenvalues <= _NEGLIGIBLE * max(eigenvalues[-1], 1))
    eigenvalues, vectors = eigenvalues[first:], vectors[:, first:]
    rhs = vectors.T @ space.right_hand_sides(training.totals())

    scales = training.residuals.std(axis=0)
    residuals = training.residuals / scales
    rotated = rhs / space.lengths(eigenvalues)[:, None] / scales
    among_lines = additive.dosages.variance_among() / additive.scale
    half = np.full(len(scales), 0.5)
    guesses = {"additive": half / max(among_lines, 0.1), "residual": half}
    search = Search(guesses, starting_correlations(residuals))
    contrasts = _Contrasts.of(eigenvalues, rotated, residuals.T @ residuals, training.residual_df)
    optimum = search.run(partial(_Solution, contrasts, search.places), how, job)

    ratios, transformation = _canonical(optimum.matrix("additive"), optimum.matrix("residual"))
    back = scales[:, None] * np.linalg.inv(transformation)
    solutions = rhs / scales @ transformation.T / (eigenvalues[:, None] + 1 / ratios)
    effects = space.effects(vectors @ solutions) @ back.T
    constant = training.residual_df * np.log(2 * np.pi * scales**2).sum()
    constant += len(scales) * training.design.log_determinant()
    return SolvedTraits(
        optimum=optimum,
        scales=scales,
        log_likelihood=optimum.log_likelihood - float(constant) / 2,
        posterior=CanonicalPosterior(additive.dosages, training.absorption, ratios, back),
        parts=[
            one_kernel_parts(
                _components(optimum, trait, scale, among_lines, design.squared_error), design
            )
            | {
                "effects": own,
                "effect_variance": optimum.matrix("additive")[trait, trait]
                * (scale**2 / additive.scale),
                "fixed": training.fixed_effects(trait, additive.dosages.times(own)),
            }
            for trait, (scale, own) in enumerate(zip(scales, effects.T.copy(), strict=True))
        ],
    )


def _components(
    optimum: Optimum, trait: int, scale: float, among_lines: float, squared_error: float
) -> Components:
    own = [its[trait, trait] for its in optimum.places.values()]
    genetic, noise = reported(optimum.variances[own]) * scale**2
    se = optimum.covariance.diagonal()[own] ** 0.5 * scale**2 / [1, squared_error]
    variances = genetic, noise / squared_error
    return Components.of_one_kernel(variances, (genetic * among_lines, noise), se.tolist())


def _canonical(genetic: Floats, residual: Floats) -> tuple[Floats, Floats]:
    """d and T."""
    ratios, vectors = eigh(genetic, residual)
    return ratios.clip(1e-12), vectors.T


@attrs.frozen(eq=False)
class _Contrasts:
    """Rows zᵢ with their eigenvalues. Those of eigenvalue 0 count only by their sum of squares."""

    eigenvalues: Floats
    rows: Floats
    counts: Floats
    """How many contrasts each row stands for."""

    @classmethod
    def of(cls, eigenvalues: Floats, rotated: Floats, squares: Floats, count: int) -> _Contrasts:
        values, vectors = np.linalg.eigh(squares - rotated.T @ rotated)
        rest = (vectors * values.clip(0) ** 0.5).T * (count > len(rotated))
        counts = np.repeat([1, (count - len(rotated)) / len(rest)], [len(rotated), len(rest)])
        return cls(np.pad(eigenvalues, (0, len(rest))), np.vstack([rotated, rest]), counts)


class _Solution:
    """The restricted likelihood at one θ, and its derivatives."""

    def __init__(self, contrasts: _Contrasts, places: Mapping[str, Indices], variances: Floats):
        self._contrasts, self._places, self._size = contrasts, places, len(variances)
        residual = variances[places["residual"]]
        ratios, self._transformation = _canonical(variances[places["additive"]], residual)
        self._weights = 1 / (np.outer(contrasts.eigenvalues, ratios) + 1)
        canonical = contrasts.rows @ self._transformation.T
        self._residuals = canonical * self._weights @ self._transformation
        """Py."""
        log_determinants = np.linalg.slogdet(residual)[1] - np.log(self._weights).sum(axis=1)
        squares = np.vdot(contrasts.rows, self._residuals)
        self.log_likelihood = -float(contrasts.counts @ log_determinants + squares) / 2

    def score(self) -> tuple[Floats, Floats]:
        """The gradient by θ, and the average information."""
        transformation, residuals = self._transformation, self._residuals
        kernels = self._contrasts.eigenvalues, np.ones(len(residuals))
        places = self._places["additive"], self._places["residual"]
        gradient = np.zeros(self._size)
        for kernel, own in zip(kernels, places, strict=True):
            traces = (kernel * self._contrasts.counts) @ self._weights
            slopes = residuals.T * kernel @ residuals - transformation.T * traces @ transformation
            np.add.at(gradient, own, slopes / 2)
        # A canonical trait's entry of the working variate VₖPy is row k of B times these.
        variates = np.hstack([kernel[:, None] * residuals for kernel in kernels])
        information = np.zeros((self._size, self._size))
        for row, weights in zip(transformation, self._weights.T, strict=True):
            mixing = np.zeros((self._size, variates.shape[1]))
            mixing[np.hstack(places), np.arange(variates.shape[1])] = row[:, None]
            information += mixing @ (variates.T * weights @ variates) @ mixing.T / 2
        return gradient, information
