"""The multi-trait model: each trait has the terms of gblup, and they covary between traits."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from sowcast.genetics import Draws
from sowcast.interfaces import (
    Dataset,
    InputError,
    Job,
    Mask,
    State,
    Terms,
    from_state,
    option,
    require_memory,
)
from sowcast_plugins.mixed.estimates import Estimates
from sowcast_plugins.mixed.fit import MixedFit
from sowcast_plugins.mixed.model import MixedModel
from sowcast_plugins.mixed.one_kernel.spaces import LESS_MEMORY
from sowcast_plugins.mixed.regression import bound_warnings
from sowcast_plugins.mixed.several_traits.complete import solve_complete
from sowcast_plugins.mixed.several_traits.joint import JointModel
from sowcast_plugins.mixed.several_traits.posterior import require_joint_memory
from sowcast_plugins.mixed.several_traits.search import (
    LEAST_RESIDUAL,
    MOST_UNSTRUCTURED,
    Correlations,
)
from sowcast_plugins.mixed.several_traits.solved import SolvedTraits
from sowcast_plugins.mixed.trait import Trait
from sowcast_plugins.models.gblup.model import MixedOptions
from sowcast_plugins.models.multi_trait.fit import MultiTraitFit

_SINGULAR = 1e-8
"""A combination of traits with less than this share of their variance is constant."""


@attrs.frozen(kw_only=True)
class MultiTrait(MixedOptions):
    """GBLUP of all the traits together, so that each gains from the records of the others."""

    name = "multi-trait"
    supports = MixedOptions.supports | {"traits"}

    factors: int | None = option(
        None,
        "The number of factors through which the traits are genetically correlated. By default, "
        f"up to {MOST_UNSTRUCTURED} traits may have any correlations, and for more it is chosen.",
        at_least=0,
    )
    shrink: bool = option(
        True, "In predictions, discount a trait's covariances as far as they may be chance."
    )

    def check(self, data: Dataset, terms: Terms) -> None:
        traits = self._traits(data, terms)
        for trait in traits:
            super().check(trait.data, trait.terms)
            if "additive" not in trait.choice.terms:
                raise InputError(f"Add additive to the option 'terms': {self.name} needs it.")
        _refuse_derived_traits(data, terms)
        lines = [len(np.unique(trait.data.line_of_record)) for trait in traits]
        if _complete(data, traits):
            size = 8 * (len(traits) + 3) * min(lines[0], data.genotypes.shape[1]) ** 2
            require_memory(size, f"{len(traits)} traits of {lines[0]:,} lines", LESS_MEMORY)
        else:
            require_joint_memory(sum(lines))

    def fit(self, data: Dataset, terms: Terms, job: Job) -> MultiTraitFit:
        traits = self._traits(data, terms)
        for trait in traits:
            trait.refuse_uninformative()
        how = Correlations(self.factors, self.shrink)
        solved: SolvedTraits[Any]
        with job.threaded_blas():
            if _complete(data, traits):
                solved = solve_complete(traits, how, job)
            else:
                alone = [Estimates.of(MixedModel.of(trait, job)) for trait in traits]
                solved = JointModel(data, alone, _measured(data, terms), job).solve(how)
        return MultiTraitFit(
            fits=list(map(_fit_of, traits, solved.parts)),
            posterior=solved.posterior,
            covariances=solved.optimum.table(terms.traits, solved.scales),
            weights=solved.optimum.weights,
            factors=solved.optimum.factors,
            log_likelihood=solved.log_likelihood,
            converged=solved.optimum.converged,
        )

    def restore(self, state: State) -> MultiTraitFit:
        return from_state(state, MultiTraitFit)

    def _traits(self, data: Dataset, terms: Terms) -> list[Trait]:
        traits = []
        for name, measured in zip(terms.traits, _measured(data, terms), strict=True):
            if not measured.any():
                raise InputError(f"{data.records.source} has no record to learn {name} from.")
            own = data.take(np.flatnonzero(measured))
            alone = Terms.of(name, **terms.given())
            traits.append(Trait(own, alone, self._choose(own)))
        return traits


def _fit_of(trait: Trait, parts: Mapping[str, Any]) -> MixedFit:
    """One trait's effects. Their errors are in the posterior that the traits share."""
    warnings = [*trait.warnings(), *parts.get("warnings", ())]
    warnings += bound_warnings(parts["components"], trait.terms, 0.3 / LEAST_RESIDUAL)
    no_draws = Draws(np.empty((0, len(trait.data.genotypes.means)), np.float32))
    return MixedFit(**{**trait.parts_of_fit(), **parts, "warnings": warnings}, uncertainty=no_draws)


def _measured(data: Dataset, terms: Terms) -> Mask:
    """Traits × records."""
    return ~np.isnan([data.records.numbers(name) for name in terms.traits])


def _complete(data: Dataset, traits: Sequence[Trait]) -> bool:
    """Whether one decomposition serves."""
    return all(len(its.values) == len(data.records) for its in traits) and traits[0].one_kernel


def _refuse_derived_traits(data: Dataset, terms: Terms) -> None:
    """The likelihood has no maximum if one trait is a linear function of others."""
    values = np.column_stack([data.records.numbers(name) for name in terms.traits])
    measured = ~np.isnan(values)
    for trait, name in reversed(list(enumerate(terms.traits))):
        others = np.flatnonzero(measured[measured[:, trait]].all(axis=0))
        others, own = others[others != trait], values[measured[:, trait]]
        own = (own - own.mean(axis=0)) / own.std(axis=0).clip(1e-300)
        if len(others) and len(own) > 2 * len(others) + 5 and own[:, trait].any():
            slopes = np.linalg.lstsq(own[:, others], own[:, trait])[0]
            if np.var(own[:, trait] - own[:, others] @ slopes) < _SINGULAR:
                sources = " and ".join(terms.traits[its] for its in others[abs(slopes) > 1e-3])
                raise InputError(
                    f"{data.records.source}: {name} can be computed from {sources}, so it adds "
                    "nothing to a model of them all. Leave one of them out."
                )
