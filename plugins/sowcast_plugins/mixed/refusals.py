"""Refuses terms that cannot be fitted, and records of which they leave nothing to learn."""

import numpy as np

from sowcast.interfaces import Design, Floats, InputError, Records, Terms
from sowcast_plugins.mixed.factors import fields_of


def refuse_bad_terms(records: Records, terms: Terms, *, environment: bool = True) -> None:
    """Raise for a covariate that repeats other terms, and for coordinates that place no field."""
    if terms.covariates:
        Design.of(records, terms, environment=environment).refuse_aliased_covariates()
    if terms.spatial:
        fields_of(records, terms)


def refuse_uninformative(design: Design, values: Floats, terms: Terms) -> None:
    """Raise if the fixed effects leave nothing from which to estimate variances."""
    if len(values) - design.rank < 2:
        raise InputError(
            f"{len(values):,} records of {terms.trait} are too few for {design.rank:,} fixed "
            "effects and two variances. Add records, or fit fewer factors."
        )
    if np.abs(design.residuals(values)).max() <= 1e-12 * np.abs(values).max():
        raise InputError(
            f"{terms.trait} is constant once the fixed effects are taken out, "
            "so there is nothing for the markers to explain."
        )
