"""GBLUP's fit: REML, and then the exact posterior of the marker effects."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from sowcast.genetics import Relationship
from sowcast.interfaces import Floats, Job, Terms
from sowcast_plugins.mixed.choice import MARKER_TERMS
from sowcast_plugins.mixed.estimates import Estimates
from sowcast_plugins.mixed.fit import Components, Dominance, MixedFit, one_kernel_parts, with_draws
from sowcast_plugins.mixed.model import MixedModel
from sowcast_plugins.mixed.one_kernel.absorption import AbsorbedRecords
from sowcast_plugins.mixed.one_kernel.likelihood import Likelihood
from sowcast_plugins.mixed.one_kernel.spaces import Space
from sowcast_plugins.mixed.one_kernel.uncertainty import ExactUncertainty
from sowcast_plugins.mixed.refusals import refuse_uninformative
from sowcast_plugins.mixed.trait import Trait
from sowcast_plugins.mixed.very_many.posterior import posterior
from sowcast_plugins.mixed.very_many.system import solves_by_products

_EXTREME = 1e6
"""A variance so much smaller than the others is nothing."""


def fit_gblup(trait: Trait, job: Job) -> MixedFit:
    """By the solver that suits the terms and the size."""
    additive = trait.additive
    very_many = solves_by_products(trait.choice, len(additive.dosages), additive.markers)
    if trait.one_kernel and not very_many:
        parts = _one_kernel(trait, job)
    else:
        trait.refuse_uninformative()
        found = Estimates.of(MixedModel.of(trait, job))
        parts = (
            _very_many_lines(found, additive) if very_many else _many_terms(found, additive, job)
        )
    warnings = [*trait.warnings(), *parts.pop("warnings", ())]
    warnings += bound_warnings(parts["components"], trait.terms)
    return MixedFit(**trait.parts_of_fit(), **parts, warnings=warnings)


def _one_kernel(trait: Trait, job: Job) -> dict[str, Any]:
    design, additive = trait.design, trait.additive
    with job.threaded_blas():
        refuse_uninformative(design, trait.values, trait.terms)
        training = AbsorbedRecords.of(design, trait.lines[1], trait.values[:, None])
        space = Space.smaller(additive, training.lines, training.absorption)
        matrix = space.matrix(job)
        likelihood = Likelihood.of(space, matrix, training, job)
    lambda_, noise = float(likelihood.lambdas[0]), float(likelihood.residual_variances[0])
    log_likelihood, relative_errors = likelihood.at_optimum()
    uncertainty = ExactUncertainty(
        additive.dosages, training.absorption, lambda_, noise / lambda_, matrix=matrix
    )
    with job.threaded_blas():
        effects = uncertainty.effects(training.totals()[:, 0], job)
    variances = np.array([noise / lambda_, noise / design.squared_error])
    in_a_record = variances[0] * additive.dosages.variance_among() / additive.scale, noise
    components = Components.of_one_kernel(
        variances.tolist(), in_a_record, (variances * relative_errors).tolist(), log_likelihood
    )
    return one_kernel_parts(components, design) | {
        "effects": effects,
        "uncertainty": uncertainty,
        "fixed": training.fixed_effects(0, additive.dosages.times(effects)),
        "effect_variance": noise / lambda_ / additive.scale,
    }


def _many_terms(estimates: Estimates, additive: Relationship, job: Job) -> dict[str, Any]:
    model, variance = estimates.model, estimates.variance("additive")
    with job.threaded_blas():
        records, coding = estimates.line_records, estimates.coding(additive.scale)
        uncertainty = ExactUncertainty(
            additive.dosages, records.absorption(), 1 / variance, variance * model.scale**2, coding
        )
        effects = model.scale * uncertainty.effects(records.totals, job)
        return _parts(estimates, additive, effects) | {"uncertainty": uncertainty}


def _very_many_lines(sampled: Estimates, additive: Relationship) -> dict[str, Any]:
    estimates, effects, errors = posterior(sampled, additive)
    parts = _parts(estimates, additive, effects)
    return parts | with_draws(errors, parts["dominance"])


def _parts(estimates: Estimates, additive: Relationship, effects: Floats) -> dict[str, Any]:
    coding, lines = estimates.coding(additive.scale), additive.dosages
    variance = estimates.variance("additive") * estimates.model.scale**2
    return estimates.parts_of_fit(coding.of(lines).times(effects)) | {
        "effects": effects[: additive.markers],
        "dominance": Dominance.of(coding, effects[additive.markers :], lines),
        "effect_variance": variance / additive.scale,
        "warnings": list(estimates.warnings()),
    }


def bound_warnings(
    components: Components, terms: Terms, extreme: float = _EXTREME, of: str = "markers"
) -> Iterator[str]:
    """What it means that the markers' variance, or the residual's, is estimated as 0."""
    parts = components.variances("in_a_record")
    least = np.nansum(list(parts.values())) / extreme
    marked = [parts[name] for name in MARKER_TERMS if name in parts]
    if marked and sum(marked) < least:
        whose = "the GEBV of every new line" if parts.get("line") else "every GEBV"
        yield (
            f"The {of} explain none of the variance of {terms.trait}: {whose} is about 0, "
            "and their order means little."
        )
    if parts["residual"] < least:
        yield (
            f"The residual variance of {terms.trait} is estimated as 0, so the intervals are too "
            "narrow. There may be too few lines, or the records may be predictions themselves."
        )
