"""Posterior draws of one block of effects, which extend to levels outside the training data."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated

import attrs
import numpy as np

from sowcast.interfaces import Floats
from sowcast_plugins.models.cgm_wgp.effects import Effects, Extras
from sowcast_plugins.models.cgm_wgp.spaces import LineCoordinates


@attrs.frozen(eq=False)
class EffectDraws:
    """Draws of one block of effects."""

    predictors: Annotated[list[int], "affected"]
    coefficients: Annotated[Floats, "rank × affected × draws"]
    unit: Annotated[Floats, "affected"]
    """Of the coefficients, so that those of markers fit in half precision."""
    sd: Annotated[Floats, "affected × draws"]
    correlation_root: Annotated[Floats, "affected × affected"]
    normals: Annotated[Floats, "affected × draws"]
    """For what lies outside the basis. All lines share them, so that a line
    scores the same alone as in a batch."""

    @classmethod
    def of(
        cls, effects: Effects, latents: Floats, extras: Extras, rng: np.random.Generator
    ) -> EffectDraws:
        """Each draw gets its own learned sd, given its effects: a sampler may have held it fixed,
        and the sd of a few sites is far from known. Lines are many, and keep theirs."""
        coefficients, count = effects.coefficients(latents, extras), latents.shape[1]
        sd: Floats = effects.sd(extras) * np.ones(count)
        if effects.sd_prior.learned and not effects.genomic:
            sd = effects.draw_sd(latents, extras, rng)
        root = effects.correlation_root(extras)
        return cls(
            effects.predictors,
            coefficients.astype(np.float32),
            np.ones(len(sd)),
            sd,
            np.eye(len(sd)) if root is None else root,
            _balanced_normals(len(sd), count, rng),
        )

    @property
    def covariance_root(self) -> Floats:
        """Affected × affected, with the typical sd."""
        root: Floats = np.sqrt(np.mean(self.sd**2, axis=1, keepdims=True)) * self.correlation_root
        return root

    def add_to(
        self, predictors: Floats, times: Callable[[Floats], Floats], remainders: Floats
    ) -> None:
        """Add the effects of some lines or environments to predictors × those × draws.

        ``times`` multiplies a matrix by their coordinates.
        """
        flat = self.coefficients.reshape(len(self.coefficients), -1)
        exact = flat if flat.dtype == np.float16 else flat.astype(float)
        values = times(exact).reshape(-1, *self.sd.shape) * self.unit[:, None]
        values += np.sqrt(remainders)[:, None, None] * (self.covariance_root @ self.normals)
        predictors[self.predictors] += values.swapaxes(0, 1)

    def prior_draws(self, rows: int, rng: np.random.Generator) -> Floats:
        """Rows × affected × draws of new effects, in mirrored pairs."""
        affected, count = self.sd.shape
        half = rng.standard_normal((rows, affected, -(-count // 2)))
        return _mirrored(self.covariance_root @ half, count)

    def by_markers(self, space: LineCoordinates, rng: np.random.Generator) -> EffectDraws:
        """Draw every marker's effects, given those of the lines' coordinates.

        What the coordinates set is a sum of training genotypes. Were the rest to cancel within a
        pair of draws, or the coordinates alone, the pairs would give those genotypes away. So the
        rest is mirrored exactly as far as the sampler's own draws are.
        """
        (affected, count), root = self.sd.shape, self.covariance_root
        unit = np.linalg.norm(root, axis=1)
        scaled = (self.coefficients / unit[:, None]).astype(np.float32)
        effects = space.marker_means(scaled.reshape(len(scaled), -1)).reshape(-1, affected, count)
        pair_means = (scaled[..., :-1:2] + scaled[..., 1::2]) / 2
        alike = min(1.0, float(pair_means.var(axis=2).sum() / (scaled.var(axis=2).sum() + 1e-30)))
        rest = space.marker_deviations(2 * affected * -(-count // 2), rng)
        rest = self.correlation_root.astype(np.float32) @ rest.reshape(len(rest), 2, affected, -1)
        shared = rest[:, 1].repeat(2, axis=2)[..., :count]
        effects += (1 - alike) ** 0.5 * _mirrored(rest[:, 0], count)
        effects += alike**0.5 * (shared - shared.mean(axis=2, keepdims=True))
        return attrs.evolve(self, coefficients=effects.astype(np.float16), unit=unit)


def _mirrored(half: Floats, count: int) -> Floats:
    """Each value along the last axis, and then its negative. An odd one out is 0."""
    whole = np.zeros((*half.shape[:-1], count), half.dtype)
    paired = half[..., : count // 2]
    whole[..., :-1:2], whole[..., 1::2] = paired, -paired
    return whole


def _balanced_normals(rows: int, count: int, rng: np.random.Generator) -> Floats:
    """Normals in mirrored pairs, scaled to variance 1, so that few draws add no bias."""
    normals = _mirrored(rng.standard_normal((rows, -(-count // 2))), count)
    return np.asarray(normals / normals.std(axis=1, keepdims=True))
