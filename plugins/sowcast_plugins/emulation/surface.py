"""The emulator of one environment: a response surface through the program's runs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

import attrs
import numpy as np

from sowcast.interfaces import Floats
from sowcast_plugins.emulation.design import Region
from sowcast_plugins.emulation.network import Network

_EDGE = 1.3
"""The `Region.distances` within which runs count in full."""
_SHOWN = 64
"""Runs that are kept for the report's plot."""


@attrs.frozen(kw_only=True, eq=False)
class Surface:
    """Smooth outputs at any point, with their error."""

    environment: str
    days: float | None
    """The season's length, if the program states it."""
    runs: int
    failed: int
    centre: Annotated[Floats, "free traits"]
    scale: Annotated[Floats, "free traits"]
    networks: Annotated[Sequence[Network], "outputs"]
    bounds: Annotated[Floats, "outputs × bounds"]
    """A little beyond all that the program gave, and never crossed."""
    error: Annotated[Floats, "outputs"]
    """The root mean square error, at runs within the region that were held out of the fit."""
    sample: Annotated[Floats, "sources × outputs × shown"]
    """Some of those runs: by the program, and by the emulator."""

    @classmethod
    def fit(
        cls, environment: str, days: float, points: Floats, outputs: Floats, region: Region
    ) -> Surface:
        """Fit outputs × runs, in which NaN marks a failure.

        Runs outside the region shape the surface where a sampler starts, and where the means are
        calibrated. Errors grow with the distance, so they count for much less.
        """
        done = ~np.isnan(outputs[0])
        points, outputs = points[:, done], outputs[:, done]
        distances, scale = region.distances(points), np.sqrt(np.diag(region.covariance))
        inputs = (points - region.centre[:, None]) / scale[:, None]
        weights = np.maximum(1, distances / _EDGE) ** -2
        networks, held_out = zip(
            *(Network.fit(inputs, row, weights) for row in outputs), strict=True
        )

        low, high, margin = outputs.min(axis=1), outputs.max(axis=1), np.ptp(outputs, axis=1) / 4
        bounds = np.array(
            [np.where(low < 0, low - margin, (low - margin).clip(0)), high + margin]
        ).T
        both = np.array([outputs, np.clip(held_out, bounds[:, :1], bounds[:, 1:])], np.float32)
        return cls(
            environment=environment,
            days=float(days) if np.isfinite(days) else None,
            runs=len(done),
            failed=int((~done).sum()),
            centre=region.centre,
            scale=scale,
            networks=networks,
            bounds=bounds,
            error=region.root_mean_square(points, both[0] - both[1]),
            sample=both[..., distances <= _EDGE][..., -_SHOWN:],
        )

    def tested(self, points: Floats, outputs: Floats, region: Region) -> Surface:
        """The same surface, with its error at these new runs if that is the greater."""
        done = ~np.isnan(outputs[0])
        new = np.array([outputs[:, done], self(points[:, done])], np.float32)
        error = region.root_mean_square(points[:, done], new[0] - new[1])
        return attrs.evolve(
            self,
            runs=self.runs + len(done),
            failed=self.failed + int((~done).sum()),
            error=np.maximum(self.error, error),
            sample=np.concatenate([self.sample, new], axis=2)[..., -_SHOWN:],
        )

    def __call__(self, points: Floats) -> Floats:
        """Dimensions × batch to outputs × batch."""
        centre, scale = np.array([self.centre, self.scale], points.dtype)[..., None]
        low, high = self.bounds.T.astype(points.dtype)[..., None]
        inputs = (points - centre) / scale
        return np.array([network(inputs) for network in self.networks]).clip(low, high)
