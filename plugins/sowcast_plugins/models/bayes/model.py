"""y = Xβ + Wa + e, with any prior on the marker effects a, by Gibbs sampling."""

from __future__ import annotations

from typing import Literal

import attrs
import numpy as np

from sowcast.genetics import Draws, outbred_variance
from sowcast.interfaces import (
    Dataset,
    Design,
    Fit,
    GPModel,
    InputError,
    Job,
    Prior,
    State,
    Terms,
    from_state,
    option,
    part,
    require_memory,
)
from sowcast_plugins.mixed.choice import Choice, Residual
from sowcast_plugins.mixed.estimates import Estimates
from sowcast_plugins.mixed.fit import Components, from_version_1, one_kernel_parts
from sowcast_plugins.mixed.model import MixedModel
from sowcast_plugins.mixed.refusals import refuse_bad_terms
from sowcast_plugins.mixed.regression import bound_warnings, fit_gblup
from sowcast_plugins.mixed.trait import Trait, thinned
from sowcast_plugins.models.bayes.fit import BayesFit
from sowcast_plugins.models.bayes.regression import Regression
from sowcast_plugins.models.bayes.rounds import WINDOW, equal_rounds, growing_rounds, sample

BURN_IN, MAX_ITERATIONS = 100, 20_000
"""For chains that run until they settle."""
LEAST_KEPT = 2 * WINDOW
HERITABILITIES = 0.005, 0.95
"""The range of the estimate that scales the priors. They need some variance on either side."""
_REML_LINES = 1500
"""So many lines scale priors as vague as these well enough."""


@attrs.frozen(kw_only=True)
class Bayes(GPModel):
    """Bayesian regression on markers, with any prior."""

    name = "bayes"
    supports = GPModel.supports | {"random", "spatial"}
    state_version = 2

    prior: Prior = part(Prior, "The law of the marker effects.")
    chains: int = option(4, "Chains, which run in parallel.", at_least=1, at_most=1000)
    iterations: int | None = option(
        None,
        "Sweeps of each chain, with the burn-in. By default they run until the predictions settle.",
        at_least=10,
    )
    burn_in: int | None = option(
        None, "Sweeps to discard at the start. By default, about a quarter of all.", at_least=0
    )
    max_iterations: int | None = option(
        None, f"Where chains that do not settle give up: {MAX_ITERATIONS:,}.", at_least=10
    )
    draws: int = option(400, "Draws of the effects to keep, for sd and reliability.", at_least=16)
    heritability: float | None = option(
        None,
        "Share of the variance that the priors give the markers (BGLR's R2, which is 0.5 there). "
        "By default it is the REML estimate from the training records.",
        above=0,
    )
    residual_df: float = option(
        5.0, "Degrees of freedom of the residual variance's prior.", above=0
    )
    terms: tuple[Literal["auto", "additive", "line", "line:environment"], ...] = option(
        ("auto",), "The genetic terms. With auto, additive and all that repeated records can show."
    )
    residual: Residual = option("auto", "One residual variance, or one for each environment.")

    def __attrs_post_init__(self) -> None:
        if self.heritability and self.heritability >= 1:
            raise InputError(
                f"Option 'heritability' of {self.name} must be below 1, not {self.heritability:g}."
            )
        if not {"auto", "additive"} & set(self.terms):
            raise InputError(f"Option 'terms' of {self.name} needs the markers: add additive.")
        if self.iterations and self.max_iterations:
            raise InputError(
                f"Option 'iterations' of {self.name} fixes the length of the chains, so "
                "'max_iterations' would have no effect. Give one of them."
            )
        burn_in, last = self._span
        if last - burn_in < LEAST_KEPT:
            raise InputError(
                f"A burn_in of {burn_in:,} leaves too few of {self.name}'s {last:,} sweeps, which "
                "include it. Lower it, or raise 'iterations' or 'max_iterations'."
            )

    def check(self, data: Dataset, terms: Terms) -> None:
        genotypes = data.genotypes
        refuse_bad_terms(data.records, terms)
        self._choose(data)
        lines, markers = len(np.unique(data.line_of_record)), len(genotypes.markers)
        absorbed = min(Design.of(data.records, terms).matrix.shape[1], lines)
        panel = lines * (0.25 if genotypes.packed else 4) + 4 * absorbed
        require_memory(
            markers * (panel + 8 * self.draws + 200 * self.chains) + 32 * lines * absorbed,
            f"{self.name} on {lines:,} lines and {markers:,} markers",
            "Use fewer markers or fixed effects, or lower the option 'draws'.",
        )

    def fit(self, data: Dataset, terms: Terms, job: Job) -> BayesFit:
        trait, genotypes = Trait(data, terms, self._choose(data)), data.genotypes
        trait.refuse_uninformative()
        design, (tested, line) = trait.design, trait.lines
        # On one thread, since the chains would amplify any difference in rounding.
        serial, estimates = attrs.evolve(job, workers=1), None
        if not trait.choice.one_kernel(terms):
            estimates = Estimates.of(MixedModel.of(trait, serial))
        heritability, doubts = self.heritability or 0.0, list[str]()
        if estimated := self.heritability is None:
            heritability, doubts = _reml_heritability(trait, estimates, serial)
        priors = self.prior, heritability, self.residual_df
        regression = Regression.of(trait, *priors, job, estimates, estimated)
        ends = (equal_rounds if self.iterations else growing_rounds)(*self._span)
        posterior = sample(regression, self.chains, ends, self.draws, job)

        gebv, means = tested.times(posterior.effects), posterior.convergence.table["mean"]
        effect_variance = float(means["mean_squared_effect"])
        additive = effect_variance * outbred_variance(tested.means, genotypes.ploidy)
        among_lines = effect_variance * tested.variance_among()
        if estimates is None:
            residual = float(means["residual_variance"])
            in_a_record = among_lines, residual * design.squared_error
            components = Components.of_one_kernel((additive, residual), in_a_record)
            parts = one_kernel_parts(components, design)
            parts["fixed"] = design.effects(design.coefficients(trait.values - gebv[line]))
        else:
            parts = estimates.parts_of_fit(gebv)
            parts["components"] = estimates.components.with_additive(additive, among_lines)
        warnings = [*posterior.convergence.doubts(), *trait.warnings()]
        parts |= trait.parts_of_fit()
        parts["markers"] = genotypes.markers.assign(inclusion=posterior.inclusion)
        return BayesFit(
            effects=posterior.effects,
            uncertainty=Draws(posterior.deviations),
            effect_variance=effect_variance,
            warnings=[*warnings, *doubts, *(estimates.warnings() if estimates else ())],
            convergence=posterior.convergence,
            **parts,
        )

    def restore(self, state: State) -> Fit:
        return from_state(state, BayesFit)

    def migrate(self, state: State, version: int) -> State:
        table = state["convergence"]["table"]
        columns = dict(zip(table["columns"], table["data"].T, strict=True))
        state["convergence"]["table"] = columns | {"$index": table["index"]}
        return from_version_1(state)

    def _choose(self, data: Dataset) -> Choice:
        return Choice.of(data, self.terms, self.residual).without("dominance", "heterosis")

    @property
    def _span(self) -> tuple[int, int]:
        """The last sweep of the burn-in, and the last that a chain may reach."""
        last = self.iterations or self.max_iterations or MAX_ITERATIONS
        usual = last // 4 if self.iterations else min(BURN_IN, last // 4)
        return usual if self.burn_in is None else self.burn_in, last


def _reml_heritability(
    trait: Trait, estimates: Estimates | None, job: Job
) -> tuple[float, list[str]]:
    """The markers' share of the variance, to two digits, with any doubt about it."""
    if estimates:
        components = estimates.components
    else:
        rows = thinned(*trait.lines, np.arange(len(trait.values)), _REML_LINES)
        components = fit_gblup(attrs.evolve(trait, data=trait.data.take(rows)), job).components
    estimate = np.clip(components.summary()["heritability"], *HERITABILITIES)
    return float(f"{estimate:.2g}"), list(bound_warnings(components, trait.terms))


@attrs.frozen(kw_only=True)
class BayesBModel(Bayes):
    """BayesB: some markers have no effect, and a few may have a large one."""

    name = "bayes-b"

    prior: Prior = part(Prior, "The bayes-b prior, with its options.", only="bayes-b")


@attrs.frozen(kw_only=True)
class LassoModel(Bayes):
    """The Bayesian LASSO: small effects shrink hard, and large ones little."""

    name = "lasso"

    prior: Prior = part(Prior, "The lasso prior, with its options.", only="lasso")
