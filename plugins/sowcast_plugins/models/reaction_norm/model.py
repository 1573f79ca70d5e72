"""The reaction-norm model of Jarquín et al. (2014), Theor. Appl. Genet. 127: 595–607.

A record is fixed effects + environment + line in that environment + noise. Lines covary by their
markers and environments by their weather, and the interaction by the product of the two.

With Ωₖ the `EnvironmentKernels`, and K the lines' additive, dominance and own covariances,

    y = xβ + E(j) + g(i, j) + e
    Cov(E) = Σₖ σ²ₖ Ωₖ
    Cov(g) = K ⊗ (1 + Σₖ λₖ Ωₖ)        K = σ²a G + σ²d D + σ²l I

Where the weather says little, some trials depart from the rest far more than others, so the λ of
the kernel "trial" is one for each, shrunk towards a common value. A new trial takes their mean.

G has a mean variance of 1. D is the same for heterozygosity, with a term for each line's total
(heterosis), and is left out for inbreds. Each trial's residual variance is shrunk towards a common
one and is proportional to the square of any standard error. Repeated plots share a part of it.

λₖ and σ²ₖ have weak log-normal priors. The lines' variances have none, so a trait of pure noise
gets a reliability near 0. In a new environment the unknown part of Cov(E) is multiplied by
1 + 2 / sites, since few sites show its variances poorly.
"""

from __future__ import annotations

from itertools import pairwise
from typing import Literal

import attrs
import numpy as np

from sowcast.interfaces import (
    Dataset,
    GPModel,
    InputError,
    Job,
    State,
    Terms,
    from_state,
    option,
    require_memory,
)
from sowcast_plugins.mixed.grid.between import Kernels, WithSpecific
from sowcast_plugins.mixed.grid.effects import DRAWS
from sowcast_plugins.mixed.grid.layout import Grid, fit_memory
from sowcast_plugins.mixed.grid.model import GridModel
from sowcast_plugins.mixed.refusals import refuse_bad_terms
from sowcast_plugins.models.reaction_norm.climate import Climate, EnvironmentKernels, Stages
from sowcast_plugins.models.reaction_norm.fit import ReactionNormFit, from_version_1

_TRIAL = EnvironmentKernels._fields.index("trial")
_CLEAR_GAIN = 2.0
"""In the log-likelihood, for the log scale to be preferred."""


@attrs.frozen(kw_only=True)
class ReactionNorm(GPModel):
    """A genomic main effect, and its interaction with the weather of each growth stage."""

    name = "reaction-norm"
    needs_weather = True
    state_version = 2

    dominance: bool = option(True, "Add dominance, if the lines are heterozygous enough.")
    stages: tuple[float, ...] = option(
        (),
        "The thermal time from sowing at which each growth stage ends. By default, the quarters "
        "of the training trials' median season.",
        unit="°C·d",
    )
    base_temperature: float = option(8.0, "The base of thermal time.", unit="°C")
    scale: Literal["auto", "linear", "log"] = option(
        "auto",
        "Fit the trait or its logarithm, which suits times such as days to flowering. With auto, "
        "the logarithm if the records are clearly likelier so.",
    )

    def __attrs_post_init__(self) -> None:
        if not all(a < b for a, b in pairwise((0, *self.stages))):
            raise InputError(
                f"Option 'stages' of {self.name} must rise from above 0, not {self.stages}."
            )

    def check(self, data: Dataset, terms: Terms) -> None:
        records = data.records
        if not records.environments.all():
            raise InputError(
                f"{self.name} needs the environment of every record in {records.source}, "
                "and its weather. Give them, or use gblup."
            )
        if self.scale == "log":
            fault = "has no logarithm. Use --set scale=linear"
            records.refuse(records.numbers(terms.trait) <= 0, terms.trait, fault)
        refuse_bad_terms(records, terms, environment=False)
        self._climate(data)
        what = f"{self.name} on {len(records):,} records"
        require_memory(fit_memory(data, DRAWS), what, "Fit fewer lines or environments.")

    def fit(self, data: Dataset, terms: Terms, job: Job) -> ReactionNormFit:
        grid = Grid.of(data, terms, job, dominance=self.dominance, fixed_environments=False)
        climate = self._climate(data)
        kernels = np.array(climate.compare(climate))
        common = Kernels(np.delete(kernels, _TRIAL, axis=0), guess=0.2, constant=1)
        levels = Kernels(kernels, guess=0.15)

        def on(grid: Grid) -> GridModel:
            return GridModel(grid, WithSpecific(common, grid.spreads), levels)

        found = on(grid.logarithmic() if self.scale == "log" else grid).estimate(job)
        if self.scale == "auto" and grid.values.min() > 0:
            logs = on(grid.logarithmic()).estimate(job, found.parameters)
            if logs.solution.of_records - found.solution.of_records > _CLEAR_GAIN:
                found = logs
            del logs
        parts = found.solution.parts
        shared, specific = WithSpecific(common, found.solution.grid.spreads).split(
            parts.interaction
        )
        return ReactionNormFit.of(
            found,
            job,
            climate=climate,
            interactions=np.insert(shared, _TRIAL, specific.mean()),
            departures=specific - specific.mean(),
            levels=parts.environments,
        )

    def restore(self, state: State) -> ReactionNormFit:
        return from_state(state, ReactionNormFit)

    def migrate(self, state: State, version: int) -> State:
        return from_version_1(state)

    def _climate(self, data: Dataset) -> Climate:
        environments = [data.environment(name) for name in sorted(set(data.records.environments))]
        if self.stages:
            return Climate.of(environments, Stages(self.stages, self.base_temperature))
        return Climate.of(environments, Stages.of(environments, self.base_temperature))
