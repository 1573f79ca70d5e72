"""From records to a regression on markers, with priors scaled to the trait.

The residual variance has the prior Se / χ²(residual_df). Given a heritability h², the scales are
BGLR's. With Vy the variance of the records, and MSx the sum of the markers' variances:

    Se  = Vy (1 − h²) (residual_df + 2)
    S0  = Vy h² (df + 2) / (MSx π0)
    λ0² = 2 MSx (1 − h²) / h²

Unlike in BGLR, Vy and MSx are taken after the fixed effects are regressed out, and the markers get
the whole of h². With an intercept alone, the posterior is BGLR's.
"""

from __future__ import annotations

import attrs
import numpy as np

from sowcast.interfaces import (
    Calibration,
    Dataset,
    Floats,
    Indices,
    Job,
    Prior,
)
from sowcast_plugins.mixed.estimates import Estimates
from sowcast_plugins.mixed.line_records import LineRecords
from sowcast_plugins.mixed.trait import Trait
from sowcast_plugins.models.bayes.panel import Panel

UNTESTED_LINES = 48
"""How many lines without records join the panel, so that their predictions must settle too."""


@attrs.frozen(kw_only=True, eq=False)
class Regression:
    """The data and the priors: all that a posterior depends on."""

    panel: Panel
    response: Floats
    """The weighted residuals from the fixed effects, summed by line."""
    squares: float
    """Their weighted sum of squares, over the records."""
    record_df: int
    """The number of records, less the rank of the fixed effects."""
    prior: Prior
    calibration: Calibration
    residual_df: float
    residual_scale: float

    @classmethod
    def of(
        cls,
        trait: Trait,
        prior: Prior,
        heritability: float,
        residual_df: float,
        job: Job,
        estimates: Estimates | None,
        estimated: bool,
    ) -> Regression:
        """Give the markers this share of the variance that the fixed effects leave.

        A share that was ``estimated`` is the priors' mean, and any other is their mode, as in BGLR.
        With ``estimates``, the other random terms are integrated out, at their REML ratios.
        """
        data, design, phenotypes = trait.data, trait.design, trait.values
        residuals, record_df = design.residuals(phenotypes), len(phenotypes) - design.rank
        variance = float(design.weights @ residuals**2) / record_df
        genetic_variance = heritability * variance / float(design.weights.mean())
        tested, line = np.unique(data.line_of_record, return_inverse=True)
        if estimates is None:
            records = LineRecords.of_fixed(design, line, phenotypes)
            residual_variance = (1 - heritability) * variance
        else:
            residual_variance = max(estimates.components.variances()["residual"], variance / 100)
            records = estimates.line_records.in_units(estimates.model.scale, residual_variance)
        panel = _panel(data, tested, records, job)
        marker_variance = float(panel.squares.sum(dtype=float) / records.weights.sum())
        response = np.pad(records.totals, (0, panel.lines - len(tested)))
        return cls(
            panel=panel.with_response(response),
            response=response,
            squares=records.squares,
            record_df=record_df,
            prior=prior,
            calibration=Calibration(
                markers=panel.markers,
                marker_variance=marker_variance,
                genetic_variance=genetic_variance / (residual_variance if prior.relative else 1),
                by="mean" if estimated else "mode",
                estimated=estimated,
            ),
            residual_df=residual_df,
            residual_scale=residual_variance * (residual_df + 2),
        )


def _panel(data: Dataset, tested: Indices, records: LineRecords, job: Job) -> Panel:
    genotypes = data.genotypes
    untested = np.setdiff1d(np.arange(len(genotypes.lines)), tested)
    rows = np.concatenate([tested, untested[:: max(1, -(-len(untested) // UNTESTED_LINES))]])
    basis = np.pad(records.loadings.T, [(0, len(rows) - len(tested)), (0, 0)])
    weights = np.pad(records.weights, (0, len(rows) - len(tested)))
    return Panel.of(genotypes, rows, weights, basis, job)
