"""The factor-analytic model: a record is its environment + its line's value there + noise.

Lines covary by their markers and environments by a few factors, whose loadings are estimated.
"""

from __future__ import annotations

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
from sowcast_plugins.mixed.grid.likelihood import Likelihood
from sowcast_plugins.mixed.grid.model import GridModel
from sowcast_plugins.mixed.refusals import refuse_bad_terms
from sowcast_plugins.mixed.reml import Estimate
from sowcast_plugins.models.factor_analytic.fit import FactorAnalyticFit
from sowcast_plugins.models.factor_analytic.loadings import LOADING_SD, Loadings

MOST_FACTORS = 6
"""Unless more are asked for."""


@attrs.frozen(kw_only=True)
class FactorAnalytic(GPModel):
    """Each line in each environment, with environments correlated through a few factors."""

    name = "factor-analytic"

    factors: int | None = option(
        None, "How many factors. By default, as many as lower the AIC.", at_least=1
    )
    dominance: bool = option(True, "Add dominance, if the lines are heterozygous enough.")

    def check(self, data: Dataset, terms: Terms) -> None:
        records, count = data.records, len(set(data.records.environments))
        if (self.factors or 1) > count:
            raise InputError(
                f"Option 'factors' is {self.factors}, more than the {count} environments of "
                f"{records.source}. Ask for fewer, or leave it out."
            )
        refuse_bad_terms(records, terms)
        variances = count * ((self.factors or MOST_FACTORS) + 2)
        size = fit_memory(data, DRAWS) + 8 * 20 * variances**2
        what = f"{self.name} on {len(records):,} records in {count:,} environments"
        require_memory(size, what, "Fit fewer lines, environments or factors.")

    def fit(self, data: Dataset, terms: Terms, job: Job) -> FactorAnalyticFit:
        grid = Grid.of(data, terms, job, dominance=self.dominance, fixed_environments=True)
        count, spreads = len(grid.names), grid.spreads
        fixed = Kernels(np.empty((0, count, count)), guess=1)

        def with_factors(factors: int, last: Estimate[Likelihood]) -> Estimate[Likelihood]:
            form, before = Loadings(spreads, factors), _factors(last)
            added = form.next_factors(last.solution.interaction_gradient, factors - before)
            start = np.insert(last.parameters, len(grid.kernels) + before * count, added)
            return GridModel(grid, WithSpecific(form, spreads), fixed).estimate(job, start)

        one, criteria = GridModel(grid, WithSpecific(Loadings(spreads, 1), spreads), fixed), []
        if self.factors:
            found = with_factors(self.factors, one.estimate(job, tolerance=np.inf))
        else:
            criteria.append(_aic(found := one.estimate(job)))
            for factors in range(2, min(MOST_FACTORS, count // 2) + 1):
                criteria.append(_aic(larger := with_factors(factors, found)))
                if criteria[-1] > criteria[-2]:
                    break
                found = larger
        variances = found.solution.parts.interaction
        return FactorAnalyticFit.of(
            found,
            job,
            names=grid.names,
            interaction=found.solution.interaction,
            loadings=Loadings(spreads, _factors(found)).loadings(variances[:-count]),
            aic=criteria,
        )

    def restore(self, state: State) -> FactorAnalyticFit:
        return from_state(state, FactorAnalyticFit)


def _factors(found: Estimate[Likelihood]) -> int:
    return len(found.solution.parts.interaction) // len(found.solution.grid.names) - 1


def _aic(found: Estimate[Likelihood]) -> float:
    """A loading counts as the share of its prior variance that the records take away."""
    grid = found.solution.grid
    errors = found.covariance.diagonal()[len(grid.kernels) :][: _factors(found) * len(grid.names)]
    return 2 * float((1 - errors / LOADING_SD**2).clip(0).sum() - found.solution.log_likelihood)
