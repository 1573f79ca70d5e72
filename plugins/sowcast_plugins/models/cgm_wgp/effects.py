"""The linear part of the model: from standard-normal latents to each record's channels.

A record has one channel for each physiological trait, which goes into the crop model, and one for
each measure, which is added to what comes out. Every effect on a channel has the same form:

    basis[level of the record] · (scale × latents)
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from numpy.typing import NDArray

from sowcast.interfaces import Floats, Indices
from sowcast_plugins.models.cgm_wgp.mixtures import MarkerMixture
from sowcast_plugins.models.cgm_wgp.spreads import Spreads

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Extras = Mapping[str, NDArray[Any]]


@attrs.frozen(eq=False)
class Effects:
    """Effects that share a basis, such as the lines' or the environments', on several channels.

    Their latents are laid out as rank × channels, so that the first columns of the basis use the
    first latents.
    """

    name: str
    basis: Floats
    """Levels × rank."""
    level: Indices
    """Each record's row of the basis."""
    channels: list[int]
    spreads: Spreads
    """The scale on each channel."""
    genomic: bool = False
    mixture: MarkerMixture | None = None
    """A further scale for each column of the basis."""

    @property
    def rank(self) -> int:
        """The columns of the basis."""
        return int(self.basis.shape[1])

    @property
    def size(self) -> int:
        """The number of latents."""
        return self.rank * len(self.channels)

    def sd(self, extras: Extras) -> Floats:
        """Channels × (batch or 1)."""
        return extras.get(self.name, self.spreads.guess)

    def scales(self, extras: Extras) -> Floats:
        """What multiplies the latents: (rank or 1) × channels × (batch or 1)."""
        sd = self.sd(extras)[None]
        return sd * self.mixture.scales(extras) if self.mixture else sd

    def shaped(self, latents: Floats) -> Floats:
        """This block's latents, or the first of them, as rank × channels × batch."""
        return latents.reshape(
            len(latents) // len(self.channels), len(self.channels), latents.shape[1]
        )

    def coefficients(self, latents: Floats, extras: Extras) -> Floats:
        """The scaled latents."""
        shaped = self.shaped(latents)
        return shaped * self.scales(extras)[: len(shaped)].astype(latents.dtype)

    def squares(self, latents: Floats, extras: Extras) -> Floats:
        """Channels × batch: the sum of squares from which `sd` is learned."""
        squares: Floats = self.sd(extras) ** 2 * (self.shaped(latents) ** 2).sum(axis=0)
        return squares

    def draw_sd(self, latents: Floats, extras: Extras, rng: np.random.Generator) -> Floats:
        """A new `sd` for each particle, given its effects."""
        sd = np.broadcast_to(self.sd(extras), self.shaped(latents).shape[1:])
        count = np.array(float(self.rank))
        return self.spreads.update(sd, count, self.squares(latents, extras), rng)

    def add_to(self, channels: Floats, latents: Floats, extras: Extras, records: slice) -> None:
        """Add the effects to some records' channels × records × batch."""
        coefficients, level = self.coefficients(latents, extras), self.level[records]
        if len(level) <= len(self.basis):
            values = expand(self.basis[level, : len(coefficients)], coefficients)
        else:
            values = expand(self.basis[:, : len(coefficients)], coefficients)
            values = values.take(level, axis=0) if len(values) > 1 else values
        for position, channel in enumerate(self.channels):
            channels[channel] += values[:, position]

    def gradient(self, weights: Floats, extras: Extras) -> Floats:
        """The transpose of `add_to`: from channels × records × batch to latents × batch."""
        by_level = np.stack(
            [self.incidence @ weights[channel] for channel in self.channels], axis=1
        )
        gradient = expand(self.basis.T, by_level) * self.scales(extras).astype(weights.dtype)
        return gradient.reshape(self.size, -1)

    @cached_property
    def incidence(self) -> csr_array[np.float32]:
        """Levels × records: it sums records by level."""
        from scipy.sparse import csr_array

        count = len(self.level)
        entries = np.ones(count, np.float32), (self.level, np.arange(count))
        return csr_array(entries, shape=(len(self.basis), count))


def expand(basis: Floats, coefficients: Floats) -> Floats:
    """Multiply rank × channels × batch by a basis, as one matrix product."""
    rank, channels, batch = coefficients.shape
    flat = basis.astype(coefficients.dtype, copy=False) @ coefficients.reshape(
        rank, channels * batch
    )
    return flat.reshape(len(basis), channels, batch)
